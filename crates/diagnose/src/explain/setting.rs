//! What each line has above and below it in its step.

use foldhash::{HashMap, HashSet};

use super::chain::lead;
use crate::formats::phrases::{self, Phrase};
use crate::formats::{has_time, is_from_utility, panicked_thread};
use crate::line::{Line, Role};
use crate::stream::Stream;
use crate::text::outline;

/// How far below a failed test's name its reason may stand, and how far apart two lines of a list.
const REACH: usize = 40;

#[derive(Clone, Copy, Default)]
pub struct Setting {
    /// It is the first line of its step to give a reason for a failure that was not overcome.
    pub is_first_failure: bool,
    /// Nothing but warnings and verdicts sounds like trouble after it.
    pub is_after_all_alarms: bool,
    /// How many flush lines with no sign of trouble stand between it and the next verdict. A program went on for these.
    pub calm_below: u32,
    /// A line with the same role and lay-out stands close above it, or below it.
    pub follows_its_like: bool,
    pub its_like_follows: bool,
    /// The number of the failed test whose report it is in, from 1.
    pub test: u32,
    /// No line between that test's name and this one gives a reason.
    pub is_first_reason: bool,
    /// It is part of a test that passed, or a test passed after it before any failed.
    pub is_survived: bool,
    /// It is the panic of a test that passed.
    pub is_meant: bool,
    /// The program went on calmly after it, and then crashed for a reason of its own.
    pub is_before_crash: bool,
    /// It is a shell's or a utility's complaint, after which the script failed for a reason of its own.
    pub is_outlived: bool,
    /// It is what a test printed, or what went wrong in clearing up after it.
    pub is_captured: bool,
}

/// Returns the setting of each line of `stream`.
pub fn settings(stream: &Stream, failure_ids: &[String]) -> Vec<Setting> {
    let mut settings = vec![Setting::default(); stream.lines.len()];
    mark_meant_panics(&stream.lines, failure_ids, &mut settings);
    mark_outlived(&stream.lines, &mut settings);
    mark_failures(stream, &mut settings);
    mark_likes(stream, &mut settings);
    mark_tests(&stream.lines, failure_ids, &mut settings);
    mark_from_below(&stream.lines, &mut settings);
    let went_on = last_calm_before_crash(&stream.lines).filter(|_| failure_ids.is_empty());
    settings[..went_on.unwrap_or(0)].iter_mut().for_each(|setting| setting.is_before_crash = true);
    settings
}

/// Rust names a test's thread after it.
fn mark_meant_panics(lines: &[Line], failure_ids: &[String], settings: &mut [Setting]) {
    let failed: HashSet<&str> = failure_ids.iter().map(String::as_str).collect();
    for (line, setting) in lines.iter().zip(settings).take_while(|_| !failed.is_empty()) {
        setting.is_meant = line.role().is_error()
            && panicked_thread(&line.text).is_some_and(|name| name.contains("::") && !failed.contains(name));
    }
}

/// A script goes on after a command has failed, unless it is told to stop.
fn mark_outlived(lines: &[Line], settings: &mut [Setting]) {
    let (mut next_failure, mut has_own_fault) = (None, false);
    for (index, line) in lines.iter().enumerate().rev() {
        let role = line.role();
        if matches!(role, Role::StepStart | Role::StepFailed) {
            (next_failure, has_own_fault) = (None, false);
        } else if (role.is_reason() || role == Role::Complaint)
            && let Some(next) = next_failure.replace(index)
            && (is_from_shell(line) || is_from_utility(&line.text))
        {
            // With `cmd || die`, a script says right under the complaint what it makes of it.
            let is_reply = next == index + 1 && lines[next].meaning.place.is_none();
            has_own_fault |= !is_reply && !may_follow(&lines[next].text);
            settings[index].is_outlived = has_own_fault || is_harmless(&line.text);
        }
    }
}

/// As in `ci.sh: line 3: …`. A shell stops at a syntax error or an unset variable, and only clears up after it.
fn is_from_shell(line: &Line) -> bool {
    let Some((script, rest)) = line.text.split_once(": ") else { return false };
    let number = rest.split_once(": ").map(|(place, _)| place.trim_start_matches("line "));
    (script.ends_with(".sh") || matches!(script.rsplit('/').next(), Some("sh" | "bash")))
        && number.is_some_and(|number| number.parse::<u32>().is_ok())
        && !["syntax error", "Syntax error", "unbound", "not set"].iter().any(|words| rest.contains(words))
}

