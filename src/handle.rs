//! An open log: appending, deciding and planning.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::{Arc, MutexGuard};

use unstall_events::{Block, Event, Kind, Lines, Log, MAX_RECORDS, Record, Uuid, Worker};
use unstall_projector::{Projection, Projector, Stale, Watcher};
use unstall_resizer::{
    self as resizer, Decision, Limits, Plan, PlanOptions, Policy, QueueEntry, Rules, Standing,
};
use unstall_store::Store;

use crate::{Error, Settings};

/// An open log. Clones share it, and any number of threads and processes may use one log at once.
///
/// ```
/// use unstall::{Action, Event, Kind, Outcome, Record, Time, Unstall};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("events.jsonl");
///
/// let log = Unstall::open(path)?;
/// let batch: Vec<Record> = (1..=12).map(|n| format!("r{n}").parse()).collect::<Result<_, _>>()?;
/// log.append([
///     Event::at("2026-01-01T00:00:00Z".parse()?, Kind::handoff(batch.clone())),
///     Event::at("2026-01-01T00:05:00Z".parse()?, Kind::stop(Outcome::Failed)),
/// ])?;
///
/// let decision = log.decide(&batch)?;
/// assert_eq!((decision.action, decision.limit), (Action::Shrink, 4));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Unstall {
    pub(crate) store: Store,
    policy: Policy,
    limits: Limits,
}

impl Unstall {
    /// The environment variable that names the log.
    pub const LOG_VARIABLE: &str = "UNSTALL_LOG";

    /// Opens the log at a path or a `postgres://` URL, with default settings. Its first write makes it.
    pub fn open(location: impl AsRef<OsStr>) -> Result<Self, Error> {
        Store::open(location.as_ref()).map(Self::of)
    }

    fn of(store: Store) -> Self {
        Self { store, policy: Policy::default(), limits: Limits::default() }
    }

    /// Opens a log that is stored some other way, with its cache at `cache`.
    pub fn over(log: Box<dyn Log>, cache: PathBuf) -> Self {
        Self::of(Store::over(log, cache))
    }

