//! Finds the lines under an error that its message goes on in.

use super::wrap::{is_wrapped, starts_with_level};
use super::{ENOUGH_BYTES, REACH, is_prose, is_sentence_start, joined, words};
use crate::formats::phrases::{self, Phrase};
use crate::line::{Line, Role};

/// How many lines are looked at, as a diff may have many that did not change, and how many are taken.
const DIFF_REACH: usize = 40;
const MOST_LINES: usize = 5;

pub struct Message<'a> {
    lines: &'a [Line],
    first: usize,
    pub text: String,
    /// The index of the line after it.
    pub end: usize,
    taken: usize,
}

/// What a line is to the message above it.
enum Part {
    /// The rest of a sentence.
    Rest,
    /// Something more that is said.
    More,
    /// Nothing, but a later line may be.
    Aside,
    /// Its end.
    Other,
}

/// Returns the message that starts on line `first`.
pub fn gather(lines: &[Line], first: usize) -> Message<'_> {
    let mut message = Message { lines, first, text: words(&lines[first]), end: first + 1, taken: 0 };
    if let Some(text) = message.in_fields() {
        return Message { text, ..message };
    }
    for (at, line) in lines.iter().enumerate().skip(first + 1).take(DIFF_REACH) {
        // YAML, as in TAP, announces a text of several lines with `|-`.
        message.text.truncate(message.text.trim_end_matches("|-").trim_end().len());
        message.text = match message.part(at) {
            Part::Aside => continue,
            Part::Other => break,
            _ if message.taken == MOST_LINES || message.text.ends_with(&words(line)) => break,
            Part::Rest => format!("{} {}", message.text, words(line)).trim_start().to_owned(),
            Part::More => joined(message.text, &words(line)),
        };
        (message.taken, message.end) = (message.taken + 1, at + 1);
    }
    message
}

impl Message<'_> {
    /// An error that is a document says what is wrong in its `message` or else, as in Rust's `{:#?}`, in its texts.
    fn in_fields(&self) -> Option<String> {
        let name = self.text.strip_suffix(['[', '{', '('])?.trim_end_matches(['[', '{', '(', ' ', ':']);
        let (first, below) = (&self.lines[self.first], self.lines[self.end..].iter().take(REACH));
        let value = |line: &Line| {
            let rest = line.text.trim_start_matches([' ', '"']).strip_prefix("message")?;
            Some(rest.trim_start_matches('"').strip_prefix(": ")?.trim_end_matches(',').to_owned())
        };
        let fields =
            below.clone().take_while(|line| first.role().states_failure() && line.indent() > first.indent());
        let texts = fields.filter_map(|line| Some(line.text.strip_suffix("\",")?.split_once('"')?.1));
        let said = below.filter_map(value).next().unwrap_or_else(|| texts.collect::<Vec<_>>().join(": "));
        (!said.is_empty()).then(|| format!("{name}: {said}"))
    }

    fn part(&self, at: usize) -> Part {
        let (first, next) = (&self.lines[self.first], &self.lines[at]);
        let is_under_test = first.role() == Role::FailedTest && at == self.first + 1;
        let belongs = match next.role() {
            Role::Noise | Role::Source => return Part::Aside,
            Role::Change if self.has_value_of(next) => return Part::Aside,
            // Perl says where a test failed before it says why.
            Role::Frame if is_under_test && first.text.starts_with('#') => return Part::Aside,
            Role::Frame | Role::TraceStart | Role::Chain | Role::Cause | Role::Command | Role::FailedTest => {
                false
            }
            role if role.closes_failure() || role != Role::Change && at > self.first + REACH => false,
            _ if self.announces_more() => return Part::Rest,
            _ if self.text.len() > ENOUGH_BYTES => false,
            Role::Change => first.role() != Role::Change,
            Role::Error
                if at == self.end && next.text.starts_with('[') && is_wrapped(self.lines, self.first, at) =>
            {
                return Part::Rest;
            }
            Role::Detail if &*next.text == "E" && !self.text.contains("assert ") => return Part::Aside,
            // pytest marks each line of a message, and what follows a plain `assert` only explains it.
            Role::Detail if next.text.starts_with("E ") && !self.text.contains("assert ") => {
                !phrases::of(&next.text).has(Phrase::Advice)
            }
            Role::Detail
                if next.is_rewritten && first.meaning.message.is_some() && is_prose(&words(next)) =>
            {
                true
            }
            Role::Detail => {
                let text = next.text.trim_start_matches([' ', '\t', '#', '"']);
                text.starts_with(char::is_alphabetic)
                    && (text.contains(": ")
                        || text.ends_with(':')
                        || text.starts_with("Received ")
                        || !self.text.contains(' '))
                    || text.starts_with('$')
            }
            Role::Plain | Role::Suspect | Role::Complaint if self.is_next(at) => {
                if is_wrapped(self.lines, self.first, at) {
                    return Part::Rest;
                }
                self.goes_on_in(at)
            }
            // A test's name is followed by what went wrong.
            role => is_under_test && role.opens_failure(),
        };
        if belongs { Part::More } else { Part::Other }
    }

    fn has_value_of(&self, change: &Line) -> bool {
        let value = change.text.trim_matches([' ', '+', '-']);
        self.lines[self.first..self.end]
            .iter()
            .any(|line| line.role() != Role::Change && line.text.contains(value))
    }

    /// Tells whether nothing but a test's place or an empty row of a box stands between the message and line `at`.
    fn is_next(&self, at: usize) -> bool {
        self.lines[self.end..at].iter().all(|line| line.role() == Role::Frame || line.text.trim() == "│")
    }

    fn announces_more(&self) -> bool {
        let last = &self.lines[self.end - 1];
        // A heading may have another under it.
        let is_title = last.text.starts_with("> ") && last.text.matches(' ').count() == 1;
        self.text.is_empty()
            || self.text.ends_with(':')
            || self.text.ends_with(" but was")
            || self.lines[self.first].role() == Role::Heading
                && (self.taken == 0 || self.taken == 1 && is_title)
    }

    /// Tells whether the free text on line `at` says more of the same error.
    fn goes_on_in(&self, at: usize) -> bool {
        let (first, next, below) = (&self.lines[self.first], &self.lines[at], self.lines.get(at + 1));
        let is_indented = |line: &Line| {
            line.role().is_free_text()
                && line.indent() > first.indent()
                && is_prose(&line.text)
                && !starts_with_level(&line.text)
                && !phrases::of(&line.text).has(Phrase::Advice)
        };
        // As in `Expecting:`, a value, `to contain:` and another.
        let is_value = |line: &Line| line.indent() > next.indent();
        let is_label = self.taken > 0
            && next.text.trim_start().starts_with(char::is_lowercase)
            && is_value(&self.lines[at - 1])
            && below.is_some_and(is_value);
        let is_by_role = match first.role() {
            // An exception may name a field on a line of its own, above what is wrong with it.
            Role::Raised => below.is_some_and(is_indented),
            Role::Heading => below.is_some_and(|line| line.role() == Role::Detail && !line.follows_blank),
            // A message in a document may have several sentences, each on its line.
            Role::Error => {
                first.is_rewritten
                    && next.is_rewritten
                    && self.text.ends_with('.')
                    && next.text.ends_with('.')
                    && is_sentence_start(next)
            }
            Role::FailedTest => {
                self.taken == 0 && is_sentence_start(next) || phrases::of(&next.text).has(Phrase::Comparison)
            }
            _ => false,
        };
        is_indented(next) || !next.follows_blank && (is_label || is_by_role)
    }
}
