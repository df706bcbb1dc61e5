//! The morning's screen.

use insta::assert_snapshot;
use rustix::process::Signal;

use crate::night::{Night, timeless};

#[test]
fn it_says_what_is_left_and_status_says_the_same() {
    let night = Night::of(&[
        "Lex strings",
        "T1 Deploy it",
        "Parse nested comments",
        "Export the report",
        "Update the changelog",
        "T2 Announce it (depends on T1)",
        "[manual] Try it on a phone",
    ]);
    night.out("unstall skip T1", 0);
    let summary = night.out("unstall run", 3);
    assert_eq!(night.out("unstall status", 0), summary);
    assert_snapshot!(timeless(&summary));
}

#[test]
fn its_commands_work_when_pasted() {
    let titles =
        ["Export Bob's $HOME `id` !!", "Update the notes", "Update the notes again", "Ship --force-all"];
    let night = Night::of(&titles);
    night.out("unstall skip --log .unstall/other.jsonl Ship", 0);
    let summary = night.sh("unstall run --log .unstall/other.jsonl").stdout;
    let commands: Vec<_> =
        summary.lines().map(str::trim).filter(|line| line.starts_with("unstall ")).collect();
    assert_eq!(commands.len(), 4, "{summary}");
    for command in commands {
        night.out(&command.replace('…', "Write CSV"), 0);
    }
    assert!(night.out("unstall run --log .unstall/other.jsonl", 0).starts_with("4 of 4 tasks finished"));
}

#[test]
fn a_tasks_short_name_does_not_look_cut_off() {
    let summary = Night::of(&["Export the log"]).out("unstall run", 3);
    assert!(summary.contains("unstall hint 'Export the log'"), "{summary}");
}

#[test]
fn a_failure_is_placed_from_the_working_directory() {
    let night = Night::of(&["Parse"]);
    let traceback =
        "Traceback (most recent call last):\n  File \"$(pwd -P)/lexer.py\", line 88, in lex\nKeyError: 1";
    night.write(".unstall/check", format!("test -e broken || exit 0\ncat <<END\n{traceback}\nEND\nexit 1\n"));
    let summary = night.out("unstall run --check 'sh .unstall/check'", 3);
    assert!(summary.contains(" lexer.py:88: "), "{summary}");
}

#[test]
fn a_cap_names_the_option_to_raise() {
    for option in ["--max-cost 0.2", "--max-attempts 1", "--max-duration 1ms"] {
        let summary = Night::of(&["Lex", "Sort"]).out(&format!("unstall run {option}"), 5);
        let advice =
            format!("Raise {} and run it again to go on with 1 task.", option.split(' ').next().unwrap());
        assert!(summary.contains(&advice), "{summary}");
    }
    assert!(Night::of(&["Limit"]).out("unstall run --max-wait 1m", 5).contains("Raise --max-wait"));
}

#[test]
fn a_broken_environment_comes_with_its_cause() {
    let night = Night::of(&["Login"]);
    let summary = night.out("unstall run", 4);
    assert!(
        summary.contains("The environment is broken: ") && summary.contains("Invalid API key"),
        "{summary}"
    );
    assert_eq!(night.out("unstall status", 0), summary);
}

#[test]
fn claims_wait_for_a_check_that_is_red() {
    let night = Night::of(&["Lex strings"]);
    night.write("broken", "");
    let summary = night.out("unstall run --max-attempts 1", 5);
    assert!(summary.contains("The check fails: tests/lexer.rs:88"), "{summary}");
    assert!(
        summary.contains("Unchecked    Lex strings") && summary.contains("waits for the check"),
        "{summary}"
    );
}

#[test]
fn a_flaky_check_is_named() {
    let night = Night::of(&["Lex"]);
    let check = "if grep -qs Lex *.txt && [ ! -e .unstall/failed ]; then : > .unstall/failed; exit 1; fi";
    assert!(night.out(&format!("unstall run --check '{check}'"), 0).contains("The check is flaky"));
}

#[test]
fn an_interrupted_run_is_told_from_a_killed_one() {
    for (signal, words) in [(Signal::INT, "The run was interrupted."), (Signal::KILL, "The run was killed")] {
        let night = Night::of(&["Hold on"]);
        let mut run = night.hold("");
        assert_eq!(night.state()["isAlive"], true);
        run.signal(signal);
        run.exit_code();
        let status = night.out("unstall status", 0);
        assert!(status.contains(words) && status.contains("go on with 1 task"), "{status}");
        assert_eq!(night.out("unstall stop", 0), "No run is going.\n");
    }
}

#[test]
fn a_task_that_a_person_deletes_has_vanished() {
    let night = Night::of(&["Hold on", "Sort the list"]);
    let mut run = night.hold("--worktree");
    night.write("TODO.md", "- [ ] Hold on\n");
    night.release();
    assert_eq!(run.exit_code(), Some(3));
    assert!(night.read(".unstall/summary").contains("Vanished     Sort the list"));
    assert!(night.out("unstall status", 0).contains("Vanished     Sort the list"));
}

#[test]
fn what_a_tracker_no_longer_lists_still_counts() {
    let night = Night::empty();
    night.write(".unstall/open", r#"[{"number": 7, "title": "Sort the list"}]"#);
    let run = "unstall run --queue-command 'cat .unstall/open' --on-finish 'echo [] > .unstall/open' \
        -- sh -c 'echo sorted > list; echo DONE: 7'";
    assert!(night.out(run, 0).starts_with("1 of 1 task finished"));
    assert!(night.out("unstall status", 0).starts_with("1 of 1 task finished"));
    assert!(night.out("unstall diff 'the list'", 0).contains("+sorted"));
}

#[test]
fn progress_names_tasks_by_title_in_local_time() {
    let night = Night::empty();
    let tasks = r#"[{"id": "US-1", "title": "Sort the list", "passes": false},
        {"id": "US-2", "title": "Show it", "passes": false}]"#;
    night.write("prd.json", tasks);
    night.write("unstall.toml", "[[run.fallback]]\ncommand = ['sh', '.unstall/spare']");
    let spare =
        r#"touch shown; t=$(sed 2s/false/true/ prd.json); echo "$t" > prd.json; echo BLOCKED: Which order?"#;
    night.write(".unstall/spare", spare);
    let worker =
        r#"echo '{"type":"result","is_error":true,"api_error_status":500,"result":"Overloaded"}'; exit 1"#;
    night.write(".unstall/down", worker);
    let ran = night.sh("TZ=XXX-5:30 unstall run prd.json --agent claude -- sh .unstall/down");
    for line in ["working on Sort the list", "sh takes over", "asks you about Sort the list: Which order?"] {
        assert!(ran.stderr.contains(line), "{ran}");
    }
    assert!(!ran.stderr.contains("US-1") && !ran.stderr.contains("providerError"), "{ran}");
    let minute_of =
        |clock: &str| clock[..2].parse::<i32>().unwrap() * 60 + clock[3..5].parse::<i32>().unwrap();
    let logged = minute_of(&night.events()[0]["at"].as_str().unwrap()[11..]);
    assert!((320..=340).contains(&(minute_of(&ran.stderr) - logged).rem_euclid(24 * 60)), "{ran}");
}
