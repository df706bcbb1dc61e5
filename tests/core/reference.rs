//! The rules, stated plainly and slowly. It shares no code with the projector, and drops no history.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::{Value, json};
use unstall::{Decision, Event, Json, Kind, Outcome, Record, Time, Uuid, Worker};

type Set = BTreeSet<Record>;
const HOUR: i64 = 3_600_000_000;
const NEVER: i64 = i64::MIN;

#[derive(Clone, Copy)]
pub struct Rules {
    pub stall_seconds: i64,
    pub stall_attempts: usize,
    pub shrink_factor: usize,
}

impl Rules {
    pub const DEFAULT: Self = Self { stall_seconds: 300, stall_attempts: 5, shrink_factor: 3 };
}

struct Attempt {
    records: Set,
    covers: Set,
    start: i64,
    end: i64,
    last_activity: i64,
    waits: Vec<(i64, i64)>,
    ended: bool,
    outcome: Option<Outcome>,
    forgotten: bool,
}

impl Attempt {
    fn is_fair(&self) -> bool {
        use Outcome::*;
        self.ended && !matches!(self.outcome, Some(Interrupted | ProviderError | EnvironmentError))
    }

    fn was_down_until(&self, at: i64) -> bool {
        at > self.end + HOUR && self.waits.iter().all(|wait| at > wait.1 + HOUR)
    }

    /// Cuts the attempt at every edge of a wait, and calls each piece work or wait.
    fn work_and_wait_after(&self, reset: i64) -> (i64, i64) {
        let start = self.start.max(reset).min(self.end);
        let edges = self.waits.iter().flat_map(|wait| [wait.0, wait.1]).chain([start, self.end]);
        let edges = Vec::from_iter(edges.map(|edge| edge.clamp(start, self.end)).collect::<BTreeSet<_>>());
        let is_wait = |piece: &&[i64]| self.waits.iter().any(|wait| wait.0 <= piece[0] && piece[1] <= wait.1);
        let wait: i64 = edges.windows(2).filter(is_wait).map(|piece| piece[1] - piece[0]).sum();
        (self.end - start - wait, wait)
    }
}

#[derive(Clone, Default)]
struct Facts {
    resets: Vec<i64>,
    last_reset_number: usize,
    evidence: HashSet<String>,
    finished: bool,
    awaits_receipt: bool,
    attempts_since_ready: Option<usize>,
    blamed: usize,
    tried: usize,
    failure: Option<(usize, Json)>,
}

#[derive(Default)]
struct WorkerFacts {
    latest_attempt: Option<usize>,
    last_candidate: Vec<Record>,
    planned_number: usize,
    holds: Vec<Record>,
    last_event: i64,
    waits_until: i64,
    has_met_provider_error: bool,
}

#[derive(Default)]
pub struct Reference {
    seen: HashSet<Uuid>,
    number: usize,
    attempts: Vec<Attempt>,
    facts: HashMap<Record, Facts>,
    last_replan: HashMap<Record, Vec<Record>>,
    workers: HashMap<Worker, WorkerFacts>,
}

struct Sums {
    work: i64,
    wait: i64,
    empty_handed: usize,
    stalled: bool,
}

impl Reference {
    pub fn has_seen(&self, id: Uuid) -> bool {
        self.seen.contains(&id)
    }

    pub fn has_met_provider_error(&self, worker: &Worker) -> bool {
        self.workers.get(worker).is_some_and(|facts| facts.has_met_provider_error)
    }

    fn facts(&self, record: &Record) -> Facts {
        self.facts.get(record).cloned().unwrap_or_default()
    }

    fn open(&mut self, worker: &Worker) -> Option<&mut Attempt> {
        let index = self.workers.get(worker)?.latest_attempt?;
        Some(&mut self.attempts[index]).filter(|attempt| !attempt.ended)
    }

    pub fn apply(&mut self, event: &Event) {
        if event.id.is_some_and(|id| !self.seen.insert(id)) {
            return;
        }
        self.number += 1;
        let (at, name) = (event.at.as_micros(), &event.worker);
        if let Kind::Retry { records } = &event.kind {
            for record in records {
                self.facts.remove(record);
                self.attempts
                    .iter_mut()
                    .for_each(|attempt| attempt.forgotten |= attempt.records.contains(record));
            }
            return;
        }
        let worker = self.workers.entry(name.clone()).or_default();
        if at > worker.last_event.max(worker.waits_until) + HOUR {
            worker.holds.clear();
        }
        worker.last_event = worker.last_event.max(at);

        self.advance(name, event);
        if let Kind::Handoff { from: Some(giver), .. } = &event.kind {
            self.advance(giver, event);
        }
        self.take_effect(event);
    }

