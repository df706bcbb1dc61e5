//! The queue file tells the truth.

use rustix::process::Signal;

use crate::stage::{DILIGENT, Stage, boxes};

#[test]
fn a_run_changes_no_byte_of_the_queue_but_its_ticks() {
    let queue = "\u{feff}# Plan  \r\n\r\n* [ ] r1\r\n* [ ] r2\r\n\r\n\tprose without an end of line";
    let script = r#"for task in $batch; do work $task; test $task = r2 && botch r2
        claim $task perl -pi -e "s/\[ \] $task/[X] $task/" TODO.md; done"#;
    let stage = Stage::with_queue("TODO.md", queue, script).in_git();
    stage.run("--batch 2 --max-attempts 1", 5);
    assert_eq!(stage.read("TODO.md"), queue.replace("[ ] r1", "[X] r1"));
}

#[test]
fn a_deleted_queue_is_put_back() {
    let stage = Stage::repository(3, "finish $batch; first time && rm TODO.md; true");
    stage.run("--batch 1", 0);
    stage.assert_landed("r1 r2 r3");
    assert_eq!(stage.batches(), ["r1", "r2", "r3"]);
}

#[test]
fn pending_items_that_a_worker_removes_are_put_back() {
    for step in ["edit '/r[23]/d' TODO.md", ": > TODO.md"] {
        let script = format!("finish $batch; first time && {step}; true");
        for stage in [Stage::repository(3, &script), Stage::checklist(3, &script)] {
            assert_eq!(stage.run("--batch 1", 0)["finished"], 3);
            assert_eq!(stage.read("TODO.md"), boxes(3).replace("[ ]", "[x]"));
        }
    }
}

#[test]
fn a_queue_that_is_moved_when_it_is_done_is_followed() {
    let stage = Stage::repository(2, "finish $batch; mkdir completed; mv TODO.md completed");
    assert_eq!(stage.run("--batch 2", 0)["finished"], 2);
    assert!(!stage.path("TODO.md").exists() && stage.read("completed/TODO.md").contains("[x] r2"));
}

#[test]
fn a_queue_that_is_moved_too_early_is_followed_and_still_tells_the_truth() {
    let script = "first time || queue=completed/TODO.md; botching r2
        test -e TODO.md && mkdir completed && mv TODO.md completed; true";
    let stage = Stage::repository(3, script);

    assert_eq!(stage.run("--batch 2", 3).records("stuck"), "r2");

    assert_eq!(stage.read("completed/TODO.md"), "- [x] r1\n- [ ] r2\n- [x] r3\n");
    stage.assert_told(2, "completed/TODO.md");
}

#[test]
fn a_second_night_may_reuse_the_titles_of_the_first() {
    for file in ["TODO.md", "NEXT.md"] {
        let mut stage = Stage::repository(2, DILIGENT);
        stage.run("--batch 2", 0);

        stage.write(file, boxes(2));
        stage.queue = format!("--queue {file}");
        stage.hire(&format!("queue={file}; finish $batch"));

        stage.run("--batch 2", 0);
        assert_eq!(stage.batches(), ["r1 r2", "r1 r2"]);
    }
}

#[test]
fn what_is_finished_for_one_plain_queue_counts_for_no_other() {
    let mut stage = Stage::plain(2, "").checked_by(None);
    stage.write("other.txt", "r1\nr2\n");
    for queue in ["queue.txt", "other.txt", "./queue.txt"] {
        stage.queue = format!("--queue {queue}");
        stage.run("--batch 2 --trust-exit", 0);
    }
    assert_eq!(stage.batches(), ["r1 r2", "r1 r2"]);
}

