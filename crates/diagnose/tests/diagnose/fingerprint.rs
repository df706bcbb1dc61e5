//! What makes two failures the same.

use unstall_diagnose::Budget;

use crate::{diagnose, findings};

fn are_same(first: &str, second: &str) -> bool {
    diagnose(first).fingerprint == diagnose(second).fingerprint
}

#[test]
fn times_addresses_and_temporary_paths_do_not_count() {
    for (first, second) in [
        ("2026-01-02 03:04:05,678 ERROR no lock", "2027-11-12 13:14:15,001 ERROR no lock"),
        ("error: no lock at 2026-01-02T03:04:05+01:00", "error: no lock at 2027-11-12T13:14:15Z"),
        ("error: no lock on Mon Jan 5 03:04:05 2026", "error: no lock on Tue Feb 16 13:14:15 2027"),
        ("error: no lock after 1.52s", "error: no lock after 980ms"),
        ("error: no lock after 3 seconds (pid 41)", "error: no lock after 12.5 seconds (pid 5120)"),
        ("error: bad <Page at 0x7f0c5be9cf28>", "error: bad <Page at 0x55d0aa001000>"),
        ("error: 10.0.0.1:5432 is down", "error: 10.0.3.77:40112 is down"),
        ("/tmp/tmpab12cd/a.c:3:1: error: no type", "/tmp/tmpzzq9x_/a.c:3:1: error: no type"),
        ("==41==ERROR: AddressSanitizer: SEGV", "==5120==ERROR: AddressSanitizer: SEGV"),
        ("thread 'a' (41) panicked at a.rs:3:2:\nno", "thread 'a' (5120) panicked at a.rs:3:2:\nno"),
        ("run.sh: line 3: 41 Segmentation fault ./a", "run.sh: line 3: 5120 Segmentation fault ./a"),
        ("error: no order (seed 4121)", "error: no order (seed 77)"),
        ("error: run it with --randomly-seed=4121", "error: run it with --randomly-seed=77"),
        ("error: listen tcp :40112: in use", "error: listen tcp :5120: in use"),
        ("error: Thread-3 lost [::1]:40112", "error: Thread-12 lost [::1]:5120"),
        ("error: no\n1 failed, 9 passed", "error: no\n1 failed, 10 passed"),
        ("==41== Invalid read of size 4", "==5120== Invalid read of size 4"),
        ("error: ('127.0.0.1', 40112) is down", "error: ('127.0.0.1', 5120) is down"),
        ("error: late at 12:00:01 +0000 UTC m=+0.0012", "error: late at 13:10:41 +0000 UTC m=+0.31"),
        ("[4121] ThreadPoolExecutor-0_1 ERROR no lock", "[5120] ThreadPoolExecutor-0_2 ERROR no lock"),
        ("level=error latency_ms=12 reqId=a1 msg=no", "level=error latency_ms=811 reqId=b7 msg=no"),
        (r#"{"id":"r1","ok":false,"elapsedMs":0.5}"#, r#"{"id":"r1","ok":false,"elapsedMs":7.25}"#),
        ("FAILED t.py::test_a - OSError: port 4012...", "FAILED t.py::test_a - OSError: port 512..."),
        ("12:00:01 waiting", "13:10:41 waiting"),
    ] {
        assert!(are_same(first, second), "{first}");
    }
}

#[test]
fn other_words_values_places_and_tests_do() {
    for (first, second) in [
        ("error: no lock", "error: no key"),
        ("error: expected 3, got 2", "error: expected 3, got 4"),
        ("error: r1 is bad", "error: r2 is bad"),
        ("a.c:3:1: error: no type", "a.c:4:1: error: no type"),
        ("/tmp/x1/a.c:3:1: error: no type", "/tmp/x1/b.c:3:1: error: no type"),
        ("error: no\n--- FAIL: TestA (0.00s)", "error: no\n--- FAIL: TestB (0.00s)"),
        (r#"error: got {"total":3}"#, r#"error: got {"total":4}"#),
        (
            "F\n\n  1) Failure:\nT#test_a [a.rb:6]:\nit is old",
            "F\n\n  1) Failure:\nT#test_a [a.rb:6]:\nit is lost",
        ),
        (
            "F\n\n1) T::test_a\nit is old\nFailed asserting that false is true.",
            "F\n\n1) T::test_a\nit is lost\nFailed asserting that false is true.",
        ),
        ("waiting", "linking"),
        ("● pays\n\n  the card is old", "● pays\n\n  the card is lost"),
        ("no rule for a\nmake: *** [all] Error 1", "no rule for b\nmake: *** [all] Error 1"),
        ("a is stale\nmake: *** [all] Error 1", "b is stale\nmake: *** [all] Error 1"),
        ("TypeError: noise\ncannot open a", "TypeError: noise\ncannot open b"),
        ("error: no\n5 failed, 9 passed", "error: no\n4 failed, 10 passed"),
        ("a.c:3:1: error: no\nb.c:3:1: error: no", "a.c:3:1: error: no"),
    ] {
        assert!(!are_same(first, second), "{first}");
    }
}

#[test]
fn the_budget_does_not_count() {
    let findings = findings(format!("error: {}", "no lock ".repeat(200)));
    assert_eq!(findings.diagnosis(Budget::MIN).fingerprint, findings.diagnosis(Budget::DEFAULT).fingerprint);
}

/// How runners report test `§`, the `¶`th to end.
const REPORTS: [&str; 7] = [
    "  ● §\n\n    no § after ¶.5ms\n\n    > 3 | it(§)\n      at f (a.js:3:1)\n\n",
    "--- FAIL: Test§ (0.0¶s)\n    a_test.go:9: got §, want 1\n",
    "[gw¶] [ ¶0%] FAILED t.py::test_§\n_____ test_§ _____\nE   KeyError: '§'\n\nt.py:9: KeyError\n",
    "not ok ¶ - §\n  error: 'no §'\n",
    "  ¶) Cart\n       §:\n     AssertionError: expected § to be 1\n      at f (a.js:9:1)\n\n",
    "FAIL [ 0.00¶s] (¶/9) p §\nthread '§' (412¶) panicked at a.rs:9:1:\nno §\n",
    "§.c:9:1: error: no type\n",
];

fn suite(report: &str, tests: &str) -> String {
    let report = |(name, turn): (&str, u32)| report.replace('§', name).replace('¶', &turn.to_string());
    tests.split(' ').zip(1..).map(report).collect()
}

#[test]
fn the_order_of_failures_does_not_count_but_each_of_them_does() {
    for report in REPORTS {
        let five = suite(report, "adds pays ships bills refunds");
        assert!(are_same(&five, &suite(report, "refunds ships adds bills pays")), "{five}");
        for four in ["pays ships bills refunds", "adds pays ships bills"].map(|tests| suite(report, tests)) {
            assert!(!are_same(&five, &four), "{five}");
            let against = findings(&four).against(&findings(&five).baseline()).diagnosis(Budget::DEFAULT);
            assert_eq!(against.fingerprint, diagnose(&four).fingerprint);
        }
    }
}
