//! Everything that a call into the library can fail with.

use std::io;
use std::path::PathBuf;

use unstall_events::{EventError, InputError, LogError};
use unstall_projector::{ProjectorError, Stale};
use unstall_resizer::PolicyError;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An event was refused, and nothing was appended.
    #[error(transparent)]
    Event(#[from] EventError),
    /// Input for the log was refused, and nothing was appended.
    #[error(transparent)]
    Input(#[from] InputError),
    /// The log cannot be read or written.
    #[error(transparent)]
    Log(#[from] LogError),
    /// The log and its cache do not go together, or the cache could not be rebuilt.
    #[error(transparent)]
    Projector(ProjectorError),
    /// A setting is out of its range.
    #[error(transparent)]
    Policy(#[from] PolicyError),
    /// A settings file cannot be read.
    #[error("{}: {cause}", path.display())]
    Settings {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// The text that should name a log does not. The message holds no password.
    #[error("{message}")]
    Location {
        /// What is wrong.
        message: String,
        /// What to write instead.
        hint: &'static str,
    },
    /// Some other input or output failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl From<ProjectorError> for Error {
    fn from(error: ProjectorError) -> Self {
        match error {
            ProjectorError::Log(error) => Self::Log(error),
            ProjectorError::Event(error) => Self::Event(error),
            error => Self::Projector(error),
        }
    }
}

impl From<Stale> for Error {
    fn from(stale: Stale) -> Self {
        Self::Projector(stale.into())
    }
}

impl Error {
    /// Returns a next step for the user, if one is known.
    pub fn hint(&self) -> Option<&str> {
        match self {
            Self::Event(cause) | Self::Input(InputError::Event { cause, .. }) => Some(cause.hint()),
            Self::Log(error) => error.hint(),
            Self::Projector(error) => error.hint(),
            Self::Settings { .. } => Some("each setting is a line such as `stall_seconds = 600`"),
            Self::Location { hint, .. } => Some(hint),
            Self::Input(InputError::Io(_)) | Self::Policy(_) | Self::Io(_) => None,
        }
    }

    /// Says whether the caller's input is at fault, rather than the machine or the stored history.
    pub fn is_bad_input(&self) -> bool {
        matches!(
            self,
            Self::Event(_)
                | Self::Input(InputError::Event { .. })
                | Self::Log(
                    LogError::Missing { .. } | LogError::Unreadable { .. } | LogError::NotALog { .. }
                )
                | Self::Policy(_)
                | Self::Settings { .. }
                | Self::Location { .. }
        )
    }

    /// Says whether the same call may succeed after a pause, as when a server restarts.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Log(LogError::Server { transient: true, .. } | LogError::LockLost { .. }))
    }
}
