//! What the real clients printed against a scripted model, with bulky fields cut.
//!
//! In `captures/`, an object is a line of stdout and a string is a line of stderr. The clients were Codex
//! 0.177.4, Claude Code 2.1.358, Gemini CLI 0.72.0 and opencode 1.19.5.

use std::path::Path;
use std::time::Duration;

use unstall_agents::{Activity, Agent, Exit, Finish, Statement, Stream, question, statements};
use unstall_events::{Outcome, Price, Time, Tokens, Usage};

/// Shortly before the captures were made, so that the resets in them lie ahead.
fn start() -> Time {
    "2027-01-02T06:00:00Z".parse().unwrap()
}

fn stream(name: &str, resumed: Option<&Usage>) -> Stream {
    let agent: Agent = name.split('-').next().unwrap().parse().unwrap();
    Stream::new(agent, start(), resumed).in_folder("/project")
}

/// Plays a capture at a line a second, and calls `after` with each line.
fn play_on(mut stream: Stream, name: &str, mut after: impl FnMut(&str, Time, &Stream)) -> Stream {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/captures/{name}.jsonl"));
    for (line, second) in std::fs::read_to_string(path).unwrap().lines().zip(1..) {
        let at = start() + Duration::from_secs(second);
        match serde_json::from_str::<String>(line) {
            Ok(text) => stream.stderr(at, text.as_bytes()),
            Err(_) => stream.stdout(at, line.as_bytes()),
        }
        after(line, at, &stream);
    }
    stream
}

fn play(name: &str) -> Stream {
    play_on(stream(name, None), name, |_, _, _| {})
}

fn end(stream: Stream, exit: Exit) -> Finish {
    stream.finish(start() + Duration::from_mins(1), exit)
}

#[test]
fn each_agent_shows_a_denial_in_its_own_way() {
    for (name, expected) in [
        ("claude-denied", Some(("Write", true))),
        ("claude-edits-only", Some(("Bash(make test)", false))),
        ("claude-first-turn", None),
        ("codex-denied", Some(("its sandbox cannot write", true))),
        ("codex-read-only", Some(("its sandbox cannot write", true))),
        ("codex-broken-sandbox", Some(("its sandbox cannot start", true))),
        ("codex-unapproved-command", Some(("shell(touch b.txt)", false))),
        ("codex-allowed", None),
        ("gemini-denied", Some(("write_file", true))),
        ("gemini-edits-only", Some(("run_shell_command(touch b.txt)", false))),
        ("gemini-one-command-denied", Some(("run_shell_command(touch b.txt)", false))),
        ("opencode-rejected", Some(("write", true))),
        ("opencode-denied", Some(("write", true))),
        ("opencode-outside-folder", Some(("read(/elsewhere/show)", false))),
        ("opencode-allowed", None),
    ] {
        let Finish { outcome, denial, .. } = end(play(name), Exit::Code(0));
        let found = denial.as_ref().map(|denial| (denial.what.as_str(), denial.is_editing));
        assert_eq!((outcome, found), (Outcome::Done, expected), "{name}");
        let options_are_no_help = name.starts_with("opencode") || name == "codex-broken-sandbox";
        assert!(denial.is_none_or(|denial| denial.remedy.is_some() == options_are_no_help), "{name}");
    }
}

#[test]
fn gemini_does_not_start_in_a_folder_that_it_does_not_trust() {
    let finish = end(play("gemini-untrusted"), Exit::Code(55));
    assert_eq!((finish.outcome, finish.denial.unwrap().is_editing), (Outcome::EnvironmentError, true));
    assert!(finish.error.unwrap().starts_with("Gemini CLI is not running in a trusted directory"));
}

#[test]
fn only_the_agents_own_words_are_heard() {
    for agent in Agent::ALL {
        let mut stream = play(&format!("{agent}-question"));
        let activity = stream.take_activity();
        let last = end(stream, Exit::Code(0)).last_message.unwrap();
        let expected = [
            Activity::Said("Let me look.".into()),
            Activity::Did("$ echo 'BLOCKED: only a tool says this'".into()),
            Activity::Said(last.clone()),
        ];
        assert_eq!(activity, expected, "{agent}");
        assert_eq!(statements(&last, ""), [Statement::Note("the exporter lives in src/export.rs".into())]);
        assert_eq!(question(&last), Some("Should it write CSV or JSON?"));
    }
}

#[test]
fn an_edit_reads_the_same_for_every_agent() {
    for name in ["claude-edits-only", "codex-allowed", "gemini-edits-only", "opencode-allowed"] {
        assert_eq!(play(name).take_activity()[1], Activity::Did("Edit a.txt".into()), "{name}");
    }
}

