//! Libraries that are installed outside git, and `--setup`.

use crate::stage::Stage;

const INSTALL: &str = "cp package.json installed.env";
/// The same as a program, whose name says that it installs.
const SETUP: &str = "install-libs";

/// A project whose check fails with version 2 of its library, or without the one that its manifest names.
fn project(size: usize, worker: &str) -> Stage {
    let stage = Stage::repository(size, worker);
    stage.install(SETUP, INSTALL);
    stage.sh(&format!("echo '*.env' >> .gitignore; echo v1 > package.json; {INSTALL}"));
    stage.note("check", "! grep v2 installed.env && cmp package.json installed.env || exit 1");
    stage.commit();
    stage
}

#[test]
fn a_bad_upgrade_costs_only_its_task() {
    for claim in ["tick r2", ":"] {
        let upgrade = format!("echo v2 > package.json; {INSTALL}; {claim}");
        let stage =
            project(3, &format!("has r1 && finish r1; has r3 && finish r3; has r2 && {{ {upgrade}; }}; :"));

        let night = stage.run(&format!("--setup {SETUP}"), 3);

        assert_eq!((night.records("stuck").as_str(), stage.ticked().as_str()), ("r2", "r1 r3"), "{claim}");
        assert_eq!(stage.read("installed.env"), "v1\n");
    }
}

#[test]
fn a_manifest_that_is_edited_by_hand_is_installed_before_it_is_checked() {
    for (version, reason) in [("v2", "v2"), ("v9", "no such version")] {
        let stage = project(1, &format!("echo {version} > package.json; tick r1"));
        stage.note("check", "grep v2 installed.env && exit 1");
        stage.install(
            SETUP,
            &format!("grep -q v9 package.json && {{ echo 'error: no such version'; exit 1; }}; {INSTALL}"),
        );
        assert!(stage.run(&format!("--setup {SETUP}"), 3).reason("stuck").contains(reason));
    }
}

#[test]
fn the_lock_file_that_a_setup_updates_is_committed() {
    for flags in ["", "--worktree"] {
        let stage = project(1, "echo v3 > package.json; tick r1");
        stage.write("yarn.lock", "v1\n");
        stage.commit();
        stage.identify();
        stage.install(SETUP, &format!("{INSTALL}; cp package.json yarn.lock"));

        stage.run(&format!("--commit {flags} --setup {SETUP}"), 0);

        assert_eq!(stage.sh("git show HEAD:yarn.lock; git status --short"), "v3", "{flags}");
    }
}

#[test]
fn a_setup_that_always_fails_parks_no_change_and_proves_none() {
    let stage = project(1, &format!("echo v3 > package.json; {INSTALL}; tick r1"));
    assert!(stage.run("--setup 'false install'", 3).reason("toConfirm").contains("`--setup` fails"));
}

#[test]
fn a_checkout_that_is_behind_at_the_start_is_set_up() {
    let stage = project(1, "finish r1");
    stage.write("installed.env", "v0\n");
    stage.run(&format!("--setup {SETUP}"), 0);
}

#[test]
fn what_a_setup_locked_for_a_bad_upgrade_goes_with_it() {
    let stage = project(2, "has r1 && finish r1; has r2 && { echo v2 > package.json; tick r2; }; :");
    stage.write("yarn.lock", "v1\n");
    stage.commit();
    stage.note("check", "grep v2 installed.env && exit 1");
    stage.install(SETUP, "! grep -q v2 package.json || echo v2 > yarn.lock; cp yarn.lock installed.env");

    stage.run(&format!("--setup {SETUP}"), 3);

    assert_eq!((stage.ticked().as_str(), stage.read("yarn.lock").as_str()), ("r1", "v1\n"));
}

#[test]
fn a_new_script_is_no_reason_to_install() {
    let stage = Stage::repository(1, r#"echo '{"scripts": {"start": "node ."}}' > package.json; tick r1"#);
    stage.write("package.json", "{}");
    stage.commit();
    stage.install(SETUP, "touch ~/set-up");
    stage.run(&format!("--setup {SETUP}"), 0);
    assert!(!stage.home("set-up").exists());
}

#[test]
fn a_worktree_that_was_kept_gets_the_users_new_library_and_the_checkout_the_workers() {
    let stage = project(2, &format!("has r2 && {{ echo v4 > package.json; {INSTALL}; }}; finish $batch"));
    let flags = format!("--worktree --batch 1 --setup {SETUP}");
    stage.run(&format!("{flags} --max-attempts 1"), 5);
    stage.sh(&format!("echo v3 > package.json; {INSTALL}"));

    stage.run(&flags, 0);

    assert_eq!((stage.batches().len(), stage.read("installed.env").as_str()), (2, "v4\n"));
}

#[test]
fn a_setup_runs_no_more_for_an_ordinary_failure() {
    let stage = project(2, "botching r2");
    stage.install(SETUP, "touch ~/set-up");
    stage.run(&format!("--setup {SETUP}"), 3);
    assert!(!stage.home("set-up").exists());
}

#[test]
fn what_a_setup_does_besides_installing_happens_once_and_never_in_the_checkout() {
    let stage = project(2, "has r1 && echo v3 > package.json; finish $batch");
    stage.write("my.env", "mine\n");

    stage.run(
        &format!("--worktree --batch 1 --setup 'cp package.json my.env && ln -s my.env l.env && {SETUP}'"),
        0,
    );

    assert_eq!((stage.read("my.env").as_str(), stage.read("installed.env").as_str()), ("mine\n", "v3\n"));
}

#[test]
fn an_upgrade_that_is_tried_and_taken_back_costs_only_its_task() {
    for (flags, tried) in [("", "r1"), ("", "r3"), ("--worktree", "r1")] {
        let script = format!(
            "for task in $batch; do if [ $task = {tried} ]; then echo v2 > installed.env; else finish $task; fi; done"
        );
        let stage = project(3, &script);

        let night = stage.run(&format!("{flags} --setup {SETUP}"), 3);

        assert_eq!(night.records("stuck"), tried, "{flags}");
        assert_eq!(stage.read("installed.env"), "v1\n", "{flags} {tried}");
    }
}

#[test]
fn a_worktree_is_set_up_again_if_its_last_tree_has_been_pruned() {
    let (stage, flags) = (project(2, "finish $batch"), format!("--worktree --batch 1 --setup {SETUP}"));
    stage.write("draft", "never committed");
    stage.run(&format!("{flags} --max-attempts 1"), 5);
    stage.sh("git for-each-ref --format='delete %(refname)' refs/unstall | git update-ref --stdin; git gc -q --prune=now");
    stage.run(&flags, 0);
}

#[test]
fn a_program_that_only_the_checkout_has_calls_for_a_setup() {
    let stage = project(1, "finish r1").checked_by(Some("./python.env"));
    stage.sh("ln -s /bin/true python.env");
    stage.run("--worktree", 4).says("`--setup` can bring them");
}
