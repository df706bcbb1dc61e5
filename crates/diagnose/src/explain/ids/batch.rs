//! Finds what failed in a program's own report of a batch.
//!
//! The error shows how the program names a record that failed: in the error's own line, or above it. The other
//! failures are then read in the same way.

use std::cmp::Reverse;

use super::roster::{Likeness, Roster};
use super::sentence::{Word, words};
use super::words::announces;
use super::{MOST_CALM_LINES, distinct, is_final};
use crate::explain::{chain, location};
use crate::formats::{self, name, outcome};
use crate::line::{Line, Role};
use crate::stream::{Position, Stream};

/// How far above an error the line that names its record may stand.
const HEADING_REACH: usize = 4;
/// How far above it a line that says that the record failed may stand.
const REPORT_REACH: usize = 12;
/// How far from the error a line with no word of trouble may tell of another failure.
const CALM_REACH: usize = 500;
/// A sentence names its record early.
const MOST_LEADING_WORDS: usize = 4;
/// How many of the last lines may sum a batch up.
const TALLY_REACH: usize = 12;

struct Batch<'a> {
    streams: &'a [Stream],
    stream: &'a Stream,
    lines: &'a [Line],
    error: usize,
    roster: Roster<'a>,
}

/// Returns the names of the records that failed, if `error` is about one.
pub fn in_batch(streams: &[Stream], (stream, error): Position) -> Vec<String> {
    let (stream, lines) = (&streams[stream], &streams[stream].lines[..]);
    // An error with a place of its own is about code.
    if lines[error].meaning.place.is_some() {
        return Vec::new();
    }
    let around = |error| Batch { streams, stream, lines, error, roster: Roster::around(lines, error) };
    // The line that names the record may leave the reason to those under it, or stand above a summary.
    let above = || {
        let batch = around(alarm_above(lines, error)?);
        if is_tally(&lines[error]) { batch.read() } else { batch.like_roster(Likeness::Placed) }
    };
    around(error).read().or_else(above).unwrap_or_default()
}

fn alarm_above(lines: &[Line], error: usize) -> Option<usize> {
    let is_alarm = |line: &Line| line.role().strength() > Role::Warning.strength() && is_final(line);
    let above = (0..chain::report_start(lines, error)?).rev().take(REPORT_REACH);
    above.take_while(|&index| !lines[index].role().closes_failure()).find(|&index| is_alarm(&lines[index]))
}

impl<'a> Batch<'a> {
    fn read(&self) -> Option<Vec<String>> {
        (self.like_roster(Likeness::Placed))
            .or_else(|| self.under_headings())
            .or_else(|| self.like_roster(Likeness::Akin))
            .or_else(|| self.by_sentence())
    }

    /// Reads the errors that have a name such as the calm lines have.
    fn like_roster(&self, least: Likeness) -> Option<Vec<String>> {
        let name = |index: usize| {
            let rated = self.candidates(index).filter_map(|word| Some((self.roster.likeness(&word)?, word)));
            let ((likeness, _), word) = rated.min_by_key(|(rating, _)| Reverse(*rating))?;
            let is_amid = || self.roster.goes_on_after(index) && word.is_set_off();
            (likeness >= least && (likeness > Likeness::Akin || is_amid())).then_some(word)
        };
        let first = name(self.error)?;
        Some(self.names(|index| {
            self.as_in(first, index).filter(|word| self.roster.likeness(word).is_some()).or_else(|| {
                (self.has_failed(index) && self.roster.is_beside(self.lines, index)).then(|| name(index))?
            })
        }))
    }

    /// Reads the errors that stand under a line with their record's name.
    fn under_headings(&self) -> Option<Vec<String>> {
        let (first, error) = (self.heading(self.error)?, &self.lines[self.error]);
        // Such a heading says by itself that its record failed.
        let is_heading_odd = !self.roster.has(&first) && error.indent() > 0;
        // A program's own name opens its calm lines too.
        let own_label = label(error).filter(|label| !first.before.starts_with(label));
        let names = self.names(|index| {
            let line = &self.lines[index];
            let is_like = line.role() == error.role() && self.has_failed(index)
                || own_label.is_some() && label(line) == own_label;
            let is_read = (is_like || is_heading_odd) && self.may_be_like_error(index);
            let word = is_read.then(|| self.heading(index))??;
            let has_failed = is_like || !self.roster.has(&word) && word.sequel() == first.sequel();
            (has_failed && word.opening() == first.opening()).then_some(word)
        });
        // The steps of a script stop at an error, and a batch goes on.
        (names.len() > 1 || self.roster.goes_on_after(self.error)).then_some(names)
    }

