//! Live streams, told as stories: lines with their times, and what they add up to.

use std::time::Duration;

use serde_json::{Value, json};
use unstall_agents::{Activity, Agent, Exit, Finish, Phase, Stream, TimeZone};
use unstall_events::{Kind, Outcome, Time, Tokens, Usage};

/// 2026-03-01 at ten, UTC.
const START_SECONDS: u64 = 1_772_359_200;

fn at(second: u64) -> Time {
    Time::from_micros(0) + Duration::from_secs(START_SECONDS + second)
}

/// Plays JSON on stdout, and plain strings on stderr.
fn play_on(mut stream: Stream, lines: &[(u64, Value)]) -> Stream {
    for (second, line) in lines {
        match line {
            Value::String(text) => stream.stderr(at(*second), text.as_bytes()),
            json => stream.stdout(at(*second), json.to_string().as_bytes()),
        }
    }
    stream
}

fn play(agent: Agent, lines: &[(u64, Value)]) -> Stream {
    play_on(Stream::new(agent, at(0), None).in_zone(TimeZone::get("Asia/Tokyo").unwrap()), lines)
}

/// Returns the events as `second phase` and `from-to wait`.
fn story(finish: &Finish) -> String {
    let second = |time: Time| time.since(at(0)).as_secs();
    let words = finish.events.iter().map(|event| match &event.kind {
        Kind::Phase { name } => format!("{} {name}", second(event.at)),
        Kind::ProviderWait { wait, .. } => {
            let (from, to) = wait.span(event.at);
            format!("{}-{} wait", second(from), second(to))
        }
        other => panic!("unexpected {other:?}"),
    });
    words.skip(1).collect::<Vec<_>>().join(", ")
}

fn codex_command(edge: &str, command: &str) -> Value {
    let item = json!({"id": command, "type": "command_execution", "command": command, "aggregated_output": "Reconnecting... 1/5 (429)"});
    json!({"type": format!("item.{edge}"), "item": item})
}

fn codex_says(text: &str) -> Value {
    json!({"type": "item.completed", "item": {"id": "m", "type": "agent_message", "text": text}})
}

fn codex_error(message: &str) -> Value {
    json!({"type": "error", "message": message})
}

fn claude_retry(delay_ms: u64, status: u16) -> Value {
    json!({"type": "system", "subtype": "api_retry", "retry_delay_ms": delay_ms, "error_status": status})
}

#[test]
fn tool_calls_give_the_phases_and_prose_gives_no_wait() {
    let mut stream = play(
        Agent::Codex,
        &[
            (1, json!({"type": "thread.started", "thread_id": "t1"})),
            (3, codex_says("You’ve hit your usage limit. Try again in 60s.")),
            (5, codex_command("started", "cat x")),
            (6, codex_command("completed", "cat x")),
            (9, codex_command("started", "make")),
        ],
    );
    assert_eq!(
        (stream.phase(), stream.tool_is_open(), stream.conversation()),
        (Phase::Build, true, Some("t1"))
    );
    stream =
        play_on(stream, &[(20, codex_command("completed", "make")), (22, json!({"type": "turn.completed"}))]);
    assert!(stream.has_result() && !stream.tool_is_open());

    // It hangs after its result.
    let finish = stream.finish(at(99), Exit::Killed(Outcome::Idle));
    assert_eq!(finish.outcome, Outcome::Done);
    assert_eq!(
        story(&finish),
        "3 initialDecision, 5 sourceReadCommands, 6 postReadInterval, 9 builds, 20 otherDecision"
    );
}

#[test]
fn a_server_left_running_stops_naming_the_phase() {
    let stream = play(
        Agent::Codex,
        &[
            (1, codex_command("started", "serve")),
            (11, codex_command("started", "curl")),
            (12, codex_command("completed", "curl")),
            (14, codex_says("It answers.")),
        ],
    );
    assert_eq!((stream.phase(), stream.tool_is_open()), (Phase::OtherDecision, true));
}

