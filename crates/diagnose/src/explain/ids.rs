//! Finds the tests or records that failed.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::clues::above_trace;
use crate::formats::phrases::{self, Phrase};
use crate::formats::{self, name, vocabulary};
use crate::line::{Line, Role};
use crate::stream::{Position, Stream};
use crate::text::{outline, run_length_back};

/// A word that a record's name tends to follow.
const LABELS: [&str; 8] = ["id", "record", "job", "task", "item", "ticket", "case", "order"];
/// Fields that differ from line to line, and name no record.
#[rustfmt::skip]
const NOT_RECORDS: [&str; 29] = [
    "request", "req", "trace", "span", "correlation", "session", "run", "thread", "process", "worker", "host", "level", "severity",
    "status", "state", "event", "msg", "message", "error", "err", "type", "method", "logger", "caller", "source", "action", "rule", "code", "levelname",
];
/// How many other names with its stem make a name a record's.
const LEAST_SIBLINGS: usize = 3;
/// Files of these kinds are worked on one by one, and are no code.
#[rustfmt::skip]
const DATA_ENDINGS: [&str; 19] = [
    "csv", "tsv", "xml", "xlsx", "parquet", "txt", "md", "html", "pdf", "docx", "svg", "png", "jpg", "jpeg", "gif", "mp3", "mp4", "wav", "zip",
];
/// How far above an error the name of its test may stand.
const HEADING_REACH: usize = 30;
const MOST_CALM_LINES: usize = 2000;

/// Returns the IDs that a known format gives.
pub fn declared(streams: &[Stream]) -> Vec<String> {
    let lines = || streams.iter().flat_map(Stream::lines_of_failed_steps);
    // Ninja names a target as TestNG names a test.
    let is_test_run = lines().any(|line| line.role() == Role::Passed);
    let has_failed =
        |line: &&Line| line.role() != Role::TestStart && (is_test_run || line.role() != Role::Verdict);
    distinct(lines().filter(has_failed).filter_map(|line| line.meaning.id.as_deref()))
}

/// Returns what the `error`, and the errors like it, are about, where no format says so.
pub fn mentioned(streams: &[Stream], error: Position) -> Vec<String> {
    let ways = [in_fields, under_headings, in_lists, in_words, in_trace];
    ways.iter().map(|way| way(streams, error)).find(|ids| !ids.is_empty()).unwrap_or_default()
}

/// Returns the index of each line in the stream of `error` that reports a failure as that does.
fn like_errors(streams: &[Stream], (stream, error): Position) -> impl Iterator<Item = usize> {
    let Stream { lines, scores, .. } = &streams[stream];
    let kind = |line: &Line| (line.role(), if line.role() == Role::Raised { 0 } else { outline(&line.text) });
    let wanted = kind(&lines[error]);
    (0..lines.len()).filter(move |&index| {
        let line = &lines[index];
        scores[index].in_failed_step
            && line.role() == wanted.0
            && kind(line) == wanted
            && is_final(&line.text)
    })
}

/// Returns the names that stand above the errors: that of a test that has started, or a field such as `id: r7`.
fn under_headings(streams: &[Stream], error: Position) -> Vec<String> {
    let lines = &streams[error.0].lines;
    let heading = |index: usize| {
        let above =
            (0..index).rev().take(HEADING_REACH).take_while(|&above| lines[above].role() != Role::Passed);
        above.enumerate().find_map(|(distance, above)| match lines[above].role() {
            Role::TestStart => lines[above].meaning.id.as_deref(),
            // Catch2 sets a test's name between two rules, above its place.
            Role::Plain if is_ruled(&lines[above.saturating_sub(1)..]) => Some(lines[above].text.trim()),
            _ => {
                let (key, value) = lines[above].text.trim_start_matches([' ', '-']).split_once(": ")?;
                (distance < 4 && is_label(key) && name::is_identifier(value)).then(|| name::of(value))
            }
        })
    };
    distinct(like_errors(streams, error).filter_map(heading))
}

fn is_ruled(lines: &[Line]) -> bool {
    let is_rule = |line: &Line| line.text.starts_with("-----");
    matches!(lines, [above, _, below, place, ..] if is_rule(above) && is_rule(below) && place.role() == Role::Frame)
}