#[test]
fn what_is_stuck_in_one_queue_is_not_held_against_another() {
    let mut stage = Stage::repository(1, "botching r1");
    stage.run("", 3);
    let call = stage.batches().len() + 1;

    stage.write("NEXT.md", boxes(2));
    stage.queue = "--queue NEXT.md".into();
    stage.hire("queue=NEXT.md; first time && ls src > ~/found; finish $batch");

    stage.run("--batch 2", 0);
    assert_eq!(stage.batches()[call - 1..].join(" "), "r1 r2");
    assert!(stage.noted("found").is_empty() && !stage.prompt(call).contains("is broken"));
}

#[test]
fn rewording_a_stuck_task_is_a_retry() {
    let stage = Stage::repository(1, "botching r1");
    stage.run("", 3);
    let tries = stage.tries("r1");

    stage.write("TODO.md", "- [ ] r1\n  Use the new lexer.\n");

    stage.run("", 3);
    assert_eq!(stage.tries("r1"), 2 * tries);
}

#[test]
fn after_a_kill_a_run_under_another_name_trusts_no_tick_that_was_never_judged() {
    for stage in [
        Stage::repository(3, "finish r1; botch r2; tick r2; mark r3; hang"),
        Stage::checklist(3, "finish r1; mark r2 r3; hang"),
    ] {
        stage.kill_when_hanging("--batch 2 --worker a");
        stage.hire(DILIGENT);

        stage.run("--batch 2 --worker b", 0);

        assert_eq!((stage.written().as_str(), stage.tries("r1")), ("r1 r2 r3", 1));
        assert!(!stage.read("src/r2").contains("BAD") && stage.survivors().is_empty());
    }
}

#[test]
fn a_tick_that_failed_its_check_unblocks_nothing() {
    let queue = "- [ ] T001 Store it\n- [ ] T002 Draw it (depends on T001)\n";
    let script = r#"botch store; claim "$batch" edit 's/\[ \] T001/[x] T001/' TODO.md"#;
    let stage = Stage::with_queue("TODO.md", queue, script).in_git();

    assert_eq!(stage.run("", 3)["finished"], 0);

    assert!(!stage.noted("batches").contains("T002") && stage.read("TODO.md") == queue);
}

#[test]
fn a_failed_tick_does_not_count_when_its_title_is_repeated() {
    let script = r"botch r1; tick r1; printf '\n# Later\n- [ ] r1\n' >> TODO.md; hang";
    let stage = Stage::with_queue("TODO.md", "# Now\n- [ ] r1\n", script).in_git();
    stage.kill_when_hanging("");
    stage.hire("");

    assert_eq!(stage.start("--max-attempts 2").wait()["finished"], 0);

    stage.assert_landed("");
}

#[test]
fn a_parent_is_ticked_once_its_children_have_landed() {
    let queue = "- [ ] Parser\n  - [ ] r1\n  - [ ] r2\n- [ ] Printer\n  - [ ] r3\n";
    let stage = Stage::with_queue("TODO.md", queue, "botching r3").in_git();
    stage.run("", 3);
    assert_eq!(stage.read("TODO.md"), queue.replacen("[ ]", "[x]", 3));
}

#[test]
fn what_is_left_out_is_listed_and_does_not_change_the_exit_code() {
    let stage = Stage::with_queue("TODO.md", "- [ ] r1\n- [ ] Call the bank [manual]\n", DILIGENT).in_git();
    assert!(stage.run("", 0)["leftOut"].to_string().contains("Call the bank"));
    assert_eq!(stage.batches(), ["r1"]);
}

#[test]
fn a_task_that_a_worker_cancels_is_put_back() {
    let stage = Stage::repository(2, r"has r1 && finish r1; edit 's/\[ \] r2/[-] r2/' TODO.md");
    assert_eq!(stage.run("--batch 2", 3).records("stuck"), "r2");
    assert_eq!(stage.read("TODO.md"), "- [x] r1\n- [ ] r2\n");
}

#[test]
fn a_task_that_is_added_to_the_queue_stays_though_the_worker_commits_it() {
    let worker = "first try && echo '- [ ] r2' >> TODO.md; finish $batch; commit TODO.md src";
    let stage = Stage::repository(1, worker);
    stage.run("", 0);
    stage.assert_landed("r1 r2");
}

