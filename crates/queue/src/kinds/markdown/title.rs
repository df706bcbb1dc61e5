//! What a title says besides naming its task.

use super::line::outside_code;
use crate::kinds::phrases::{is_label, word_at};
use crate::listing::{Excuse, Outlook};
use crate::status::{Status, plain};

/// Statuses that also name kinds of work, as in `[review] Read the parser`.
const KINDS_OF_WORK: [&str; 4] = ["review", "draft", "duplicate", "pinned"];
/// Statuses that, as a heading, may as well say what the tasks are about.
const PARTS_OF_PROJECTS: [&str; 6] = ["manual", "human", "removed", "deleted", "skip", "tombstone"];
/// Statuses that programs print in square brackets too, as in "Show [deleted] for old comments".
const QUOTED: [&str; 4] = ["deleted", "removed", "archived", "optional"];

/// Striking a task through is part of ticking it, and must not change its ID.
pub fn without_strike(title: &str) -> &str {
    let inner = title.strip_prefix("~~").and_then(|rest| rest.strip_suffix("~~")).map(str::trim);
    inner.filter(|inner| !inner.is_empty()).unwrap_or(title)
}

/// Says whether all of a title is struck through, but for a remark. Words after the strike correct it instead.
pub fn is_struck(title: &str) -> bool {
    let after = title.strip_prefix("~~").and_then(|rest| rest.split_once("~~"));
    after.is_some_and(|(_, after)| {
        after.is_empty() || [" (", " - ", " – ", " — "].iter().any(|it| after.starts_with(it))
    })
}

/// Splits off the first word, without the emphasis or punctuation around it.
fn first_word(title: &str) -> (&str, &str) {
    let start = title.trim_start_matches(|c: char| !c.is_alphanumeric());
    start.split_at(word_at(start).len())
}

fn is_task_word(word: &str) -> bool {
    ["task", "iteration"].iter().any(|noun| noun.eq_ignore_ascii_case(word))
}

/// Returns what others call the task: `T012`, `2.1`, or the `3` of `Task 3`.
pub fn label(title: &str) -> Option<&str> {
    let (word, rest) = first_word(title);
    Some(if is_task_word(word) { first_word(rest).0 } else { word }).filter(|word| is_label(word))
}

/// Says whether a heading names one task, as `Task 3: …`, `Iteration 2a: …`, `T001: …` and `US-001: …` do.
pub fn names_task(heading: &str) -> bool {
    let (word, rest) = first_word(heading);
    if is_task_word(word) {
        let (label, rest) = first_word(rest);
        // "Iteration 3 plan" is about tasks, and is not one.
        let is_about =
            !word.eq_ignore_ascii_case("task") && rest.trim_start().starts_with(char::is_alphabetic);
        return (is_label(label) && !is_about) || (label.len() == 1 && rest.starts_with(':'));
    }
    let (prefix, number) = word.split_at(word.find(|c: char| c.is_ascii_digit()).unwrap_or(word.len()));
    let is_code = prefix.len() > 1 && prefix.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'-');
    is_label(word)
        && (matches!(prefix, "T" | "T-" | "TASK-" | "Task-" | "US-" | "STORY-")
            || (is_code && number.starts_with('0') && number.len() > 2))
}

/// Reads a tag such as `[deferred]`. Within a sentence it may be only a remark, or a text that the task is about.
pub fn excuse(title: &str) -> Option<Box<Excuse>> {
    const MAX_TAG_BYTES: usize = 16;
    memchr::memchr2(b'[', b'(', title.as_bytes())?;
    let words_start = title.split_inclusive(' ').take_while(|word| {
        let bare = word.trim_matches(|c: char| !c.is_alphanumeric());
        bare.is_empty() || word.starts_with('[') || is_label(bare) || is_task_word(bare)
    });
    let words_start: usize = words_start.map(str::len).sum();
    let words_end = title.trim_end_matches(|c: char| !c.is_alphanumeric() && c != '`').len();
    let brackets = outside_code(title).flat_map(|part| part.matches(['[', '(']));
    brackets.map(|bracket| bracket.as_ptr().addr() - title.as_ptr().addr()).find_map(|at| {
        let (before, is_round) = (&title[..at], title[at..].starts_with('('));
        let close = if is_round { b')' } else { b']' };
        let end = at + title[at..].bytes().take(MAX_TAG_BYTES).position(|byte| byte == close)?;
        let tag = &title[at + 1..end];
        let Status::LeftOut(outlook) = Status::of(tag)? else { return None };
        let stands_apart = !before.ends_with(|c: char| c.is_alphanumeric() || c == '/')
            && !title[end + 1..].starts_with('(');
        let is_quoted =
            is_among(tag, &QUOTED) && title[end + 1..].trim_start().starts_with(char::is_lowercase);
        let is_placed = at <= words_start + "**".len() || end >= words_end || !is_round && !is_quoted;
        (stands_apart && is_placed && !is_among(tag, &KINDS_OF_WORK))
            .then(|| Excuse::boxed(format!("is tagged `{tag}`"), outlook))
    })
}

/// Reads a heading that is a status and at most a remark, as `Won't do` and `Blocked (by legal)` are.
pub fn section_excuse(heading: &str) -> Option<Box<Excuse>> {
    let heading =
        heading.split_once(" (").filter(|_| heading.ends_with(')')).map_or(heading, |(status, _)| status);
    let Status::LeftOut(outlook) = Status::of(heading)? else { return None };
    let is_topic = is_among(heading, &KINDS_OF_WORK) || is_among(heading, &PARTS_OF_PROJECTS);
    (!is_topic).then(|| Excuse::boxed("is left out by its name", outlook))
}

fn is_among(word: &str, words: &[&str]) -> bool {
    words.contains(&plain(word).as_str())
}

pub fn cancelled() -> Box<Excuse> {
    Excuse::boxed("is cancelled", Outlook::Dropped)
}

pub fn optional() -> Box<Excuse> {
    Excuse::boxed("is optional", Outlook::Optional)
}
