//! Picks the error out of ranked lines, with its causes, its location and the IDs of what failed.

mod candidates;
mod chain;
mod clues;
mod ids;
mod location;
mod message;
mod setting;
mod weights;
mod wording;

pub use clues::Clues;
pub use location::{location, spread_location};
pub use message::message;
pub use weights::WEIGHTS;

use candidates::{Candidate, Tells, candidates, likelihoods};

use crate::Location;
use crate::line::Role;
use crate::stream::{Position, Stream, failed_lines};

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

pub fn explain(streams: &[Stream], weights: &Clues) -> Explanation {
    let declared = ids::declared(streams);
    let candidates = candidates(streams, &declared, weights);
    let Some(best) = fittest(candidates.iter()) else { return Explanation::default() };
    let inner = |outer| fittest(candidates.iter().filter(|other| other.may_have_caused(outer)));
    let is_test =
        |other: &Candidate| streams[other.position.0].lines[other.position.1].role() == Role::FailedTest;
    // One test is no cause of another.
    let replaces = |inner: &&Candidate| {
        best.tells == Tells::That && inner.is_alarming || is_test(best) && is_test(inner)
    };
    let best = inner(best).filter(replaces).unwrap_or(best);
    let failure_ids = ids::failure_ids(streams, declared, best.position);
    let best = of_first_record(streams, &candidates, best, &failure_ids).unwrap_or(best);
    let mut explanation = explain_by(streams, best.position);
    if explanation.causes.is_empty() {
        let lines = &streams[best.position.0].lines;
        let error = explanation.error.clone().unwrap_or_default();
        let adds = |other: &&Candidate| {
            other.may_add_to(best, lines) && message::is_news(&message(lines, other.position.1), &error)
        };
        if let Some(inner) = inner(best) {
            explanation.add_cause(explain_by(streams, inner.position));
        } else if let Some(other) = fittest(candidates.iter().filter(adds)) {
            explanation.add_sentence(explain_by(streams, other.position));
        }
    }
    Explanation {
        is_stated: failed_lines(streams).any(|line| line.role().states_failure()),
        failure_ids,
        likelihoods: likelihoods(&candidates),
        ..explanation
    }
}

impl Explanation {
    /// A line that only says what failed was caused by the best of those that say more.
    fn add_cause(&mut self, inner: Self) {
        let error = self.error.get_or_insert_default();
        self.causes
            .extend(inner.error.into_iter().chain(inner.causes).filter(|cause| !error.contains(cause)));
        // A test's name is no error that has a cause, but only says where it arose.
        if self.role == Role::FailedTest && !self.causes.is_empty() {
            *error = message::joined(std::mem::take(error), &self.causes.remove(0));
        }
        self.location = inner.location.or(self.location.take());
        self.role = inner.role;
        self.sources.extend(inner.sources);
    }

    /// Adds what another line of the same report says, in the order in which they stand.
    fn add_sentence(&mut self, other: Self) {
        let mut parts = [(self.sources[0], self.error.take()), (other.sources[0], other.error)];
        parts.sort();
        let [first, second] = parts.map(|(_, text)| text.unwrap_or_default());
        self.error = Some(match () {
            () if first.contains(&second) => first,
            () if second.contains(&first) => second,
            () => message::joined(first, &second),
        });
        self.location = self.location.take().or(other.location);
    }
}

/// Returns the line that says why the first record failed, if `best` says that of a later one.
fn of_first_record<'a>(
    streams: &[Stream],
    candidates: &'a [Candidate],
    best: &Candidate,
    failure_ids: &[String],
) -> Option<&'a Candidate> {
    let line = |it: &Candidate| &streams[it.position.0].lines[it.position.1];
    let (first, later) = failure_ids.split_first()?;
    later.iter().find(|id| line(best).text.contains(*id))?;
    let earlier = candidates.iter().filter(|it| it.position < best.position && it.tells >= best.tells);
    fittest(earlier.filter(|it| line(it).text.contains(first)))
}

/// Of equals, the first is taken.
fn fittest<'a>(candidates: impl DoubleEndedIterator<Item = &'a Candidate>) -> Option<&'a Candidate> {
    candidates.rev().max_by(|a, b| a.fitness.total_cmp(&b.fitness))
}

/// Returns each line that could be picked, with the explanation that it would give.
pub fn alternatives(streams: &[Stream]) -> Vec<(Clues, Explanation)> {
    let failure_ids = ids::declared(streams);
    let candidates = candidates(streams, &failure_ids, &WEIGHTS).into_iter();
    candidates.map(|candidate| (candidate.clues, explain_by(streams, candidate.position))).collect()
}

fn explain_by(streams: &[Stream], (stream, picked): Position) -> Explanation {
    let lines = &streams[stream].lines;
    let mut chain = chain::chain(lines, picked);
    let location = chain.iter().rev().chain([&picked]).find_map(|&index| location(lines, index));
    chain.dedup_by_key(|&mut index| message(lines, index));
    let error = message::headline(lines, &chain);
    Explanation {
        error: Some(error),
        role: lines[picked].role(),
        causes: chain[1..].iter().map(|&index| message(lines, index)).collect(),
        location: location.cloned().or_else(|| spread_location(lines, picked)),
        sources: chain.into_iter().map(|index| (stream, index)).collect(),
        ..Explanation::default()
    }
}
