//! What passes lands, what fails is parked, and a claim is not taken for its proof.

use crate::stage::{DILIGENT, OWN_CHECK, Stage, boxes};

#[test]
fn one_botched_task_of_six_is_parked_and_five_land_from_one_conversation() {
    let stage = Stage::repository(6, "botching r3");

    let night = stage.run("--batch 6", 3);

    stage.assert_landed("r1 r2 r4 r5 r6");
    assert_eq!(stage.batches()[0], "r1 r2 r3 r4 r5 r6");
    assert!(stage.batches()[1..].iter().all(|batch| batch == "r3"));
    assert_eq!((night.records("stuck").as_str(), &night["finished"]), ("r3", &5.into()));
    assert!(night.reason("stuck").contains("r3 is broken") && night["checkPasses"] == true, "{night}");
    stage.assert_parked(&format!("BAD r3 of call {}", stage.batches().len()));
    stage.sh(r#""$UNSTALL" diff r3 | git apply; grep BAD src/r3"#);
    stage.assert_sound();
}

#[test]
fn a_retry_gets_its_change_back_with_the_diagnosis() {
    let stage = Stage::repository(3, "first try && botching r2 && exit; cat src/r2 > ~/found; finish $batch");

    stage.run("--batch 3", 0);

    assert_eq!(stage.batches(), ["r1 r2 r3", "r2"]);
    assert_eq!(stage.noted("found"), "BAD r2 of call 1\n");
    stage.assert_told(2, "src/r2:1:1: error: r2 is broken");
    stage.assert_landed("r1 r2 r3");
}

#[test]
fn a_change_that_is_given_back_is_not_laid_to_another_record() {
    let script = "first try && { botching r1 r3; exit; }; finish $(printf '%s\n' $batch | sort -r)";
    let stage = Stage::repository(5, script);
    stage.run("--batch 3", 0);
    stage.assert_landed("r1 r2 r3 r4 r5");
    assert_eq!(["r1", "r3", "r4", "r5"].map(|record| stage.tries(record)), [2, 2, 1, 1]);
}

#[test]
fn after_the_same_failure_twice_a_record_starts_clean() {
    let stage = Stage::repository(
        1,
        "ls src > ~/found$call; if test $call = 3; then finish r1; else botching r1; fi",
    );
    stage.run("", 0);
    assert_eq!([stage.noted("found2"), stage.noted("found3")], ["r1\n", ""]);
    assert!(stage.kept().contains("BAD r1 of call 2"));
}

#[test]
fn a_half_written_file_is_not_blamed_on_later_tasks() {
    let script = "for task in $batch; do test $task = r2 && { botch r2; exit 1; }; finish $task; done";
    let stage = Stage::repository(4, script);

    assert_eq!(stage.run("--batch 2", 3).records("stuck"), "r2");

    stage.assert_landed("r1 r3 r4");
    stage.assert_parked("BAD r2");
}

#[test]
fn work_that_is_never_ticked_finishes_nothing_and_is_not_lost() {
    let stage = Stage::repository(1, "work r1");
    assert_eq!(stage.run("", 3)["finished"], 0);
    stage.assert_landed("");
    stage.assert_parked(&format!("good r1 of call {}", stage.batches().len()));
}

#[test]
fn work_that_was_not_ticked_lands_once_it_is() {
    let stage = Stage::repository(1, "if first try; then work r1; else tick r1; fi");
    stage.run("", 0);
    stage.assert_landed("r1");
    assert_eq!(stage.batches().len(), 2);
}

#[test]
fn a_worker_that_takes_its_change_back_is_not_finished_by_its_tick() {
    let stage = Stage::repository(2, "finish $batch; first try && rm src/r2; true");
    stage.run("--batch 2", 0);
    stage.assert_landed("r1 r2");
}

#[test]
fn a_task_that_is_ticked_twice_with_no_change_is_to_confirm_and_holds_up_nothing() {
    let queue = r#"[{"id": "r1", "passes": false},
        {"id": "r2", "passes": false, "dependsOn": ["r1"]}]"#;
    let script = r#"has r2 && work r2; echo 'It is there already.'
        claim $batch edit "/\"id\": \"$batch\"/s/false/true/" prd.json"#;
    let stage = Stage::with_queue("prd.json", queue, script).in_git();

    for _ in 0..2 {
        let night = stage.run("", 3);
        assert_eq!((night.records("toConfirm").as_str(), night.records("stuck").as_str()), ("r1", ""));
        assert_eq!(stage.batches(), ["r1", "r1", "r2"]);
        assert_eq!(stage.read("prd.json"), queue.replace("false, ", "true, "));
    }
}

