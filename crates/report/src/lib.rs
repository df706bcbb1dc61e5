//! Shows what became of each task, and where the time went.
//!
//! The projector decides what an attempt, a wait and a reset are. This crate listens to its fold, cuts each
//! attempt into phases, and adds them up.
//!
//! ```
//! use std::time::Duration;
//! use unstall_events::{Event, Kind, Outcome, Time};
//! use unstall_report::{ReportOptions, Reporter};
//!
//! let start = Time::now();
//! let mut reporter = Reporter::new(ReportOptions::default());
//! reporter.add(&Event::at(start, Kind::handoff(["parser".parse()?])));
//! reporter.add(&Event::at(start + Duration::from_secs(90), Kind::stop(Outcome::Failed)));
//! assert_eq!(reporter.report().fruitless_seconds, 90.0);
//! # Ok::<(), unstall_events::EventError>(())
//! ```

#![warn(missing_docs)]

mod attempt;
mod collector;
mod compare;
mod document;
mod errors;
mod files;
mod losses;
mod markers;
mod page;
mod phases;
mod projects;
mod render;
mod report;
mod reporter;
mod resizes;
mod spans;
mod summary;
mod titles;
mod words;

pub use files::{ReadError, SkippedInput};
pub use jiff::tz::TimeZone;
pub use page::PatchSource;
pub use report::{
    AttemptPhases, CommonError, Comparison, Cutoffs, HiddenWaitCount, Loss, LossKind, PhaseStretch,
    PhaseTime, ProjectTime, Report, ReportOptions, SpeedVerdict, WastefulBatch, Window,
};
pub use reporter::Reporter;
