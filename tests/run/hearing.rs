//! What the agent says: its questions, notes, denials, limits, cost and verdicts.

use crate::stage::{DILIGENT, Stage};

const CLAUDE: &str = "--agent claude";

/// A repository whose worker prints Claude Code's stream around `script`.
fn claude(size: usize, script: &str) -> Stage {
    Stage::repository(size, &format!("init; say Starting.; {script}\nsucceed 0.25"))
}

#[test]
fn where_no_check_explains_a_failure_the_last_message_is_the_reason() {
    let night = claude(1, "say 'The upstream schema is not published.'").run(CLAUDE, 3);
    assert!(night.reason("stuck").contains("The upstream schema is not published."), "{night}");
}

#[test]
fn blocked_sets_the_first_unclaimed_record_aside_at_once() {
    let plain =
        Stage::repository(3, "has r2 || { finish $batch; exit; }; finish r1; echo 'BLOCKED: no API key'");
    let agent =
        claude(3, r"if has r2; then finish r1; say 'I tried.\nBLOCKED: no API key'; else finish $batch; fi");
    for (stage, flags) in [(plain, ""), (agent, CLAUDE)] {
        let night = stage.run(&format!("--batch 3 {flags}"), 3);

        assert!(night.records("asks") == "r2" && night.reason("asks").contains("no API key"), "{night}");
        assert_eq!(stage.batches(), ["r1 r2 r3", "r3"]);
        stage.assert_told(1, "BLOCKED:");
    }
}

#[test]
fn blocked_sets_aside_the_record_that_it_names() {
    let stage = Stage::repository(3, "has r3 && echo 'BLOCKED: r3 needs a key' || finish $batch");
    assert_eq!(stage.run("--batch 3", 3).records("asks"), "r3");
    assert_eq!(stage.batches(), ["r1 r2 r3", "r1 r2"]);
}

#[test]
fn a_question_with_no_change_sets_the_record_aside_until_a_hint_answers_it() {
    let stage = claude(
        1,
        "if grep -q 'Use CSV' ~/prompt$call; then finish r1; else say 'Should it write CSV or JSON?'; fi",
    );
    let night = stage.run(CLAUDE, 3);
    assert!(night.reason("asks").contains("CSV or JSON?") && stage.batches().len() == 1, "{night}");

    stage.unstall("hint r1 'Use CSV'").ok();

    stage.run(CLAUDE, 0);
}

#[test]
fn a_question_after_finished_work_sets_nothing_aside() {
    claude(2, "finish ${batch%% *}; say 'Shall I go on?'").run("--agent claude --batch 2", 0);
}

#[test]
fn those_lines_count_only_in_the_workers_own_words() {
    let decoy = r"first try && { tool; output 'BLOCKED: decoy\nNOTE: decoy'; succeed; exit; }; finish r1";
    let agent = claude(1, decoy);
    agent.run(CLAUDE, 0);
    assert!(!agent.prompt(2).contains("decoy"));

    let echoes = Stage::repository(1, "cat ~/prompt$call; first try || finish r1");
    echoes.write("prompt.md", "If you are, end with:\nBLOCKED: reason\n{{records}}");
    echoes.run("--prompt prompt.md", 0);
}

#[test]
fn later_prompts_carry_the_notes_and_what_has_landed_even_after_a_restart() {
    let stage = claude(3, r"finish $batch; has r3 || say 'NOTE: the lexer is generated\nDone.'");
    stage.run("--agent claude --batch 1 --max-attempts 2", 5);
    stage.run("--agent claude --batch 1", 0);
    for call in [2, 3] {
        assert_eq!(stage.prompt(call).matches("the lexer is generated").count(), 1);
        stage.assert_told(call, "r1");
    }
}

#[test]
fn an_agent_that_is_denied_its_tools_is_a_broken_environment_within_two_attempts() {
    let stage = claude(6, "deny Edit; say 'I need permission to edit.'");

    stage.run("--agent claude --batch 2", 4).says("--permission-mode acceptEdits");

    assert!(stage.batches().len() <= 2);
    stage.assert_not_charged("r1 r2");
}

#[test]
fn a_denial_that_the_agent_works_around_is_no_fault() {
    claude(3, "deny WebFetch; finish $batch").run("--agent claude --batch 1", 0);
}

#[test]
fn a_retry_resumes_its_conversation_until_it_has_failed_twice_alike() {
    let stage = claude(1, "if test $call = 3; then finish r1; else botching r1; fi");

    assert_eq!(stage.run(CLAUDE, 0)["costUsd"], 0.75);

    assert_eq!([1, 2, 3].map(|call| stage.resumed(call)), [None, Some("s-1".into()), None]);
    stage.assert_told(2, "r1 is broken");
}

