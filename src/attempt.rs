//! Records one attempt as it happens.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use unstall_diagnose::Diagnosis;
use unstall_events::{Event, Json, Kind, Outcome, Record, Time, Wait, Worker};

use crate::{Error, Unstall};

/// A crash loses at most this much of an attempt's time.
const HEARTBEAT: Duration = Duration::from_mins(1);

/// An attempt under way. It logs heartbeats until it is stopped, and stops as `failed` if it is dropped.
///
/// ```
/// # use unstall::{Unstall, Worker, diagnose::{Budget, Findings}};
/// # let folder = tempfile::tempdir()?;
/// # let log = Unstall::open(folder.path().join("events.jsonl"))?;
/// let batch = ["lexer".parse()?, "parser".parse()?];
/// let attempt = log.attempt(Worker::default(), &batch)?;
/// attempt.finish(&batch[..1])?;
/// let findings = Findings::from_bytes(b"", b"error: parser does not compile", Some(1));
/// attempt.fail(&findings.diagnosis(Budget::DEFAULT))?;
///
/// assert!(log.decide(&batch[1..])?.last_failure.is_some());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Attempt {
    shared: Arc<Shared>,
    records: Vec<Record>,
    /// Dropping this ends the heartbeats.
    _heartbeats: mpsc::Sender<()>,
}

struct Shared {
    log: Unstall,
    worker: Worker,
    course: Mutex<Course>,
}

#[derive(Clone, Copy, PartialEq)]
enum Course {
    Working,
    WaitingSince(Time),
    Stopped,
}

impl Shared {
    fn log(&self, kind: Kind) -> Result<(), Error> {
        self.log.append([Event::now(kind).by(self.worker.clone())]).map(drop)
    }

    fn course(&self) -> MutexGuard<'_, Course> {
        self.course.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn log_wait_since(&self, start: Time) -> Result<(), Error> {
        self.log(Kind::ProviderWait { wait: Wait::Since(start.min(Time::now())), reason: None })
    }

    fn beat(&self) -> Result<(), Error> {
        match *self.course() {
            Course::Working => self.log(Kind::Heartbeat),
            // A plain heartbeat would make the wait so far count as work.
            Course::WaitingSince(start) => self.log_wait_since(start),
            Course::Stopped => Ok(()),
        }
    }

    /// Takes another course, and logs the wait that this ends, if any.
    fn turn(&self, to: Course) -> Result<(), Error> {
        let mut course = self.course();
        match std::mem::replace(&mut *course, to) {
            Course::WaitingSince(start) => self.log_wait_since(start),
            Course::Working | Course::Stopped => Ok(()),
        }
    }
}

impl Unstall {
    /// Logs that `worker` starts on `records`, and returns the attempt.
    pub fn attempt(&self, worker: Worker, records: &[Record]) -> Result<Attempt, Error> {
        let shared = Arc::new(Shared { log: self.clone(), worker, course: Mutex::new(Course::Working) });
        shared.log(Kind::handoff(records))?;
        let (sender, receiver) = mpsc::channel();
        let beating = Arc::downgrade(&shared);
        thread::Builder::new().name("unstall heartbeat".into()).spawn(move || {
            while receiver.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                // The next beat makes up for a lost one, and the attempt's own calls report a broken log.
                let _ = beating.upgrade().map(|shared| shared.beat());
            }
        })?;
        Ok(Attempt { shared, records: records.into(), _heartbeats: sender })
    }
}

impl Attempt {
    /// Returns the batch.
    pub fn records(&self) -> &[Record] {
        &self.records
    }

    /// Logs any event of this attempt's worker.
    pub fn log(&self, kind: Kind) -> Result<(), Error> {
        self.shared.log(kind)
    }

    /// Logs that `records` moved forward. The same `evidence` again is no new progress.
    pub fn progress(&self, records: &[Record], evidence: Option<&str>) -> Result<(), Error> {
        self.log(Kind::Progress { records: records.into(), done: false, evidence: evidence.map(Into::into) })
    }

    /// Logs that `records` are finished.
    pub fn finish(&self, records: &[Record]) -> Result<(), Error> {
        self.log(Kind::finished(records))
    }

    /// Logs that the work of `records` is written, and waits for its build.
    pub fn ready(&self, records: &[Record]) -> Result<(), Error> {
        self.log(Kind::Ready { records: records.into() })
    }

    /// Logs the build's verdict. `ok` finishes `records`.
    pub fn receipt(&self, records: &[Record], ok: bool) -> Result<(), Error> {
        self.log(Kind::Receipt { records: records.into(), ok })
    }

    /// Logs that the attempt enters a phase, for reports.
    pub fn phase(&self, name: &str) -> Result<(), Error> {
        self.log(Kind::Phase { name: name.into() })
    }

    /// Logs that the provider holds the worker up for `duration` from now.
    pub fn provider_wait(&self, duration: Duration) -> Result<(), Error> {
        self.log(Kind::ProviderWait { wait: Wait::For(duration), reason: None })
    }

    /// Begins a provider wait of unknown length. It lasts until [`end_wait`](Self::end_wait) or the stop.
    pub fn begin_wait(&self) -> Result<(), Error> {
        self.shared.turn(Course::WaitingSince(Time::now()))
    }

    /// Ends and logs the wait that [`begin_wait`](Self::begin_wait) began.
    pub fn end_wait(&self) -> Result<(), Error> {
        self.shared.turn(Course::Working)
    }

    /// Ends the attempt.
    pub fn stop(self, outcome: Outcome) -> Result<(), Error> {
        self.stop_with(outcome, None, None)
    }

    /// Ends the attempt as `failed`, and blames the records that `diagnosis` names.
    pub fn fail(self, diagnosis: &Diagnosis) -> Result<(), Error> {
        self.stop_with(Outcome::Failed, Some(diagnosis), None)
    }

    /// Ends the attempt with all that a `stop` can say.
    pub fn stop_with(
        self,
        outcome: Outcome,
        diagnosis: Option<&Diagnosis>,
        cost_usd: Option<f64>,
    ) -> Result<(), Error> {
        self.end(Kind::Stop {
            outcome: Some(outcome),
            blamed: diagnosis
                .map_or_else(Vec::new, |diagnosis| diagnosis.blamed(self.records.iter().cloned())),
            diagnosis: diagnosis.map(|diagnosis| Json::of(diagnosis).expect("a diagnosis is valid JSON")),
            cost_usd,
        })
    }

    fn end(&self, stop: Kind) -> Result<(), Error> {
        self.shared.turn(Course::Stopped)?;
        self.log(stop)
    }
}

impl Drop for Attempt {
    fn drop(&mut self) {
        if *self.shared.course() != Course::Stopped {
            // If this fails too, the worker's next plan ends the attempt.
            let _ = self.end(Kind::stop(Outcome::Failed));
        }
    }
}
