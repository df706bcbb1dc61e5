//! Brings our index up to date with the working tree.
//!
//! `git status` finds what differs, and only that is hashed. So a tree at rest costs one process.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::change::Snapshot;
use crate::error::{At, Result, TreeError};
use crate::files;
use crate::git::{self, Git};
use crate::select::Selection;
use crate::tree::Tree;

/// Git gives up on a file that vanishes or shrinks while it is being read.
const TRIES: usize = 10;

/// How the working tree differs from our index.
#[derive(Default)]
pub(crate) struct Status {
    changed: Vec<PathBuf>,
    deleted: Vec<PathBuf>,
    pub new: Vec<PathBuf>,
    /// A folder that is ignored stands for all that is in it.
    ignored: Vec<PathBuf>,
    /// Files that HEAD has and our index lacks. If they are ignored, they are not among the new.
    dropped: Vec<PathBuf>,
    /// Each file that changed or was deleted, with the blob that our index has.
    former: Vec<(PathBuf, String)>,
}

impl Tree {
    /// Records the tracked and untracked files, but not those that are ignored or left out.
    ///
    /// A file that cannot be read stays as it was last seen. An ignored file stays out even when an
    /// edit of a `.gitignore` or a folder's new name uncovers it, until someone stages it.
    pub fn snapshot(&mut self) -> Result<Snapshot> {
        let began = SystemTime::now();
        let mut result = self.catch_up();
        for _ in 1..TRIES {
            match &result {
                Err(error @ TreeError::Git { .. }) if !error.is_disk_full() => {
                    files::if_present(fs::remove_file(self.own_index().with_extension("lock")))
                        .at(self.own_index())?;
                    result = self.catch_up();
                }
                _ => break,
            }
        }
        result.inspect(|tree| {
            self.looked_at = Some(began);
            self.first.get_or_insert_with(|| (tree.clone(), began));
        })
    }

    fn catch_up(&mut self) -> Result<Snapshot> {
        let mut wanted = BTreeSet::new();
        let mut seeded = None;
        if self.looked_at.is_none() {
            let (tracked, nested) = self.seed()?;
            wanted.extend(nested);
            seeded = Some(self.originals.read(&tracked, false)?);
        }
        if self.must_trim {
            let mut paths = self.git().words("ls-files -z").listed()?;
            paths.retain(|path| self.left_out.has(path));
            self.update("--force-remove", &paths)?;
            self.must_trim = false;
        }
        let real_index = files::stamp(&self.place.real_index());
        let mut status = self.status()?;
        if let Some(readings) = seeded {
            self.originals.accept_unchanged(readings, &status.former);
        }
        status.former.iter().for_each(|(path, blob)| self.originals.retire(path, blob));
        self.keep_ignoring(&status)?;
        if real_index != self.real_index_seen {
            wanted.extend(self.staged_files()?);
        }
        wanted.extend(status.new.into_iter().filter(|path| !self.once_ignored.contains(path)));
        wanted.extend(status.dropped);
        wanted.retain(|path| !self.left_out.has(path) && self.is_reached_directly(path));
        wanted.extend(status.changed);

        let mut readable = Vec::new();
        for path in wanted {
            let full = self.root().join(&path);
            match full.symlink_metadata() {
                Ok(found) if found.is_symlink() => readable.push(path),
                Ok(found) if found.is_file() => readable.extend(File::open(full).is_ok().then_some(path)),
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {}
                _ => status.deleted.push(path),
            }
        }
        self.update("--force-remove", &status.deleted)?;
        let readings = self.originals.read(&readable, true)?;
        self.update("--add --remove --replace", &readable)?;
        self.originals.accept(readings);
        self.real_index_seen = real_index;
        self.write_tree()
    }

