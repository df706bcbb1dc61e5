//! `unstall run`, end to end, with shell scripts for workers.

#![cfg(unix)]

mod agents;
mod caps;
#[path = "../common/mod.rs"]
mod common;
mod postgres;
mod queues;
mod scenarios;
mod sharing;
mod stage;
mod usage;
