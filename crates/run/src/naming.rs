//! Finds the task that a worker's `DONE:`, `REJECT:` or `BLOCKED:` line is about.

use unstall_diagnose::Diagnosis;
use unstall_events::Record;
use unstall_queue::Queue;

const QUOTES: [char; 4] = ['`', '"', '#', '*'];

/// Returns the record of `records` whose ID or title `words` begin with, and the rest of them.
pub fn named_first<'a>(
    words: &'a str,
    records: &'a [Record],
    queue: &Queue,
) -> Option<(&'a Record, &'a str)> {
    let is_noun = |word: &str| ["issue", "task"].iter().any(|noun| word.eq_ignore_ascii_case(noun));
    let bare = words.split_once(' ').filter(|(first, _)| is_noun(first)).map_or(words, |(_, rest)| rest);
    let starts = [words, words.trim_start_matches(QUOTES), bare.trim_start_matches(QUOTES)];
    let title = |record: &Record| queue.get(record).map(|item| item.title);
    let mut found = Vec::new();
    for record in records {
        let is_own = records.iter().all(|other| other == record || title(other) != title(record));
        for name in [record.as_str()].into_iter().chain(title(record).filter(|it| is_own && !it.is_empty())) {
            let rests =
                starts.iter().filter_map(|start| start.strip_prefix(name)).filter(|rest| ends_name(rest));
            found.extend(rests.map(|rest| (record, rest)));
        }
    }
    let (record, rest) = found.into_iter().min_by_key(|(_, rest)| rest.len())?;
    Some((record, rest.trim_start_matches(['`', '"', '*', ':', ',', '-', '—', ' '])))
}

/// Returns the record of `records` whose ID or title stands anywhere in `words`.
pub fn named_within<'a>(words: &str, records: &'a [Record], queue: &Queue) -> Option<&'a Record> {
    let diagnosis = Diagnosis { error: Some(words.to_lowercase()), ..Diagnosis::default() };
    let is_named = |record: &&Record| {
        let title = queue.get(record).map_or(record.as_str(), |item| item.title);
        !diagnosis.blamed([record.to_lowercase(), title.to_lowercase()]).is_empty()
    };
    records.iter().filter(is_named).max_by_key(|record| record.len())
}

/// Says whether the name before `rest` is whole, as `1` is not in `12` or `1.2`.
fn ends_name(rest: &str) -> bool {
    let goes_on = |rest: &str| rest.starts_with(|c: char| c.is_alphanumeric() || c == '_');
    !goes_on(rest) && !rest.strip_prefix(['.', '-']).is_some_and(goes_on)
}
