//! A seeded queue, and a worker that tries batches of it.

use fastrand::Rng;
use unstall_events::Outcome;

use crate::scenario::{Credit, Limit, Order, Scenario};

/// The ceiling of every planner.
pub const MAX_BATCH: usize = 12;
/// How much a record's cost, and the overhead, vary from one attempt to the next.
const JITTER: f64 = 0.1;
/// The chance that a failure with no bad record behind it names a record.
const FALSE_BLAME: f64 = 0.3;

pub struct Task {
    pub group: usize,
    pub cost: f64,
    pub size: f64,
    pub is_bad: bool,
}

/// What came of an attempt. Records are known by their place in the queue.
pub struct Attempt {
    pub seconds: f64,
    pub outcome: Outcome,
    pub finished: Vec<usize>,
    pub blamed: Vec<usize>,
}

/// What time was lost to, beyond the cost of the records that were finished in it.
#[derive(Clone, Copy)]
enum Cause {
    /// The overhead of an attempt that finished something.
    Starts,
    Luck,
    /// The first two attempts that ran out, which show where the limit is.
    FindingLimit,
    RunningOut,
    BadInBatch,
    BadAlone,
}

pub const CAUSES: usize = Cause::BadAlone as usize + 1;

pub struct World {
    pub scenario: Scenario,
    pub tasks: Vec<Task>,
    pub is_finished: Vec<bool>,
    /// The worker's effective seconds so far.
    pub seconds: f64,
    /// Those that were lost, by their cause.
    pub lost: [f64; CAUSES],
    run_outs: u32,
    pub jitter: f64,
    /// Every planner's nth attempt has the same luck, which takes much of the noise out of comparing them.
    luck: Rng,
    rng: Rng,
}

