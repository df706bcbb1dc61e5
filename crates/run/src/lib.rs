//! Carries out what `next` says, on Linux and macOS.
//!
//! The dispatcher asks `next` for each idle job, and alone appends to the log. Each attempt is a thread, and
//! one more, the lander, judges what they made. They report over one channel. A run takes over its process's
//! signals, so it belongs in a process of its own.

#![warn(missing_docs)]

mod attempt;
mod backlog;
mod by_products;
mod checks;
mod claims;
mod context;
mod dispatcher;
mod editable;
mod ending;
mod error;
mod failure;
mod folder;
mod handoff;
mod hangs;
mod held_log;
mod installs;
mod intent;
mod kept;
mod lander;
mod landing;
mod libraries;
mod link;
mod naming;
mod news;
mod notify;
mod onlooker;
mod options;
mod orders;
mod outbox;
mod output;
mod patches;
mod pieces;
mod preview;
mod progress;
mod prompt;
mod protect;
mod queue_copy;
mod queue_file;
mod recipe;
mod recover;
mod removals;
mod reverted;
mod review;
mod search;
mod setup;
mod shares;
mod shell;
mod site;
mod sites;
mod snapshots;
mod strays;
mod summary;
mod symptoms;
mod taken_back;
mod takeover;
mod test_first;
mod timers;
mod topics;
mod tracker;
mod trial;
mod verdicts;
mod waits;
mod whole_tree;
mod worker;

pub use dispatcher::run;
pub use error::RunError;
pub use news::{Observer, Update, spoken};
pub use notify::notify_refusal;
pub use onlooker::{LoggedRun, RunQueue};
pub use options::{Options, QueueSource, Timeouts, WorkerCommand};
pub use preview::{Preview, preview};
pub use summary::{Summary, Unfinished};
