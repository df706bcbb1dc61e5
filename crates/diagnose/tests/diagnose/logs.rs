//! Logs in no known format, and the ways that terminals and CI runners dress them.

use unstall_diagnose::{Budget, Diagnosis, Findings};

use crate::{chatter, diagnose, error_and_place, text};

#[test]
fn the_first_failed_step_outranks_errors_before_and_after_it() {
    let chatter = chatter(300);
    let log = format!(
        "##[group]Run ./setup\n##[endgroup]\nerror: no cache\nnot ok 1 - warm-up\n##[group]Run ./check\n##[endgroup]\n{chatter}\
         page 3 has two titles\n##[error]Process completed with exit code 1.\nerror: nothing to upload\n{chatter}"
    );
    let text = text(&log, 400);
    assert!(
        text.contains("page 3 has two titles") && !text.contains("warm-up") && !text.contains("upload"),
        "{text}"
    );
}

#[test]
fn an_error_keeps_the_lines_after_it() {
    let chatter = chatter(300);
    let text =
        text(format!("{chatter}FATAL: the schema is stale\n  table users lacks column age\n{chatter}"), 400);
    assert!(text.contains("table users lacks column age"), "{text}");
}

#[test]
fn repeats_are_folded_and_redraws_dropped() {
    let progress: String = (0..=100).map(|done| format!("\r{done}% [{}]", "#".repeat(done / 10))).collect();
    insta::assert_snapshot!(text(format!("{progress}\n{}error: gave up\n", "retrying\n".repeat(900)), 4096), @r"
    exit code: 1
    error: gave up
    --- output ---
    100% [##########]
    retrying [×900]
    error: gave up
    ");
}

#[test]
fn a_long_line_keeps_both_ends_and_its_alarm() {
    let words = "lorem ipsum ".repeat(900);
    let text = text(format!("first {words}the socket was refused by db {words}last"), 1024);
    assert!(["first", "was refused by db", "last"].iter().all(|part| text.contains(part)), "{text}");
}

#[test]
fn output_that_fits_is_shown_whole() {
    let diagnosis = diagnose("one\n\n        two\nerror: three\n\n");
    assert_eq!((&*diagnosis.stdout, diagnosis.omitted_bytes), ("one\n\n        two\nerror: three\n", 0));
}

#[test]
fn omitted_bytes_and_the_excerpt_add_up_to_the_output() {
    let output = chatter(2000);
    let diagnosis = diagnose(&output);
    assert_eq!(diagnosis.omitted_bytes as usize + diagnosis.stdout.replace("…\n", "").len(), output.len());
}

#[test]
fn a_signal_is_named_even_with_no_output() {
    let text = |code| Findings::from_bytes(b"", b"", Some(code)).text(Budget::MIN);
    assert_eq!(text(139), "exit code: 139 (killed by SIGSEGV)\nno output\n");
    assert_eq!(text(-9), "exit code: -9 (killed by SIGKILL)\nno output\n");
    assert_eq!(text(2), "exit code: 2\nno output\n");
}

#[test]
fn invalid_utf8_and_utf16_are_read() {
    assert_eq!(
        diagnose(b"\xff\xfd\x1b]\x80junk error: caf\xe9 is shut\n").error.unwrap().rsplit("error: ").next(),
        Some("caf\u{fffd} is shut")
    );
    let utf16: Vec<u8> =
        "\u{feff}error: café is shut\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(diagnose(utf16).error.unwrap(), "café is shut");
}

#[test]
fn a_record_among_its_siblings_is_named() {
    let done: String = (1..9).map(|n| format!("order A{n} is settled\n")).collect();
    assert_eq!(diagnose(format!("{done}error: order A9 lacks a utf8 name\n")).failure_ids, ["A9"]);
}

#[test]
fn each_labelled_record_of_like_errors_is_named() {
    let log = "ERROR job j1 is slow, will retry\nERROR job j7 has no owner\nINFO job j8 is done\nERROR job j9 has no title\n";
    assert_eq!(diagnose(log).failure_ids, ["j7", "j9"]);
}

#[test]
fn a_name_beside_its_outcome_is_an_id_in_any_layout() {
    for line in [
        "r7 ... FAILED",
        "r7: FAILED",
        "[3/9] Converting r7 ... failed (12 ms)",
        "r7          [FAIL]",
        "| r7 | 12 | FAILED | the bore is too wide |",
        "│ 0 │ 'r7' │ 'failed' │",
        "r7,error,the bore is too wide",
        "(FAIL) r7",
    ] {
        assert_eq!(diagnose(line).failure_ids, ["r7"], "{line}");
    }
}

#[test]
fn titles_levels_and_actions_are_no_ids() {
    for line in [
        "Status: FAILED",
        "| id | status | error |",
        "cc1: error: the bore is too wide",
        "main  ERROR  the bore is too wide",
        "Connecting to the cache ... failed",
        "[warn]  failed",
        "[INFO] core ........ FAILURE [ 1.2 s]",
    ] {
        assert_eq!(diagnose(line).failure_ids, [""; 0], "{line}");
    }
}

#[test]
fn ids_that_do_not_fit_are_counted() {
    let diagnosis = diagnose((0..900).map(|n| format!("--- FAIL: TestRow{n} (0.00s)\n")).collect::<String>());
    assert_eq!(diagnosis.failure_ids[0], "TestRow0");
    assert_eq!(diagnosis.failure_ids.len() + diagnosis.omitted_failure_ids, 900);
}

#[test]
fn a_stored_diagnosis_cannot_steer_a_terminal() {
    let stored = Diagnosis { error: Some("a\x1b[2J\u{9b}\u{202e}b".into()), ..Diagnosis::default() };
    assert_eq!(stored.to_string(), "error: a[2Jb\n");
}

#[test]
fn of_the_steps_that_passed_in_a_long_log_only_errors_are_read() {
    let log = format!(
        "##[group]Run ./setup\n##[endgroup]\n{0}error: no cache\n{0}##[group]Run ./check\n##[endgroup]\nerror: no title\n\
         ##[error]Process completed with exit code 1.\n",
        chatter(600)
    );
    let text = text(&log, 4096);
    assert!(
        text.contains("error: no title\n--- output ---\n[omitted, ") && text.contains("no cache"),
        "{text}"
    );
}

#[test]
fn a_runner_that_ends_a_step_says_why() {
    let error =
        diagnose("$ make\nTypeError: slow\nNo output has been received in the last 10m0s, so it stalled\n")
            .error;
    assert!(error.unwrap().starts_with("No output has been received"));
}

#[test]
fn what_a_wrapper_puts_before_each_line_changes_nothing() {
    let output = "--- FAIL: TestA (0.00s)\n    a_test.go:6: got 1, want 0\n";
    for prefix in ["web:test: ", "packages/web test: ", "test\tRun go test\t2026-05-06T06:56:30.9198990Z "] {
        let dressed = diagnose(output.lines().map(|line| format!("{prefix}{line}\n")).collect::<String>());
        assert_eq!(
            (dressed.error, dressed.fingerprint),
            (diagnose(output).error, diagnose(output).fingerprint)
        );
    }
}

#[test]
fn each_failed_test_is_named_once_and_its_suites_not_at_all() {
    let ids = |output: &str| diagnose(output).failure_ids;
    assert_eq!(
        ids("--- FAIL: TestA (0.00s)\n    --- FAIL: TestA/x (0.00s)\n--- FAIL: TestB (0.00s)\n"),
        ["TestA/x", "TestB"]
    );
    assert_eq!(ids("▶ cart\n  ✖ adds (1ms)\n✖ cart (2ms)\n✖ saves (1ms)\n"), ["adds", "saves"]);
    assert_eq!(ids("  cart\n    ✕ adds (1 ms)\n\n  ● cart › adds\n"), ["cart › adds"]);
    // These are two tests with one title.
    assert_eq!(ids("  ✕ adds\n  cart\n    ✕ adds\n\n  ● adds\n\n  ● cart › adds\n"), ["adds", "cart › adds"]);
}

#[test]
fn a_test_that_passed_on_a_retry_does_not_hide_the_next_failure() {
    let flaky =
        "  1) a.spec.js:1:9 › net\n\n    Error: connection refused\n\n  1 flaky\n    a.spec.js:1:9 › net\n";
    let diagnosis = crate::diagnose(format!("{flaky}a.c:3:1: error: no type\n"));
    assert_eq!(diagnosis.error.unwrap(), "a.c:3:1: error: no type");
    assert_eq!(diagnosis.failure_ids, [""; 0]);
}

#[test]
fn log_lines_that_fill_a_terminal_are_not_joined() {
    let line = |text: &str| format!("{:x<80}\n", format!("12:00:01 {text} "));
    let output = [line("open"), line("error: no lock"), line("close")].concat();
    assert_eq!(crate::diagnose(&output).stdout.trim_end(), output.trim_end());
}

#[test]
fn two_threads_without_names_are_not_one_that_caught_its_panic() {
    let diagnosis = diagnose(
        "thread '<unnamed>' panicked at src/a.rs:3:5:\nthe queue has 9 slots\n\
         thread '<unnamed>' panicked at src/b.rs:8:5:\nthe producer went away\n",
    );
    assert_eq!(error_and_place(&diagnosis).1, "src/a.rs:3");
}

#[test]
fn a_silent_crash_has_its_last_line_for_an_error_and_a_stopped_command_has_none() {
    let error =
        |code| Findings::from_bytes(b"tile 1\ntile 2\n", b"", Some(code)).diagnosis(Budget::DEFAULT).error;
    assert_eq!([error(139), error(143)], [Some("tile 2".into()), None]);
}

#[test]
fn a_standard_utility_speaks_only_of_trouble() {
    let chatter = chatter(80);
    let diagnosis = diagnose(format!("{chatter}actually both are kept\nsort: ids:2: disorder: b\n{chatter}"));
    assert_eq!(diagnosis.error.as_deref(), Some("sort: ids:2: disorder: b"));
}

#[test]
fn what_a_search_tried_long_before_the_error_is_no_failure_id() {
    let chatter = chatter(300);
    let diagnosis =
        diagnose(format!("attempt to open libz.so.1 failed\n{chatter}error: the page is empty\n"));
    assert_eq!(diagnosis.failure_ids, [""; 0]);
}

#[test]
fn a_curt_complaint_does_not_hide_the_line_that_breaks_the_routine() {
    let routine =
        |numbers: std::ops::Range<u32>| numbers.map(|n| format!("Packed part {n}\n")).collect::<String>();
    let output = format!("{}lock held by pid 4411\n{}Solving failed.\n", routine(0..60), routine(60..65));
    let diagnosis = Findings::from_bytes(output.as_bytes(), b"", Some(1)).diagnosis(Budget::DEFAULT);
    assert!(
        diagnosis.error.iter().chain(&diagnosis.causes).any(|text| text.contains("lock held")),
        "{diagnosis}"
    );
}

#[test]
fn a_complaint_that_a_script_survived_loses_to_a_later_fault() {
    let stale = "Error: table users has two keys";
    for survived in [
        "ci.sh: line 1: figlet: command not found\nmigrating",
        "ci.sh: 1: nvm: not found\nmigrating",
        "cat: motd: No such file or directory\nmigrating",
        "ci.sh: line 1: [: -gt: unary operator expected",
        "ci.sh: line 1: kill: (4411) - No such process",
    ] {
        assert_eq!(diagnose(format!("{survived}\n{stale}\n")).error.as_deref(), Some(stale), "{survived}");
    }
}

#[test]
fn a_shells_complaint_wins_over_what_may_come_of_it() {
    for later in [
        "ERROR: the frontend could not be built",
        "packing\ncat: api.h: No such file or directory",
        "packing\n[ERROR] nightly export failed",
        "packing\n[ERROR] nightly export did not succeed",
    ] {
        let diagnosis = diagnose(format!("ci.sh: line 2: protoc: command not found\n{later}\n"));
        assert!(error_and_place(&diagnosis).0.contains("protoc"), "{diagnosis}");
    }
}

#[test]
fn vitest_names_a_test_once_whatever_notes_its_list_has() {
    let diagnosis = diagnose(
        "     × adds tax 5ms (retry x2)\n FAIL  a.test.js > cart > adds tax\nAssertionError: expected 1 to be 2\n",
    );
    assert_eq!(diagnosis.failure_ids, ["a.test.js > cart > adds tax"]);
}

#[test]
fn avas_message_is_no_part_of_a_title_and_its_url_no_part_of_a_path() {
    let diagnosis = diagnose(
        "  ✘ [fail]: sums lines the sum is off\n  ─\n\n  sums lines\n\n  test.js:3\n\n  the sum is off\n\n  \
         Difference (- actual, + expected):\n\n  - 3\n  + 4\n\n  › file://test.js:3:25\n\n  ─\n\n  1 test failed\n",
    );
    assert_eq!(diagnosis.failure_ids, ["sums lines"]);
    assert_eq!(error_and_place(&diagnosis).1, "test.js:3");
}

#[test]
fn neither_the_titles_nor_the_job_of_a_batch_are_its_failure() {
    let diagnosis = diagnose(
        "Job: import-q3\ndoc-11 'Error handling': imported\ndoc-12 'Failed states': imported\n\
         doc-13 'Dune': rejected, the ISBN is wrong\ndoc-14 'Emma': imported\n",
    );
    assert!(error_and_place(&diagnosis).0.contains("ISBN"), "{diagnosis}");
    assert_eq!(diagnosis.failure_ids, ["doc-13"]);
}

#[test]
fn neither_a_utilitys_name_nor_a_piece_of_code_is_an_id() {
    let trace: String = (0..9).map(|n| format!("+ errors=0\n+ n={n}\n")).collect();
    let script = format!(
        "rmdir: failed to remove 'old': No such file or directory\n{trace}+ cut -f0 a\n\
         cut: fields are numbered from 1\nTry 'cut --help' for more information.\n+ exit 1\n"
    );
    let echo = "insert into t values(3,'payment failed');\nRuntime error near line 9: no such table: t\n";
    for output in [&script, echo] {
        assert_eq!(diagnose(output).failure_ids, [""; 0], "{output}");
    }
}

#[test]
fn a_run_that_finished_with_problems_is_explained_by_its_odd_line() {
    let steps = |numbers: std::ops::Range<u32>| numbers.map(|n| format!("step {n}\n")).collect::<String>();
    let output =
        format!("{}the folder is read-only\n{}finished with problems\n", steps(0..60), steps(60..120));
    let diagnosis = diagnose(output);
    assert!(diagnosis.error.iter().chain(&diagnosis.causes).any(|text| text.contains("read-only")));
}
