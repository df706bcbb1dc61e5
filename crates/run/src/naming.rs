//! Finds the task that a worker's `DONE:`, `REJECT:` or `BLOCKED:` line is about.

use std::cmp::Reverse;

use unstall_events::Record;
use unstall_queue::Queue;

const QUOTES: [char; 4] = ['`', '"', '#', '*'];
const BEFORE_NAMES: [&str; 3] = ["#", "task ", "issue "];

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

/// Returns the record of `batch` that a `BLOCKED:` line is about. Those that are `open` come first.
pub fn blocked<'a>(
    words: &str,
    open: &'a [Record],
    batch: &'a [Record],
    queue: &Queue,
) -> Option<&'a Record> {
    // A reason may well mention the finished task that an open one builds on.
    let claimed = named_within(words, batch, queue).filter(|(_, at)| open.is_empty() || *at == 0);
    let named = named_within(words, open, queue).or(claimed).map(|(record, _)| record);
    // A resumed conversation may repeat what it has said of an earlier task.
    let is_of_other = || {
        named_within(words, queue.entries().iter().map(|entry| &entry.id), queue).is_some()
            || queue.left_out().iter().any(|it| words.contains(&it.title))
    };
    named.or(open.first()).or_else(|| batch.last().filter(|_| !is_of_other()))
}

/// Returns the record that `words` name first by its ID, its title or a label such as `T001`, and where.
fn named_within<'a>(
    words: &str,
    records: impl IntoIterator<Item = &'a Record>,
    queue: &Queue,
) -> Option<(&'a Record, usize)> {
    let words = words.trim_start_matches(QUOTES).to_lowercase();
    let place_of = |name: &str, is_id: bool, is_title: bool| {
        let name = name.to_lowercase();
        // A bare number is most likely an amount, a label as short as `S3` a product, and one word just that word.
        let is_word = is_title && name.chars().all(|c| c.is_ascii_alphabetic());
        let is_telling = name.contains(char::is_alphabetic) && (name.len() > 2 || is_id) && !is_word;
        let is_name = |before: &str| match is_telling {
            true => !before.ends_with(|c: char| c.is_alphanumeric() || c == '_'),
            false => {
                before.is_empty()
                    || BEFORE_NAMES.iter().any(|it| before.ends_with(it))
                    || is_word && (before.ends_with(QUOTES) || before.ends_with("for "))
            }
        };
        let mut places = words.match_indices(&name).map(|(at, _)| at).filter(|_| !name.is_empty());
        let at = places.find(|at| is_name(&words[..*at]) && ends_name(&words[at + name.len()..]))?;
        Some((at, Reverse(name.len())))
    };
    let first_place = |record: &'a Record| {
        let title = queue.get(record).map_or("", |item| item.title);
        let label = title.strip_prefix("Task ").unwrap_or(title).split([' ', ':']).next().unwrap_or_default();
        let label = Some(label.trim_end_matches('.')).filter(|it| it.contains(|c: char| c.is_ascii_digit()));
        Some((
            [record.as_str(), title]
                .into_iter()
                .chain(label)
                .filter_map(|it| place_of(it, *record == it, title == it))
                .min()?,
            record,
        ))
    };
    records
        .into_iter()
        .filter_map(first_place)
        .min_by_key(|(place, _)| *place)
        .map(|((at, _), record)| (record, at))
}

/// Says whether the name before `rest` is whole, as `1` is not in `12` or `1.2`.
fn ends_name(rest: &str) -> bool {
    let goes_on = |rest: &str| rest.starts_with(|c: char| c.is_alphanumeric() || c == '_');
    !goes_on(rest) && !rest.strip_prefix(['.', '-']).is_some_and(goes_on)
}
