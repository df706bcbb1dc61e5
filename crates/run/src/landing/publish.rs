//! Takes the pieces that passed into the checkout, a commit at a time.

use unstall_events::{Land, ParkCause, Proof};
use unstall_tree::{Change, LANDED, Snapshot};

use super::commits::Refusal;
use super::sorting::{Landing, Parked};
use crate::error::Result;
use crate::failure::{Command, Fault};
use crate::site::{change, switch_of};

/// What a piece does to the tree that has those before it, and what comes of that.
struct Step {
    place: usize,
    change: Change,
    land: Land,
    failed: Vec<Parked>,
}

/// What came of committing the first of some steps.
enum Committed {
    /// So many went into one commit, and left this tree.
    Steps(usize, Snapshot),
    /// A hook has refused it, and it is parked.
    Refused,
    /// The user has edited its lines in the checkout.
    Overtaken,
}

impl Landing<'_, '_> {
    /// Lands `kept` in the checkout. Returns those that must be sorted again, on a new base, if any must.
    pub(super) fn publish(
        &mut self,
        kept: &[(usize, Snapshot)],
        green: &Snapshot,
    ) -> Result<Option<Vec<usize>>> {
        let (context, site, mut before) = (self.trial.context, self.site(), self.base());
        let mut steps = Vec::new();
        for (place, after) in kept {
            let change = change(&std::mem::replace(&mut before, after.clone()), after);
            let (land, failed) = self.verdict(*place, &change, green)?;
            steps.push(Step { place: *place, change, land, failed });
        }
        let places = |steps: &[Step]| Some(steps.iter().map(|step| step.place).collect());
        let commits_each = self.commits_each()?;
        if !site.is_checkout && !commits_each && !self.merge(&change(&self.base(), green))? {
            return self.rebase().map(|()| places(&steps));
        }
        while !steps.is_empty() {
            let (count, tree) = match commits_each.then(|| self.commit_first(&steps)).transpose()? {
                None => (steps.len(), None),
                Some(Committed::Steps(count, tree)) => (count, Some(tree)),
                Some(Committed::Refused) => return Ok(places(&steps[1..])),
                Some(Committed::Overtaken) => return Ok(places(&steps)),
            };
            for Step { place, change, land, failed } in steps.drain(..count) {
                if !change.is_empty() {
                    site.keep(LANDED, &change, &self.subject(&land.records))?;
                }
                self.sorted.parked.extend(failed);
                self.sorted.landed.push((self.pieces[place].owner, land));
            }
            tree.map_or(Ok(()), |tree| self.log_commit(&tree))?;
        }
        if context.options.commit && !commits_each {
            // The worker's own commits stay, and one more takes what it left.
            let done = self.sorted.landed.iter().filter(|(_, land)| land.proof == Proof::Done);
            let land =
                Land { records: done.flat_map(|(_, it)| it.records.clone()).collect(), ..Land::default() };
            if let Err(Refusal { words, .. }) = self.commit(&change(&self.base(), green), &[&land])? {
                context.warn(format!("cannot commit what the worker left beside its own commits: {words}"));
            }
        }
        Ok(None)
    }

    /// Commits the first of `steps`, with more of them if a hook needs that, as one that runs the tests may.
    fn commit_first(&mut self, steps: &[Step]) -> Result<Committed> {
        let (is_checkout, mut refusal) = (self.site().is_checkout, None);
        for count in (1..=steps.len()).filter(|count| count.is_power_of_two() || *count == steps.len()) {
            // The worker has not seen what hooks made of its files since. They format its version again.
            let (made, base) = (change(&steps[0].change.before, &steps[count - 1].change.after), self.base());
            let whole = change(&base, &self.site().repo.overlay(&made, &base)?);
            if is_checkout {
                self.trial.show(&whole.after)?;
            } else if !self.merge(&whole)? {
                break;
            }
            let later = steps[count - 1..].iter().map(|step| step.change.after.clone());
            let lands = Vec::from_iter(steps[..count].iter().map(|step| &step.land));
            let step = self.uncommitted_part(&whole, later)?;
            match self.commit(&step, &lands)? {
                Ok(tree) => {
                    let tree = self.site().repo.overlay(&change(&step.after, &tree), &whole.after)?;
                    return Ok(Committed::Steps(count, tree));
                }
                Err(Refusal { words, before }) => {
                    refusal.get_or_insert(words);
                    if !is_checkout {
                        self.unmerge(&whole, &before)?;
                    }
                }
            }
        }
        if !is_checkout {
            self.rebase()?;
        }
        let Some(words) = refusal else { return Ok(Committed::Overtaken) };
        self.park(steps[0].place, ParkCause::Rejected, Some(Fault::of_text(Command::Commit, &words)));
        Ok(Committed::Refused)
    }

    /// Brings a worktree's `step` to the checkout, having logged it, so that no crash makes it the user's.
    fn merge(&self, step: &Change) -> Result<bool> {
        let link = self.trial.link;
        self.trial.context.wait_for_user(link)?;
        if !step.is_empty() {
            link.commit(vec![link.event(switch_of(&step.before, &step.before, &step.after))])?;
        }
        self.checkout().merge(step)
    }

    /// Takes a refused `step` out of the checkout again, even if a hook has rewritten its lines since it was `merged`.
    fn unmerge(&self, step: &Change, merged: &Snapshot) -> Result<()> {
        let checkout = self.checkout();
        if checkout.merge(&step.reversed())? {
            return Ok(());
        }
        // The user's earlier edits to these files must stay.
        checkout.take_out(&checkout.repo.split(&change(merged, &checkout.snapshot()?), step, true)?)?;
        checkout.merge(&step.reversed()).map(drop)
    }

    /// Takes the checkout as it is now for the base.
    fn rebase(&mut self) -> Result<()> {
        self.trial.trees.as_mut().expect("there is a site").base = self.checkout().snapshot()?;
        Ok(())
    }
}
