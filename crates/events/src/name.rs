//! The names of records and workers.

use std::borrow::{Borrow, Cow};
use std::collections::HashSet;
use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

use compact_str::CompactString;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::DeserializeSeed;
use serde::{Deserialize, Deserializer, Serialize};

use crate::{EventError, seeds};

macro_rules! name {
    ($(#[$doc:meta])* $name:ident, $what:literal) => {
        $(#[$doc])*
        #[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        #[serde(transparent)]
        pub struct $name(CompactString);

        impl $name {
            /// Returns the name, unless it is empty or holds a control character.
            #[inline]
            pub fn new(text: &str) -> Result<Self, EventError> {
                if is_name(text) { Ok(Self(text.into())) } else { Err(bad_name($what, text)) }
            }

            /// Returns the name as written. Pass it through [`printable`](crate::printable) for a terminal.
            #[inline]
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = EventError;

            #[inline]
            fn from_str(text: &str) -> Result<Self, EventError> {
                Self::new(text)
            }
        }

        impl Deref for $name {
            type Target = str;

            #[inline]
            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl PartialEq<&str> for $name {
            fn eq(&self, other: &&str) -> bool {
                self.0 == *other
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            #[inline]
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                seeds::Name(Self::new).deserialize(deserializer)
            }
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({
                    "description": "Text without control characters. An integer stands for its decimal text",
                    "type": ["string", "integer"],
                    "pattern": "^[^\\u0000-\\u001f\\u007f-\\u009f]+$",
                })
            }
        }
    };
}

name! {
    /// One unit of work: a task, a ticket, a function to port.
    Record, "record"
}

name! {
    /// Whoever works on records, one attempt at a time. The default is `main`.
    Worker, "worker"
}

impl Default for Worker {
    fn default() -> Self {
        Self(CompactString::const_new("main"))
    }
}

impl Worker {
    pub(crate) fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

#[inline]
fn is_name(text: &str) -> bool {
    // Eight bytes are tested at once and without branches, which settles nearly every name.
    let is_plain = |bytes: &[u8]| bytes.iter().fold(true, |plain, byte| plain & (b' '..=b'~').contains(byte));
    let bytes = text.as_bytes();
    let plain = match bytes.last_chunk::<8>() {
        Some(last) => bytes.as_chunks::<8>().0.iter().all(|chunk| is_plain(chunk)) && is_plain(last),
        None => is_plain(bytes),
    };
    !text.is_empty() && (plain || !text.chars().any(char::is_control))
}

#[cold]
fn bad_name(what: &'static str, text: &str) -> EventError {
    if text.is_empty() { EventError::EmptyName(what) } else { EventError::ControlInName(what, text.into()) }
}

/// Returns `records` in order, without repeats.
pub fn distinct(records: &[Record]) -> Cow<'_, [Record]> {
    /// Up to here, comparing every pair beats hashing.
    const FEW: usize = 32;
    if records.len() <= FEW && records.iter().enumerate().all(|(i, record)| !records[..i].contains(record)) {
        return Cow::Borrowed(records);
    }
    let mut seen = HashSet::with_capacity(records.len());
    records.iter().filter(|record| seen.insert(*record)).cloned().collect()
}
