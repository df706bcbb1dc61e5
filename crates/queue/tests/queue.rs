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
fn what_is_struck_blocked_or_has_a_false_box_is_listed_as_left_out() {
    let queue = parse(
        "# Plan\n- [ ] ~~a~~\n- [ ] ~~b~~ (moved)\n- [ ] ~~c~~ -> d\n- [WIP] e\n- [New](link)\n# Blocked (by law)\n- [ ] f",
    );
    let left_out = Vec::from_iter(queue.left_out().iter().map(|it| &*it.title));
    assert_eq!((ids(&queue), left_out), (vec!["~~c~~ -> d"], vec!["a", "~~b~~ (moved)", "f", "- [WIP] e"]));
}

#[test]
fn a_status_may_be_an_object_with_a_name() {
    let queue = parse(
        r#"[{"id": "a", "state": {"name": "Todo"}}, {"id": "b", "state": {"name": "Done"}},
            {"id": "c", "fields": {"status": {"name": "Blocked"}}}]"#,
    );
    assert_eq!((ids(&queue), queue.left_out().len()), (vec!["a"], 2));
}

#[test]
fn a_notice_above_a_trackers_json_and_curly_quotes_are_refused() {
    assert!(Queue::from_tracker(b"Warning: old\n[{\"id\": 1}]").is_err());
    assert!(refusal("[{\"id\": “a”}]").contains("curly quotes"));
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
fn ids_survive_reordering_ticking_and_a_title_that_is_used_again() {
    assert_eq!(ids(&parse("# A\n- [ ] Test\n- [ ] one\n")), ["Test", "one"]);
    let later = parse("# A\n- [x] one\n- [ ] Test\n- [ ] Test\n# B\n- [x] Test\n- [ ] Test\n");
    assert_eq!(ids(&later), ["one", "Test", "A / Test (2)", "B / Test", "B / Test (2)"]);
}

#[test]
fn a_task_with_only_optional_children_is_a_record() {
    for children in ["- [ ]* 1.1 Test it\n", "  - [x]* Test it\n  - [ ] Tune it (optional)\n"] {
        let queue = parse(&format!("- [ ] 1. Lex\n  - Keep comments\n{children}- [ ] 2. Parse (after 1)\n"));
        assert_eq!(pending(&queue), ["1. Lex", "2. Parse (after 1)"], "{children}");
        assert_eq!(queue.entries().last().unwrap().depends_on, ["1. Lex"]);
        assert_eq!(prompt(&queue, &["1. Lex"]), "- [ ] 1. Lex\n  - Keep comments");
    }
    assert_eq!(pending(&parse("- [ ] 1. Lex\n- [ ] 1.1 Words\n- [ ]* 1.2 Test it\n")), ["1.1 Words"]);
}

#[test]
fn a_heading_that_is_a_status_leaves_its_tasks_out() {
    let queue = parse(
        "## 🚫 Blocked\n- [ ] a\n### API\n- [ ] b\n## Won't do\n- [ ] c\n\
         ## Blocked users\n- [ ] d\n## Manual\n- [ ] e\n## Review\n- [ ] f\n",
    );
    assert_eq!(pending(&queue), ["d", "e", "f"]);
    assert!(left_out(&queue).contains(&"c: it is part of `Won't do`, which is left out by its name".into()));
}

#[test]
fn colour_codes_that_would_hide_a_task_are_refused() {
    for line in ["## \x1b[1mTask 2: b\x1b[0m", "\x1b[32m## Task 2: b", "\x1b[32m- [ ] b"] {
        let text = format!("## Task 1: a\n- [ ] one\n{line}\n- [ ] two\n");
        assert_eq!(refusal(text), "line 3: this line holds a terminal's colour codes");
    }
    assert_eq!(ids(&parse("- [ ] a\n  \x1b[31mFAILED\n  ```\n  \x1b[32m- [x] b\n  ```\n")), ["a"]);
}

#[test]
fn a_title_in_json_loses_its_colour_codes() {
    assert_eq!(ids(&parse(r#"[{"title": "\u001b[32mLex\u001b[0m\tit", "done": false}]"#)), ["Lex it"]);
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
        (
            format!("{a}\n{{\"id\": \"a\"}}\n\"b\""),
            "line 2: `a` is also the ID of a different item, on line 1",
        ),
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

#[test]
fn each_kind_of_file_is_read_as_its_label_says() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/kinds");
    for line in std::fs::read_to_string(folder.join("cases.jsonl")).unwrap().lines() {
        let case: serde_json::Value = serde_json::from_str(line).unwrap();
        let texts = |key: &str| case[key].as_array().unwrap().iter().map(|text| text.as_str().unwrap());
        let queue = Queue::read(&folder.join(case["file"].as_str().unwrap())).unwrap();
        let ids = pending(&queue);
        assert_eq!(ids.len(), texts("pending").count(), "{line}");
        assert!(
            ids.iter().zip(texts("pending")).all(|(id, part)| queue.get(id).unwrap().title.contains(part))
        );
        assert!(texts("promptHolds").all(|text| prompt(&queue, &ids[..1]).contains(text)), "{line}");
    }
}

#[test]
fn every_open_box_that_is_no_record_is_listed() {
    let queue = parse(
        "# Plan\n- [x] p\n  - [ ] a\n- [ ] T1 [manual] b\n- [ ] c (depends on T1)\n- [ ] q\n  - [-] r\n- [ ]* d\n- [ ]\n\n\
         | e | [ ] |\n\n```\n- [ ] f\n```\nWrite `[ ]` for a box.\n",
    );
    assert!(queue.entries().is_empty());
    assert_eq!(
        left_out(&queue),
        [
            "a: it is part of `p`, which is ticked",
            "T1 [manual] b: it is tagged `manual`",
            "c (depends on T1): it depends on `T1 [manual] b`, which is left out",
            "q: all that is open in it is left out",
            "r: it is cancelled",
            "d: it is optional",
            "- [ ]: it has no title",
            "| e | [ ] |: its box does not start a list item",
            "f: it is in a code block or a comment",
        ]
    );
}

#[test]
fn a_word_in_a_title_is_no_tag() {
    let titles = [
        "Add a (manual) switch",
        "Read the [manual](a.md)",
        "Parse `[optional]`",
        "Call f(manual)",
        "[review] Lex",
        "Show [deleted] for old comments",
    ];
    assert_eq!(ids(&parse(&titles.map(|title| format!("- [ ] {title}\n")).concat())), titles);
    assert!(
        parse("- [ ] T1 (Manual) a\n- [ ] b (optional).\n- [ ] **[human]** c\n- [ ] Go [manual] to d\n")
            .entries()
            .is_empty()
    );
}

#[test]
fn a_version_makes_no_child() {
    for text in ["- [ ] 1.0 release\n- [ ] 1.0.1 hotfix", "2. [ ] Search\n3. [ ] 2.1 notes"] {
        assert_eq!(parse(text).entries().len(), 2, "{text}");
    }
}

#[test]
fn only_a_plain_phrase_is_a_dependency() {
    for (line, expected) in [
        ("(depends on T1, T2)", "T1 a,T2 b"),
        ("\n  - **Depends on**: T1-T3", "T1 a,T2 b,T3 c"),
        ("(after Task 2)", "2.1 d,2.2 e"),
        ("(requires 2 servers)", ""),
        ("so that T2 depends on T1", ""),
        ("(no dependencies, unlike T1; depends on T99)", ""),
    ] {
        let queue = parse(&format!(
            "- [ ] T1 a\n- [ ] T2 b\n- [ ] T3 c\n- [ ] 2. p\n- [ ] 2.1 d\n- [ ] 2.2 e\n- [ ] z {line}"
        ));
        assert_eq!(queue.entries().last().unwrap().depends_on.join(","), expected, "{line}");
    }
}

#[test]
fn a_task_is_serial_only_where_others_are_marked_parallel() {
    let serial = |text| parse(text).entries().iter().map(|entry| entry.is_serial).collect::<Vec<_>>();
    assert_eq!(serial("- [ ] T1 a\n- [ ] T2 [P] b\n"), [true, false]);
    assert_eq!(serial("# Use [P] for parallel\n- [ ] a\n"), [false]);
}

#[test]
fn a_prompt_has_shared_text_once_and_no_other_box() {
    let queue =
        parse("# Plan\nRules.\n## A\nAbout A.\n- [ ] a\n- [ ] b\n- [ ] c\n\nThen:\n- [ ] d\n## B\n- [ ] e\n");
    let expected =
        "# Plan\nRules.\n\n## A\nAbout A.\n\n- [ ] a\n- [ ] c\n\nThen:\n\n- [ ] d\n\n## B\n\n- [ ] e";
    assert_eq!(prompt(&queue, &["a", "c", "d", "e"]), expected);
    assert_eq!(prompt(&parse("a\nb\nc"), &["a", "c"]), "a\nc");
}

#[test]
fn a_huge_heading_is_capped_wherever_it_is_repeated() {
    let queue = parse(&format!("# {}\n- [ ] a\n- [ ] a\n- [ ] b\n", "é".repeat(100_000)));
    let text = prompt(&queue, &["b"]);
    assert!(text.len() < 13_000 && text.ends_with("The rest is in the queue.)\n\n- [ ] b"));
    assert!(queue.entries().iter().all(|entry| entry.id.len() + entry.group.as_ref().unwrap().len() < 600));
}

#[test]
fn a_plain_list_with_a_stray_box_is_refused() {
    for text in ["port a\n- [ ] port b\nport c\n", "- a\n- [ ] b\n- c\n"] {
        assert_eq!(refusal(text), "line 2: this line has a box, but most of the list has none");
    }
    assert!(refusal("# To do\n\n- a\n- [ ] b\n- c\n").starts_with("line 4: this line has a box"));
    assert_eq!(ids(&parse("Tonight:\n- [ ] a\n")), ["a"]);
}

#[test]
fn small_files_that_stand_for_huge_ones_are_refused() {
    let mut laughs = String::from("a0: &a0 [x]\n");
    for level in 1..40 {
        writeln!(laughs, "a{level}: &a{level} [*a{0}, *a{0}, *a{0}]", level - 1).unwrap();
    }
    assert!(refusal(laughs + "tasks:\n- title: a\n").contains("the aliases expand"));
    assert!(refusal("tasks:\n- &a {title: a, more: *a}\n").contains("the aliases expand"));
    assert!(
        refusal(format!(r#"{{"id": 1, "a": {}{}}}"#, "[".repeat(9999), "]".repeat(9999))).contains("nested")
    );
    let children = |parent| (0..3000).map(|child| format!("  - [ ] {parent}{child}\n")).collect::<String>();
    let parents = format!("- [ ] T1\n{}- [ ] T2 (after T1)\n{}", children("a"), children("b"));
    assert!(refusal(parents).contains("the dependencies between parents expand"));
}

#[test]
fn yaml_goes_by_parallel_group_and_gives_its_items_as_json() {
    let queue = parse(
        "tasks:\n  - title: b\n    parallel_group: 2\n  - title: c\n  - title: a\n    parallel_group: 1\n    notes: |\n      x\n",
    );
    assert_eq!(ids(&queue), ["a", "b", "c"]);
    assert_eq!(queue.get("a").unwrap().json, Some(r#"{"title":"a","parallel_group":1,"notes":"x\n"}"#));
    assert_eq!(queue.how_to_tick(), "set its `completed` to true");
}

#[test]
fn subtasks_carry_the_dependencies_of_their_parent() {
    let queue = parse(
        r#"{"tasks": [
            {"id": 1, "status": "pending", "subtasks": [{"id": 1, "status": "done"}, {"id": 2, "status": "review"}]},
            {"id": 2, "status": "cancelled"},
            {"id": 3, "status": "pending", "dependencies": [1, 2], "subtasks": [
                {"id": 1, "status": "pending"},
                {"id": 2, "status": "pending", "dependencies": [1]},
                {"id": 3, "status": "pending", "dependencies": ["1.2"]}]}]}"#,
    );
    assert_eq!(pending(&queue), ["3.1", "3.2"]);
    assert_eq!(queue.get("3.2").unwrap().entry.depends_on, ["1.1", "3.1"]);
}

#[test]
fn a_tracker_is_read_from_what_its_command_prints() {
    let read = |output: &str| Queue::from_tracker(output.as_bytes());
    let gh = r#"[{"body":"Blocked by #7, #3","id":"I_k","number":9,"state":"OPEN","title":"b"},{"body":"","number":7,"title":"a"}]"#;
    assert_eq!(pending(&read(gh).unwrap()), ["7", "9"]);

    let blocked_by =
        |id| format!(r#""status": "open", "dependencies": [{{"depends_on_id": "{id}", "type": "blocks"}}]"#);
    let bd = read(&format!(
        r#"[{{"id": "s-1", {}}}, {{"id": "s-2", {}}}]"#,
        blocked_by("s-0"),
        blocked_by("external:x:y")
    ))
    .unwrap();
    assert_eq!(pending(&bd), ["s-1"]);
    assert_eq!(left_out(&bd), ["s-2: it depends on `external:x:y`, which is in another project"]);

    assert!(read("a\nb\n").unwrap().has_ticks() && read("[]\n").unwrap().entries().is_empty());
    for broken in ["", " \n", "null", "{}", "[", &gh[..30], r#"{"error": "no database"}"#] {
        assert!(read(broken).is_err(), "{broken}");
    }
}

#[test]
fn a_faulty_dependency_of_a_ticked_item_does_no_harm() {
    let queue = parse(
        r#"[{"id": 1, "done": true, "dependsOn": [2, 9]}, {"id": 2, "done": false, "dependsOn": [1]}]"#,
    );
    assert_eq!(pending(&queue), ["2"]);
    assert_eq!(pending(&parse(r#"{"id": "a", "dependencies": ["serde"]}"#)), ["a"]);
}

#[test]
fn tasks_are_found_however_a_document_wraps_them() {
    let list = r#"[{"title": "a", "done": true}, {"title": "b", "done": false}]"#;
    for wrapper in [
        r#"{"id": "shop", "features": @}"#,
        r#"{"name": "shop", "checks": @}"#,
        r#"{"epics": [{"name": "One", "status": "open"}], "stories": @}"#,
        r#"{"requirements": ["Rust"], "plan": {"tasks": @}}"#,
        r#"{"phases": [{"name": "One", "steps": @}]}"#,
        r#"{"version": 1, "tags": {"master": {"tasks": @}}}"#,
    ] {
        assert_eq!(pending(&parse(&wrapper.replace('@', list))), ["b"], "{wrapper}");
    }
    let unknown = "{\"name\": \"shop\",\n\"features\": {\"a\": \"to do\"}}";
    assert_eq!(refusal(unknown), "the queue has no list of tasks");
}

#[test]
fn tasks_may_be_keyed_by_their_ids() {
    let keyed =
        r#"{"a": {"status": "done"}, "c": {"status": "open", "deps": ["b"]}, "b": {"status": "open"}}"#;
    for wrapper in [
        "@",
        r#"{"tasks": @}"#,
        "{\"id\": \"shop\",\n\"tasks\": @}",
        r#"{"tasks": @, "milestones": [{"id": "m", "tasks": ["a"], "status": "pending"}]}"#,
        r#"{"phases": [{"name": "First", "tasks": @}]}"#,
    ] {
        let queue = parse(&wrapper.replace('@', keyed));
        assert_eq!(pending(&queue), ["b", "c"], "{wrapper}");
        assert!(prompt(&queue, &["b"]).ends_with(r#""b": {"status": "open"}"#), "{wrapper}");
    }
    for wrapper in [r#"{"features": @, "tasks": [%]}"#, r#"{"phases": @, "steps": [%]}"#] {
        let text = wrapper.replace('@', keyed).replace('%', r#"{"id": "x", "done": false}"#);
        assert_eq!(pending(&parse(&text)), ["x"], "{wrapper}");
    }
}

#[test]
fn an_unseen_character_hides_no_heading() {
    let queue = parse("# Plan\n##\u{a0}Task\u{a0}1: a\n- [ ] one\n\u{feff}## Task 2: b\n- [ ] two\n");
    assert_eq!(ids(&queue), ["Task\u{a0}1: a", "Task 2: b"]);
}
