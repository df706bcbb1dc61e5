//! One working tree, and the folder in which we keep our index of it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::process;
use std::time::SystemTime;

use tempfile::TempDir;
use walkdir::WalkDir;

use crate::change::Snapshot;
use crate::error::{At, Result};
use crate::files::{self, Stamp};
use crate::git::{self, Git};
use crate::head::Head;
use crate::moves::Moves;
use crate::originals::Originals;
use crate::repo::{Place, Repo};
use crate::select::Selection;

/// One working tree: the checkout, or a linked worktree.
pub struct Tree {
    pub(crate) repo: Repo,
    pub(crate) place: Place,
    pub(crate) is_worktree: bool,
    folder: PathBuf,
    /// Holds our index. It is ours alone, so no lock of another run, live or dead, is ever in the way.
    own: TempDir,
    _open: File,
    asked_to_leave_out: (Vec<PathBuf>, Vec<String>),
    pub(crate) left_out: Selection,
    /// Whether our index may still hold paths that are left out.
    pub(crate) must_trim: bool,
    /// Files that only a change to the ignore rules brought into view. Snapshots go on without them.
    pub(crate) once_ignored: BTreeSet<PathBuf>,
    /// What our index holds, when that is known.
    pub(crate) held: Option<Snapshot>,
    /// When the last snapshot began.
    pub(crate) looked_at: Option<SystemTime>,
    /// The first snapshot, and when it began.
    pub(crate) first: Option<(Snapshot, SystemTime)>,
    /// Whether a folder that was there by then had no file of that snapshot.
    pub(crate) was_empty: HashMap<PathBuf, bool>,
    /// The real index, when we last looked in it for new files.
    pub(crate) real_index_seen: Stamp,
    /// The real index, when we last looked in it for files that were checked out, and all those since the last mark.
    pub(crate) watched_index: Stamp,
    pub(crate) checked_out: HashSet<PathBuf>,
    /// The recent seconds that each Python file has had as its modification time.
    pub(crate) python_seconds: HashMap<PathBuf, HashSet<i64>>,
    /// Where HEAD was when nothing of a person's last stood in the way.
    pub(crate) home: Option<Head>,
    pub(crate) originals: Originals,
    pub(crate) moves: Moves,
}

impl Tree {
    /// Opens the checkout.
    pub fn open(repo: &Repo) -> Result<Self> {
        Self::at(repo, Place::clone(&repo.checkout), false)
    }

    pub(crate) fn at(repo: &Repo, place: Place, is_worktree: bool) -> Result<Self> {
        let home = place.git_dir.join("unstall");
        let _opening = files::lock(&home.join("open.lock"))?;
        let all = home.join("open");
        fs::create_dir_all(&all).at(&all)?;
        for folder in folders(&all)?.into_iter().filter(|folder| !is_open(folder)) {
            let _ = fs::remove_dir_all(folder);
        }
        let own = TempDir::with_prefix_in(format!("{}-", process::id()), &all).at(&all)?;
        let once_ignored = fs::read(home.join("once-ignored")).unwrap_or_default();
        Ok(Self {
            repo: repo.clone(),
            originals: Originals::new(&place.root, own.path()),
            moves: Moves::new(&place.root),
            folder: place.root.components().chain(repo.prefix.components()).collect(),
            place,
            is_worktree,
            _open: files::lock(&own.path().join("lock"))?,
            own,
            asked_to_leave_out: Default::default(),
            left_out: Selection::default(),
            must_trim: false,
            once_ignored: git::fields(&once_ignored).map(git::path).collect(),
            held: None,
            looked_at: None,
            home: None,
            first: None,
            was_empty: HashMap::new(),
            real_index_seen: None,
            watched_index: None,
            checked_out: HashSet::new(),
            python_seconds: HashMap::new(),
        })
    }

    /// Returns the top folder of the tree.
    pub fn root(&self) -> &Path {
        &self.place.root
    }