    /// Stretches or ends the open attempt of `worker`.
    fn advance(&mut self, worker: &Worker, event: &Event) {
        let at = event.at.as_micros();
        let Some(attempt) = self.open(worker) else { return };
        let was_down =
            matches!(event.kind, Kind::Replan { .. } | Kind::Handoff { .. }) && attempt.was_down_until(at);
        if !was_down && !matches!(event.kind, Kind::Stop { outcome: Some(Outcome::Interrupted), .. }) {
            attempt.end = attempt.end.max(at);
        }
        let (mut named, mut error) = (Set::new(), None);
        match &event.kind {
            Kind::Phase { .. } | Kind::Progress { .. } | Kind::Ready { .. } | Kind::Receipt { .. } => {
                attempt.last_activity = attempt.last_activity.max(at);
            }
            Kind::Stop { outcome, blamed, diagnosis, .. } => {
                (attempt.outcome, named, error) =
                    (*outcome, blamed.iter().cloned().collect(), diagnosis.clone());
                if *outcome == Some(Outcome::ProviderError) {
                    attempt.waits.push((attempt.last_activity, attempt.end));
                }
            }
            _ => {}
        }
        attempt.ended = was_down || matches!(event.kind, Kind::Stop { .. } | Kind::Handoff { .. });
        if !attempt.ended || attempt.forgotten {
            return;
        }
        let is_fair = attempt.is_fair();
        for record in attempt.records.clone() {
            let is_blamed_alone = named == Set::from([record.clone()]);
            let facts = self.facts.entry(record).or_default();
            if is_fair {
                facts.tried += 1;
                facts.blamed += usize::from(is_blamed_alone);
                facts.attempts_since_ready = facts.attempts_since_ready.map(|count| count + 1);
            }
            if let Some(error) = &error {
                facts.failure = Some((self.number, error.clone()));
            }
        }
    }

    fn take_effect(&mut self, event: &Event) {
        let at = event.at.as_micros();
        let worker = self.workers.get_mut(&event.worker).unwrap();
        match &event.kind {
            Kind::Replan { records, sizing } => {
                self.last_replan.extend(records.iter().map(|record| (record.clone(), records.clone())));
                (worker.last_candidate, worker.planned_number) = (records.clone(), self.number);
                let selected = |sizing: &Json| {
                    serde_json::from_value(sizing.parse::<Value>().unwrap()["selected"].take())
                };
                worker.holds = sizing.as_ref().map_or(records.clone(), |sizing| selected(sizing).unwrap());
            }
            Kind::Handoff { records, .. } => {
                for record in records {
                    let facts = self.facts.entry(record.clone()).or_default();
                    if facts.tried >= 3 && facts.resets.iter().any(|reset| *reset >= at) {
                        facts.resets.clear();
                        facts.evidence.clear();
                        self.attempts.iter_mut().for_each(|it| it.forgotten |= it.records.contains(record));
                    }
                }
                let planned = records.iter().filter_map(|record| self.last_replan.get(record)).flatten();
                (worker.latest_attempt, worker.waits_until) = (Some(self.attempts.len()), 0);
                self.attempts.push(Attempt {
                    records: records.iter().cloned().collect(),
                    covers: records.iter().chain(planned).cloned().collect(),
                    start: at,
                    end: at,
                    last_activity: at,
                    waits: Vec::new(),
                    ended: false,
                    outcome: None,
                    forgotten: false,
                });
            }
            Kind::ProviderWait { wait, .. } => {
                let (from, to) = wait.span(event.at);
                worker.waits_until = worker.waits_until.max(to.as_micros());
                if let Some(index) = worker.latest_attempt {
                    self.attempts[index].waits.push((from.as_micros(), to.as_micros()));
                }
            }
            // The only one that `plan` logs is a `halt`.
            Kind::Night(_) => worker.holds.clear(),
            Kind::Stop {
                outcome: Some(Outcome::Interrupted | Outcome::ProviderError | Outcome::EnvironmentError),
                ..
            } => {
                worker.holds.clear();
                worker.has_met_provider_error |=
                    matches!(event.kind, Kind::Stop { outcome: Some(Outcome::ProviderError), .. });
            }
            _ => {}
        }
        for record in event.kind.records() {
            let facts = self.facts.entry(record.clone()).or_default();
            let (resets, finishes) = match &event.kind {
                Kind::Progress { done, evidence, .. } => {
                    let is_new = evidence.as_ref().is_none_or(|text| facts.evidence.insert(text.to_string()));
                    (is_new || *done, *done)
                }
                Kind::Receipt { ok, .. } => {
                    facts.awaits_receipt = false;
                    (*ok, *ok)
                }
                Kind::Ready { .. } => {
                    facts.awaits_receipt = true;
                    facts.attempts_since_ready.get_or_insert(0);
                    (false, false)
                }
                _ => (false, false),
            };
            if finishes {
                (facts.finished, facts.awaits_receipt) = (true, false);
            }
            if resets {
                facts.resets.push(at);
                (facts.last_reset_number, facts.blamed, facts.tried) = (self.number, 0, 0);
                facts.attempts_since_ready = facts.awaits_receipt.then_some(0);
            }
        }
    }

