//! Finds a repository, and compares and merges its trees without touching a file.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

use crate::change::{Change, ChangeKind, Delta, PathChange, Snapshot, Version};
use crate::error::{At, Result, TreeError};
use crate::files;
use crate::git::{self, Git};
use crate::select::Selection;

/// The known diffs are forgotten once they list so many paths.
const MOST_KNOWN_PATHS: usize = 200_000;
const OLDEST_GIT: (u32, u32) = (2, 38);
const EMPTY_TREE_SHA1: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
const EMPTY_TREE_SHA256: &str = "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321";

/// Where one working tree and its git folders are.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub root: PathBuf,
    /// Holds this tree's HEAD and index.
    pub git_dir: PathBuf,
    /// Holds the objects and refs.
    pub common_dir: PathBuf,
    pub empty: Snapshot,
}

impl Place {
    pub fn find(folder: &Path) -> Result<Self> {
        let ask = |words| Git::new(folder).words("rev-parse --path-format=absolute").words(words).bytes();
        let questions = ["--show-toplevel", "--git-dir", "--git-common-dir", "--show-object-format"];
        let all = ask("--show-toplevel --git-dir --git-common-dir --show-object-format")?;
        let mut answers: Vec<_> = all.split_inclusive(|&byte| byte == b'\n').map(<[u8]>::to_vec).collect();
        // A path with a newline can only be read when it is the whole answer.
        if answers.len() != questions.len() {
            answers = questions.into_iter().map(ask).collect::<Result<_>>()?;
        }
        let place = |at: usize| {
            let path = git::path(answers[at].strip_suffix(b"\n").unwrap_or_default());
            path.canonicalize().at(path)
        };
        let empty = if answers[3].starts_with(b"sha256") { EMPTY_TREE_SHA256 } else { EMPTY_TREE_SHA1 };
        Ok(Self { root: place(0)?, git_dir: place(1)?, common_dir: place(2)?, empty: Snapshot(empty.into()) })
    }

    pub fn git(&self) -> Git {
        Git::new(&self.root)
    }

    /// Returns the path of the index that the user's and the worker's git commands use.
    pub fn real_index(&self) -> PathBuf {
        self.git_dir.join("index")
    }
}

/// A git repository: its objects and refs.
#[derive(Clone, Debug)]
pub struct Repo {
    pub(crate) checkout: Arc<Place>,
    /// The folder that was given to `find`, from the root.
    pub(crate) prefix: PathBuf,
    /// Objects that are known to be on the disk.
    pub(crate) synced: Arc<Mutex<HashSet<String>>>,
    /// Trees never change, so git is asked once about each pair.
    known_diffs: Arc<Mutex<HashMap<Change, Vec<Delta>>>>,
}

impl Repo {
    /// Returns the repository that holds `folder`.
    ///
    /// There is none outside a working tree, without git, or in a folder that the repository ignores.
    pub fn find(folder: &Path) -> Result<Option<Self>> {
        let folder = folder.canonicalize().at(folder)?;
        if !folder.ancestors().any(|parent| parent.join(".git").exists()) {
            return Ok(None);
        }
        let outside = ["not a git repository (or any", "must be run in a work tree"];
        let checkout = match Place::find(&folder) {
            Err(TreeError::Io { cause, .. }) if cause.kind() == ErrorKind::NotFound => return Ok(None),
            Err(TreeError::Git { words, .. }) if outside.iter().any(|sign| words.contains(sign)) => {
                return Ok(None);
            }
            found => check_version(&Git::new(&folder).words("version").text()?).and(found)?,
        };
        let Ok(prefix) = folder.strip_prefix(&checkout.root).map(Path::to_owned) else { return Ok(None) };
        if folder != checkout.root {
            let ignored = checkout.git().env("GIT_LITERAL_PATHSPECS", "0").words("check-ignore -q");
            if ignored.arg(Path::new(".").join(&prefix)).answer()?.is_some() {
                return Ok(None);
            }
        }
        Ok(Some(Self {
            checkout: Arc::new(checkout),
            prefix,
            synced: Arc::default(),
            known_diffs: Arc::default(),
        }))
    }

