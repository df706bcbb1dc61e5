//! The attempts on one batch that have not ended.
//!
//! Mostly there is one, and it is read from its worker. But workers that crashed can pile up without limit.
//! Beyond the first few, each attempt is therefore copied to a seat in a [`History`], which sums them.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use unstall_events::Time;

use crate::history::{Chunks, History, Tally};
use crate::set::SetId;
use crate::{Attempt, Projection, Stale, WorkerId};

const MAX_LISTED: usize = 4;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct OpenAttempts(Option<Box<Workers>>);

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
struct Workers {
    listed: SmallVec<[WorkerId; MAX_LISTED]>,
    seated: History,
    seats: u32,
    taken: u32,
}

impl OpenAttempts {
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn clear(&mut self) {
        self.0 = None;
    }

    /// Adds an attempt, and returns its seat if it gets one. It must then be [copied](Self::copy) whenever it
    /// changes.
    pub fn add(&mut self, attempt: &Attempt, chunks: &mut Chunks) -> Result<Option<u32>, Stale> {
        let workers = self.0.get_or_insert_default();
        if workers.listed.len() < MAX_LISTED {
            workers.listed.push(attempt.worker);
            return Ok(None);
        }
        workers.seated.push(attempt.clone(), chunks)?;
        workers.seats += 1;
        workers.taken += 1;
        Ok(Some(workers.seats - 1))
    }

    /// Brings the copy of `attempt` up to date. Says whether it was there: a `retry` voids attempts.
    pub fn copy(&mut self, attempt: &Attempt, seat: u32, chunks: &mut Chunks) -> Result<bool, Stale> {
        self.0.as_mut().map_or(Ok(false), |workers| workers.seated.replace(seat.into(), attempt, chunks))
    }

    pub fn remove(&mut self, worker: WorkerId, seat: Option<u32>, chunks: &mut Chunks) -> Result<(), Stale> {
        let was_seated = seat.map_or(Ok(false), |seat| self.copy(&Attempt::void(worker), seat, chunks))?;
        self.0.take_if(|workers| {
            workers.listed.retain(|other| *other != worker);
            workers.taken -= u32::from(was_seated);
            workers.listed.is_empty() && workers.taken == 0
        });
        Ok(())
    }

    pub fn tally(&self, reset: Time, projection: &Projection) -> Result<Tally, Stale> {
        let Some(workers) = &self.0 else { return Ok(Tally::default()) };
        let mut tally = workers.seated.tally(reset, &projection.chunks)?;
        for attempt in workers.listed(projection) {
            tally += Tally::of(attempt?, reset);
        }
        Ok(tally)
    }

    /// Adds the planned candidates that the attempts cover after `reset`, some perhaps twice.
    pub fn add_plans(
        &self,
        plans: &mut Vec<SetId>,
        reset: Time,
        projection: &Projection,
    ) -> Result<(), Stale> {
        let Some(workers) = &self.0 else { return Ok(()) };
        for attempt in workers.listed(projection) {
            plans.extend(attempt?.plans_covered(reset));
        }
        workers.seated.add_plans(plans, reset, &projection.chunks)
    }

    pub fn list<'a>(&'a self, projection: &'a Projection) -> Result<Vec<&'a Attempt>, Stale> {
        let Some(workers) = &self.0 else { return Ok(Vec::new()) };
        let seated = workers.seated.list(Time::MIN, &projection.chunks)?;
        workers.listed(projection).chain(seated.into_iter().map(Ok)).collect()
    }
}

impl Workers {
    fn listed<'a>(&self, projection: &'a Projection) -> impl Iterator<Item = Result<&'a Attempt, Stale>> {
        self.listed.iter().map(|worker| {
            Ok(projection
                .worker(*worker)?
                .open_attempt()
                .expect("a batch lists only workers that are trying it"))
        })
    }
}
