//! What all the threads of a run share.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use unstall_projector::{Projection, Stale};
use unstall_resizer::Rules;
use unstall_store::Store;

use crate::backlog::Backlog;
use crate::error::{Result, RunError};
use crate::folder::Folder;
use crate::held_log::HeldLog;
use crate::installs::setup_stamp;
use crate::link::Link;
use crate::news::{Observer, Update};
use crate::options::Options;
use crate::output::Output;
use crate::protect::Protected;
use crate::shell::Shell;
use crate::site::{Site, listed};
use crate::sites::Sites;

const RETRY_PAUSE: Duration = Duration::from_secs(1);

pub struct Context<'a> {
    pub options: &'a Options,
    pub observer: &'a dyn Observer,
    pub store: &'a Store,
    /// Those of the first job.
    pub rules: Rules,
    pub shell: Shell,
    pub folder: Folder,
    pub held_log: Mutex<HeldLog>,
    /// There are none outside git.
    pub sites: Option<Sites>,
    pub backlog: Mutex<Backlog>,
    pub has_ticks: bool,
    pub protected: Protected,
    /// The notes that are not to be repeated.
    pub told: Mutex<Vec<String>>,
}

impl Context<'_> {
    pub fn backlog(&self) -> MutexGuard<'_, Backlog> {
        self.backlog.lock().expect("no thread panics with the queue")
    }

    /// Returns the backlog with what the user has written to it while the workers had copies of their own.
    pub fn users_backlog(&self) -> MutexGuard<'_, Backlog> {
        let mut backlog = self.backlog();
        if self.options.uses_worktrees() && backlog.has_boxes() {
            backlog.reread(&self.shell, self.observer);
        }
        backlog
    }

    pub fn note(&self, text: impl Into<String>) {
        self.observer.update(Update::Note(text.into()));
    }

    pub fn note_once(&self, text: String) {
        let mut told = self.told.lock().expect("no thread panics with the notes");
        if !told.contains(&text) {
            self.note(text.clone());
            told.push(text);
        }
    }

    pub fn warn(&self, text: impl Into<String>) {
        self.observer.update(Update::Warning(text.into()));
    }

    /// Removes the worktrees that an earlier run has set up in another way, so that they are made anew.
    pub fn renew_worktrees(&mut self) -> Result<()> {
        let sites = self.sites.as_ref().filter(|_| self.options.uses_worktrees());
        let stamp = sites.and_then(|sites| std::fs::read_to_string(sites.stamp_file()).ok());
        if stamp.is_some_and(|it| it != setup_stamp(self.options)) { self.remove_worktrees() } else { Ok(()) }
    }

    pub fn remove_worktrees(&mut self) -> Result<()> {
        let refuge = self.folder.refuge();
        let saved =
            self.sites.as_mut().map(|it| it.remove_worktrees(&refuge)).transpose()?.unwrap_or_default();
        if !saved.is_empty() {
            let (files, refuge) = (listed(&saved), refuge.display());
            self.warn(format!("git ignores {files}, so what workers wrote there is only in {refuge}"));
        }
        Ok(())
    }

    pub fn output(&self, path: PathBuf) -> Output {
        Output::create(path, self.options.max_output_bytes, &self.options.secrets)
    }

    pub fn finish(&self, output: Output) {
        let path = output.path().to_owned();
        if let Err(error) = output.finish() {
            self.warn(format!("cannot write {}: {error}", path.display()));
        }
    }

    /// Returns the tree in which `job`'s changes are told apart. Another run in the same one makes that impossible.
    pub fn site(&self, job: usize, link: &Link, output: &mut Output) -> Result<Option<&Site>> {
        let Some(sites) = &self.sites else { return Ok(None) };
        let site = sites.of_job(job, self.options, &self.shell, link, output)?;
        Ok((!site.is_checkout || !site.lock().tree.is_shared()?).then_some(site))
    }

    /// Puts back what has been deleted of the run's folder and its log. Says whether the log was.
    fn put_back(&self, log: &mut HeldLog) -> bool {
        // A project that has been deleted stays so. After a failure here, the store says what is lost.
        let is_put_back = self.options.directory.exists()
            && self.folder.take_again().and_then(|()| log.put_back(&self.folder.path)).unwrap_or(false);
        if is_put_back {
            // Without the list, the next `--commit` names those files and does not start.
            let _ = self.sites.as_ref().map(Sites::save_by_products);
            self.warn("the log was deleted under the run, and has been put back");
        }
        is_put_back
    }

    /// Calls the store until the call outlasts any outage of its server, or a deletion of its file.
    pub fn with_store<T>(
        &self,
        mut call: impl FnMut(&Store) -> Result<T, unstall_store::Error>,
    ) -> Result<T> {
        let mut has_warned = false;
        loop {
            // While this is held, no other thread appends to a file that is being copied.
            let mut log = self.held_log.lock().expect("no thread panics with the log");
            let (result, is_put_back) = (call(self.store), self.put_back(&mut log));
            drop(log);
            match result {
                Err(_) if is_put_back => {}
                Err(error) if error.is_transient() && !self.shell.interrupt.is_raised() => {
                    if !std::mem::replace(&mut has_warned, true) {
                        self.warn(format!("{error}; trying until it answers"));
                    }
                    thread::sleep(RETRY_PAUSE);
                }
                result => return result.map_err(RunError::Log),
            }
        }
    }

    pub fn ask<T>(&self, mut question: impl FnMut(&Projection) -> Result<T, Stale>) -> Result<T> {
        self.with_store(|store| store.inspect(&mut question))
    }
}
