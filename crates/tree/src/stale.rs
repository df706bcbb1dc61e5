//! Makes an incremental build notice that a file is gone.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::change::Change;
use crate::error::{At, Result};
use crate::files;
use crate::tree::Tree;

impl Tree {
    /// Prepares for `change`, which is about to be made to the working files.
    ///
    /// For each file that it deletes, this deletes the newer files of that name that are ignored or among those that a
    /// check has `added`, since a build has made them from it. It also gives the files of its kind beside it the
    /// present time, so that `make` links again.
    pub fn outdate_builds(&self, change: &Change, added: &[PathBuf]) -> Result<()> {
        let modified = |path: &Path| files::modified(&self.root().join(path));
        let mut deleted = self.repo.diff(&change.before, &change.after)?;
        deleted.retain(|delta| delta.new.is_none());
        if deleted.is_empty() {
            return Ok(());
        }
        let list =
            |words| self.place.git().words("ls-files -z --exclude-standard --others").words(words).listed();
        let (ignored, sources) = (list("--ignored")?, list("--cached")?);
        for gone in deleted.iter().map(|delta| &delta.path) {
            // A Python file's time may have been put ahead.
            let Some(written) = modified(gone).min(files::touched(&self.root().join(gone))) else { continue };
            for made in ignored.iter().chain(added).filter(|it| it.file_prefix() == gone.file_prefix()) {
                if !self.left_out.has(made) && modified(made).is_some_and(|made| made >= written) {
                    fs::remove_file(self.root().join(made)).at(made)?;
                }
            }
        }
        let is_beside = |path: &&PathBuf| {
            deleted
                .iter()
                .any(|it| it.path.parent() == path.parent() && it.path.extension() == path.extension())
        };
        for source in sources.iter().filter(is_beside) {
            // One that a sparse checkout lacks is in no build.
            let _ =
                fs::File::open(self.root().join(source)).and_then(|it| it.set_modified(SystemTime::now()));
        }
        Ok(())
    }
}
