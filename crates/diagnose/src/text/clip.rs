//! Shortens a line.

use std::borrow::Cow;

use super::run_length;

/// Stands for text that was left out.
pub const ELLIPSIS: char = '…';
/// How far a cut may move to fall between words.
const WORD_REACH: usize = 16;

/// Returns at most `limit` bytes: both ends of `text`, and the part at `focus` if that lies between them.
pub fn clip(text: &str, limit: usize, focus: Option<usize>) -> Cow<'_, str> {
    if text.len() <= limit {
        return Cow::Borrowed(text);
    }
    let Some(room) = limit.checked_sub(2 * ELLIPSIS.len_utf8()) else { return Cow::Borrowed("") };
    let (head, tail) = (room * 2 / 3, room / 3);
    Cow::Owned(match focus {
        Some(focus) if focus + room / 4 > head && focus < text.len() - tail => {
            let (head, tail) = (room / 5, room / 6);
            let from = text.floor_char_boundary(focus.saturating_sub(room / 6).max(head));
            let (first, rest) = (start(text, head), end(text, text.len() - from));
            if rest.len() <= room - head {
                format!("{first}{ELLIPSIS}{rest}")
            } else {
                format!("{first}{ELLIPSIS}{}{ELLIPSIS}{}", start(rest, room - head - tail), end(text, tail))
            }
        }
        _ => format!("{}{ELLIPSIS}{}", start(text, head), end(text, tail)),
    })
}

/// Returns `text` with the folders of each deep absolute path left out, but for the last two.
pub fn shorten_paths(text: &str) -> String {
    let shorten = |word: &'_ str| -> String {
        let root = word
            .find('/')
            .filter(|&at| !word[..at].ends_with(|c: char| c.is_alphanumeric() || c == ':' || c == '.'));
        match root.zip(word.rmatch_indices('/').nth(2)) {
            Some((root, (kept, _))) if kept > root + WORD_REACH => {
                format!("{}{ELLIPSIS}{}", &word[..=root], &word[kept..])
            }
            _ => word.to_owned(),
        }
    };
    text.split_inclusive(' ').map(shorten).collect()
}

fn start(text: &str, bytes: usize) -> &str {
    let part = &text[..text.floor_char_boundary(bytes)];
    part.rfind(' ').filter(|space| part.len() - space <= WORD_REACH).map_or(part, |space| &part[..=space])
}

fn end(text: &str, bytes: usize) -> &str {
    let part = &text[text.ceil_char_boundary(text.len() - bytes)..];
    part.find(' ').filter(|&space| space < WORD_REACH).map_or(part, |space| &part[space..])
}

/// Returns `text` without the bytes that only lay it out: deep indentation, long rules and padding.
pub fn tighten(text: &str) -> String {
    const MOST_INDENT: usize = 4;
    const LONG_RUN: usize = 12;
    const SHORT_RUN: usize = 3;
    let body = text.trim_start();
    let mut tight = " ".repeat((text.len() - body.len()).min(MOST_INDENT));
    let (mut copied, mut at) = (0, 0);
    while let Some(c) = body[at..].chars().next() {
        let count = body[at..].chars().take_while(|&next| next == c).count();
        if count >= LONG_RUN && !c.is_alphanumeric() {
            tight += &body[copied..at + SHORT_RUN * c.len_utf8()];
            copied = at + count * c.len_utf8();
        }
        at += count * c.len_utf8();
        at += run_length(&body.as_bytes()[at..], |byte| byte.is_ascii_alphanumeric());
    }
    tight += &body[copied..];
    tight
}
