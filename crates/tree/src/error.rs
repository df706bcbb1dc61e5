//! What can go wrong.

use std::io;
use std::path::{Path, PathBuf};

/// The result of any call in this crate.
pub type Result<T, E = TreeError> = std::result::Result<T, E>;

/// Why work on a repository failed.
#[derive(Debug, thiserror::Error)]
pub enum TreeError {
    /// A file changed since the snapshot that a switch started from. Nothing was overwritten.
    #[error("a file changed while the tree was being switched")]
    Moved,
    /// Git failed.
    #[error("`git {command}` failed: {words}")]
    Git {
        /// Git's subcommand.
        command: String,
        /// What git said.
        words: String,
    },
    /// The installed git lacks commands that we need.
    #[error("{0} is too old: git 2.38 or later is needed")]
    TooOld(String),
    /// A file could not be read or written, or git could not be started.
    #[error("cannot use {}: {cause}", path.display())]
    Io {
        /// The file, folder or program.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A value is not what its place needs.
    #[error("`{text}` is not {expected}")]
    Invalid {
        /// The value.
        text: String,
        /// What it should have been.
        expected: &'static str,
    },
}

impl TreeError {
    /// Returns whether the cause is a full disk or an exhausted quota.
    pub fn is_disk_full(&self) -> bool {
        match self {
            Self::Io { cause, .. } => {
                matches!(cause.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
            }
            Self::Git { words, .. } => ["No space left on device", "quota exceeded", "Out of diskspace"]
                .iter()
                .any(|sign| words.contains(sign)),
            Self::Moved | Self::TooOld(_) | Self::Invalid { .. } => false,
        }
    }

    pub(crate) fn invalid(text: impl ToString, expected: &'static str) -> Self {
        Self::Invalid { text: text.to_string(), expected }
    }
}

/// Names the file of an I/O error.
pub(crate) trait At<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| TreeError::Io { path: path.as_ref().to_owned(), cause })
    }
}
