//! What speaks for and against each line as the error.
//!
//! A line's fitness is the sum of its clues, each times its weight. The `fit_diagnose` example fits the
//! weights, so run it after any change here.

use super::chain::{is_traced, lead};
use super::location;
use super::setting::Setting;
use super::wording::{Wording, is_limit};
use crate::formats;
use crate::formats::phrases::{self, Phrase};
use crate::line::{Line, Role};
use crate::stream::Stream;

/// The name and the value of each clue. Most are 0 or 1.
pub type Clues = [(&'static str, f32); 34];

/// What is known of the whole output.
#[derive(Clone, Copy)]
pub struct Whole<'a> {
    /// A line says that something failed.
    pub is_stated: bool,
    pub has_failed_tests: bool,
    /// A line breaks the routine, and so counts in place of the last.
    pub has_odd_line: bool,
    /// The report of a failed test says what it expected, or what it raised.
    pub has_explained_test: bool,
    pub failure_ids: &'a [String],
}

/// Returns the clues of line `index`.
pub fn of(stream: &Stream, index: usize, wording: &Wording, setting: Setting, whole: Whole) -> Clues {
    let (lines, score) = (&stream.lines, stream.scores[index]);
    let (line, role) = (&lines[index], lines[index].role());
    let text = formats::body(&line.text).trim();
    let names_failed_test = whole.failure_ids.iter().take(8).any(|id| text.contains(id.as_str()));
    let thread = formats::panicked_thread(text);
    let is_caught = setting.is_meant || thread.is_some() && was_caught(&lines[index..]);
    // A program that logs an exception as a warning goes on.
    let lead = lead(lines, index).filter(|_| is_traced(lines, index));
    let after =
        lines[index + 1..].iter().map(Line::role).find(|role| !matches!(role, Role::Frame | Role::Noise));
    let is_warned_of = lead.is_some_and(|lead| lead.role() == Role::Warning && lead.meaning.place.is_none())
        && (after == Some(Role::Warning) || after == Some(Role::Plain) && !setting.is_after_all_alarms);
    let ended_thread = match thread {
        Some(name) => name != "main" && !whole.has_failed_tests && !is_caught,
        None => role == Role::Raised && lead.is_some_and(|lead| tells_of_thread(&lead.text)),
    };
    let is_got_over =
        setting.is_before_crash && !ended_thread && !tells_of_thread(text) && is_traced(lines, index);
    let is_beside_overcome = is_beside_overcome(lines, index, lead);
    let is_outside = whole.has_explained_test && setting.test == 0 && !wording.tells_of_death;
    let is_alarm = role.strength() > 0.0;
    let is_last_words = !whole.is_stated
        && role != Role::Warning
        && if whole.has_odd_line { line.breaks_routine } else { is_before_verdict(lines, index) };
    let flag = f32::from;
    [
        ("own score", (score.own / score.step_weight + 0.05).ln()),
        ("step", score.step_weight.ln()),
        ("error", flag(role.is_error() || role == Role::Cause)),
        ("verdict", flag(role == Role::Verdict)),
        ("failed test", flag(role == Role::FailedTest)),
        ("a runner's limit", flag(is_limit(line))),
        ("names its place", flag(line.own_location().is_some())),
        ("has a place", flag(location(lines, index).is_some())),
        ("ended a thread", flag(ended_thread)),
        ("names an exception", flag(wording.names_exception && !wording.is_passed_on)),
        ("passed on", flag(wording.is_passed_on)),
        ("overcome", flag(wording.is_overcome || is_warned_of || is_got_over || is_beside_overcome)),
        ("comparison", flag(wording.is_comparison)),
        ("reason", flag(wording.gives_reason && !wording.is_overcome)),
        ("death", flag(wording.tells_of_death)),
        ("a count", flag(wording.is_count)),
        ("few words", flag(wording.is_terse)),
        ("very long", flag(wording.is_long)),
        ("code", flag(wording.is_code)),
        ("no alarm", flag(line.is_remark())),
        ("told again", flag(setting.test == 0 && is_told_again(lines, index))),
        ("goes on below", flag(role.is_reason() && wording.goes_on)),
        ("follows its like", flag(setting.follows_its_like)),
        ("its like follows", flag(setting.its_like_follows)),
        ("first failure", flag(setting.is_first_failure && !is_outside && !is_got_over && setting.test <= 1)),
        ("in a later test", flag(setting.test > 1)),
        ("first reason of a test", flag(is_alarm && setting.is_first_reason && !line.is_remark())),
        ("outside the failed tests", flag(whole.has_failed_tests && setting.test == 0)),
        ("outside an explained test", flag(is_outside)),
        ("names a failed test", flag(role != Role::FailedTest && names_failed_test)),
        ("captured", flag(setting.is_captured || is_caught)),
        ("survived", flag(setting.is_survived || is_warned_of || is_got_over)),
        ("last words", flag(is_last_words)),
        ("calm lines below", (setting.calm_below as f32).ln_1p() / 2.0),
    ]
}

/// Tells whether line `index` is the last to say anything before a verdict or the end.
pub fn is_before_verdict(lines: &[Line], index: usize) -> bool {
    let next = lines[index + 1..].iter().map(Line::role).find(|&role| role != Role::Noise);
    next.is_none_or(|role| matches!(role, Role::Verdict | Role::StepFailed))
}

/// Tools repeat the error that stopped them in their summary. A runner does so for each test.
fn is_told_again(lines: &[Line], index: usize) -> bool {
    const ENDING_BYTES: usize = 32;
    let text = &*lines[index].text;
    let ending = &text[text.ceil_char_boundary(text.len().saturating_sub(ENDING_BYTES))..];
    let is_alarming = |line: &&Line| line.role().states_failure();
    let again = lines[index + 1..].iter().filter(is_alarming).filter(|line| line.text.ends_with(ending));
    (1..=2).contains(&again.take(3).count())
}

/// A thread that panics anew has caught the panic that `lines` start with, unless it was still unwinding.
fn was_caught(lines: &[Line]) -> bool {
    let Some((thread, _)) = lines[0].text.split_once(" panicked at ") else { return false };
    // Before Rust numbered its threads, many had one name.
    let is_one = thread.ends_with(')') || thread == "thread 'main'" || thread.contains("::");
    let is_anew = |[line, words]: &[Line; 2]| {
        is_one && line.text.starts_with(thread) && !phrases::of(&words.text).has(Phrase::PassedOn)
    };
    lines[1..].array_windows().any(is_anew) && !lines.iter().any(|line| line.text.contains("non-unwinding"))
}

/// What the main thread raises later often only follows from this.
fn tells_of_thread(text: &str) -> bool {
    ["Exception in thread", "Process ", "future: <Task"].iter().any(|start| text.starts_with(start))
}

fn is_beside_overcome(lines: &[Line], index: usize, lead: Option<&Line>) -> bool {
    // A line above another trace is about that one.
    let next = lines
        .get(index + 1)
        .filter(|_| lines.get(index + 2).is_none_or(|line| line.role() != Role::TraceStart));
    lead.into_iter().chain(next).any(|line| phrases::of(&line.text).has(Phrase::Overcome))
}
