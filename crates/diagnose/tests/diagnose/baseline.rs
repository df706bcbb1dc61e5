//! A failure beside an earlier run of the same command.

use unstall_diagnose::{Budget, Diagnosis, Findings};

use crate::{diagnose, findings};

const NOISE: &str = "12:00:01 TypeError: expected a cache at 0x7f0c5be9cf28\n    at warm (cache.js:3:1)\n";

fn against(output: &str, earlier: &str, exit_code: Option<i32>) -> Diagnosis {
    let baseline = Findings::from_bytes(earlier.as_bytes(), b"", exit_code).baseline();
    findings(output).against(&baseline).diagnosis(Budget::DEFAULT)
}

fn failed(name: &str) -> String {
    format!("_____ {name} _____\nE   assert False\n\nt.py:9: AssertionError\n")
}

fn suite(names: &[&str]) -> String {
    let summary = names.iter().map(|name| format!("FAILED t.py::{name} - assert False\n"));
    names.iter().map(|name| failed(name)).chain(summary).collect::<String>()
        + &format!("{} failed\n", names.len())
}

#[test]
fn what_a_green_run_printed_is_no_error() {
    let later_noise = NOISE.replace("12:00:01", "13:10:41").replace("7f0c5b", "55d0aa").replace(":3:", ":8:");
    for reason in ["cannot open the ledger", "the ledger is out by 3"] {
        let output = format!("{later_noise}{reason}\nmake: *** [test] Error 1\n");
        assert!(diagnose(&output).error.unwrap().contains("TypeError"));
        for exit_code in [Some(0), None] {
            let diagnosis = against(&output, NOISE, exit_code);
            assert_eq!(diagnosis.causes.last().or(diagnosis.error.as_ref()).unwrap(), reason);
            assert!(diagnosis.location.is_none(), "{diagnosis}");
        }
    }
}

#[test]
fn new_failures_are_told_from_old_ones_with_the_same_words() {
    let output = suite(&["test_old", "test_new"]).replacen("t.py:9", "t.py:4", 1);
    let diagnosis = against(&output, &suite(&["test_old"]), None);
    assert_eq!(diagnosis.failure_ids, ["t.py::test_new"]);
    assert_eq!(diagnosis.old_failure_ids, ["t.py::test_old"]);
    assert_eq!((diagnosis.error.unwrap().as_str(), diagnosis.location.unwrap().line), ("assert False", 9));
}

#[test]
fn an_error_that_an_edit_moved_is_still_old() {
    let diagnosis =
        against("a.c:5:1: error: no type\nb.c:2:1: error: no name\n", "a.c:3:1: error: no type\n", Some(1));
    assert_eq!(diagnosis.error.unwrap(), "b.c:2:1: error: no name");
}

#[test]
fn with_no_new_failure_the_old_ones_explain() {
    let output = suite(&["test_a"]);
    let diagnosis = against(&output, &suite(&["test_a", "test_b"]), Some(1));
    assert_eq!(diagnosis.old_failure_ids, ["t.py::test_a"]);
    assert_eq!(Diagnosis { old_failure_ids: Vec::new(), ..diagnosis }, diagnose(&output));
}

#[test]
fn a_test_that_logged_and_passed_is_a_new_failure() {
    let run = |end: &str| format!("=== RUN   TestA\n    a_test.go:5: listening\n{end}");
    let red = run("    a_test.go:6: got 3, want 4\n--- FAIL: TestA (0.00s)\n");
    for exit_code in [Some(0), None] {
        let diagnosis = against(&red, &run("--- PASS: TestA (0.00s)\n"), exit_code);
        assert_eq!(diagnosis.failure_ids, ["TestA"]);
        assert_eq!(diagnosis.old_failure_ids, [""; 0]);
    }
}

#[test]
fn a_log_with_no_verdict_has_old_failures_too() {
    let log = |id: &str| format!("level=error order_id={id} msg=\"no stock\"\n");
    let diagnosis = against(&(log("r1") + &log("r2")), &log("r1"), None);
    assert_eq!(diagnosis.failure_ids, ["r2"]);
    assert_eq!(diagnosis.old_failure_ids, ["r1"]);
}
