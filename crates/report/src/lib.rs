//! Shows where the time went, by phase.
//!
//! The projector decides what an attempt, a wait and a reset are. This crate listens to its fold, cuts each
//! attempt into phases, and adds them up.
//!
//! ```
//! use std::time::Duration;
//! use unstall_events::{Event, Kind, Outcome, Time};
//! use unstall_report::{Options, Reporter};
//!
//! let start = Time::now();
//! let mut reporter = Reporter::new(Options::default());
//! reporter.add(&Event::at(start, Kind::handoff(["parser".parse()?])));
//! reporter.add(&Event::at(start + Duration::from_secs(90), Kind::stop(Outcome::Failed)));
//! assert_eq!(reporter.report().fruitless_seconds, 90.0);
//! # Ok::<(), unstall_events::EventError>(())
//! ```

mod compare;
mod document;
mod entry;
mod files;
mod ledger;
mod mark;
mod page;
mod render;
mod report;
mod reporter;
mod steps;
mod summary;
mod units;

pub use compare::{Comparison, Verdict};
pub use files::{ReadError, Skipped};
pub use report::{AttemptSteps, Batch, CommonError, Cutoffs, Hidden, PhaseTime, Report, StepTime, Window};
pub use reporter::{Options, Reporter};
