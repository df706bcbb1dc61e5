//! Looks after what no snapshot has of a folder: its ignored files, and the folder itself while it is empty.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use crate::change::{Delta, Snapshot};
use crate::error::{At, Result};
use crate::files;
use crate::git;
use crate::tree::Tree;

/// A file with more namesakes than this says little of where its folder went.
const MOST_NAMESAKES: usize = 64;

/// A folder's old and new paths.
pub(crate) type Move = (PathBuf, PathBuf);

/// Counts the files under each folder.
fn sizes<'a>(paths: &[&'a Path]) -> HashMap<&'a Path, usize> {
    let mut sizes = HashMap::new();
    paths
        .iter()
        .flat_map(|path| files::parents(path))
        .for_each(|folder| *sizes.entry(folder).or_default() += 1);
    sizes
}

/// Pairs the folders of `gone` and `added` files in which most files of the smaller have namesakes in the other.
fn moves(gone: &[&Path], added: &[&Path], may_be: impl Fn(&Path, &Path) -> bool) -> Vec<Move> {
    let mut by_name: HashMap<_, Vec<&Path>> = HashMap::new();
    added.iter().for_each(|path| by_name.entry(path.file_name()).or_default().push(path));
    let ([left, came], mut votes) = ([gone, added].map(sizes), HashMap::<_, usize>::new());
    for old in gone {
        for new in by_name.get(&old.file_name()).into_iter().flatten().take(MOST_NAMESAKES) {
            for (from, to) in files::parents(old).zip(files::parents(new)) {
                *votes.entry((from, to)).or_default() += 1;
                if from.file_name() != to.file_name() {
                    break;
                }
            }
        }
    }
    let likely = votes
        .into_iter()
        .filter(|((from, to), votes)| 2 * votes > left[from].min(came[to]) && may_be(from, to));
    let mut moves = Vec::from_iter(likely.map(|((from, to), _)| (from.to_owned(), to.to_owned())));
    moves.sort();
    moves.dedup_by(|inner, outer| inner.0.starts_with(&outer.0));
    moves
}

impl Tree {
    /// Returns the folders that `deltas` rename, on the way from one snapshot to another.
    pub(crate) fn moved_folders(
        &self,
        from: &Snapshot,
        to: &Snapshot,
        deltas: &[Delta],
    ) -> Result<Vec<Move>> {
        let gone = Vec::from_iter(deltas.iter().filter(|it| it.new.is_none()).map(|it| it.path.as_path()));
        let added = Vec::from_iter(deltas.iter().filter(|it| it.old.is_none()).map(|it| it.path.as_path()));
        if moves(&gone, &added, |_, _| true).is_empty() {
            return Ok(Vec::new());
        }
        let (before, after) = (self.folders_of(from)?, self.folders_of(to)?);
        Ok(moves(&gone, &added, |old, new| !after.contains(old) && !before.contains(new)))
    }

    /// Moves what is left in a folder to its new path, as `mv` would have. It overwrites nothing.
    pub(crate) fn carry_along(&self, old: &Path, new: &Path) -> Result<()> {
        for name in
            fs::read_dir(self.root().join(old)).into_iter().flatten().flatten().map(|it| it.file_name())
        {
            let (old, new) = (old.join(&name), new.join(&name));
            let (from, to) = (self.root().join(&old), self.root().join(&new));
            if name == ".git" || self.left_out.has_file_at(&old) || self.folder().starts_with(&from) {
                continue;
            }
            match (from.symlink_metadata(), to.symlink_metadata()) {
                (Ok(from), Ok(to)) if from.is_dir() && to.is_dir() => self.carry_along(&old, &new)?,
                (Ok(_), Err(_)) => fs::rename(&from, to).at(from)?,
                _ => {}
            }
        }
        if self.root().join(old) != self.folder() {
            // It stays if anything is left in it.
            let _ = fs::remove_dir(self.root().join(old));
        }
        Ok(())
    }

    /// Returns those of the `new` files that were ignored until their folder, with its `deleted` files, was renamed.
    pub(crate) fn uncovered_by_moves(&self, deleted: &[PathBuf], new: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let [gone, added] = [deleted, new].map(|paths| Vec::from_iter(paths.iter().map(PathBuf::as_path)));
        let mut origins = HashMap::new();
        for (from, to) in moves(&gone, &added, |old, _| !self.root().join(old).exists()) {
            let is_old = |path: &&PathBuf| {
                self.looked_at.is_some_and(|at| files::born_by(&self.root().join(path), at))
            };
            let origin = |path: &PathBuf| Some((from.join(path.strip_prefix(&to).ok()?), path.clone()));
            origins.extend(new.iter().filter(is_old).filter_map(origin));
        }
        for path in deleted {
            origins.remove(path);
        }
        if origins.is_empty() {
            return Ok(Vec::new());
        }
        let ask =
            self.place.git().env("GIT_LITERAL_PATHSPECS", "0").words("check-ignore --no-index -z --stdin");
        let ignored = ask.paths(origins.keys()).accepting(|_| true)?.stdout;
        Ok(git::fields(&ignored).filter_map(|origin| origins.remove(&git::path(origin))).collect())
    }

    /// Notes which of the folders that `deltas` may empty were there, with no file of a snapshot, from the start.
    pub(crate) fn note_empty_folders(&mut self, deltas: &[Delta]) -> Result<()> {
        let Some((first, began)) = self.first.clone() else { return Ok(()) };
        let deleted = deltas.iter().filter(|delta| delta.new.is_none());
        for folder in BTreeSet::from_iter(deleted.flat_map(|delta| files::parents(&delta.path))) {
            if !self.was_empty.contains_key(folder) && files::born_by(&self.root().join(folder), began) {
                let has_files =
                    self.place.git().words("ls-tree -d").arg(&first).arg("--").arg(folder).bytes()?;
                self.was_empty.insert(folder.to_owned(), has_files.is_empty());
            }
        }
        Ok(())
    }

    /// Makes those folders again, since git removes each one that it empties.
    pub(crate) fn restore_empty_folders(&self, deltas: &[Delta]) {
        let folders = BTreeSet::from_iter(deltas.iter().flat_map(|delta| files::parents(&delta.path)));
        for folder in folders.into_iter().filter(|folder| self.was_empty.get(*folder) == Some(&true)) {
            // A file may have taken its place.
            let _ = fs::create_dir_all(self.root().join(folder));
        }
    }

    fn folders_of(&self, tree: &Snapshot) -> Result<HashSet<PathBuf>> {
        Ok(HashSet::from_iter(self.place.git().words("ls-tree -r -d -z --name-only").arg(tree).listed()?))
    }
}