#[test]
fn with_fresh_no_conversation_is_resumed() {
    let stage = claude(1, "case $call in 1) fail 529 Overloaded ;; 2) botching r1 ;; *) finish r1 ;; esac");
    stage.run("--agent claude --fresh --backoff 10ms", 0);
    assert_eq!([2, 3].map(|call| stage.resumed(call)), [None, None]);
}

#[test]
fn a_claim_with_no_change_is_confirmed_by_a_new_conversation() {
    let stage = claude(1, "say 'It already lists this release.'; tick r1");
    let night = stage.run(CLAUDE, 3);
    assert!(night.reason("toConfirm").contains("It already lists this release."), "{night}");
    assert_eq!((stage.batches().len(), stage.resumed(2)), (2, None));
}

#[test]
fn a_resumed_conversation_gets_what_is_left_of_the_budget() {
    let stage = claude(1, "if first try; then botching r1; else finish r1; fi");

    stage.run("--agent claude --max-cost 1", 0);

    let budget = |call| stage.option(call, "--max-budget-usd").unwrap().parse::<f64>().unwrap();
    assert!(stage.resumed(2).is_some() && budget(1) == 1.0);
    // The client counts what the conversation has cost before towards its budget, or else it does not.
    assert!([0.75, 1.0].contains(&budget(2)), "{}", budget(2));
}

#[test]
fn a_killed_attempt_is_priced_from_its_tokens() {
    let stage = claude(2, "has r2 && first try && hang; finish $batch");
    let night = stage.run("--agent claude --batch 1 --idle-timeout 3s --fresh", 0);
    assert!((night["costUsd"].as_f64().unwrap() - 0.75).abs() < 0.01, "{night}");
}

#[test]
fn tokens_can_be_capped_for_an_agent_that_reports_no_cost() {
    let script = r#"echo '{"type":"thread.started","thread_id":"t'$call'"}'; echo '{"type":"turn.started"}'; finish $batch
        echo '{"type":"turn.completed","usage":{"input_tokens":900,"cached_input_tokens":0,"output_tokens":100}}'"#;
    let stage = Stage::repository(4, script);
    for _ in 0..2 {
        let night = stage.run("--agent codex --batch 1 --max-tokens 1500", 5);
        assert_eq!((&night["cap"], &night["finished"]), (&"tokens".into(), &2.into()));
    }
}

#[test]
fn the_run_says_when_an_api_key_pays() {
    let stage = Stage::repository(1, "init ANTHROPIC_API_KEY; say hello; finish r1; succeed 1");
    assert!(stage.run(CLAUDE, 0).stderr.contains("API"));
}

fn with_spare(stage: Stage, script: &str) -> Stage {
    stage.hire_as("spare", script);
    stage.configure("[[run.fallback]]\ncommand = ['spare']");
    stage
}

#[test]
fn a_fallback_takes_over_during_a_long_limit() {
    let stage = with_spare(
        claude(3, "finish r1; work r2; limit 18000; fail 429 'You have hit your limit'"),
        DILIGENT,
    );

    let night = stage.run("--agent claude --batch 2", 0);

    assert_eq!(stage.batches().iter().filter(|batch| !batch.starts_with("spare: ")).count(), 1);
    assert!(night["providerWaitSeconds"].as_f64().unwrap() < 300.0, "{night}");
    stage.assert_landed("r1 r2 r3");
}

#[test]
fn a_fallback_reviews_too_during_a_long_limit() {
    let spare = format!("grep -q ^Review ~/prompt$call && {{ {APPROVES}; exit; }}; finish $batch");
    let stage = with_spare(claude(1, "limit 18000; fail 429 'You have hit your limit'"), &spare);
    stage.run("--agent claude --review", 0);
}

#[test]
fn a_short_limit_is_waited_out() {
    let stage = with_spare(
        claude(1, "first try && { limit 1; fail 429 'You have hit your limit'; }; finish r1"),
        DILIGENT,
    );
    stage.run(CLAUDE, 0);
    assert_eq!(stage.batches(), ["r1", "r1"]);
}

#[test]
fn the_first_worker_comes_back_when_its_wait_is_over() {
    let stage =
        with_spare(Stage::repository(2, "first try && exit 75; finish $batch"), "sleep 4; finish $batch");
    stage.run("--batch 1 --backoff 3s", 0);
    assert_eq!(stage.batches(), ["r1", "spare: r1", "r2"]);
}

#[test]
fn a_fallback_has_one_try_at_a_record_before_it_is_set_aside() {
    for (spare, code) in [(DILIGENT, 0), ("botching r1", 3)] {
        let stage = with_spare(Stage::repository(1, "botching r1"), spare);
        stage.run("", code);
        assert_eq!(stage.batches().iter().filter(|batch| *batch == "spare: r1").count(), 1);
    }
}