#[test]
fn a_finished_task_that_a_worker_unticks_and_then_removes_is_put_back() {
    let second = r"git reset -q --hard; finish r2; edit '/\[ \]/d' TODO.md";
    let stage = Stage::repository(2, &format!("if has r1; then finish r1; else {second}; fi"));
    stage.run("--batch 1", 0);
    stage.assert_landed("r1 r2");
}

#[test]
fn a_workers_tick_on_a_task_that_is_left_out_is_taken_back() {
    for (flags, tag) in [("", "&"), ("--worktree", "&"), ("", ""), ("--worktree", ""), ("", "[done] ")] {
        let plan = "- [ ] r1\n- [ ] [manual] Try it on a phone\n";
        let worker = format!(r"work r1; edit 's/\[ \]/[x]/; s/\[manual\] /{tag}/' TODO.md");
        let stage = Stage::with_queue("TODO.md", plan, &worker).in_git();

        assert_eq!(stage.run(flags, 0)["leftOut"].as_array().unwrap().len(), 1, "{flags} {tag}");

        assert_eq!(stage.read("TODO.md"), plan.replacen("[ ]", "[x]", 1));
    }
}

#[test]
fn a_task_that_a_worker_strikes_through_is_finished_only_if_it_passes() {
    for (work, code, mark) in [("work", 0, "x"), ("botch", 3, " ")] {
        let stage = Stage::repository(1, &format!(r"{work} r1; edit 's/.*/- [x] ~~r1~~/' TODO.md"));
        stage.run("", code);
        assert_eq!(stage.read("TODO.md"), format!("- [{mark}] r1\n"));
    }
}

#[test]
fn a_step_that_a_worker_cuts_is_put_back_and_its_task_is_not_finished() {
    let queue = "## Task 1: Parser\n\n- [ ] lex\n- [ ] recover\n";
    for cut in ["/recover/d", "'s/recover/~~&~~ (skipped)/'"] {
        let script = format!(r"first try && edit {cut} TODO.md; work $call; edit 's/\[ \]/[x]/' TODO.md");
        let stage = Stage::with_queue("TODO.md", queue, &script).in_git();

        stage.run("--max-attempts 1", 5);
        assert_eq!(stage.read("TODO.md"), queue);

        stage.run("", 0);
        stage.assert_told(2, "one of its steps");
        assert_eq!(stage.read("TODO.md"), queue.replace("[ ]", "[x]"));
    }
}

#[test]
fn notes_that_a_worker_writes_over_a_tasks_status_stay() {
    let script = "edit 's/not started, waiting/done, run the migration/' TODO.md; finish r1";
    let stage = Stage::with_queue("TODO.md", "- [ ] r1\n  Status: not started, waiting\n", script).in_git();
    stage.run("", 0);
    assert!(stage.read("TODO.md").contains("migration"));
}

#[test]
fn criteria_that_a_worker_writes_over_are_put_back_before_the_reviewer_reads_them() {
    let queue = "- [ ] r1\n  Handle nested comments too.\n";
    let script = r#"first try && { edit s/Handle.*/Basic\ version\ written/ TODO.md; finish r1; exit; }; echo "DONE: r1""#;
    let stage = Stage::with_queue("TODO.md", queue, script).in_git();

    stage.run("--review", 0);

    stage.assert_told(2, "nested comments");
    assert_eq!(stage.read("TODO.md"), queue.replace("[ ]", "[x]"));
}

#[test]
fn words_that_a_worker_only_cuts_are_put_back_and_a_plain_tick_waives_nothing() {
    let queue = "- [ ] Say what is out of scope\n  Name nested comments.\n";
    let script = r"work r1; edit '/nested/d; s/\[ \]/[x]/' TODO.md";
    let stage = Stage::with_queue("TODO.md", queue, script).in_git();
    stage.run("", 0);
    assert_eq!(stage.read("TODO.md"), queue.replace("[ ]", "[x]"));
}

