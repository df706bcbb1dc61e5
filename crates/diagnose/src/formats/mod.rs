//! Tells what a single line means.
//!
//! To teach it a tool, add a row to one of the tables: see [`pattern`] for the syntax. The first pattern
//! that matches wins. A line that matches none is judged by its [`vocabulary`].

mod builds;
mod ci;
mod pattern;
pub mod place;
mod test_runners;
mod traces;
pub mod vocabulary;

use std::sync::LazyLock;

use crate::line::{Meaning, Role};
use crate::text::{run_length, starts_like};
use pattern::{ByteSet, Captures, Pattern};

/// Roles, each with the patterns of the lines that play it.
type Table = &'static [(Role, &'static [&'static str])];

const TABLES: [Table; 4] = [ci::FORMATS, traces::FORMATS, builds::FORMATS, test_runners::FORMATS];

struct Formats {
    all: Vec<(Pattern, Role)>,
    /// For each byte, the indices of the patterns that a line starting with it can match.
    by_first_byte: Vec<Vec<u16>>,
}

static FORMATS: LazyLock<Formats> = LazyLock::new(|| {
    let rows = TABLES.into_iter().flatten();
    let all: Vec<_> = rows
        .flat_map(|&(role, sources)| sources.iter().map(move |source| (Pattern::new(source), role)))
        .collect();
    let mut by_first_byte = (0..=u8::MAX).map(|_| Vec::with_capacity(128)).collect::<Vec<_>>();
    for (index, (pattern, _)) in (0..).zip(&all) {
        for byte in pattern.first_bytes() {
            by_first_byte[usize::from(byte)].push(index);
        }
    }
    Formats { all, by_first_byte }
});

/// Returns what `line` means by itself.
pub fn meaning(line: &str) -> Meaning {
    let body = body(line).trim_start();
    let (role, captures) = match_format(body).unwrap_or_else(|| (role_by_words(body), Captures::default()));
    let place = match role {
        Role::Noise | Role::Passed | Role::Source | Role::Command => None,
        _ => place::find(body, captures.function),
    };
    let role = match (&place, role) {
        (Some(place), Role::Plain | Role::Suspect | Role::Complaint) => {
            // Linters and terse compilers give a place and a remark, without a severity.
            let (before, after) = body.split_once(place.location.file.as_str()).unwrap_or((body, ""));
            let is_program = before.strip_suffix(": ").is_some_and(|name| !name.contains(' '));
            match (before.is_empty() || is_program, after.contains(' ')) {
                (true, true) if before.is_empty() || after.contains(": ") && !place.is_library => {
                    Role::Finding
                }
                (true, false) => Role::Frame,
                _ => role,
            }
        }
        _ => role,
    };
    Meaning {
        role,
        place: place.map(Box::new),
        id: captures.id.map(|id| without_duration(id).into()),
        message: captures.message.map(Box::from),
    }
}

fn match_format(body: &str) -> Option<(Role, Captures<'_>)> {
    let (first, present) = (body.bytes().next()?, ByteSet::of(body));
    let Formats { all, by_first_byte } = &*FORMATS;
    let mut possible = by_first_byte[usize::from(first)].iter().map(|&index| &all[usize::from(index)]);
    possible.find_map(|(pattern, role)| Some((*role, pattern.captures(body, present)?)))
}

fn role_by_words(body: &str) -> Role {
    if !body.contains(char::is_alphanumeric) {
        return Role::Noise;
    }
    match vocabulary::alarm(body).map_or(Role::Plain, |alarm| alarm.role) {
        Role::Error | Role::Complaint if vocabulary::says_only_that_it_failed(body) => Role::Verdict,
        role => role,
    }
}

/// Returns `line` without what a logger or wrapper put before it. Its own indentation stays.
pub fn body(line: &str) -> &str {
    let line = without_time(line);
    let trimmed = line.trim_start();
    let (first, rest) = trimmed.split_once(' ').unwrap_or((trimmed, ""));
    let is_number =
        |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    // BuildKit: `#8 1.234 text`.
    if first.strip_prefix('#').is_some_and(is_number)
        && let Some((seconds, text)) = rest.split_once(' ')
        && is_number(seconds)
    {
        return text;
    }
    // Compose: `web-1  | text`.
    match rest.trim_start().strip_prefix("| ") {
        Some(text)
            if first.starts_with(char::is_alphabetic)
                && first.ends_with(|c: char| c.is_ascii_digit())
                && first.contains(['-', '_']) =>
        {
            text
        }
        _ => line,
    }
}

fn without_time(line: &str) -> &str {
    let inner = line.strip_prefix('[').unwrap_or(line);
    let has_date = ["0000-00-00 00:00", "0000/00/00 00:00", "0000-00-00T00:00"]
        .iter()
        .any(|date| starts_like(inner, date));
    if !has_date && !starts_like(inner, "00:00:00") {
        return line;
    }
    let time = &inner[if has_date { "0000-00-00 ".len() } else { 0 }..];
    let rest =
        &time[run_length(time.as_bytes(), |byte| byte.is_ascii_digit() || b":.,+-Z]".contains(&byte))..];
    rest.strip_prefix(' ').unwrap_or(line)
}

/// Runners print `name (12 ms)`, and the time is no part of the name.
fn without_duration(id: &str) -> &str {
    let is_duration = |text: &str| {
        let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        unit.len() < text.len() && matches!(unit.trim(), "ms" | "s" | "ms)" | "s)" | "seconds)")
    };
    let split = id.rsplit_once(" (").filter(|(_, end)| is_duration(end));
    split
        .or_else(|| id.rsplit_once(' ').filter(|(_, end)| is_duration(end)))
        .map_or(id, |(name, _)| name)
        .trim_end_matches([' ', ':'])
}