/// Nothing comes of failing to remove what is not there, and a faulty condition only counts as false.
fn is_harmless(text: &str) -> bool {
    (text.starts_with("rm: ") || text.contains("kill: ")) && text.contains("No such ")
        || text.contains(": [: ")
}

/// Tells whether a failure may come of an earlier command: it gives no reason, or says that something is lacking.
fn may_follow(text: &str) -> bool {
    #[rustfmt::skip]
    const LACKS: [&str; 12] = [
        "no such", "no module", "no rule", "no targets", "not found", "not find", "not exist", "not open", "missing",
        "empty", "undefined", "unary operator",
    ];
    let text = text.to_ascii_lowercase();
    phrases::of(&text).has(Phrase::PassedOn)
        || text.trim_end_matches(['.', '!']).ends_with(" failed")
        || LACKS.iter().any(|words| text.contains(words))
}

fn mark_failures(Stream { lines, scores, .. }: &Stream, settings: &mut [Setting]) {
    let (mut has_failure, mut is_captured) = (false, false);
    for ((line, score), setting) in lines.iter().zip(scores).zip(settings) {
        let role = line.role();
        has_failure &= !matches!(role, Role::StepStart | Role::StepFailed);
        setting.is_first_failure = !has_failure
            && role.is_reason()
            && !setting.is_meant
            && !setting.is_outlived
            && score.in_failed_step
            && !phrases::of(&line.text).has(Phrase::Overcome);
        has_failure |= setting.is_first_failure
            || matches!(role, Role::Detail | Role::Suspect) && score.in_failed_step && gives_reason(line);
        let is_teardown = role == Role::FailedTest && line.text.contains(" at teardown of ");
        is_captured &= !line.text.starts_with(['_', '=']) && role != Role::StepFailed;
        is_captured |= role == Role::Captured || is_teardown;
        setting.is_captured = is_captured;
    }
}

fn mark_likes(Stream { lines, scores, .. }: &Stream, settings: &mut [Setting]) {
    let mut last_of_kind = HashMap::default();
    for (index, line) in lines.iter().enumerate() {
        if scores[index].in_failed_step && line.role().strength() > 0.0 && !settings[index].is_meant {
            let layout = line.meaning.place.is_none().then(|| outline(&line.text));
            let kind = (line.role(), layout, line.is_remark());
            if let Some(like) = last_of_kind.insert(kind, index).filter(|like| index - like < REACH) {
                (settings[index].follows_its_like, settings[like].its_like_follows) = (true, true);
            }
        }
    }
}

