//! Event types, their wire format, and the append-only log that holds them.

#![warn(missing_docs)]

mod derived;
mod details;
mod error;
mod event;
mod format1;
mod fresh;
mod input;
mod json;
mod lines;
mod log;
mod masking;
mod name;
mod night;
mod pieces;
mod pipeline;
mod seeds;
mod spelling;
mod text;
mod time;
mod usage;
mod vocabulary;
mod wire;

pub use details::{
    Commits, Details, HandoffDetails, HeartbeatDetails, Purpose, ReplanDetails, StopDetails, WaitCause,
    WaitDetails, job_names,
};
pub use error::{EventError, InputError};
pub use event::{Event, Kind, Outcome, Wait};
pub use input::{follow_input, read_input, spool_input};
pub use json::Json;
pub use lines::Lines;
pub use log::{
    Block, Damage, Entry, FileLog, Log, LogError, Patience, Position, Read, ReadEnd, Waiting, read_blocks,
};
pub use name::{Record, Worker, distinct};
pub use night::{
    Accept, Adopt, AsideCause, Cap, Change, Check, Describe, Description, Diff, Ending, Halt, Hint, Judged,
    Land, NightEvent, Note, Occasion, Park, ParkCause, Proof, Review, SetAside, Start, StopRun, Switch, Tick,
};
pub use pipeline::in_order;
pub use text::{count, curly_quotes, printable};
pub use time::{Time, seconds, serialize_seconds};
pub use usage::{HiddenWaits, Price, Tokens, Totals, Usage};
pub use uuid::Uuid;

/// The newest event format that this release reads, and the one it writes.
pub const FORMAT_VERSION: u64 = 2;
/// The longest line in a log or its input.
pub const MAX_LINE_BYTES: usize = 16 << 20;
/// The most records in one event.
pub const MAX_RECORDS: usize = 100_000;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
