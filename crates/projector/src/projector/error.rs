//! Why a log could not be projected.

use std::path::PathBuf;

use unstall_events::{EventError, LogError};

use crate::{CacheError, Stale};

/// Why a log could not be projected or appended to.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProjectorError {
    /// The log failed.
    #[error(transparent)]
    Log(#[from] LogError),
    /// An event was refused.
    #[error(transparent)]
    Event(#[from] EventError),
    /// The cache could not be rebuilt.
    #[error(transparent)]
    Cache(#[from] CacheError),
    /// The log was deleted between two uses.
    #[error("the log {log} is gone, but its cache {} is still there: history was lost", cache.display())]
    HistoryLost {
        /// The log's name.
        log: String,
        /// Where its cache is.
        cache: PathBuf,
    },
    /// The log was deleted, with its cache, under this handle.
    #[error("the log {log} was deleted while in use: history was lost")]
    Deleted {
        /// The log's name.
        log: String,
    },
    /// Starting over several times did not help.
    #[error("the log or its cache kept changing while it was read")]
    Stale(#[from] Stale),
}

impl ProjectorError {
    /// Returns a next step for the user, if one is known.
    pub fn hint(&self) -> Option<&str> {
        match self {
            Self::Log(error) => error.hint(),
            Self::Event(error) => Some(error.hint()),
            Self::Cache(_) => Some("other commands still work without a cache, only more slowly"),
            Self::HistoryLost { .. } => {
                Some("restore the log, or run `unstall rebuild --force` to start afresh")
            }
            Self::Deleted { .. } => Some("keep the log where nothing cleans it away, as `git clean -x` does"),
            Self::Stale(_) => Some("only ever append to the log, and try again"),
        }
    }
}
