//! The state of a candidate: what the attempts that lie in it add up to since its reset.

use std::mem;
use std::time::Duration;

use smallvec::SmallVec;
use unstall_events::Time;

use crate::filing::Filed;
use crate::history::Tally;
use crate::set::{RecordSet, SetId, Summary};
use crate::supersets::Supersets;
use crate::{Attempt, Projection, RecordId, Stale};

/// What the attempts whose records all lie in a candidate add up to, since its reset.
pub struct CandidateState<'a> {
    projection: &'a Projection,
    /// Sorted, and only those that the log has named.
    members: SmallVec<[RecordId; 16]>,
    has_new_record: bool,
    sum: Sum,
    /// Summing its attempts has already shown that they cover its records.
    is_known_covered: bool,
}

/// The attempts that have been added so far, and what decides whether one counts.
#[derive(Clone, Copy)]
struct Sum {
    reset: Time,
    /// The number of the last `retry` of any of the candidate's records, or 0.
    last_retry: u64,
    tally: Tally,
}

/// The roots under which a candidate's batches are filed.
type Roots = SmallVec<[Filed; 16]>;

impl Projection {
    /// Returns the state of the candidate of these distinct records. `None` is one that no event has named.
    pub fn candidate(
        &self,
        records: impl IntoIterator<Item = Option<RecordId>>,
    ) -> Result<CandidateState<'_>, Stale> {
        let (mut members, mut has_new_record) = (SmallVec::new(), false);
        for id in records {
            match id {
                Some(id) => members.push(id),
                None => has_new_record = true,
            }
        }
        members.sort_unstable();
        let (mut roots, mut covered_bits, mut covers_itself) = (Roots::new(), 0_u64, false);
        let mut sum = self.empty_sum(&members, Some(&mut roots))?;
        self.visit_filed(&members, &roots, |batch, bits, summary| {
            let tally = self.tally(batch, summary, &sum)?.unwrap_or_default();
            sum.tally += tally;
            if tally.covers() {
                covered_bits |= bits;
                covers_itself |= summary.is_none() && self.sets.get(batch)?.members.len() == members.len();
            }
            Ok::<(), Stale>(())
        })?;
        // A record has one bit, so it takes them all to set as many bits as there are records.
        let is_known_covered = covers_itself || covered_bits.count_ones() as usize == members.len();
        Ok(CandidateState { projection: self, members, has_new_record, sum, is_known_covered })
    }

    /// Gives `visit` each set of the distinct `records` that was ever planned or handed over, oldest first.
    ///
    /// Their states are those that [`candidate`](Self::candidate) gives, but are found all at once.
    pub fn visit_candidates<'a>(
        &'a self,
        records: &[RecordId],
        mut visit: impl FnMut(&'a [RecordId], &CandidateState<'a>) -> Result<(), Stale>,
    ) -> Result<(), Stale> {
        let mut sets = self.sets_within(records)?;
        sets.sort_unstable();
        let mut sums =
            sets.iter().map(|(members, _)| self.empty_sum(members, None)).collect::<Result<Vec<_>, _>>()?;
        let mut supersets = Supersets::among(sets.iter().map(|(members, _)| *members));
        let mut order = Vec::with_capacity(sets.len());
        for (place, &(members, batch)) in sets.iter().enumerate() {
            let summary = self.sets.get(batch)?.summary(&self.chunks)?;
            let own = self.tally(batch, Some(&summary), &sums[place])?;
            order.push((batch, place, own.is_some_and(|tally| tally.covers())));
            // What does not count for the set itself counts for none that holds it.
            if own.is_some() {
                supersets.visit(members, |outer| {
                    let sum = &mut sums[outer];
                    self.tally(batch, Some(&summary), sum).map(|tally| sum.tally += tally.unwrap_or_default())
                })?;
            }
        }
        order.sort_unstable();
        order.into_iter().try_for_each(|(_, place, is_known_covered)| {
            let (members, sum) = (sets[place].0, sums[place]);
            let state = CandidateState {
                projection: self,
                members: SmallVec::from_slice(members),
                has_new_record: false,
                sum,
                is_known_covered,
            };
            visit(members, &state)
        })
    }

    fn empty_sum(&self, members: &[RecordId], mut roots: Option<&mut Roots>) -> Result<Sum, Stale> {
        let mut sum = Sum { reset: Time::MIN, last_retry: 0, tally: Tally::default() };
        for id in members {
            let record = self.record(*id)?;
            (sum.reset, sum.last_retry) =
                (sum.reset.max(record.reset), sum.last_retry.max(record.retried_by));
            if let Some(roots) = roots.as_mut().filter(|_| record.has_batches()) {
                roots.push(record.filed);
            }
        }
        Ok(sum)
    }

    /// Returns what a batch adds to the `sum` of a candidate that it lies in, unless none of its attempts counts.
    #[inline(always)]
    fn tally(&self, batch: SetId, summary: Option<&Summary>, sum: &Sum) -> Result<Option<Tally>, Stale> {
        match summary {
            Some(summary) if summary.last_end <= sum.reset => Ok(None),
            Some(summary) if summary.first_start > sum.reset && sum.last_retry < summary.handed_by => {
                Ok(Some(summary.tally))
            }
            _ => self.tally_of_attempts(self.sets.get(batch)?, sum),
        }
    }

    fn tally_of_attempts(&self, set: &RecordSet, sum: &Sum) -> Result<Option<Tally>, Stale> {
        if sum.last_retry >= set.handed_by {
            for id in &set.members {
                if self.record(*id)?.retried_by > set.handed_by {
                    return Ok(None);
                }
            }
        }
        let mut tally = set.ended.tally(sum.reset, &self.chunks)?;
        tally += set.open.tally(sum.reset, self)?;
        Ok(Some(tally))
    }
}

