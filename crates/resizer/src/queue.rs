//! What the planner knows of a queue.

use std::str::FromStr;

use compact_str::CompactString;
use unstall_events::{EventError, Record};

/// One record of a queue.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QueueEntry {
    /// Its name in the log.
    pub id: Record,
    /// Records of one group are expected to cost about the same.
    pub group: Option<CompactString>,
    /// The record waits until these are finished.
    pub depends_on: Vec<Record>,
    /// The queue says that the record is finished.
    pub ticked: bool,
    /// A hash of the record's own text, which neither ticks nor line endings change. It is 0 for a bare ID.
    pub digest: u64,
    /// The queue marks the tasks that may run beside others, and this one lacks the mark.
    pub is_serial: bool,
}

impl From<Record> for QueueEntry {
    fn from(id: Record) -> Self {
        Self { id, group: None, depends_on: Vec::new(), ticked: false, digest: 0, is_serial: false }
    }
}

impl FromStr for QueueEntry {
    type Err = EventError;

    fn from_str(id: &str) -> Result<Self, EventError> {
        Record::new(id).map(Self::from)
    }
}
