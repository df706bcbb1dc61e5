//! Scores each line by how much someone who has to fix the failure needs it.
//!
//! A line earns its score in one of three ways: by its own role, by standing near a line that does, or
//! by being among the last things that the failed step printed. The weights are round on purpose: check any
//! change to them with the `evaluate_diagnose` example.

mod neighbours;
mod novelty;
mod steps;

use crate::line::{Line, Role};

/// What the last line of a step scores, whatever it says, and after how many lines that is halved.
const CLOSING: f32 = 0.7;
const CLOSING_HALF: f32 = 7.0;
/// What any line scores, so that spare room goes to something.
const BASELINE: f32 = 0.03;
/// The share that a line's other reasons add to its best one.
const OTHER_REASONS: f32 = 0.25;
/// Failures with fewer lines of substance between them are one burst.
const BURST_GAP: f32 = 30.0;

/// How much a line is needed. Most scores lie between 0 and 1.
#[derive(Debug, Clone, Copy)]
pub struct Score {
    /// For what it says itself.
    pub own: f32,
    /// With what it adds to the lines around it.
    pub total: f32,
    pub in_failed_step: bool,
    /// How likely its step is to hold the failure.
    pub step_weight: f32,
}

pub fn scores(lines: &[Line]) -> Vec<Score> {
    let mut scores = Vec::with_capacity(lines.len());
    for step in steps::steps(lines) {
        let lines = &lines[step.lines.clone()];
        let novelty = novelty::of(lines);
        let worths: Vec<f32> = lines
            .iter()
            .zip(&novelty)
            .map(|(line, novelty)| neighbours::worth(line) * novelty.sqrt())
            .collect();
        let distances = distances_to_end(lines, &novelty);
        let own = own_scores(lines, &novelty, &distances);
        let borrowed = neighbours::scores(lines, &own, &worths);
        scores.extend(lines.iter().enumerate().map(|(index, line)| {
            let closing = CLOSING * fading(distances[index], CLOSING_HALF, 0.0) * worths[index];
            // These two say which command failed.
            let baseline = match line.role() {
                Role::StepFailed => 0.5,
                Role::StepStart => 0.3,
                _ => BASELINE * novelty[index] * worths[index],
            };
            let reasons = [own[index], borrowed[index], closing, baseline];
            let (best, sum) = (reasons.into_iter().fold(0.0, f32::max), reasons.into_iter().sum::<f32>());
            let total = best + OTHER_REASONS * (sum - best);
            Score {
                own: step.weight * own[index],
                total: step.weight * total,
                in_failed_step: step.has_failed(),
                step_weight: step.weight,
            }
        }));
    }
    scores
}

/// Falls from 1 towards `floor`, and is halfway there at `half`.
fn fading(distance: f32, half: f32, floor: f32) -> f32 {
    floor + (1.0 - floor) * half / (half + distance)
}

/// Returns how many lines of substance follow each line.
fn distances_to_end(lines: &[Line], novelty: &[f32]) -> Vec<f32> {
    let mut distances = vec![0.0; lines.len()];
    let mut distance = 0.0;
    for (index, line) in lines.iter().enumerate().rev() {
        distances[index] = distance;
        distance += neighbours::worth(line) * novelty[index].max(0.3);
    }
    distances
}

fn own_scores(lines: &[Line], novelty: &[f32], distances: &[f32]) -> Vec<f32> {
    let score = |(index, line): (usize, &Line)| {
        // A line that only hints at trouble matters far more near the end.
        let position = if line.role().opens_failure() { 1.0 } else { fading(distances[index], 40.0, 0.4) };
        strength(line) * novelty[index] * position
    };
    let mut scores: Vec<f32> = lines.iter().enumerate().map(score).collect();
    discount_survived(lines, &mut scores);

    // The first failure of a burst tends to cause the rest, and the last burst to be the fatal one.
    let failures: Vec<usize> =
        (0..lines.len()).filter(|&index| lines[index].role().opens_failure()).collect();
    let mut overall_turn = 0.0;
    for burst in failures.chunk_by(|&earlier, &later| distances[earlier] - distances[later] < BURST_GAP) {
        let recency = fading(distances[burst[burst.len() - 1]], 60.0, 0.7);
        let (mut test_turn, mut error_turn) = (0.0, 0.0);
        for &index in burst {
            let turn = if lines[index].role() == Role::FailedTest { &mut test_turn } else { &mut error_turn };
            scores[index] *= recency * fading(*turn, 3.0, 0.45) * fading(overall_turn, 3.0, 0.85);
            *turn += novelty[index];
            overall_turn += novelty[index];
        }
    }
    // Outside a test run, an exception ends its program unless it was caught, so the last one counts most.
    if let Some(&last) = failures.last().filter(|&&last| lines[last].role() == Role::Raised)
        && failures.iter().all(|&index| lines[index].role() != Role::FailedTest)
    {
        scores[last] = scores[last].max(1.1);
    }
    scores
}

/// Returns the strength of a line's role, and more if it is red or points into the user's code.
fn strength(line: &Line) -> f32 {
    let strength = line.role().strength();
    let is_telling_in_red =
        !matches!(line.role(), Role::Noise | Role::Passed | Role::Source | Role::Frame | Role::StepFailed);
    let red = if line.is_red && is_telling_in_red { 0.3 * (1.2 - strength) } else { 0.0 };
    let located = if line.own_location().is_some() && strength > 0.0 { 0.15 } else { 0.0 };
    strength + red + located
}

/// Tests provoke errors on purpose: one that only a passing test follows is seldom the failure.
fn discount_survived(lines: &[Line], scores: &mut [f32]) {
    let (mut start, mut holds_failed_test) = (0, false);
    for (index, line) in lines.iter().enumerate() {
        holds_failed_test |= line.tells_of_failed_test() || line.role() == Role::Verdict;
        if line.role() == Role::Passed {
            if !holds_failed_test {
                scores[start..index].iter_mut().for_each(|score| *score *= 0.5);
            }
            (start, holds_failed_test) = (index, false);
        }
    }
}
