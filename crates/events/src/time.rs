//! Instants, kept to the microsecond.

use std::borrow::Cow;
use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::time::Duration;

use chrono::{DateTime, NaiveDate, NaiveDateTime, SecondsFormat, Utc};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::EventError;

/// The start of the year 10000, which RFC 3339 cannot write.
const END_OF_TIME_MICROS: i64 = 253_402_300_800_000_000;

/// An instant. It is written as RFC 3339 in UTC, and read from any offset or from epoch seconds.
///
/// ```
/// # use unstall_events::Time;
/// let time: Time = "2026-01-01 02:00:00+02:00".parse()?;
/// assert_eq!(time.to_string(), "2026-01-01T00:00:00.000000Z");
/// # Ok::<(), unstall_events::EventError>(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

impl Time {
    /// Earlier than any event.
    pub const MIN: Self = Self(i64::MIN);
    /// Later than any event.
    pub const MAX: Self = Self(i64::MAX);

    /// Reads the wall clock.
    pub fn now() -> Self {
        Self(Utc::now().timestamp_micros())
    }

    /// Returns the instant this many microseconds after the Unix epoch.
    pub const fn from_micros(micros: i64) -> Self {
        Self(micros)
    }

    /// Returns the microseconds since the Unix epoch.
    pub const fn as_micros(self) -> i64 {
        self.0
    }

    /// Returns the time since `earlier`, or zero if that is later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0).max(0).cast_unsigned())
    }

    /// Writes the instant for people: in UTC, to the second, and without its zone.
    pub fn to_the_second(self) -> String {
        self.to_string().split('.').next().unwrap_or_default().replace('T', " ")
    }

    pub(crate) fn checked(self) -> Result<Self, EventError> {
        if (0..END_OF_TIME_MICROS).contains(&self.0) { Ok(self) } else { Err(EventError::TimeOutOfRange) }
    }

    fn from_epoch_seconds(seconds: f64) -> Result<Self, EventError> {
        if !seconds.is_finite() {
            return Err(EventError::TimeOutOfRange);
        }
        Self((seconds * 1e6).round() as i64).checked()
    }
}

/// Returns `duration` in seconds, to the millisecond, as Unstall prints it.
pub fn seconds(duration: Duration) -> f64 {
    ((duration.as_micros() + 500) / 1000) as f64 / 1000.0
}

/// Writes `duration` as its [`seconds`], for serde's `serialize_with`.
pub fn serialize_seconds<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(seconds(*duration))
}

fn micros(duration: Duration) -> i64 {
    i64::try_from(duration.as_micros()).unwrap_or(i64::MAX)
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(micros(duration)))
    }
}

impl Sub<Duration> for Time {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(micros(duration)))
    }
}

impl FromStr for Time {
    type Err = EventError;

    fn from_str(text: &str) -> Result<Self, EventError> {
        if let Ok(time) = DateTime::parse_from_rfc3339(text) {
            return Self(time.timestamp_micros()).checked();
        }
        let text = text.trim();
        if let Ok(seconds) = text.parse() {
            return Self::from_epoch_seconds(seconds);
        }
        // `date`, Go and SQL write an offset as `+0200` or `+02`, and some put a comma before the fraction.
        let spaced = text.replacen('T', " ", 1).replacen(',', ".", 1).replace("UTC", "Z");
        for format in ["%F %T%.f", "%F %R"] {
            if let Ok(time) = DateTime::parse_from_str(&spaced, &format!("{format} %#z")) {
                return Self(time.timestamp_micros()).checked();
            }
            if NaiveDateTime::parse_from_str(&spaced, format).is_ok() || text.parse::<NaiveDate>().is_ok() {
                return Err(EventError::NoZone(text.into()));
            }
        }
        Err(EventError::NotATime(text.into()))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match DateTime::from_timestamp_micros(self.0) {
            Some(time) => f.pad(&time.to_rfc3339_opts(SecondsFormat::Micros, true)),
            None => f.pad("never"),
        }
    }
}

impl fmt::Debug for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.serialize_str(&self.to_string())
        } else {
            serializer.serialize_i64(self.0)
        }
    }
}

/// A time as written, or why it is not one. Keeping the error typed keeps its hint.
pub(crate) struct WrittenTime(pub Result<Time, EventError>);

impl<'de> Deserialize<'de> for WrittenTime {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl de::Visitor<'_> for Visitor {
            type Value = WrittenTime;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an RFC 3339 time or epoch seconds")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<WrittenTime, E> {
                Ok(WrittenTime(text.parse()))
            }

            fn visit_f64<E: de::Error>(self, seconds: f64) -> Result<WrittenTime, E> {
                Ok(WrittenTime(Time::from_epoch_seconds(seconds)))
            }

            fn visit_u64<E: de::Error>(self, seconds: u64) -> Result<WrittenTime, E> {
                self.visit_f64(seconds as f64)
            }
        }
        deserializer.deserialize_any(Visitor)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            WrittenTime::deserialize(deserializer)?.0.map_err(de::Error::custom)
        } else {
            i64::deserialize(deserializer).map(Self)
        }
    }
}

impl JsonSchema for Time {
    fn schema_name() -> Cow<'static, str> {
        "Time".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "RFC 3339 with a zone, or epoch seconds",
            "anyOf": [{"type": "string", "format": "date-time"}, {"type": "number", "minimum": 0}],
        })
    }
}
