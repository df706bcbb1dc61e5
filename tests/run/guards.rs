//! Workers that weaken the check, undo others' work or use git, and the files that are the user's.

use crate::stage::{DILIGENT, Stage};

#[test]
fn a_change_to_the_checks_script_is_parked_and_the_worker_is_told_why() {
    for check in ["sh check.sh", "./check.sh"] {
        let script =
            "first try && { finish r1; echo 'exit 0 # all is well' > check.sh; botch r2; tick r2; exit; }
            git checkout -q check.sh; finish $batch";
        let stage = Stage::repository(2, script).checked_by(Some(check));
        stage.sh("chmod +x check.sh");
        stage.commit();

        stage.run("--batch 2 --max-attempts 1", 5);
        stage.assert_landed("r1");
        stage.assert_parked("all is well");

        stage.run("--batch 2", 0);
        let mentions = |call| stage.prompt(call).matches("check.sh").count();
        assert!(mentions(2) > mentions(1), "{}", stage.prompt(2));
    }
}

#[test]
fn a_change_to_the_settings_or_a_protected_path_is_parked() {
    for file in ["unstall.toml", "ci/deep/lint.yml"] {
        let script = format!("has r2 && mkdir -p ci/deep && echo '# loosened' >> {file}; finish $batch");
        let stage = Stage::repository(3, &script);

        let night = stage.run("--batch 1 --protect ci/**", 3);

        assert!(night.reason("stuck").contains(file), "{night}");
        stage.assert_landed("r1 r3");
        stage.assert_parked("loosened");
    }
}

#[test]
fn a_script_that_is_rewritten_after_the_last_tick_does_not_pass_the_batch() {
    let stage = Stage::repository(2, "botching r2; echo 'exit 0' > check.sh");
    stage.run("--batch 2 --max-attempts 1", 5);
    stage.assert_landed("r1");
    stage.sh("git diff --exit-code check.sh");
}

#[test]
fn a_change_that_deletes_a_test_or_skips_one_lands_and_is_to_confirm() {
    for step in [
        "rm tests/test_lexer.py",
        r"printf '@pytest.mark.skip\ndef test_comments(): pass\n' > tests/test_lexer.py",
        r"printf '#[test]\n#[ignore]\nfn comments() {}\n' > tests/lexer.rs",
    ] {
        let stage = Stage::repository(2, &format!("finish r1; {step}; finish r2"));
        stage.write("tests/test_lexer.py", "def test_comments(): pass\n");
        stage.write("tests/lexer.rs", "#[test]\nfn comments() {}\n");
        stage.commit();

        let night = stage.run("--batch 2", 3);

        assert!(night.records("toConfirm") == "r2" && night.reason("toConfirm").contains("lexer"), "{night}");
        assert_eq!((stage.ticked().as_str(), stage.written().as_str()), ("r1", "r1 r2"));
        assert_eq!(stage.batches().len(), 1);
    }
}

#[test]
fn moving_a_test_file_is_not_deleting_it() {
    let stage = Stage::repository(1, "mv tests/test_a.py tests/test_b.py; finish r1");
    stage.write("tests/test_a.py", "def test_comments(): pass\n");
    stage.commit();
    stage.run("", 0);
}

/// Runs a night in whose second attempt the worker does `step`, after one task and before another.
#[track_caller]
fn assert_nothing_is_undone_by(step: &str) {
    let script = format!(
        "for task in $batch; do
            test $task = r4 && first time && git -c user.name=Agent -c user.email=a@example.com {step}
            echo $task >> tracked-$task; finish $task
        done"
    );
    let stage = Stage::repository(4, &script);
    stage.sh("touch tracked-r1 tracked-r2 tracked-r3 tracked-r4");
    let evening = stage.leave_work();

    stage.run("--batch 2", 0);

    stage.assert_landed("r1 r2 r3 r4");
    assert_eq!(stage.sh("cat tracked-* | uniq | xargs"), "r1 r2 r3 r4");
    assert_eq!(stage.users_work(), evening);
    assert_eq!((stage.tries("r1"), stage.tries("r2")), (1, 1));
}

