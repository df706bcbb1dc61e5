//! Reads what a worker says in its own words: its statements, and the question that it ends with.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::sync::LazyLock;

use regex_lite::Regex;

/// A question is looked for in so many of the last lines, of which only a few may be prose after it.
const MAX_CLOSING_LINES: usize = 12;
const MAX_CLOSING_REMARKS: usize = 2;
/// What a worker writes when it only fills in the form.
const FILLERS: [&str; 6] = ["", "na", "false", "reason", "text", "id"];
/// After `BLOCKED:` these say nothing even with a remark.
const NOTHING: [&str; 7] =
    ["no", "no blockers remain", "none", "nothing", "n/a", "not blocked", "no blockers"];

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

/// Returns the statements in `words`: lines of their own, also in bold, a bullet or a heading, or after an emoji.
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
        let is_in = |list: &[&str], words: &str| list.iter().any(|it| words.trim().eq_ignore_ascii_case(it));
        let mut clauses = bare
            .split([',', ';', '(', '—', '–'])
            .flat_map(|it| it.split(" - "))
            .flat_map(|it| it.split(". "));
        let opening = clauses.next().filter(|_| label == "BLOCKED").unwrap_or(bare);
        if is_in(&FILLERS, bare) || is_in(&NOTHING, opening) {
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
/// A list of choices may follow it. So may a few remarks, unless it could be one that they answer.
pub fn question(last_message: &str) -> Option<&str> {
    let lines: Vec<&str> = prose(last_message).collect();
    // A heading is answered by what stands under it.
    let closing = lines.iter().rev().take(MAX_CLOSING_LINES).take_while(|line| !line.starts_with('#'));
    let (mut listed, mut remarks, mut is_awaited) = (None, 0, false);
    for &line in closing {
        let is_listed = without_bullet(line).len() < line.len();
        let asked = last_question(without_bullet(line)).filter(|(question, after)| {
            (remarks == 0 && after.is_empty())
                || is_awaited
                || awaits_an_answer(after)
                || is_put_to_someone(question)
        });
        match asked {
            Some((question, _)) if !is_listed => return Some(question),
            Some((question, _)) => listed = listed.or(Some(question)),
            None if is_listed => {}
            None if listed.is_some() || remarks == MAX_CLOSING_REMARKS => break,
            None => (remarks, is_awaited) = (remarks + 1, is_awaited || awaits_an_answer(line)),
        }
    }
    listed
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

fn without_emoji(text: &str) -> &str {
    // Quotation marks lie outside these ranges, and so stay.
    let is_emoji = |c| matches!(c, '\u{2100}'..='\u{2bff}' | '\u{fe0f}' | '\u{1f000}'..='\u{1faff}');
    text.trim_start_matches(|c: char| c.is_whitespace() || is_emoji(c))
}

/// Returns a statement's label and its text, without the marks around them.
fn labelled(line: &str) -> Option<(&'static str, &str)> {
    let line = without_emoji(without_bullet(line.trim()).trim_start_matches('#'));
    let (marks, rest) = line.split_at(line.len() - line.trim_start_matches(['*', '_', '`']).len());
    let rest = without_emoji(rest);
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

/// Returns the last sentence of `line` that asks something, and what follows it other than an aside in brackets.
fn last_question(line: &str) -> Option<(&str, &str)> {
    let (at, mark) = line.rmatch_indices(['?', '？', '؟']).next()?;
    let (asking, after) = line.split_at(at + mark.len());
    let after = after.trim_start_matches(['*', '_', ')']);
    // The mark is in code, an address or a quotation.
    if after.starts_with(|c: char| c.is_ascii_graphic()) || asking.matches('`').count() % 2 == 1 {
        return None;
    }
    let after = after.trim_start();
    let is_aside = after.starts_with('(') && after.trim_end_matches('.').ends_with(')');
    let ends_a_sentence = |&(at, _): &(usize, &str)| {
        asking[at + 2..].trim_start_matches(['*', '_']).starts_with(char::is_uppercase)
            && !["e.g", "i.e", " vs"].iter().any(|short| asking[..at].ends_with(short))
    };
    let start = asking.rmatch_indices(". ").find(ends_a_sentence).map_or(0, |(at, _)| at + 2);
    let unmarked = Some(asking[start..].trim_start_matches(['*', '_'])).filter(|rest| !rest.contains("**"));
    Some((unmarked.unwrap_or(&asking[start..]), if is_aside { "" } else { after }))
}

/// Tells "Should I use CSV?" from "Why did it fail?", which a writer goes on to answer.
fn is_put_to_someone(question: &str) -> bool {
    static PERSON: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)\b(your?|want me|(should|shall|can|may|are) (I|we))\b"));
    PERSON.is_match(question)
}

fn awaits_an_answer(text: &str) -> bool {
    static WAITING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i)\b(let me know|tell me|once (you|I)|please|reply|I(.ll| will) wait)\b")
    });
    WAITING.is_match(text)
}
