//! Keeps what a filter hides from git, such as a notebook's outputs, in a file that a switch rewrites.

use std::fs;
use std::path::{Path, PathBuf};

use crate::change::{Delta, Snapshot};
use crate::error::{At, Result};
use crate::git;
use crate::tree::Tree;

/// A file that has more than its snapshot.
pub(crate) struct Hidden {
    pub path: PathBuf,
    whole: Vec<u8>,
    /// What git would write in its place.
    stripped: Vec<u8>,
}

impl Tree {
    /// Returns those files of `deltas` that have more than `from`, once they are under `refs/unstall/overwritten/`.
    pub(crate) fn keep_hidden(&mut self, from: &Snapshot, deltas: &[Delta]) -> Result<Vec<Hidden>> {
        let rewritten = deltas.iter().filter(|delta| delta.old.is_some()).map(|delta| delta.path.clone());
        let mut hidden = Vec::new();
        for path in self.originals.filtered(&Vec::from_iter(rewritten))? {
            let Ok(whole) = fs::read(self.root().join(&path)) else { continue };
            let stripped = self.git().words("cat-file --filters").arg(git::object(from, &path)).bytes()?;
            if whole != stripped {
                self.repo.keep_bytes("overwritten", &whole, &path.to_string_lossy())?;
                hidden.push(Hidden { path, whole, stripped });
            }
        }
        Ok(hidden)
    }

    /// Merges the hidden lines into the file's new version, if git then still sees that version.
    pub(crate) fn restore_hidden(&self, Hidden { path, whole, stripped }: &Hidden) -> Result<()> {
        let file = self.root().join(path);
        let Ok(new) = fs::read(&file) else { return Ok(()) };
        // Git merges no binary file, and the filter may refuse what it makes of a conflict.
        let Ok(merged) = self.repo.union(stripped, whole, &new) else { return Ok(()) };
        if self.blob_of(path, &merged).ok() == Some(self.blob_of(path, &new)?) {
            fs::write(&file, merged).at(&file)?;
        }
        Ok(())
    }

    fn blob_of(&self, path: &Path, content: &[u8]) -> Result<String> {
        self.git().words("hash-object --stdin --path").arg(path).input(content).text()
    }
}
