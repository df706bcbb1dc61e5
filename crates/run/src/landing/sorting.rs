//! Puts a landing's pieces to the rules, the checks and the reviewer, and parks those that fail.

use std::path::Path;

use unstall_events::{Land, ParkCause, Record};
use unstall_tree::{ChangeKind, Snapshot};

use crate::checks::Scope;
use crate::error::Result;
use crate::failure::{Command, Fault};
use crate::pieces::{Piece, Submission};
use crate::protect::Protected;
use crate::review::{Verdicts, review};
use crate::search::{Found, Trials, search};
use crate::site::{Site, change};
use crate::trial::{Trial, no_task};

/// A check that fails in one way for so many records is taken to fail for all.
const ALIKE_FAILURES: usize = 3;

/// What became of a landing's pieces.
#[derive(Default)]
pub struct Sorted {
    pub landed: Vec<(usize, Land)>,
    /// Those of `landed` that have been logged already.
    pub logged: usize,
    pub parked: Vec<Parked>,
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
}

pub struct Landing<'a, 'b> {
    pub trial: &'a mut Trial<'b>,
    pub submissions: &'a [Submission],
    pub protected: &'a Protected,
    pub pieces: Vec<Piece>,
    pub reviews: Option<Verdicts>,
    pub sorted: Sorted,
}

impl Trials for Landing<'_, '_> {
    type Tree = Snapshot;
    type Fault = Fault;

    fn apply(&mut self, piece: usize, onto: &Snapshot) -> Result<Option<Snapshot>> {
        let Some(change) = &self.pieces[piece].change else { return Ok(Some(onto.clone())) };
        Ok(self.site().repo.apply(change, onto)?)
    }

    fn fault(&mut self, tree: &Snapshot, pieces: &[usize], again: bool) -> Result<Option<Fault>> {
        // Without ticks, only the build says whether a change stays.
        let records = self.claims(pieces).filter(|_| self.trial.context.has_ticks).collect::<Vec<_>>();
        self.trial.fault(Some(tree), &records, again)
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
        self.sorted.parked.push(Parked { piece, cause, fault, suspects });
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
        let (piece, repo) = (&self.pieces[place], &self.site().repo);
        let edited =
            piece.change.as_ref().map(|change| self.protected.edited_by(repo, change)).transpose()?.flatten();
        let unclaimed = piece.edits().filter(|_| !piece.is_claimed);
        let error = match (&piece.undoes, edited) {
            (Some(files), _) => format!("the change undoes earlier work in {files}"),
            (_, Some(file)) => {
                format!("the change edits {file}, which is protected because it says what counts as done")
            }
            _ => {
                let has_advanced =
                    piece.records.iter().all(|it| self.submissions[piece.owner].known.advanced.contains(it));
                let may_stay = piece.is_claimed || has_advanced || was_red || !self.trial.context.has_ticks;
                // With no claim, there would be no task to confirm.
                match unclaimed
                    .filter(|_| may_stay)
                    .map(|change| repo.weakened_tests(change))
                    .transpose()?
                    .flatten()
                {
                    Some(weakening) => format!("the change {weakening}, and claims no task"),
                    None => return Ok((!may_stay).then_some((ParkCause::Unclaimed, None))),
                }
            }
        };
        Ok(Some((ParkCause::Forbidden, Some(Fault::stated(Command::Worker, error, None)))))
    }

    /// Returns the base with all of `pieces` that apply.
    pub(super) fn stacked(&mut self, pieces: &[usize]) -> Result<Snapshot> {
        pieces.iter().try_fold(self.base(), |tree, place| Ok(self.apply(*place, &tree)?.unwrap_or(tree)))
    }

    /// Sorts `pieces`. If they leave the checks red once more, or in a file of their own, it looks for some of them that mend those.
    pub(super) fn sort(&mut self, pieces: &[usize], was_red: bool) -> Result<Found<Snapshot, Fault>> {
        let mut found = self.sort_from_base(pieces, was_red)?;
        // A base that passed before may now fail for what a build has made of a change.
        if matches!(found, Found::Red(_))
            && !was_red
            && self.trial.checks.scope == Scope::Shared
            && !self.trial.outdates_builds
        {
            self.trial.outdates_builds = true;
            self.trial.checks.forget();
            found = self.sort_from_base(pieces, was_red)?;
        }
        let Found::Red(fault) = &found else { return Ok(found) };
        let is_due = self.submissions.iter().any(|it| it.known.is_still_red)
            || was_red && self.is_in_new_file(fault, pieces)?;
        let starts = (2..pieces.len()).rev().map(|end| &pieces[..end]).chain(pieces.chunks(1).rev());
        for start in starts.filter(|_| is_due && pieces.len() > 1) {
            let rest = &Vec::from_iter(pieces.iter().copied().filter(|place| !start.contains(place)));
            let tree = self.stacked(start)?;
            if self.never_passes(Some(&tree), start)?.is_none()
                && self.fault(&tree, start, false)?.is_none()
                && let Found::Sorted { kept, out } = search(self, tree, rest, false)?
            {
                let mut trees = Vec::new();
                for place in start {
                    let onto =
                        trees.last().map_or_else(|| self.base(), |(_, tree): &(_, Snapshot)| tree.clone());
                    trees.extend(self.apply(*place, &onto)?.map(|tree| (*place, tree)));
                }
                let inapplicable = start.iter().filter(|place| trees.iter().all(|(kept, _)| kept != *place));
                let out = inapplicable.map(|place| (*place, None)).chain(out).collect();
                return Ok(Found::Sorted { kept: [trees, kept].concat(), out });
            }
        }
        Ok(found)
    }

