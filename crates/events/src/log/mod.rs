//! The append-only log: its interface, the file that usually holds it, and reading it as events.

mod file;
mod patience;
mod reader;

use std::io;

use serde::{Deserialize, Serialize};

use crate::EventError;

pub use file::FileLog;
pub use patience::{Patience, Waiting};
pub use reader::{Block, Damage, Entry, ReadEnd, read_blocks};

/// An ordered, durable sequence of lines that several processes share.
///
/// Every reader sees the same lines in the same order, with none missing. Nothing is ever rewritten.
pub trait Log: Send {
    /// Names the log in messages. It holds no secret.
    fn name(&self) -> &str;

    /// Makes an empty log, unless there is one.
    fn create(&mut self) -> Result<(), LogError>;

    /// Appends whole lines, together, and returns once they are durable. It ends a [`lock`](Self::lock).
    ///
    /// Fails with [`LogError::Missing`] if there is no log. After any other failure some of the lines may
    /// be there, so a caller sends the same events again under the same IDs.
    fn append(&mut self, lines: &[u8]) -> Result<(), LogError>;

    /// Returns the next lines after `position`, about [`Read::BLOCK_BYTES`] of them, and moves it past them.
    fn read(&mut self, position: &mut Position) -> Result<Read, LogError>;

    /// Keeps every other writer out until this handle's next `append` or `unlock`.
    ///
    /// Fails with [`LogError::Missing`] if there is no log.
    fn lock(&mut self) -> Result<(), LogError>;

    /// Lets other writers in again, if this handle kept them out.
    fn unlock(&mut self);

    /// Sets what happens while the log keeps this handle waiting.
    fn set_patience(&mut self, _patience: Patience) {}

    /// Takes the log as it is now, after [`LogError::Shortened`].
    fn accept_loss(&mut self) -> Result<(), LogError> {
        Ok(())
    }
}

/// A place in one particular log. The default is the start of any log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    /// How far in, in the backend's own unit.
    pub offset: u64,
    /// How many lines have ended before here.
    pub lines: u64,
    /// Whatever the backend needs to notice that this place belongs to another log.
    pub mark: [u64; 3],
}

/// What follows a position.
#[derive(Debug)]
pub enum Read {
    /// Whole lines. There may be none, if only the position's mark has changed.
    Lines {
        /// Only the last line may lack its newline.
        bytes: Vec<u8>,
        /// The offset of the log's end.
        end_offset: u64,
    },
    /// Nothing more can be read.
    End(ReadEnd),
}

impl Read {
    /// Parsed, a block of this size still fits a core's cache.
    pub const BLOCK_BYTES: usize = 256 << 10;
}

/// Why a log cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum LogError {
    /// There is no log.
    #[error("there is no log at {log}")]
    Missing { log: String },
    /// The system refused.
    #[error("cannot {action} {log}")]
    Io { action: &'static str, log: String, source: io::Error },
    /// One line makes the whole log unreadable.
    #[error("line {line} of {log}: {cause}")]
    Unreadable { log: String, line: u64, cause: EventError },
    /// Events that were once in the log are no longer there.
    #[error("the log {log} has been shortened, rolled back or replaced: history was lost")]
    Shortened { log: String },
    /// The file holds something else. It has not been touched.
    #[error("{log} is not an event log: no line is an event, and the first is refused: {cause}")]
    NotALog { log: String, cause: EventError },
    /// A wait for the log was given up, as its [`Patience`] asked.
    #[error("gave up waiting for {log}")]
    GaveUp { log: String },
    /// The lock ran out or its connection broke. Nothing was appended, so the caller starts over.
    #[error("the lock on {log} was lost")]
    LockLost { log: String },
    /// A server's fault. One that is `transient` may pass if the caller waits.
    #[error("{log}: {message}")]
    Server { log: String, message: String, hint: Option<&'static str>, transient: bool },
}

impl LogError {
    /// Returns a next step for the user, if one is known.
    pub fn hint(&self) -> Option<&str> {
        match self {
            Self::Missing { .. } => Some("check the path; a log is made by its first `append` or `plan`"),
            Self::Io { action: "read", .. } => None,
            Self::Io { .. } => {
                Some("fix the cause and try again; events sent twice under one `id` count once")
            }
            Self::Unreadable { cause, .. } => Some(cause.hint()),
            Self::Shortened { .. } => Some(
                "restore the log, or run `unstall rebuild --force` to go on from what is left; keep it out of \
                 git, whose checkouts roll it back",
            ),
            Self::NotALog { .. } => {
                Some("a log is JSON Lines in UTF-8, not compressed; check `--log` and UNSTALL_LOG")
            }
            Self::GaveUp { .. } | Self::LockLost { .. } => Some("try again"),
            Self::Server { hint, .. } => *hint,
        }
    }
}
