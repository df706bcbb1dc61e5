//! Schedulers that share a log, crash, lose writes and send events again, checked against the reference.
//!
//! `UNSTALL_SIMULATION_STEPS` makes it longer, and `UNSTALL_SIMULATION_SEED` reruns one seed.

use std::fs::{self, File};
use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use unstall::{Batch, Event, Kind, LogError, Next, PlanOptions, Policy, QueueEntry, Unstall};
use unstall_events::{FileLog, Log, Position, Read};

use crate::common::Project;
use crate::reference::{Reference, Rules, assert_decision};
use crate::story::Chaos;

const STEPS_PER_SEED: u64 = 1000;

/// A file whose appends sometimes fail, having written any part of their bytes.
struct FaultyLog {
    log: FileLog,
    rng: Arc<Mutex<Rng>>,
}

impl Log for FaultyLog {
    fn name(&self) -> &str {
        self.log.name()
    }

    fn create(&mut self) -> Result<(), LogError> {
        self.log.create()
    }

    fn append(&mut self, lines: &[u8]) -> Result<(), LogError> {
        let mut rng = self.rng.lock().unwrap();
        if rng.u8(..20) > 0 {
            return self.log.append(lines);
        }
        let anywhere = rng.usize(..lines.len());
        let written = rng.choice([0, anywhere, lines.len() - 1, lines.len()]).unwrap();
        self.log.append(&lines[..written])?;
        Err(LogError::Io {
            action: "append to",
            log: self.name().into(),
            source: io::ErrorKind::StorageFull.into(),
        })
    }

    fn read(&mut self, position: &mut Position) -> Result<Read, LogError> {
        self.log.read(position)
    }

    fn lock(&mut self) -> Result<(), LogError> {
        self.log.lock()
    }

    fn unlock(&mut self) {
        self.log.unlock();
    }
}

struct Simulation {
    seed: u64,
    project: Project,
    chaos: Chaos,
    rules: Rules,
    faults: Arc<Mutex<Rng>>,
    processes: [Option<Unstall>; 3],
    sent: Vec<Event>,
    old_cache: Vec<u8>,
    reference: Reference,
    /// How much of the log the reference has read.
    read_bytes: u64,
}

impl Simulation {
    fn new(seed: u64) -> Self {
        let mut chaos = Chaos::new(seed);
        let rules = Rules {
            stall_seconds: chaos.rng.choice([100, 300, 3000, 100_000]).unwrap(),
            stall_attempts: chaos.rng.choice([1, 2, 5, 40]).unwrap(),
            shrink_factor: chaos.rng.usize(2..5),
        };
        Self {
            seed,
            project: Project::new(),
            faults: Arc::new(Mutex::new(chaos.rng.fork())),
            chaos,
            rules,
            processes: Default::default(),
            sent: Vec::new(),
            old_cache: Vec::new(),
            reference: Reference::default(),
            read_bytes: 0,
        }
    }

    fn process(&mut self) -> Unstall {
        let open = || {
            let path = self.project.log_path();
            let log = FaultyLog { log: FileLog::new(path), rng: self.faults.clone() };
            let policy = Policy::default()
                .with_stall_seconds(self.rules.stall_seconds as f64)
                .and_then(|policy| policy.with_stall_attempts(self.rules.stall_attempts as u32))
                .and_then(|policy| policy.with_shrink_factor(self.rules.shrink_factor as f64));
            Unstall::over(Box::new(log), self.project.cache_path()).with_policy(policy.unwrap())
        };
        self.processes[self.chaos.rng.usize(..3)].get_or_insert_with(open).clone()
    }

    /// Returns the events that have reached the file since the last call. A torn last line is read again.
    fn new_events(&mut self) -> Vec<Event> {
        let Ok(mut file) = File::open(self.project.log_path()) else { return Vec::new() };
        io::Seek::seek(&mut file, io::SeekFrom::Start(self.read_bytes)).unwrap();
        let text = io::read_to_string(file).unwrap();
        self.read_bytes += text.rfind('\n').map_or(0, |newline| newline as u64 + 1);
        text.lines().filter_map(|line| Event::parse(line, None).ok()).collect()
    }

    fn follow_log(&mut self) {
        for event in self.new_events() {
            self.reference.apply(&event);
        }
    }

    fn send(&mut self, events: Vec<Event>) {
        while self.process().append(events.clone()).is_err() {}
        self.follow_log();
        let is_kept = events.iter().all(|event| self.reference.has_seen(event.id.unwrap()));
        assert!(is_kept, "seed {}: an acknowledged event is lost", self.seed);
        self.sent.extend(events);
    }

