//! The state that events fold into, and its plain lookups.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use unstall_events::{Json, Record, Time, Worker};

use crate::experience::Experience;
use crate::filing::Nodes;
use crate::history::Chunks;
use crate::set::{RecordSet, SetId};
use crate::table::{DigestSet, Id, Interner, Table};
use crate::{
    Failures, Job, LastPlan, LatestAttempt, Night, RecordId, RecordState, Stale, WorkerId, WorkerState,
};

/// All that decisions need to know of a log. It holds no settings, so any settings can be asked of it.
///
/// ```
/// # use unstall_events::{Event, Kind, Record};
/// # use unstall_projector::Projection;
/// let record: Record = "parser".parse()?;
/// let mut projection = Projection::in_memory();
/// projection.apply(&Event::now(Kind::finished([record.clone()])))?;
/// assert!(projection.record_named(&record)?.is_some_and(|state| state.is_finished));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Default, Serialize, Deserialize)]
pub struct Projection {
    pub(crate) counts: Counts,
    pub(crate) event_ids: DigestSet,
    pub(crate) evidence: DigestSet,
    pub(crate) records: Interner<RecordId, RecordState>,
    /// For each page of records, whether all were finished when it was saved.
    finished_pages: Vec<bool>,
    pub(crate) sets: Interner<SetId, RecordSet>,
    pub(crate) chunks: Chunks,
    pub(crate) nodes: Nodes,
    pub(crate) workers: Interner<WorkerId, WorkerState>,
    /// For each page of workers, a time after which none of them is alive.
    pub(crate) workers_alive_until: Vec<Time>,
    pub(crate) experience: Experience,
    /// The records that have had a hint or a skip, but for those that an earlier night has finished since.
    pub(crate) ordered: BTreeSet<RecordId>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Counts {
    /// Also the number of the latest event.
    pub events: u64,
    pub ended_attempts: u64,
    pub latest_time: Time,
    /// The number of the last event that reset any record.
    pub last_reset_by: u64,
    /// The number of the last event that finished any record.
    pub last_finish_by: u64,
}

impl Projection {
    /// Returns the projection of no events, with no cache behind it.
    pub fn in_memory() -> Self {
        Self::default()
    }

    /// Returns how many events were folded, without the skipped duplicates.
    pub fn event_count(&self) -> u64 {
        self.counts.events
    }

    /// Returns the latest time of any event.
    pub fn latest_time(&self) -> Option<Time> {
        (self.counts.events > 0).then_some(self.counts.latest_time)
    }

    /// Returns the number of the last event that finished any record, or 0.
    pub fn last_finish_by(&self) -> u64 {
        self.counts.last_finish_by
    }

