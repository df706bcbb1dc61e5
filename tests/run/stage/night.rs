//! A run, while it lasts and once it has ended.

use std::ops::Index;
use std::path::PathBuf;
use std::process::Child;
use std::time::{Duration, Instant};
use std::{fmt, fs, thread};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

#[track_caller]
pub fn eventually(what: &str, mut has_happened: impl FnMut() -> bool) {
    let began = Instant::now();
    while !has_happened() {
        assert!(began.elapsed() < Duration::from_mins(3), "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

/// A run in the background. It does not outlive its test.
pub struct Running {
    pub(super) child: Child,
    pub(super) stdout: PathBuf,
    pub(super) stderr: PathBuf,
    /// Where a worker notes that it waited in vain.
    pub(super) gave_up: PathBuf,
}

impl Running {
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn stderr(&self) -> String {
        fs::read_to_string(&self.stderr).unwrap()
    }

    /// Waits for any end.
    #[track_caller]
    pub fn wait(mut self) -> Night {
        eventually("the run's end", || self.gave_up.exists() || self.child.try_wait().unwrap().is_some());
        if let Ok(condition) = fs::read_to_string(&self.gave_up) {
            panic!("a worker waited in vain: {condition}");
        }
        let stdout = fs::read_to_string(&self.stdout).unwrap();
        Night {
            code: self.child.wait().unwrap().code(),
            summary: serde_json::from_str(&stdout).unwrap_or_default(),
            stdout,
            stderr: self.stderr(),
        }
    }

    #[track_caller]
    pub fn ends_with(self, code: i32) -> Night {
        let night = self.wait();
        assert_eq!(night.code, Some(code), "{night}");
        night
    }

    pub fn kill(self) {
        self.signal(Signal::KILL);
        self.wait();
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.child.try_wait().unwrap().is_none() {
            self.signal(Signal::TERM);
            self.signal(Signal::CONT);
            let began = Instant::now();
            while self.child.try_wait().unwrap().is_none() && began.elapsed() < Duration::from_secs(20) {
                thread::sleep(Duration::from_millis(10));
            }
            let _ = self.child.kill();
            self.child.wait().unwrap();
        }
    }
}

/// How a run ended. Indexing it gives a field of its `--json` summary.
pub struct Night {
    /// `None` if it was killed.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    summary: Value,
}

impl Night {
    /// Returns the records in one of the summary's lists, as in `r1 r2`.
    #[track_caller]
    pub fn records(&self, list: &str) -> String {
        let items = self[list].as_array().unwrap_or_else(|| panic!("no list `{list}`: {self}"));
        items.iter().map(|item| item["record"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    }

    /// Returns why the first record is in one of the summary's lists.
    pub fn reason(&self, list: &str) -> &str {
        self[list][0]["error"].as_str().unwrap_or_default()
    }

    /// Asserts that the run printed `words`, on stdout or stderr.
    #[track_caller]
    pub fn says(&self, words: &str) -> &Self {
        assert!(self.to_string().contains(words), "`{words}` is not in: {self}");
        self
    }
}

impl Index<&str> for Night {
    type Output = Value;

    fn index(&self, field: &str) -> &Value {
        &self.summary[field]
    }
}

impl fmt::Display for Night {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "exit {:?}\n--- stdout\n{}--- stderr\n{}", self.code, self.stdout, self.stderr)
    }
}
