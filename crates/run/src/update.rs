//! What a run tells those who watch it.

use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;
use unstall_events::{Outcome, Record, Time, Worker, serialize_seconds};
use unstall_resizer::Decision;

/// Hears what a run is doing.
pub trait Observer: Sync {
    /// Takes the next piece of news.
    fn update(&self, update: Update<'_>);
}

/// A piece of news. Its text may come from a queue or a worker, so it needs escaping for a terminal.
#[derive(Debug)]
pub enum Update<'a> {
    /// So many of the queue's records are finished.
    Count { finished: usize, total: usize },
    /// An attempt starts on the decision's selected records.
    Began(&'a Decision),
    /// What the run is doing now.
    Phase(&'a str),
    /// The attempt is over.
    Ended { outcome: Outcome, finished: usize, took: Duration, error: Option<&'a str> },
    /// The provider holds the worker up.
    Waiting { until: Time },
    /// A record is stuck.
    SetAside(&'a SetAside),
    /// Something worth a line.
    Note(String),
    /// Something that a person should look into.
    Warning(String),
}

/// A stuck record.
#[derive(Clone, Debug, Serialize)]
pub struct SetAside {
    pub record: Record,
    pub error: Option<String>,
    /// The file that holds the output of its last failed attempt.
    pub output: Option<PathBuf>,
}

/// A limit on the whole run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Cap {
    Cost,
    Duration,
    Attempts,
    Wait,
}

/// Why a run ended.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "ending", rename_all = "camelCase")]
pub enum Ending {
    /// Nothing is pending.
    Finished,
    /// What is left is stuck, depends on a stuck record, or vanished from the queue.
    NeedsPerson,
    /// No record could succeed.
    BrokenEnvironment {
        error: String,
        output: Option<PathBuf>,
    },
    Cap {
        cap: Cap,
    },
    Interrupted,
}

impl Ending {
    /// Returns the exit code of `unstall run`.
    pub fn exit_code(&self) -> u8 {
        match self {
            Self::Finished => 0,
            Self::NeedsPerson => 3,
            Self::BrokenEnvironment { .. } => 4,
            Self::Cap { .. } => 5,
            Self::Interrupted => 130,
        }
    }
}

/// How a run ended, and where the queue stands.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    #[serde(flatten)]
    pub ending: Ending,
    pub exit_code: u8,
    pub worker: Worker,
    pub finished: usize,
    pub total: usize,
    pub stuck: Vec<SetAside>,
    /// Records that left the queue unfinished.
    pub vanished: Vec<Record>,
    /// This and the rest are what counts against the caps.
    pub attempts: u64,
    pub cost_usd: Option<f64>,
    #[serde(rename = "durationSeconds", serialize_with = "serialize_seconds")]
    pub duration: Duration,
    #[serde(rename = "providerWaitSeconds", serialize_with = "serialize_seconds")]
    pub waited: Duration,
}
