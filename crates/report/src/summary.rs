//! Adds the attempts of a window up.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use unstall_events::{Outcome, seconds};

use crate::entry::{Entry, Worth};
use crate::ledger::Ledger;
use crate::steps::{self, IDLE_STOP, PROVIDER_BACKOFF, Step, UNATTRIBUTED};
use crate::{AttemptSteps, Batch, CommonError, Hidden, Options, PhaseTime, Report, StepTime, Window};

/// How many batches and errors are listed.
const TOP: usize = 5;

pub(crate) fn summarize(ledger: &Ledger, window: &[&Entry], options: Options) -> Report {
    let mut report = Report {
        window: Window {
            last: options.last,
            from: window.first().map(|entry| entry.start()),
            to: window.iter().map(|entry| entry.end()).max(),
        },
        attempts: window.len(),
        wait_between_attempts_seconds: seconds(window.iter().map(|entry| entry.waited_after).sum()),
        steps: options.steps.then(Vec::new),
        ..Report::default()
    };
    let mut sums = Sums::new(ledger);
    let mut steps = Vec::new();
    for entry in window {
        steps::cut(entry, &mut steps);
        sums.add(entry, &steps, &mut report);
        if let Some(list) = &mut report.steps {
            list.push(attempt_steps(ledger, entry, &steps));
        }
    }
    count(window, &mut report);
    sums.write(ledger, &mut report);
    report
}

/// Fills in what does not depend on time.
fn count(window: &[&Entry], report: &mut Report) {
    let (mut outcomes, mut hidden) = (BTreeMap::new(), BTreeMap::new());
    for entry in window {
        *outcomes.entry(entry.outcome_name()).or_default() += 1;
        report.finished_records += entry.finished_records;
        if let Some(cost) = entry.cost_usd {
            *report.cost_usd.get_or_insert(0.0) += cost;
            report.attempts_with_cost += 1;
        }
        let Some(notes) = &entry.notes else { continue };
        report.resumed += usize::from(notes.resumed);
        if let Some(tokens) = notes.tokens {
            report.tokens = Some(report.tokens.unwrap_or_default() + tokens);
            report.attempts_with_tokens += 1;
        }
        if let Some(which) = notes.hidden_waits {
            *hidden.entry((notes.agent.as_ref().and_then(|name| name.parse().ok()), which)).or_default() += 1;
        }
    }
    report.cost_usd = report.cost_usd.map(|cost| (cost * 1e6).round() / 1e6);
    report.outcomes = outcomes.into_iter().map(|(name, count)| (name.into(), count)).collect();
    report.hidden_waits =
        hidden.into_iter().map(|((agent, which), attempts)| Hidden { agent, which, attempts }).collect();
}

#[derive(Clone, Copy, Default)]
struct Tally {
    attempts: usize,
    time: Duration,
}

impl Tally {
    fn add(&mut self, time: Duration) {
        self.attempts += 1;
        self.time += time;
    }
}

/// Exact sums, indexed like the ledger's tables.
struct Sums {
    phases: Vec<Duration>,
    batches: Vec<Tally>,
    errors: Vec<Tally>,
    productive: Duration,
    fruitless: Duration,
    unjudged: Duration,
}

impl Sums {
    fn new(ledger: &Ledger) -> Self {
        Self {
            phases: vec![Duration::ZERO; ledger.phases.len()],
            batches: vec![Tally::default(); ledger.batches.len()],
            errors: vec![Tally::default(); ledger.errors.len()],
            productive: Duration::ZERO,
            fruitless: Duration::ZERO,
            unjudged: Duration::ZERO,
        }
    }

    fn add(&mut self, entry: &Entry, steps: &[Step], report: &mut Report) {
        steps.iter().for_each(|step| self.phases[step.phase] += step.length());
        let time_in =
            |phase| steps.iter().filter(|step| step.phase == phase).map(Step::length).sum::<Duration>();
        let total: Duration = steps.iter().map(Step::length).sum();
        let work = total - time_in(PROVIDER_BACKOFF);
        match entry.worth() {
            Worth::Productive => self.productive += work,
            Worth::Unjudged => self.unjudged += work,
            Worth::Fruitless => {
                self.fruitless += work;
                self.batches[entry.batch].add(work);
            }
        }
        if let Some(error) = entry.error {
            self.errors[error].add(total);
        }
        let raise = |most: &mut f64, time| *most = most.max(seconds(time));
        let cutoffs = &mut report.cutoffs;
        raise(&mut cutoffs.longest_attempt_seconds, work);
        match entry.outcome() {
            Some(Outcome::BudgetExceeded) => raise(cutoffs.budget_seconds.get_or_insert(0.0), work),
            Some(Outcome::Idle) => raise(cutoffs.idle_seconds.get_or_insert(0.0), time_in(IDLE_STOP)),
            _ => {}
        }
    }

