//! Picks the error out of ranked lines, with its causes, its location and the IDs of what failed.

mod ids;

use crate::Location;
use crate::formats::{self, vocabulary};
use crate::line::{Line, Role};
use crate::stream::Stream;

/// How many lines the report of one failure is taken to span at most.
const REPORT_LINES: usize = 120;
const MESSAGE_LINES: usize = 4;
const MOST_CAUSES: usize = 16;
/// How a line's fitness as the error changes if it belongs to a failed test, has a place in the user's
/// code, or tells of another program's failure or one that was overcome.
const IN_FAILED_TEST: f32 = 1.6;
const LOCATED: f32 = 1.4;
const SECONDARY: f32 = 0.4;

#[derive(Debug, Default)]
pub struct Explanation {
    pub error: Option<String>,
    /// The output says that something failed. Otherwise `error` is a guess.
    pub is_stated: bool,
    pub causes: Vec<String>,
    pub location: Option<Location>,
    pub failure_ids: Vec<String>,
    /// The stream and the lines that `error` and `causes` were taken from.
    pub sources: (usize, Vec<usize>),
}

pub fn explain(streams: &[Stream]) -> Explanation {
    let mut failure_ids = ids::declared(streams);
    let Some((stream, anchor)) = anchor(streams, &failure_ids) else { return Explanation::default() };
    let lines = &streams[stream].lines;
    let anchor = retold_in_full(lines, anchor).unwrap_or(anchor);
    let mut chain = chain(lines, anchor);
    chain.dedup_by_key(|&mut index| message(lines, index));
    let location = chain.iter().rev().chain([&anchor]).find_map(|&index| location(lines, index));
    let error = message(lines, chain[0]);
    if failure_ids.is_empty() && lines[anchor].meaning.place.is_none() {
        failure_ids = ids::mentioned(&lines[anchor], streams);
    }
    Explanation {
        error: Some(error),
        is_stated: lines[anchor].role().strength() > Role::Suspect.strength(),
        causes: chain[1..].iter().map(|&index| message(lines, index)).collect(),
        location: location.cloned(),
        failure_ids,
        sources: (stream, chain),
    }
}

/// Returns the stream and the line that explain the failure best.
fn anchor(streams: &[Stream], failure_ids: &[String]) -> Option<(usize, usize)> {
    let mut best = (0.0, None);
    for (number, Stream { lines, scores, .. }) in streams.iter().enumerate() {
        let mut since_failed_test = usize::MAX;
        for (index, line) in lines.iter().enumerate() {
            since_failed_test =
                if line.role() == Role::Passed { usize::MAX } else { since_failed_test.saturating_add(1) };
            let fitness = match line.role() {
                Role::FailedTest => {
                    since_failed_test = 0;
                    0.4
                }
                Role::Raised => 1.2,
                Role::Error | Role::Heading | Role::Finding => 1.0,
                Role::Complaint | Role::Suspect | Role::Cause => 0.8,
                Role::Verdict | Role::Detail => 0.6,
                _ => continue,
            };
            let mut fitness = fitness * scores[index].own;
            // The checks below are costly, and most lines could not win by them.
            if fitness * IN_FAILED_TEST * LOCATED <= best.0 {
                continue;
            }
            let names_failed_test = || failure_ids.iter().take(8).any(|id| line.text.contains(id.as_str()));
            let is_reason = !matches!(line.role(), Role::FailedTest | Role::Verdict | Role::Detail);
            if is_reason && (since_failed_test < 12 || names_failed_test()) {
                fitness *= IN_FAILED_TEST;
            }
            if is_reason && location(lines, index).is_some() {
                fitness *= LOCATED;
            }
            if vocabulary::is_secondary(&line.text) {
                fitness *= SECONDARY;
            }
            if fitness > best.0 {
                best = (fitness, Some((number, index)));
            }
        }
    }
    best.1
}

/// Finds the exception that a message is taken from, in the trace right under it.
fn retold_in_full(lines: &[Line], anchor: usize) -> Option<usize> {
    let start = (anchor + 1..lines.len()).take(3).find(|&index| lines[index].role() == Role::TraceStart)?;
    let words = message(lines, anchor);
    (start..lines.len())
        .take(REPORT_LINES)
        .find(|&index| lines[index].role() == Role::Raised && lines[index].text.contains(&words))
}

