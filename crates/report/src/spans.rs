//! Cuts an attempt into spans, so that each of its moments belongs to exactly one phase.

use std::time::Duration;

use unstall_events::{Outcome, Time};

use crate::attempt::{AttemptPart, ReportedAttempt};
use crate::phases::{IDLE_STOP, PROVIDER_BACKOFF, PhaseId, UNATTRIBUTED};

/// One stretch of one phase.
#[derive(Clone, Copy)]
pub(crate) struct PhaseSpan {
    pub phase: PhaseId,
    pub start: Time,
    pub end: Time,
}

impl PhaseSpan {
    pub fn length(&self) -> Duration {
        self.end.since(self.start)
    }
}

/// Replaces `spans` with those of `attempt`, in order. None is empty, and neighbours differ in phase.
pub(crate) fn cut(attempt: &ReportedAttempt, spans: &mut Vec<PhaseSpan>) {
    spans.clear();
    attempt.parts().for_each(|part| cut_part(part, spans));
}

fn cut_part(AttemptPart { attempt, phases, last_sign, sleeps }: &AttemptPart, spans: &mut Vec<PhaseSpan>) {
    let mut add = |phase, start, end| match spans.last_mut() {
        _ if start >= end => {}
        Some(last) if (last.phase, last.end) == (phase, start) => last.end = end,
        _ => spans.push(PhaseSpan { phase, start, end }),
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
