//! Queues that change under a run, and what proves a record finished.

use serde_json::{Value, json};

use crate::stage::{DILIGENT, Stage};

#[test]
fn without_a_check_a_tick_finishes_its_record() {
    let stage = Stage::checklist(3, "mark $batch").checked_by(None);
    stage.run("--batch 2", 0);
    assert_eq!(stage.batches(), ["r1 r2", "r3"]);
    assert!(stage.prompt(1).contains("tick its box in TODO.md"));
    assert!(stage.unstall("status").stdout.contains("Nothing was checked."));
}

#[test]
fn a_tick_outside_the_batch_is_checked_too() {
    let stage = Stage::checklist(3, "work $batch r3; mark r1 r2 r3");
    stage.run("--batch 1", 0);
    assert_eq!(stage.batches(), ["r1", "r2"]);
}

#[test]
fn a_remark_added_to_a_ticked_task_does_not_lose_it() {
    let stage = Stage::checklist(1, "work r1; echo '- [x] r1 (done in abc123)' > TODO.md");
    assert!(!stage.run("", 0).stderr.contains("vanished"));
}

#[test]
fn stories_wait_for_their_dependencies() {
    let stories = r#"{"userStories": [
        {"id": "ui", "title": "Draw it", "priority": 1, "dependsOn": ["db"], "passes": false},
        {"id": "db", "title": "Store it", "priority": 2, "passes": false}]}"#;
    let script = r#"cp "$UNSTALL_BATCH" ~/batch$call.json
        id=ui; test $call = 2 || id=db
        work $id; sed "/\"id\": \"$id\"/s/false/true/" prd.json > new; mv new prd.json"#;
    let stage = Stage::with_queue("prd.json", stories, script);

    stage.run("--batch 5", 0);

    let batch: Value = serde_json::from_str(&stage.noted("batch1.json")).unwrap();
    assert_eq!(batch["decision"]["selected"], json!(["db"]));
    assert_eq!(batch["records"][0]["item"]["title"], "Store it");
    assert!(stage.prompt(2).contains("Draw it"));
}

#[test]
fn records_added_during_the_run_are_done() {
    let stage = Stage::plain(1, "test $call = 1 && echo r2 >> queue.txt; work $batch");
    assert_eq!(stage.run("", 0)["finished"], 2);
}

#[test]
fn a_truncated_queue_is_not_a_finished_one() {
    for step in ["echo r1 > queue.txt", ": > queue.txt"] {
        let by_worker = Stage::plain(3, &format!("first time && {step}; work $batch"));
        assert_eq!(by_worker.run("--batch 1", 0)["finished"], 3);
    }
    // The build runs after the worker, so what it does is taken for a person's doing.
    let by_person = |step| format!("--batch 1 --build 'test ! -e src/r1 || {step} > queue.txt'");
    assert_eq!(Stage::plain(3, DILIGENT).run(&by_person("echo r1"), 3)["vanished"], json!(["r2", "r3"]));
    Stage::plain(2, DILIGENT).run(&by_person(":"), 2).says("error: queue.txt: the queue is empty");
}

#[test]
fn a_queue_that_a_worker_breaks_is_put_back() {
    let script = r#"if test $call = 1; then echo '{"userSt' > prd.json
        else cp prd.json ~/found; echo '{"userStories": [{"id": "a", "passes": true}]}' > prd.json; fi"#;
    let stage = Stage::with_queue("prd.json", r#"{"userStories": [{"id": "a"}]}"#, script).checked_by(None);
    stage.run("", 0);
    assert_eq!(stage.noted("found"), r#"{"userStories": [{"id": "a"}]}"#);
}

#[test]
fn a_check_that_passes_before_any_work_stops_the_run() {
    let stage = Stage::plain(3, DILIGENT);
    stage.write("src/r1", "");

    assert!(stage.run("--batch 1", 2).stderr.contains("--skip-passing"));
    stage.run("--batch 2 --skip-passing", 0);

    assert_eq!(stage.batches(), ["r2 r3"]);
}

#[test]
fn a_failed_build_explains_the_attempt_and_blames_the_record_that_it_names() {
    let stage = Stage::plain(2, "work $batch; test $call = 1 || touch mended");
    stage.write(
        "unstall.toml",
        "[run]\nbuild = '''test -e mended || { echo 'x.c:3:5: error: r2 undeclared'; exit 2; }'''",
    );

    stage.run("--batch 2", 0);

    assert!(stage.prompt(2).contains("failed in the build"));
    assert_eq!(stage.events_of("stop")[0]["blamed"], json!(["r2"]));
}

#[test]
fn checks_that_each_name_their_own_record_single_out_none() {
    let stage =
        Stage::plain(2, "echo working").checked_by(Some("echo error: $UNSTALL_RECORD is missing; false"));
    stage.run("--batch 2 --max-attempts 4", 5);
    assert_eq!(stage.batch_sizes(), [2; 4]);
    assert!(["r1 is missing", "r2 is missing"].iter().all(|error| stage.prompt(2).contains(error)));
}

#[test]
fn record_text_is_never_code() {
    let record = "$(touch hacked); `touch hacked` {{failure}} \u{202e}";
    let stage = Stage::with_queue("queue.txt", record, "touch green");
    let stage = stage.checked_by(Some("echo $UNSTALL_RECORD > ~/seen; test -e green"));

    let ran = stage.run("", 0);

    assert_eq!(stage.noted("seen").trim_end(), record);
    assert!(stage.prompt(1).contains(record));
    assert!(!stage.path("hacked").exists() && !ran.stderr.contains('\u{202e}'));
}

#[test]
fn a_remark_does_not_get_a_false_tick_past_its_check() {
    let stage =
        Stage::checklist(1, "sed 's/\\[ \\] r1$/[x] r1 - done/' TODO.md > TODO.new; mv TODO.new TODO.md");
    for _ in 0..2 {
        let summary = stage.run("", 3);
        assert_eq!(
            (summary["finished"].as_u64(), summary["stuck"][0]["title"].as_str()),
            (Some(0), Some("r1 - done"))
        );
    }
}
