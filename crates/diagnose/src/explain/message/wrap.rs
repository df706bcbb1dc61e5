//! Tells a line that was broken only to fit from one that ended.

use std::ops::Range;

use crate::formats::without_box;
use crate::line::Line;

/// Programs wrap their text at such widths.
const WIDTHS: Range<usize> = 50..130;

/// Tells whether line `at` goes on with the sentence of the line above it, in a message that starts on line `first`.
pub fn is_wrapped(lines: &[Line], first: usize, at: usize) -> bool {
    let (above, next) = (&lines[at - 1], &lines[at]);
    let (text, rest) = (without_box(&above.text), without_box(&next.text));
    let is_boxed = above.text.starts_with('│') && next.text.starts_with('│') && !rest.contains('│');
    let lacks_code = lines[first].meaning.place.is_some() && !text.ends_with(']');
    if is_boxed || lacks_code && leads_to_code(&lines[at..]) {
        return true;
    }
    let word = rest.split(' ').next().unwrap_or_default();
    let is_small = word.trim_end_matches(['.', ',']).bytes().all(|byte| byte.is_ascii_lowercase());
    let is_prose = rest.contains(' ') && !rest.contains(|c: char| c.is_ascii_digit() || c == '/');
    // With no indent to show it, only a second full row tells a paragraph from the next line of a log.
    let is_flush = is_small
        && (at > first + 1 || next.text.len().abs_diff(above.text.len()) < 10 && next.shape != above.shape);
    WIDTHS.contains(&(above.indent() + text.len() + word.len()))
        && !next.follows_blank
        && above
            .meaning
            .message
            .as_deref()
            .unwrap_or(text)
            .ends_with(|c: char| c.is_alphanumeric() || c == ',')
        && rest.starts_with(char::is_alphanumeric)
        && !word.ends_with(':')
        && (is_small && (is_prose || rest.ends_with('.'))
            || is_flush
            || next.indent() > lines[first].indent())
}

/// A finding ends with the code of its rule, as in `[arg-type]`.
fn leads_to_code(lines: &[Line]) -> bool {
    let mut rest = lines.iter().take(3).take_while(|line| line.role().is_free_text() && line.indent() == 0);
    rest.any(|line| line.text.ends_with(']') && (line.text.contains("  [") || !line.text.contains(' ')))
}
