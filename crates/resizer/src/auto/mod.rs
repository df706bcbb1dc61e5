//! `--batch auto`: proposes the candidate that should finish most records per effective second.

use unstall_projector::Stale;

use crate::plan::{Proposal, Situation};

/// Proposes between one and `max` of the free records.
pub(crate) fn propose(situation: &Situation<'_>, max: usize) -> Result<Proposal, Stale> {
    situation.propose_first(max)
}
