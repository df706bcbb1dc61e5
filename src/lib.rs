//! Keeps a scheduler of coding agents from retrying the same batch all night.
//!
//! A scheduler opens a log, plans, and records each attempt. A batch that stalls is cut, a record that
//! keeps failing is set aside, and time spent waiting for a provider is never held against the work.
//!
//! ```
//! use unstall::{Next, Outcome, PlanOptions, QueueEntry, Unstall, Worker};
//! # fn port(_: &unstall::Record) -> bool { true }
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("events.jsonl");
//!
//! let log = Unstall::open(path)?;
//! let queue: Vec<QueueEntry> = vec!["lexer".parse()?, "parser".parse()?];
//! loop {
//!     let plan = log.plan(&queue, &PlanOptions::default())?;
//!     if plan.next != Next::Work {
//!         break;
//!     }
//!     let attempt = log.attempt(Worker::default(), &plan.selected)?;
//!     for record in &plan.selected {
//!         attempt.receipt(&[record.clone()], port(record))?;
//!     }
//!     attempt.stop(Outcome::Done)?;
//! }
//! assert_eq!(log.status()?.finished, 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

mod attempt;
#[doc(hidden)]
pub mod cli;
mod handle;
mod replay;
mod report;
mod settings;
mod status;
mod verify;

pub use attempt::Attempt;
pub use handle::Unstall;
pub use replay::{Replayed, Sizing};
pub use settings::{BatchSetting, Settings};
pub use status::{AttemptSummary, Explanation, Running, Status, StuckRecord, Waiting};
pub use unstall_store::Error;
pub use verify::{Finding, Verification};

pub use unstall_diagnose as diagnose;
pub use unstall_events::{
    Block, Damage, Event, EventError, InputError, Json, Kind, Lines, LogError, Outcome, Record, Time, Uuid,
    Wait, Worker, read_input, seconds,
};
pub use unstall_projector::{CacheCheck, Projection, ProjectorError, Stale, Watcher};
pub use unstall_queue as queue;
pub use unstall_report::{Report, ReportOptions, Reporter};
pub use unstall_resizer::{
    Action, Batch, CandidateId, Decision, Limits, Next, Plan, PlanOptions, Policy, PolicyError, QueueEntry,
};
