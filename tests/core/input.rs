//! Input as people really write it, and input that must be refused.

use serde_json::{Value, json};

use crate::common::{Project, UNSTALL};

const HANDOFF: &str = r#"{"type":"handoff","at":"2026-01-01T00:00:00Z","records":["a","7"]}"#;
const WAIT: &str = r#"{"type":"providerWait","at":"2026-01-01T00:01:00Z","seconds":30}"#;

fn stored(input: impl AsRef<[u8]>) -> Vec<Value> {
    let project = Project::new();
    project.pipe(&["append"], input).ok();
    let mut events = project.events();
    events.iter_mut().for_each(|event| drop(event.as_object_mut().unwrap().remove("id").unwrap()));
    events
}

#[test]
fn every_usual_way_to_write_events_stores_the_same() {
    let clean = format!("{HANDOFF}\n{WAIT}\n");
    let indented =
        |text| serde_json::to_string_pretty(&serde_json::from_str::<Value>(text).unwrap()).unwrap();
    let array = format!("[{HANDOFF},{WAIT}]");
    let variants = [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        format!("\n\n  {HANDOFF}  \n\n{WAIT}"),
        format!("{}\n{}", indented(HANDOFF), indented(WAIT)),
        indented(&array),
        array.clone(),
        clean.replace("providerWait", "provider_wait"),
        clean.replace("providerWait", "provider-wait"),
        clean.replace("01T00", "01 00"),
        clean.replace("T00:00:00Z", "T05:30:00+05:30").replace("T00:01:00Z", "T02:01:00+0200"),
        clean.replace(r#""2026-01-01T00:00:00Z""#, "1767225600"),
        clean.replace(r#"["a","7"]"#, r#"["a",7,"a"]"#),
    ];
    let expected = stored(&clean);
    assert_eq!(expected.len(), 2);
    for variant in variants {
        assert_eq!(stored(&variant), expected, "{variant}");
    }
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(stored(utf16), expected);
}

#[test]
fn meta_is_kept_untouched() {
    let project = Project::new();
    let meta = r#"{"z":1.10,"a":123456789012345678901234567890,"nul":"\u0000"}"#;
    project.pipe(&["append"], format!(r#"{{"type":"heartbeat","meta":{meta}}}"#)).ok();
    assert!(project.run(&["export"]).stdout.contains(meta));
}

#[test]
fn a_bad_event_is_refused_with_its_line_cause_and_hint() {
    let many = json!({"type": "ready", "records": (0..100_001).collect::<Vec<_>>()}).to_string();
    let long = json!({"type": "heartbeat", "meta": "x".repeat(16 << 20)}).to_string();
    let bad = [
        r#"{"type":"heartbeat""#,
        r#"{'type': 'heartbeat'}"#,
        "42",
        r#"{"type":"handof","records":["a"]}"#,
        r#"{"type":"handoff","recods":["a"]}"#,
        r#"{"type":"handoff"}"#,
        r#"{"type":"handoff","records":[]}"#,
        r#"{"type":"handoff","records":"a"}"#,
        r#"{"type":"handoff","records":["a\u001b[2J"]}"#,
        r#"{"type":"heartbeat","at":"2026-01-01T00:00:00"}"#,
        r#"{"type":"heartbeat","at":"2999-01-01T00:00:00Z"}"#,
        r#"{"type":"heartbeat","at":1767225600000}"#,
        r#"{"type":"heartbeat","id":"1"}"#,
        r#"{"type":"heartbeat","v":3}"#,
        r#"{"type":"providerWait","seconds":-1}"#,
        r#"{"type":"providerWait","seconds":2592001}"#,
        r#"{"type":"providerWait"}"#,
        r#"{"type":"phase","name":"provider_wait"}"#,
        r#"{"type":"stop","outcome":"faild"}"#,
        &many,
        &long,
    ];
    let project = Project::new();
    let mut messages = String::new();
    for line in bad {
        let ran = project.pipe(&["append"], format!("{HANDOFF}\n{line}\n{WAIT}\n"));
        assert_eq!((ran.code, project.events().len()), (2, 0), "{ran}");
        messages += &format!("{}\n{}\n", &line[..line.len().min(60)], ran.stderr);
    }
    insta::assert_snapshot!(messages);
}

#[test]
fn endless_input_is_refused_within_a_cap_on_memory() {
    let project = Project::new();
    for (command, cause) in [("append", "over 16 MiB"), ("plan --queue -", "over 512 MiB")] {
        let script = format!("ulimit -d 2000000; tr '\\0' x < /dev/zero | \"$0\" {command}");
        let ran = project.finish(project.program("sh").args(["-c", &script, UNSTALL]), b"");
        assert!(ran.code == 2 && ran.stderr.contains(cause), "{ran}");
    }
}

#[test]
fn follow_answers_each_line_and_goes_on_after_a_bad_one() {
    let project = Project::new();
    let ran = project.pipe(&["append", "--follow", "--json"], format!("{HANDOFF}\n\nnonsense\n{WAIT}\n"));
    let answers: Vec<Value> = ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!((ran.code, answers.len(), &answers[1]["line"]), (2, 3, &json!(3)));
    assert_eq!(answers[2]["ids"][0], project.events()[1]["id"]);
}

#[test]
fn flags_give_the_same_events_as_json() {
    let project = Project::new();
    for flags in ["receipt --ok a b", "receipt a b --ok", "receipt --ok true a b", "receipt --ok false a b"] {
        project.run(&[&["append"], &flags.split(' ').collect::<Vec<_>>()[..]].concat()).ok();
    }
    let receipts: Vec<Value> =
        project.events().iter().map(|event| json!([event["records"], event["ok"]])).collect();
    assert_eq!(receipts, [true, true, true, false].map(|ok| json!([["a", "b"], ok])));
    assert_eq!(project.run(&["append", "handoff", "--seconds", "3", "a"]).code, 2);
}

#[test]
fn an_empty_or_missing_queue_is_never_finished() {
    let project = Project::new();
    project.write("blank.txt", " \r\n\n");
    for queue in ["blank.txt", "missing.txt", "-"] {
        let ran = project.run(&["plan", "--queue", queue]);
        assert!(ran.code == 2 && ran.stdout.is_empty() && ran.stderr.contains("hint:"), "{ran}");
    }
    let plan =
        project.pipe(&["plan", "--queue", "-", "--batch", "5", "--json"], "\u{feff} a \r\n\r\nb\r\na").json();
    assert_eq!(plan["selected"], json!(["a", "b"]));
}

#[test]
fn names_cannot_steer_the_terminal() {
    let project = Project::new();
    project.run(&["append", "handoff", "a\u{202e}b", "--worker", "w\u{2066}"]).ok();
    project.run(&["append", "phase", "\u{1b}]0;title\u{7}", "--worker", "w\u{2066}"]).ok();
    for command in [&["status"][..], &["decide", "a\u{202e}b"], &["status", "a\u{202e}b"]] {
        let shown = project.run(command).ok().stdout;
        assert!(shown.contains(r"a\u{202e}b") && shown.is_ascii() && !shown.contains('\u{1b}'), "{shown}");
    }
}

#[test]
fn a_long_array_is_read_in_pieces_however_it_is_laid_out() {
    let event =
        |number| json!({"type": "heartbeat", "at": number, "meta": ["\"}],{\\", "x".repeat(9000), {}]});
    let events: Vec<Value> = (0..2000).map(event).collect();
    let read = |text: &str| unstall::read_input(text.as_bytes(), unstall::Time::now());
    let indented = serde_json::to_string_pretty(&events).unwrap();
    // The compact one is longer than a line may be.
    for text in [&serde_json::to_string(&events).unwrap(), &indented] {
        let lines = read(text).unwrap();
        let stored = serde_json::Deserializer::from_slice(lines.as_bytes()).into_iter::<Value>();
        assert!(stored.map(|it| it.unwrap()["meta"].take()).eq(events.iter().map(|it| it["meta"].clone())));
    }
    let at = indented.find(r#""at": 1500"#).unwrap();
    let refusal = read(&indented.replace(r#""at": 1500"#, r#""at": 1500 1"#)).unwrap_err();
    let line = indented[..at].lines().count() as u64;
    assert!(matches!(refusal, unstall::InputError::Event { line: it, .. } if it == line), "{refusal:?}");
    assert!(read(indented.trim_end_matches(']')).is_err());
}
