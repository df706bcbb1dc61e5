//! Finds JSON and Python reprs in output, and rewrites them as the lines that matter.

mod fields;
mod identity;
pub mod notations;
mod parse;
mod report;
mod summary;

use super::{Entry, MOST_ENTRIES, has_own_format};
use crate::formats::phrases::{self, Phrase};
use crate::line::{Meaning, Role};
use crate::text::run_length;
pub use fields::is_class_name;
use parse::{Parser, bare_key_length, key_length, unescape};

/// A row this short is clearer as it was printed.
const SHORT_ROW: usize = 400;
/// So is a document this short that reports no failure. It may be what a test expected.
const SHORT_DOCUMENT: usize = 2000;

/// Tells whether `row` could open a document of several rows, or be the first that is left of one.
pub fn starts_document(row: &str) -> bool {
    let row = row.trim_ascii();
    matches!(row, "{" | "[" | "[{")
        || key_length(row).is_some()
        || row.starts_with(['{', '['])
            && (row.ends_with(',') || row.ends_with(" '") || row.ends_with("=>"))
            && find_start(row).is_some()
}

pub fn continues_document(row: &str) -> bool {
    let value = row.trim().trim_end_matches(',');
    let is_whole_record = row.starts_with("{\"") && row.ends_with('}');
    let is_number =
        |text: &str| text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE,()[] ".contains(&byte));
    let opens_list = value.strip_prefix(['[', '(']).is_some_and(|rest| rest.starts_with(['"', '\'', '{']));
    // What goes to stderr lands in the middle of a buffered document.
    let is_cut_into = !row.ends_with([',', '{', '['])
        && row.contains(':')
        && row.split_once("\":").is_some_and(|(_, value)| {
            value
                .trim_start()
                .split_once(": ")
                .is_some_and(|(program, _)| program.bytes().all(|byte| byte.is_ascii_alphabetic()))
        });
    !is_whole_record
        && !is_cut_into
        && (value.starts_with(['"', '\'', '{', '}', ']'])
            || opens_list
            || row.starts_with(' ')
                && (bare_key_length(value.trim_start_matches(':')).is_some() || value.ends_with("=>"))
            || row.starts_with(' ')
                && value
                    .strip_suffix(':')
                    .is_some_and(|key| key.bytes().all(|byte| byte.is_ascii_lowercase()))
            || is_number(value)
            || matches!(value, "true" | "false" | "null"))
}

/// Rewrites a document of several rows, unless it is better left as it is.
pub fn entries_of_document(document: &str) -> Option<Vec<Entry>> {
    let entries = entries(document, document.len() - document.trim_start().len());
    (document.len() > SHORT_DOCUMENT || entries.iter().any(reports_failure)).then_some(entries)
}

/// Rewrites objects that are printed under the names of their classes, if one of them has failed.
pub fn entries_of_objects(text: &str) -> Option<Vec<Entry>> {
    let entries = Some(entries(text, 0)).filter(|entries| entries.iter().any(reports_failure))?;
    Some(if text.contains('\n') { entries } else { in_one_row(text, entries) })
}

/// Rewrites what has been translated into `json`, if a record of it has failed.
pub fn entries_of_records(json: &str) -> Option<Vec<Entry>> {
    let names_failure = |entry: &Entry| entry.meaning().is_some_and(|it| it.role == Role::FailedTest);
    Some(entries(json, 0)).filter(|entries| entries.iter().any(names_failure))
}

/// Gives each of the `rows` of a table its meaning, if one of them has failed. They stay as they were printed.
pub fn entries_of_table(header: &notations::Header, rows: &str) -> Option<Vec<Entry>> {
    let entry = |(place, row): (usize, &str)| {
        let record = header.record(row).filter(|_| place > 0);
        let meaning = record.map(|json| entries_of_records(&json).map_or(Role::Passed.into(), merged));
        Entry::Known(row.to_owned(), meaning.unwrap_or_default())
    };
    Some(Vec::from_iter(rows.lines().enumerate().map(entry)))
        .filter(|entries| entries.iter().any(reports_failure))
}

/// Rewrites the structure in a row, if it has some and is not better left as it is.
pub fn entries_of_row(row: &str) -> Option<Vec<Entry>> {
    memchr::memchr3(b'"', b'\'', b'\\', row.as_bytes())?;
    let has_escaped_trace = || {
        row.contains('\\') && ["last):\\n", "\\n    at ", "\\n\\tat "].iter().any(|mark| row.contains(mark))
    };
    let Some(start) = find_start(row) else {
        let is_encoded = row.contains("\\\"") && row.contains("\\\":") && row.len() > SHORT_ROW;
        return (is_encoded || has_escaped_trace())
            .then(|| vec![Entry::Text(unescape(row).into_owned(), None)]);
    };
    // `AssertionError: expected {"ok": false}` quotes JSON, and does not report in it.
    let holds_error = || {
        row.contains("\"error\":")
            && !phrases::of(&row[..start]).has(Phrase::Comparison)
            && row[..start].ends_with(": ")
    };
    if start > 0
        && row.len() <= 2 * SHORT_ROW
        && !has_escaped_trace()
        && has_own_format(&row[..start])
        && !holds_error()
    {
        return None;
    }
    Some(in_one_row(row, entries(row, start)))
}

