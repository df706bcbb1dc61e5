//! Tells from the traces that git leaves which commands a worker has run.

use std::path::Path;
use std::time::UNIX_EPOCH;

use crate::error::Result;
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
        Ok(self.has_jumped(mark) && self.has_stash_since(second(mark))?)
    }

    /// Says whether such a stash has taken the untracked file at `path`.
    pub(crate) fn is_stashed(&self, mark: &Mark, path: &Path) -> Result<bool> {
        let name = git::object("refs/stash^3", path);
        Ok(self.has_stashed(mark)? && self.place.git().words("cat-file -e").arg(name).run().is_ok())
    }

    /// Says whether git has taken a file back to what the index had at `mark`, as `git checkout FILE` does.
    pub fn has_checked_out(&self, mark: &Mark, path: &Path) -> Result<bool> {
        Ok(self.entries(mark, path)?.is_some_and(|entries| is_written_anew(mark, &entries)))
    }

    /// Says whether any git command, and not an editor, has rewritten a file since `mark`.
    pub(crate) fn git_wrote(&self, mark: &Mark, path: &Path) -> Result<bool> {
        let Some(entries) = self.entries(mark, path)? else { return Ok(false) };
        let is_other = !entries[1].is_empty() && !have_one_version(&entries);
        Ok(is_written_anew(mark, &entries) || is_other && self.has_jumped(mark))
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

fn second(mark: &Mark) -> u64 {
    mark.taken_at.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

fn have_one_version([then, now]: &[String; 2]) -> bool {
    then.lines().next() == now.lines().next()
}

/// Git notes the time of a file in the index only while the file has the index's content.
fn is_written_anew(mark: &Mark, entries @ [then, now]: &[String; 2]) -> bool {
    let noted = now.rsplit_once("mtime: ").and_then(|(_, time)| time.split(':').next()?.parse::<u64>().ok());
    // A file's clock is coarser than ours.
    have_one_version(entries) && then != now && noted.is_some_and(|noted| noted + 1 >= second(mark))
}