    /// Starts our index as a copy of the real one, whose times spare hashing every file. Returns the
    /// files that it has, and those of the submodules.
    fn seed(&mut self) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
        let mut tracked = Vec::new();
        (self.held, self.must_trim, self.real_index_seen) =
            (None, false, files::stamp(&self.place.real_index()));
        files::copy_index(&self.place.real_index(), &self.own_index())?;
        let (mut assumed, mut skipped, mut unwanted, mut nested) = (vec![], vec![], vec![], vec![]);
        for line in git::fields(&self.git().words("ls-files -z -v --stage").bytes()?) {
            let Some(tab) = line.iter().position(|&byte| byte == b'\t') else { continue };
            let path = git::path(&line[tab + 1..]);
            if self.left_out.has(&path) {
                unwanted.push(path);
            } else if line[2..].starts_with(b"160000") && files::has_content(&self.root().join(&path)) {
                nested.extend(self.nested_files(&path));
                unwanted.push(path);
            } else {
                if line[0].is_ascii_lowercase() {
                    assumed.push(path.clone());
                }
                if line[0].eq_ignore_ascii_case(&b's') && self.root().join(&path).symlink_metadata().is_ok() {
                    skipped.push(path.clone());
                }
                tracked.push(path);
            }
        }
        self.update("--no-assume-unchanged", &assumed)?;
        self.update("--no-skip-worktree", &skipped)?;
        self.update("--force-remove", &unwanted)?;
        Ok((tracked, nested))
    }

    pub(crate) fn update(&mut self, how: &'static str, paths: &[PathBuf]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        self.held = None;
        self.git().words("update-index").words(how).words("-z --stdin").paths(paths).run()
    }

    pub(crate) fn write_tree(&mut self) -> Result<Snapshot> {
        let tree = match self.held.take() {
            Some(tree) => tree,
            None => self.git().words("write-tree").text()?.parse()?,
        };
        Ok(self.held.insert(tree).clone())
    }

    pub(crate) fn status(&self) -> Result<Status> {
        let git = self.git().set("status.showUntrackedFiles=all");
        let output = git
            .words("status --porcelain=v2 -z --no-renames --ignore-submodules=all --ignored=matching")
            .bytes()?;
        let mut status = Status::default();
        for line in git::fields(&output) {
            let count = match line[0] {
                b'?' | b'!' => 2,
                b'1' => 9,
                b'u' => 11,
                _ => continue,
            };
            let words: Vec<_> = line.splitn(count, |&byte| byte == b' ').collect();
            let name = words[words.len() - 1];
            let path = git::path(name);
            match (line[0], words[1]) {
                (b'!', _) => status.ignored.push(path.components().collect()),
                (b'?', _) if name.ends_with(b"/") => status.new.extend(self.nested_files(&path)),
                (b'?', _) => status.new.push(path),
                (b'1', b"D.") => status.dropped.extend(self.is_file(&path).then_some(path)),
                (b'1', [_, b'.']) => {}
                (kind, letters) => {
                    status.former.push((path.clone(), git::text(words[7])));
                    let is_gone = kind == b'1' && letters.ends_with(b"D");
                    if is_gone { &mut status.deleted } else { &mut status.changed }.push(path);
                }
            }
        }
        Ok(status)
    }

    /// Lists the files of a repository inside ours, by its own index and rules.
    fn nested_files(&self, folder: &Path) -> Vec<PathBuf> {
        let full = self.root().join(folder);
        let git_dir = fs::read(full.join(".git"))
            .ok()
            .and_then(|link| Some(full.join(git::path(link.trim_ascii().strip_prefix(b"gitdir: ")?))));
        // A linked worktree is someone else's place of work.
        let is_worktree = git_dir.is_some_and(|git_dir| git_dir.join("commondir").exists());
        if is_worktree || self.left_out.has(folder) || !full.join(".git").exists() {
            return Vec::new();
        }
        let listed = Git::new(&full).words("ls-files -z --cached --others --exclude-standard").listed();
        let paths = listed.unwrap_or_default().into_iter().filter(|path| path.file_name().is_some());
        let expand = |path: PathBuf| if self.is_file(&path) { vec![path] } else { self.nested_files(&path) };
        paths.map(|path| folder.join(path)).flat_map(expand).collect()
    }

    fn is_file(&self, path: &Path) -> bool {
        self.root().join(path).symlink_metadata().is_ok_and(|found| !found.is_dir())
    }

    /// Returns whether `path` lies behind no symbolic link.
    pub(crate) fn is_reached_directly(&self, path: &Path) -> bool {
        !files::parents(path).any(|parent| self.root().join(parent).is_symlink())
    }

    /// Lists the new files of the real index, since `git add --force` may have put ignored ones there.
    fn staged_files(&self) -> Result<Vec<PathBuf>> {
        let head = self.place.committed()?;
        let list = self.place.git().words("diff-index --cached -z --name-only --no-renames --diff-filter=A");
        let mut paths = list.arg(head).arg("--").listed()?;
        paths.retain(|path| self.is_file(path));
        Ok(paths)
    }

    /// Notes the files that were there at the last snapshot, under a rule or in a folder that has since changed.
    fn keep_ignoring(&mut self, status: &Status) -> Result<()> {
        let ignored = Vec::from_iter(status.ignored.iter().chain(&self.once_ignored).cloned());
        let moved = self.moves.notice(&ignored, &status.new, &status.deleted);
        let Some(looked_at) = self.looked_at else { return Ok(()) };
        let edited = || status.former.iter().filter(|(path, _)| path.ends_with(".gitignore"));
        let blobs = self.repo.blobs(edited().map(|(_, id)| id.as_str()))?;
        let mut rules = Selection::default();
        edited().for_each(|(path, id)| rules.add_ignore_file(&path.with_file_name(""), blobs.get(id)));
        let was_ignored =
            |path: &&PathBuf| rules.has(path) && files::born_by(&self.root().join(path), looked_at);
        self.ignore_too(status.new.iter().filter(was_ignored).cloned().chain(moved).collect(), status)
    }

    /// Keeps `uncovered` out of snapshots, in later runs too, and forgets what is no longer in view.
    pub(crate) fn ignore_too(&mut self, uncovered: BTreeSet<PathBuf>, status: &Status) -> Result<()> {
        let stays = |path: &&PathBuf| uncovered.contains(*path) || self.once_ignored.contains(*path);
        let paths: BTreeSet<_> = status.new.iter().filter(stays).cloned().collect();
        if paths != self.once_ignored {
            let file = self.place.git_dir.join("unstall/once-ignored");
            fs::write(&file, git::path_list(&paths)).at(file)?;
            self.once_ignored = paths;
        }
        Ok(())
    }
}
