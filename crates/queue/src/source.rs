//! A queue's bytes, its text, and places in it.
//!
//! Readers see UTF-8 with `\n` alone. A change to that text is carried back to the bytes, so that all the
//! others stay as they were, whatever their encoding and line endings.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::Index;

use encoding_rs::{Encoding, UTF_8, UTF_16BE};

use crate::error::{Fault, MAX_QUEUE_BYTES, QueueError};

/// A read of this size stays in the processor's cache.
const PIECE_BYTES: usize = 64 << 10;

/// A part of a queue's text. Its offsets are small because a queue's size is limited.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    start: u32,
    end: u32,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    pub fn empty(at: usize) -> Self {
        Self::new(at, at)
    }

    /// Returns where `part`, a slice of `text`, lies in it.
    pub fn of(text: &str, part: &str) -> Self {
        let start = part.as_ptr().addr() - text.as_ptr().addr();
        Self::new(start, start + part.len())
    }

    pub fn start(self) -> usize {
        self.start as usize
    }

    pub fn end(self) -> usize {
        self.end as usize
    }

    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    /// Returns the span with the same start and another end.
    pub fn to(self, end: usize) -> Self {
        Self::new(self.start(), end)
    }
}

impl Index<Span> for str {
    type Output = str;

    fn index(&self, span: Span) -> &str {
        &self[span.start()..span.end()]
    }
}

/// A part of the text, and what replaces it.
pub type Splice = (Span, String);

#[derive(Clone, Debug)]
pub struct Source {
    text: String,
    /// The bytes, unless they are the text's.
    bytes: Option<Vec<u8>>,
}

impl Source {
    /// Reads all of `input`, which is expected to be about `size` bytes long.
    pub fn read(mut input: impl Read, size: u64) -> Result<Self, QueueError> {
        if size > MAX_QUEUE_BYTES as u64 {
            return Err(QueueError::TooLarge);
        }
        // Left to grow by itself, the buffer would double past the limit before that is noticed.
        let (mut bytes, mut room) = (Vec::new(), size as usize + 1);
        while room > 0 {
            bytes.reserve_exact(room);
            if input.by_ref().take(room as u64).read_to_end(&mut bytes).map_err(QueueError::unreadable)?
                < room
            {
                break;
            }
            room = (3 * bytes.len()).max(PIECE_BYTES).min(MAX_QUEUE_BYTES + 1 - bytes.len());
        }
        Self::decode(bytes)
    }

    /// Says whether `input` holds these very bytes. It keeps no copy, so it is much cheaper than reading.
    pub fn is_in(&self, input: impl Read) -> io::Result<bool> {
        let (mut input, mut rest) = (BufReader::with_capacity(PIECE_BYTES, input), self.bytes());
        loop {
            let piece = input.fill_buf()?;
            let length = piece.len();
            match rest.strip_prefix(piece) {
                Some(after) if length > 0 => rest = after,
                after => return Ok(after.is_some_and(<[u8]>::is_empty)),
            }
            input.consume(length);
        }
    }

    fn decode(bytes: Vec<u8>) -> Result<Self, QueueError> {
        if bytes.len() > MAX_QUEUE_BYTES {
            return Err(QueueError::TooLarge);
        }
        let (encoding, start) = encoding_of(&bytes);
        let not_text = |bytes: &[u8]| Fault::NotText.at(bytes, Encoding::utf8_valid_up_to(bytes));
        if start == 0 && memchr::memchr(b'\r', &bytes).is_none() {
            let text = String::from_utf8(bytes).map_err(|error| not_text(error.as_bytes()))?;
            return Ok(Self { text, bytes: None });
        }
        let decoded = encoding.decode_without_bom_handling_and_without_replacement(&bytes[start..]);
        let decoded = decoded.ok_or_else(|| not_text(&bytes))?;
        let mut pieces = decoded.split('\r');
        let mut text = String::with_capacity(decoded.len());
        text.extend(pieces.next());
        for piece in pieces {
            text.extend([if piece.starts_with('\n') { "" } else { "\n" }, piece]);
        }
        Ok(Self { text, bytes: Some(bytes) })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn bytes(&self) -> &[u8] {
        self.bytes.as_deref().unwrap_or(self.text.as_bytes())
    }

    /// Returns the source with these parts replaced. One that overlaps an earlier one is passed over.
    pub fn spliced(&self, mut splices: Vec<Splice>) -> Result<Self, QueueError> {
        splices.sort_by_key(|(span, _)| (span.start, span.end));
        let old = self.bytes();
        let (encoding, start) = encoding_of(old);
        let encode = |text: &str| -> Vec<u8> {
            let unit = if encoding == UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes };
            if encoding == UTF_8 { text.into() } else { text.encode_utf16().flat_map(unit).collect() }
        };
        let endings = ["\r\n", "\r", "\n"].map(|ending| (ending, encode(ending)));
        let ending_at = |at: usize| endings.iter().find(|(_, bytes)| old[at..].starts_with(bytes));
        // Returns where the bytes of `passed` end, if they start at `at`.
        let advance = |mut at: usize, passed: &str| {
            if self.bytes.is_none() {
                return at + passed.len();
            }
            for (number, line) in passed.split('\n').enumerate() {
                at += ending_at(at).filter(|_| number > 0).map_or(0, |(_, bytes)| bytes.len());
                at += if encoding == UTF_8 { line.len() } else { 2 * line.encode_utf16().count() };
            }
            at
        };
        let first_line = self.text.split('\n').next().unwrap_or_default();
        let newline = ending_at(advance(start, first_line)).map_or("\n", |(ending, _)| ending);

        let mut new = Vec::with_capacity(old.len() + PIECE_BYTES);
        new.extend_from_slice(&old[..start]);
        let (mut in_text, mut in_bytes) = (0, start);
        for (span, replacement) in splices {
            let Some(kept) = self.text.get(in_text..span.start()) else { continue };
            let kept_end = advance(in_bytes, kept);
            new.extend_from_slice(&old[in_bytes..kept_end]);
            new.extend(encode(&replacement.replace('\n', newline)));
            (in_text, in_bytes) = (span.end(), advance(kept_end, &self.text()[span]));
        }
        new.extend_from_slice(&old[in_bytes..]);
        Self::decode(new)
    }
}

/// Returns the encoding, and the length of its byte order mark.
fn encoding_of(bytes: &[u8]) -> (&'static Encoding, usize) {
    Encoding::for_bom(bytes).unwrap_or((UTF_8, 0))
}

/// Returns the lines of `text`, with an empty one after a last newline. `str::lines` is slow on short ones.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]);
    ends.map(move |end| &text[std::mem::replace(&mut start, end + 1)..end])
}

/// Returns how many items to make room for, at one a line. It is capped, since the lines may all be blank.
pub fn room_for_lines(text: &str) -> usize {
    (1 + memchr::memchr_iter(b'\n', text.as_bytes()).count()).min(1 << 20)
}

/// Trims space, and the byte order marks that joining files leaves in the middle.
pub fn trim(line: &str) -> &str {
    line.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
}

/// Returns as much of the start of `text` as fits in `bytes`.
pub fn cut(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// Returns where the line that holds `offset` starts.
pub fn line_start(text: &str, offset: usize) -> usize {
    text[..offset].rfind('\n').map_or(0, |newline| newline + 1)
}

/// Returns where the line that holds `offset` ends, before its newline.
pub fn line_end(text: &str, offset: usize) -> usize {
    text[offset..].find('\n').map_or(text.len(), |length| offset + length)
}
