//! When a candidate is stalled, and when a record is ready or stuck.

use unstall_projector::{CandidateState, Projection, RecordId, Stale, Tries};

use crate::Policy;

/// One failure can be luck, so a record that stalls alone gets a second try.
const ATTEMPTS_ALONE: u64 = 2;
/// Blame can be wrong, so it takes this many attempts.
const TIMES_BLAMED: u16 = 3;
/// Two records that each break the other must not take turns all night.
const TIMES_REOPENED: u8 = 2;

/// How a record enters a decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It goes first, and is never cut.
    Ready,
    /// It is left out.
    Stuck(Stuck),
    /// It is neither.
    Ordinary,
}

/// Why a record is stuck.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stuck {
    /// As a candidate by itself it is stalled, with two empty-handed attempts.
    FailsAlone,
    /// Three fair attempts blamed it and no other record, or three of its changes did not land.
    Blamed,
}

/// Says whether a candidate has used up its stall budget, whether or not that covers all its records.
pub(crate) fn is_over_budget(state: &CandidateState<'_>, policy: &Policy) -> bool {
    state.fruitless_work() >= policy.stall_work() || state.empty_handed() >= policy.stall_attempts().into()
}

/// Says whether a candidate is stalled.
pub fn is_stalled(state: &CandidateState<'_>, policy: &Policy) -> Result<bool, Stale> {
    Ok(is_over_budget(state, policy) && state.is_covered()?)
}

/// Says whether a record has failed after landing so often that it is reopened no more.
pub(crate) fn is_worn_out(tries: &Tries) -> bool {
    tries.regressions > TIMES_REOPENED
}

/// Returns a record's standing.
pub fn standing(projection: &Projection, id: RecordId, policy: &Policy) -> Result<Standing, Stale> {
    let record = projection.record(id)?;
    if record.is_ready(policy.stall_attempts()) {
        return Ok(Standing::Ready);
    }
    let tries = &record.task().tries;
    // A last try that has passed is confirmed like any other.
    if is_worn_out(tries) || u16::from(tries.charges) >= TIMES_BLAMED && !tries.is_to_confirm() {
        return Ok(Standing::Stuck(Stuck::Blamed));
    }
    if tries.is_judged {
        return Ok(Standing::Ordinary);
    }
    if record.times_blamed >= TIMES_BLAMED {
        return Ok(Standing::Stuck(Stuck::Blamed));
    }
    if record.has_batches() {
        let alone = projection.candidate([Some(id)])?;
        if alone.empty_handed() >= ATTEMPTS_ALONE && is_stalled(&alone, policy)? {
            return Ok(Standing::Stuck(Stuck::FailsAlone));
        }
    }
    Ok(Standing::Ordinary)
}
