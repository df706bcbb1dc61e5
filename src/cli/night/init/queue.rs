//! Finds a project's task list.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use unstall_queue::{Queue, QueueError};

use super::project;

/// A task list has one of these in its name, or in its folder's.
const WORDS: [&str; 9] =
    ["todo", "task", "plan", "prd", "backlog", "roadmap", "feature_list", "checklist", "issues"];
const ENDINGS: [&str; 6] = ["md", "markdown", "json", "jsonl", "yaml", "yml"];

/// Returns the lists with open tasks: the nearest first, and then the one that was last edited.
///
/// Those with a fault come last, so that with no other the user hears what it is.
pub fn find() -> Vec<PathBuf> {
    let ranked = project::files().filter(|path| is_named_as_list(path)).filter_map(|path| {
        let is_faulty = match Queue::read(&path) {
            Ok(queue) if queue.has_ticks() && queue.entries().iter().any(|entry| !entry.ticked) => false,
            // The user must choose, and that error says how.
            Err(QueueError::SeveralTags { .. }) => false,
            Err(QueueError::At { .. }) if path.extension().is_some() => true,
            _ => return None,
        };
        let edited = path.metadata().and_then(|it| it.modified()).ok();
        Some((is_faulty, path.iter().count(), !has_word(path.file_name()?), Reverse(edited), path))
    });
    BTreeSet::from_iter(ranked).into_iter().map(|(.., path)| path).collect()
}

fn is_named_as_list(path: &Path) -> bool {
    let is_listed = |ending: &OsStr| ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known));
    path.extension().is_none_or(is_listed) && path.iter().rev().take(2).any(has_word)
}

fn has_word(name: &OsStr) -> bool {
    let name = name.to_string_lossy().to_lowercase();
    WORDS.iter().any(|word| name.contains(word))
}
