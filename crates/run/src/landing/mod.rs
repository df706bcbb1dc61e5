//! One landing: sorts the pieces of some jobs into those that stay in the checkout and those that do not.

mod blame;
mod commits;
mod leavings;
mod proof;
mod publish;
mod red;
mod renames;
mod sorting;
mod suspicion;

pub use sorting::{Landing, Parked, Sorted};

use unstall_events::{Land, Proof};

use crate::checks::Scope;
use crate::error::Result;
use crate::pieces::Piece;
use crate::search::Found;

/// The user's edits can overtake a landing this often before its changes go back as conflicts.
const LANDING_TRIES: usize = 3;

impl Landing<'_, '_> {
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
        self.join_early_ticks(&all)?;
        for place in 0..self.pieces.len() {
            match self.objection(place, was_red)? {
                Some((cause, fault)) => self.park(place, cause, fault),
                None => left.push(place),
            }
        }
        let mut tries = 1..LANDING_TRIES;
        loop {
            let kept = match self.sort(&left, was_red)? {
                Found::Red(fault) => {
                    self.sorted.red = Some((fault, self.leave_waiting(&left)?));
                    return Ok(self.sorted);
                }
                Found::Sorted { kept, out } => {
                    self.park_found(out, &left)?;
                    self.sorted.has_passed |= !kept.is_empty();
                    kept
                }
            };
            let green = kept.last().map_or_else(|| self.base(), |(_, tree)| tree.clone());
            self.trial.show(&green)?;
            let searched = std::mem::replace(&mut left, kept.iter().map(|(place, _)| *place).collect());
            let is_fewer = self.hold_to_tests(&mut left) || self.reject(&mut left)?;
            if self.drop_leavings(&searched, &left)? || is_fewer {
                continue;
            }
            // An incremental build must see that a file is gone, or it will not make anything of it when it is back.
            if std::mem::take(&mut self.trial.outdates_builds) {
                self.trial.fault(Some(&green), &[], true)?;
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
        let reason = Some(self.trial.checks.no_verdict());
        let lands = [
            Land { records: done, ..Land::default() },
            Land { records: unreviewed, proof: Proof::Doubtful, reason, ..Land::default() },
        ];
        self.sorted
            .landed
            .extend(lands.into_iter().filter(|land| !land.records.is_empty()).map(|land| (0, land)));
        Ok(())
    }
}
