//! Drives the real planner and resizer on a virtual clock.

use std::time::Duration;

use unstall_events::{Event, Kind, Outcome, Purpose, Record, Time, Wait, Worker};
use unstall_projector::{Projection, Stale};
use unstall_resizer::{Batch, Next, Plan, QueueEntry, Rules, Step, closing_stop, next};

use crate::world::World;

pub struct Scheduler {
    pub world: World,
    batch: Batch,
    /// Finished records leave it.
    queue: Vec<QueueEntry>,
    projection: Projection,
    now: Time,
}

fn record(place: usize) -> Record {
    Record::new(&place.to_string()).expect("a number is a record")
}

fn place(record: &Record) -> usize {
    record.as_str().parse().expect("a record is a number")
}

impl Scheduler {
    pub fn new(world: World, batch: Batch) -> Self {
        let entries = world.tasks.iter().enumerate().map(|(place, task)| QueueEntry {
            group: world.scenario.shows_groups.then(|| format!("group {}", task.group).into()),
            ..record(place).into()
        });
        let queue = entries.collect();
        Self { world, batch, queue, projection: Projection::in_memory(), now: Time::from_micros(0) }
    }

    /// Works until nothing but stuck records is left, and returns those. No peer has their last try.
    pub fn run(&mut self) -> Result<Vec<Record>, Stale> {
        let worker = Worker::default();
        loop {
            if let Some(stop) = closing_stop(&self.projection, &worker, self.now)? {
                self.projection.apply(&stop)?;
            }
            self.pass(0.01);
            let rules = Rules { batch: self.batch, ..Rules::default() };
            let turn = next(&self.projection, &self.queue, &rules, self.now)?;
            let plan = turn.plan(&self.projection, &rules)?;
            let is_last_try = matches!(&turn.step, Step::Work(work) if work.purpose == Purpose::LastTry);
            if is_last_try || matches!(turn.step, Step::Halt { .. }) {
                return Ok([&plan.selected[..], &plan.stuck].concat());
            }
            turn.events.iter().try_for_each(|event| self.projection.apply(event))?;
            match plan.not_before {
                Some(until) => self.now = until,
                None if plan.next == Next::Work => self.hand_over(&plan)?,
                None => {}
            }
        }
    }

    pub fn retry(&mut self, records: Vec<Record>) -> Result<(), Stale> {
        self.log(Kind::Retry { records })
    }

    fn hand_over(&mut self, plan: &Plan) -> Result<(), Stale> {
        let start = self.now;
        self.log(Kind::handoff(plan.selected.clone()))?;
        let attempt = self.world.attempt(&Vec::from_iter(plan.selected.iter().map(place)));
        self.pass(attempt.seconds);
        if attempt.outcome == Outcome::ProviderError {
            self.log(Kind::ProviderWait { wait: Wait::Since(start), reason: None })?;
        }
        if !attempt.finished.is_empty() {
            let finished: Vec<Record> = attempt.finished.into_iter().map(record).collect();
            self.queue.retain(|entry| !finished.contains(&entry.id));
            self.log(Kind::finished(finished))?;
        }
        if self.world.scenario.logs_stops {
            let blamed = attempt.blamed.into_iter().map(record).collect();
            self.log(Kind::Stop { outcome: Some(attempt.outcome), blamed, diagnosis: None, cost_usd: None })?;
        }
        Ok(())
    }

    fn pass(&mut self, seconds: f64) {
        self.now = self.now + Duration::from_secs_f64(seconds);
    }

    fn log(&mut self, kind: Kind) -> Result<(), Stale> {
        self.projection.apply(&Event::at(self.now, kind))
    }
}