#[test]
fn words_before_a_tool_call_are_no_last_message() {
    assert_eq!(end(play("opencode-rejected"), Exit::Code(0)).last_message, None);
}

#[test]
fn a_result_is_not_final_while_a_background_command_runs() {
    let name = "claude-background-command";
    let mut results = Vec::new();
    let stream = play_on(stream(name, None), name, |line, _, stream| {
        if stream.has_result() || line.contains(r#""type":"result""#) {
            results.push((stream.has_result(), stream.tool_is_open()));
        }
    });
    assert_eq!(results, [(false, true), (true, false)]);
    let finish = end(stream, Exit::Code(0));
    assert_eq!((finish.cost_usd, finish.usage.tokens.unwrap().input), (Some(0.009), 3000));
}

#[test]
fn a_subagent_works_and_spends_but_does_not_speak() {
    let name = "claude-background-subagent";
    let mut subagent_lines = 0;
    let mut stream = play_on(stream(name, None), name, |line, at, stream| {
        if line.contains(r#""parent_tool_use_id":"toolu"#) {
            subagent_lines += 1;
            assert_eq!((stream.last_work(), stream.tool_is_open()), (Some(at), true));
        }
    });
    assert_eq!(subagent_lines, 6);
    let mut said = stream.take_activity();
    said.retain(|activity| matches!(activity, Activity::Said(_)));
    assert_eq!(said, ["Waiting for the subagent.", "All done."].map(|text| Activity::Said(text.into())));
    assert_eq!((stream.cost_usd(), stream.tokens().unwrap().input), (Some(0.018), 6000));
}

#[test]
fn only_a_limit_that_passes_is_waited_for() {
    use Outcome::{EnvironmentError, Failed, ProviderError};
    for (name, outcome, has_reset, words) in [
        ("claude-overage", ProviderError, false, "500"),
        ("claude-spend-limit", EnvironmentError, false, "spend limit"),
        ("claude-spend-limit-that-resets", ProviderError, true, "spend limit"),
        ("codex-spend-cap", EnvironmentError, false, "spend cap"),
        ("gemini-token-quota", ProviderError, true, "input_token_count"),
        ("gemini-empty-reply", Failed, false, "empty response"),
    ] {
        let finish = end(play(name), Exit::Code(1));
        assert_eq!((finish.outcome, finish.resets_at.is_some()), (outcome, has_reset), "{name}");
        assert!(finish.error.unwrap().contains(words), "{name}");
    }
}

#[test]
fn the_stream_tells_who_pays() {
    for (name, billing) in [
        ("claude-question", Some("the API key in ANTHROPIC_API_KEY")),
        ("claude-first-turn", Some("your subscription")),
        ("claude-overage", Some("your subscription's paid extra usage")),
        ("codex-allowed", None),
    ] {
        assert_eq!(play(name).billing(), billing, "{name}");
    }
}

#[test]
fn a_killed_turn_is_estimated_and_not_paid_for_twice() {
    let first = end(play("claude-first-turn"), Exit::Code(0));
    let (model, tokens) = (first.usage.model.clone().unwrap(), first.usage.tokens.unwrap());
    let prices = [
        Price { model: "another".into(), cost_usd: 9.0, tokens },
        Price { model, cost_usd: first.cost_usd.unwrap(), tokens },
    ];
    let next = |name, before: &Finish, exit| {
        end(play_on(stream(name, Some(&before.usage)).priced(&prices), name, |_, _, _| {}), exit)
    };
    let second = next("claude-resumed-over-budget", &first, Exit::Code(1));
    let killed = next("claude-resumed-and-killed", &second, Exit::Killed(Outcome::Interrupted));
    let last = next("claude-resumed-after-kill", &killed, Exit::Code(0));

    assert_eq!((second.outcome, second.cost_usd), (Outcome::BudgetExceeded, Some(0.012)));
    assert!(matches!(killed.usage.tokens, Some(Tokens { input: 2000, output: 3.., .. })));
    // The client's own total says that it cost $0.006, and all four $0.033.
    assert!((0.004..0.006).contains(&killed.cost_usd.unwrap()));
    let all = [&first, &second, &killed, &last];
    assert_eq!(all.map(|finish| finish.usage.is_estimate), [false, false, true, false]);
    assert!((all.iter().flat_map(|finish| finish.cost_usd).sum::<f64>() - 0.033).abs() < 1e-8);
}

#[test]
fn without_a_price_a_killed_turn_has_tokens_and_no_cost() {
    let finish = end(play("claude-resumed-and-killed"), Exit::Killed(Outcome::BudgetExceeded));
    assert_eq!((finish.cost_usd, finish.usage.is_estimate), (None, false));
    assert_eq!(finish.usage.tokens.unwrap().input, 2000);
}
