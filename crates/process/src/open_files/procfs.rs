//! Reads open files from `/proc`.

use std::fs::{self, DirEntry};
use std::path::{Path, PathBuf};

pub fn open_for_writing(under: &Path) -> Vec<PathBuf> {
    entries("/proc".into())
        .filter(|entry| entry.file_name().as_encoded_bytes().iter().all(u8::is_ascii_digit))
        .flat_map(|process| entries(process.path().join("fd")))
        .filter_map(|link| {
            let file = fs::read_link(link.path()).ok().filter(|file| file.starts_with(under))?;
            // The link's own permissions show how the file was opened.
            (!link.metadata().ok()?.permissions().readonly()).then_some(file)
        })
        .collect()
}

fn entries(folder: PathBuf) -> impl Iterator<Item = DirEntry> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}
