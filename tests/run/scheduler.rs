//! `run`, its preview and the report ask one scheduler, and `run` only carries out what it says.

use serde_json::Value;

use crate::stage::{DILIGENT, Stage};

#[test]
fn a_dry_run_shows_the_batch_and_the_prompt_that_the_run_then_takes() {
    let script = r#"for task in $batch; do test $task = r2 || work $task; done
        has r2 && { echo 'error: r2 is too hard' >&2; exit 1; }; true"#;
    let stage = Stage::plain(7, script);
    // Each run stops after one attempt, so this passes through retries, cuts and a stuck record's last try.
    for call in 1..=9 {
        let flags = format!("--batch 3 --stall-attempts 2 --max-attempts {call}");
        let preview = stage.run(&format!("{flags} --dry-run"), 0);
        stage.start(&flags).wait();

        let selected: Vec<String> = serde_json::from_value(preview["plan"]["selected"].clone()).unwrap();
        assert_eq!(stage.batches()[call - 1], selected.join(" "), "call {call}");
        assert_eq!(preview["prompt"], stage.prompt(call));
    }
}

#[test]
fn an_event_that_is_sent_twice_counts_once_towards_the_caps() {
    let stage = Stage::plain(4, "init; say hello; work $batch; succeed 0.4");
    stage.run("--agent claude --batch 1 --max-attempts 1", 5);
    stage.write(".unstall/events.jsonl", stage.log().repeat(2));

    let night = stage.run("--agent claude --batch 1 --max-attempts 2", 5);

    assert_eq!((&night["attempts"], &night["costUsd"]), (&2.into(), &0.8.into()));
    assert_eq!(stage.batches(), ["r1", "r2"]);
}

#[test]
fn run_and_report_give_one_total_for_the_waits() {
    let script = "init; case $call in
        1) retry 300; sleep 0.4; say hello; retry 5000; sleep 0.2; fail 529 Overloaded ;;
        *) retry 100; sleep 0.3; say hello; work $batch; succeed ;;
        esac";
    let stage = Stage::plain(1, script);

    let night = stage.run("--agent claude --backoff 200ms", 0);

    let report = stage.unstall("report --json").json();
    let seconds = |value: &Value| value.as_f64().unwrap();
    let reported = seconds(&report["providerWaitSeconds"]) + seconds(&report["waitBetweenAttemptsSeconds"]);
    assert!(reported > 0.5 && (seconds(&night["providerWaitSeconds"]) - reported).abs() < 0.003, "{report}");
}

#[test]
fn a_run_leaves_meta_to_the_user() {
    let stage =
        Stage::repository(2, "init; first wait && fail 529 Overloaded; say hello; botching r2; succeed 1");
    stage.run("--agent claude --backoff 10ms", 3);
    assert!(!stage.log().contains("\"meta\""), "{}", stage.log());
}

#[test]
fn a_process_that_the_run_did_not_start_is_left_alone() {
    let stage = Stage::checklist(2, DILIGENT);
    let script = r#"sleep 600 & echo $! >> ~/pids; perl -MPOSIX -e 'setsid; sleep 600' & echo $! >> ~/pids; exec "$@""#;

    stage.start_within(script, "--batch 1").ends_with(0);

    let survivors = stage.survivors();
    stage.sh(&format!("for pid in {}; do kill $pid; done", survivors.join(" ")));
    assert_eq!(survivors.len(), 2);
}

#[test]
#[cfg(target_os = "linux")]
fn a_run_works_as_the_first_process_of_a_container() {
    let stage = Stage::repository(3, "(sleep 600 &); botching r2");
    // There its session has no ID, since the session's leader is outside.
    let contained = "unshare --map-root-user --pid --fork --mount-proc";
    if stage.sh(&format!("{contained} echo allowed || true")).is_empty() {
        return eprintln!("skipped: this machine allows no namespace");
    }
    stage.start_within(&format!(r#"{contained} "$@""#), "").ends_with(3);
    stage.assert_landed("r1 r3");
}

#[test]
#[cfg(target_os = "linux")]
fn a_worker_past_its_budget_is_ended_though_the_clock_is_set_back() {
    let stage = Stage::plain(1, "touch ~/clock-back; work $batch; while sleep 0.1; do echo busy; done");
    stage.spawn(&mut stage.prepare_faulty("--budget 2s")).ends_with(0);
    assert_eq!(stage.outcomes(), ["budgetExceeded"]);
}

#[test]
fn no_record_is_run_out_of_its_order_to_test_the_environment() {
    let stage = Stage::plain(12, "echo 'error: the licence server is down' >&2; exit 1");

    stage.run("--batch 1", 4).says("the licence server is down");

    let mut tried = stage.batches();
    tried.dedup();
    assert_eq!(tried, ["r1", "r2", "r3", "r4", "r5", "r6"]);
    stage.assert_not_charged("r1 r2 r3 r4 r5 r6");
}

#[test]
fn a_stuck_record_gets_a_last_try_only_if_something_has_happened_since() {
    let script = "has $bad && { echo 'error: too hard' >&2; exit 1; }; work $batch";
    let [early, late] = ["r1", "r2"].map(|bad| Stage::plain(2, &format!("bad={bad}; {script}")));
    for stage in [&early, &late] {
        stage.run("--batch 1", 3);
    }
    assert_eq!(early.tries("r1"), late.tries("r2") + 1);
    assert_eq!(early.batches().last().unwrap(), "r1");

    late.run("--batch 1", 3);

    assert_eq!(early.tries("r1"), late.tries("r2"));
}
