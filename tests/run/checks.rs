//! Checks that are shared, red, flaky, hung or mistyped, and how often they run.

use crate::stage::{DILIGENT, OWN_CHECK, Stage};

#[test]
fn a_clean_batch_costs_one_run_of_a_shared_check() {
    let stage = Stage::repository(6, DILIGENT);
    stage.run("--batch 3", 0);
    assert_eq!(stage.check_runs(), 1 + 2, "one before any work, and one a batch");
}

#[test]
fn one_bad_change_among_eight_costs_at_most_seven_runs() {
    for bad in ["r1", "r4", "r5", "r8"] {
        let stage = Stage::repository(8, &format!("rm ~/checks; botching {bad}"));
        stage.run("--batch 8 --max-attempts 1", 5);
        assert!(stage.check_runs() <= 3 + 4, "{} runs for {bad}", stage.check_runs());
        assert_eq!(stage.ticked().split(' ').count(), 7);
    }
}

#[test]
fn a_check_that_names_the_record_runs_for_each() {
    let stage = Stage::repository(3, "finish $batch; : > ~/asked");
    let stage = stage.checked_by(Some(r#"echo "$UNSTALL_RECORD" >> ~/asked"#));
    stage.run("--batch 3", 0);
    assert_eq!(stage.sh("sort -u ~/asked | xargs"), "r1 r2 r3");
}

#[test]
fn a_script_that_reads_the_record_by_itself_is_not_taken_for_a_red_suite() {
    let stage =
        Stage::repository(3, "for task in $batch; do test $task = r2 || work $task; tick $task; done");
    stage.note("check", &format!("{OWN_CHECK} || exit 1"));
    assert_eq!(stage.run("--batch 3", 3)["finished"], 2);
    assert_eq!(stage.ticked(), "r1 r3");
}

#[test]
fn a_flaky_check_parks_nothing_and_the_summary_says_so() {
    let stage = Stage::repository(2, "finish $batch; touch ~/flake");
    stage.note("check", "rm ~/flake 2> /dev/null && { echo 'error: connection reset'; exit 1; }");

    assert_eq!(stage.run("--batch 2", 0)["isFlaky"], true);

    assert_eq!(stage.batches().len(), 1);
    stage.assert_landed("r1 r2");
    stage.assert_nothing_parked();
}

#[test]
fn a_flake_in_the_search_for_a_bad_change_does_not_park_a_good_one() {
    for flake in 2..=4 {
        let stage = Stage::repository(4, "rm ~/checks; botching r4");
        stage.note(
            "check",
            &format!("test $(wc -l < ~/checks) = {flake} && {{ echo 'error: reset'; exit 1; }}"),
        );
        stage.run("--batch 4 --max-attempts 1", 5);
        stage.assert_landed("r1 r2 r3");
    }
}

#[test]
fn a_flake_before_any_work_does_not_keep_a_bad_change_from_being_parked() {
    let stage = Stage::repository(2, "botching r2");
    stage.note("check", "mkdir ~/flaked 2> /dev/null && { echo 'error: connection reset'; exit 1; }");
    assert_eq!(stage.run("--batch 2 --max-attempts 1", 5)["isFlaky"], true);
    stage.assert_landed("r1");
}

#[test]
fn a_steady_check_is_not_called_flaky() {
    assert_eq!(Stage::repository(2, "botching r2").run("--batch 2", 3)["isFlaky"], false);
}

#[test]
fn a_check_that_hangs_counts_as_failed() {
    let stage = Stage::repository(2, DILIGENT);
    stage.note("check", "test -e src/r2 && { echo $$ >> ~/pids; exec sleep 600; }");

    stage.run("--batch 2 --tool-timeout 2s --max-attempts 1", 5);

    stage.assert_landed("r1");
    stage.assert_parked("good r2");
    assert_eq!(stage.survivors(), [""; 0]);
}

#[test]
fn a_mistyped_check_or_build_costs_no_attempt() {
    for (check, flags) in [("chekc", ""), ("./chekc.sh", ""), ("sh check.sh", "--build chekc")] {
        let stage = Stage::repository(2, DILIGENT).checked_by(Some(check));
        stage.run(flags, 4).says("chekc");
        assert!(stage.batches().is_empty());
    }
}

#[test]
fn a_suite_that_is_red_at_the_start_is_a_to_do_list() {
    let stage = Stage::repository(3, DILIGENT);
    stage.write("src/suite", "NEEDS r1\nNEEDS r2\nNEEDS r3\n");

    stage.run("--batch 1", 0).says("needs r1");

    stage.assert_told(1, "suite needs r1");
    assert_eq!((stage.batches().join(" ").as_str(), stage.ticked().as_str()), ("r1 r2 r3", "r1 r2 r3"));
    stage.assert_nothing_parked();
}

#[test]
fn once_a_red_suite_has_passed_a_bad_change_is_parked() {
    let stage = Stage::repository(3, "botching r2");
    stage.write("src/suite", "NEEDS r1\n");
    assert_eq!(stage.run("--batch 1", 3).records("stuck"), "r2");
    assert_eq!(stage.written(), "r1 r3 suite");
}

#[test]
fn three_attempts_that_leave_a_red_suite_as_it_was_end_the_run_and_charge_nothing() {
    let stage = Stage::repository(6, DILIGENT);
    stage.write("src/old", "BAD\n");

    let night = stage.run("--batch 1", 4);

    assert_eq!((&night.says("old is broken")["finished"], &night["checkPasses"]), (&0.into(), &false.into()));
    assert_eq!((stage.batches().len(), stage.written().as_str()), (3, "r1 r2 r3 old"));
    assert_eq!(stage.ticked(), "", "a ticked box is a task that passed");
    assert_eq!(night.records("stuck"), "");

    stage.sh("rm src/old");

    stage.run("--batch 3", 0);
    assert_eq!(stage.batches()[3..], ["r4 r5 r6"]);
}

const NEEDS_A_DATABASE: &str =
    "test -e ~/down && { echo 'error: connection to the database refused'; exit 1; }";

#[test]
fn once_the_database_is_back_the_waiting_claims_land_with_no_new_attempt() {
    for flags in ["--batch 2", "--batch 1 --commit", "--jobs 2", "--jobs 2 --commit"] {
        let stage = Stage::repository(2, DILIGENT);
        stage.identify();
        stage.note("check", NEEDS_A_DATABASE);
        stage.note("down", "");
        stage.run(flags, 4).says("database refused");
        let conversations = stage.batches().len();

        stage.sh("rm ~/down");

        stage.run(flags, 0);
        stage.assert_landed("r1 r2");
        assert_eq!(stage.batches().len(), conversations, "{flags}");
    }
}

#[test]
fn claims_that_leave_a_failure_as_it_was_are_not_searched() {
    let stage = Stage::repository(8, DILIGENT);
    stage.note("check", NEEDS_A_DATABASE);
    stage.note("down", "");
    stage.run("--batch 8", 4);
    assert!((1..16).contains(&stage.check_runs()), "{}", stage.check_runs());
}

#[test]
fn a_database_that_goes_down_in_the_night_gets_no_change_blamed() {
    let stage = Stage::repository(4, "finish $batch; has r3 && first time && touch ~/down; true");
    stage.note("check", NEEDS_A_DATABASE);
    let night = stage.run("--batch 2", 4);
    assert_eq!(night.says("database refused").says("the check passed earlier").records("stuck"), "");
    let conversations = stage.batches().len();

    stage.sh("rm ~/down");

    stage.run("--batch 2", 0);
    stage.assert_landed("r1 r2 r3 r4");
    assert_eq!(stage.batches().len(), conversations);
}

#[test]
fn a_record_whose_own_check_fails_at_the_end_is_reopened() {
    let stage = Stage::repository(2, "has r2 && echo other > src/r1; finish $batch");
    let stage = stage.checked_by(Some(r#"grep -q good "src/$UNSTALL_RECORD""#));
    stage.run("--batch 1", 0);
    assert_eq!(stage.batches(), ["r1", "r2", "r1"]);
    stage.assert_landed("r1 r2");
}

#[test]
fn two_records_that_keep_breaking_each_other_are_reopened_twice_at_most() {
    let stage = Stage::repository(2, "echo $batch $call > setting; tick $batch");
    let stage = stage.checked_by(Some(r#"grep -q "$UNSTALL_RECORD" setting"#));

    assert_eq!(stage.run("--batch 1", 3)["finished"], 1);

    assert!(stage.tries("r1") <= 4 && stage.tries("r2") <= 4);
    assert!(stage.read("setting").starts_with(&stage.ticked()));
}

#[test]
fn a_check_can_review_the_change_as_a_patch() {
    let stage = Stage::repository(3, "for task in $batch; do write $task \"by $task\"; tick $task; done");
    stage
        .note("check", r#"grep -qs '^+by r2' "$UNSTALL_CHANGE" && { echo 'error: not like that'; exit 1; }"#);
    assert_eq!(stage.run("--batch 3", 3).records("stuck"), "r2");
    stage.assert_landed("r1 r3");
}

#[test]
fn what_a_check_writes_to_the_tree_is_no_claims_work() {
    let stage = Stage::repository(2, "has r1 && work r1; tick $batch");
    stage.note("check", COVERS);
    assert_eq!(stage.run("--batch 1", 3).records("toConfirm"), "r2");
}

const COVERS: &str = "wc -l < ~/checks > coverage.txt";

#[test]
fn a_worker_that_only_runs_the_check_has_done_nothing() {
    for (start, flags) in [("true", ""), ("echo 0 > coverage.txt", ""), ("true", "--worktree")] {
        let worker = "sh check.sh; mkdir -p lib/__pycache__; echo $call > lib/__pycache__/a.pyc; tick $batch";
        let stage = Stage::repository(1, worker);
        stage.sh(start);
        stage.note("check", COVERS);
        assert_eq!(stage.run(flags, 3).records("toConfirm"), "r1");
    }
}

#[test]
fn what_the_check_writes_makes_no_conflict_no_commit_and_no_refusal() {
    let stage = Stage::repository(4, "sh check.sh; finish $batch");
    stage.note("check", COVERS);
    stage.identify();
    stage.run("--commit --batch 1 --max-attempts 1", 5);

    stage.run("--commit --batch 1 --jobs 3", 0);

    assert_eq!(stage.batches().len(), 4);
    assert_eq!(stage.sh("git status --porcelain"), "?? coverage.txt");
}

#[test]
fn a_file_that_the_check_writes_only_once_is_source_and_a_cache_is_not() {
    let worker = "sh check.sh; echo edited > settings; echo $call > cache/new; tick r1";
    let stage = Stage::repository(1, worker);
    stage.note(
        "check",
        "test -e settings || echo default > settings; mkdir -p cache; touch cache/CACHEDIR.TAG",
    );
    stage.run("--worktree", 0);
    assert_eq!((stage.read("settings"), stage.read("cache/new")), ("edited\n".into(), String::new()));
}

#[test]
fn what_the_check_has_built_from_a_parked_file_goes_with_it_though_git_does_not_ignore_it() {
    let stage = Stage::repository(2, "botching r1");
    stage.note("check", "mkdir -p dist; cp src/* dist; grep -r BAD dist && exit 1");
    assert_eq!(stage.run("", 3).records("stuck"), "r1");
    stage.assert_landed("r2");
}

#[test]
fn a_new_file_of_the_users_that_the_check_formats_is_still_the_workers_to_edit() {
    let stage = Stage::repository(1, "echo more >> new.txt; tick r1");
    stage.write("new.txt", "untidy\n");
    stage.note("check", "sed s/untidy/tidy/ new.txt > ~/tidied; cat ~/tidied > new.txt");
    stage.run("--worktree", 0);
    assert!(stage.read("new.txt").ends_with("more\n"));
}

#[test]
fn trying_changes_rewrites_only_the_files_that_differ_and_never_backdates_one() {
    let script = "echo BAD > src/lib; tick r1; finish r2; touch ~/worked";
    let stage = Stage::repository(2, script);
    stage.sh("mkdir src; echo good > src/lib; echo good > src/still; touch -t 200001010000 src/*");
    stage.commit();
    stage.sh("touch -t 200101010000 ~/long-ago");

    stage.run("--batch 2 --max-attempts 1", 5);

    assert_eq!(stage.read("src/lib"), "good\n");
    assert_eq!(stage.sh("find src -type f -newer ~/long-ago | sort | xargs"), "src/lib src/r2");
}

#[test]
fn kept_output_is_masked_and_private() {
    let secret = concat!("ghp_", "0123456789abcdefghijklmnopqrstuvwxyz");
    let stage = Stage::repository(1, &format!("echo 'using {secret}'; botching r1"));
    stage.note("check", &format!("echo 'token {secret}'"));

    let night = stage.run("", 3);

    let output = night["stuck"][0]["output"].as_str().unwrap();
    assert!(stage.read(output).contains("r1 is broken"));
    assert_eq!(stage.sh(&format!("grep -rl {secret} .unstall || true; find '{output}' -perm -004")), "");
}

#[test]
fn a_tracked_file_that_the_check_rewrites_is_no_work() {
    let stage = Stage::repository(1, "sh check.sh; tick r1");
    stage.write("report.xml", "");
    stage.commit();
    stage.note("check", "wc -l < ~/checks > report.xml");
    assert_eq!(stage.run("", 3).records("toConfirm"), "r1");
}

#[test]
fn fixes_that_wait_on_a_red_suite_outlast_its_formatter() {
    let stage = Stage::repository(3, r#"write $batch "good   $batch"; tick $batch"#);
    stage.sh("mkdir src; for r in r1 r2 r3; do echo BAD > src/$r; done");
    stage.commit();
    stage.note(
        "check",
        "for file in src/*; do tr -s ' ' < $file > ~/formatted; cat ~/formatted > $file; done",
    );

    stage.run("--batch 1", 0);

    assert_eq!(stage.sh("cat src/*"), "good r1\ngood r2\ngood r3");
    assert_eq!(stage.batches().len(), 3);
}

#[test]
fn a_tree_that_a_person_has_broken_reopens_nothing_of_an_earlier_night() {
    let stage = Stage::repository(3, "finish r1 r2; echo 'BLOCKED: r3 needs a key'");
    stage.run("", 3);
    stage.write("src/mine", "BAD\n");

    stage.run("", 4);

    assert_eq!((stage.ticked().as_str(), stage.batches().len()), ("r1 r2", 1));
}

#[test]
fn a_check_of_all_files_finds_no_json_of_the_runs_own() {
    let stage = Stage::repository(1, DILIGENT);
    stage.note("check", "find . -name .git -prune -o -name '*.json' -print | grep . && exit 1");
    stage.run("", 0);
}

#[test]
fn a_waiting_change_that_is_left_without_the_one_that_it_follows_is_parked() {
    let script = "echo 1 >> lib; echo '# more' >> check.sh; tick r1; echo 2 >> lib; tick r2";
    let stage = Stage::repository(2, script);
    stage.write("src/old", "BAD\n");

    let night = stage.run("--max-attempts 1", 5);

    assert_eq!((night.records("parked").as_str(), night.records("claimed").as_str()), ("r1 r2", ""));
    assert!(stage.unstall("diff r2").ok().stdout.contains("+2"));
}

#[test]
fn mending_an_old_failure_is_no_work_for_a_claim_that_had_none() {
    let stage = Stage::repository(2, "if first try; then finish r1; else write old good; fi; tick r2");
    stage.write("src/old", "BAD\n");
    assert_eq!(stage.run("", 3).records("toConfirm"), "r2");
}

#[test]
fn a_mend_may_edit_a_line_that_a_person_has_written_over_while_the_claims_waited() {
    let script =
        "first try && { echo one > lib; finish r1 r2; exit; }; echo more >> lib; write old good; mark r1 r2";
    let stage = Stage::repository(2, script);
    stage.write("src/old", "BAD\n");
    stage.run("--max-attempts 1", 5);
    stage.write("lib", "mine\n");

    stage.run("", 0);

    assert_eq!((stage.read("lib").as_str(), stage.batches().len()), ("mine\nmore\n", 2));
}
