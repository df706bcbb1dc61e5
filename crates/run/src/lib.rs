//! Drives a queue through a worker command, on Linux and macOS.
//!
//! It is one more scheduler: it plans, hands off and appends events through a [`Ledger`], and all that it
//! knows after a restart comes from the log. A run takes over its process's signals and children, so it
//! belongs in a process of its own.

#![cfg(unix)]

mod attempt;
mod backlog;
mod choose;
mod clock;
mod desk;
mod driver;
mod error;
mod failure;
mod history;
mod journal;
mod meta;
mod options;
mod preset;
mod process;
mod prompt;
mod questions;
mod recover;
mod shell;
mod spool;
mod update;
mod verify;
mod worker;

pub use clock::spoken;
pub use driver::{Preview, preview, run};
pub use error::RunError;
pub use journal::{Ledger, LedgerError};
pub use options::{Caps, Options, Timeouts};
pub use update::{Cap, Ending, Observer, SetAside, Summary, Update};
