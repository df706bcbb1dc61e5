//! Puts a landing's pieces to the rules, the checks and the reviewer, and parks those that fail.

use std::fs;
use std::path::PathBuf;

use unstall_events::{AsideCause, Land, ParkCause, Record};
use unstall_resizer::QueueEntry;
use unstall_tree::Snapshot;

use crate::checks::Scope;
use crate::error::Result;
use crate::failure::{Command, Fault};
use crate::pieces::{Piece, Submission};
use crate::review::{Reviews, review};
use crate::search::{Trials, stack};
use crate::site::{Site, change, listed};
use crate::trial::Trial;

/// What became of a landing's pieces.
#[derive(Default)]
pub struct Sorted {
    pub landed: Vec<(usize, Land)>,
    /// Those of `landed` that have been logged already.
    pub logged: usize,
    pub parked: Vec<Parked>,
    /// Some of the pieces have passed the checks, whatever became of them afterwards.
    pub has_passed: bool,
    /// They fail as half of a rename, whose other half is for later tasks.
    pub is_unfinished: bool,
    /// The checks fail in this way with no change to blame, and these pieces wait.
    pub red: Option<(Fault, Vec<Piece>)>,
}

/// A piece that did not land. Without a change, nothing of it was taken out of the tree.
pub struct Parked {
    pub piece: Piece,
    pub cause: ParkCause,
    pub fault: Option<Fault>,
    /// Those of its records that the reviewer rejected, or whose own check failed.
    pub suspects: Vec<Record>,
    /// It may fail only for want of an earlier piece that is parked too.
    pub may_follow: bool,
}

impl Sorted {
    /// Says whether a task is still to be done after this landing.
    pub fn leaves_pending(&self, entry: &QueueEntry) -> bool {
        self.parked.iter().any(|parked| parked.piece.records.contains(&entry.id))
            || !entry.ticked && self.landed.iter().all(|(_, land)| !land.records.contains(&entry.id))
    }
}

pub struct Landing<'a, 'b> {
    pub trial: &'a mut Trial<'b>,
    pub submissions: &'a [Submission],
    pub pieces: Vec<Piece>,
    pub reviews: Option<Reviews>,
    pub sorted: Sorted,
}

impl Trials for Landing<'_, '_> {
    type Tree = Snapshot;
    type Fault = Fault;

    fn apply(&mut self, piece: usize, onto: &Snapshot) -> Result<Option<Snapshot>> {
        let (repo, Piece { change: made, records, owner, .. }) = (&self.site().repo, &mut self.pieces[piece]);
        let Some(made) = made else { return Ok(Some(onto.clone())) };
        let mut tree = repo.apply(made, onto)?;
        // The change that it followed has had its retry, and may only have written next to it, as in a changelog.
        let tries = records.first().and_then(|record| self.submissions[*owner].known.tries.get(record));
        if tree.is_none() && tries.is_some_and(|tries| tries.may_follow) {
            tree = repo.apply_additions(made, onto)?;
            if let Some(tree) = &tree {
                *made = change(onto, tree);
            }
        }
        Ok(tree)
    }

    fn fault(&mut self, tree: &Snapshot, pieces: &[usize], again: bool) -> Result<Option<Fault>> {
        // Without ticks, only the build says whether a change stays.
        let records = self.claims(pieces).filter(|_| self.trial.context.has_ticks).collect::<Vec<_>>();
        let others = (0..self.pieces.len()).filter(|place| !pieces.contains(place));
        let lacking =
            others.filter_map(|place| self.pieces[place].edits().and(self.pieces[place].records.first()));
        let lacking = Vec::from_iter(lacking.map(|record| format!("`{record}`"))).join(", ");
        self.trial.lacking = if lacking.is_empty() { lacking } else { format!(", without {lacking}") };
        let fault = self.trial.fault(Some(tree), &records, again);
        self.trial.lacking.clear();
        fault
    }

