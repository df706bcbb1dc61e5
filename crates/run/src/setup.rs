//! What a run does before its first step, and after its last.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Mutex;

use unstall_events::{Start, Time};
use unstall_process::Interrupt;
use unstall_store::Store;

use crate::backlog::Backlog;
use crate::context::Context;
use crate::editable::imported_folders;
use crate::error::{Result, RunError};
use crate::folder::{Folder, KEPT_FOR, LOCK_PATIENCE};
use crate::held_log::HeldLog;
use crate::news::Observer;
use crate::options::{Options, QueueSource};
use crate::protect::Protected;
use crate::recover::{already_running, refuse_uncommitted};
use crate::shell::Shell;
use crate::site::ref_name;
use crate::sites::Sites;

pub fn shell(store: &Store, options: &Options, mark: String, interrupt: Interrupt) -> Shell {
    let log = store.projector().name().to_owned();
    let mut variables =
        vec![("UNSTALL_LOG", Some(log)), ("UNSTALL_WORKER", Some(options.worker.to_string()))];
    variables.extend(options.log_is_remote.then_some(("PGPASSWORD", None)));
    Shell {
        mark,
        directory: options.directory.clone(),
        variables,
        imported: Vec::new(),
        secrets: options.secrets.clone(),
        interrupt,
    }
}

/// Returns the folder from which a queue is named: the one that holds the log's own, or else the working directory.
pub fn home(store: &Store, options: &Options) -> PathBuf {
    let runs = store.run_folder();
    let project = runs
        .ancestors()
        .nth(2)
        .filter(|_| !options.log_is_remote)
        .and_then(|folder| folder.canonicalize().ok());
    project.unwrap_or_else(|| options.directory.clone())
}

impl<'a> Context<'a> {
    /// Takes the run's name, reads its queue and opens its checkout, or refuses.
    pub fn open(
        store: &'a Store,
        source: QueueSource,
        options: &'a Options,
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        let mut shell =
            shell(store, options, "queue".into(), Interrupt::install().map_err(RunError::Process)?);
        store.projector().give_up_when(shell.interrupt.flag());
        let backlog = Backlog::open(store, source, &shell, &home(store, options))?;
        let has_ticks = backlog.has_ticks();
        options.validate(&backlog.queue, has_ticks)?;
        let runs = store.run_folder();
        let mut folder = Folder::take(&runs, &options.worker, LOCK_PATIENCE)?
            .ok_or_else(|| already_running(&options.worker))?;
        shell.mark.clone_from(&folder.host);

        let log = folder.path.parent().expect("it is under the runs' folder").with_extension("");
        let own_files = ["", "run", "seal", "cache.sqlite", "cache.sqlite-journal"]
            .map(|ending| log.with_added_extension(ending));
        let sites = Sites::open(options, &folder, backlog.file(), own_files.into())?;
        sites.iter().try_for_each(|it| folder.keep_batches_in(&it.checkout.repo.own_folder()))?;
        if let Some(sites) = sites.as_ref().filter(|_| options.uses_worktrees()) {
            shell.imported = imported_folders(&sites.checkout.root, &options.directory);
        }
        let rules = options.rules(&backlog.name, has_ticks);
        Ok(Self {
            options,
            observer,
            store,
            rules,
            shell,
            folder,
            held_log: Mutex::new(HeldLog::new(log)),
            sites,
            backlog: Mutex::new(backlog),
            has_ticks,
            protected: Protected::of(options),
            told: Mutex::default(),
        })
    }

