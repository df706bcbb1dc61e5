//! Runs and their queues, as another process finds them.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use unstall_events::{Event, Record, Start, Tick, Time, Worker, job_names};
use unstall_process::Interrupt;
use unstall_projector::{Projection, Stale, WorkerState};
use unstall_queue::Queue;
use unstall_resizer::{Policy, QueueEntry, Rules, RunRules, Survey};
use unstall_store::Store;

use crate::backlog::Backlog;
use crate::error::{Result, RunError};
use crate::folder::{Folder, is_running};
use crate::options::{Options, QueueSource};
use crate::orders::renewed;
use crate::setup::{home, shell};
use crate::summary::{Summary, queue_of};

/// The latest run under one name.
#[derive(Clone, Debug)]
pub struct LoggedRun {
    /// Its name.
    pub worker: Worker,
    /// How it started, with its paths as they are now.
    pub start: Start,
    /// It has neither ended nor been killed.
    pub is_alive: bool,
}

impl LoggedRun {
    /// Returns the runs of a log: those that are alive, and then the latest first.
    pub fn all(store: &Store) -> Result<Vec<Self>> {
        let (folder, now) = (store.run_folder(), Time::now());
        let mut runs = store.inspect(|projection| {
            let mut runs = Vec::new();
            for worker in projection.workers_around(Time::MIN) {
                let lead = worker?;
                let Some((night, start)) = lead.night.as_ref().and_then(|it| Some((it, it.start.clone()?)))
                else {
                    continue;
                };
                let mut run = Self { worker: lead.name.clone(), start, is_alive: night.halt.is_none() };
                // A lock cannot reach another machine, but a live run's events do.
                run.is_alive &= match Folder::exists(&folder, &lead.name) {
                    true => is_running(&folder, &lead.name),
                    false => run.jobs(projection)?.iter().flatten().any(|job| now <= job.alive_until()),
                };
                runs.push((Reverse((run.is_alive, night.started_by)), run));
            }
            Ok(runs)
        })?;
        runs.sort_by_key(|(order, _)| *order);
        let home = folder.ancestors().nth(2).and_then(|home| home.canonicalize().ok());
        Ok(runs.into_iter().map(|(_, run)| run.moved_to(home.as_deref())).collect())
    }

    /// Follows a project that was moved or copied with its log, so that no order reaches the original's queue.
    fn moved_to(mut self, home: Option<&Path>) -> Self {
        let Start { queue, file, folder, .. } = &mut self.start;
        let old =
            file.as_ref().and_then(|file| file.strip_suffix(&**queue)?.strip_suffix('/')).map(PathBuf::from);
        if let Some((old, new)) = old.zip(home).filter(|(_, new)| new.join(".unstall").is_dir()) {
            for path in file.iter_mut().chain([folder]) {
                if let Ok(rest) = Path::new(path).strip_prefix(&old) {
                    *path = new.join(rest).to_string_lossy().into();
                }
            }
        }
        self
    }

    /// Returns the state of each of its jobs. One that has had no attempt may have none.
    pub fn jobs<'a>(&self, projection: &'a Projection) -> Result<Vec<Option<&'a WorkerState>>, Stale> {
        job_names(&self.worker, self.start.jobs).iter().map(|name| projection.worker_named(name)).collect()
    }

    /// Reads its queue as it is now. That of a tracker is the last list that the run had.
    pub fn queue(&self, store: &Store, policy: Policy) -> Result<RunQueue> {
        let Start { queue: name, has_ticks, jobs, .. } = self.start.clone();
        let queue = queue_of(&self.start)
            .ok_or_else(|| RunError::refused("the last run kept no queue", "start a run"))?
            .map_err(|cause| RunError::Queue { name: name.clone(), cause })?;
        let has_boxes = has_ticks && !self.start.is_tracker;
        let jobs = job_names(&self.worker, jobs);
        let run = Some(RunRules { jobs, queue: name.clone(), has_ticks, ..RunRules::default() });
        let rules = Rules { worker: self.worker.clone(), policy, run, ..Rules::default() };
        Ok(RunQueue { backlog: Backlog::of(store, queue, name)?, rules, has_boxes })
    }
}

/// A queue as a run sees it, or would.
pub struct RunQueue {
    backlog: Backlog,
    rules: Rules,
    has_boxes: bool,
}

impl RunQueue {
    /// Reads the queue of a run that has not started.
    pub fn open(store: &Store, source: QueueSource, options: &Options) -> Result<Self> {
        let shell = shell(store, options, "queue".into(), Interrupt::never());
        let backlog = Backlog::open(store, source, &shell, &home(store, options))?;
        let rules = options.rules(&backlog.name, backlog.has_ticks());
        Ok(Self { has_boxes: backlog.has_boxes(), backlog, rules })
    }

    /// Returns its records.
    pub fn queue(&self) -> &Queue {
        &self.backlog.queue
    }

    /// Returns where it stands.
    pub fn summary(&self, projection: &Projection) -> Result<Summary, Stale> {
        Summary::of(projection, self.queue(), self.queue().entries(), &self.rules)
    }

    /// Says whether one of its records is finished.
    pub fn is_finished(&self, projection: &Projection, entry: &QueueEntry) -> Result<bool, Stale> {
        Ok(Survey::of(projection, std::slice::from_ref(entry), &self.rules, Time::now())?.finished > 0)
    }

    /// Returns the events that tie an order to the text that `records` have in this queue, and keep the earlier ones.
    pub fn describe(&self, projection: &Projection, records: &[Record]) -> Result<Vec<Event>, Stale> {
        // What a worker does to its own task's text is no rewording.
        let mut in_hand = Vec::new();
        for name in self.rules.run.iter().flat_map(|run| &run.jobs) {
            let Some(worker) = projection.worker_named(name)? else { continue };
            in_hand.extend(worker.in_hand());
        }
        let records = records.iter().filter(|record| !in_hand.contains(record));
        let describe = Event::now(self.backlog.describe(records, false).into());
        Ok([renewed(projection, &self.backlog)?, vec![describe]].concat())
    }

    /// Makes the file show the ticks that the log has for `records`.
    pub fn show_ticks(&mut self, store: &Store, records: &[Record]) -> Result<()> {
        if !self.has_boxes {
            return Ok(());
        }
        let mut ticks = store.inspect(|projection| self.backlog.owed_ticks(projection, &self.rules))?;
        ticks.retain(|(record, _)| records.contains(record));
        self.backlog.queue.set_ticks(&ticks).map_err(|cause| self.backlog.error(cause))?;
        let event = |(record, ticked)| Event::now(Tick { records: vec![record], ticked }.into());
        store.append(ticks.into_iter().map(event))?;
        Ok(())
    }
}
