//! Notes the user's branch, index and stash list before an attempt.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::SystemTime;

use xxhash_rust::xxh3::xxh3_64;

use crate::error::{At, Result};
use crate::files::{self, Dated};
use crate::head::Head;
use crate::tree::Tree;

/// How many saved indexes and stash lists a tree keeps. An older mark still restores the branch.
const SAVED_FILES: usize = 32;

/// A tree's branch, HEAD, index and stash list at one time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mark {
    pub(crate) head: Head,
    /// The hashes that name the saved copies. There is none of what did not exist.
    pub(crate) index: Option<u64>,
    pub(crate) stashes: Option<u64>,
    pub(crate) reflog_bytes: u64,
    pub(crate) taken_at: SystemTime,
}

impl Tree {
    /// Returns HEAD's commit at `mark`, if it had one, and its commit now, unless they are the same.
    pub fn commits_since(&self, mark: &Mark) -> Result<Option<(Option<String>, String)>> {
        let now = self.place.head()?.commit.filter(|now| Some(now) != mark.head.commit.as_ref());
        Ok(now.map(|now| (mark.head.commit.clone(), now)))
    }

    /// Notes the branch, HEAD, index and stash list.
    pub fn mark(&mut self) -> Result<Mark> {
        let now = SystemTime::now();
        self.watched_index = files::stamp(&self.place.real_index());
        self.checked_out.clear();
        let stashes = Some(self.stash_list()?).filter(|list| !list.is_empty());
        Ok(Mark {
            head: self.place.head()?,
            index: Dated::read(&self.place.real_index())?.map(|index| self.save(&index)).transpose()?,
            stashes: stashes
                .map(|list| self.save(&Dated { bytes: list.into(), modified: now }))
                .transpose()?,
            reflog_bytes: self.place.reflog_bytes(),
            taken_at: now,
        })
    }

    /// Returns the path of the marked index, unless it was pruned. If there was no index, nothing is there.
    pub(crate) fn marked_index(&self, mark: &Mark) -> Option<PathBuf> {
        Some(self.saved(mark.index.unwrap_or(0))).filter(|saved| mark.index.is_none() || saved.exists())
    }

    pub(crate) fn saved(&self, hash: u64) -> PathBuf {
        self.place.git_dir.join(format!("unstall/marks/{hash:x}"))
    }

    pub(crate) fn save(&self, content: &Dated) -> Result<u64> {
        let hash = xxh3_64(&content.bytes);
        let file = self.saved(hash);
        // Setting the time renews the time of change, which pruning goes by.
        if fs::File::open(&file).and_then(|file| file.set_modified(content.modified)).is_ok() {
            return Ok(hash);
        }
        let (folder, draft) = (file.with_file_name(""), self.own_index().with_file_name("mark"));
        fs::create_dir_all(&folder).at(&folder)?;
        content.write(&draft)?.sync_all().and_then(|()| fs::rename(&draft, &file)).at(&file)?;

        let dated =
            |entry: fs::DirEntry| entry.metadata().ok().map(|it| (it.ctime(), it.ctime_nsec(), entry.path()));
        let mut all: Vec<_> = fs::read_dir(&folder).at(&folder)?.flatten().filter_map(dated).collect();
        all.sort();
        for (.., old) in all.iter().rev().skip(SAVED_FILES) {
            let _ = fs::remove_file(old);
        }
        Ok(hash)
    }
}
