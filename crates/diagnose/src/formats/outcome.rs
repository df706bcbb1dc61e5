//! Reads a line that gives a name and how it went, whatever its lay-out: `a.svg ... FAILED (too wide)`,
//! `[FAIL] adds tax`, or a row of a table.

use super::pattern::Captures;
use super::{name, place, vocabulary};
use crate::line::Role;
use crate::text::run_length;
use crate::text::search::{last_word, split_first};

const MOST_BYTES: usize = 400;
/// What heads a column, or stands where a name would in a summary.
#[rustfmt::skip]
const TITLES: [&str; 18] = [
    "status", "result", "state", "outcome", "severity", "level", "id", "name", "build", "test", "tests", "total", "summary",
    "overall", "warning", "note", "info", "warn",
];

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Passed,
    Failed,
    /// `error` is a logger's level and a compiler's label, too.
    Erred,
}

/// Returns the role of `line` and the name in it, if it has a cell that is nothing but an outcome.
pub fn read(line: &str) -> Option<(Role, Captures<'_>)> {
    let cells = cells((line.len() <= MOST_BYTES).then_some(line)?);
    let (at, outcome) = cells.iter().enumerate().find_map(|(at, cell)| Some((at, outcome(cell.text)?)))?;
    let has_letters = |cell: &&Cell| cell.text.contains(char::is_alphabetic) && !name::is_duration(cell.text);
    // In `suite: name...FAIL`, the first cell only says where the test is.
    let mut before = cells[..at].iter().filter(has_letters);
    let before =
        before.clone().find(|cell| !cell.has_colon).filter(|_| !cells[at - 1].has_colon).or(before.next());
    let after = cells[at + 1..].iter().rfind(has_letters);
    // What follows a sentence and a colon is its reason.
    if before.is_none()
        && cells.get(at + 1).is_some_and(|next| next.has_colon && next.text.matches(' ').count() > 2)
    {
        return None;
    }
    let is_count = cells.get(at + 1).is_some_and(|next| next.text.starts_with(|c: char| c.is_ascii_digit()))
        && (before.is_none() || cells[at].has_colon);
    let is_label_name = |text| name::is_identifier(text) || cells[at].text == "FAIL" && !text.contains(' ');
    let labelled = cells.get(at + 1).filter(|next| next.has_colon && is_label_name(next.text));
    let named = before.or(labelled).or(after).filter(|_| !is_count)?;
    let id = name::of(named.text);
    // Beside a column of outcomes, `error` heads that of the reasons.
    let heads_outcomes = |cell: &Cell| TITLES[..4].contains(&cell.text) && !cell.has_colon;
    if cells.iter().filter(|cell| is_title(cell.text) && !cell.has_colon).count() > 1
        || outcome == Outcome::Erred && cells.iter().any(heads_outcomes)
    {
        return Some((Role::Plain, Captures::default()));
    }
    let is_title = id.rsplit("] ").next().is_some_and(|id| is_title(id.trim_matches(['[', ']'])));
    let is_name = match before {
        _ if is_title || id.starts_with('[') || place::find(id, None).is_some() => false,
        // A sentence may be padded as a row is.
        _ if id.contains('`') || id.ends_with('\'') || id.ends_with('.') && id.contains(' ') => false,
        _ if cells[..at].iter().filter(|cell| cell.text.contains(' ')).count() > 1 => false,
        // Any program may put its own name before a colon.
        Some(before) if before.has_colon => {
            outcome != Outcome::Erred && name::is_identifier(id) || line.ends_with("  FAIL")
        }
        Some(_) if outcome == Outcome::Erred => {
            !id.contains(' ') && (after.is_none() || cells[at].text.contains("rror") && !cells[at].has_colon)
        }
        Some(_) => !name::is_action(id),
        // After the outcome may stand a reason as well as a name.
        None => {
            let is_label =
                outcome == Outcome::Erred || cells[at].has_colon || cells[at].text.starts_with('f');
            !is_label && (outcome == Outcome::Passed || vocabulary::alarm(id).is_none())
        }
    };
    match outcome {
        Outcome::Passed => (before.is_some() || is_name).then(|| (Role::Passed, Captures::default())),
        _ if !is_name => None,
        _ => {
            let has_reason = before.or(labelled).and(after).is_some_and(|after| after.text.contains(' '));
            let role = if has_reason { Role::Error } else { Role::FailedTest };
            Some((role, Captures { id: Some(id), ..Captures::default() }))
        }
    }
}

