//! `--jobs`: several workers at once, each in a worktree, and only green work lands.

use rustix::process::Signal;

use crate::stage::{DILIGENT, Stage, eventually};

/// `meet N` waits until so many conversations have started.
const MEET: &str = "meet() { await arguments$1; }";

fn stage(size: usize, script: &str) -> Stage {
    Stage::repository(size, &format!("{MEET}\n{script}"))
}

fn worktrees(stage: &Stage) -> usize {
    stage.sh("git worktree list").lines().count() - 1
}

#[test]
fn independent_tasks_land_once_each_and_the_users_work_is_untouched() {
    let stage =
        stage(8, "pwd -P >> ~/folders; cat mine/unstaged mine/untracked > ~/found; meet 4; finish $batch");
    let evening = stage.leave_work();

    stage.run("--jobs 4", 0);

    stage.assert_landed("r1 r2 r3 r4 r5 r6 r7 r8");
    assert_eq!(stage.batch_sizes().iter().sum::<usize>(), 8);
    assert!(stage.batch_sizes().iter().all(|size| *size <= 2), "the jobs should end together");
    assert_eq!((stage.users_work(), stage.sh("git branch")), (evening, "* main".into()));
    assert_eq!(stage.noted("found"), "my unstaged work\nmy untracked work\n");
    assert_eq!(stage.sh(r#"sort -u ~/folders | grep -vc "^$CHECKOUT""#), "4");
    assert_eq!(worktrees(&stage), 0);
    stage.assert_sound();
}

#[test]
fn a_worktree_is_set_up_once_and_stays_warm() {
    let stage = stage(3, "echo $batch >> cache.env; cp cache.env ~/found; finish $batch");
    stage.leave_work();

    stage.run(r#"--worktree --batch 1 --setup 'cat "$UNSTALL_CHECKOUT/mine/local.env" >> cache.env'"#, 0);

    assert_eq!(stage.noted("found"), "my secret\nr1\nr2\nr3\n");
    assert!(!stage.path("cache.env").exists());
}

#[test]
fn two_changes_that_fail_together_never_both_land() {
    let script = "meet 2; test $call -gt 2 && { ls src > ~/found; finish $batch; exit; }
        has r1 && write r1 'CLASHES r2' || write r2 'CLASHES r1'; tick $batch";
    let stage = stage(2, script);

    stage.run("--jobs 2 --max-attempts 2", 5);
    assert_eq!((stage.ticked().len(), stage.written()), (2, stage.ticked()));

    stage.hire("ls src | xargs > ~/found; work r1 r2; tick $batch");
    stage.run("--jobs 2", 0);
    assert_eq!(stage.noted("found"), "r1 r2\n");
    stage.assert_told(3, "clashes with");
}

#[test]
fn a_conflict_is_redone_on_the_new_base_and_is_no_failure() {
    let script = r#"meet 2; grep -v '^[<=>|]' list > ~/list$call; { cat ~/list$call; echo $batch; } | sort -u > list
        finish $batch"#;
    let stage = stage(2, script);
    stage.write("list", "");
    stage.commit();
    stage.note("check", r#"grep -s '<<<' "$CHECKOUT/list" >> ~/markers"#);

    // One failure would set a record aside.
    stage.run("--jobs 2 --stall-attempts 1", 0);

    assert_eq!([stage.read("list"), stage.noted("markers")], ["r1\nr2\n", ""]);
    assert_eq!(stage.batches().len(), 3);
    stage.assert_told(3, "conflict");
}

#[test]
fn if_most_changes_conflict_the_run_uses_fewer_jobs() {
    let stage = stage(12, "meet 4; echo $batch > version; finish $batch");
    stage.run("--jobs 4 --batch 1", 0);
    // Four jobs all night would take 42.
    assert!(stage.batches().len() <= 24, "{}", stage.batches().len());
}

#[test]
fn a_task_starts_after_what_it_depends_on_has_landed_and_sees_that_work() {
    let queue = r#"[{"id": "r1", "passes": false},
        {"id": "r2", "passes": false, "dependsOn": ["r1"]},
        {"id": "r3", "passes": false}]"#;
    let script = r#"has r2 && cat src/r1 "$CHECKOUT/src/r1" > ~/found; work $batch
        claim $batch edit "/\"id\": \"$batch\"/s/false/true/" prd.json"#;
    let stage = Stage::with_queue("prd.json", queue, script).in_git();

    stage.run("--jobs 3 --batch 1", 0);

    assert_eq!(stage.noted("found").matches("good r1").count(), 2);
    assert_eq!(stage.read("prd.json"), queue.replace("false", "true"));
}

#[test]
fn in_a_file_that_marks_parallel_tasks_the_others_go_alone() {
    let queue = "- [ ] T001 Set up\n- [ ] T002 [P] Left\n- [ ] T003 [P] Right\n- [ ] T004 Join\n";
    let script = r#"id=${batch%% *}; ls src | xargs > ~/found-$id; case $id in T002|T003) await arguments3 ;; esac
        work $id; claim "$batch" edit "s/\[ \] $id/[x] $id/" TODO.md"#;
    let stage = Stage::with_queue("TODO.md", queue, script).in_git();
    stage.run("--jobs 3 --batch 1", 0);
    assert_eq!([stage.noted("found-T003"), stage.noted("found-T004")], ["T001\n", "T001 T002 T003\n"]);
}

#[test]
fn one_job_botches_and_the_others_go_on() {
    let stage = stage(4, "botching r1");
    assert_eq!(stage.run("--jobs 2", 3).records("stuck"), "r1");
    stage.assert_landed("r2 r3 r4");
    stage.assert_parked("BAD r1");
}

#[test]
fn one_job_hangs_and_the_others_go_on() {
    let stage = stage(4, "has r1 && { work r1; hang; }; finish $batch");
    let run = stage.start("--jobs 2 --batch 1");
    eventually("the other tasks", || stage.ticked() == "r2 r3 r4");
    stage.await_note("hanging");

    run.signal(Signal::INT);

    run.ends_with(130);
    assert!(stage.survivors().is_empty() && stage.kept().contains("good r1"));
}

#[test]
fn a_providers_wait_holds_every_job_and_they_do_not_come_back_together() {
    let script = r#"init; meet 3; now() { perl -MTime::HiRes=time -e 'print time, "\n"'; }
        case $call in
        1) now > ~/limited; limit 4; fail 429 'You have hit your limit' ;;
        2|3) eventually grep -q providerWait "$UNSTALL_LOG" ;;
        *) now >> ~/starts; meet 6 ;;
        esac; say hello; finish $batch; succeed"#;
    let stage = stage(5, script);

    stage.run("--agent claude --jobs 3 --batch 1", 0);

    let times = |name| stage.noted(name).lines().map(|time| time.parse().unwrap()).collect::<Vec<f64>>();
    let (limited, starts) = (times("limited")[0], times("starts"));
    assert!(starts[0] >= limited + 3.0 && starts[2] - starts[0] >= 1.0, "{limited} {starts:?}");
}

