//! What a report says of a log.

use proptest::prelude::*;
use serde_json::{Value, json};
use unstall::{Event, ReportOptions, Reporter};

use crate::common::{Project, repository};
use crate::history::History;
use crate::phases;

#[test]
fn the_baseline_example_has_the_incidents_totals() {
    let log = repository("examples/baseline/events.jsonl");
    insta::assert_snapshot!(Project::new().run(&["report", log.to_str().unwrap()]));
}

#[test]
fn waits_are_merged_and_taken_out_of_the_phases_that_they_overlap() {
    let report = History::default()
        .handoff(&["a"])
        .phase(5, "planning")
        .after(10, json!({"type": "providerWait", "seconds": 20}))
        .after(5, json!({"type": "providerWait", "seconds": 20}))
        .phase(10, "editing")
        .stop(17, "failed")
        .report();
    assert_eq!(phases(&report), "providerBackoff 25.0, planning 10.0, editing 7.0, unattributed 5.0");
    assert_eq!((&report["providerWaitSeconds"], &report["totalSeconds"]), (&json!(25.0), &json!(47.0)));
}

#[test]
fn a_wait_that_is_logged_after_the_stop_still_counts() {
    let history = History::default().handoff(&["a"]).stop(30, "failed");
    let report = history.after(5, json!({"type": "providerWait", "since": 1_767_225_620})).report();
    assert_eq!(phases(&report), "providerBackoff 10.0, unattributed 20.0");
}

#[test]
fn a_wait_between_attempts_is_shown_beside_the_whole() {
    let hour = json!({"type": "providerWait", "seconds": 3600});
    let history = History::default().handoff(&["a"]).stop(5, "providerError").after(0, hour.clone());
    let report = history.after(600, hour).after(400, json!({"type": "handoff", "records": ["a"]})).report();
    assert_eq!(
        (&report["waitBetweenAttemptsSeconds"], &report["totalSeconds"]),
        (&json!(1000.0), &json!(5.0))
    );
}

#[test]
fn a_heartbeat_does_not_break_the_silence_before_an_idle_stop() {
    let history = History::default().handoff(&["a"]).phase(0, "builds").phase(8, "otherDecision");
    let report = history.after(30, json!({"type": "heartbeat"})).stop(30, "idle").report();
    assert_eq!(phases(&report), "idleStop 60.0, builds 8.0");
}

#[test]
fn a_machines_sleep_is_neither_work_nor_backoff() {
    let report = History::default()
        .handoff(&["a"])
        .after(10, json!({"type": "providerWait", "seconds": 4}))
        .after(3, json!({"type": "providerWait", "seconds": 7200, "cause": "asleep"}))
        .stop(7205, "failed")
        .report();
    assert_eq!(phases(&report), "providerBackoff 3.0, unattributed 15.0");
}

#[test]
fn work_is_productive_only_if_a_record_moved() {
    let same_news = json!({"type": "progress", "records": ["b"], "evidence": "3 of 9 pass"});
    let report = History::default()
        .handoff(&["a"])
        .stop(100, "done")
        .finishes("a", 1)
        .handoff(&["b"])
        .after(2, same_news.clone())
        .handoff(&["b"])
        .after(200, same_news)
        .handoff(&["c"])
        .after(4, json!({"type": "ready", "records": ["c"]}))
        .finishes("c", 8)
        .handoff(&["d"])
        .after(30, json!({"type": "heartbeat"}))
        .report();
    let seconds = ["productiveSeconds", "fruitlessSeconds", "unjudgedSeconds"].map(|key| &report[key]);
    assert_eq!(seconds, [15.0, 300.0, 30.0]);
    assert_eq!(report["finishedRecords"], 2);
    assert_eq!(report["outcomes"], json!({"done": 3, "open": 1, "unstated": 3}));
    assert_eq!(
        report["wastefulBatches"][0],
        json!({"records": ["b"], "attempts": 1, "fruitlessSeconds": 200.0})
    );
}

#[test]
fn work_that_the_provider_cut_short_is_not_wasted() {
    let report = History::default().handoff(&["a"]).phase(40, "editing").stop(5, "providerError").report();
    assert_eq!([&report["fruitlessSeconds"], &report["unjudgedSeconds"]], [0.0, 40.0]);
    assert_eq!(report["wastefulBatches"], json!([]));
}

#[test]
fn a_slow_check_is_not_blamed_on_the_agent() {
    let history = History::default().handoff(&["a"]).phase(0, "checks").stop(20, "done").passes("a");
    assert_eq!(history.report()["losses"][0]["kind"], "checks");
}

