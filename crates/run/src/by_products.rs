//! Keeps what the check writes, such as a coverage report, out of every change, though git does not ignore it.
//!
//! A worker that runs the tests writes those files too. They would pass for its work, and conflict with other jobs'.

use std::collections::HashSet;
use std::path::PathBuf;

use unstall_events::Record;
use unstall_tree::ChangeKind;

use crate::error::Result;
use crate::site::change;
use crate::trial::{Trees, Trial};

impl Trial<'_> {
    /// Leaves out the untracked files that the checks have just added to a tree with no work in it, or always rewrite.
    pub fn leave_out_by_products(&mut self, record: &Record) -> Result<()> {
        let Some((Trees { site, shown, .. }, sites)) = self.trees.as_ref().zip(self.context.sites.as_ref())
        else {
            return Ok(());
        };
        let (site, first) = (*site, site.snapshot()?);
        let (added, edited): (Vec<_>, Vec<_>) =
            site.repo.paths(&change(shown, &first))?.into_iter().partition(|it| it.kind == ChangeKind::Added);
        let mut edited =
            sites.checkout.lock().tree.untracked(edited.into_iter().map(|it| it.path).collect())?;
        if !edited.is_empty() {
            // A formatter edits the user's new files too, but only once.
            self.fault(None, std::slice::from_ref(record), true)?;
            let again = site.repo.paths(&change(&first, &site.snapshot()?))?;
            let again: HashSet<PathBuf> = again.into_iter().map(|it| it.path).collect();
            edited.retain(|path| again.contains(path));
        }
        sites.add_by_products(added.into_iter().map(|it| it.path).chain(edited).collect())
    }
}
