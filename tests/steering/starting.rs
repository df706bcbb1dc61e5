//! `init`, the help, and flags over `unstall.toml`.

use std::fs;

use serde_json::json;

use crate::night::Night;

fn project(files: &[(&str, &str)]) -> Night {
    let night = Night::empty();
    for (name, text) in files {
        fs::create_dir_all(night.path(name).parent().unwrap()).unwrap();
        night.write(name, text);
    }
    night
}

#[test]
fn init_finds_the_check_of_each_kind_of_project() {
    let script = ("package.json", r#"{"scripts": {"test": "node --test"}}"#);
    for (files, check) in [
        (&[("Cargo.toml", "[package]")][..], json!("cargo test")),
        (&[("Cargo.toml", "\u{feff}[workspace]\r\n")], json!("cargo test --workspace")),
        (&[("go.mod", "module m")], json!("go test ./...")),
        (&[script], json!("npm test")),
        (&[("package.json", r#"{"scripts": {"test": "tsc && vitest"}}"#)], json!("npm test -- --run")),
        (&[script, ("pnpm-lock.yaml", "")], json!("pnpm test")),
        (
            &[("package.json", r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#)],
            json!(null),
        ),
        (&[("pyproject.toml", "[tool.pytest]"), ("uv.lock", "")], json!("uv run python -m pytest")),
        (&[("tests/test_it.py", "")], json!("python3 -m unittest discover -s tests")),
        (
            &[("tests/unit/test_it.py", ""), ("it/__init__.py", ""), ("it/test_it.py", "")],
            json!("python3 -m unittest && python3 -m unittest discover -s tests/unit"),
        ),
        (&[("tests/test_it.py", "def test_it(): pass")], json!("pytest")),
        (&[("manage.py", ""), ("shop/tests.py", "")], json!("python3 manage.py test")),
        (&[("pyproject.toml", ""), ("latest.py", "")], json!(null)),
        (&[("Makefile", "all:\ntest: all\n")], json!("make test")),
        (&[("pom.xml", "")], json!("mvn test")),
        (&[("build.gradle.kts", ""), ("gradlew", "")], json!("./gradlew test")),
        (
            &[("CMakeLists.txt", "include(CTest)"), (".gitignore", "/build")],
            json!(
                "cmake -B build && cmake --build build && ctest --test-dir build --output-on-failure --no-tests=error"
            ),
        ),
        (&[script, ("pyproject.toml", "[tool.pytest]")], json!("npm test")),
        (&[script, ("test_it.py", ""), ("Makefile", "test:\n")], json!("npm test && python3 -m unittest")),
    ] {
        let night = project(&[files, &[("TODO.md", "- [ ] Lex\n")]].concat());
        assert_eq!(night.sh("unstall init --json").json()["check"], check, "{files:?}");
    }
}

#[test]
fn init_proposes_to_install_what_is_locked() {
    let night = project(&[
        ("package.json", r#"{"scripts": {"test": "jest"}}"#),
        ("package-lock.json", "{}"),
        ("TODO.md", "- [ ] Lex\n"),
    ]);
    assert_eq!(night.sh("unstall init --json").json()["setup"], "npm install");

    let night = project(&[
        ("a/package.json", r#"{"scripts": {"test": "jest"}}"#),
        ("pnpm-lock.yaml", ""),
        ("a/TODO.md", "- [ ] Lex\n"),
    ]);
    let chosen = night.sh("git init -q; cd a; unstall init --json").json();
    assert_eq!((&chosen["check"], chosen["setup"].is_string()), (&json!("pnpm test"), true));
}

#[test]
fn init_proposes_uv_sync_only_if_that_would_remove_nothing() {
    for (code, setup) in [(0, json!("uv sync")), (1, json!(null))] {
        let uv = format!("#!/bin/sh\nexit {code}\n");
        let night = project(&[("uv.lock", ""), ("test_a.py", ""), ("TODO.md", "- [ ] Lex\n"), ("uv", &uv)]);
        assert_eq!(night.sh("/bin/chmod +x uv; PATH=$PWD:$PATH unstall init --json").json()["setup"], setup);
    }
}

#[test]
fn init_finds_a_plan_with_open_tasks() {
    let open = "- [ ] Lex\n";
    let decoys = [
        ("TODO.md", "- [x] Done\n"),
        ("CONTRIBUTING.md", open),
        ("node_modules/left-pad/TODO.md", open),
        ("templates/tasks.md", open),
    ];
    let story = r#"{"userStories": [{"id": "US-1", "title": "Lex", "passes": false}]}"#;
    for plan in [("docs/plans/lexer.md", open), (".kiro/specs/lexer/tasks.md", open), ("prd.json", story)] {
        assert_eq!(
            project(&[&decoys[..], &[plan]].concat()).sh("unstall init --json").json()["queue"],
            plan.0
        );
    }
    let night = project(&decoys);
    assert!(night.sh("unstall init").stderr.contains("found no task list"));
    night.write("prd.json", r#"{"userStories": [{"id": "US-1", "status": "nearly"}]}"#);
    assert!(night.sh("unstall init").stderr.contains("prd.json: line 1: the status `nearly`"));
    assert!(
        night.sh("rm .unstall/bin/claude; unstall init CONTRIBUTING.md").stderr.contains("found no agent")
    );
    assert!(!night.path("unstall.toml").exists());
}

#[test]
fn init_then_run_is_enough_and_nothing_is_overwritten() {
    let night = project(&[("TODO.md", "- [ ] Lex\n")]);
    let shown = night.out("unstall init --check 'grep -q Lex TODO.md'", 0);
    assert!(shown.contains("acceptEdits") && shown.contains("$20"), "{shown}");
    let settings = night.read("unstall.toml");
    night.out("unstall init --agent codex", 2);
    assert_eq!(night.read("unstall.toml"), settings);
    assert!(night.out("unstall run", 0).starts_with("1 of 1 task finished"));
    assert!(
        night.sh("rm unstall.toml; unstall init TODO.md --agent codex --json").json()["maxTokens"].is_u64()
    );
}

#[test]
fn flags_lie_over_the_file_and_leave_the_rest_of_it() {
    let night = Night::of(&["Lex", "Sort"]);
    night.write("lines.txt", "one\ntwo\n");
    night.write("unstall.toml", "batch = 1\n[run]\nqueue = 'TODO.md'\ntrust-exit = true\nmax-attempts = 1\ncommand = ['sh', '-c', ':']");
    assert!(night.out("unstall run lines.txt --fresh", 5).starts_with("1 of 2"));
    assert!(night.out("unstall run --queue lines.txt --max-attempts 2", 0).starts_with("2 of 2"));
}

#[test]
fn an_agents_options_add_to_the_files_unless_they_repeat_one_or_set_permissions() {
    let night = project(&[("TODO.md", "- [ ] Lex\n")]);
    night.write(
        "unstall.toml",
        "[run]\nqueue = 'TODO.md'\nagent = 'codex'\ncommand = ['--sandbox', 'mine', '--color=never']",
    );
    for (options, is_kept) in [("--model big", true), ("-s read-only", false), ("--color always", false)] {
        let shown = night.out(&format!("unstall run --dry-run -- {options}"), 0);
        assert!(shown.contains(options) && shown.contains("--sandbox mine") == is_kept, "{shown}");
    }
}

#[test]
fn a_run_from_a_subfolder_is_sent_to_its_queue() {
    let night = project(&[("TODO.md", "- [ ] Lex\n"), ("src/lexer", "")]);
    let said = night.sh("unstall init; cd src; unstall run").stderr;
    assert!(said.contains("go to the project's first: cd"), "{said}");
}

#[test]
fn settings_as_people_type_them_work_or_are_refused_by_their_cause() {
    let night = project(&[("TODO.md", "- [ ] Lex\n")]);
    for (check, said) in
        [("['a', 'b']", "not a list"), ("“true”", "curly quotes"), ("\"\"\"\r\ntrue\r\n\"\"\"", "`true\n`")]
    {
        night.write("unstall.toml", format!("[run]\r\nagent = 'claude'\r\ncheck = {check}\r\n"));
        let ran = night.sh("unstall run TODO.md --dry-run");
        assert!((ran.stdout + &ran.stderr).contains(said), "{check}");
    }
}

#[test]
fn the_notifier_hears_of_a_queue_that_cannot_be_read() {
    for queue in ["prd.json", "--queue-command false"] {
        let night = project(&[("prd.json", "{")]);
        night.out(&format!("unstall run {queue} --agent claude --notify 'cat > news'"), 2);
        assert!(night.read("news").starts_with(r#"{"event":"halted""#), "{queue}");
    }
}

#[test]
fn a_cap_on_time_needs_its_unit_where_seconds_are_unlikely() {
    let night = Night::of(&["Lex"]);
    for flags in
        ["--max-duration 8h --max-wait 1d", "--max-duration 28800 --budget 90", "--max-wait '1h 30m'"]
    {
        night.out(&format!("unstall run --dry-run {flags}"), 0);
    }
    for script in ["unstall run --max-duration 8", "echo 'max_wait = 8' >> unstall.toml; unstall run"] {
        let ran = night.sh(script);
        assert!(ran.code == 2 && ran.stderr.contains("8h or 8m?"), "{ran}");
    }
}

#[test]
fn plan_takes_the_backoff_and_the_caps() {
    let night = Night::of(&["Lex"]);
    let plan = |flags| night.sh(&format!("unstall plan --queue TODO.md --json {flags}")).json();
    night.out("unstall append handoff Lex && unstall append stop --outcome failed", 0);
    assert_eq!(plan("--max-attempts 1")["next"], "needsPerson");
    night.out("unstall append handoff Lex && unstall append stop --outcome providerError", 0);
    assert_eq!(plan("--backoff 10m")["next"], "wait");
    assert_eq!(plan("--backoff 1ms")["next"], "work");
}

#[test]
fn the_help_puts_a_nights_commands_first_and_omits_none() {
    let help = Night::empty().out("unstall --help", 0);
    let (night, rest) = help.split_once("For a scheduler of your own:").unwrap();
    assert!(
        night.contains("\n  run ") && night.contains("\n  stop ") && rest.contains("\n  plan "),
        "{help}"
    );
    for command in unstall::cli::command().get_subcommands() {
        assert!(help.contains(&format!("\n  {} ", command.get_name())), "{help}");
    }
}

#[test]
fn debug_output_is_there_only_when_asked_for() {
    let night = Night::of(&["Lex"]);
    assert!(!night.sh("unstall run").ok().stderr.contains("DEBUG"));
    assert!(night.sh("UNSTALL_DEBUG=1 unstall run").ok().stderr.contains("DEBUG"));
}
