//! Faults that lie between the features of a night.

use crate::stage::{DILIGENT, OWN_CHECK, Stage};

const APPROVES: &str = "for task in $batch; do echo DONE: $task; done";

#[test]
fn a_reset_keeps_the_users_uncommitted_words_in_the_queue() {
    let stage = Stage::repository(2, "git reset -q --hard; finish $batch");
    stage.write("TODO.md", "Keep it short.\n\n- [ ] r1\n- [ ] r2\n");
    stage.run("--batch 2", 0);
    assert_eq!(stage.read("TODO.md"), "Keep it short.\n\n- [x] r1\n- [x] r2\n");
}

#[test]
fn a_step_is_cleared_when_its_change_is_parked() {
    let plan = "## Task 1: r1\n- [ ] lex\n- [ ] parse\n";
    let stage = Stage::with_queue("TODO.md", plan, "work r1; mark lex; exit 1").in_git();
    stage.run("--max-attempts 1", 5);
    assert_eq!((stage.read("TODO.md"), stage.written()), (plan.into(), String::new()));
}

#[test]
fn a_script_that_reads_the_record_is_not_shared_because_one_task_is_done_already() {
    let stage = Stage::repository(3, "work r3; tick r1; tick r2; tick r3").checked_by(Some("sh own.sh"));
    stage.sh(&format!("echo '{OWN_CHECK}' > own.sh; mkdir -p src; echo good > src/r1"));
    stage.run("--batch 3", 3);
    assert_eq!(stage.ticked(), "r1 r3");
}

#[test]
fn a_test_that_is_deleted_with_no_claim_does_not_mend_a_red_check() {
    let stage = Stage::repository(1, "first try && { rm src/test_old.py; exit; }; finish r1");
    stage.sh("mkdir -p src; printf 'BAD\\ndef test_old(): pass\\n' > src/test_old.py");
    stage.commit();
    stage.run("", 4);
    assert!(stage.path("src/test_old.py").exists());
}

#[test]
fn a_worker_cannot_finish_what_waits_for_a_person() {
    let stage =
        Stage::repository(2, "has r1 && { echo 'BLOCKED: which one?'; exit; }; work r1; mark r1; finish r2");
    assert_eq!(stage.run("--batch 1", 3).records("asks"), "r1");
    assert_eq!(stage.ticked(), "r2");
}

#[test]
fn a_worker_that_ticks_first_is_not_credited_with_the_change_before() {
    let worker =
        "for task in $batch; do tick $task; if test $task = r2; then botch r2; else work $task; fi; done";
    let stage = Stage::repository(3, worker);
    assert_eq!(stage.run("--batch 3", 3).records("stuck"), "r2");
    stage.assert_landed("r1 r3");
}

#[test]
fn a_worker_that_ticks_only_a_stuck_task_does_not_go_on_all_night() {
    let stage = Stage::repository(2, "botch r1; tick r1");
    assert_eq!(stage.run("--batch 1", 3).records("stuck"), "r1 r2");
}

#[test]
fn what_a_person_commits_after_a_kill_is_theirs() {
    let stage = Stage::repository(1, "hang");
    stage.identify();
    stage.kill_when_hanging("--commit");
    stage.sh("echo mine > mine.txt; git add mine.txt; git commit -qm Mine");
    stage.hire(DILIGENT);
    stage.run("--commit", 0);
    assert_eq!(stage.sh("git status --short; cat mine.txt"), "mine");
}

#[test]
fn a_task_that_a_person_finishes_after_an_interrupt_is_not_redone() {
    let stage = Stage::repository(1, "write half 'half of r1'; hang");
    let running = stage.start("");
    stage.await_note("hanging");
    running.signal(rustix::process::Signal::TERM);
    running.ends_with(130);
    stage.sh("echo 'by hand' > src/r1; echo '- [x] r1' > TODO.md");
    stage.run("", 0);
    assert_eq!((stage.batches().len(), stage.written()), (1, "r1 half".into()));
}

#[test]
fn a_reviewers_provider_is_waited_for_and_a_task_added_meanwhile_stays() {
    let stage = Stage::repository(1, DILIGENT);
    stage
        .hire_as("reviewer", &format!("first try && {{ echo '- [ ] r9' >> TODO.md; exit 75; }}; {APPROVES}"));
    stage.configure("[run.review]\ncommand = ['reviewer']");
    stage.run("--backoff 10ms", 0);
    stage.assert_landed("r1 r9");
}

