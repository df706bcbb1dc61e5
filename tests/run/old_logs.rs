//! Nights that the first release logged, in `tests/fixtures/format-1/`.

use std::fs;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::{Value, json};
use unstall::Time;

use crate::common::repository;
use crate::stage::{Night, Stage, eventually};

/// The options of those nights.
pub const FLAGS: &str = "--agent claude --batch 2";

pub fn fixture(night: &str, file: &str) -> String {
    fs::read_to_string(repository(&format!("tests/fixtures/format-1/{night}/{file}"))).unwrap()
}

/// Returns the project as that night left it, but for its log.
pub fn morning_after(night: &str) -> Stage {
    let worker = "case $* in *--resume*) ;; *) session=new-$call ;; esac
        init; say working; work $batch; mark $batch; succeed 0.25";
    let stage = Stage::with_queue("TODO.md", &fixture(night, "TODO.md"), worker);
    // The halted nights' last conversation has cost this so far.
    stage.note("cost-s-11", "0.25 1\n");
    fixture(night, "done").lines().for_each(|record| stage.write(&format!("src/{record}"), ""));
    stage
}

/// The same with its log, whose last event is `age` old.
fn reopened(night: &str, age: Duration) -> Stage {
    let log = fixture(night, "events.jsonl");
    let time = |line: &str| line.split("\"at\":\"").nth(1).unwrap().split('"').next().unwrap().to_owned();
    let last: Time = time(log.lines().last().unwrap()).parse().unwrap();
    let end = Time::now() - age;
    let shift = |line| line_with(line, &time(line), end - last.since(time(line).parse().unwrap()));
    let stage = morning_after(night);
    stage.write(".unstall/events.jsonl", log.lines().map(shift).collect::<String>());
    stage
}

fn line_with(line: &str, old: &str, new: Time) -> String {
    line.replace(&format!("\"at\":\"{old}\""), &format!("\"at\":\"{new}\"")) + "\n"
}

const DAY: Duration = Duration::from_hours(24);

/// Asserts that a run which could make no attempt says what the old one said.
#[track_caller]
pub fn assert_same_summary(new: &Night, night: &str) {
    let old: Value = serde_json::from_str(&fixture(night, "summary.json")).unwrap();
    for field in ["finished", "total", "attempts", "costUsd"] {
        assert_eq!(new[field], old[field], "{field}");
    }
    for field in ["record", "error"] {
        assert_eq!(new["stuck"][0][field], old["stuck"][0][field], "{field}");
    }
    // That build took a wait inside an attempt for a tenth of a second shorter than it logged.
    let waited = [&new["providerWaitSeconds"], &old["providerWaitSeconds"]].map(|it| it.as_f64().unwrap());
    assert!((waited[0] - waited[1]).abs() < 0.15, "{waited:?}");
}

#[test]
fn each_opens_whole_with_its_cost_tokens_and_waits() {
    for (night, finished, cost, tokens, waited) in
        [("finished", 6, 0.75, 3000, 1.0), ("halted", 5, 2.5, 10_000, 1.0), ("killed", 2, 0.25, 1000, 0.0)]
    {
        let stage = reopened(night, DAY);
        let log = stage.log();
        stage.assert_sound();

        let report = stage.unstall("report --json").json();

        let figures = ["finishedRecords", "costUsd", "waitBetweenAttemptsSeconds"].map(|name| &report[name]);
        assert_eq!(figures, [&json!(finished), &json!(cost), &json!(waited)], "{night}");
        assert_eq!(report["tokens"]["input"], tokens);
        assert_eq!(stage.log(), log);
    }
}

#[test]
fn a_finished_night_stays_finished_and_the_next_starts_its_caps_again() {
    let stage = reopened("finished", DAY);
    assert_eq!(stage.run(FLAGS, 0)["finished"], 7);
    assert!(stage.batches().is_empty());

    stage.sh("echo '- [ ] r7' >> TODO.md");

    assert_eq!(stage.run(&format!("{FLAGS} --max-cost 0.5"), 0)["costUsd"], 0.25);
    assert_eq!(stage.batches(), ["r7"]);
    stage.assert_sound();
}

#[test]
fn a_halted_night_keeps_its_stuck_record_and_its_caps_and_goes_on() {
    let stage = reopened("halted", DAY);
    assert_same_summary(&stage.start(&format!("{FLAGS} --max-cost 2.5")).wait(), "halted");
    assert!(stage.batches().is_empty());

    assert_eq!(stage.run(FLAGS, 0)["costUsd"], 2.75);

    assert_eq!(stage.batches(), ["r3"]);
    stage.assert_told(1, "the worker ended without marking any task as done");
    stage.assert_sound();
}

#[test]
fn a_wait_that_is_not_over_goes_on() {
    let stage = reopened("waiting", Duration::from_secs(1));
    let run = stage.start(&format!("{FLAGS} --notify 'cat >> ~/news'"));
    eventually("news of the wait", || stage.noted("news").contains("waiting"));

    run.signal(Signal::TERM);

    let night = run.ends_with(130);
    assert_eq!((&night["finished"], &night["costUsd"]), (&json!(3), &json!(0.25)));
    assert!(stage.batches().is_empty());
}

#[test]
fn after_the_wait_its_conversation_is_resumed() {
    let stage = reopened("waiting", DAY);

    let night = stage.run(FLAGS, 0);

    assert_eq!(stage.batches(), ["r3 r4", "r5 r6"]);
    assert_eq!(stage.resumed(1).as_deref(), Some("s-2"));
    assert_eq!(night["costUsd"], 0.75);
    assert_eq!(night["providerWaitSeconds"].as_f64().unwrap().round(), 3599.0);
    stage.assert_sound();
}

#[test]
fn the_ticks_of_a_killed_attempt_are_judged_and_older_ones_are_trusted() {
    for (age, worker) in [(DAY, "main"), (Duration::from_mins(10), "main"), (DAY, "other")] {
        let stage = reopened("killed", age);

        assert_eq!(stage.run(&format!("{FLAGS} --worker {worker}"), 0)["finished"], 7);

        assert_eq!(stage.batches().join(" "), "r4 r5 r6");
        stage.assert_sound();
    }
}

#[test]
fn an_agent_that_this_build_does_not_know_keeps_its_tokens() {
    let stage = reopened("finished", DAY);
    stage.write(".unstall/events.jsonl", stage.log().replace(r#""agent":"claude""#, r#""agent":"newcomer""#));
    assert_eq!(stage.unstall("report --json").json()["tokens"]["input"], 3000);
}
