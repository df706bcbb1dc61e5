//! The library and the command line on a log in PostgreSQL.

#[path = "../common/mod.rs"]
mod common;
#[path = "../core/story.rs"]
#[allow(dead_code, reason = "each test binary uses its own share")]
mod story;

mod commands;
mod drain;
mod run;
mod server;
mod stories;
