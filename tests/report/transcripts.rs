//! What `import` and `report` make of each agent's transcript.

use serde_json::{Value, json};
use unstall::Time;

use crate::common::Project;
use crate::{fixture, phases};

fn report_on(transcript: &str) -> Value {
    Project::new().pipe(&["report", "--json", "-"], transcript).json()
}

fn import(transcript: &str, flags: &[&str]) -> Vec<Value> {
    let events = Project::new().pipe(&[&["import", "-"], flags].concat(), transcript).ok().stdout;
    events.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Returns a line of Claude's, at this many seconds past ten.
fn claude(second: u32, kind: &str, content: Value) -> String {
    let at = Time::from_micros((1_772_359_200 + i64::from(second)) * 1_000_000);
    json!({"type": kind, "sessionId": "c", "timestamp": at, "message": {"content": content}}).to_string()
        + "\n"
}

fn call(second: u32, id: &str, name: &str) -> String {
    claude(second, "assistant", json!([{"type": "tool_use", "id": id, "name": name}]))
}

fn result(second: u32, id: &str) -> String {
    claude(second, "user", json!([{"type": "tool_result", "tool_use_id": id}]))
}

fn prompt(second: u32) -> String {
    claude(second, "user", "go".into())
}

fn answer(second: u32) -> String {
    claude(second, "assistant", json!([{"type": "text", "text": "done"}]))
}

#[test]
fn claude_shows_its_waits_and_a_persons_time_is_left_out() {
    insta::assert_snapshot!(Project::new().pipe(&["report", "-"], fixture("claude")));
}

#[test]
fn codex_polls_count_as_their_build_and_its_waits_are_unknown() {
    insta::assert_snapshot!(Project::new().pipe(&["report", "-"], fixture("codex")));
}

#[test]
fn geminis_repeated_messages_count_once() {
    let report = report_on(&fixture("gemini"));
    assert_eq!(phases(&report), "builds 8.0, firstActivityWait 3.0, otherDecision 2.0");
    assert_eq!(report["tokens"], json!({"input": 500, "cached": 100, "output": 15}));
    assert_eq!(report["hiddenWaits"], json!([{"agent": "gemini", "which": "all", "attempts": 1}]));
}

#[test]
fn several_projects_are_split_and_the_losses_come_last() {
    let project = Project::new();
    let in_folder = |line: String, folder| line.replacen('{', &format!("{{\"cwd\":{},", json!(folder)), 1);
    // The agent's shell has moved on by the second prompt.
    let (first, second) = (in_folder(prompt(0), r"C:\work\blog"), in_folder(prompt(50), r"C:\work\blog\src"));
    project.write("claude.jsonl", [first, answer(10), second, answer(55)].concat());
    for agent in ["codex", "gemini"] {
        project.write(&format!("{agent}.jsonl"), fixture(agent));
    }
    insta::assert_snapshot!(project.run(&["report", "."]));
}

#[test]
fn a_usage_limit_is_a_wait_until_its_reset() {
    let events = import(&fixture("claude"), &[]);
    let [.., wait, stop] = &events[..] else { panic!("too few events") };
    // From 10:30:01 UTC to one o'clock in Paris.
    assert_eq!((&wait["type"], &wait["seconds"]), (&"providerWait".into(), &5399.0.into()));
    assert_eq!(stop["outcome"], "providerError");
}

#[test]
fn no_prompt_or_file_content_goes_into_events() {
    for agent in ["claude", "codex", "gemini"] {
        let events = Value::from(import(&fixture(agent), &[])).to_string();
        assert!(events.contains("handoff") && !events.contains("SECRET"), "{events}");
    }
}

#[test]
fn attempts_are_on_the_records_given_or_else_on_the_conversation() {
    assert_eq!(import(&fixture("codex"), &[])[0]["records"], json!(["x1"]));
    assert_eq!(
        import(&fixture("codex"), &["--record", "a", "--record", "b"])[0]["records"],
        json!(["a", "b"])
    );
}

#[test]
fn importing_twice_changes_nothing() {
    let project = Project::new();
    for name in ["first.jsonl", "renamed.jsonl"] {
        project.write(name, fixture("claude"));
        project.pipe(&["append"], project.run(&["import", name]).ok().stdout).ok();
        assert_eq!(project.json(&["report"]), report_on(&fixture("claude")));
    }
    project.run(&["verify"]).ok();
}

#[test]
fn a_turn_that_is_still_running_is_completed_by_the_next_import() {
    let minute_ago = Time::now() - std::time::Duration::from_mins(1);
    let whole = fixture("codex").replace("2026-03-01T10:00", &minute_ago.to_string()[..16]);
    let half: String = whole.split_inclusive('\n').take(9).collect();
    let project = Project::new();
    for (transcript, outcomes) in [(&half, json!({"open": 1})), (&whole, json!({"budgetExceeded": 1}))] {
        project.pipe(&["append"], project.pipe(&["import", "-"], transcript).ok().stdout).ok();
        assert_eq!(project.json(&["report"])["outcomes"], outcomes);
    }
    assert_eq!(project.json(&["report"]), report_on(&whole));
}

#[test]
fn waiting_for_approval_is_not_work() {
    let report = report_on(&[prompt(0), call(2, "e", "Edit"), result(300, "e"), answer(303)].concat());
    assert_eq!(phases(&report), "otherDecision 3.0, firstActivityWait 2.0");
    assert_eq!(report["outcomes"], json!({"done": 1}));

    // Codex says how long the command itself took.
    let report = report_on(&fixture("codex").replace("Wall time: 20.0", "Wall time: 1.0"));
    assert_eq!(report["totalSeconds"], 26.0);
}

#[test]
fn a_command_that_outlasts_its_timeout_was_waiting_for_approval() {
    let transcript = [prompt(0), call(0, "b", "Bash"), result(900, "b"), answer(900)].concat();
    for (entrypoint, seconds) in [("cli", 120.0), ("sdk-cli", 900.0)] {
        let marked =
            transcript.replace("\"sessionId\"", &format!("\"entrypoint\":\"{entrypoint}\",\"sessionId\""));
        assert_eq!(report_on(&marked)["totalSeconds"], seconds);
    }
}

#[test]
fn hours_of_silence_are_not_work() {
    let report = report_on(&[prompt(0), call(2, "b", "Bash"), result(30_000, "b"), answer(30_003)].concat());
    assert_eq!(report["totalSeconds"], 5.0);
}

#[test]
fn a_result_may_be_written_before_its_call() {
    let report = report_on(&[prompt(0), result(2, "r"), call(2, "r", "Read"), answer(60)].concat());
    assert_eq!(phases(&report), "postReadInterval 58.0, firstActivityWait 2.0");
}

#[test]
fn a_turn_that_breaks_off_keeps_its_time_until_then() {
    let report =
        report_on(&[prompt(0), call(2, "b", "Bash"), result(12, "b"), prompt(900), answer(901)].concat());
    assert_eq!((&report["totalSeconds"], &report["resumed"]), (&13.0.into(), &1.into()));
    assert_eq!(report["outcomes"], json!({"done": 1, "interrupted": 1}));
}

#[test]
fn a_fork_does_not_count_its_parents_turns() {
    let (older, fork, newer) =
        ["0191", "0192", "0193"].map(|time| format!("{time}0000-0000-7000-8000-000000000000")).into();
    let header = json!({"timestamp": "2026-03-01T10:00:00Z", "type": "session_meta", "payload": {"id": fork, "forked_from_id": "x1"}});
    let copied: String = fixture("codex").replace("turn1", &older).split_inclusive('\n').take(4).collect();
    let own: String = fixture("codex").replace("turn1", &newer).split_inclusive('\n').skip(1).collect();
    let events = import(&format!("{header}\n{copied}{own}"), &[]);
    let handoffs: Vec<_> = events.iter().filter(|event| event["type"] == "handoff").collect();
    assert_eq!(handoffs.iter().map(|event| &event["records"][0]).collect::<Vec<_>>(), [&fork]);
}
