//! Makes an ordinary commit of one change, and of nothing else that is in the tree.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::change::{Change, Delta, Snapshot};
use crate::error::{At, Result, TreeError};
use crate::files;
use crate::git::{self, Git};
use crate::select;
use crate::tree::Tree;

const HOOK_LIMIT: Duration = Duration::from_secs(30 * 60);
const SIGNING_LIMIT: Duration = Duration::from_secs(15);
/// With its type, a subject is then within the 72 letters that the strictest hooks allow.
const CONVENTIONAL_BYTES: usize = 64;
const PATHS_ON_INPUT: &str = "--pathspec-from-file=- --pathspec-file-nul";

impl Tree {
    /// Returns what leads from HEAD to `now`.
    pub fn since_head(&self, now: Snapshot) -> Result<Change> {
        Ok(Change { before: self.place.committed()?, after: now })
    }

    /// Lists the paths that differ from HEAD or are staged, but for those that are left out.
    pub fn uncommitted(&mut self) -> Result<Vec<PathBuf>> {
        let status =
            self.place.git().words("status --porcelain -z --no-renames --untracked-files=all").bytes()?;
        let paths: BTreeSet<_> =
            git::fields(&status).filter_map(|line| line.get(3..)).map(git::path).collect();
        Ok(paths
            .into_iter()
            .filter(|path| !self.left_out.has(path) && !self.once_ignored.contains(path))
            .collect())
    }

    /// Returns those of `paths`, from the root, that git's index lacks.
    pub fn untracked(&self, mut paths: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        if !paths.is_empty() {
            let tracked = HashSet::<_>::from_iter(self.place.git().words("ls-files -z").listed()?);
            paths.retain(|path| !tracked.contains(path) && self.nested_root(path).is_none());
        }
        Ok(paths)
    }

    /// Returns the part of `change` that edits files which HEAD has just as the change found them.
    pub fn edits_of_head(&self, change: &Change) -> Result<Change> {
        let head = self.place.committed()?;
        let open: HashSet<_> = self.repo.diff(&head, &change.before)?.into_iter().map(|it| it.path).collect();
        self.repo.part(change, |delta| delta.old.is_some() && !open.contains(&delta.path))
    }

    /// Says why a commit cannot be made with nobody there, if it cannot.
    pub fn would_wait_to_commit(&self) -> Result<Option<String>> {
        for who in ["var GIT_AUTHOR_IDENT", "var GIT_COMMITTER_IDENT"] {
            if !self.place.git().words(who).accepting(|_| true)?.status.success() {
                return Ok(Some("git has no identity to commit with: set user.name and user.email".into()));
            }
        }
        if self.place.git().words("config --type=bool commit.gpgSign").answer()?.as_deref() != Some("true") {
            return Ok(None);
        }
        let mut sign = Git::ordinary(self.root()).env("SSH_ASKPASS_REQUIRE", "never");
        for screen in ["GPG_TTY", "DISPLAY", "WAYLAND_DISPLAY"] {
            sign = sign.env(screen, "");
        }
        let signed =
            sign.words("commit-tree -S -m trial").arg(&self.place.empty).unattended(SIGNING_LIMIT)?;
        Ok(signed.err().map(|words| format!("git cannot sign a commit without asking: {words}")))
    }

    /// Commits `change` and the present content of the absolute files `also`, with hooks and signing.
    ///
    /// The inner error is a refusal: a hook's output, or a conflict with edits that are not committed.
    /// What the change does in a submodule is committed there first.
    pub fn commit(&mut self, change: &Change, also: &[PathBuf], message: &str) -> Result<Result<(), String>> {
        let head = self.place.committed()?;
        let deltas = self.repo.deltas(change)?;
        let also = self.committable(also)?;
        let submodules = self.submodules(deltas.iter().map(|it| &it.path).chain(&also))?;
        let mut nested: BTreeMap<&Path, Vec<&Path>> = BTreeMap::new();
        let (mut ours, mut theirs, mut added) = (Vec::new(), Vec::new(), Vec::new());
        for (path, delta) in
            deltas.iter().map(|it| (&it.path, Some(it))).chain(also.iter().map(|it| (it, None)))
        {
            match (self.nested_root(path).filter(|root| submodules.contains(root)), delta) {
                (Some(root), _) => {
                    nested.entry(root).or_default().extend(path.strip_prefix(root));
                    theirs.extend(delta.map(Delta::reversed));
                }
                (None, Some(delta)) => ours.push(delta.clone()),
                (None, None) => added.push(path.clone()),
            }
        }
        let outer = Change { before: change.before.clone(), after: self.repo.edit(&change.after, &theirs)? };
        let tree = match self.onto_head(&outer, &head)? {
            Ok(tree) => tree,
            Err(paths) => {
                let paths: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
                return Ok(Err(format!("the change builds on uncommitted edits in {}", paths.join(", "))));
            }
        };
        for (root, paths) in nested {
            if let Err(refusal) = commit_in_submodule(&self.root().join(root), &paths, message)? {
                return Ok(Err(refusal));
            }
            added.push(root.to_owned());
        }

        // A copy of the real index has the files' times, and knows which ones a sparse checkout lacks.
        let scratch = files::scratch()?;
        let index = scratch.path().join("index");
        files::copy_index(&self.place.real_index(), &index)?;
        let git = || self.place.git().env("GIT_INDEX_FILE", &index);
        git().words("read-tree --reset").arg(&tree).run()?;
        if !added.is_empty() {
            git().words("update-index --add --remove --replace -z --stdin").paths(&added).run()?;
        }
        let differs =
            git().words("diff-index --cached --quiet --ignore-submodules=none").arg(&head).arg("--");
        if differs.answer()?.is_none()
            && let Err(refusal) = commit_index(self.root(), &index, message)?
        {
            return Ok(Err(refusal));
        }

        // A hook may have added files of its own.
        let by_hooks = self.repo.diff(&head, &self.place.committed()?)?;
        let paths: BTreeSet<_> =
            ours.into_iter().chain(by_hooks).map(|delta| delta.path).chain(added).collect();
        if !paths.is_empty() {
            let reset =
                |git: &dyn Fn() -> Git| git().words("reset -q").words(PATHS_ON_INPUT).paths(&paths).run();
            self.place.replace_index(&self.place.real_index(), reset)?;
        }
        Ok(Ok(()))
    }

