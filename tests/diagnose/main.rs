//! `unstall diagnose`, as a user runs it.

#[path = "../common/mod.rs"]
mod common;

use std::process::Stdio;
use std::time::Duration;

use common::Project;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

const TRACE: &str =
    "Traceback (most recent call last):\n  File \"app.py\", line 4, in load\nKeyError: 'port'\n";

#[test]
fn reads_standard_input_a_file_or_a_dash_alike() {
    let project = Project::new();
    project.write("out.log", TRACE);
    let piped = project.pipe(&["diagnose"], TRACE);
    insta::assert_snapshot!(piped, @r#"
    exit 0
    --- stdout
    error: KeyError: 'port'
    location: app.py:4 in load
    --- output ---
    Traceback (most recent call last):
      File "app.py", line 4, in load
    KeyError: 'port'
    "#);
    assert_eq!(project.run(&["diagnose", "out.log"]).stdout, piped.stdout);
    assert_eq!(project.pipe(&["diagnose", "-"], TRACE).stdout, piped.stdout);
    assert!(!project.log_path().exists());
}

#[test]
fn json_keeps_the_streams_apart_and_names_the_signal() {
    let project = Project::new();
    project.write("out.log", "loading\n");
    project.write("err.log", TRACE);
    let mut diagnosis =
        project.json(&["diagnose", "--stdout", "out.log", "--stderr", "err.log", "--exit-code", "-6"]);
    assert_eq!(diagnosis["fingerprint"].take().as_str().unwrap().len(), 16);
    let expected = json!({
        "exitCode": -6, "signal": "SIGABRT", "error": "KeyError: 'port'", "causes": [],
        "location": {"file": "app.py", "line": 4, "function": "load"}, "failureIds": [],
        "stdout": "loading\n", "stderr": TRACE, "omittedBytes": 0, "fingerprint": null,
    });
    assert_eq!(diagnosis, expected);
}

#[test]
fn what_a_baseline_printed_is_no_error() {
    let project = Project::new();
    project.write("green.log", TRACE);
    project.write("red.log", format!("cannot open the ledger\n{TRACE}"));
    assert_eq!(project.json(&["diagnose", "red.log"])["error"], "KeyError: 'port'");
    assert_eq!(
        project.json(&["diagnose", "--baseline", "green.log", "red.log"])["error"],
        "cannot open the ledger"
    );
}

#[test]
fn the_values_of_secret_variables_are_masked() {
    let project = Project::new();
    let mut command =
        project.command(&["diagnose", "--", "sh", "-c", "echo error: no user with $DB_PASS; exit 1"]);
    let printed = String::from_utf8(command.env("DB_PASS", "swordfish").output().unwrap().stdout).unwrap();
    assert!(printed.contains("no user with [masked]") && !printed.contains("swordfish"), "{printed}");
}

#[test]
fn both_forms_fit_the_least_budget() {
    for form in [&[][..], &["--json"]] {
        let printed = Project::new()
            .pipe(&[&["diagnose", "--budget", "256"], form].concat(), TRACE.repeat(50))
            .ok()
            .stdout;
        assert!(printed.len() <= 256 && printed.contains("KeyError: 'port'"), "{printed}");
    }
}

#[test]
fn bad_usage_is_exit_2_with_its_cause() {
    for (args, cause) in [
        (&["diagnose", "--budget", "255"][..], "below the least, 256"),
        (&["diagnose", "nothing.log"], "cannot read nothing.log"),
        (&["diagnose", "--baseline", "nothing.log", "--", "true"], "cannot read nothing.log"),
        (&["diagnose", "--stdout", "-", "--stderr", "-"], "cannot be both"),
        (&["diagnose", "--exit-code", "1", "--", "true"], "cannot be used with"),
    ] {
        let ran = Project::new().run(args);
        assert!(ran.code == 2 && ran.stderr.contains(cause), "{ran}");
    }
}

#[test]
fn a_command_keeps_its_input_and_its_exit_code() {
    let ran = Project::new()
        .pipe(&["diagnose", "--", "sh", "-c", "cat; echo 'error: no port' >&2; exit 7"], "hello\n");
    insta::assert_snapshot!(ran, @r"
    exit 7
    --- stdout
    exit code: 7
    error: no port
    --- stdout ---
    hello
    --- stderr ---
    error: no port
    ");
}

#[test]
fn a_command_ends_as_it_would_in_a_shell() {
    let project = Project::new();
    project.write("plain.txt", "");
    for (command, code, words) in [
        (&["true"][..], 0, "exit code: 0"),
        (&["sh", "-c", "kill -KILL $$"], 137, "killed by SIGKILL"),
        (&["./nothing"], 127, "error: cannot run ./nothing"),
        (&["./plain.txt"], 126, "error: cannot run ./plain.txt"),
    ] {
        let ran = project.run(&[&["diagnose", "--"], command].concat());
        assert!(ran.code == code && ran.stdout.contains(words), "{ran}");
    }
}

#[test]
fn a_process_that_the_command_left_behind_is_not_waited_for() {
    let project = Project::new();
    let script = "sleep 600 & echo $! > pid; echo 'error: no port'; exit 3";
    let ran = project.run(&["diagnose", "--", "sh", "-c", script]);
    let pid = std::fs::read_to_string(project.path("pid")).unwrap().trim().parse().unwrap();
    kill_process(Pid::from_raw(pid).unwrap(), Signal::KILL).expect("it is still running");
    assert!(ran.code == 3 && ran.stdout.contains("error: no port"), "{ran}");
}

#[test]
fn a_hung_command_is_diagnosed_when_it_is_terminated() {
    let project = Project::new();
    let mut command =
        project.command(&["diagnose", "--", "sh", "-c", "echo waiting for db; : > started; exec sleep 600"]);
    let child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
    while !project.path("started").exists() {
        std::thread::sleep(Duration::from_millis(20));
    }
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(143));
    assert_eq!(
        String::from_utf8(output.stdout).unwrap(),
        "exit code: 143 (killed by SIGTERM)\n--- output ---\nwaiting for db\n"
    );
}
