//! Instants, kept to the microsecond.

use std::borrow::Cow;
use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::time::Duration;

use jiff::fmt::temporal::{DateTimePrinter, Pieces};
use jiff::{SignedDuration, Timestamp, civil};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::EventError;

/// The start of the year 10000, which RFC 3339 cannot write.
const END_OF_TIME_MICROS: i64 = 253_402_300_800_000_000;
/// Times are counted from a civil time, as a `Timestamp` cannot hold the last day of the year 9999.
const EPOCH: civil::DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);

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
        Self(Timestamp::now().as_microsecond())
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

    /// Reads the one form that we write. A log has millions, and a general parser takes a twelfth of a fold.
    fn from_own_form(text: &str) -> Option<Self> {
        const FORM: &[u8; 27] = b"0000-00-00T00:00:00.000000Z";
        let text: &[u8; 27] = text.as_bytes().try_into().ok()?;
        // This leaves each digit's value, and zero for each separator that is right.
        let digits: [u8; 27] = std::array::from_fn(|at| text[at] ^ FORM[at]);
        let fits = |at: usize| digits[at] <= if FORM[at] == b'0' { 9 } else { 0 };
        if !(0..FORM.len()).fold(true, |all, at| all & fits(at)) {
            return None;
        }
        let pair = |at: usize| (digits[at] * 10 + digits[at + 1]).cast_signed();
        let year = i16::from(pair(0)) * 100 + i16::from(pair(2));
        let time = civil::DateTime::new(year, pair(5), pair(8), pair(11), pair(14), pair(17), 0).ok()?;
        let micros = [20, 22, 24].iter().fold(0, |sum, at| sum * 100 + i64::from(pair(*at)));
        Some(Self(time.duration_since(EPOCH).as_secs() * 1_000_000 + micros))
    }

    /// Returns `None` if there is no offset.
    fn from_pieces(pieces: &Pieces<'_>) -> Option<Self> {
        let local = pieces.date().to_datetime(pieces.time()?).duration_since(EPOCH);
        let seconds = local.as_secs() - i64::from(pieces.to_numeric_offset()?.seconds());
        Some(Self(seconds * 1_000_000 + i64::from(local.subsec_micros())))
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
        if let Some(time) =
            Self::from_own_form(text).or_else(|| Self::from_pieces(&Pieces::parse(text).ok()?))
        {
            return time.checked();
        }
        let text = text.trim();
        if let Ok(seconds) = text.parse() {
            return Self::from_epoch_seconds(seconds);
        }
        let pieces = tidy(text);
        let pieces = Pieces::parse(&pieces).map_err(|_| EventError::NotATime(text.into()))?;
        Self::from_pieces(&pieces).ok_or_else(|| EventError::NoZone(text.into()))?.checked()
    }
}

/// Removes what ISO 8601 does not allow but `date`, Go and SQL write: a space before the zone, `UTC` for `Z`,
/// and digits below the nanosecond.
fn tidy(text: &str) -> String {
    let mut words = text.split_whitespace();
    let mut text = words.next().unwrap_or_default().to_owned();
    if text.len() == "2026-01-31".len() {
        text.extend(words.next().map(|time| format!("T{time}")));
    }
    text.extend(words);
    if let Some(start) = text.find(['.', ',']).map(|point| point + 1) {
        let digits = text[start..].bytes().take_while(u8::is_ascii_digit).count();
        text.drain(start + digits.min(9)..start + digits);
    }
    text.replace("UTC", "Z")
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const PRINTER: DateTimePrinter = DateTimePrinter::new().precision(Some(6));
        let Ok(time) = EPOCH.checked_add(SignedDuration::from_micros(self.0)) else { return f.pad("never") };
        let mut text = String::with_capacity(32);
        PRINTER.print_datetime(&time, &mut text).map_err(|_| fmt::Error)?;
        text.push('Z');
        f.pad(&text)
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
pub(crate) struct WrittenTime(pub Result<Time, Box<EventError>>);

impl<'de> Deserialize<'de> for WrittenTime {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl de::Visitor<'_> for Visitor {
            type Value = WrittenTime;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an RFC 3339 time or epoch seconds")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<WrittenTime, E> {
                Ok(WrittenTime(text.parse().map_err(Box::new)))
            }

            fn visit_f64<E: de::Error>(self, seconds: f64) -> Result<WrittenTime, E> {
                Ok(WrittenTime(Time::from_epoch_seconds(seconds).map_err(Box::new)))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_read_as_programs_write_it() {
        for text in [
            "2026-01-01T00:00:00.5Z",
            "2026-01-01t00:00:00.500000999999z",
            "2026-01-01T02:00:00,5+0200",
            "2025-12-31 22:00:00.5-02",
            "2026-01-01 05:30:00.5 +05:30",
            " 2026-01-01 00:00:00.5 UTC\n",
            "1767225600.5",
        ] {
            assert_eq!(text.parse::<Time>().unwrap().to_string(), "2026-01-01T00:00:00.500000Z", "{text}");
        }
        for edge in ["1970-01-01T00:00:00.000000Z", "9999-12-31T23:59:59.999999Z"] {
            assert_eq!(edge.parse::<Time>().unwrap().to_string(), edge);
        }
        for text in ["2026-01-01", "2026-01-01 00:00", "2026-01-01T00:00:00"] {
            assert_eq!(text.parse::<Time>(), Err(EventError::NoZone(text.into())));
        }
        for text in ["yesterday", "2026-02-30T00:00:00.000000Z"] {
            assert_eq!(text.parse::<Time>(), Err(EventError::NotATime(text.into())));
        }
        assert_eq!([Time::MIN, Time::MAX].map(|time| time.to_string()), ["never"; 2]);
    }
}
