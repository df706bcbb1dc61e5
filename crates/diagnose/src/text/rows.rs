//! Splits output into rows as a person saw them: without colour codes, redraws or a CI runner's stamps.

use std::borrow::Cow;

use super::search::{has_byte, split_first};
use super::{have_one_shape, is_steering, run_length, starts_like, starts_with};

/// One visible row.
#[derive(Debug, Clone, Default)]
pub struct Row<'a> {
    pub text: Cow<'a, str>,
    pub is_red: bool,
    pub follows_blank: bool,
    /// A CI runner started its clock just before it.
    pub is_timed: bool,
    /// Its size in the output, with the blank and redrawn rows before it.
    pub source_bytes: usize,
}

/// The rows of a text that are not blank. A clone looks ahead.
#[derive(Clone)]
pub struct Rows<'a> {
    rest: &'a str,
}

impl<'a> Rows<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text }
    }

    pub fn bytes_left(&self) -> usize {
        self.rest.len()
    }

    /// Returns the text up to the next line end, and whether the text after it is drawn over it.
    fn next_segment(&mut self) -> (&'a str, bool) {
        let (segment, rest) = self.rest.split_at(segment_length(self.rest));
        let rest = &rest[run_length(rest.as_bytes(), |byte| byte == b'\r')..];
        self.rest = rest.strip_prefix('\n').unwrap_or(rest);
        (segment, !rest.is_empty() && !rest.starts_with('\n'))
    }

    /// A bare `\r` also ends real lines, so only progress is dropped.
    fn is_redrawn(&self, segment: &str) -> bool {
        let next = &self.rest[..segment_length(self.rest)];
        [segment, next].iter().all(|text| has_byte(text, |byte| byte == b'%'))
            || have_one_shape(segment, next)
    }
}

impl<'a> Iterator for Rows<'a> {
    type Item = Row<'a>;

    fn next(&mut self) -> Option<Row<'a>> {
        let bytes_before = self.rest.len();
        let (mut follows_blank, mut is_timed) = (false, false);
        while !self.rest.is_empty() {
            let (segment, is_drawn_over) = self.next_segment();
            if is_drawn_over && self.is_redrawn(segment) {
                continue;
            }
            let text = match visible(segment) {
                Cow::Borrowed(text) => Cow::Borrowed(without_stamps(text)),
                Cow::Owned(text) if without_stamps(&text).len() == text.len() => Cow::Owned(text),
                Cow::Owned(text) => Cow::Owned(without_stamps(&text).to_owned()),
            };
            if text.is_empty() {
                is_timed = segment.contains("travis_time:start");
                follows_blank |= !is_drawn_over;
                continue;
            }
            if self.rest.trim_ascii_start().is_empty() {
                self.rest = "";
            }
            let is_red = segment.len() > text.len() && has_red(segment);
            return Some(Row {
                text,
                is_red,
                follows_blank,
                is_timed,
                source_bytes: bytes_before - self.rest.len(),
            });
        }
        None
    }
}

fn segment_length(text: &str) -> usize {
    memchr::memchr2(b'\n', b'\r', text.as_bytes()).unwrap_or(text.len())
}

fn has_steering(text: &str) -> bool {
    // Ticks and lines start with 0xe2 too, and are far more common.
    has_byte(text, |byte| (byte < b' ') & (byte != b'\t') | (byte == 0x7f) | (byte == 0xd8))
        && text.contains(is_steering)
        || !text.is_ascii()
            && memchr::memchr3_iter(0xc2, 0xe2, 0xef, text.as_bytes())
                .any(|at| text[at..].starts_with(is_steering))
}

/// Returns `text` without escape sequences and control characters.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !has_byte(text, |byte| !(b' '..0x7f).contains(&byte) & (byte != b'\t') | (byte == b'^')) {
        return Cow::Borrowed(text);
    }
    // Some log viewers save the escape character as `^[`.
    let text: Cow<str> =
        if has_byte(text, |byte| byte == b'^') { text.replace("^[[", "\x1b[").into() } else { text.into() };
    let mut shown = String::with_capacity(text.len());
    let mut rest = &*text;
    while let Some(escape) = memchr::memchr(0x1b, rest.as_bytes()) {
        shown += &rest[..escape];
        // Nearly all are colour codes, for which a full parser is many times slower. The cursor's shape has a space.
        if let Some(codes) = rest[escape + 1..].strip_prefix('[')
            && let end = &codes[run_length(codes.as_bytes(), is_code_byte)..]
            && let Some(after) = end.strip_prefix(['m', 'K']).or_else(|| end.strip_prefix(" q"))
        {
            rest = after;
            continue;
        }
        let (sequence, after) = rest[escape..].split_at(sequence_reach(&rest[escape..]));
        shown.extend(anstream::adapter::strip_str(sequence));
        rest = after;
    }
    shown += rest;
    if has_steering(&shown) {
        shown.retain(|c| !is_steering(c));
    }
    Cow::Owned(shown)
}

/// Returns how far the escape that `text` starts with may reach. Only a title or link that is properly ended
/// passes a space, so a stray escape in binary data cannot swallow the next word or the rest of the line.
fn sequence_reach(text: &str) -> usize {
    let next_escape = text[1..].find('\x1b').map_or(text.len(), |at| at + 1);
    let (own, next) = text.split_at(next_escape);
    let is_ended_string = own.starts_with("\x1b]") && (own.contains('\x07') || next.starts_with("\x1b\\"));
    own.find(' ').filter(|_| !is_ended_string).unwrap_or(next_escape)
}

fn is_code_byte(byte: u8) -> bool {
    byte.is_ascii_digit() || byte == b';'
}

fn has_red(segment: &str) -> bool {
    memchr::memchr_iter(b'[', segment.as_bytes()).any(|at| {
        let codes = &segment.as_bytes()[at + 1..];
        let (codes, end) = codes.split_at(run_length(codes, is_code_byte));
        end.starts_with(b"m")
            && codes.split(|&byte| byte == b';').any(|code| matches!(code, b"31" | b"91" | b"41"))
    })
}

/// Drops what a CI runner adds for its own viewer: a time at the start, and folding marks.
pub fn without_stamps(text: &str) -> &str {
    const MARKS: [&str; 4] = ["travis_time:", "travis_fold:", "section_start:", "section_end:"];
    let mut text = text.trim_end();
    // `gh run view --log` puts the job and the step before the time.
    if has_byte(text, |byte| byte == b'\t')
        && let Some(tab) = memchr::memchr_iter(b'\t', text.as_bytes()).nth(1)
        && starts_like(&text[tab + 1..], "0000-00-00T00:00:00.0000000Z")
    {
        text = &text[tab + 1..];
    }
    if starts_like(text.strip_prefix('[').unwrap_or(text), "0000-00-00T00:00:00") {
        let (stamp, rest) = split_first(text, " ").unwrap_or((text, ""));
        if stamp.len() <= 36 && stamp.trim_end_matches(']').ends_with('Z') {
            text = rest;
        }
    }
    if MARKS.iter().any(|mark| starts_with(text, mark)) && !has_byte(text, |byte| byte == b' ') {
        ""
    } else {
        text
    }
}
