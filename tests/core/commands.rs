//! What the commands show, where they look for things, and how they exit.

use std::fs;

use insta::assert_snapshot;
use serde_json::json;

use crate::common::{Project, UNSTALL, repository};

fn incident() -> Project {
    let project = Project::new();
    fs::copy(repository("examples/techdraw/events.jsonl"), project.log_path()).unwrap();
    project
}

/// Returns a project with the log that the first release wrote.
fn first_release() -> Project {
    let project = Project::new();
    fs::copy(repository("tests/fixtures/format-1.jsonl"), project.log_path()).unwrap();
    project
}

#[test]
fn replay_shows_the_incident_and_writes_nothing() {
    let project = incident();
    assert_snapshot!(project.run(&["replay"]));
    assert_eq!(fs::read_dir(project.path(".unstall")).unwrap().count(), 1);
}

#[test]
fn replay_under_other_settings_shows_what_would_have_changed() {
    assert_snapshot!(incident().run(&["replay", "--stall-seconds", "600"]));
}

#[test]
fn replay_can_be_narrowed() {
    let project = incident();
    let shown =
        |args: &[&str]| project.run(&[&["replay", "--json"], args].concat()).ok().stdout.lines().count();
    assert_eq!(shown(&["--until", "2026-01-01T00:05:00Z"]), 2);
    assert_eq!((shown(&["--candidate", "fc17ca"]), shown(&["--candidate", "0000"])), (4, 0));
}

#[test]
fn a_log_of_the_first_release_opens_whole() {
    let project = first_release();
    let verified = project.json(&["verify"]);
    assert_eq!(verified["events"], project.events().len());
    assert_snapshot!(project.run(&["replay", "--check"]));
}

