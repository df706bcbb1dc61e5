//! Why an event is refused, and what to do about it.

use std::io;

use crate::{FORMAT_VERSION, MAX_LINE_BYTES, MAX_RECORDS, Time, printable};

/// What is wrong with one event.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum EventError {
    #[error("not valid JSON: {0}")]
    Json(Box<str>),
    #[error("not a JSON object")]
    NotAnObject,
    #[error("the line is cut off")]
    CutOff,
    #[error("not UTF-8 text")]
    NotText,
    #[error("the line is over {} MiB", MAX_LINE_BYTES >> 20)]
    LineTooLong,
    #[error("unknown {what} `{}`", brief(found))]
    Unknown { what: &'static str, found: Box<str>, hint: Box<str> },
    #[error("missing field `{0}`")]
    Missing(&'static str),
    #[error("field `{0}` is given twice")]
    Repeated(&'static str),
    #[error("field `{field}`: {}", brief(cause))]
    BadField { field: &'static str, cause: Box<str>, hint: &'static str },
    #[error("{}", brief(.0))]
    BadShape(Box<str>),
    #[error("the time `{}` has no zone", brief(.0))]
    NoZone(Box<str>),
    #[error("`{}` is not a time", brief(.0))]
    NotATime(Box<str>),
    #[error("the time is not between 1970 and 9999")]
    TimeOutOfRange,
    #[error("the time {0} is over an hour ahead")]
    InTheFuture(Time),
    #[error("a {0} name is empty")]
    EmptyName(&'static str),
    #[error("the {} `{}` holds a control character", .0, brief(.1))]
    ControlInName(&'static str, Box<str>),
    /// The event would have been skipped as one that was sent twice.
    #[error("the ID {0} belongs to an event with other content")]
    ReusedId(uuid::Uuid),
    #[error("`records` is empty")]
    NoRecords,
    #[error("over {MAX_RECORDS} records in one event")]
    TooManyRecords,
    #[error("a `providerWait` needs exactly one of `seconds` and `since`")]
    AmbiguousWait,
    #[error("the wait is negative")]
    NegativeWait,
    #[error("the wait is over 30 days")]
    WaitTooLong,
    #[error("the phase `{}` is named like a provider wait, but would count as work", brief(.0))]
    WaitAsPhase(Box<str>),
    #[error("`costUsd` is negative or not a number")]
    BadCost,
    #[error("the event has format version {0}, and this release reads up to {FORMAT_VERSION}")]
    Newer(u64),
}

/// Shortens and escapes users' text for a message.
fn brief(text: &str) -> String {
    match text.char_indices().nth(160) {
        Some((cut, _)) => format!("{}…", printable(&text[..cut])),
        None => printable(text).into_owned(),
    }
}

impl EventError {
    /// Returns a next step for the user.
    pub fn hint(&self) -> &str {
        match self {
            Self::Json(_) | Self::NotAnObject => r#"an event looks like {"type":"handoff","records":["a"]}"#,
            Self::CutOff => "the next append closes it",
            Self::NotText => "save the file as UTF-8",
            Self::LineTooLong => "write one event a line, and keep large payloads in files of their own",
            Self::Unknown { hint, .. } => hint,
            Self::Missing(_) => "`unstall append --help` lists the fields of each type",
            Self::BadShape(_) => "`unstall schema event` shows the fields of each type",
            Self::Repeated(_) => "keep one of them",
            Self::BadField { hint, .. } => hint,
            Self::NoZone(_) => "add `Z` for UTC, or an offset such as `+02:00`",
            Self::NotATime(_) => "write it like 2026-01-31T22:15:00Z, or as epoch seconds",
            Self::TimeOutOfRange => "a number is read as epoch seconds: divide milliseconds by 1000",
            Self::InTheFuture(_) => "check the clock and the zone, or leave `at` out to mean now",
            Self::EmptyName(_) | Self::ControlInName(..) => {
                "a name is one non-empty line of text, without tabs"
            }
            Self::ReusedId(_) => "give each event an `id` of its own, or leave `id` out",
            Self::NoRecords => "name at least one record",
            Self::TooManyRecords => "split the records over several events",
            Self::AmbiguousWait => {
                "give `seconds` for a wait that starts now, or `since` for one that just ended"
            }
            Self::NegativeWait => "`seconds` is at least 0, and `since` is no later than `at`",
            Self::WaitTooLong => "`seconds` is a length in seconds, not milliseconds or a reset time",
            Self::WaitAsPhase(_) => "log a `providerWait` event with `seconds` or `since` instead",
            Self::BadCost => "give the attempt's cost in US dollars, or leave it out",
            Self::Newer(_) => "upgrade Unstall",
        }
    }
}

/// Why input for the log was refused.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says it")]
pub enum InputError {
    #[error("line {line}: {cause}")]
    Event { line: u64, cause: EventError },
    #[error("cannot read the input")]
    Io(#[from] io::Error),
}
