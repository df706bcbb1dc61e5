//! The diagnosis as it is stored, and its text for a prompt.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Why a command failed. Credentials in it are masked. `Display` gives its text for a prompt.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Diagnosis {
    /// The exit code as it was given, if it was.
    pub exit_code: Option<i32>,
    /// The name of the signal that the exit code stands for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signal: Option<String>,
    /// The error that explains the failure best.
    pub error: Option<String>,
    /// What led to the error, with the root cause last.
    pub causes: Vec<String>,
    /// Where the error arose in the user's own code.
    pub location: Option<Location>,
    /// The tests or records that failed, as the output spells them.
    pub failure_ids: Vec<String>,
    /// The lines of stdout that matter most, in their order.
    pub stdout: String,
    /// The lines of stderr that matter most, in their order.
    pub stderr: String,
    /// How much of the output is not shown.
    pub omitted_bytes: u64,
    /// Stays the same when only times, addresses or temporary paths differ.
    pub fingerprint: String,
}

/// A place in a source file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Location {
    /// The path as the output spells it.
    pub file: String,
    /// Counted from 1.
    pub line: u32,
    /// The column, if the output gives one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<u32>,
    /// The function, if the output names one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
}

impl Diagnosis {
    /// Returns those of `records` that the failure IDs or the error name as whole words, in their order.
    pub fn blamed<R: AsRef<str>>(&self, records: impl IntoIterator<Item = R>) -> Vec<R> {
        let texts = || self.failure_ids.iter().chain(&self.error);
        records.into_iter().filter(|record| texts().any(|text| names(text, record.as_ref()))).collect()
    }
}

fn names(text: &str, record: &str) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    text.match_indices(record)
        .any(|(at, _)| !text[..at].ends_with(is_word) && !text[at + record.len()..].starts_with(is_word))
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(code) = self.exit_code {
            writeln!(f, "exit code: {code}")?;
        }
        if let Some(error) = &self.error {
            writeln!(f, "error: {error}")?;
        }
        write!(f, "{}{}", self.stdout, self.stderr)
    }
}
