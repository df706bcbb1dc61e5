//! Splits a CI log into its steps, and weighs each by how likely it is to hold the failure.

use std::ops::Range;

use crate::line::{Line, Role};

/// What passed, or ran after the failure, seldom explains it.
const ASIDE: f32 = 0.12;
/// Failed steps after the first often fail only because it did.
const SECOND_FAILED: f32 = 0.7;

/// If no step is said to have failed, it is most likely the last.
const UNJUDGED: f32 = 0.4;

pub struct Step {
    pub lines: Range<usize>,
    pub weight: f32,
}

impl Step {
    pub fn has_failed(&self) -> bool {
        self.weight > ASIDE
    }
}

/// Returns steps that cover `lines`.
pub fn steps(lines: &[Line]) -> Vec<Step> {
    let (mut steps, mut covered, mut start, mut failed) = (Vec::new(), 0, 0, 0.0_f32);
    // An action of GitHub's that fails gives no exit code, but only an error of its own.
    let has_verdict = lines.iter().any(|line| line.role() == Role::StepFailed);
    let annotated_end =
        lines.iter().position(|line| !has_verdict && line.text.starts_with("##[error]")).map(|first| {
            let step = (first..lines.len()).take_while(|&index| lines[index].role() != Role::StepStart);
            step.last().unwrap_or(first)
        });
    for (index, line) in lines.iter().enumerate() {
        match if Some(index) == annotated_end { Role::StepFailed } else { line.role() } {
            Role::StepStart => start = index,
            Role::StepPassed => start = index + 1,
            Role::StepFailed => {
                let weight = if failed == 0.0 { 1.0 } else { SECOND_FAILED / failed.cbrt() };
                steps.push(Step { lines: covered..start, weight: ASIDE });
                steps.push(Step { lines: start..index + 1, weight });
                (covered, start, failed) = (index + 1, index + 1, failed + 1.0);
            }
            _ => {}
        }
    }
    if failed > 0.0 {
        steps.push(Step { lines: covered..lines.len(), weight: ASIDE });
    } else {
        let has_passed = lines[..start].last().is_some_and(|line| line.role() == Role::StepPassed);
        steps.push(Step { lines: 0..start, weight: if has_passed { ASIDE } else { UNJUDGED } });
        steps.push(Step { lines: start..lines.len(), weight: 1.0 });
    }
    steps
}
