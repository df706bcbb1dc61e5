//! Reads events as people and programs write them.

use std::io::{BufRead, BufReader, Read};
use std::mem;

use encoding_rs_io::DecodeReaderBytes;
use serde_json::value::RawValue;

use crate::pieces::{Piece, Pieces, lines_in};
use crate::pipeline::in_order;
use crate::wire::cause_of;
use crate::{Event, EventError, InputError, Lines, MAX_LINE_BYTES, Time};

/// How much of a long input is held in memory, and is appended at a time.
const PART_BYTES: usize = 8 << 20;

/// Reads one line into `buffer`, refusing an endless one before it fills memory. Returns false at the end.
fn read_line(input: &mut impl BufRead, buffer: &mut Vec<u8>, line: u64) -> Result<bool, InputError> {
    let length = input.take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', buffer)?;
    if length > MAX_LINE_BYTES && !buffer.ends_with(b"\n") {
        return Err(InputError::Event { line, cause: EventError::LineTooLong });
    }
    Ok(length > 0)
}

/// Reads all of `input`: JSON Lines, indented objects or arrays of events. One bad event refuses it all.
pub fn read_input(input: impl Read + Send, now: Time) -> Result<Lines, InputError> {
    read_in_parts(input, now, usize::MAX)
}

/// Does the same, but keeps a long input in a temporary file. Only the IDs stay in memory.
pub fn spool_input(input: impl Read + Send, now: Time) -> Result<Lines, InputError> {
    read_in_parts(input, now, PART_BYTES)
}

fn read_in_parts(input: impl Read + Send, now: Time, part_bytes: usize) -> Result<Lines, InputError> {
    let mut pieces = Pieces::new(BufReader::new(DecodeReaderBytes::new(input)));
    let mut all = Lines::default();
    in_order(
        || pieces.next(),
        |Piece { first_line, bytes }| read_piece(&bytes, first_line, now),
        |lines| {
            let lines = mem::replace(lines, Ok(Lines::default()))?;
            all.extend(lines, part_bytes).map_err(InputError::Io)
        },
    )?;
    Ok(all)
}

/// Yields the number and the events of each line as it arrives. A bad line is an error, and reading can go on.
pub fn follow_input(input: impl Read) -> impl Iterator<Item = Result<(u64, Lines), InputError>> {
    let mut input = BufReader::new(DecodeReaderBytes::new(input));
    let mut line = 0;
    std::iter::from_fn(move || {
        loop {
            let mut text = Vec::new();
            line += 1;
            match read_line(&mut input, &mut text, line) {
                Ok(false) => return None,
                Ok(true) if text.trim_ascii().is_empty() => {}
                Ok(true) => return Some(read_piece(&text, line, Time::now()).map(|it| (line, it))),
                Err(error) => {
                    return Some(Err(input.skip_until(b'\n').map_or_else(InputError::Io, |_| error)));
                }
            }
        }
    })
}

/// Reads the JSON values in `piece`, which starts at `first_line` of the input.
fn read_piece(piece: &[u8], first_line: u64, now: Time) -> Result<Lines, InputError> {
    let refuse_at = |offset: usize, cause: EventError| InputError::Event {
        line: first_line + lines_in(&piece[..offset]),
        cause,
    };
    let text = str::from_utf8(piece).map_err(|error| refuse_at(error.valid_up_to(), EventError::NotText))?;
    let mut lines = Lines::default();
    let (mut rest, mut line_end) = (text, 0);
    loop {
        // Files that were joined together have a BOM at each seam.
        rest = rest.trim_start_matches([' ', '\t', '\r', '\n', '\u{feff}']);
        if rest.is_empty() {
            return Ok(lines);
        }
        let offset_of = |part: &str| part.as_ptr().addr() - text.as_ptr().addr();
        if offset_of(rest) >= line_end {
            let line = rest.lines().next().unwrap_or(rest);
            line_end = offset_of(rest) + line.len();
            if let Ok(event) = Event::parse(line, Some(now)) {
                lines.push(event, now).map_err(|cause| refuse_at(offset_of(line), cause))?;
                rest = &text[line_end..];
                continue;
            }
        }
        // The value is spread over lines, shares its line, or is bad.
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<&RawValue>();
        let value =
            values.next().expect("text that is not blank holds a value or an error").map_err(|error| {
                // A line that is whole but for its end fails on the next one; the mistake is where it began.
                let line_start: usize =
                    rest.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
                let is_cut = error.is_eof() || rest[line_start..].starts_with('{') && rest.starts_with('{');
                let (offset, place) = if is_cut {
                    (0, String::new())
                } else {
                    (line_start, format!(" at column {}", error.column()))
                };
                refuse_at(offset_of(rest) + offset, EventError::Json((cause_of(&error) + &place).into()))
            })?;
        for item in serde_json::from_str(value.get()).unwrap_or_else(|_| vec![value]) {
            let event = Event::parse(item.get(), Some(now));
            event
                .and_then(|event| lines.push(event, now))
                .map_err(|cause| refuse_at(offset_of(item.get()), cause))?;
        }
        rest = &rest[values.byte_offset()..];
    }
}
