//! Claims that have no change of their own, or share one.

use crate::stage::Stage;

#[test]
fn a_worker_that_does_one_task_and_ticks_four_finishes_one() {
    let stage = Stage::repository(4, "first try || exit 0; work r1; for task in $batch; do tick $task; done");
    stage.start("--batch 4 --max-attempts 3").wait();
    stage.assert_landed("r1");
}

#[test]
fn a_claim_with_no_change_is_done_by_the_conversation_that_is_asked_to_confirm_it() {
    let stage = Stage::repository(3, "first try && { finish r1; tick r2; tick r3; exit; }; finish $batch");
    stage.run("--batch 3", 0);
    stage.assert_landed("r1 r2 r3");
    stage.assert_told(2, "no change");
}

#[test]
fn the_wrong_box_is_not_finished_by_another_tasks_work() {
    for flags in ["--batch 1", "--batch 2"] {
        let stage = Stage::repository(2, "first try && { work r1; tick r2; exit; }; finish $batch");
        stage.run(flags, 0);
        stage.assert_landed("r1 r2");
    }
}

#[test]
fn what_is_left_of_a_task_that_was_given_up_is_no_share_for_the_next() {
    let stage = Stage::repository(2, "for task in $batch; do [ $task = r1 ] && work r1 || tick $task; done");
    assert_eq!(stage.run("--batch 2", 3).records("toConfirm"), "r2");
    assert_eq!(stage.ticked(), "");
}

#[test]
fn work_on_the_file_of_a_task_that_is_blocked_counts_for_its_own_claim() {
    let stage = Stage::repository(2, "work r1; tick r2; echo 'BLOCKED: r1 needs a key'");
    assert_eq!(stage.run("--batch 2", 3).records("asks"), "r1");
    assert_eq!((stage.ticked().as_str(), stage.batches().len()), ("r2", 1));
}

#[test]
fn accepting_offers_no_botch_that_its_worker_has_taken_back() {
    let stage = Stage::repository(1, "if first try; then botch r1; else rm -f src/r1; fi; tick r1");
    assert_eq!(stage.run("", 3).records("toConfirm"), "r1");
    assert_eq!(stage.unstall("accept r1").stderr, "");
}

#[test]
fn ticks_that_share_one_small_change_are_confirmed_before_they_count() {
    let stage = Stage::repository(
        4,
        "first try && { work r1; tick $batch; exit; }
        for task in $batch; do test -e src/$task || work $task; tick $task; done",
    );
    stage.run("--batch 4", 0);
    stage.assert_landed("r1 r2 r3 r4");
}

#[test]
fn a_worker_that_does_four_tasks_and_ticks_them_at_its_end_finishes_all() {
    let stage = Stage::repository(4, "first try && work $batch; tick $batch");
    stage.run("--batch 4", 0);
    stage.assert_landed("r1 r2 r3 r4");
    assert_eq!(stage.batches().len(), 2);
}

#[test]
fn ticked_one_by_one_at_its_end_only_tasks_that_the_change_names_have_a_share_in_it() {
    let script = "first try && work r1 r2 other; for task in $batch; do tick $task; done";
    let stage = Stage::repository(3, script);
    assert_eq!(stage.run("--batch 3", 3).records("toConfirm"), "r3");
    assert_eq!((stage.ticked().as_str(), stage.written().as_str()), ("r1 r2", "r1 r2 other"));
}

#[test]
fn a_task_that_a_shared_change_leaves_out_is_not_finished_by_two_ticks() {
    let stage = Stage::repository(4, "first try && work r1 r2 r4; tick $batch");
    assert_eq!(stage.run("--batch 4", 3).records("toConfirm"), "r3");
    stage.assert_landed("r1 r2 r4");
}

/// Does and ticks four tasks at once with r3 botched, and runs `later` for each task of any further batch.
fn botching_a_shared_change(later: &str) -> Stage {
    let script = format!(
        "init; if first try; then work $batch; botch r3; tick $batch
        else for task in $batch; do {later}; tick $task; done; fi; succeed"
    );
    Stage::repository(4, &script)
}

