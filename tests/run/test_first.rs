//! Tests that are written before their code wait for it.

use crate::stage::Stage;

/// A plan whose first task is a test that passes once the `last` task is done.
fn test_first(last: &str) -> Stage {
    let plan = "- [ ] T001 Write tests\n- [ ] T002 a\n- [ ] T003 b\n";
    let work = format!(
        "test $id = T001 || test -e src/test_a.py || exit; case $id in T001) write test_a.py 'NEEDS {last}' ;; *) work $id ;; esac"
    );
    let worker = format!(r#"id=${{batch%% *}}; {work}; edit "s/\[ \] $id/[x] $id/" TODO.md"#);
    Stage::with_queue("TODO.md", plan, &worker).in_git()
}

#[test]
fn a_test_written_first_lands_after_the_code_of_later_batches_with_no_further_attempt() {
    let stage = test_first("T003");
    stage.run("--batch 1", 0);
    assert_eq!((stage.batches().len(), stage.written().as_str()), (3, "T002 T003 test_a.py"));
    stage.assert_told(3, "fail until later code exists: T001 Write tests.");
}

#[test]
fn a_test_that_no_later_task_makes_pass_gets_its_tries_after_them() {
    let stage = test_first("nothing");
    assert_eq!(stage.run("--batch 1", 3).records("stuck"), "T001 Write tests");
    assert_eq!(stage.tries("T001"), 3);
    stage.assert_told(4, "The fault may lie in the code");
    stage.assert_green();
}

#[test]
fn only_a_test_that_is_written_before_its_code_lets_through_what_depends_on_it() {
    for (title, next, code) in [
        ("Write failing tests", "Add it", 0),
        ("Write tests", "Implement it", 0),
        ("Write tests", "Tidy it", 3),
    ] {
        let stage = test_first("T002");
        stage.write("TODO.md", format!("- [ ] T001 {title}\n- [ ] T002 {next} (depends on T001)\n"));
        stage.run("", code);
        assert_eq!(stage.tries("T002"), usize::from(code == 0));
    }
}

#[test]
fn tests_in_one_file_that_never_pass_all_end_up_stuck() {
    let plan = "- [ ] T001 Write tests\n- [ ] T002 Write more tests\n- [ ] T003 Write the last tests\n";
    let worker = r#"id=${batch%% *}; mkdir -p src; echo "NEEDS $id" >> src/test_a.py; edit "s/\[ \] $id/[x] $id/" TODO.md"#;
    let stage = Stage::with_queue("TODO.md", plan, worker).in_git();
    assert_eq!(stage.run("--batch 1 --max-attempts 20", 3)["stuck"].as_array().unwrap().len(), 3);
}

#[test]
fn work_that_is_built_on_a_test_which_never_passes_is_redone_without_it() {
    let stage = test_first("nothing");
    let first = "case $id in T001) write test_a.py 'NEEDS nothing' ;; *) mkdir -p src; echo $id >> src/test_a.py ;; esac";
    stage.hire(&format!(r#"id=${{batch%% *}}; {first}; edit "s/\[ \] $id/[x] $id/" TODO.md"#));

    assert_eq!(stage.run("--batch 1", 3).records("stuck"), "T001 Write tests");

    assert_eq!((stage.tries("T002"), stage.read("src/test_a.py")), (2, "T002\nT003\n".into()));
}

#[test]
fn a_waiting_test_comes_back_in_the_next_run() {
    let stage = test_first("T003");
    stage.run("--batch 1 --max-attempts 1", 5);
    stage.run("--batch 1", 0);
    assert_eq!(stage.batches().len(), 3);
}

#[test]
fn a_waiting_test_that_was_pruned_is_written_again() {
    let stage = test_first("T003");
    stage.run("--batch 1 --max-attempts 1", 5);
    stage.sh("git for-each-ref --format='delete %(refname)' refs/unstall | git update-ref --stdin");
    stage.sh("rm -rf .git/unstall; git gc -q --prune=now");
    stage.hire(r#"id=${batch%% *}; work $id; edit "s/\[ \] $id/[x] $id/" TODO.md"#);
    stage.run("--batch 1", 0);
    assert_eq!(stage.written(), "T001 T002 T003");
}

#[test]
fn a_test_of_what_no_later_task_is_about_is_mended_at_once() {
    let stage = test_first("nothing");
    stage.write("TODO.md", "- [ ] T001 Write tests for billing\n- [ ] T002 Add the export\n");
    stage.run("--batch 1 --max-attempts 2", 5);
    assert_eq!((stage.tries("T001"), stage.tries("T002")), (2, 0));
}

#[test]
fn tests_that_are_meant_to_fail_wait_wherever_they_stand() {
    let work = "case $id in T001) write lib.rs 'NEEDS T002' ;; *) work $id ;; esac";
    let worker = format!(r#"id=${{batch%% *}}; {work}; edit "s/\[ \] $id/[x] $id/" TODO.md"#);
    let plan = "- [ ] T001 Write failing tests\n- [ ] T002 Do it (depends on T001)\n";
    Stage::with_queue("TODO.md", plan, &worker).in_git().run("", 0);
}

#[test]
fn the_task_that_is_to_make_tests_pass_is_not_finished_while_they_fail() {
    let stage = test_first("nothing");
    stage
        .write("TODO.md", "- [ ] T001 Write tests for login\n- [ ] T002 Implement login (depends on T001)\n");

    let night = stage.run("", 3);

    assert_eq!((night["finished"].as_u64(), stage.tries("T002")), (Some(0), 3));
    stage.assert_told(3, "test_a.py needs nothing");
}

#[test]
fn a_step_on_the_way_to_a_tests_code_is_not_held_to_it() {
    let stage = test_first("T003");
    let plan =
        "- [ ] T001 Write failing tests for user signup\n- [ ] T002 Create the user (depends on T001)\n";
    stage.write("TODO.md", format!("{plan}- [ ] T003 Add the endpoint (depends on T002)\n"));
    stage.run("", 0);
    assert_eq!(stage.batches().len(), 3);
}

#[test]
fn a_test_under_a_heading_that_puts_tests_first_waits_though_no_title_shares_its_subject() {
    let stage = test_first("T003");
    stage.write(
        "TODO.md",
        "## Tests first\n- [ ] T001 Test the quickstart\n## Code\n- [ ] T002 a\n- [ ] T003 b\n",
    );
    stage.run("--batch 1", 0);
    assert_eq!(stage.tries("T001"), 1);
}

#[test]
fn only_a_rename_waits_for_the_task_that_names_the_file_in_which_it_fails() {
    for (later, error, waits) in [
        ("caller.py", "no name old_name", true),
        ("caller.py", "3 is not 4", false),
        ("other/caller.py", "no name old_name", false),
    ] {
        let plan = format!("- [ ] T001 Rename it\n- [ ] T002 Update {later}.\n");
        let worker = r#"id=${batch%% *}; echo new_name > $id; edit "s/\[ \] $id/[x] $id/" TODO.md"#;
        let stage = Stage::with_queue("TODO.md", &plan, worker).in_git();
        stage.write("T001", "old_name");
        stage.commit();
        let fail = format!("echo 'app/caller.py:3: error: {error}'; exit 1");
        stage.note("check", &format!("grep -q old T001 || test -e T002 || {{ {fail}; }}"));

        stage.run("--batch 1", 0);

        assert_eq!(stage.batches().len() == 2, waits, "{later}: {error}");
    }
}
