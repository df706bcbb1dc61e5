//! A repository that tests drive with shell commands, as a user or a worker would.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use unstall_tree::{Change, Repo, Snapshot, Tree};

const INIT: &str = "init() { git init -q -b main \"$1\"; git -C \"$1\" config user.name U; \
    git -C \"$1\" config user.email u@example.com; git -C \"$1\" config commit.gpgSign false; }; \
    save() { git add -A; git commit -qm \"${1:-save}\"; }";

/// A repository with a submodule `lib`, which has the files `code` and `other`.
pub const WITH_SUBMODULE: &str = "init ../lib; (cd ../lib; echo 1 > code; echo 1 > other; save)
    git -c protocol.file.allow=always submodule -q add ../lib lib; echo a > a; save
    git -C lib config user.name U; git -C lib config user.email u@example.com";

pub struct Fixture {
    pub tree: Tree,
    pub repo: Repo,
    pub root: PathBuf,
    _home: TempDir,
}

impl Fixture {
    /// Runs `setup` in a new repository, and opens it.
    pub fn new(setup: &str) -> Self {
        Self::in_folder(setup, ".")
    }

    pub fn in_folder(setup: &str, folder: &str) -> Self {
        let home = TempDir::new().unwrap();
        sh(home.path(), &format!("init repo; cd repo; {setup}"));
        let repo = Repo::find(&home.path().join("repo").join(folder)).unwrap().unwrap();
        let tree = Tree::open(&repo).unwrap();
        Self { root: tree.root().to_owned(), tree, repo, _home: home }
    }

    pub fn sh(&self, script: &str) -> String {
        sh(&self.root, script)
    }

    pub fn snapshot(&mut self) -> Snapshot {
        self.tree.snapshot().unwrap()
    }

    /// Returns what `script` does to the tree.
    pub fn change(&mut self, script: &str) -> Change {
        let before = self.snapshot();
        self.sh(script);
        Change { before, after: self.snapshot() }
    }

    pub fn park(&mut self, change: &Change) {
        self.tree.switch(&change.after, &change.before).unwrap();
    }

    /// Lists the names under `refs/unstall/` that start with `prefix`.
    pub fn kept(&self, prefix: &str) -> Vec<String> {
        let names = self.repo.kept().unwrap().into_iter().map(|(name, _)| name);
        names.filter(|name| name.starts_with(prefix)).collect()
    }

    /// Lists the paths of a new snapshot.
    pub fn listing(&mut self) -> String {
        let snapshot = self.snapshot();
        self.sh(&format!("git ls-tree -r --name-only {snapshot} | xargs"))
    }

    /// Describes the branch, the index and the stash list.
    pub fn git_state(&self) -> String {
        self.sh("git symbolic-ref -q HEAD || :; git rev-parse -q --verify HEAD || :; git ls-files -sv
            git diff --cached --raw; git stash list --format='%H %gs'")
    }

    pub fn files(&self) -> Files {
        files(&self.root)
    }
}

/// Each file's path, whether it is a link or executable, and its content.
pub type Files = BTreeMap<PathBuf, (char, String)>;

pub fn files(folder: &Path) -> Files {
    let mut found = Files::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap).filter(|entry| entry.file_name() != ".git")
    {
        let (name, path, file) = (PathBuf::from(entry.file_name()), entry.path(), entry.metadata().unwrap());
        if file.is_dir() {
            found.extend(files(&path).into_iter().map(|(rest, file)| (name.join(rest), file)));
        } else if file.is_symlink() {
            found.insert(name, ('l', format!("{:?}", fs::read_link(path).unwrap())));
        } else {
            let kind = if file.permissions().mode() & 0o100 == 0 { '-' } else { 'x' };
            found.insert(name, (kind, fs::read(path).unwrap().escape_ascii().to_string()));
        }
    }
    found
}

pub fn sh(folder: &Path, script: &str) -> String {
    let mut shell = Command::new("sh");
    shell.current_dir(folder).args(["-ec", &format!("{INIT}\n{script}")]);
    let output = shell.env_remove("GIT_DIR").env_remove("GIT_INDEX_FILE").output().unwrap();
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
}

/// Runs one test of this binary in another process, with more in its environment.
pub fn rerun(test: &str, environment: &[(&str, &Path)]) {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let output = command.args(["--exact", test]).envs(environment.iter().copied()).output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(said.contains("1 passed"), "{said}");
}

/// Checks that what `work` does can be taken out and put in again, exactly, and that git's state stays.
#[track_caller]
pub fn round_trip(mut it: Fixture, work: &str) -> Fixture {
    let before = it.files();
    let change = it.change(work);
    let (after, state) = (it.files(), it.git_state());
    assert_ne!(before, after);
    for _ in 0..2 {
        it.park(&change);
        assert_eq!(it.files(), before);
        assert_eq!(it.snapshot(), change.before);
        it.tree.switch(&change.before, &change.after).unwrap();
        assert_eq!(it.files(), after);
    }
    assert_eq!(it.snapshot(), change.after);
    assert_eq!(it.git_state(), state);
    it
}
