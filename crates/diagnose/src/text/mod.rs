//! Plain operations on text, which know nothing of failures.

pub mod clip;
pub mod payload;
pub mod rows;
pub mod search;
pub mod unwrap;
pub mod words;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// Hexadecimal digits and spacing are no part of a line's shape.
static IN_SHAPE: [bool; 256] = with([true; 256], b"0123456789abcdef \t-", false);
/// The punctuation that paths and names do not hold.
static IN_OUTLINE: [bool; 256] = byte_set(b"!\"#$%&'()*+,:;<=>?@[\\]^`{|}~");

/// Returns a table that tells, in one step, whether a byte is one of `bytes`.
pub const fn byte_set(bytes: &[u8]) -> [bool; 256] {
    with([false; 256], bytes, true)
}

const fn with(mut set: [bool; 256], mut bytes: &[u8], value: bool) -> [bool; 256] {
    while let [byte, rest @ ..] = bytes {
        (set[*byte as usize], bytes) = (value, rest);
    }
    set
}

/// Hashes what is left of `text` without its numbers and spacing, so that lines from one template agree.
pub fn shape(text: &[u8]) -> u64 {
    let mut kept = [0; 256];
    text.chunks(kept.len() - 1).fold(0, |hash, chunk| {
        // Every byte is written and only some are counted, as a branch here would be mispredicted often.
        let mut count = 0_u8;
        for &byte in chunk {
            kept[usize::from(count)] = byte;
            count += u8::from(IN_SHAPE[usize::from(byte)]);
        }
        xxh3_64_with_seed(&kept[..usize::from(count)], hash)
    })
}

/// Tells whether two texts have one [`shape`]. Most differ at once.
pub fn have_one_shape(text: &str, other: &str) -> bool {
    let counts = |byte: &u8| IN_SHAPE[usize::from(*byte)];
    text.bytes().filter(counts).eq(other.bytes().filter(counts))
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

/// Tells whether `byte` is a letter, a digit or an underscore, in one step.
pub fn is_word_byte(byte: u8) -> bool {
    static WORD: [bool; 256] = byte_set(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    WORD[usize::from(byte)]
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
