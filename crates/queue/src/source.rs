//! A queue's text, and places in it.

use std::io::Read;
use std::ops::Range;

use encoding_rs_io::DecodeReaderBytes;

use crate::{Fault, MAX_QUEUE_BYTES, QueueError};

/// Reads all of `input` as text whose lines end in `\n` alone. It is expected to be about `size` bytes long.
pub fn read_text(input: impl Read, size: u64) -> Result<String, QueueError> {
    let mut bytes = Vec::with_capacity(size.min(MAX_QUEUE_BYTES as u64) as usize);
    let mut limited = DecodeReaderBytes::new(input).take(MAX_QUEUE_BYTES as u64 + 1);
    if limited.read_to_end(&mut bytes).map_err(QueueError::Unreadable)? > MAX_QUEUE_BYTES {
        return Err(QueueError::TooLarge);
    }
    let text = String::from_utf8(bytes)
        .map_err(|error| Fault::NotText.at(error.as_bytes(), error.utf8_error().valid_up_to()))?;
    Ok(if memchr::memchr(b'\r', text.as_bytes()).is_some() {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text
    })
}

/// Returns where `part`, a slice of `text`, lies in it.
pub fn span_of(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

/// Trims space, and the byte order marks that joining files leaves in the middle.
pub fn trim(line: &str) -> &str {
    line.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
}
