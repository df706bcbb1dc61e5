//! Puts the log back when something deletes it under a run, as `git clean -x` or a project generator does.

use std::fs::File;
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use unstall_events::{FileLog, Log};

use crate::folder::is_deleted;

/// An open handle of the log's file, which keeps its bytes after its name is gone.
pub struct HeldLog {
    path: PathBuf,
    /// There is none before the first append, nor for a log on a server.
    file: Option<File>,
}

impl HeldLog {
    pub fn new(path: PathBuf) -> Self {
        Self { path, file: None }
    }

    /// Writes the log anew by way of `folder`, if it has been deleted. Says whether it did.
    pub fn put_back(&mut self, folder: &Path) -> io::Result<bool> {
        if self.file.as_ref().is_some_and(|file| !is_deleted(file)) {
            return Ok(false);
        }
        // A log that was replaced is not ours to overwrite.
        let deleted = self.file.as_ref().filter(|_| !self.path.exists());
        let is_put_back = deleted.is_some();
        if let Some(mut deleted) = deleted {
            // No reader may see a part of it.
            let mut copy = NamedTempFile::new_in(folder)?;
            deleted.rewind()?;
            io::copy(&mut deleted, copy.as_file_mut())?;
            copy.as_file().sync_data()?;
            copy.persist_noclobber(&self.path)?;
            // Git must ignore its folder again.
            FileLog::new(&self.path).create().map_err(io::Error::other)?;
        }
        self.file = File::open(&self.path).ok();
        Ok(is_put_back)
    }
}