/// Draws a factor whose mean is 1, and whose logarithm has the standard deviation `spread`.
fn factor(rng: &mut Rng, spread: f64) -> f64 {
    let normal = (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos();
    (spread * normal - spread * spread / 2.0).exp()
}

impl World {
    pub fn new(scenario: Scenario, seed: u64) -> Self {
        let mut rng = Rng::with_seed(
            scenario.name.bytes().fold(seed, |seed, byte| seed.wrapping_mul(257) ^ u64::from(byte)),
        );
        let groups = scenario.groups;
        let (mut group, mut run_left) = (rng.usize(..groups.len()), 0);
        // Every record that is not bad can finish alone.
        let dearest = 0.8 * (scenario.budget - scenario.overhead);
        let largest = if let Limit::Context(limit) = scenario.limit { limit } else { f64::MAX };
        let mut tasks = Vec::new();
        for place in 0..scenario.records {
            match scenario.order {
                Order::Mixed => group = rng.usize(..groups.len()),
                Order::Runs(length) if run_left == 0 => {
                    (group, run_left) = ((group + 1) % groups.len(), rng.usize(length / 2..=length * 3 / 2));
                }
                Order::Runs(_) => run_left -= 1,
            }
            let drift = scenario.drift.powf(place as f64 / scenario.records as f64);
            tasks.push(Task {
                group,
                cost: (groups[group] * drift * factor(&mut rng, scenario.scatter)).min(dearest),
                size: (groups[group] * factor(&mut rng, scenario.scatter)).min(largest),
                is_bad: rng.f64() < scenario.bad,
            });
        }
        let is_finished = vec![false; tasks.len()];
        let (seconds, lost, run_outs) = Default::default();
        Self { scenario, tasks, is_finished, seconds, lost, run_outs, jitter: JITTER, luck: rng.fork(), rng }
    }

    /// Returns the chance that a batch of good records that fits fails all the same.
    ///
    /// With landing, it is the chance that the last record of such a batch is botched.
    pub fn failure_chance(&self, size: usize) -> f64 {
        let clear = match self.scenario.limit {
            Limit::Muddle(half) => 0.5_f64.powf((size as f64 / half).powi(2)),
            _ => 1.0,
        };
        1.0 - (1.0 - self.scenario.flake) * clear
    }

    pub fn overflows(&self, size: f64) -> bool {
        matches!(self.scenario.limit, Limit::Context(limit) if size > limit)
    }

    /// Returns the good records that are not finished.
    pub fn left_out(&self) -> impl Iterator<Item = usize> {
        (0..self.tasks.len()).filter(|place| !self.is_finished[*place] && !self.tasks[*place].is_bad)
    }

    /// Tries `batch`. An outage's time is the provider's, and is not counted.
    pub fn attempt(&mut self, batch: &[usize]) -> Attempt {
        if self.rng.f64() < self.scenario.outage {
            let seconds = self.scenario.budget * self.rng.f64();
            return Attempt {
                seconds,
                outcome: Outcome::ProviderError,
                finished: Vec::new(),
                blamed: Vec::new(),
            };
        }
        let mut attempt = self.work(batch);
        if attempt.outcome != Outcome::Done
            && matches!(self.scenario.credit, Credit::Nothing | Credit::NothingEarly)
        {
            attempt.finished.clear();
        }
        self.seconds += attempt.seconds;
        self.note_loss(batch, &attempt);
        for place in &attempt.finished {
            self.is_finished[*place] = true;
        }
        attempt
    }

    fn note_loss(&mut self, batch: &[usize], attempt: &Attempt) {
        let holds_bad = batch.iter().any(|place| self.tasks[*place].is_bad);
        let cause = match attempt.outcome {
            Outcome::Done => Cause::Starts,
            _ if holds_bad && batch.len() == 1 => Cause::BadAlone,
            Outcome::BudgetExceeded if !(holds_bad && self.scenario.hangs) => {
                self.run_outs += 1;
                if self.run_outs <= 2 { Cause::FindingLimit } else { Cause::RunningOut }
            }
            _ if holds_bad => Cause::BadInBatch,
            _ => Cause::Luck,
        };
        let start = if attempt.finished.is_empty() { 0.0 } else { self.scenario.overhead };
        let useful: f64 = attempt.finished.iter().map(|place| self.tasks[*place].cost).sum();
        self.lost[Cause::Starts as usize] += start;
        self.lost[cause as usize] += attempt.seconds - start - useful;
    }

    fn work(&mut self, batch: &[usize]) -> Attempt {
        let Scenario { overhead, budget, credit, hangs, blame, .. } = self.scenario;
        let is_unlucky = self.luck.f64() < self.failure_chance(batch.len());
        let unlucky = is_unlucky.then(|| batch[self.rng.usize(..batch.len())]);
        let seconds = overhead * factor(&mut self.rng, self.jitter);
        let mut attempt =
            Attempt { seconds, outcome: Outcome::Done, finished: Vec::new(), blamed: Vec::new() };
        let mut size = 0.0;
        for (place, count) in batch.iter().copied().zip(1..) {
            let task = &self.tasks[place];
            attempt.seconds +=
                if task.is_bad && hangs { budget } else { task.cost * factor(&mut self.rng, self.jitter) };
            size += task.size;
            if attempt.seconds > budget || self.overflows(size) {
                let seconds = attempt.seconds.min(budget);
                attempt.blamed.retain(|_| credit == Credit::Landing);
                return Attempt { seconds, outcome: Outcome::BudgetExceeded, ..attempt };
            }
            if credit == Credit::Landing {
                if task.is_bad || self.rng.f64() < self.failure_chance(count) {
                    attempt.blamed.push(place);
                    attempt.outcome = Outcome::Failed;
                } else {
                    attempt.finished.push(place);
                }
                continue;
            }
            if !task.is_bad && unlucky != Some(place) {
                attempt.finished.push(place);
                continue;
            }
            let chance = if task.is_bad { blame } else { FALSE_BLAME.min(blame) };
            if attempt.outcome == Outcome::Done && self.rng.f64() < chance {
                attempt.blamed.push(place);
            }
            attempt.outcome = Outcome::Failed;
            if matches!(credit, Credit::NothingEarly | Credit::InOrder) {
                break;
            }
        }
        attempt
    }
}
