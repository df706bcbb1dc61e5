//! Errors inside JSON, Python reprs and XML, and the payloads around them.

use serde_json::json;

use unstall_diagnose::{Budget, Findings};

use crate::{diagnose, error_and_place, findings, svg, text};

const TRACE: &str = "Traceback (most recent call last):\n  File \"sheet.py\", line 7, in draw\n    scale(0)\nValueError: no scale\n";

fn failure() -> serde_json::Value {
    json!({"before": svg(150), "error": {"message": "no scale", "traceback": TRACE}, "later": svg(150)})
}

#[track_caller]
fn assert_finds_failure(output: &str) {
    let diagnosis = diagnose(output);
    assert_eq!(error_and_place(&diagnosis), ("ValueError: no scale", "sheet.py:7".into()), "{diagnosis}");
}

#[test]
fn an_error_behind_a_payload_is_found_and_the_payload_is_sized() {
    insta::assert_snapshot!(text(failure().to_string(), 4096));
}

#[test]
fn json_may_be_pretty_nested_in_strings_or_among_log_lines() {
    let encode = |inner: String| json!({"status": 200, "body": inner}).to_string();
    assert_finds_failure(&format!("{:#}", json!({"job": [{"source": {"start": failure()}}]})));
    assert_finds_failure(&encode(encode(encode(failure().to_string()))));
    assert_finds_failure(&format!("starting\n12:00:01 reply {} (took 3 s)\ndone\n", failure()));
    assert_finds_failure(&json!(failure().to_string()).to_string());
}

#[test]
fn json_may_have_lost_its_head_middle_or_tail() {
    for whole in
        [failure().to_string(), format!("{:#}", failure()), json!({"out": failure().to_string()}).to_string()]
    {
        for cut in 2000..2045 {
            assert_finds_failure(&whole[cut..]);
            assert_finds_failure(&whole[..whole.len() - cut]);
            assert_finds_failure(&format!("{}…[truncated]…{}", &whole[..cut], &whole[2 * cut..]));
        }
    }
}

#[test]
fn a_python_repr_is_read_like_json() {
    let points = "(1.5, -2.25), ".repeat(3000);
    let trace = TRACE.replace('\n', "\\n");
    assert_finds_failure(&format!("{{'ok': False, 'note': None, 'points': [{points}], 'tb': '{trace}'}}"));
}

#[test]
fn records_that_failed_are_named_and_those_that_passed_are_not() {
    let record = |n: u32| match n {
        7 | 300 => json!({"id": format!("r{n}"), "result": {"ok": false, "message": "the bore is too wide"}}),
        _ => json!({"id": format!("error-r{n}"), "error": null, "errors": [], "result": {"ok": true}}),
    };
    let as_lines: String = (0..500).map(|n| format!("{}\n", record(n))).collect();
    for output in
        [json!({"name": "batch", "results": (0..500).map(record).collect::<Vec<_>>()}).to_string(), as_lines]
    {
        let diagnosis = diagnose(output);
        assert_eq!(diagnosis.failure_ids, ["r7", "r300"]);
        assert_eq!(diagnosis.error.unwrap(), "the bore is too wide");
    }
}

#[test]
fn empty_measured_and_expected_errors_are_no_failures() {
    for output in [
        r#"{"id": "r1", "error": null, "errors": [], "failures": 0, "exception": ""}"#,
        r#"{"step": 3, "error": 0.003}"#,
        r#"{"name": "rejects an error", "status": "passed", "error": "bad input"}"#,
        "test_error_page ... ok\nok 2 - fails on a fatal error\n3 passed, 0 failed, no errors\n",
        "cc -Werror -c src/errors.c\n",
    ] {
        assert!(!findings(output).explains_failure(), "{output}");
    }
}

#[test]
fn failures_are_found_however_they_are_laid_out() {
    let (why, drawing) = ("the hole is too near the edge", svg(50));
    for output in [
        json!({"results": {"r1": {"ok": true, "svg": drawing}, "r2": {"ok": false, "remark": why}}}),
        json!({"a": drawing, "failed": [{"name": "r2", "problem": why}]}),
        json!({"a": drawing, "failures": {"r2": why}}),
        json!({"a": drawing, "failed": ["r2"], "log": why}),
        json!({"a": drawing, "id": "r2", "error": {"code": 5, "context": {"explanation": why}}}),
        json!({"level": "error", "job": "r2", "msg": "the job crashed", "err": why}),
    ] {
        let diagnosis = diagnose(output.to_string());
        assert!(diagnosis.error.as_ref().is_some_and(|error| error.contains(why)), "{diagnosis}");
        assert_eq!(diagnosis.failure_ids, ["r2"], "{diagnosis}");
    }
}