#[test]
fn replay_check_uses_the_recorded_policy_and_fails_on_a_difference() {
    let project = first_release();
    project.run(&["replay", "--check", "--stall-seconds", "9999"]).ok();
    let log = fs::read_to_string(project.log_path()).unwrap();
    fs::write(project.log_path(), log.replacen(r#""limit":2"#, r#""limit":5"#, 1)).unwrap();
    let ran = project.run(&["replay", "--check"]);
    assert!(ran.code == 1 && ran.stdout.contains("recorded limit 5, and the replay gives 2"), "{ran}");
}

#[test]
fn status_shows_what_is_running_stalled_stuck_and_ready() {
    assert_snapshot!(first_release().run(&["status"]));
}

#[test]
fn status_shows_the_attempts_behind_a_decision() {
    let batch: Vec<String> = (1..=12).map(|number| format!("TechDraw_Command{number:02}")).collect();
    assert_snapshot!(
        incident().run(&["status"].into_iter().chain(batch.iter().map(String::as_str)).collect::<Vec<_>>())
    );
}

#[test]
fn verify_lists_damaged_lines_and_stray_events() {
    let project = Project::new();
    project.write(
        ".unstall/events.jsonl",
        "{\"type\":\"stop\",\"at\":1,\"worker\":\"mian\"}\nnot json\n{\"type\":\"he",
    );
    assert_snapshot!(project.run(&["verify"]));
}

#[test]
fn verify_finds_a_cache_from_before_an_edit() {
    let project = Project::new();
    let filler = "{\"type\":\"ready\",\"at\":1,\"records\":[\"x\"]}\n".repeat(200);
    let log = |record: &str, end: &str| {
        format!("{filler}{{\"type\":\"ready\",\"at\":1,\"records\":[\"{record}\"]}}\n{filler}{end}")
    };
    project.write(".unstall/events.jsonl", log("a", ""));
    project.run(&["rebuild"]).ok();
    project.write(".unstall/events.jsonl", log("b", &filler));
    let ran = project.run(&["verify"]);
    assert!(ran.code == 1 && ran.stdout.contains("outdated"), "{ran}");
    project.run(&["rebuild"]).ok();
    project.run(&["verify"]).ok();
}

#[test]
fn deciding_with_no_log_is_normal_and_makes_nothing() {
    let project = Project::new();
    assert_eq!(project.json(&["decide", "a", "--log", "new/log.jsonl"])["action"], "normal");
    assert!(!project.path("new").exists());
}

#[test]
fn the_log_is_the_flag_then_the_variable_then_the_nearest_folder() {
    let project = Project::new();
    fs::create_dir_all(project.path("deep/down")).unwrap();
    let append = |args: &[&str], variable: &str| {
        let mut command = project.command(&[&["append", "heartbeat"], args].concat());
        project.finish(command.current_dir(project.path("deep/down")).env("UNSTALL_LOG", variable), b"").ok();
    };
    append(&["--log", "../.unstall/flag.jsonl"], "variable.jsonl");
    fs::rename(project.path("deep/.unstall"), project.path("made")).unwrap();
    append(&[], "variable.jsonl");
    append(&[], "");
    for path in ["made/flag.jsonl", "made/.gitignore", "deep/down/variable.jsonl", ".unstall/events.jsonl"] {
        assert_eq!(fs::read_to_string(project.path(path)).unwrap().lines().count(), 1, "{path}");
    }
}

#[test]
fn settings_come_from_flags_and_then_the_file() {
    let project = Project::new();
    project.write("unstall.toml", "\u{feff}stall_seconds = 600\r\nstall-attempts = 7\r\nbatch = 2\r\n");
    let plan = project.pipe(&["plan", "--queue", "-", "--json", "--stall-attempts", "9"], "a\nb\nc").json();
    assert!(plan["policy"].as_str().unwrap().ends_with("stall_seconds=600 stall_attempts=9 shrink_factor=3"));
    assert_eq!(plan["selected"], json!(["a", "b"]));

    for (text, cause) in
        [("\nstal_seconds = 1", "line 2"), ("shrink_factor = 1", "at least 2"), ("batch = 0", "from 1")]
    {
        project.write("unstall.toml", text);
        let ran = project.run(&["decide", "a"]);
        assert!(ran.code == 2 && ran.stderr.contains(cause), "{ran}");
    }
}

#[test]
fn a_stored_diagnosis_blames_whole_words_and_comes_back() {
    let project = Project::new();
    project.write("build.log", "compiling\nsrc/port.c:3:5: error: 'r12' undeclared\n");
    project.write("found.json", project.run(&["diagnose", "--json", "build.log"]).stdout);
    for file in ["found.json", "build.log"] {
        project.run(&["append", "handoff", "r1", "r12"]).ok();
        project.run(&["append", "stop", "--diagnosis", file]).ok();
        assert_eq!(project.events().last().unwrap()["blamed"], json!(["r12"]));
        let error = project.json(&["decide", "r1"])["lastFailure"]["error"].take();
        assert!(error.as_str().unwrap().contains("'r12' undeclared"), "{error}");
    }
}

#[test]
fn retry_starts_stuck_records_afresh() {
    let project = first_release();
    assert_eq!(project.json(&["retry", "--stuck"]), json!({"retried": ["lexer"]}));
    assert_eq!(project.json(&["status"])["stuck"], json!([]));
    let typo = project.run(&["retry", "lexre"]);
    assert!(typo.code == 2 && typo.stderr.contains("did you mean `lexer`"), "{typo}");
}

#[test]
fn export_and_append_move_a_log_with_the_same_decisions() {
    let (from, to) = (first_release(), Project::new());
    to.pipe(&["append"], from.run(&["export"]).ok().stdout).ok();
    let events = |project: &Project| {
        let text = fs::read_to_string(project.log_path()).unwrap();
        text.lines().map(|line| unstall::Event::parse(line, None).unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(events(&to), events(&from));
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let project = Project::new();
    project.write(
        ".unstall/events.jsonl",
        "{\"type\":\"replan\",\"at\":1,\"records\":[\"a\"]}\n".repeat(20_000),
    );
    for command in ["export", "replay", "replay --json"] {
        let script = format!("{{ \"$0\" {command}; echo \"exit $?\" >&2; }} | head -n 1");
        assert_eq!(
            project.finish(project.program("sh").args(["-c", &script, UNSTALL]), b"").stderr,
            "exit 0\n"
        );
    }
}