    fn is_same(&self, first: &Fault, second: &Fault) -> bool {
        first.explains
            && first.step == second.step
            && first.diagnosis.fingerprint == second.diagnosis.fingerprint
    }
}

impl<'b> Landing<'_, 'b> {
    pub(super) fn site(&self) -> &'b Site {
        self.trial.trees.as_ref().expect("only a landing with snapshots comes here").site
    }

    pub(super) fn checkout(&self) -> &'b Site {
        &self.trial.context.sites.as_ref().expect("only a landing with snapshots comes here").checkout
    }

    pub(super) fn base(&self) -> Snapshot {
        self.trial.trees.as_ref().expect("only a landing with snapshots comes here").base.clone()
    }

    pub(super) fn claims<'p>(&'p self, pieces: &'p [usize]) -> impl Iterator<Item = Record> + 'p {
        pieces
            .iter()
            .map(|place| &self.pieces[*place])
            .filter(|piece| piece.is_claimed)
            .flat_map(|piece| piece.records.clone())
    }

    pub(super) fn park(&mut self, piece: usize, cause: ParkCause, fault: Option<Fault>) {
        let piece = self.pieces[piece].clone();
        let is_suspect = |record: &&Record| {
            fault.as_ref().is_some_and(|fault| fault.step.record() == Some(record))
                || self.reviews.as_ref().is_some_and(|it| it.get(*record).is_some_and(Result::is_err))
        };
        let suspects = piece.records.iter().filter(is_suspect).cloned().collect();
        self.sorted.parked.push(Parked { piece, cause, fault, suspects, may_follow: false });
    }

    /// A worker that ticks first and works afterwards has each change filed under its next task. So such a
    /// worker's claims share one change. If it left a task unclaimed, the last edits may be that task's, and then
    /// they do so only if the whole fails.
    pub(super) fn join_early_ticks(&mut self, all: &[usize]) -> Result<()> {
        let is_early = |owner: &usize| self.submissions[*owner].known.ticks_early();
        let owners: Vec<_> = (0..self.submissions.len()).filter(is_early).collect();
        if owners.is_empty() || self.trial.checks.scope != Scope::Shared {
            return Ok(());
        }
        let whole = self.stacked(all)?;
        let is_plain = owners.iter().all(|owner| self.submissions[*owner].known.unclaimed().next().is_none());
        if is_plain || self.fault(&whole, all, false)?.is_some() {
            for piece in std::mem::take(&mut self.pieces) {
                let repo = &self.site().repo;
                match self
                    .pieces
                    .last_mut()
                    .filter(|last| last.owner == piece.owner && owners.contains(&piece.owner))
                {
                    Some(last) => last.join(piece, Some(repo))?,
                    None => self.pieces.push(piece),
                }
            }
        }
        Ok(())
    }

    /// Says why a piece cannot land whatever the checks say.
    pub(super) fn objection(
        &self,
        place: usize,
        was_red: bool,
    ) -> Result<Option<(ParkCause, Option<Fault>)>> {
        let piece = &self.pieces[place];
        let known = &self.submissions[piece.owner].known;
        let forbid = |error| Some((ParkCause::Forbidden, Some(Fault::stated(Command::Worker, error, None))));
        if let Some(error) = self.breach(piece)? {
            return Ok(forbid(error));
        }
        if piece.is_claimed || piece.records.first().is_some_and(|it| known.accepted.contains(it)) {
            return Ok(None);
        }
        let has_advanced = piece.records.iter().all(|it| known.advanced.contains(it));
        if !has_advanced && !was_red && self.trial.context.has_ticks {
            return Ok(Some((ParkCause::Unclaimed, None)));
        }
        // With no claim, there would be no task to confirm.
        let weakening = piece.edits().map(|change| self.site().repo.weakened_tests(change)).transpose()?;
        Ok(weakening.flatten().and_then(|it| forbid(format!("the change {it}, and claims no task"))))
    }

    /// Says which rule of the run, or which wish of the user, a piece goes against.
    fn breach(&self, piece: &Piece) -> Result<Option<String>> {
        if let Some(files) = &piece.undoes {
            return Ok(Some(format!("the change undoes earlier work in {files}")));
        }
        if let Some(change) = &piece.change
            && let Some(file) = self.trial.context.protected.edited_by(&self.site().repo, change)?
        {
            let why = "which is protected because it says what counts as done";
            return Ok(Some(format!("the change edits {file}, {why}")));
        }
        if piece.is_claimed && piece.records.iter().all(|record| self.is_called_off(piece, record)) {
            return Ok(Some("its task has been skipped or left out of the queue meanwhile".into()));
        }
        let Submission { attempt, known, .. } = &self.submissions[piece.owner];
        let has_gaps = attempt.as_ref().is_some_and(|it| it.has_left_gaps)
            && piece.records.first() == known.batch.first()
            && piece.is_claimed
            && piece.edits().is_some();
        let gaps = has_gaps.then(|| "the change lacks the edits that no longer applied".into());
        Ok(self.clash_with_user(piece)?.or(gaps))
    }

    fn is_called_off(&self, piece: &Piece, record: &Record) -> bool {
        let tries = self.submissions[piece.owner].known.tries.get(record);
        let backlog = self.trial.context.users_backlog();
        // In a tracker, the worker itself may have moved its issue on to a review.
        tries.is_some_and(|tries| matches!(tries.aside, Some((AsideCause::Skipped, _))))
            || backlog.tracker.is_none() && backlog.queue.left_out().iter().any(|it| it.id == record.as_str())
    }

    /// Says how a piece from a worktree goes against what the user has in the checkout, if it does.
    fn clash_with_user(&self, piece: &Piece) -> Result<Option<String>> {
        let (context, repo) = (self.trial.context, &self.site().repo);
        let (Some(sites), Some(change), false) = (&context.sites, piece.edits(), self.site().is_checkout)
        else {
            return Ok(None);
        };
        let is_overwritten = |file: &PathBuf| {
            fs::read(sites.checkout.root.join(file)).is_ok_and(|theirs| {
                repo.file(&self.base(), file).is_none() && repo.file(&change.after, file) != Some(theirs)
            })
        };
        let files = Vec::from_iter(repo.added(change)?.into_iter().filter(is_overwritten));
        Ok((!files.is_empty()).then(|| {
            format!("the change would overwrite {}, which git ignores in the user's checkout", listed(&files))
        }))
    }

    /// Returns the base with all of `pieces` that apply.
    pub(super) fn stacked(&mut self, pieces: &[usize]) -> Result<Snapshot> {
        let base = self.base();
        Ok(stack(self, &base, pieces)?.0.pop().map_or(base, |(_, tree)| tree))
    }

    /// Has the claims among `pieces` reviewed, once. Says whether it took any out.
    pub(super) fn reject(&mut self, pieces: &mut Vec<usize>) -> Result<bool> {
        let claimed: Vec<_> =
            pieces.iter().map(|place| &self.pieces[*place]).filter(|piece| piece.is_claimed).collect();
        let reviewer = self.trial.context.options.reviewer.as_ref();
        let Some(reviewer) = reviewer.filter(|_| self.reviews.is_none() && !claimed.is_empty()) else {
            return Ok(false);
        };
        let (verdicts, before) = (review(self.trial, reviewer, &claimed)?, pieces.len());
        self.reviews = Some(verdicts.clone());
        for place in std::mem::take(pieces) {
            match self.pieces[place].records.iter().find_map(|record| verdicts.get(record)?.clone().err()) {
                Some(words) => {
                    self.park(place, ParkCause::Rejected, Some(Fault::stated(Command::Review, words, None)))
                }
                None => pieces.push(place),
            }
        }
        Ok(pieces.len() < before)
    }
}
