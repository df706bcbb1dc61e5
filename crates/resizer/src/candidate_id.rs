//! The name of a set of records.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Serialize, Serializer};
use sha2::{Digest, Sha256};
use unstall_events::Record;

/// The first 24 hex digits of the SHA-256 of a set's records, sorted bytewise, each followed by a newline.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CandidateId([u8; 24]);

impl CandidateId {
    /// Returns the ID of `records`, whatever their order and however often each is given.
    pub fn of(records: &[Record]) -> Self {
        let mut sorted: Vec<&str> = records.iter().map(Record::as_str).collect();
        sorted.sort_unstable();
        sorted.dedup();
        let mut hasher = Sha256::new();
        for record in sorted {
            hasher.update(record);
            hasher.update("\n");
        }
        let mut digits = [0; 24];
        hex::encode_to_slice(&hasher.finalize()[..12], &mut digits).expect("12 bytes make 24 digits");
        Self(digits)
    }

    /// Returns the 24 digits.
    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).expect("hex digits are text")
    }
}

impl fmt::Display for CandidateId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for CandidateId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl Serialize for CandidateId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl JsonSchema for CandidateId {
    fn schema_name() -> Cow<'static, str> {
        "CandidateId".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "pattern": "^[0-9a-f]{24}$"})
    }
}
