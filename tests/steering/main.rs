//! Starting, watching and steering a run, with a script that stands in for the agent.

#[path = "../common/mod.rs"]
mod common;
mod night;
mod orders;
mod reading;
mod starting;
mod summary;
mod terminal;
