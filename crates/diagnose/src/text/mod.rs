//! Plain operations on text, which know nothing of failures.

pub mod clip;
pub mod payload;
pub mod rows;
pub mod unwrap;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// 1 for each byte that is part of a line's shape. Hexadecimal digits are not.
static IN_SHAPE: [u8; 256] = {
    let (mut table, mut byte) = ([0; 256], 0);
    while byte < table.len() {
        table[byte] = !matches!(byte as u8, b'0'..=b'9' | b'a'..=b'f' | b' ' | b'\t' | b'-') as u8;
        byte += 1;
    }
    table
};

/// The punctuation that paths and names do not hold.
static IN_OUTLINE: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < table.len() {
        table[byte] = (byte as u8).is_ascii_punctuation() && !matches!(byte as u8, b'/' | b'.' | b'-' | b'_');
        byte += 1;
    }
    table
};

/// Hashes what is left of `text` without its numbers and spacing, so that lines from one template agree.
pub fn shape(text: &[u8]) -> u64 {
    let mut kept = [0; 256];
    text.chunks(kept.len() - 1).fold(0, |hash, chunk| {
        // Every byte is written and only some are counted, as a branch here would be mispredicted often.
        let mut count = 0_u8;
        for &byte in chunk {
            kept[usize::from(count)] = byte;
            count += IN_SHAPE[usize::from(byte)];
        }
        xxh3_64_with_seed(&kept[..usize::from(count)], hash)
    })
}

/// Hashes the first word of `text` and its punctuation, so that `Linting 'a.c' (1/9)` agrees with its like.
pub fn outline(text: &str) -> u64 {
    let text = &text.as_bytes()[run_length(text.as_bytes(), |byte| !byte.is_ascii_alphabetic())..];
    let (word, rest) = text.split_at(run_length(text, |byte| byte.is_ascii_alphabetic()));
    let marks = rest.iter().filter(|&&byte| IN_OUTLINE[usize::from(byte)]);
    xxh3_64(word) ^ marks.take(4).fold(0, |all, &mark| all << 8 | u64::from(mark))
}

/// Tells whether `c` could steer a terminal or hide text from a reader. A tab cannot.
pub fn is_steering(c: char) -> bool {
    (c.is_control() && c != '\t')
        || matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

/// Returns how many of the leading `bytes` pass `test`.
pub fn run_length(bytes: &[u8], test: impl Fn(u8) -> bool) -> usize {
    bytes.iter().position(|&byte| !test(byte)).unwrap_or(bytes.len())
}

/// Returns how many of the trailing `bytes` pass `test`.
pub fn run_length_back(bytes: &[u8], test: impl Fn(u8) -> bool) -> usize {
    bytes.iter().rev().position(|&byte| !test(byte)).unwrap_or(bytes.len())
}

/// Does what `str::starts_with` does, but faster for the entries of a table, most of which differ at once.
pub fn starts_with(text: &str, prefix: &str) -> bool {
    text.len() >= prefix.len() && text.bytes().zip(prefix.bytes()).all(|(byte, wanted)| byte == wanted)
}

/// Tells whether `text` starts like `template`, in which `0` stands for any digit.
pub fn starts_like(text: &str, template: &str) -> bool {
    let agree =
        |(byte, wanted): (u8, u8)| if wanted == b'0' { byte.is_ascii_digit() } else { byte == wanted };
    text.len() >= template.len() && text.bytes().zip(template.bytes()).all(agree)
}
