//! Finds the tests or records that failed.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use crate::formats::phrases::{self, Phrase};
use crate::line::{Line, Role};
use crate::stream::Stream;
use crate::text::{outline, run_length_back};

/// A word that a record's name tends to follow.
const LABELS: [&str; 8] = ["id", "record", "job", "task", "item", "ticket", "case", "order"];
/// Fields that differ from line to line, and name no record.
#[rustfmt::skip]
const NOT_RECORDS: [&str; 27] = [
    "request", "req", "trace", "span", "correlation", "session", "run", "thread", "process", "worker", "host", "level", "severity",
    "status", "state", "event", "msg", "message", "error", "err", "type", "method", "logger", "caller", "source", "action", "rule",
];
/// How many other names with its stem make a name a record's.
const LEAST_SIBLINGS: usize = 3;
const MOST_CALM_LINES: usize = 2000;

/// Returns the IDs that a known format gives.
pub fn declared(streams: &[Stream]) -> Vec<String> {
    distinct(
        streams.iter().flat_map(Stream::lines_of_failed_steps).filter_map(|line| line.meaning.id.as_deref()),
    )
}

/// Returns the records that the first line `from_error` and the errors like it mention: as in `job j7`, or as in `r17` where
/// `r16` and `r18` went well.
pub fn mentioned(from_error: &[Line], streams: &[Stream]) -> Vec<String> {
    let error = &from_error[0];
    // Python prints the notes of an exception under it.
    let note = from_error.get(1).filter(|_| error.role() == Role::Raised && from_error.len() == 2);
    let lines = || streams.iter().flat_map(Stream::lines_of_failed_steps);
    let in_fields = in_fields(streams);
    if !in_fields.is_empty() || error.meaning.place.is_some() {
        return in_fields;
    }
    let mut siblings = HashMap::<&str, HashSet<&str>>::default();
    for line in lines().filter(|line| matches!(line.role(), Role::Plain | Role::Passed)).take(MOST_CALM_LINES)
    {
        for name in words(&line.text).filter(|word| is_numbered_name(word)) {
            siblings.entry(stem(name)).or_default().insert(name);
        }
    }
    let has_siblings = |word: &&str| {
        is_numbered_name(word) && siblings.get(stem(word)).is_some_and(|names| names.len() >= LEAST_SIBLINGS)
    };
    let kind = (error.role(), outline(&error.text));
    let alike = lines().filter(|line| line.role() == kind.0 && outline(&line.text) == kind.1);
    let fatal = alike.chain(note).map(|line| &*line.text).filter(|text| is_final(text));
    distinct(fatal.filter_map(|text| labelled(text).or_else(|| words(text).find(has_siblings))))
}

fn is_final(text: &str) -> bool {
    !phrases::of(text).has(Phrase::Overcome)
}

/// Returns the records that the errors of a structured log are about. A field names a record if its key says
/// so, or if its value is another one on most lines.
fn in_fields(streams: &[Stream]) -> Vec<String> {
    let lines = || streams.iter().flat_map(Stream::lines_of_failed_steps);
    let is_failure = |line: &&Line| matches!(line.role(), Role::Error | Role::Verdict | Role::Complaint);
    let mut failures =
        lines().filter(is_failure).filter(|line| fields(&line.text).nth(1).is_some()).peekable();
    if failures.peek().is_none() {
        return Vec::new();
    }
    let mut seen = HashMap::<&str, (usize, HashSet<&str>)>::default();
    for (key, value) in lines().take(MOST_CALM_LINES).flat_map(|line| fields(&line.text)) {
        let (count, values) = seen.entry(key).or_default();
        *count += 1;
        values.insert(value);
    }
    let rank = |&(key, value): &(&str, &str)| {
        let (count, values) = seen.get(key).map_or((1, 1), |(count, values)| (*count, values.len()));
        let varies = values >= LEAST_SIBLINGS && values * 4 >= count;
        let stem = ["_id", "Id", "ID"].iter().find_map(|ending| key.strip_suffix(ending));
        let is_about_run = NOT_RECORDS.iter().any(|word| stem.unwrap_or(key).eq_ignore_ascii_case(word));
        match stem.is_some() || LABELS.contains(&key) {
            _ if is_about_run || value.is_empty() || value.contains(' ') => 0,
            true if varies => 3,
            true if values == count && value.contains(|c: char| c.is_ascii_digit()) => 1,
            false if varies && value.starts_with(char::is_alphabetic) && !value.contains(':') => 2,
            _ => 0,
        }
    };
    let best = |line| fields(line).filter(|field| rank(field) > 0).min_by_key(|field| Reverse(rank(field)));
    distinct(
        failures
            .map(|line| &*line.text)
            .filter(|text| is_final(text))
            .filter_map(best)
            .map(|(_, value)| value),
    )
}

/// Returns the fields of a line of JSON or of `key=value` pairs.
fn fields(text: &str) -> impl Iterator<Item = (&str, &str)> {
    memchr::memchr2_iter(b':', b'=', text.as_bytes()).filter_map(|at| {
        let (before, after) = (&text[..at], &text[at + 1..]);
        let (before, after) = match text.as_bytes()[at] {
            b':' => (before.strip_suffix('"')?, after.trim_start()),
            _ => (before, after),
        };
        let key = &before[before.len()
            - run_length_back(before.as_bytes(), |byte| byte.is_ascii_alphanumeric() || byte == b'_')..];
        let value = match after.strip_prefix('"') {
            Some(quoted) => quoted.split('"').next(),
            None => after.split([' ', ',', '}']).next(),
        };
        value.filter(|_| key.starts_with(|c: char| c.is_ascii_lowercase())).map(|value| (key, value))
    })
}

fn labelled(text: &str) -> Option<&str> {
    let is_label = |word: &str| {
        LABELS
            .iter()
            .any(|label| word.rsplit('_').next().is_some_and(|last| last.eq_ignore_ascii_case(label)))
    };
    let is_name =
        |word: &str| word.contains(|c: char| c.is_ascii_digit()) && word.starts_with(char::is_alphabetic);
    words(text)
        .zip(words(text).skip(1))
        .find(|(label, name)| is_label(label) && is_name(name))
        .map(|(_, name)| name)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '-' | '.' | '/'));
    words.map(|word| word.trim_end_matches('.')).filter(|word| !word.is_empty())
}

fn is_numbered_name(word: &str) -> bool {
    word.starts_with(char::is_alphabetic) && stem(word) != word && !word.contains(['.', '/'])
}

fn stem(name: &str) -> &str {
    name.trim_end_matches(|c: char| c.is_ascii_digit())
}

fn distinct<'a>(ids: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut seen = HashSet::default();
    ids.filter(|id| !id.is_empty() && seen.insert(*id)).map(str::to_owned).collect()
}
