//! A working tree as a run uses it: the checkout, or one job's worktree.

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use unstall_events::{Diff, Switch};
use unstall_process::files_being_written;
use unstall_tree::{Change, Repo, Snapshot, Tree, TreeError};

use crate::error::{Result, RunError};
use crate::link::Link;

/// A switch gives way to someone who is editing, and then starts again.
const SWITCH_TRIES: usize = 20;
/// Python writes one of these beside any module that it imports, so no first check can show them all.
pub const BYTECODE: &str = "__pycache__/";
/// Cargo, pytest and others mark the folders of their caches with a file of this name.
pub const CACHE_TAG: &str = "CACHEDIR.TAG";
/// The subject of a commit that finishes no task.
pub const CHECKS_EDITS: &str = "Keep what the checks changed";

/// A message names so many files.
const MOST_LISTED: usize = 5;

/// One working tree, which several threads may use in turn.
pub struct Site {
    pub repo: Repo,
    pub is_checkout: bool,
    /// Its counterpart of the run's working directory.
    pub directory: PathBuf,
    pub root: PathBuf,
    keep: Vec<String>,
    state: Mutex<State>,
}

pub struct State {
    pub tree: Tree,
    /// The tree for which its libraries were installed, if that is known.
    pub set_up_for: Option<Snapshot>,
    /// The files that are never part of a change.
    left_out: Vec<PathBuf>,
    /// Those that another process is writing, for as long as it does.
    busy: Vec<PathBuf>,
    /// The last snapshot that was put under a ref.
    kept: Option<Snapshot>,
}

pub fn change(before: &Snapshot, after: &Snapshot) -> Change {
    Change { before: before.clone(), after: after.clone() }
}

pub fn change_of(diff: &Diff) -> Result<Change> {
    Ok(Change { before: diff.before.parse()?, after: diff.after.parse()? })
}

pub fn diff_of(change: &Change) -> Diff {
    Diff { before: change.before.to_string(), after: change.after.to_string() }
}

/// Returns the event which says that the checkout holds `to`, or else `from`.
pub fn switch_of(base: &Snapshot, from: &Snapshot, to: &Snapshot) -> Switch {
    Switch { base: base.to_string(), from: from.to_string(), to: to.to_string() }
}

/// Names some files for a person.
pub fn listed(files: &[PathBuf]) -> String {
    let named = Vec::from_iter(files.iter().take(MOST_LISTED).map(|file| file.to_string_lossy())).join(", ");
    if files.len() > MOST_LISTED { format!("{named} and {} more", files.len() - MOST_LISTED) } else { named }
}

/// Returns the name of the ref that keeps a change in `folder`.
pub fn ref_name(folder: &str, diff: &Diff) -> String {
    format!("{folder}/{:.12}-{:.12}", diff.before, diff.after)
}

impl Site {
    pub fn new(
        repo: &Repo,
        mut tree: Tree,
        is_checkout: bool,
        left_out: Vec<PathBuf>,
        keep: &[String],
    ) -> Result<Self> {
        let keep = [keep, &[BYTECODE.into()]].concat();
        tree.leave_out(&left_out, &keep)?;
        let (directory, root) = (tree.folder().into(), tree.root().into());
        let state = Mutex::new(State { tree, set_up_for: None, left_out, busy: Vec::new(), kept: None });
        Ok(Self { repo: repo.clone(), is_checkout, directory, root, keep, state })
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no thread panics with a tree")
    }

    pub fn into_tree(self) -> Tree {
        self.state.into_inner().expect("no thread panics with a tree").tree
    }

    /// Returns where the checkout's `file` is in this tree, if it is inside the checkout.
    pub fn counterpart(&self, checkout: &Self, file: &Path) -> Option<PathBuf> {
        Some(self.root.join(file.strip_prefix(&checkout.root).ok()?))
    }

    /// Makes `files` no part of any change from now on. A relative path starts from the root.
    pub fn leave_out(&self, files: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
        let State { tree, left_out, busy, .. } = &mut *self.lock();
        left_out.extend(files.into_iter().map(|file| self.root.join(file)));
        Ok(tree.leave_out(&[&left_out[..], busy].concat(), &self.keep)?)
    }

    /// Leaves out the files that another process is writing now. No command of ours may be running here.
    pub fn leave_out_busy_files(&self) -> Result<()> {
        let State { tree, left_out, busy, .. } = &mut *self.lock();
        *busy = files_being_written(&self.root);
        // Any new list costs a pass over the index, and each attempt has a new file beside the log.
        busy.retain(|file| {
            !file.iter().any(|it| it == ".git") && !left_out.iter().any(|it| file.starts_with(it))
        });
        busy.sort_unstable();
        busy.dedup();
        Ok(tree.leave_out(&[&left_out[..], busy].concat(), &self.keep)?)
    }

    pub fn snapshot(&self) -> Result<Snapshot> {
        Ok(self.lock().tree.snapshot()?)
    }

    /// Puts `change` under a ref in `folder`, durably.
    pub fn keep(&self, folder: &str, change: &Change, message: &str) -> Result<()> {
        self.repo.keep(&ref_name(folder, &diff_of(change)), change, message)?;
        self.lock().kept = Some(change.after.clone());
        Ok(())
    }

    pub fn keep_queue(&self, written: &[u8]) -> Result<()> {
        Ok(self.repo.keep_bytes("queues", written, "A queue as a worker left it")?)
    }

