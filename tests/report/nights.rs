//! What a report says of the logs of `unstall run`, of this release and of the first.

use std::fs;

use proptest::prelude::*;
use serde_json::{Value, json};
use unstall::{Event, Projection, ReportOptions, Reporter, Worker, seconds};

use crate::common::{Project, repository};
use crate::history::History;

/// Returns the total of provider waits as a report has it, and as a run does.
fn waits(lines: &str) -> (f64, f64) {
    let (mut reporter, mut projection) = (Reporter::new(ReportOptions::default()), Projection::in_memory());
    for event in lines.lines().map(|line| Event::parse(line, None).unwrap()) {
        reporter.add(&event);
        projection.apply(&event).unwrap();
    }
    let run = projection.worker_named(&Worker::default()).unwrap().unwrap();
    (reporter.report().total_wait_seconds, seconds(run.spent.waited))
}

fn start(folder: &str) -> Value {
    json!({"type": "start", "queue": "q", "folder": folder, "host": "h", "jobs": 2})
}

fn any_event_of_a_run() -> impl Strategy<Value = (Value, Option<f64>)> {
    let outcome = prop::sample::select(&["done", "providerError", "interrupted"][..]);
    let event = prop_oneof![
        Just((json!({"type": "handoff", "records": ["a"]}), None)),
        Just((json!({"type": "phase", "name": "editing"}), None)),
        (0.0..90.0).prop_map(|seconds| (json!({"type": "providerWait", "seconds": seconds}), None)),
        (0.0..90.0).prop_map(|ago| (json!({"type": "providerWait"}), Some(ago))),
        outcome.prop_map(|outcome| (json!({"type": "stop", "outcome": outcome}), None)),
    ];
    (event, "main(/2)?").prop_map(|((mut event, ago), job)| {
        event["worker"] = job.into();
        (event, ago)
    })
}

proptest! {
    #[test]
    fn a_nights_waits_are_what_its_run_counts(story in prop::collection::vec((0.0..40.0, any_event_of_a_run()), 0..60)) {
        let mut history = History::default().after(0, start("/p"));
        for (gap, (mut event, ago)) in story {
            if let Some(ago) = ago {
                event["since"] = json!(history.now() + gap - ago);
            }
            history = history.after(gap, event);
        }
        for job in ["main", "main/2"] {
            history = history.after(1, json!({"type": "stop", "outcome": "done", "worker": job}));
        }
        let (report, run) = waits(&history.lines);
        prop_assert_eq!(report, run);
    }
}

#[test]
fn a_night_of_format_1_has_its_waits_and_its_cost() {
    let read =
        |name| fs::read_to_string(repository(&format!("tests/fixtures/format-1/halted/{name}"))).unwrap();
    let summary: Value = serde_json::from_str(&read("summary.json")).unwrap();
    let project = Project::new();
    project.write("events.jsonl", read("events.jsonl"));
    let report = project.json(&["report", "events.jsonl"]);
    let (ours, folds) = waits(&read("events.jsonl"));
    assert_eq!((ours, &report["totalWaitSeconds"]), (folds, &json!(folds)));
    // A retry of 0.5 s, the moment of a refusal, and a backoff of 1 s.
    assert_eq!(ours, 1.503);
    assert_eq!(report["costUsd"], summary["costUsd"]);
}

#[test]
fn an_unknown_agent_loses_nothing() {
    let usage = json!({"agent": "aider", "tokens": {"input": 9, "output": 2}, "hiddenWaits": "all"});
    // Format 1 kept these in `meta`.
    for (field, version) in [("usage", 2), ("meta", 1)] {
        let mut stop = json!({"type": "stop", "outcome": "done", field: usage});
        if version > 1 {
            stop["v"] = version.into();
        }
        let project = History::default().handoff(&["a"]).after(5, stop).project();
        let report = project.json(&["report"]);
        assert_eq!(report["tokens"], json!({"input": 9, "cached": 0, "output": 2}));
        assert_eq!(report["hiddenWaits"], json!([{"agent": "aider", "which": "all", "attempts": 1}]));
        project.write("baseline.json", report.to_string());
        let text = project.run(&["report", "--against", "baseline.json"]).ok().stdout;
        assert!(text.contains("aider saves no retries"), "{text}");
    }
}

#[test]
fn reviews_count_and_an_estimate_says_so() {
    let review = json!({"type": "review", "costUsd": 0.25, "usage": {"tokens": {"input": 7}}});
    let stop = json!({"type": "stop", "costUsd": 1, "usage": {"isEstimate": true, "tokens": {"input": 3}}});
    let project =
        History::default().handoff(&["a"]).after(1, review.clone()).after(1, stop).after(1, review).project();
    let report = project.json(&["report"]);
    assert_eq!([&report["costUsd"], &report["reviewCostUsd"], &report["tokens"]["input"]], [1.5, 0.5, 17.0]);
    let text = project.run(&["report"]).ok().stdout;
    assert!(text.contains("about $1.50 ($0.50 of it for reviews)"), "{text}");
}

