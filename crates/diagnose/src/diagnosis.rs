//! The diagnosis as it is stored, and its text for a prompt.

use std::fmt::{self, Write};

use serde::{Deserialize, Serialize};

use crate::text::is_steering;
use crate::text::search::has_byte;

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
    /// How many more of them there was no room for.
    #[serde(skip_serializing_if = "is_zero")]
    pub omitted_failure_ids: usize,
    /// Those that failed in the baseline too, as far as there is room. If any failure is new, `failure_ids` leaves
    /// these out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub old_failure_ids: Vec<String>,
    /// The lines of stdout that matter most, in their order.
    pub stdout: String,
    /// The lines of stderr that matter most, in their order.
    pub stderr: String,
    /// How much of the output is not shown.
    pub omitted_bytes: u64,
    /// Stays the same when only the order of failures, times, addresses, seeds or temporary paths differ.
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

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // One that was read from a file may hold anything.
        let mut out = Inert(f);
        match (self.exit_code, &self.signal) {
            (Some(code), Some(signal)) => writeln!(out, "exit code: {code} (killed by {signal})")?,
            (Some(code), None) => writeln!(out, "exit code: {code}")?,
            (None, _) => {}
        }
        if let Some(error) = &self.error {
            writeln!(out, "error: {error}")?;
        }
        for cause in &self.causes {
            writeln!(out, "caused by: {cause}")?;
        }
        if let Some(location) = &self.location {
            writeln!(out, "location: {location}")?;
        }
        match (self.failure_ids.join(", "), self.omitted_failure_ids) {
            (ids, _) if ids.is_empty() => {}
            (ids, 0) => writeln!(out, "failed: {ids}")?,
            (ids, more) => writeln!(out, "failed: {ids} and {more} more")?,
        }
        if !self.old_failure_ids.is_empty() {
            writeln!(out, "failed before too: {}", self.old_failure_ids.join(", "))?;
        }
        if self.stderr.is_empty() && !self.stdout.is_empty() {
            return write!(out, "--- output ---\n{}", self.stdout);
        }
        for (name, excerpt) in [("stdout", &self.stdout), ("stderr", &self.stderr)] {
            if !excerpt.is_empty() {
                write!(out, "--- {name} ---\n{excerpt}")?;
            }
        }
        if self.error.is_none() && self.stderr.is_empty() && self.omitted_bytes == 0 {
            writeln!(out, "no output")?;
        }
        Ok(())
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)?;
        if let Some(column) = self.column {
            write!(f, ":{column}")?;
        }
        self.function.iter().try_for_each(|function| write!(f, " in {function}"))
    }
}

/// Drops the characters that could steer a terminal.
struct Inert<W>(W);

impl<W: Write> Write for Inert<W> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if !has_byte(text, |byte| !(b' '..0x7f).contains(&byte) & (byte != b'\n')) {
            return self.0.write_str(text);
        }
        text.split(|c| c != '\n' && is_steering(c)).try_for_each(|part| self.0.write_str(part))
    }
}