    /// Opens the log that the command line would use here, with the settings of the nearest `unstall.toml`.
    ///
    /// ```no_run
    /// use unstall::{PlanOptions, Unstall, queue::Queue};
    ///
    /// let queue = Queue::read("TODO.md".as_ref())?;
    /// let plan = Unstall::discover()?.plan(queue.entries(), &PlanOptions::default())?;
    /// println!("{}", plan.reason);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn discover() -> Result<Self, Error> {
        let policy = Settings::nearest(&env::current_dir()?)?.policy()?;
        Ok(Self::open(Self::default_location()?)?.with_policy(policy))
    }

    /// Returns `UNSTALL_LOG`, or else the log in the nearest `.unstall` folder.
    pub fn default_location() -> Result<OsString, Error> {
        match env::var_os(Self::LOG_VARIABLE).filter(|location| !location.is_empty()) {
            Some(location) => Ok(location),
            None => Ok(unstall_store::nearest(&env::current_dir()?).into()),
        }
    }

    /// Sets the resizer's settings for this handle.
    #[must_use]
    pub fn with_policy(self, policy: Policy) -> Self {
        Self { policy, ..self }
    }

    /// Sets the backoff and the caps that this handle plans under.
    #[must_use]
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Sets who hears of damaged lines, which are skipped, and of the progress of long reads.
    #[must_use]
    pub fn watched_by(self, watcher: impl Watcher + 'static) -> Self {
        self.projector().watch(Box::new(watcher));
        self
    }

    /// Returns the resizer's settings.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Names the log, without any password.
    pub fn name(&self) -> String {
        self.projector().name().into()
    }

    /// Returns where this machine keeps the log's cache: beside a file, or in the user's cache folder.
    pub fn cache_path(&self) -> PathBuf {
        self.projector().cache_path().into()
    }

    /// Appends all of `events`, or none if one is bad, and returns their IDs once they are on disk.
    ///
    /// After an I/O error some may be there. Sending events again under the same IDs is always safe, and an
    /// event that gives another's ID to other content is refused.
    pub fn append(&self, events: impl IntoIterator<Item = Event>) -> Result<Vec<Uuid>, Error> {
        let lines = Lines::of(events)?;
        self.append_lines(&lines).map(|()| lines.ids().to_vec())
    }

    /// Appends events that were read from their wire format by [`read_input`](crate::read_input).
    pub fn append_lines(&self, lines: &Lines) -> Result<(), Error> {
        self.store.append_lines(lines)
    }

    /// Returns the decision for this candidate. It appends nothing.
    pub fn decide(&self, candidate: &[Record]) -> Result<Decision, Error> {
        self.inspect(|projection| resizer::decide(projection, candidate, &self.policy))
    }

    /// Proposes the next candidate from `queue`, decides it and appends the `replan`, all under one lock.
    pub fn plan(&self, queue: &[QueueEntry], options: &PlanOptions) -> Result<Plan, Error> {
        self.store.plan(Some(queue), &self.rules(options), options.at)
    }

    /// Does the same for what is unfinished of the worker's last candidate, and not held by another.
    pub fn resume(&self, options: &PlanOptions) -> Result<Plan, Error> {
        self.store.plan(None, &self.rules(options), options.at)
    }

    fn rules(&self, options: &PlanOptions) -> Rules {
        let (worker, batch) = (options.worker.clone(), options.batch);
        Rules { worker, policy: self.policy, batch, limits: self.limits, run: None }
    }

    /// Returns the records of `worker`'s open attempt, if it has one.
    pub fn batch_of(&self, worker: &Worker) -> Result<Vec<Record>, Error> {
        self.inspect(|projection| {
            let latest = projection.worker_named(worker)?.and_then(|worker| worker.latest.as_ref());
            let open = latest.filter(|latest| latest.attempt.is_open());
            open.map_or(Ok(Vec::new()), |latest| projection.names(projection.batch_of(latest)?))
        })
    }

    /// Starts `records` afresh, finished or not.
    pub fn retry(&self, records: &[Record]) -> Result<(), Error> {
        let events = records.chunks(MAX_RECORDS).map(|part| Event::now(Kind::Retry { records: part.into() }));
        self.append(events).map(drop)
    }

    /// Starts every unfinished, stuck record afresh, and returns them.
    pub fn retry_stuck(&self) -> Result<Vec<Record>, Error> {
        let stuck = self.inspect(|projection| {
            let mut stuck = Vec::new();
            for id in projection.unfinished()? {
                if matches!(resizer::standing(projection, id, &self.policy)?, Standing::Stuck(_)) {
                    stuck.push(projection.record(id)?.name.clone());
                }
            }
            Ok(stuck)
        })?;
        self.retry(&stuck).map(|()| stuck)
    }

    /// Recomputes the cache from the log.
    pub fn rebuild(&self) -> Result<(), Error> {
        Ok(self.projector().rebuild()?)
    }

    /// Takes the log as it is now, after it was found to be shortened, replaced or deleted.
    pub fn accept_loss(&self) -> Result<(), Error> {
        Ok(self.projector().accept_loss()?)
    }

    /// Makes a wait of over a second for the log's lock or server fail once `flag` is true. Clones share this.
    pub fn give_up_when(&self, flag: Arc<std::sync::atomic::AtomicBool>) {
        self.projector().give_up_when(flag);
    }

    /// Asks `question` of the state of the whole log. It may be asked more than once.
    pub fn inspect<T>(&self, question: impl FnMut(&Projection) -> Result<T, Stale>) -> Result<T, Error> {
        self.store.inspect(question)
    }

    /// Gives `sink` every line of the log, re-sent events too, a block at a time. It writes nothing.
    ///
    /// `sink` must not use this log.
    pub fn read(&self, sink: impl FnMut(&Block) -> Result<(), Error> + Send) -> Result<(), Error> {
        self.projector().read(sink).map(drop)
    }

    pub(crate) fn projector(&self) -> MutexGuard<'_, Projector> {
        self.store.projector()
    }
}
