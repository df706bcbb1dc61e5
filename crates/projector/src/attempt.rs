//! One worker's try at one batch: its span, its waits, and so its effective work.

use std::num::NonZeroU64;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use thin_vec::ThinVec;
use unstall_events::{Outcome, Time};

use crate::WorkerId;
use crate::history::Tally;
use crate::set::SetId;
use crate::waits::Waits;

/// A scheduler that is silent for longer than this, with no wait announced, is taken to be down.
pub(crate) const DOWNTIME: Duration = Duration::from_hours(1);

/// One worker's try at one batch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    /// Whose it is.
    pub worker: WorkerId,
    /// The time of its `handoff`.
    pub start: Time,
    /// While the attempt is open, this is its end so far.
    pub end: Time,
    /// What its `stop` said, if anything.
    pub outcome: Option<Outcome>,
    /// Its place among all attempts in the order of their ending. An open attempt has none.
    pub(crate) rank: Option<NonZeroU64>,
    /// They are not clipped, since an open attempt may grow into them. Most attempts have none.
    waits: Option<Box<Waits>>,
    /// The candidates that its records were last planned in when it began, but for the batch itself.
    plans: ThinVec<SetId>,
}

impl Attempt {
    pub(crate) fn begin(worker: WorkerId, at: Time, plans: ThinVec<SetId>) -> Self {
        Self { worker, start: at, end: at, outcome: None, rank: None, waits: None, plans }
    }

    /// Returns a stand-in that lies after no time and before none, and so adds to no sum.
    pub(crate) fn void(worker: WorkerId) -> Self {
        Self { end: Time::MIN, ..Self::begin(worker, Time::MAX, ThinVec::new()) }
    }

    /// Says whether the attempt has not ended yet.
    pub fn is_open(&self) -> bool {
        self.rank.is_none()
    }

    /// Says whether the attempt has ended after a fair chance.
    pub fn is_fair(&self) -> bool {
        !self.is_open() && self.outcome.is_none_or(Outcome::is_fair)
    }

    /// Says whether the scheduler must have been down between this attempt's last sign of life and `at`.
    pub fn was_abandoned_by(&self, at: Time) -> bool {
        let last_wait = self.waits.as_ref().and_then(|waits| waits.spans().next_back());
        at.since(last_wait.map_or(self.end, |(_, to)| self.end.max(to))) > DOWNTIME
    }

    /// Returns the provider's waits, clipped to the attempt: sorted, disjoint and not empty.
    pub fn waits(&self) -> impl Iterator<Item = (Time, Time)> {
        let clipped = self
            .waits
            .iter()
            .flat_map(|waits| waits.spans())
            .map(|(from, to)| (self.start.max(from), self.end.min(to)));
        clipped.filter(|(from, to)| from < to)
    }

    /// Returns the effective work and the wait, after `time`. Pass [`Time::MIN`] for all of them.
    pub fn work_and_wait_after(&self, time: Time) -> (Duration, Duration) {
        let wait =
            self.waits.as_ref().map_or(Duration::ZERO, |waits| waits.between(self.start.max(time), self.end));
        (self.end.since(self.start.max(time)) - wait, wait)
    }

    /// Says whether the attempt is empty-handed for a candidate that was last reset at `reset`.
    pub fn is_empty_handed(&self, reset: Time) -> bool {
        self.is_fair() && self.start > reset && {
            let (work, wait) = self.work_and_wait_after(reset);
            wait <= work
        }
    }

    /// Returns the planned candidates that it covers, for a candidate that was last reset at `reset`.
    pub(crate) fn plans_covered(&self, reset: Time) -> &[SetId] {
        if Tally::of(self, reset).covers() { &self.plans } else { &[] }
    }

    pub(crate) fn stretch_to(&mut self, at: Time) {
        self.end = self.end.max(at);
    }

    pub(crate) fn add_wait(&mut self, from: Time, to: Time) {
        self.waits.get_or_insert_default().add(from, to);
    }
}