    /// Returns a night's failures, unless any record has made progress since.
    pub fn failures_of<'a>(&self, night: &'a Night) -> Option<&'a Failures> {
        Some(&night.failures).filter(|failures| failures.since == self.counts.last_reset_by)
    }

    /// Returns a record's ID, if any event has named it.
    #[inline]
    pub fn find(&self, record: &Record) -> Result<Option<RecordId>, Stale> {
        self.records.find(record.as_bytes())
    }

    /// Does the same, and more quickly if `record` was first named just after `previous`.
    #[inline]
    pub fn find_after(&self, previous: Option<RecordId>, record: &Record) -> Result<Option<RecordId>, Stale> {
        self.records
            .follower(previous, record.as_bytes())?
            .map_or_else(|| self.find(record), |id| Ok(Some(id)))
    }

    /// Returns a record's state.
    #[inline]
    pub fn record(&self, id: RecordId) -> Result<&RecordState, Stale> {
        self.records.get(id)
    }

    /// Returns a record's state, if any event has named it.
    pub fn record_named(&self, record: &Record) -> Result<Option<&RecordState>, Stale> {
        self.find(record)?.map(|id| self.record(id)).transpose()
    }

    /// Returns the names of records.
    pub fn names(&self, ids: &[RecordId]) -> Result<Vec<Record>, Stale> {
        ids.iter().map(|id| Ok(self.record(*id)?.name.clone())).collect()
    }

    /// Returns every record that an event has named, in the order of first mention.
    pub fn record_ids(&self) -> impl Iterator<Item = RecordId> + use<> {
        self.records.ids()
    }

    /// Returns how many records have been named.
    pub fn record_count(&self) -> usize {
        self.records.len()
    }

    /// Returns the records that are not finished, in the order of first mention.
    pub fn unfinished(&self) -> Result<Vec<RecordId>, Stale> {
        let mut unfinished = Vec::new();
        for page in 0..self.records.len().div_ceil(RecordId::PER_PAGE) {
            if self.records.changed_page(page).is_some() || !self.finished_pages[page] {
                for id in self.records.ids_in(page) {
                    unfinished.extend((!self.record(id)?.is_finished).then_some(id));
                }
            }
        }
        Ok(unfinished)
    }

    /// Notes what lets a reader pass over pages. It must precede each save.
    pub(crate) fn note_pages(&mut self) {
        self.finished_pages.resize(self.records.len().div_ceil(RecordId::PER_PAGE), false);
        for (page, is_finished) in self.finished_pages.iter_mut().enumerate() {
            if let Some(records) = self.records.changed_page(page) {
                *is_finished = records.iter().all(|record| record.is_finished);
            }
        }
    }

    /// Returns a worker's state.
    pub fn worker(&self, id: WorkerId) -> Result<&WorkerState, Stale> {
        self.workers.get(id)
    }

    /// Returns a worker's state, if it has logged any event.
    pub fn worker_named(&self, worker: &Worker) -> Result<Option<&WorkerState>, Stale> {
        self.workers.find(worker.as_bytes())?.map(|id| self.worker(id)).transpose()
    }

    /// Returns the records for which a hint or a skip may stand.
    pub fn ordered(&self) -> impl Iterator<Item = Result<&RecordState, Stale>> {
        self.ordered.iter().map(|id| self.record(*id))
    }

    /// Returns what the runs under this name have done and been told.
    pub fn night_of(&self, run: &Worker) -> Result<Option<&Night>, Stale> {
        Ok(self.worker_named(run)?.and_then(|lead| lead.night.as_deref()))
    }

    /// Returns what this worker of a run has in hand.
    pub fn job_of(&self, worker: &Worker) -> Result<Option<&Job>, Stale> {
        Ok(self.worker_named(worker)?.and_then(|worker| worker.job.as_deref()))
    }

    /// Returns every worker that may be alive at `at`, and perhaps others. [`Time::MIN`] gives them all.
    pub fn workers_around(&self, at: Time) -> impl Iterator<Item = Result<&WorkerState, Stale>> {
        let pages = self.workers_alive_until.iter().enumerate().filter(move |(_, until)| at <= **until);
        pages.flat_map(|(page, _)| self.workers.ids_in(page)).map(|id| self.worker(id))
    }

    /// Returns the records of a worker's latest attempt.
    pub fn batch_of(&self, latest: &LatestAttempt) -> Result<&[RecordId], Stale> {
        Ok(&self.sets.get(latest.batch)?.members)
    }

    /// Says whether a reset or a new text of any of a plan's records was logged after the plan.
    pub fn was_reset_since(&self, plan: &LastPlan) -> Result<bool, Stale> {
        for id in &plan.candidate {
            if self.record(*id)?.reset_by > plan.planned_by {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Returns the latest diagnosis of an attempt that held any of `records`.
    pub fn last_failure(&self, records: impl IntoIterator<Item = RecordId>) -> Result<Option<&Json>, Stale> {
        let mut latest = None;
        for id in records {
            if let Some(batch) = self.record(id)?.last_failed_in
                && let Some(failure) = &self.sets.get(batch)?.failure
                && latest.is_none_or(|(logged_by, _)| logged_by < failure.logged_by)
            {
                latest = Some((failure.logged_by, &failure.diagnosis));
            }
        }
        Ok(latest.map(|(_, diagnosis)| diagnosis))
    }

    /// Says whether two projections hold the same state. It loads all of both.
    pub fn same_as(&self, other: &Self) -> Result<bool, Stale> {
        let Self {
            counts,
            event_ids,
            evidence,
            records,
            finished_pages: _,
            sets,
            chunks,
            nodes,
            workers,
            workers_alive_until,
            experience,
            ordered,
        } = self;
        Ok(*counts == other.counts
            && *ordered == other.ordered
            && *workers_alive_until == other.workers_alive_until
            && event_ids.same_as(&other.event_ids)?
            && evidence.same_as(&other.evidence)?
            && records.same_as(&other.records)?
            && sets.same_as(&other.sets)?
            && experience.same_as(&other.experience)?
            && nodes.same_as(&other.nodes)?
            && chunks.same_as(&other.chunks)?
            && workers.same_as(&other.workers)?)
    }

    /// Returns every table, with the number that it has in the cache.
    pub(crate) fn tables(&mut self) -> impl Iterator<Item = (u8, &mut dyn Table)> {
        let interners = [self.records.tables(), self.sets.tables(), self.workers.tables()];
        (0..).zip(
            [
                self.event_ids.table(),
                self.evidence.table(),
                self.chunks.table(),
                self.nodes.table(),
                self.experience.table(),
            ]
            .into_iter()
            .chain(interners.into_iter().flatten()),
        )
    }
}