    fn decide(&mut self) {
        let candidate =
            if self.chaos.rng.u8(..4) == 0 { self.chaos.records.clone() } else { self.chaos.batch() };
        let decision = self.process().decide(&candidate).unwrap();
        assert_decision(
            &decision,
            &self.reference.decide(&candidate, self.rules),
            format_args!("seed {}", self.seed),
        );
    }

    fn plan(&mut self) {
        let mut records = self.chaos.records.clone();
        self.chaos.rng.shuffle(&mut records);
        let queue: Vec<QueueEntry> = records.iter().cloned().map(Into::into).collect();
        let (worker, now, size) =
            (self.chaos.worker(), self.chaos.tick(), self.chaos.rng.choice([2, 12]).unwrap());
        let options = PlanOptions {
            worker: worker.clone(),
            batch: Batch::Fixed(size.try_into().unwrap()),
            at: Some(now),
        };
        let Ok(plan) = self.process().plan(&queue, &options) else { return self.follow_log() };

        let mut logged = self.new_events();
        let replan = logged.pop_if(|_| plan.next == Next::Work);
        logged.iter().for_each(|event| self.reference.apply(event));
        let mut proposed = self.reference.propose(&records, &worker, size, now, self.rules);
        // The reference does not know the rules for trouble with a provider or the environment, or for a last try.
        let is_troubled =
            ["goes alone", "one more try", "environment is broken"].iter().any(|it| plan.reason.contains(it))
                || plan.next == Next::Wait
                    && (plan.not_before.is_some() || plan.reason.contains("Other workers"));
        if is_troubled {
            return replan.iter().for_each(|replan| self.reference.apply(replan));
        }
        if self.reference.has_met_provider_error(&worker)
            && let Some(replan) = &replan
        {
            // It leaves out the records that a provider has refused.
            proposed = replan.kind.records().into();
        }
        assert_eq!(
            replan.as_ref().map_or(&[][..], |event| event.kind.records()),
            proposed,
            "seed {}",
            self.seed
        );
        if let Some(replan) = replan {
            self.reference.apply(&replan);
            let mut expected = self.reference.decide(&proposed, self.rules);
            expected.as_object_mut().unwrap().remove("stuck");
            assert_decision(&plan, &expected, format_args!("seed {}", self.seed));
            let handoff =
                Event { id: self.chaos.event().id, ..Event::at(now, Kind::handoff(plan.selected.clone())) };
            self.send(vec![handoff.by(worker)]);
        }
    }

    fn harm_cache(&mut self) {
        let path = self.project.cache_path();
        // The cache's bytes differ from run to run, and must not decide the later steps.
        let rng = &mut self.chaos.rng.fork();
        let Ok(mut bytes) = fs::read(&path) else { return };
        match rng.u8(..4) {
            0 => return fs::remove_file(path).unwrap(),
            1 => bytes.truncate(rng.usize(..=bytes.len())),
            2 if !self.old_cache.is_empty() => std::mem::swap(&mut bytes, &mut self.old_cache),
            2 => self.old_cache.clone_from(&bytes),
            _ => {
                bytes.iter_mut().filter(|byte| **byte != 0 && rng.u16(..500) == 0).for_each(|byte| *byte ^= 1)
            }
        }
        File::create(path).unwrap().write_all(&bytes).unwrap();
    }

    fn step(&mut self) {
        match self.chaos.rng.u8(..100) {
            0..50 => {
                let events = (0..self.chaos.rng.usize(1..4)).map(|_| self.chaos.event()).collect();
                self.send(events);
            }
            50..54 => {
                let again = self.chaos.rng.choice(&self.sent).cloned();
                self.send(again.into_iter().collect());
            }
            54..62 => self.plan(),
            62..68 => self.processes[self.chaos.rng.usize(..3)] = None,
            68 => self.harm_cache(),
            _ => self.decide(),
        }
    }
}

#[test]
fn every_decision_follows_the_rules() {
    let setting = |name| std::env::var(name).ok().map(|value| value.parse::<u64>().unwrap());
    let seeds = match setting("UNSTALL_SIMULATION_SEED") {
        Some(seed) => seed..seed + 1,
        None => 0..setting("UNSTALL_SIMULATION_STEPS").unwrap_or(12_000) / STEPS_PER_SEED,
    };
    for seed in seeds {
        let mut simulation = Simulation::new(seed);
        (0..STEPS_PER_SEED).for_each(|_| simulation.step());
    }
}
