//! Tasks whose work is to take earlier work out.

use crate::stage::Stage;

/// A night with one conversation for each of `titles`. The worker writes `shim.py` for r1, and else does `step`.
fn removing(titles: &[&str], step: &str) -> Stage {
    let script =
        format!(r"has r1 && {{ echo shim > shim.py; tick r1; exit; }}; {step}; edit 's/\[ \]/[x]/' TODO.md");
    let queue: String = titles.iter().map(|title| format!("- [ ] {title}\n")).collect();
    Stage::with_queue("TODO.md", &queue, &script).in_git()
}

#[test]
fn a_task_may_delete_or_rename_an_untracked_file_of_the_users_that_it_names() {
    for (title, step) in [("Delete old.py", "rm old.py"), ("Rename old.py", "rm old.py; echo new > new.py")] {
        let stage = removing(&[title], step);
        stage.write("old.py", "my draft\n");

        stage.run("", 0);

        assert!(!stage.path("old.py").exists(), "{title}");
        assert!(stage.kept().contains("my draft"), "{title}");
    }
}

#[test]
fn a_task_may_delete_what_an_earlier_one_wrote() {
    let stage = removing(&["r1", "Remove shim.py"], "rm shim.py");
    stage.run("--batch 1", 0);
    assert!(!stage.path("shim.py").exists());
}

#[test]
fn a_removal_that_is_put_back_finishes_no_task() {
    let stage = removing(&["Drop the draft"], "rm old.py; echo tidy > tidy.py");
    stage.write("old.py", "my draft\n");

    let night = stage.run("", 3);

    assert!(night.reason("toConfirm").contains("old.py"), "{night}");
    assert_eq!((stage.ticked().as_str(), stage.read("old.py").as_str()), ("", "my draft\n"));
}

#[test]
fn cleaning_the_tree_takes_no_other_file_along_with_the_one_that_is_named() {
    let stage = removing(&["r1", "Delete old.py"], "git clean -fdq -e .unstall");
    stage.write("old.py", "my draft\n");
    stage.write("other.py", "my other draft\n");

    stage.run("--batch 1", 3);

    assert_eq!(stage.sh("cat other.py shim.py"), "my other draft\nshim");
}

#[test]
fn a_task_may_take_back_its_own_change_after_a_hint() {
    let skip = r"printf '@pytest.mark.skip\ndef test_a(): pass\n' > tests/test_a.py";
    let script = format!(
        "if first try; then {skip}; else git show HEAD:tests/test_a.py > tests/test_a.py; work r1; fi; tick r1"
    );
    let stage = Stage::repository(1, &script);
    stage.write("tests/test_a.py", "def test_a(): pass\n");
    stage.commit();
    stage.run("", 3);

    stage.unstall("hint r1 'Do not skip it'").ok();
    stage.run("", 0);

    assert_eq!(stage.read("tests/test_a.py"), "def test_a(): pass\n");
}

#[test]
fn a_stash_that_is_popped_does_not_bring_back_a_folder_that_is_to_go() {
    let git = "git -c user.name=Agent -c user.email=a@example.com";
    let step = format!(
        "echo more >> check.sh; {git} stash -q; git checkout -q .; {git} stash drop -q; rm -r legacy"
    );
    let stage = removing(&["Delete the legacy folder"], &step);
    stage.write("legacy/old.py", "my draft\n");
    stage.run("", 0);
    assert!(!stage.path("legacy").exists());
}

#[test]
fn a_task_on_a_file_that_its_worker_has_cleaned_away_is_to_confirm() {
    let stage = removing(&["Replace the prints in old.py"], "git clean -fdq -e .unstall; echo x > new.py");
    stage.write("old.py", "my draft\n");
    stage.run("", 3);
    assert_eq!(stage.read("old.py"), "my draft\n");
}

#[test]
fn a_file_that_is_written_anew_after_it_was_stashed_or_cleaned_away_loses_nothing() {
    let stash = "git -c user.name=Agent -c user.email=a@example.com stash -qu";
    for steps in [format!("{stash}; echo new >> mine"), "rm mine; finish r1; echo new >> mine".into()] {
        let script = format!("if first try; then {steps}; else echo new >> mine; fi; finish $batch");
        let stage = Stage::repository(2, &script);
        stage.write("mine", "my draft\n");

        stage.run("", 0);

        assert!(stage.read("mine").starts_with("my draft\nnew\n"), "{steps}");
    }
}

