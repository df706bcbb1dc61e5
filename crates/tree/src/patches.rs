//! Turns changes into patches.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout};

use crate::change::Change;
use crate::error::Result;
use crate::repo::Repo;

const PATCH: &str = "diff-tree -p -M --binary --no-ext-diff --no-textconv";
/// Git echoes a line that names no object, and no patch has this one.
const END: &str = ": end\n";

impl Repo {
    /// Returns `change` as a patch that `git apply` takes at the root of the tree.
    pub fn patch(&self, change: &Change) -> Result<Vec<u8>> {
        self.git().words(PATCH).args([&change.before, &change.after]).arg("--").bytes()
    }

    /// Returns a source of many patches, since starting git takes far longer than writing one.
    pub fn patches(self) -> Patches {
        Patches { repo: self, git: None }
    }
}

/// Asks one git for patch after patch.
pub struct Patches {
    repo: Repo,
    git: Option<(Child, BufReader<ChildStdout>)>,
}

impl Patches {
    /// Returns what [`Repo::patch`] would, if git still has all of `change`.
    pub fn of(&mut self, change: &Change) -> Option<Vec<u8>> {
        let trees = format!("{} {}\n", change.before, change.after);
        let Some(answer) = self.ask(&trees) else {
            // Git dies of a missing file, so the next change needs another.
            self.end();
            return None;
        };
        Some(answer.strip_prefix(trees.as_bytes())?.into())
    }

    fn ask(&mut self, trees: &str) -> Option<Vec<u8>> {
        if self.git.is_none() {
            let mut git = self.repo.git().words(PATCH).arg("--stdin").start().ok()?;
            self.git = git.stdout.take().map(|output| (git, BufReader::new(output)));
        }
        let (git, output) = self.git.as_mut()?;
        git.stdin.as_mut()?.write_all([trees, END].concat().as_bytes()).ok()?;
        let mut answer = Vec::new();
        loop {
            let start = answer.len();
            output.read_until(b'\n', &mut answer).ok().filter(|bytes| *bytes > 0)?;
            if answer[start..] == *END.as_bytes() {
                answer.truncate(start);
                return Some(answer);
            }
        }
    }

    fn end(&mut self) {
        if let Some((mut git, output)) = self.git.take() {
            drop(output);
            let _ = git.wait();
        }
    }
}

impl Drop for Patches {
    fn drop(&mut self) {
        self.end();
    }
}