#[test]
fn a_shared_change_that_fails_is_mended_by_its_conversation_and_not_redone() {
    for flags in ["", "--worktree"] {
        let stage = botching_a_shared_change("grep -q BAD src/$task && work $task");

        stage.run(&format!("--agent claude --batch 4 {flags}"), 0);

        assert_eq!(stage.batches()[1..], ["r3", "r1 r2 r4 r3"]);
        assert_eq!((stage.resumed(2).as_deref(), stage.resumed(3)), (Some("s-1"), None));
        stage.assert_told(2, "r3 is broken");
        stage.assert_landed("r1 r2 r3 r4");
        assert_eq!(stage.read("src/r4"), "good r4 of call 1\n");
        stage.assert_sound();
    }
}

#[test]
fn a_shared_change_that_cannot_be_mended_costs_only_its_bad_task() {
    for flags in ["", "--worktree"] {
        let stage = botching_a_shared_change("if test $task = r3; then botch r3; else work $task; fi");
        assert_eq!(stage.run(&format!("--agent claude {flags}"), 3).records("stuck"), "r3");
        stage.assert_landed("r1 r2 r4");
        assert_eq!(stage.tries("r3"), 5, "the batch, three mendings and a clean start");
    }
}

#[test]
fn changes_that_waited_for_a_parked_one_land_after_it_with_no_worker() {
    for flags in ["", "--worktree", "--commit"] {
        let script = "for task in $batch; do
            grep -qs $task list || echo $task >> list
            if first try; then botch $task; else work $task; fi; tick $task
        done";
        let stage = Stage::repository(4, script);
        stage.sh("git config user.name User; git config user.email user@example.com");

        stage.run(flags, 0);

        stage.assert_landed("r1 r2 r3 r4");
        assert_eq!(stage.batches(), ["r1 r2 r3 r4", "r1"]);
        assert_eq!(stage.read("list"), "r1\nr2\nr3\nr4\n");
    }
}

#[test]
fn a_kill_while_a_shared_change_is_mended_leaves_nothing_red_or_falsely_ticked() {
    for flags in ["--agent claude", "--agent claude --commit"] {
        let stage = botching_a_shared_change("first mend && { botch r3; hang; }; work $task");
        stage.sh("git config user.name User; git config user.email user@example.com");
        stage.kill_when_hanging(flags);

        stage.run(flags, 0);

        stage.assert_landed("r1 r2 r3 r4");
        stage.assert_parked("BAD r3 of call 2");
    }
}

#[test]
fn a_task_that_is_taken_out_of_a_shared_change_is_not_finished_with_it() {
    let stage = botching_a_shared_change("test $task = r3 && { rm -f src/r3; continue; }");
    assert_eq!(stage.run("--agent claude", 3).records("stuck"), "r3");
    stage.assert_landed("r1 r2 r4");
    assert_eq!(stage.read("src/r4"), "good r4 of call 1\n");
}

#[test]
fn a_question_while_a_shared_change_is_mended_sets_aside_the_task_at_hand() {
    for mending in ["rm src/r3", "true"] {
        let later = format!(
            "test $task = r3 && {{ {mending}; say 'BLOCKED: which format?'; continue; }}; work $task"
        );
        let stage = botching_a_shared_change(&later);
        assert_eq!(stage.run("--agent claude", 3).records("asks"), "r3");
        stage.assert_landed("r1 r2 r4");
        assert_eq!(stage.tries("r3"), 2);
    }
}

#[test]
fn a_change_whose_tick_was_reset_counts_for_no_other_task() {
    for (then, to_confirm, ticked) in [("tick r2", "r2", "r1"), ("finish r2; tick r1", "", "r1 r2")] {
        let script = format!(
            "first try && {{ finish r1; git reset -q --hard; {then}; exit; }}; for task in $batch; do tick $task; done"
        );
        let stage = Stage::repository(2, &script);
        assert_eq!(stage.start("").wait().records("toConfirm"), to_confirm);
        stage.assert_landed(ticked);
    }
}

