//! Why a run, or one of its tasks, cannot go on.

use std::io;
use std::path::{Path, PathBuf};

use unstall_events::Halt;
use unstall_queue::QueueError;
use unstall_tree::TreeError;

/// Why a run cannot go on.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    /// The run was asked for something that it will not do.
    #[error("{message}")]
    Refused {
        /// What that is.
        message: String,
        /// What to do instead.
        hint: &'static str,
    },
    /// The queue cannot be read or written.
    #[error("{name}: {cause}")]
    Queue {
        /// Its file or command.
        name: String,
        /// What is wrong.
        cause: QueueError,
    },
    /// The log cannot be read or written.
    #[error(transparent)]
    Log(#[from] unstall_store::Error),
    /// Git failed.
    #[error(transparent)]
    Tree(#[from] TreeError),
    /// A file of the run's own cannot be written.
    #[error("cannot write {}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// A command could not be watched.
    #[error("cannot supervise a command")]
    Process(#[source] io::Error),
    /// No record could succeed. A run turns this into its ending.
    #[error("{error}")]
    Broken {
        /// The cause.
        error: String,
        /// The file with the output that shows it.
        output: Option<PathBuf>,
    },
    /// A cap or a person has ended a wait in the middle of a landing. A run turns this into its ending.
    #[error("the run was ended")]
    Ended(Box<Halt>),
    /// A signal came, or another task failed. A run turns this into its ending.
    #[error("the run was interrupted")]
    Interrupted,
}

impl RunError {
    pub(crate) fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Write { path: path.into(), source }
    }

    pub(crate) fn refused(message: impl Into<String>, hint: &'static str) -> Self {
        Self::Refused { message: message.into(), hint }
    }
}

pub(crate) type Result<T, E = RunError> = std::result::Result<T, E>;
