//! One landing: sorts the pieces of some jobs into those that stay in the checkout and those that do not.

use unstall_events::{Diff, Land, ParkCause, Proof, Record, Switch, count};
use unstall_tree::{Change, Snapshot};

use crate::checks::Scope;
use crate::error::Result;
use crate::failure::{Command, Fault};
use crate::pieces::{Piece, Submission};
use crate::protect::Protected;
use crate::review::{Verdicts, review};
use crate::search::{Found, Trials, search};
use crate::site::{Site, change, diff_of};
use crate::trial::Trial;

/// A check that fails in one way for so many records is taken to fail for all.
const ALIKE_FAILURES: usize = 3;
/// The user's edits can overtake a landing this often before its changes go back as conflicts.
const LANDING_TRIES: usize = 3;
const MAX_SUBJECT_BYTES: usize = 200;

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
    fn site(&self) -> &'b Site {
        self.trial.trees.as_ref().expect("only a landing with snapshots comes here").site
    }

    fn base(&self) -> Snapshot {
        self.trial.trees.as_ref().expect("only a landing with snapshots comes here").base.clone()
    }

    fn claims<'p>(&'p self, pieces: &'p [usize]) -> impl Iterator<Item = Record> + 'p {
        pieces
            .iter()
            .map(|place| &self.pieces[*place])
            .filter(|piece| piece.is_claimed)
            .flat_map(|piece| piece.records.clone())
    }

    fn park(&mut self, piece: usize, cause: ParkCause, fault: Option<Fault>) {
        self.sorted.parked.push(Parked { piece: self.pieces[piece].clone(), cause, fault });
    }

    /// Judges the pieces, and leaves the checkout with those that land or wait.
    pub fn judge(mut self) -> Result<Sorted> {
        let all: Vec<_> = (0..self.pieces.len()).collect();
        let was_red = self.submissions.iter().any(|submission| submission.known.was_red);
        if self.trial.trees.is_none() {
            self.judge_in_place(&all, was_red)?;
            return Ok(self.sorted);
        }
        let (mut left, claims) = (Vec::new(), self.claims(&all).collect::<Vec<_>>());
        if let Some(first) = claims.first().filter(|_| self.trial.checks.scope == Scope::Untried) {
            self.trial.probe(Some(&self.base()), first)?;
        }
        for place in all {
            match self.objection(place, was_red)? {
                Some((cause, fault)) => self.park(place, cause, fault),
                None => left.push(place),
            }
        }
        let mut tries = 1..LANDING_TRIES;
        loop {
            let kept = match self.sort(&left, was_red)? {
                Found::Red(fault) => {
                    let whole = self.stacked(&left)?;
                    self.trial.show(&whole)?;
                    self.sorted.red =
                        Some((fault, left.iter().map(|place| self.pieces[*place].clone()).collect()));
                    return Ok(self.sorted);
                }
                Found::Sorted { kept, out } => {
                    out.into_iter().for_each(|(place, fault)| self.park_failed(place, fault));
                    kept
                }
            };
            let green = kept.last().map_or_else(|| self.base(), |(_, tree)| tree.clone());
            self.trial.show(&green)?;
            left = kept.iter().map(|(place, _)| *place).collect();
            if self.reject(&mut left)? {
                continue;
            }
            self.drop_commits()?;
            match self.publish(&kept, &green)? {
                None => return Ok(self.sorted),
                Some(unpublished) if unpublished.len() < left.len() || tries.next().is_some() => {
                    left = unpublished
                }
                Some(unpublished) => {
                    unpublished.into_iter().for_each(|place| self.park_failed(place, None));
                    left.clear();
                }
            }
        }
    }

    /// Says why a piece cannot land whatever the checks say.
    fn objection(&self, place: usize, was_red: bool) -> Result<Option<(ParkCause, Option<Fault>)>> {
        let (piece, repo) = (&self.pieces[place], &self.site().repo);
        let edited =
            piece.change.as_ref().map(|change| self.protected.edited_by(repo, change)).transpose()?.flatten();
        let error = match (&piece.undoes, edited) {
            (Some(files), _) => format!("the change undoes earlier work in {files}"),
            (_, Some(file)) => {
                format!("the change edits {file}, which is protected because it says what counts as done")
            }
            _ => {
                let has_advanced =
                    piece.records.iter().all(|it| self.submissions[piece.owner].known.advanced.contains(it));
                let may_stay = piece.is_claimed || has_advanced || was_red || !self.trial.context.has_ticks;
                return Ok((!may_stay).then_some((ParkCause::Unclaimed, None)));
            }
        };
        Ok(Some((ParkCause::Forbidden, Some(Fault::stated(Command::Worker, error, None)))))
    }

    /// Returns the base with all of `pieces` that apply.
    fn stacked(&mut self, pieces: &[usize]) -> Result<Snapshot> {
        pieces.iter().try_fold(self.base(), |tree, place| Ok(self.apply(*place, &tree)?.unwrap_or(tree)))
    }

    fn sort(&mut self, pieces: &[usize], was_red: bool) -> Result<Found<Snapshot, Fault>> {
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
    fn never_passes(&mut self, tree: Option<&Snapshot>, pieces: &[usize]) -> Result<Option<Fault>> {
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
        let undone =
            undone.or_else(|| tree.and_then(|_| "no task".parse().ok())).filter(|_| faults.is_empty());
        let fault = undone.map(|record| self.trial.probe(tree, &record)).transpose()?.flatten();
        if has_passed && self.trial.checks.scope != Scope::Shared {
            self.trial.checks.scope = Scope::Record;
        }
        Ok(fault.filter(|_| !has_passed))
    }

    fn park_failed(&mut self, place: usize, fault: Option<Fault>) {
        let piece = &self.pieces[place];
        let has_edits =
            |parked: &Parked| parked.piece.change.as_ref().is_some_and(|change| !change.is_empty());
        let follows =
            self.sorted.parked.iter().any(|parked| {
                parked.piece.owner == piece.owner && parked.piece.is_claimed && has_edits(parked)
            });
        let cause = match &fault {
            Some(fault) if fault.step.record().is_some_and(|record| piece.records.contains(record)) => {
                ParkCause::Failed
            }
            Some(_) => ParkCause::Broke,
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
    fn reject(&mut self, pieces: &mut Vec<usize>) -> Result<bool> {
        let claimed: Vec<_> =
            pieces.iter().map(|place| &self.pieces[*place]).filter(|piece| piece.is_claimed).collect();
        let reviewer = self.trial.context.options.reviewer.as_ref();
        let Some(reviewer) = reviewer.filter(|_| self.reviews.is_none() && !claimed.is_empty()) else {
            return Ok(false);
        };
        let (verdicts, before) = (review(self.trial, reviewer, &claimed)?, pieces.len());
        for place in std::mem::take(pieces) {
            match self.pieces[place].records.iter().find_map(|record| verdicts.get(record)?.clone().err()) {
                Some(words) => {
                    self.park(place, ParkCause::Rejected, Some(Fault::stated(Command::Review, words, None)))
                }
                None => pieces.push(place),
            }
        }
        self.reviews = Some(verdicts);
        Ok(pieces.len() < before)
    }

    /// Takes the branch back to where the attempt began, unless all of the attempt lands.
    fn drop_commits(&self) -> Result<()> {
        let is_whole =
            self.sorted.parked.iter().all(|parked| parked.piece.change.as_ref().is_none_or(Change::is_empty));
        let mark = self.submissions[0].attempt.as_ref().and_then(|attempt| attempt.mark.as_ref());
        match mark.filter(|_| self.site().is_checkout && !is_whole) {
            Some(mark) => Ok(self.site().lock().tree.go_back(mark, false)?),
            None => Ok(()),
        }
    }

    /// Lands `kept` in the checkout. Returns those that must be sorted again, on a new base, if any must.
    fn publish(&mut self, kept: &[(usize, Snapshot)], green: &Snapshot) -> Result<Option<Vec<usize>>> {
        let (context, site, mut before) = (self.trial.context, self.site(), self.base());
        let checkout = &context.sites.as_ref().expect("there is a site").checkout;
        let mut steps = Vec::new();
        for (place, after) in kept {
            let step = change(&std::mem::replace(&mut before, after.clone()), after);
            let (landed, failed) = self.verdict(*place, &step, green)?;
            steps.push((*place, step, landed, failed));
        }
        let places = |from: usize| Some(kept[from..].iter().map(|(place, _)| *place).collect());
        let mark = self.submissions[0].attempt.as_ref().and_then(|attempt| attempt.mark.as_ref());
        let has_commits = mark
            .filter(|_| site.is_checkout)
            .map(|mark| site.lock().tree.has_commits_since(mark))
            .transpose()?;
        let commits_each = context.options.commit && has_commits != Some(true);
        if !site.is_checkout && !commits_each && !checkout.merge(&change(&self.base(), green))? {
            return self.rebase(checkout).map(|()| places(0));
        }
        for (done, (place, step, land, failed)) in steps.into_iter().enumerate() {
            if commits_each {
                if site.is_checkout {
                    self.trial.show(&step.after)?;
                } else if !checkout.merge(&step)? {
                    return self.rebase(checkout).map(|()| places(done));
                }
                if let Err(words) = self.commit(checkout, &step, &land)? {
                    self.park(place, ParkCause::Rejected, Some(Fault::of_text(Command::Commit, &words)));
                    if !site.is_checkout {
                        checkout.merge(&change(&step.after, &step.before))?;
                        self.rebase(checkout)?;
                    }
                    return Ok(places(done + 1));
                }
            }
            if !step.is_empty() {
                site.keep("landed", &step, &self.subject(&land.records))?;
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

    /// Takes the checkout as it is now for the base.
    fn rebase(&mut self, checkout: &Site) -> Result<()> {
        self.trial.trees.as_mut().expect("there is a site").base = checkout.snapshot()?;
        Ok(())
    }

    fn subject(&self, records: &[Record]) -> String {
        let backlog = self.trial.context.backlog();
        let title = records.first().map_or("Mend the check", |first| backlog.title(first));
        let others = if records.len() > 1 {
            format!(", and {}", count(records.len() - 1, "more task"))
        } else {
            String::new()
        };
        format!("{}{others}", &title[..title.floor_char_boundary(MAX_SUBJECT_BYTES)])
    }

    /// Commits `step` with its ticks and no others. The inner error is a hook's refusal.
    fn commit(&self, checkout: &Site, step: &Change, land: &Land) -> Result<Result<(), String>> {
        let (context, subject) = (self.trial.context, self.subject(&land.records));
        if step.is_empty() && land.proof != Proof::Done {
            return Ok(Ok(()));
        }
        let mut also = checkout.lock().tree.files_matching(&context.options.keep)?;
        also.iter_mut().for_each(|file| *file = checkout.root.join(&*file));
        let mut backlog = context.backlog();
        if backlog.has_boxes() {
            let landed = self
                .sorted
                .landed
                .iter()
                .map(|(_, land)| land)
                .chain([land])
                .filter(|land| land.proof == Proof::Done);
            let finished: Vec<_> = landed.flat_map(|land| &land.records).collect();
            let claims = self.pieces.iter().flat_map(|piece| &piece.records);
            let ticks: Vec<_> = claims.map(|record| (record.clone(), finished.contains(&record))).collect();
            backlog.queue.set_ticks(&ticks).map_err(|cause| backlog.error(cause))?;
            also.extend(backlog.file().into_iter().chain(backlog.moved_from.clone()));
        }
        drop(backlog);
        Ok(checkout.lock().tree.commit(step, &also, &subject)?)
    }

    /// Logs the landing that has just been committed, which nothing can take back now.
    fn log_commit(&mut self, tree: &Snapshot) -> Result<()> {
        let (owner, land) = self.sorted.landed.last().expect("one has just landed");
        let (link, trees) =
            (&self.submissions[*owner].link, self.trial.trees.as_mut().expect("there is a site"));
        let switch = Switch { base: tree.to_string(), from: tree.to_string(), to: tree.to_string() };
        let switch = trees.site.is_checkout.then(|| link.event(switch));
        link.commit([link.event(land.clone())].into_iter().chain(switch).collect())?;
        (trees.base, self.sorted.logged) = (tree.clone(), self.sorted.landed.len());
        Ok(())
    }

    /// Returns what a piece that is kept shows of its records, and those of them that fail their own checks.
    fn verdict(&mut self, place: usize, step: &Change, green: &Snapshot) -> Result<(Land, Vec<Parked>)> {
        let (piece, context, repo) = (self.pieces[place].clone(), self.trial.context, &self.site().repo);
        let mut land = Land { records: piece.records.clone(), diff: Some(diff_of(step)), ..Land::default() };
        if !piece.is_claimed {
            let has_advanced = context.has_ticks
                || piece.records.iter().all(|it| self.submissions[piece.owner].known.advanced.contains(it));
            land.records.retain(|_| has_advanced);
            return Ok((Land { proof: Proof::Progress, ..land }, Vec::new()));
        }
        let failed = if context.has_ticks { Vec::new() } else { self.check_each(&piece, &mut land)? };
        let submission = &self.submissions[piece.owner];
        let is_undone = || {
            Ok::<_, unstall_tree::TreeError>(
                step.after != *green
                    && repo.apply(&change(&step.after, &step.before), green)?.as_ref() == Some(green),
            )
        };
        let is_agent = context.options.workers.iter().any(|worker| worker.agent.is_some());
        let needs_change = context.has_ticks && (self.trial.checks.scope == Scope::Shared || is_agent);
        let has_change = !step.is_empty() && !(needs_change && is_undone()?);
        let tries: Vec<_> = piece
            .records
            .iter()
            .map(|record| submission.known.tries.get(record).cloned().unwrap_or_default())
            .collect();
        let said = submission.attempt.as_ref().and_then(|attempt| attempt.report.message.as_deref());
        let is_reviewed = |record| self.reviews.as_ref().is_none_or(|reviews| reviews.contains_key(record));
        if let Some(weakening) = has_change.then(|| repo.weakened_tests(step)).transpose()?.flatten() {
            (land.proof, land.reason) = (Proof::Doubtful, Some(format!("its change {weakening}")));
        } else if !land.records.iter().all(is_reviewed) {
            (land.proof, land.reason) = (Proof::Doubtful, Some("the reviewer gave no verdict".into()));
        } else if needs_change && !(has_change && piece.records.len() == 1) {
            if has_change || tries.iter().any(|tries| !tries.is_unconfirmed) {
                land.proof = Proof::Unconfirmed;
            } else if tries.iter().any(|tries| !tries.has_share) {
                let said =
                    said.map(|words| format!(": \"{}\"", crate::worker::clipped(words))).unwrap_or_default();
                (land.proof, land.reason) =
                    (Proof::Doubtful, Some(format!("ticked twice with no change{said}")));
            }
        }
        land.diff = land.diff.filter(|_: &Diff| has_change);
        Ok((land, failed))
    }

    /// Runs each record's own check on the tree that is shown, and takes those that fail out of `land`.
    fn check_each(&mut self, piece: &Piece, land: &mut Land) -> Result<Vec<Parked>> {
        let mut failed = Vec::new();
        for record in &piece.records {
            if let Some(fault) = self.trial.fault(None, std::slice::from_ref(record), false)? {
                land.records.retain(|landed| landed != record);
                let piece = Piece { records: vec![record.clone()], change: None, ..piece.clone() };
                failed.push(Parked { piece, cause: ParkCause::Failed, fault: Some(fault) });
            }
        }
        Ok(failed)
    }

    /// Judges the claims on the tree as it is, where nothing can be taken out of it.
    fn judge_in_place(&mut self, all: &[usize], was_red: bool) -> Result<()> {
        let records: Vec<_> = self.claims(all).collect();
        let mut red = self.never_passes(None, all)?;
        if red.is_none()
            && self.trial.checks.scope == Scope::Shared
            && (was_red || !records.is_empty())
            && self.trial.fault(None, &records, false)?.is_some()
        {
            red = self.trial.fault(None, &records, true)?.filter(|_| was_red);
        }
        if let Some(fault) = red {
            self.sorted.red = Some((fault, self.pieces.clone()));
            return Ok(());
        }
        let mut passing = Vec::new();
        for place in all.iter().filter(|_| !records.is_empty()) {
            let piece = self.pieces[*place].clone();
            if !piece.is_claimed {
                continue;
            }
            let mut land = Land { records: piece.records.clone(), ..Land::default() };
            let failed = self.check_each(&piece, &mut land)?;
            self.sorted.parked.extend(failed);
            for record in land.records {
                passing.push(self.pieces.len());
                self.pieces.push(Piece { records: vec![record], ..piece.clone() });
            }
        }
        self.reject(&mut passing)?;
        let (done, unreviewed) = self
            .claims(&passing)
            .partition(|record| self.reviews.as_ref().is_none_or(|it| it.contains_key(record)));
        let reason = Some("the reviewer gave no verdict".into());
        let lands = [
            Land { records: done, ..Land::default() },
            Land { records: unreviewed, diff: None, proof: Proof::Doubtful, reason },
        ];
        self.sorted
            .landed
            .extend(lands.into_iter().filter(|land| !land.records.is_empty()).map(|land| (0, land)));
        Ok(())
    }
}
