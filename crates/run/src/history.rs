//! Folds one worker's events into what a run must remember across restarts.
//!
//! A run reads the log through this when it starts, and then passes it each event that it appends.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use unstall_agents::{ASLEEP, Notes};
use unstall_diagnose::Diagnosis;
use unstall_events::{Event, Json, Kind, Outcome, Record, Time, Wait};

use crate::meta::{HandoffMeta, HeartbeatMeta, StopMeta, WaitMeta, meta_of};
use crate::{Cap, Caps};

/// So many records failing alone in one way point to the environment.
const SUSPICIOUS_RECORDS: usize = 3;
/// After so many provider errors, another batch gets a turn.
pub const PROVIDER_ERRORS_BEFORE_ANOTHER: u32 = 3;
/// After so many, with no other batch to try, its records go one at a time. By default that takes hours.
pub const PROVIDER_ERRORS_BEFORE_ALONE: u32 = 10;

#[derive(Default)]
pub struct History {
    pub spent: Spent,
    pub last: Option<LastAttempt>,
    /// The ticks that the latest run took on trust.
    pub ticked_before: Option<Vec<u32>>,
    pub drought: Drought,
    /// Provider errors since the last fair attempt.
    pub provider_errors: u32,
    pub refusals: HashMap<Record, Refusals>,
    /// The latest wait is not in `spent`.
    pub declined_wait: bool,
    has_finished_queue: bool,
}

/// What counts against the caps.
#[derive(Clone, Copy, Default)]
pub struct Spent {
    pub attempts: u64,
    pub cost_usd: Option<f64>,
    pub duration: Duration,
    pub waited: Duration,
}

#[derive(Clone)]
pub struct LastAttempt {
    pub records: Vec<Record>,
    pub handoff: HandoffMeta,
    pub start: Time,
    pub last_heard: Time,
    /// Its latest command's ID, and when that started.
    pub process: Option<(u32, Time)>,
    /// `None` while it is open.
    pub outcome: Option<Outcome>,
    pub notes: Notes,
    asleep: Duration,
    /// The records that moved forward while it was open.
    advanced: HashSet<Record>,
}

/// One record's provider errors, but for limits with a stated end, since its last fair attempt.
#[derive(Clone, Copy, Default)]
pub struct Refusals {
    pub count: u32,
    others_were_served: bool,
    /// It was refused again after the provider had served other records.
    pub is_singled_out: bool,
}

/// The failures since the last progress.
#[derive(Default)]
pub struct Drought {
    /// Every record that a fair attempt held.
    pub charged: HashSet<Record>,
    /// The records that failed alone, by fingerprint.
    alone: HashMap<String, Vec<Record>>,
    /// The records that failed alone in one way, once there are enough to suspect the environment.
    pub suspects: Vec<Record>,
    /// The other records that have failed alone since then.
    pub tested: Vec<Record>,
    /// One of those failed in the suspects' way, or as many failed as there are suspects.
    pub is_confirmed: bool,
    failures: HashSet<(Record, String)>,
    /// Failures that progress has followed. The environment was not their cause.
    own_faults: HashSet<(Record, String)>,
    /// Records that stayed behind while a later one of their batch moved forward. Nor was it theirs.
    passed_over: HashSet<Record>,
}

impl Drought {
    pub fn end(&mut self) {
        self.own_faults.extend(self.failures.drain());
        self.restart();
    }

    /// Keeps only what is known not to be the environment's fault.
    fn restart(&mut self) {
        let Self { own_faults, passed_over, .. } = std::mem::take(self);
        *self = Self { own_faults, passed_over, ..Self::default() };
    }

    fn fail(&mut self, attempt: &LastAttempt, fingerprint: String) {
        self.failures.extend(attempt.records.iter().map(|record| (record.clone(), fingerprint.clone())));
        let [record] = &attempt.records[..] else { return };
        if self.passed_over.contains(record)
            || self.own_faults.contains(&(record.clone(), fingerprint.clone()))
        {
            return;
        }
        if !self.suspects.is_empty() {
            if !self.suspects.contains(record) && !self.tested.contains(record) {
                self.tested.push(record.clone());
                self.is_confirmed |= self.alone.get(&fingerprint) == Some(&self.suspects)
                    || self.tested.len() == SUSPICIOUS_RECORDS;
            }
        } else {
            let alike = self.alone.entry(fingerprint).or_default();
            if !alike.contains(record) {
                alike.push(record.clone());
            }
            if alike.len() == SUSPICIOUS_RECORDS {
                self.suspects = alike.clone();
            }
        }
    }

    fn forget(&mut self, records: &[Record]) {
        if records.iter().any(|record| self.charged.contains(record)) {
            self.restart();
        }
    }
}

impl Spent {
    /// Returns the cap that leaves no room for another attempt.
    pub fn reached(&self, caps: &Caps) -> Option<Cap> {
        let reached = [
            (Cap::Cost, caps.cost_usd.is_some_and(|cap| self.cost_usd.unwrap_or(0.0) >= cap)),
            (Cap::Attempts, caps.attempts.is_some_and(|cap| self.attempts >= cap)),
            (Cap::Duration, caps.duration.is_some_and(|cap| self.duration >= cap)),
        ];
        reached.into_iter().find_map(|(cap, is_reached)| is_reached.then_some(cap))
    }