#[test]
fn accepting_a_record_or_ticking_it_by_hand_finishes_it() {
    let stage = Stage::repository(2, "for task in $batch; do tick $task; done");
    assert_eq!(stage.run("", 3).records("toConfirm"), "r1 r2");
    let conversations = stage.batches().len();

    stage.unstall("accept r1").ok();
    stage.write("TODO.md", stage.read("TODO.md").replace("[ ] r2", "[x] r2"));

    stage.run("", 0);
    assert_eq!((stage.ticked().as_str(), stage.batches().len()), ("r1 r2", conversations));
}

#[test]
fn a_check_of_its_own_proves_a_claim_with_no_change() {
    let stage = Stage::repository(1, "touch ~/deployed; tick r1");
    stage.checked_by(Some("test -e ~/deployed -a -n $UNSTALL_RECORD")).run("--max-attempts 1", 0);
}

#[test]
fn a_later_task_that_breaks_an_earlier_one_is_the_one_that_is_parked() {
    let stage = Stage::repository(3, "has r2 && botch r1; finish $batch");
    assert_eq!(stage.run("--batch 1", 3).records("stuck"), "r2");
    stage.assert_landed("r1 r3");
}

#[test]
fn a_test_that_is_written_first_lands_with_the_task_that_makes_it_pass() {
    for order in ["test code bad", "test bad code", "bad test code"] {
        let script = r#"first try || { botching $batch; exit; }
            for task in $batch; do case $task in
                test) write test 'NEEDS code' ;; code) work code ;; bad) botch bad ;;
            esac; tick $task; done"#;
        let queue: String = order.split(' ').map(|title| format!("- [ ] {title}\n")).collect();
        let stage = Stage::with_queue("TODO.md", &queue, script).in_git();

        assert_eq!(stage.run("--batch 3", 3).records("stuck"), "bad", "{order}");

        assert_eq!((stage.written().as_str(), stage.tries("test"), stage.tries("code")), ("code test", 1, 1));
    }
}

#[test]
fn a_change_that_does_not_apply_without_a_parked_one_is_parked_with_it_and_not_charged() {
    let script = "botch r1; tick r1; echo 'more for r2' >> src/r1; tick r2; finish r3";
    let stage = Stage::repository(3, script);

    stage.run("--batch 3 --max-attempts 1", 5);

    stage.assert_landed("r3");
    stage.assert_parked("more for r2");
    stage.assert_not_charged("r2");
}

