//! Ten ways in which agent loops have gone wrong overnight.

use std::time::Duration;
use std::{fs, thread};

use rustix::process::Signal;
use serde_json::json;
use unstall::Time;

use crate::stage::{DILIGENT, Stage, eventually};

/// Finishes all of its batch but the records in `$bad`, and then fails with `$error`.
const PICKY: &str = r#"
for r in $batch; do case " $bad " in *" $r "*) failed=$r ;; *) work $r ;; esac; done
test -z "$failed" || { eval "echo \"error: $error\"" >&2; exit 1; }"#;

#[test]
fn s01_a_failing_batch_shrinks_across_restarts_and_grows_back() {
    let stage =
        Stage::plain(28, "test $call -gt 5 || { echo 'error: out of memory' >&2; exit 1; }; work $batch");

    for attempts in 1..=5 {
        stage.run(&format!("--batch 12 --max-attempts {attempts}"), 5);
    }
    stage.run("--batch 12", 0);

    assert_eq!(stage.batch_sizes(), [12, 12, 12, 12, 12, 4, 12, 12]);
    assert!(!stage.prompt(1).contains("out of memory") && stage.prompt(2).contains("out of memory"));
    stage.assert_sound();
}

#[test]
fn s02_one_bad_record_is_set_aside_with_its_error_and_the_rest_finish() {
    let stage = Stage::plain(20, &format!("bad=r7 error='cannot port $failed'{PICKY}"));

    let summary = stage.run("", 3);

    assert_eq!((&summary["finished"], &summary["stuck"][0]["record"]), (&json!(19), &json!("r7")));
    assert!(summary["stuck"][0]["error"].as_str().unwrap().contains("cannot port r7"), "{summary}");
    assert!(stage.read(summary["stuck"][0]["output"].as_str().unwrap()).contains("error: cannot port r7"));
    stage.assert_sound();

    stage.hire(DILIGENT);
    stage.run("", 0);
}

#[test]
fn s03_an_exit_code_or_a_tick_without_the_work_finishes_nothing() {
    let exits = Stage::plain(1, "exit 0");
    let ticks = Stage::checklist(1, "mark $batch");
    let claims_nothing = Stage::checklist(1, "work $batch");

    for stage in [&exits, &ticks, &claims_nothing] {
        assert_eq!(stage.run("", 3)["finished"], 0);
        assert_eq!(stage.run("", 3)["finished"], 0, "a restart must not believe it either");
    }
    assert_eq!(ticks.read("TODO.md"), "- [ ] r1\n");
}

#[test]
fn s04_rate_limits_and_a_usage_limit_shrink_nothing() {
    let script = r#"init
        case $call in
        [1-6]) retry 10; fail 429 'Request rejected (429)' ;;
        7) say hello; limit 3; fail 429 "You've hit your limit" ;;
        *) retry 5000; sleep 5; say hello; work $batch; succeed ;;
        esac"#;
    let stage = Stage::plain(12, script);

    let flags = "--agent claude --batch 12 --backoff 10ms --stall-seconds 0.5 --stall-attempts 2 --budget 4s";
    let summary = stage.run(&format!("{flags} --max-attempts 1"), 0);

    assert_eq!(stage.batch_sizes(), [12; 8]);
    assert_eq!((&summary["attempts"], &summary["stuck"]), (&json!(1), &json!([])));
    assert!(stage.noted("arguments8").ends_with("--resume s-1\n"));
    let time = |event: &serde_json::Value| event["at"].as_str().unwrap().parse::<Time>().unwrap();
    let handoffs = stage.events_of("handoff");
    assert!(time(&handoffs[7]).since(time(&handoffs[6])) >= Duration::from_secs(2), "it came back early");
    stage.unstall("verify").ok();
}

#[test]
fn s05_output_that_mentions_a_rate_limit_is_no_wait() {
    let decoy = "429 Too Many Requests: rate limit exceeded, try again in 60s";
    let agent =
        format!("init; tool; output '{decoy}'; say '{decoy}'; test $call = 1 || work $batch; succeed");
    let plain = format!("echo '{decoy}' >&2; test $call = 2 && work $batch");

    for (script, flags) in [(agent, "--agent claude"), (plain, "")] {
        let stage = Stage::plain(1, &script);
        stage.run(&format!("--max-wait 1s {flags}"), 0);
        assert_eq!(stage.outcomes(), ["failed", "done"]);
        assert!(stage.events_of("providerWait").is_empty());
    }
}

