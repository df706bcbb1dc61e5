//! Keeps the folders that were empty, which no snapshot has and which git removes once it has emptied them again.

use std::collections::BTreeSet;
use std::fs;

use crate::change::Delta;
use crate::error::Result;
use crate::files;
use crate::tree::Tree;

impl Tree {
    /// Notes which of the folders that `deltas` may empty were there, with no file of a snapshot, from the start.
    pub(crate) fn note_empty_folders<'a>(&mut self, deltas: &'a [Delta]) -> Result<()> {
        let Some((first, began)) = self.first.clone() else { return Ok(()) };
        // A folder that has been renamed is as old as one that was empty, but its files go back to one that is gone.
        let is_homeless =
            |it: &&Delta| it.path.parent().is_some_and(|folder| !self.root().join(folder).exists());
        let returning = BTreeSet::from_iter(deltas.iter().filter(is_homeless).map(|it| it.path.file_name()));
        let (moved, deleted): (Vec<_>, Vec<_>) = (deltas.iter().filter(|delta| delta.new.is_none()))
            .partition(|delta| returning.contains(&delta.path.file_name()));
        let parents = |deltas: Vec<&'a Delta>| {
            BTreeSet::from_iter(deltas.into_iter().flat_map(|it| files::parents(&it.path)))
        };
        for folder in &parents(deleted) - &parents(moved) {
            if !self.was_empty.contains_key(folder) && files::born_by(&self.root().join(folder), began) {
                let listed =
                    self.place.git().words("ls-tree -d").arg(&first).arg("--").arg(folder).bytes()?;
                self.was_empty.insert(folder.to_owned(), listed.is_empty());
            }
        }
        Ok(())
    }

    pub(crate) fn restore_empty_folders(&self, deltas: &[Delta]) {
        let folders = BTreeSet::from_iter(deltas.iter().flat_map(|delta| files::parents(&delta.path)));
        for folder in folders.into_iter().filter(|folder| self.was_empty.get(*folder) == Some(&true)) {
            // A file may have taken its place.
            let _ = fs::create_dir_all(self.root().join(folder));
        }
    }
}
