//! Notes the user's branch, index and stash list before an attempt, and returns to them after it.

use std::collections::HashSet;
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
use crate::stash::Stash;
use crate::tree::Tree;

/// How many saved indexes and stash lists a tree keeps. An older mark still restores the branch.
const SAVED_FILES: usize = 32;
const NONE: &str = "-";

/// A tree's branch, HEAD, index and stash list at one time. It is written as one short line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mark {
    pub(crate) head: Head,
    /// The hashes that name the saved copies. There is none of what did not exist.
    index: Option<u64>,
    stashes: Option<u64>,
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
            self.return_to_branch(&mark.head, &head, keep_commits, was_interrupted)?
        };
        self.restore_index(mark, commit.as_ref())?;
        match mark.stashes.map(|hash| fs::read_to_string(self.saved(hash))) {
            Some(Err(_)) => Ok(()),
            list => self.restore_stashes(&Stash::parse(&list.and_then(Result::ok).unwrap_or_default())),
        }
    }

    /// Returns the commit that the marked branch is left at.
    fn return_to_branch(
        &self,
        marked: &Head,
        head: &Head,
        keep: bool,
        interrupted: bool,
    ) -> Result<Option<String>> {
        let tip = match &marked.branch {
            Some(branch) if marked.branch != head.branch => self.place.resolve(branch)?,
            _ => head.commit.clone(),
        };
        let mut target = marked.commit.clone();
        let pushed =
            tip.as_ref().map(|tip| self.last_pushed(tip, marked.commit.as_ref())).transpose()?.flatten();
        // The HEAD of an unfinished rebase has only some of the commits.
        let later =
            [pushed, tip.clone().filter(|_| keep), head.commit.clone().filter(|_| keep && !interrupted)];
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

    /// Returns the path of the marked index, unless it was pruned. If there was no index, nothing is there.
    pub(crate) fn marked_index(&self, mark: &Mark) -> Option<PathBuf> {
        Some(self.saved(mark.index.unwrap_or(0))).filter(|saved| mark.index.is_none() || saved.exists())
    }

    fn saved(&self, hash: u64) -> PathBuf {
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
