//! What only the page shows: progress, waits, resizes and the worker's words.

use compact_str::CompactString;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use unstall_events::{Details, Event, Kind, Time, WaitCause};
use unstall_projector::RecordId;

use crate::resizes::Resizes;

#[derive(Default)]
pub(crate) struct Markers {
    /// By the number of each attempt's `handoff`.
    pub attempts: FxHashMap<u64, AttemptMarkers>,
    pub explained_waits: Vec<ExplainedWait>,
    pub resizes: Resizes,
}

#[derive(Default)]
pub(crate) struct AttemptMarkers {
    /// The records that it moved forward, each with whether it finished that.
    pub moved: IndexMap<RecordId, bool, FxBuildHasher>,
    /// When it last did.
    pub moved_at: Time,
    /// The waits from its end to its worker's next attempt.
    pub waits_after: Vec<(Time, Time)>,
    /// The worker's last message.
    pub message: Option<String>,
}

/// A `providerWait` that says why.
pub(crate) struct ExplainedWait {
    pub worker: usize,
    pub span: (Time, Time),
    pub is_limit: bool,
    pub reason: Option<CompactString>,
}

impl Markers {
    pub fn of_attempt(&mut self, begun_by: u64) -> &mut AttemptMarkers {
        self.attempts.entry(begun_by).or_default()
    }

    pub fn add_wait(&mut self, worker: usize, event: &Event) {
        let Kind::ProviderWait { wait, reason } = &event.kind else { return };
        let is_limit =
            matches!(event.details.as_deref(), Some(Details::Wait(it)) if it.cause == WaitCause::Limit);
        if is_limit || reason.is_some() {
            let (span, reason) = (wait.span(event.at), reason.clone());
            self.explained_waits.push(ExplainedWait { worker, span, is_limit, reason });
        }
    }
}
