//! Cuts a line of a batch's report into the words that could name its record.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::formats::{self, name, outcome, vocabulary};
use crate::line::Line;
use crate::text::shape;

/// A record's name is among the first words of its line.
const MOST_WORDS: usize = 12;
/// What parts a name from the rest of a sentence.
const NAME_ENDS: [&str; 17] =
    [":", ";", "|", "'", "\"", "`", "]", "...", " ...", "  ", "\t", " - ", " ->", " -- ", " => ", " (", " ["];

#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub text: &'a str,
    /// The word before it. Marks, counters, levels and outcomes are none.
    pub lead: Option<&'a str>,
    pub before: &'a str,
    pub after: &'a str,
    /// The hash of the other words of its line.
    pub template: u64,
}

impl<'a> Word<'a> {
    /// Tells whether marks or an outcome part it from the sentence.
    pub fn is_set_off(&self) -> bool {
        let is_mark = |mark: &&str| self.after.starts_with(mark);
        let is_symbol = |c: char| !c.is_ascii() && !c.is_alphabetic();
        self.after.trim_start().starts_with(is_symbol)
            || NAME_ENDS.iter().any(is_mark) && !self.after.starts_with("\":")
            || self.is_said_to_fail()
    }

    /// Tells whether it has a digit or a joint, as no word of prose does.
    pub fn is_joined(&self) -> bool {
        !self.text.chars().all(char::is_alphabetic)
    }

    pub fn is_said_to_fail(&self) -> bool {
        let verb = self.after.trim_start_matches(['\'', '"', '`']).strip_prefix(' ');
        let verb = verb.and_then(|rest| rest.split([' ', ':', ',']).next()).unwrap_or_default();
        matches!(verb, "raised" | "threw")
            || outcome::is_failure(verb) && !verb.starts_with("failure")
            || verb.ends_with("ed")
                && vocabulary::alarm(verb).is_some_and(|alarm| alarm.role.states_failure())
    }

    /// Tells whether it is a whole word of its own, and none that any failure is told with.
    pub fn may_be_name(&self) -> bool {
        let is_whole = self.text.chars().all(|c| c.is_alphanumeric() || "./_-@#:".contains(c))
            && !self.before.ends_with(['\\', '<'])
            && !self.before.ends_with("::")
            && !self.after.starts_with("::")
            && self.text.len() > 1;
        let is_common = vocabulary::alarm(self.text).is_some()
            || vocabulary::is_bare(self.text)
            || self.text.bytes().all(|byte| byte.is_ascii_uppercase());
        // In `doc-13 'Dune'`, the record has its name already.
        let is_title =
            self.before.ends_with(['\'', '"']) && self.lead.is_some_and(name::is_serial) && !self.is_joined();
        is_whole && !is_title && (!is_common || name::is_serial(self.text))
    }

    /// Hashes what stands before it, but for numbers.
    pub fn opening(&self) -> u64 {
        shape(self.before.as_bytes())
    }

    /// Tells whether it has the same words before it as `other`, and the same mark after it.
    pub fn stands_as(&self, other: &Word) -> bool {
        self.opening() == other.opening()
            && self.lead.is_some() == other.lead.is_some()
            && self.after.chars().next() == other.after.chars().next()
            && self.is_set_off() == other.is_set_off()
    }

    /// Returns what is said of it first: a word, or a mark such as a tick.
    pub fn sequel(&self) -> &'a str {
        let is_said = |part: &&str| part.contains(|c: char| c.is_alphabetic() || !c.is_ascii());
        self.after.split([' ', '\t', ':', ';', ',']).find(is_said).unwrap_or_default()
    }
}

pub fn words(line: &Line) -> Vec<Word<'_>> {
    let text = formats::body(&line.text).trim();
    // The fields of a printed object are alike too.
    let text = if text.ends_with(',') { "" } else { text };
    // A quoted sentence, such as a title, is a record's data.
    let mut parts = text.split('"');
    let text =
        parts.next().filter(|_| parts.next().is_some_and(|it| it.matches(' ').count() > 1)).unwrap_or(text);
    let (mut words, mut start, mut all) = (Vec::<Word>::new(), 0, 0);
    for part in text.split([' ', '\t', ':', ';', '|', '=', ',', '(']).take(4 * MOST_WORDS) {
        let rest = part.trim_start_matches(|c: char| !c.is_alphanumeric() && !"./_@".contains(c));
        let rest = if rest.starts_with("...") { rest.trim_start_matches('.') } else { rest };
        let (word, at) =
            (rest.trim_end_matches(|c: char| !c.is_alphanumeric()), start + part.len() - rest.len());
        start += part.len() + 1;
        // A URL is one word.
        let scheme = words.pop_if(|last| word.starts_with("//") && last.after.len() == text.len() - at + 1);
        all ^= scheme.map_or(0, |scheme| scheme.template);
        let (word, at) =
            scheme.map_or((word, at), |it| (&text[it.before.len()..at + word.len()], it.before.len()));
        if is_mark(word) || words.len() == MOST_WORDS {
            continue;
        }
        let template = xxh3_64_with_seed(&shape(word.as_bytes()).to_le_bytes(), words.len() as u64);
        all ^= template;
        let (lead, before, after) =
            (words.last().map(|word| word.text), &text[..at], &text[at + word.len()..]);
        words.push(Word { text: word, lead, before, after, template });
    }
    // The first mark tells a heading from the lines under it.
    let mark = text.chars().next().filter(|c| !c.is_alphanumeric()).unwrap_or_default();
    for (place, word) in words.iter_mut().enumerate() {
        word.template = (word.template ^ all).wrapping_add(u64::from(mark) << 8 | place as u64);
    }
    words
}

/// Numbers, times, levels and outcomes differ from line to line, and are no names.
fn is_mark(word: &str) -> bool {
    let letters = word.chars().filter(|c| c.is_alphabetic()).count();
    letters == 0
        || (letters < 3 || word.ends_with("/s") || word.ends_with("s/it"))
            && word.starts_with(|c: char| c.is_ascii_digit())
        || outcome::is_pass(word)
        || outcome::is_failure(word)
        || word.eq_ignore_ascii_case("done")
        || formats::is_level(word)
}
