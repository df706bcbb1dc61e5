//! Gathers the rows of records that are printed without brackets.

use super::json::notations::{self, Header};
use super::{Entry, gather, json};
use crate::formats::name::field_length;
use crate::text::rows::{Row, Rows};

/// Reads the list or table that starts at `first`, if one of its records has failed.
pub fn read(first: &Row, rows: &mut Rows) -> Option<Vec<Entry>> {
    let indent = |row: &str| row.len() - row.trim_ascii_start().len();
    if notations::starts_item(&first.text) {
        let outer = indent(&first.text);
        // With one field each, the items are a list in prose.
        field_length(rows.clone().next()?.text.trim_ascii_start())?;
        let belongs = |row: &str| indent(row) > outer || indent(row) == outer && notations::starts_item(row);
        let yaml = gather(first, rows, '\n', belongs);
        return json::entries_of_records(&notations::from_yaml(&yaml)?);
    }
    if first.text == "Array" {
        let belongs = |row: &str| matches!(row.trim_ascii_start().as_bytes(), [b'(' | b')'] | [b'[', ..]);
        return json::entries_of_records(&notations::from_php(&gather(first, rows, '\n', belongs)));
    }
    let header = Header::read(&first.text)?;
    let is_rule = |row: &str| !row.contains(char::is_alphanumeric);
    json::entries_of_table(
        &header,
        &gather(first, rows, '\n', |row| is_rule(row) || header.record(row).is_some()),
    )
}
