//! Reads a log file's bytes: as whole lines, as a checksum, or in search of something.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read as _, Seek};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use serde::de::IgnoredAny;

use crate::{Event, EventError, MAX_LINE_BYTES, Read};

pub fn byte_before(file: &File, offset: u64) -> io::Result<Option<u8>> {
    let Some(offset) = offset.checked_sub(1) else { return Ok(None) };
    let mut byte = [0];
    file.read_exact_at(&mut byte, offset)?;
    Ok(Some(byte[0]))
}

/// Reads about a block of whole lines from the start of `range`. Returns them, and how many bytes of the file
/// they stand for.
pub fn whole_lines(mut file: &File, range: Range<u64>) -> io::Result<(Vec<u8>, u64)> {
    /// Room for the block's last line to end without moving the block.
    const SLACK_BYTES: usize = 8 << 10;
    file.seek(io::SeekFrom::Start(range.start))?;
    let mut rest = file.take(range.end - range.start);
    let wanted = rest.limit().min(Read::BLOCK_BYTES as u64);
    let mut bytes = Vec::with_capacity(wanted as usize + SLACK_BYTES);
    rest.by_ref().take(wanted).read_to_end(&mut bytes)?;
    let mut rest = BufReader::with_capacity(SLACK_BYTES / 4, rest);
    let last_start = memchr::memrchr(b'\n', &bytes).map_or(0, |newline| newline + 1);
    rest.by_ref().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut bytes)?;
    let mut length = bytes.len();
    if bytes.ends_with(b"\n") {
        return Ok((bytes, length as u64));
    }
    // What is kept of an overlong line is enough for the reader to call it damaged.
    let left = rest.get_ref().limit() + rest.buffer().len() as u64;
    if left > 0 {
        let skipped = rest.skip_until(b'\n')?;
        let end = file.stream_position()? - rest.buffer().len() as u64;
        if byte_before(file, end)? == Some(b'\n') {
            bytes.push(b'\n');
            return Ok((bytes, (length + skipped) as u64));
        }
    }
    // A last line without a newline may be mid-write. It counts once it is whole, or beyond repair.
    let last = &bytes[last_start..];
    let last = last.strip_prefix("\u{feff}".as_bytes()).unwrap_or(last);
    if left > 0 || is_cut_off(last) {
        length = last_start;
        bytes.truncate(length);
    }
    Ok((bytes, length as u64))
}

fn is_cut_off(line: &[u8]) -> bool {
    serde_json::from_slice::<IgnoredAny>(line).is_err_and(|error| error.is_eof())
}

/// Returns the checksum of some bytes and those in `range`, given the checksum of the former.
pub fn checksum(file: &File, range: Range<u64>, before: u32) -> io::Result<u32> {
    let mut hasher = crc32fast::Hasher::new_with_initial(before);
    any_piece(file, range, 0, |piece| {
        hasher.update(piece);
        false
    })?;
    Ok(hasher.finalize())
}

pub fn contains(file: &File, range: Range<u64>, text: &str) -> io::Result<bool> {
    let finder = memchr::memmem::Finder::new(text);
    any_piece(file, range, text.len(), |piece| finder.find(piece).is_some())
}

/// Says whether any piece of `range` passes `test`. Each piece runs `overlap` bytes into the next.
fn any_piece(
    file: &File,
    range: Range<u64>,
    overlap: usize,
    mut test: impl FnMut(&[u8]) -> bool,
) -> io::Result<bool> {
    let mut piece = Vec::new();
    for start in range.clone().step_by(Read::BLOCK_BYTES) {
        piece.resize((range.end - start).min((Read::BLOCK_BYTES + overlap) as u64) as usize, 0);
        file.read_exact_at(&mut piece, start)?;
        if test(&piece) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Returns what is wrong with the first bad line of a file that is no log.
///
/// A log holds an event, or nothing but what a crash left of its first appends.
pub fn why_no_log(file: &File, length: u64) -> io::Result<Option<EventError>> {
    let (mut start, mut first_fault) = (0, None);
    loop {
        let (bytes, read @ 1..) = whole_lines(file, start..length)? else { return Ok(first_fault) };
        start += read;
        for line in bytes.split(|byte| *byte == b'\n') {
            let text = str::from_utf8(line).map(|text| text.trim_start_matches('\u{feff}').trim_ascii());
            match text.map_err(|_| EventError::NotText).and_then(|text| Event::parse(text, None)) {
                Ok(_) | Err(EventError::Newer(_)) => return Ok(None),
                Err(_) if text == Ok("") || line.starts_with(b"{") && is_cut_off(line) => {}
                Err(cause) => _ = first_fault.get_or_insert(cause),
            }
        }
    }
}
