//! The state of a candidate: what the attempts that lie in it add up to since its reset.

use std::mem;
use std::time::Duration;

use smallvec::SmallVec;
use unstall_events::Time;

use crate::filing::Filed;
use crate::history::Tally;
use crate::set::RecordSet;
use crate::{Attempt, Projection, RecordId, Stale};

/// What the attempts whose records all lie in a candidate add up to, since its reset.
pub struct CandidateState<'a> {
    projection: &'a Projection,
    /// Sorted, and only those that the log has named.
    members: SmallVec<[RecordId; 16]>,
    has_new_record: bool,
    reset: Time,
    /// The batches that lie in it, each with whether its attempts cover its records.
    batches: SmallVec<[(&'a RecordSet, bool); 4]>,
    tally: Tally,
}

impl Projection {
    /// Returns the state of the candidate of these distinct records. `None` is one that no event has named.
    pub fn candidate(
        &self,
        records: impl IntoIterator<Item = Option<RecordId>>,
    ) -> Result<CandidateState<'_>, Stale> {
        let mut state = CandidateState {
            projection: self,
            members: SmallVec::new(),
            has_new_record: false,
            reset: Time::MIN,
            batches: SmallVec::new(),
            tally: Tally::default(),
        };
        let mut filed = SmallVec::<[Filed; 16]>::new();
        let mut last_retry = 0;
        for id in records {
            let Some(id) = id else {
                state.has_new_record = true;
                continue;
            };
            let record = self.record(id)?;
            state.members.push(id);
            state.reset = state.reset.max(record.reset);
            last_retry = last_retry.max(record.retried_by);
            filed.extend(record.has_batches().then_some(record.filed));
        }
        state.members.sort_unstable();
        let members = mem::take(&mut state.members);
        self.visit_filed(&members, &filed, |set| {
            if last_retry < set.handed_by || !self.was_retried(set)? { state.add(set) } else { Ok(()) }
        })?;
        state.members = members;
        Ok(state)
    }

    fn was_retried(&self, set: &RecordSet) -> Result<bool, Stale> {
        for id in &set.members {
            if self.record(*id)?.retried_by > set.handed_by {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl<'a> CandidateState<'a> {
    fn add(&mut self, set: &'a RecordSet) -> Result<(), Stale> {
        let mut tally = set.ended.tally(self.reset, &self.projection.chunks)?;
        tally += set.open.tally(self.reset, self.projection)?;
        self.tally += tally;
        self.batches.push((set, tally.covers()));
        Ok(())
    }

    /// Returns the latest reset of any of its records, or [`Time::MIN`].
    pub fn reset(&self) -> Time {
        self.reset
    }

    /// Returns its attempts' effective work after its reset.
    pub fn fruitless_work(&self) -> Duration {
        self.tally.work
    }

    /// Returns its attempts' waits after its reset.
    pub fn provider_wait(&self) -> Duration {
        self.tally.wait
    }

    /// Returns how many of its attempts are empty-handed.
    pub fn empty_handed(&self) -> u64 {
        self.tally.empty_handed
    }

    /// Says whether its attempts that are empty-handed or have work after its reset cover all its records.
    pub fn is_covered(&self) -> Result<bool, Stale> {
        if self.has_new_record {
            return Ok(false);
        }
        let mut coverage = Coverage::of(&self.members);
        let covering = || self.batches.iter().filter(|(_, covers)| *covers).map(|(set, _)| set);
        if covering().any(|set| coverage.complete_with(&set.members)) {
            return Ok(true);
        }
        let mut plans = Vec::new();
        for set in covering() {
            set.ended.add_plans(&mut plans, self.reset, &self.projection.chunks)?;
            set.open.add_plans(&mut plans, self.reset, self.projection)?;
        }
        plans.sort_unstable();
        plans.dedup();
        for plan in plans {
            if coverage.complete_with(&self.projection.sets.get(plan)?.members) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Lists its attempts that are open or end after its reset, each with its records, by their start.
    pub fn attempts(&self) -> Result<Vec<(&'a Attempt, &'a [RecordId])>, Stale> {
        let mut attempts = Vec::new();
        for (set, _) in self.batches.iter().copied() {
            let mut of_set = set.ended.list(self.reset, &self.projection.chunks)?;
            of_set.extend(set.open.list(self.projection)?);
            attempts.extend(of_set.into_iter().map(|attempt| (attempt, &set.members[..])));
        }
        attempts.sort_by_key(|(attempt, _)| (attempt.start, attempt.is_open(), attempt.rank));
        Ok(attempts)
    }
}

/// Which of some sorted records are covered so far.
struct Coverage<'a> {
    members: &'a [RecordId],
    is_covered: SmallVec<[bool; 16]>,
    left: usize,
}

impl<'a> Coverage<'a> {
    fn of(members: &'a [RecordId]) -> Self {
        Self { members, is_covered: SmallVec::from_elem(false, members.len()), left: members.len() }
    }

    /// Covers the sorted records of `cover` too, and says whether none is left.
    fn complete_with(&mut self, cover: &[RecordId]) -> bool {
        let Self { members, is_covered, left } = self;
        let mark = |place: usize| *left -= usize::from(!mem::replace(&mut is_covered[place], true));
        // Walking the smaller side keeps a huge plan from slowing a small candidate, and the reverse.
        if cover.len() < members.len() {
            cover.iter().filter_map(|id| members.binary_search(id).ok()).for_each(mark);
        } else {
            (0..members.len()).filter(|place| cover.binary_search(&members[*place]).is_ok()).for_each(mark);
        }
        *left == 0
    }
}
