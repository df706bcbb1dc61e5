//! What a piece that passed shows of its records.

use std::path::PathBuf;

use unstall_events::{Land, ParkCause, Proof, Record};
use unstall_projector::{Projection, Tries};
use unstall_tree::{Change, Snapshot};

use super::sorting::{Landing, Parked};
use crate::error::Result;
use crate::installs::edits_manifest;
use crate::pieces::Piece;
use crate::shares::{left_out, leftovers, sharers};
use crate::site::{change, change_of, diff_of, listed};
use crate::topics::Topics;
use crate::worker::clipped;

/// A batch seldom has more tasks.
const MOST_SHARERS: usize = 12;

/// What a claim's change has to show for it.
enum Evidence {
    Nothing,
    /// Only these files, which any task may leave behind.
    Leftovers(Vec<PathBuf>),
    /// The work of a task that the worker passed over.
    Misplaced,
    Work,
}

impl Landing<'_, '_> {
    /// Returns what a piece that is kept shows of its records, and those of them that fail their own checks.
    pub(super) fn verdict(
        &mut self,
        place: usize,
        step: &Change,
        green: &Snapshot,
    ) -> Result<(Land, Vec<Parked>)> {
        let (piece, context) = (self.pieces[place].clone(), self.trial.context);
        let mut land = Land { records: piece.records.clone(), diff: Some(diff_of(step)), ..Land::default() };
        if !piece.is_claimed {
            let has_advanced = context.has_ticks
                || piece.records.iter().all(|it| self.submissions[piece.owner].known.advanced.contains(it));
            land.records.retain(|_| has_advanced);
            return Ok((Land { proof: Proof::Progress, ..land }, Vec::new()));
        }
        let failed = if context.has_ticks { Vec::new() } else { self.check_each(&piece, &mut land)? };
        let evidence = self.evidence(&piece, step, green)?;
        match evidence {
            Evidence::Nothing => land.diff = None,
            Evidence::Leftovers(_) | Evidence::Misplaced => land.left_out.clone_from(&land.records),
            Evidence::Work => land.sharers = self.unnamed_sharers(&piece, step)?,
        }
        (land.proof, land.reason) = if let Some(doubt) = self.doubt(&piece, &land, step, green, &evidence)? {
            (Proof::Doubtful, Some(doubt))
        } else if let Some(suspicion) = self.suspicion(&piece, green)? {
            match self.tries(&piece).next().is_some_and(|tries| tries.is_unconfirmed) {
                true => (Proof::Doubtful, Some(suspicion)),
                false => (Proof::Unconfirmed, None),
            }
        } else if !piece.is_reworked && !self.needs_change() {
            (Proof::Done, None)
        } else {
            match evidence {
                Evidence::Nothing => self.without_work(&piece, &[]),
                Evidence::Leftovers(files) => self.without_work(&piece, &files),
                Evidence::Misplaced => (Proof::Unconfirmed, None),
                Evidence::Work if !piece.is_reworked && piece.records.len() == 1 => (Proof::Done, None),
                Evidence::Work => {
                    let topics = self.submissions[piece.owner].topics(context);
                    land.left_out = left_out(&self.site().repo, step, &topics, &land.records)?;
                    (Proof::Unconfirmed, None)
                }
            }
        };
        Ok((land, failed))
    }

    fn evidence(&self, piece: &Piece, step: &Change, green: &Snapshot) -> Result<Evidence> {
        if step.is_empty() || self.needs_change() && self.is_undone(piece, step, green)? {
            return Ok(Evidence::Nothing);
        } else if !self.needs_change() {
            return Ok(Evidence::Work);
        }
        let task = {
            let backlog = self.trial.context.backlog();
            let items = piece.records.iter().filter_map(|it| backlog.queue.get(it));
            Vec::from_iter(items.flat_map(|it| [it.title, it.text])).join("\n")
        };
        Ok(match leftovers(&self.site().repo, step, &task, &self.trial.checks.rewritten)? {
            Some(files) => Evidence::Leftovers(files),
            None if self.is_misplaced(piece, step)? => Evidence::Misplaced,
            None => Evidence::Work,
        })
    }

