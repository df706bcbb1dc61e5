//! Turns what Codex, Claude Code, Gemini CLI and opencode print into events.
//!
//! An adapter reduces each line to signals that mean the same for every agent. One piece of phase logic
//! turns signals into events, whether they come from a live [`Stream`] or from a transcript.

mod adapters;
mod agent;
mod command;
mod failure;
mod notes;
mod phase;
mod reset;
mod signal;
mod spending;
mod stream;
mod turn;

pub use agent::{Agent, UnknownAgent};
pub use jiff::tz::TimeZone;
pub use notes::{HiddenWaits, Notes, Tokens, Totals};
pub use phase::Phase;
pub use stream::{Exit, Finish, Stream};
pub use turn::Waiting;
