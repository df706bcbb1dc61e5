//! Output too large or too deep to hold.

use serde_json::json;
use unstall_diagnose::{Budget, Findings, Scanner};

use crate::{diagnose, error_and_place, svg};

fn flooded_log() -> String {
    let flood = "a.c:1:1: warning: this may fail on a system whose error codes differ from the usual ones\n"
        .repeat(30_000);
    format!(
        "{flood}Traceback (most recent call last):\n  File \"a.py\", line 3, in f\nKeyError: 'size'\n{flood}"
    )
}

#[test]
fn an_error_in_the_middle_of_a_flood_is_found() {
    let log = flooded_log();
    let diagnosis = diagnose(&log);
    assert_eq!(error_and_place(&diagnosis), ("KeyError: 'size'", "a.py:3".into()));
    assert!(diagnosis.omitted_bytes < log.len() as u64);
}

#[test]
fn the_size_of_chunks_changes_nothing() {
    let log = flooded_log();
    let mut scanner = Scanner::new();
    log.as_bytes().chunks(4099).for_each(|chunk| scanner.feed(chunk));
    assert_eq!(Findings::new(scanner, Scanner::new(), Some(1)).diagnosis(Budget::DEFAULT), diagnose(&log));
}

#[test]
fn a_failed_record_among_huge_payloads_keeps_its_id() {
    let drawing = json!(svg(20_000));
    let record = |n| {
        format!(
            r#"{{"id":"r{n}","svg":{drawing},"error":{}}}"#,
            if n == 3 { r#""no radius""# } else { "null" }
        )
    };
    let diagnosis = diagnose(format!("[{}]", (0..8).map(record).collect::<Vec<_>>().join(",")));
    assert_eq!(
        (diagnosis.error.as_deref(), &diagnosis.failure_ids[..]),
        (Some("no radius"), &["r3".to_owned()][..])
    );
}

#[test]
fn an_error_nested_100_000_deep_is_found() {
    for (open, close) in [(r#"{"a":"#, "}"), ("[", "]")] {
        let json = format!(r#"{}{{"error":"too deep"}}{}"#, open.repeat(100_000), close.repeat(100_000));
        assert_eq!(diagnose(json).error.unwrap(), "too deep");
    }
}

#[test]
fn an_error_among_very_many_short_lines_is_found() {
    let flood = "x\ny\n".repeat(40_000);
    assert_eq!(diagnose(format!("{flood}error: lost\n{flood}")).error.unwrap(), "lost");
}
