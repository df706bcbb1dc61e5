//! Gathers the rows of records that are printed in another notation than JSON's.

use super::json::notations::{self, Header};
use super::{Entry, gather, json};
use crate::formats::name::{class_length, field_length};
use crate::text::is_word_byte;
use crate::text::rows::{Row, Rows};

pub enum Notation {
    /// As in `Outcome(id='a', ok=False)` or `Report { id: 1 }`.
    Classes,
    Yaml,
    Php,
    Table(Header),
}

impl Notation {
    /// Returns that of the list or table which starts at `first`, if one may.
    pub fn of(first: &str, rows: &Rows) -> Option<Self> {
        let next =
            |test: fn(&str) -> bool| rows.clone().next().is_some_and(|it| test(it.text.trim_ascii_start()));
        if opens_class(first.strip_prefix('[').unwrap_or(first)) || first == "[" && next(opens_class) {
            Some(Self::Classes)
        } else if notations::starts_item(first) {
            // With one field each, the items are a list in prose.
            next(|row| field_length(row).is_some()).then_some(Self::Yaml)
        } else if first == "Array" {
            Some(Self::Php)
        } else {
            Header::read(first).map(Self::Table)
        }
    }

    /// Reads the records from `first` on, if one of them has failed.
    pub fn read(self, first: &Row, rows: &mut Rows) -> Option<Vec<Entry>> {
        let mut gather = |belongs: &dyn Fn(&str) -> bool| gather(first, rows, '\n', belongs);
        let indent = |row: &str| row.len() - row.trim_ascii_start().len();
        match self {
            Self::Classes => {
                let is_open = first.text.ends_with([',', '{', '[']);
                json::entries_of_objects(&gather(&|row| {
                    is_open && (continues_class(row) || json::continues_document(row))
                }))
            }
            Self::Yaml => {
                let outer = indent(&first.text);
                let yaml =
                    gather(&|row| indent(row) > outer || indent(row) == outer && notations::starts_item(row));
                json::entries_of_records(&notations::from_yaml(&yaml)?)
            }
            Self::Php => {
                let php =
                    gather(&|row| matches!(row.trim_ascii_start().as_bytes(), [b'(' | b')'] | [b'[', ..]));
                json::entries_of_records(&notations::from_php(&php))
            }
            Self::Table(header) => {
                let table =
                    gather(&|row| !row.contains(char::is_alphanumeric) || header.record(row).is_some());
                json::entries_of_table(&header, &table)
            }
        }
    }
}

/// An exception's own class says that something failed, and its fields need not.
fn opens_class(row: &str) -> bool {
    let alone = || row.strip_suffix(" {").filter(|name| name.bytes().all(is_word_byte));
    let name = class_length(row).map(|length| &row[..length]).or_else(alone);
    name.is_some_and(|name| name.starts_with(|c: char| c.is_ascii_uppercase()) && !json::is_class_name(name))
}

fn continues_class(row: &str) -> bool {
    let part = row.trim_ascii_start();
    let is_open = part.ends_with([',', '(', '{', '[']);
    part.len() < row.len()
        && (field_length(part).is_some() && (is_open || part.ends_with([')', ']']))
            || class_length(part).is_some()
            || is_open && !part.trim_end_matches(" {").contains(' '))
}