#[test]
fn serial_tasks_that_fail_alike_do_not_hold_up_the_parallel_ones() {
    let plan = "- [ ] T001 a\n- [ ] T002 b\n- [ ] T003 c\n- [ ] T004 [P] d\n";
    let worker = r#"has T004 && { work T004; edit 's/\[ \] T004/[x] T004/' TODO.md; }; true"#;
    let stage = Stage::with_queue("TODO.md", plan, worker).in_git();
    assert_eq!(stage.run("--jobs 2", 3).records("stuck"), "T001 a T002 b T003 c");
}

#[test]
fn a_fallback_that_cannot_run_holds_up_no_other_task() {
    let stage = Stage::repository(3, "botching r1");
    stage.configure("[[run.fallback]]\ncommand = ['no-such-program']");
    stage.run("--batch 1", 3).says("no-such-program");
    stage.assert_landed("r2 r3");
}

#[test]
fn a_remark_that_a_worker_keeps_rewriting_makes_no_new_task() {
    let stage = Stage::repository(1, r#"edit "s/r1.*/r1 (try $call failed)/" TODO.md"#);
    assert_eq!(stage.run("", 3)["total"], 1);
}

#[test]
fn a_task_that_mends_a_red_check_may_depend_on_a_claim_that_waits_for_it() {
    let plan = "- [ ] T001 a\n- [ ] T002 b (depends on T001)\n";
    let worker = r#"id=${batch%% *}; work $id; edit "s/\[ \] $id/[x] $id/" TODO.md"#;
    let stage = Stage::with_queue("TODO.md", plan, worker).in_git();
    stage.sh("mkdir -p src; echo 'NEEDS T002' > src/old");
    stage.run("", 0);
}

#[test]
fn one_bad_task_does_not_sink_those_that_mend_a_red_check() {
    let stage = Stage::repository(3, "botching r3");
    stage.sh("mkdir -p src; echo 'NEEDS r1' > src/old");
    assert_eq!(stage.run("--batch 3", 3).records("stuck"), "r3");
    stage.assert_green();
}

#[test]
fn a_hook_that_refuses_every_commit_is_a_broken_environment() {
    let stage = Stage::repository(7, DILIGENT);
    stage.identify();
    stage.sh("mkdir -p .git/hooks; printf '#!/bin/sh\\necho error: no type; exit 1' > .git/hooks/commit-msg; chmod +x .git/hooks/*");
    stage.run("--commit --batch 7", 4).says("no type");
    assert_eq!(stage.batches().len(), 1);
}

#[test]
fn a_task_that_is_accepted_during_its_attempt_stays_finished() {
    let stage = Stage::repository(1, "touch ~/began; await accepted; botching r1");
    let running = stage.start("");
    stage.await_note("began");
    stage.unstall("accept r1").ok();
    stage.note("accepted", "");
    running.ends_with(0);
    assert_eq!((stage.ticked(), stage.batches().len()), ("r1".into(), 1));
}

#[test]
fn a_closed_issue_that_a_later_one_breaks_needs_a_person() {
    let mut stage = Stage::repository(0, "work $batch; has r2 && botch r1; claim $batch echo DONE: $batch");
    stage.sh("mkdir ~/open; touch ~/open/r1 ~/open/r2");
    stage.queue =
        r#"--queue-command 'ls ~/open | grep . || echo []' --on-finish 'rm ~/open/"$UNSTALL_RECORD"'"#.into();
    let stage = stage.checked_by(Some(r#"grep -q good "src/$UNSTALL_RECORD""#));
    assert_eq!(stage.run("--batch 1", 3)["vanished"][0], "r1");
}

#[test]
fn a_task_that_a_killed_worker_removed_is_not_taken_for_finished() {
    let stage = Stage::repository(2, "finish r1; edit /r2/d TODO.md; hang");
    stage.kill_when_hanging("--batch 2");
    assert_eq!(stage.run("--batch 2", 3)["vanished"][0], "r2");
}

#[test]
fn steps_that_were_ticked_before_a_provider_error_are_cleared_with_their_parked_work() {
    let plan = "## Task 1: Draw\n\n- [ ] code\n- [ ] test\n";
    let script = "botch r1; first try && { mark code; sleep 0.3; exit 75; }; mark test";
    let stage = Stage::with_queue("TODO.md", plan, script).in_git();
    stage.run("--backoff 10ms --max-attempts 1", 5);
    assert_eq!(stage.read("TODO.md"), plan);
}

#[test]
fn a_task_whose_edit_was_put_back_is_to_confirm() {
    let stage = Stage::repository(1, "echo old > flags; finish r1");
    stage.sh("echo old > flags; git add flags; git commit -qm Flags; echo legacy >> flags");
    let night = stage.run("", 3);
    assert!(night.reason("toConfirm").contains("flags"), "{night}");
    assert_eq!(stage.read("flags"), "old\nlegacy\n");
}

#[test]
fn the_retry_of_a_change_that_was_pushed_has_all_its_files() {
    let script = "first try || { finish r1; exit; }
        echo test > test; botch r1; commit test src/r1; git push -q origin main; tick r1";
    for flags in ["", "--commit"] {
        let stage = Stage::repository(1, script);
        stage.identify();
        stage.sh("git init -q --bare ~/remote; git remote add origin ~/remote; git push -q origin main");
        stage.run(flags, 0);
        assert_eq!(stage.read("test"), "test\n");
        assert!(flags.is_empty() || stage.sh("git status --short").is_empty());
    }
}

#[test]
fn a_botch_before_the_change_that_mends_a_red_check_costs_only_itself() {
    let script = "first try && { botch r1.c; tick r1; finish r2; rm src/old; finish r3; exit; }
        has r1 && botch r1.c && tick r1; true";
    let stage = Stage::repository(3, script);
    stage.write("src/old", "BAD\n");
    stage.commit();
    assert_eq!(stage.run("", 3).records("stuck"), "r1");
    stage.assert_landed("r2 r3");
}

#[test]
fn what_a_build_has_made_of_a_bad_file_does_not_fail_the_others() {
    let copies = "mkdir -p out; cp src/* out; ! grep -r BAD out";
    let links = r#"mkdir -p out; test -e out/all -a -z "$(find src -type f -newer out/all)" || cat src/* > out/all; ! grep BAD out/all"#;
    let remembers = "mkdir -p out; for f in $(ls src); do grep -qs $f out/seen || cp src/$f out; done; ls src > out/seen; ! grep -r BAD out";
    for check in [copies, links, remembers] {
        let stage = Stage::repository(1, "botching r1").checked_by(Some(check));
        stage.sh("echo out > .gitignore; mkdir src; echo good > src/old");
        assert_eq!(stage.run("", 3).records("stuck"), "r1");
        stage.sh(check);
    }
}

#[test]
fn work_that_the_user_throws_away_after_an_interrupt_does_not_come_back() {
    let stage = Stage::repository(
        1,
        "first try && { finish r1; kill -INT $PPID; hang; }; ls src > ~/found; finish r1",
    );
    assert!(stage.run("", 130)["checkPasses"].is_null());
    stage.sh("git checkout -q -- .; rm -r src");

    stage.run("", 0);

    assert_eq!((stage.noted("found"), stage.read("src/r1")), (String::new(), "good r1 of call 2\n".into()));
}

#[test]
fn a_start_on_a_task_that_waited_for_a_parked_change_is_no_claim() {
    let script = r#"first try || { has r1 && finish r1; exit; }
        echo r1 > list; botch r1; tick r1; echo r2 >> list; "$UNSTALL" append progress r2"#;
    let stage = Stage::repository(2, script);
    assert_eq!(stage.run("", 3).records("stuck"), "r2");
}

#[test]
fn what_a_check_formats_is_committed() {
    let stage = Stage::repository(2, "finish $batch").checked_by(Some("echo formatted > style; sh check.sh"));
    stage.sh("echo untidy > style");
    stage.commit();
    stage.identify();
    stage.run("--commit", 0);
    assert_eq!(
        (stage.sh("git status --short"), stage.sh("git show HEAD:style")),
        (String::new(), "formatted".into())
    );
}

#[test]
fn a_worker_that_breaks_after_one_task_is_a_broken_environment() {
    let stage = Stage::repository(8, "first try && finish r1; echo 'Error: connect ECONNREFUSED'; exit 1");
    assert_eq!(stage.run("", 4).records("stuck"), "");
}

#[test]
fn an_edit_beside_interrupted_work_makes_only_that_file_the_users() {
    let script = "first try && { botch r1; echo more >> notes; kill -INT $PPID; hang; }; finish $batch";
    let stage = Stage::repository(2, script);
    stage.run("", 130);
    stage.sh("echo mine >> notes");

    stage.run("", 0);

    stage.assert_landed("r1 r2");
    assert_eq!(stage.read("notes"), "more\nmine\n");
}
