//! Follows a worker or a person to another branch.

use crate::change::Change;
use crate::error::Result;
use crate::files::{self, Dated};
use crate::head::Head;
use crate::mark::Mark;
use crate::tree::Tree;

impl Tree {
    /// Says what a person must do before this tree can take an edit or a commit, if anything.
    ///
    /// They may have gone to another branch, as long as it has all the commits of the last.
    pub fn awaited(&mut self) -> Result<Option<String>> {
        if let Some(work) =
            self.place.operation().or_else(|| self.place.is_committing().then_some("a commit"))
        {
            return Ok(Some(format!("you finish or abort {work} in the checkout")));
        }
        let head = self.place.head()?;
        if let Some(home) = self.home.as_ref().filter(|home| home.branch != head.branch)
            && let Some(name) = home.branch_name()
            && !head.commit.as_ref().map_or(Ok(false), |it| self.place.descends(it, home.commit.as_ref()))?
        {
            return Ok(Some(format!("the checkout is back on {name}")));
        }
        self.home = Some(head);
        Ok(None)
    }

    /// Returns the name of the branch that HEAD is on, if that is not the one of `mark`.
    pub fn other_branch(&self, mark: &Mark) -> Result<Option<String>> {
        let head = self.place.head()?;
        Ok(head.branch_name().filter(|_| head.branch != mark.head.branch))
    }

    /// Counts the times that HEAD has gone to a branch or a commit since `mark`.
    pub fn checkouts_since(&self, mark: &Mark) -> usize {
        self.place.moves(mark.reflog_bytes).iter().filter(|(_, how)| how.starts_with("checkout:")).count()
    }

    /// Returns `mark` as it would be on the branch that HEAD is on, and what that branch had beyond it.
    ///
    /// A branch that lacks some of the marked commits has none, since finished work may be missing there.
    pub fn mark_on_branch(&self, mark: &Mark) -> Result<Option<(Mark, Change)>> {
        let head = self.place.head()?;
        let Some(((arrival, is_workers), index)) =
            self.place.arrival(mark.reflog_bytes, &head).zip(self.marked_index(mark))
        else {
            return Ok(None);
        };
        if is_workers || !self.place.descends(&arrival, mark.head.commit.as_ref())? {
            return Ok(None);
        }
        let head = Head { commit: Some(arrival), ..head };
        let [before, after] = [&mark.head, &head].map(|it| self.place.tree_of(it.commit.as_ref()));
        let (mut deltas, mut moved) = (self.repo.diff(&before, &after)?, Mark { head, ..mark.clone() });
        if !deltas.is_empty() {
            let scratch = files::scratch()?;
            let draft = scratch.path().join("index");
            files::copy_index(&index, &draft)?;
            self.repo.stage(self.place.git().env("GIT_INDEX_FILE", &draft), &deltas)?;
            moved.index = Dated::read(&draft)?.map(|index| self.save(&index)).transpose()?;
        }
        deltas.retain(|delta| !self.left_out.has(&delta.path));
        let before = self.repo.edit(&after, &Vec::from_iter(deltas.iter().map(|delta| delta.reversed())))?;
        let after = self.repo.edit(&before, &deltas)?;
        Ok(Some((moved, Change { before, after })))
    }
}