    /// Returns this tree's counterpart of the folder that was given to [`Repo::find`].
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Names the operation that git is in the middle of, such as "a merge".
    pub fn unfinished_operation(&self) -> Option<&'static str> {
        self.place.operation()
    }

    /// Returns whether another live process has this tree open.
    pub fn is_shared(&self) -> Result<bool> {
        let ours = format!("{}-", process::id());
        let is_ours =
            |folder: &Path| folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&ours));
        let all = folders(&self.place.git_dir.join("unstall/open"))?;
        Ok(all.iter().any(|folder| !is_ours(folder) && is_open(folder)))
    }

    /// Replaces the set of paths that snapshots lack and that a switch never touches.
    ///
    /// `files` are absolute files or folders. `globs` are read as by [`Repo::touched`].
    pub fn leave_out(&mut self, files: &[PathBuf], globs: &[String]) -> Result<()> {
        if self.asked_to_leave_out.0 != files || self.asked_to_leave_out.1 != globs {
            self.left_out = Selection::new(self.root(), &self.repo.prefix, files, globs)?;
            self.asked_to_leave_out = (files.to_vec(), globs.to_vec());
            (self.must_trim, self.real_index_seen) = (true, None);
        }
        Ok(())
    }

    /// Lists the existing files that match `globs`, ignored or not, from the root.
    pub fn files_matching(&self, globs: &[String]) -> Result<Vec<PathBuf>> {
        let selection = Selection::new(self.root(), &self.repo.prefix, &[], globs)?;
        if selection.is_empty() {
            return Ok(Vec::new());
        }
        // An ignored folder is searched only if a glob names it, since it may hold a whole build.
        let mut paths =
            self.place.git().words("ls-files -z --exclude-standard --cached --others").listed()?;
        for path in self.ignored()? {
            let named = |glob: &String| {
                let glob = self.repo.prefix.join(glob.trim_start_matches("./").trim_start_matches('/'));
                glob.starts_with(&path)
            };
            if selection.has(&path) || selection.has(&path.join("_")) || globs.iter().any(named) {
                paths.extend(self.files_under(&path));
            }
        }
        paths.retain(|path| selection.has(path) && self.root().join(path).is_file());
        Ok(Vec::from_iter(BTreeSet::from_iter(paths)))
    }

    /// Lists the ignored files, and the folders that are ignored whole, from the root.
    pub fn ignored(&self) -> Result<Vec<PathBuf>> {
        self.place.git().words("ls-files -z --exclude-standard --others --ignored --directory").listed()
    }

    /// Lists the untracked files of this name that are not ignored, from the root.
    pub fn untracked_named(&self, name: &str) -> Result<Vec<PathBuf>> {
        let mut files = self.place.git().words("ls-files -z --exclude-standard --others").listed()?;
        files.retain(|file| file.ends_with(name));
        Ok(files)
    }

    /// Lists all that is at or under `path`, but for folders.
    pub(crate) fn files_under(&self, path: &Path) -> Vec<PathBuf> {
        let found = WalkDir::new(self.root().join(path)).follow_root_links(false).into_iter().flatten();
        let files = found.filter(|entry| !entry.file_type().is_dir());
        files.filter_map(|entry| Some(entry.path().strip_prefix(self.root()).ok()?.into())).collect()
    }

    /// Returns the outermost submodule or nested repository that holds `path`.
    pub(crate) fn nested_root<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        files::parents(path).filter(|parent| self.root().join(parent).join(".git").exists()).last()
    }

    pub(crate) fn own_index(&self) -> PathBuf {
        self.own.path().join("index")
    }

    /// Returns git, working on our index.
    pub(crate) fn git(&self) -> Git {
        self.git_in(self.root())
    }

    pub(crate) fn git_in(&self, folder: &Path) -> Git {
        let git = Git::new(folder).index(&self.own_index());
        // A repository that was copied from macOS still says to ignore case, which hides a renamed file.
        if self.root().join(".GIT").exists() { git } else { git.set("core.ignoreCase=false") }
    }
}

fn folders(parent: &Path) -> Result<Vec<PathBuf>> {
    Ok(fs::read_dir(parent).at(parent)?.flatten().map(|entry| entry.path()).collect())
}

fn is_open(folder: &Path) -> bool {
    File::open(folder.join("lock"))
        .is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
}
