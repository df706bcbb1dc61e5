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
    pub fn new(scanner: Scanner) -> Self {
        let secrets = scanner.secrets().clone();
        let (text, total_bytes) = scanner.finish();
        let lines = read::lines(&secrets.mask_values(&unwrap(&text)), &secrets);
        Self { scores: rank::scores(&lines), lines, total_bytes }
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
