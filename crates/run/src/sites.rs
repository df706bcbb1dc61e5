//! The checkout and the jobs' worktrees: opening, setting up and removing them.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock};

use unstall_tree::{Change, Repo, Tree, listed_paths, path_list};

use crate::error::{Result, RunError};
use crate::folder::{Folder, create_private};
use crate::installs::{Installer, last_set_up_for, setup_stamp};
use crate::link::Link;
use crate::options::Options;
use crate::output::Output;
use crate::shell::Shell;
use crate::site::{Site, change};
use crate::strays::{setup_file, strays};

/// The working trees of a run in a git repository.
pub struct Sites {
    pub checkout: Site,
    /// From HEAD to the checkout, when the run began.
    pub users: Change,
    /// One for each job, unless the checkout is the one job's.
    worktrees: Vec<OnceLock<Site>>,
    folder: PathBuf,
    queue_file: Option<PathBuf>,
    /// What the check writes.
    by_products: Mutex<Vec<PathBuf>>,
    /// Lists those for a later run, which must not take them for the user's edits.
    by_products_file: PathBuf,
}

impl Sites {
    /// Opens the checkout, whose `own_files` are the run's. There is none outside git.
    pub fn open(
        options: &Options,
        folder: &Folder,
        queue_file: Option<PathBuf>,
        own_files: Vec<PathBuf>,
    ) -> Result<Option<Self>> {
        let Some(repo) = Repo::find(&options.directory)? else {
            if options.uses_worktrees() || options.commit {
                let needs =
                    if options.commit { "`--commit` needs" } else { "`--jobs` and `--worktree` need" };
                return Err(RunError::refused(
                    format!("{needs} a git repository, and this folder is in none"),
                    "run `git init` first",
                ));
            }
            return Ok(None);
        };
        let tree = Tree::open(&repo)?;
        if let Some(operation) = tree.unfinished_operation() {
            return Err(RunError::refused(
                format!("git is in the middle of {operation}"),
                "finish or abort it first",
            ));
        }
        let target = queue_file.as_ref().and_then(|file| file.canonicalize().ok());
        let left_out = own_files.into_iter().chain(queue_file.clone()).chain(target).collect();
        let checkout = Site::new(&repo, tree, true, left_out, &options.keep)?;
        checkout.leave_out_busy_files()?;
        let by_products_file = folder.path.join("by-products");
        let by_products = checkout.lock().tree.untracked(read_list(&by_products_file).unwrap_or_default())?;
        write_file(&by_products_file, &path_list(&by_products))?;
        checkout.leave_out(&by_products)?;
        let by_products = Mutex::new(by_products);
        let worktrees =
            (0..options.jobs).filter(|_| options.uses_worktrees()).map(|_| OnceLock::new()).collect();
        let folder = options.worktrees_folder.join(&folder.host);
        let now = checkout.snapshot()?;
        checkout.lock().set_up_for = Some(now.clone());
        let users = checkout.lock().tree.since_head(now)?;
        Ok(Some(Self { users, checkout, worktrees, folder, queue_file, by_products, by_products_file }))
    }

    /// Returns the tree that `job` works in. A worktree is made and set up at its first use.
    pub fn of_job(
        &self,
        job: usize,
        options: &Options,
        shell: &Shell,
        link: &Link,
        output: &mut Output,
    ) -> Result<&Site> {
        let Some(slot) = self.worktrees.get(job) else { return Ok(&self.checkout) };
        if let Some(site) = slot.get() {
            return Ok(site);
        }
        let path = self.folder.join((job + 1).to_string());
        create_private(&self.folder).map_err(RunError::writing(&self.folder))?;
        let repo = &self.checkout.repo;
        let (tree, is_new) = Tree::worktree(repo, &path)?;
        let site = Site::new(repo, tree, false, Vec::new(), &options.keep)?;
        site.leave_out(self.queue_file.as_ref().and_then(|file| site.counterpart(&self.checkout, file)))?;
        site.leave_out(self.by_products().clone())?;
        let setup_file = setup_file(&path);
        let added = match read_list(&setup_file).filter(|_| !is_new) {
            Some(added) => {
                site.lock().set_up_for = last_set_up_for(&site);
                added
            }
            None => {
                let _ = fs::remove_file(&setup_file);
                let added = self.set_up(
                    &site,
                    &Installer { options, shell, checkout: &self.checkout, link },
                    output,
                )?;
                if options.setup.is_some() {
                    write_file(&self.stamp_file(), setup_stamp(options).as_bytes())?;
                    write_file(&setup_file, &path_list(&added))?;
                }
                added
            }
        };
        site.leave_out(added)?;
        Ok(slot.get_or_init(|| site))
    }

