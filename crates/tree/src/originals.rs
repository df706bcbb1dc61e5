//! Remembers what git's conversions take from a file, so that it can be put back byte for byte.
//!
//! Git turns line endings and runs filters on the way into a snapshot, and the way out need not undo
//! that. A file's size tells which of the two line endings it had. A file with both, or with a filter,
//! is copied. Git also forgets that a file was private. All of this lasts for one run.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use crate::change::Delta;
use crate::error::{At, Result};
use crate::files::{self, Stamp};
use crate::git::{self, Git};

const LARGEST_BYTES: u64 = 64 << 20;

#[derive(Clone, Copy)]
enum Original {
    Size(u64),
    /// The hash that names the copy.
    Copy(u64),
}

/// Files as they were read, until it is known that git saw the same.
pub(crate) struct Readings(Vec<(PathBuf, Stamp, Original)>);

pub(crate) struct Originals {
    root: PathBuf,
    copies: PathBuf,
    has_filters: Option<bool>,
    /// For the version of each file that our index has.
    present: HashMap<PathBuf, Original>,
    /// For earlier versions, by path and blob.
    past: HashMap<(PathBuf, String), Original>,
    /// The permissions that each private file has ever denied to others.
    denied: HashMap<PathBuf, u32>,
}

impl Originals {
    pub fn new(root: &Path, copies: &Path) -> Self {
        let (root, copies) = (root.to_owned(), copies.to_owned());
        Self {
            root,
            copies,
            has_filters: None,
            present: HashMap::new(),
            past: HashMap::new(),
            denied: HashMap::new(),
        }
    }

    /// Reads files before git does. Only those that `changed` are searched for mixed line endings.
    pub fn read(&mut self, paths: &[PathBuf], changed: bool) -> Result<Readings> {
        let filtered = self.filtered(paths)?;
        let mut readings = Vec::new();
        for path in paths {
            let full = self.root.join(path);
            let Ok(file) = full.symlink_metadata() else { continue };
            self.note_mode(path, &file);
            if !file.is_file() || file.len() > LARGEST_BYTES {
                continue;
            }
            let is_filtered = filtered.contains(path);
            let content = if changed || is_filtered { fs::read(&full).ok() } else { None };
            let original = match content.filter(|content| is_filtered || has_mixed_endings(content)) {
                Some(content) => {
                    let hash = xxh3_64(&content);
                    fs::write(self.copy(hash), content).at(&self.copies)?;
                    Original::Copy(hash)
                }
                None => Original::Size(file.len()),
            };
            readings.push((path.clone(), Some(files::stamp_of(&file)), original));
        }
        Ok(Readings(readings))
    }

    /// Notes which of the files that git is about to rewrite are private.
    pub fn note_modes(&mut self, deltas: &[Delta]) {
        for delta in deltas {
            if let Ok(file) = self.root.join(&delta.path).symlink_metadata() {
                self.note_mode(&delta.path, &file);
            }
        }
    }

    fn note_mode(&mut self, path: &Path, file: &fs::Metadata) {
        let denied = !file.permissions().mode() & 0o077;
        if file.is_file() && denied & 0o044 != 0 {
            // Whoever may not read it may not run it either.
            *self.denied.entry(path.to_owned()).or_default() |= denied & 0o066 | (denied & 0o044) >> 2;
        }
    }

    /// Accepts the readings of files that git then found to be as its index has them.
    pub fn accept_unchanged(&mut self, readings: Readings, changed: &[(PathBuf, String)]) {
        self.present = readings.0.into_iter().map(|(path, _, original)| (path, original)).collect();
        for (path, _) in changed {
            self.present.remove(path);
        }
    }

    /// Accepts the readings of files that stood still while git read them.
    pub fn accept(&mut self, readings: Readings) {
        for (path, stamp, original) in readings.0 {
            if files::stamp(&self.root.join(&path)) == stamp {
                self.present.insert(path, original);
            }
        }
    }

