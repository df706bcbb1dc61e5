//! Measures a value, and judges whether it looks like a secret.

use std::ops::Range;

use crate::MASK;
use crate::bytes::{ahead, is_any_of, run_length, run_length_back};
use crate::name::Sureness;

/// A value is judged by this many bytes at most.
const MOST_PROBED: usize = 128;
/// What stands where a secret would: no value, its type, or what is wrong with it.
#[rustfmt::skip]
const PLACEHOLDERS: [&str; 27] = [
    "null", "none", "nil", "undefined", "true", "false", "yes", "no", "on", "off", "ok", "str", "string", "required", "optional",
    "missing", "invalid", "incorrect", "empty", "unset", "expired", "failed", "passed", "redacted", "[secure]", "[redacted]",
    "[filtered]",
];

/// Returns the start of the unquoted value at `start`: enough to judge it by.
pub fn bare(text: &[u8], start: usize) -> Range<usize> {
    start..start + run_length(ahead(text, start, MOST_PROBED), is_bare_byte)
}

/// Returns the whole of a value that [`bare`] began.
pub fn whole(text: &[u8], value: Range<usize>) -> Range<usize> {
    value.start..value.end + run_length(&text[value.end..], is_bare_byte)
}

fn is_bare_byte(byte: u8) -> bool {
    byte > b' ' && !matches!(byte, b'"' | b'\'' | b'`' | b',' | b';' | b'&' | b'\\' | b'<' | b'>')
}

/// Tells whether `value` is no secret although it stands under a secret's name.
pub fn is_harmless(value: &[u8], sureness: Sureness) -> bool {
    let word =
        &value[..value.len() - run_length_back(value, |byte| matches!(byte, b')' | b'}' | b'.' | b':'))];
    let is_count = word.len() < 6 && word.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.'));
    let is_variable = matches!(word, [b'$', b'{' | b'(', ..] | [b'{', b'{', ..])
        || matches!(word, [b'$', name @ ..] if name.iter().all(|byte| matches!(byte, b'A'..=b'Z' | b'_')));
    word.iter().all(|&byte| byte == b'*')
        || word.strip_prefix(MASK.as_bytes()).is_some_and(|rest| !rest.iter().any(u8::is_ascii_alphanumeric))
        || is_variable
        || is_any_of(word, &PLACEHOLDERS)
        || sureness < Sureness::Sure && (is_count || is_path(value))
}

/// Base64 may start with a slash too, but then seldom goes on with a folder's name.
pub fn is_path(value: &[u8]) -> bool {
    match value {
        [b'/', rest @ ..] => {
            let folder = &rest[..run_length(rest, |byte| byte != b'/')];
            !folder.iter().skip(1).any(u8::is_ascii_uppercase) && !folder.contains(&b'+')
        }
        [b'~' | b'.', b'/', ..] | [b'.', b'.', b'/', ..] | [_, b':', b'\\' | b'/', ..] | [_, b':'] => true,
        _ => false,
    }
}

/// Tells whether `value` is neither a word of prose nor a piece of code.
pub fn is_unlike_a_word(value: &[u8]) -> bool {
    let has = |test: fn(&u8) -> bool| value.iter().any(test);
    let is_long = value.len() >= 20 && !has(|byte| matches!(byte, b'.' | b'_' | b':' | b' '));
    let is_mixed =
        has(u8::is_ascii_alphabetic) && has(|byte| matches!(byte, b'0'..=b'9' | b'@' | b'#' | b'%'));
    value.len() >= 6 && (is_mixed || is_long) && !has(|byte| matches!(byte, b'(' | b'[' | b'{'))
}

pub fn looks_generated(value: &[u8]) -> bool {
    let longest_word = value.split(|byte| b"_-./:".contains(byte)).map(<[u8]>::len).max();
    longest_word >= Some(8) && is_unlike_a_word(value) && !value.contains(&b' ')
}