    fn heading(&self, index: usize) -> Option<Word<'a>> {
        self.lines[index].meaning.place.is_none().then_some(())?;
        let above = self.lines[..chain::report_start(self.lines, index)?].iter().rev().take(HEADING_REACH);
        let is_above = |line: &Line| line.indent() < self.lines[index].indent();
        let (line, word) = above.take_while(|line| line.role() != Role::Passed).find_map(|line| {
            let is_placed =
                |word: &Word| word.lead.is_none() && is_above(line) && self.roster.likeness(word).is_some();
            Some((line, words(line).into_iter().find(|word| self.roster.has(word) || is_placed(word))?))
        })?;
        (is_above(line) || announces(&[word.before, word.after].concat())).then_some(word)
    }

    /// Reads the errors whose sentence sets a word off, if the output shows that word to be a record's name.
    fn by_sentence(&self) -> Option<Vec<String>> {
        location(self.lines, self.error).is_none().then_some(())?;
        let words = || self.candidates(self.error).take(MOST_LEADING_WORDS);
        // What follows a word and a colon is a reason, which may be that a connection was refused.
        let is_in_reason = |word: &Word| word.lead.is_some() && word.before.contains(": ");
        let is_subject = |word: &Word| {
            word.is_joined() && word.after.starts_with(':')
                || (word.is_joined() || word.is_said_to_fail()) && !is_in_reason(word)
        };
        let first =
            (words().find(is_subject).or_else(|| words().find(Word::is_set_off))).filter(Word::is_set_off)?;
        let names = self.names(|index| self.as_in(first, index));
        // An error's code has no joint, and no small letter.
        let is_joined =
            first.is_joined() && !first.text.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit());
        // Any program may put its own name before a colon, and so two programs look like two records.
        let is_told = !first.before.is_empty() || first.is_said_to_fail();
        let are_alike = is_told || names.iter().all(|other| name::is_akin(other, first.text));
        let is_amid = self.roster.goes_on_after(self.error);
        let has_tally =
            || self.streams.iter().any(|stream| stream.lines.iter().rev().take(TALLY_REACH).any(is_tally));
        let is_batch = match names.len() {
            _ if self.lines[self.error].role() == Role::Warning => has_tally(),
            1 => {
                name::is_serial(first.text) || is_joined && (is_amid || has_tally()) || is_amid && has_tally()
            }
            _ => (is_joined || is_told) && are_alike || is_amid || has_tally(),
        };
        is_batch.then_some(names)
    }

    /// Returns the name in line `index`, if that tells of a failure as the line of `first` does.
    fn as_in(&self, first: Word, index: usize) -> Option<Word<'a>> {
        self.may_be_like_error(index).then_some(())?;
        let word = self.candidates(index).find(|word| word.stands_as(&first))?;
        let opens_failure = || {
            let is_marked = !word.before.is_empty() || self.lines[index].indent() > 0;
            !self.roster.has_opening_of(&word)
                && (is_marked || name::is_identifier(word.text) && name::is_akin(word.text, first.text))
        };
        let is_odd = || !self.roster.has(&word) && !outcome::is_pass(word.sequel());
        // In a row with an outcome, the word after the name may be any other column.
        let has_same_verb = word.sequel() == first.sequel() && self.lines[self.error].meaning.id.is_none();
        (self.has_failed(index) || is_odd() && (has_same_verb || opens_failure())).then_some(word)
    }

    /// Returns the words of line `index` that could be its record's name.
    fn candidates(&self, index: usize) -> impl Iterator<Item = Word<'a>> {
        let line = &self.lines[index];
        let words = if line.meaning.place.is_none() { words(line) } else { Vec::new() };
        let own_name = usize::from(formats::is_from_utility(&line.text));
        words.into_iter().skip(own_name).filter(|word| word.may_be_name() && !self.roster.is_fixed(word))
    }

    fn may_be_like_error(&self, index: usize) -> bool {
        let line = &self.lines[index];
        // A document's fields stand in one order, however its record fared.
        let is_document = line.text.starts_with('{') || name::class_length(&line.text).is_some();
        let is_prose = matches!(line.role(), Role::Plain | Role::Suspect) && !is_document;
        (line.role().states_failure() || is_prose || line.role() == self.lines[self.error].role())
            && line.indent() == self.lines[self.error].indent()
            && is_final(line)
    }

    fn has_failed(&self, index: usize) -> bool {
        let (line, role) = (&self.lines[index], self.lines[self.error].role());
        index == self.error
            || (line.role().states_failure() || line.role() == role && role != Role::Plain)
                && line.role() != Role::Verdict
                && is_final(line)
                && formats::failure_count(&line.text).is_none()
    }

    /// Returns the names that `name` finds in the lines that may tell of a failure.
    fn names(&self, name: impl Fn(usize) -> Option<Word<'a>>) -> Vec<String> {
        let is_read = |&index: &usize| {
            self.stream.scores[index].in_failed_step
                && (index.abs_diff(self.error) < CALM_REACH || self.lines[index].role().strength() > 0.0)
        };
        distinct(
            (0..self.lines.len())
                .filter(is_read)
                .take(MOST_CALM_LINES)
                .filter_map(name)
                .map(|word| word.text),
        )
    }
}

fn label(line: &Line) -> Option<&str> {
    Some(formats::body(&line.text).split_once(':')?.0)
}

/// Tells whether `line` counts records beside their outcome, as `2 of 9 failed` and `7/9 succeeded` do.
fn is_tally(line: &Line) -> bool {
    let words =
        || formats::body(&line.text).split([' ', '/', ',', '(', ')', '=']).filter(|word| !word.is_empty());
    words().filter(|word| word.parse::<u32>().is_ok()).count() > 1
        && words().any(|word| outcome::is_pass(word) || word.starts_with("fail") || word == "processed")
        && (!line.role().is_error() || line.text.contains(" of "))
}
