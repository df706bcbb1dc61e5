//! Passes each line's score on to the lines around it.
//!
//! A score wears off as it passes lines of worth, so it reaches across library frames and noise.

use crate::line::{Line, Role};

/// The share of a score that the next line gets: after an error or a heading, and after anything else.
const AFTER_FAILURE: f32 = 0.9;
const AFTER_OTHER: f32 = 0.6;
const BEFORE: f32 = 0.75;
/// The share that one line of full worth uses up.
const WEAR_AFTER: f32 = 0.16;
const WEAR_BEFORE: f32 = 0.3;
const WEAR_IN_TRACE: f32 = 0.12;
/// Even a worthless line wears a score as much as one of this worth.
const LEAST_WEAR: f32 = 0.15;

/// How much a line tells when it is shown only for its neighbour's sake.
pub fn worth(line: &Line) -> f32 {
    match line.role() {
        Role::Noise | Role::TestStart | Role::StepPassed | Role::StepFailed => 0.05,
        Role::Passed | Role::Excuse => 0.1,
        Role::Frame if line.own_location().is_none() => 0.12,
        Role::Source => 0.5,
        Role::Frame => 0.6,
        Role::Warning => 0.7,
        _ => 1.0,
    }
}

/// Returns what each line gets from the `own` scores of the others.
pub fn scores(lines: &[Line], own: &[f32], worths: &[f32]) -> Vec<f32> {
    let from_below = from_below(lines, own, worths);
    from_above(lines, own, worths).zip(from_below).map(|(above, below)| above.max(below)).collect()
}

fn from_above(lines: &[Line], own: &[f32], worths: &[f32]) -> impl Iterator<Item = f32> {
    // The first place in the user's code is wanted however far below its error it stands.
    let (mut carried, mut for_place) = (0.0_f32, 0.0_f32);
    lines.iter().zip(own).zip(worths).map(move |((line, own), worth)| {
        if line.role().closes_failure() {
            (carried, for_place) = (carried / 2.0, for_place / 2.0);
        }
        let mut score = carried * worth;
        if line.own_location().is_some() && line.role() != Role::Warning {
            score = score.max(for_place);
            for_place *= 0.4;
        }
        let is_heading = line.role().opens_failure() || line.text.ends_with(':');
        let passed_on = own * if is_heading { AFTER_FAILURE } else { AFTER_OTHER };
        carried = passed_on.max(carried * (1.0 - WEAR_AFTER * worth.max(LEAST_WEAR)));
        for_place = 0.97 * passed_on.max(for_place);
        score
    })
}

fn from_below(lines: &[Line], own: &[f32], worths: &[f32]) -> Vec<f32> {
    let mut scores = vec![0.0; lines.len()];
    let (mut carried, mut in_trace) = (0.0_f32, false);
    for (index, line) in lines.iter().enumerate().rev() {
        let quotes_library =
            in_trace && line.role() == Role::Source && lines[..index].last().is_some_and(Line::names_library);
        let worth = match line.own_location() {
            Some(_) => 1.1,
            None if quotes_library => 0.1,
            None => worths[index],
        };
        scores[index] = carried * worth;
        carried *= 1.0 - if in_trace { WEAR_IN_TRACE } else { WEAR_BEFORE } * worth.max(LEAST_WEAR);
        carried = carried.max(own[index] * BEFORE);
        in_trace = line.role() == Role::Raised || in_trace && line.role() != Role::TraceStart;
    }
    scores
}
