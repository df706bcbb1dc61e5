//! Sorts what went wrong by what to do about it.

use std::error::Error;
use std::io::{self, ErrorKind};

use tokio_postgres::error::{DbError, SqlState};
use unstall_events::{LogError, printable};

pub(crate) const TLS_HINT: &str =
    "check sslmode, sslrootcert, sslcert and sslkey, and the server's pg_hba.conf";
pub(crate) const PASSWORD_HINT: &str = "give the password in PGPASSWORD, ~/.pgpass or the URL";
const SERVER_HINT: &str = "check that the server is running and can be reached, then try again";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    /// No server answers, or the connection broke.
    Unreachable,
    /// The server is starting, stopping or full.
    Unavailable,
    /// Someone else kept the lock for longer than the timeout.
    Blocked,
    /// The lock is no longer ours, and nothing was appended under it.
    LockLost,
    /// The log, or even its tables, are not there.
    Missing,
    /// A block with this ID is there already.
    Duplicate,
    /// The server might let us in with TLS if we came without, or the reverse.
    TurnedAway,
    /// The caller no longer wants to wait.
    GaveUp,
    /// Trying again will not help.
    Refused,
}

#[derive(Debug)]
pub(crate) struct Fault {
    pub kind: Kind,
    pub message: String,
    pub hint: Option<&'static str>,
}

impl Fault {
    pub fn new(kind: Kind, message: impl ToString, hint: Option<&'static str>) -> Self {
        Self { kind, message: message.to_string(), hint }
    }

    /// Returns a fault whose kind says it all.
    pub fn of(kind: Kind) -> Self {
        Self::new(kind, "", None)
    }

    pub fn timed_out() -> Self {
        Self::new(Kind::Unreachable, "the server did not answer in time", Some(SERVER_HINT))
    }

    pub fn may_pass(&self) -> bool {
        matches!(self.kind, Kind::Unreachable | Kind::Unavailable | Kind::Blocked)
    }

    pub fn into_error(self, log: &str) -> LogError {
        let (log, transient) = (log.to_owned(), self.may_pass());
        match self.kind {
            Kind::Missing => LogError::Missing { log },
            Kind::LockLost => LogError::LockLost { log },
            Kind::GaveUp => LogError::GaveUp { log },
            _ => {
                LogError::Server { log, message: printable(&self.message).into(), hint: self.hint, transient }
            }
        }
    }
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Self {
        if let Some(error) = error.as_db_error() {
            return error.into();
        }
        let message = error.source().map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"));
        match error.source().and_then(|cause| cause.downcast_ref::<io::Error>()).map(io::Error::kind) {
            // This is how rustls's errors arrive.
            Some(ErrorKind::InvalidData) => Self::new(Kind::TurnedAway, message, Some(TLS_HINT)),
            None if !error.is_closed() => Self::new(Kind::Refused, message, None),
            _ => Self::new(Kind::Unreachable, message, Some(SERVER_HINT)),
        }
    }
}

impl From<&DbError> for Fault {
    fn from(error: &DbError) -> Self {
        let (kind, hint) = match *error.code() {
            SqlState::UNDEFINED_TABLE => (Kind::Missing, None),
            SqlState::UNIQUE_VIOLATION if error.constraint() == Some("unstall_blocks_id") => {
                (Kind::Duplicate, None)
            }
            SqlState::LOCK_NOT_AVAILABLE => {
                (Kind::Blocked, Some("look in pg_stat_activity for the session that locks unstall_logs"))
            }
            SqlState::ADMIN_SHUTDOWN
            | SqlState::CRASH_SHUTDOWN
            | SqlState::CANNOT_CONNECT_NOW
            | SqlState::CONNECTION_EXCEPTION
            | SqlState::CONNECTION_FAILURE
            | SqlState::IDLE_IN_TRANSACTION_SESSION_TIMEOUT
            | SqlState::IDLE_SESSION_TIMEOUT
            | SqlState::TOO_MANY_CONNECTIONS
            | SqlState::T_R_DEADLOCK_DETECTED
            | SqlState::T_R_SERIALIZATION_FAILURE => (Kind::Unavailable, Some(SERVER_HINT)),
            // PostgreSQL names the routine that raised an error, and a pooler does not.
            SqlState::PROTOCOL_VIOLATION if error.routine().is_none() => of_pooler(error.message()),
            SqlState::INVALID_AUTHORIZATION_SPECIFICATION => (Kind::TurnedAway, None),
            SqlState::INVALID_PASSWORD => (Kind::Refused, Some(PASSWORD_HINT)),
            SqlState::INVALID_CATALOG_NAME => {
                (Kind::Refused, Some("make the database first, with `createdb`"))
            }
            SqlState::INSUFFICIENT_PRIVILEGE => (
                Kind::Refused,
                Some("the first use needs CREATE on the schema; later ones need SELECT, INSERT and UPDATE"),
            ),
            SqlState::READ_ONLY_SQL_TRANSACTION => {
                (Kind::Refused, Some("connect to the primary, or add target_session_attrs=read-write"))
            }
            SqlState::UNTRANSLATABLE_CHARACTER => {
                (Kind::Refused, Some("use a database with the UTF8 encoding"))
            }
            _ => (Kind::Refused, None),
        };
        Self::new(kind, error.message(), hint)
    }
}

/// PgBouncer gives one code to every fault of its own, so only the words tell a refusal from a restart.
fn of_pooler(message: &str) -> (Kind, Option<&'static str>) {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
    if says(&["authentication failed"]) {
        (Kind::Refused, Some(PASSWORD_HINT))
    } else if says(&["SSL required", "login rejected"]) {
        (Kind::TurnedAway, Some(TLS_HINT))
    } else if says(&["no such", "not allowed", "unsupported startup parameter"]) {
        (
            Kind::Refused,
            Some("check the URL against the pooler's settings; it needs session or transaction mode"),
        )
    } else {
        (Kind::Unavailable, Some(SERVER_HINT))
    }
}
