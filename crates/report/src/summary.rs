//! Adds the attempts of a window up.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use unstall_events::{Outcome, Record, seconds};

use crate::attempt::{Productivity, ReportedAttempt, sum_known};
use crate::collector::Collector;
use crate::losses::LossSums;
use crate::phases::{IDLE_STOP, PROVIDER_BACKOFF, UNATTRIBUTED, label};
use crate::projects::ProjectSums;
use crate::spans::{self, PhaseSpan};
use crate::words::{millionths, share};
use crate::{
    AttemptPhases, CommonError, HiddenWaitCount, PhaseStretch, PhaseTime, Report, ReportOptions,
    WastefulBatch, Window,
};

/// How many batches and errors are listed.
const TOP: usize = 5;

pub(crate) fn summarize(
    collector: &Collector,
    window: &[&ReportedAttempt],
    options: ReportOptions,
) -> Report {
    let between: Duration = window.iter().map(|attempt| attempt.waited_after).sum();
    let mut report = Report {
        window: Window {
            last: options.last,
            from: window.first().map(|attempt| attempt.start()),
            to: window.iter().map(|attempt| attempt.end()).max(),
        },
        attempts: window.len(),
        steps: options.steps.then(Vec::new),
        ..Report::default()
    };
    let (mut sums, mut projects, mut losses) =
        (TimeSums::new(collector), ProjectSums::default(), LossSums::default());
    let mut spans = Vec::new();
    for attempt in window {
        spans::cut(attempt, &mut spans);
        sums.add(attempt, &spans, &mut report);
        projects.add(attempt, &spans);
        losses.add(attempt, &spans);
        if let Some(list) = &mut report.steps {
            list.push(attempt_phases(collector, attempt, &spans));
        }
    }
    count(window, &mut report);
    let (total, wait) = (sums.phases.iter().sum(), sums.phases[PROVIDER_BACKOFF]);
    let mut part = rounded_parts();
    [_, report.wait_between_attempts_seconds] = [wait, between].map(&mut part);
    report.total_wait_seconds = seconds(wait + between);
    report.projects = projects.list(collector, total);
    report.losses = losses.largest(collector, total + between, report.projects.len() > 1);
    sums.write(collector, &mut report);
    report
}

/// Fills in what does not depend on time.
fn count(window: &[&ReportedAttempt], report: &mut Report) {
    let (mut outcomes, mut hidden) = (BTreeMap::new(), BTreeMap::new());
    let (mut cost, mut review_cost) = (None, None);
    for attempt in window {
        *outcomes.entry(attempt.outcome_name()).or_default() += 1;
        report.finished_records += attempt.finished_records;
        cost = sum_known(cost, attempt.cost());
        review_cost = sum_known(review_cost, attempt.review_cost());
        report.attempts_with_cost += usize::from(attempt.own_cost.is_some());
        report.tokens = sum_known(report.tokens, attempt.tokens());
        let Some(usage) = &attempt.usage else { continue };
        report.resumed += usize::from(usage.resumed);
        report.attempts_with_tokens += usize::from(usage.tokens.is_some());
        if let Some(which) = usage.hidden_waits {
            *hidden.entry((&usage.agent, which)).or_default() += 1;
        }
    }
    report.cost_is_estimate = cost.is_some_and(|cost| cost.is_estimate);
    [report.cost_usd, report.review_cost_usd] =
        [cost, review_cost].map(|cost| cost.map(|cost| millionths(cost.amount)));
    report.outcomes = outcomes.into_iter().map(|(name, count)| (name.into(), count)).collect();
    let hidden = hidden.into_iter();
    report.hidden_waits = hidden
        .map(|((agent, which), attempts)| HiddenWaitCount { agent: agent.clone(), which, attempts })
        .collect();
}

/// The attempts that have a batch or an error in common.
#[derive(Clone, Copy, Default)]
struct AttemptGroup<'a> {
    first: Option<&'a ReportedAttempt>,
    attempts: usize,
    time: Duration,
}

impl<'a> AttemptGroup<'a> {
    fn add(&mut self, attempt: &'a ReportedAttempt, time: Duration) {
        self.first.get_or_insert(attempt);
        self.attempts += 1;
        self.time += time;
    }
}

/// Exact sums, indexed like the collector's tables.
struct TimeSums<'a> {
    phases: Vec<Duration>,
    batches: Vec<AttemptGroup<'a>>,
    errors: Vec<AttemptGroup<'a>>,
    productive: Duration,
    fruitless: Duration,
    unjudged: Duration,
}

impl<'a> TimeSums<'a> {
    fn new(collector: &Collector) -> Self {
        Self {
            phases: vec![Duration::ZERO; collector.phases.len()],
            batches: vec![AttemptGroup::default(); collector.batches.len()],
            errors: vec![AttemptGroup::default(); collector.errors.fingerprint_count()],
            productive: Duration::ZERO,
            fruitless: Duration::ZERO,
            unjudged: Duration::ZERO,
        }
    }

