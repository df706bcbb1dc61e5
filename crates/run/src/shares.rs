//! Says which of the claims around one change have a share in it.

use std::collections::HashSet;

use unstall_events::Record;
use unstall_tree::{Change, ChangeKind, Repo};

use crate::error::Result;
use crate::topics::Topics;

/// Returns the tasks for which `change` adds a file of their name.
pub fn with_new_file<'a>(repo: &Repo, change: &Change, topics: &'a Topics) -> Result<HashSet<&'a Record>> {
    let added = repo.paths(change)?.into_iter().filter(|file| file.kind == ChangeKind::Added);
    Ok(added.filter_map(|file| topics.owner_of(&file.path.file_prefix()?.to_string_lossy())).collect())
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
