//! Keeps what a filter hides from git, such as a notebook's outputs, in a file that a switch rewrites.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::change::{Delta, Snapshot};
use crate::error::{At, Result};
use crate::git;
use crate::tree::Tree;

/// A file that has more than its snapshot.
pub(crate) struct Hidden {
    path: PathBuf,
    whole: Vec<u8>,
    /// What git would write in its place.
    stripped: Vec<u8>,
    copy: PathBuf,
}

impl Tree {
    /// Copies those files of `deltas` that have more than `from` to `.git/unstall/filtered/`, and returns them.
    ///
    /// A filter may hide a secret, so the copy is private and no object of git's.
    pub(crate) fn keep_hidden(&mut self, from: &Snapshot, deltas: &[Delta]) -> Result<Vec<Hidden>> {
        let rewritten = deltas.iter().filter(|delta| delta.old.is_some()).map(|delta| delta.path.clone());
        let (folder, mut hidden) = (self.repo.own_folder().join("filtered"), Vec::new());
        for path in self.originals.filtered(&Vec::from_iter(rewritten))? {
            let file = self.root().join(&path);
            let Some(whole) = fs::read(&file).ok().filter(|_| !file.is_symlink()) else { continue };
            let stripped = self.git().words("cat-file --filters").arg(git::object(from, &path)).bytes()?;
            if whole != stripped {
                let name = format!("-{}", path.file_name().unwrap_or_default().display());
                fs::create_dir_all(&folder).at(&folder)?;
                let mut copy = tempfile::Builder::new();
                let mut copy =
                    copy.prefix("").suffix(&name).disable_cleanup(true).tempfile_in(&folder).at(&folder)?;
                copy.write_all(&whole).at(&folder)?;
                hidden.push(Hidden { path, whole, stripped, copy: copy.path().into() });
            }
        }
        Ok(hidden)
    }

    /// Gives a file that has been rewritten its hidden lines, and deletes its copy if that works.
    pub(crate) fn restore_hidden(&self, hidden: &Hidden) -> Result<()> {
        if !self.originals.is_copy(&hidden.path) {
            let (file, Some(merged)) = (self.root().join(&hidden.path), self.with_hidden(hidden)) else {
                return Ok(());
            };
            fs::write(&file, merged).at(&file)?;
        }
        fs::remove_file(&hidden.copy).at(&hidden.copy)
    }

    /// Merges the hidden lines into the file's new version, if git then still sees that version.
    fn with_hidden(&self, Hidden { path, whole, stripped, .. }: &Hidden) -> Option<Vec<u8>> {
        let file = self.root().join(path);
        let new = fs::read(&file).ok().filter(|_| !file.is_symlink())?;
        let merged = self.repo.union(stripped, whole, &new).ok()?;
        (self.blob_of(path, &merged)? == self.blob_of(path, &new)?).then_some(merged)
    }

    /// The filter may refuse what a merge has made of a conflict.
    fn blob_of(&self, path: &Path, content: &[u8]) -> Option<String> {
        self.git().words("hash-object --stdin --path").arg(path).input(content).text().ok()
    }
}
