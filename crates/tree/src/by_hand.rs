//! Tells the work that a worker took out by hand, and so perhaps on purpose, from what a git command took.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use crate::change::{Change, Delta, Snapshot};
use crate::error::Result;
use crate::mark::Mark;
use crate::tree::Tree;

impl Tree {
    /// Returns the files of `mending` that git did not write over or clean away, but for those of `landed` changes.
    ///
    /// The worker has made the `real` tree of `start`.
    pub fn edited_by_hand(
        &self,
        mark: &Mark,
        [start, real]: [&Snapshot; 2],
        mending: &Change,
        landed: &[Change],
    ) -> Result<Vec<PathBuf>> {
        let head = self.place.tree_of(mark.head.commit.as_ref());
        let untracked = |tree| -> Result<HashMap<_, _>> {
            let added = self.layer(&head, tree)?.into_iter().filter(|delta| delta.old.is_none());
            Ok(added.map(|delta| (delta.path, delta.new)).collect())
        };
        // `git clean` spares an untracked file only if told to. If none is left, nothing shows whether that or `rm` took them.
        let (staged, left) = (self.staged(mark, &head)?, untracked(real)?);
        let has_spared = untracked(start)?.iter().any(|(path, version)| {
            left.get(path) == Some(version)
                && path.starts_with(&self.repo.prefix)
                && !staged.contains_key(path)
                && self.nested_root(path).is_none()
        });
        let mut others = HashSet::<_>::from_iter(untracked(&mending.after)?.into_keys());
        others.retain(|path| !has_spared || left.contains_key(path));
        for change in landed {
            others.extend(self.layer(&change.before, &change.after)?.into_iter().map(|delta| delta.path));
        }
        let mut by_hand = Vec::new();
        for Delta { path, .. } in self.repo.deltas(mending)? {
            if !others.contains(&path) && self.nested_root(&path).is_none() && !self.git_wrote(mark, &path)? {
                by_hand.push(path);
            }
        }
        Ok(by_hand)
    }
}
