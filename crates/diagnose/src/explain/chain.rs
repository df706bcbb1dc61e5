//! Follows an error to the one that wraps it, and to its root cause.

use std::iter::successors;

use super::{REPORT_LINES, message};
use crate::formats::phrases::{self, Phrase};
use crate::line::{Line, Role};

const MOST_CAUSES: usize = 16;
/// How many lines an error's fields may take before its cause, as Node prints them.
const MOST_FIELD_LINES: usize = 2000;

/// Finds the exception that ends the trace right under the line `anchor`.
fn raised_below(lines: &[Line], anchor: usize) -> Option<usize> {
    let is_trace = |index: &usize| matches!(lines[*index].role(), Role::TraceStart | Role::Frame);
    let start =
        (anchor + 1..lines.len()).take(1).find(is_trace).filter(|_| lines[anchor].role() != Role::Raised)?;
    let in_trace = |index: &usize| {
        *index == start
            || matches!(lines[*index].role(), Role::Frame | Role::Source | Role::Noise)
            || lines[*index].role() == Role::Plain && lines[*index].indent() > 0
    };
    let end = (start..lines.len()).take(MOST_FIELD_LINES).find(|index| !in_trace(index))?;
    (lines[end].role() == Role::Raised && !phrases::of(&lines[end].text).has(Phrase::PassedOn)).then_some(end)
}

/// Returns the lines of the error around `anchor` and of its causes, with the root cause last.
pub fn chain(lines: &[Line], anchor: usize) -> Vec<usize> {
    // A logger says in its own words what failed, and then prints the exception.
    if let Some(raised) = raised_below(lines, anchor) {
        let is_retold =
            lines[raised].text.contains(&message(lines, anchor)) || !lines[anchor].role().is_error();
        return (!is_retold).then_some(anchor).into_iter().chain(chain(lines, raised)).collect();
    }
    let mut chain = Vec::new();
    // Python puts a sentence between the reports of two errors, of which the first is the cause.
    let is_error = |index: &usize| lines[*index].role().is_error();
    let is_link = |index: &usize| lines[*index].role() == Role::Chain;
    let outer = |index| (next_in_report(lines, index).filter(is_link)?..lines.len()).find(is_error);
    let inner = |index: usize| {
        let mut above = (0..index).rev().take(MOST_FIELD_LINES);
        above.find(|at| is_link(at) || lines[*at].role().opens_failure()).filter(is_link)?;
        above.find(is_error)
    };
    let is_grouped = |index: &usize| lines[*index].text.trim_start().starts_with(['|', '+']);
    if lines[anchor].role() == Role::Raised && is_grouped(&anchor) {
        // The members of a Python exception group are its causes, and the first stands for the root.
        let start = (0..anchor).rev().take_while(is_grouped).last().unwrap_or(anchor);
        chain.extend(
            (start..lines.len()).take_while(is_grouped).filter(|&index| lines[index].role() == Role::Raised),
        );
        chain[1..].reverse();
    } else if outer(anchor).or(inner(anchor)).is_some() {
        let outermost = successors(Some(anchor), |&index| outer(index)).last();
        chain.extend(successors(outermost, |&index| inner(index)));
    } else {
        let is_cause = |index: &usize| lines[*index].role() == Role::Cause;
        let opening = is_cause(&anchor).then(|| {
            (anchor.saturating_sub(MOST_FIELD_LINES)..anchor).rfind(|&index| lines[index].role().is_error())
        });
        let from = |first| successors(Some(first), |&outer| next_in_report(lines, outer).filter(is_cause));
        let first = opening.flatten().filter(|&first| from(first).any(|index| index == anchor));
        // A logger may print the exception under its own words.
        let is_retold = |inner| message(lines, anchor).starts_with(&message(lines, inner));
        let has_trace = |inner: usize| lines.get(inner + 1).is_some_and(|line| line.role() == Role::Frame);
        let is_logged = |&inner: &usize| {
            inner <= anchor + 3
                && lines[inner].role() == Role::Error
                && (has_trace(inner) || lines[inner].indent() > lines[anchor].indent() || is_retold(inner))
                && from(inner).count() > 1
        };
        match next_in_report(lines, anchor).filter(is_logged) {
            Some(inner) => chain.extend((!is_retold(inner)).then_some(anchor).into_iter().chain(from(inner))),
            None => chain.extend(from(first.unwrap_or(anchor))),
        }
    }
    // PHP only warns of what went wrong, and fails where the `null` or `false` that it gave is used.
    let text = &lines[anchor].text;
    if chain.len() == 1
        && text.contains("Uncaught ")
        && [" null", " false", " bool"].iter().any(|value| text.contains(value))
    {
        let is_warning =
            |&above: &usize| lines[above].text.contains("Warning: ") && lines[above].own_location().is_some();
        chain.extend(anchor.checked_sub(1).filter(is_warning));
    }
    if chain.len() == 1 {
        chain.extend(failed_assignment(lines, anchor));
    }
    if chain.len() > MOST_CAUSES {
        chain.drain(MOST_CAUSES / 2..chain.len() - MOST_CAUSES / 2);
    }
    chain
}

/// Python misses a name if an exception cut its assignment short. Returns that exception.
fn failed_assignment(lines: &[Line], anchor: usize) -> Option<usize> {
    let (class, words) = lines[anchor].text.split_once(": ")?;
    let name = words.split('\'').nth(1).filter(|_| matches!(class, "NameError" | "UnboundLocalError"))?;
    let assigns = |line: &Line| {
        let target = line.text.split_once(" = ").filter(|_| line.role() == Role::Source);
        target.is_some_and(|(target, _)| target.split([' ', ',']).any(|word| word == name))
    };
    let source = (0..anchor).rev().take(MOST_FIELD_LINES).find(|&index| assigns(&lines[index]))?;
    (source..anchor).find(|&index| lines[index].role() == Role::Raised)
}

/// Returns the next line that either continues the chain of the error at `index` or ends its report.
fn next_in_report(lines: &[Line], index: usize) -> Option<usize> {
    let decides = |role: Role| {
        role.opens_failure()
            || role.closes_failure()
            || matches!(role, Role::Cause | Role::Chain | Role::TraceStart)
    };
    let indent = lines[index].indent();
    let counts = |next: &usize| {
        let role = lines[*next].role();
        // The JVM lists what went wrong in clearing up before the cause.
        decides(role) && !lines[*next].text.trim_start().starts_with("Suppressed: ")
            || role != Role::Frame && lines[*next].indent() <= indent
    };
    let rest = (index + 1..lines.len()).take(MOST_FIELD_LINES).filter(counts);
    rest.take(REPORT_LINES / 4).find(|&index| decides(lines[index].role()))
}

/// Tells whether line `index` is an exception with its trace.
pub fn is_traced(lines: &[Line], index: usize) -> bool {
    let mut below = lines[index + 1..].iter().take(4).take_while(|line| !line.role().is_error());
    match lines[index].role() {
        Role::Error => below.any(|line| line.role() == Role::Frame),
        role => role == Role::Raised,
    }
}

/// Returns the line above the report that line `index` is the error of. A logger says there what it makes of it.
pub fn lead(lines: &[Line], index: usize) -> Option<&Line> {
    lines[..report_start(lines, index)?].last()
}

/// Returns the first line of the report that line `index` is the error of.
pub fn report_start(lines: &[Line], index: usize) -> Option<usize> {
    match lines[index].role() {
        Role::Raised => (0..index).rev().take(REPORT_LINES).find(|&at| lines[at].role() == Role::TraceStart),
        _ => Some(index),
    }
}
