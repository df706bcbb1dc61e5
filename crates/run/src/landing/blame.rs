//! Says why each piece that the checks have put out is parked, and which others must go with it.

use unstall_events::ParkCause;
use unstall_resizer::QueueEntry;

use super::sorting::{Landing, Parked};
use crate::error::Result;
use crate::failure::{Command, Fault};
use crate::test_first::{bound_to, code_for, writes_tests};

impl Landing<'_, '_> {
    /// Says whether an earlier claim of the same worker has been taken out from under a piece.
    fn follows_parked(&self, place: usize) -> bool {
        let mut parked = self.sorted.parked.iter().map(|parked| &parked.piece);
        parked.any(|it| it.owner == self.pieces[place].owner && it.is_claimed && it.edits().is_some())
    }

    /// Parks the pieces that a search of `all` has found to fail.
    pub(super) fn park_found(&mut self, out: Vec<(usize, Option<Fault>)>, all: &[usize]) -> Result<()> {
        self.sorted.is_unfinished |= !out.is_empty() && self.is_half_a_rename(all)?;
        for (place, fault) in out {
            let mut may_follow = false;
            if let Some(own) = fault.as_ref().filter(|_| self.follows_parked(place)) {
                let whole = self.stacked(all)?;
                let claims = Vec::from_iter(self.claims(&[place]));
                let beside_others =
                    self.trial.fault(Some(&whole), &claims, false)?.map(|it| it.diagnosis.to_string());
                may_follow = own
                    .error()
                    .lines()
                    .any(|line| !beside_others.as_ref().is_some_and(|it| it.contains(line)));
            }
            self.park_failed(place, fault);
            self.sorted.parked.last_mut().expect("one has just been parked").may_follow = may_follow;
        }
        Ok(())
    }

    /// Parks each of `pieces` that was to write the code for tests which still fail. Says whether any was.
    pub(super) fn hold_to_tests(&mut self, pieces: &mut Vec<usize>) -> bool {
        let (backlog, mut unmet) = (self.trial.context.backlog(), Vec::new());
        let piece_of =
            |code: &QueueEntry| pieces.iter().find(|it| self.pieces[**it].records.contains(&code.id));
        for Parked { piece, fault, cause, .. } in &self.sorted.parked {
            let ([test], Some(fault), ParkCause::Broke) = (&piece.records[..], fault, cause) else {
                continue;
            };
            if !writes_tests(backlog.title(test)) {
                continue;
            }
            let open = code_for(&backlog, test)
                .filter(|it| piece_of(it).is_some() || self.sorted.leaves_pending(it));
            let bound = bound_to(&backlog, test, &Vec::from_iter(open));
            unmet.extend(bound.and_then(piece_of).map(|place| (*place, fault.clone())));
        }
        drop(backlog);
        let before = pieces.len();
        for (place, fault) in unmet {
            if pieces.extract_if(.., |it| *it == place).count() > 0 {
                self.park(place, ParkCause::Broke, Some(fault));
            }
        }
        pieces.len() < before
    }

    /// Parks a piece that fails with `fault`, or else does not apply.
    pub(super) fn park_failed(&mut self, place: usize, fault: Option<Fault>) {
        let (piece, follows) = (&self.pieces[place], self.follows_parked(place));
        let cause = match &fault {
            Some(fault) if fault.step.record().is_some_and(|record| piece.records.contains(record)) => {
                ParkCause::Failed
            }
            Some(_) => ParkCause::Broke,
            None if !piece.is_claimed => ParkCause::Unclaimed,
            None if follows => ParkCause::Follows,
            None => ParkCause::Conflict,
        };
        let conflict =
            || Fault::stated(Command::Worker, "the change conflicts with the tree as it is now".into(), None);
        self.park(place, cause, fault.or_else(|| (cause == ParkCause::Conflict).then(conflict)));
    }
}