#[test]
fn s06_a_broken_environment_halts_and_charges_no_record() {
    let expired = Stage::plain(6, "init; fail 401 'Invalid API key'");
    let no_tool = Stage::plain(6, "no-such-tool");
    let alike = Stage::plain(6, "echo 'error: no space left on device' >&2; exit 1");
    let no_worker = Stage::plain(6, "");
    let no_check = Stage::plain(6, DILIGENT).checked_by(Some("./no-such-check"));

    assert!(expired.run("--agent claude", 4).stdout.contains("Invalid API key"));
    assert!(no_tool.run("", 4).stdout.contains("no-such-tool"));
    assert!(alike.run("", 4).stdout.contains("no space left on device"));
    let missing = no_worker.unstall("run --queue queue.txt --trust-exit -- ./no-such-worker");
    assert!(missing.code == 4 && missing.stdout.contains("./no-such-worker"), "{missing}");
    assert!(no_check.run("", 4).stdout.contains("no-such-check"));

    for stage in [expired, no_tool, alike, no_worker, no_check] {
        stage.assert_not_charged("r1 r2 r3 r4 r5 r6");
        stage.assert_sound();
    }
}

#[test]
fn s06_three_bad_records_are_not_a_broken_environment() {
    for bad in ["r7 r8 r9", "r3 r4 r5"] {
        let stage = Stage::plain(9, &format!("bad='{bad}' error='unsupported syntax'{PICKY}"));
        let summary = stage.run("--batch 1", 3);
        assert_eq!((&summary["finished"], summary["stuck"].as_array().unwrap().len()), (&json!(6), 3));
        stage.run("--batch 1", 3);
    }
}

#[test]
fn s06_many_bad_records_among_good_ones_are_not_a_broken_environment() {
    let good = "for r in $batch; do case $r in r2|r5|r8|r11) ;; *) finish $r ;; esac; done";
    for stage in [Stage::plain(12, good), Stage::checklist(12, good)] {
        let summary = stage.run("", 3);
        assert_eq!((&summary["finished"], summary["stuck"].as_array().unwrap().len()), (&json!(8), 4));
    }
}

#[test]
fn s06_another_error_after_three_alike_does_not_condemn_the_environment() {
    let script = r#"case $batch in
        r1|r2|r3) echo 'error: unsupported input' >&2; exit 1 ;;
        r4) echo 'error: something else' >&2; exit 2 ;;
        esac; work $batch"#;
    assert_eq!(Stage::plain(9, script).run("--batch 1", 3)["finished"], 5);
}

#[test]
fn s06_clearing_the_charges_does_not_make_a_false_tick_count() {
    let stage = Stage::checklist(5, "mark $batch");
    assert_eq!(stage.run("--batch 1", 4)["finished"], 0);
}

#[test]
fn s07_hung_workers_are_ended_and_leave_no_process() {
    let hangs = Stage::plain(1, "test $call = 2 || { trap '' TERM; hang; }; work $batch");
    hangs.run("--idle-timeout 2s", 0);
    assert_eq!(hangs.outcomes(), ["idle", "done"]);
    assert!(hangs.prompt(2).contains("--idle-timeout"));

    let chatters = Stage::plain(1, "echo $$ >> ~/pids; work $batch; while sleep 0.1; do echo busy; done");
    chatters.run("--budget 2s", 0);
    assert_eq!(chatters.outcomes(), ["budgetExceeded"]);

    let lingers = Stage::plain(1, "init; say hello; work $batch; succeed; hang");
    lingers.run("--agent claude --idle-timeout 2s", 0);
    assert_eq!(lingers.outcomes(), ["done"]);

    // With `set -m` the second child has a process group of its own, as an agent's tool calls do.
    let litters =
        "sleep 600 & echo $! >> ~/pids; bash -c 'set -m; env -i sleep 600 & echo $! >> ~/pids'; work $batch";
    let litters = Stage::plain(1, litters);
    litters.run("", 0);
    assert_eq!(litters.outcomes(), ["done"]);

    for stage in [hangs, chatters, lingers, litters] {
        assert_eq!(stage.survivors(), [""; 0]);
    }
}

#[test]
fn s07_a_long_quiet_build_is_left_alone_until_the_tool_timeout() {
    let builds = Stage::plain(1, "init; tool; sleep 4; output ok; work $batch; succeed");
    builds.write("unstall.toml", "[run]\nbuild = 'sleep 3'");
    builds.run("--agent claude --idle-timeout 2s", 0);
    assert_eq!(builds.outcomes(), ["done"]);

    let pings = r#"init; tool; while sleep 0.2; do line '"type":"tool_progress"'; done"#;
    let pings = Stage::plain(1, pings);
    assert!(
        pings.run("--agent claude --tool-timeout 2s --max-attempts 1", 5).stderr.contains("--tool-timeout")
    );
}

#[test]
fn s08_after_ctrl_c_or_a_kill_the_next_run_checks_before_it_redoes() {
    for signal in [Signal::INT, Signal::KILL] {
        let stage = Stage::plain(4, "test $call = 2 || { work r1 r2; hang; }; work $batch");
        let run = stage.start("--batch 4");
        stage.await_note("hanging");

        run.signal(signal);
        let was_killed = signal == Signal::KILL;
        assert_eq!(
            (run.wait().code, stage.survivors().len()),
            if was_killed { (None, 1) } else { (Some(130), 0) }
        );
        stage.run("--batch 4", 0);

        assert_eq!(stage.survivors(), [""; 0]);
        assert_eq!(stage.batches(), ["r1 r2 r3 r4", "r3 r4"]);
        assert_eq!(stage.outcomes(), ["interrupted", "done"]);
        stage.assert_sound();
    }
}

