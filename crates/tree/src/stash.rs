//! Reads and restores the stash list, which all working trees of a repository share.

use crate::change::is_id;
use crate::error::Result;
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

    /// Brings back the stashes of `marked`, and moves the worker's own under `refs/unstall/stashes/`.
    pub(crate) fn restore_stashes(&self, marked: &[Stash]) -> Result<()> {
        let _alone = crate::files::lock(&self.place.common_dir.join("unstall/stash.lock"))?;
        let present = Stash::parse(&self.stash_list()?);
        let mut wanted = marked.to_vec();
        if self.is_worktree {
            // The user and the other jobs stash meanwhile. Ours were made as this tree was reset.
            let jumps = if present.is_empty() { Vec::new() } else { self.place.jumps(0) };
            let is_ours = |stash: &Stash| {
                let made = stash.made_at_seconds;
                stash.is_detached() && jumps.iter().any(|jump| (made..=made + 1).contains(&jump.at_seconds))
            };
            wanted.retain(|stash| !stash.is_detached() || present.contains(stash));
            let others = present.iter().filter(|stash| !marked.contains(stash) && !is_ours(stash));
            wanted.splice(0..0, others.cloned());
        }
        let same = present.iter().rev().zip(wanted.iter().rev()).take_while(|(a, b)| a == b).count();
        for stash in &present[..present.len() - same] {
            self.repo.keep_commit(&format!("stashes/{}", stash.commit), &stash.commit)?;
            self.place.git().words("stash drop -q").run()?;
        }
        for stash in wanted[..wanted.len() - same].iter().rev() {
            let store = self.place.git().words("update-ref --create-reflog -m").arg(&stash.subject);
            store.args(["refs/stash", &stash.commit]).run()?;
        }
        Ok(())
    }
}
