//! Finds the rows of a private key, whatever stands beside them: line numbers, quotes or a diff's signs.

use crate::Secret;
use crate::bytes::{ahead, run_length};

pub const OPENING: &str = "-----BEGIN ";
const CLOSING: &[u8] = b"-----";
/// A key that was cut off has ended once this many bytes pass without a full row.
const REACH: usize = 160;
/// A run of base64 this long is a full row.
pub const ROW_BYTES: usize = 20;

/// Returns where the body of the key starts, if one opens at `at`.
pub fn body_start(text: &[u8], at: usize) -> Option<usize> {
    let rest = ahead(text, at, 64).strip_prefix(OPENING.as_bytes())?;
    let label = &rest[..run_length(rest, |byte| byte.is_ascii_uppercase() || byte == b' ')];
    memchr::memmem::find(label, b"PRIVATE KEY")?;
    Some(at + OPENING.len() + label.len() + run_length(&rest[label.len()..], |byte| byte == b'-'))
}

/// Adds the rows from `start` on to `found`. Returns where the last one ends, and whether the key may go on
/// after `text`.
pub fn rows(text: &[u8], clue_start: usize, start: usize, found: &mut Vec<Secret>) -> (usize, bool) {
    let (mut at, mut limit, mut end) = (start, start + REACH, start);
    while at < text.len().min(limit) && !text[at..].starts_with(CLOSING) {
        let run = &text[at..at + run_length(&text[at..], is_base64)];
        if run.len() >= ROW_BYTES {
            limit = at + run.len() + REACH;
        }
        if run.len() >= ROW_BYTES || is_last_row(run, ahead(text, at + run.len(), 16)) {
            end = at + run.len();
            found.push(Secret { clue_start, value: at..end });
        }
        at += if matches!(text[at..], [b'\\', b'n' | b'r' | b't', ..]) { 2 } else { run.len().max(1) };
    }
    (end, at >= text.len() && at < limit)
}

/// The last row may be short. Unlike a line number it ends its line, and unlike a word it has capitals or signs.
fn is_last_row(run: &[u8], after: &[u8]) -> bool {
    let after = &after[run_length(after, |byte| b" \"',+".contains(&byte))..];
    run.len() >= 4
        && run[1..].iter().any(|byte| !byte.is_ascii_lowercase())
        && (matches!(after, [] | [b'\r' | b'\n' | b'\\', ..]) || after.starts_with(CLOSING))
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}
