//! The phases that have a label.

use unstall_agents::Phase;

/// An index into the collector's phase names, which begin with the [`known_phases`].
pub(crate) type PhaseId = usize;

/// The phases that no `phase` event announces.
const DERIVED: [(&str, &str); 3] =
    [("providerBackoff", "Provider backoff"), ("idleStop", "Idle stop"), ("unattributed", "Unattributed")];
pub(crate) const PROVIDER_BACKOFF: PhaseId = 0;
pub(crate) const IDLE_STOP: PhaseId = 1;
pub(crate) const UNATTRIBUTED: PhaseId = 2;
/// The phases that `unstall run` logs itself. The last is all the time of a worker that is no known agent.
const OF_A_RUN: [(&str, &str); 3] = [("checks", "Checks"), ("review", "Review"), ("worker", "Worker")];
pub(crate) const CHECKS: PhaseId = DERIVED.len() + Phase::ALL.len();

/// Returns the name and label of each phase that has a label, in the order of their IDs.
pub(crate) fn known_phases() -> impl Iterator<Item = (&'static str, &'static str)> {
    DERIVED.into_iter().chain(Phase::ALL.map(|phase| (phase.name(), phase.label()))).chain(OF_A_RUN)
}

/// Returns the agent's phase that has this ID.
pub(crate) fn agent_phase(id: PhaseId) -> Option<Phase> {
    Phase::ALL.get(id.checked_sub(DERIVED.len())?).copied()
}

/// Returns a phase's name for people. A scheduler's own names stay as they are.
pub(crate) fn label(name: &str) -> &str {
    known_phases().find(|(known, _)| *known == name).map_or(name, |(_, label)| label)
}