#[test]
fn a_task_that_is_reopened_and_lands_again_is_finished_once() {
    let land = json!({"type": "land", "records": ["a"]});
    let park =
        json!({"type": "park", "records": ["a"], "cause": "regressed", "diagnosis": {"error": "a broke"}});
    let history = History::default().handoff(&["a"]).after(1, land.clone()).stop(1, "done").after(1, park);
    let report = history.handoff(&["a"]).after(1, land).stop(1, "done").report();
    assert_eq!(
        (&report["finishedRecords"], &report["commonestErrors"][0]["error"]),
        (&json!(1), &json!("a broke"))
    );
}

#[test]
fn an_id_that_another_queue_reuses_keeps_each_title() {
    let describe = |queue, title| json!({"type": "describe", "queue": queue, "tasks": [{"record": "1", "title": title, "digest": 5}]});
    let history = History::default().after(0, describe("old", "Parse")).handoff(&["1"]).stop(1, "failed");
    let project = history.after(0, describe("new", "Print")).handoff(&["1"]).stop(1, "failed").project();
    let report = project.json(&["report", "--steps"]);
    assert_eq!([&report["steps"][0]["titles"][0], &report["steps"][1]["titles"][0]], ["Parse", "Print"]);
}

#[test]
fn times_are_local() {
    let project = History::default().finishes("a", 60).project();
    let ran = project.finish(project.command(&["report"]).env("TZ", "<+0530>-5:30"), b"").ok();
    assert!(ran.stdout.contains("from 2026-01-01 05:30:00 to 2026-01-01 05:31:00 +0530"), "{ran}");
}

/// Returns the page of a night that landed these files, in a repository that is at `folder` if anywhere.
fn page_of_change(files: &[(&str, &[u8])], folder: Option<&str>) -> String {
    let project = Project::new();
    let git =
        |args: &[&str]| project.finish(project.program("git").args(args), b"").ok().stdout.trim().to_owned();
    git(&["init", "-q", "tree"]);
    let before = git(&["-C", "tree", "write-tree"]);
    files.iter().for_each(|(name, content)| project.write(&format!("tree/{name}"), content));
    git(&["-C", "tree", "add", "-A"]);
    let diff = json!({"before": before, "after": git(&["-C", "tree", "write-tree"])});
    let history =
        History::default().after(0, start(project.path(folder.unwrap_or("gone")).to_str().unwrap()));
    let history = history.handoff(&["a"]).after(1, json!({"type": "land", "records": ["a"], "diff": diff}));
    project.write("events.jsonl", history.stop(1, "done").lines);
    let mut command = project.command(&["report", "events.jsonl", "--html", "page.html"]);
    let ran = project.finish(command.env("SHOP_TOKEN", "correct-horse-battery"), b"").ok();
    assert_eq!(ran.stderr, "");
    fs::read_to_string(project.path("page.html")).unwrap()
}

#[test]
fn a_change_is_shown_masked_and_bounded() {
    let key = format!("-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----\n", "MIIEvQ".repeat(10));
    let long = "a line of a generated file\n".repeat(100_000);
    let files: [(&str, &[u8]); 4] = [
        ("a.py", b"log_in('correct-horse-battery')\nprint('<b>')\n"),
        ("b.pem", key.as_bytes()),
        ("c.png", &[0, 1, 2, 255]),
        ("d.txt", long.as_bytes()),
    ];
    let page = page_of_change(&files, Some("tree"));
    for shown in ["4 files, +100,005 −0", "[masked]", "&lt;b&gt;", "binary file", "more lines are not shown"]
    {
        assert!(page.contains(shown), "{shown}");
    }
    assert!(!page.contains("correct-horse") && !page.contains("MIIEvQ") && page.len() < 200_000);
}

#[test]
fn a_change_that_git_cannot_give_is_only_named() {
    let page = page_of_change(&[("a.py", b"print(1)\n")], None);
    assert!(page.contains("<code>unstall diff a</code>") && !page.contains("print(1)"));
}

#[test]
fn a_token_in_a_title_is_masked() {
    let (project, title) = (Project::new(), format!("Upload with ghp_{}", "a1B2".repeat(9)));
    let history = History::default()
        .after(0, start("/p"))
        .after(0, json!({"type": "describe", "tasks": [{"record": title, "digest": 1}]}))
        .after(0, json!({"type": "handoff", "records": [title]}))
        .after(9, json!({"type": "setAside", "records": [title], "cause": "asks"}))
        .after(0, json!({"type": "stop", "outcome": "failed"}));
    project.write("night.jsonl", &history.lines);

    let shown = project
        .finish(&mut project.command(&["report", "night.jsonl", "--html", "page.html", "--markdown"]), b"")
        .ok()
        .stdout;

    let page = fs::read_to_string(project.path("page.html")).unwrap();
    assert!(page.contains("Upload with [masked]") && !(page + &shown).contains("a1B2"));
}
