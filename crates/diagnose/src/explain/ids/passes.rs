//! Finds what failed by where the lines of what went well have their names.

use super::{MOST_CALM_LINES, distinct, is_final, like_errors};
use crate::formats::{self, name, outcome};
use crate::line::{Line, Role};
use crate::stream::{Position, Stream};
use crate::text::search::last_word;

/// What stands between a name and how it went.
const NAME_ENDS: [&str; 7] = [" (", ": ", " - ", " ...", "...", "  ", "\t"];

/// Returns the names in errors that start as the passes do, as `FAIL: login (slow)` does beside `PASS: search`.
pub fn among_passes(streams: &[Stream], error: Position) -> Vec<String> {
    let lines = &streams[error.0].lines;
    let mut passes = streams.iter().flat_map(|stream| passes(&stream.lines)).map(text);
    let Some((first, second)) = passes.next().zip(passes.next()) else { return Vec::new() };
    let mut lead: Vec<&str> =
        words(first).zip(words(second)).take_while(|(a, b)| a == b).map(|pair| pair.0).collect();
    // Names that follow an outcome may well start alike.
    lead.truncate(lead.iter().position(|word| outcome::is_pass(word)).map_or(lead.len(), |at| at + 1));
    let Some(passed) = name_after(first, lead.len()).zip(name_after(second, lead.len())) else {
        return Vec::new();
    };
    let is_one_word = !passed.0.contains(' ') && !passed.1.contains(' ');
    let name = |index: usize| {
        let text = text(&lines[index]);
        let agrees = |(passed, own): (&&str, &str)| {
            *passed == own || outcome::is_pass(passed) && outcome::is_failure(own)
        };
        let name = lead.iter().zip(words(text)).all(agrees).then(|| name_after(text, lead.len()))??;
        // With nothing before it, a name has to be told from the first word of a sentence.
        let stands_out = !lead.is_empty()
            || is_one_word
                && !name.contains(' ')
                && name.len() < text.len()
                && formats::meaning(&format!("{name}: ")).role == Role::Plain;
        stands_out.then(|| name::of(name))
    };
    let is_like = |&index: &usize| lines[index].role() == lines[error.1].role() && is_final(&lines[index]);
    match lead.is_empty() {
        true => distinct(like_errors(streams, error).filter_map(name)),
        false => distinct((0..lines.len()).filter(is_like).filter_map(name)),
    }
}

fn passes(lines: &[Line]) -> impl Iterator<Item = &Line> {
    let is_pass = |line: &&Line| line.role() == Role::Passed || outcome::is_pass(last_word(&line.text));
    lines.iter().take(MOST_CALM_LINES).filter(is_pass)
}

fn text(line: &Line) -> &str {
    formats::body(&line.text).trim()
}

/// Counters and marks differ from line to line, and are no names.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_whitespace().filter(|word| word.contains(char::is_alphabetic))
}

/// Returns the name that follows the first `count` words of `text`.
fn name_after(text: &str, count: usize) -> Option<&str> {
    let rest = words(text).take(count).try_fold(text, |rest, word| Some(rest.split_once(word)?.1))?;
    let rest = &rest[rest.find(words(rest).next()?)?..];
    Some(NAME_ENDS.iter().fold(rest, |name, end| name.split(end).next().unwrap_or(name)))
}
