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
        ("waiting", "linking"),
    ] {
        assert!(!are_same(first, second), "{first}");
    }
}

#[test]
fn the_budget_does_not_count() {
    let findings = findings(format!("error: {}", "no lock ".repeat(200)));
    assert_eq!(findings.diagnosis(Budget::MIN).fingerprint, findings.diagnosis(Budget::DEFAULT).fingerprint);
}
