//! Finds the claims whose work is not in the tree, though they have a change and the checks pass.

use std::path::PathBuf;

use unstall_tree::{Change, Fate, Snapshot};

use super::sorting::Landing;
use crate::checks::Scope;
use crate::error::Result;
use crate::pieces::Piece;
use crate::removals::Removals;
use crate::shares::edited_lines;
use crate::site::{change, change_of, listed};

impl Landing<'_, '_> {
    /// Says whether the checks may pass for a task that is not done, so that only a change shows its work.
    pub(super) fn needs_change(&self) -> bool {
        let context = self.trial.context;
        let is_agent = context.options.workers.iter().any(|worker| worker.agent.is_some());
        context.has_ticks && (self.trial.checks.scope == Scope::Shared || is_agent)
    }

    /// Says whether later changes have taken all of a piece's `step` out of the `green` tree, with no task to call for it.
    pub(super) fn is_undone(&self, piece: &Piece, step: &Change, green: &Snapshot) -> Result<bool> {
        let repo = &self.site().repo;
        if step.after == *green || !repo.lacks(green, step)? {
            return Ok(false);
        }
        let mut lost = repo.losses(step, &change(&step.after, green))?;
        for later in
            self.pieces.iter().skip_while(|it| it.records != piece.records).skip(1).filter(|it| it.is_claimed)
        {
            let Some(made) = later.edits().filter(|_| !lost.is_empty()) else { continue };
            let (words, is_related) = {
                let backlog = self.trial.context.backlog();
                let words = Removals::of_records(&backlog.queue, &later.records);
                let is_related = piece.records.iter().any(|it| words.may_undo(backlog.title(it)));
                (words, is_related)
            };
            for (file, _) in repo.losses(step, made)? {
                lost.retain(|(it, _)| *it != file || !(is_related || words.removes(&file)));
            }
        }
        Ok(!lost.is_empty())
    }

    /// Says what of a claim's work may be missing from the `green` tree.
    pub(super) fn suspicion(&self, piece: &Piece, green: &Snapshot) -> Result<Option<String>> {
        let erased = if self.needs_change() { self.erased(piece, green)? } else { Vec::new() };
        if !erased.is_empty() {
            return Ok(Some(format!("its work in {} was wiped out after the tick", listed(&erased))));
        }
        Ok(self.submissions[piece.owner].overruling(piece).cloned())
    }

    /// Says whether a lone claim's change is the work of a task that the worker passed over, as when it ticks the wrong box.
    pub(super) fn is_misplaced(&self, piece: &Piece, step: &Change) -> Result<bool> {
        let submission = &self.submissions[piece.owner];
        let ([record], known) = (&piece.records[..], &submission.known) else { return Ok(false) };
        let earlier = known.batch.iter().take_while(|it| *it != record);
        let passed_over = Vec::from_iter(earlier.filter(|it| !known.tries.contains_key(*it)));
        // A worker that says it is blocked has given its reason for that.
        if passed_over.is_empty()
            || submission.attempt.as_ref().is_some_and(|it| it.report.asks().next().is_some())
        {
            return Ok(false);
        }
        let (topics, patch) = (submission.topics(self.trial.context), self.site().repo.patch(step)?);
        let patch = String::from_utf8_lossy(&patch);
        let named = topics.named_in(&edited_lines(&patch));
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
            let traces = submission.attempt.as_ref().and_then(|it| it.traces.as_ref());
            let is_checked_out = traces.is_some_and(|it| it.checked_out.contains(file));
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
}
