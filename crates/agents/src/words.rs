//! Reads what a worker says in its own words: its statements, and the question that it ends with.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::sync::LazyLock;

use regex_lite::Regex;

/// Options to choose from, or a closing remark, may follow a question, but no more lines than this.
const MAX_LINES_AFTER_QUESTION: usize = 12;
/// What a worker writes when it only fills in the form.
const NOTHING: [&str; 12] =
    ["", "none", "no", "nothing", "n/a", "na", "false", "not blocked", "no blockers", "reason", "text", "id"];

/// A line with which a worker tells the run something. Each holds the rest of that line.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Statement {
    /// `BLOCKED:` only a person can help.
    Blocked(String),
    /// `NOTE:` something for later conversations.
    Note(String),
    /// `DONE:` a record is done.
    Done(String),
    /// `REJECT:` a reviewer turns a record's change down.
    Reject(String),
}

/// Returns the statements in `words`: lines of their own, also in bold, a bullet or a heading.
///
/// A line in a code fence is only quoted, and one that stands in `prompt` is an echo. `BLOCKED: none` and the
/// like say nothing.
pub fn statements(words: &str, prompt: &str) -> Vec<Statement> {
    let echoes = LazyCell::new(|| prompt.lines().filter_map(labelled).collect::<HashSet<_>>());
    let mut lines = prose(words).peekable();
    let mut statements = Vec::new();
    while let Some(line) = lines.next() {
        let Some((label, mut text)) = labelled(line).filter(|line| !echoes.contains(line)) else { continue };
        // The reason may stand under its label.
        if text.is_empty() && label == "BLOCKED" {
            text = lines.next_if(|next| labelled(next).is_none()).map_or("", without_bullet);
        }
        let bare = text.trim_matches(|c: char| !c.is_alphanumeric());
        if NOTHING.iter().any(|nothing| bare.eq_ignore_ascii_case(nothing)) {
            continue;
        }
        // A record's ID is often set as code.
        let plain = || text.replace('`', "").replace("**", "");
        statements.push(match label {
            "BLOCKED" => Statement::Blocked(text.into()),
            "NOTE" => Statement::Note(text.into()),
            "DONE" => Statement::Done(plain()),
            _ => Statement::Reject(plain()),
        });
    }
    statements
}

/// Returns the question that `last_message` ends by asking, if it does.
///
/// Only a list of choices may follow it, and a closing remark such as "Let me know".
pub fn question(last_message: &str) -> Option<&str> {
    let lines: Vec<&str> = prose(last_message).collect();
    let mut asked = None;
    for &line in lines.iter().rev().take(MAX_LINES_AFTER_QUESTION) {
        let is_listed = without_bullet(line).len() < line.len();
        match last_question(without_bullet(line)) {
            // A heading is answered by what stands under it.
            _ if line.starts_with('#') => break,
            Some(question) if !is_listed => return Some(question),
            Some(question) => asked = asked.or(Some(question)),
            None if is_listed || awaits_an_answer(line) => {}
            None => break,
        }
    }
    asked
}

/// Says whether a message gives a lack of leave or means to write files as its reason for stopping.
pub(crate) fn says_it_cannot_write(message: &str) -> bool {
    static UNABLE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)\b(cannot|can.t|could ?n.t|could not|unable|not able|blocked|do ?n.t have|do not have)\b",
        )
    });
    static CAUSE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?ix) read.only\W+(sandbox|workspace|environment)
            | \b(sandbox|workspace|this\ environment|this\ session)\b[^.\n]{0,40}read.only
            | \b(no|n.t\ have|not\ have|lack|without)\b[^.\n]{0,40}
              (write_file|tools?\ (to|for|that\ can)\ (writ|edit|modif|creat)[a-z]*(\W+[a-z]+){0,3}\W+files|(writing|editing)\ tools?)
            | write_file[^.\n]{0,60}(not\ available|unavailable|not\ found|disabled|missing)",
        )
    });
    UNABLE.is_match(message) && CAUSE.is_match(message)
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// Returns the lines that are neither blank nor in a code fence, trimmed.
fn prose(text: &str) -> impl Iterator<Item = &str> {
    let mut open: Option<&str> = None;
    text.lines().map(str::trim).filter(move |line| {
        let mark = if line.starts_with('~') { '~' } else { '`' };
        let (fence, rest) = line.split_at(line.len() - line.trim_start_matches(mark).len());
        match open {
            Some(opening) => open = open.filter(|_| !(fence.starts_with(opening) && rest.is_empty())),
            None if fence.len() >= 3 && !rest.contains('`') => open = Some(fence),
            None => return !line.is_empty(),
        }
        false
    })
}

fn without_bullet(line: &str) -> &str {
    let is_bullet = |mark: &str| match mark.strip_suffix(['.', ')']) {
        Some(place) => place.len() == 1 || place.parse::<u16>().is_ok(),
        None => matches!(mark, "-" | "*" | "+" | "•"),
    };
    line.split_once(' ').filter(|(mark, _)| is_bullet(mark)).map_or(line, |(_, rest)| rest.trim_start())
}

/// Returns a statement's label and its text, without the marks around them.
fn labelled(line: &str) -> Option<(&'static str, &str)> {
    let line = without_bullet(line.trim()).trim_start_matches('#').trim_start();
    let (marks, rest) = line.split_at(line.len() - line.trim_start_matches(['*', '_', '`']).len());
    let label = ["BLOCKED", "NOTE", "DONE", "REJECT"].into_iter().find(|label| rest.starts_with(label))?;
    let rest = &rest[label.len()..];
    // The marks close before the colon, after it, or at the end of the line.
    let text = match rest.strip_prefix(marks).and_then(|rest| rest.strip_prefix(':')) {
        Some(text) => text,
        None => {
            let text = rest.strip_prefix(':')?;
            // With more after them, the line is a sentence about a statement.
            text.strip_prefix(marks).or_else(|| text.strip_suffix(marks)).or((marks != "`").then_some(text))?
        }
    };
    Some((label, text.trim()))
}

/// Returns the last sentence of `line` that asks something, unless the line goes on to other matters.
fn last_question(line: &str) -> Option<&str> {
    let (at, mark) = line.rmatch_indices(['?', '？', '؟']).next()?;
    let (asking, after) = line.split_at(at + mark.len());
    let after = after.trim_start_matches(['*', '_', ')', ' ']);
    let is_aside = after.starts_with('(') && after.trim_end_matches('.').ends_with(')');
    if !(after.is_empty() || is_aside || awaits_an_answer(after)) {
        return None;
    }
    let ends_a_sentence = |&(at, _): &(usize, &str)| {
        asking[at + 2..].trim_start_matches(['*', '_']).starts_with(char::is_uppercase)
            && !["e.g", "i.e", " vs"].iter().any(|short| asking[..at].ends_with(short))
    };
    let start = asking.rmatch_indices(". ").find(ends_a_sentence).map_or(0, |(at, _)| at + 2);
    Some(asking[start..].trim_start_matches(['*', '_']))
}

fn awaits_an_answer(text: &str) -> bool {
    let text = text.to_lowercase();
    ["let me know", "tell me", "once you", "once i know", "please ", "reply ", "i'll wait", "i will wait"]
        .iter()
        .any(|words| text.contains(words))
}
