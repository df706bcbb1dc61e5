//! Reads a working tree's HEAD, and the history around it.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};

use crate::change::{Snapshot, is_id};
use crate::error::Result;
use crate::git;
use crate::repo::Place;

/// What an unfinished operation leaves in the git folder, its name, and the command that drops it and
/// touches no file.
const OPERATIONS: [(&str, &str, &str); 7] = [
    ("rebase-merge", "a rebase", "rebase --quit"),
    ("rebase-apply/applying", "a `git am`", "am --quit"),
    ("rebase-apply", "a rebase", "rebase --quit"),
    ("MERGE_HEAD", "a merge", "merge --quit"),
    ("CHERRY_PICK_HEAD", "a cherry-pick", "cherry-pick --quit"),
    ("REVERT_HEAD", "a revert", "revert --quit"),
    ("sequencer", "a cherry-pick or a revert", "cherry-pick --quit"),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Head {
    /// The full name of the branch, unless HEAD is detached.
    pub branch: Option<OsString>,
    /// The commit, unless the branch is unborn.
    pub commit: Option<String>,
}

impl Head {
    /// Returns the short name of the branch.
    pub fn branch_name(&self) -> Option<String> {
        self.branch.as_ref().map(|it| it.to_string_lossy().trim_start_matches("refs/heads/").into())
    }
}

impl Place {
    pub fn head(&self) -> Result<Head> {
        if let Some(head) = self.head_from_files() {
            return Ok(head);
        }
        let named = self.git().words("symbolic-ref -q HEAD").accepting(|code| code <= 1)?;
        let branch = named.status.success().then(|| git::path(named.stdout.trim_ascii()).into());
        Ok(Head { branch, commit: self.resolve("HEAD")? })
    }

    /// Each attempt asks several times, and a loose ref is read without starting a process.
    fn head_from_files(&self) -> Option<Head> {
        let head = fs::read_to_string(self.git_dir.join("HEAD")).ok()?;
        let branch = head.trim_ascii().strip_prefix("ref: ");
        let commit =
            branch.map_or(Some(head.clone()), |name| fs::read_to_string(self.common_dir.join(name)).ok())?;
        is_id(commit.trim())
            .then(|| Head { branch: branch.map(Into::into), commit: Some(commit.trim().into()) })
    }

    pub fn resolve(&self, name: impl AsRef<std::ffi::OsStr>) -> Result<Option<String>> {
        self.git().words("rev-parse -q --verify").arg(name).answer()
    }

    /// Returns what git takes as the tree of a commit, or of an unborn branch.
    pub fn tree_of(&self, commit: Option<&String>) -> Snapshot {
        commit.map_or_else(|| self.empty.clone(), |commit| Snapshot(commit.clone()))
    }

    /// Returns the tree that HEAD has.
    pub fn committed(&self) -> Result<Snapshot> {
        Ok(self.tree_of(self.head()?.commit.as_ref()))
    }

    /// Returns whether `commit` is `ancestor` or comes after it. Everything comes after an unborn branch.
    pub fn descends(&self, commit: &str, ancestor: Option<&String>) -> Result<bool> {
        let Some(ancestor) = ancestor.filter(|ancestor| *ancestor != commit) else { return Ok(true) };
        Ok(self.git().words("merge-base --is-ancestor").args([ancestor, commit]).answer()?.is_some())
    }

    pub fn operation(&self) -> Option<&'static str> {
        OPERATIONS.iter().find(|(file, ..)| self.git_dir.join(file).exists()).map(|(_, name, _)| *name)
    }

    pub fn quit_operations(&self) -> Result<()> {
        for (file, _, quit) in OPERATIONS {
            if self.git_dir.join(file).exists() {
                // `git am` asks for an identity even to quit.
                self.git().set("user.name=Unstall").set("user.email=unstall@localhost").words(quit).run()?;
            }
        }
        Ok(())
    }

    pub fn reflog_bytes(&self) -> u64 {
        fs::metadata(self.git_dir.join("logs/HEAD")).map_or(0, |log| log.len())
    }

    /// Lists the commits that a reset or a checkout went to since HEAD's reflog had `offset` bytes.
    pub fn jumps(&self, offset: u64) -> Vec<String> {
        let moves = self.moves(offset).into_iter();
        moves
            .filter(|(_, how)| how.starts_with("reset:") || how.starts_with("checkout:"))
            .map(|(to, _)| to)
            .collect()
    }

    /// Returns the commit that the branch of `head` was at when HEAD first went there since then, and whether that
    /// commit had been made since then too.
    pub fn arrival(&self, offset: u64, head: &Head) -> Option<(String, bool)> {
        let (moves, name) = (self.moves(offset), head.branch_name());
        let is_arrival = |(_, how): &(String, String)| {
            how.starts_with("checkout:")
                && name.as_ref().is_none_or(|name| how.ends_with(&format!(" to {name}")))
        };
        // A detached HEAD has no name, and may have been somewhere else before.
        let place = if name.is_some() {
            moves.iter().position(is_arrival)
        } else {
            moves.iter().rposition(is_arrival)
        }?;
        let commit = &moves[place].0;
        Some((
            commit.clone(),
            moves[..place].iter().any(|(to, how)| to == commit && how.starts_with("commit")),
        ))
    }

    /// Lists where HEAD has gone since then, and how.
    pub fn moves(&self, offset: u64) -> Vec<(String, String)> {
        let mut log = Vec::new();
        let _ = File::open(self.git_dir.join("logs/HEAD"))
            .and_then(|mut file| file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_to_end(&mut log)));
        let read = |line: &str| {
            let (entry, how) = line.split_once('\t')?;
            Some((entry.split(' ').nth(1).filter(|id| is_id(id))?.into(), how.into()))
        };
        git::text(&log).lines().filter_map(read).collect()
    }
}
