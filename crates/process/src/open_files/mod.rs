//! Finds the files that some process is writing.

#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(not(target_os = "macos"), path = "procfs.rs")]
mod system;

use std::collections::BTreeSet;
use std::path::{self, Path, PathBuf};

/// Lists the regular files below `under` that a process has open for writing, as absolute paths that start
/// with `under`. Processes that we may not inspect, such as another user's, are passed over.
pub fn files_being_written(under: &Path) -> Vec<PathBuf> {
    let (Ok(real), Ok(given)) = (under.canonicalize(), path::absolute(under)) else { return Vec::new() };
    let open = system::open_for_writing(&real);
    let files: BTreeSet<_> =
        open.iter().filter_map(|file| Some(given.join(file.strip_prefix(&real).ok()?))).collect();
    files.into_iter().filter(|file| file.is_file()).collect()
}
