//! Folds events into per-candidate effective-work state, and caches it.
//!
//! A [`Projection`] depends on its events alone: the fold reads no clock and no settings. A [`Projector`]
//! keeps one level with a log, through a SQLite cache that can be deleted at any time.

#![warn(missing_docs)]

mod attempt;
mod cache;
mod candidate;
mod experience;
mod filing;
mod fold;
mod history;
mod job;
mod night;
mod observer;
mod open;
mod projection;
mod projector;
mod record;
mod set;
mod supersets;
mod table;
mod task;
mod waits;
mod worker;

pub use attempt::Attempt;
pub use cache::CacheError;
pub use candidate::CandidateState;
pub use experience::{Fate, GroupKey, Member, Trial};
pub use job::{Assignment, Job, OpenChange, OpenWork};
pub use night::{Checks, Conversation, Failures, Landing, Night, Provider, Spent};
pub use observer::Observer;
pub use projection::Projection;
pub use projector::{CacheCheck, Draft, Projector, ProjectorError, Watcher};
pub use record::{RecordId, RecordState};
pub use table::Stale;
pub use task::{Headline, SharedFailure, Task, Tries, Version};
pub use worker::{LastPlan, LatestAttempt, WorkerId, WorkerState};
