//! Sorts a landing's pieces though the base may fail too.

use std::time::{Duration, Instant};

use unstall_events::Record;
use unstall_tree::Snapshot;

use super::sorting::Landing;
use crate::checks::Scope;
use crate::error::Result;
use crate::failure::{Fault, is_among};
use crate::pieces::{Piece, Submission};
use crate::search::{Found, Trials, search, stack};
use crate::site::change;
use crate::trial::no_task;

/// A check that fails in one way for so many records is taken to fail for all.
const ALIKE_FAILURES: usize = 3;
/// A search for the pieces that mend a red base gets so many tries, however slow the check is.
const LEAST_TRIES: usize = 4;
/// It could otherwise take three for each piece, and so hours.
const LONGEST_SEARCH: Duration = Duration::from_mins(10);

impl Landing<'_, '_> {
    /// Sorts `pieces`.
    ///
    /// If they leave the checks red once more, or in a file of their own, it looks for some of them that mend those.
    pub(super) fn sort(&mut self, pieces: &[usize], was_red: bool) -> Result<Found<Snapshot, Fault>> {
        let mut found = self.sort_from_base(pieces, was_red)?;
        // A base that passed before may now fail for what a build has made of a change, or a worker has installed.
        if matches!(found, Found::Red(_))
            && !was_red
            && self.trial.checks.scope == Scope::Shared
            && !self.trial.outdates_builds
        {
            self.trial.outdates_builds = true;
            self.trial.doubt_libraries();
            self.trial.checks.forget();
            found = self.sort_from_base(pieces, was_red)?;
        }
        let Found::Red(fault) = &found else { return Ok(found) };
        let is_as_before = |it: &Submission| {
            it.known.was_searched
                && it.attempt.as_ref().is_some_and(|attempt| attempt.has_edited() == Some(false))
        };
        let is_due = self.submissions.iter().any(|it| it.known.is_still_red && !is_as_before(it))
            || was_red && self.is_in_new_file(fault, pieces)?;
        if !is_due || pieces.len() < 2 {
            return Ok(found);
        }
        Ok(self.find_mending(pieces, fault)?.unwrap_or(found))
    }

    /// Looks for some of `pieces` that pass, though the base fails and all of them fail with `fault`.
    fn find_mending(&mut self, pieces: &[usize], fault: &Fault) -> Result<Option<Found<Snapshot, Fault>>> {
        let (base, output, mut order) = (self.base(), fault.diagnosis.to_string(), Vec::new());
        for (out, place) in pieces.iter().enumerate().rev() {
            let files = self.pieces[*place].edits().map(|it| self.site().repo.files(it)).transpose()?;
            let mut names = files.iter().flatten().filter_map(|file| file.file_name()?.to_str());
            order.push((names.all(|name| !output.contains(name)), out));
        }
        // Those whose files the failure names go out first.
        order.sort_by_key(|(is_apart, _)| *is_apart);
        let of_base = self.trial.fault(Some(&base), &Vec::from_iter(fault.step.record().cloned()), false)?;
        if order[0].0 && of_base.is_some_and(|it| self.is_same(&it, fault)) {
            return Ok(None);
        }
        self.trial.context.note("looking for the changes that pass without the others");
        let all_but = order.into_iter().map(|(_, out)| [&pieces[..out], &pieces[out + 1..]].concat());
        let prefixes = (2..pieces.len().saturating_sub(1)).rev().map(|end| pieces[..end].to_vec());
        let (starts, began) =
            (all_but.chain(prefixes).chain(pieces.chunks(1).rev().map(Into::into)), Instant::now());
        for (tried, start) in starts.enumerate() {
            if tried >= LEAST_TRIES && began.elapsed() > LONGEST_SEARCH {
                break;
            }
            let rest = &Vec::from_iter(pieces.iter().copied().filter(|place| !start.contains(place)));
            let tree = self.stacked(&start)?;
            // One claim's failure rules a tree out, whatever the check is of.
            if self.trial.fault(Some(&tree), &Vec::from_iter(self.claims(&start).last()), false)?.is_none()
                && self.never_passes(Some(&tree), &start)?.is_none()
                && self.fault(&tree, &start, false)?.is_none()
                && let Found::Sorted { kept, out } = search(self, tree, rest, false)?
            {
                let (trees, inapplicable) = stack(self, &base, &start)?;
                let out = inapplicable.into_iter().map(|place| (place, None)).chain(out).collect();
                return Ok(Some(Found::Sorted { kept: [trees, kept].concat(), out }));
            }
        }
        Ok(None)
    }

    /// Leaves `places` in the tree, and returns those pieces with what the checks have done to their files. One that
    /// does not apply is parked.
    ///
    /// A formatter's edits would otherwise count as the user's, and no piece could be told from them.
    pub(super) fn leave_waiting(&mut self, places: &[usize]) -> Result<Vec<Piece>> {
        let (site, base) = (self.site(), self.base());
        let (trees, inapplicable) = stack(self, &base, places)?;
        inapplicable.into_iter().for_each(|place| self.park_failed(place, None));
        let mut pieces = Vec::from_iter(trees.iter().map(|(place, _)| self.pieces[*place].clone()));
        let mut whole = trees.last().map_or(base, |(_, tree)| tree.clone());
        self.trial.show(&whole)?;
        let now = if site.is_checkout { site.snapshot()? } else { whole.clone() };
        for made in pieces.iter_mut().rev().filter_map(|piece| piece.change.as_mut()) {
            if whole != now {
                let edits = site.repo.split(&change(&whole, &now), made, true)?;
                (made.after, whole) = (site.repo.overlay(&edits, &made.after)?, edits.after);
                site.keep("snapshots", made, "A worker's change, after the checks")?;
            }
        }
        self.trial.trees.as_mut().expect("there is a site").shown = whole;
        Ok(pieces)
    }

    /// Says whether `fault` lies in a file that one of `pieces` adds, so that it is not the base's.
    fn is_in_new_file(&mut self, fault: &Fault, pieces: &[usize]) -> Result<bool> {
        let Some(file) = fault.file() else { return Ok(false) };
        let whole = self.stacked(pieces)?;
        Ok(is_among(&file, &self.site().repo.added(&change(&self.base(), &whole))?))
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
}