    /// Returns the other tasks whose work is plainly in a claim's `step`, as after ticks that were early or forgotten.
    fn unnamed_sharers(&self, piece: &Piece, step: &Change) -> Result<Vec<Record>> {
        let (known, backlog) = (&self.submissions[piece.owner].known, self.trial.context.backlog());
        let mut others = Vec::from_iter(known.batch.iter().take_while(|it| !piece.records.contains(it)));
        // All that a worker left unclaimed was parked with the first of its tasks.
        if self.tries(piece).any(|tries| matches!(tries.verdict, Some((ParkCause::Unclaimed, _)))) {
            let later = backlog.queue.entries().iter().skip_while(|it| !piece.records.contains(&it.id));
            for entry in later.filter(|it| !it.ticked).take(MOST_SHARERS) {
                let is_handed = |it: &Projection| {
                    Ok(it.record_named(&entry.id)?.is_some_and(|it| it.task().version.is_some()))
                };
                others.extend(self.trial.context.ask(is_handed)?.then_some(&entry.id));
            }
        }
        others.retain(|record| {
            !self.pieces.iter().any(|it| it.records.contains(record) && it.edits().is_some())
        });
        if others.is_empty() {
            return Ok(Vec::new());
        }
        let tasks = others.iter().copied().chain(&known.batch).chain(&piece.records);
        let topics = Topics::of(tasks.map(|record| (record, backlog.title(record))));
        let sharers = sharers(&self.site().repo, step, &topics)?;
        Ok(others.into_iter().filter(|it| sharers.contains(it)).cloned().collect())
    }

    /// Says why a person must confirm the records of `land`, whatever a second conversation would say.
    fn doubt(
        &self,
        piece: &Piece,
        land: &Land,
        step: &Change,
        green: &Snapshot,
        evidence: &Evidence,
    ) -> Result<Option<String>> {
        let has_work = matches!(evidence, Evidence::Work | Evidence::Misplaced);
        let is_reviewed = |record| self.reviews.as_ref().is_none_or(|reviews| reviews.contains_key(record));
        Ok(if has_work && let Some(weakening) = self.site().repo.weakened_tests(step)? {
            Some(format!("its change {weakening}"))
        } else if let Some(weakening) = self.lasting_weakening(piece, green)? {
            Some(format!("its earlier change {weakening}"))
        } else if piece.doubt.is_some() {
            piece.doubt.clone()
        } else if let Some(error) = &self.trial.checks.setup_error
            && edits_manifest(self.site(), step)?
        {
            Some(format!("its libraries may not be installed, since `--setup` fails: {error}"))
        } else {
            (!land.records.iter().all(is_reviewed)).then(|| self.trial.checks.no_verdict())
        })
    }

    /// Says how a change that landed before a person's hint has weakened the tests, unless `green` has them back.
    fn lasting_weakening(&self, piece: &Piece, green: &Snapshot) -> Result<Option<String>> {
        let repo = &self.site().repo;
        for landed in self.tries(piece).filter_map(|tries| change_of(&tries.landed?).ok()) {
            if repo.has(&landed) && repo.weakened_tests(&landed)?.is_some() {
                let since = repo.split(&change(&landed.before, green), &landed, true)?;
                return Ok(repo.weakened_tests(&since)?);
            }
        }
        Ok(None)
    }

    /// Judges a claim that changed nothing but these files.
    fn without_work(&self, piece: &Piece, files: &[PathBuf]) -> (Proof, Option<String>) {
        let is_confirmation = !piece.is_reworked && self.tries(piece).all(|tries| tries.is_unconfirmed);
        // After a crash, a change that no snapshot had seen is the user's, so its lack shows nothing.
        let Some(attempt) = self.submissions[piece.owner].attempt.as_ref().filter(|_| is_confirmation) else {
            return (Proof::Unconfirmed, None);
        };
        if self.tries(piece).all(|tries| tries.has_share) {
            return (Proof::Done, None);
        }
        let but = if files.is_empty() { String::new() } else { format!(" but to {}", listed(files)) };
        let said = attempt.report.message.as_deref().map(|it| format!(": \"{}\"", clipped(it)));
        (Proof::Doubtful, Some(format!("ticked twice with no change{but}{}", said.unwrap_or_default())))
    }

    fn tries(&self, piece: &Piece) -> impl Iterator<Item = Tries> {
        let tries = &self.submissions[piece.owner].known.tries;
        piece.records.iter().map(|record| tries.get(record).cloned().unwrap_or_default())
    }

    /// Runs each record's own check on the tree that is shown, and takes those that fail out of `land`.
    pub(super) fn check_each(&mut self, piece: &Piece, land: &mut Land) -> Result<Vec<Parked>> {
        let mut failed = Vec::new();
        for record in &piece.records {
            if let Some(fault) = self.trial.fault(None, std::slice::from_ref(record), false)? {
                land.records.retain(|landed| landed != record);
                let piece = Piece { records: vec![record.clone()], change: None, ..piece.clone() };
                failed.push(Parked {
                    piece,
                    cause: ParkCause::Failed,
                    fault: Some(fault),
                    suspects: Vec::new(),
                    may_follow: false,
                });
            }
        }
        Ok(failed)
    }
}
