//! One stream of output, read and ranked.

use crate::line::{Line, Role};
use crate::rank::{self, Score};
use crate::text::unwrap::unwrap;
use crate::{Scanner, read};

/// A stream's number and a line's index in it.
pub type Position = (usize, usize);

/// Returns the lines of the steps that failed.
pub fn failed_lines(streams: &[Stream]) -> impl DoubleEndedIterator<Item = &Line> {
    let lines = streams.iter().flat_map(|stream| stream.lines.iter().zip(&stream.scores));
    lines.filter(|(_, score)| score.in_failed_step).map(|(line, _)| line)
}

#[derive(Debug)]
pub struct Stream {
    pub lines: Vec<Line>,
    /// One for each line.
    pub scores: Vec<Score>,
    pub total_bytes: u64,
}

impl Stream {
    /// Reads a command's two streams.
    pub fn both(scanners: [Scanner; 2]) -> [Self; 2] {
        let texts = scanners.map(|scanner| (scanner.secrets().clone(), scanner.finish()));
        let read = |reads_records| {
            texts.each_ref().map(|(secrets, (text, total_bytes))| {
                let (lines, has_records) =
                    read::lines(&secrets.mask_values(&unwrap(text)), secrets, reads_records);
                (Self { scores: rank::scores(&lines), lines, total_bytes: *total_bytes }, has_records)
            })
        };
        let plain = read(false);
        // Beside a crash or a failed test, a table or a list of objects is most likely data that was printed.
        let is_about_code = |line: &Line| line.meaning.place.is_some() && line.role() != Role::Verdict;
        let points_at_code = || plain.iter().flat_map(|(stream, _)| &stream.lines).any(is_about_code);
        let is_report = plain.iter().any(|(_, has_records)| *has_records) && !points_at_code();
        if is_report { read(true) } else { plain }.map(|(stream, _)| stream)
    }

    /// Takes the lines that are `known` from an earlier run for no sign of failure, and ranks all of them again.
    pub fn pass_over(&mut self, known: &[bool]) {
        let (mut is_under_known, mut is_under_new) = (false, false);
        for (line, &is_known) in self.lines.iter_mut().zip(known) {
            let role = line.role();
            if !matches!(role, Role::Frame | Role::Source | Role::Noise) {
                is_under_known = is_known && role.strength() > 0.0;
            }
            let goes_on = !line.follows_blank && (role.is_free_text() || role == Role::Detail);
            is_under_new = !is_known && role.is_reason() || is_under_new && goes_on;
            match role {
                // A new error may well go on in the same words as an old one.
                _ if !is_known || is_under_new => {}
                // The report under it is no longer that of a failure.
                Role::FailedTest => line.meaning = Role::Excuse.into(),
                // A new error may well pass through the same frames as an old one.
                Role::Frame if !is_under_known => {}
                Role::Plain | Role::Frame => line.meaning = Role::Noise.into(),
                _ if role.strength() > 0.0 => line.meaning = Role::Noise.into(),
                _ => {}
            }
        }
        self.scores = rank::scores(&self.lines);
    }
}