#[test]
fn a_fallback_that_does_nothing_costs_no_task() {
    for (size, code) in [(1, 1), (3, 1), (8, 1), (8, 0)] {
        let stage = Stage::repository(size, "first try && exit 75; finish $batch");
        with_spare(stage, &format!("echo 'error: please log in'; exit {code}")).run("--backoff 4s", 0);
    }
}

#[test]
fn a_fallback_that_has_finished_nothing_sets_no_task_aside() {
    let stage = Stage::repository(1, "first try && exit 75; finish $batch");
    let night = with_spare(stage, "echo 'BLOCKED: there is no model'").run("--backoff 4s", 0);
    assert_eq!(night["brokenFallbacks"][0], "there is no model");
}

#[test]
fn a_fallback_that_does_not_work_is_named_and_hides_no_tasks_own_failure() {
    let dead = with_spare(Stage::repository(1, "botching r1"), "echo 'error: please log in'; exit 1");
    assert!(dead.run("", 3).reason("stuck").contains("r1 is broken"));

    let missing = Stage::repository(1, "botching r1");
    missing.configure("[[run.fallback]]\ncommand = ['no-such-program']");
    assert!(missing.run("", 3)["brokenFallbacks"][0].as_str().unwrap().contains("no-such-program"));
}

#[test]
fn the_night_does_not_wait_long_for_a_fallbacks_last_try() {
    let stage = with_spare(Stage::repository(1, "botching r1"), "exit 75");
    assert_eq!(stage.run("--backoff 10m", 3).records("stuck"), "r1");
}

fn with_reviewer(stage: Stage, script: &str) -> Stage {
    stage.hire_as("reviewer", script);
    stage.configure("[run.review]\ncommand = ['reviewer']");
    stage
}

const APPROVES: &str = "for task in $batch; do echo DONE: $task; done";

#[test]
fn a_cap_or_stop_ends_a_reviewers_wait_and_the_next_run_reviews() {
    let stage = with_reviewer(Stage::repository(1, DILIGENT), "touch ~/asked; exit 75");
    let run = stage.start("--backoff 2h");
    stage.await_note("asked");
    stage.unstall("stop").ok();
    assert_eq!(run.ends_with(5).records("claimed"), "r1");
    assert_eq!(stage.run("--backoff 2h --max-duration 1h", 5).records("claimed"), "r1");

    stage.hire_as("reviewer", APPROVES);

    stage.run("", 0);
    assert_eq!(stage.batches().iter().filter(|batch| *batch == "r1").count(), 1);
}

#[test]
fn a_reviewer_that_crashes_is_asked_again() {
    with_reviewer(Stage::repository(1, DILIGENT), &format!("first review && exit 1; {APPROVES}")).run("", 0);
}

#[test]
fn a_reviewer_that_fails_twice_in_a_row_is_a_broken_environment() {
    let stage = with_reviewer(Stage::repository(3, DILIGENT), "echo 'error: unknown option'; exit 1");
    let night = stage.run("--batch 1", 4);
    assert!(night.reason("toConfirm").contains("unknown option"), "{night}");
    assert_eq!(night.records("claimed"), "r2");
}

#[test]
fn a_rejection_is_a_failed_check_with_the_reviewers_words() {
    let reviewer =
        format!("first review && {{ echo 'DONE: r1'; echo 'REJECT: r2 it is a stub'; exit; }}; {APPROVES}");
    let stage = with_reviewer(Stage::repository(2, DILIGENT), &reviewer);

    stage.run("--batch 2", 0);

    assert_eq!(stage.batches(), ["r1 r2", "reviewer: r1 r2", "r2", "reviewer: r2"]);
    stage.assert_told(2, "good r2 of call 1");
    stage.assert_told(3, "it is a stub");
}

#[test]
fn a_reviewer_reads_only_green_changes_and_its_edits_are_dropped() {
    let stage =
        with_reviewer(Stage::repository(2, "botching r2"), &format!("botch r1 extra; mark r2; {APPROVES}"));
    stage.run("--batch 2 --max-attempts 1", 5);
    assert_eq!(stage.batches(), ["r1 r2", "reviewer: r1"]);
    stage.assert_landed("r1");
}