#[test]
fn a_worker_that_does_its_first_task_and_ticks_all_at_once_gets_each_as_its_first() {
    let stage = Stage::repository(6, "set -- $batch; test -e src/$1 || work $1; tick $batch");
    stage.run("", 0);
    stage.assert_landed("r1 r2 r3 r4 r5 r6");
}

#[test]
fn a_share_is_void_once_a_conversation_has_found_the_task_undone() {
    let script = "case $call in 1) work r1; tick r1 r2 ;; 2) tick r1; botch r2; tick r2 ;; *) rm -f src/r2; tick r2 ;; esac";
    let stage = Stage::repository(2, script);
    assert_eq!(stage.run("", 3).records("toConfirm"), "r2");
}

#[test]
fn a_task_that_a_worker_ticks_first_and_then_skips_is_not_finished_on_the_change_before() {
    let script = "for task in $batch; do
        if test $call = 1; then tick $task; test $task = r2 || work $task
        else test -e src/$task || work $task; tick $task; fi
    done";
    let stage = Stage::repository(3, script);
    stage.run("", 0);
    stage.assert_landed("r1 r2 r3");
}

#[test]
fn a_worker_in_a_worktree_cannot_drop_the_users_stash() {
    let stage = Stage::repository(1, "git stash clear; finish r1");
    stage.sh("echo mine >> check.sh; git stash -q");
    let stashes = stage.sh("git stash list");
    stage.run("--worktree", 0);
    assert_eq!(stage.sh("git stash list"), stashes);
}

#[test]
fn a_shared_change_with_a_file_of_no_task_leaves_no_task_out() {
    let stage = Stage::repository(4, "first try && { work r1 r2 r4; echo fixed > login; }; tick $batch");
    stage.run("--batch 4", 0);
}

#[test]
fn a_conversation_that_keeps_botching_is_not_resumed() {
    for (botched, resumed) in [("r2 r3 r4", None), ("r1 r4", Some("s-1"))] {
        let script = format!("init; if first try; then botching {botched}; else finish $batch; fi; succeed");
        let stage = Stage::repository(4, &script);
        stage.run("--agent claude", 0);
        assert_eq!(stage.resumed(2).as_deref(), resumed);
    }
}

#[test]
fn ticks_that_appear_together_are_parked_whole_and_go_on_in_smaller_batches() {
    let stage = Stage::repository(4, "work $batch; has r3 && botch r3; tick $batch");

    assert_eq!(stage.run("--batch 4", 3).records("stuck"), "r3");

    assert!(stage.batch_sizes()[1] < 4);
    stage.assert_landed("r1 r2 r4");
    assert!(stage.kept().contains("good r1 of call 1"));
}

#[test]
fn a_run_that_ends_before_it_can_confirm_a_shared_change_lists_its_tasks() {
    let stage = Stage::repository(2, "work $batch; tick $batch");
    assert_eq!(stage.run("--max-attempts 1", 5).records("claimed"), "r1 r2");
}

#[test]
fn a_task_whose_tick_was_forgotten_has_a_share_only_in_a_change_that_shows_its_work() {
    for (step, code) in
        [("work r1", 0), ("write lib 'the code of r1'", 0), ("write lib '# r1 is to come'", 3)]
    {
        let stage = Stage::repository(2, &format!("if first try; then {step}; finish r2; else tick r1; fi"));
        stage.run("", code);
        assert_eq!(stage.tries("r1"), 3, "{step}");
    }
}

#[test]
fn tasks_that_were_all_left_unticked_have_a_share_in_the_change_that_lands_with_the_first() {
    let stage =
        Stage::repository(3, "if first try; then work $batch; else for r in $batch; do tick $r; done; fi");
    stage.run("", 0);
    stage.assert_landed("r1 r2 r3");
}
