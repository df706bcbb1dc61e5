//! Says which of the claims around one change have a share in it.

use std::collections::HashSet;
use std::path::PathBuf;

use unstall_events::Record;
use unstall_tree::{Change, Repo};

use crate::error::Result;
use crate::topics::Topics;

/// Agents add to files of these names after any task, often after its tick.
const NOTES: [&str; 3] = ["progress", "notes", "learnings"];
const PROSE: [&str; 3] = [".md", ".rst", ".txt"];
/// A run of the tests builds files with these endings, or with none.
const BUILT: [&str; 10] = ["o", "a", "so", "dylib", "out", "class", "pyc", "gcda", "gcno", "test"];

/// Returns the tasks for which `change` adds a file of their name.
pub fn with_new_file<'a>(repo: &Repo, change: &Change, topics: &'a Topics) -> Result<HashSet<&'a Record>> {
    Ok(repo
        .added(change)?
        .iter()
        .filter_map(|file| topics.owner_of(&file.file_prefix()?.to_string_lossy()))
        .collect())
}

/// Returns those, and the tasks whose own words are all in the code that `change` adds.
pub fn sharers<'a>(repo: &Repo, change: &Change, topics: &'a Topics) -> Result<HashSet<&'a Record>> {
    let patch = repo.patch(change)?;
    let patch = String::from_utf8_lossy(&patch);
    // A comment or a document may as well say that the work is still to do, and an import names other code.
    let is_document =
        |file: &&str| file.lines().next().is_some_and(|paths| PROSE.iter().any(|it| paths.ends_with(it)));
    let is_code = |line: &&str| {
        !line.trim_start().starts_with(['+', '#', '/', '*', '-'])
            && !["TODO", "import ", "require("].iter().any(|it| line.contains(it))
    };
    let lines = patch.split("\ndiff --git ").filter(|file| !is_document(file)).flat_map(str::lines);
    let code = Vec::from_iter(lines.filter_map(|line| line.strip_prefix('+')).filter(is_code)).join("\n");
    Ok(&with_new_file(repo, change, topics)? | &topics.spelled_out_in(&code))
}

/// Returns the files of `change` if they may all be left over from other tasks: notes and built files that its `task`
/// does not name, and those that are `rewritten` by the checks.
pub fn leftovers(
    repo: &Repo,
    change: &Change,
    task: &str,
    rewritten: &[PathBuf],
) -> Result<Option<Vec<PathBuf>>> {
    let (files, task) = (repo.binary_or_text(change)?, task.to_lowercase());
    let is_left_over = |(file, is_binary): &(PathBuf, bool)| {
        let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        match name.rsplit_once('.') {
            _ if rewritten.contains(file) => true,
            Some((stem, "md" | "txt")) => NOTES.contains(&stem) && !task.contains(&name),
            // A server that the worker has left running writes these.
            Some((_, "log")) | Some(("nohup", "out")) => !task.contains(&name),
            // A compiler lists what an object depends on in such a file.
            Some((_, "d")) => files.iter().any(|(other, _)| *other == file.with_extension("o")),
            Some((_, ending)) => *is_binary && BUILT.contains(&ending) && !task.contains(&name),
            None => *is_binary,
        }
    };
    Ok(files.iter().all(is_left_over).then(|| files.iter().map(|(file, _)| file.clone()).collect()))
}

/// Returns those of `records` that `change` plainly does nothing for: it has a new file for half of them, every file
/// of it is about some task, and none is about these.
pub fn left_out(repo: &Repo, change: &Change, topics: &Topics, records: &[Record]) -> Result<Vec<Record>> {
    if !(records.len().div_ceil(2)..records.len()).contains(&with_new_file(repo, change, topics)?.len()) {
        return Ok(Vec::new());
    }
    let mut mentioned = HashSet::new();
    for file in String::from_utf8_lossy(&repo.patch(change)?).split("\ndiff --git ") {
        let about = topics.mentioned_in(&edited_lines(file));
        if about.is_empty() {
            return Ok(Vec::new());
        }
        mentioned.extend(about);
    }
    Ok(records.iter().filter(|record| !mentioned.contains(record)).cloned().collect())
}

/// Returns the lines that `patch` adds and removes, with the names of their files.
pub fn edited_lines(patch: &str) -> String {
    patch.split_inclusive('\n').filter(|line| line.starts_with(['+', '-'])).collect()
}