#[test]
fn a_wait_of_unknown_length_lasts_until_just_before_the_answer() {
    let retry = codex_error("Reconnecting... 1/5 (exceeded retry limit, last status: 429)");
    let stream = play(Agent::Codex, &[(2, retry.clone()), (7, retry)]);
    assert_eq!((stream.waited(at(10)).as_secs(), stream.waiting(at(10)).unwrap().until), (8, None));
    let stream = play_on(stream, &[(20, codex_says("Hello"))]);
    assert_eq!((stream.waited(at(60)).as_secs(), stream.waiting(at(60))), (17, None));
    assert_eq!(story(&stream.finish(at(21), Exit::Code(0))), "2-7 wait, 7-19 wait, 20 initialDecision");
}

#[test]
fn a_countdown_is_not_summed() {
    let stream =
        play(Agent::Claude, &[(0, claude_retry(7_200_000, 429)), (30, claude_retry(7_170_000, 429))]);
    assert_eq!((stream.waited(at(40)).as_secs(), stream.quiet_since()), (40, at(7200)));
    let finish = stream.finish(at(40), Exit::Code(143));
    assert_eq!((finish.outcome, finish.resets_at), (Outcome::ProviderError, Some(at(7200))));
}

#[test]
fn silence_after_an_announced_wait_is_idleness() {
    let finish =
        play(Agent::Claude, &[(1, claude_retry(5000, 529))]).finish(at(600), Exit::Killed(Outcome::Idle));
    assert_eq!((finish.outcome, story(&finish)), (Outcome::Idle, "1-6 wait".into()));
}

#[test]
fn idleness_starts_at_the_last_output() {
    let stream = play(Agent::Codex, &[(1, codex_says("One")), (50, codex_says("Two"))]);
    assert_eq!(
        story(&stream.finish(at(650), Exit::Killed(Outcome::Idle))),
        "1 initialDecision, 50 initialDecision"
    );
}

#[test]
fn a_reset_with_no_zone_is_on_the_agents_clock() {
    let failed = json!({"type": "turn.failed", "error": {"message": "You’ve hit your usage limit. Try again at 8:30 PM."}});
    let finish = play(Agent::Codex, &[(1, failed)]).finish(at(2), Exit::Code(1));
    assert_eq!((finish.outcome, finish.resets_at), (Outcome::ProviderError, Some(at(5400))));
}

#[test]
fn claudes_result_can_be_a_success_and_an_error() {
    for (text, status, outcome) in [
        ("API Error: Overloaded", 529, Outcome::ProviderError),
        ("Invalid API key", 401, Outcome::EnvironmentError),
        ("Credit balance is too low", 400, Outcome::EnvironmentError),
        ("Prompt is too long", 400, Outcome::BudgetExceeded),
    ] {
        let result = json!({"is_error": true, "subtype": "success", "result": text, "api_error_status": status, "type": "result"});
        let finish = play(Agent::Claude, &[(1, result)]).finish(at(1), Exit::Code(1));
        assert_eq!((finish.outcome, finish.error.as_deref()), (outcome, Some(text)));
    }
}

#[test]
fn only_a_rejected_limit_has_a_reset() {
    for (status, expected) in [("allowed", None), ("rejected", Some(at(900)))] {
        let limit = json!({"type": "rate_limit_event", "rate_limit_info": {"status": status, "resetsAt": START_SECONDS + 900}});
        let result =
            json!({"type": "result", "subtype": "success", "is_error": true, "api_error_status": 429});
        assert_eq!(
            play(Agent::Claude, &[(1, limit), (2, result)]).finish(at(2), Exit::Code(1)).resets_at,
            expected
        );
    }
}

#[test]
fn a_resumed_attempt_pays_only_for_itself() {
    let claude = |total: f64| json!({"type": "result", "subtype": "success", "total_cost_usd": total});
    let codex = |total: u64| json!({"type": "turn.completed", "usage": {"input_tokens": total}});
    let second_attempt = |agent, first: Value, second: Value| {
        let usage = play(agent, &[(1, first)]).finish(at(1), Exit::Code(0)).usage;
        play_on(Stream::new(agent, at(2), Some(&usage)), &[(3, second)]).finish(at(3), Exit::Code(0))
    };
    assert_eq!(second_attempt(Agent::Claude, claude(0.1), claude(0.3)).cost_usd, Some(0.2));
    let usage = second_attempt(Agent::Codex, codex(100), codex(130)).usage;
    assert_eq!((usage.resumed, usage.tokens), (true, Some(Tokens { input: 30, ..Tokens::default() })));
}

