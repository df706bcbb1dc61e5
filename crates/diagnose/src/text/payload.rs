//! Replaces bulk data with a marker that gives its kind and size.

use std::borrow::Cow;
use std::ops::Range;

use super::search::has_byte;
use super::{run_length, run_length_back};

/// Anything shorter may be the very value that an error is about.
const LEAST_BYTES: usize = 160;

/// Finds the first payload of one kind.
type Finder = fn(&str) -> Option<Range<usize>>;
const KINDS: [(&str, Finder); 4] =
    [("SVG", find_svg), ("binary", find_binary), ("base64", find_base64), ("numbers", find_numbers)];

/// Returns what stands for `bytes` of data of this `kind`.
pub fn marker(kind: &str, bytes: impl std::fmt::Display) -> String {
    format!("[{kind}, {bytes} bytes]")
}

/// Returns `text` with a marker for each payload in it.
pub fn fold(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    if text.len() < LEAST_BYTES && !has_byte(&text, |byte| byte == "\u{fffd}".as_bytes()[0]) {
        return text;
    }
    for (kind, find) in KINDS {
        let (mut folded, mut rest) = (String::new(), &*text);
        while let Some(payload) = find(rest) {
            folded += &rest[..payload.start];
            folded += &marker(kind, payload.len());
            rest = &rest[payload.end..];
        }
        if !folded.is_empty() {
            text = Cow::Owned(folded + rest);
        }
    }
    text
}

/// Names the kind of data that a whole row is a piece of, as in a mesh file or wrapped base64.
pub fn kind_of_row(row: &str) -> Option<&'static str> {
    const MESH_WORDS: [&str; 5] = ["vertex ", "facet normal ", "outer loop", "endloop", "endfacet"];
    const SVG_TAGS: [&str; 8] = ["path ", "line ", "poly", "circle ", "rect ", "g ", "g>", "/g>"];
    let row = row.trim_ascii_start();
    if row.len() >= 60 && row.bytes().all(is_base64) && looks_random(row.as_bytes()) {
        return Some("base64");
    }
    if row.strip_prefix('<').is_some_and(|tag| SVG_TAGS.iter().any(|name| tag.starts_with(name)))
        && row.ends_with('>')
    {
        return Some("SVG");
    }
    let values = row.strip_prefix(['v', 'f']).map_or(row, |rest| rest.trim_start_matches(['n', 't']));
    let is_numeric = values.bytes().all(is_numeric) && count_numbers(values.as_bytes()) >= 2;
    (is_numeric || MESH_WORDS.iter().any(|word| row.starts_with(word))).then_some("numbers")
}

/// Names the kind of data that the whole of `value` is, going by its ends.
pub fn kind_of_value(value: &str) -> Option<&'static str> {
    let value = value.trim();
    if value.starts_with('<') && value.contains("<svg") {
        return (value.ends_with('>') || !value.contains("</svg>")).then_some("SVG");
    }
    let value =
        value.strip_prefix("data:").and_then(|uri| uri.split_once(',')).map_or(value, |(_, data)| data);
    let kind = kind_of_row(value.get(..LEAST_BYTES)?.lines().next()?)?;
    (kind_of_row(value.get(value.len() - LEAST_BYTES..)?.lines().max_by_key(|row| row.len())?)? == kind)
        .then_some(kind)
}

fn find_svg(text: &str) -> Option<Range<usize>> {
    let mut from = 0;
    loop {
        let start = from
            + memchr::memchr_iter(b'<', &text.as_bytes()[from..])
                .find(|at| text[from + at..].starts_with("<svg"))?;
        let rest = &text[start..];
        let length = rest.find("</svg>").map_or_else(|| tags_length(rest), |at| at + "</svg>".len());
        if length >= LEAST_BYTES {
            return Some(start..start + length);
        }
        // With no end tag in the rest, searching it again for each start would take quadratic time.
        from = start + rest[..length].ends_with("</svg>").then_some(length)?;
    }
}

/// Measures markup that was cut off: up to the first tag that no other tag follows.
fn tags_length(markup: &str) -> usize {
    let is_last = |&end: &usize| !markup.as_bytes()[end..].iter().take(40).any(|&byte| byte == b'<');
    markup.match_indices('>').map(|(at, _)| at + 1).find(is_last).map_or(0, |end| {
        if markup[end..].contains("<svg") { markup.rfind('>').map_or(end, |at| at + 1) } else { end }
    })
}

fn find_binary(text: &str) -> Option<Range<usize>> {
    const MOST_TEXT_BETWEEN: usize = 16;
    const LEAST_INVALID: usize = 8;
    let (mut span, mut count) = (0..0, 0);
    for (at, invalid) in text.match_indices(char::REPLACEMENT_CHARACTER) {
        if count == 0 || at - span.end > MOST_TEXT_BETWEEN {
            if count >= LEAST_INVALID {
                break;
            }
            (span.start, count) = (at, 0);
        }
        span.end = at + invalid.len();
        count += 1;
    }
    (count >= LEAST_INVALID).then_some(span)
}

fn find_base64(text: &str) -> Option<Range<usize>> {
    // Mangled symbols and paths use these characters too, but are seldom this long.
    let is_data = |run: &[u8]| run.len() >= 1000 || looks_random(run) && !run.contains(&b'_');
    find_run(
        text,
        |byte| is_base64(byte) || matches!(byte, b'-' | b'_'),
        |run| is_data(run) && run.iter().filter(|byte| byte.is_ascii_alphanumeric()).count() > run.len() / 2,
    )
}

fn find_numbers(text: &str) -> Option<Range<usize>> {
    let run = find_run(text, is_numeric, |run| count_numbers(run) >= 24)?;
    // The words on either side may begin or end with an `e`.
    let is_edge = |c: char| matches!(c, 'e' | 'E' | ' ' | ',' | '.');
    let inner = text[run.clone()].trim_start_matches(is_edge);
    let start = run.end - inner.len();
    Some(start..start + inner.trim_end_matches(is_edge).len())
}

fn find_run(
    text: &str,
    belongs: impl Fn(u8) -> bool,
    is_data: impl Fn(&[u8]) -> bool,
) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    let mut start = 0;
    while start + LEAST_BYTES <= bytes.len() {
        // Looking from the far end, one other byte rules out all the starts before it.
        let tail = run_length_back(&bytes[start..start + LEAST_BYTES], &belongs);
        if tail < LEAST_BYTES {
            start += LEAST_BYTES - tail;
            continue;
        }
        let run = start..start + run_length(&bytes[start..], &belongs);
        if is_data(&bytes[run.clone()]) {
            return Some(run);
        }
        start = run.end + 1;
    }
    None
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

fn is_numeric(byte: u8) -> bool {
    byte.is_ascii_digit()
        || matches!(byte, b' ' | b'\t' | b'('..=b')' | b'+'..=b'/' | b';' | b'[' | b']' | b'e' | b'E')
}

/// Encoded data switches between small letters, capitals and digits far more often than names do.
fn looks_random(run: &[u8]) -> bool {
    let class = |byte: u8| (byte.is_ascii_lowercase(), byte.is_ascii_uppercase());
    let switches = run.windows(2).filter(|pair| class(pair[0]) != class(pair[1])).count();
    let is_digest = run.len() <= 128 && run.iter().all(u8::is_ascii_hexdigit);
    switches * 5 >= run.len() * 2 && !is_digest
}

fn count_numbers(run: &[u8]) -> usize {
    run.split(|byte| !byte.is_ascii_digit() && *byte != b'.')
        .filter(|part| part.iter().any(u8::is_ascii_digit))
        .count()
}
