//! Takes out of the checkout what the checks wrote for a change that is parked, such as generated code.

use std::collections::HashSet;

use unstall_tree::Change;

use super::sorting::Landing;
use crate::error::Result;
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
        site.take_out(&found)?;
        let written = self.written_for(searched, &parked, &found);
        let persons = match &written {
            Ok(written) => site.repo.split(&found, written, false)?,
            Err(_) => found.clone(),
        };
        self.trial.show(&base)?;
        site.take_out(&site.repo.split(&self.trial.leavings()?, &found, true)?)?;
        site.merge(&persons)?;
        self.trial.checks.forget();
        written.map(|_| true)
    }

    /// Returns what the checks write for the `parked` pieces among `searched`, once that covers all that was `found`.
    fn written_for(&mut self, searched: &[usize], parked: &[usize], found: &Change) -> Result<Change> {
        let mut written = self.trial.leavings()?;
        // A check may stop at its first failure, so the pieces go out one by one.
        for gone in 0..parked.len() {
            let pieces = Vec::from_iter(searched.iter().copied().filter(|it| !parked[..gone].contains(it)));
            let (tree, record) = (self.stacked(&pieces)?, self.claims(&parked[gone..]).next());
            self.trial.show(&tree)?;
            self.trial.run_all(&record.unwrap_or_else(no_task))?;
            written = self.trial.leavings()?;
            if self.site().repo.split(found, &written, false)?.is_empty() {
                break;
            }
        }
        Ok(written)
    }
}
