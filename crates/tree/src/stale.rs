//! Makes an incremental build notice that a file is gone.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::change::Change;
use crate::error::{At, Result};
use crate::files;
use crate::tree::Tree;

/// A build deletes what the last one wrote in these.
pub(crate) const BUILD_FOLDERS: [&str; 6] = ["dist", "build", "out", "target", "coverage", "node_modules"];
const LIBRARY_FOLDERS: [&str; 3] = ["node_modules", "site-packages", "vendor"];
/// Compilers write files with these endings anywhere.
const BUILT: [&str; 13] =
    ["o", "obj", "d", "a", "so", "dll", "class", "beam", "js", "mjs", "cjs", "map", "ts"];
/// A source with one of these endings becomes a program with none.
const LINKED: [&str; 9] = ["c", "cc", "cpp", "cxx", "go", "rs", "hs", "nim", "zig"];

impl Tree {
    /// Prepares for `change`, which is about to be made to the working files.
    ///
    /// For each file that it deletes, this deletes the files of that name that a build has made from it: those that a
    /// check has `added`, and ignored ones. It also gives the files of its kind beside it the present time, so that
    /// `make` links again.
    pub fn outdate_builds(&self, change: &Change, added: &[PathBuf]) -> Result<()> {
        let deltas = self.repo.deltas(change)?.into_iter();
        let deleted = HashSet::<_>::from_iter(deltas.filter(|it| it.new.is_none()).map(|it| it.path));
        if deleted.is_empty() {
            return Ok(());
        }
        let list =
            |words| self.place.git().words("ls-files -z --exclude-standard --others").words(words).listed();
        let (ignored, sources) = (list("--ignored")?, list("--cached")?);
        let staying = HashSet::<_>::from_iter(
            sources.iter().filter(|it| !deleted.contains(*it)).map(|it| it.file_stem()),
        );
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for made in ignored.iter().chain(added).filter(|it| !self.left_out.has(it)) {
            by_name.entry(made.file_prefix()).or_default().push(made);
        }
        let (mut stale, added) = (HashSet::new(), HashSet::<_>::from_iter(added));
        for gone in &deleted {
            // Only its time tells which of two files of one name, such as `index.ts`, it was made from.
            let is_made = |made: &&PathBuf| {
                made.file_stem() == gone.file_stem()
                    && !staying.contains(&gone.file_stem())
                    && self.is_new(made)
                    || self.is_newer(made, gone)
            };
            let named = by_name.get(&gone.file_prefix()).into_iter().flatten().copied();
            stale.extend(named.filter(|it| added.contains(it) || self.is_built(it, gone)).filter(is_made));
        }
        if !stale.is_empty() {
            // TypeScript would go on taking these files for written.
            stale.extend(ignored.iter().filter(|it| ends_in(it, &["tsbuildinfo"])));
        }
        stale.into_iter().try_for_each(|file| fs::remove_file(self.root().join(file)).at(file))?;
        let kinds = HashSet::<_>::from_iter(deleted.iter().map(|it| (it.parent(), it.extension())));
        for source in sources.iter().filter(|it| kinds.contains(&(it.parent(), it.extension()))) {
            // One that a sparse checkout lacks is in no build.
            let _ =
                fs::File::open(self.root().join(source)).and_then(|it| it.set_modified(SystemTime::now()));
        }
        Ok(())
    }

    /// Says whether a build may have made an ignored file from `source`. No ref keeps it, so it must be nobody's data.
    fn is_built(&self, file: &Path, source: &Path) -> bool {
        let is_in = |folders: &[&str]| file.iter().any(|part| folders.iter().any(|it| part == *it));
        if is_in(&LIBRARY_FOLDERS) {
            return false;
        }
        // Git lists a repository inside the tree as one entry.
        let Some(about) = self.root().join(file).metadata().ok().filter(|it| it.is_file()) else {
            return false;
        };
        let is_program = file.extension().is_none() && about.mode() & 0o100 != 0;
        let is_code = ends_in(file, &BUILT) || is_program && ends_in(source, &LINKED);
        let is_in_build = is_in(&BUILD_FOLDERS);
        is_code && is_in_build || (is_code || is_in_build) && self.is_new(file)
    }

    /// Says whether `file` was made since the first snapshot.
    fn is_new(&self, file: &Path) -> bool {
        self.first.as_ref().is_some_and(|(_, began)| !files::born_by(&self.root().join(file), *began))
    }

    fn is_newer(&self, made: &Path, source: &Path) -> bool {
        let (made, source) = (self.root().join(made), self.root().join(source));
        // A Python file's time may have been put ahead.
        let written = files::modified(&source).min(files::touched(&source));
        files::modified(&made).zip(written).is_some_and(|(made, written)| made >= written)
    }
}

fn ends_in(file: &Path, endings: &[&str]) -> bool {
    file.extension().is_some_and(|ending| endings.iter().any(|it| ending == *it))
}
