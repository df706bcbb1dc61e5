//! One stream of output, read and ranked.

use crate::line::{Line, Role};
use crate::rank::{self, Score};
use crate::{Scanner, read};

/// A stream's number and a line's index in it.
pub type Position = (usize, usize);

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
        let lines = read::lines(&secrets.mask_values(&text), &secrets);
        Self { scores: rank::scores(&lines), lines, total_bytes }
    }

    /// Takes the lines that are `known` from an earlier run for no sign of failure, and ranks all of them again.
    pub fn pass_over(&mut self, known: &[bool]) {
        for (line, _) in self.lines.iter_mut().zip(known).filter(|(_, is_known)| **is_known) {
            line.meaning.id = None;
            line.meaning.role = match line.role() {
                // The report under it is no longer that of a failure.
                Role::FailedTest => Role::Excuse,
                role if role.strength() > 0.0 || role == Role::Plain => Role::Noise,
                role => role,
            };
        }
        self.scores = rank::scores(&self.lines);
    }

    pub fn lines_of_failed_steps(&self) -> impl DoubleEndedIterator<Item = &Line> {
        self.lines.iter().zip(&self.scores).filter(|(_, score)| score.in_failed_step).map(|(line, _)| line)
    }
}
