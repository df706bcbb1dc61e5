//! Makes the commits of a landing, and takes back those of a worker whose change is parked.

use std::collections::HashSet;
use std::path::PathBuf;

use unstall_events::{Land, Proof, Record, count};
use unstall_tree::{Change, ChangeKind, Mark, Snapshot};

use super::sorting::Landing;
use crate::error::{Result, RunError};
use crate::site::{CHECKS_EDITS, change, change_of, switch_of};

const MAX_SUBJECT_BYTES: usize = 200;

/// A commit that was not made.
pub(super) struct Refusal {
    pub words: String,
    /// The checkout before any hook ran.
    pub before: Snapshot,
}

impl Landing<'_, '_> {
    /// Returns where the attempt began in the checkout, for as long as all commits since are the worker's.
    fn mark(&self) -> Option<&Mark> {
        let mark = self.submissions[0].attempt.as_ref()?.traces.as_ref().map(|it| &it.mark);
        mark.filter(|_| self.site().is_checkout && self.sorted.logged == 0)
    }

    fn is_whole(&self) -> bool {
        self.sorted.parked.iter().all(|parked| parked.piece.edits().is_none())
    }

    /// Says whether `--commit` is to make a commit of each piece. If all of the worker's own stay, it is not.
    pub(super) fn commits_each(&self) -> Result<bool> {
        let commits = self.mark().map(|mark| self.site().lock().tree.commits_since(mark)).transpose()?;
        Ok(self.trial.context.options.commit && (commits.flatten().is_none() || !self.is_whole()))
    }

    /// Takes the branch back to where the attempt began, unless all of the attempt lands.
    pub(super) fn drop_commits(&self) -> Result<()> {
        if self.is_whole() || !self.site().is_checkout {
            return Ok(());
        }
        let (site, first) = (self.site(), &self.submissions[0]);
        let tree = &mut site.lock().tree;
        let now = tree.mark()?;
        self.mark().map_or(Ok(()), |mark| tree.go_back(mark, false))?;
        // An attempt that a provider or a signal cut off is judged with a later one, or with none.
        let earlier = first.known.open.commits.as_ref();
        earlier.map_or(Ok(()), |it| tree.take_back(it.before.as_deref(), &it.after))?;
        if !self.trial.context.options.commit {
            if tree.commits_since(&now)?.is_some() {
                self.trial.context.warn(
                    "a change is parked, so the worker's commits are taken back and what lands is uncommitted; \
                     `--commit` would commit that again",
                );
            }
            return Ok(());
        }
        // What stays committed, as after a push or by a person, would leave its removal as an uncommitted edit.
        let has_commits = earlier.is_some()
            || self.mark().map(|it| tree.commits_since(it)).transpose()?.flatten().is_some();
        for made in self.sorted.parked.iter().rev().filter_map(|parked| parked.piece.edits()) {
            let committed = site.repo.split(made, &tree.since_head(made.after.clone())?, false)?;
            let is_committed = site.repo.paths(&committed)?.iter().any(|it| it.kind != ChangeKind::Deleted);
            if (has_commits || is_committed)
                && let Err(words) = tree.commit(&made.reversed(), &[], "Take out a change that was parked")?
            {
                self.trial.context.warn(format!("cannot commit the removal of a parked change: {words}"));
            }
        }
        Ok(())
    }

    /// Returns `step` without the files in which HEAD has gone past it, to what one of the `later` trees has.
    ///
    /// A person, or the worker of an earlier attempt, may have committed several open changes already.
    pub(super) fn uncommitted_part(
        &self,
        step: &Change,
        later: impl Iterator<Item = Snapshot>,
    ) -> Result<Change> {
        let (site, first) = (self.site(), &self.submissions[0]);
        if first.attempt.as_ref().is_some_and(|it| !it.goes_on) || !site.is_checkout {
            return Ok(step.clone());
        }
        let (tree, mut committed) = (&site.lock().tree, HashSet::new());
        let conflicts = tree.conflicts_with_head(step)?;
        let last = first.known.open.changes.last().and_then(|it| change_of(it.diff.as_ref()?).ok());
        let later = later.chain(last.map(|it| it.after));
        for later in later.filter(|_| !conflicts.is_empty()) {
            let open = HashSet::<_>::from_iter(site.repo.files(&tree.since_head(later)?)?);
            committed.extend(conflicts.iter().filter(|file| !open.contains(*file)).cloned());
        }
        Ok(site.repo.without(step, &committed)?)
    }