    fn add(&mut self, attempt: &'a ReportedAttempt, spans: &[PhaseSpan], report: &mut Report) {
        spans.iter().for_each(|span| self.phases[span.phase] += span.length());
        let time_in =
            |phase| spans.iter().filter(|span| span.phase == phase).map(PhaseSpan::length).sum::<Duration>();
        let total: Duration = spans.iter().map(PhaseSpan::length).sum();
        let work = total - time_in(PROVIDER_BACKOFF);
        match attempt.productivity() {
            Productivity::Productive => self.productive += work,
            Productivity::Unjudged => self.unjudged += work,
            Productivity::Fruitless => {
                self.fruitless += work;
                self.batches[attempt.batch].add(attempt, work);
            }
        }
        let mut fingerprints: Vec<_> = attempt.errors.iter().map(|error| error.id.fingerprint).collect();
        fingerprints.sort_unstable();
        fingerprints.dedup();
        fingerprints.into_iter().for_each(|fingerprint| self.errors[fingerprint].add(attempt, total));
        let raise = |most: &mut f64, time| *most = most.max(seconds(time));
        let cutoffs = &mut report.cutoffs;
        raise(&mut cutoffs.longest_attempt_seconds, work);
        match attempt.outcome() {
            Some(Outcome::BudgetExceeded) => raise(cutoffs.budget_seconds.get_or_insert(0.0), work),
            Some(Outcome::Idle) => raise(cutoffs.idle_seconds.get_or_insert(0.0), time_in(IDLE_STOP)),
            _ => {}
        }
    }

    fn write(self, collector: &Collector, report: &mut Report) {
        let wait = self.phases[PROVIDER_BACKOFF];
        let effective = self.productive + self.fruitless + self.unjudged;
        report.total_seconds = seconds(wait + effective);
        // The wait goes first in each of these, so that it is always rounded the same way.
        let mut part = rounded_parts();
        (report.provider_wait_seconds, report.effective_seconds) = (part(wait), part(effective));
        let mut part = rounded_parts();
        [_, report.fruitless_seconds, report.productive_seconds, report.unjudged_seconds] =
            [wait, self.fruitless, self.productive, self.unjudged].map(&mut part);
        report.phases = phase_times(collector, &self.phases, wait + effective);
        report.effective_seconds_per_finished_record =
            (report.finished_records > 0).then(|| seconds(effective.div_f64(report.finished_records as f64)));

        let batches = top(&self.batches, |group| (group.time, group.attempts));
        let batches = batches.map(|(_, first, group)| WastefulBatch {
            records: collector.batches[first.batch].to_vec(),
            titles: titles(collector, first),
            attempts: group.attempts,
            fruitless_seconds: seconds(group.time),
        });
        report.wasteful_batches = batches.collect();
        let errors = top(&self.errors, |group| (group.attempts, group.time)).map(|(index, first, group)| {
            let own = first.errors.iter().find(|error| error.id.fingerprint == index);
            CommonError {
                fingerprint: collector.errors.fingerprint(index),
                error: collector.errors.text(own.expect("it is in the group for that error").id.text),
                attempts: group.attempts,
                seconds: seconds(group.time),
            }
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

fn phase_times(collector: &Collector, times: &[Duration], total: Duration) -> Vec<PhaseTime> {
    let mut part = rounded_parts();
    let mut phases: Vec<_> =
        times.iter().enumerate().map(|(phase, &time)| (phase, time, part(time))).collect();
    phases.retain(|&(_, time, _)| !time.is_zero());
    phases.sort_by_key(|&(phase, time, _)| (phase == UNATTRIBUTED, Reverse(time)));
    let phase_time = |(phase, time, seconds): (usize, Duration, f64)| {
        let name = &collector.phases[phase];
        PhaseTime { name: name.to_string(), label: label(name).into(), seconds, share: share(time, total) }
    };
    phases.into_iter().map(phase_time).collect()
}

/// Returns the greatest groups, each with its index and its first attempt.
fn top<'a, K: Ord>(
    groups: &[AttemptGroup<'a>],
    rank: impl Fn(&AttemptGroup) -> K,
) -> impl Iterator<Item = (usize, &'a ReportedAttempt, AttemptGroup<'a>)> {
    let used = groups.iter().enumerate().filter_map(|(index, group)| Some((index, group.first?, *group)));
    let mut used: Vec<_> = used.collect();
    used.sort_by_key(|(.., group)| Reverse(rank(group)));
    used.into_iter().take(TOP)
}

/// Returns the titles of an attempt's records, unless they are just their IDs.
fn titles(collector: &Collector, attempt: &ReportedAttempt) -> Vec<String> {
    let records = &collector.batches[attempt.batch];
    let titles = records.iter().map(|record| collector.titles.at(record, attempt.begun_by));
    if titles.clone().eq(records.iter().map(Record::as_str)) {
        Vec::new()
    } else {
        titles.map(Into::into).collect()
    }
}

fn attempt_phases(collector: &Collector, attempt: &ReportedAttempt, spans: &[PhaseSpan]) -> AttemptPhases {
    let mut part = rounded_parts();
    let stretch = |span: &PhaseSpan| PhaseStretch {
        name: collector.phases[span.phase].to_string(),
        start: span.start,
        seconds: part(span.length()),
    };
    AttemptPhases {
        worker: collector.workers[attempt.worker()].name.clone(),
        records: collector.batches[attempt.batch].to_vec(),
        titles: titles(collector, attempt),
        start: attempt.start(),
        seconds: seconds(spans.iter().map(PhaseSpan::length).sum()),
        outcome: attempt.outcome_name(),
        error: attempt.errors.first().map(|error| collector.errors.text(error.id.text)),
        phases: spans.iter().map(stretch).collect(),
    }
}
