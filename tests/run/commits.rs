//! `--commit`.

use crate::stage::{DILIGENT, Stage, eventually};

fn committing(size: usize, worker: &str) -> Stage {
    let stage = Stage::repository(size, worker);
    stage.identify();
    stage
}

#[test]
fn each_task_is_one_commit_with_its_tick_and_the_status_is_clean() {
    let stage = committing(3, "botching r2");

    stage.run("--batch 3 --commit", 3);

    assert_eq!(stage.subjects(), ["Start", "r1", "r3"]);
    assert_eq!(stage.sh("git status --short"), "");
    assert_eq!(stage.sh("git show --format= --name-only HEAD~ | xargs"), "TODO.md src/r1");
    assert_eq!(stage.sh("git show HEAD~:TODO.md"), "- [x] r1\n- [ ] r2\n- [ ] r3");
    assert_eq!(stage.sh("git log -1 --format=%an"), "User");
}

#[test]
fn a_worker_that_commits_by_itself_leaves_a_clean_status_too() {
    let stage = committing(2, "for task in $batch; do work $task; commit src/$task; tick $task; done");
    stage.run("--batch 2 --commit", 0);
    stage.assert_landed("r1 r2");
    assert_eq!(stage.sh("git status --short"), "");
}

#[test]
fn a_hook_that_fails_is_a_failed_check() {
    let stage = committing(3, DILIGENT);
    stage.sh("mkdir -p .git/hooks; ln -s ~/bin/hook .git/hooks/pre-commit");
    stage.install(
        "hook",
        "git diff --cached --name-only | grep -q r2 || exit 0; echo 'error: r2 is not formatted'; exit 1",
    );

    let night = stage.run("--batch 3 --commit", 3);

    assert!(night.reason("stuck").contains("r2 is not formatted"), "{night}");
    assert_eq!(stage.subjects(), ["Start", "r1", "r3"]);
    assert_eq!(stage.sh("git status --short"), "");
    stage.assert_parked("good r2");
}

#[test]
fn uncommitted_changes_are_refused_unless_they_are_to_the_queue() {
    let stage = committing(1, DILIGENT);
    stage.write("draft", "mine");
    stage.run("--commit", 2).says("draft");

    stage.sh("rm draft; echo '- [ ] r2' >> TODO.md");

    stage.run("--commit", 0);
    assert_eq!(stage.sh("git status --short"), "");
}

#[test]
fn what_its_own_interrupted_attempt_left_is_not_refused() {
    let stage = committing(2, "finish r1; work r2; hang");
    stage.kill_when_hanging("--batch 2 --commit");
    stage.hire(DILIGENT);

    stage.run("--batch 2 --commit", 0);

    assert_eq!(stage.subjects(), ["Start", "r1", "r2"]);
    assert_eq!(stage.sh("git status --short"), "");
}

#[test]
fn signing_that_cannot_go_ahead_or_a_missing_identity_costs_no_attempt() {
    let signing = committing(1, DILIGENT);
    signing.install("locked-gpg", "echo 'gpg: signing failed: no pinentry' >&2; exit 2");
    signing.sh("git config commit.gpgSign true; git config gpg.program locked-gpg");
    signing.run("--commit", 2).says("sign");

    let nameless = Stage::repository(1, DILIGENT);
    nameless.run("--commit", 2);

    assert!(signing.batches().is_empty() && nameless.batches().is_empty());
}

#[test]
fn nothing_is_pushed() {
    let stage = committing(1, DILIGENT);
    stage.sh("git init -q --bare ~/origin; git remote add origin ~/origin; git push -qu origin main");
    stage.run("--commit", 0);
    assert_eq!(stage.sh("git -C ~/origin log --format=%s main"), "Start");
}

#[test]
fn a_retry_that_was_killed_leaves_nothing_uncommitted() {
    let stage = committing(1, "first try && { botching r1; exit; }; work r1; hang");
    stage.kill_when_hanging("--commit");
    stage.hire(DILIGENT);

    stage.run("--commit", 0);

    assert_eq!(stage.sh("git status --short; git log --format=%s"), "r1\nStart");
}

#[test]
fn a_hook_that_fixes_a_file_gets_it_again() {
    for flags in ["--commit", "--commit --worktree"] {
        let stage = committing(3, DILIGENT);
        stage.sh("mkdir -p .git/hooks; ln -s ~/bin/hook .git/hooks/pre-commit");
        stage.install(
            "hook",
            "for file in $(git diff --cached --name-only src); do grep -q tidy $file || { echo tidy >> $file; exit 1; }; done",
        );

        stage.run(flags, 0);

        assert_eq!(stage.subjects(), ["Start", "r1", "r2", "r3"]);
        assert_eq!(stage.sh("git status --short; git grep -L tidy HEAD src || true"), "");
    }
}

