//! Undoes what a worker did to the branch, the index and the stash list.

use std::collections::HashSet;
use std::fs;

use xxhash_rust::xxh3::xxh3_64;

use crate::change::is_id;
use crate::error::Result;
use crate::files::Dated;
use crate::head::Head;
use crate::mark::Mark;
use crate::stash::Stash;
use crate::tree::Tree;

impl Tree {
    /// Returns to the branch, index and stash list of `mark`, and touches no working file.
    ///
    /// With `keep_commits`, commits that descend from the mark stay, on the marked branch. Otherwise
    /// only those that were pushed do. Commits that are dropped go under `refs/unstall/dropped/`.
    pub fn go_back(&mut self, mark: &Mark, keep_commits: bool) -> Result<()> {
        let was_interrupted = self.place.operation().is_some();
        self.place.quit_operations()?;
        let head = self.place.head()?;
        let commit = if head == mark.head {
            head.commit
        } else {
            // The HEAD of an unfinished rebase has only some of the commits, and another branch may have older ones.
            let is_own = !was_interrupted
                && self
                    .place
                    .arrival(mark.reflog_bytes, &head)
                    .is_none_or(|(commit, is_workers)| is_workers || Some(commit) == mark.head.commit);
            self.return_to_branch(&mark.head, &head, keep_commits, keep_commits && is_own)?
        };
        self.restore_index(mark, commit.as_ref())?;
        match mark.stashes.map(|hash| fs::read_to_string(self.saved(hash))) {
            Some(Err(_)) => Ok(()),
            list => self.restore_stashes(&Stash::parse(&list.and_then(Result::ok).unwrap_or_default())),
        }
    }

    /// Takes the branch from `after` back to `before`, as [`Tree::commits_since`] gave them, unless it has moved on.
    ///
    /// Commits that were pushed stay. So do the stash, and the index but for the files of the others.
    pub fn take_back(&mut self, before: Option<&str>, after: &str) -> Result<()> {
        let now = self.mark()?;
        if now.head.commit.as_deref() != Some(after) || !before.is_none_or(is_id) {
            return Ok(());
        }
        let start = Head { commit: before.map(Into::into), ..now.head.clone() };
        let commit = self.return_to_branch(&start, &now.head, false, false)?;
        self.restore_index(&now, commit.as_ref())
    }

    /// Returns the commit that the marked branch is left at.
    fn return_to_branch(
        &self,
        marked: &Head,
        head: &Head,
        keeps_branch: bool,
        keeps_head: bool,
    ) -> Result<Option<String>> {
        let tip = match &marked.branch {
            Some(branch) if marked.branch != head.branch => self.place.resolve(branch)?,
            _ => head.commit.clone(),
        };
        let mut target = marked.commit.clone();
        let pushed =
            tip.as_ref().map(|tip| self.last_pushed(tip, marked.commit.as_ref())).transpose()?.flatten();
        let later =
            [pushed, tip.clone().filter(|_| keeps_branch), head.commit.clone().filter(|_| keeps_head)];
        for commit in later.into_iter().flatten() {
            if self.place.descends(&commit, target.as_ref())? {
                target = Some(commit);
            }
        }
        let loose_head = head.commit.as_ref().filter(|_| head.branch.is_none());
        for commit in tip.iter().chain(loose_head) {
            self.keep_unless_reached(commit, target.as_ref())?;
        }

        let git = |words| self.place.git().words(words).args(["-m", "unstall: going back"]);
        let name = marked.branch.as_deref().unwrap_or("HEAD".as_ref());
        match &target {
            Some(commit) => git("update-ref --no-deref").arg(name).arg(commit).run()?,
            None if tip.is_some() => git("update-ref -d").arg(name).run()?,
            None => {}
        }
        if marked.branch.is_some() && marked.branch != head.branch {
            git("symbolic-ref").arg("HEAD").arg(name).run()?;
        }
        Ok(target)
    }

    /// Keeps `commit` under a ref, unless it is in the history of `head`.
    pub(crate) fn keep_unless_reached(&self, commit: &String, head: Option<&String>) -> Result<()> {
        if head.map_or(Ok(false), |head| self.place.descends(head, Some(commit)))? {
            return Ok(());
        }
        self.repo.keep_commit(&format!("dropped/{commit}"), commit)
    }

    /// Returns the newest commit of `tip`, after `since`, that a remote has.
    fn last_pushed(&self, tip: &str, since: Option<&String>) -> Result<Option<String>> {
        let list = |more: &[&str]| {
            let list = self.place.git().words("rev-list --topo-order").args([tip, "--not"]).args(since);
            list.args(more).arg("--").text()
        };
        let (all, unpushed) = (list(&["--first-parent"])?, list(&["--remotes"])?);
        let unpushed: HashSet<_> = unpushed.lines().collect();
        Ok(all.lines().find(|commit| !unpushed.contains(commit)).map(str::to_owned))
    }

    /// Restores the marked index. What was committed since, up to `commit`, is as that commit has it.
    fn restore_index(&self, mark: &Mark, commit: Option<&String>) -> Result<()> {
        let present = Dated::read(&self.place.real_index())?.map(|index| xxh3_64(&index.bytes));
        if present == mark.index && commit == mark.head.commit.as_ref() {
            return Ok(());
        }
        let Some(saved) = self.marked_index(mark) else { return Ok(()) };
        let committed =
            self.repo.diff(&self.place.tree_of(mark.head.commit.as_ref()), &self.place.tree_of(commit))?;
        self.place.replace_index(&saved, |git| {
            if committed.is_empty() { Ok(()) } else { self.repo.stage(git(), &committed) }
        })
    }
}
