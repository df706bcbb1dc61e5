//! A log with its projection, shared between threads.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use unstall_events::{Event, Lines, Log, Time, Uuid};
use unstall_projector::{Draft, Projection, Projector, ProjectorError, Stale};
use unstall_resizer::{self as resizer, Plan, QueueEntry, Rules, Step, Turn};

use crate::{Error, location};

/// An open log. Clones share it, and any number of threads and processes may use one log at once.
#[derive(Clone)]
pub struct Store {
    projector: Arc<Mutex<Projector>>,
}

impl Store {
    /// Opens the log at a path or a `postgres://` URL. Its first write makes it.
    pub fn open(location: &OsStr) -> Result<Self, Error> {
        let (log, cache) = location::resolve(location)?;
        Ok(Self::over(log, cache))
    }

    /// Opens a log that is stored some other way, with its cache at `cache`.
    pub fn over(log: Box<dyn Log>, cache: PathBuf) -> Self {
        Self { projector: Arc::new(Mutex::new(Projector::new(log, cache))) }
    }

    /// Returns where this machine keeps the locks and the output of this log's runs.
    pub fn run_folder(&self) -> PathBuf {
        self.projector().cache_path().with_extension("").with_extension("run")
    }

    /// Appends all of a run's `events`, or none if one is bad, and returns their IDs once they are on disk.
    ///
    /// It does not look for IDs that other events have, as [`append_lines`](Self::append_lines) does.
    pub fn append(&self, events: impl IntoIterator<Item = Event>) -> Result<Vec<Uuid>, Error> {
        let mut lines = Lines::of(events)?;
        lines.vouch_for_ids();
        self.append_lines(&lines).map(|()| lines.ids().to_vec())
    }

    /// Appends events that are in their wire format.
    pub fn append_lines(&self, lines: &Lines) -> Result<(), Error> {
        if lines.ids().is_empty() { Ok(()) } else { Ok(self.projector().append(lines)?) }
    }

    /// Asks `question` of the state of the whole log. It may be asked more than once.
    pub fn inspect<T>(&self, question: impl FnMut(&Projection) -> Result<T, Stale>) -> Result<T, Error> {
        Ok(self.projector().query(question)?)
    }

    /// Asks `next` until it has a step, and appends what that needs, all under one lock.
    ///
    /// `follow` may add events that belong with the step.
    pub fn next<T>(
        &self,
        queue: &[QueueEntry],
        rules: &Rules,
        mut follow: impl FnMut(&mut Draft<'_>, Turn) -> Result<T, ProjectorError>,
    ) -> Result<T, Error> {
        Ok(self.projector().transact(|draft| {
            let turn = Self::turn(draft, |projection| resizer::next(projection, queue, rules, Time::now()))?;
            follow(draft, turn)
        })?)
    }

    /// Does the same for another scheduler, whose asking means that its last attempt is over.
    ///
    /// With no queue, it resumes the worker's last candidate.
    pub fn plan(&self, queue: Option<&[QueueEntry]>, rules: &Rules, at: Option<Time>) -> Result<Plan, Error> {
        let plan = |draft: &mut Draft<'_>| {
            let now = at.unwrap_or_else(Time::now);
            if let Some(stop) = resizer::closing_stop(draft.projection(), &rules.worker, now)? {
                draft.push(stop)?;
            }
            let turn = Self::turn(draft, |projection| match queue {
                Some(queue) => resizer::next(projection, queue, rules, now),
                None => resizer::resume(projection, rules, now),
            })?;
            let plan = turn.plan(draft.projection(), rules)?;
            if queue.is_some() && turn.must_close(draft.projection(), rules)? {
                turn.closing_events(&rules.worker, now)
                    .into_iter()
                    .try_for_each(|event| draft.push(event))?;
            }
            Ok(plan)
        };
        // A worker that was never heard of has nothing to resume, and that is no reason to make a log.
        let is_unknown =
            queue.is_none() && self.inspect(|it| Ok(it.worker_named(&rules.worker)?.is_none()))?;
        Ok(if is_unknown { self.projector().rehearse(plan) } else { self.projector().transact(plan) }?)
    }

    /// Asks until the answer is a step, and adds the events of each answer to `draft`.
    pub fn turn(
        draft: &mut Draft<'_>,
        ask: impl Fn(&Projection) -> Result<Turn, Stale>,
    ) -> Result<Turn, ProjectorError> {
        loop {
            let turn = ask(draft.projection())?;
            turn.events.iter().cloned().try_for_each(|event| draft.push(event))?;
            if !matches!(turn.step, Step::Again) {
                return Ok(turn);
            }
        }
    }

    /// Returns the projector, for this thread alone.
    pub fn projector(&self) -> MutexGuard<'_, Projector> {
        self.projector.lock().unwrap_or_else(|poisoned| {
            self.projector.clear_poison();
            let mut projector = poisoned.into_inner();
            projector.recover();
            projector
        })
    }
}