    /// Merges `change` into `onto`, three ways. Returns `None` on a conflict.
    pub fn apply(&self, change: &Change, onto: &Snapshot) -> Result<Option<Snapshot>> {
        Ok(self.merge(change, onto)?.ok())
    }

    /// Merges `change` into `onto`, but for the files in which they conflict. Returns what it does to those, too.
    pub fn apply_partly(&self, change: &Change, onto: &Snapshot) -> Result<(Snapshot, Option<Change>)> {
        let conflicts = match self.merge(change, onto)? {
            Ok(tree) => return Ok((tree, None)),
            Err(paths) => HashSet::<_>::from_iter(paths),
        };
        let rest = self.part(change, |delta| !conflicts.contains(&delta.path))?;
        Ok(match self.apply(&rest, onto)? {
            Some(tree) => (tree, Some(Change { before: rest.after, after: change.after.clone() })),
            None => (onto.clone(), Some(change.clone())),
        })
    }

    /// Says whether `tree` has nothing of `change`.
    pub fn lacks(&self, tree: &Snapshot, change: &Change) -> Result<bool> {
        let undoing = change.reversed();
        // A merge may take another new file for one of these, renamed.
        Ok(self.overlay(&undoing, tree)? == *tree || self.apply(&undoing, tree)?.as_ref() == Some(tree))
    }

    /// Says whether the trees of `change` are there. A person may have pruned them.
    pub fn has(&self, change: &Change) -> bool {
        self.compare("--no-renames", &change.before, &change.after).is_ok()
    }

    /// Returns what `change` does to the files that are `wanted`.
    pub(crate) fn part(&self, change: &Change, wanted: impl Fn(&Delta) -> bool) -> Result<Change> {
        let mut deltas = self.deltas(change)?;
        deltas.retain(wanted);
        Ok(Change { before: change.before.clone(), after: self.edit(&change.before, &deltas)? })
    }

    /// Returns what `change` does to the files that `other` touches, if they are `wanted`, or else to the rest.
    pub fn split(&self, change: &Change, other: &Change, wanted: bool) -> Result<Change> {
        let files: HashSet<_> = self.deltas(other)?.into_iter().map(|it| it.path).collect();
        self.part(change, |delta| files.contains(&delta.path) == wanted)
    }

    /// Returns the tree with no files.
    pub fn empty(&self) -> Snapshot {
        self.checkout.empty.clone()
    }

    /// Returns a folder of ours in the checkout's `.git`, which no tool takes for source.
    pub fn own_folder(&self) -> PathBuf {
        self.checkout.git_dir.join("unstall")
    }

    /// Returns what `change` does to all but these `files`.
    pub fn without(&self, change: &Change, files: &HashSet<PathBuf>) -> Result<Change> {
        self.part(change, |delta| !files.contains(&delta.path))
    }

    /// Returns `onto` with every path that `change` touches as the change leaves it.
    pub fn overlay(&self, change: &Change, onto: &Snapshot) -> Result<Snapshot> {
        if *onto == change.before {
            return Ok(change.after.clone());
        }
        self.edit(onto, &self.deltas(change)?)
    }

    /// Lists what `change` does to each path.
    pub fn paths(&self, change: &Change) -> Result<Vec<PathChange>> {
        Ok(self.diff_with_renames(&change.before, &change.after)?.into_iter().map(Into::into).collect())
    }

    /// Lists the files that `change` touches. One that it renames has its new name.
    pub fn files(&self, change: &Change) -> Result<Vec<PathBuf>> {
        Ok(self.paths(change)?.into_iter().map(|it| it.path).collect())
    }

    /// Lists the files that `change` adds, but for those that it has only renamed.
    pub fn added(&self, change: &Change) -> Result<Vec<PathBuf>> {
        Ok(self
            .paths(change)?
            .into_iter()
            .filter(|it| it.kind == ChangeKind::Added)
            .map(|it| it.path)
            .collect())
    }