#[test]
fn a_count_that_codex_leaves_out_repeats_no_earlier_turn() {
    let turn = |before: Option<&Usage>, [input, cached, output]: [Option<u64>; 3]| {
        let usage = json!({"input_tokens": input, "cached_input_tokens": cached, "output_tokens": output});
        let line = json!({"type": "turn.completed", "usage": usage});
        play_on(Stream::new(Agent::Codex, at(0), before), &[(1, line)]).finish(at(1), Exit::Code(0)).usage
    };
    let first = turn(None, [100, 50, 10].map(Some));
    let second = turn(Some(&first), [Some(130), None, Some(12)]);
    assert_eq!(second.tokens, Some(Tokens { input: 30, cached: 0, output: 2 }));
    let third = turn(Some(&second), [150, 90, 13].map(Some));
    assert_eq!(third.tokens, Some(Tokens { input: 20, cached: 40, output: 1 }));
    let restarted = turn(Some(&third), [40, 0, 5].map(Some));
    assert_eq!(restarted.tokens, Some(Tokens { input: 40, cached: 0, output: 5 }));
}

#[test]
fn hidden_reasoning_counts_in_a_killed_turn() {
    let content = json!([{"type": "thinking", "thinking": "", "signature": "s".repeat(2500)}]);
    let line = json!({"type": "assistant", "message": {"id": "m", "content": content, "usage": {}}});
    assert_eq!(play(Agent::Claude, &[(1, line)]).tokens().unwrap().output, 1000);
}

#[test]
fn geminis_retries_are_on_stderr() {
    let stream = play(
        Agent::Gemini,
        &[
            (1, "Warning: 256-color support not detected.".into()),
            (2, "Attempt 1 failed: You exceeded your current quota.".into()),
            (2, "Suggested retry after 5s.. Retrying after 5000ms...".into()),
            (9, json!({"type": "message", "role": "assistant", "content": "Attempt 2 failed"})),
            (9, json!({"type": "result", "status": "success"})),
        ],
    );
    let finish = stream.finish(at(9), Exit::Code(0));
    assert_eq!((finish.outcome, story(&finish)), (Outcome::Done, "2-7 wait, 9 initialDecision".into()));
}

#[test]
fn geminis_quota_passes_whatever_its_advice_on_logins() {
    let message = "[API Error: You exceeded your current quota.\nSuggested retry after 7000s.]\nTry another /auth method";
    let result = json!({"type": "result", "status": "error", "error": {"message": message}});
    let finish = play(Agent::Gemini, &[(1, result)]).finish(at(1), Exit::Code(173));
    assert_eq!((finish.outcome, finish.resets_at), (Outcome::ProviderError, Some(at(7001))));
}

#[test]
fn an_empty_reply_is_no_success() {
    let stream = play(
        Agent::Gemini,
        &[
            (1, json!({"type": "tool_use", "tool_id": "r", "tool_name": "read_file"})),
            (2, json!({"type": "tool_result", "tool_id": "r"})),
            (3, json!({"type": "result", "status": "success"})),
        ],
    );
    assert_eq!(stream.finish(at(3), Exit::Code(0)).outcome, Outcome::Failed);
}

#[test]
fn a_missing_login_on_stderr_counts_only_if_the_agent_then_fails() {
    for (code, outcome) in [(41, Outcome::EnvironmentError), (0, Outcome::Done)] {
        let stream = play(Agent::Gemini, &[(1, "Please set an Auth method in your settings.json".into())]);
        assert_eq!(stream.finish(at(1), Exit::Code(code)).outcome, outcome);
    }
}

#[test]
fn opencode_tells_of_a_build_afterwards() {
    let logged = |small| {
        format!("timestamp=x level=ERROR message=\"stream error\" small={small} error.error=\"Overloaded\"")
    };
    let stream = play(
        Agent::Opencode,
        &[
            (1, logged(true).into()),
            (2, logged(false).into()),
            (10, json!({"type": "step_start", "sessionID": "ses_1"})),
        ],
    );
    assert!(stream.tool_is_open());
    // Its clock is not the caller's.
    let state = json!({"input": {"command": "make"}, "time": {"start": 11_000, "end": 49_000}});
    let stream = play_on(
        stream,
        &[
            (50, json!({"type": "tool_use", "timestamp": 50_000, "part": {"tool": "bash", "state": state}})),
            (50, json!({"type": "step_finish", "part": {"id": "a", "reason": "tool-calls", "cost": 0.25}})),
            (52, json!({"type": "step_finish", "part": {"id": "b", "reason": "stop", "cost": 0.5}})),
        ],
    );
    let finish = stream.finish(at(52), Exit::Code(0));
    assert_eq!(story(&finish), "2-9 wait, 10 initialDecision, 11 builds, 49 otherDecision");
    assert_eq!(finish.cost_usd, Some(0.75));
}

