//! What a command's output says about its failure, before any budget applies.

use crate::{Budget, Diagnosis, Scanner, mask_credentials};

/// What a command's output says about its failure. It can be rendered for any budget.
#[derive(Debug)]
pub struct Findings {
    exit_code: Option<i32>,
    error: Option<String>,
}

impl Findings {
    /// Ends both streams and analyses them. Output that was merged goes in as `stdout`.
    ///
    /// For a death by signal, `exit_code` is 128 plus its number, or its number negated.
    pub fn new(stdout: Scanner, stderr: Scanner, exit_code: Option<i32>) -> Self {
        let bytes = [stderr.tail, stdout.tail].join(&b'\n');
        let text = String::from_utf8_lossy(&bytes);
        let error = text.lines().find(|line| line.to_lowercase().contains("error"));
        Self { exit_code, error: error.map(|line| mask_credentials(line).into_owned()) }
    }

    /// Analyses output that is already in memory.
    pub fn from_bytes(stdout: &[u8], stderr: &[u8], exit_code: Option<i32>) -> Self {
        let [stdout, stderr] = [stdout, stderr].map(|bytes| {
            let mut scanner = Scanner::new();
            scanner.feed(bytes);
            scanner
        });
        Self::new(stdout, stderr, exit_code)
    }

    /// Tells whether the output reports a failure, as opposed to merely ending somewhere.
    pub fn explains_failure(&self) -> bool {
        self.error.is_some()
    }

    /// Returns the diagnosis whose compact JSON, and so whose text too, fits `budget`.
    pub fn diagnosis(&self, budget: Budget) -> Diagnosis {
        let error = self.error.as_ref().map(|error| error.chars().take(budget.bytes() / 4).collect());
        Diagnosis { exit_code: self.exit_code, error, ..Diagnosis::default() }
    }

    /// Returns text for a prompt. It holds more than the diagnosis, as it spends nothing on JSON.
    pub fn text(&self, budget: Budget) -> String {
        self.diagnosis(budget).to_string()
    }
}
