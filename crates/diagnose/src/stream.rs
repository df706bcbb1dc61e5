//! One stream of output, read and ranked.

use crate::line::Line;
use crate::rank::{self, Score};
use crate::{Scanner, read};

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

    pub fn lines_of_failed_steps(&self) -> impl Iterator<Item = &Line> {
        self.lines.iter().zip(&self.scores).filter(|(_, score)| score.in_failed_step).map(|(line, _)| line)
    }
}