/// Returns `row` itself for its `entries`, if it is short and can mean all that they do.
fn in_one_row(row: &str, entries: Vec<Entry>) -> Vec<Entry> {
    let is_short =
        row.len() <= SHORT_ROW && !row.contains("\\n") && !row.contains("\\u") && !row.contains("\\\"");
    // A line has room for one ID, and for no cause.
    let mut ids = entries.iter().filter_map(|entry| entry.meaning()?.id.as_deref());
    let is_about_one = ids.next().is_none_or(|first| ids.all(|id| id == first));
    let has_cause = entries.iter().any(|entry| {
        matches!(
            entry,
            Entry::Known(_, Meaning { role: Role::Cause, .. }) | Entry::Text(_, Some(Role::Cause))
        )
    });
    // What goes to stderr may land right after a buffered record.
    let is_cut_into = matches!(entries.last(), Some(Entry::Text(text, None)) if row.strip_suffix(text).is_some_and(|it| it.ends_with('}')) && text.starts_with(char::is_alphabetic));
    if is_short && is_about_one && !has_cause && !is_cut_into {
        vec![Entry::Known(row.to_owned(), merged(entries))]
    } else {
        entries
    }
}

fn entries(text: &str, mut start: usize) -> Vec<Entry> {
    let (mut entries, mut rest) = (Vec::new(), text);
    loop {
        let before = rest[..start].trim_matches([' ', ',', '\n']);
        if before.contains(char::is_alphanumeric) {
            // Before a document that lost its head, this is the end of one of its strings.
            let is_cut = !rest[start..].starts_with(['{', '[']);
            entries.push(Entry::Text(
                if is_cut { unescape(before).into_owned() } else { before.to_owned() },
                None,
            ));
        }
        if start == rest.len() || entries.len() > MOST_ENTRIES {
            return entries;
        }
        let mut parser = Parser::new(&rest[start..]);
        let first = entries.len();
        report::describe(&parser.document(), &mut entries);
        let is_exception = before.split(": ").next().is_some_and(is_class_name);
        let names_record =
            entries[first..].iter().any(|entry| entry.meaning().is_some_and(|meaning| meaning.id.is_some()));
        // An exception that quotes a response only passes on the failures of its records, or was caused by its error.
        if is_exception && names_record && before.ends_with(':') && !before.contains('\n') {
            entries[first - 1] = Entry::Known(before.to_owned(), Role::Verdict.into());
        } else if is_exception
            && let Some(Entry::Known(_, meaning)) = entries[first..]
                .iter_mut()
                .find(|entry| entry.meaning().is_some_and(|meaning| meaning.role == Role::Error))
        {
            meaning.role = Role::Cause;
        }
        rest = parser.rest();
        start = find_start(rest).unwrap_or(rest.len());
    }
}

/// Finds the first object or, in a long text that lost its head, the first key.
fn find_start(text: &str) -> Option<usize> {
    // Keys without quotes look like code, unless they open the row.
    let opened = text.strip_prefix('[').unwrap_or(text).trim_ascii_start().strip_prefix('{');
    if text.starts_with(['{', '['])
        && opened.is_some_and(|rest| bare_key_length(rest.trim_start_matches([' ', '\n', ':'])).is_some())
    {
        return Some(0);
    }
    let quote = memchr::memchr2_iter(b'"', b'\'', text.as_bytes()).find(|&at| {
        let before = text[..at].trim_end();
        (before.ends_with('{') || before.ends_with(',') && text.len() > SHORT_ROW)
            && key_length(&text[at..]).is_some()
    })?;
    let Some(before) = text[..quote].trim_end().strip_suffix('{') else { return Some(quote) };
    let lists = before.len() - before.trim_end_matches(['[', ' ', '\n']).len();
    let start = before.len() - lists;
    Some(start + run_length(&text.as_bytes()[start..], |byte| byte.is_ascii_whitespace()))
}

fn reports_failure(entry: &Entry) -> bool {
    match entry {
        Entry::Known(_, meaning) => meaning.role.opens_failure() || meaning.role == Role::Verdict,
        Entry::Text(_, role) => role.is_some(),
    }
}

/// Returns what the entries of one short row mean together.
fn merged(entries: Vec<Entry>) -> Meaning {
    let mut merged = Meaning::default();
    let weight = |role: Role| (role.strength(), role.is_error());
    for entry in entries {
        let meaning = match entry {
            Entry::Known(_, meaning) => meaning,
            Entry::Text(text, role) => {
                let meaning = crate::formats::meaning(&text);
                Meaning { role: role.unwrap_or(meaning.role), message: Some(text.into()), ..meaning }
            }
        };
        if let (Role::Detail, Some(error), Some(more)) = (meaning.role, &merged.message, &meaning.message) {
            merged.message = Some(format!("{error}; {more}").into());
        } else if weight(meaning.role) > weight(merged.role) {
            (merged.role, merged.message) = (meaning.role, meaning.message);
        }
        merged.id = merged.id.or(meaning.id);
        merged.place = merged.place.or(meaning.place);
    }
    merged
}
