//! A run's way to its log.
//!
//! Appends go through a thread of their own, so that a slow disk or a restarting server never holds up
//! the watch on a worker.

use std::error::Error;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, Scope};
use std::time::Duration;
use std::{iter, mem};

use unstall_agents::ASLEEP;
use unstall_events::{Event, Kind, Time, Uuid, Wait, Worker};
use unstall_projector::{Projection, Stale};
use unstall_resizer::{Plan, PlanOptions, Policy, QueueEntry};

use crate::clock::{Clock, Step, spoken};
use crate::history::History;
use crate::process::Signals;
use crate::{Observer, Update};

/// After a crash, an attempt ends at its last event, so this is the most work that goes uncounted.
pub const HEARTBEAT: Duration = Duration::from_mins(1);
/// Events wait this long for company, so that a quick attempt needs few syncs.
const SEND_DELAY: Duration = Duration::from_millis(50);
const RETRY_PAUSE: Duration = Duration::from_secs(1);
/// No event can hold a longer wait.
const LONGEST_WAIT: Duration = Duration::from_hours(30 * 24);

/// What a scheduler needs of Unstall's library.
pub trait Ledger: Sync {
    /// Appends `events`, and returns once they are durable. Sending them again must be safe.
    fn append(&self, events: &[Event]) -> Result<(), LedgerError>;

    /// Proposes a candidate, decides it and appends the `replan`.
    fn plan(&self, queue: &[QueueEntry], options: &PlanOptions) -> Result<Plan, LedgerError>;

    /// Asks `question` of the state of the whole log, perhaps more than once.
    fn inspect(&self, question: &mut dyn FnMut(&Projection) -> Result<(), Stale>) -> Result<(), LedgerError>;

    /// Gives `sink` every event in order. A log that does not exist yet has none.
    fn read(&self, sink: &mut (dyn FnMut(&Event) + Send)) -> Result<(), LedgerError>;

    /// Returns the settings that decisions are made under.
    fn policy(&self) -> &Policy;
}

/// A failed call to a [`Ledger`].
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct LedgerError {
    pub cause: Box<dyn Error + Send + Sync>,
    /// The same call may succeed after a pause, as when a server restarts.
    pub is_transient: bool,
}

/// A ledger whose calls outlast an outage.
#[derive(Clone, Copy)]
pub struct Patient<'a> {
    pub ledger: &'a dyn Ledger,
    pub signals: &'a Signals,
    pub observer: &'a dyn Observer,
}

impl Patient<'_> {
    fn persist<T>(&self, mut call: impl FnMut() -> Result<T, LedgerError>) -> Result<T, LedgerError> {
        let mut has_warned = false;
        loop {
            match call() {
                Err(error) if error.is_transient && !self.signals.is_interrupted() => {
                    if !mem::replace(&mut has_warned, true) {
                        self.observer.update(Update::Warning(format!("{error}; trying until it answers")));
                    }
                    thread::sleep(RETRY_PAUSE);
                }
                result => return result,
            }
        }
    }

    pub fn plan(&self, queue: &[QueueEntry], options: &PlanOptions) -> Result<Plan, LedgerError> {
        self.persist(|| self.ledger.plan(queue, options))
    }

    pub fn append(&self, events: &[Event]) -> Result<(), LedgerError> {
        self.persist(|| self.ledger.append(events))
    }

    pub fn ask<T>(&self, question: impl Fn(&Projection) -> Result<T, Stale>) -> Result<T, LedgerError> {
        let mut answer = None;
        let mut keep = |projection: &Projection| question(projection).map(|value| answer = Some(value));
        self.persist(|| self.ledger.inspect(&mut keep))?;
        Ok(answer.expect("a ledger that succeeds has asked the question"))
    }

    pub fn history_of(&self, worker: &Worker) -> Result<History, LedgerError> {
        self.persist(|| {
            let mut history = History::default();
            self.ledger.read(&mut |event| {
                if event.worker == *worker || matches!(event.kind, Kind::Retry { .. }) {
                    history.apply(event);
                }
            })?;
            history.begin_job();
            Ok(history)
        })
    }
}

