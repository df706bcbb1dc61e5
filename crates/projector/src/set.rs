//! Sets of records that were planned or handed over, and how a candidate finds those that lie in it.
//!
//! A batch with attempts is filed under just one of its records. A batch can only lie in a candidate that
//! holds that record, so looking under each of the candidate's records finds each such batch once.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use thin_vec::ThinVec;
use unstall_events::{Json, Time};

use crate::history::History;
use crate::table::id;
use crate::{Projection, RecordId, Stale, WorkerId};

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
    /// The workers whose attempt on it is open.
    pub open: ThinVec<WorkerId>,
    pub ended: History,
    pub failure: Option<Box<Failure>>,
    is_filed: bool,
    /// The next batch that is filed under the same record.
    pub next_filed: Option<SetId>,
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

    /// Files a batch under `record`, unless it is filed already.
    pub(crate) fn file(&mut self, batch: SetId, record: RecordId) -> Result<(), Stale> {
        let set = self.sets.get_mut(batch)?;
        if !set.is_filed {
            let record = self.records.get_mut(record)?;
            set.is_filed = true;
            set.next_filed = record.first_filed.replace(batch);
            record.filed += 1;
        }
        Ok(())
    }

    /// Drops the attempts under `record` that its reset at `reset` puts beyond any candidate's reach.
    pub(crate) fn sweep(&mut self, record: RecordId, reset: Time) -> Result<(), Stale> {
        let record = self.records.get_mut(record)?;
        let mut next = record.first_filed.take();
        record.filed = 0;
        while let Some(batch) = next {
            let set = self.sets.get_mut(batch)?;
            next = set.next_filed.take();
            set.ended.drop_until(reset, &mut self.chunks)?;
            set.is_filed = !set.ended.is_empty() || !set.open.is_empty();
            if set.is_filed {
                set.next_filed = record.first_filed.replace(batch);
                record.filed += 1;
            }
        }
        Ok(())
    }
}