/// Numbers the reports of the failed tests, and marks the output of those that passed.
fn mark_tests(lines: &[Line], failure_ids: &[String], settings: &mut [Setting]) {
    let failed: HashSet<&str> = failure_ids.iter().map(String::as_str).collect();
    let (mut tests, mut start, mut end) = (0, None, 0);
    let (mut has_reason, mut in_passed_test, mut is_timed) = (false, false, false);
    let (mut first_id, mut has_error, mut listed) = (None, false, None);
    for (index, line) in lines.iter().enumerate() {
        let role = line.role();
        has_error |= index < end && role.is_reason();
        // Go names the tests that failed only once all of their group have run.
        let will_fail =
            role == Role::TestStart && line.meaning.id.as_deref().is_some_and(|id| failed.contains(id));
        if role == Role::FailedTest || will_fail {
            // A list of names, or a suite's name above a test's, opens one report.
            tests += u32::from(has_reason || tests == 0);
            // What sounded like a reason between the first test's name and its report was none.
            if line.meaning.id.is_some() && line.meaning.id.as_ref() == first_id && !has_error {
                tests = 1;
            }
            listed = (line.text.trim_start().starts_with(char::is_numeric)
                && line.indent() > 0
                && !line.follows_blank)
                .then_some(index + 1);
            first_id = first_id.or(line.meaning.id.as_ref());
            (end, has_reason, is_timed) = (index + REACH, false, has_time(&line.text));
            // Some runners name a test that failed after its report.
            let is_named_last = line.text.starts_with("(fail) ");
            let is_test = |line: &Line| matches!(line.role(), Role::Passed | Role::FailedTest);
            let after_last_test = || lines[..index].iter().rposition(is_test).map_or(0, |at| at + 1);
            let named_first = start.take().filter(|_| !will_fail);
            let report = named_first.or_else(|| is_named_last.then(after_last_test)).unwrap_or(index)..index;
            for (line, setting) in lines[report.clone()].iter().zip(&mut settings[report]) {
                (setting.test, setting.is_first_reason) = (tests, !has_reason);
                has_reason |= line.role().is_reason();
            }
        }
        match role {
            Role::Source | Role::Frame if index < end => end += 1,
            Role::StepStart | Role::StepFailed => (tests, end) = (0, 0),
            // Mocha only numbers a test as it runs, so what follows was printed by the next.
            Role::Passed if let Some(listed) = listed.take() => {
                settings[listed..index]
                    .iter_mut()
                    .for_each(|setting| (setting.test, setting.is_first_reason) = (0, false));
                (start, end, has_reason, has_error) = (None, 0, false, false);
            }
            Role::Passed | Role::Excuse => (start, end) = (None, 0),
            Role::TestStart if !will_fail => (start, end) = (Some(index), 0),
            _ => {}
        }
        in_passed_test = match role {
            Role::TestStart => !will_fail && !failed.is_empty(),
            _ => in_passed_test && role != Role::FailedTest && !role.closes_failure(),
        };
        let setting = &mut settings[index];
        setting.is_survived = in_passed_test;
        setting.is_captured |= in_passed_test;
        if index < end {
            // A runner puts no time before its own words.
            setting.is_captured |= has_time(&line.text) && !is_timed;
            (setting.test, setting.is_first_reason) = (tests, !has_reason && role != Role::FailedTest);
            has_reason = has_reason || gives_reason(line) && !setting.is_captured;
        }
    }
}

fn mark_from_below(lines: &[Line], settings: &mut [Setting]) {
    let (mut has_alarm, mut has_pass, mut calm) = (false, false, 0);
    for (line, setting) in lines.iter().zip(settings).rev() {
        let role = line.role();
        match role {
            Role::StepStart | Role::StepFailed => (has_alarm, has_pass) = (false, false),
            Role::Passed => has_pass = true,
            Role::FailedTest | Role::Verdict => has_pass = false,
            _ => {}
        }
        setting.is_survived =
            (has_pass || setting.is_survived) && setting.test == 0 && !line.tells_of_failed_test();
        (setting.is_after_all_alarms, setting.calm_below) = (!has_alarm, calm);
        calm = match role {
            Role::Verdict | Role::StepFailed | Role::FailedTest => 0,
            _ => calm + u32::from(matches!(role, Role::Plain | Role::Noise) && !line.text.starts_with("  ")),
        };
        has_alarm |= role.strength() > Role::Warning.strength() && role != Role::Verdict;
    }
}

/// Returns the last calm line above the uncaught exception that `lines` end in, unless that may follow from another.
fn last_calm_before_crash(lines: &[Line]) -> Option<usize> {
    const CONSEQUENCES: [&str; 8] =
        ["None", "null", "undefined", "fail", "Timeout", "RuntimeE", "IllegalState", "not defined"];
    let is_calm = |line: &Line| line.role() == Role::Plain && line.indent() == 0 && line.text.contains(' ');
    let crash = lines.iter().rposition(|line| line.role().opens_failure() || is_calm(line))?;
    let text = &lines[crash].text;
    let is_uncaught = match lines[crash].role() {
        Role::Raised => lead(lines, crash).is_none_or(|lead| !lead.role().states_failure()),
        _ => text.starts_with("Exception in thread \"main\"") || lines.last()?.text.starts_with("Node.js v"),
    };
    let may_follow =
        phrases::of(text).has(Phrase::PassedOn) || CONSEQUENCES.iter().any(|word| text.contains(word));
    (is_uncaught && !may_follow).then(|| lines[..crash].iter().rposition(is_calm))?
}

/// Some runners label no error, and only say what was expected.
pub fn gives_reason(line: &Line) -> bool {
    match line.role() {
        Role::Complaint => true,
        Role::Detail | Role::Suspect => {
            !line.text.trim_start().starts_with('>') && phrases::of(&line.text).has(Phrase::Comparison)
        }
        role => role.is_reason() && !line.is_remark(),
    }
}
