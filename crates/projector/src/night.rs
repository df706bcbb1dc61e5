//! What the jobs of one run, or one worker of another scheduler, have in common.

use std::collections::VecDeque;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use unstall_events::{Diff, Halt, Json, Price, Record, Start, Time, Tokens};

use crate::{RecordId, WorkerId};

/// What counts against the caps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spent {
    /// Attempts that ended, but for those that a provider or the environment failed.
    pub attempts: u64,
    /// What agents reported, or what their tokens are estimated at.
    pub cost_usd: Option<f64>,
    /// Some of the cost is an estimate.
    pub is_estimate: bool,
    /// Input and output together.
    pub tokens: u64,
    /// Time in attempts and waits. Jobs that overlap count once.
    pub duration: Duration,
    /// The provider's waits, in attempts and between them.
    pub waited: Duration,
    pub(crate) counted_to: Time,
    /// The queue was finished, so the next attempt starts these again.
    pub is_closed: bool,
}

impl Spent {
    /// Returns what counts against the caps of the next attempt.
    #[must_use]
    pub fn going_on(self) -> Self {
        if self.is_closed { Self::default() } else { self }
    }
}

/// The state of a run, or of a worker that has met trouble.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Night {
    /// How its latest run started.
    #[serde(with = "as_json")]
    pub start: Option<Start>,
    /// The number of that event, or 0.
    pub started_by: u64,
    /// The number of the first `start` since the queue was last finished.
    pub begun_by: u64,
    /// How that run ended, unless it is running or was killed.
    #[serde(with = "as_json")]
    pub halt: Option<Halt>,
    /// A person has asked it to stop.
    pub is_told_to_stop: bool,
    /// Digests of the records that were ticked before its first attempt.
    pub ticked_before: Option<Vec<u32>>,
    /// The provider of each of its workers: the first, and then each fallback.
    pub providers: Vec<Provider>,
    /// The record that a provider has just refused alone.
    pub refused: Option<RecordId>,
    /// An attempt ended as `environmentError`, with this diagnosis if any, and nobody has been told.
    pub broken: Option<Option<Json>>,
    /// The failures since the last progress.
    pub failures: Failures,
    /// What is known of the checks.
    pub checks: Checks,
    /// The records that have asked for help since the checks began to fail.
    pub(crate) asked_while_red: Vec<RecordId>,
    /// Rises with each conflict between jobs, and falls with each landing.
    pub contention: u8,
    /// The latest notes for later conversations.
    pub notes: VecDeque<String>,
    /// The latest landings.
    pub landings: VecDeque<Landing>,
    /// The latest conversations.
    pub conversations: VecDeque<Conversation>,
    /// How many more of this run's batches were ticked at their end than record by record.
    pub late_ticks: i8,
    /// How many records a conversation had finished when a later part of it ran out, of time or of context.
    pub ran_out_after: Option<u32>,
    /// What each model has reported.
    pub prices: Vec<Price>,
    /// How the latest agent was paid for.
    pub billing: Option<String>,
}

/// One provider's errors since its last fair attempt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Provider {
    /// It is a fallback that cannot run, and this run does without it.
    pub is_broken: bool,
    /// The last one, in its own words.
    pub error: Option<String>,
    /// Attempts that were under way together count once.
    pub errors: u32,
    /// When the last one came.
    pub failed_at: Time,
    /// When it said to come back.
    pub resets_at: Option<Time>,
}

/// The failures since the last progress on any record.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Failures {
    /// The number of the event that made that progress.
    pub(crate) since: u64,
    /// The records of fair attempts, each with whether it had been untried.
    pub tried: Vec<(RecordId, bool)>,
    /// The untried records that failed on their own account, each with a fingerprint, in order.
    pub alone: Vec<(RecordId, u64)>,
}

/// What is known of a run's checks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checks {
    /// The number of the last `check` event, or 0.
    pub checked_by: u64,
    /// The number of the last one before an end, or 0.
    pub ended_by: u64,
    /// The number of the last one that ended a failure, or 0.
    pub mended_by: u64,
    /// The last verdict on the whole tree.
    pub passes: Option<bool>,
    /// They have passed in this run.
    pub have_passed: bool,
    /// They fail with no change to blame, in this way.
    pub failure: Option<Json>,
    /// They last passed in a worktree, and failed in this way in the checkout.
    pub in_checkout: Option<Json>,
    /// The attempts in a row that left that failure as it was.
    pub same_failures: u32,
    /// The attempts in a row that were only to mend them.
    pub mending: u32,
    /// They have failed and then passed on one tree.
    pub is_flaky: bool,
}

/// One change that landed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Landing {
    /// The records that it was made for.
    pub records: Vec<Record>,
    /// None outside git.
    pub diff: Option<Diff>,
    /// When.
    pub at: Time,
    /// The number of its event.
    pub landed_by: u64,
}

/// A conversation that can be resumed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    /// The agent's ID of it.
    pub id: String,
    /// The agent's name.
    pub agent: Option<String>,
    /// Which of the run's workers had it.
    pub fallback: u8,
    /// Agents file a conversation by directory, so only this job can resume it.
    pub job: WorkerId,
    /// What it has cost in all, from an agent that counts that way.
    pub cost_usd: Option<f64>,
    /// The same in tokens.
    pub tokens: Option<Tokens>,
    /// How many more records it may take.
    pub room: u32,
    /// How many it has finished.
    pub(crate) finished: u32,
    /// A bit for each of its latest changes, set if that failed. The last is the lowest.
    pub(crate) failures: u8,
}

impl Conversation {
    /// Says whether three of its last four changes failed. Agents get worse as their context fills.
    pub(crate) fn is_worn_out(&self) -> bool {
        (self.failures & 0b1111).count_ones() >= 3
    }
}

/// Adds `item`, and drops the oldest beyond `most`.
pub(crate) fn keep_latest<T>(ring: &mut VecDeque<T>, item: T, most: usize) {
    ring.push_back(item);
    ring.drain(..ring.len().saturating_sub(most));
}

/// The cache's format cannot leave a field out, as events do.
mod as_json {
    use super::{Deserialize, DeserializeOwned, Json, Serialize};

    pub fn serialize<T: Serialize, S: serde::Serializer>(value: &T, out: S) -> Result<S::Ok, S::Error> {
        Json::of(value).map_err(serde::ser::Error::custom)?.serialize(out)
    }

    pub fn deserialize<'de, T: DeserializeOwned, D: serde::Deserializer<'de>>(
        input: D,
    ) -> Result<T, D::Error> {
        Json::deserialize(input)?.parse().map_err(serde::de::Error::custom)
    }
}
