//! What the log says of one worker.

use std::time::Duration;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use unstall_events::{Json, Record, Time, Worker};

use crate::attempt::DOWNTIME;
use crate::set::SetId;
use crate::table::id;
use crate::{Attempt, Job, Night, RecordId, Spent};

id! {
    /// Stands for a worker within one projection.
    pub WorkerId, 64
}

/// What the log says of one worker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkerState {
    /// Its name.
    pub name: Worker,
    /// Its latest attempt, open or ended.
    pub latest: Option<LatestAttempt>,
    /// Its last `replan`.
    pub plan: Option<LastPlan>,
    /// The time of its latest event.
    pub last_heard: Time,
    /// The end of the waits that it has announced since its last `handoff`, or [`Time::MIN`].
    pub waits_until: Time,
    /// How much of its waits lies after its latest attempt. Its next `handoff` adds that to `spent`.
    pub wait_after: Duration,
    /// The worker whose run this is a further job of.
    pub lead: Option<WorkerId>,
    /// What it has spent, with the other jobs of its run.
    pub spent: Spent,
    /// What it has in common with the other jobs of its run.
    pub night: Option<Box<Night>>,
    /// What a run has said of it.
    pub job: Option<Box<Job>>,
}

/// A worker's latest attempt, open or ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LatestAttempt {
    /// The attempt.
    pub attempt: Attempt,
    /// The name of its last `phase`.
    pub phase: Option<CompactString>,
    pub(crate) batch: SetId,
    /// Where its batch keeps a copy of it while it is open, if anywhere.
    pub(crate) seat: Option<u32>,
    /// The number of its `handoff` event.
    pub begun_by: u64,
    /// Its last `phase`, `progress`, `ready` or `receipt`, or else its start.
    pub(crate) last_activity: Time,
}

/// A worker's last `replan`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LastPlan {
    /// In the order planned.
    pub candidate: Vec<RecordId>,
    /// The decision that it recorded.
    pub sizing: Option<Json>,
    /// The number of the `replan` event.
    pub(crate) planned_by: u64,
    pub(crate) is_released: bool,
}

impl AsRef<[u8]> for WorkerState {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self.name.as_bytes()
    }
}

impl WorkerState {
    pub(crate) fn new(name: Worker) -> Self {
        Self {
            name,
            latest: None,
            plan: None,
            last_heard: Time::MIN,
            waits_until: Time::MIN,
            wait_after: Duration::ZERO,
            lead: None,
            spent: Spent::default(),
            night: None,
            job: None,
        }
    }

    /// Returns the worker's attempt, if it has not ended.
    pub fn open_attempt(&self) -> Option<&Attempt> {
        self.latest.as_ref().map(|latest| &latest.attempt).filter(|attempt| attempt.is_open())
    }

    /// Returns the records that a run has handed to its open attempt.
    pub fn in_hand(&self) -> &[Record] {
        self.job.as_ref().filter(|_| self.open_attempt().is_some()).map_or(&[], |job| &job.assignment.records)
    }

    /// Returns the worker's last plan, if it still holds that plan's selected records at `at`.
    pub fn held_plan(&self, at: Time) -> Option<&LastPlan> {
        self.plan.as_ref().filter(|plan| !plan.is_released && at <= self.alive_until())
    }

    /// Returns the time until which the worker counts as running, if nothing more is heard.
    pub fn alive_until(&self) -> Time {
        self.last_heard.max(self.waits_until) + DOWNTIME
    }

    pub(crate) fn open_mut(&mut self) -> Option<&mut LatestAttempt> {
        self.latest.as_mut().filter(|latest| latest.attempt.is_open())
    }

    pub(crate) fn hear(&mut self, at: Time) {
        // Others may have taken its records meanwhile, so a late event does not bring a hold back.
        if at > self.alive_until() {
            self.release();
        }
        self.last_heard = self.last_heard.max(at);
    }

    pub(crate) fn release(&mut self) {
        if let Some(plan) = &mut self.plan {
            plan.is_released = true;
        }
    }
}
