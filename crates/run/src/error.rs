//! Why a run could not start, or could not go on.

use std::io;
use std::path::{Path, PathBuf};

use unstall_queue::QueueError;

use crate::LedgerError;

/// Why a run could not start, or could not go on. A worker's failure is never one of these.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    /// Bad usage.
    #[error("{message}")]
    Refused { message: String, hint: &'static str },
    /// The queue stayed unreadable, so nobody can say that it is finished.
    #[error("{}: {cause}", path.display())]
    Queue { path: PathBuf, cause: QueueError },
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    #[error("cannot write {}", path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error("cannot supervise processes")]
    Process(#[source] io::Error),
}

impl RunError {
    pub(crate) fn writing(path: &Path) -> impl Fn(io::Error) -> Self {
        move |source| Self::Write { path: path.into(), source }
    }
}