#[test]
fn a_hook_that_formats_one_tasks_lines_is_not_in_the_way_of_the_next() {
    for (flags, refuses, code, lib) in [
        ("", "none", 0, "R1 R2 R3"),
        ("--worktree", "none", 0, "R1 R2 R3"),
        ("", "R2", 3, "R1 R3"),
        ("--worktree", "R2", 3, "R1 R3"),
    ] {
        let stage = committing(
            3,
            "for task in $batch; do grep -qi $task lib || echo $task >> lib; finish $task; done",
        );
        stage.sh("mkdir -p .git/hooks; ln -s ~/bin/hook .git/hooks/pre-commit");
        stage.install(
            "hook",
            &format!("tr r R < lib > ~/tidy; cat ~/tidy > lib; git add lib; ! grep -q {refuses} lib"),
        );

        stage.run(&format!("--batch 3 --commit {flags}"), code);

        assert_eq!(stage.sh("git status --short; git show HEAD:lib | xargs"), lib);
    }
}

#[test]
fn the_users_edit_to_a_file_outlasts_a_hook_that_formats_and_refuses_it() {
    let stage = committing(1, "first try || exit 0; echo r1 >> lib; touch ~/begun; await edited; finish r1");
    stage.sh("seq 9 > lib; mkdir -p .git/hooks");
    stage.commit();
    stage.sh("ln -s ~/bin/hook .git/hooks/pre-commit");
    stage.install("hook", "tr r R < lib > ~/tidy; cat ~/tidy > lib; exit 1");
    let running = stage.start("--commit --worktree");
    stage.await_note("begun");
    // The user saves between the check and the merge.
    stage.note("check", "mkdir ~/saved && (echo mine; seq 9) > \"$(cat ~/lib)\"");
    stage.sh("echo \"$PWD/lib\" > ~/lib; touch ~/edited");

    running.ends_with(3);

    assert_eq!(stage.sh("xargs < lib"), "mine 1 2 3 4 5 6 7 8 9");
}

#[test]
fn changes_that_a_hook_takes_only_together_are_one_commit() {
    for flags in ["", "--worktree"] {
        let stage = committing(3, DILIGENT);
        stage.sh("mkdir -p .git/hooks; ln -s ~/bin/hook .git/hooks/pre-commit");
        stage.install("hook", "test -e src/r2");

        stage.run(&format!("--batch 3 --commit {flags}"), 0);

        assert_eq!(stage.subjects(), ["Start", "r1, and 1 more task", "r3"]);
        assert_eq!(stage.sh("git status --short; git show HEAD~:TODO.md"), "- [x] r1\n- [x] r2\n- [ ] r3");
    }
}

