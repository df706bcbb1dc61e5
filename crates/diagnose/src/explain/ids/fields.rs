//! Finds the records that the fields of an error or a log line name.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::{LABELS, LEAST_SIBLINGS, MOST_CALM_LINES, distinct, is_final, like_errors};
use crate::formats::name::{self, PARTS_OF_RUN, id_stem, is_id_of_run, is_serial};
use crate::formats::vocabulary;
use crate::line::{Line, Role};
use crate::stream::{Position, Stream, failed_lines};
use crate::text::{is_word_byte, run_length_back};

const MOST_PROPERTIES: usize = 32;
/// Other fields that differ from line to line, and name no record.
#[rustfmt::skip]
const NOT_RECORDS: [&str; 22] = [
    "level", "levelname", "severity", "status", "state", "msg", "message", "err", "type", "kind", "method", "logger", "caller", "source", "action", "code",
    "time", "timestamp", "ts", "hostname", "encoding", "region",
];

/// Returns the records that the errors of a structured log are about. A field names a record if its key says
/// so, or if its value is another one on most lines.
pub fn in_fields<'a>(streams: &'a [Stream], _: Position) -> Vec<String> {
    let lines = || failed_lines(streams);
    // The other fields of a document's error are summed up on the line above its message.
    let is_failure = |line: &&Line| match line.role() {
        Role::Source => line.text.ends_with("\"}"),
        role => matches!(role, Role::Error | Role::Verdict | Role::Complaint | Role::FailedTest),
    };
    let mut failures =
        lines().filter(is_failure).filter(|line| fields(&line.text).next().is_some()).peekable();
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
        let stem = key.trim_end_matches("_name").trim_end_matches("Name");
        let is_about_run =
            NOT_RECORDS.iter().chain(&PARTS_OF_RUN).any(|word| stem.eq_ignore_ascii_case(word));
        match names_record(key) {
            // A bare number counts requests more often than it names a record.
            _ if key == "id" && !varies && value.parse::<u32>().is_ok() => 0,
            // ESLint's name for the wording of a finding.
            _ if key == "messageId" && !value.contains(|c: char| c.is_ascii_digit()) => 0,
            _ if is_about_run || is_id_of_run(key) => 0,
            _ if value.is_empty() || value.contains([' ', '{', '[']) || value.ends_with("Error") => 0,
            true if varies => 3,
            true if values == count && value.contains(|c: char| c.is_ascii_digit()) => 1,
            false
                if varies
                    && value.contains(char::is_alphabetic)
                    && (!value.contains(':') || value.contains("://"))
                    && !name::is_duration(value) =>
            {
                2
            }
            false if values == count && is_serial(value) => 1,
            _ => 0,
        }
    };
    let best = |line: &'a str| {
        // Of an order and its customer, the one that the message speaks of has failed.
        let is_spoken_of = |key: &str| {
            id_stem(key)
                .is_some_and(|stem| line.split([' ', '"']).any(|word| word.eq_ignore_ascii_case(stem)))
        };
        let named = fields(line).filter(|field| rank(field) > 0);
        let best = named.min_by_key(|field| Reverse((rank(field), is_spoken_of(field.0))))?;
        // Where one line lists many records, the last before the alarm is meant.
        let before_alarm = &line[..vocabulary::alarm(line).map_or(0, |alarm| alarm.at)];
        let last = fields(before_alarm).filter(|field| field.0 == best.0).last().unwrap_or(best);
        // That is, unless the list was closed before it.
        let is_listed = fields(line).filter(|field| field.0 == best.0).count() > 1;
        let is_closed = before_alarm.rsplit_once(last.1).is_some_and(|(_, rest)| rest.contains('}'));
        (!is_listed || !is_closed).then_some(last)
    };
    let texts = failures.filter(|line| is_final(line)).map(|line| &*line.text);
    distinct(texts.filter_map(best).map(|(_, value)| value))
}

/// Tells whether `id` is a field of a log that is there for people to read, or that other records have too.
pub fn is_title(lines: &[Line], id: &str) -> bool {
    let is_name = |(key, value)| matches!(key, "name" | "title") && value == id;
    let records = lines.iter().take(MOST_CALM_LINES).filter(|line| line.text.starts_with('{'));
    let count = records.filter(|line| fields(&line.text).any(is_name)).count();
    count >= LEAST_SIBLINGS || count > 0 && id.contains(' ')
}