    /// Lists the paths of `change`, each with whether git takes its content for binary.
    pub fn binary_or_text(&self, change: &Change) -> Result<Vec<(PathBuf, bool)>> {
        let counts =
            self.git().words("diff-tree -r -z --numstat --no-renames").args([&change.before, &change.after]);
        let read =
            |line: &[u8]| Some((git::path(line.splitn(3, |byte| *byte == b'\t').nth(2)?), line[0] == b'-'));
        Ok(git::fields(&counts.bytes()?).filter_map(read).collect())
    }

    /// Lists the paths of `change` that match a glob or lie at or under one of the absolute `files`.
    ///
    /// Globs are read like the lines of a `.gitignore` in the folder that was given to [`Repo::find`].
    pub fn touched(&self, change: &Change, globs: &[String], files: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let selection = Selection::new(&self.checkout.root, &self.prefix, files, globs)?;
        if selection.is_empty() {
            return Ok(Vec::new());
        }
        let paths = self.deltas(change)?.into_iter().map(|delta| delta.path);
        Ok(paths.filter(|path| selection.has(path)).collect())
    }

    /// Returns the content of the file at `path` in `tree`, if there is one.
    pub fn file(&self, tree: &Snapshot, path: &Path) -> Option<Vec<u8>> {
        self.git().words("cat-file blob").arg(git::object(tree, path)).bytes().ok()
    }

    pub(crate) fn git(&self) -> Git {
        self.checkout.git()
    }

    /// Returns the merged tree, or the paths that conflict.
    pub(crate) fn merge(&self, change: &Change, onto: &Snapshot) -> Result<Result<Snapshot, Vec<PathBuf>>> {
        if change.is_empty() || *onto == change.after {
            return Ok(Ok(onto.clone()));
        } else if *onto == change.before {
            return Ok(Ok(change.after.clone()));
        }
        // Before git 2.45, `merge-tree` takes only commits.
        let base = self.commit_tree(&change.before, None, "")?;
        let sides =
            [self.commit_tree(onto, Some(&base), "")?, self.commit_tree(&change.after, Some(&base), "")?];
        let merge = self.git().set("merge.directoryRenames=false");
        let merge = merge.words("merge-tree --write-tree -z --name-only --no-messages").args(sides);
        let output = merge.accepting(|code| code <= 1)?;
        let mut fields = git::fields(&output.stdout);
        let Some(tree) = fields.next() else {
            return Err(TreeError::Git { command: "merge-tree".into(), words: git::text(&output.stderr) });
        };
        Ok(if output.status.success() {
            Ok(git::text(tree).parse()?)
        } else {
            Err(fields.map(git::path).collect())
        })
    }

