//! Builds a log from a story.

use serde_json::{Value, json};

use crate::common::Project;

#[derive(Default)]
pub struct History {
    pub lines: String,
    seconds: f64,
}

impl History {
    /// Adds `event`, this many seconds after the one before.
    pub fn after(mut self, seconds: impl Into<f64>, mut event: Value) -> Self {
        self.seconds += seconds.into();
        event["at"] = json!(self.now());
        self.lines += &format!("{event}\n");
        self
    }

    /// Returns the time of the last event, in epoch seconds.
    pub fn now(&self) -> f64 {
        1_767_225_600.0 + self.seconds
    }

    pub fn handoff(self, records: &[&str]) -> Self {
        self.after(0, json!({"type": "handoff", "records": records}))
    }

    pub fn phase(self, after: impl Into<f64>, name: &str) -> Self {
        self.after(after, json!({"type": "phase", "name": name}))
    }

    pub fn stop(self, after: impl Into<f64>, outcome: &str) -> Self {
        self.after(after, json!({"type": "stop", "outcome": outcome}))
    }

    pub fn passes(self, record: &str) -> Self {
        self.after(0, json!({"type": "receipt", "records": [record], "ok": true}))
    }

    /// Adds an attempt that finishes `record`.
    pub fn finishes(self, record: &str, seconds: u32) -> Self {
        self.handoff(&[record]).stop(seconds, "done").passes(record)
    }

    pub fn project(&self) -> Project {
        let project = Project::new();
        project.write(".unstall/events.jsonl", &self.lines);
        project
    }

    pub fn report(&self) -> Value {
        self.project().json(&["report"])
    }
}
