//! Caps, and the notifier.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::stage::{DILIGENT, Stage, eventually};

#[test]
fn the_cost_cap_survives_a_restart() {
    // The first response of the third attempt passes the cap, so that may be ended at any time after it.
    let stage = Stage::plain(4, "init; work $batch; say hello; succeed 0.4");

    for _ in 0..2 {
        let summary = stage.run("--agent claude --batch 1 --max-cost 1", 5);
        assert_eq!((&summary["cap"], &summary["finished"]), (&json!("cost"), &json!(3)));
    }
    assert!(stage.noted("arguments3").ends_with("--max-budget-usd 0.20\n"));
}

#[test]
fn what_an_attempt_has_cost_so_far_shows_and_outlasts_a_kill() {
    let script = "init; say hello; test $call = 2 && hang; work $batch; succeed 0.5";
    let (stage, flags) = (Stage::plain(3, script), "--agent claude --batch 1 --max-cost 0.9");
    let run = stage.start("--agent claude --batch 1");
    eventually("the running cost", || stage.unstall("status").stdout.contains("$1.0"));
    run.kill();

    let summary = stage.run(flags, 5);

    assert_eq!((&summary["costIsEstimate"], stage.batches().len()), (&json!(true), 2));
}

#[test]
fn the_duration_cap_survives_a_restart_and_kills_no_worker() {
    let stage = Stage::plain(2, "sleep 0.5; work $batch");
    for _ in 0..2 {
        assert_eq!(stage.run("--batch 1 --max-duration 200ms", 5)["finished"], 1);
    }
}

#[test]
fn a_wait_that_would_pass_its_cap_is_not_begun() {
    let stage = Stage::plain(1, "exit 75");
    for _ in 0..2 {
        assert_eq!(stage.run("--backoff 1h --max-wait 10m", 5)["cap"], "wait");
    }
    assert_eq!(stage.batches().len(), 1);
}

#[test]
fn an_agent_that_would_sleep_past_the_wait_cap_is_ended() {
    let stage = Stage::plain(1, "init; retry 7200000; hang");
    assert_eq!(stage.run("--agent claude --max-wait 1h", 5)["cap"], "wait");
    assert_eq!(stage.outcomes(), ["providerError"]);
}

#[test]
fn caps_start_again_once_the_queue_is_finished() {
    let stage = Stage::plain(1, DILIGENT);
    stage.run("--max-attempts 1", 0);
    stage.write("queue.txt", "r1\nr2\n");
    stage.run("--max-attempts 1", 0);
}

#[test]
fn caps_start_again_once_a_person_has_settled_what_was_left() {
    let stage = Stage::repository(1, "echo 'BLOCKED: r1 needs a key'");
    stage.run("--max-attempts 2", 3);
    stage.write("TODO.md", "- [x] r1\n- [ ] r2\n- [ ] r3\n");
    stage.hire(DILIGENT);
    assert_eq!(stage.run("--batch 1 --max-attempts 2", 0)["finished"], 3);
}

#[test]
fn a_spent_cap_holds_for_the_tasks_that_it_left_and_not_for_a_new_list() {
    let (stage, flags) = (Stage::repository(3, DILIGENT), "--batch 1 --max-attempts 1");
    stage.run(flags, 5);
    stage.write("TODO.md", "- [ ] r3\n- [ ] r4\n");
    stage.run(flags, 5);
    assert_eq!(stage.batches(), ["r1"]);

    stage.write("TODO.md", "- [ ] r5\n");
    stage.run(flags, 0);
}

#[test]
fn a_worker_that_feeds_its_own_queue_still_meets_its_cap() {
    let stage = Stage::plain(1, "echo r$((call + 1)) >> queue.txt; test $call -lt 9 || exit 1; work $batch");
    assert_eq!(stage.run("--max-attempts 3", 5)["finished"], 3);
}

fn news(stage: &Stage) -> Vec<Value> {
    stage.noted("news").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn the_notifier_hears_of_a_stuck_record_a_halt_and_the_finish() {
    let stage = Stage::plain(1, "echo 'error: r1 is cursed'; exit 1");
    stage.run("--notify cat>>~/news", 3);
    stage.hire(DILIGENT);
    stage.run("--notify cat>>~/news", 0);

    let news = news(&stage);
    assert_eq!(
        news.iter().map(|news| &news["event"]).collect::<Vec<_>>(),
        ["setAside", "halted", "finished"]
    );
    assert_eq!((&news[0]["record"], &news[1]["exitCode"]), (&json!("r1"), &json!(3)));
}

#[test]
fn the_notifier_hears_of_a_long_wait_which_a_restart_goes_on_with() {
    let stage = Stage::plain(1, "exit 75");
    for lines in [1, 3] {
        let run = stage.start("--backoff 10m --notify cat>>~/news");
        eventually("news", || stage.noted("news").matches('\n').count() == lines);
        run.signal(Signal::TERM);
        run.ends_with(130);
    }
    assert_eq!((&news(&stage)[2]["event"], stage.batches().len()), (&json!("waiting"), 1));
}

#[test]
fn a_failing_notifier_is_only_a_warning() {
    assert!(Stage::plain(1, DILIGENT).run("--notify false", 0).stderr.contains("the notifier failed"));
}

#[test]
fn new_tasks_start_the_caps_afresh_though_one_is_stuck() {
    let stage = Stage::repository(1, "botching r1");
    stage.run("--max-attempts 4", 3);
    stage.run("--max-attempts 3", 3);
    assert_eq!(stage.batches().len(), 3);

    stage.sh("echo '- [ ] r2' >> TODO.md");
    stage.run("--max-attempts 3", 3);
    assert_eq!(stage.ticked(), "r2");
}
