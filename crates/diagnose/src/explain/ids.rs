//! Finds the tests or records that failed.

use foldhash::{HashMap, HashSet};

use crate::formats::vocabulary;
use crate::line::{Line, Role};
use crate::stream::Stream;
use crate::text::outline;

/// A word that a record's name tends to follow.
const LABELS: [&str; 8] = ["id", "record", "job", "task", "item", "ticket", "case", "order"];
/// How many other names with its stem make a name a record's.
const LEAST_SIBLINGS: usize = 3;
const MOST_CALM_LINES: usize = 2000;

/// Returns the IDs that a known format gives.
pub fn declared(streams: &[Stream]) -> Vec<String> {
    distinct(
        streams.iter().flat_map(Stream::lines_of_failed_steps).filter_map(|line| line.meaning.id.as_deref()),
    )
}

/// Returns the records that `error` and the errors like it mention: as in `job j7`, or as in `r17` where
/// `r16` and `r18` went well.
pub fn mentioned(error: &Line, streams: &[Stream]) -> Vec<String> {
    let lines = || streams.iter().flat_map(Stream::lines_of_failed_steps);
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
    let fatal = alike.filter(|line| !vocabulary::is_secondary(&line.text));
    distinct(fatal.filter_map(|line| labelled(&line.text).or_else(|| words(&line.text).find(has_siblings))))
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
