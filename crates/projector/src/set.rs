//! Sets of records that were planned or handed over.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use unstall_events::{Json, Time};

use crate::filing::NodeId;
use crate::history::{Chunks, History, Tally};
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
    /// Where it is filed, if that is in a tree.
    pub node: Option<NodeId>,
    /// The set before it that has the same first member.
    earlier: Option<SetId>,
}

/// A batch's attempts in brief.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub first_start: Time,
    pub last_end: Time,
    pub handed_by: u64,
    pub tally: Tally,
}

impl RecordSet {
    pub fn summary(&self, chunks: &Chunks) -> Result<Summary, Stale> {
        // An open attempt keeps changing. Any reset falls within this span, so the tally is never used.
        let (first_start, last_end) =
            if self.open.is_empty() { self.ended.span() } else { (Time::MIN, Time::MAX) };
        Ok(Summary {
            first_start,
            last_end,
            handed_by: self.handed_by,
            tally: self.ended.tally(Time::MIN, chunks)?,
        })
    }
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
        let key = bytemuck::cast_slice(members);
        let make = |earlier| RecordSet { members: members.into(), earlier, ..RecordSet::default() };
        let Some(first) = members.first() else { return self.sets.intern(key, || make(None)) };
        // Most records are the first of one set at most. That is found through its record, and needs no index.
        let set = match self.records.get(*first)?.first_in {
            None => self.sets.push(make(None))?,
            Some(latest) if self.sets.get(latest)?.members[..] == *members => return Ok(latest),
            Some(latest) => {
                if let Some(found) = self.sets.find(key)? {
                    return Ok(found);
                }
                let set = self.sets.push(make(Some(latest)))?;
                if self.sets.get(latest)?.earlier.is_none() {
                    self.sets.index(latest)?;
                }
                self.sets.index(set).map(|()| set)?
            }
        };
        self.records.get_mut(*first)?.first_in = Some(set);
        Ok(set)
    }

    /// Returns each set that lies in the distinct `records`, in no order.
    pub(crate) fn sets_within(&self, records: &[RecordId]) -> Result<Vec<(&[RecordId], SetId)>, Stale> {
        let mut is_given = vec![false; self.record_count()];
        records.iter().for_each(|id| is_given[usize::from(*id)] = true);
        let mut sets = Vec::new();
        for record in records {
            let mut next = self.record(*record)?.first_in;
            while let Some(id) = next {
                let set = self.sets.get(id)?;
                sets.extend(
                    set.members.iter().all(|id| is_given[usize::from(*id)]).then_some((&set.members[..], id)),
                );
                next = set.earlier;
            }
        }
        Ok(sets)
    }
}