    /// Puts a snapshot under a ref, unless it was the last to go under one.
    pub fn keep_snapshot(&self, snapshot: &Snapshot) -> Result<()> {
        let is_kept = self.lock().kept.as_ref() == Some(snapshot);
        if is_kept { Ok(()) } else { self.keep("snapshots", &change(snapshot, snapshot), "A snapshot") }
    }

    /// Returns the change that takes out the open work that the log says is in the checkout, and what it goes onto.
    fn removal(&self, logged: &Switch, now: &Snapshot) -> Result<(Change, Snapshot)> {
        let (base, from, to) = (logged.base.parse()?, logged.from.parse()?, logged.to.parse()?);
        // The switch that was logged may never have been made.
        let switched = self.repo.apply(&change(&from, &to), now)?.unwrap_or_else(|| now.clone());
        Ok((change(&to, &base), switched))
    }

    /// Returns `now` without the open work, unless the two have grown together.
    pub fn without_open_work(&self, logged: &Switch, now: &Snapshot) -> Result<Option<Snapshot>> {
        let (removal, onto) = self.removal(logged, now)?;
        Ok(self.repo.apply(&removal, &onto)?)
    }

    /// Returns `now` without the open work, but for the files in which a person's edits have made it theirs, and those.
    pub fn base(&self, logged: &Switch, now: &Snapshot) -> Result<(Snapshot, HashSet<PathBuf>)> {
        let (removal, onto) = self.removal(logged, now)?;
        let (base, conflicts) = self.repo.apply_partly(&removal, &onto)?;
        if onto == removal.before {
            return Ok((base, HashSet::new()));
        }
        // What a person has taken back would return with the work.
        let (again, _) = self.repo.apply_partly(&removal.reversed(), &base)?;
        let mut theirs = HashSet::new();
        for edits in conflicts.into_iter().chain([change(&onto, &again)]) {
            theirs.extend(self.repo.files(&edits)?);
        }
        Ok((self.repo.without(&change(&onto, &base), &theirs)?.after, theirs))
    }

    /// Says whether `now` has none of the open work that the log says is in the checkout, as after a person's reset.
    pub fn lacks_open_work(&self, logged: &Switch, now: &Snapshot) -> Result<bool> {
        let has_work = logged.from != logged.base && logged.to != logged.base;
        Ok(has_work && self.without_open_work(logged, now)?.as_ref() == Some(now))
    }

    /// Moves the tree from `step.before` to `step.after`, having logged that all but `base` is still to be judged.
    ///
    /// In the checkout, what a check or a person has written meanwhile stays wherever it can. All else that is
    /// overwritten goes under a ref first.
    pub fn switch(&self, link: &Link, base: &Snapshot, step: &Change) -> Result<()> {
        let mut tries = 1..SWITCH_TRIES;
        loop {
            let now = self.snapshot()?;
            let target = match self.is_checkout.then(|| self.repo.apply(step, &now)).transpose()? {
                Some(Some(merged)) => merged,
                Some(None) => self.repo.overlay(step, &now)?,
                None => step.after.clone(),
            };
            if now != target {
                self.keep("snapshots", &change(&now, &target), "The tree before and after a switch")?;
            }
            if self.is_checkout {
                link.commit(vec![link.event(switch_of(base, &step.before, &step.after))])?;
            }
            match self.lock().tree.switch(&now, &target) {
                Err(TreeError::Moved) if tries.next().is_some() => {}
                result => return result.map_err(|error| self.explain(error)),
            }
        }
    }

    /// Says whether every file that `change` touches has uncommitted edits.
    pub fn is_uncommitted(&self, change: &Change) -> Result<bool> {
        let uncommitted: HashSet<_> = self.lock().tree.uncommitted()?.into_iter().collect();
        Ok(self.repo.files(change)?.iter().all(|file| uncommitted.contains(file)))
    }

    /// Commits what `change` does to files that are committed as it found them, and the `new` files. A refusal leaves
    /// them as they are.
    pub fn commit_edits(&self, change: &Change, new: &[PathBuf], message: &str) -> Result<()> {
        let tree = &mut self.lock().tree;
        let (edits, new) =
            (tree.edits_of_head(change)?, Vec::from_iter(new.iter().map(|it| self.root.join(it))));
        if !edits.is_empty() || !new.is_empty() {
            let _refusal = tree.commit(&edits, &new, message)?;
        }
        Ok(())
    }

    /// Undoes `edits` that a check or a hook has made. A person may have made some, so they go under a ref first.
    pub fn take_out(&self, edits: &Change) -> Result<()> {
        self.keep("snapshots", edits, "What was written while the checks ran")?;
        self.merge(&edits.reversed()).map(drop)
    }

    /// Git does not say why it could not write a file, so this tries to write one too.
    fn explain(&self, error: TreeError) -> RunError {
        let trial = tempfile::tempfile_in(&self.root).and_then(|mut file| file.write_all(&[0; 1 << 16]));
        trial.err().map_or(error.into(), RunError::writing(&self.root))
    }

    /// Merges `change` into the tree as it is now. Says whether it could, with no conflict.
    pub fn merge(&self, change: &Change) -> Result<bool> {
        let tree = &mut self.lock().tree;
        for _ in 0..SWITCH_TRIES {
            let now = tree.snapshot()?;
            let Some(merged) = self.repo.apply(change, &now)? else { break };
            match tree.switch(&now, &merged) {
                Err(TreeError::Moved) => {}
                result => return result.map(|()| true).map_err(|error| self.explain(error)),
            }
        }
        Ok(false)
    }
}
