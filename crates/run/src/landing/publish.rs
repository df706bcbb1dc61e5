//! Takes the pieces that passed into the checkout, and into commits.

use std::collections::HashSet;

use super::sorting::Landing;
use unstall_events::{Land, ParkCause, Proof, Record, count};
use unstall_tree::{Change, ChangeKind, LANDED, Mark, Snapshot};

use crate::error::Result;
use crate::failure::{Command, Fault};
use crate::site::{Site, change, change_of, switch_of};

const MAX_SUBJECT_BYTES: usize = 200;

impl Landing<'_, '_> {
    /// Returns where the attempt began in the checkout, for as long as all commits since are the worker's.
    fn mark(&self) -> Option<&Mark> {
        let mark = self.submissions[0].attempt.as_ref()?.traces.as_ref().map(|it| &it.mark);
        mark.filter(|_| self.site().is_checkout && self.sorted.logged == 0)
    }

    fn is_whole(&self) -> bool {
        self.sorted.parked.iter().all(|parked| parked.piece.edits().is_none())
    }

    /// Takes the branch back to where the attempt began, unless all of the attempt lands.
    pub(super) fn drop_commits(&self) -> Result<()> {
        if self.is_whole() || !self.site().is_checkout {
            return Ok(());
        }
        let (site, first) = (self.site(), &self.submissions[0]);
        let tree = &mut site.lock().tree;
        self.mark().map_or(Ok(()), |mark| tree.go_back(mark, false))?;
        // An attempt that a provider or a signal cut off is judged with a later one, or with none.
        let earlier = first.known.open.commits.as_ref();
        earlier.map_or(Ok(()), |it| tree.take_back(it.before.as_deref(), &it.after))?;
        if !self.trial.context.options.commit {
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

    /// Lands `kept` in the checkout. Returns those that must be sorted again, on a new base, if any must.
    pub(super) fn publish(
        &mut self,
        kept: &[(usize, Snapshot)],
        green: &Snapshot,
    ) -> Result<Option<Vec<usize>>> {
        let (context, site, mut before) = (self.trial.context, self.site(), self.base());
        let checkout = &context.sites.as_ref().expect("there is a site").checkout;
        let mut steps = Vec::new();
        for (place, after) in kept {
            let step = change(&std::mem::replace(&mut before, after.clone()), after);
            let (landed, failed) = self.verdict(*place, &step, green)?;
            steps.push((*place, step, landed, failed));
        }
        let places = |from: usize| Some(kept[from..].iter().map(|(place, _)| *place).collect());
        let commits = self.mark().map(|mark| site.lock().tree.commits_since(mark)).transpose()?;
        let commits_each = context.options.commit && (commits.flatten().is_none() || !self.is_whole());
        if !site.is_checkout && !commits_each && !self.merge(checkout, &change(&self.base(), green))? {
            return self.rebase(checkout).map(|()| places(0));
        }
        for (done, (place, step, land, failed)) in steps.into_iter().enumerate() {
            if commits_each {
                if site.is_checkout {
                    self.trial.show(&step.after)?;
                } else if !self.merge(checkout, &step)? {
                    return self.rebase(checkout).map(|()| places(done));
                }
                if let Err(words) =
                    self.commit(checkout, &self.uncommitted_part(&step, &kept[done..])?, &land)?
                {
                    self.park(place, ParkCause::Rejected, Some(Fault::of_text(Command::Commit, &words)));
                    if !site.is_checkout {
                        checkout.merge(&step.reversed())?;
                        self.rebase(checkout)?;
                    }
                    return Ok(places(done + 1));
                }
            }
            if !step.is_empty() {
                site.keep(LANDED, &step, &self.subject(&land.records))?;
            }
            self.sorted.parked.extend(failed);
            self.sorted.landed.push((self.pieces[place].owner, land));
            if commits_each {
                self.log_commit(&step.after)?;
            }
        }
        if context.options.commit && !commits_each {
            // The worker's own commits stay, and one more takes what it left.
            let records = self
                .sorted
                .landed
                .iter()
                .filter(|(_, land)| land.proof == Proof::Done)
                .flat_map(|(_, land)| land.records.clone());
            let (land, rest) =
                (Land { records: records.collect(), ..Land::default() }, change(&self.base(), green));
            if let Err(words) = self.commit(checkout, &rest, &land)? {
                context.warn(format!("cannot commit what the worker left beside its own commits: {words}"));
            }
        }
        Ok(None)
    }

    /// Returns `step` without the files in which HEAD has gone past it, to what one of the `later` trees has.
    ///
    /// A person, or the worker of an earlier attempt, may have committed several open changes already.
    fn uncommitted_part(&self, step: &Change, later: &[(usize, Snapshot)]) -> Result<Change> {
        let (site, first) = (self.site(), &self.submissions[0]);
        if first.attempt.as_ref().is_some_and(|it| !it.goes_on) || !site.is_checkout {
            return Ok(step.clone());
        }
        let (tree, mut committed) = (&site.lock().tree, HashSet::new());
        let conflicts = tree.conflicts_with_head(step)?;
        let last = first.known.open.changes.last().and_then(|it| change_of(it.diff.as_ref()?).ok());
        let later = later.iter().map(|(_, later)| later.clone()).chain(last.map(|it| it.after));
        for later in later.filter(|_| !conflicts.is_empty()) {
            let open = HashSet::<_>::from_iter(site.repo.files(&tree.since_head(later)?)?);
            committed.extend(conflicts.iter().filter(|file| !open.contains(*file)).cloned());
        }
        Ok(site.repo.without(step, &committed)?)
    }

    /// Brings a worktree's `step` to the checkout, having logged it, so that no crash makes it the user's.
    fn merge(&self, checkout: &Site, step: &Change) -> Result<bool> {
        let link = self.trial.link;
        self.trial.context.wait_for_user(link)?;
        if !step.is_empty() {
            link.commit(vec![link.event(switch_of(&step.before, &step.before, &step.after))])?;
        }
        checkout.merge(step)
    }

    /// Takes the checkout as it is now for the base.
    fn rebase(&mut self, checkout: &Site) -> Result<()> {
        self.trial.trees.as_mut().expect("there is a site").base = checkout.snapshot()?;
        Ok(())
    }

    fn subject(&self, records: &[Record]) -> String {
        let backlog = self.trial.context.backlog();
        let title = records.first().map_or("Keep work that finishes no task", |first| backlog.title(first));
        let others = if records.len() > 1 {
            format!(", and {}", count(records.len() - 1, "more task"))
        } else {
            String::new()
        };
        format!("{}{others}", &title[..title.floor_char_boundary(MAX_SUBJECT_BYTES)])
    }

    /// Commits `step` with its ticks and no others. The inner error is a hook's refusal.
    fn commit(&mut self, checkout: &Site, step: &Change, land: &Land) -> Result<Result<(), String>> {
        let (context, subject) = (self.trial.context, self.subject(&land.records));
        if step.is_empty() && land.proof != Proof::Done {
            return Ok(Ok(()));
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
                .chain([land])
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
        let before = checkout.snapshot()?;
        let committed = checkout.lock().tree.commit(step, &also, &subject)?;
        let by_hooks = change(&before, &checkout.snapshot()?);
        if !by_hooks.is_empty() {
            // No check has seen what a hook made of the files.
            self.trial.checks.forget();
        }
        let Err(refusal) = committed else { return Ok(Ok(())) };
        // A hook that formats files refuses the commit, and takes the next.
        let own: Vec<_> = checkout.repo.files(step)?.iter().map(|it| checkout.root.join(it)).collect();
        let fixed = checkout.repo.touched(&by_hooks, &[], &own)?;
        if fixed.is_empty() {
            return Ok(Err(refusal));
        }
        also.extend(fixed.iter().map(|file| checkout.root.join(file)));
        Ok(checkout.lock().tree.commit(step, &also, &subject)?)
    }

    /// Logs the landing that has just been committed, which nothing can take back now.
    fn log_commit(&mut self, tree: &Snapshot) -> Result<()> {
        let (owner, land) = self.sorted.landed.last().expect("one has just landed");
        let (link, trees) =
            (&self.submissions[*owner].link, self.trial.trees.as_mut().expect("there is a site"));
        let switch = switch_of(tree, tree, tree);
        link.commit(vec![link.event(land.clone()), self.trial.link.event(switch)])?;
        (trees.base, self.sorted.logged) = (tree.clone(), self.sorted.landed.len());
        Ok(())
    }
}
