//! A long batch goes to an agent in parts, in one conversation.

use crate::stage::Stage;

const CLAUDE: &str = "--agent claude";

fn claude(size: usize, script: &str) -> Stage {
    Stage::repository(size, &format!("init; {script}\nsucceed 0.25"))
}

/// Returns each attempt's size, with `+` before one that resumed a conversation.
fn parts(stage: &Stage) -> String {
    let part = |(size, call)| format!("{}{size}", if stage.resumed(call).is_some() { "+" } else { "" });
    stage.batch_sizes().into_iter().zip(1..).map(part).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_conversation_goes_on_while_all_passes_up_to_the_ceiling() {
    let stage = claude(15, "finish $batch");

    assert_eq!(stage.run(CLAUDE, 0)["costUsd"], 1.0);

    assert_eq!(parts(&stage), "4 +4 +4 3");
    stage.assert_sound();
}

#[test]
fn a_botch_is_mended_before_the_next_part_which_gets_a_new_conversation() {
    let stage = claude(9, "if first try; then botching r2; else finish $batch; fi");
    stage.run(CLAUDE, 0);
    assert_eq!(parts(&stage), "4 +1 5");
}

#[test]
fn an_agent_that_stops_after_each_task_goes_on_up_to_the_ceiling() {
    let stage = claude(5, "finish ${batch%% *}");
    stage.run("--agent claude --max-batch 4", 0);
    assert_eq!(parts(&stage), "4 +3 +2 +1 1");
}

#[test]
fn an_agent_that_leaves_its_ticks_to_the_end_gets_one_task_at_a_time() {
    let stage = claude(7, "test $call = 2 || work $batch; tick $batch");
    stage.run(CLAUDE, 0);
    assert_eq!(parts(&stage), "4 4 +1 +1 +1");
}

#[test]
fn one_late_tick_among_timely_ones_changes_nothing() {
    let stage =
        claude(12, "case $call in 2) work $batch; tick $batch ;; 3) tick $batch ;; *) finish $batch ;; esac");
    stage.run(CLAUDE, 0);
    assert_eq!(parts(&stage), "4 +4 4 +4");
}

#[test]
fn a_providers_error_costs_the_conversation_no_room() {
    let stage = claude(7, "first try && { finish r1; fail 529 Overloaded; }; finish $batch");
    stage.run("--agent claude --backoff 10ms", 0);
    assert_eq!(parts(&stage), "4 +3 +3");
}

#[test]
fn another_run_starts_a_conversation_of_its_own() {
    let stage = claude(7, "finish $batch");
    stage.run("--agent claude --max-attempts 1", 5);
    stage.run(CLAUDE, 0);
    assert_eq!(parts(&stage), "4 3");
}

/// A queue of `r1` to `r{size}`, each of which waits for the one before.
fn chain(size: usize, script: &str) -> Stage {
    let task = |n| {
        format!(
            "- id: r{n}\n  status: open\n  dependencies: [{}]\n",
            if n > 1 { format!("r{}", n - 1) } else { String::new() }
        )
    };
    let done = r#"done_() { work $1; claim $1 edit "/id: $1\$/{n;s/open/done/;}" tasks.yaml; }"#;
    let worker = format!("init; {done}; {script}\nsucceed");
    Stage::with_queue("tasks.yaml", &(1..=size).map(task).collect::<String>(), &worker).in_git()
}

#[test]
fn tasks_that_wait_for_each_other_share_a_conversation() {
    let stage = chain(4, "done_ $batch");
    stage.run("--agent claude --max-batch 3", 0);
    assert_eq!(parts(&stage), "1 +1 +1 1");
}

#[test]
fn no_conversation_is_given_more_than_one_had_finished_when_it_ran_out() {
    let full = r#"echo >> ~/$session; test $(wc -l < ~/$session) -le 2 || fail 400 'Prompt is too long'"#;
    let stage = chain(5, &format!("{full}; done_ $batch"));
    stage.run(CLAUDE, 0);
    assert_eq!(parts(&stage), "1 +1 +1 1 +1 1");
}

#[test]
fn a_fixed_batch_and_one_that_cannot_be_resumed_stay_whole() {
    for flags in ["--agent claude --batch 7", "--agent claude --fresh", ""] {
        let stage = claude(7, "finish $batch");
        stage.run(flags, 0);
        assert_eq!(parts(&stage), "7");
    }
}

#[test]
fn while_the_check_fails_a_batch_is_whole() {
    let stage = claude(14, "finish $batch");
    stage.write("src/old", "NEEDS r14\n");
    stage.run(CLAUDE, 0);
    assert_eq!(parts(&stage), "12 2");
}