    /// Returns the submodules that hold any of `paths`. The files of a repository that a generator made are ours.
    fn submodules<'a>(&self, paths: impl Iterator<Item = &'a PathBuf>) -> Result<HashSet<&'a Path>> {
        let mut submodules = HashSet::new();
        for root in BTreeSet::from_iter(paths.filter_map(|path| self.nested_root(path))) {
            let entry = self.place.git().words("ls-files --stage --").arg(root).text()?;
            let is_linked = entry.starts_with("160000") || self.root().join(root).join(".git").is_file();
            submodules.extend(is_linked.then_some(root));
        }
        Ok(submodules)
    }

    /// Returns the paths in which `change` conflicts with HEAD.
    pub fn conflicts_with_head(&self, change: &Change) -> Result<Vec<PathBuf>> {
        Ok(self.onto_head(change, &self.place.committed()?)?.err().unwrap_or_default())
    }

    /// Merges `change` into HEAD's tree, or returns the paths that conflict.
    fn onto_head(&self, change: &Change, head: &Snapshot) -> Result<Result<Snapshot, Vec<PathBuf>>> {
        let head = self.place.git().words("rev-parse").arg(format!("{head}^{{tree}}")).text()?.parse()?;
        self.repo.merge(change, &head)
    }

    /// Returns the paths from the root of those `files` that are in the tree and not ignored.
    fn committable(&self, files: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let paths: Vec<_> = files.iter().flat_map(|file| select::inside(self.root(), file)).collect();
        if paths.is_empty() {
            return Ok(paths);
        }
        self.place.git().words("ls-files -z --cached --others --exclude-standard --").args(paths).listed()
    }
}

fn commit_index(root: &Path, index: &Path, message: &str) -> Result<Result<(), String>> {
    let (git, message) = (|| Git::ordinary(root).env("GIT_INDEX_FILE", index), message.replace('\0', ""));
    let commit = |message: &str| {
        git().words("commit -q --cleanup=whitespace -F -").input(message).unattended(HOOK_LIMIT)
    };
    let is_taken = |message: &str| -> Result<bool> {
        let file = index.with_file_name("message");
        fs::write(&file, format!("{message}\n")).at(&file)?;
        Ok(git().words("hook run --ignore-missing commit-msg --").arg(file).unattended(HOOK_LIMIT)?.is_ok())
    };
    let (mut committed, other) = (commit(&message)?, conventional(&message));
    // A worker could not mend the message.
    if committed.is_err() && !is_taken(&message)? && is_taken(&other)? {
        committed = commit(&other)?;
    }
    match committed {
        Ok(()) => Ok(Ok(())),
        Err(words) => {
            let error = TreeError::Git { command: "commit".into(), words: words.clone() };
            if error.is_disk_full() { Err(error) } else { Ok(Err(words)) }
        }
    }
}

/// Words a subject as a Conventional Commit, of the type that sets off no release. A long one stands whole in the body.
fn conventional(subject: &str) -> String {
    let short = subject[..subject.floor_char_boundary(CONVENTIONAL_BYTES)].trim_end_matches(['.', ' ']);
    let (first, rest) = short.split_at(short.find(' ').unwrap_or(short.len()));
    let body = if subject.len() > CONVENTIONAL_BYTES {
        format!("\n\n{}", textwrap::fill(subject, CONVENTIONAL_BYTES))
    } else {
        String::new()
    };
    format!("chore: {}{rest}{body}", first.to_lowercase())
}

/// Commits the present content of `paths`, since the objects of a snapshot are not in the submodule.
fn commit_in_submodule(root: &Path, paths: &[&Path], message: &str) -> Result<Result<(), String>> {
    let scratch = files::scratch()?;
    let index = scratch.path().join("index");
    let add = |git: Git| git.words("update-index --add --remove --replace -z --stdin").paths(paths).run();
    let git = || Git::new(root).env("GIT_INDEX_FILE", &index);
    git().words("read-tree HEAD").run()?;
    add(git())?;
    if git().words("diff-index --cached --quiet HEAD --").answer()?.is_none()
        && let Err(refusal) = commit_index(root, &index, message)?
    {
        return Ok(Err(refusal));
    }
    add(Git::new(root)).map(Ok)
}
