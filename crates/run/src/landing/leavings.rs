//! Takes out of the checkout what the checks wrote for a change that is parked, such as generated code.

use std::collections::HashSet;

use unstall_tree::{Change, Snapshot};

use super::sorting::Landing;
use crate::error::Result;
use crate::site::change;
use crate::trial::no_task;

impl Landing<'_, '_> {
    /// Takes out what the checks have written since the search on `searched` began, if a piece has been parked since.
    ///
    /// Says whether the pieces that are left must be checked again.
    pub(super) fn drop_leavings(&mut self, searched: &[usize], left: &[usize]) -> Result<bool> {
        let (site, base) = (self.site(), self.base());
        let parked = Vec::from_iter(searched.iter().copied().filter(|place| !left.contains(place)));
        if !site.is_checkout || parked.iter().all(|place| self.pieces[*place].edits().is_none()) {
            return Ok(false);
        }
        let always = HashSet::from_iter(self.trial.checks.rewritten.iter().cloned());
        if site.repo.without(&self.trial.leavings()?, &always)?.is_empty() {
            return Ok(false);
        }
        // A person may have written some of it, so the checks run once more without it, to show which files are theirs.
        // Going by the base makes the sources newer than what was made from them.
        self.trial.show(&base)?;
        let found = self.trial.leavings()?;
        self.take_out(&found)?;
        let whole = self.stacked(searched)?;
        let written = self.written_on(&whole, &parked);
        let persons = match &written {
            Ok(written) => site.repo.split(&found, written, false)?,
            Err(_) => found.clone(),
        };
        self.trial.show(&base)?;
        self.take_out(&site.repo.split(&self.trial.leavings()?, &found, true)?)?;
        site.merge(&persons)?;
        self.trial.checks.forget();
        written.map(|_| true)
    }

    /// Returns what the checks of the `parked` pieces write on `tree`.
    fn written_on(&mut self, tree: &Snapshot, parked: &[usize]) -> Result<Change> {
        let record = self.claims(parked).next().unwrap_or_else(no_task);
        self.trial.show(tree)?;
        self.trial.run_all(&record)?;
        self.trial.leavings()
    }

    fn take_out(&self, edits: &Change) -> Result<()> {
        self.site().keep("snapshots", edits, "What was written while the checks ran")?;
        self.site().merge(&change(&edits.after, &edits.before)).map(drop)
    }
}
