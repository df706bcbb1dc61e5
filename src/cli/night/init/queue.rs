//! Finds a project's task list.

use std::cmp::Reverse;
use std::path::PathBuf;

use unstall_queue::Queue;
use walkdir::{DirEntry, WalkDir};

/// A task list has one of these in its name, or in its folder's.
const WORDS: [&str; 9] =
    ["todo", "task", "plan", "prd", "backlog", "roadmap", "feature_list", "checklist", "issues"];
const ENDINGS: [&str; 6] = ["md", "markdown", "json", "jsonl", "yaml", "yml"];
/// What has one of these in its path is a form to fill in, or is not this project's work.
const NOT_OURS: [&str; 6] = ["template", "example", "fixture", "testdata", "archive", "completed"];
const BUILT: [&str; 7] = ["node_modules", "target", "vendor", "venv", "dist", "build", "third_party"];
/// The hidden folders in which planning tools keep their lists.
const HIDDEN: [&str; 5] = [".kiro", ".taskmaster", ".beads", ".ralph", ".planning"];
/// As in `.kiro/specs/login/tasks.md`.
const DEEPEST: usize = 4;

/// Returns the lists with open tasks: the nearest first, and then the one that was last edited.
pub fn find() -> Vec<PathBuf> {
    let entries = WalkDir::new(".").max_depth(DEEPEST).sort_by_file_name().into_iter();
    let mut found: Vec<_> = entries.filter_entry(is_ours).flatten().filter(is_open_list).collect();
    found.sort_by_cached_key(|entry| {
        let is_named = has_word(&entry.file_name().to_string_lossy());
        (entry.depth(), !is_named, Reverse(entry.path().metadata().and_then(|it| it.modified()).ok()))
    });
    found.iter().filter_map(|entry| Some(entry.path().strip_prefix(".").ok()?.into())).collect()
}

fn is_ours(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy().to_lowercase();
    let is_foreign = BUILT.contains(&&*name) || NOT_OURS.iter().any(|word| name.contains(word));
    entry.depth() == 0 || !is_foreign && (!name.starts_with('.') || HIDDEN.contains(&&*name))
}

fn has_word(name: &str) -> bool {
    let name = name.to_lowercase();
    WORDS.iter().any(|word| name.contains(word))
}

fn is_open_list(entry: &DirEntry) -> bool {
    let path = entry.path();
    let is_listed = |ending: &std::ffi::OsStr| ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known));
    path.extension().is_none_or(is_listed)
        && path.iter().rev().take(2).any(|name| has_word(&name.to_string_lossy()))
        && path.is_file()
        && match Queue::read(path) {
            Ok(queue) => queue.has_ticks() && queue.entries().iter().any(|entry| !entry.ticked),
            // The user must choose, and that error says how.
            Err(error) => matches!(error, unstall_queue::QueueError::SeveralTags { .. }),
        }
}