    fn sums(&self, records: &[Record], rules: Rules) -> Sums {
        let candidate: Set = records.iter().cloned().collect();
        let reset = records.iter().flat_map(|record| self.facts(record).resets).max().unwrap_or(NEVER);
        let (mut sums, mut covered) =
            (Sums { work: 0, wait: 0, empty_handed: 0, stalled: false }, BTreeSet::new());
        for attempt in &self.attempts {
            if attempt.forgotten
                || attempt.outcome == Some(Outcome::EnvironmentError)
                || !attempt.records.is_subset(&candidate)
            {
                continue;
            }
            let (work, wait) = attempt.work_and_wait_after(reset);
            let is_empty_handed = attempt.is_fair() && attempt.start > reset && wait <= work;
            sums.work += work;
            sums.wait += wait;
            sums.empty_handed += usize::from(is_empty_handed);
            if is_empty_handed || work > 0 {
                covered.extend(&attempt.covers);
            }
        }
        sums.stalled = candidate.iter().all(|record| covered.contains(record))
            && (sums.work >= rules.stall_seconds * 1_000_000 || sums.empty_handed >= rules.stall_attempts);
        sums
    }

    fn is_ready(&self, record: &Record, rules: Rules) -> bool {
        let facts = self.facts(record);
        facts.awaits_receipt && facts.attempts_since_ready.unwrap() < rules.stall_attempts
    }

    fn is_stuck(&self, record: &Record, rules: Rules) -> bool {
        let alone = self.sums(std::slice::from_ref(record), rules);
        !self.is_ready(record, rules)
            && (alone.stalled && alone.empty_handed >= 2 || self.facts(record).blamed >= 3)
    }

    /// Returns the fields of the decision that the rules fix.
    pub fn decide(&self, candidate: &[Record], rules: Rules) -> Value {
        let those = |test: &dyn Fn(&Record) -> bool| {
            candidate.iter().filter(|r| test(r)).cloned().collect::<Vec<_>>()
        };
        let ready = those(&|record| self.is_ready(record, rules));
        let stuck = those(&|record| self.is_stuck(record, rules));
        let uncut =
            [ready.clone(), those(&|record| !ready.contains(record) && !stuck.contains(record))].concat();
        let mut batch = uncut.clone();
        while self.sums(&batch, rules).stalled {
            let size =
                ((2 * batch.len() + rules.shrink_factor) / (2 * rules.shrink_factor)).max(1).max(ready.len());
            if size >= batch.len() {
                break;
            }
            batch.truncate(size);
        }
        let action = match () {
            () if batch.is_empty() => "hold",
            () if self.sums(&uncut, rules).stalled && !ready.is_empty() => "protect",
            () if batch.len() < uncut.len() => "shrink",
            () if !stuck.is_empty() => "isolate",
            () => "normal",
        };
        let whole = self.sums(candidate, rules);
        let failure =
            batch.iter().filter_map(|record| self.facts(record).failure).max_by_key(|failure| failure.0);
        json!({
            "action": action,
            "limit": batch.len(),
            "selected": those(&|record| batch.contains(record)),
            "deferred": those(&|record| !batch.contains(record)),
            "ready": ready,
            "stuck": stuck,
            "effectiveNoProgressSeconds": ((whole.work + 500) / 1000) as f64 / 1000.0,
            "providerWaitSeconds": ((whole.wait + 500) / 1000) as f64 / 1000.0,
            "lastFailure": failure.map(|failure| failure.1),
        })
    }

    /// Returns the candidate that `plan --batch size` proposes, once its `stop` is logged.
    pub fn propose(
        &self,
        queue: &[Record],
        name: &Worker,
        size: usize,
        now: Time,
        rules: Rules,
    ) -> Vec<Record> {
        let now = now.as_micros();
        let nobody = WorkerFacts::default();
        let worker = self.workers.get(name).unwrap_or(&nobody);
        let is_held = |record: &Record| {
            self.workers.iter().any(|(other, facts)| {
                other != name
                    && facts.holds.contains(record)
                    && now <= facts.last_event.max(facts.waits_until) + HOUR
            })
        };
        let is_free = |record: &&Record| {
            !self.facts(record).finished && !self.is_stuck(record, rules) && !is_held(record)
        };
        let mut free: Vec<Record> = queue.iter().filter(is_free).cloned().collect();
        let last = &worker.last_candidate;
        let is_due =
            |record| free.contains(record) && self.facts(record).last_reset_number < worker.planned_number;
        if worker.waits_until > now {
            Vec::new()
        } else if (1..=size).contains(&last.len()) && last.iter().all(is_due) {
            last.clone()
        } else {
            free.sort_by_key(|record| !self.is_ready(record, rules));
            free.truncate(size);
            free
        }
    }
}

/// Checks each field of `expected` in `decision`.
#[track_caller]
pub fn assert_decision(decision: &Decision, expected: &Value, context: impl std::fmt::Display) {
    let actual = serde_json::to_value(decision).unwrap();
    for (field, value) in expected.as_object().unwrap() {
        let is_same =
            actual[field] == *value || value.is_number() && actual[field].as_f64() == value.as_f64();
        assert!(is_same, "{context}: {field} is {}, not {value}", actual[field]);
    }
}
