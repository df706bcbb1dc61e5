//! What a person may call a task: its ID, or any part of its title that no other task has.

use std::cell::OnceCell;

use unstall_events::{Record, count, printable};
use unstall_projector::{Projection, RecordState, Stale};
use unstall_queue::Queue;

use super::failure::refuse;
use super::show::brief;

/// An error offers so many tasks.
const OFFERED: usize = 5;
/// A name must be this much like a part of a title to be offered for it.
const LIKENESS: f64 = 0.6;
/// Only the start of a long text is compared, as that takes quadratic time.
const COMPARED_BYTES: usize = 200;
/// So many names are compared with one that is unknown.
const MOST_COMPARED: usize = 20_000;
/// A shorter part of a title is hard to recognise, and the next task that is added may share it.
const SHORTEST_PART: usize = 9;
/// A part of a title that is suggested has at most so many words.
const MOST_WORDS: usize = 6;

/// The tasks of one queue, by name.
pub struct Names<'a> {
    queue: &'a Queue,
    titles: OnceCell<Vec<(&'a Record, String)>>,
}

/// Returns `text` as it is compared, with no regard to case or to the length of a gap.
pub fn plain(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

impl<'a> Names<'a> {
    pub fn of(queue: &'a Queue) -> Self {
        Self { queue, titles: OnceCell::new() }
    }

    pub fn title(&self, record: &'a Record) -> &'a str {
        self.queue.title(record)
    }

    fn titles(&self) -> &[(&'a Record, String)] {
        let titled = |entry: &'a crate::QueueEntry| (&entry.id, plain(self.title(&entry.id)));
        self.titles.get_or_init(|| self.queue.entries().iter().map(titled).collect())
    }

    /// Returns up to `most` of the records that `name` may mean.
    pub fn matches(&self, projection: &Projection, name: &Record, most: usize) -> Result<Vec<Record>, Stale> {
        // A record that no queue has described is another scheduler's.
        if self.queue.get(name).is_some()
            || projection.record_named(name)?.is_some_and(|state| state.task().version.is_none())
        {
            return Ok(vec![name.clone()]);
        }
        let part = plain(name);
        let found = |is_match: &dyn Fn(&Record, &str) -> bool| -> Vec<Record> {
            let found = self.titles().iter().filter(|(record, title)| is_match(record, title));
            found.take(most).map(|(record, _)| (*record).clone()).collect()
        };
        let whole = found(&|record, title| title == part || record.eq_ignore_ascii_case(&part));
        if !whole.is_empty() || part.is_empty() {
            return Ok(whole);
        }
        // `T012` means the task that opens with it, and not those that depend on that.
        let is_number = part.contains(|c: char| c.is_ascii_digit());
        let opens =
            |title: &str| title.split(' ').next().is_some_and(|it| it.trim_end_matches([':', '.']) == part);
        let numbered = if is_number { found(&|_, title| opens(title)) } else { Vec::new() };
        Ok(if numbered.is_empty() { found(&|_, title| title.contains(&part)) } else { numbered })
    }

    /// Returns a short name that means `record` alone.
    pub fn short(&self, projection: &Projection, record: &'a Record) -> Result<Record, Stale> {
        // A remark in brackets may name another task.
        let title = self.title(record).split(" (").next().unwrap_or_default();
        let words: Vec<_> = title.split_whitespace().take(4 * MOST_WORDS).collect();
        // A start such as "Parse the" looks cut off.
        let starts = |length| words.get(..length).filter(|start| start[length - 1].len() > "the".len());
        let parts = (1..=MOST_WORDS)
            .flat_map(|length| words.windows(length).next_back().into_iter().chain(starts(length)));
        for part in parts.map(|words| words.join(" ")) {
            let is_fit = part.len() >= SHORTEST_PART && !part.starts_with('-') && printable(&part) == part;
            if let Some(name) = Record::new(&part).ok().filter(|_| is_fit)
                && self.matches(projection, &name, 2)? == [record.clone()]
            {
                return Ok(name);
            }
        }
        Ok(record.clone())
    }
}

fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    names.take(OFFERED).map(|name| format!("`{}`", brief(name))).collect::<Vec<_>>().join(", ")
}

/// Refuses a name that several tasks have. Each comes with its title.
pub fn ambiguous(name: &str, tasks: &[(&Record, &str)]) -> anyhow::Error {
    let label = |(id, title): &(&Record, &str)| {
        if id.contains(title) { id.to_string() } else { format!("{id}: {title}") }
    };
    let labels: Vec<_> = tasks.iter().take(OFFERED).map(label).collect();
    let more = if tasks.len() > OFFERED { ", …" } else { "" };
    refuse(
        format_args!("`{}` is in the titles of {}", brief(name), count(tasks.len(), "task")),
        format_args!("give an ID or more of the title: {}{more}", listed(labels.iter().map(String::as_str))),
    )
}

/// Refuses a name that no task has, and offers those of `known` that are most like it.
pub fn unknown<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> anyhow::Error {
    let start = |text: &str| plain(&text[..text.floor_char_boundary(COMPARED_BYTES)]);
    let wanted = start(name);
    let likeness = |text: &str| {
        let text = start(text);
        let words: Vec<_> = text.split(' ').collect();
        let parts = words.windows(wanted.split(' ').count().min(words.len()));
        parts.map(|part| strsim::normalized_damerau_levenshtein(&part.join(" "), &wanted)).fold(0.0, f64::max)
    };
    let mut near: Vec<_> =
        known.take(MOST_COMPARED).map(|text| (likeness(text), text)).filter(|it| it.0 >= LIKENESS).collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    near.dedup();
    let hint = match listed(near.into_iter().map(|(_, text)| text)) {
        near if near.is_empty() => "give an ID or a part of a title; `unstall tasks QUEUE` lists them".into(),
        near => format!("did you mean {near}?"),
    };
    refuse(format_args!("no task is called `{}`", brief(name)), hint)
}

/// Returns the records that the log last came to know, with their titles.
pub fn latest_in_log(projection: &Projection) -> Result<Vec<(Record, String)>, Stale> {
    let older = projection.record_count().saturating_sub(MOST_COMPARED);
    let titled = |state: &RecordState| {
        (state.name.clone(), state.task().title.as_deref().unwrap_or(&state.name).into())
    };
    projection.record_ids().skip(older).map(|id| projection.record(id).map(titled)).collect()
}
