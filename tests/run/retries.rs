//! What a retry starts from, and when it comes.

use crate::stage::Stage;

const CLAUDE: &str = "--agent claude";

fn claude(size: usize, script: &str) -> Stage {
    Stage::repository(size, &format!("init; {script}\nsucceed"))
}

/// `r2` is right, but fails without `r1`, which is botched in its first so many tries.
fn built_on_a_botch(botches: usize) -> Stage {
    let r1 = format!("if test $(grep -c r1 ~/batches) -le {botches}; then botch r1; else work r1; fi");
    let cases = format!("case $r in r1) {r1} ;; r2) write r2 'NEEDS r1' ;; *) work $r ;; esac");
    Stage::repository(3, &format!("for r in $batch; do {cases}; tick $r; done"))
}

#[test]
fn a_change_that_only_lacked_a_parked_one_lands_after_it_with_no_worker() {
    let stage = built_on_a_botch(1);
    stage.run("", 0);
    assert_eq!(stage.batches(), ["r1 r2 r3", "r1"]);
}

#[test]
fn a_clean_start_comes_first_if_a_later_change_may_need_it() {
    let stage = built_on_a_botch(2);
    stage.run("--batch 2", 0);
    assert_eq!(stage.batches(), ["r1 r2", "r1", "r1", "r3"]);
}

/// `r1` is hopeless, and adds its line to a changelog. `r2` then does `edit` to that, or `again` in its retries.
fn sharing_a_changelog(edit: &str, again: &str) -> Stage {
    let r2 = format!("if first r2; then work r2; {edit}; else {again}; fi");
    let cases = format!("case $r in r1) botch r1; echo r1 >> CHANGES ;; r2) {r2} ;; esac");
    let stage = Stage::repository(2, &format!("for r in $batch; do {cases}; tick $r; done"));
    stage.write("CHANGES", "old\n");
    stage
}

#[test]
fn lines_that_were_only_added_beside_a_parked_change_land_without_it() {
    let stage = sharing_a_changelog("echo r2 >> CHANGES", "false");
    stage.run("", 3);
    assert_eq!((stage.tries("r2"), stage.read("CHANGES")), (1, "old\nr2\n".into()));
}

#[test]
fn a_change_that_conflicts_in_one_file_comes_back_but_for_that() {
    let stage =
        sharing_a_changelog("edit s/r1/r2/ CHANGES", "grep -q '^+r2' ~/prompt$call && echo r2 >> CHANGES");

    stage.run("", 3);

    stage.assert_landed("r2");
    assert_eq!(
        (stage.read("src/r2"), stage.read("CHANGES")),
        ("good r2 of call 1\n".into(), "old\nr2\n".into())
    );
}

#[test]
fn a_change_that_is_left_without_its_conflicting_part_is_done_again() {
    let stage =
        sharing_a_changelog("edit s/r1/r2/ CHANGES", "test -e src/r2 || { work r2; echo r2 >> CHANGES; }");
    stage.run("", 3);
    assert_eq!((stage.ticked(), stage.read("CHANGES")), ("r2".into(), "old\nr2\n".into()));
}

#[test]
fn a_task_that_fails_in_ever_new_words_gets_one_clean_start() {
    let stage = claude(1, "test -e src/r1 && touch ~/restored$call; botch r1; tick r1");
    stage.note("check", "grep -s BAD src/r1 | sed 's/^/error: /' | grep . && exit 1");

    stage.run(CLAUDE, 3);

    let has_gone_on = |call| (stage.resumed(call).is_some(), stage.home(&format!("restored{call}")).exists());
    assert_eq!([2, 3, 4].map(has_gone_on), [(true, true), (true, true), (false, false)]);
    assert_eq!(stage.tries("r1"), 4);
}

#[test]
fn that_clean_start_is_shared_with_another_tasks() {
    let stage = claude(2, "botching r1 r2");
    stage.note("check", "grep -s BAD src/r1 | sed 's/^/error: /' | grep . && exit 1");
    stage.run(CLAUDE, 3);
    assert_eq!((stage.batches().last().unwrap().as_str(), stage.tries("r1")), ("r2 r1", 4));
}

#[test]
fn stuck_tasks_share_the_conversation_of_their_last_try() {
    let stage = claude(2, "botching r1 r2");
    stage.run(CLAUDE, 3);
    let tries = stage.batches().len();
    stage.run(CLAUDE, 3);
    assert_eq!(stage.batches()[tries..], ["r1 r2"]);
}

#[test]
fn the_botches_of_a_spent_conversation_are_mended_in_one_new_one() {
    let stage = claude(3, "if first try; then botching r1 r2 r3; else finish $batch; fi");
    stage.run(CLAUDE, 0);
    assert_eq!([2, 3, 4].map(|call| stage.resumed(call)), [None, Some("s-2".into()), Some("s-2".into())]);
}

