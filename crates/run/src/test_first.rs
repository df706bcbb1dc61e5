//! Tells from the queue's words whether a task writes tests before their code, and which tasks write that code.

use std::collections::HashSet;

use unstall_events::Record;
use unstall_resizer::QueueEntry;

use crate::backlog::Backlog;
use crate::topics::words;

const TESTS: [&str; 2] = ["test", "tests"];
const FAILING: [&str; 2] = ["fail", "failing"];
const PASSING: [&str; 3] = ["pass", "passes", "green"];
const WRITING: [&str; 5] = ["write", "add", "create", "implement", "build"];
/// Other words in the title of a test that do not say what it is a test of.
const GENERAL: [&str; 9] = ["task", "unit", "case", "cases", "cover", "with", "that", "from", "depends"];

/// Returns the place of the first word of `title` that is one of `words`.
fn find(title: &str, words: &[&str]) -> Option<usize> {
    title.to_lowercase().split(|c: char| !c.is_alphabetic()).position(|word| words.contains(&word))
}

fn has(title: &str, words: &[&str]) -> bool {
    find(title, words).is_some()
}

/// Says whether a task is about writing tests. "Add an export with tests" and "Make the tests pass" are not.
pub fn writes_tests(title: &str) -> bool {
    let is_main = |place| find(title, &["with", "and", "fix"]).is_none_or(|other| place < other);
    find(title, &TESTS).is_some_and(is_main) && !has(title, &PASSING)
}

/// Says whether a task asks outright for tests that fail, or stands under a heading such as "Tests first (TDD)".
pub fn writes_failing_tests(backlog: &Backlog, test: &Record) -> bool {
    let heading = backlog.queue.get(test).and_then(|it| it.entry.group.as_deref()).unwrap_or_default();
    let is_first = has(heading, &TESTS) && has(heading, &["first", "tdd"]);
    writes_tests(backlog.title(test)) && (has(backlog.title(test), &FAILING) || is_first)
}

/// Returns the words that say what `test` is a test of.
fn subject(backlog: &Backlog, test: &Record) -> HashSet<String> {
    let general = [&TESTS[..], &FAILING, &WRITING, &GENERAL].concat();
    let mut subject = words(backlog.title(test));
    // A word with a digit is mostly a task's label.
    subject.retain(|word| !general.contains(&&**word) && !word.contains(|c: char| c.is_ascii_digit()));
    subject
}

/// Returns the tasks that may write the code for `test`: those that wait for it, or come later and share its subject.
pub fn code_for<'a>(backlog: &'a Backlog, test: &'a Record) -> impl Iterator<Item = &'a QueueEntry> {
    let (subject, mut awaited, mut is_later) = (subject(backlog, test), HashSet::from([test]), false);
    backlog.queue.schedule().into_iter().filter(move |entry| {
        is_later |= entry.id == *test;
        let waits = entry.depends_on.iter().any(|needed| awaited.contains(needed));
        awaited.extend(waits.then_some(&entry.id));
        let item = backlog.queue.get(&entry.id).filter(|it| !writes_tests(it.title));
        item.is_some_and(|it| {
            waits || is_later && (subject.is_empty() || !words(it.text).is_disjoint(&subject))
        })
    })
}

/// Says whether another task relies on `test` as its safety net, as a refactoring does.
pub fn is_safety_net(backlog: &Backlog, test: &Record) -> bool {
    let dependents = backlog.queue.entries().iter().filter(|entry| entry.depends_on.contains(test));
    dependents
        .map(|entry| backlog.title(&entry.id))
        .any(|title| !has(title, &WRITING) && !has(title, &PASSING))
}

/// Returns the one of the `open` tasks for the code of `test` that is plainly not done while that fails.
pub fn bound_to<'a>(backlog: &Backlog, test: &Record, open: &[&'a QueueEntry]) -> Option<&'a QueueEntry> {
    let subject = subject(backlog, test);
    let named = Vec::from_iter(open.iter().filter(|it| !words(backlog.title(&it.id)).is_disjoint(&subject)));
    let code = match (&named[..], open) {
        ([code], _) => *code,
        (_, [code]) => code,
        _ => return None,
    };
    let title = backlog.title(&code.id);
    let signs = [
        has(title, &TESTS) && has(title, &PASSING),
        code.depends_on.contains(test),
        named.len() == 1,
        open.len() == 1,
    ];
    (signs.into_iter().filter(|is_there| *is_there).count() >= 3).then_some(code)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_task_whose_main_work_is_tests_writes_them() {
        for title in
            ["Write failing tests for login", "T010 Contract test for POST /users", "Test that a fix holds"]
        {
            assert!(writes_tests(title), "{title}");
        }
        for title in
            ["Add an export with unit tests", "Make the tests pass", "Fix the failing tests", "Add a contest"]
        {
            assert!(!writes_tests(title), "{title}");
        }
    }
}
