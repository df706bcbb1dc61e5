//! Tells from the traces that git leaves which commands a worker has run.

use std::collections::HashSet;
use std::mem;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::error::Result;
use crate::files;
use crate::git;
use crate::mark::Mark;
use crate::tree::Tree;

impl Tree {
    /// Says whether there has been a reset, a stash or a switch of branch since `mark`.
    pub fn has_jumped(&self, mark: &Mark) -> bool {
        !self.place.jumps(mark.reflog_bytes).is_empty()
    }

    /// Says whether a stash stands that was made in this tree since `mark`.
    pub fn has_stashed(&self, mark: &Mark) -> Result<bool> {
        let second = mark.taken_at.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        Ok(self.has_jumped(mark) && self.has_stash_since(second)?)
    }

    /// Says whether such a stash has taken the untracked file at `path`.
    pub(crate) fn is_stashed(&self, mark: &Mark, path: &Path) -> Result<bool> {
        let name = git::object("refs/stash^3", path);
        Ok(self.has_stashed(mark)? && self.place.git().words("cat-file -e").arg(name).run().is_ok())
    }

    /// Notes the files that git has just checked out, since a later `git add` wipes out that trace.
    pub fn watch_index(&mut self, mark: &Mark) -> Result<()> {
        let stamp = files::stamp(&self.place.real_index());
        if mem::replace(&mut self.watched_index, stamp) == stamp {
            return Ok(());
        }
        let Some(marked) = self.marked_index(mark) else { return Ok(()) };
        let list = |index: &Path| self.place.git().index(index).words("ls-files -z --stage");
        let (now, then) = (list(&self.place.real_index()).arg("--debug").bytes()?, list(&marked).bytes()?);
        let (then, mut fields) = (HashSet::<_>::from_iter(git::fields(&then)), git::fields(&now));
        let mut entry = fields.next();
        // Five lines about each file stand before the next one's entry.
        while let Some((version, about)) = entry.zip(fields.next()) {
            if then.contains(version) && noted(&git::text(about)).is_some_and(|time| time > mark.taken_at) {
                self.checked_out.extend(version.splitn(2, |&byte| byte == b'\t').nth(1).map(git::path));
            }
            entry = about.splitn(6, |&byte| byte == b'\n').nth(5);
        }
        Ok(())
    }

    /// Says whether git has taken a file back to what the index had at `mark`, as `git checkout FILE` does.
    pub fn has_checked_out(&self, mark: &Mark, path: &Path) -> Result<bool> {
        Ok(self.entries(mark, path)?.is_some_and(|entries| self.is_written_anew(mark, path, &entries)))
    }

    /// Says whether any git command, and not an editor, has rewritten a file since `mark`.
    pub(crate) fn git_wrote(&self, mark: &Mark, path: &Path) -> Result<bool> {
        let Some(entries) = self.entries(mark, path)? else { return Ok(false) };
        let is_other = !entries[1].is_empty() && !have_one_version(&entries);
        Ok(self.is_written_anew(mark, path, &entries) || is_other && self.has_jumped(mark))
    }

    fn is_written_anew(&self, mark: &Mark, path: &Path, entries @ [then, now]: &[String; 2]) -> bool {
        // A file's clock is coarser than ours.
        let is_recent = noted(now).is_some_and(|time| time + Duration::from_secs(1) >= mark.taken_at);
        // A stash also checks files out, but it may have been popped since.
        have_one_version(entries) && then != now && is_recent
            || self.checked_out.contains(path) && !self.has_jumped(mark)
    }

    /// Returns what the index said of a file at `mark`, and what it says now.
    fn entries(&self, mark: &Mark, path: &Path) -> Result<Option<[String; 2]>> {
        let Some(marked) = self.marked_index(mark) else { return Ok(None) };
        let entry = |index: &Path| {
            self.place.git().index(index).words("ls-files --stage --debug --").arg(path).text()
        };
        Ok(Some([entry(&marked)?, entry(&self.place.real_index())?]))
    }
}

fn have_one_version([then, now]: &[String; 2]) -> bool {
    then.lines().next() == now.lines().next()
}

/// Git notes the time of a file in the index only while the file has the index's content.
fn noted(entry: &str) -> Option<SystemTime> {
    let (seconds, nanoseconds) = entry.split_once("  mtime: ")?.1.lines().next()?.split_once(':')?;
    Some(UNIX_EPOCH + Duration::new(seconds.parse().ok()?, nanoseconds.parse().ok()?))
}
