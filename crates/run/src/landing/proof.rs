//! What a piece that passed shows of its records.

use std::path::PathBuf;

use super::sorting::{Landing, Parked};
use unstall_events::{Diff, Land, ParkCause, Proof};
use unstall_tree::{Change, Fate, Snapshot};

use crate::checks::Scope;
use crate::error::Result;
use crate::installs::edits_manifest;
use crate::pieces::Piece;
use crate::removals::Removals;
use crate::shares::{left_out, leftovers};
use crate::site::{change, change_of, diff_of, listed};

impl Landing<'_, '_> {
    /// Returns what a piece that is kept shows of its records, and those of them that fail their own checks.
    pub(super) fn verdict(
        &mut self,
        place: usize,
        step: &Change,
        green: &Snapshot,
    ) -> Result<(Land, Vec<Parked>)> {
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
                    && repo.apply(&change(&step.after, &step.before), green)?.as_ref() == Some(green)
                    && !repo.losses(step, &change(&step.after, green))?.is_empty(),
            )
        };
        let is_agent = context.options.workers.iter().any(|worker| worker.agent.is_some());
        let needs_change = context.has_ticks && (self.trial.checks.scope == Scope::Shared || is_agent);
        let has_edits = !(step.is_empty() || needs_change && is_undone()?);
        let mut left_over = None;
        if has_edits && needs_change {
            let backlog = context.backlog();
            let texts = piece
                .records
                .iter()
                .filter_map(|it| backlog.queue.get(it))
                .flat_map(|it| [it.title, it.text]);
            left_over =
                leftovers(repo, step, &texts.collect::<Vec<_>>().join("\n"), &self.trial.checks.rewritten)?;
            land.left_out.extend(land.records.iter().filter(|_| left_over.is_some()).cloned());
        }
        let has_change = has_edits && left_over.is_none();
        let is_misplaced = has_change && needs_change && self.is_misplaced(&piece, step)?;
        let tries: Vec<_> = piece
            .records
            .iter()
            .map(|record| submission.known.tries.get(record).cloned().unwrap_or_default())
            .collect();
        let erased = if needs_change { self.erased(&piece, green)? } else { Vec::new() };
        let overruled = submission
            .attempt
            .as_ref()
            .and_then(|it| piece.records.iter().find_map(|record| it.overruled.get(record)));
        let suspicion = match erased.is_empty() {
            true => overruled.cloned(),
            false => Some(format!("its work in {} was wiped out after the tick", listed(&erased))),
        };
        let said = submission.attempt.as_ref().and_then(|attempt| attempt.report.message.as_deref());
        let is_reviewed = |record| self.reviews.as_ref().is_none_or(|reviews| reviews.contains_key(record));
        if let Some(weakening) = has_change.then(|| repo.weakened_tests(step)).transpose()?.flatten() {
            (land.proof, land.reason) = (Proof::Doubtful, Some(format!("its change {weakening}")));
        } else if piece.doubt.is_some() {
            (land.proof, land.reason) = (Proof::Doubtful, piece.doubt.clone());
        } else if let Some(error) = &self.trial.checks.setup_error
            && edits_manifest(self.site(), step)?
        {
            let reason = format!("its libraries may not be installed, since `--setup` fails: {error}");
            (land.proof, land.reason) = (Proof::Doubtful, Some(reason));
        } else if !land.records.iter().all(is_reviewed) {
            (land.proof, land.reason) = (Proof::Doubtful, Some(self.trial.checks.no_verdict()));
        } else if suspicion.is_some() && tries[0].is_unconfirmed {
            (land.proof, land.reason) = (Proof::Doubtful, suspicion);
        } else if suspicion.is_some() {
            land.proof = Proof::Unconfirmed;
        } else if is_misplaced {
            (land.proof, land.left_out) = (Proof::Unconfirmed, land.records.clone());
        } else if piece.is_reworked || needs_change && !(has_change && piece.records.len() == 1) {
            // After a crash, a change that no snapshot had seen is the user's, so its lack shows nothing.
            if has_change {
                land.left_out = left_out(repo, step, &submission.topics(context), &land.records)?;
                land.proof = Proof::Unconfirmed;
            } else if piece.is_reworked
                || submission.attempt.is_none()
                || tries.iter().any(|tries| !tries.is_unconfirmed)
            {
                land.proof = Proof::Unconfirmed;
            } else if tries.iter().any(|tries| !tries.has_share) {
                let said =
                    said.map(|words| format!(": \"{}\"", crate::worker::clipped(words))).unwrap_or_default();
                let but = left_over.map(|files| format!(" but to {}", listed(&files))).unwrap_or_default();
                (land.proof, land.reason) =
                    (Proof::Doubtful, Some(format!("ticked twice with no change{but}{said}")));
            }
        }
        land.diff = land.diff.filter(|_: &Diff| has_edits);
        Ok((land, failed))
    }

    /// Says whether a lone claim's change is the work of a task that the worker passed over, as when it ticks the wrong box.
    fn is_misplaced(&self, piece: &Piece, step: &Change) -> Result<bool> {
        let submission = &self.submissions[piece.owner];
        let ([record], known) = (&piece.records[..], &submission.known) else { return Ok(false) };
        let earlier = known.batch.iter().take_while(|it| *it != record);
        let passed_over = Vec::from_iter(earlier.filter(|it| !known.tries.contains_key(*it)));
        if passed_over.is_empty() {
            return Ok(false);
        }
        let (topics, patch) = (submission.topics(self.trial.context), self.site().repo.patch(step)?);
        let patch = String::from_utf8_lossy(&patch);
        let named = topics.named_in(&patch);
        Ok(passed_over.iter().any(|it| named.contains(it)) && !topics.mentioned_in(&patch).contains(record))
    }

    /// Returns the files in which the worker wiped out a lone claim's work after making it, though no task asked for that.
    fn erased(&self, piece: &Piece, green: &Snapshot) -> Result<Vec<PathBuf>> {
        let submission = &self.submissions[piece.owner];
        let ([record], open) = (&piece.records[..], &submission.known.open) else { return Ok(Vec::new()) };
        let claim = open.changes.iter().rfind(|it| it.records.contains(record));
        let Some(made) = claim.and_then(|it| it.diff.as_ref()).map(change_of).transpose()? else {
            return Ok(Vec::new());
        };
        let later = open.claims().skip_while(|it| *it != record).skip(1);
        let may_remove = Removals::of_records(&self.trial.context.backlog().queue, later).has_verb();
        // A worker may go over its last task again after the tick.
        let is_revised = piece.change.as_ref().is_some_and(|it| it.after != made.after);
        let is_erased = |(file, fate): &(PathBuf, Fate)| {
            let is_checked_out = submission.attempt.as_ref().is_some_and(|it| it.checked_out.contains(file));
            match fate {
                Fate::Gone => is_checked_out || !may_remove,
                Fate::Replaced => !is_revised && (is_checked_out || !may_remove),
                Fate::Thinned => !is_revised && is_checked_out,
                Fate::Present | Fate::Reworded => false,
            }
        };
        let losses = self.site().repo.losses(&made, &change(&made.after, green))?;
        Ok(losses.into_iter().filter(is_erased).map(|(file, _)| file).collect())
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
