//! Finds the files that workers made in a worktree and that git ignores, so that no landing brought them along.
//!
//! A pattern such as `lib/` or `.env*` also catches source files.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use unstall_tree::modified;

use crate::error::Result;
use crate::site::{BYTECODE, CACHE_TAG, Site};

/// An ignored folder with more entries than this is a build or a library's install.
const MOST_ENTRIES: usize = 200;

/// Returns the ignored files of `worktree` that `checkout` lacks, from the root, but for those of its `--setup`.
pub fn strays(worktree: &Site, checkout: &Site) -> Result<Vec<PathBuf>> {
    let set_up_at = modified(&setup_file(&worktree.root)).unwrap_or(SystemTime::UNIX_EPOCH);
    let (ignored, mut strays) = (worktree.lock().tree.ignored()?, Vec::new());
    for entry in ignored {
        let mut walk = ignore::WalkBuilder::new(worktree.root.join(entry));
        let walk = walk.standard_filters(false).build().flatten().take(MOST_ENTRIES + 1);
        let found: Vec<_> = walk.map(ignore::DirEntry::into_path).collect();
        if found.len() <= MOST_ENTRIES && !found.iter().any(|it| it.ends_with(CACHE_TAG)) {
            let made = found.iter().filter(|it| it.is_file() && modified(it) > Some(set_up_at));
            let made = made.filter(|it| !it.parent().is_some_and(|folder| folder.ends_with(BYTECODE)));
            strays.extend(made.filter_map(|it| it.strip_prefix(&worktree.root).ok()).map(PathBuf::from));
        }
    }
    // Other files that the checkout has too are mostly built, but a setup copies its settings.
    let is_settings =
        |file: &PathBuf| file.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b".env"));
    strays.retain(|file| is_settings(file) || modified(&checkout.root.join(file)).is_none());
    strays.sort();
    strays.dedup();
    Ok(strays)
}

/// Returns the file which says that the setup of the worktree at `root` has passed, and lists what it added.
pub fn setup_file(root: &Path) -> PathBuf {
    root.with_extension("setup")
}
