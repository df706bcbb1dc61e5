//! Says why each piece that the checks have put out is parked, and which others must go with it.

use unstall_events::ParkCause;
use unstall_resizer::QueueEntry;

use super::sorting::{Landing, Parked};
use crate::error::Result;
use crate::failure::{Command, Fault, is_among};
use crate::search::Trials;
use crate::site::change;
use crate::test_first::{bound_to, code_for, writes_tests};

/// A change waits only for a task among so many of the next.
const MOST_AWAITED: usize = 24;

impl Landing<'_, '_> {
    /// Says whether an earlier claim of the same worker has been taken out from under a piece.
    fn follows_parked(&self, place: usize) -> bool {
        let mut parked = self.sorted.parked.iter().map(|parked| &parked.piece);
        parked.any(|it| it.owner == self.pieces[place].owner && it.is_claimed && it.edits().is_some())
    }

    /// Parks the pieces that a search of `all` has found to fail.
    pub(super) fn park_found(&mut self, out: Vec<(usize, Option<Fault>)>, all: &[usize]) -> Result<()> {
        self.sorted.is_unfinished |= !out.is_empty() && self.fails_in_later_file(all)?;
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

    /// Says whether `pieces` fail in a file that they leave as it is, and that one of the next tasks names.
    fn fails_in_later_file(&mut self, pieces: &[usize]) -> Result<bool> {
        let whole = self.stacked(pieces)?;
        let Some(file) = self.fault(&whole, pieces, false)?.and_then(|it| it.file()) else {
            return Ok(false);
        };
        let (name, backlog) = (file.file_name().unwrap_or_default(), self.trial.context.backlog());
        let is_handed = |entry: &&QueueEntry| {
            self.submissions
                .iter()
                .any(|it| it.known.batch.contains(&entry.id) || it.known.tries.contains_key(&entry.id))
        };
        let entries = backlog.queue.entries();
        let later = entries.rsplit(|entry| is_handed(&entry)).next().unwrap_or_default();
        let mut next = later.iter().filter(|entry| !entry.ticked).take(MOST_AWAITED);
        let names = |text: &str| {
            let words = text.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c));
            words.map(|word| word.trim_end_matches('.')).any(|word| name == word)
        };
        Ok(next.any(|entry| backlog.queue.get(&entry.id).is_some_and(|it| names(it.title) || names(it.text)))
            && !is_among(&file, &self.site().repo.files(&change(&self.base(), &whole))?))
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