/// The worker cannot do `r2` without `r1`, nor `r3` without `r2`, and says so. It botches `r1` so many times.
fn unlisted_chain(botches: usize) -> Stage {
    let r1 = format!(
        "if test $(grep -c r1 ~/batches) -le {botches}; then write r1 BAD; else work r1; fi; tick r1"
    );
    let other =
        r#"if grep -qs good src/$before; then finish $r; else words="$words$r needs $before.\\n"; fi"#;
    let step = format!("before=r$((${{r#r}} - 1)); if test $r = r1; then {r1}; else {other}; fi");
    claude(3, &format!(r#"words=; for r in $batch; do {step}; done; say "$words""#))
}

#[test]
fn a_task_that_is_said_to_need_a_failed_one_waits_for_it() {
    let stage = unlisted_chain(2);
    stage.run(CLAUDE, 0);
    assert_eq!(stage.batches(), ["r1 r2 r3", "r1", "r1", "r2", "r3"]);
}

#[test]
fn a_task_that_needs_a_stuck_one_is_blocked_until_it_gets_a_hint() {
    let stage = unlisted_chain(100);

    let night = stage.run(CLAUDE, 3);

    assert_eq!((night.records("stuck"), night.records("blocked")), ("r1".into(), "r2 r3".into()));
    assert_eq!((night["blocked"][0]["waitsFor"][0].as_str(), stage.tries("r2")), (Some("r1"), 2));
    stage.unstall("hint r2 'do without it'").ok();
    stage.run(CLAUDE, 3);
    assert!(stage.tries("r2") > 2);
}

#[test]
fn work_that_was_built_on_a_stuck_task_waits_and_counts_against_no_other() {
    let step = r#"before=r$((${r#r} - 1)); if test $r = r1; then botch r1; tick r1
        elif test -e src/$before; then write $r "NEEDS $before"; tick $r; else words="$words$r needs $before.\\n"; fi"#;
    let stage = claude(4, &format!(r#"words=; for r in $batch; do {step}; done; say "$words""#));

    let night = stage.run(CLAUDE, 3);

    assert_eq!((night.records("stuck"), night.records("blocked")), ("r1".into(), "r2 r3 r4".into()));
    assert!(!stage.prompt(stage.batches().len()).contains("back in the working tree"));
}

#[test]
fn a_stuck_task_may_say_in_its_last_try_that_it_needs_another() {
    let stage = claude(2, "botch $batch; for r in $batch; do tick $r; done; say done");
    stage.run("--agent claude --batch 1", 3);
    stage.hire("init; has r1 && botching r1; say 'r2 needs r1.'; succeed");
    assert_eq!(stage.run("--agent claude --batch 1", 3).records("blocked"), "r2");
}

#[test]
fn two_tasks_in_one_line_need_not_wait_for_each_other() {
    for words in ["I could do neither r1 nor r2.", "We need r1 and r2.", "r1 needs r2", "r2 does not need r1"]
    {
        let stage = claude(2, &format!("say '{words}'"));
        assert_eq!(stage.run(CLAUDE, 3).records("stuck"), "r1 r2", "{words}");
    }
}

#[test]
fn a_task_that_waits_for_a_stuck_one_by_mistake_is_still_done() {
    let stage = claude(2, "if first try; then say 'r2 needs r1'; else botching r1; fi");
    stage.run(CLAUDE, 3);
    stage.assert_landed("r2");
}

#[test]
fn a_stuck_task_whose_tries_keep_adding_tasks_does_not_take_the_night() {
    let script = r#"has r1 && echo "- [ ] r1$call" >> TODO.md; botching r1"#;
    let stage = Stage::repository(1, script);
    assert_eq!(stage.run("--batch 1 --max-attempts 20", 3).records("stuck"), "r1");
    assert_eq!(stage.tries("r1"), 5);
}

#[test]
fn a_stuck_task_that_a_person_has_done_is_to_confirm() {
    let stage = Stage::repository(1, "botching r1");
    stage.run("", 3);
    stage.write("src/r1", "good by hand\n");
    stage.hire("tick r1");
    assert_eq!(stage.run("", 3).records("toConfirm"), "r1");
}

#[test]
fn a_retry_is_told_that_its_task_was_not_ticked_whatever_the_agent_said() {
    let stage = claude(1, "work r1; first try || tick r1; say Done.");
    stage.run("", 0);
    stage.assert_told(2, "not marked as done");
}

#[test]
fn a_task_that_is_put_above_a_hinted_one_goes_first() {
    let stage = Stage::repository(
        1,
        "for r in $batch; do case $r in r1) write r1 'NEEDS r2' ;; *) work $r ;; esac; tick $r; done",
    );
    stage.run("", 3);
    let earlier = stage.batches().len();
    stage.write("TODO.md", "- [ ] r2\n- [ ] r1\n- [ ] r3\n");
    stage.unstall("hint r1 'Use r2.'");

    stage.run("", 0);

    assert_eq!(stage.batches()[earlier..], ["r2", "r1", "r3"]);
}

fn stories(stories: [(&str, &str); 2]) -> String {
    let story = |(number, (title, details))| serde_json::json!({"id": format!("r{}", number + 1), "title": title, "description": details, "passes": false});
    serde_json::Value::from_iter(stories.into_iter().enumerate().map(story)).to_string()
}

#[test]
fn a_new_task_with_a_stuck_ones_id_keeps_its_place() {
    let stage = Stage::with_queue("prd.json", &stories([("Lex", ""), ("Sort", "")]), ":").in_git();
    stage.run("--max-attempts 1", 5);
    stage.unstall("skip Lex");
    stage.run("", 3);
    let earlier = stage.batches();
    stage.write("prd.json", stories([("Scan", ""), ("Print", "")]));

    stage.run("--max-attempts 1", 5);

    assert_eq!([earlier.last().unwrap(), &stage.batches()[earlier.len()]], ["r2", "r1 r2"]);
}

#[test]
fn a_hint_outlasts_new_details_but_not_a_new_task_with_the_same_id() {
    let stage = Stage::with_queue("prd.json", &stories([("Lex", "Words"), ("Sort", "Lines")]), ":").in_git();
    stage.run("", 3);
    let earlier = stage.batches().len();
    stage.unstall("hint Lex 'Mind tabs.'");
    stage.unstall("hint Sort 'Mind case.'");
    stage.write("prd.json", stories([("Lex", "Words and numbers"), ("Print", "Pages")]));

    stage.run("--max-attempts 1", 5);

    let prompt = stage.prompt(earlier + 1);
    assert_eq!(stage.batches()[earlier], "r1 r2");
    assert!(prompt.contains("Mind tabs.") && !prompt.contains("Mind case."), "{prompt}");
}

#[test]
fn a_skip_and_a_hint_follow_their_tasks_to_new_numbers_and_details() {
    let plan = |tasks: &[&str]| {
        String::from_iter(tasks.iter().zip(1..).map(|(it, at)| format!("- [ ] T00{at} {it}\n")))
    };
    let stage = Stage::with_queue("TODO.md", &plan(&["Drop the table", "Export"]), ":").in_git();
    stage.configure("queue = 'TODO.md'\ncommand = ['false']");
    stage.unstall("skip Drop");
    stage.unstall("hint Export 'As CSV.'");
    for details in ["", "\n  Wait for the backup."] {
        stage.write("TODO.md", plan(&[&format!("Export{details}"), &format!("Drop the table{details}")]));
        let call = stage.batches().len() + 1;

        let night = stage.run("", 3);

        assert_eq!(night.records("skipped"), "T002 Drop the table");
        stage.assert_told(call, "\"T001 Export\" adds: As CSV.");
    }
    stage.unstall("retry Drop");
    stage.write("TODO.md", plan(&["Drop the table\n  Now."]).replace("T001", "T002"));
    assert_eq!(stage.run("", 3).records("skipped"), "");
}

#[test]
fn a_hint_is_for_no_later_night_once_its_task_is_finished() {
    let stage = Stage::repository(1, "echo more >> file; tick r1");
    stage.run("", 0);
    stage.unstall("hint r1 'As 1.2.'");
    for (call, is_told) in [(2, true), (3, false)] {
        stage.write("TODO.md", "- [ ] r1\n");
        stage.run("", 0);
        assert_eq!(stage.prompt(call).contains("As 1.2."), is_told);
    }
}

#[test]
fn a_task_that_asked_while_the_check_was_red_is_tried_again_in_the_next_run() {
    let stage = Stage::repository(1, "test -e ~/up && finish r1 || echo 'BLOCKED: r1 needs the database'");
    stage.note("check", "test -e ~/up || { echo 'error: connection refused'; exit 1; }");
    stage.run("", 3);
    stage.note("up", "");
    stage.run("", 0);
}

/// `r1` is to confirm, since its first change deletes a test. Later ones do `again`.
fn with_a_deleted_test(again: &str) -> Stage {
    let stage = Stage::repository(1, &format!("if first r1; then rm test_a.py; else {again}; fi; finish r1"));
    stage.write("test_a.py", "def test_a(): pass\n");
    stage.commit();
    assert_eq!(stage.run("", 3).records("toConfirm"), "r1");
    stage
}

#[test]
fn a_task_to_confirm_is_done_again_once_a_person_has_taken_its_change_out() {
    let stage = with_a_deleted_test(":");
    stage.run("", 3);
    stage.sh("git checkout test_a.py; rm src/r1");
    stage.run("", 0);
    assert_eq!(stage.tries("r1"), 2);
}

#[test]
fn a_hint_finishes_a_task_that_deleted_a_test_only_if_that_is_back() {
    for (again, code) in [("echo more > other", 3), ("git checkout test_a.py; echo more > other", 0)] {
        let stage = with_a_deleted_test(again);
        stage.unstall("hint r1 'Keep the test.'");
        stage.run("", code);
        stage.assert_told(2, "for this reason: its change deletes test_a.py");
    }
}
