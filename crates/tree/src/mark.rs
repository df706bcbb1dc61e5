//! Notes the user's branch, index and stash list before an attempt.

use std::ffi::OsString;
use std::fmt;
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use xxhash_rust::xxh3::xxh3_64;

use crate::change::is_id;
use crate::error::{At, Result, TreeError};
use crate::files::Dated;
use crate::head::Head;
use crate::tree::Tree;

/// How many saved indexes and stash lists a tree keeps. An older mark still restores the branch.
const SAVED_FILES: usize = 32;
const NONE: &str = "-";

/// A tree's branch, HEAD, index and stash list at one time. It is written as one short line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mark {
    pub(crate) head: Head,
    /// The hashes that name the saved copies. There is none of what did not exist.
    pub(crate) index: Option<u64>,
    pub(crate) stashes: Option<u64>,
    pub(crate) reflog_bytes: u64,
    taken_at_us: u64,
}

impl Mark {
    pub(crate) fn taken_at(&self) -> SystemTime {
        UNIX_EPOCH + Duration::from_micros(self.taken_at_us)
    }
}

impl fmt::Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hash = |hash: Option<u64>| hash.map_or(NONE.into(), |hash| format!("{hash:x}"));
        let commit = self.head.commit.as_deref().unwrap_or(NONE);
        write!(
            f,
            "{commit} {} {} {} {} ",
            hash(self.index),
            hash(self.stashes),
            self.reflog_bytes,
            self.taken_at_us
        )?;
        // No branch's name has a backslash, so one can stand before the hexadecimal of any other byte.
        self.head.branch.as_ref().map_or(NONE.as_bytes(), |name| name.as_bytes()).iter().try_for_each(
            |&byte| {
                if byte.is_ascii_graphic() {
                    write!(f, "{}", byte as char)
                } else {
                    write!(f, "\\{byte:02x}")
                }
            },
        )
    }
}

impl FromStr for Mark {
    type Err = TreeError;

    fn from_str(text: &str) -> Result<Self> {
        fn optional<T>(word: &str, read: impl Fn(&str) -> Option<T>) -> Option<Option<T>> {
            if word == NONE { Some(None) } else { read(word).map(Some) }
        }
        let name = |word: &str| {
            let mut parts = word.split('\\');
            let mut name = parts.next().filter(|start| start.starts_with("refs/"))?.as_bytes().to_vec();
            for part in parts {
                let (byte, rest) = part.split_at_checked(2)?;
                name.push(u8::from_str_radix(byte, 16).ok()?);
                name.extend(rest.bytes());
            }
            Some(OsString::from_vec(name))
        };
        let read = || {
            let [commit, index, stashes, reflog, taken, branch] = text.split(' ').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let hash = |word: &str| u64::from_str_radix(word, 16).ok();
            let commit = optional(commit, |id| is_id(id).then(|| id.to_owned()))?;
            Some(Self {
                head: Head { branch: optional(branch, name)?, commit },
                index: optional(index, hash)?,
                stashes: optional(stashes, hash)?,
                reflog_bytes: reflog.parse().ok()?,
                taken_at_us: taken.parse().ok()?,
            })
        };
        read().ok_or_else(|| TreeError::invalid(text, "a mark"))
    }
}

impl Tree {
    /// Says whether HEAD is at another commit than it was at `mark`.
    pub fn has_commits_since(&self, mark: &Mark) -> Result<bool> {
        Ok(self.place.head()?.commit != mark.head.commit)
    }

    /// Notes the branch, HEAD, index and stash list. The mark stays valid after a restart.
    pub fn mark(&mut self) -> Result<Mark> {
        let now = SystemTime::now();
        let stashes = Some(self.stash_list()?).filter(|list| !list.is_empty());
        Ok(Mark {
            head: self.place.head()?,
            index: Dated::read(&self.place.real_index())?.map(|index| self.save(&index)).transpose()?,
            stashes: stashes
                .map(|list| self.save(&Dated { bytes: list.into(), modified: now }))
                .transpose()?,
            reflog_bytes: self.place.reflog_bytes(),
            taken_at_us: now.duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as u64,
        })
    }

    /// Returns the path of the marked index, unless it was pruned. If there was no index, nothing is there.
    pub(crate) fn marked_index(&self, mark: &Mark) -> Option<PathBuf> {
        Some(self.saved(mark.index.unwrap_or(0))).filter(|saved| mark.index.is_none() || saved.exists())
    }

    pub(crate) fn saved(&self, hash: u64) -> PathBuf {
        self.place.git_dir.join(format!("unstall/marks/{hash:x}"))
    }

    fn save(&self, content: &Dated) -> Result<u64> {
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
