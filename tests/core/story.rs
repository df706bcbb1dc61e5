//! Builds histories for tests.

use std::time::Duration;

use fastrand::Rng;
use unstall::{Event, Json, Kind, Outcome, Record, Time, Uuid, Wait, Worker};

/// Returns the time this many seconds into 2020.
pub fn at(seconds: u64) -> Time {
    Time::from_micros(1_577_836_800_000_000) + Duration::from_secs(seconds)
}

/// Returns the records named in `names`, which spaces separate.
pub fn records(names: &str) -> Vec<Record> {
    names.split_whitespace().map(|name| name.parse().unwrap()).collect()
}

pub fn numbered(count: usize) -> Vec<Record> {
    (1..=count).map(|number| format!("r{number}").parse().unwrap()).collect()
}

pub fn worker(name: &str) -> Worker {
    name.parse().unwrap()
}

/// Returns an attempt on `batch` that fails at `end`.
pub fn failure(batch: &[Record], start: u64, end: u64) -> [Event; 2] {
    [Event::at(at(start), Kind::handoff(batch)), Event::at(at(end), Kind::stop(Outcome::Failed))]
}

/// Makes up events that no sane scheduler would log, among those that one would.
pub struct Chaos {
    pub rng: Rng,
    pub now: Time,
    pub records: Vec<Record>,
    pub workers: Vec<Worker>,
    /// Batches that come up again and again, so that they stall.
    favourites: Vec<Vec<Record>>,
    /// Out of a thousand events, how many may reset or retry a record. At 0, histories grow long.
    progress_rate: u32,
}

impl Chaos {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let records = numbered(rng.usize(3..16));
        let workers = ["main", "b", "c"][..rng.usize(1..=3)].iter().map(|name| worker(name)).collect();
        let progress_rate = rng.choice([0, 3, 20, 60, 200]).unwrap();
        let mut chaos =
            Self { rng, now: at(100_000), records, workers, favourites: Vec::new(), progress_rate };
        chaos.favourites = (0..chaos.rng.usize(1..6)).map(|_| chaos.subset()).collect();
        chaos
    }

    fn subset(&mut self) -> Vec<Record> {
        let size = self.rng.choice([1, 1, 2, 4, 12]).unwrap();
        let mut records = self.records.clone();
        self.rng.shuffle(&mut records);
        records.truncate(size);
        records
    }

    pub fn batch(&mut self) -> Vec<Record> {
        if self.rng.u8(..4) == 0 { self.subset() } else { self.rng.choice(&self.favourites).unwrap().clone() }
    }

    pub fn worker(&mut self) -> Worker {
        self.rng.choice(&self.workers).unwrap().clone()
    }

    fn record(&mut self) -> Vec<Record> {
        vec![self.rng.choice(&self.records).unwrap().clone()]
    }

    /// Returns a duration that is often zero, or just at one of the rules' thresholds.
    fn duration(&mut self) -> Duration {
        match self.rng.u8(..40) {
            0 => Duration::from_secs(self.rng.choice([3600, 3601, 20_000]).unwrap()),
            1..4 => Duration::ZERO,
            4..8 => Duration::from_secs(self.rng.choice([50, 100, 300]).unwrap()),
            _ => Duration::from_micros(self.rng.u64(..60_000_000)),
        }
    }

    pub fn tick(&mut self) -> Time {
        self.now = self.now + self.duration();
        self.now
    }

    pub fn event(&mut self) -> Event {
        let now = self.tick();
        let at = if self.rng.u8(..10) == 0 { now - self.duration() - self.duration() } else { now };
        let kind = if self.rng.u32(..1000) < self.progress_rate { self.result() } else { self.activity(at) };
        Event { id: Some(Uuid::from_u128(self.rng.u128(..))), ..Event::at(at, kind).by(self.worker()) }
    }

    fn result(&mut self) -> Kind {
        let records = self.record();
        match self.rng.u8(..8) {
            0 | 1 => Kind::Retry { records },
            2 => Kind::Receipt { records, ok: true },
            _ => {
                let evidence = self.rng.choice([None, Some("a"), Some("b")]).unwrap().map(Into::into);
                Kind::Progress { records, done: self.rng.u8(..4) == 0, evidence }
            }
        }
    }

    fn activity(&mut self, at: Time) -> Kind {
        use Outcome::*;
        match self.rng.u8(..32) {
            0..10 => {
                let from = (self.rng.u8(..6) == 0).then(|| self.worker());
                Kind::Handoff { records: self.batch(), from, module: None }
            }
            10..19 => {
                let outcomes = [
                    Done,
                    Failed,
                    Failed,
                    BudgetExceeded,
                    Idle,
                    ProviderError,
                    EnvironmentError,
                    Interrupted,
                ];
                Kind::Stop {
                    outcome: self.rng.choice(outcomes).filter(|_| self.rng.u8(..8) > 0),
                    blamed: (0..self.rng.choice([0, 0, 0, 1, 2]).unwrap())
                        .flat_map(|_| self.record())
                        .collect(),
                    diagnosis: self.rng.bool().then(|| Json::of(&self.rng.u32(..)).unwrap()),
                    cost_usd: None,
                }
            }
            19..22 => Kind::Replan { records: self.batch(), sizing: None },
            22..24 => Kind::ProviderWait { wait: Wait::For(self.duration()), reason: None },
            24..26 => Kind::ProviderWait { wait: Wait::Since(at - self.duration()), reason: None },
            26 => Kind::Ready { records: self.record() },
            27 => Kind::Receipt { records: self.record(), ok: false },
            28 | 29 => Kind::Phase { name: "build".into() },
            _ => Kind::Heartbeat,
        }
    }
}