#[test]
fn a_failure_tells_of_the_removal_that_was_put_back() {
    let stage = removing(&["Remove the old test"], "rm src/test src/code");
    stage.write("src/code", "good\n");
    stage.commit();
    stage.write("src/test", "NEEDS code\n");
    assert!(stage.run("", 3).reason("stuck").contains("out of src/test"));
}

#[test]
fn a_rename_of_a_file_that_was_stashed_away_loses_none_of_it() {
    let step = "git -c user.name=Agent -c user.email=a@example.com stash -qu; echo stub > new.py";
    let stage = removing(&["Rename old.py to new.py"], step);
    stage.write("old.py", "my draft\n");
    stage.run("", 3);
    assert_eq!(stage.read("old.py"), "my draft\n");
}

#[test]
fn a_reset_that_only_unstages_does_not_hide_a_removal_that_was_put_back() {
    let stage = removing(&["r1", "Replace the shim"], "git reset -q; rm shim.py; echo real > real.py");
    assert_eq!(stage.run("--batch 1", 3).records("toConfirm"), "Replace the shim");
}

#[test]
fn a_stash_that_is_applied_and_kept_does_not_make_a_rewrite_an_undoing() {
    let git = "git -c user.name=Agent -c user.email=a@example.com";
    let step = format!("echo x >> old.py; {git} stash -q; {git} stash apply -q; echo real > shim.py");
    let stage = removing(&["r1", "Implement the shim"], &step);
    stage.write("old.py", "old\n");
    stage.commit();
    stage.run("--batch 1", 0);
    assert_eq!(stage.batches().len(), 2);
}

/// Each task adds a function to one file, and a line to another.
const ADDING: &str = r#"add() { grep -q "f$2" lib || echo "def f$2" >> lib; echo $1 $call >> news; tick $1; }
    name() { echo $1 | tr 123 abc; }"#;

#[test]
fn a_claim_whose_work_the_worker_wipes_out_of_one_file_is_done_again() {
    let stage = Stage::repository(
        2,
        &format!(
            "{ADDING}
        for r in $batch; do test $r = r2 && first try && git checkout -q lib; add $r $(name $r); done"
        ),
    );
    stage.sh("echo start > lib");
    stage.commit();

    stage.run("--batch 2", 0);

    assert_eq!(stage.sh("sort lib | xargs"), "def fra def frb start");
}

