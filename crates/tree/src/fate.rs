//! Tells what a later edit has left of an earlier one to the same file.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use crate::change::{Change, Delta};
use crate::error::Result;
use crate::repo::Repo;

/// What became of one file's part in a layer.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fate {
    Present,
    Gone,
    /// Its lines are gone, but others are there, so it may have been rewritten on purpose.
    Replaced,
}

impl Repo {
    /// Returns the files from which `later` has erased all the lines that `earlier` wrote, and some word of theirs.
    ///
    /// A line that has only been added to, as in a list of imports, has lost no word. If `later` `is_revision`, the same
    /// work going on, a file in which it puts other lines in their place does not count.
    pub fn erased(&self, earlier: &Change, later: &Change, is_revision: bool) -> Result<Vec<PathBuf>> {
        let edits = self.diff_with_renames(&later.before, &later.after)?;
        let edits: HashMap<_, _> =
            edits.iter().map(|it| (it.from.as_ref().unwrap_or(&it.path), it)).collect();
        let written = self.diff(&earlier.before, &earlier.after)?;
        let pairs = Vec::from_iter(written.iter().filter_map(|it| Some([it, *edits.get(&it.path)?])));
        let versions = pairs.iter().flatten().flat_map(|delta| delta.old.iter().chain(&delta.new));
        let blobs = self.blobs(versions.map(|version| version.id.as_str()))?;
        let is_erased = |[first, second]: &&[&Delta; 2]| {
            let contents = [&first.old, &first.new, &second.old, &second.new].map(|it| blobs.of(it.as_ref()));
            let fate = if second.new.is_none() { Fate::Gone } else { fate_of_lines(contents) };
            (fate == Fate::Gone || fate == Fate::Replaced && !is_revision) && has_lost_word(contents)
        };
        Ok(pairs.iter().filter(is_erased).map(|[first, _]| first.path.clone()).collect())
    }
}

/// Says whether a word that came with the edit from `old` to `new` is there at the `start`, and not `now`.
fn has_lost_word(versions: [&[u8]; 4]) -> bool {
    let [old, new, start, now] = versions.map(|content| {
        HashSet::<_>::from_iter(content.split(|byte| byte.is_ascii() && !byte.is_ascii_alphabetic()))
    });
    new.difference(&old).any(|word| !word.is_empty() && start.contains(word) && !now.contains(word))
}

/// Judges the edit from `old` to `new` by how often each line occurs at the `start` and `now`.
pub(crate) fn fate_of_lines(versions: [&[u8]; 4]) -> Fate {
    let mut counts: HashMap<&[u8], [usize; 4]> = HashMap::new();
    for (at, content) in versions.into_iter().enumerate() {
        if content.contains(&0) {
            return Fate::Present;
        }
        // Blank lines and lone brackets come and go with any edit.
        let is_telling =
            |line: &&[u8]| line.iter().any(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii());
        for line in content.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).filter(is_telling) {
            counts.entry(line).or_default()[at] += 1;
        }
    }
    let (mut lost, mut returned, mut has_own) = (false, false, false);
    for &[old, new, start, now] in counts.values() {
        let (was_added, was_removed) = (new > old && start > old, new < old && start < old);
        if was_added && now > old || was_removed && now < old {
            return Fate::Present;
        }
        lost |= was_added;
        returned |= was_removed;
        has_own |= now > start.max(old);
    }
    match (lost, returned, has_own) {
        (_, true, _) | (true, _, false) => Fate::Gone,
        (true, false, true) => Fate::Replaced,
        (false, false, _) => Fate::Present,
    }
}
