//! A queue whose file changes: rereading, ticking, putting back and moving.

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;
use unstall_events::Record;
use unstall_queue::{Editor, Edits, Queue};

struct Fixture {
    folder: TempDir,
    path: PathBuf,
    queue: Queue,
}

fn records(ids: &[&str]) -> Vec<Record> {
    ids.iter().map(|id| id.parse().unwrap()).collect()
}

impl Fixture {
    fn new(name: &str, text: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(name);
        fs::write(&path, text).unwrap();
        Self { queue: Queue::read(&path).unwrap(), folder, path }
    }

    fn text(&self) -> String {
        fs::read_to_string(&self.path).unwrap()
    }

    fn edit(&mut self, editor: Editor, text: &str) -> Edits {
        fs::write(&self.path, text).unwrap();
        self.queue.reread(editor).unwrap()
    }

    fn set(&mut self, id: &str, is_ticked: bool) -> String {
        self.queue.set_ticks(&[(id.parse().unwrap(), is_ticked)]).unwrap();
        self.text()
    }

    /// Returns what is put back after a worker has written `text`.
    fn put_back(&mut self, text: &str) -> Vec<Record> {
        let before = self.queue.clone();
        fs::write(&self.path, text).unwrap();
        let back = self.queue.put_back(&before).unwrap();
        assert_eq!(self.queue.bytes(), self.text().as_bytes());
        back
    }
}

#[test]
fn rereading_names_each_kind_of_edit() {
    let mut fixture = Fixture::new("TODO.md", "- [ ] a\n- [x] b\n- [ ] c\n- [ ] d\n- [ ] e\n");
    let edits = fixture.edit(Editor::Person, "- [x] a\n- [ ] b\n- [ ] c\n  More.\n- [-] d\n- [ ] f\n");
    let expected = Edits {
        ticked: records(&["a"]),
        unticked: records(&["b"]),
        reworded: records(&["c"]),
        removed: records(&["d", "e"]),
        added: records(&["f"]),
    };
    assert_eq!(edits, expected);
    assert!(fixture.queue.reread(Editor::Person).unwrap().is_empty());
}

#[test]
fn a_second_write_with_the_same_size_and_time_is_seen() {
    let mut fixture = Fixture::new("TODO.md", "- [ ] a\n");
    let modified = fs::metadata(&fixture.path).unwrap().modified().unwrap();
    fs::write(&fixture.path, "- [x] a\n").unwrap();
    fs::File::open(&fixture.path).unwrap().set_modified(modified).unwrap();
    assert_eq!(fixture.queue.reread(Editor::Worker).unwrap().ticked, ["a"]);
}

#[test]
fn a_broken_file_stays_an_error_and_leaves_the_queue_as_it_was() {
    let mut fixture = Fixture::new("TODO.md", "- [ ] a\n");
    fs::write(&fixture.path, "# To").unwrap();
    for _ in 0..2 {
        assert_eq!(
            fixture.queue.reread(Editor::Worker).unwrap_err().to_string(),
            "the queue has no checklist items"
        );
    }
    assert_eq!(fixture.queue.bytes(), b"- [ ] a\n");
    assert!(fixture.edit(Editor::Worker, "- [ ] a\n").is_empty());
}

#[test]
fn a_title_that_a_worker_decorates_keeps_its_id_and_digest() {
    for title in
        ["Lex strings (done in abc123)", "✅ Lex strings", "~~Lex strings~~ - done", "DONE: **Lex strings**"]
    {
        let text = format!("- [x] {title}\n- [ ] Lex\n");
        let mut fixture = Fixture::new("TODO.md", "- [ ] Lex strings\n- [ ] Lex\n");
        assert_eq!(
            fixture.edit(Editor::Worker, &text),
            Edits { ticked: records(&["Lex strings"]), ..Edits::default() }
        );
        assert_eq!(fixture.edit(Editor::Person, &format!("# Later\n{text}")), Edits::default());
        assert!(fixture.set("Lex strings", false).contains(&format!("- [ ] {title}")));

        let edits = Fixture::new("TODO.md", "- [ ] Lex strings\n- [ ] Lex\n").edit(Editor::Person, &text);
        assert_eq!((edits.removed, edits.added), (records(&["Lex strings"]), records(&[title])));
    }
}