#[test]
fn a_parked_change_comes_back_without_what_it_wiped_out() {
    let stage = Stage::repository(2, &format!("{ADDING}
        for r in $batch; do test $r = r2 && first try && {{ git checkout -q lib; exit; }}; add $r $(name $r); done"));
    stage.sh("echo start > lib");
    stage.commit();

    stage.run("--batch 2", 0);

    assert_eq!(stage.sh("sort lib | xargs"), "def fra def frb start");
}

#[test]
fn claims_that_are_cleaned_away_after_the_last_tick_are_done_again() {
    let stage = Stage::repository(
        2,
        r#"for r in $batch; do write $r "good $r"; tick $r; done; ! first try || git clean -fdq src"#,
    );
    stage.run("--batch 2", 0);
    stage.assert_landed("r1 r2");
}

/// A night in which the second task does `step` at its first try, after the first has done `fix` to `lib`.
fn after_fix(fix: &str, step: &str, title: &str) -> Stage {
    let script = format!(
        r#"has r1 && {{ {fix}; echo $call >> news; tick r1; }}
        has r2 && {{ ! mkdir ~/once || {{ {step}; }}; finish r2; }}; edit 's/\[ \]/[x]/' TODO.md"#
    );
    let stage = Stage::with_queue("TODO.md", &format!("- [ ] r1\n- [ ] r2\n{title}"), &script).in_git();
    stage.write("lib", "age > 18\nprint password\n");
    stage.commit();
    stage
}

#[test]
fn a_small_fix_that_is_checked_out_is_done_again() {
    for (fix, fixed) in [("edit s/18/21/ lib", "age > 21\nprint password"), ("edit /print/d lib", "age > 18")]
    {
        let stage = after_fix(fix, "git checkout -q lib", "");
        stage.run("--batch 2", 0);
        assert_eq!(stage.sh("cat lib"), fixed);
    }
}

#[test]
fn work_that_is_checked_out_is_missed_even_if_the_next_shares_its_lines() {
    for batch in ["--batch 1", "--batch 2"] {
        let fix = r"grep -q slug lib || printf 'def slug\nguard\n' >> lib";
        let stage = after_fix(fix, r"git checkout -q lib; printf 'def shout\nguard\n' >> lib", "");
        stage.run(batch, 0);
        assert!(stage.read("lib").contains("slug"), "{batch}");
    }
}

#[test]
fn a_commit_does_not_hide_the_checkout_before_it() {
    let step = "sleep 0.1; git restore lib; sleep 2; edit 's/^age/years/' lib; git commit -qam years";
    let stage = after_fix("echo slug >> lib", step, "");
    stage.run("--batch 1", 0);
    assert_eq!(stage.read("lib"), "years > 18\nprint password\nslug\n");
}

#[test]
fn a_later_removal_does_not_excuse_a_checkout() {
    let fix = "grep -q slug lib || echo slug >> lib";
    let stage = after_fix(fix, "git checkout -q lib", "- [ ] Rename a variable\n");
    stage.run("--batch 3", 3);
    assert!(stage.read("lib").contains("slug"));
}

#[test]
fn work_that_is_moved_to_another_file_is_not_undone() {
    for (batch, conversations) in [("--batch 1", 2), ("--batch 2", 1)] {
        let script = "has r1 && { echo 'route health' >> lib; tick r1; }
            ! has r2 || { echo 'route health' > ops; edit /health/d lib; tick r2; }";
        let stage = Stage::repository(2, script);
        stage.write("lib", "start\n");
        stage.commit();

        stage.run(batch, 0);

        assert_eq!((stage.read("lib").as_str(), stage.batches().len()), ("start\n", conversations));
    }
}

#[test]
fn a_part_of_a_landed_change_may_be_taken_out_by_hand() {
    let stage = after_fix("echo requests >> lib", "edit /requests/d lib", "");
    stage.run("--batch 1", 0);
    assert!(!stage.read("lib").contains("requests"));
}

#[test]
fn the_users_edit_comes_back_if_its_file_is_written_from_memory_or_added_after_a_checkout() {
    for step in [
        "git show HEAD:lib > lib; edit 's/^one/first/' lib",
        // The run may or may not see a checkout in the index before the `add`. With a copy, it never does.
        "cp .git/index ~; GIT_INDEX_FILE=~/index git checkout -q lib; edit 's/^one/first/' lib; git add lib",
    ] {
        let stage = removing(&["Add a title"], step);
        stage.write("lib", "one\ntwo\nthree\n");
        stage.commit();
        stage.write("lib", "one\ntwo\nthree\ndef mine\nmy draft\n");

        stage.run("", 3);

        assert_eq!(stage.read("lib"), "first\ntwo\nthree\ndef mine\nmy draft\n", "{step}");
    }
}

#[test]
fn a_change_that_undoes_work_beyond_repair_costs_only_its_own_task() {
    let script = r"has r1 && { edit s/18/adult/ lib; tick r1; exit; }
        has r2 && { first try_r2 && { git checkout -q lib; edit s/18/senior/ lib; }; finish r2; }
        has r3 && finish r3; true";
    let stage = Stage::with_queue("TODO.md", "- [ ] r1\n- [ ] r2\n- [ ] r3\n", script).in_git();
    stage.write("lib", "age > 18\n");
    stage.commit();

    stage.run("", 0);

    assert_eq!(stage.read("lib"), "age > adult\n");
    assert_eq!(stage.batches()[1..], ["r2 r3", "r2"]);
}

#[test]
fn a_file_that_was_committed_tonight_does_not_hold_an_edit_of_the_users() {
    let script = r"has r1 && { echo title >> lib; commit lib; tick r1; }
        has r2 && { printf 'def tax\nrate\n' >> lib; tick r2; }
        has r3 && { edit '/def tax/d; s/rate/vat/' lib; tick r3; }; true";
    let stage = Stage::with_queue("TODO.md", "- [ ] r1\n- [ ] r2\n- [ ] r3\n", script).in_git();
    stage.write("lib", "one\n");
    stage.commit();

    stage.run("--batch 1", 0);

    assert_eq!(stage.read("lib"), "one\ntitle\nvat\n");
}

#[test]
fn a_task_whose_edit_is_put_back_twice_is_not_finished_whatever_its_words() {
    for (step, code) in [("edit /trace/d lib", 3), ("first slip && edit /trace/d lib", 0)] {
        let script =
            format!("has r1 && {{ echo trace >> lib; tick r1; exit; }}; {step}; echo done > news; tick r2");
        let stage = Stage::repository(2, &script);
        stage.write("lib", "one\n");
        stage.commit();

        stage.run("--batch 1", code);

        assert_eq!((stage.read("lib").as_str(), stage.tries("r2")), ("one\ntrace\n", 2));
    }
}

#[test]
fn a_task_that_has_the_name_of_a_file_that_is_put_back_is_not_finished() {
    let stage = removing(&["Stop showing the banner"], "rm banner.txt; echo done > news");
    stage.write("banner.txt", "hello\n");
    assert!(stage.run("", 3).reason("toConfirm").contains("take it out yourself"));
}

#[test]
fn one_of_the_users_new_files_comes_back_unless_it_is_the_object_of_a_removal() {
    for (title, code, is_kept) in
        [("Fix the warnings", 3, true), ("Tidy up", 3, true), ("Drop draft.py", 0, false)]
    {
        let stage = removing(&["r1", title], "rm draft.py; echo done > news");
        stage.write("draft.py", "my draft\n");

        stage.run("--batch 1", code);

        assert_eq!(stage.path("draft.py").exists(), is_kept, "{title}");
    }
}

#[test]
fn a_claim_is_not_done_again_if_a_later_one_was_to_take_its_work_out() {
    for (file, title, conversations) in [
        ("once.sh", "r2 Delete the script", 1),
        ("once.sh", "r2 Delete once.sh", 1),
        (".gitkeep", "r2 Add a model", 1),
        ("once.sh", "r2 Delete a typo", 2),
    ] {
        let script = format!(
            r"echo x > {file}; claim 'Write a script' edit '1s/\[ \]/[x]/' TODO.md; first try || exit 0
            rm {file}; echo done > news; edit '2s/\[ \]/[x]/' TODO.md"
        );
        let stage =
            Stage::with_queue("TODO.md", &format!("- [ ] Write a script\n- [ ] {title}\n"), &script).in_git();

        stage.run("", 0);

        assert_eq!(
            (stage.batches().len(), stage.path(file).exists()),
            (conversations, conversations > 1),
            "{title}"
        );
    }
}

#[test]
fn a_task_that_deletes_a_landed_file_by_hand_twice_is_not_finished_while_that_stays() {
    for (step, code) in
        [("rm shim.py", 3), ("first slip && rm shim.py", 0), ("git clean -fdq -e .unstall", 0)]
    {
        let stage = removing(&["r1", "Harden the app"], &format!("{step}; echo done > news"));
        stage.write("draft.py", "my draft\n");

        stage.run("--batch 1", code);

        assert_eq!(stage.sh("cat shim.py draft.py"), "shim\nmy draft", "{step}");
    }
}

#[test]
fn a_file_that_an_earlier_run_wrote_may_be_deleted_unless_the_user_has_edited_it() {
    for (edit, code) in [(":", 0), ("echo mine >> shim.py", 3)] {
        let stage = removing(&["r1", "Upgrade the linter"], "rm shim.py; echo done > news");
        stage.write("draft.py", "my draft\n");
        stage.run("--batch 1 --max-attempts 1", 5);
        stage.sh(edit);

        stage.run("--batch 1", code);

        assert_eq!(stage.path("shim.py").exists(), code == 3);
    }
}

#[test]
fn a_landed_change_may_be_replaced_in_one_file_and_deleted_in_another() {
    let stage = after_fix("echo memory >> lib", "edit s/memory/sqlite/ lib; rm news", "");
    stage.write("draft.py", "my draft\n");
    stage.run("--batch 1", 0);
    assert!(stage.read("lib").ends_with("sqlite\n") && !stage.path("news").exists());
}