/// Returns the names in a list under a line such as `2 documents failed:`.
fn in_lists(streams: &[Stream], _: Position) -> Vec<String> {
    let (mut names, mut heading) = (Vec::new(), None);
    for line in streams.iter().flat_map(Stream::lines_of_failed_steps) {
        let text = formats::body(&line.text).trim();
        let item = text.trim_start_matches(['-', '*', '•', ' ']);
        if let Some(indent) = heading
            && (line.indent() > indent || item.len() < text.len())
        {
            let name = item.split([' ', ',']).next().unwrap_or_default();
            let rest = &item[name.len()..];
            let stands_apart =
                name.ends_with(':') || rest.is_empty() || rest.starts_with(" (") || rest.starts_with(" - ");
            let is_name = stands_apart
                && line.role().is_free_text()
                && line.meaning.place.is_none()
                && name::is_identifier(name)
                && !name.contains('\'');
            names.extend(is_name.then(|| name::of(name)));
            continue;
        }
        heading = (line.role().states_failure() && heads_list(text)).then(|| line.indent());
    }
    distinct(names.into_iter())
}

/// It counts what failed, or speaks of several.
fn heads_list(text: &str) -> bool {
    let Some(text) = text.strip_suffix(':').map(str::to_ascii_lowercase) else { return false };
    text.contains("fail") && text.split(' ').any(|word| word.ends_with('s') || word.parse::<u32>().is_ok())
}

/// Returns the names in the errors' own words: as in `job j7`, or as in `r17` where `r16` and `r18` went well.
fn in_words(streams: &[Stream], error: Position) -> Vec<String> {
    let mut siblings = HashMap::<String, HashSet<&str>>::default();
    let lines = streams.iter().flat_map(Stream::lines_of_failed_steps);
    for line in lines.filter(|line| matches!(line.role(), Role::Plain | Role::Passed)).take(MOST_CALM_LINES) {
        for (family, name) in names(line) {
            siblings.entry(family).or_default().insert(name);
        }
    }
    let lines = &streams[error.0].lines;
    let in_line = |line| {
        // A worker's name has a few siblings, and a record's many.
        let counted = names(line).filter_map(|(family, name)| Some((siblings.get(&family)?.len(), name)));
        let best = counted.filter(|(count, _)| *count >= LEAST_SIBLINGS).min_by_key(|(count, _)| Reverse(*count));
        labelled(line).or(best.map(|(_, name)| name))
    };
    let about = |index: usize| {
        let is_raised = lines[index].role() == Role::Raised;
        // Python prints the notes of an exception under it.
        let note = lines.get(index + 1).filter(|_| is_raised && lines.len() == index + 2);
        // The line before may say what was begun, or what failed. One that says what was done is about another record.
        let lead = if is_raised { above_trace(&lines[..index]) } else { lines[..index].last() };
        let lead = lead.filter(|lead| {
            lead.role().states_failure()
                || lead.role() == Role::Plain
                    && lead.text.split(' ').any(|word| word.len() > 5 && word.ends_with("ing"))
        });
        [Some(&lines[index]), note, lead.filter(|lead| is_final(&lead.text))]
            .into_iter()
            .flatten()
            .find_map(in_line)
    };
    distinct(like_errors(streams, error).filter_map(about))
}

/// Returns the words of `line` that could be names, each with its family: `r` for `r17`, and `csv` for `a.csv`.
fn names(line: &Line) -> impl Iterator<Item = (String, &str)> {
    let own_file = line.meaning.place.as_ref().map(|place| &*place.location.file);
    words(&line.text).filter(move |word| Some(*word) != own_file).filter_map(|word| {
        let family = match word.rsplit_once('.') {
            Some((_, ending)) => DATA_ENDINGS.contains(&ending).then(|| ending.to_owned()),
            None if word.len() == "00000000-0000-0000-0000-000000000000".len() && word.matches('-').count() == 4 => Some(String::new()),
            None => (word.starts_with(char::is_alphabetic) && has_digit(word) && !word.contains('/')).then(|| word.replace(|c: char| c.is_ascii_digit(), "")),
        };
        Some((family?, word))
    })
}

