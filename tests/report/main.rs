//! `unstall report` and `unstall import`, as a user runs them.

mod against;
#[path = "../common/mod.rs"]
mod common;
mod files;
mod history;
mod logs;
mod nights;
mod transcripts;

use serde_json::Value;

/// Returns a report's phases as `name seconds, ...`.
fn phases(report: &Value) -> String {
    let phases = report["phases"].as_array().unwrap().iter();
    let phases = phases.map(|phase| format!("{} {}", phase["name"].as_str().unwrap(), phase["seconds"]));
    phases.collect::<Vec<_>>().join(", ")
}

fn fixture(agent: &str) -> String {
    std::fs::read_to_string(common::repository(&format!("tests/report/fixtures/{agent}.jsonl"))).unwrap()
}
