//! Makes an incremental build notice that a file is gone.

use std::collections::{HashMap, HashSet};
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
        let mut deleted = self.repo.deltas(change)?;
        deleted.retain(|delta| delta.new.is_none());
        if deleted.is_empty() {
            return Ok(());
        }
        let list =
            |words| self.place.git().words("ls-files -z --exclude-standard --others").words(words).listed();
        let (ignored, sources) = (list("--ignored")?, list("--cached")?);
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for made in ignored.iter().chain(added).filter(|it| !self.left_out.has(it)) {
            by_name.entry(made.file_prefix()).or_default().push(made);
        }
        for gone in deleted.iter().map(|delta| &delta.path) {
            // A Python file's time may have been put ahead.
            let Some(written) = modified(gone).min(files::touched(&self.root().join(gone))) else { continue };
            for made in by_name.get(&gone.file_prefix()).into_iter().flatten() {
                if modified(made).is_some_and(|made| made >= written) {
                    fs::remove_file(self.root().join(made)).at(made)?;
                }
            }
        }
        let kinds = HashSet::<_>::from_iter(deleted.iter().map(|it| (it.path.parent(), it.path.extension())));
        for source in sources.iter().filter(|it| kinds.contains(&(it.parent(), it.extension()))) {
            // One that a sparse checkout lacks is in no build.
            let _ =
                fs::File::open(self.root().join(source)).and_then(|it| it.set_modified(SystemTime::now()));
        }
        Ok(())
    }
}