#[test]
fn what_a_formatter_does_in_the_checkout_is_committed_after_a_night_in_a_worktree() {
    let stage = committing(1, r#"write r1 "good   r1"; tick r1"#);
    stage
        .note("check", "test ! -e src/r1 || { tr -s ' ' < src/r1 > ~/formatted; cat ~/formatted > src/r1; }");
    stage.run("--commit --worktree", 0);
    assert_eq!(stage.sh("git status --short"), "");
}

#[test]
fn a_lock_file_that_the_check_writes_for_a_task_is_committed() {
    for flags in ["--commit", "--commit --worktree"] {
        let stage = committing(1, DILIGENT);
        stage.note("check", "test ! -e src/r1 || touch Cargo.lock store.lock");
        stage.run(flags, 0);
        assert_eq!(stage.sh("git status --short; git ls-files Cargo.lock"), "?? store.lock\nCargo.lock");
    }
}

#[test]
fn what_the_user_edits_during_the_last_check_is_not_committed() {
    let stage = committing(1, DILIGENT);
    stage.sh("echo old > mine; git add mine; git commit -qm Mine");
    stage.note("check", "test ! -d .git || echo new > mine");

    stage.run("--commit --worktree", 0);

    assert_eq!(stage.sh("git diff --name-only"), "mine");
}

#[test]
fn what_a_hook_makes_of_the_files_is_checked() {
    let stage = committing(1, "first try && finish r1");
    stage.sh("mkdir -p .git/hooks; ln -s ~/bin/hook .git/hooks/pre-commit");
    stage.install("hook", "echo BAD >> src/r1; git add src/r1");
    stage.run("--commit", 4).says("r1 is broken");
}

#[test]
fn what_the_user_writes_after_a_kill_stays_theirs() {
    let stage = committing(2, "has r1 && finish r1; botch r2; first try && hang; tick r2");
    stage.write("old", "old");
    stage.commit();
    stage.kill_when_hanging("--batch 2 --commit");
    stage.sh("sleep 2; echo my morning > mine; rm old");

    stage.run("--batch 2 --commit", 2).says("changes to 2 files, first mine");
    stage.sh("git add mine old; git commit -qm Morning");
    stage.run("--batch 2 --commit", 3);

    assert_eq!(stage.subjects(), ["Start", "By hand", "Morning", "r1"]);
    assert_eq!(stage.sh("git status --short; test ! -e old; cat mine"), "my morning");
}

#[test]
fn what_a_worker_ticks_after_its_run_was_killed_lands() {
    let stage = committing(
        1,
        r#"eventually grep -q switch "$UNSTALL_LOG"; touch ~/started; await go; work r1; mark r1; touch ~/done"#,
    );
    let run = stage.start("--commit");
    stage.await_note("started");
    run.kill();
    stage.sh("sleep 2; touch ~/go");
    stage.await_note("done");

    stage.run("--commit", 0);

    assert_eq!(stage.sh("git status --short; git show --format= --name-only | xargs"), "TODO.md src/r1");
}

#[test]
fn a_landing_waits_while_the_checkout_is_on_a_branch_that_lacks_the_nights_commits() {
    let stage = committing(2, "has r2 && { touch ~/started; await go; }; finish $batch");
    stage.sh("git branch hotfix");
    let run = stage.start("--commit --worktree --batch 1");
    stage.await_note("started");

    stage.sh("git switch -q hotfix; touch ~/go");
    eventually("the run waits", || run.stderr().contains("is back on main"));
    stage.sh("git switch -q main");

    run.ends_with(0);
    assert_eq!(stage.subjects(), ["Start", "r1", "r2"]);
}

#[test]
fn a_landing_waits_while_the_user_merges_rebases_or_commits() {
    let editor = "echo more >> f; (GIT_EDITOR='touch ~/open; until test -e ~/close; do sleep 0.1; done; false' \
        git commit -a || touch ~/closed) > /dev/null 2>&1 & until test -e ~/open; do sleep 0.1; done";
    for (begin, end) in [
        ("! git merge other", "git merge --abort"),
        ("! git rebase other", "git rebase --abort"),
        (editor, "touch ~/close; until test -e ~/closed; do sleep 0.1; done"),
    ] {
        let stage = committing(1, "touch ~/started; await go; finish r1");
        stage.sh("git switch -qc other; echo 1 > f; git add f; git commit -qm Other; git switch -q main
            echo 2 > f; git add f; git commit -qm Mine");
        let run = stage.start("--commit --worktree");
        stage.await_note("started");

        stage.sh(&format!("{begin}; touch ~/go"));
        eventually("the run waits", || run.stderr().contains("waiting until you finish"));
        stage.sh(end);

        run.ends_with(0);
        assert_eq!(stage.subjects(), ["Start", "Mine", "r1"]);
    }
}

#[test]
fn a_task_that_the_user_adds_to_meanwhile_is_handed_over_again() {
    let stage = committing(1, "touch ~/started; await go; finish r1");
    let run = stage.start("--commit --worktree");
    stage.await_note("started");

    stage.write("TODO.md", "- [ ] r1\n  It must be blue too.\n");
    stage.note("go", "");

    run.ends_with(0);
    stage.assert_told(2, "blue too");
}

#[test]
fn an_ignored_file_that_is_moved_into_view_is_not_committed() {
    for moved in ["config/.env", "config/app.env"] {
        let stage = committing(1, &format!("mkdir config; mv .env {moved}; finish r1"));
        stage.sh("echo /.env >> .gitignore; echo secret > .env");
        stage.commit();
        stage.run("--commit", 0);
        assert_eq!(stage.sh(&format!("git ls-files config; cat {moved}")), "secret");
    }
}

#[test]
fn a_hook_that_wants_conventional_commits_gets_them() {
    let long = "Explain in the manual how the parser treats comments that are nested in one another.";
    let script = r"echo $call > work; edit '0,/\[ \]/s//[x]/' TODO.md";
    let stage = Stage::with_queue("TODO.md", &format!("- [ ] Add a lexer.\n- [ ] {long}\n"), script).in_git();
    stage.identify();
    stage.sh("mkdir -p .git/hooks; ln -s ~/bin/hook .git/hooks/commit-msg");
    stage.install("hook", r#"head -n 1 "$1" | grep -qE '^(feat|chore): [a-z].{0,63}[^.]$'"#);

    stage.run("--commit --batch 1", 0);

    assert_eq!(stage.subjects()[1], "chore: add a lexer");
    assert_eq!(stage.sh("git log -1 --format=%b").replace('\n', " "), long);
}

#[test]
fn what_a_worker_committed_before_a_provider_error_is_not_committed_again() {
    let stage = committing(
        3,
        "first try || { finish r3; exit; }
        for task in r1 r2; do echo $task >> index; work $task; commit index src; tick $task; done; exit 75",
    );

    stage.run("--batch 3 --commit --backoff 1s", 0);

    stage.assert_landed("r1 r2 r3");
    assert_eq!((stage.batches().len(), stage.sh("git status --short")), (2, String::new()));
}

#[test]
fn files_that_the_first_check_writes_once_and_the_settings_are_in_no_commit() {
    let stage = committing(2, "echo more >> built.lock; finish $batch");
    stage.note("check", "test -e built.lock || echo built > built.lock");
    stage.configure("fresh = true");

    stage.run("--commit --max-attempts 1 --batch 1", 5);
    stage.run("--commit", 0);

    assert_eq!(stage.subjects(), ["Start", "r1", "r2"]);
    assert_eq!(stage.sh("git status --short | xargs"), "M unstall.toml ?? built.lock");
}
