//! What the log says of one record.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use unstall_events::{Record, Time};

use crate::filing::Filed;
use crate::set::SetId;
use crate::table::id;
use crate::{GroupKey, Task, Tries};

id! {
    /// Stands for a record within one projection.
    pub RecordId, 256
}

/// What the log says of one record, since its last `retry`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordState {
    /// Its name.
    pub name: Record,
    /// Its latest reset, or [`Time::MIN`].
    pub reset: Time,
    /// The number of the event that last reset it, or 0.
    pub(crate) reset_by: u64,
    /// The number of the event that last retried it, or 0.
    pub(crate) retried_by: u64,
    /// A `progress`, a `receipt` or a landing has finished it.
    pub is_finished: bool,
    /// A tick in the queue proves nothing: it is a claim, or is left from before a failure or a `retry`.
    pub doubts_tick: bool,
    /// The queue was seen to hold its tick, so it is a person who has cleared that.
    pub was_ticked: bool,
    /// The number of the event that ended its last fair attempt, or 0.
    pub tried_by: u64,
    pub(crate) task: Option<Box<Task>>,
    pub(crate) awaits_receipt: bool,
    /// Fair attempts that held it since its first `ready`.
    attempts_since_ready: Option<u32>,
    /// Fair attempts since its last reset that blamed it and no other record.
    pub times_blamed: u16,
    /// Fair attempts that held it and ended since its last reset.
    pub times_tried: u8,
    /// Its group, if a `replan` gave one.
    pub(crate) group: GroupKey,
    /// Where the planner's notes last name it, counting from 1.
    pub(crate) last_noted: u64,
    pub(crate) last_planned_in: Option<SetId>,
    /// The batch that holds its latest diagnosis.
    pub(crate) last_failed_in: Option<SetId>,
    /// The latest set whose first member it is.
    pub(crate) first_in: Option<SetId>,
    pub(crate) filed: Filed,
}

impl AsRef<[u8]> for RecordState {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self.name.as_bytes()
    }
}

impl RecordState {
    pub(crate) fn new(name: Record) -> Self {
        Self {
            name,
            reset: Time::MIN,
            reset_by: 0,
            retried_by: 0,
            is_finished: false,
            doubts_tick: false,
            was_ticked: false,
            tried_by: 0,
            task: None,
            awaits_receipt: false,
            attempts_since_ready: None,
            times_blamed: 0,
            times_tried: 0,
            group: GroupKey::default(),
            last_noted: 0,
            last_planned_in: None,
            last_failed_in: None,
            first_in: None,
            filed: Filed::default(),
        }
    }

    /// Says whether no worker has had a fair try at it.
    pub fn is_untried(&self) -> bool {
        self.times_tried == 0 || self.task().tries.is_unreached
    }

    /// Returns what a night's events say of it.
    #[inline]
    pub fn task(&self) -> &Task {
        static UNKNOWN: LazyLock<Task> = LazyLock::new(Task::default);
        self.task.as_deref().unwrap_or_else(|| &UNKNOWN)
    }

    /// Says whether the record is ready, given how many attempts it takes for that to lapse.
    pub fn is_ready(&self, lapse_attempts: u32) -> bool {
        self.awaits_receipt && self.attempts_since_ready.is_some_and(|count| count < lapse_attempts)
    }

    /// Says whether any attempt's batch is filed under this record. If not, it has no attempts of its own.
    pub fn has_batches(&self) -> bool {
        self.filed.count > 0
    }

    /// Says whether a `retry` has ever started it afresh.
    pub fn is_afresh(&self) -> bool {
        self.retried_by > 0
    }

    pub(crate) fn make_ready(&mut self) {
        self.awaits_receipt = true;
        self.attempts_since_ready.get_or_insert(0);
    }

    pub(crate) fn refute(&mut self) {
        self.awaits_receipt = false;
        self.doubts_tick = true;
    }

    pub(crate) fn reset(&mut self, at: Time, event_number: u64, finishes: bool) {
        if finishes {
            self.is_finished = true;
            self.doubts_tick = false;
            self.awaits_receipt = false;
        }
        self.reset = self.reset.max(at);
        self.reset_by = event_number;
        self.times_blamed = 0;
        self.times_tried = 0;
        self.attempts_since_ready = self.awaits_receipt.then_some(0);
    }

    pub(crate) fn count_fair_attempt(&mut self, is_blamed_alone: bool) {
        self.attempts_since_ready = self.attempts_since_ready.map(|count| count.saturating_add(1));
        self.times_blamed = self.times_blamed.saturating_add(is_blamed_alone.into());
        self.times_tried = self.times_tried.saturating_add(1);
    }

    pub(crate) fn retry(&mut self, event_number: u64) {
        let Self { group, last_planned_in, first_in, filed, .. } = *self;
        let afresh = Self::new(self.name.clone());
        let mut task = self.task.take();
        if let Some(task) = &mut task {
            (task.tries, task.owes_tick, task.finished_by) = (Tries::default(), false, 0);
            task.finished_versions.clear();
        }
        let (retried_by, doubts_tick) = (event_number, true);
        *self = Self { retried_by, doubts_tick, task, group, last_planned_in, first_in, filed, ..afresh };
    }
}
