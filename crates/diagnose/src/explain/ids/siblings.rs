//! Finds what failed in a batch whose names are plain words.
//!
//! Calm lines that differ in one word only, as `Read north` and `Read south` do, show where a program puts a
//! record's name. An error has it after the same word, or stands under such a line.

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::words::announces;
use super::{LEAST_SIBLINGS, MOST_CALM_LINES, distinct, is_final};
use crate::explain::chain;
use crate::formats::{self, name, outcome, vocabulary};
use crate::line::{Line, Role};
use crate::stream::{Position, Stream};
use crate::text::shape;

/// How many lines on each side of the error are compared, and how many of their words.
const REACH: usize = 12;
const MOST_WORDS: usize = 12;
/// `Validated` and `validate` agree in this many letters.
const STEM_LENGTH: usize = 5;

/// A word that could be a name.
#[derive(Clone, Copy)]
struct Word<'a> {
    text: &'a str,
    lead: Lead,
    /// The hash of the other words of its line.
    template: u64,
    /// Marks or an outcome part it from the sentence.
    is_set_off: bool,
}

/// What a name is known by.
#[derive(Clone, Copy, PartialEq)]
enum Lead {
    /// The stem of the word before it.
    Word([u8; STEM_LENGTH]),
    /// Only marks, counters, levels or outcomes stand before it.
    Marks,
    /// It opens its line, and this follows it.
    Nothing(Option<char>),
}

/// Returns the names that the errors have where the calm lines around `error` have theirs.
pub fn among_siblings(streams: &[Stream], (stream, error): Position) -> Vec<String> {
    let lines = &streams[stream].lines;
    let is_calm = |&index: &usize| lines[index].role().is_calm();
    let mut templates = HashMap::<u64, (Lead, HashSet<&str>, usize)>::default();
    for index in (error.saturating_sub(REACH)..lines.len().min(error + REACH)).filter(is_calm) {
        for word in words(&lines[index]) {
            let (_, names, last) =
                templates.entry(word.template).or_insert((word.lead, HashSet::default(), 0));
            names.insert(word.text);
            *last = index;
        }
    }
    templates.retain(|_, (_, names, _)| names.len() >= LEAST_SIBLINGS);
    if templates.is_empty() {
        return Vec::new();
    }
    let in_line = |index: usize| {
        let is_name = |word: &Word| {
            (word.is_set_off || name::is_identifier(word.text))
                && templates.values().any(|(lead, ..)| *lead == word.lead)
                && vocabulary::alarm(word.text).is_none()
                && !word.text.bytes().all(|byte| byte.is_ascii_uppercase())
        };
        words(&lines[index]).into_iter().find(is_name).filter(|_| lines[index].meaning.place.is_none())
    };
    let in_heading = |index: usize| {
        let heading =
            chain::lead(lines, index).filter(|line| line.role() == Role::Plain && announces(&line.text))?;
        // The steps of a script stop at an error, and a batch goes on.
        let is_name = |word: &Word| templates.get(&word.template).is_some_and(|&(.., last)| last > error);
        words(heading).into_iter().find(is_name)
    };
    let ways: [&dyn Fn(usize) -> Option<_>; 2] = [&in_line, &in_heading];
    let Some(way) = ways.into_iter().find(|way| way(error).is_some()) else { return Vec::new() };
    let has_failed = |&index: &usize| {
        let line = &lines[index];
        (line.role().states_failure() || line.role() == lines[error].role())
            && line.role() != Role::Verdict
            && is_final(line)
    };
    let failures = (0..lines.len()).filter(has_failed).take(MOST_CALM_LINES);
    let is_counted = |&index: &usize| index != error && formats::failure_count(&lines[index].text).is_some();
    distinct(failures.filter(|index| !is_counted(index)).filter_map(way).map(|word| word.text))
}

fn words(line: &Line) -> Vec<Word<'_>> {
    let text = formats::body(&line.text).trim();
    // The fields of a printed object are alike too.
    let text = if text.ends_with(',') { "" } else { text };
    let (mut words, mut start, mut all) = (Vec::<Word>::new(), 0, 0);
    for part in text.split([' ', '\t', ':', '=', ',', '(']).take(4 * MOST_WORDS) {
        let word = part.trim_matches(|c: char| !c.is_alphanumeric());
        let at = start + part.find(word).unwrap_or_default();
        start += part.len() + 1;
        if is_mark(word) || words.len() == MOST_WORDS {
            continue;
        }
        let after = &text[at + word.len()..];
        let next = after.split_whitespace().next().unwrap_or_default();
        let lead = match words.last() {
            Some(before) => Lead::Word(stem(before.text)),
            None if at > 0 => Lead::Marks,
            None => Lead::Nothing(next.chars().next()),
        };
        let is_set_off = [":", "'", "\"", "]", "...", "  ", "\t", " - ", " -> ", " => ", " ("]
            .iter()
            .any(|mark| after.starts_with(mark))
            && !after.starts_with("\": \"")
            || outcome::is_failure(next);
        let template = xxh3_64_with_seed(&shape(word.as_bytes()).to_le_bytes(), words.len() as u64);
        all ^= template;
        words.push(Word { text: word, lead, template, is_set_off });
    }
    // The first mark tells a heading from the lines under it.
    let mark = text.bytes().next().filter(|byte| !byte.is_ascii_alphanumeric()).unwrap_or_default();
    for (place, word) in words.iter_mut().enumerate() {
        word.template = (word.template ^ all).wrapping_add(u64::from(mark) << 8 | place as u64);
    }
    words
}

/// Numbers, times, levels and outcomes differ from line to line, and are no names.
fn is_mark(word: &str) -> bool {
    let letters = word.chars().filter(|c| c.is_alphabetic()).count();
    letters == 0
        || letters < 3 && word.starts_with(|c: char| c.is_ascii_digit())
        || outcome::is_pass(word)
        || outcome::is_failure(word)
        || word.eq_ignore_ascii_case("done")
        || formats::is_level(word)
}

fn stem(word: &str) -> [u8; STEM_LENGTH] {
    std::array::from_fn(|at| word.as_bytes().get(at).map_or(0, u8::to_ascii_lowercase))
}
