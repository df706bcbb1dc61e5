//! The answer to "how large should this batch be?".

use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use unstall_events::{Json, Record, serialize_seconds};

use crate::{CandidateId, Policy};

/// What the resizer did with a candidate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    /// Nothing can be selected.
    Hold,
    /// The batch was stalled and holds ready records.
    Protect,
    /// The batch was cut.
    Shrink,
    /// Only stuck records were left out.
    Isolate,
    /// The whole candidate is selected.
    Normal,
}

impl Action {
    /// Returns the name on the wire.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Hold => "hold",
            Self::Protect => "protect",
            Self::Shrink => "shrink",
            Self::Isolate => "isolate",
            Self::Normal => "normal",
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// Which of a candidate's records to hand over now.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Decision {
    /// What was done with the candidate.
    pub action: Action,
    /// How many records are selected.
    pub limit: usize,
    /// How many records the candidate has.
    pub normal_limit: usize,
    /// The ID of the whole candidate.
    pub candidate_id: CandidateId,
    /// The ID of the selected records.
    pub batch_id: CandidateId,
    /// The records to hand over, in the caller's order.
    pub selected: Vec<Record>,
    /// The rest of the candidate, in the caller's order.
    pub deferred: Vec<Record>,
    /// The records whose work is written and waits for its receipt.
    pub ready: Vec<Record>,
    /// The records that are set aside until a `retry`. They are deferred too.
    pub stuck: Vec<Record>,
    /// The whole candidate's effective work since its reset.
    #[serde(rename = "effectiveNoProgressSeconds", serialize_with = "serialize_seconds")]
    #[schemars(with = "f64")]
    pub effective_no_progress: Duration,
    /// The whole candidate's provider waits since its reset.
    #[serde(rename = "providerWaitSeconds", serialize_with = "serialize_seconds")]
    #[schemars(with = "f64")]
    pub provider_wait: Duration,
    /// The latest `diagnosis` for the selected records.
    pub last_failure: Option<Json>,
    /// The release, rules version and settings used.
    #[schemars(with = "String")]
    pub policy: Policy,
    /// Why, in one sentence.
    pub reason: String,
}
