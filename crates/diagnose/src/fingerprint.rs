//! Names a failure, so that a repeat of it can be told from a new one.
//!
//! It stands for the set of all that failed, and not for the one error that was picked: which comes first
//! changes from run to run, and mending any of them has to show.

use xxhash_rust::xxh3::xxh3_64;

use crate::explain::{Explanation, location, message};
use crate::formats;
use crate::formats::phrases::{self, Phrase};
use crate::line::{Line, Role};
use crate::steady::steady;
use crate::stream::{Stream, failed_lines};

/// With no word of failure to go by, this many last lines stand for it.
const LAST_LINES: usize = 3;

pub fn fingerprint(exit_code: Option<i32>, explanation: &Explanation, streams: &[Stream]) -> String {
    let has_failed_tests = failed_lines(streams).any(|line| line.role() == Role::FailedTest);
    // Which test's report is picked from depends on their order.
    let picked = if has_failed_tests { Role::FailedTest } else { explanation.role };
    let mut parts = Vec::new();
    for Stream { lines, scores, .. } in streams {
        let failed = (0..lines.len()).filter(|&index| scores[index].in_failed_step);
        parts.extend(failed.filter_map(|index| part(lines, index, picked, has_failed_tests)).map(hash));
    }
    if !explanation.is_stated || picked == Role::Plain {
        let last_lines = streams.iter().flat_map(|stream| {
            let lines = failed_lines(std::slice::from_ref(stream)).rev();
            lines.filter(|line| !explanation.is_stated || line.role().is_free_text()).take(LAST_LINES)
        });
        parts.extend(last_lines.map(|line| hash(steady(&line.text))));
    }
    parts.extend(explanation.failure_ids.iter().map(|id| hash(steady(id))));
    parts.push(hash(format!("{exit_code:?}")));
    parts.sort_unstable();
    parts.dedup();
    format!("{:016x}", xxh3_64(parts.as_flattened()))
}

fn hash(part: String) -> [u8; 8] {
    xxh3_64(part.as_bytes()).to_le_bytes()
}

/// Returns the line that gives a failed test's reason in the test's own words. It is indented under the name,
/// unless the report is numbered.
fn reason(lines: &[Line], test: usize) -> Option<&Line> {
    let is_numbered = |line: &Line| {
        line.role() == Role::FailedTest
            && line.follows_blank
            && line.text.trim_start().starts_with(char::is_numeric)
    };
    let in_numbered = lines[test.saturating_sub(1)..=test].iter().any(is_numbered);
    let mut below = lines[test + 1..].iter().take(2);
    let next = below.find(|line| !in_numbered || line.role() != Role::Frame)?;
    let is_under = next.indent() > lines[test].indent() || in_numbered && !next.follows_blank;
    (next.role().is_free_text() && is_under).then_some(next)
}

/// Returns what line `index` adds to the failure. The error was picked from the lines in the role `picked`.
fn part(lines: &[Line], index: usize, picked: Role, has_failed_tests: bool) -> Option<String> {
    let (role, text) = (lines[index].role(), formats::body(&lines[index].text));
    if role.strength() == 0.0 || role != Role::FailedTest && !role.states_failure() && role != picked {
        return None;
    }
    // Only the count of failures is kept, as a new test that passes changes nothing.
    if matches!(role, Role::Verdict | Role::Complaint)
        && let Some(count) = formats::failure_count(text)
    {
        return Some(count.to_owned());
    }
    match role {
        Role::FailedTest => Some(
            steady(text)
                + &reason(lines, index).map_or_else(String::new, |line| steady(formats::body(&line.text))),
        ),
        Role::Detail | Role::Verdict if role != picked => None,
        // How often something is tried again depends on the machine.
        _ if role != picked && phrases::of(text).has(Phrase::Overcome) => None,
        Role::Complaint if role != picked => Some(steady(text).replace(|c: char| c.is_ascii_digit(), "")),
        _ => {
            // A test's name says where it failed, and the frames around it may be another test's.
            let place = (role.is_reason() && !has_failed_tests).then(|| location(lines, index)).flatten();
            let message = message(lines, index);
            let place = place.filter(|place| !message.starts_with(&place.file));
            Some(
                steady(&place.map_or_else(String::new, |place| format!("{}:{} ", place.file, place.line)))
                    + &steady(&message),
            )
        }
    }
}
