//! Cuts an attempt into steps, so that each of its moments belongs to exactly one phase.

use std::time::Duration;

use unstall_agents::Phase;
use unstall_events::{Outcome, Time};

use crate::entry::{Entry, Part};

/// An index into the ledger's phase names, which begin with the [`known_phases`].
pub(crate) type PhaseId = usize;

/// The phases that no `phase` event announces, with their labels.
pub(crate) const OWN_PHASES: [(&str, &str); 3] =
    [("providerBackoff", "Provider backoff"), ("idleStop", "Idle stop"), ("unattributed", "Unattributed")];
pub(crate) const PROVIDER_BACKOFF: PhaseId = 0;
pub(crate) const IDLE_STOP: PhaseId = 1;
pub(crate) const UNATTRIBUTED: PhaseId = 2;

/// Returns the name and label of each phase that has a label, in the order of their IDs.
pub(crate) fn known_phases() -> impl Iterator<Item = (&'static str, &'static str)> {
    OWN_PHASES.into_iter().chain(Phase::ALL.map(|phase| (phase.name(), phase.label())))
}

/// Returns a phase's name for people. A scheduler's own names stay as they are.
pub(crate) fn label(name: &str) -> &str {
    known_phases().find(|(known, _)| *known == name).map_or(name, |(_, label)| label)
}

#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub phase: PhaseId,
    pub start: Time,
    pub end: Time,
}

impl Step {
    pub fn length(&self) -> Duration {
        self.end.since(self.start)
    }
}

/// Replaces `steps` with those of `entry`, in order. None is empty, and neighbours differ in phase.
pub(crate) fn cut(entry: &Entry, steps: &mut Vec<Step>) {
    steps.clear();
    entry.parts().for_each(|part| cut_part(part, steps));
}

fn cut_part(Part { attempt, phases, last_sign, sleeps }: &Part, steps: &mut Vec<Step>) {
    let mut add = |phase, start, end| match steps.last_mut() {
        _ if start >= end => {}
        Some(last) if (last.phase, last.end) == (phase, start) => last.end = end,
        _ => steps.push(Step { phase, start, end }),
    };
    let silence = (attempt.outcome == Some(Outcome::Idle)).then_some((*last_sign, IDLE_STOP));
    let changes = phases.iter().copied().chain(silence).chain([(attempt.end, UNATTRIBUTED)]);
    let (mut waits, mut now, mut phase) = (attempt.waits().peekable(), attempt.start, UNATTRIBUTED);
    for (at, next_phase) in changes {
        // A wait takes its time from whichever phases it overlaps.
        while let Some((from, to)) = waits.next_if(|(from, _)| *from < at) {
            add(phase, now, from);
            now = from;
            // Time asleep belongs to no phase, nor to the whole.
            for &(asleep, awake) in sleeps.iter().filter(|(asleep, awake)| *asleep < to && from < *awake) {
                add(PROVIDER_BACKOFF, now, asleep);
                now = now.max(awake);
            }
            add(PROVIDER_BACKOFF, now, to);
            now = to;
        }
        let until = at.min(attempt.end);
        add(phase, now, until);
        (now, phase) = (now.max(until), next_phase);
    }
}
