//! Tells what a single line means.
//!
//! To teach it a tool, add a row to one of the tables: see [`pattern`] for the syntax. The first pattern
//! that matches wins. A line that matches none is judged by its [`outcome`] or its [`vocabulary`].

mod builds;
mod ci;
mod count;
mod index;
pub mod name;
pub mod outcome;
mod pattern;
pub mod phrases;
pub mod place;
mod prefix;
mod senses;
mod signs;
mod test_runners;
mod traces;
pub mod vocabulary;

use crate::line::{Meaning, Role};
use crate::text::run_length;
pub use count::failure_count;
use index::match_format;
use pattern::Captures;
pub use prefix::{body, has_time, is_level, without_box, without_level};
pub use traces::{is_python_frame, panicked_thread};

/// Roles, each with the patterns of the lines that play it.
type Table = &'static [(Role, &'static [&'static str])];

const TABLES: [Table; 5] =
    [test_runners::PASSES, ci::FORMATS, traces::FORMATS, builds::FORMATS, test_runners::FORMATS];

/// Returns what `line` means by itself.
pub fn meaning(line: &str) -> Meaning {
    meaning_of_body(body(line).trim_ascii_start())
}

/// Does the same for the [`body`] of a line, without its indentation.
pub fn meaning_of_body(body: &str) -> Meaning {
    let is_table_row =
        body.starts_with(['|', '│']) && (body.ends_with(['|', '│']) || body.matches(" | ").nth(1).is_some());
    let known = is_table_row.then(|| outcome::read(body)).flatten().or_else(|| match_format(body));
    let (role, captures) = match known.or_else(|| match_labelled(body)) {
        Some(known) => known,
        None => {
            let role = role_by_words(body);
            let outcome = role.states_failure().then(|| outcome::read(body)).flatten();
            outcome.unwrap_or((role, Captures::default()))
        }
    };
    if role.states_failure() && outcome::has_excuse(body) {
        return Role::Excuse.into();
    }
    let place = match role {
        Role::Noise | Role::Passed | Role::Source | Role::Command => None,
        _ => place::find(body, captures.function),
    };
    let role = match (&place, role) {
        (Some(place), Role::Plain | Role::Suspect | Role::Complaint) => {
            // Linters and terse compilers give a place and a remark, without a severity.
            let (before, after) = body.split_once(place.location.file.as_str()).unwrap_or((body, ""));
            let is_program = before.strip_suffix(": ").is_some_and(|name| !name.contains(' '));
            // As in `a.ex:6: (test)`, what follows may only say whose frame it is.
            let remark = after.split_once(' ').map(|(_, remark)| remark);
            let names_frame = |remark: &str| {
                remark.starts_with('›')
                    || after.starts_with('(') && !remark.contains(' ')
                    || remark.starts_with("0x")
                    || remark.starts_with('(') && remark.ends_with(')')
            };
            let has_remark = remark.is_some_and(|remark| !names_frame(remark));
            match (before.is_empty() || is_program, has_remark) {
                (true, true) if before.is_empty() || after.contains(": ") && !place.is_library => {
                    Role::Finding
                }
                (true, false) => Role::Frame,
                _ => role,
            }
        }
        _ => role,
    };
    let place = place.map(|outer| if role == Role::Finding { place::innermost(body, outer) } else { outer });
    Meaning {
        role,
        place: place.map(Box::new),
        id: captures.id.map(|id| name::of(id).into()),
        message: captures.message.map(Box::from),
    }
}

/// Some tools put a level before each line of what they pass on, so that a frame or a mark looks like an error.
fn match_labelled(body: &str) -> Option<(Role, Captures<'_>)> {
    let text = without_level(body)?.trim_start();
    match_format(text).or_else(|| {
        let role = if text.contains(char::is_alphanumeric) { role_by_words(text) } else { Role::Noise };
        matches!(role, Role::Noise | Role::Verdict).then(|| (role, Captures::default()))
    })
}

fn role_by_words(body: &str) -> Role {
    if !body.contains(char::is_alphanumeric) {
        return Role::Noise;
    }
    match vocabulary::alarm(body).map_or(Role::Plain, |alarm| alarm.role) {
        Role::Plain | Role::Suspect if is_from_utility(body) => Role::Complaint,
        Role::Plain => Role::Plain,
        _ if is_call(body) => Role::Source,
        _ if quotes_title(body) => Role::Plain,
        Role::Error | Role::Complaint if vocabulary::says_only_that_it_failed(body) => Role::Verdict,
        role => role,
    }
}

/// The standard utilities print their own name only before a complaint, whatever its words.
pub fn is_from_utility(body: &str) -> bool {
    #[rustfmt::skip]
    const UTILITIES: [&str; 32] = [
        "awk", "cat", "chmod", "chown", "cmp", "comm", "cp", "curl", "cut", "dd", "diff", "expr", "find", "getopt", "grep", "gzip",
        "iconv", "join", "kill", "ln", "ls", "mount", "mv", "rm", "rsync", "scp", "sed", "sort", "ssh", "tsort", "unzip", "xargs",
    ];
    let (name, rest) = body.split_at(run_length(body.as_bytes(), |byte| byte.is_ascii_lowercase()));
    rest.strip_prefix(": ").is_some_and(|words| UTILITIES.contains(&name) && words.matches(' ').count() > 1)
}

/// In `migrated "Cannot log in"`, the trouble is only in the title of a record that went well.
fn quotes_title(body: &str) -> bool {
    #[rustfmt::skip]
    const VERBS: [&str; 15] = [
        "archived", "converted", "copied", "created", "exported", "imported", "indexed", "migrated", "processed", "published", "rendered",
        "saved", "stored", "synced", "updated",
    ];
    let Some(start) = memchr::memchr2(b'"', b'\'', body.as_bytes()) else { return false };
    let (before, quoted) = body.split_at(start);
    let after = quoted.rsplit(&quoted[..1]).next().unwrap_or_default();
    let is_verb = |word: &str| VERBS.iter().any(|verb| word.eq_ignore_ascii_case(verb));
    // A verb after the title has to stand alone, or it could be that of `was never saved`.
    before.ends_with(' ')
        && !after.starts_with(char::is_alphabetic)
        && (before.split(' ').any(is_verb) || is_verb(after.trim_matches([' ', ':', '-', '.'])))
        && [before, after].iter().all(|rest| vocabulary::alarm(rest).is_none())
}

/// Reads `log.error("…")` as code that was quoted, but not `Err("…")`.
fn is_call(body: &str) -> bool {
    let is_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_lowercase() || b"._".contains(&byte));
    body.trim_end_matches(';').ends_with(')') && body.split_once("(\"").is_some_and(|(name, _)| is_name(name))
}