    /// Returns the worktrees that are in use.
    pub fn worktrees(&self) -> impl Iterator<Item = &Site> {
        self.worktrees.iter().filter_map(OnceLock::get)
    }

    /// Makes these files, from the root, no part of any change, in any tree and in later runs.
    pub fn add_by_products(&self, files: Vec<PathBuf>) -> Result<()> {
        self.worktrees().chain([&self.checkout]).try_for_each(|site| site.leave_out(&files))?;
        self.by_products().extend(files);
        self.save_by_products()
    }

    pub fn save_by_products(&self) -> Result<()> {
        write_file(&self.by_products_file, &path_list(&*self.by_products()))
    }

    fn by_products(&self) -> MutexGuard<'_, Vec<PathBuf>> {
        self.by_products.lock().expect("no thread panics with the list")
    }

    /// Runs `--setup`, and returns the files that it added and git does not ignore, such as a link to a cache.
    fn set_up(&self, site: &Site, installer: &Installer<'_>, output: &mut Output) -> Result<Vec<PathBuf>> {
        let Some(script) = &installer.options.setup else { return Ok(Vec::new()) };
        let base = self.checkout.snapshot()?;
        site.switch(installer.link, &base, &change(&base, &base))?;
        if let Some(trouble) = installer.run(script, site, &base, output)? {
            return Err(RunError::Broken {
                error: format!("`--setup` failed: {trouble}"),
                output: Some(output.path().into()),
            });
        }
        Ok(site.repo.added(&change(&base, &site.snapshot()?))?)
    }

    /// Returns the file that says what the worktrees were set up from.
    pub fn stamp_file(&self) -> PathBuf {
        self.folder.join("stamp")
    }

    /// Removes the worktrees of this run and of earlier ones, once all that is in them is under a ref.
    ///
    /// Files that git ignores may be secret, so those that workers made go to `refuge` instead. It returns them.
    pub fn remove_worktrees(&mut self, refuge: &Path) -> Result<Vec<PathBuf>> {
        let mut saved = Vec::new();
        self.worktrees.fill_with(OnceLock::new);
        let (repo, folders) =
            (&self.checkout.repo, fs::read_dir(&self.folder).into_iter().flatten().flatten());
        for path in folders.map(|entry| entry.path()).filter(|path| path.is_dir()) {
            let site = Site::new(repo, Tree::worktree(repo, &path)?.0, false, Vec::new(), &[])?;
            site.keep_snapshot(&site.snapshot()?)?;
            for file in strays(&site, &self.checkout)? {
                let copy = refuge.join(path.file_name().unwrap_or_default()).join(&file);
                write_file(&copy, &fs::read(site.root.join(&file)).map_err(RunError::writing(&copy))?)?;
                saved.extend((!saved.contains(&file)).then_some(file));
            }
            site.into_tree().remove()?;
        }
        // Only the notes of their setups are left.
        let _ = fs::remove_dir_all(&self.folder);
        Ok(saved)
    }
}

fn read_list(file: &Path) -> Option<Vec<PathBuf>> {
    Some(listed_paths(&fs::read(file).ok()?))
}

/// Writes a file, and the folders above it.
pub fn write_file(path: &Path, bytes: &[u8]) -> Result<()> {
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(path, bytes))
        .map_err(RunError::writing(path))
}
