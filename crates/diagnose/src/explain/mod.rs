//! Picks the error out of ranked lines, with its causes, its location and the IDs of what failed.

mod chain;
pub mod clues;
mod ids;
mod location;
mod message;
mod weights;

pub use location::location;
pub use message::message;

use clues::{Candidate, Tells};

use crate::Location;
use crate::line::Role;
use crate::stream::{Position, Stream};

/// How many lines the report of one failure is taken to span at most.
const REPORT_LINES: usize = 120;

#[derive(Debug, Default)]
pub struct Explanation {
    pub error: Option<String>,
    /// The output says that something failed. Otherwise `error` is a guess.
    pub is_stated: bool,
    /// The role of the line that says most about the failure.
    pub role: Role,
    pub causes: Vec<String>,
    pub location: Option<Location>,
    pub failure_ids: Vec<String>,
    /// The lines that `error` and `causes` were taken from.
    pub sources: Vec<Position>,
    /// The lines that could be the error, each with its chance.
    pub likelihoods: Vec<(Position, f32)>,
}

pub fn explain(streams: &[Stream]) -> Explanation {
    let failure_ids = ids::declared(streams);
    let candidates = clues::candidates(streams, &failure_ids);
    let Some(best) = fittest(candidates.iter()) else { return Explanation::default() };
    let is_stated =
        streams.iter().flat_map(Stream::lines_of_failed_steps).any(|line| line.role().states_failure());
    let inner = |outer| fittest(candidates.iter().filter(|other| other.may_have_caused(outer)));
    let best = inner(best).filter(|inner| best.tells == Tells::That && inner.is_alarming).unwrap_or(best);
    let mut explanation = Explanation { is_stated, ..explain_by(streams, best.position, failure_ids) };
    // A line that only says what failed was caused by the best of those that say more.
    if explanation.causes.is_empty()
        && let Some(inner) = inner(best)
    {
        let inner = explain_by(streams, inner.position, Vec::new());
        let error = explanation.error.get_or_insert_default();
        explanation
            .causes
            .extend(inner.error.into_iter().chain(inner.causes).filter(|cause| !error.contains(cause)));
        // A test's name is no error that has a cause, but only says where it arose.
        if explanation.role == Role::FailedTest && !explanation.causes.is_empty() {
            *error = message::joined(std::mem::take(error), &explanation.causes.remove(0));
        }
        explanation.location = inner.location.or(explanation.location);
        explanation.role = inner.role;
        explanation.sources.extend(inner.sources);
    }
    explanation.likelihoods = clues::likelihoods(&candidates);
    explanation
}

/// Of equals, the first is taken.
fn fittest<'a>(candidates: impl DoubleEndedIterator<Item = &'a Candidate>) -> Option<&'a Candidate> {
    candidates.rev().max_by(|a, b| a.fitness().total_cmp(&b.fitness()))
}

/// Returns each line that could be picked, with the explanation that it would give.
pub fn alternatives(streams: &[Stream]) -> Vec<(clues::Clues, Explanation)> {
    let failure_ids = ids::declared(streams);
    let candidates = clues::candidates(streams, &failure_ids).into_iter();
    candidates
        .map(|candidate| (candidate.clues, explain_by(streams, candidate.position, Vec::new())))
        .collect()
}

fn explain_by(streams: &[Stream], (stream, picked): Position, mut failure_ids: Vec<String>) -> Explanation {
    let lines = &streams[stream].lines;
    let mut chain = chain::chain(lines, picked);
    chain.dedup_by_key(|&mut index| message(lines, index));
    let location = chain.iter().rev().chain([&picked]).find_map(|&index| location(lines, index));
    let error = message::headline(lines, &chain);
    if failure_ids.is_empty() {
        failure_ids = ids::mentioned(&lines[picked..], streams);
    }
    Explanation {
        error: Some(error),
        role: lines[picked].role(),
        causes: chain[1..].iter().map(|&index| message(lines, index)).collect(),
        location: location.cloned(),
        failure_ids,
        sources: chain.into_iter().map(|index| (stream, index)).collect(),
        ..Explanation::default()
    }
}
