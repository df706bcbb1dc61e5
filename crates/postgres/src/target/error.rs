//! Why a URL, or the variables and files that complete it, cannot be used.

use std::io;
use std::path::PathBuf;

/// What is wrong with a log's location. No message repeats a value that could be part of a password.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TargetError {
    /// The URL cannot be read, and saying where might show its password.
    #[error("the PostgreSQL URL is malformed, or has an unknown parameter")]
    Url,
    /// `psql` would take the `#` as part of the password, and showing the log's name would show that part.
    #[error(
        "the `#` after `password=` in the PostgreSQL URL could belong to the password or start the log's name"
    )]
    NameAfterPassword,
    /// The URL has a parameter that libpq does not.
    #[error("unknown parameter `{0}` in the PostgreSQL URL")]
    Keyword(String),
    /// A parameter has a value that it cannot take.
    #[error("the PostgreSQL parameter `{keyword}` must be {expected}")]
    Value {
        /// The parameter.
        keyword: &'static str,
        /// What it can take.
        expected: &'static str,
    },
    /// Ignoring this parameter would be less safe than was asked for.
    #[error("the PostgreSQL parameter `{0}` is not supported")]
    Unsupported(&'static str),
    /// The log's name is not allowed.
    #[error("the log's name, after the `#`, is over 200 bytes or holds a control character")]
    LogName,
    /// The service that was named is not defined.
    #[error("no service file defines the PostgreSQL service `{0}`")]
    NoService(String),
    /// A service file has a bad line.
    #[error("line {line} of {} is not a known `keyword=value`", path.display())]
    ServiceLine {
        /// The file.
        path: PathBuf,
        /// The line, from 1.
        line: u64,
    },
    /// A service file cannot be read.
    #[error("cannot read {}: {cause}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}

impl TargetError {
    /// Returns a next step for the user.
    pub fn hint(&self) -> &'static str {
        match self {
            Self::NameAfterPassword => {
                "write a `#` in a password as %23; to name a log, put the password before the host, as USER:PASSWORD@HOST"
            }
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