    pub(super) fn subject(&self, records: &[Record]) -> String {
        let backlog = self.trial.context.backlog();
        let title = records.first().map_or("Keep work that finishes no task", |first| backlog.title(first));
        let others = if records.len() > 1 {
            format!(", and {}", count(records.len() - 1, "more task"))
        } else {
            String::new()
        };
        format!("{}{others}", &title[..title.floor_char_boundary(MAX_SUBJECT_BYTES)])
    }

    /// Commits `step` with the ticks of `lands` and no others.
    ///
    /// Returns the tree after it, with what hooks have added to the commit.
    pub(super) fn commit(&mut self, step: &Change, lands: &[&Land]) -> Result<Result<Snapshot, Refusal>> {
        let records = Vec::from_iter(lands.iter().flat_map(|land| land.records.clone()));
        let (context, checkout, subject) = (self.trial.context, self.checkout(), self.subject(&records));
        if step.is_empty() && lands.iter().all(|land| land.proof != Proof::Done) {
            return Ok(Ok(step.after.clone()));
        }
        let mut also = checkout.lock().tree.files_matching(&context.options.keep)?;
        also.iter_mut().for_each(|file| *file = checkout.root.join(&*file));
        let mut backlog = context.users_backlog();
        if backlog.has_boxes() {
            let landed = self
                .sorted
                .landed
                .iter()
                .map(|(_, land)| land)
                .chain(lands.iter().copied())
                .filter(|land| land.proof == Proof::Done);
            let accepted = self.submissions.iter().flat_map(|it| &it.known.accepted);
            let finished: Vec<_> = landed.flat_map(|land| &land.records).chain(accepted).collect();
            let claims = self.pieces.iter().flat_map(|piece| &piece.records);
            // A tick would vouch for words that no worker has seen.
            let tick = |projection: &_, record: &Record| {
                Ok((record.clone(), finished.contains(&record) && !backlog.is_reworded(projection, record)?))
            };
            let ticks: Vec<_> =
                context.ask(|projection| claims.clone().map(|it| tick(projection, it)).collect())?;
            backlog.queue.set_ticks(&ticks).map_err(|cause| backlog.error(cause))?;
            also.extend(backlog.file().into_iter().chain(backlog.moved_from.clone()));
        }
        drop(backlog);
        self.commit_through_hooks(step, &also, &subject)
    }

    /// Commits `step` and the files `also`, with what hooks make of its files.
    fn commit_through_hooks(
        &mut self,
        step: &Change,
        also: &[PathBuf],
        subject: &str,
    ) -> Result<Result<Snapshot, Refusal>> {
        let (checkout, repo) = (self.checkout(), &self.checkout().repo);
        let before = checkout.snapshot()?;
        let by_hooks = || Ok::<_, RunError>(change(&before, &checkout.snapshot()?));
        let refusal = |words| Refusal { words, before: before.clone() };
        let mut committed = checkout.lock().tree.commit(step, also, subject)?;
        let edits = by_hooks()?;
        if edits.is_empty() {
            return Ok(committed.map(|()| step.after.clone()).map_err(refusal));
        }
        // No check has seen what a hook made of the files.
        self.trial.checks.forget();
        // A hook that formats files may refuse the commit and take the next, or leave its edits unstaged.
        let fixes = repo.split(&edits, step, true)?;
        if committed.is_ok() {
            checkout.commit_edits(&fixes, &[], CHECKS_EDITS)?;
        } else if let Some(fixed) = repo.apply(&fixes, &step.after)?.filter(|it| *it != step.after) {
            // The worker's own commits may have some of its files already.
            let open = checkout.lock().tree.since_head(step.after.clone())?;
            let before = repo.split(&step.reversed(), &open, true)?.after;
            committed = checkout.lock().tree.commit(&change(&before, &fixed), also, subject)?;
        }
        let edits = by_hooks()?;
        let open = checkout.lock().tree.since_head(edits.after.clone())?;
        let tree = repo.overlay(&repo.split(&edits, &open, false)?, &step.after)?;
        Ok(committed.map(|()| tree).map_err(refusal))
    }

    /// Logs the landings that have just been committed, which nothing can take back now.
    pub(super) fn log_commit(&mut self, tree: &Snapshot) -> Result<()> {
        let landed = self.sorted.landed[self.sorted.logged..].iter();
        let lands = landed.map(|(owner, land)| self.submissions[*owner].link.event(land.clone()));
        self.trial
            .link
            .commit(lands.chain([self.trial.link.event(switch_of(tree, tree, tree))]).collect())?;
        let trees = self.trial.trees.as_mut().expect("there is a site");
        if trees.site.is_checkout {
            trees.shown = tree.clone();
        }
        trees.base = tree.clone();
        self.sorted.logged = self.sorted.landed.len();
        Ok(())
    }
}