    /// Writes a commit with no identity, key or hook of the user's.
    pub(crate) fn commit_tree(&self, tree: &Snapshot, parent: Option<&str>, message: &str) -> Result<String> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let who = format!("Unstall <unstall@localhost> {now} +0000");
        let parent = parent.map(|parent| format!("parent {parent}\n")).unwrap_or_default();
        let message = message.replace('\0', "");
        let commit =
            format!("tree {tree}\n{parent}author {who}\ncommitter {who}\n\n{}\n", message.trim_end());
        self.git().words("hash-object -t commit -w --stdin").input(commit).text()
    }

    pub(crate) fn deltas(&self, change: &Change) -> Result<Vec<Delta>> {
        self.diff(&change.before, &change.after)
    }

    /// Compares two trees, or the trees of commits.
    pub(crate) fn diff(&self, from: &Snapshot, to: &Snapshot) -> Result<Vec<Delta>> {
        let change = Change { before: from.clone(), after: to.clone() };
        let known = || self.known_diffs.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(deltas) = known().get(&change) {
            return Ok(deltas.clone());
        }
        let (deltas, mut known) = (self.compare("--no-renames", from, to)?, known());
        if known.values().map(Vec::len).sum::<usize>() > MOST_KNOWN_PATHS {
            known.clear();
        }
        known.insert(change, deltas.clone());
        Ok(deltas)
    }

    pub(crate) fn diff_with_renames(&self, from: &Snapshot, to: &Snapshot) -> Result<Vec<Delta>> {
        let deltas = self.diff(from, to)?;
        let may_rename = deltas.iter().any(|it| it.old.is_none()) && deltas.iter().any(|it| it.new.is_none());
        if may_rename { self.compare("-M", from, to) } else { Ok(deltas) }
    }

    fn compare(&self, renames: &str, from: &Snapshot, to: &Snapshot) -> Result<Vec<Delta>> {
        if from == to {
            return Ok(Vec::new());
        }
        // An index that does not exist saves git from reading the user's.
        let diff = self.git().env("GIT_INDEX_FILE", self.own_folder().join("no-index"));
        let diff = diff.words("diff-tree -r -z --raw --ignore-submodules=none").arg(renames);
        Delta::parse(&diff.args([from, to]).arg("--").bytes()?)
    }

    /// Returns `tree` with the new version of each of `deltas`.
    pub(crate) fn edit(&self, tree: &Snapshot, deltas: &[Delta]) -> Result<Snapshot> {
        if deltas.is_empty() {
            return Ok(tree.clone());
        }
        let scratch = files::scratch()?;
        let git = || self.git().index(&scratch.path().join("index")).set("core.ignoreCase=false");
        git().words("read-tree --no-sparse-checkout").arg(tree).run()?;
        self.stage(git(), deltas)?;
        git().words("write-tree").text()?.parse()
    }

    /// Puts the new version of each of `deltas` in the index that `git` uses.
    pub(crate) fn stage(&self, git: Git, deltas: &[Delta]) -> Result<()> {
        let (gone, present): (Vec<_>, Vec<_>) = deltas.iter().partition(|delta| delta.new.is_none());
        let mut lines = Vec::new();
        for delta in gone.into_iter().chain(present) {
            let (mode, id) =
                delta.new.as_ref().map_or(("0", &self.checkout.empty.0), |new| (&new.mode, &new.id));
            lines.extend(
                [format!("{mode} {id}\t").as_bytes(), delta.path.as_os_str().as_bytes(), b"\0"].concat(),
            );
        }
        git.words("update-index -z --index-info").input(lines).run()
    }

    /// Reads blobs by their IDs.
    pub(crate) fn blobs<'a>(&self, ids: impl IntoIterator<Item = &'a str>) -> Result<Blobs> {
        let ids: BTreeSet<_> = ids.into_iter().collect();
        let mut blobs = HashMap::new();
        if ids.is_empty() {
            return Ok(Blobs(blobs));
        }
        let output = self.git().words("cat-file --batch").input(Vec::from_iter(ids).join("\n")).bytes()?;
        let mut rest = &output[..];
        while let Some(end) = rest.iter().position(|&byte| byte == b'\n') {
            let header = git::text(&rest[..end]);
            rest = &rest[end + 1..];
            if let [id, _, size] = header.split(' ').collect::<Vec<_>>()[..]
                && let Some((content, after)) = size.parse().ok().and_then(|size| rest.split_at_checked(size))
            {
                blobs.insert(id.to_owned(), content.to_vec());
                rest = after.get(1..).unwrap_or_default();
            }
        }
        Ok(Blobs(blobs))
    }
}

/// The content of some blobs.
pub(crate) struct Blobs(HashMap<String, Vec<u8>>);

impl Blobs {
    pub fn get(&self, id: &str) -> &[u8] {
        self.0.get(id).map_or(&[], Vec::as_slice)
    }

    /// Returns a version's content. A file that is absent has none.
    pub fn of(&self, version: Option<&Version>) -> &[u8] {
        version.map_or(&[], |version| self.get(&version.id))
    }
}

fn check_version(said: &str) -> Result<()> {
    let mut numbers = said.split(|c: char| !c.is_ascii_digit()).filter_map(|word| word.parse().ok());
    let version = numbers.next().zip(numbers.next());
    if version.is_some_and(|version| version < OLDEST_GIT) {
        Err(TreeError::TooOld(said.into()))
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::check_version;

    #[test]
    fn an_old_git_is_refused() {
        assert!(check_version("git version 2.34.1").is_err());
        assert!(check_version("git version 2.39.5 (Apple Git-154)").is_ok());
        assert!(check_version("git version 3.0.0").is_ok());
    }
}