fn has_digit(word: &str) -> bool {
    word.contains(|c: char| c.is_ascii_digit())
}

/// Returns the test function that the error's trace passes through.
fn in_trace(streams: &[Stream], (stream, error): Position) -> Vec<String> {
    let lines = &streams[stream].lines;
    let is_trace = |line: &&Line| matches!(line.role(), Role::Frame | Role::Source | Role::Noise);
    let trace = lines[..error]
        .iter()
        .rev()
        .take_while(is_trace)
        .chain(lines[error + 1..].iter().take_while(is_trace));
    let functions =
        trace.filter_map(|line| line.own_location()?.function.as_deref()?.rsplit(['.', ':']).next());
    distinct(
        functions.filter(|function| function.starts_with("test") && name::is_identifier(function)).take(1),
    )
}

fn is_final(text: &str) -> bool {
    !phrases::of(text).has(Phrase::Overcome)
}

/// Returns the records that the errors of a structured log are about. A field names a record if its key says
/// so, or if its value is another one on most lines.
fn in_fields<'a>(streams: &'a [Stream], _: Position) -> Vec<String> {
    let lines = || streams.iter().flat_map(Stream::lines_of_failed_steps);
    // The other fields of a document's error are summed up on the line above its message.
    let is_failure = |line: &&Line| match line.role() {
        Role::Source => line.text.ends_with("\"}"),
        role => matches!(role, Role::Error | Role::Verdict | Role::Complaint),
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
        let stem = ["_id", "Id", "ID"].iter().find_map(|ending| key.strip_suffix(ending));
        let is_about_run = NOT_RECORDS.iter().any(|word| stem.unwrap_or(key).eq_ignore_ascii_case(word));
        match stem.is_some() || LABELS.contains(&key) {
            // A bare number counts requests more often than it names a record.
            _ if key == "id" && !varies && value.parse::<u32>().is_ok() => 0,
            _ if is_about_run || value.is_empty() || value.contains(' ') => 0,
            true if varies => 3,
            true if values == count && value.contains(|c: char| c.is_ascii_digit()) => 1,
            false if varies && value.starts_with(char::is_alphabetic) && !value.contains(':') => 2,
            _ => 0,
        }
    };
    let best = |line: &'a str| {
        let best = fields(line).filter(|field| rank(field) > 0).min_by_key(|field| Reverse(rank(field)))?;
        // Where one line lists many records, the last before the alarm is meant.
        let before_alarm = &line[..vocabulary::alarm(line).map_or(0, |alarm| alarm.at)];
        fields(before_alarm).filter(|field| field.0 == best.0).last().or(Some(best))
    };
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
        let value = match after.strip_prefix(['"', '\'']) {
            Some(quoted) => quoted.split(&after[..1]).next(),
            None => after.split([' ', ',', '}', ')']).next(),
        };
        value.filter(|_| key.contains(|c: char| c.is_ascii_lowercase())).map(|value| (key, value))
    })
}

fn is_label(word: &str) -> bool {
    LABELS.iter().any(|label| word.rsplit('_').next().is_some_and(|last| last.eq_ignore_ascii_case(label)))
}

fn labelled(line: &Line) -> Option<&str> {
    let text = line.meaning.place.is_none().then_some(&*line.text)?;
    let is_name = |label: &str, word: &str| match label {
        "test" => name::is_identifier(word) && !word.contains(['.', '/']),
        // Jobs and tasks are counted as well as numbered.
        "job" | "task" | "Job" | "Task" => has_digit(word) && word.parse::<u32>().is_err(),
        _ => is_label(label) && has_digit(word),
    };
    words(text)
        .zip(words(text).skip(1))
        .find(|(label, name)| is_name(label, name))
        .map(|(_, name)| name)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '-' | '.' | '/'));
    words.map(|word| word.trim_end_matches('.')).filter(|word| !word.is_empty())
}

fn distinct<'a>(ids: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut seen = HashSet::default();
    ids.filter(|id| id.contains(char::is_alphanumeric) && seen.insert(*id)).map(str::to_owned).collect()
}