/// Tells whether `id` is what a whole document calls itself, and no other has a name in that field.
pub fn names_document(lines: &[Line], id: &str) -> bool {
    let documents = || lines.iter().take(MOST_CALM_LINES).filter(|line| line.text.starts_with('{'));
    let is_name = |&(key, value): &(&str, &str)| {
        value == id
            && matches!(
                key.trim_end_matches("_name").trim_end_matches("Name"),
                "name" | "title" | "job" | "task"
            )
    };
    // What a list or an inner object holds is one of its records.
    let mut own =
        documents().flat_map(|line| fields(line.text[1..].split(['[', '{']).next().unwrap_or_default()));
    own.find(is_name).is_some_and(|(key, _)| {
        !is_serial(id)
            && documents().flat_map(|line| fields(&line.text)).all(|other| other.0 != key || other.1 == id)
    })
}

/// Tells whether `id` names the job that every line of a log is about.
pub fn names_job(lines: &[Line], id: &str) -> bool {
    let names = |line: &Line| fields(&line.text).any(|(key, value)| key.starts_with("job") && value == id);
    lines.len() >= LEAST_SIBLINGS && lines.iter().take(MOST_CALM_LINES).all(names)
}

/// Returns the records that errors name in a property, which Node and some loggers print under them.
pub fn in_properties(streams: &[Stream], error: Position) -> Vec<String> {
    let lines = &streams[error.0].lines;
    let is_job = |key: &str, value: &str| {
        matches!(key, "job" | "task") && !value.contains(|c: char| c.is_ascii_digit())
    };
    // The records that went well are named in the same field.
    let is_of_others = |key: &str| {
        let calm = lines.iter().take(MOST_CALM_LINES).filter(|line| line.role().is_calm());
        let values =
            calm.filter_map(|line| line.text.split_once(key)?.1.strip_prefix(": ")?.split([' ', ',']).next());
        !NOT_RECORDS.contains(&key)
            && !PARTS_OF_RUN.contains(&key)
            && HashSet::from_iter(values).len() > LEAST_SIBLINGS
    };
    let is_record = |&(key, value): &(&str, &str)| {
        let is_text = value.starts_with(['\'', '"']);
        !is_id_of_run(key)
            && !is_job(key, value)
            && !value.contains(' ')
            && (names_record(key) || is_text && is_of_others(key))
    };
    let properties = |index: usize| {
        let below = lines[index + 1..].iter().take_while(move |line| line.indent() > lines[index].indent());
        below.filter_map(|line| line.text.trim().trim_end_matches(',').split_once(": "))
    };
    let Some((key, first)) = properties(error.1).take(MOST_PROPERTIES).find(is_record) else {
        return Vec::new();
    };
    let others = like_errors(streams, error)
        .filter_map(|index| properties(index).take(MOST_PROPERTIES).find(|it| it.0 == key));
    distinct([first].into_iter().chain(others.map(|(_, value)| value)).map(name::of))
}

fn names_record(key: &str) -> bool {
    id_stem(key).is_some_and(|stem| !stem.ends_with("line") && !stem.ends_with("Line"))
        || LABELS.contains(&key)
        || ["sku", "slug", "ref", "uuid"].contains(&key)
}

/// Returns the fields of a line of JSON or of `key=value` pairs.
fn fields(text: &str) -> impl Iterator<Item = (&str, &str)> {
    memchr::memchr2_iter(b':', b'=', text.as_bytes()).filter_map(|at| {
        let (before, after) = (&text[..at], &text[at + 1..]);
        let (before, after) = match text.as_bytes()[at] {
            b':' => (before.strip_suffix(['"', '\''])?, after.trim_start()),
            _ => (before, after),
        };
        let length = run_length_back(before.as_bytes(), |byte| is_word_byte(byte) || byte == b'-');
        let (owner, key) = before.split_at(before.len() - length);
        // In `trace.id` and `"req":{"id"`, the word before says whose ID it is.
        let owner = owner.strip_suffix('.').or_else(|| owner.strip_suffix('"')?.trim_end().strip_suffix('{'));
        let owner =
            owner.and_then(|owner| owner.trim_end_matches(['"', ':', ' ']).rsplit(['"', ' ', '.']).next());
        if key == "id" && owner.is_some_and(|owner| PARTS_OF_RUN.contains(&owner)) {
            return None;
        }
        let value = match after.strip_prefix(['"', '\'']) {
            Some(quoted) => quoted.split(&after[..1]).next(),
            None => after.split([' ', ',', '}', ')']).next(),
        };
        value.filter(|_| key.contains(|c: char| c.is_ascii_lowercase())).map(|value| (key, value))
    })
}
