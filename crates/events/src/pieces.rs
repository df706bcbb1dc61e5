//! Cuts a stream of JSON values into pieces that can be read apart, so that none of it need be held whole.

use std::io::{BufRead, Read};
use std::mem;

use crate::{EventError, InputError, MAX_LINE_BYTES};

/// How much input one thread checks at a time.
const PIECE_BYTES: usize = 256 << 10;

/// Whole values. A long array is given as several short ones.
pub(crate) struct Piece {
    pub first_line: u64,
    pub bytes: Vec<u8>,
}

pub(crate) struct Pieces<R> {
    input: R,
    next: Piece,
}

impl<R: BufRead> Pieces<R> {
    pub fn new(input: R) -> Self {
        Self { input, next: Piece { first_line: 1, bytes: Vec::new() } }
    }

    pub fn next(&mut self) -> Result<Option<Piece>, InputError> {
        let (Piece { first_line, bytes }, mut nesting) = (&mut self.next, Nesting::default());
        let mut rest = Vec::new();
        while self.input.by_ref().take(PIECE_BYTES as u64).read_until(b'\n', bytes)? > 0 {
            if bytes.len() < PIECE_BYTES {
                continue;
            }
            // This spares JSON Lines the scan: `}` is followed by a line with `{` only between top-level values.
            if matches!(bytes[..], [.., b'}', b'\n'] | [.., b'}', b'\r', b'\n'])
                && self.input.fill_buf()?.starts_with(b"{")
            {
                break;
            }
            match nesting.last_cut(bytes) {
                Some(Cut::After(end)) => rest = bytes.split_off(end + 1),
                Some(Cut::Comma(comma)) => {
                    rest = bytes.split_off(comma);
                    rest[0] = b'[';
                    bytes.push(b']');
                }
                None if bytes.len() <= MAX_LINE_BYTES + PIECE_BYTES => continue,
                None => {
                    let start = bytes.iter().position(|byte| *byte == b'{').unwrap_or(0);
                    let line = *first_line + lines_in(&bytes[..start]);
                    return Err(InputError::Event { line, cause: EventError::LineTooLong });
                }
            }
            break;
        }
        let next = Piece { first_line: *first_line + lines_in(bytes), bytes: rest };
        Ok(Some(mem::replace(&mut self.next, next)).filter(|piece| !piece.bytes.is_empty()))
    }
}

pub(crate) fn lines_in(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}

enum Cut {
    /// After this byte, which is outside any value or ends one.
    After(usize),
    /// At this comma, between two events of an array.
    Comma(usize),
}

/// How deep in JSON the bytes so far end. Bad JSON may be cut anywhere, as its piece is refused.
#[derive(Default)]
struct Nesting {
    scanned: usize,
    depth: usize,
    is_array: bool,
    is_in_string: bool,
    is_escaped: bool,
    comma: Option<usize>,
}

impl Nesting {
    /// Scans the new end of `bytes`, and returns its last place for a cut.
    fn last_cut(&mut self, bytes: &[u8]) -> Option<Cut> {
        let mut cut = None;
        for (at, byte) in bytes.iter().enumerate().skip(mem::replace(&mut self.scanned, bytes.len())) {
            match (byte, self.depth) {
                _ if mem::take(&mut self.is_escaped) => {}
                (b'"', _) => self.is_in_string ^= true,
                (b'\\', _) => self.is_escaped = true,
                _ if self.is_in_string && *byte != b'\n' => {}
                (b'\n', 0) | (b'}' | b']', 0 | 1) => (self.depth, cut) = (0, Some(Cut::After(at))),
                (b'}' | b']', _) => self.depth -= 1,
                (b'{' | b'[', 0) => (self.depth, self.is_array, self.comma) = (1, *byte == b'[', None),
                (b'{' | b'[', _) => {
                    cut = self.comma.take().map(Cut::Comma).or(cut);
                    self.depth += 1;
                }
                (b',', 1) if self.is_array => self.comma = Some(at),
                _ => {}
            }
        }
        cut
    }
}