/// Returns the lines of the error around `anchor` and of its causes, with the root cause last.
fn chain(lines: &[Line], anchor: usize) -> Vec<usize> {
    let mut chain = Vec::new();
    let is_grouped = |index: &usize| lines[*index].text.trim_start().starts_with(['|', '+']);
    if lines[anchor].role() == Role::Raised && is_grouped(&anchor) {
        // The members of a Python exception group are its causes, and the first stands for the root.
        let start = (0..anchor).rev().take_while(is_grouped).last().unwrap_or(anchor);
        chain.extend(
            (start..lines.len()).take_while(is_grouped).filter(|&index| lines[index].role() == Role::Raised),
        );
        chain[1..].reverse();
    } else if lines[anchor].role() == Role::Raised {
        let mut outermost = anchor;
        while let Some(link) =
            next_in_report(lines, outermost).filter(|&link| lines[link].role() == Role::Chain)
            && let Some(outer) = (link..lines.len()).find(|&index| lines[index].role() == Role::Raised)
        {
            outermost = outer;
        }
        chain.extend(std::iter::successors(Some(outermost), |&outer| {
            let link =
                lines[..outer].iter().rposition(|line| line.role() == Role::TraceStart)?.checked_sub(1)?;
            (lines[link].role() == Role::Chain)
                .then(|| lines[..link].iter().rposition(|line| line.role() == Role::Raised))?
        }));
    } else {
        let is_cause = |index: &usize| lines[*index].role() == Role::Cause;
        let opening = is_cause(&anchor).then(|| {
            (anchor.saturating_sub(REPORT_LINES)..anchor).rfind(|&index| lines[index].role().is_error())
        });
        let first = opening.flatten().unwrap_or(anchor);
        chain.extend(std::iter::successors(Some(first), |&outer| {
            next_in_report(lines, outer).filter(is_cause)
        }));
    }
    if chain.len() > MOST_CAUSES {
        chain.drain(MOST_CAUSES / 2..chain.len() - MOST_CAUSES / 2);
    }
    chain
}

/// Returns the next line that either continues the chain of the error at `index` or ends its report.
fn next_in_report(lines: &[Line], index: usize) -> Option<usize> {
    let decides = |role: Role| {
        role.opens_failure()
            || role.closes_failure()
            || matches!(role, Role::Cause | Role::Chain | Role::TraceStart)
    };
    let rest = (index + 1..lines.len()).filter(|&index| lines[index].role() != Role::Frame);
    rest.take(REPORT_LINES / 4).find(|&index| decides(lines[index].role()))
}

/// Returns the words of the error on line `index`.
fn message(lines: &[Line], index: usize) -> String {
    let words = |line: &'_ Line| -> String {
        let text = line.meaning.message.as_deref().unwrap_or_else(|| formats::body(&line.text)).trim();
        let labels = ["##[error]", "[ERROR] ", "[error] ", "error: ", "Caused by: ", "[cause]: "];
        labels
            .iter()
            .fold(text, |text, label| text.strip_prefix(label).unwrap_or(text))
            .trim_start()
            .to_owned()
    };
    let mut message = words(&lines[index]);
    let is_text = |line: &&Line| !matches!(line.role(), Role::Noise | Role::Source);
    for (turn, next) in lines[index + 1..].iter().take(MESSAGE_LINES).filter(is_text).enumerate() {
        // YAML, as in TAP, announces a text of several lines with `|-`.
        message.truncate(message.trim_end_matches("|-").trim_end().len());
        let is_announced =
            message.is_empty() || message.ends_with(':') || turn == 0 && lines[index].role() == Role::Heading;
        let is_labelled =
            next.text.trim_start_matches([' ', '\t', '#', '"']).starts_with(char::is_alphabetic)
                && next.text.contains(": ");
        let is_comparison = next.role() == Role::Detail && is_labelled;
        let is_apart = matches!(next.role(), Role::Frame | Role::TraceStart | Role::Cause)
            || next.role().closes_failure();
        if is_apart || !is_announced && !is_comparison {
            break;
        }
        message += if message.is_empty() {
            ""
        } else if is_announced {
            " "
        } else {
            "; "
        };
        message += &words(next);
    }
    message
}

/// Returns where, in the user's own code, the error on line `index` arose.
fn location(lines: &[Line], index: usize) -> Option<&Location> {
    let (line, above, below) = (&lines[index], &lines[..index], &lines[index + 1..]);
    if line.role() == Role::Raised {
        return above
            .iter()
            .rev()
            .take_while(|line| line.role() != Role::TraceStart)
            .find_map(Line::own_location);
    }
    let from_below = || {
        let mut prose = 0;
        for (offset, next) in below.iter().enumerate().take(REPORT_LINES) {
            prose += usize::from(matches!(next.role(), Role::Plain | Role::Warning));
            match next.role() {
                Role::TraceStart => {
                    let trace = below[offset + 1..]
                        .iter()
                        .take(REPORT_LINES)
                        .take_while(|line| matches!(line.role(), Role::Frame | Role::Source | Role::Noise));
                    return trace.filter_map(Line::own_location).last();
                }
                Role::Warning if next.meaning.place.is_some() => return None,
                Role::FailedTest if offset > 0 || line.role() != Role::FailedTest => return None,
                role if role.closes_failure() || prose > 24 => return None,
                // An error right under another is often the same one, told in full.
                role if role.is_error() && offset > 3 => return None,
                _ if next.own_location().is_some() => return next.own_location(),
                _ => {}
            }
        }
        None
    };
    let from_above = || {
        let reach = if line.names_library() { REPORT_LINES / 4 } else { 6 };
        let report = above.iter().rev().take(reach).take_while(|line| !line.role().closes_failure());
        report.filter(|line| line.role() != Role::Warning).find_map(Line::own_location)
    };
    // A compiler that fails inside a header has already said which of the user's lines led there.
    if line.names_library() {
        return from_above().or_else(from_below);
    }
    line.own_location().or_else(from_below).or_else(from_above)
}