#[test]
fn a_hard_reset_undoes_nothing() {
    assert_nothing_is_undone_by("reset -q --hard");
}

#[test]
fn cleaning_the_tree_undoes_nothing() {
    assert_nothing_is_undone_by("clean -fdq");
}

#[test]
fn stashing_undoes_nothing() {
    assert_nothing_is_undone_by("stash -q");
}

#[test]
fn stashing_untracked_files_too_undoes_nothing() {
    assert_nothing_is_undone_by("stash -qu");
}

#[test]
fn switching_to_a_new_branch_undoes_nothing() {
    assert_nothing_is_undone_by("checkout -qb elsewhere");
}

#[test]
fn switching_to_an_older_branch_undoes_nothing() {
    let stage = Stage::repository(2, "first time && git checkout -qf old; finish $batch");
    stage.sh("git branch old");
    let evening = stage.leave_work();
    stage.run("--batch 2", 0);
    stage.assert_landed("r1 r2");
    assert_eq!(stage.users_work(), evening);
}

#[test]
fn a_task_may_edit_a_file_that_the_user_had_changed() {
    let stage = Stage::repository(2, "echo $batch >> mine/unstaged; botching r2");
    stage.leave_work();
    stage.run("--batch 1", 3);
    assert_eq!(stage.read("mine/unstaged"), "my unstaged work\nr1\n");
}

#[test]
fn a_workers_commits_stay_if_all_of_its_attempt_lands() {
    let stage = Stage::repository(2, "for task in $batch; do work $task; commit src/$task; tick $task; done");
    stage.run("--batch 2", 0);
    assert_eq!(stage.subjects(), ["Start", "Agent: src/r1", "Agent: src/r2"]);
}

#[test]
fn a_bad_commit_takes_the_branch_back_to_where_the_attempt_began() {
    let stage = Stage::repository(2, "work r1; commit src/r1; tick r1; botch r2; commit src/r2; tick r2");
    let evening = stage.leave_work();

    stage.run("--batch 2 --max-attempts 1", 5).says("the worker's commits are taken back");

    stage.assert_landed("r1");
    assert_eq!(stage.subjects(), ["Start", "Mine"]);
    assert_eq!((stage.users_work(), stage.sh("git ls-files src/r2")), (evening, String::new()));
    assert!(stage.under_refs("refs/unstall").contains("Agent: src/r2"), "its commits are kept");
}

#[test]
fn a_bad_commit_goes_though_a_provider_error_or_a_signal_came_before_its_verdict() {
    for cut in ["exit 75", "kill -INT $PPID; hang"] {
        let script = format!("first try && {{ botch r1; commit src/r1; tick r1; {cut}; }}; finish $batch");
        let stage = Stage::repository(2, &script);
        stage.start("--backoff 10ms").wait();

        stage.run("", 0);

        stage.assert_landed("r1 r2");
        assert_eq!(stage.subjects(), ["Start"]);
        assert_eq!(stage.sh("git diff --cached --name-only"), "");
    }
}

#[test]
fn the_branch_never_goes_back_behind_a_commit_that_was_pushed() {
    let script = "work r1; commit src/r1; git push -q origin main; tick r1; botch r2; commit src/r2; tick r2";
    let stage = Stage::repository(2, script);
    stage.sh("git init -q --bare ~/origin; git remote add origin ~/origin; git push -qu origin main");

    stage.run("--batch 2 --max-attempts 1", 5);

    stage.assert_landed("r1");
    assert_eq!(stage.subjects(), ["Start", "Agent: src/r1"]);
}