#[test]
fn no_moment_is_in_two_losses() {
    let report = History::default()
        .handoff(&["a"])
        .phase(0, "builds")
        .after(100, json!({"type": "providerWait", "seconds": 30}))
        .stop(30, "budgetExceeded")
        .handoff(&["a"])
        .phase(0, "builds")
        .phase(50, "editing")
        .phase(500, "otherCommands")
        .stop(20, "done")
        .passes("a")
        .report();
    let losses = report["losses"].as_array().unwrap().iter();
    let losses: Vec<_> =
        losses.map(|loss| format!("{} {}", loss["kind"].as_str().unwrap(), loss["seconds"])).collect();
    assert_eq!(losses, ["outOfBudget 100.0", "builds 50.0", "retries 30.0"]);
}

fn failure(diagnosis: Value) -> Value {
    json!({"type": "stop", "outcome": "failed", "costUsd": 0.5, "diagnosis": diagnosis})
}

#[test]
fn errors_are_grouped_by_fingerprint() {
    let mut history = History::default();
    for diagnosis in [
        json!("plain text"),
        json!({"error": "no /tmp/x1", "fingerprint": "f"}),
        json!({"error": "no /tmp/x2", "fingerprint": "f"}),
    ] {
        history = history.handoff(&["a"]).after(10, failure(diagnosis));
    }
    let report = history.report();
    let expected = json!([
        {"fingerprint": "f", "error": "no /tmp/x1", "attempts": 2, "seconds": 20.0},
        {"fingerprint": "plain text", "error": "plain text", "attempts": 1, "seconds": 10.0},
    ]);
    assert_eq!((&report["commonestErrors"], &report["costUsd"]), (&expected, &json!(1.5)));
}

#[test]
fn last_fixes_the_window_and_steps_lists_it() {
    let history = History::default().finishes("old", 500).handoff(&["a", "b"]).phase(1, "editing");
    let project = history.phase(2, "my own").stop(3, "failed").project();
    insta::assert_snapshot!(project.run(&["report", "--last", "1", "--steps", "--markdown"]));
}

#[test]
fn users_text_stays_text_in_every_format() {
    let hostile = "</script><img src=x>|[a](b)\u{1b}[31m\n";
    let history = History::default().handoff(&["</script><img src=x>"]).phase(0, hostile);
    let project = history.after(5, failure(json!(hostile))).project();

    let text = project.run(&["report", "--steps", "--html", "page.html"]).ok().stdout;
    assert!(text.contains(r"\u{1b}[31m\n") && !text.contains('\u{1b}'), "{text}");
    let markdown = project.run(&["report", "--markdown"]).ok().stdout;
    assert!(markdown.contains(r"\</script\>\<img src=x\>\|\[a\](b)"), "{markdown}");
    let page = std::fs::read_to_string(project.path("page.html")).unwrap();
    assert!(page.contains("&lt;img src=x&gt;") && !page.contains("<img"));
}

fn any_event() -> impl Strategy<Value = Value> {
    let outcome = prop::sample::select(&["done", "idle", "providerError", "interrupted"][..]);
    let event = prop_oneof![
        Just(json!({"type": "handoff", "records": ["a"]})),
        "[a-c]".prop_map(|name| json!({"type": "phase", "name": name})),
        (0.0..50.0).prop_map(|seconds| json!({"type": "providerWait", "seconds": seconds})),
        Just(json!({"type": "progress", "records": ["a"]})),
        outcome.prop_map(|outcome| json!({"type": "stop", "outcome": outcome})),
    ];
    (event, "[vw]").prop_map(|(mut event, worker)| {
        event["worker"] = worker.into();
        event
    })
}

proptest! {
    #[test]
    fn the_parts_add_up_to_the_whole(story in prop::collection::vec((-10.0..40.0, any_event()), 0..60)) {
        let history = story.into_iter().fold(History::default(), |history, (gap, event)| history.after(gap, event));
        let mut reporter = Reporter::new(ReportOptions { last: None, steps: true });
        history.lines.lines().for_each(|line| reporter.add(&Event::parse(line, None).unwrap()));
        let report = reporter.report();

        let is_whole = |sum: f64| (sum - report.total_seconds).abs() < 1e-6;
        prop_assert!(is_whole(report.phases.iter().map(|phase| phase.seconds).sum()));
        prop_assert!(is_whole(report.effective_seconds + report.provider_wait_seconds));
        let judged = report.productive_seconds + report.fruitless_seconds + report.unjudged_seconds;
        prop_assert!(is_whole(judged + report.provider_wait_seconds));
        for attempt in report.steps.iter().flatten() {
            let mut elapsed = 0.0;
            for step in &attempt.phases {
                prop_assert!((step.start.since(attempt.start).as_secs_f64() - elapsed).abs() < 1e-3);
                elapsed += step.seconds;
            }
        }
    }
}
