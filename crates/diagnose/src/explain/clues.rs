//! What speaks for and against each line as the error.
//!
//! A line's fitness is the sum of its clues, each times its weight. The `fit_diagnose` example fits the
//! weights, so run it after any change here.

use foldhash::{HashMap, HashSet};

use super::{location, message};
use crate::formats::phrases::{self, Phrase};
use crate::formats::{self, vocabulary};
use crate::line::{Line, Role};
use crate::stream::{Position, Stream};
use crate::text::outline;

/// How many of a stream's best lines are looked at closely, and how many of its last ones.
const MOST_CANDIDATES: usize = 32;
const LAST_LINES: usize = 3;
/// How far below a failed test's name its reason may stand.
const TEST_REACH: usize = 40;

/// A line this much less fit than a wrapper has nothing to do with it.
const CAUSE_MARGIN: f32 = 6.0;
/// How far apart two lines of one error may stand, and how much less fit the second may be.
const REPORT_REACH: usize = 12;
const REPORT_MARGIN: f32 = 4.0;

/// The name and the value of each clue. Most are 0 or 1.
pub type Clues = [(&'static str, f32); COUNT];
const COUNT: usize = 48;

/// How much a line says about a failure.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Tells {
    That,
    What,
    Why,
}

pub struct Candidate {
    pub position: Position,
    pub clues: Clues,
    pub fitness: f32,
    pub tells: Tells,
    /// It sounds like trouble.
    pub is_alarming: bool,
    /// It gives a reason, a comparison or an exception.
    pub is_specific: bool,
}

impl Candidate {
    fn has(&self, clue: &str) -> bool {
        self.clues.contains(&(clue, 1.0))
    }

    pub fn may_have_caused(&self, wrapper: &Self) -> bool {
        self.tells > wrapper.tells && self.fitness > wrapper.fitness - CAUSE_MARGIN
    }

    /// Tells whether this line is part of the same report as `error`, whose stream has `lines`.
    pub fn may_add_to(&self, error: &Self, lines: &[Line]) -> bool {
        let [first, last] = [self.position.min(error.position), self.position.max(error.position)];
        if first.0 != last.0 || !(1..=REPORT_REACH).contains(&(last.1 - first.1)) {
            return false;
        }
        let [own, other] = [self, error].map(|candidate| &lines[candidate.position.1]);
        let parts = |line: &Line| line.role().closes_failure() || line.role() == Role::FailedTest;
        // Each of a compiler's or linter's findings has a place of its own.
        let is_another = own.meaning.place.is_some() && other.meaning.place.is_some()
            || own.role() == other.role() && outline(&own.text) == outline(&other.text);
        self.tells == Tells::Why
            && self.is_alarming
            && !error.is_specific
            && (self.is_specific || !self.has("few words"))
            && !self.has("advice")
            && !self.has("code")
            && !own.text.trim_start().starts_with('|')
            && self.fitness > error.fitness - REPORT_MARGIN
            && !is_another
            && !lines[first.1 + 1..=last.1].iter().any(parts)
    }
}

/// What a line has above and below it in its step.
#[derive(Clone, Copy, Default)]
struct Setting {
    /// It gives a reason for a failure that was not overcome.
    is_failure: bool,
    failures_above: u32,
    failures_below: u32,
    /// Of any strength, but not counting verdicts.
    alarms_below: u32,
    /// A line with the same role and lay-out stands close above it, or below it.
    follows_its_like: bool,
    its_like_follows: bool,
    /// The number of the failed test whose report it is in, from 1.
    test: u32,
    /// No line between that test's name and this one gives a reason.
    is_first_reason: bool,
    /// A test passed after it, before any failed.
    is_survived: bool,
    /// It is what a test printed, which the runner shows after the reason.
    is_captured: bool,
}

/// Returns the lines that could be the error, in their order.
pub fn candidates(streams: &[Stream], failure_ids: &[String], weights: &Clues) -> Vec<Candidate> {
    let lines = || streams.iter().flat_map(Stream::lines_of_failed_steps);
    let has_failed_tests = lines().any(|line| line.role() == Role::FailedTest);
    let is_stated = lines().any(|line| line.role().states_failure());
    let mut candidates = Vec::new();
    for (number, stream) in streams.iter().enumerate() {
        let settings = settings(stream, failure_ids);
        // Without a word of failure, only the last words on stderr may say why a program gave up.
        for index in best_lines(stream, &settings, is_stated || number == 1) {
            let clues = clues(stream, (number, index), settings[index], has_failed_tests, failure_ids);
            let role = stream.lines[index].role();
            let has = |name| clues.contains(&(name, 1.0));
            let tells = match role {
                Role::Verdict => Tells::That,
                Role::FailedTest if !has("comparison") => Tells::What,
                // Source that is quoted to mark a place says nothing of its own.
                Role::Detail if stream.lines[index].text.trim_start().starts_with('>') => Tells::That,
                // Of lines that do not sound like trouble, only the last words can be its reason.
                Role::Plain if !has("before a verdict") => Tells::That,
                _ if has("a count") && !has("comparison") => Tells::That,
                _ if has("passed on") => Tells::What,
                _ => Tells::Why,
            };
            let is_alarming = role.strength() > 0.0;
            let is_specific = ["reason", "comparison", "names an exception"].into_iter().any(has);
            let fitness = clues.iter().zip(weights).map(|((_, value), (_, weight))| value * weight).sum();
            candidates.push(Candidate {
                position: (number, index),
                clues,
                fitness,
                tells,
                is_alarming,
                is_specific,
            });
        }
    }
    candidates
}

/// Returns the chance of each candidate to be the error.
pub fn likelihoods(candidates: &[Candidate]) -> Vec<(Position, f32)> {
    let total: f32 = candidates.iter().map(|candidate| candidate.fitness.exp()).sum();
    candidates.iter().map(|candidate| (candidate.position, candidate.fitness.exp() / total)).collect()
}

fn best_lines(Stream { lines, scores, .. }: &Stream, settings: &[Setting], with_last: bool) -> Vec<usize> {
    let mut best: Vec<usize> =
        (0..lines.len()).filter(|&index| scores[index].in_failed_step && scores[index].own > 0.0).collect();
    best.retain(|&index| {
        with_last || lines[index].role() != Role::Warning || location(lines, index).is_some()
    });
    if best.len() > MOST_CANDIDATES {
        // A flood of one role must leave room for the others.
        // So must the tests that passed, for those that failed.
        let rank = |index: usize| scores[index].own * if settings[index].is_survived { 0.1 } else { 1.0 };
        best.sort_by(|&a, &b| rank(b).total_cmp(&rank(a)));
        let (mut counts, mut texts) = (HashMap::<u8, usize>::default(), HashSet::default());
        let mut has_room = |line: &Line| {
            let count = counts.entry(line.role() as u8).or_default();
            *count += 1;
            *count <= MOST_CANDIDATES / 2
        };
        let is_wanted = |&index: &usize| texts.insert(&lines[index].text) && has_room(&lines[index]);
        best = best.into_iter().filter(is_wanted).take(MOST_CANDIDATES).collect();
    }
    let is_last = |&index: &usize| scores[index].step_weight == 1.0 && lines[index].role().is_free_text();
    best.extend((0..lines.len()).rev().filter(is_last).take(if with_last { LAST_LINES } else { 0 }));
    best.extend((0..lines.len()).find(|&index| is_limit(&lines[index])));
    best.sort_unstable();
    best.dedup();
    best
}

fn settings(Stream { lines, scores, .. }: &Stream, failure_ids: &[String]) -> Vec<Setting> {
    let mut settings = vec![Setting::default(); lines.len()];
    let is_failure = |index: usize| {
        lines[index].role().is_reason()
            && scores[index].in_failed_step
            && !phrases::of(&lines[index].text).has(Phrase::Overcome)
    };
    let failures: Vec<bool> = (0..lines.len()).map(is_failure).collect();
    let mut last_of_kind = HashMap::<(u8, u64), usize>::default();
    let failed: HashSet<&str> = failure_ids.iter().map(String::as_str).collect();
    let (mut test_start, mut in_passed_test, mut is_captured) = (None, false, false);
    let (mut above, mut tests, mut test_end, mut has_reason) = (0, 0, 0, false);
    for (index, line) in lines.iter().enumerate() {
        match line.role() {
            Role::FailedTest => {
                // A list of names, or a suite's name above a test's, opens one report.
                tests += u32::from(has_reason || tests == 0);
                (test_end, has_reason) = (index + TEST_REACH, false);
                // Some runners name a test that failed after its report.
                for (setting, &is_failure) in
                    settings.iter_mut().zip(&failures).take(index).skip(test_start.take().unwrap_or(index))
                {
                    (setting.test, setting.is_first_reason) = (tests, !has_reason);
                    has_reason |= is_failure;
                }
            }
            Role::Source | Role::Frame if index < test_end && !has_reason => test_end += 1,
            Role::StepStart | Role::StepFailed => (above, tests, test_end) = (0, 0, 0),
            Role::Passed | Role::Excuse => (test_end, test_start) = (0, None),
            // Go names the tests that failed only once all of their group have run.
            Role::TestStart if line.meaning.id.as_deref().is_some_and(|id| failed.contains(id)) => {
                tests += u32::from(has_reason || tests == 0);
                (test_end, test_start, has_reason) = (index + TEST_REACH, None, false);
            }
            Role::TestStart => (test_end, test_start) = (0, Some(index)),
            _ => {}
        }
        in_passed_test = match line.role() {
            Role::TestStart => test_start.is_some() && !failed.is_empty(),
            role => in_passed_test && role != Role::FailedTest && !role.closes_failure(),
        };
        is_captured = line.text.starts_with("--") && line.text.contains("- Captured ")
            || is_captured && !line.text.starts_with(['_', '=']) && line.role() != Role::StepFailed;
        let in_test = index < test_end;
        settings[index] = Setting {
            is_failure: failures[index],
            failures_above: above,
            test: if in_test { tests } else { 0 },
            is_first_reason: in_test && !has_reason && line.role() != Role::FailedTest,
            is_survived: in_passed_test,
            is_captured,
            ..Setting::default()
        };
        if scores[index].in_failed_step && line.role().strength() > 0.0 {
            let kind =
                (line.role() as u8, line.meaning.place.as_ref().map_or_else(|| outline(&line.text), |_| 0));
            if let Some(like) = last_of_kind.insert(kind, index).filter(|like| index - like < TEST_REACH) {
                (settings[index].follows_its_like, settings[like].its_like_follows) = (true, true);
            }
        }
        above += u32::from(failures[index]);
        has_reason |= in_test && line.role().is_reason() && !is_remark(line);
    }
    let (mut below, mut alarms, mut is_survived) = (0, 0, false);
    for (index, line) in lines.iter().enumerate().rev() {
        match line.role() {
            Role::StepStart | Role::StepFailed => (below, alarms, is_survived) = (0, 0, false),
            Role::Passed => is_survived = true,
            Role::FailedTest | Role::Verdict => is_survived = false,
            _ => {}
        }
        settings[index].failures_below = below;
        settings[index].is_survived =
            (is_survived || settings[index].is_survived) && settings[index].test == 0;
        settings[index].alarms_below = alarms;
        alarms +=
            u32::from(line.role().strength() > Role::Warning.strength() && line.role() != Role::Verdict);
        below += u32::from(failures[index]);
    }
    settings
}

fn clues(
    stream: &Stream,
    (number, index): Position,
    setting: Setting,
    has_failed_tests: bool,
    failure_ids: &[String],
) -> Clues {
    let (lines, score) = (&stream.lines, stream.scores[index]);
    let (line, role) = (&lines[index], lines[index].role());
    let (text, message) = (formats::body(&line.text).trim(), message(lines, index));
    let (phrases, all_phrases) = (phrases::of(text), phrases::of(&message));
    let below = || lines[index + 1..].iter().map(Line::role).filter(|&role| role != Role::Noise);
    let has_trace = role == Role::Raised
        || below().take(3).take_while(|role| !role.is_reason()).any(|role| role == Role::Frame);
    let prose =
        message.split(' ').filter(|word| !word.contains('/') && formats::place::find(word, None).is_none());
    let words =
        prose.flat_map(|word| word.split(|c: char| !c.is_alphabetic())).filter(|word| word.len() > 1).count();
    let names_failed_test = failure_ids.iter().take(8).any(|id| text.contains(id.as_str()));
    // Rust names a test's thread after it.
    let thread = text.strip_prefix("thread '").and_then(|rest| rest.split('\'').next());
    let is_in_other_test = thread.is_some_and(|name| {
        has_failed_tests && name.contains("::") && !failure_ids.iter().any(|id| id == name)
    });
    // A count that heads a list of reasons says as much as they do.
    let is_count = line.own_location().is_none()
        && formats::failure_count(text).is_some()
        && !message.strip_prefix(text).is_some_and(|reasons| reasons.contains(": "));
    let flag = f32::from;
    [
        ("own score", (score.own / score.step_weight + 0.05).ln()),
        ("step", score.step_weight.ln()),
        ("error", flag(role.is_error())),
        ("raised", flag(role == Role::Raised)),
        ("finding", flag(role == Role::Finding)),
        ("complaint", flag(role == Role::Complaint)),
        ("suspect", flag(role == Role::Suspect)),
        ("verdict", flag(role == Role::Verdict)),
        ("detail", flag(role == Role::Detail)),
        ("failed test", flag(role == Role::FailedTest)),
        ("a runner's limit", flag(is_limit(line))),
        ("red", flag(line.is_red)),
        ("names its place", flag(line.own_location().is_some())),
        ("has a place", flag(location(lines, index).is_some())),
        ("has a trace", flag(has_trace)),
        ("ended a thread", flag(role == Role::Raised && ended_thread(&lines[..index]))),
        ("names an exception", flag(names_exception(text))),
        ("passed on", flag(all_phrases.has(Phrase::PassedOn) && !all_phrases.has(Phrase::Reason))),
        ("overcome", flag(phrases.has(Phrase::Overcome) || follows_overcome(lines, index))),
        ("advice", flag(phrases.has(Phrase::Advice))),
        ("comparison", flag(all_phrases.has(Phrase::Comparison))),
        ("reason", flag(all_phrases.has(Phrase::Reason))),
        ("death", flag(phrases.has(Phrase::Death))),
        ("a count", flag(is_count)),
        ("quotes something", flag(message.contains(['\'', '"', '`', '‘']))),
        ("few words", flag(words < 4 && !all_phrases.has(Phrase::Comparison))),
        ("very long", flag(text.len() > 400)),
        ("code", flag(line.own_location().is_none() && is_code(text))),
        ("no alarm", flag(is_remark(line))),
        ("distance of a hint", if role.opens_failure() { 0.0 } else { score.distance.ln_1p() }),
        ("told again", flag(setting.test == 0 && is_told_again(lines, index))),
        ("goes on below", flag(role.is_reason() && message.len() > text.len())),
        ("on stderr", flag(number == 1)),
        ("follows its like", flag(setting.follows_its_like)),
        ("its like follows", flag(setting.its_like_follows)),
        ("last alarm", flag(role.strength() > 0.0 && setting.alarms_below == 0)),
        ("first failure", flag(setting.is_failure && setting.failures_above == 0)),
        ("last failure", flag(setting.is_failure && setting.failures_below == 0)),
        ("in a test", flag(setting.test > 0)),
        ("in a later test", flag(setting.test > 1)),
        ("tests above", (setting.test.max(1) as f32).ln()),
        (
            "first reason of a test",
            flag(setting.is_first_reason && role.strength() > 0.0 && !is_remark(line)),
        ),
        ("outside the failed tests", flag(has_failed_tests && setting.test == 0)),
        ("names a failed test", flag(role != Role::FailedTest && names_failed_test)),
        ("captured", flag(setting.is_captured)),
        ("survived", flag(setting.is_survived || is_in_other_test)),
        (
            "before a verdict",
            flag(below().next().is_none_or(|role| matches!(role, Role::Verdict | Role::StepFailed))),
        ),
        (
            "opens its step",
            flag(
                lines[..index]
                    .last()
                    .is_some_and(|line| matches!(line.role(), Role::StepStart | Role::Command)),
            ),
        ),
    ]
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

/// Go prints what a test logs just as it prints why the test failed.
fn is_remark(line: &Line) -> bool {
    line.role() == Role::Finding
        && vocabulary::alarm(&line.text).is_none()
        && !phrases::of(&line.text).has(Phrase::Comparison)
}

/// A CI runner that ends a step by itself says why, in place of an exit code.
fn is_limit(line: &Line) -> bool {
    line.role() == Role::StepFailed && phrases::of(&line.text).has(Phrase::Limit)
}

/// Returns the line above the trace that `above` ends in.
pub fn above_trace(above: &[Line]) -> Option<&Line> {
    let length =
        above.iter().rev().take(super::REPORT_LINES).position(|line| line.role() == Role::TraceStart)?;
    above[..above.len() - length - 1].last()
}

/// What the main thread raises later often only follows from this.
fn ended_thread(above: &[Line]) -> bool {
    above_trace(above).is_some_and(|line| {
        ["Exception in thread", "Process ", "future: <Task"].iter().any(|start| line.text.starts_with(start))
    })
}

fn follows_overcome(lines: &[Line], index: usize) -> bool {
    let lead = if lines[index].role() == Role::Raised { above_trace(&lines[..index]) } else { None };
    lead.into_iter().chain(lines.get(index + 1)).any(|line| phrases::of(&line.text).has(Phrase::Overcome))
}

fn names_exception(text: &str) -> bool {
    let is_class = |word: &str| {
        ["Error", "Exception"].iter().any(|ending| word.len() > ending.len() && word.ends_with(ending))
    };
    text.split([' ', ':', '(', ')']).any(is_class)
}

/// Scripts are echoed and usage is printed with words such as `error` in them.
fn is_code(text: &str) -> bool {
    let brackets = text.bytes().filter(|byte| b"()[]{}|".contains(byte)).count();
    text.starts_with(['+', '(', '<'])
        || text.starts_with("[-")
        || text.ends_with(['{', '\\', ','])
        || brackets > 10
}