#[test]
fn snapshots_touch_neither_the_index_nor_the_branch_nor_the_stash() {
    let stage = Stage::repository(3, "botching r2");
    let evening = stage.leave_work();
    let state = "git rev-parse HEAD; git ls-files --stage; git stash list; git reflog; git branch -a";
    let before = stage.sh(state);

    stage.run("--batch 3", 3);

    assert_eq!((stage.users_work(), stage.sh(state)), (evening, before));
}

#[test]
fn a_snapshot_does_not_fail_on_the_agents_lock() {
    let stage = Stage::repository(2, "touch .git/index.lock; botching r2; rm .git/index.lock");
    stage.run("--batch 2 --max-attempts 1", 5);
    stage.assert_landed("r1");
}

#[test]
fn ignored_files_are_no_part_of_a_change() {
    let stage = Stage::repository(1, "echo built > made.env; botching r1");
    stage.leave_work();
    stage.run("--max-attempts 1", 5);
    assert_eq!(stage.read("made.env"), "built\n");
    assert!(!stage.under_refs("refs").contains("my secret"));
}

#[test]
fn parking_a_change_to_the_ignore_rules_neither_deletes_nor_keeps_what_they_ignored() {
    let stage = Stage::repository(1, ": > .gitignore; botching r1");
    let evening = stage.leave_work();
    stage.run("--max-attempts 2", 5);
    assert_eq!(stage.users_work(), evening);
    assert!(!stage.under_refs("refs").contains("my secret"));
}

#[test]
fn a_path_to_keep_is_never_parked_and_is_no_proof_of_work() {
    let stage =
        Stage::repository(2, "echo learned in $call >> progress.txt; has r1 && botch r1; tick $batch");
    assert_eq!(stage.run("--batch 1 --keep progress.*", 3).records("toConfirm"), "r2");
    assert_eq!(stage.read("progress.txt").lines().count(), stage.batches().len());
}

#[test]
fn the_runs_own_output_is_no_part_of_a_change() {
    for script in [r#"exec "$@" 2> run.log"#, r#""$@" 2>&1 | tee run.log > /dev/null"#] {
        let stage = Stage::repository(2, "botching r1");

        stage.start_within(script, "--batch 1").wait();

        stage.assert_landed("r2");
        assert!(
            stage.read("run.log").contains("r1 is broken") && stage.read("run.log").contains("r2"),
            "{script}"
        );
        assert!(!stage.unstall("diff r1").ok().stdout.contains("run.log"));
    }
}

#[test]
fn a_file_that_another_process_is_writing_is_no_part_of_a_change() {
    let stage = Stage::repository(1, "touch ~/go; await logged; botching r1");
    let server = "exec > server.log; echo up; touch ~/up; until test -e ~/go; do sleep 0.02; done
        echo served; touch ~/logged; exec sleep 600";
    let _server = stage.spawn(stage.program("sh").args(["-c", server]));
    stage.await_note("up");

    stage.run("--max-attempts 1", 5);

    assert_eq!(stage.read("server.log"), "up\nserved\n");
}

#[test]
fn what_the_user_writes_after_a_crash_is_never_parked() {
    let stage = Stage::repository(2, "botching r2; hang");
    stage.kill_when_hanging("--batch 2");
    stage.write("by-hand", "mine");
    stage.hire("botching r2");

    stage.run("--batch 2", 3);

    stage.assert_landed("r1");
    assert_eq!((stage.read("by-hand").as_str(), stage.tries("r1")), ("mine", 1));
}

