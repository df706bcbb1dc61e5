//! The report as data. Its JSON form is also what `--against` reads back.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};
use unstall_agents::{Agent, HiddenWaits, Tokens};
use unstall_events::{Record, Time, Worker};

use crate::Comparison;

/// Where the time of some attempts went. Seconds are to the millisecond.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub window: Window,
    pub attempts: usize,
    /// The attempts' lengths, summed. Workers that run side by side each count.
    pub total_seconds: f64,
    /// The total, less the provider's waits.
    pub effective_seconds: f64,
    /// The waits that are on record: see `hidden_waits`.
    pub provider_wait_seconds: f64,
    /// Waits from the end of an attempt to its worker's next, such as a usage limit. They are not in the total.
    pub wait_between_attempts_seconds: f64,
    /// The attempts whose source does not show every wait.
    pub hidden_waits: Vec<Hidden>,
    /// Longest first, and `unattributed` last. They add up to the total.
    pub phases: Vec<PhaseTime>,
    /// Attempts by outcome. `open` ones have not ended, and `unstated` ones ended with no outcome.
    pub outcomes: BTreeMap<String, usize>,
    /// The attempts that went on with an earlier conversation.
    pub resumed: usize,
    /// The effective work of attempts that moved a record forward.
    pub productive_seconds: f64,
    /// The effective work of attempts that ended without doing so.
    pub fruitless_seconds: f64,
    /// The effective work of attempts that are open, or come from a transcript and did not fail.
    pub unjudged_seconds: f64,
    pub finished_records: usize,
    pub effective_seconds_per_finished_record: Option<f64>,
    pub cutoffs: Cutoffs,
    pub cost_usd: Option<f64>,
    pub attempts_with_cost: usize,
    pub tokens: Option<Tokens>,
    pub attempts_with_tokens: usize,
    /// The batches with the most fruitless work.
    pub wasteful_batches: Vec<Batch>,
    pub commonest_errors: Vec<CommonError>,
    #[serde(skip_serializing_if = "Option::is_none", skip_deserializing)]
    pub steps: Option<Vec<AttemptSteps>>,
    #[serde(skip_serializing_if = "Option::is_none", skip_deserializing)]
    pub comparison: Option<Comparison>,
}

/// Which attempts a report covers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Window {
    /// The number of attempts that was asked for, if one was.
    pub last: Option<NonZeroUsize>,
    pub from: Option<Time>,
    pub to: Option<Time>,
}

/// Attempts with waits that count as work, because nothing shows them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hidden {
    pub agent: Option<Agent>,
    pub which: HiddenWaits,
    pub attempts: usize,
}

/// One phase's part of the whole.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PhaseTime {
    /// Its name in `phase` events.
    pub name: String,
    pub label: String,
    pub seconds: f64,
    /// From 0 to 1.
    pub share: f64,
}

/// What the attempts show of the timeouts that they ran under.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cutoffs {
    /// The most effective work in an attempt that ended as `budgetExceeded`.
    pub budget_seconds: Option<f64>,
    /// The longest silence before an `idle` stop.
    pub idle_seconds: Option<f64>,
    /// The most effective work in any attempt.
    pub longest_attempt_seconds: f64,
}

/// The fruitless attempts on one set of records.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Batch {
    pub records: Vec<Record>,
    pub attempts: usize,
    pub fruitless_seconds: f64,
}

/// The attempts that ended with one error.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommonError {
    /// The diagnosis's fingerprint, or its text if it has none.
    pub fingerprint: String,
    pub error: String,
    pub attempts: usize,
    pub seconds: f64,
}

/// One attempt, phase by phase.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct AttemptSteps {
    pub worker: Worker,
    pub records: Vec<Record>,
    pub start: Time,
    pub seconds: f64,
    pub outcome: &'static str,
    pub error: Option<String>,
    pub phases: Vec<StepTime>,
}

/// One stretch of one phase.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StepTime {
    pub name: String,
    pub start: Time,
    pub seconds: f64,
}