#[test]
fn boxes_that_a_worker_puts_below_its_record_are_steps() {
    let mut fixture = Fixture::new("TODO.md", "- [ ] a\n- [ ] b\n");
    assert!(fixture.edit(Editor::Worker, "- [ ] a\n  - [x] plan\n  - [ ] do\n- [ ] b\n").is_empty());
    assert_eq!(fixture.edit(Editor::Worker, "- [x] a\n  - [x] plan\n  - [x] do\n- [ ] b\n").ticked, ["a"]);
    assert_eq!(fixture.set("a", false), "- [ ] a\n  - [x] plan\n  - [x] do\n- [ ] b\n");

    let mut later = Queue::read(&fixture.path).unwrap();
    assert_eq!(
        Vec::from_iter(later.parents().filter_map(|id| later.whole(id))),
        fixture.queue.with_added_steps()
    );
    later.keep_whole(&records(&["a"])).unwrap();
    assert!(!later.get("a").unwrap().entry.ticked);

    later.clear_added_steps().unwrap();
    assert_eq!(later.bytes(), b"- [ ] a\n  - [ ] plan\n  - [ ] do\n- [ ] b\n");
    assert_eq!(later.with_added_steps()[0].digest, fixture.queue.with_added_steps()[0].digest);
}

#[test]
fn clearing_gives_back_what_was_there() {
    let plan = "### Task 1: a\n- [x] one\n- [ ] two\n- [] three\n";
    for (name, id, versions) in [
        ("a.md", "a", vec!["- [⏳] a\n", "- [x] a\n"]),
        (
            "a.md",
            "Task 1: a",
            vec![plan, &plan.replace("[ ]", "[x]"), &plan.replace("[ ]", "[x]").replace("[]", "[X]")],
        ),
        ("a.json", "1", vec![r#"[{"id": 1, "status": "in-progress"}]"#, r#"[{"id": 1, "status": "done"}]"#]),
        (
            "a.yml",
            "a",
            vec!["tasks:\n- title: a # c\n  x: 1\n", "tasks:\n- title: a # c\n  x: 1\n  completed: true\n"],
        ),
        ("a.yml", "a", vec!["tasks:\n- title: a\n  completed:\n", "tasks:\n- title: a\n  completed: true\n"]),
    ] {
        let mut fixture = Fixture::new(name, versions[0]);
        let edits = versions[1..].iter().map(|version| fixture.edit(Editor::Worker, version)).last();
        assert_eq!(edits.unwrap().ticked, [id]);
        assert_eq!(fixture.set(id, false), versions[0]);
    }
}

#[test]
fn a_tick_is_written_in_the_style_of_the_file() {
    for (name, open, ticked) in [
        ("a.json", r#"{"userStories": [{"id": "a"}]}"#, r#"{"userStories": [{"id": "a", "passes": true}]}"#),
        ("a.json", r#"[{"id":"a"},{"id":"b","done":0}]"#, r#"[{"id":"a","done":true},{"id":"b","done":0}]"#),
        ("a.json", r#"[{"id": "a", "status": "OPEN"}]"#, r#"[{"id": "a", "status": "CLOSED"}]"#),
        ("a.json", r#"[{"id": "a", "status": null}]"#, r#"[{"id": "a", "status": "done"}]"#),
        (
            "a.json",
            r#"[{"id":"a"},{"id":"b","s,tatus":"open"}]"#,
            r#"[{"id":"a","s,tatus":"closed"},{"id":"b","s,tatus":"open"}]"#,
        ),
        ("a.yml", "- id: a\n  done: no\n", "- id: a\n  done: yes\n"),
        ("a.yml", "- id: a\n  status: 'to do'\n", "- id: a\n  status: 'done'\n"),
        ("a.yml", "tasks:\n  - title: |\n      a\n", "tasks:\n  - title: |\n      a\n    completed: true\n"),
        ("a.yml", "tasks:\n- &x\n  title: a\n", "tasks:\n- &x\n  title: a\n  completed: true\n"),
        ("a.yml", "tasks:\n- &x {id: a}\n", "tasks:\n- &x {id: a, \"completed\": true}\n"),
        ("a.yml", "tasks: [{title: a}]", "tasks: [{title: a, \"completed\": true}]"),
        (
            "a.yml",
            "d: &d {done: false}\ntasks:\n- <<: *d\n  id: a\n",
            "d: &d {done: false}\ntasks:\n- <<: *d\n  id: a\n  done: true\n",
        ),
    ] {
        let mut fixture = Fixture::new(name, open);
        assert_eq!(fixture.set("a", true), ticked);
        assert!(Queue::read(&fixture.path).unwrap().entries()[0].ticked, "{ticked}");
    }
}

#[test]
fn a_parent_follows_its_children() {
    let open = "- [~] p\n  - [x] a\n  - [ ] b\n  - [ ]* c\n";
    let mut fixture = Fixture::new("TODO.md", open);
    assert_eq!(fixture.set("b", true), "- [x] p\n  - [x] a\n  - [x] b\n  - [ ]* c\n");
    assert_eq!(fixture.set("b", false), open);
}

#[test]
fn edits_that_ticking_comes_across_are_kept_and_reported() {
    let mut fixture = Fixture::new("TODO.md", "- [ ] a\n- [ ] b\n- [ ] c\n");
    fs::write(&fixture.path, "- [x] a\n- [x] b\n- [ ] c\n- [ ] d\n").unwrap();
    fixture
        .queue
        .set_ticks(&records(&["a", "c", "z"]).into_iter().zip([false, true, true]).collect::<Vec<_>>())
        .unwrap();
    assert_eq!(fixture.text(), "- [ ] a\n- [x] b\n- [x] c\n- [ ] d\n");
    let expected = Edits { ticked: records(&["b"]), added: records(&["d"]), ..Edits::default() };
    assert_eq!(fixture.queue.reread(Editor::Person).unwrap(), expected);
}

#[test]
fn writing_keeps_the_mode_and_the_link() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
    let mut fixture = Fixture::new("real.md", "- [ ] a\n- [ ] b\n");
    let link = fixture.folder.path().join("TODO.md");
    symlink("real.md", &link).unwrap();
    fs::set_permissions(&fixture.path, fs::Permissions::from_mode(0o754)).unwrap();
    fixture.queue = Queue::read(&link).unwrap();

    let inode = fs::metadata(&link).unwrap().ino();
    fixture.set("a", false);
    assert_eq!(fs::metadata(&link).unwrap().ino(), inode);
    fixture.set("a", true);
    fs::remove_file(&fixture.path).unwrap();
    assert_eq!(fixture.queue.put_back(&fixture.queue.clone()).unwrap(), ["b"]);

    assert_eq!(fixture.text(), "- [x] a\n- [ ] b\n");
    assert!(link.is_symlink() && fs::metadata(&link).unwrap().mode() & 0o777 == 0o754);
    assert_eq!(fs::read_dir(&fixture.folder).unwrap().count(), 2);
}

#[test]
fn what_a_worker_removes_goes_back_where_it_stood() {
    for (name, before, left, mended) in [
        (
            "q.yml",
            "tasks:\n  a:\n    done: false\n  b:\n    done: false\n  c: {done: no}\n",
            "tasks:\n  a:\n    done: true\n  d:\n    done: false\n",
            "tasks:\n  a:\n    done: true\n  b:\n    done: false\n  c: {done: no}\n  d:\n    done: false\n",
        ),
        (
            "q.json",
            r#"{"b": {"done": false}, "a": {"done": false}, "c": {"done": false}}"#,
            r#"{"a": {"done": true}}"#,
            r#"{"b": {"done": false},"a": {"done": true}, "c": {"done": false}}"#,
        ),
        ("q.txt", "a\nb\nc\n", "a\nd\n", "a\nb\nc\nd\n"),
        (
            "q.md",
            "- [ ] b\n  More.\n- [ ] a\n- [ ] c\n",
            "- [x] a\n- [-] c\n\nA note.\n",
            "- [ ] b\n  More.\n- [x] a\n- [ ] c\n\nA note.\n",
        ),
        (
            "q.md",
            "# A\n- [ ] a\n\n# B\nWhy.\n- [ ] b\n- [ ] c\n",
            "# A\n- [x] a\n",
            "# A\n- [x] a\n\n# B\nWhy.\n- [ ] b\n- [ ] c\n",
        ),
        (
            "q.md",
            "- [ ] p\n  - [ ] a\n  - [ ] b\n- [ ] c\n",
            "- [x] p\n  - [x] a\n  - [ ] b\n- [ ] c [manual]\n",
            "- [ ] p\n  - [x] a\n  - [ ] b\n- [ ] c\n",
        ),
        (
            "q.md",
            "# A\n- [ ] a\n\n# B\nWhy.\n- [ ] b\n- [ ] c\n",
            "# A\n- [x] a\n\n# B\nWhy.\n",
            "# A\n- [x] a\n\n# B\nWhy.\n- [ ] b\n- [ ] c\n",
        ),
        (
            "q.json",
            r#"[{"id": "b", "done": false}, {"id": "a"}, {"id": "c"}]"#,
            r#"[{"id": "a", "done": true}]"#,
            r#"[{"id": "b", "done": false},{"id": "a", "done": true}, {"id": "c"}]"#,
        ),
        (
            "q.yml",
            "tasks:\n  - id: a\n  - id: b\n  - id: c\n",
            "tasks:\n  - id: a\n  - id: d\n",
            "tasks:\n  - id: a\n  - id: b\n  - id: c\n  - id: d\n",
        ),
        (
            "q.yml",
            "tasks:\n  - id: a\n  - id: b\n  - id: c\n",
            "tasks:\n- id: a\n  completed: true\n- id: d\n",
            "tasks:\n- id: a\n  completed: true\n- id: b\n- id: c\n- id: d\n",
        ),
        (
            "q.md",
            "- [ ] a\n- [ ] b\n- [ ] c\n",
            "- [ ] b\n  - [x] a\n- [ ] d\n",
            "- [x] a\n- [ ] b\n- [ ] d\n- [ ] c\n",
        ),
    ] {
        let mut fixture = Fixture::new(name, before);
        assert_eq!(fixture.put_back(left), ["b", "c"], "{left}");
        assert_eq!(fixture.text(), mended);
        assert!(fixture.queue.reread(Editor::Worker).unwrap().removed.is_empty());
    }
}

#[test]
fn putting_one_record_back_loses_no_other() {
    let plan = "### Task 0: A\n- [ ] one\n\n### Task 1: B\n- [ ] one\n\n### Task 2: C\n- [ ] one\n";
    let mut fixture = Fixture::new("q.md", plan);
    fixture.put_back("[x]### Task 1: B\n- [x] one\n\n### Task 2: C\n- [ ] one\n");
    assert!(["Task 0: A", "Task 1: B", "Task 2: C"].iter().all(|id| fixture.queue.get(id).is_some()));
}

#[test]
fn a_list_that_is_cut_down_to_one_field_is_put_back() {
    let list = "- status: pending\n  title: a\n";
    let mut fixture = Fixture::new("q.yaml", list);
    fixture.put_back("title: a");
    assert_eq!(fixture.text(), list);
}

#[test]
fn a_garbled_file_gives_way_to_its_last_good_version() {
    let mut fixture = Fixture::new("q.json", r#"[{"id": "a", "done": false}, {"id": "b", "done": false}]"#);
    let good = r#"[{"id": "a", "done": true}, {"id": "b", "done": false}]"#;
    fixture.edit(Editor::Worker, good);
    for garbled in ["", "[]", r#"[{"id": "#] {
        assert_eq!((fixture.put_back(garbled), fixture.text()), (records(&["b"]), good.into()));
    }
    assert_eq!(fixture.put_back(good), records(&[]));
}

#[test]
fn a_queue_is_followed_only_to_a_file_that_has_its_records() {
    let mut fixture = Fixture::new("TODO.md", "- [ ] a\n- [ ] b\n");
    let (other, moved) = (fixture.folder.path().join("other.md"), fixture.folder.path().join("done.md"));
    fs::write(&other, "- [ ] a\n").unwrap();
    fs::write(&moved, "- [x] a\n- [ ] b\n").unwrap();
    assert!(!fixture.queue.moved_to(&other).unwrap() && fixture.queue.moved_to(&moved).unwrap());
    assert_eq!(fixture.queue.path(), Some(&*moved));
    assert_eq!(fixture.queue.reread(Editor::Worker).unwrap().ticked, ["a"]);
}

#[test]
fn a_copy_has_the_same_format_tag_and_ids() {
    let fixture = Fixture::new("t.json", r#"{"x": {"tasks": [{"id": 1}]}}"#);
    fs::write(&fixture.path, r#"{"x": {"tasks": [{"id": 1}]}, "y": {"tasks": [{"id": 2}]}}"#).unwrap();
    assert_eq!(Queue::read(&fixture.path).unwrap_err().to_string(), "the queue has several tags: x, y");
    let tagged = Queue::read(&fixture.folder.path().join("t.json#y")).unwrap();
    let mut copy = tagged.copy_to(&fixture.folder.path().join("new/copy")).unwrap();
    copy.set_ticks(&[("2".parse().unwrap(), true)]).unwrap();
    assert_eq!((tagged.path(), copy.tag()), (Some(&*fixture.path), Some("y")));
    assert!(copy.entries()[0].ticked && !fixture.text().contains("true"));
}

#[test]
fn a_record_that_a_worker_moves_under_a_status_is_put_back() {
    let mut fixture = Fixture::new("TODO.md", "## Now\n- [ ] a\n- [ ] b\n");
    assert_eq!(fixture.put_back("## Now\n- [x] a\n\n## Blocked\n- [ ] b\n"), records(&["b"]));
    let entries = fixture.queue.entries().iter().map(|entry| (entry.id.as_str(), entry.ticked));
    assert_eq!(Vec::from_iter(entries), [("a", true), ("b", false)]);
    assert!(fixture.queue.left_out().is_empty(), "{}", fixture.text());
}

#[test]
fn a_record_with_optional_children_is_ticked_and_put_back_like_any_other() {
    for indent in ["", "  "] {
        let text = format!("- [ ] 1. a\n{indent}- [ ]* 1.1 Test it\n- [ ] 2. b\n");
        let mut fixture = Fixture::new("tasks.md", &text);
        assert_eq!(fixture.put_back("- [ ] 2. b\n"), records(&["1. a"]));
        assert_eq!(fixture.set("1. a", true), text.replacen("[ ]", "[x]", 1));
    }
}

#[test]
fn a_merge_that_mangles_a_task_gives_way_to_the_new_tasks_alone() {
    let text = |more: &str| format!(r#"[{{"id": 1, "title": "a", "done": false}}{more}]"#);
    let task = |id: u8, title: &str| format!(r#", {{"id": {id}, "title": "{title}", "done": false}}"#);
    let before = Fixture::new("a.json", &text(""));
    for (id, merged, titles) in [(3, String::from("["), "a c b"), (2, text(&task(2, "c")), "a b")] {
        let mut ours = Fixture::new("a.json", &text(&task(2, "b")));
        let theirs = Fixture::new("a.json", &text(&task(id, "c")));

        assert!(!ours.queue.carry_over(&before.queue, &theirs.queue, merged.as_bytes()).unwrap());

        let found = ours.queue.entries().iter().map(|entry| ours.queue.get(&entry.id).unwrap().title);
        assert_eq!(Vec::from_iter(found).join(" "), titles);
    }
}