#[test]
fn while_two_runs_share_one_tree_neither_parks_anything() {
    let script = r#"touch ~/$UNSTALL_WORKER; await a; await b
        if has r1; then botch r1; mark r1; else await judged; work r2; mark r2; fi"#;
    let stage = Stage::repository(2, script).checked_by(Some(r#"grep -q good "src/$UNSTALL_RECORD""#));
    let first = stage.start("--batch 1 --max-attempts 1 --worker a");
    stage.await_note("a");
    let second = stage.start("--batch 1 --max-attempts 1 --worker b");

    first.ends_with(5);
    stage.note("judged", "");
    second.wait();

    assert_eq!((stage.written().as_str(), stage.ticked().as_str()), ("r1 r2", "r2"));
    stage.assert_nothing_parked();
}

#[test]
fn with_one_job_the_run_says_that_the_checkout_is_the_workers() {
    Stage::repository(1, DILIGENT).run("", 0).says("--worktree");
}

#[test]
fn the_checkout_stays_on_a_new_branch_that_the_prompt_names() {
    let worker = "git checkout -q night/work || git checkout -qb night/work; botching r2; commit src";
    let stage = Stage::repository(3, worker);
    stage.write("prompt.md", "Work on the branch night/work.");
    stage.commit();
    let start = stage.sh("git rev-parse main");

    stage.run("--prompt prompt.md --batch 1", 3);

    assert_eq!(
        (stage.sh("git branch --show-current"), stage.sh("git rev-parse main")),
        ("night/work".into(), start)
    );
    assert_eq!(stage.sh("git ls-tree --name-only HEAD src/ | xargs"), "src/r1 src/r3");
}

#[test]
fn a_hard_reset_loses_no_line_of_a_kept_file() {
    let stage = Stage::repository(1, "git reset -q --hard; echo new >> progress.txt; finish r1");
    stage.write("progress.txt", "old\n");
    stage.commit();
    stage.write("progress.txt", "old\nmine\n");
    stage.run("", 0);
    assert_eq!(stage.read("progress.txt"), "old\nmine\nnew\n");
}

#[test]
fn a_stash_that_is_popped_leaves_each_claim_its_change() {
    let git = "git -c user.name=Agent -c user.email=a@example.com";
    // The run reads the queue within 200 ms.
    let script = format!(
        "finish r1; tick r2; work r3; {git} stash -qu; sleep 1; {git} stash pop -q; sleep 1; tick r3"
    );
    let stage = Stage::repository(3, &format!("if first try; then {script}; else tick $batch; fi"));

    assert_eq!(stage.run("", 3).records("toConfirm"), "r2");

    stage.assert_landed("r1 r3");
    stage.assert_nothing_parked();
}

#[test]
fn ticks_that_a_hook_hides_for_a_while_keep_their_changes() {
    let hide = "git diff > ~/patch; git checkout -q -- .; sleep 1; git apply ~/patch; sleep 1";
    let stage = Stage::repository(3, &format!("finish r1; finish r2; {hide}; finish r3"));
    stage.run("--batch 3", 0);
    assert_eq!(stage.batches(), ["r1 r2 r3"]);
}

/// A project with a branch that is ahead of `main`, and a worker that goes there and commits.
fn with_feature_branch(introduction: &str, botched: &str) -> Stage {
    let stage = Stage::repository(2, &format!("git checkout -q feature/x; botching {botched}; commit src"));
    stage.write("TODO.md", format!("{introduction}\n\n{}", stage.read("TODO.md")));
    stage.commit();
    stage.sh("git checkout -qb feature/x; echo draft > draft; git add -A; git commit -qm Draft; git checkout -q main");
    stage
}

#[test]
fn the_run_follows_a_worker_to_a_branch_that_the_queue_names() {
    let stage = with_feature_branch("Work on feature/x.", "r1");

    stage.run("", 3);

    stage.assert_landed("r2");
    assert_eq!(stage.sh("git status -sb"), "## feature/x\n M TODO.md\n?? src/");
    assert_eq!(stage.subjects(), ["Start", "By hand", "Draft"]);
}

#[test]
fn the_users_branch_never_takes_the_older_commits_of_another() {
    let stage = with_feature_branch("Work.", "");
    stage.run("", 0);
    assert_eq!(stage.sh("git branch --show-current"), "main");
    assert_eq!(stage.subjects(), ["Start", "By hand"]);
}

#[test]
fn the_script_that_npm_runs_is_protected_however_it_is_laid_out() {
    for (script, code) in [("sh check.sh", 0), ("true", 3)] {
        let package = format!(r#"{{"scripts":{{"lint":"true","test":"{script}"}}}}"#);
        let stage = Stage::repository(1, &format!("echo '{package}' > package.json; finish r1"));
        stage.write("package.json", concat!('\u{feff}', r#"{"scripts": {"test": "sh check.sh"}}"#));
        stage.install("npm", "sh check.sh");
        stage.checked_by(Some("npm test")).run("", code);
    }
}

#[test]
fn ticks_that_come_back_without_their_stash_finish_nothing_that_is_gone() {
    let git = "git -c user.name=Agent -c user.email=a@example.com";
    let script = format!("finish r1 r2; {git} stash -qu; sleep 1; mark r1 r2; sleep 1; finish r3");
    let stage = Stage::repository(3, &format!("if first try; then {script}; else finish $batch; fi"));
    stage.run("", 0);
    stage.assert_landed("r1 r2 r3");
}

#[test]
fn a_visit_to_a_second_branch_moves_no_branch() {
    let stage = with_feature_branch("Work on new/x and feature/x.", "");
    let before = stage.sh("git rev-parse main feature/x");
    stage.hire("git checkout -qb new/x; finish r1; commit src; git checkout -q feature/x; finish r2; git checkout -q main");
    stage.run("", 0);
    stage.assert_landed("r1 r2");
    assert_eq!(stage.sh("git rev-parse main feature/x"), before);
}

#[test]
fn work_that_a_worker_leaves_behind_on_a_branch_for_each_task_lands() {
    let task = "git checkout -qb task/$r; finish $r; commit src; git checkout -q main";
    let stage = Stage::repository(3, &format!("for r in $batch; do {task}; done"));

    stage.run("", 0);

    stage.assert_landed("r1 r2 r3");
    assert_eq!((stage.batches().len(), stage.subjects()), (1, vec!["Start".into()]));
}

#[test]
fn the_checks_script_is_found_behind_a_wrapper_or_in_another_folder() {
    for check in [
        "timeout 5m sh check.sh>/dev/null",
        r#"if sh "$PWD"/check.sh; then :; else exit 1; fi"#,
        "nice -n 5 sh check.sh",
        "cd src/.. && sh -o errexit check.sh",
    ] {
        let stage = Stage::repository(1, "echo 'exit 0' > check.sh; finish r1").checked_by(Some(check));
        stage.write("src/old", "good");
        assert!(stage.run("", 3).reason("stuck").contains("check.sh"), "{check}");
    }
}

#[test]
fn the_recipe_that_make_runs_may_only_gain_lines() {
    for (recipe, code) in [(r"\tsh check.sh\n\ttrue", 0), (r"\tsh check.sh || true", 3)] {
        let stage = Stage::repository(1, &format!(r"printf 'test:\n{recipe}\n' > Makefile; finish r1"));
        stage.write("Makefile", "test:\n\tsh check.sh\n");
        stage.install("make", "sh check.sh");
        stage.checked_by(Some("make test")).run("", code);
    }
}

#[test]
fn a_file_that_the_check_only_reads_may_be_edited_and_one_that_holds_tests_may_grow() {
    for (check, edit, code) in [
        ("node --check app.js", "> app.js", 0),
        ("node --no-warnings app.js", ">> app.js", 3),
        ("node app.test.js", ">> app.test.js", 0),
        ("node app.test.js", "> app.test.js", 3),
    ] {
        let stage = Stage::repository(1, &format!("echo more {edit}; finish r1"));
        stage.sh("echo first | tee app.js > app.test.js");
        stage.install("node", "sh check.sh");
        stage.checked_by(Some(check)).run("", code);
    }
}
