//! Merges the lines of files that git finds in conflict.

use std::fs;

use crate::change::{Change, Delta, Snapshot, Version};
use crate::error::{At, Result};
use crate::files;
use crate::git::Git;
use crate::repo::Repo;

/// No line of a file is taken for a conflict marker that is this long.
const MARKER_SIZE: usize = 97;
/// How the names of documents end.
const PROSE: [&str; 7] = [".md", ".rst", ".adoc", "changelog", "changes", "news", "readme"];

impl Repo {
    /// Merges two versions of a file, and keeps the lines of both where they conflict.
    pub fn union(&self, base: &[u8], ours: &[u8], theirs: &[u8]) -> Result<Vec<u8>> {
        if ours == base || theirs == base || ours == theirs {
            return Ok(if ours == base { theirs } else { ours }.to_vec());
        }
        self.merge_file("--union", [ours, base, theirs], Git::bytes)
    }

    /// Merges `change` into `onto`, even where it only adds lines beside others that have changed or gone.
    pub fn apply_additions(&self, change: &Change, onto: &Snapshot) -> Result<Option<Snapshot>> {
        let (tree, rest) = self.apply_partly(change, onto)?;
        let Some(rest) = rest else { return Ok(Some(tree)) };
        let mut merged = Vec::new();
        for delta in self.deltas(&rest)? {
            let [Some(ours), Some(base), Some(theirs)] =
                [&tree, &rest.before, &rest.after].map(|tree| self.file(tree, &delta.path))
            else {
                return Ok(None);
            };
            let run = |merge: Git| merge.accepting(|_| true);
            let marked = self.merge_file("--diff3", [&ours, &base, &theirs], run)?;
            let is_prose =
                PROSE.iter().any(|name| delta.path.to_string_lossy().to_lowercase().ends_with(name));
            // Git prints nothing for a binary file.
            let Some(text) = with_additions(&marked.stdout, is_prose).filter(|text| !text.is_empty()) else {
                return Ok(None);
            };
            let id = self.git().words("hash-object -w --stdin").input(text).text()?;
            merged.push(Delta { new: delta.new.clone().map(|new| Version { id, ..new }), ..delta });
        }
        self.edit(&tree, &merged).map(Some)
    }

    /// Has `git merge-file` merge our version, the base and theirs.
    fn merge_file<T>(
        &self,
        style: &str,
        versions: [&[u8]; 3],
        run: impl FnOnce(Git) -> Result<T>,
    ) -> Result<T> {
        let (scratch, markers) = (files::scratch()?, format!("--marker-size={MARKER_SIZE}"));
        let mut merge = self.git().words("merge-file --stdout").args([style, &markers]);
        for (name, content) in ["ours", "base", "theirs"].into_iter().zip(versions) {
            let file = scratch.path().join(name);
            fs::write(&file, content).at(&file)?;
            merge = merge.arg(file);
        }
        run(merge)
    }
}

/// Settles each conflict of `marked` by giving our lines what theirs add to the base's, unless they do more than add.
///
/// A line of code may mean another thing among other lines. So unless it `is_prose`, a file takes only what starts at
/// the margin and stands at its end.
fn with_additions(marked: &[u8], is_prose: bool) -> Option<Vec<u8>> {
    // The text so far, and then the three sides of the conflict at hand.
    let (mut parts, mut part) = ([const { Vec::<&[u8]>::new() }; 4], 0);
    let mut lines = marked.split_inclusive(|byte| *byte == b'\n').peekable();
    while let Some(line) = lines.next() {
        if !line.starts_with(&[b"<|=>"[part]; MARKER_SIZE]) {
            parts[part].push(line);
            continue;
        }
        part = (part + 1) % parts.len();
        if part == 0 {
            let [text, ours, base, theirs] = std::mem::take(&mut parts);
            let is_at_margin = |added: &[&[u8]]| {
                added
                    .iter()
                    .find(|it| !it.trim_ascii().is_empty())
                    .is_none_or(|it| !it[0].is_ascii_whitespace())
            };
            parts[0] = match (theirs.strip_prefix(&base[..]), theirs.strip_suffix(&base[..])) {
                (Some(after), _) if is_prose || lines.peek().is_none() && is_at_margin(after) => {
                    [&text, &ours, after].concat()
                }
                (_, Some(before)) if is_prose => [&text, before, &ours].concat(),
                _ => return None,
            };
        }
    }
    Some(parts[0].concat())
}
