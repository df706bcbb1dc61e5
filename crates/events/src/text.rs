//! Small pieces of the text that people read.

use std::borrow::Cow;
use std::fmt;

/// Escapes whatever in `text` could steer a terminal or reorder what it shows.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers = |c: char| {
        c.is_control()
            || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(steers) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if steers(c) { escaped.extend(c.escape_default()) } else { escaped.push(c) }
    }
    Cow::Owned(escaped)
}

/// Shows a number of things: "1 record", "2 records".
pub fn count(number: usize, noun: &str) -> impl fmt::Display {
    fmt::from_fn(move |f| write!(f, "{number} {noun}{}", if number == 1 { "" } else { "s" }))
}

/// Returns the remark for a syntax error in `line`, if an editor may have caused that by curling its quotes.
pub fn curly_quotes(line: &str) -> &'static str {
    if line.contains(['“', '”', '‘']) { "; the line has curly quotes" } else { "" }
}
