//! Says which of the claims around one change have a share in it.

use std::collections::HashSet;

use heck::ToSnakeCase;
use unstall_events::Record;
use unstall_tree::{Change, Repo};

use crate::error::Result;
use crate::topics::Topics;

/// Agents add to files of these names after any task, often after its tick.
const NOTES: [&str; 6] = ["progress", "notes", "learnings", "changelog", "agents", "claude"];

/// Returns the tasks for which `change` adds a file of their name.
pub fn with_new_file<'a>(repo: &Repo, change: &Change, topics: &'a Topics) -> Result<HashSet<&'a Record>> {
    Ok(repo
        .added(change)?
        .iter()
        .filter_map(|file| topics.owner_of(&file.file_prefix()?.to_string_lossy()))
        .collect())
}

/// Says whether all of `change` may be left over from other tasks: notes and built files that its `task` does not name.
pub fn is_left_over(repo: &Repo, change: &Change, task: &str) -> Result<bool> {
    let words = |text: &str| format!("_{}_", text.to_snake_case());
    let task = words(task);
    Ok(repo.binary_or_text(change)?.iter().all(|(file, is_binary)| {
        let name = file.file_prefix().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_prose = file.extension().is_none_or(|ending| ending == "md" || ending == "txt");
        (*is_binary || is_prose && NOTES.contains(&name.as_str())) && !task.contains(&words(&name))
    }))
}

/// Returns those of `records` that `change` plainly does nothing for: it has a new file for half of them, every file
/// of it is about some task, and none is about these.
pub fn left_out(repo: &Repo, change: &Change, topics: &Topics, records: &[Record]) -> Result<Vec<Record>> {
    if !(records.len().div_ceil(2)..records.len()).contains(&with_new_file(repo, change, topics)?.len()) {
        return Ok(Vec::new());
    }
    let mut mentioned = HashSet::new();
    for file in String::from_utf8_lossy(&repo.patch(change)?).split("\ndiff --git ") {
        let edits: String = file.split_inclusive('\n').filter(|line| line.starts_with(['+', '-'])).collect();
        let about = topics.mentioned_in(&edits);
        if about.is_empty() {
            return Ok(Vec::new());
        }
        mentioned.extend(about);
    }
    Ok(records.iter().filter(|record| !mentioned.contains(record)).cloned().collect())
}