#[test]
fn opencodes_log_says_why_its_own_server_failed() {
    let data = json!({"message": "Unexpected server error. Check server logs for details.", "ref": "err_1"});
    let result = json!({"type": "error", "error": {"name": "UnknownError", "data": data}});
    for (error, outcome) in [
        ("ProviderModelNotFoundError: Model not found: anthropic/old", Outcome::EnvironmentError),
        ("SqlError: database is locked", Outcome::ProviderError),
    ] {
        let logged =
            format!("timestamp=x level=ERROR message=failed ref=err_1 error={error:?} cause=\"at f\"");
        let mut lines = [(1, logged.into()), (1, result.clone())];
        // The two pipes are read in either order.
        for _ in 0..2 {
            let finish = play(Agent::Opencode, &lines).finish(at(2), Exit::Code(1));
            assert_eq!((finish.outcome, finish.error.as_deref()), (outcome, Some(error)));
            lines.reverse();
        }
    }
}

#[test]
fn credentials_in_an_error_are_masked() {
    let key = format!("sk-proj-{}", "a1B2c3D4".repeat(6));
    let error = codex_error(&format!(
        "Reconnecting... 1/5 (unexpected status 401: Incorrect API key provided: {key})"
    ));
    let finish = play(Agent::Codex, &[(1, error)]).finish(at(5), Exit::Code(1));
    assert_eq!(finish.outcome, Outcome::EnvironmentError);
    assert!(!format!("{finish:?}").contains(&key));
}

#[test]
fn a_conversations_id_cannot_be_an_option() {
    let stream = play(Agent::Codex, &[(1, json!({"type": "thread.started", "thread_id": "--yolo"}))]);
    assert_eq!(stream.conversation(), None);
}

#[test]
fn a_model_that_has_no_way_to_write_may_only_say_so() {
    for (message, is_denied) in [
        ("I couldn't apply the fix because the workspace is read-only.", true),
        ("BLOCKED: the read-only sandbox prevents edits", true),
        ("I do not have a tool to write or edit files in this session.", true),
        ("I am unable to go on: the `write_file` tool is not available.", true),
        ("The sandbox is read-only by design, as the task asks.", false),
        ("BLOCKED: the database user is read-only, so I cannot migrate", false),
        ("I can't find the tool to create invoices.", false),
    ] {
        let finish = play(Agent::Codex, &[(1, codex_says(message))]).finish(at(2), Exit::Code(0));
        assert_eq!(finish.denial.is_some_and(|denial| denial.is_editing), is_denied, "{message}");
    }
}

#[test]
fn activity_is_bounded_and_safe_to_show() {
    let key = format!("sk-proj-{}", "a1B2c3D4".repeat(6));
    let message = format!("{}\u{1b}[2J {key}\nDONE: a", "é ".repeat(100_000));
    let command = format!("curl {key}\n\u{7}{}", "é".repeat(1000));
    let lines = [(1, codex_says(&message)), (2, codex_command("started", &command))];
    let [Activity::Said(said), Activity::Did(did)] = &play(Agent::Codex, &lines).take_activity()[..] else {
        panic!("one message and one call are expected");
    };
    assert!(said.len() <= 64 << 10 && said.ends_with("\nDONE: a") && !said.contains("[2J"));
    assert!(did.len() < 130 && did.starts_with("$ curl ") && !did.contains(char::is_control));
    assert!(!said.contains(&key) && !did.contains(&key));
}

#[test]
fn a_limits_reset_does_not_apply_to_another_error() {
    let limit = json!({"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": START_SECONDS + 900}});
    let result = json!({"type": "result", "subtype": "success", "is_error": true, "api_error_status": 500});
    assert_eq!(play(Agent::Claude, &[(1, limit), (2, result)]).finish(at(2), Exit::Code(1)).resets_at, None);
}
