use std::fmt::Write;

use unstall_queue::Queue;

fn parse(text: &str) -> Queue {
    Queue::from_reader(text.as_bytes()).unwrap()
}

fn ids(queue: &Queue) -> Vec<&str> {
    queue.entries().iter().map(|entry| entry.id.as_str()).collect()
}

fn pending(queue: &Queue) -> Vec<&str> {
    queue.schedule().into_iter().filter(|entry| !entry.ticked).map(|entry| entry.id.as_str()).collect()
}

fn left_out(queue: &Queue) -> Vec<String> {
    queue.left_out().iter().map(|item| format!("{}: {}", item.id, item.reason)).collect()
}

fn prompt(queue: &Queue, ids: &[&str]) -> String {
    queue.prompt_text(&ids.iter().map(|id| id.parse().unwrap()).collect::<Vec<_>>())
}

fn refusal(text: impl AsRef<[u8]>) -> String {
    Queue::from_reader(text.as_ref()).unwrap_err().to_string()
}

#[test]
fn plain_lines_are_read_as_people_save_them() {
    let clean = ["port a", "#12", "é"];
    assert_eq!(ids(&parse("\u{feff}  port a \r\n\r\n#12\rport a\n\u{feff}é")), clean);
    let utf16: Vec<u8> = "\u{feff}port a\r\n#12\r\né".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(ids(&Queue::from_reader(&utf16[..]).unwrap()), clean);
}

#[test]
fn lines_that_open_with_a_bracket_are_still_plain() {
    for first in ["[bug] crash", "{ make; }", r#"[ "$a" = b ] && make"#, "- [x](link)"] {
        assert_eq!(ids(&parse(&format!("{first}\nb\n"))), [first, "b"]);
    }
}

#[test]
fn json_items_keep_their_own_fields() {
    let second = r#"{"id": "b", "group": 3, "dependsOn": [7], "passes": 2}"#;
    for text in [format!("{{\"id\": 7}}\n\n{second}"), format!("[7,\n {second}]")] {
        let queue = parse(&text);
        let b = queue.get("b").unwrap();
        assert_eq!((ids(&queue), queue.has_ticks()), (vec!["7", "b"], false));
        assert_eq!((b.text, b.entry.group.as_deref(), b.entry.ticked), (second, Some("3"), false));
        assert_eq!(b.entry.depends_on, ["7"]);
    }
}

#[test]
fn stories_are_ordered_by_priority() {
    let queue = parse(
        r#"{"project": "x", "userStories": [
            {"id": "none", "title": "t"},
            {"id": "ten", "priority": 10, "passes": true},
            {"id": "two", "priority": "2", "dependsOn": ["ten"]},
            {"id": "high", "priority": "High"}]}"#,
    );
    assert_eq!((ids(&queue), queue.has_ticks()), (vec!["high", "two", "ten", "none"], true));
    assert!(queue.get("ten").unwrap().entry.ticked && !queue.get("two").unwrap().entry.ticked);
}

#[test]
fn a_checklist_gives_groups_ticks_and_details() {
    let queue = parse(
        "Intro.\n\n## C# ##\n- [ ] a\n  More on a.\n\n  - a note\n  - [X] ~~b~~\n- a plain bullet\n\n\
         Docs\n====\n1. [] c\n-[~] d\n    * [ ] e\tf\n- [ ]\n```\n- [ ] example\n```\n<!--\n- [ ] old\n-->\n",
    );
    let seen: Vec<_> =
        queue.entries().iter().map(|e| (e.id.as_str(), e.group.as_deref().unwrap(), e.ticked)).collect();
    let docs = |id| (id, "Docs", false);
    assert_eq!(seen, [("b", "C#", true), docs("c"), docs("e f")]);
    assert_eq!(
        prompt(&queue, &["b"]),
        "Intro.\n\n## C# ##\n\nPart of: a\n  More on a.\n\n  - a note\n\n- [ ] ~~b~~"
    );
}

#[test]
fn ids_survive_reordering_and_ticking() {
    let before = parse("# A\n- [ ] Test\n- [ ] one\n# B\n- [ ] Test\n");
    let after = parse("# B\n- [x] Test\n# A\n- [x] one\n- [ ] Test\n");
    assert_eq!(ids(&before), ["A / Test", "one", "B / Test"]);
    assert_eq!(ids(&after), ["B / Test", "one", "A / Test"]);
}

#[test]
fn a_repeated_task_is_a_record_of_its_own() {
    assert_eq!(pending(&parse("- [x] a\n- [ ] a\n- [ ] a (2)\n")), ["a (2)", "a (2) (2)"]);
}

#[test]
fn faults_are_named_with_their_line() {
    let a = r#"{"id": "a", "dependsOn": ["b"]}"#;
    for (text, message) in [
        (" \n\n".into(), "the queue is empty"),
        (r#"{"userStories": []}"#.into(), "the queue is empty"),
        ("a\nb\tc".into(), "line 2: the record `b\\tc` holds a control character"),
        (format!("{a}\n{{\"id\": \"b"), "line 2: not valid JSON: EOF while parsing a string"),
        (format!("{a}\n{{\"size\": 1}}"), "line 2: the item has no `id` or `title`"),
        (format!("\n{a}"), "line 2: `a` depends on `b`, which is not in the queue"),
        (format!("{a}\n{{\"id\": \"a\"}}"), "line 2: `a` is also the ID of a different item, on line 1"),
        (
            format!("{a}\n{{\"id\": \"b\", \"dependsOn\": \"a\"}}"),
            "line 1: these records wait for each other: a → b → a",
        ),
        (
            "{\"userStories\": [\n{\"id\": 1},\n{\"id\": 2, \"status\": \"nearly\"}]}".into(),
            "line 3: the status `nearly` is not known",
        ),
        (
            "- [x] a\n```\n- [ ] b\n".into(),
            "line 2: this code block is never closed, and hides the items after it",
        ),
    ] {
        assert_eq!(refusal(String::as_bytes(&text)), message);
    }
    assert_eq!(refusal(b"a\ncaf\xe9\n"), "line 2: not UTF-8 text");
}

#[test]
fn a_long_chain_of_dependencies_needs_no_deep_stack() {
    let mut text = String::new();
    for id in 0..100_000 {
        writeln!(text, r#"{{"id": {id}, "dependsOn": [{}]}}"#, id + 1).unwrap();
    }
    assert_eq!(parse(&format!("{text}100000")).entries().len(), 100_001);
}
