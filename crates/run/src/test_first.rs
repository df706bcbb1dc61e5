//! Tells from the queue's words whether a task writes tests before their code.

use unstall_events::Record;

use crate::backlog::Backlog;

fn has_word(title: &str, words: &[&str]) -> bool {
    title.to_lowercase().split(|c: char| !c.is_alphabetic()).any(|word| words.contains(&word))
}

/// Says whether `record` is about tests that may fail until later tasks are done.
///
/// Tests that another task depends on may be its safety net instead, unless that task is their code.
pub fn is_test_first(backlog: &Backlog, record: &Record) -> bool {
    let title = backlog.title(record);
    let mut dependents = backlog.queue.entries().iter().filter(|entry| entry.depends_on.contains(record));
    has_word(title, &["test", "tests"])
        && (has_word(title, &["fail", "failing"])
            || dependents.all(|entry| has_word(backlog.title(&entry.id), &["implement", "pass"])))
}