    /// Returns the event that starts the run.
    pub fn start(&self) -> Result<Start> {
        let backlog = self.backlog();
        let file = match backlog.file() {
            Some(file) => file,
            // `status` reads what a tracker or a pipe gave from here.
            None => self.folder.write("queue", backlog.queue.bytes())?,
        };
        let tag = backlog
            .queue
            .tag()
            .filter(|_| backlog.file().is_some())
            .map(|tag| format!("#{tag}"))
            .unwrap_or_default();
        Ok(Start {
            queue: backlog.name.clone(),
            file: Some(format!("{}{tag}", file.display())),
            is_tracker: backlog.tracker.is_some(),
            has_ticks: self.has_ticks,
            folder: self.options.directory.to_string_lossy().into(),
            host: self.folder.host.clone(),
            jobs: self.options.jobs,
            has_worktrees: self.options.uses_worktrees(),
            is_unchecked: self.options.check.is_none()
                && self.options.build.is_none()
                && self.options.reviewer.is_none(),
            is_new_night: self.ask(|projection| backlog.is_new_night(projection, &self.rules))?,
        })
    }

    /// Refuses a tree that `--commit` could not work on, and says what becomes of the checkout.
    pub fn introduce(&self, has_open_work: bool) -> Result<()> {
        let Some(sites) = &self.sites else {
            self.note("this folder is in no git repository, so a change that fails its check stays in it");
            return Ok(());
        };
        let tree = &mut sites.checkout.lock().tree;
        if self.options.commit {
            if !has_open_work {
                let mut files = tree.uncommitted()?;
                // `init` has just written it, and no change may edit it.
                files.retain(|file| Some(tree.root().join(file)) != self.options.settings_file);
                refuse_uncommitted(&files)?;
            }
            if let Some(cause) = tree.would_wait_to_commit()? {
                return Err(RunError::refused(
                    format!("`--commit` cannot commit with nobody there: {cause}"),
                    "mend that, or run without `--commit`",
                ));
            }
        }
        self.note(match (self.options.uses_worktrees(), tree.is_shared()?) {
            (true, _) => "workers have trees of their own, so you can go on editing this one",
            (false, true) => "another run is using this checkout, so neither parks anything",
            (false, false) => {
                "this checkout is the worker's during an attempt; with `--worktree` you can go on editing it"
            }
        });
        Ok(())
    }

    /// Deletes old output and snapshots, but nothing that an unfinished record still points to.
    pub fn prune(&self) -> Result<()> {
        let mut old = Vec::new();
        if let Some(sites) = &self.sites {
            let is_old =
                |(_, time): &(String, std::time::SystemTime)| time.elapsed().is_ok_and(|age| age > KEPT_FOR);
            old.extend(sites.checkout.repo.kept()?.into_iter().filter(is_old).map(|(name, _)| name));
        }
        if old.is_empty() && self.folder.old_output().is_empty() {
            return Ok(());
        }
        let (mut needed, mut settled, mut outputs) = (HashSet::new(), HashSet::new(), HashSet::new());
        let has_open_work = self.ask(|projection| {
            for id in projection.record_ids() {
                let (record, task) = (projection.record(id)?, projection.record(id)?.task());
                let refs = if record.is_finished { &mut settled } else { &mut needed };
                refs.extend(task.all_parked.iter().map(|diff| ref_name("parked", diff)));
                refs.extend(task.landed.iter().map(|diff| ref_name(unstall_tree::LANDED, diff)));
                outputs.extend(task.outputs.iter().filter(|_| !record.is_finished).map(PathBuf::from));
            }
            let mut workers = projection.workers_around(Time::MIN);
            workers.try_fold(false, |any, worker| {
                Ok(any || worker?.job.as_ref().is_some_and(|job| !job.open.is_empty()))
            })
        })?;
        for file in
            self.folder.old_output().into_iter().filter(|file| !outputs.contains(&file.with_extension("log")))
        {
            // What cannot be deleted only takes room.
            let _ = std::fs::remove_file(file);
        }
        // A parked change that this log does not know may be another log's, and pending there.
        old.retain(|name| {
            !has_open_work
                && !needed.contains(name)
                && (!name.starts_with("parked/") || settled.contains(name))
        });
        self.sites.as_ref().map_or(Ok(()), |sites| Ok(sites.checkout.repo.forget(&old)?))
    }
}
