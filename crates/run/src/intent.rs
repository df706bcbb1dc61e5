//! Tells the earlier work that an attempt's tasks meant to take out from what its worker undid by mistake.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use unstall_events::Record;
use unstall_tree::{Change, ChangeKind, Fate, Mark, PathChange, Snapshot};

use crate::context::Context;
use crate::error::Result;
use crate::removals::Removals;
use crate::site::{Site, change, change_of, listed};

/// What the claims of one attempt have called for so far.
pub struct Intent<'a> {
    context: &'a Context<'a>,
    site: &'a Site,
    batch: &'a [Record],
    landed: &'a [Change],
    /// The records of the latest claim. A worker may tick first, and remove afterwards.
    latest: Vec<Record>,
    /// The files in which earlier work is meant to go.
    removed: HashSet<PathBuf>,
    /// The claims for which landed lines were taken out by hand, and so perhaps on purpose, with what came of that.
    pub overruled: HashMap<Record, String>,
}

/// One snapshot of an attempt, at a claim or at its end.
pub struct Moment<'a> {
    pub mark: &'a Mark,
    /// The tree before the attempt.
    pub before: &'a Snapshot,
    pub claimed: &'a [Record],
    /// The tree as it is.
    pub real: &'a Snapshot,
    /// The same with what had been put back by the last snapshot.
    pub half_mended: &'a Snapshot,
    /// The files that were gone by then.
    pub missing: &'a [PathBuf],
    /// The worker has edited something since.
    pub has_edits: bool,
}

impl<'a> Intent<'a> {
    pub fn new(context: &'a Context<'a>, site: &'a Site, batch: &'a [Record], landed: &'a [Change]) -> Self {
        Self {
            context,
            site,
            batch,
            landed,
            latest: Vec::new(),
            removed: HashSet::new(),
            overruled: HashMap::new(),
        }
    }

    /// Returns the `mended` tree without what is meant to go, and says if the claim may have needed more to go.
    pub fn judge(&mut self, moment: &Moment<'_>, mended: Snapshot) -> Result<(Snapshot, Option<String>)> {
        if !moment.claimed.is_empty() {
            self.latest = moment.claimed.into();
        }
        if *moment.real == mended {
            return Ok((mended, None));
        }
        let (repo, all, words) = (&self.site.repo, change(moment.real, &mended), self.words(&self.latest));
        let (has_jumped, has_stashed, has_switched) = {
            let (tree, mark) = (&self.site.lock().tree, moment.mark);
            (tree.has_jumped(mark), tree.has_stashed(mark)?, tree.checkouts_since(mark) > 0)
        };
        let own = if has_jumped { HashSet::new() } else { self.own_files(moment.before)? };
        let is_meant = |it: &PathChange| match it.kind {
            // Work that was done without the file, such as a rename, has none of its text.
            ChangeKind::Added if has_stashed || moment.has_edits && moment.missing.contains(&it.path) => {
                false
            }
            ChangeKind::Added => words.removes(&it.path),
            _ => own.contains(&it.path),
        };
        self.removed.extend(repo.paths(&all)?.into_iter().filter(is_meant).map(|it| it.path));
        let mending = repo.without(&all, &self.removed)?;

        let new = repo.without(&change(moment.half_mended, &mended), &self.removed)?;
        let by_hand = |landed| match new.is_empty() || has_jumped {
            true => Ok(Vec::new()),
            false => {
                self.site.lock().tree.edited_by_hand(moment.mark, [moment.before, moment.real], &new, landed)
            }
        };
        let mut doubted: Vec<_> = match words.has_verb() && !has_stashed && !has_switched {
            true => repo.files(&new)?,
            // A new file may have gone with a narrow `git clean`, so its task gets a second conversation first.
            false => {
                by_hand(self.landed)?.into_iter().filter(|it| repo.file(moment.real, it).is_some()).collect()
            }
        };
        // A worker may do several tasks before it ticks the first.
        let (of_batch, of_claim) = (self.words(self.batch), self.words(moment.claimed));
        doubted.retain(|file| !of_batch.removes(file) || words.removes(file));
        if doubted.is_empty() {
            doubted = repo.added(&mending)?;
            doubted.retain(|file| of_claim.mentions(file) || of_claim.removes(file));
        }
        if doubted.is_empty() {
            let files = by_hand(&[])?;
            let claims = self.latest.iter().filter(|_| !files.is_empty());
            self.overruled.extend(claims.map(|record| (record.clone(), put_back(&files))));
        }
        Ok((mending.after, (!doubted.is_empty()).then(|| put_back(&doubted))))
    }

    /// Brings a `parked` change back onto `tree`. Returns what it does to the files in which it cannot come, too.
    ///
    /// It may have wiped out work of its own attempt, which has landed since.
    pub fn restore(&self, parked: &Change, tree: &Snapshot) -> Result<(Snapshot, Option<Change>)> {
        let (repo, mut erased) = (&self.site.repo, HashSet::new());
        let (restored, conflicts) = repo.apply_partly(parked, tree)?;
        let whole = change(tree, &restored);
        if !self.words(self.batch).has_verb() {
            for landed in self.landed {
                let losses = repo.losses(landed, &whole)?.into_iter();
                erased.extend(losses.filter(|(_, fate)| *fate >= Fate::Replaced).map(|(file, _)| file));
            }
        }
        if erased.is_empty() {
            return Ok((restored, conflicts));
        }
        let harmless = repo.without(&whole, &erased)?;
        Ok((harmless.after.clone(), Some(repo.split(parked, &harmless, false)?)))
    }

    /// Returns the files that held nothing newer than the batch's own landed changes `before` the attempt.
    fn own_files(&self, before: &Snapshot) -> Result<HashSet<PathBuf>> {
        let (repo, mut own) = (&self.site.repo, HashSet::new());
        for record in self.batch {
            let landed = self
                .context
                .ask(|it| Ok(it.record_named(record)?.and_then(|it| it.task().landed.clone())))?;
            if let Some(landed) = landed.and_then(|it| change_of(&it).ok()).filter(|it| repo.has(it)) {
                let untouched = repo.split(&landed, &change(&landed.after, before), false)?;
                own.extend(repo.files(&untouched)?);
            }
        }
        Ok(own)
    }

    fn words(&self, records: &[Record]) -> Removals {
        Removals::of_records(&self.context.backlog().queue, records)
    }
}

/// Accepting the task does not take the work out again, so this says who must.
fn put_back(files: &[PathBuf]) -> String {
    format!(
        "it took earlier work out of {}, and that has been put back: if it is to go, take it out yourself",
        listed(files)
    )
}
