//! Options, refusals and previews.

use crate::stage::{DILIGENT, Stage, eventually};

#[test]
fn runs_that_could_not_tell_when_to_stop_are_refused() {
    let mut stage = Stage::plain(1, DILIGENT);
    for (flags, check, cause) in [
        ("", None, "--trust-exit"),
        ("", Some(" "), "the command is empty"),
        ("--max-cost 5 --trust-exit", None, "reports no cost"),
        ("--max-cost 5 --trust-exit --agent codex", None, "reports no cost"),
        ("--skip-passing --trust-exit", None, "needs a check"),
        ("--budget soon --trust-exit", None, "such as 90s"),
        ("--prompt missing.md --trust-exit", None, "cannot read the prompt"),
    ] {
        stage.check = check;
        stage.run(flags, 2).says(cause);
    }
    assert!(stage.batches().is_empty() && stage.log().is_empty());
}

#[test]
fn a_trusted_exit_code_finishes_the_batch_only_when_it_is_zero() {
    let stage = Stage::plain(2, "test $call = 2").checked_by(None);
    stage.run("--batch 2 --trust-exit", 0);
    assert_eq!(stage.outcomes(), ["failed", "done"]);
}

#[test]
fn a_dry_run_shows_the_prompt_and_touches_nothing() {
    let stage =
        Stage::with_queue("TODO.md", "# Parser\n- [x] Lex\n- [ ] Parse\n  Keep comments.\n- [ ] Print\n", "");

    insta::assert_snapshot!(
        stage.unstall("run --queue TODO.md --dry-run --batch 2 --check 'cargo test' -- worker")
    );

    assert_eq!(std::fs::read_dir(stage.path(".unstall")).unwrap().count(), 0);
    assert!(stage.batches().is_empty());
}

#[test]
fn a_template_places_what_it_names_and_keeps_other_braces() {
    let stage = Stage::plain(1, DILIGENT);
    stage.write("prompt.md", "\u{feff}Use {{ name }} and {{.\r\n{{ records }}\r\nGo.");
    stage.run("--prompt prompt.md", 0);
    assert_eq!(stage.prompt(1), "Use {{ name }} and {{.\nr1\nGo.\n");
}

#[test]
fn settings_come_from_the_file_and_flags_override_them() {
    let stage = Stage::plain(3, "");
    let table =
        "batch = 1\n[run]\nqueue = 'queue.txt'\ncommand = ['true']\ntrust-exit = true\nmax_attempts = 1\n";
    stage.write("unstall.toml", table);
    assert_eq!(stage.unstall("run").code, 5);
    assert_eq!(stage.unstall("run --max-attempts 3").code, 0);

    stage.write("unstall.toml", "[run]\nchek = 'make'");
    assert!(stage.unstall("run").stderr.contains("unknown field `chek`"));
}

#[test]
fn a_queue_can_come_on_stdin() {
    let mut stage = Stage::plain(0, DILIGENT);
    stage.queue = "--queue -".into();
    stage.start_within(r#"printf 'r1\nr2' | "$@""#, "--batch 2").ends_with(0);
    assert_eq!(stage.batches(), ["r1 r2"]);
}

#[test]
fn a_worker_has_a_process_group_of_its_own_no_terminal_and_working_pipelines() {
    let script =
        "test $(ps -o pgid= -p $$) = $$ && ! (: < /dev/tty) && { yes; echo $? > ~/status; } | head -1";
    let stage = Stage::plain(1, script).checked_by(None);
    stage.run("--trust-exit", 0);
    assert_eq!(stage.noted("status"), "141\n");
}

#[test]
fn a_log_that_is_deleted_under_a_run_is_put_back_whole() {
    for deletion in ["git clean -fdxq", "rm -rf .unstall", "rm .unstall/events.jsonl"] {
        let stage = Stage::repository(3, &format!("{deletion}; finish $batch"));
        stage.identify();

        stage.run("--batch 1 --commit", 0).says("the log was deleted under the run");

        stage.assert_landed("r1 r2 r3");
        assert_eq!(stage.events_of("land").len(), 3, "{deletion}");
        assert_eq!(stage.sh("git status --short; git ls-files .unstall"), "", "{deletion}");
    }
}

#[test]
fn the_checks_own_files_are_still_known_after_the_log_was_deleted() {
    let stage = Stage::repository(1, "rm -rf .unstall; finish $batch");
    stage.identify();
    stage.note("check", "echo $$ > coverage.xml");
    stage.run("--commit", 0);
    stage.sh("echo '- [ ] r2' >> TODO.md");

    stage.run("--commit", 0);

    assert_eq!(stage.sh("git status --short"), "?? coverage.xml");
}

#[test]
fn a_run_whose_folder_is_deleted_still_keeps_a_second_one_out() {
    let stage = Stage::repository(1, "rm -rf .unstall/events.jsonl.run; hang");
    let running = stage.start("");
    stage.await_note("hanging");
    eventually("the lock is back", || stage.path(".unstall/events.jsonl.run/main/lock").exists());

    stage.run("", 2).says("another run is using this log");

    running.signal(rustix::process::Signal::TERM);
    running.ends_with(130);
}

#[test]
fn a_log_that_is_replaced_under_a_run_ends_it() {
    let stage = Stage::plain(30, "work $batch; : > empty; mv empty .unstall/events.jsonl");
    assert!(stage.run("", 1).stderr.contains("history was lost"));
    assert_eq!(stage.batches().len(), 1);
}
