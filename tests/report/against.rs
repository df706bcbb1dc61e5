//! `report --against`.

use serde_json::Value;

use crate::history::History;

fn compare(baseline: &History, current: &History, flags: &[&str]) -> Value {
    let project = current.project();
    project.write("baseline.json", baseline.report().to_string());
    project.json(&[&["report", "--against", "baseline.json"], flags].concat())["comparison"].take()
}

#[track_caller]
fn assert_refused(comparison: &Value, cause: &str) {
    assert_eq!((&comparison["verdict"], &comparison["speedup"]), (&"notComparable".into(), &Value::Null));
    assert!(comparison["reason"].as_str().unwrap().contains(cause), "{comparison}");
}

/// One attempt that is cut off, and one that finishes a record.
fn history(outcome: &str, timeout: u32, work: u32) -> History {
    History::default().handoff(&["hard"]).stop(timeout, outcome).finishes("easy", work)
}

#[test]
fn faster_work_under_the_same_timeout_is_a_speed_up() {
    let (slow, fast) = (history("budgetExceeded", 600, 400), history("budgetExceeded", 600, 200));
    let comparison = compare(&slow, &fast, &[]);
    assert_eq!((&comparison["verdict"], &comparison["speedup"]), (&"faster".into(), &1.25.into()));
    assert_eq!(compare(&fast, &slow, &[])["verdict"], "slower");
    assert_eq!(compare(&slow, &slow, &["--last", "2"])["verdict"], "same");
}

#[test]
fn a_shorter_timeout_is_no_speed_up() {
    for outcome in ["budgetExceeded", "idle"] {
        assert_refused(
            &compare(&history(outcome, 600, 50), &history(outcome, 60, 50), &[]),
            "shorter timeout",
        );
    }
}

#[test]
fn a_new_timeout_that_leaves_only_the_easy_records_is_no_speed_up() {
    let baseline = History::default().finishes("hard", 1000).finishes("easy", 100);
    assert_refused(&compare(&baseline, &history("budgetExceeded", 150, 100), &[]), "shorter timeout");
}

#[test]
fn a_different_window_is_no_speed_up() {
    let same = history("failed", 600, 50);
    assert_refused(&compare(&same, &same, &["--last", "1"]), "windows differ");
}

#[test]
fn fewer_provider_waits_are_no_speed_up() {
    let wait = serde_json::json!({"type": "providerWait", "seconds": 900});
    let held_up = History::default().handoff(&["a"]).after(0, wait).stop(1000, "done").passes("a");
    assert_eq!(compare(&held_up, &History::default().finishes("a", 100), &[])["verdict"], "same");
}

#[test]
fn with_nothing_finished_there_is_nothing_to_compare() {
    let nothing = History::default().handoff(&["a"]).stop(5, "done");
    assert_refused(&compare(&history("failed", 600, 50), &nothing, &[]), "this report finished no record");
}

#[test]
fn a_baseline_must_be_a_report() {
    let project = history("failed", 1, 1).project();
    project.write("other.json", "{}");
    insta::assert_snapshot!(project.run(&["report", "--against", "other.json"]));
}
