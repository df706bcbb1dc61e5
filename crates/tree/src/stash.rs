//! Reads and restores the stash list, which all working trees of a repository share.

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::change::is_id;
use crate::error::{At, Result};
use crate::files;
use crate::tree::Tree;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Stash {
    commit: String,
    made_at_seconds: u64,
    subject: String,
}

impl Stash {
    /// Reads what [`Tree::stash_list`] returns. The newest comes first.
    pub fn parse(list: &str) -> Vec<Self> {
        let read = |line: &str| {
            let mut words = line.splitn(3, ' ');
            let commit = words.next().filter(|id| is_id(id))?.to_owned();
            Some(Self {
                commit,
                made_at_seconds: words.next()?.parse().ok()?,
                subject: words.next().unwrap_or("").into(),
            })
        };
        list.lines().filter_map(read).collect()
    }

    fn is_detached(&self) -> bool {
        self.subject.split(':').next().is_some_and(|place| place.ends_with(" (no branch)"))
    }
}

impl Tree {
    pub(crate) fn stash_list(&self) -> Result<String> {
        if !["logs/refs/stash", "reftable"].iter().any(|file| self.place.common_dir.join(file).exists()) {
            return Ok(String::new());
        }
        let log = self.place.git().words("log --walk-reflogs --no-show-signature --ignore-missing");
        log.arg("--format=%H %ct %gs").words("refs/stash --").text()
    }

    /// Says whether the newest stash was made in this second of the epoch, or later.
    pub fn has_stash_since(&self, second: u64) -> Result<bool> {
        Ok(Stash::parse(&self.stash_list()?).first().is_some_and(|stash| stash.made_at_seconds >= second))
    }

    /// Returns the second of this tree's first reset since the last call. A stash ends with a reset.
    pub(crate) fn take_time_of_reset(&self) -> Result<Option<u64>> {
        let trace = self.place.git_dir.join("ORIG_HEAD");
        let Ok(file) = trace.metadata() else { return Ok(None) };
        fs::remove_file(&trace).at(trace)?;
        Ok(file.mtime().try_into().ok())
    }

    /// Brings back the stashes of `marked`, and moves the worker's own under `refs/unstall/stashes/`.
    pub(crate) fn restore_stashes(&self, marked: &[Stash]) -> Result<()> {
        let _alone = files::lock(&self.place.common_dir.join("unstall/stash.lock"))?;
        let mut present = Stash::parse(&self.stash_list()?);
        let mut wanted = marked.to_vec();
        if self.is_worktree {
            // The user and the other jobs stash meanwhile, and git does not say in which tree.
            let since = self.take_time_of_reset()?;
            let is_ours = |stash: &Stash| {
                stash.is_detached() && since.is_some_and(|since| stash.made_at_seconds + 1 >= since)
            };
            wanted.retain(|stash| !stash.is_detached() || present.contains(stash));
            let others = present.iter().filter(|stash| !marked.contains(stash) && !is_ours(stash));
            wanted.splice(0..0, others.cloned());
        }
        for at in (0..present.len()).rev() {
            if !wanted.contains(&present[at]) {
                let stash = present.remove(at);
                self.repo.keep_commit(&format!("stashes/{}", stash.commit), &stash.commit)?;
                self.place.git().words("stash drop -q").arg(format!("stash@{{{at}}}")).run()?;
            }
        }
        // Git adds only at the top, so what lies above a missing stash is taken off and put on again.
        let same = present.iter().rev().zip(wanted.iter().rev()).take_while(|(a, b)| a == b).count();
        for _ in same..present.len() {
            self.place.git().words("stash drop -q").run()?;
        }
        for stash in wanted[..wanted.len() - same].iter().rev() {
            let store = self.place.git().words("update-ref --create-reflog -m").arg(&stash.subject);
            store.args(["refs/stash", &stash.commit]).run()?;
        }
        Ok(())
    }
}
