//! Why a URL, or the variables and files that complete it, cannot be used.

use std::io;
use std::path::PathBuf;

/// What is wrong with a log's location. No message repeats a value that could be part of a password.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TargetError {
    #[error("the PostgreSQL URL is malformed, or has an unknown parameter")]
    Url,
    #[error("unknown parameter `{0}` in the PostgreSQL URL")]
    Keyword(String),
    #[error("the PostgreSQL parameter `{keyword}` must be {expected}")]
    Value { keyword: &'static str, expected: &'static str },
    #[error("the PostgreSQL parameter `{0}` is not supported")]
    Unsupported(&'static str),
    #[error("the log's name, after the `#`, is over 200 bytes or holds a control character")]
    LogName,
    #[error("no service file defines the PostgreSQL service `{0}`")]
    NoService(String),
    #[error("line {line} of {} is not a known `keyword=value`", path.display())]
    ServiceLine { path: PathBuf, line: u64 },
    #[error("cannot read {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
}

impl TargetError {
    /// Returns a next step for the user.
    pub fn hint(&self) -> &'static str {
        match self {
            Self::Url | Self::Keyword(_) | Self::LogName => {
                "write postgres://USER@HOST:PORT/DATABASE?sslmode=MODE#NAME; put the password in PGPASSWORD \
                 or ~/.pgpass, or percent-encode it"
            }
            Self::Value { .. } | Self::Unsupported(_) => "check the URL and the PG* environment variables",
            Self::NoService(_) | Self::ServiceLine { .. } | Self::Io { .. } => {
                "services are defined in ~/.pg_service.conf, or in the file that PGSERVICEFILE names"
            }
        }
    }
}
