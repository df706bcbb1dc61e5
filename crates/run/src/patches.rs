//! Fits a change into a prompt.

use std::path::PathBuf;

use unstall_mask::Secrets;
use unstall_tree::{Change, Repo};

use crate::error::Result;
use crate::site::listed;

/// No prompt holds more of one patch.
const MAX_PATCH_BYTES: usize = 100 << 10;
const FILE_HEADING: &str = "diff --git ";

/// Returns `change` as a patch for a worker to read. If that is too long, its largest files are cut.
pub fn patch_text(repo: &Repo, change: &Change, secrets: &Secrets) -> Result<String> {
    let patch = repo.patch(change)?;
    Ok(secrets.mask(&without_largest(&String::from_utf8_lossy(&patch), MAX_PATCH_BYTES)).into())
}

/// Fits `patch` into about `room` bytes. A lock file would otherwise push the code out.
fn without_largest(patch: &str, mut room: usize) -> String {
    if patch.len() <= room {
        return patch.into();
    }
    let mut files =
        Vec::from_iter(patch.trim_start_matches(FILE_HEADING).split(&format!("\n{FILE_HEADING}")));
    files.sort_by_key(|file| file.len());
    let (mut text, mut cut) = (String::new(), Vec::new());
    for file in files.into_iter().map(|file| file.trim_end_matches('\n')) {
        let shown = &file[..file.floor_char_boundary(room)];
        room -= shown.len();
        text.extend((!shown.is_empty()).then(|| format!("{FILE_HEADING}{shown}\n")));
        let name = file.lines().next().and_then(|heading| heading.rsplit(" b/").next());
        cut.extend(name.filter(|_| shown != file).map(PathBuf::from));
    }
    text + &format!("Cut or left out for their size: {}\n", listed(&cut))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_patch_names_its_largest_files_and_shows_the_others() {
        let (lock, code) =
            ("diff --git a/a.lock b/a.lock\n+1\n+2\n+3\n", "diff --git a/b.rs b/b.rs\n+code\n");
        let text = without_largest(&[lock, code].concat(), code.len() - FILE_HEADING.len() + 2);
        assert_eq!(text, format!("{code}diff --git a/a\nCut or left out for their size: a.lock\n"));
    }
}
