//! Keeps what the check writes, such as a coverage report, out of every change, though git does not ignore it.
//!
//! A worker that runs the tests writes those files too. They would pass for its work, and conflict with other jobs'.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use unstall_events::Record;
use unstall_tree::{ChangeKind, modified};

use crate::error::Result;
use crate::libraries::is_lock;
use crate::site::{CACHE_TAG, change, listed};
use crate::trial::{Trees, Trial};

impl Trial<'_> {
    /// Leaves out the untracked caches, and the untracked files that the checks write each time they run. A tracked
    /// one may hold work too, so it only proves none.
    ///
    /// The checks have just run, on a tree with no work in it.
    pub fn leave_out_by_products(&mut self, record: &Record) -> Result<()> {
        let context = self.context;
        let Some((Trees { site, shown, .. }, sites)) = self.trees.as_ref().zip(context.sites.as_ref()) else {
            return Ok(());
        };
        let (site, first) = (*site, site.snapshot()?);
        let by_checks = change(shown, &first);
        let touched = site.repo.paths(&by_checks)?;
        let mut written = Vec::from_iter(touched.iter().map(|it| it.path.clone()));
        let tags = site.lock().tree.untracked_named(CACHE_TAG)?;
        let caches: Vec<PathBuf> = tags.iter().filter_map(|tag| tag.parent()).map(Into::into).collect();
        written.retain(|file| !caches.iter().any(|cache| file.starts_with(cache)));
        if !written.is_empty() {
            // A lock file or a golden file is written once, and a formatter changes a file once. Those are source.
            let time = |file: &Path| modified(&site.root.join(file));
            let added = touched.into_iter().filter(|it| it.kind == ChangeKind::Added);
            let added: Vec<_> = added.map(|it| (time(&it.path), it.path)).collect();
            self.run_all(record)?;
            let rewritten = added.into_iter().filter(|(first, file)| time(file) != *first);
            let changed = site.repo.files(&change(&first, &site.snapshot()?))?;
            let mut again: HashSet<_> = rewritten.map(|(_, file)| file).chain(changed).collect();
            self.checks.rewritten = written.iter().filter(|file| again.contains(*file)).cloned().collect();
            // No commit could hold a change to a file that was never committed, and the check keeps these up to date.
            if context.options.commit {
                let files = site.repo.binary_or_text(&by_checks)?.into_iter();
                again.extend(files.filter(|(file, is_binary)| *is_binary || is_lock(file)).map(|it| it.0));
            }
            written.retain(|file| again.contains(file));
            written = sites.checkout.lock().tree.untracked(written)?;
        }
        written.extend(caches);
        if !written.is_empty() {
            context.note(format!("the check's own files are no part of any change: {}", listed(&written)));
        }
        sites.add_by_products(written)
    }
}
