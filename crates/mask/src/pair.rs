//! Finds the `value` field beside a `name` field that holds a secret's name, in either order.

use std::ops::Range;

use memchr::memmem;

use crate::Secret;
use crate::bytes::{ahead, run_length_back};
use crate::name::is_name_byte;
use crate::named::{self, value_label};

/// How far from the name the other field may start.
pub const REACH: usize = 4096;
const NAME_LABELS: [&str; 2] = ["name", "key"];

/// Finds the value that is paired with the name at `span`.
pub fn find(text: &[u8], span: Range<usize>) -> Option<Secret> {
    let near = span.start.saturating_sub(REACH);
    // The name may be the end of a path, as in `/prod/db/password`.
    let before = without(&text[near..span.start], |byte| is_name_byte(byte) || b"/.".contains(&byte));
    let own_label = near + label_start(without(before, is_padding), &NAME_LABELS)?;
    let value_at = |text: &[u8], label: usize| {
        named::value_from(text, span.clone(), label + value_label(&text[label..])?)
    };
    let is_label = |label: &usize| value_label(&text[*label..]).is_some();

    let after = ahead(text, span.end, REACH);
    let after = &after[..first_break(after).unwrap_or(after.len())];
    if let Some(label) = memmem::find_iter(after, "alue").map(|at| span.end + at - 1).find(is_label) {
        return value_at(text, label).map(|value| Secret { clue_start: span.start, value });
    }
    let labels =
        memmem::rfind_iter(&text[near..own_label], "alue").filter_map(|at| (near + at).checked_sub(1));
    let label = labels.take(4).find(is_label)?;
    let value = value_at(&text[..span.end], label)?;
    first_break(text.get(value.end..own_label)?).is_none().then_some(Secret { clue_start: label, value })
}

/// Tells whether the first field of `line` is a `value`, whose name may be on the next line.
pub fn opens_with_value(line: &[u8]) -> bool {
    let sign = memchr::memchr2(b':', b'=', ahead(line, 0, 80));
    sign.is_some_and(|sign| label_start(&line[..=sign], &["value"]).is_some())
}

/// Returns where one of `labels` starts, if `text` ends in it and a `:` or `=`.
fn label_start(text: &[u8], labels: &[&str]) -> Option<usize> {
    let [before @ .., b':' | b'='] = text else { return None };
    let before = without(before, is_padding);
    labels.iter().find_map(|label| {
        let start = before.len().checked_sub(label.len())?;
        before[start..].eq_ignore_ascii_case(label.as_bytes()).then_some(start)
    })
}

/// Returns where another object begins: at a bracket, an item of a list, or another name.
fn first_break(text: &[u8]) -> Option<usize> {
    (0..text.len()).find(|&at| match text[at..] {
        [b'{' | b'}' | b'(' | b')' | b'<' | b'>', ..] | [b'-', b' ', ..] | [b'\n', b'\n', ..] => true,
        _ => label_start(&text[..=at], &NAME_LABELS).is_some(),
    })
}

fn is_padding(byte: u8) -> bool {
    matches!(byte, b'"' | b'\'' | b'\\' | b' ')
}

fn without(text: &[u8], tail: impl Fn(u8) -> bool) -> &[u8] {
    &text[..text.len() - run_length_back(text, tail)]
}