#[test]
fn cut_words_come_back_though_the_worker_has_laid_the_queue_out_anew() {
    let queue =
        "tasks:\n    - title: r1\n      completed: false\n      description: Handle nested comments\n";
    let script = r"work r1; printf 'tasks:\n- completed: true\n  title: r1\n' > tasks.yaml";
    let stage = Stage::with_queue("tasks.yaml", queue, script).in_git();
    stage.run("", 0);
    assert_eq!(stage.read("tasks.yaml"), queue.replace("false", "true"));
}

#[test]
fn a_box_that_a_worker_leaves_open_below_its_ticked_task_is_left_out() {
    for flags in ["", "--worktree"] {
        let stage = Stage::repository(1, "work r1; echo '  - [ ] Measure it' >> TODO.md; tick r1");
        assert_eq!(stage.run(flags, 0)["leftOut"][0]["title"], "Measure it");
        assert_eq!(stage.written(), "r1");
    }
}

#[test]
fn steps_that_a_worker_adds_and_ticks_do_not_finish_its_task_in_the_next_run() {
    for (end, is_killed) in [("tick r1", false), (":", false), ("hang", true), ("tick r1; hang", true)] {
        let script = format!("first try || {{ finish r1; exit; }}; echo '  - [x] Plan it' >> TODO.md; {end}");
        let stage = Stage::repository(1, &script);
        if is_killed {
            stage.kill_when_hanging("");
        } else {
            stage.run("--max-attempts 1", 5);
        }

        stage.run("", 0);

        assert_eq!(stage.written(), "r1", "{end}");
    }
}

#[test]
fn the_steps_of_every_task_whose_work_is_parked_are_cleared() {
    let plan = "## Task 1: a\n- [ ] Write\n- [ ] Commit\n## Task 2: b\n- [ ] Write\n- [ ] Commit\n";
    let stage =
        Stage::with_queue("TODO.md", plan, r"work a b; edit 's/\[ \] Write/[x] Write/' TODO.md").in_git();

    let night = stage.run("--max-attempts 1", 5);

    assert_eq!((stage.read("TODO.md").as_str(), stage.written().as_str()), (plan, ""));
    assert_eq!(night.records("parked"), "Task 1: a");
}

#[test]
fn a_person_may_reword_or_split_a_task_that_has_a_workers_steps() {
    for (edit, batch) in [("s/r1/r1 again/", "Plan it"), ("s/Plan it/r2/", "r2")] {
        let stage = Stage::repository(1, "! first try || echo '  - [x] Plan it' >> TODO.md");
        stage.run("--max-attempts 1", 5);
        stage.sh(&format!("sed '{edit}' TODO.md > ~/new; cat ~/new > TODO.md"));

        stage.run("--max-attempts 1", 5);

        assert_eq!(stage.batches()[1], batch);
    }
}

#[test]
fn a_persons_steps_stay_ticked_when_another_task_is_parked_after_an_interruption() {
    let plan = "## Task 1: a\n- [ ] Write\n## Task 2: b\n- [x] Plan\n- [ ] Test\n";
    let stage = Stage::with_queue("TODO.md", plan, "work a; ! first try || exit 75").in_git();
    stage.run("--max-attempts 1 --backoff 10ms", 5);
    assert_eq!(stage.read("TODO.md"), plan);
}

#[test]
fn the_steps_of_a_later_task_are_cleared_when_their_attempt_is_interrupted() {
    let plan = "## Task 1: a\n- [ ] Plan\n## Task 2: b\n- [ ] Write\n- [ ] Test\n";
    let stage =
        Stage::with_queue("TODO.md", plan, r"work b; edit 's/\[ \] Write/[x] Write/' TODO.md; hang").in_git();
    let run = stage.start("");
    stage.await_note("hanging");

    run.signal(Signal::INT);

    run.ends_with(130);
    assert_eq!(stage.read("TODO.md"), plan);
}