    /// Says whether `fault` lies in a file that one of `pieces` adds, so that it is not the base's.
    fn is_in_new_file(&mut self, fault: &Fault, pieces: &[usize]) -> Result<bool> {
        let Some(location) = &fault.diagnosis.location else { return Ok(false) };
        let (file, whole) = (Path::new(&location.file), self.stacked(pieces)?);
        let paths = self.site().repo.paths(&change(&self.base(), &whole))?;
        Ok(paths
            .iter()
            .any(|it| it.kind == ChangeKind::Added && (file.ends_with(&it.path) || it.path.ends_with(file))))
    }

    fn sort_from_base(&mut self, pieces: &[usize], was_red: bool) -> Result<Found<Snapshot, Fault>> {
        let whole = self.stacked(pieces)?;
        if let Some(fault) = self.never_passes(Some(&whole), pieces)? {
            return Ok(Found::Red(fault));
        }
        if pieces.is_empty()
            && was_red
            && let Some(fault) = self.trial.fault(Some(&whole), &[], true)?
        {
            return Ok(Found::Red(fault));
        }
        let base = self.base();
        search(self, base, pieces, was_red)
    }

    /// Tries a check that has never passed. Returns its failure if it still has not, and otherwise finds its scope.
    pub(super) fn never_passes(
        &mut self,
        tree: Option<&Snapshot>,
        pieces: &[usize],
    ) -> Result<Option<Fault>> {
        if !matches!(self.trial.checks.scope, Scope::Untried | Scope::Unknown) {
            return Ok(None);
        }
        let (claims, context) = (self.claims(pieces).collect::<Vec<_>>(), self.trial.context);
        let is_undone = |record: &&Record| !claims.contains(record);
        let undone = context
            .backlog()
            .entries()
            .iter()
            .filter(|entry| !entry.ticked)
            .map(|entry| &entry.id)
            .rfind(is_undone)
            .cloned();
        let (mut faults, mut has_passed) = (Vec::<Fault>::new(), false);
        for record in claims.iter().rev() {
            match self.trial.fault(tree, std::slice::from_ref(record), false)? {
                Some(fault) => faults.push(fault),
                None => has_passed = true,
            }
            let is_alike = |fault: &Fault| {
                fault.explains && fault.diagnosis.fingerprint == faults[0].diagnosis.fingerprint
            };
            if has_passed || faults.len() == ALIKE_FAILURES && faults.iter().all(is_alike) {
                break;
            }
        }
        if !claims.is_empty() && !has_passed {
            self.trial.checks.scope = Scope::Unknown;
            return Ok(faults.into_iter().next());
        }
        // Only a record that is not done can show that the check is of the whole tree.
        let undone = undone.or_else(|| tree.map(|_| no_task())).filter(|_| faults.is_empty());
        let fault = undone.map(|record| self.trial.probe(tree, &record)).transpose()?.flatten();
        if has_passed && self.trial.checks.scope != Scope::Shared {
            self.trial.checks.scope = Scope::Record;
        }
        Ok(fault.filter(|_| !has_passed))
    }

    pub(super) fn park_failed(&mut self, place: usize, fault: Option<Fault>) {
        let piece = &self.pieces[place];
        let follows = self.sorted.parked.iter().any(|parked| {
            parked.piece.owner == piece.owner && parked.piece.is_claimed && parked.piece.edits().is_some()
        });
        let cause = match &fault {
            Some(fault) if fault.step.record().is_some_and(|record| piece.records.contains(record)) => {
                ParkCause::Failed
            }
            Some(_) => ParkCause::Broke,
            None if !piece.is_claimed => ParkCause::Unclaimed,
            None if follows => ParkCause::Follows,
            None => ParkCause::Conflict,
        };
        let conflict = || {
            Fault::stated(
                Command::Worker,
                "the change conflicts with edits that reached the checkout first".into(),
                None,
            )
        };
        self.park(place, cause, fault.or_else(|| (cause == ParkCause::Conflict).then(conflict)));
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
