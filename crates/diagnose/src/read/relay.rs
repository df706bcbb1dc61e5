//! Finds the label that a wrapper puts before each line that it passes on.

use crate::formats::{self, outcome, place, vocabulary};
use crate::text::rows::Rows;

/// How many lines in a row have to start alike, and how long a label may be.
const LEAST_LINES: usize = 20;
const MOST_BYTES: usize = 48;

/// Returns the label, such as `Step #2: `, of the lines in the middle of `text`.
pub fn label(text: &str) -> Option<String> {
    let mut rows = Rows::new(&text[text.floor_char_boundary(text.len() / 2)..]).skip(1);
    let first = rows.next()?.text;
    let label = &first[..first.find(": ").filter(|&at| at < MOST_BYTES)? + ": ".len()];
    let name = label.trim_matches([' ', ':']);
    let says_something = || {
        formats::is_level(name)
            || outcome::is_pass(name)
            || vocabulary::alarm(label).is_some()
            || place::is_path(name) && name.contains('/')
            || place::find(label, None).is_some()
    };
    let is_common =
        rows.take(LEAST_LINES).take_while(|row| row.text.starts_with(label)).count() == LEAST_LINES;
    (is_common && !says_something()).then(|| label.to_owned())
}
