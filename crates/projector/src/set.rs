//! Sets of records that were planned or handed over.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use unstall_events::Json;

use crate::history::History;
use crate::open::OpenAttempts;
use crate::table::id;
use crate::{Projection, RecordId, Stale};

id! {
    pub(crate) SetId, 128
}

/// A set of records, with the attempts on exactly that set.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct RecordSet {
    /// Sorted.
    pub members: SmallVec<[RecordId; 4]>,
    /// The number of its last `handoff` event. A later `retry` of any member voids all its attempts.
    pub handed_by: u64,
    pub open: OpenAttempts,
    pub ended: History,
    pub failure: Option<Box<Failure>>,
    pub is_filed: bool,
}

/// The latest diagnosis of a batch.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Failure {
    /// The number of its `stop` event.
    pub logged_by: u64,
    pub diagnosis: Json,
}

impl AsRef<[u8]> for RecordSet {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.members)
    }
}

impl Projection {
    /// Returns the set of `members`, which must be sorted and distinct.
    pub(crate) fn intern_set(&mut self, members: &[RecordId]) -> Result<SetId, Stale> {
        let make = || RecordSet { members: members.into(), ..RecordSet::default() };
        self.sets.intern(bytemuck::cast_slice(members), make)
    }
}
