//! What holds for every format, encoding and line ending.

use std::fs;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use unstall_events::Record;
use unstall_queue::{Editor, Queue};

/// A file's name, its start, an item, what stands between items, its end, and its open and ticked marks.
/// In the item, `@` is the mark, `$` the title and `%` its number.
type Format = (&'static str, &'static str, &'static str, &'static str, &'static str, [&'static str; 2]);

const FORMATS: [Format; 12] = [
    ("q.md", "# Plän\n\n", "- [@] $\n  More 🙂.", "\n", "\n", [" ", "x"]),
    ("q.md", "", "> 1. **[@] $**", "\n", "", ["⏳", "x"]),
    ("q.md", "", "### Task %: $\n- [x] one\n- [@] two", "\n\n", "\n", ["", "x"]),
    ("q.md", "", "- [@] Parent %\n  - [@] $", "\n", "\n", [" ", "x"]),
    ("q.json", "[\n", r#"  {"description": "$", "passes": @}"#, ",\n", "\n]", ["false", "true"]),
    (
        "q.json",
        "{\"userStories\": [",
        "{\n \"id\": %,\n \"title\": \"$\"@\n}",
        ",",
        "]}",
        ["", ",\n \"passes\": true"],
    ),
    (
        "q.json",
        "{\"a\": {\"tasks\": [\n",
        r#"{"id": %, "subtasks": [{"id": 1, "title": "$", "status": "@"}], "status": "@"}"#,
        ",\n",
        "]}}",
        ["in-progress", "done"],
    ),
    ("q.jsonl", "", r#"{"id":"s-%","status":"@","title":"$"}"#, "\n", "\n", ["open", "closed"]),
    (
        "q.yaml",
        "# é\ntasks:\n",
        "  - title: $@\n    description: |\n      Text 🙂",
        "\n",
        "\n",
        ["", "\n    completed: true"],
    ),
    ("q.yaml", "", "- status: @ # é\n  title: $", "\n", "", ["pending", "done"]),
    (
        "q.json",
        "{\"tasks\": {\n",
        r#"  "T%": {"status": "@", "title": "$"}"#,
        ",\n",
        "\n}}",
        ["pending", "done"],
    ),
    ("q.yaml", "tasks:\n", "  T%:\n    title: $@", "\n", "\n", ["", "\n    completed: true"]),
];

fn write((_, start, item, between, end, marks): Format, items: &[(&str, bool)]) -> String {
    let write = |(number, (title, is_ticked)): (usize, &(&str, bool))| {
        item.replace('@', marks[usize::from(*is_ticked)])
            .replace('$', title)
            .replace('%', &number.to_string())
    };
    format!("{start}{}{end}", items.iter().enumerate().map(write).collect::<Vec<_>>().join(between))
}

fn save(text: &str, (encoding, ending): (u8, &str)) -> Vec<u8> {
    let plain = text.replace('\n', ending);
    let marked = format!("\u{feff}{plain}");
    match encoding {
        0 => plain.into(),
        1 => marked.into(),
        2 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        _ => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    }
}

fn titles() -> impl Strategy<Value = Vec<&'static str>> {
    vec(select(&["Lex", "Lex strings", "Prüfen", "日本語 🙂", "Lex (2)"][..]), 1..7)
}

fn ways_to_save() -> impl Strategy<Value = (u8, &'static str)> {
    (0..4_u8, select(&["\n", "\r\n", "\r"][..]))
}

fn names(queue: &Queue) -> Vec<(Record, u64)> {
    queue.entries().iter().map(|entry| (entry.id.clone(), entry.digest)).collect()
}

/// All that can be seen of a queue.
fn view(queue: &Queue) -> String {
    let ids: Vec<_> = queue.entries().iter().map(|entry| entry.id.clone()).collect();
    let items: Vec<_> = ids.iter().map(|id| queue.get(id)).collect();
    format!("{items:?} {:?} {}", queue.left_out(), queue.prompt_text(&ids))
}

const SCRAPS: [&str; 30] = [
    "\n",
    "\n\n",
    "  ",
    "- ",
    "- [ ] ",
    "[x]",
    "[-]",
    "[]",
    "*",
    "## ",
    "Task 1: ",
    "1. ",
    "1.1 ",
    "```",
    "<!--",
    "-->",
    "> ",
    "---",
    "é",
    "\"",
    ",",
    ": ",
    "{",
    "}",
    "]",
    "&a ",
    "*a",
    "null",
    "(after 1)",
    "\t",
];

proptest! {
    #[test]
    fn a_tick_changes_only_its_own_bytes_and_no_id(
        format in select(&FORMATS[..]),
        titles in titles(),
        way in ways_to_save(),
        flips in vec((any::<Index>(), any::<bool>()), 1..8),
    ) {
        let mut items: Vec<_> = titles.iter().map(|title| (*title, false)).collect();
        let folder = tempfile::tempdir()?;
        let path = folder.path().join(format.0);
        fs::write(&path, write(format, &items))?;
        let clean = names(&Queue::read(&path)?);
        fs::write(&path, save(&write(format, &items), way))?;
        let mut queue = Queue::read(&path)?;

        for (index, by_worker) in flips {
            let at = index.index(items.len());
            items[at].1 ^= true;
            let expected = save(&write(format, &items), way);
            if by_worker && items[at].1 {
                fs::write(&path, &expected)?;
                prop_assert_eq!(queue.reread(Editor::Worker)?.ticked, [clean[at].0.clone()]);
            } else {
                queue.set_ticks(&[(clean[at].0.clone(), items[at].1)])?;
            }
            prop_assert_eq!(&fs::read(&path)?, &expected);
            prop_assert_eq!(queue.bytes(), &expected);
            prop_assert_eq!(&names(&queue), &clean);
            prop_assert_eq!(view(&queue), view(&Queue::read(&path)?));
        }
    }

    #[test]
    fn following_ticks_gives_what_a_fresh_reading_does(
        items in vec((0..3_usize, select(&["", "", "", " [manual]", " [cancelled]", " (after T0)", " (after T2)"][..])), 1..9),
        steps in vec(vec(any::<Index>(), 1..3), 1..10),
    ) {
        let write = |ticks: &[bool]| -> String {
            let line = |(number, ((depth, tag), is_ticked)): (usize, (&(usize, &str), &bool))| {
                format!("{}- [{}] T{number} Work{tag}\n", "  ".repeat(*depth), if *is_ticked { 'x' } else { ' ' })
            };
            items.iter().zip(ticks).enumerate().map(line).collect()
        };
        let folder = tempfile::tempdir()?;
        let (path, mut ticks) = (folder.path().join("q.md"), vec![false; items.len()]);
        fs::write(&path, write(&ticks))?;
        // The dependencies may make a cycle.
        let Ok(mut queue) = Queue::read(&path) else { return Ok(()) };

        for flips in steps {
            let (before, seen) = (queue.clone(), view(&queue));
            flips.iter().for_each(|flip| *flip.get_mut(&mut ticks) ^= true);
            fs::write(&path, write(&ticks))?;
            let edits = queue.reread(Editor::Worker)?;
            prop_assert_eq!(view(&queue), view(&Queue::read(&path)?));
            prop_assert_eq!(queue.has_all_of(&before), edits.removed.is_empty());
            prop_assert_eq!(view(&before), seen);
        }
    }

    #[test]
    fn adding_an_item_with_the_same_title_changes_no_id(
        format in select(&FORMATS[..]),
        titles in titles(),
        repeated in any::<Index>(),
        editor in select(&[Editor::Worker, Editor::Person][..]),
    ) {
        let mut items: Vec<_> = titles.iter().map(|title| (*title, false)).collect();
        let folder = tempfile::tempdir()?;
        let path = folder.path().join(format.0);
        fs::write(&path, write(format, &items))?;
        let mut queue = Queue::read(&path)?;
        let before = names(&queue);

        items.push(*repeated.get(&items));
        fs::write(&path, write(format, &items))?;

        prop_assert_eq!(queue.reread(editor)?.added.len(), 1);
        prop_assert_eq!(&names(&queue)[..before.len()], &before[..]);
        prop_assert_eq!(&names(&Queue::read(&path)?)[..before.len()], &before[..]);
    }

    #[test]
    fn whatever_a_worker_does_to_the_file_it_can_be_put_back_and_ticked(
        format in select(&FORMATS[..]),
        titles in titles(),
        damage in vec((any::<Index>(), select(&[0, 0, 1, 5, 40][..]), select(&SCRAPS[..])), 1..4),
    ) {
        let mut text = write(format, &titles.iter().map(|title| (*title, false)).collect::<Vec<_>>());
        let folder = tempfile::tempdir()?;
        let path = folder.path().join(format.0);
        fs::write(&path, &text)?;
        let before = Queue::read(&path)?;
        for (at, length, scrap) in damage {
            let start = text.floor_char_boundary(at.index(text.len()));
            text.replace_range(start..text.floor_char_boundary(start + length), scrap);
        }
        fs::write(&path, &text)?;

        let mut queue = before.clone();
        queue.put_back(&before)?;
        for entry in before.entries() {
            prop_assert!(queue.get(&entry.id).is_some(), "{} is lost from {text:?}", entry.id);
        }
        let ticks: Vec<_> = queue.entries().iter().map(|entry| (entry.id.clone(), true)).collect();
        queue.set_ticks(&ticks).map_err(|error| TestCaseError::fail(format!("{error}: {text:?}")))?;
        for queue in [queue, Queue::read(&path)?] {
            prop_assert!(queue.entries().iter().all(|entry| entry.ticked), "{text:?}: {}", view(&queue));
        }
    }
}
