//! Fits the weights by which the error is picked, and prints `src/explain/weights.rs`.
//!
//! ```text
//! cargo run --release -p unstall-diagnose --example fit_diagnose -- FOLDER...
//! ```
//!
//! It maximises the chance that a softmax over a case's candidates gives to the right ones. Held-out cases are
//! not read. On stderr it says how well each corpus does when its projects are left out of the fit, in turn.

#[allow(dead_code, reason = "the evaluation uses the rest")]
mod corpus;

use std::path::Path;

use anyhow::{Context, Result};
use unstall_diagnose::Budget;

const FOLDS: u64 = 8;
const STEPS: usize = 1200;
const STEP_SIZE: f32 = 1.0;
/// How hard weights are pulled towards their priors, against the mean loss of a case.
const SHRINKAGE: f32 = 0.002;

/// What is known of the clues that the corpora have too few cases of. All others start at 0.
#[rustfmt::skip]
const PRIORS: [(&str, f32); 19] = [
    ("own score", 1.0), ("step", 1.0), ("a runner's limit", 15.0), ("ended a thread", 2.0), ("passed on", -2.0), ("overcome", -2.0),
    ("a count", -1.0), ("code", -2.0), ("no alarm", -1.0), ("survived", -1.0), ("reason", 1.0), ("death", 1.0),
    ("very long", -1.0), ("outside the failed tests", -1.0), ("last words", 4.0), ("captured", -3.0), ("in a later test", -2.5), ("names a failed test", 2.0),
    ("outside an explained test", -2.5),
];

struct Sample {
    corpus: usize,
    fold: u64,
    /// A project with many cases counts for more than one with few, but less than in proportion.
    weight: f32,
    /// The clues of each candidate, and whether it is right.
    candidates: Vec<(Vec<f32>, bool)>,
}

fn main() -> Result<()> {
    let folders: Vec<String> = std::env::args().skip(1).collect();
    let (mut samples, mut names) = (Vec::new(), None);
    for (corpus, folder) in folders.iter().map(Path::new).enumerate() {
        let cases = corpus::cases(folder)?;
        for case in cases.iter().filter(|case| !case.is_held_out()) {
            let alternatives = case.findings(folder)?.alternatives();
            names = names.or_else(|| Some(alternatives.first()?.clues.clone()));
            // The right words with the right place beat the right words alone.
            let grade = |diagnosis| {
                u8::from(case.has_error(diagnosis))
                    * (1 + u8::from(case.has_location(diagnosis) == Some(true)))
            };
            let best = alternatives
                .iter()
                .map(|alternative| grade(&alternative.diagnosis))
                .max()
                .unwrap_or(0)
                .max(1);
            let candidates = alternatives.iter().map(|alternative| {
                (alternative.clues.iter().map(|clue| clue.1).collect(), grade(&alternative.diagnosis) == best)
            });
            let count = cases.iter().filter(|other| other.project() == case.project()).count();
            samples.push(Sample {
                corpus,
                fold: fold(case),
                weight: (count as f32).sqrt().recip(),
                candidates: candidates.collect(),
            });
        }
    }
    // Each corpus counts the same, so that many short cases do not drown the long ones.
    for corpus in 0..folders.len() {
        let total: f32 =
            samples.iter().filter(|sample| sample.corpus == corpus).map(|sample| sample.weight).sum();
        samples.iter_mut().filter(|sample| sample.corpus == corpus).for_each(|sample| sample.weight /= total);
    }
    let names = names.context("usage: fit_diagnose FOLDER...")?;

    let prior = |name| PRIORS.iter().find(|prior| prior.0 == name).map_or(0.0, |prior| prior.1);
    let priors: Vec<f32> = names.iter().map(|&(name, _)| prior(name)).collect();
    let without =
        |fold| fit(&samples.iter().filter(|sample| sample.fold != fold).collect::<Vec<_>>(), &priors);
    let by_fold: Vec<_> = (0..FOLDS).map(without).collect();
    for (corpus, folder) in folders.iter().enumerate() {
        let own = || samples.iter().filter(|sample| sample.corpus == corpus);
        let mut hits = 0;
        for case in corpus::cases(Path::new(folder))?.iter().filter(|case| !case.is_held_out()) {
            let findings = case.findings(Path::new(folder))?.weighed_by(&by_fold[fold(case) as usize]);
            hits += u32::from(case.has_error(&findings.diagnosis(Budget::DEFAULT)));
        }
        let reachable = own().filter(|sample| sample.is_reachable()).count();
        eprintln!(
            "{folder}: {hits} of {} cross-validated, and {reachable} have a right candidate",
            own().count()
        );
    }

    println!("//! The weight of each clue. The `fit_diagnose` example prints this file.\n");
    println!("pub const WEIGHTS: [(&str, f32); {}] = [", names.len());
    for ((name, _), weight) in names.iter().zip(without(FOLDS)) {
        println!("    ({name:?}, {weight:.2}),");
    }
    println!("];");
    Ok(())
}

fn fold(case: &corpus::Case) -> u64 {
    xxhash_rust::xxh3::xxh3_64(case.project().as_bytes()) % FOLDS
}

fn fit(samples: &[&Sample], priors: &[f32]) -> Vec<f32> {
    let samples: Vec<_> = samples.iter().filter(|sample| sample.is_reachable()).collect();
    let total: f32 = samples.iter().map(|sample| sample.weight).sum();
    let mut weights = priors.to_vec();
    for _ in 0..STEPS {
        let mut slopes: Vec<f32> =
            weights.iter().zip(priors).map(|(weight, prior)| SHRINKAGE * (prior - weight)).collect();
        for sample in &samples {
            let odds: Vec<f32> = sample.fitness(&weights).map(f32::exp).collect();
            let right: f32 = odds
                .iter()
                .zip(&sample.candidates)
                .filter(|(_, candidate)| candidate.1)
                .map(|(odds, _)| odds)
                .sum();
            let all: f32 = odds.iter().sum();
            for (odds, (clues, is_right)) in odds.iter().zip(&sample.candidates) {
                let pull = (f32::from(*is_right) * odds / right - odds / all) * sample.weight / total;
                slopes.iter_mut().zip(clues).for_each(|(slope, clue)| *slope += pull * clue);
            }
        }
        weights.iter_mut().zip(slopes).for_each(|(weight, slope)| *weight += STEP_SIZE * slope);
    }
    weights
}

impl Sample {
    fn fitness(&self, weights: &[f32]) -> impl Iterator<Item = f32> {
        self.candidates
            .iter()
            .map(move |(clues, _)| clues.iter().zip(weights).map(|(clue, weight)| clue * weight).sum())
    }

    fn is_reachable(&self) -> bool {
        self.candidates.iter().any(|candidate| candidate.1)
    }
}
