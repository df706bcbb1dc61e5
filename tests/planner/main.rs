//! `plan --batch auto` through the command line, where all that it learns has to pass through the cache.

#[path = "../common/mod.rs"]
mod common;

use std::fs;

use common::Project;
use serde_json::{Value, json};

/// Each attempt gets an hour of its own.
fn at(hour: usize, second: usize) -> String {
    format!("2020-01-{:02}T{:02}:{:02}:{:02}Z", 1 + hour / 24, hour % 24, second / 60, second % 60)
}

/// Plans from a queue that the first `finished` records have left.
fn plan(project: &Project, finished: usize, hour: usize) -> Value {
    let lines = (finished..200).map(|number| format!("{}\n", json!({"id": number, "group": "TechDraw"})));
    project.write("queue.jsonl", lines.collect::<String>());
    project.json(&["plan", "--queue", "queue.jsonl", "--at", &at(hour, 0)])
}

#[test]
fn new_processes_learn_the_size_and_the_log_alone_gives_the_same_plan() {
    let project = Project::new();
    let mut finished = 0;
    for hour in 0..15 {
        let selected = plan(&project, finished, hour)["selected"].clone();
        let size = selected.as_array().unwrap().len();
        let seconds = 30 + 48 * size;
        let mut events = vec![json!({"type": "handoff", "records": selected, "at": at(hour, 1)})];
        if seconds > 300 {
            events.push(json!({"type": "stop", "outcome": "budgetExceeded", "at": at(hour, 301)}));
        } else {
            let end = at(hour, 1 + seconds);
            events.push(json!({"type": "stop", "outcome": "done", "at": end}));
            events.push(json!({"type": "receipt", "records": selected, "ok": true, "at": end}));
            finished += size;
        }
        project.pipe(&["append"], events.iter().map(|event| format!("{event}\n")).collect::<String>()).ok();
    }

    let cached = plan(&project, finished, 15);
    let reason = cached["reason"].as_str().unwrap();
    assert!((4..=5).contains(&cached["limit"].as_u64().unwrap()), "{reason}");
    assert!(reason.contains("TechDraw costs about "), "{reason}");
    assert!(reason.ends_with("attempts run out at 300 s."), "{reason}");
    project.run(&["verify"]).ok();
    project.run(&["replay", "--check"]).ok();
    fs::remove_file(project.cache_path()).unwrap();
    assert_eq!(plan(&project, finished, 15), cached);
}