    /// Returns the cap that waiting for `wait` more would pass, or that makes it pointless.
    pub fn passed_by(mut self, wait: Duration, caps: &Caps) -> Option<Cap> {
        self.add_wait(wait);
        caps.wait.is_some_and(|cap| self.waited > cap).then_some(Cap::Wait).or_else(|| self.reached(caps))
    }

    fn add_wait(&mut self, wait: Duration) {
        self.waited = self.waited.saturating_add(wait);
        self.duration = self.duration.saturating_add(wait);
    }
}

impl History {
    pub fn open_attempt(&self) -> Option<&LastAttempt> {
        self.last.as_ref().filter(|last| last.outcome.is_none())
    }

    /// Starts the caps again, if the last attempt finished its queue.
    pub fn begin_job(&mut self) {
        if std::mem::take(&mut self.has_finished_queue) {
            self.spent = Spent::default();
        }
    }

    /// Takes one of this worker's events, or anybody's `retry`.
    pub fn apply(&mut self, event: &Event) {
        let open = self.last.as_mut().filter(|last| last.outcome.is_none());
        match (&event.kind, open) {
            (Kind::Handoff { records, .. }, _) => self.hand_off(event, records),
            (Kind::Stop { outcome, diagnosis, cost_usd, .. }, Some(_)) => {
                if let Some(cost) = cost_usd {
                    *self.spent.cost_usd.get_or_insert(0.0) += cost;
                }
                self.stop(event, outcome.unwrap_or(Outcome::Failed), diagnosis.as_ref());
            }
            (Kind::ProviderWait { wait: Wait::For(length), reason }, Some(open))
                if reason.as_deref() == Some(ASLEEP) =>
            {
                open.asleep += *length
            }
            (Kind::ProviderWait { wait: Wait::For(length), .. }, None) => self.wait(event, *length),
            (Kind::Heartbeat | Kind::Phase { .. }, Some(open)) => {
                open.last_heard = open.last_heard.max(event.at);
                let started = meta_of::<HeartbeatMeta>(event).map(|meta| (meta.pid, event.at));
                open.process = started.or(open.process);
            }
            (Kind::Progress { records, .. } | Kind::Receipt { records, ok: true }, open) => {
                if let Some(open) = open {
                    open.advanced.extend(records.iter().cloned());
                }
                self.drought.end();
            }
            (Kind::Retry { records }, _) => self.drought.forget(records),
            _ => {}
        }
    }

    fn hand_off(&mut self, event: &Event, records: &[Record]) {
        self.begin_job();
        let mut handoff: HandoffMeta = meta_of(event).unwrap_or_default();
        if let Some(ticked) = handoff.ticked_before.take() {
            self.ticked_before = Some(ticked);
        }
        self.last = Some(LastAttempt {
            records: records.into(),
            handoff,
            start: event.at,
            last_heard: event.at,
            process: None,
            outcome: None,
            notes: Notes::default(),
            asleep: Duration::ZERO,
            advanced: HashSet::new(),
        });
    }

    fn stop(&mut self, event: &Event, outcome: Outcome, diagnosis: Option<&Json>) {
        let last = self.last.as_mut().expect("the caller found an open attempt");
        let meta: StopMeta = meta_of(event).unwrap_or_default();
        (last.outcome, last.notes) = (Some(outcome), meta.notes);
        self.has_finished_queue = meta.finished_queue;

        let end = if outcome == Outcome::Interrupted { last.last_heard } else { event.at };
        let waited = meta.waited_seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let is_free = matches!(outcome, Outcome::ProviderError | Outcome::EnvironmentError);
        self.spent.attempts += u64::from(!is_free && !last.handoff.without_worker);
        self.spent.duration += end.since(last.start).saturating_sub(last.asleep);
        self.spent.waited = self.spent.waited.saturating_add(waited.unwrap_or_default());

        self.provider_errors += u32::from(outcome == Outcome::ProviderError);
        if !outcome.is_fair() {
            return;
        }
        self.provider_errors = 0;
        for record in &last.records {
            self.refusals.remove(record);
        }
        self.refusals.values_mut().for_each(|refusals| refusals.others_were_served = true);
        let furthest = last.records.iter().rposition(|record| last.advanced.contains(record));
        let behind = last.records[..furthest.unwrap_or(0)].iter().filter(|it| !last.advanced.contains(*it));
        self.drought.passed_over.extend(behind.cloned());
        if !last.handoff.last_try {
            self.drought.charged.extend(last.records.iter().cloned());
            if let Some(diagnosis) = diagnosis.and_then(|json| json.parse::<Diagnosis>().ok()) {
                self.drought.fail(last, diagnosis.fingerprint);
            }
        }
    }

    fn wait(&mut self, event: &Event, length: Duration) {
        let meta: WaitMeta = meta_of(event).unwrap_or_default();
        self.declined_wait = meta.declined;
        if !meta.declined {
            self.spent.add_wait(length);
        }
        for record in self.last.iter().filter(|_| !meta.stated).flat_map(|last| &last.records) {
            let refusals = self.refusals.entry(record.clone()).or_default();
            refusals.count += 1;
            refusals.is_singled_out = refusals.others_were_served;
        }
    }
}
