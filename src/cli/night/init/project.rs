//! The files that are a project's own.

use std::fs;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

/// What has one of these in its path is a form to fill in, or is not this project's work.
const NOT_OURS: [&str; 6] = ["template", "example", "fixture", "testdata", "archive", "completed"];
const BUILT: [&str; 7] = ["node_modules", "target", "vendor", "venv", "dist", "build", "third_party"];
/// The hidden folders in which planning tools keep their lists.
const HIDDEN: [&str; 5] = [".kiro", ".taskmaster", ".beads", ".ralph", ".planning"];
/// As in `.kiro/specs/login/tasks.md`.
const DEEPEST: usize = 4;

/// Returns the files near the top of the working directory, in order of their paths.
pub fn files() -> impl Iterator<Item = PathBuf> {
    let entries = WalkDir::new(".").max_depth(DEEPEST).sort_by_file_name().into_iter().filter_entry(is_ours);
    let paths = entries.flatten().filter_map(|entry| entry.path().strip_prefix(".").ok().map(PathBuf::from));
    paths.filter(|path| path.is_file())
}

fn is_ours(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy().to_lowercase();
    let is_foreign = BUILT.contains(&&*name) || NOT_OURS.iter().any(|word| name.contains(word));
    entry.depth() == 0 || !is_foreign && (!name.starts_with('.') || HIDDEN.contains(&&*name))
}

/// Returns the working directory and those above it in its repository. A workspace has one lock file, at its top.
pub fn folders_upwards() -> Vec<PathBuf> {
    let here = std::env::current_dir().unwrap_or_default();
    let above = here.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(0);
    here.ancestors().take(above + 1).map(Into::into).collect()
}

pub fn has(path: &str) -> bool {
    Path::new(path).exists()
}

pub fn text(path: impl AsRef<Path>) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).trim_start_matches('\u{feff}').into())
}