    fn write(self, ledger: &Ledger, report: &mut Report) {
        let wait = self.phases[PROVIDER_BACKOFF];
        let effective = self.productive + self.fruitless + self.unjudged;
        report.total_seconds = seconds(wait + effective);
        // The wait goes first in each of these, so that it is always rounded the same way.
        let mut part = rounded_parts();
        (report.provider_wait_seconds, report.effective_seconds) = (part(wait), part(effective));
        let mut part = rounded_parts();
        [_, report.fruitless_seconds, report.productive_seconds, report.unjudged_seconds] =
            [wait, self.fruitless, self.productive, self.unjudged].map(&mut part);
        report.phases = phase_times(ledger, &self.phases, wait + effective);
        report.effective_seconds_per_finished_record =
            (report.finished_records > 0).then(|| seconds(effective.div_f64(report.finished_records as f64)));

        let batches = top(&self.batches, |tally| (tally.time, tally.attempts)).map(|(index, tally)| Batch {
            records: ledger.batches[index].to_vec(),
            attempts: tally.attempts,
            fruitless_seconds: seconds(tally.time),
        });
        report.wasteful_batches = batches.collect();
        let errors = top(&self.errors, |tally| (tally.attempts, tally.time)).map(|(index, tally)| {
            let (fingerprint, error) = ledger.errors.get_index(index).expect("the sums follow the ledger");
            let (fingerprint, error) = (fingerprint.clone(), error.clone());
            CommonError { fingerprint, error, attempts: tally.attempts, seconds: seconds(tally.time) }
        });
        report.commonest_errors = errors.collect();
    }
}

/// Returns a function that rounds the parts of a whole, one by one, so that they add up to the rounded whole.
fn rounded_parts() -> impl FnMut(Duration) -> f64 {
    let mut sum = Duration::ZERO;
    move |part| {
        let before = seconds(sum);
        sum += part;
        ((seconds(sum) - before) * 1e3).round() / 1e3
    }
}

fn phase_times(ledger: &Ledger, times: &[Duration], total: Duration) -> Vec<PhaseTime> {
    let mut part = rounded_parts();
    let mut phases: Vec<_> =
        times.iter().enumerate().map(|(phase, &time)| (phase, time, part(time))).collect();
    phases.retain(|&(_, time, _)| !time.is_zero());
    phases.sort_by_key(|&(phase, time, _)| (phase == UNATTRIBUTED, Reverse(time)));
    let phase_time = |(phase, time, seconds): (usize, Duration, f64)| {
        let name = &ledger.phases[phase];
        let share = (time.div_duration_f64(total) * 1e6).round() / 1e6;
        PhaseTime { name: name.to_string(), label: steps::label(name).into(), seconds, share }
    };
    phases.into_iter().map(phase_time).collect()
}

/// Returns the greatest tallies, with their indexes.
fn top<K: Ord>(tallies: &[Tally], rank: impl Fn(&Tally) -> K) -> impl Iterator<Item = (usize, Tally)> {
    let mut used: Vec<_> =
        tallies.iter().copied().enumerate().filter(|(_, tally)| tally.attempts > 0).collect();
    used.sort_by_key(|(_, tally)| Reverse(rank(tally)));
    used.into_iter().take(TOP)
}

fn attempt_steps(ledger: &Ledger, entry: &Entry, steps: &[Step]) -> AttemptSteps {
    let mut part = rounded_parts();
    let step_time = |step: &Step| StepTime {
        name: ledger.phases[step.phase].to_string(),
        start: step.start,
        seconds: part(step.length()),
    };
    AttemptSteps {
        worker: ledger.workers[entry.worker()].name.clone(),
        records: ledger.batches[entry.batch].to_vec(),
        start: entry.start(),
        seconds: seconds(steps.iter().map(Step::length).sum()),
        outcome: entry.outcome_name(),
        error: entry.error.map(|error| ledger.errors[error].clone()),
        phases: steps.iter().map(step_time).collect(),
    }
}
