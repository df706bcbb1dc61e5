//! Keeps work under `refs/unstall/`, out of reach of garbage collection.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::PoisonError;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::change::{Change, Delta};
use crate::error::Result;
use crate::files;
use crate::git;
use crate::mark::Mark;
use crate::repo::Repo;

const REFS: &str = "refs/unstall/";
/// The folder of the changes that have landed.
pub const LANDED: &str = "landed";

impl Repo {
    /// Points `refs/unstall/NAME` at a commit of the change. It is on the disk when this returns.
    pub fn keep(&self, name: &str, change: &Change, message: &str) -> Result<()> {
        let before = self.commit_tree(&change.before, None, "The tree before the change")?;
        self.keep_commit(name, &self.commit_tree(&change.after, Some(&before), message)?)
    }

    /// Keeps the content of a file that no snapshot has, as the file `kept` under a ref in `folder`.
    pub fn keep_bytes(&self, folder: &str, bytes: &[u8], message: &str) -> Result<()> {
        let blob = self.git().words("hash-object -w --stdin").input(bytes).text()?;
        let tree = self.git().words("mktree").input(format!("100644 blob {blob}\tkept\n")).text()?;
        self.keep_commit(&format!("{folder}/{blob:.12}"), &self.commit_tree(&tree.parse()?, None, message)?)
    }

    /// Returns the content of `file`, from the root, in the commit that HEAD was at `mark`.
    pub fn committed(&self, mark: &Mark, file: &Path) -> Option<Vec<u8>> {
        self.git().words("cat-file --filters").arg(git::object(mark.head.commit.as_ref()?, file)).bytes().ok()
    }

    /// Lists the names, as [`Repo::keep`] takes them, with their commits' times.
    pub fn kept(&self) -> Result<Vec<(String, SystemTime)>> {
        let list =
            self.git().words("for-each-ref --format=%(refname):%(creatordate:unix)").arg(REFS).text()?;
        let read = |line: &str| {
            let (name, seconds) = line.strip_prefix(REFS)?.split_once(':')?;
            Some((name.to_owned(), UNIX_EPOCH + Duration::from_secs(seconds.parse().ok()?)))
        };
        Ok(list.lines().filter_map(read).collect())
    }

    /// Returns what the changes that are kept in `folder` do to their files.
    pub(crate) fn kept_deltas(&self, folder: &str) -> Result<Vec<Delta>> {
        let commits = self.git().words("rev-list --no-walk").arg(format!("--glob={REFS}{folder}")).bytes()?;
        let diff = self.git().words("diff-tree --stdin --no-commit-id -r -z --raw --no-renames");
        Delta::parse(&diff.input(commits).bytes()?)
    }

    /// Deletes the refs of these names, where they exist.
    pub fn forget(&self, names: &[String]) -> Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        let orders: BTreeSet<_> = names.iter().map(|name| format!("delete {REFS}{name}\0\0")).collect();
        self.git().words("update-ref --no-deref -z --stdin").input(String::from_iter(orders)).run()
    }

    pub(crate) fn keep_commit(&self, name: &str, commit: &str) -> Result<()> {
        self.sync_objects(commit)?;
        let name = format!("{REFS}{name}");
        let update = self.git().set("core.fsync=reference").set("core.filesRefLockTimeout=5000");
        update.words("update-ref --no-deref").args([&name, commit]).run()?;
        files::parents(name.as_ref())
            .try_for_each(|folder| files::sync(&self.checkout.common_dir.join(folder)))
    }

    /// Git does not flush loose objects, and flushing in each snapshot would make them all slow.
    fn sync_objects(&self, commit: &str) -> Result<()> {
        let list = self
            .git()
            .words("rev-list --objects --no-object-names --missing=allow-promisor --ignore-missing");
        let list = list.arg(commit).words("--not HEAD HEAD^{tree} --").text()?;
        let objects = self.checkout.common_dir.join("objects");
        let mut synced = self.synced.lock().unwrap_or_else(PoisonError::into_inner);
        let new: Vec<_> = list.lines().filter(|id| !synced.contains(*id)).collect();
        let mut folders = BTreeSet::from([objects.clone()]);
        for (folder, file) in new.iter().filter_map(|id| id.split_at_checked(2)) {
            files::sync(&objects.join(folder).join(file))?;
            folders.insert(objects.join(folder));
        }
        folders.iter().try_for_each(|folder| files::sync(folder))?;
        synced.extend(new.into_iter().map(str::to_owned));
        Ok(())
    }
}