#[test]
fn s08_ticks_made_before_a_kill_are_checked_and_older_ones_are_trusted() {
    let script = "test $call != 1 || { work r1; mark r1 r2 r3; exec env -i HOME=$HOME sh -c 'echo $$ >> ~/pids; exec sleep 600'; }
        finish $batch";
    let stage = Stage::with_queue("TODO.md", "- [x] r0\n- [ ] r1\n- [ ] r2\n- [ ] r3\n", script);
    let run = stage.start("--batch 2");
    eventually("the worker's start", || {
        stage.home("pids").exists() && !stage.events_of("heartbeat").is_empty()
    });

    run.kill();
    stage.run("--batch 2", 0);

    assert_eq!(stage.batches(), ["r1 r2", "r2 r3"]);
    assert_eq!(stage.survivors(), [""; 0]);
}

#[test]
fn s08_ready_work_goes_straight_to_its_build() {
    let stage = Stage::plain(2, DILIGENT);
    stage.write(
        "unstall.toml",
        "[run]\nbuild = 'test -e ~/pids || { echo $$ > ~/pids; exec sleep 600; }; touch built'",
    );
    let run = stage.start("--batch 2");
    eventually("the build", || !stage.noted("pids").is_empty());

    run.kill();
    stage.run("--batch 2", 0);

    assert!(stage.path("built").exists());
    assert_eq!((stage.batches().len(), stage.survivors().len()), (1, 0));
}

#[test]
fn s08_kills_at_any_moment_lose_nothing_and_redo_nothing() {
    let script = "for r in $batch; do test -e src/$r && echo $r >> ~/redone; work $r; done";
    let stage = Stage::plain(90, script);
    // Until one record is finished, a run may take finished work for a check that proves nothing.
    stage.run("--batch 3 --max-attempts 1", 5);
    let mut moments = fastrand::Rng::with_seed(8);
    for _ in 0..25 {
        let run = stage.start("--batch 3");
        thread::sleep(Duration::from_millis(moments.u64(..150)));
        run.kill();
    }

    assert_eq!(stage.run("--batch 3", 0)["finished"], 90);
    assert_eq!(fs::read_dir(stage.path("src")).unwrap().count(), 90);
    assert_eq!(stage.noted("redone"), "");
    stage.assert_sound();
}

/// To a run, being stopped is the same as its machine sleeping. The clock's own test covers hours.
#[test]
fn s09_a_sleeping_machine_is_neither_work_nor_a_hang() {
    let stage = Stage::plain(3, "touch ~/started; await woken; sleep 0.3; exit 1");
    let run = stage.start("--batch 3 --budget 5s --idle-timeout 5s --max-attempts 1");
    stage.await_note("started");

    run.signal(Signal::STOP);
    thread::sleep(Duration::from_secs(7));
    run.signal(Signal::CONT);
    stage.note("woken", "");

    run.ends_with(5);
    assert_eq!(stage.outcomes(), ["failed"]);
    let decision = stage.unstall("decide --json r1 r2 r3").json();
    assert!(decision["providerWaitSeconds"].as_f64().unwrap() >= 6.9, "{decision}");
    assert_eq!(stage.events_of("providerWait")[0]["cause"], "asleep");
}

/// A debug build scans text slowly, so it gets less of it. The benchmark always uses a gigabyte.
#[test]
fn s10_huge_output_and_prompts_cause_no_deadlock_and_need_no_memory() {
    let megabytes = if cfg!(debug_assertions) { 128 } else { 1024 };
    let stage = Stage::plain(1, "");
    let flood = format!("yes {} | head -c {}", "x".repeat(999), megabytes << 20);
    let measure = "ps -o rss= -p $PPID > ~/kilobytes";
    stage.install("worker", &format!("echo first; {flood}; echo last; {measure}; mkdir src; touch src/r1"));
    stage.write("prompt.md", "a megabyte".repeat(100_000));

    stage.run("--prompt prompt.md --max-output 2", 0);

    assert!(!stage.path(".git").exists());
    assert!(stage.noted("kilobytes").trim().parse::<u32>().unwrap() < 80_000);
    let files = fs::read_dir(stage.path(".unstall/events.jsonl.run/main")).unwrap();
    let output = files.map(|file| fs::read(file.unwrap().path()).unwrap()).max_by_key(Vec::len).unwrap();
    let text = String::from_utf8(output).unwrap();
    assert!(text.len() < (2 << 20) + 100 && text.contains("first\n") && text.contains("last\n"));
}

#[test]
fn s10_a_worker_that_echoes_a_huge_prompt_gets_all_of_it() {
    let stage = Stage::plain(1, "");
    stage.install("worker", "tee ~/received; mkdir src; touch src/r1");
    stage.write("prompt.md", "a megabyte".repeat(100_000));

    stage.run("--prompt prompt.md", 0);

    assert!(stage.noted("received") == stage.read("prompt.md") + "\n\nr1\n");
}
