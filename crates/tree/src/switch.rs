//! Moves the working tree from one snapshot to another.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use crate::change::{Change, Delta, Snapshot};
use crate::error::{At, Result, TreeError};
use crate::files;
use crate::git;
use crate::tree::Tree;

impl Tree {
    /// Rewrites the files that differ between `from`, which is the last snapshot, and `to`.
    ///
    /// If one of them has changed meanwhile, it fails with [`TreeError::Moved`] and rewrites none. An
    /// ignored file that is in the way is first kept under `refs/unstall/overwritten/`.
    pub fn switch(&mut self, from: &Snapshot, to: &Snapshot) -> Result<()> {
        let mut deltas = self.repo.diff(from, to)?;
        let all = deltas.len();
        deltas.retain(|delta| !self.left_out.has(&delta.path));
        if deltas.is_empty() {
            return Ok(());
        }
        let moves = self.moves.due(&deltas);
        let may_uncover = !moves.is_empty() || deltas.iter().any(|delta| delta.path.ends_with(".gitignore"));
        let in_view = if may_uncover && self.looked_at.is_some() { Some(self.status()?.new) } else { None };
        self.note_python_times(&deltas);
        self.note_empty_folders(&deltas)?;
        self.originals.note_modes(&deltas);
        let hidden = self.keep_hidden(from, &deltas)?;

        let is_plain = deltas.len() == all
            && self.held.as_ref() == Some(from)
            && !self.must_trim
            && deltas.iter().all(|delta| self.looks_untouched(delta));
        match is_plain.then(|| self.check_out(from, to)) {
            Some(Err(TreeError::Moved)) | None => self.switch_with_care(from, &deltas)?,
            Some(done) => done?,
        }

        self.originals.restore(&deltas)?;
        hidden.iter().try_for_each(|file| self.restore_hidden(file))?;
        self.renew_python_times(&deltas)?;
        moves.iter().try_for_each(|paths| self.moves.make(paths))?;
        self.restore_empty_folders(&deltas);
        self.align_submodules(to, &deltas)?;
        if let Some(in_view) = in_view.map(BTreeSet::from_iter) {
            let status = self.status()?;
            self.ignore_too(
                status.new.iter().filter(|path| !in_view.contains(*path)).cloned().collect(),
                &status,
            )?;
        }
        Ok(())
    }

    /// Git notices an edit, but it restores a file that was deleted and overwrites one that is ignored.
    fn looks_untouched(&self, delta: &Delta) -> bool {
        match delta.old {
            Some(_) => self.root().join(&delta.path).symlink_metadata().is_ok(),
            None => self.in_the_way(&delta.path).is_empty(),
        }
    }

    /// Lists the files that must go before one can be made at `path`.
    fn in_the_way(&self, path: &Path) -> Vec<PathBuf> {
        let is_no_folder =
            |parent: &&Path| self.root().join(parent).symlink_metadata().is_ok_and(|it| !it.is_dir());
        files::parents(path)
            .filter(is_no_folder)
            .last()
            .map_or_else(|| self.files_under(path), |it| vec![it.into()])
    }

    /// Takes a new snapshot, makes sure that nothing would be lost, and switches from there.
    fn switch_with_care(&mut self, from: &Snapshot, deltas: &[Delta]) -> Result<()> {
        let seen = self.snapshot()?;
        let wanted: HashMap<_, _> = deltas.iter().map(|delta| (delta.path.as_path(), &delta.new)).collect();
        let added = || deltas.iter().filter(|delta| delta.old.is_none());
        let blocking: BTreeSet<_> = added().flat_map(|delta| self.in_the_way(&delta.path)).collect();
        let is_overrun = |moved: &Delta| match wanted.get(moved.path.as_path()) {
            Some(new) => **new != moved.new,
            None => blocking.contains(&moved.path),
        };
        let is_untouchable =
            |path: &PathBuf| self.left_out.has(path) || path.iter().any(|part| part == ".git");
        if self.repo.diff(from, &seen)?.iter().any(is_overrun) || blocking.iter().any(is_untouchable) {
            return Err(TreeError::Moved);
        }

        self.update("--add --remove --replace", &Vec::from_iter(blocking))?;
        let present = self.write_tree()?;
        let ignored = self.repo.diff(&seen, &present)?;
        if ignored.iter().any(|file| wanted.get(file.path.as_path()) != Some(&&file.new)) {
            let change = Change { before: seen, after: present.clone() };
            self.repo.keep(
                &format!("overwritten/{present}"),
                &change,
                "Ignored files that were in the way",
            )?;
        }
        let target = self.repo.edit(&present, deltas)?;
        self.check_out(&present, &target)
    }

    fn check_out(&mut self, from: &Snapshot, to: &Snapshot) -> Result<()> {
        // Git removes the folders that it empties, but not the one that it runs in.
        fs::create_dir_all(self.folder()).at(self.folder())?;
        self.held = None;
        let git = self.git_in(self.folder());
        let output =
            git.words("read-tree -m -u --no-sparse-checkout").args([from, to]).accepting(|_| true)?;
        let words = git::text(&output.stderr);
        if ["not uptodate", "would be overwritten", "would be removed", "would lose untracked"]
            .iter()
            .any(|sign| words.contains(sign))
        {
            return Err(TreeError::Moved);
        } else if !output.status.success() || words.contains("unable to unlink") {
            return Err(TreeError::Git { command: "read-tree".into(), words });
        }
        self.held = Some(to.clone());
        Ok(())
    }

    /// Lists the Python files among `deltas` that exist, with their modification times in seconds.
    fn python_files<'a>(&self, deltas: &'a [Delta]) -> Vec<(&'a PathBuf, i64)> {
        let paths = deltas
            .iter()
            .map(|delta| &delta.path)
            .filter(|path| path.extension().is_some_and(|it| it == "py"));
        let timed = |path| {
            Some((path, self.root().join(path).symlink_metadata().ok().filter(|it| it.is_file())?.mtime()))
        };
        paths.filter_map(timed).collect()
    }

    fn note_python_times(&mut self, deltas: &[Delta]) {
        for (path, second) in self.python_files(deltas) {
            self.python_seconds.entry(path.clone()).or_default().insert(second);
        }
    }

    /// Python trusts its bytecode while a file's size and whole second stay the same, so each version
    /// gets a second of its own. Other files keep the present time: Make and Ninja mind a future one.
    fn renew_python_times(&mut self, deltas: &[Delta]) -> Result<()> {
        for (path, written) in self.python_files(deltas) {
            let used: &mut HashSet<_> = self.python_seconds.entry(path.clone()).or_default();
            used.retain(|second| *second >= written);
            let second = (written..).find(|second| !used.contains(second)).unwrap_or(written);
            if second != written {
                let (file, time) =
                    (self.root().join(path), UNIX_EPOCH + Duration::from_secs(second.unsigned_abs()));
                File::open(&file).and_then(|file| file.set_modified(time)).at(file)?;
            }
        }
        Ok(())
    }
}