impl<'a> CandidateState<'a> {
    /// Gives `visit` each batch whose attempts count, and their tally.
    fn visit_batches<E: From<Stale>>(
        &self,
        mut visit: impl FnMut(&'a RecordSet, Tally) -> Result<(), E>,
    ) -> Result<(), E> {
        let (projection, mut roots) = (self.projection, Roots::new());
        projection.empty_sum(&self.members, Some(&mut roots))?;
        projection.visit_filed(&self.members, &roots, |batch, _, summary| {
            match projection.tally(batch, summary, &self.sum)? {
                Some(tally) => visit(projection.sets.get(batch)?, tally),
                None => Ok(()),
            }
        })
    }

    /// Returns the latest reset of any of its records, or [`Time::MIN`].
    pub fn reset(&self) -> Time {
        self.sum.reset
    }

    /// Returns its attempts' effective work after its reset.
    pub fn fruitless_work(&self) -> Duration {
        Duration::from_micros(self.sum.tally.work_micros)
    }

    /// Returns its attempts' waits after its reset.
    pub fn provider_wait(&self) -> Duration {
        Duration::from_micros(self.sum.tally.wait_micros)
    }

    /// Returns how many of its attempts are empty-handed.
    pub fn empty_handed(&self) -> u64 {
        self.sum.tally.empty_handed
    }

    /// Says whether its attempts that are empty-handed or have work after its reset cover all its records.
    pub fn is_covered(&self) -> Result<bool, Stale> {
        if self.has_new_record || self.is_known_covered {
            return Ok(!self.has_new_record);
        }
        let (mut coverage, mut covering) = (Coverage::of(&self.members), SmallVec::<[_; 16]>::new());
        // An error without a cause ends the search early.
        let searched = self.visit_batches(|set, tally| {
            covering.extend(tally.covers().then_some(set));
            if tally.covers() && coverage.complete_with(&set.members) { Err(None) } else { Ok(()) }
        });
        if let Err(cause) = searched {
            return cause.map_or(Ok(true), Err);
        }
        let mut plans = Vec::new();
        for set in covering {
            set.ended.add_plans(&mut plans, self.reset(), &self.projection.chunks)?;
            set.open.add_plans(&mut plans, self.reset(), self.projection)?;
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
        self.visit_batches(|set, _| {
            let mut of_set = set.ended.list(self.reset(), &self.projection.chunks)?;
            of_set.extend(set.open.list(self.projection)?);
            attempts.extend(of_set.into_iter().map(|attempt| (attempt, &set.members[..])));
            Ok::<(), Stale>(())
        })?;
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
