//! Looks after the `--keep` files, which are in no snapshot.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::PathBuf;

use unstall_tree::Mark;

use crate::context::Context;
use crate::error::Result;
use crate::options::Options;
use crate::site::Site;
use crate::sites::write_file;

/// The content of a tree's `--keep` files at one time, by their paths from the root.
pub struct KeptFiles(BTreeMap<PathBuf, Vec<u8>>);

fn lines(text: &[u8]) -> HashSet<&[u8]> {
    text.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty()).collect()
}

impl KeptFiles {
    pub fn of(site: &Site, options: &Options) -> Result<Self> {
        let files = site.lock().tree.files_matching(&options.keep)?;
        let read = |file: PathBuf| fs::read(site.root.join(&file)).ok().map(|bytes| (file, bytes));
        Ok(Self(files.into_iter().filter_map(read).collect()))
    }

    pub fn copy_to(&self, worktree: &Site) -> Result<()> {
        self.0.iter().try_for_each(|(file, bytes)| write_file(&worktree.root.join(file), bytes))
    }

    /// Puts back what a worker has taken out of the checkout's files with git. Other lost lines go under a ref.
    pub fn put_back(&self, context: &Context<'_>, checkout: &Site, mark: &Mark) -> Result<()> {
        for (file, given) in &self.0 {
            let path = checkout.root.join(file);
            let Ok(now) = fs::read(&path) else {
                write_file(&path, given)?;
                continue;
            };
            if now.starts_with(given) || lines(given).is_subset(&lines(&now)) {
                continue;
            }
            checkout.repo.keep_bytes("notes", given, "A kept file before a worker edited it")?;
            let committed = checkout.repo.committed(mark, file).filter(|it| !it.is_empty() && it != given);
            // Entries share some lines, such as a rule between them, so it goes by the first one that was uncommitted.
            let is_undone = |committed: &&Vec<u8>| {
                let first = given
                    .strip_prefix(&committed[..])
                    .and_then(|rest| rest.trim_ascii().split(|byte| *byte == b'\n').next());
                first.is_some_and(|line| !lines(&now).contains(line.trim_ascii()))
            };
            match committed.as_ref().filter(is_undone).and_then(|committed| now.strip_prefix(&committed[..]))
            {
                Some(added) => write_file(&path, &[given, added].concat())?,
                None => context.note_once(format!(
                    "lines have left {}; its earlier text is under refs/unstall/notes/",
                    file.display()
                )),
            }
        }
        Ok(())
    }

    /// Adds to the checkout's files the lines that a worker has written in its worktree.
    pub fn carry_over(&self, context: &Context<'_>, worktree: &Site, checkout: &Site) -> Result<()> {
        let written = Self::of(worktree, context.options)?;
        // The lock keeps two jobs from merging into one file at once.
        let _checkout = checkout.lock();
        for (file, theirs) in written.0 {
            let (given, path) = (self.0.get(&file).map_or(&[][..], Vec::as_slice), checkout.root.join(file));
            if theirs != given {
                let ours = fs::read(&path).unwrap_or_default();
                // Git's union would take lines that two entries have in common for one.
                let merged = match theirs
                    .strip_prefix(given)
                    .filter(|_| ours.ends_with(b"\n") && given.ends_with(b"\n"))
                {
                    Some(added) => [&ours, added].concat(),
                    None => worktree.repo.union(given, &ours, &theirs)?,
                };
                write_file(&path, &merged)?;
            }
        }
        Ok(())
    }
}
