//! Joins the rows that a terminal or a printer broke only to fit its width.

use std::borrow::Cow;

use super::rows::{visible, without_stamps};
use super::shape;

/// Output with no wider row than these may have been wrapped.
const WIDTHS: std::ops::RangeInclusive<usize> = 60..=132;
/// A terminal breaks a row at such a width, even inside a word.
const TERMINAL_WIDTHS: [usize; 4] = [80, 100, 120, 132];
/// A printer that breaks between words ends its rows within this many columns of the width.
const RAGGED_COLUMNS: usize = 10;
/// Longer output is not worth a second pass.
const MOST_BYTES: usize = 32 * 1024;

/// Returns `text` with each wrapped line on one row.
pub fn unwrap(text: &str) -> Cow<'_, str> {
    let rows = (text.len() <= MOST_BYTES).then(|| text.lines().map(narrow_row).collect::<Option<Vec<_>>>());
    let rows = rows.flatten().unwrap_or_default();
    let width = rows.iter().map(|row| row.chars().count()).max().unwrap_or(0);
    if !WIDTHS.contains(&width) {
        return Cow::Borrowed(text);
    }
    let is_full = |row: &String| row.len() == width && is_running_text(row);
    let is_ragged = |row: &&String| (width - RAGGED_COLUMNS..width).contains(&row.len());
    // The lines of a log may all be equally long, but they start alike too.
    let start = |row: &String| shape(&row.as_bytes()[..8]);
    let are_alike = |pair: &[String]| pair.iter().all(is_full) && start(&pair[0]) == start(&pair[1]);
    let is_cut = TERMINAL_WIDTHS.contains(&width)
        && !rows.windows(2).any(are_alike)
        && rows.iter().filter(|row| is_full(row)).count() > rows.iter().filter(is_ragged).count().max(1);
    let goes_on = |row: &String, next: &String| {
        // A printer leaves the space at which it broke.
        let word = next.split(' ').next().unwrap_or_default();
        let is_broken = row.ends_with(' ') && !word.is_empty() && row.len() + word.len() >= width;
        // A terminal does not indent what it carries over.
        is_cut && is_full(row) && !next.starts_with("    ") || is_broken && is_running_text(row)
    };
    let (mut joined, mut was_joined) = (String::with_capacity(text.len()), false);
    for (index, (printed, row)) in text.split_inclusive('\n').zip(&rows).enumerate() {
        let (own, end) = printed.split_at(printed.trim_end_matches(['\r', '\n']).len());
        joined += if was_joined { row } else { own };
        was_joined = rows.get(index + 1).is_some_and(|next| goes_on(row, next));
        joined += if was_joined { "" } else { end };
    }
    Cow::Owned(joined)
}

/// Returns what was seen of `row`, with the spaces at its end, unless it is too wide to have been wrapped.
fn narrow_row(row: &str) -> Option<String> {
    let row = visible(row);
    let row = [without_stamps(&row), &row[row.trim_end().len()..]].concat();
    (row.chars().count() <= *WIDTHS.end()).then_some(row)
}

/// Rules, columns, data and lines that were cut short fill a row on purpose.
fn is_running_text(row: &str) -> bool {
    row.is_ascii()
        && (row.trim().contains(' ') || row.contains("\":"))
        && !row.trim_start().contains("   ")
        && !row.contains("%] ")
        && !["...", "%]", "==", "--", "__", "**", "!!", "|", "  "].iter().any(|end| row.ends_with(end))
}