#[test]
fn with_several_jobs_a_rejected_change_never_reaches_the_checkout() {
    let reviewer = format!(r#"{APPROVES} | sed 's/DONE: r2/REJECT: r2 it is a stub/'; botch extra"#);
    let stage = with_reviewer(Stage::repository(3, DILIGENT), &reviewer);
    assert_eq!(stage.run("--jobs 2", 3).records("stuck"), "r2");
    stage.assert_landed("r1 r3");
}

#[test]
fn a_record_that_gets_no_verdict_is_to_confirm() {
    for reviewer in ["echo 'DONE: r1'", "echo 'DONE: r1'; exit 1"] {
        let stage = with_reviewer(Stage::repository(2, DILIGENT), reviewer);
        assert_eq!(stage.run("--batch 2", 3).records("toConfirm"), "r2");
        assert_eq!((stage.ticked().as_str(), stage.written().as_str()), ("r1", "r1 r2"));
    }
}

#[test]
fn with_review_the_agent_reviews_in_a_new_conversation_whose_cost_counts() {
    let stage = claude(1, "if grep -q REJECT ~/prompt$call; then say 'DONE: r1'; else finish r1; fi");
    assert_eq!(stage.run("--agent claude --review", 0)["costUsd"], 0.5);
    assert_eq!((stage.batches().len(), stage.resumed(2)), (2, None));
}

#[test]
fn a_change_that_needs_a_rejected_one_does_not_leave_the_tree_red() {
    let worker = "finish r1; write r2 'NEEDS r1'; tick r2";
    let stage =
        with_reviewer(Stage::repository(2, worker), "echo 'REJECT: r1 it is a stub'; echo 'DONE: r2'");
    stage.run("--batch 2 --max-attempts 1", 5);
    stage.assert_landed("");
}

#[test]
fn a_task_that_is_ticked_and_also_said_to_be_blocked_is_to_confirm() {
    for (words, doubted) in [("r1 needs an API key", "r1"), ("I have no API key", "r2")] {
        let stage = Stage::repository(2, &format!("finish $batch; echo 'BLOCKED: {words}'"));

        let night = stage.run("", 3);

        assert!(
            night.records("toConfirm") == doubted && night.reason("toConfirm").contains(words),
            "{night}"
        );
        assert_eq!(stage.written(), "r1 r2");
    }
}

#[test]
fn a_label_names_a_blocked_task_and_an_amount_does_not() {
    let queue =
        r#"[{"id": 1, "title": "T07 Users", "done": false}, {"id": 2, "title": "T08 Mail", "done": false}]"#;
    for (words, asked) in [("T08 needs a key", "2"), ("task 2 needs a key", "2"), ("I need 2 keys", "1")] {
        let stage = Stage::with_queue("tasks.json", queue, &format!("echo 'BLOCKED: {words}'")).in_git();
        assert_eq!(stage.run("--max-attempts 1", 5).records("asks"), asked, "{words}");
    }
}

#[test]
fn a_blocked_claim_is_still_in_doubt_after_it_has_waited_for_a_red_check() {
    let stage = Stage::repository(2, "finish $batch; has r2 || echo 'BLOCKED: r1 is only a stub'");
    stage.write("src/r2", "BAD\n");
    assert_eq!(stage.run("--batch 1", 3).records("toConfirm"), "r1");
}

#[test]
fn a_finished_task_that_a_reason_mentions_is_not_the_blocked_one() {
    let stage = Stage::repository(2, "finish r1; echo 'BLOCKED: the client of r1 needs a key for uploads'");
    assert_eq!(stage.run("", 3).records("asks"), "r2");
    stage.assert_landed("r1");
}

#[test]
fn a_title_of_one_word_names_a_blocked_task_only_where_a_name_would_stand() {
    for (words, asked) in [
        ("npm needs your login", "Publish it"),
        ("Login needs a key", "Login"),
        ("no key for login", "Login"),
    ] {
        let stage = Stage::with_queue(
            "TODO.md",
            "- [ ] Publish it\n- [ ] Login\n",
            &format!("echo 'BLOCKED: {words}'"),
        );
        assert_eq!(stage.in_git().run("--max-attempts 1", 5).records("asks"), asked, "{words}");
    }
}

#[test]
fn a_check_that_a_rejected_change_had_mended_is_not_given_up_on() {
    let worker = "case $call in 3 | 6) write old good ;; 5) write old BAD ;; esac; finish $batch";
    let reviewer = format!("first review && echo 'REJECT: r1 too long' || {{ {APPROVES}; }}");
    let stage = with_reviewer(Stage::repository(1, worker), &reviewer);
    stage.write("src/old", "BAD\n");
    stage.run("", 0);
}

#[test]
fn a_hint_for_a_task_that_is_under_way_says_that_it_comes_late() {
    let stage = Stage::repository(2, "touch ~/begun; await go; finish $batch");
    let run = stage.start("--batch 1");
    stage.await_note("begun");

    let replies = ["r1", "r2"].map(|task| stage.unstall(&format!("hint {task} 'Keep it short'")).ok().stdout);

    assert_eq!(replies.map(|reply| reply.contains("without your hint")), [true, false]);
    stage.note("go", "");
    run.ends_with(0);
}
