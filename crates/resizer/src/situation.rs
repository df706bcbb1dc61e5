//! What a planner chooses from, and what it proposes.

use hashbrown::HashSet;
use unstall_events::Record;
use unstall_projector::{Projection, RecordId, Stale, WorkerState};

use crate::survey::Survey;

/// A candidate, with the planner's grounds for it if it has any.
pub(crate) struct Proposal {
    pub records: Vec<Record>,
    /// A sentence without its full stop.
    pub reason: Option<String>,
}

/// What a planner chooses from.
pub(crate) struct Situation<'a> {
    pub projection: &'a Projection,
    pub worker: Option<&'a WorkerState>,
    /// At least one record is free.
    pub survey: &'a Survey<'a>,
}

impl Situation<'_> {
    /// Proposes the last candidate again if it is still due, or else the first `size` free records.
    pub fn propose_first(&self, size: usize) -> Result<Proposal, Stale> {
        let first = || self.survey.free.iter().take(size).map(|free| free.entry.id.clone()).collect();
        let again = self.candidate_to_repeat()?.filter(|last| last.len() <= size);
        Ok(Proposal {
            records: again.map_or_else(|| Ok(first()), |last| self.projection.names(last))?,
            reason: None,
        })
    }

    /// Returns the worker's last candidate, if it has had no reset since and all of it is still free.
    ///
    /// Proposing it again keeps a reshuffled queue from hiding a stall.
    pub fn candidate_to_repeat(&self) -> Result<Option<&[RecordId]>, Stale> {
        let Some(last) = self.worker.and_then(|worker| worker.plan.as_ref()) else { return Ok(None) };
        if self.projection.was_reset_since(last)? {
            return Ok(None);
        }
        let members: HashSet<RecordId> = last.candidate.iter().copied().collect();
        let mut free = self.survey.free.iter().filter(|free| free.id.is_some_and(|id| members.contains(&id)));
        Ok(free.nth(members.len() - 1).map(|_| &last.candidate[..]))
    }
}
