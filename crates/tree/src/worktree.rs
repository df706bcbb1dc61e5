//! Adds, finds again and removes the linked worktrees that jobs run in.

use std::fs::{self, File};
use std::path::Path;

use crate::error::{At, Result, TreeError};
use crate::files;
use crate::repo::{Place, Repo};
use crate::tree::Tree;

impl Tree {
    /// Finds again, repairs or adds a detached worktree at `path`. Also returns whether it is new.
    ///
    /// A new one has the files of the checkout's HEAD. A switch to a snapshot of the checkout brings
    /// the rest, with the files of its submodules.
    pub fn worktree(repo: &Repo, path: &Path) -> Result<(Self, bool)> {
        fs::create_dir_all(path).at(path)?;
        let path = path.canonicalize().at(path)?;
        let is_new = fs::read_dir(&path).at(&path)?.flatten().all(|entry| entry.file_name() == ".git");
        let place = register(repo, &path)?;
        // A worktree has no index until its files are all there.
        let is_whole = place.real_index().exists();
        if !is_whole {
            files::if_present(fs::remove_file(place.git_dir.join("index.lock"))).at(&place.git_dir)?;
            place.git().words(if is_new { "reset -q --hard" } else { "reset -q" }).run()?;
        }
        let tree = Self::at(repo, place, true)?;
        if !is_whole {
            tree.take_time_of_reset()?;
        }
        fs::create_dir_all(tree.folder()).at(tree.folder())?;
        Ok((tree, !is_whole))
    }

    /// Detaches a worktree's HEAD at the checkout's, and resets its real index. It touches no file.
    ///
    /// Commits that are left behind go under `refs/unstall/dropped/`.
    pub fn follow(&mut self) -> Result<()> {
        let target = self.let_go()?;
        let head = self.place.head()?;
        if head.branch.is_some() || head.commit.as_ref() != Some(&target) {
            self.place.git().words("update-ref --no-deref HEAD").arg(&target).run()?;
        }
        self.place.replace_index(&self.place.real_index(), |git| {
            git().words("read-tree --reset").arg(&target).run()
        })
    }

    /// Deletes a worktree with all of its files, so keep any work in them first. Its commits stay under a ref.
    pub fn remove(self) -> Result<()> {
        self.let_go()?;
        let (repo, root) = (self.repo.clone(), self.root().to_owned());
        drop(self);
        let _alone = lock(&repo)?;
        repo.git().words("worktree remove --force --force").arg(root).run()
    }

    /// Puts under refs what only this worktree holds on to. Returns the checkout's commit.
    fn let_go(&self) -> Result<String> {
        if !self.is_worktree {
            return Err(TreeError::invalid(self.root().display(), "a worktree of ours"));
        }
        self.place.quit_operations()?;
        let target = start_commit(&self.repo)?;
        if let Some(commit) = self.place.head()?.commit.filter(|commit| *commit != target) {
            let refs = self.repo.git().words("for-each-ref --count=1 --contains").arg(&commit).text()?;
            if refs.is_empty() {
                self.keep_unless_reached(&commit, Some(&target))?;
            }
        }
        self.restore_stashes(&[])?;
        Ok(target)
    }
}

/// Git reads every worktree's files while it adds or removes one, and fails on one that is half made.
fn lock(repo: &Repo) -> Result<File> {
    files::lock(&repo.checkout.common_dir.join("unstall/worktrees.lock"))
}

/// Returns the checkout's commit. An unborn branch has none, so one empty commit stands for it.
fn start_commit(repo: &Repo) -> Result<String> {
    if let Some(commit) = repo.checkout.head()?.commit {
        return Ok(commit);
    }
    let who = "Unstall <unstall@localhost> 0 +0000";
    let tree = repo.git().words("hash-object -t tree -w --stdin").text()?;
    let commit = format!("tree {tree}\nauthor {who}\ncommitter {who}\n\nAn empty start\n");
    repo.git().words("hash-object -t commit -w --stdin").input(commit).text()
}

/// Makes `path` a linked worktree of `repo`, and leaves the files in it alone.
fn register(repo: &Repo, path: &Path) -> Result<Place> {
    let _alone = lock(repo)?;
    let link = path.join(".git");
    let refuse = || TreeError::invalid(path.display(), "empty, or a worktree of this repository");
    let find = || Place::find(path).ok().filter(|place| place.root == path);
    let add = |at: &Path| {
        let add = repo.git().words("worktree add -q --force --force --detach --no-checkout");
        add.arg(at).arg(start_commit(repo)?).run()
    };
    let repair = || repo.git().words("worktree repair").arg(path).accepting(|_| true);

    if !files::has_content(path) {
        add(path)?;
    } else if find().is_none() {
        repair()?;
        if find().is_none() {
            if !link.is_file() {
                return Err(refuse());
            }
            // Git has forgotten it, and adds a worktree only in an empty folder.
            let spare = files::scratch()?;
            add(spare.path())?;
            fs::copy(spare.path().join(".git"), &link).at(&link)?;
            drop(spare);
            repair()?;
        }
    }
    let is_ours = |place: &Place| {
        place.common_dir == repo.checkout.common_dir
            && place.git_dir != place.common_dir
            && path != repo.checkout.root
    };
    find().filter(is_ours).ok_or_else(refuse)
}
