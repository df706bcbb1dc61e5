//! The examples do what the docs say.

use std::path::Path;

use serde_json::json;

use crate::common::{Project, UNSTALL, repository};

#[test]
fn the_shell_scheduler_stalls_shrinks_recovers_and_finishes() {
    let project = Project::new();
    let queue: Vec<String> = (1..=30).map(|number| format!("task {number}; $(false) *")).collect();
    project.write("queue.txt", queue.join("\n"));
    project.write("unstall.toml", "stall_seconds = 0.3\nbatch = 12\n");
    let path = format!("{}:/usr/bin:/bin", Path::new(UNSTALL).parent().unwrap().display());
    let mut scheduler = project.program(repository("examples/shell/scheduler.sh"));
    scheduler.arg("queue.txt").arg(repository("examples/shell/worker.sh")).env("PATH", path);
    project.finish(&mut scheduler, b"").ok();

    let events = project.events();
    let sizings = events.iter().filter(|event| event["type"] == "replan").map(|event| &event["sizing"]);
    let mut steps: Vec<_> = sizings.map(|sizing| json!([sizing["action"], sizing["limit"]])).collect();
    steps.dedup();
    assert_eq!(steps[..3], [json!(["normal", 12]), json!(["shrink", 4]), json!(["normal", 12])]);

    let done = std::fs::read_to_string(project.path("done.txt")).unwrap();
    assert_eq!(done.lines().collect::<Vec<_>>(), queue);
    assert_eq!(project.json(&["status"])["finished"], 30);
    project.run(&["verify"]).ok();
}

#[test]
fn planning_the_incidents_queue_cuts_it_to_four() {
    let project = Project::new();
    project.pipe(&["append"], std::fs::read(repository("examples/techdraw/events.jsonl")).unwrap()).ok();
    let queue = repository("examples/techdraw/queue.jsonl");
    let plan = project.json(&["plan", "--batch", "12", "--queue", queue.to_str().unwrap()]);
    assert_eq!((&plan["limit"], &plan["effectiveNoProgressSeconds"]), (&json!(4), &json!(541.264)));
}

#[test]
fn the_example_night_lands_four_tasks_parks_one_and_asks_about_one() {
    let project = Project::new();
    let mut night = project.program(repository("examples/night/run"));
    night.env("UNSTALL", UNSTALL).env("TMPDIR", project.path(""));
    let ran = project.finish(&mut night, b"").ok();

    for said in ["4 of 6 tasks finished", "expected 'b a b', found 'b b a'", "CSV or JSON?"] {
        assert!(ran.stdout.contains(said), "{ran}");
    }
    let folders = std::fs::read_dir(project.path("")).unwrap().map(|entry| entry.unwrap().path());
    let scratch = folders.into_iter().find(|folder| folder.join("TODO.md").exists()).unwrap();
    assert!(scratch.join("tools/count").exists() && !scratch.join("tools/reverse").exists());
    assert_eq!(std::fs::read_to_string(scratch.join("TODO.md")).unwrap().matches("[x]").count(), 4);
}
