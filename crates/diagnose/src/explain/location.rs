//! Finds where in the user's own code an error arose.

use super::REPORT_LINES;
use crate::Location;
use crate::formats::is_python_frame;
use crate::formats::place::at_position;
use crate::line::{Line, Role};
use crate::text::outline;

/// How many lines from its error a parser names the file and the position.
const SPREAD: usize = 6;
/// The endings of the files that a program parses as data.
const PARSED: [&str; 6] = ["toml", "json", "yaml", "yml", "xml", "ini"];

/// Returns where, in the user's own code, the error on line `index` arose.
pub fn location(lines: &[Line], index: usize) -> Option<&Location> {
    let (line, above, below) = (&lines[index], &lines[..index], &lines[index + 1..]);
    if line.role() == Role::Raised {
        let trace = above.iter().rev().take_while(|line| line.role() != Role::TraceStart);
        return trace.filter_map(Line::own_location).next();
    }
    // A test's trace may lead through many lines of a library before its error.
    let from_test = || {
        let is_inside = |line: &&Line| !line.role().opens_failure() && !line.role().closes_failure();
        let report = &above[index - above.iter().rev().take(REPORT_LINES).take_while(is_inside).count()..];
        let opening = above[..index - report.len()].last()?;
        let mut frames = report.iter().rev().filter(|line| line.role() == Role::Frame);
        let is_chained = report.iter().any(|line| line.role() == Role::Chain);
        (opening.role() == Role::FailedTest || is_chained).then(|| frames.find_map(Line::own_location))?
    };
    let from_below = || {
        let mut prose = 0;
        for (offset, next) in below.iter().enumerate().take(REPORT_LINES) {
            prose += usize::from(matches!(next.role(), Role::Plain | Role::Warning));
            match next.role() {
                Role::TraceStart if line.role() == Role::Cause => return None,
                Role::TraceStart => return innermost(&below[offset + 1..]),
                Role::Verdict if line.role() == Role::Cause => return None,
                // The place above an error is nearer to its fault than that of the recipe that ran it.
                Role::Verdict
                    if above.last().is_some_and(|line| line.role() == Role::Frame)
                        && next.own_location().is_some() =>
                {
                    return None;
                }
                // What a test printed has places of its own, so only the error told again counts there.
                Role::Captured => {
                    let rest = below[offset..].iter().take(REPORT_LINES);
                    let mut rest = rest.take_while(|line| line.role() != Role::FailedTest);
                    let words = line.meaning.message.as_deref()?;
                    return rest.find(|again| again.text.ends_with(words))?.own_location();
                }
                // What follows is another error of the chain, with frames of its own.
                Role::Chain if from_test().is_some() => return None,
                Role::Warning if next.meaning.place.is_some() => return None,
                // Go lists the tests that were running between a panic and its trace.
                Role::FailedTest if next.indent() > line.indent() && line.role().is_error() && offset < 8 => {
                }
                Role::FailedTest if offset > 0 || line.role() != Role::FailedTest => return None,
                role if role.closes_failure() || prose > 24 => return None,
                // An error right under another is often the same one, told in full.
                role if role.is_error() && offset > 3 && !next.text.ends_with(line.text.trim()) => {
                    return None;
                }
                _ if next.own_location().is_some()
                    && let Some(heading) = heading_like(lines, index, index + 1 + offset) =>
                {
                    return heading.own_location();
                }
                // Python's frames run inwards, even where no line opens them.
                Role::Frame if is_python_frame(&next.text) => return innermost(&below[offset..]),
                // What Go ran while it panicked stands above the call that began it.
                Role::Frame if is_deferred(&below[offset..]) => {}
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
    line.own_location().or_else(from_below).or_else(from_test).or_else(from_above)
}

/// Returns the place of a parser's error whose report has the position on one line, and the file on an earlier one.
pub fn spread_location(lines: &[Line], index: usize) -> Option<Location> {
    let report = &lines[index.saturating_sub(SPREAD)..lines.len().min(index + SPREAD)];
    let (at, position) = report.iter().enumerate().find_map(|(at, line)| {
        let (before, column) = line.text.split_once(" column ")?;
        let row = before.rsplit_once("line ")?.1.trim_end_matches(',');
        Some((at, format!("{row}:{column}")))
    })?;
    let words = report[..at].iter().rev().flat_map(|line| line.text.rsplit(' '));
    let mut names = words.map(|word| word.trim_matches(['`', '"', '\'', ':', ',', '(', ')']));
    let file = names.find(|name| name.rsplit_once('.').is_some_and(|(_, it)| PARSED.contains(&it)))?;
    at_position(file, &position)
}

/// Returns the last of the user's places in the Python trace that `lines` start with.
fn innermost(lines: &[Line]) -> Option<&Location> {
    let is_inside = |line: &&Line| is_python_frame(&line.text) || line.indent() > lines[0].indent();
    let is_trace = |line: &&Line| matches!(line.role(), Role::Frame | Role::Source | Role::Noise);
    let trace = lines.iter().take(REPORT_LINES).take_while(|line| is_trace(line) || is_inside(line));
    trace.filter_map(Line::own_location).last()
}

fn is_deferred(trace: &[Line]) -> bool {
    let frames = trace.chunks_exact(2).take(8).take_while(|pair| pair[0].text.contains(".go:"));
    frames.into_iter().any(|pair| pair[1].text.starts_with("panic("))
}

/// Some tools open each report with its place, so the one on line `next` is another's. Returns the line that
/// opens the report of line `index` in the same way.
fn heading_like(lines: &[Line], index: usize, next: usize) -> Option<&Line> {
    let opens = |at: usize| {
        lines[at].follows_blank || lines[..at].last().is_none_or(|line| line.role() == Role::Noise)
    };
    let heading = &lines
        [(index.saturating_sub(2)..=index).rfind(|&at| opens(at) && lines[at].role() != Role::Noise)?];
    let is_like = outline(&heading.text) == outline(&lines[next].text) && heading.own_location().is_some();
    (is_like && opens(next)).then_some(heading)
}
