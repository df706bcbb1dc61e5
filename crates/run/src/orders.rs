//! Gives a person's hints and skips anew to a task whose number or details they have changed since.
//!
//! Such a task starts afresh, and would otherwise be done although it was skipped, or ask its question again.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use unstall_events::{AsideCause, Describe, Description, Event, Hint, Kind, Record, SetAside, Time};
use unstall_projector::{Projection, Stale, Version};

use crate::backlog::Backlog;

/// Returns the events that do so.
pub fn renewed(projection: &Projection, backlog: &Backlog) -> Result<Vec<Event>, Stale> {
    let (queue, ours) = (&backlog.queue, Version::new(Some(&backlog.name), 0));
    let by_name = LazyCell::new(|| {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for entry in queue.entries().iter().filter(|entry| !entry.ticked) {
            by_name.entry(name(queue.title(&entry.id))).or_default().push(&entry.id);
        }
        by_name
    });
    // What a worker does to its own task's text is no rewording.
    let mut settled = HashSet::new();
    for worker in projection.workers_around(Time::MIN) {
        settled.extend(worker?.in_hand());
    }
    let (mut described, mut orders) = (Vec::new(), Vec::<Kind>::new());
    for state in projection.ordered() {
        let (state, task) = state.map(|state| (state, state.task()))?;
        let is_as_it_was =
            queue.get(&state.name).is_some() && !backlog.is_reworded(projection, &state.name)?;
        let is_ours = task.version.is_some_and(|version| version.matches(ours));
        if is_as_it_was || !is_ours || state.is_finished || settled.contains(&state.name) {
            continue;
        }
        let heir: &Record = match by_name.get(name(task.title.as_ref().map_or(&state.name, |it| it))) {
            Some(alike) if alike.contains(&&state.name) => &state.name,
            Some(alike) if alike.len() == 1 && may_be_renumbered(backlog, &state.name) => alike[0],
            _ => continue,
        };
        let is_new = projection.record_named(heir)?.is_none() || backlog.is_reworded(projection, heir)?;
        if is_new && settled.insert(heir) {
            let records = || vec![heir.clone()];
            described.extend(queue.get(&state.name).is_none().then(|| retired(&state.name).into()));
            described.push(backlog.describe([heir], false).into());
            orders
                .extend(task.hints.iter().map(|text| Hint { records: records(), text: text.clone() }.into()));
            if let Some((cause @ AsideCause::Skipped, reason)) = task.tries.aside.clone() {
                orders.push(SetAside { records: records(), cause, reason }.into());
            }
        }
    }
    Ok(described.into_iter().chain(orders).map(Event::now).collect())
}

/// A tracker gives no item another ID, and one that is left out still has its own.
fn may_be_renumbered(backlog: &Backlog, record: &Record) -> bool {
    backlog.tracker.is_none() && backlog.queue.left_out().iter().all(|it| it.id != record.as_str())
}

/// Returns the event that puts `record` in no queue, so that its orders are passed on only once.
fn retired(record: &Record) -> Describe {
    let task = Description { record: record.clone(), title: None, digest: 0, with_steps: None };
    Describe { queue: Some(String::new()), tasks: vec![task], by_worker: false }
}

/// Returns a title without a label such as `T012`, `2.1`, `US-3` or `Task 3:`.
fn name(title: &str) -> &str {
    let rest = title.trim_start_matches('*');
    let Some((label, name)) = rest.strip_prefix("Task ").unwrap_or(rest).split_once(' ') else {
        return title;
    };
    let number = label.rsplit_once('-').map_or(label.trim_start_matches('T'), |(_, number)| number);
    let is_number = number.starts_with(|c: char| c.is_ascii_digit()) && !number.contains(char::is_alphabetic);
    if is_number { name } else { title }
}
