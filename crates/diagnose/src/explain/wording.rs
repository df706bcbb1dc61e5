//! What kind of statement a line is, with the lines that go on from it.

use super::message;
use crate::formats;
use crate::formats::phrases::{self, Phrase};
use crate::line::{Line, Role};

/// A message with fewer words than this says little.
const LEAST_WORDS: usize = 4;
const LONG_BYTES: usize = 400;

pub struct Wording {
    pub gives_reason: bool,
    pub is_comparison: bool,
    pub names_exception: bool,
    pub tells_of_death: bool,
    /// Its message takes lines below it too.
    pub goes_on: bool,
    pub is_passed_on: bool,
    pub is_overcome: bool,
    pub is_advice: bool,
    pub is_count: bool,
    pub is_code: bool,
    pub is_terse: bool,
    pub is_long: bool,
}

impl Wording {
    pub fn of(lines: &[Line], index: usize) -> Self {
        let line = &lines[index];
        let (text, message) = (formats::body(&line.text).trim(), message(lines, index));
        let (own, all) = (phrases::of(text), phrases::of(&message));
        let has_place = line.own_location().is_some();
        // A count that heads a list of reasons says as much as they do.
        let heads_reasons = message.strip_prefix(text).is_some_and(|reasons| reasons.contains(": "));
        Self {
            gives_reason: all.has(Phrase::Reason),
            is_comparison: all.has(Phrase::Comparison),
            names_exception: names_exception(text),
            tells_of_death: own.has(Phrase::Death),
            goes_on: message.len() > text.len(),
            is_passed_on: all.has(Phrase::PassedOn)
                && phrases::of(from_exception(&message)).has(Phrase::PassedOn)
                && !all.has(Phrase::Reason)
                && !all.has(Phrase::Comparison),
            is_overcome: own.has(Phrase::Overcome),
            is_advice: own.has(Phrase::Advice),
            is_count: !has_place && !heads_reasons && formats::failure_count(text).is_some(),
            is_code: line.role() == Role::Change || !has_place && is_code(text),
            is_terse: !all.has(Phrase::Comparison)
                && !text.contains("Error: '")
                && words(&message).nth(LEAST_WORDS - 1).is_none(),
            is_long: text.len() > LONG_BYTES,
        }
    }

    pub fn is_specific(&self) -> bool {
        self.gives_reason || self.is_comparison || self.names_exception
    }
}

/// Returns the words of `message`, without its paths and places.
fn words(message: &str) -> impl Iterator<Item = &str> {
    let prose =
        message.split(' ').filter(|word| !word.contains('/') && formats::place::find(word, None).is_none());
    prose.flat_map(|word| word.split(|c: char| !c.is_alphabetic())).filter(|word| word.len() > 1)
}

/// A CI runner that ends a step by itself says why, in place of an exit code.
pub fn is_limit(line: &Line) -> bool {
    line.role() == Role::StepFailed && phrases::of(&line.text).has(Phrase::Limit)
}

fn names_exception(text: &str) -> bool {
    text.split([' ', ':', '(', ')', '/']).any(is_class)
}

/// A program's own words before an exception only say what it was doing.
fn from_exception(message: &str) -> &str {
    let mut rests = message.match_indices(": ").map(|(at, mark)| &message[at + mark.len()..]);
    rests
        .find(|rest| rest.split_once(": ").is_some_and(|(name, _)| is_class(name) && !name.contains(' ')))
        .unwrap_or(message)
}

fn is_class(word: &str) -> bool {
    ["Error", "Exception"].iter().any(|ending| word.len() > ending.len() && word.ends_with(ending))
}

/// Scripts are echoed and usage is printed with words such as `error` in them.
fn is_code(text: &str) -> bool {
    let brackets = text.bytes().filter(|byte| b"()[]{}|".contains(byte)).count();
    text.starts_with(['+', '(', '<'])
        || text.ends_with(['{', '\\', ','])
        || text.ends_with(");")
        || brackets > 10
}