#[test]
fn the_rest_stays_if_its_record_logged_progress_and_the_checks_pass() {
    for (step, written) in [("work", "r1"), ("botch", "")] {
        let stage = Stage::repository(1, &format!(r#"{step} r1; "$UNSTALL" append progress r1"#));
        stage.run("--max-attempts 1", 5);
        assert_eq!((stage.written().as_str(), stage.ticked().as_str()), (written, ""));
    }
}

#[test]
fn what_a_worker_tidies_after_its_last_tick_lands_too() {
    let stage = Stage::repository(2, "botching r2; work r2; echo tidy > notes");
    stage.run("--batch 2", 0);
    stage.assert_landed("r1 r2");
    assert_eq!((stage.read("notes").as_str(), stage.batches().len()), ("tidy\n", 1));
}

#[test]
fn what_a_worker_breaks_after_its_last_tick_is_parked_with_that_task_alone() {
    let stage = Stage::repository(2, "finish $batch; botch extra");
    stage.run("--batch 2 --max-attempts 1", 5);
    stage.assert_landed("r1");
    stage.assert_parked("BAD extra");
}

#[test]
fn after_a_provider_error_nothing_is_parked_and_the_attempt_goes_on() {
    let script = "first try && { finish r1; botch r2; exit 75; }; cat src/* > ~/found; finish r2";
    let stage = Stage::repository(2, script);

    stage.run("--batch 2 --backoff 10ms", 0);

    assert_eq!(stage.noted("found"), "good r1 of call 1\nBAD r2 of call 1\n");
    stage.assert_landed("r1 r2");
}

#[test]
fn what_was_half_done_before_a_provider_error_is_still_the_workers() {
    let stage = Stage::repository(1, "first try && { botch r1; exit 75; }; tick r1");
    stage.run("--backoff 1h --max-wait 1s", 5);
    // Under another name the wait does not hold.
    stage.run("--worker other --max-attempts 1", 5);
    stage.assert_landed("");
}

#[test]
fn without_ticks_an_attempt_is_parked_only_if_the_build_fails() {
    let stage = Stage::plain(2, "work other; has r2 && botch r2; true").in_git().checked_by(Some(OWN_CHECK));
    stage.configure("build = 'sh check.sh'");

    stage.run("--batch 1 --stall-attempts 1", 3);

    assert_eq!(stage.written(), "other");
    stage.assert_parked("BAD r2");
}

#[test]
fn a_change_that_fails_the_build_is_parked_though_its_own_check_passes() {
    let stage = Stage::repository(3, "botching r2").checked_by(Some(OWN_CHECK));
    assert_eq!(stage.run("--batch 3 --build 'sh check.sh'", 3).records("stuck"), "r2");
    stage.assert_landed("r1 r3");
}

#[test]
fn outside_git_nothing_is_parked_and_the_run_says_so() {
    let stage = Stage::checklist(1, "work other; tick r1");
    stage.run("--max-attempts 1", 5).says("git");
    assert_eq!((stage.written().as_str(), stage.ticked().as_str()), ("other", ""));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_ends_the_run_with_the_cause_and_leaves_the_queue_whole() {
    for fault in ["disk-full", "tree-full"] {
        let stage = Stage::repository(3, &format!("botching r2; touch ~/{fault}"));

        let night = stage.spawn(&mut stage.prepare_faulty("--batch 3")).wait();

        assert!(matches!(night.says("space").code, Some(1 | 4)), "{night}");
        assert_eq!(stage.read("TODO.md").replace("[x]", "[ ]"), boxes(3));
        assert_eq!(stage.batches().len(), 1);
        stage.hire(DILIGENT);
        stage.run("--batch 3", 0);
        stage.assert_landed("r1 r2 r3");
        assert_eq!(stage.batches()[1..], ["r2"], "{fault}");
    }
}

#[test]
fn a_parked_change_that_undoes_a_landed_one_does_not_do_so_after_a_restart() {
    let stage = Stage::repository(2, "first try && { finish r1; rm src/r1; exit; }; finish r2");
    stage.identify();
    stage.run("--batch 2 --commit --max-attempts 1", 5);
    stage.run("--batch 2 --commit", 0);
    stage.assert_landed("r1 r2");
}

#[test]
fn half_written_work_is_parked_though_its_run_was_interrupted() {
    let stage = Stage::repository(2, "botch r1; hang");
    let run = stage.start("--batch 2");
    stage.await_note("hanging");
    run.signal(rustix::process::Signal::INT);
    run.ends_with(130);

    stage.hire("botching r1");

    assert_eq!(stage.run("--batch 2", 3).records("stuck"), "r1");
    stage.assert_landed("r2");
}

#[test]
fn a_test_whose_code_is_botched_keeps_nothing_else_from_mending_a_red_check() {
    let worker = "for r in $batch; do case $r in r1) rm -f src/old; write r1 'NEEDS r3' ;; r2) write r2 'NEEDS gone' ;; *) work $r ;; esac; tick $r; done";
    let stage = Stage::repository(4, worker);
    stage.write("src/old", "BAD\n");
    stage.commit();
    assert_eq!(stage.run("", 3).records("stuck"), "r2");
    stage.assert_landed("r1 r3 r4");
}

#[test]
fn notes_and_built_files_alone_are_no_work_unless_the_task_names_them() {
    for leftover in ["echo $call >> NOTES.md", r"printf '\0%s' $call > lexer.o"] {
        let stage = Stage::repository(1, &format!("{leftover}; tick r1"));
        assert_eq!(stage.run("", 3).records("toConfirm"), "r1");
    }
    let worker = r#"echo more >> NOTES.md; edit "s/\[ \]/[x]/" TODO.md"#;
    Stage::with_queue("TODO.md", "- [ ] Add to NOTES.md\n", worker).in_git().run("", 0);
}

#[test]
fn a_progress_file_makes_no_change_need_a_parked_one() {
    let worker =
        "for r in $batch; do work $r; test $r = r1 && botch r1; echo $r >> progress.txt; tick $r; done";
    let stage = Stage::repository(3, worker);
    stage.write("progress.txt", "");

    stage.run("", 3);

    stage.assert_landed("r2 r3");
    assert_eq!((stage.tries("r2"), stage.tries("r3")), (1, 1));
}

#[test]
fn what_the_check_wrote_for_a_parked_change_goes_and_what_a_person_wrote_meanwhile_stays() {
    let stage = Stage::repository(3, "botching r2");
    stage.sh("echo old > made; echo old > mine");
    stage.commit();
    stage.note(
        "check",
        "if test -e src/r2; then echo new > made; test -e golden || echo bad > golden
        if mkdir ~/once 2> /dev/null; then echo new > mine; fi; fi",
    );

    stage.run("--batch 3", 3);

    stage.assert_landed("r1 r3");
    assert_eq!(stage.sh("test ! -e golden; cat made mine | xargs"), "old new");
}

#[test]
fn what_the_check_wrote_for_each_parked_change_goes_though_it_stops_at_the_first() {
    let stage = Stage::repository(3, "botching r1 r2");
    stage.note("check", "for r in r1 r2; do if test -e src/$r; then echo bad > golden-$r; exit 1; fi; done");
    stage.run("--batch 3", 3);
    assert_eq!(stage.sh("find . -name 'golden-*'"), "");
}
