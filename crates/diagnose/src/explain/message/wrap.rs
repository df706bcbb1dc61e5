//! Tells a line that was broken only to fit from one that ended.

use std::ops::Range;

use crate::formats::{body, is_level, without_box, without_level};
use crate::line::Line;

/// Programs wrap their text at such widths.
const WIDTHS: Range<usize> = 50..130;
/// A narrower text counts as wrapped only where its words show it.
const LEAST_WIDTH: usize = 25;
/// No message ends in such a word, or starts with it in small letters.
#[rustfmt::skip]
const LINKS: [&str; 20] = [
    "the", "a", "an", "of", "to", "for", "with", "by", "and", "or", "but", "that", "which", "because", "since", "is", "are", "has", "have", "than",
];

/// Tells whether line `at` goes on with the sentence of the line above it, in a message that starts on line `first`.
pub fn is_wrapped(lines: &[Line], first: usize, at: usize) -> bool {
    let (above, next) = (&lines[at - 1], &lines[at]);
    // A logger may put its level before each row.
    let is_labelled = without_level(&above.text).is_some() && next.role() == above.role();
    let bare = |text| without_box(without_level(text).filter(|_| is_labelled).unwrap_or(text));
    let (text, rest) = (bare(&above.text), bare(&next.text));
    let is_boxed = above.text.starts_with('│') && next.text.starts_with('│') && !rest.contains('│');
    let lacks_code = lines[first].meaning.place.is_some() && !text.ends_with(']');
    if is_boxed || lacks_code && leads_to_code(&lines[at..]) {
        return true;
    }
    if next.follows_blank || starts_with_level(rest) {
        return false;
    }
    let word = rest.split(' ').next().unwrap_or_default();
    // A log goes on in the words that it had before.
    let is_alike = |line: &Line| {
        line.text.split(' ').next() == Some(word)
            || rest.ends_with('.') && line.text.rsplit(' ').next() == rest.rsplit(' ').next()
    };
    if !LINKS.contains(&word) && lines[..first].last().into_iter().chain([above]).any(is_alike) {
        return false;
    }
    let is_open = |text: &str| text.ends_with(|c: char| c.is_alphanumeric() || c == ',');
    let widest = lines[first..at].iter().map(|line| line.text.len()).max().unwrap_or_default();
    let is_full = (LEAST_WIDTH..WIDTHS.end).contains(&widest) && above.text.len() + word.len() >= widest;
    let is_linked = text.rsplit_once(' ').is_some_and(|(_, last)| LINKS.contains(&last))
        || LINKS.contains(&word) && rest.len() <= widest;
    // A paragraph goes on until a row is not full.
    let is_paragraph =
        || at > first + 1 && above.indent() == next.indent() && is_wrapped(lines, first, at - 1);
    if is_full && is_open(text) && (is_linked || is_paragraph()) {
        return true;
    }
    let is_small = word.trim_end_matches(['.', ',']).bytes().all(|byte| byte.is_ascii_lowercase());
    let is_prose = rest.contains(' ') && !rest.contains(|c: char| c.is_ascii_digit() || c == '/');
    // With no indent to show it, only a second full row tells a paragraph from the next line of a log.
    let is_flush = is_small
        && (at > first + 1 || next.text.len().abs_diff(above.text.len()) < 10 && next.shape != above.shape);
    WIDTHS.contains(&(above.indent() + text.len() + word.len()))
        && is_open(above.meaning.message.as_deref().unwrap_or(text))
        && rest.starts_with(char::is_alphanumeric)
        && !word.ends_with(':')
        && (is_small && (is_prose || rest.ends_with('.'))
            || is_flush
            || next.indent() > lines[first].indent())
}

/// Such a line is the next of a log, however it is padded.
pub fn starts_with_level(line: &str) -> bool {
    let word = body(line).split_ascii_whitespace().next().unwrap_or_default().trim_matches(['[', ']']);
    is_level(word) && !word.contains(char::is_lowercase)
}

/// A finding ends with the code of its rule, as in `[arg-type]`.
fn leads_to_code(lines: &[Line]) -> bool {
    let mut rest = lines.iter().take(3).take_while(|line| line.role().is_free_text() && line.indent() == 0);
    rest.any(|line| line.text.ends_with(']') && (line.text.contains("  [") || !line.text.contains(' ')))
}
