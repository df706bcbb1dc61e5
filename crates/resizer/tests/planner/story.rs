//! A scheduler for tests, whose worker is a function of the batch.

use std::time::Duration;

use unstall_events::{Event, Kind, Outcome, Record, Time, Worker};
use unstall_projector::Projection;
use unstall_resizer::{Batch, Next, Plan, QueueEntry, Rules, RunRules, closing_stop, next};

/// What a worker makes of a batch.
pub struct Reply {
    pub seconds: f64,
    pub outcome: Outcome,
    pub finished: Vec<Record>,
    pub blamed: Vec<Record>,
}

impl Reply {
    pub fn ends(seconds: f64, outcome: Outcome) -> Self {
        Self { seconds, outcome, finished: Vec::new(), blamed: Vec::new() }
    }

    pub fn done(seconds: f64, batch: &[Record]) -> Self {
        Self { finished: batch.to_vec(), ..Self::ends(seconds, Outcome::Done) }
    }
}

/// Takes 30 s, and `cost` for each record. It keeps nothing if that is over 300 s.
pub fn timed(batch: &[Record], cost: impl Fn(&Record) -> f64) -> Reply {
    let seconds = 30.0 + batch.iter().map(cost).sum::<f64>();
    if seconds > 300.0 { Reply::ends(300.0, Outcome::BudgetExceeded) } else { Reply::done(seconds, batch) }
}

pub fn healthy(batch: &[Record]) -> Reply {
    timed(batch, |_| 5.0)
}

/// Fits five records in an attempt.
pub fn slow(batch: &[Record]) -> Reply {
    timed(batch, |_| 48.0)
}

pub fn record(name: &str) -> Record {
    name.parse().unwrap()
}

/// Returns `count` records of a group, named after it.
pub fn group(name: &str, count: usize) -> Vec<QueueEntry> {
    let entry = |number| QueueEntry { group: Some(name.into()), ..record(&format!("{name}{number}")).into() };
    (0..count).map(entry).collect()
}

/// How a scheduler logs the end of an attempt.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    ProgressThenStop,
    StopThenReceipt,
    NoStop,
}

pub struct Story {
    pub queue: Vec<QueueEntry>,
    pub batch: Batch,
    pub worker: Worker,
    pub style: Style,
    pub run: Option<RunRules>,
    pub now: Time,
    projection: Projection,
}

impl Story {
    pub fn new(queue: Vec<QueueEntry>) -> Self {
        Self {
            queue,
            batch: Batch::default(),
            worker: Worker::default(),
            style: Style::ProgressThenStop,
            run: None,
            now: Time::from_micros(0),
            projection: Projection::in_memory(),
        }
    }

    pub fn log(&mut self, kind: Kind) {
        self.projection.apply(&Event::at(self.now, kind).by(self.worker.clone())).unwrap();
    }

    pub fn plan(&mut self) -> Plan {
        if let Some(stop) = closing_stop(&self.projection, &self.worker, self.now).unwrap() {
            self.projection.apply(&stop).unwrap();
        }
        self.now = self.now + Duration::from_millis(1);
        let rules = Rules {
            worker: self.worker.clone(),
            batch: self.batch,
            run: self.run.clone(),
            ..Rules::default()
        };
        let turn = next(&self.projection, &self.queue, &rules, self.now).unwrap();
        turn.events.iter().for_each(|event| self.projection.apply(event).unwrap());
        turn.plan(&self.projection, &rules).unwrap()
    }

    /// Hands over `batch`, and logs the reply.
    pub fn attempt(&mut self, batch: &[Record], reply: Reply) {
        self.log(Kind::handoff(batch));
        self.now = self.now + Duration::from_secs_f64(reply.seconds);
        let Reply { outcome, finished, blamed, .. } = reply;
        let stop = Kind::Stop { outcome: Some(outcome), blamed, diagnosis: None, cost_usd: None };
        let events = match self.style {
            Style::ProgressThenStop => vec![Kind::finished(finished), stop],
            Style::StopThenReceipt => vec![stop, Kind::Receipt { records: finished, ok: true }],
            Style::NoStop => vec![Kind::finished(finished)],
        };
        for kind in events {
            if matches!(kind, Kind::Stop { .. }) || !kind.records().is_empty() {
                self.log(kind);
            }
        }
    }

    /// Plans and tries up to `count` batches, and returns them.
    pub fn work(&mut self, count: usize, mut worker: impl FnMut(&[Record]) -> Reply) -> Vec<Vec<Record>> {
        let mut batches = Vec::new();
        for _ in 0..count {
            let mut plan = self.plan();
            if let Some(until) = plan.not_before {
                self.now = until;
                plan = self.plan();
            }
            if plan.next != Next::Work {
                break;
            }
            self.attempt(&plan.selected, worker(&plan.selected));
            batches.push(plan.decision.selected);
        }
        batches
    }

    pub fn sizes(&mut self, count: usize, worker: impl FnMut(&[Record]) -> Reply) -> Vec<usize> {
        self.work(count, worker).iter().map(Vec::len).collect()
    }
}
