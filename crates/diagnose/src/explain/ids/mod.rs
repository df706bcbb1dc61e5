//! Finds the tests or records that failed.

mod batch;
mod declared;
mod fields;
mod layout;
mod passes;
mod roster;
mod sentence;
mod words;

use foldhash::HashSet;

use crate::formats::phrases::{self, Phrase};
use crate::formats::{name, vocabulary};
use crate::line::{Line, Role};
use crate::stream::{Position, Stream};
use crate::text::outline;
use batch::in_batch;
pub use declared::declared;
use fields::{in_fields, in_properties, is_title, names_document, names_job};
use layout::{in_lists, under_headings};
use passes::among_passes;
use words::{in_words, said_to_fail};

/// A word that a record's name tends to follow.
const LABELS: [&str; 8] = ["id", "record", "job", "task", "item", "ticket", "case", "order"];
/// How many other names with its stem make a name a record's.
const LEAST_SIBLINGS: usize = 3;
const MOST_CALM_LINES: usize = 2000;

/// Returns the IDs that a format has `declared`, or else those of what the `error` is about.
pub fn failure_ids(streams: &[Stream], declared: Vec<String>, error: Position) -> Vec<String> {
    let Some(first) = declared.first() else { return mentioned(streams, error) };
    let lines = &streams[error.0].lines;
    if declared.len() == 1 && names_document(lines, first) {
        return mentioned(streams, error);
    }
    let better = is_title(lines, first).then(|| in_fields(streams, error));
    // A program's own report may look like a runner's in some lines, or put a reason where a title would go on.
    let in_report = || {
        let ids = lines[error.1].role().is_free_text() || lines[error.1].meaning.id.is_some();
        let ids = ids.then(|| in_batch(streams, error))?;
        declared
            .iter()
            .take(ids.len() + 1)
            .all(|title| {
                ids.iter()
                    .any(|id| title == id || title.strip_prefix(id).is_some_and(|rest| rest.contains(' ')))
            })
            .then_some(ids)
    };
    better.filter(|ids| ids.len() == declared.len()).or_else(in_report).unwrap_or(declared)
}

fn mentioned(streams: &[Stream], error: Position) -> Vec<String> {
    let ways =
        [in_fields, under_headings, in_lists, in_batch, in_words, among_passes, said_to_fail, in_properties];
    let are_records =
        |ids: &Vec<String>| ids.first().is_some_and(|id| !names_job(&streams[error.0].lines, id));
    ways.iter().map(|way| way(streams, error)).find(are_records).unwrap_or_default()
}

/// Returns the index of each line in the stream of `error` that reports a failure as that does.
fn like_errors(streams: &[Stream], (stream, error): Position) -> impl Iterator<Item = usize> {
    let Stream { lines, scores, .. } = &streams[stream];
    let kind = |line: &Line| (line.role(), if line.role() == Role::Raised { 0 } else { outline(&line.text) });
    let wanted = kind(&lines[error]);
    let is_like = move |line: &Line| line.role() == wanted.0 && kind(line) == wanted && is_final(line);
    (0..lines.len()).filter(move |&index| scores[index].in_failed_step && is_like(&lines[index]))
}

/// Tells whether `line` is about a failure that stayed one, and says more than `job failed`.
fn is_final(line: &Line) -> bool {
    let is_summary =
        line.meaning.message.as_deref().is_some_and(|text| text.contains(' ') && vocabulary::is_bare(text));
    !phrases::of(&line.text).has(Phrase::Overcome) && !is_summary
}

fn is_label(word: &str) -> bool {
    !name::is_id_of_run(word)
        && LABELS
            .iter()
            .any(|label| word.rsplit('_').next().is_some_and(|last| last.eq_ignore_ascii_case(label)))
}

fn distinct<'a>(ids: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut seen = HashSet::default();
    ids.filter(|id| id.contains(char::is_alphanumeric) && seen.insert(*id)).map(str::to_owned).collect()
}