#[test]
fn causes_in_json_are_listed_with_the_root_last() {
    let cause = json!({"message": "the save failed", "cause": {"message": "the disk is full"}});
    let diagnosis =
        diagnose(json!({"a": svg(20), "error": {"message": "cannot export", "cause": cause}}).to_string());
    assert_eq!(diagnosis.error.unwrap(), "cannot export");
    assert_eq!(diagnosis.causes, ["the save failed", "the disk is full"]);
}

#[test]
fn junit_xml_may_be_cut_off() {
    let report = "<testsuite><testcase name=\"shows_error\"/>\n<testcase name=\"adds\">\n<failure message=\"1 &lt; 2\"><![CDATA[\n\
        java.lang.AssertionError: 1 < 2\n\tat Cart.add(Cart.java:9)\n]]></failure></testcase><testcase na";
    let diagnosis = diagnose(report);
    assert_eq!(error_and_place(&diagnosis), ("java.lang.AssertionError: 1 < 2", "Cart.java:9".into()));
    assert_eq!(diagnosis.failure_ids, ["adds"]);
}

#[test]
fn payloads_in_a_message_become_markers() {
    let base64 = "aGVsbG8gd29ybGQ9Zk3".repeat(100);
    for (payload, marker) in [
        (base64, "[base64, 1900 bytes]"),
        (format!("[{}0]", "1.25, ".repeat(100)), "[numbers, 603 bytes]"),
        (svg(50), "[SVG, "),
    ] {
        let error = diagnose(format!("Error: cannot use {payload} as the page is full")).error.unwrap();
        assert!(
            error.starts_with(&format!("Error: cannot use {marker}"))
                && error.ends_with("] as the page is full"),
            "{error}"
        );
    }
}

#[test]
fn a_mesh_of_many_rows_becomes_one_marker() {
    let mesh: String = (0..500).map(|n| format!("v {n}.5 1.0 -2.0\n")).collect();
    assert!(text(format!("{mesh}error: open shell\n"), 4096).ends_with("bytes]\nerror: open shell\n"));
}

#[test]
fn the_heading_of_a_whole_report_is_no_id() {
    let report = r#"{"name": "Nightly export", "status": "failed", "error": "the bucket is full"}"#;
    let diagnosis = diagnose(report);
    assert_eq!((diagnosis.error.as_deref(), diagnosis.failure_ids), (Some("the bucket is full"), vec![]));
}

#[test]
fn a_list_of_output_that_holds_more_than_strings_does_not_end_its_object() {
    let output = r#"{"id": "r7", "lines": ["header", 12], "ok": false, "error": "row is too wide"}"#;
    let diagnosis = diagnose(output);
    assert_eq!(diagnosis.error.as_deref(), Some("row is too wide"));
    assert_eq!(diagnosis.failure_ids, ["r7"]);
}

#[test]
fn a_line_at_pinos_level_for_info_went_well_whatever_its_data_says() {
    let line = |n| {
        let (level, message) = if n == 2 { (50, "the mailbox is full") } else { (30, "sent") };
        format!(r#"{{"level":{level},"messageId":"m-{n}","subject":"Payment failed","msg":"{message}"}}"#)
    };
    assert_eq!(diagnose((0..5).map(line).collect::<Vec<_>>().join("\n")).failure_ids, ["m-2"]);
}

#[test]
fn records_that_are_printed_before_a_crash_are_its_data() {
    let trace =
        "Traceback (most recent call last):\n  File \"a.py\", line 6, in <module>\nKeyError: 'total'\n";
    for records in [
        "[Result(id='job-1', error=None),\n Result(id='job-2', error='no answer')]\n",
        "id     ok     error\njob-1  true\njob-2  false  no answer\n",
        "- id: job-1\n  ok: true\n- id: job-2\n  ok: false\n",
    ] {
        let diagnose = |stderr: &str| {
            Findings::from_bytes(records.as_bytes(), stderr.as_bytes(), Some(1)).diagnosis(Budget::DEFAULT)
        };
        assert_eq!(diagnose("").failure_ids, ["job-2"]);
        let crash = diagnose(trace);
        assert_eq!(
            (crash.error.as_deref(), crash.stdout.trim()),
            (Some("KeyError: 'total'"), records.trim())
        );
    }
}
