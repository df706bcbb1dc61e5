//! Knows how to start Codex, Claude Code, Gemini CLI and opencode, and turns what they print into events.
//!
//! An adapter reduces each line to signals that mean the same for every agent. One piece of phase logic
//! turns signals into events, whether they come from a live [`Stream`] or from an [`Import`] of transcripts.

#![warn(missing_docs)]

mod activity;
mod adapters;
mod agent;
mod attempt;
mod calls;
mod command;
mod conversation;
mod definition;
mod detail;
mod failure;
mod import;
mod phase;
mod preset;
mod reset;
mod signal;
mod source;
mod spending;
mod stream;
mod turn;
mod words;

pub use activity::Activity;
pub use agent::{Agent, UnknownAgent};
pub use detail::Denial;
pub use import::{DamagedLines, Import};
pub use jiff::tz::TimeZone;
pub use phase::Phase;
pub use preset::sets_permissions;
pub use source::{Format, Source, SourceError, sources};
pub use stream::{Exit, Finish, Stream};
pub use turn::Waiting;
pub use unstall_events::{HiddenWaits, Tokens, Totals, Usage};
pub use words::{Statement, question, statements};
