//! Snapshots, and the differences between them.

use std::ffi::OsStr;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use crate::error::{Result, TreeError};
use crate::git;

/// The content of a working tree at one time: the ID of a git tree.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Snapshot(pub(crate) String);

impl Snapshot {
    /// Returns the ID in hexadecimal.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl AsRef<OsStr> for Snapshot {
    fn as_ref(&self) -> &OsStr {
        self.0.as_ref()
    }
}

impl fmt::Display for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl FromStr for Snapshot {
    type Err = TreeError;

    /// Takes only a whole ID, so that text from a log is never an option to git.
    fn from_str(text: &str) -> Result<Self> {
        is_id(text)
            .then(|| Self(text.to_ascii_lowercase()))
            .ok_or_else(|| TreeError::invalid(text, "a snapshot"))
    }
}

pub(crate) fn is_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// What was done to a tree between two snapshots.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Change {
    /// The tree without the change.
    pub before: Snapshot,
    /// The tree with it.
    pub after: Snapshot,
}

impl Change {
    /// Returns whether nothing was done.
    pub fn is_empty(&self) -> bool {
        self.before == self.after
    }

    /// Returns the change that undoes this one.
    pub fn reversed(&self) -> Self {
        Self { before: self.after.clone(), after: self.before.clone() }
    }
}

/// One path of a change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PathChange {
    /// The path, from the root of the tree.
    pub path: PathBuf,
    /// What happened to it.
    pub kind: ChangeKind,
}

/// What happened to a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    /// It is new.
    Added,
    /// Its content, mode or type differs.
    Modified,
    /// It is gone.
    Deleted,
    /// It has all or most of the content of a file that is gone.
    Renamed,
}

/// One version of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Version {
    pub mode: String,
    pub id: String,
}

impl Version {
    pub fn is_submodule(&self) -> bool {
        self.mode == "160000"
    }
}

/// How one path differs between two trees.
#[derive(Clone, Debug)]
pub(crate) struct Delta {
    pub path: PathBuf,
    pub old: Option<Version>,
    pub new: Option<Version>,
    /// With rename detection, the path that had `old`.
    pub from: Option<PathBuf>,
}

impl Delta {
    /// Reads git's `--raw -z` format.
    pub fn parse(raw: &[u8]) -> Result<Vec<Self>> {
        let version =
            |mode: &str, id: &str| (mode != "000000").then(|| Version { mode: mode.into(), id: id.into() });
        let mut fields = git::fields(raw);
        let mut deltas = Vec::new();
        while let Some(header) = fields.next().map(git::text) {
            let invalid = || TreeError::invalid(&header, "a line of a diff");
            let words: Vec<_> = header.trim_start_matches(':').split(' ').collect();
            let [old_mode, new_mode, old, new, status] = words[..] else { return Err(invalid()) };
            let from = if status.starts_with('R') { fields.next().map(git::path) } else { None };
            let path = fields.next().map(git::path).ok_or_else(invalid)?;
            deltas.push(Self { path, old: version(old_mode, old), new: version(new_mode, new), from });
        }
        Ok(deltas)
    }

    pub fn reversed(&self) -> Self {
        Self { old: self.new.clone(), new: self.old.clone(), ..self.clone() }
    }
}

impl From<Delta> for PathChange {
    fn from(delta: Delta) -> Self {
        let kind = match (delta.from, delta.old, delta.new) {
            (Some(_), ..) => ChangeKind::Renamed,
            (_, None, _) => ChangeKind::Added,
            (_, _, None) => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        };
        Self { path: delta.path, kind }
    }
}