#[test]
fn the_user_may_edit_the_checkout_meanwhile() {
    let script = r#"if first time; then
            echo mine > "$CHECKOUT/draft"; echo '- [ ] r3' >> "$CHECKOUT/TODO.md"
            edit 's/^1$/my line/' "$CHECKOUT/long"; echo my version > "$CHECKOUT/short"
        fi
        for task in $batch; do
            case $task in r1) edit 's/^9$/r1/' long ;; r2) echo r2 >> short ;; esac; finish $task
        done"#;
    let stage = stage(2, script);
    stage.sh("seq 9 > long; echo old > short");
    stage.commit();

    stage.run("--worktree --batch 2", 0);

    stage.assert_landed("r1 r2 r3");
    assert_eq!(stage.sh("cat draft long short | xargs"), "mine my line 2 3 4 5 6 7 8 r1 my version r2");
}

#[test]
fn what_the_user_edits_while_a_change_is_being_checked_is_not_lost() {
    let stage = stage(3, "botching r2");
    stage.note("check", r#"n=$(wc -l < ~/checks); echo "edit $n" | tee -a ~/edits >> "$CHECKOUT/draft""#);
    stage.run("--jobs 2", 3);
    assert_eq!(stage.read("draft"), stage.noted("edits"));
}

#[test]
fn files_to_keep_are_carried_over_as_the_union_of_their_lines() {
    let stage = stage(2, "meet 2; echo learned by $batch >> progress.txt; finish $batch");
    stage.write("progress.txt", "known\n");
    stage.run("--jobs 2 --keep progress.txt", 0);
    assert_eq!(stage.sh("sort progress.txt"), "known\nlearned by r1\nlearned by r2");
    assert_eq!(stage.batches().len(), 2);
}

#[test]
fn after_ctrl_c_each_jobs_work_stays_with_its_own_tasks() {
    let stage = stage(4, "set -- $batch; echo $1 > index; finish $1; botch $2; hang");
    let run = stage.start("--jobs 2 --batch 2");
    eventually("both jobs", || stage.noted("pids").lines().count() == 2);
    run.signal(Signal::INT);
    run.ends_with(130);
    stage.hire("has r3 && echo r3 >> index; finish $batch");

    stage.run("--jobs 2 --batch 2", 0);

    stage.assert_landed("r1 r2 r3 r4");
    stage.assert_not_charged("r1 r2 r3 r4");
    assert_eq!((stage.tries("r1"), stage.read("index").as_str()), (1, "r1\nr3\n"));
}

#[test]
fn after_ctrl_c_or_a_kill_no_process_is_left_and_no_finished_work_is_lost() {
    for signal in [Signal::INT, Signal::KILL] {
        let stage = stage(4, "set -- $batch; finish $1; work $2; hang");
        let run = stage.start("--jobs 2 --batch 2");
        eventually("both jobs", || stage.noted("pids").lines().count() == 2);
        run.signal(signal);
        run.wait();
        stage.hire(DILIGENT);

        stage.run("--jobs 2 --batch 2", 0);

        stage.assert_landed("r1 r2 r3 r4");
        assert_eq!(
            (stage.tries("r1"), stage.tries("r3"), stage.survivors().len(), worktrees(&stage)),
            (1, 1, 0, 0)
        );
        let kept = stage.kept();
        assert!(
            ["r2", "r4"]
                .iter()
                .all(|r| (1..=2).any(|call| kept.contains(&format!("good {r} of call {call}"))))
        );
    }
}

#[test]
fn the_cost_cap_holds_across_jobs() {
    let stage = stage(12, "init; say hello; finish $batch; succeed 0.25");

    let night = stage.run("--agent claude --jobs 3 --batch 1 --max-cost 1", 5);

    // The last attempts may overshoot, or be ended with a cost that is an estimate.
    assert!((3..=6).contains(&stage.batches().len()) && night["costUsd"].as_f64().unwrap() <= 1.5, "{night}");
    let budgets = (1..=3).map(|call| stage.option(call, "--max-budget-usd").unwrap().parse::<f64>().unwrap());
    assert!(budgets.sum::<f64>() < 1.03, "jobs that start together share what is left, to the cent");
}

#[test]
fn commits_make_a_linear_history() {
    let stage = stage(
        6,
        "meet 3; for task in $batch; do work $task; test $task = r1 && commit src/r1; tick $task; done",
    );
    stage.identify();

    stage.run("--jobs 3 --commit", 0);

    assert_eq!(stage.sh("git log --format=%s | sort | xargs"), "Start r1 r2 r3 r4 r5 r6");
    assert_eq!(stage.sh("git log --merges; git status --short"), "");
}

#[test]
fn a_setup_that_fails_is_a_broken_environment() {
    let stage = stage(2, DILIGENT);
    stage.run("--jobs 2 --setup 'echo error: no registry; exit 1'", 4).says("no registry");
    assert!(stage.batches().is_empty());

    stage.run("--jobs 2 --setup 'touch ~/set-up'", 0);
    assert!(stage.home("set-up").exists());
}

#[test]
fn a_kept_worktree_is_made_anew_only_once_its_setup_would_differ() {
    let stage = stage(1, "grep -q new .env && finish r1; true");
    stage.sh("echo .env >> .git/info/exclude; echo old > .env");
    stage.configure(r#"setup = 'echo x >> ~/setups; cp "$UNSTALL_CHECKOUT/.env" .'"#);
    for _ in 0..2 {
        stage.run("--worktree", 3);
    }
    stage.write(".env", "new");
    stage.unstall("retry r1");

    stage.run("--worktree", 0);

    assert_eq!(stage.noted("setups").lines().count(), 2);
}

#[test]
fn a_killed_runs_worker_is_ended_before_its_worktree_is_made_anew() {
    let stage = stage(
        1,
        "first try || { finish r1; exit; }
        touch ~/hanging; while test -e check.sh; do :; done; touch ~/outlived",
    );
    stage.kill_when_hanging("--worktree --setup true");

    stage.run("--worktree --setup :", 0).says("ended what an earlier run left running");

    assert!(!stage.home("outlived").exists());
}

#[test]
fn a_check_that_needs_an_ignored_file_is_a_broken_environment() {
    let stage = stage(2, DILIGENT);
    stage.leave_work();
    stage.note("check", "test -e mine/local.env || { echo 'error: mine/local.env is missing'; exit 1; }");
    stage.run("--jobs 2", 4).says("local.env is missing").says("--setup");
    stage.assert_not_charged("r1 r2");

    stage.run(r#"--jobs 2 --setup 'cp "$UNSTALL_CHECKOUT/mine/local.env" mine'"#, 0);
}

#[test]
fn a_conversation_is_resumed_in_the_folder_where_it_began() {
    let script = r#"init; say hello; meet 2; echo "$session $(pwd -P)" >> ~/folders
        if first $batch; then botching $batch; else finish $batch; fi; succeed"#;
    let stage = stage(2, script);
    stage.run("--agent claude --jobs 2", 0);
    assert_eq!(stage.sh("sort ~/folders | uniq -c | awk '{ print $1 }' | xargs"), "2 2");
}

#[test]
fn outside_git_several_jobs_are_refused_with_the_reason() {
    let stage = Stage::checklist(2, DILIGENT);
    stage.run("--jobs 2", 2).says("git");
    assert!(stage.batches().is_empty());
}

#[test]
fn stop_ends_the_run_once_its_attempts_have_been_judged() {
    let stage =
        stage(4, r#"meet 2; has r1 && "$UNSTALL" stop && touch ~/stopped; await stopped; finish $batch"#);
    assert_eq!(stage.run("--jobs 2 --batch 1", 5)["ending"], "stopped");
    stage.assert_landed("r1 r2");
    stage.run("--jobs 2 --batch 1", 0);
}

#[test]
fn a_failure_names_its_file_without_the_worktrees_path() {
    let stage = Stage::repository(1, "finish r1");
    stage.note("check", r#"test -e src/r1 && { echo "$(pwd -P)/src/r1:3:1: error: no such name"; exit 1; }"#);
    let night = stage.run("--worktree", 3);
    assert_eq!(night.reason("stuck"), "src/r1:3:1: error: no such name");
}

#[test]
fn a_checkout_that_fails_for_want_of_an_ignored_file_is_not_finished() {
    let stage = Stage::repository(1, "write lib good; write r1 'NEEDS lib'; tick r1");
    stage.write(".gitignore", "lib\n");

    let night = stage.run("--worktree", 4);

    assert!(night["error"].as_str().unwrap().contains("lacks src/lib from"), "{night}");
    assert_eq!(night["checkPasses"], false);
    assert!(stage.run("--worktree --setup true", 0)["checkError"].as_str().unwrap().contains("needs lib"));
}

#[test]
fn an_ignored_file_that_a_worker_wrote_outlasts_its_worktree() {
    let stage = Stage::repository(1, "echo KEY= > .env.example; finish r1");
    stage.write(".gitignore", ".env*\n");

    stage.run("--worktree --setup 'echo KEY=1 > .env'", 0).says("git ignores .env.example, so");

    assert_eq!(stage.sh("cat .unstall/*.run/main/ignored/*/*/.env*"), "KEY=");

    stage.sh("echo '- [ ] r2' >> TODO.md");
    stage.hire("echo URL= > .env.example; finish r2");
    stage.run("--worktree", 0);

    assert_eq!(stage.sh("cat .unstall/*.run/main/ignored/*/*/.env* | xargs"), "KEY= URL=");
}

#[test]
fn python_imports_from_the_worktree_what_is_installed_from_the_checkout() {
    let stage = Stage::repository(1, "echo 'assert False' > lib/shop.py; tick r1");
    stage.write("lib/shop.py", "");
    stage.write(".gitignore", ".venv\n");
    stage.sh(
        "python3 -m venv --without-pip .venv; echo $PWD/lib > $(echo .venv/lib/*/site-packages)/shop.pth",
    );
    let stage = stage.checked_by(Some(r#""$CHECKOUT"/.venv/bin/python -B -c 'import shop'"#));

    assert_eq!(stage.run("--worktree", 3).records("stuck"), "r1");
}

#[test]
fn a_worktree_whose_check_reads_the_checkout_does_not_end_as_finished() {
    let stage = Stage::repository(1, "botching r1");
    stage.note("check", r#"cd "$CHECKOUT""#);
    assert_eq!(stage.run("--worktree --setup true", 4)["checkPasses"], false);
}

#[test]
fn a_change_does_not_land_over_an_ignored_file_of_the_users() {
    let stage = Stage::repository(1, "rm -f .gitignore; echo default > .env; finish r1");
    stage.sh("echo .env > .gitignore; echo mine > .env");

    let night = stage.run("--worktree", 3);

    assert!(night.reason("stuck").contains("would overwrite .env"), "{night}");
    assert_eq!(stage.read(".env"), "mine\n");
}

#[test]
fn the_work_of_a_task_that_the_user_cancels_meanwhile_is_parked() {
    let stage = Stage::repository(2, "touch ~/started; await go; finish $batch");
    let run = stage.start("--worktree --batch 2");
    stage.await_note("started");

    stage.write("TODO.md", "- [ ] r1\n- [-] r2\n");
    stage.note("go", "");

    run.ends_with(0);
    stage.assert_landed("r1");
    stage.assert_parked("good r2");
}

#[test]
fn a_new_task_whose_id_another_job_has_taken_is_reported() {
    let item = |id: &str, title: &str| format!(r#"{{"id": "{id}", "title": "{title}", "done": false}}"#);
    let worker = format!(
        r#"work $batch; await arguments2; edit "/\"$batch\"/s/false/true/" tasks.jsonl
        has r3 || echo '{}' | sed "s/TITLE/After $batch/" >> tasks.jsonl"#,
        item("r3", "TITLE")
    );
    let stage =
        Stage::with_queue("tasks.jsonl", &format!("{}\n{}\n", item("r1", "a"), item("r2", "b")), &worker)
            .in_git();

    let night = stage.run("--jobs 2 --batch 1", 3);

    let lost = night["vanished"][0].as_str().unwrap();
    assert!(lost.starts_with("After r") && !stage.read("tasks.jsonl").contains(lost), "{night}");
    assert!(stage.kept().contains(lost));
    assert_eq!(stage.written(), "r1 r2 r3");
}