    /// Notes that `path` no longer has the content of `blob`.
    pub fn retire(&mut self, path: &Path, blob: &str) {
        if let Some((path, original)) = self.present.remove_entry(path) {
            self.past.insert((path, blob.to_owned()), original);
        }
    }

    /// Gives the files that git has just written the bytes that those versions once had, and their privacy.
    pub fn restore(&mut self, deltas: &[Delta]) -> Result<()> {
        for delta in deltas {
            if let Some(old) = &delta.old {
                self.retire(&delta.path, &old.id);
            }
            let full = self.root.join(&delta.path);
            let file = full.symlink_metadata().ok().filter(fs::Metadata::is_file);
            let Some((new, file)) = delta.new.as_ref().zip(file) else { continue };
            if let Some(denied) = self.denied.get(&delta.path) {
                let mode = fs::Permissions::from_mode(file.permissions().mode() & !denied);
                fs::set_permissions(&full, mode).at(&full)?;
            }
            let original = self.past.get(&(delta.path.clone(), new.id.clone())).copied();
            let content = match original {
                Some(Original::Copy(hash)) => Some(fs::read(self.copy(hash)).at(&self.copies)?),
                Some(Original::Size(size)) if size != file.len() => {
                    with_size(&fs::read(&full).at(&full)?, size)
                }
                _ => None,
            };
            content.map_or(Ok(()), |content| fs::write(&full, content).at(&full))?;
            self.present.insert(delta.path.clone(), original.unwrap_or(Original::Size(file.len())));
        }
        Ok(())
    }

    /// Says whether `path` has the bytes of a copy.
    pub fn is_copy(&self, path: &Path) -> bool {
        matches!(self.present.get(path), Some(Original::Copy(_)))
    }

    fn copy(&self, hash: u64) -> PathBuf {
        self.copies.join(format!("original-{hash:x}"))
    }

    /// Returns those of `paths` that pass through a filter. LFS loses nothing, so it does not count.
    pub fn filtered(&mut self, paths: &[PathBuf]) -> Result<HashSet<PathBuf>> {
        if self.has_filters.is_none() {
            let settings =
                Git::new(&self.root).words(r"config --name-only --get-regexp ^filter\.").answer()?;
            self.has_filters =
                Some(settings.unwrap_or_default().lines().any(|name| !name.starts_with("filter.lfs.")));
        }
        if paths.is_empty() || self.has_filters == Some(false) {
            return Ok(HashSet::new());
        }
        let answers = Git::new(&self.root).words("check-attr -z --stdin filter").paths(paths).bytes()?;
        let answers: Vec<_> = answers.split(|&byte| byte == 0).collect();
        let has_filter = |answer: &&[&[u8]]| !matches!(answer[2], b"unspecified" | b"unset" | b"lfs");
        Ok(answers.chunks_exact(3).filter(has_filter).map(|answer| git::path(answer[0])).collect())
    }
}

fn lines(content: &[u8]) -> impl Iterator<Item = &[u8]> {
    content.split_inclusive(|&byte| byte == b'\n')
}

fn has_mixed_endings(content: &[u8]) -> bool {
    content.contains(&b'\r')
        && !content.contains(&0)
        && lines(content).any(|line| line.ends_with(b"\r\n"))
        && lines(content).any(|line| line.ends_with(b"\n") && !line.ends_with(b"\r\n"))
}

/// Returns `content` with the line ending that gives it `size` bytes, if one does.
fn with_size(content: &[u8], size: u64) -> Option<Vec<u8>> {
    let with_ending = |ending: &[u8]| {
        let parts =
            lines(content).flat_map(|line| match line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")) {
                Some(text) => [text, ending],
                None => [line, &[]],
            });
        parts.collect::<Vec<_>>().concat()
    };
    [&b"\n"[..], b"\r\n"].into_iter().map(with_ending).find(|content| content.len() as u64 == size)
}
