//! Finds the records that an error names in its own words.

use std::cell::LazyCell;
use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::{LEAST_SIBLINGS, MOST_CALM_LINES, distinct, is_final, is_label, like_errors};
use crate::explain::chain::lead;
use crate::formats::name;
use crate::line::{Line, Role};
use crate::stream::{Position, Stream, failed_lines};
use crate::text::run_length_back;

/// How far from an error a line may name its record.
const NEAR_LINES: usize = 12;
/// Files of these kinds are worked on one by one, and are no code.
#[rustfmt::skip]
const DATA_ENDINGS: [&str; 20] = [
    "csv", "tsv", "xml", "xlsx", "parquet", "sql", "txt", "md", "html", "pdf", "docx", "svg", "png", "jpg", "jpeg", "gif", "mp3", "mp4", "wav", "zip",
];

/// Returns the names in the errors' own words: as in `job j7`, or as in `r17` where `r16` and `r18` went well.
pub fn in_words(streams: &[Stream], error: Position) -> Vec<String> {
    // Most errors have no word that could be a name.
    let siblings = LazyCell::new(|| {
        let mut siblings = HashMap::<u64, HashSet<&str>>::default();
        let calm = failed_lines(streams).filter(|line| line.role().is_calm()).take(MOST_CALM_LINES);
        for (family, name) in calm.flat_map(names) {
            siblings.entry(family).or_default().insert(name);
        }
        siblings
    });
    let lines = &streams[error.0].lines;
    let in_line = |line| {
        // A worker's name has a few siblings, and a record's many.
        let counted = names(line).filter_map(|(family, name)| Some((siblings.get(&family)?.len(), name)));
        let best =
            counted.filter(|(count, _)| *count >= LEAST_SIBLINGS).min_by_key(|(count, _)| Reverse(*count));
        labelled(line).or(best.map(|(_, name)| name))
    };
    let about = |index: usize| {
        let is_raised = lines[index].role() == Role::Raised;
        // Python prints the notes of an exception under it.
        let note = lines.get(index + 1).filter(|_| is_raised && lines.len() == index + 2);
        // The line before may say what was begun, or what failed. One that says what was done is about another record.
        let lead = lead(lines, index);
        // What a program printed last came before the first thing on its stderr.
        let lead = lead.or_else(|| streams[..error.0].last()?.lines.last()).filter(|lead| {
            lead.role().states_failure() || lead.role() == Role::Plain && announces(&lead.text)
        });
        [Some(&lines[index]), note, lead.filter(|lead| is_final(lead))]
            .into_iter()
            .flatten()
            .find_map(in_line)
    };
    distinct(like_errors(streams, error).filter_map(about))
}

/// Tells whether `text` is a heading, or says what is begun.
pub fn announces(text: &str) -> bool {
    let begins = |word: &str| {
        word.len() > 5 && word.ends_with("ing")
            || ["start", "started", "begin"].iter().any(|verb| word.eq_ignore_ascii_case(verb))
    };
    text.starts_with(['-', '=', '#', '>']) || text.ends_with(':') || words(text).any(begins)
}

/// Returns the words of `line` that could be names, each with its family.
fn names(line: &Line) -> impl Iterator<Item = (u64, &str)> {
    let own_file = line.meaning.place.as_ref().map(|place| &*place.location.file);
    let words = words(&line.text).filter(move |word| Some(*word) != own_file);
    words.filter_map(|word| Some((family(word)?, word)))
}

/// Hashes what a name has in common with its siblings: `r` for `r17`, and `csv` for `a.csv`.
fn family(word: &str) -> Option<u64> {
    const UUID: &str = "00000000-0000-0000-0000-000000000000";
    let ending = &word[word.len() - run_length_back(word.as_bytes(), |byte| byte != b'.')..];
    let stem = match () {
        () if ending.len() < word.len() => DATA_ENDINGS.contains(&ending).then_some(ending)?,
        () if word.len() == UUID.len() && word.matches('-').count() == 4 => UUID,
        () => (has_digit(word) && word.starts_with(char::is_alphabetic) && !word.contains('/'))
            .then_some(word)?,
    };
    Some(
        stem.bytes()
            .filter(|byte| !byte.is_ascii_digit())
            .fold(0, |hash, byte| hash.rotate_left(7) ^ u64::from(byte)),
    )
}

fn labelled(line: &Line) -> Option<&str> {
    let text = line.meaning.place.is_none().then_some(&*line.text)?;
    let is_name = |label: &str, word: &str| match label {
        "test" => name::is_identifier(word) && !word.contains(['.', '/']),
        // A bare number after these counts things, or names a run.
        "job" | "task" | "case" | "item" | "id" | "Job" | "Task" | "ID" => {
            has_digit(word) && word.parse::<f32>().is_err()
        }
        _ => has_digit(word) && is_label(label),
    };
    words(text).zip(words(text).skip(1)).find(|(label, name)| is_name(label, name)).map(|(_, name)| name)
}

/// Returns the names in lines such as `Migration 002-email failed`, if one of them is near `error` or the end.
pub fn said_to_fail(streams: &[Stream], (stream, error): Position) -> Vec<String> {
    fn name(line: &Line) -> Option<&str> {
        let words: Vec<&str> = line.text.split(' ').filter(|word| !word.starts_with('(')).collect();
        words.array_windows().find_map(|&[noun, name, verb]| {
            let is_noun =
                noun.bytes().all(|byte| byte.is_ascii_alphabetic()) && !noun.eq_ignore_ascii_case("command");
            // Any other mark makes it a path, or a piece of code.
            let is_whole = |id: &&str| id.chars().all(|c| c.is_alphanumeric() || "._-@#[]".contains(c));
            let is_name = verb.starts_with("failed") && has_digit(name) && name::is_identifier(name);
            (is_name && is_noun && !name.contains(':')).then(|| name::of(name)).filter(is_whole)
        })
    }
    // A search that tries one place after another says so too, long before anything is wrong.
    let own = &streams[stream].lines;
    let near = own[error.saturating_sub(NEAR_LINES)..].iter().take(2 * NEAR_LINES);
    let others = streams.iter().flat_map(|stream| stream.lines.iter().rev().take(NEAR_LINES));
    if near.chain(others).all(|line| name(line).is_none()) {
        return Vec::new();
    }
    let lines = failed_lines(streams);
    distinct(lines.filter(|line| line.role().states_failure() && is_final(line)).filter_map(name))
}

fn has_digit(word: &str) -> bool {
    word.bytes().any(|byte| byte.is_ascii_digit())
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '-' | '.' | '/'));
    words.map(|word| word.trim_end_matches('.')).filter(|word| !word.is_empty())
}
