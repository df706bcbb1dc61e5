//! What the planner knows of a queue.

use std::str::FromStr;

use compact_str::CompactString;
use unstall_events::{EventError, Record};

/// One record of a queue.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QueueEntry {
    pub id: Record,
    /// Records of one group are expected to cost about the same.
    pub group: Option<CompactString>,
    /// The record waits until these are finished.
    pub depends_on: Vec<Record>,
    /// The queue claims that the record is finished. That stands unless its last receipt failed, or it was retried.
    pub ticked: bool,
}

impl From<Record> for QueueEntry {
    fn from(id: Record) -> Self {
        Self { id, group: None, depends_on: Vec::new(), ticked: false }
    }
}

impl FromStr for QueueEntry {
    type Err = EventError;

    fn from_str(id: &str) -> Result<Self, EventError> {
        Record::new(id).map(Self::from)
    }
}
