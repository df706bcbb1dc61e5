//! The moments that a timeline marks.

use compact_str::CompactString;
use serde::Deserialize;
use unstall_events::Time;

/// A moment on a worker's timeline.
pub(crate) struct Mark {
    pub worker: usize,
    pub at: Time,
    pub kind: MarkKind,
}

pub(crate) enum MarkKind {
    /// How many records were reset, and how many of those were finished.
    Progress {
        reset: usize,
        finished: usize,
    },
    Resize(Sizing),
    /// A wait's reason. The mark is at the wait's start.
    Wait(CompactString),
}

/// What a timeline shows of a decision.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Sizing {
    pub action: CompactString,
    pub limit: u64,
    pub normal_limit: u64,
    pub reason: String,
}