/// Tells whether `line` says in brackets that its failure does not count, as in `FAIL (expected): …`.
pub fn has_excuse(line: &str) -> bool {
    let openings = memchr::memchr2_iter(b'(', b'[', line.as_bytes()).filter(|&at| line[..at].ends_with(' '));
    openings.take(8).filter_map(|at| line[at + 1..].split_once([')', ']'])).any(|(aside, _)| is_excuse(aside))
        || split_first(line, " as expected").is_some_and(|(before, _)| is_failure(last_word(before)))
}

/// Tells whether `text` is an outcome such as `known_failure`, `allowed to fail` or `known issue #12`.
pub fn is_excuse(text: &str) -> bool {
    const EXCUSES: [&str; 7] =
        ["expected", "known", "allowed", "ignored", "tolerated", "waived", "quarantined"];
    const FILLERS: [&str; 10] =
        ["as", "to", "fail", "failed", "failure", "issue", "bug", "flake", "flaky", "broken"];
    let is = |word: &str, list: &[&str]| list.iter().any(|known| known.eq_ignore_ascii_case(word));
    // A ticket's number may follow.
    let words = text.split(' ').filter(|word| !word.contains(|c: char| c.is_ascii_digit()));
    let mut words = words.flat_map(|word| word.split(['_', '-'])).filter(|word| !is(word, &FILLERS));
    let names_failure = || text.split(' ').any(|word| is(word, &FILLERS[2..]));
    words.next().is_some_and(|word| is(word, &EXCUSES))
        && words.next().is_none()
        && (!text.contains(|c: char| c.is_ascii_digit()) || names_failure())
}

/// Tells whether `word` says that something went well.
pub fn is_pass(word: &str) -> bool {
    outcome(word) == Some(Outcome::Passed)
}

/// Tells whether `word` says that something did not.
pub fn is_failure(word: &str) -> bool {
    matches!(outcome(word), Some(Outcome::Failed | Outcome::Erred))
}

fn is_title(cell: &str) -> bool {
    TITLES.iter().any(|title| cell.eq_ignore_ascii_case(title))
}

fn outcome(cell: &str) -> Option<Outcome> {
    let word = cell.trim_matches(|c: char| !c.is_alphanumeric());
    let mut lower = [0; "succeeded".len()];
    let lower = lower.get_mut(..word.len())?;
    lower.iter_mut().zip(word.bytes()).for_each(|(lower, byte)| *lower = byte.to_ascii_lowercase());
    match &*lower {
        b"ok" | b"pass" | b"passed" | b"success" | b"succeeded" | b"skip" | b"skipped" | b"ready"
        | b"healthy" => Some(Outcome::Passed),
        b"fail" | b"failed" | b"failure" | b"errored" | b"crashed" | b"rejected" | b"refused"
        | b"blocked" | b"declined" | b"unhealthy" | b"ko" => Some(Outcome::Failed),
        b"error" => Some(Outcome::Erred),
        _ => None,
    }
}

struct Cell<'a> {
    text: &'a str,
    has_colon: bool,
}

/// Cuts `line` at bars, leaders, wide gaps, colons and bare commas, and around an outcome in brackets.
fn cells(line: &str) -> Vec<Cell<'_>> {
    let (bytes, mut cells, mut start, mut at) = (line.as_bytes(), Vec::new(), 0, 0);
    let is_outcome = |from: usize, to: usize| to - from < 16 && outcome(&line[from..to]).is_some();
    while at <= bytes.len() {
        let gap = match bytes[at..] {
            [] | [b'|' | b'\t', ..] | [b':', b' ', ..] => Some(1),
            [b',', next, ..] if next != b' ' && !line[start..at].contains(['(', '[', '{']) => Some(1),
            [b' ', b' ', ..] => Some(run_length(&bytes[at..], |byte| byte == b' ')),
            [b'.', b'.', b'.', ..] => Some(run_length(&bytes[at..], |byte| byte == b'.')),
            // `│` and `…`.
            [0xe2, 0x94, 0x82, ..] | [0xe2, 0x80, 0xa6, ..] => Some(3),
            [b' ', b'-' | b'=', b'>', b' ', ..] => Some(4),
            [b' ', b'-', b' ', ..] | [b' ', b'(' | b'[', ..] if is_outcome(start, at) => Some(1),
            [b' ', ..] if line[start..at].ends_with([']', ')']) && is_outcome(start, at) => Some(1),
            [b' ', b'[', ..] if line[at..].find(']').is_some_and(|end| is_outcome(at, at + end)) => Some(1),
            _ => None,
        };
        if gap.is_some() {
            let text = line[start..at].trim();
            cells.extend((!text.is_empty()).then(|| Cell { text, has_colon: bytes.get(at) == Some(&b':') }));
            start = at + gap.unwrap_or_default();
        }
        at += gap.unwrap_or(1);
    }
    cells
}
