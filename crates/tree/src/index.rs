//! Rewrites the real index of a working tree, under git's own lock.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use crate::error::{At, Result};
use crate::files::{self, Dated, if_present};
use crate::git::Git;
use crate::repo::Place;

/// A lock that stands unchanged for this long was left by a worker that was killed.
const STALE_LOCK: Duration = Duration::from_secs(5);
/// A person may leave a commit's message open for this long.
const LONGEST_COMMIT: Duration = Duration::from_hours(1);

impl Place {
    /// Says whether `git commit -a` is waiting for its editor or a hook. Its lock then holds the new index.
    pub fn is_committing(&self) -> bool {
        let is_young = |lock: fs::Metadata| {
            lock.modified().is_ok_and(|it| it.elapsed().unwrap_or_default() < LONGEST_COMMIT)
        };
        fs::metadata(self.git_dir.join("index.lock")).is_ok_and(|lock| lock.len() > 0 && is_young(lock))
    }

    /// Replaces the index with `start`, after `edit` has run git on it. It changes whole or not at all.
    pub fn replace_index(
        &self,
        start: &Path,
        edit: impl FnOnce(&dyn Fn() -> Git) -> Result<()>,
    ) -> Result<()> {
        let scratch = files::scratch()?;
        let (draft, lock) = (scratch.path().join("index"), self.git_dir.join("index.lock"));
        take(&lock)?;
        let replace = || {
            files::copy_index(start, &draft)?;
            edit(&|| self.git().env("GIT_INDEX_FILE", &draft))?;
            match Dated::read(&draft)? {
                Some(index) => {
                    index.write(&lock).and_then(|_| fs::rename(&lock, self.real_index()).at(&lock))
                }
                None => if_present(fs::remove_file(self.real_index()))
                    .and_then(|_| fs::remove_file(&lock))
                    .at(&lock),
            }
        };
        replace().inspect_err(|_| drop(fs::remove_file(&lock)))
    }
}

fn take(lock: &Path) -> Result<()> {
    let (mut seen, mut since) = (None, Instant::now());
    loop {
        match File::create_new(lock) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            taken => return taken.map(drop).at(lock),
        }
        let stamp = files::stamp(lock);
        if stamp != seen {
            (seen, since) = (stamp, Instant::now());
        } else if since.elapsed() > STALE_LOCK {
            return Ok(());
        }
        thread::sleep(Duration::from_millis(20));
    }
}
