//! What loggers and wrappers put before a line.

use crate::text::{run_length, starts_like};

/// Returns `line` without what a logger or wrapper put before it. Its own indentation stays.
pub fn body(line: &str) -> &str {
    let line = without_time(line);
    let (first, rest) = first_word(line.trim_ascii_start());
    let is_number =
        |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let is_script = |name: &str| matches!(name, "test:" | "build:" | "lint:" | "typecheck:" | "check:");
    let second = || first_word(rest.trim_ascii_start());
    let is_mock_place = |word: &str| {
        word.strip_suffix(':')
            .and_then(|place| place.split_once(".py:"))
            .is_some_and(|(_, line)| is_number(line))
    };
    match first.as_bytes() {
        // BuildKit: `#8 1.234 text`.
        [b'#', ..] if is_number(&first[1..]) && is_number(second().0) => second().1,
        // Ant and concurrently: `[javac] text`, `[0] text`.
        [b'[', tag @ .., b']'] if is_tag(tag) && !rest.starts_with("=>") => rest,
        // xUnit: `[xUnit.net 00:00:00.15] text`.
        b"[xUnit.net" => second().1,
        // Compose: `web-1  | text`.
        [b'a'..=b'z' | b'A'..=b'Z', .., b'0'..=b'9']
            if second().0 == "|" && first.contains(['-', '_', '.']) =>
        {
            second().1
        }
        // Git and kubectl pass on what another machine says.
        b"remote:" | [b'[', b'p', b'o', b'd', b'/', .., b']'] => rest,
        // The journal: `Mar 01 10:00:00 host app[812]: text`.
        [b'A'..=b'S', _, _] if starts_like(rest, "00 00:00:00 ") => {
            rest.split_once(": ").map_or(line, |(_, text)| text)
        }
        // Airflow: `[2026-03-01, 10:00:00 UTC] {subprocess.py:93} INFO - text`.
        [b'[', b'0'..=b'9', .., b','] => line.split_once("} INFO - ").map_or(line, |(_, text)| text),
        // Turborepo: `web:test: text`.
        [.., b':'] if first.split_once(':').is_some_and(|(_, script)| is_script(script)) => rest,
        // Mock: `DEBUG util.py:459:  text`.
        b"DEBUG" if is_mock_place(second().0) => second().1,
        // pnpm: `packages/web test: text`.
        _ if first.contains('/') && is_script(second().0) => second().1,
        _ => line,
    }
}

/// A tag names a program or a process. A level or an outcome says more, and so stays.
fn is_tag(tag: &[u8]) -> bool {
    let tag = str::from_utf8(tag).unwrap_or_default();
    tag.len() == 1 && tag.bytes().all(|byte| byte.is_ascii_digit())
        || tag.len() > 2
            && tag.bytes().all(|byte| byte.is_ascii_lowercase())
            && !["info", "debug", "trace", "note", "hint", "command", "cause"].contains(&tag)
            && !super::outcome::is_pass(tag)
            && super::vocabulary::alarm(tag).is_none()
}

fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_at(run_length(text.as_bytes(), |byte| byte != b' '));
    (word, rest.get(1..).unwrap_or_default())
}

/// Returns what follows a level such as `[ERROR]`, if `body` starts with one.
pub fn without_level(body: &str) -> Option<&str> {
    const LEVELS: [&str; 7] =
        ["[ERROR] ", "[error] ", "[info] ", "[INFO] ", "##[error]", "npm ERR! ", "npm error "];
    body.starts_with(['[', '#', 'n']).then(|| LEVELS.iter().find_map(|level| body.strip_prefix(level)))?
}

/// Tells whether `word` is the level of a log line.
pub fn is_level(word: &str) -> bool {
    ["trace", "debug", "info", "warn", "warning", "error", "fatal"]
        .iter()
        .any(|level| word.eq_ignore_ascii_case(level))
}

/// Returns `text` without the sides of a box or the branch of a tree that is drawn around it.
pub fn without_box(text: &str) -> &str {
    let text = text.trim_matches(|c| matches!(c, ' ' | '─'..='╿'));
    text.strip_prefix("* ").and_then(|inner| inner.strip_suffix(" *")).map_or(text, str::trim_ascii)
}

pub fn has_time(line: &str) -> bool {
    without_time(line).len() < line.len()
}

fn without_time(line: &str) -> &str {
    let inner = line.strip_prefix('[').unwrap_or(line);
    if !inner.starts_with(|c: char| c.is_ascii_digit()) {
        return line;
    }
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