/// Events for the writing thread, and where to say that they are durable.
struct Parcel(Vec<Event>, Option<Sender<Result<(), LedgerError>>>);

/// One worker's events on their way to the log.
pub struct Journal<'a> {
    pub log: Patient<'a>,
    pub history: History,
    worker: Worker,
    unsent: Vec<Event>,
    writer: Sender<Parcel>,
    clock: Clock,
    since_sent: Duration,
}

impl<'a> Journal<'a> {
    pub fn start(scope: &'a Scope<'a, '_>, log: Patient<'a>, worker: Worker, history: History) -> Self {
        let (writer, parcels) = mpsc::channel();
        scope.spawn(move || write(log, &parcels));
        let (clock, since_sent) = (Clock::start(), Duration::ZERO);
        Self { log, history, worker, unsent: Vec::new(), writer, clock, since_sent }
    }

    /// Takes an event of this worker. It is sent within moments, and durable after the next `commit`.
    pub fn note(&mut self, mut event: Event) {
        event.id.get_or_insert_with(Uuid::new_v4);
        self.history.apply(&event);
        self.unsent.push(event.by(self.worker.clone()));
    }

    /// Notes a `phase`, if an attempt is open to take it.
    pub fn enter_phase(&mut self, at: Time, name: &str) {
        if self.history.open_attempt().is_some() {
            self.note(Event::at(at, Kind::Phase { name: name.into() }));
        }
    }

    /// Returns once every event so far is durable.
    pub fn commit(&mut self) -> Result<(), LedgerError> {
        let (reply, result) = mpsc::channel();
        self.send(Some(reply));
        result.recv().expect("the writer answers every commit")
    }

    /// Call this as a command starts: the time since the last one ended had no ticks, and is no sleep.
    pub fn start_ticking(&mut self) {
        self.clock = Clock::start();
    }

    /// Keeps the log up to date while a command runs. Returns the time awake since the last call.
    pub fn tick(&mut self) -> Duration {
        let is_open = self.history.open_attempt().is_some();
        let awake = match self.clock.step() {
            Step::Awake(awake) => awake,
            Step::Asleep { from, length } if is_open => {
                // Dated at its start, the wait also keeps this worker's hold on its batch.
                let wait = Wait::For(length.min(LONGEST_WAIT));
                self.note(Event::at(from, Kind::ProviderWait { wait, reason: Some(ASLEEP.into()) }));
                self.log.observer.update(Update::Note(format!("{ASLEEP} for {}", spoken(length))));
                Duration::ZERO
            }
            Step::Asleep { .. } => Duration::ZERO,
        };
        self.since_sent += awake;
        if is_open && self.since_sent >= HEARTBEAT {
            self.note(Event::now(Kind::Heartbeat));
        }
        if !self.unsent.is_empty() && self.since_sent >= SEND_DELAY {
            self.send(None);
        }
        awake
    }

    fn send(&mut self, reply: Option<Sender<Result<(), LedgerError>>>) {
        self.since_sent = Duration::ZERO;
        self.writer
            .send(Parcel(mem::take(&mut self.unsent), reply))
            .expect("the writer outlives its journal");
    }
}

/// Appends what has gathered. Events that could not be written go out again with the next.
fn write(log: Patient<'_>, parcels: &Receiver<Parcel>) {
    let mut events = Vec::new();
    while let Ok(first) = parcels.recv() {
        let mut committer = None;
        for Parcel(more, reply) in iter::once(first).chain(parcels.try_iter()) {
            events.extend(more);
            committer = reply;
        }
        let result = log.append(&events);
        if result.is_ok() {
            events.clear();
        }
        if let Some(committer) = committer {
            committer.send(result).expect("a commit waits for its answer");
        }
    }
}
