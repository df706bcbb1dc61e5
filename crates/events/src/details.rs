//! The fields of a scheduler's events that most schedulers leave out.
//!
//! On the wire they stand beside the others. In memory they are kept apart, so that a plain event stays small.

use std::ops::Not;

use compact_str::CompactString;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Time, Usage, Worker, is_default};

/// The further fields of one event.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Details {
    /// Of a `replan`.
    Replan(ReplanDetails),
    /// Of a `handoff`.
    Handoff(HandoffDetails),
    /// Of a `providerWait`.
    Wait(WaitDetails),
    /// Of a `heartbeat`.
    Heartbeat(HeartbeatDetails),
    /// Of a `stop`.
    Stop(StopDetails),
}

/// The further fields of a `replan`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ReplanDetails {
    /// The group of each record, which stays known after the record has left the queue.
    #[schemars(with = "Vec<Option<String>>")]
    pub groups: Vec<Option<CompactString>>,
}

/// The further fields of a `handoff`, whose own `id` is the attempt's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct HandoffDetails {
    /// What the attempt is for.
    #[serde(skip_serializing_if = "is_default")]
    pub purpose: Purpose,
    /// Which of the run's workers makes it: 0 for the first, and then each fallback.
    #[serde(skip_serializing_if = "is_default")]
    pub fallback: u8,
    /// Stands for one worker name in one folder of one machine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// The file that gets the attempt's output.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// Its share of what is left under the cost cap.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowance_usd: Option<f64>,
    /// How many more records its conversation may take, if these all finish.
    #[serde(skip_serializing_if = "is_default")]
    pub room: u32,
    /// Digests of the records that were ticked before any attempt of this run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ticked_before: Option<Vec<u32>>,
    /// What is known of the agent at the start.
    #[serde(skip_serializing_if = "is_default")]
    pub usage: Usage,
}

/// What an attempt is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Purpose {
    /// To do its records.
    #[default]
    Work,
    /// To do more records in a conversation that has finished all of its last.
    NextPart,
    /// To go on where a provider error stopped the last one.
    Continue,
    /// To confirm claims that had no change of their own.
    Confirm,
    /// To mend a failed change that several records share.
    Rework,
    /// To mend a failing check, for which claims are waiting.
    Mend,
    /// To give a stuck record one more try, or records that have failed alike twice a clean start.
    LastTry,
    /// To build and check written work, with no worker.
    Verify,
}

/// The further fields of a `providerWait`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct WaitDetails {
    /// Why the worker waits.
    pub cause: WaitCause,
}

/// Why a worker waits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum WaitCause {
    /// The provider failed, and did not say for how long.
    #[default]
    Outage,
    /// The provider said when to come back.
    Limit,
    /// The machine was asleep. That is neither work nor the provider's doing.
    Asleep,
}

/// The further fields of a `heartbeat`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct HeartbeatDetails {
    /// The worker's process, which has just started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pid: Option<u32>,
    /// What the attempt has cost so far, in US dollars. It is an estimate, which the `stop` replaces.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
}

/// The further fields of a `stop`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct StopDetails {
    /// What the agent used.
    #[serde(skip_serializing_if = "is_default")]
    pub usage: Usage,
    /// The worker's last message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// When the provider said to come back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resets_at: Option<Time>,
    /// The conversation that it was to resume is gone.
    #[serde(skip_serializing_if = "Not::not")]
    pub lost_conversation: bool,
    /// The attempt finished the queue, so the caps start again.
    #[serde(skip_serializing_if = "Not::not")]
    pub finished_queue: bool,
    /// What the worker committed in the checkout.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commits: Option<Commits>,
}

/// A branch's move, as git's IDs of commits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Commits {
    /// Where it was, unless it had no commit.
    pub before: Option<String>,
    /// Where it is.
    pub after: String,
}

/// Returns the names of a run's jobs. The first has the run's own.
pub fn job_names(run: &Worker, jobs: usize) -> Vec<Worker> {
    let name = |job| Worker::new(&format!("{run}/{job}")).expect("a name with a number is a name");
    [run.clone()].into_iter().chain((2..=jobs).map(name)).collect()
}
