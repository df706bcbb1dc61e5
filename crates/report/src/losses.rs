//! Finds the largest losses of time, and says what to do about each.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use unstall_agents::Phase;
use unstall_events::{Outcome, seconds};

use crate::attempt::{Productivity, ReportedAttempt};
use crate::collector::Collector;
use crate::phases::{CHECKS, IDLE_STOP, PROVIDER_BACKOFF, PhaseId, agent_phase};
use crate::spans::PhaseSpan;
use crate::words::share;
use crate::{Loss, LossKind};

const LISTED: usize = 3;
/// A smaller share of the time is not worth anyone's morning.
const LEAST_SHARE: f64 = 0.01;

#[derive(Default)]
struct LossSum {
    by_project: BTreeMap<Option<usize>, Duration>,
    attempts: usize,
    /// The number of the `handoff` of the last of those.
    last_attempt: u64,
}

#[derive(Default)]
pub(crate) struct LossSums(BTreeMap<LossKind, LossSum>);

impl LossSums {
    pub fn add(&mut self, attempt: &ReportedAttempt, spans: &[PhaseSpan]) {
        let of_attempt = lost_attempt(attempt);
        let lost = spans.iter().filter_map(|span| Some((kind_of(span.phase, of_attempt)?, span.length())));
        for (kind, time) in lost.chain([(LossKind::Limits, attempt.waited_after)]) {
            if !time.is_zero() {
                let sum = self.0.entry(kind).or_default();
                *sum.by_project.entry(attempt.project).or_default() += time;
                sum.attempts += usize::from(sum.last_attempt != attempt.begun_by);
                sum.last_attempt = attempt.begun_by;
            }
        }
    }

    /// Returns the largest, as parts of `whole`.
    pub fn largest(&self, collector: &Collector, whole: Duration, has_projects: bool) -> Vec<Loss> {
        let mut sums: Vec<(_, Duration, _)> =
            self.0.iter().map(|(kind, sum)| (*kind, sum.by_project.values().sum(), sum)).collect();
        sums.sort_by_key(|(_, time, _)| Reverse(*time));
        let loss = |(kind, time, sum): (LossKind, Duration, &LossSum)| {
            let most = sum.by_project.iter().find(|(_, part)| has_projects && **part > time / 2);
            let project = most.and_then(|(project, _)| Some(collector.projects[(*project)?].clone()));
            let ((label, advice), attempts) = (words(kind), sum.attempts);
            Loss { kind, label, seconds: seconds(time), share: share(time, whole), attempts, project, advice }
        };
        sums.into_iter().take(LISTED).map(loss).filter(|loss| loss.share >= LEAST_SHARE).collect()
    }
}

/// Returns the loss that all of an attempt's work belongs to, if it came to nothing.
fn lost_attempt(attempt: &ReportedAttempt) -> Option<LossKind> {
    match (attempt.productivity(), attempt.outcome()) {
        (Productivity::Productive, _) => None,
        (_, Some(Outcome::Interrupted)) => Some(LossKind::Interrupted),
        (Productivity::Unjudged, _) => None,
        (_, Some(Outcome::BudgetExceeded)) => Some(LossKind::OutOfBudget),
        (_, Some(Outcome::EnvironmentError)) => Some(LossKind::Environment),
        _ => Some(LossKind::NoProgress),
    }
}

fn kind_of(phase: PhaseId, of_attempt: Option<LossKind>) -> Option<LossKind> {
    match phase {
        PROVIDER_BACKOFF => Some(LossKind::Retries),
        IDLE_STOP => Some(LossKind::Silence),
        _ if of_attempt.is_some() => of_attempt,
        CHECKS => Some(LossKind::Checks),
        _ => match agent_phase(phase)? {
            Phase::FirstActivityWait | Phase::InitialDecision => Some(LossKind::Starting),
            Phase::SourceRead | Phase::PostRead => Some(LossKind::Reading),
            Phase::Build => Some(LossKind::Builds),
            Phase::OtherCommand => Some(LossKind::Commands),
            // This is the work itself.
            Phase::Editing | Phase::OtherDecision => None,
        },
    }
}

/// Returns a loss's name for people, and what to do about it.
fn words(kind: LossKind) -> (&'static str, &'static str) {
    match kind {
        LossKind::Limits => (
            "Usage limits and outages",
            "Name a second agent under `[[run.fallback]]` in unstall.toml, and `unstall run` hands it the work \
             meanwhile.",
        ),
        LossKind::Retries => (
            "Retrying after the provider's errors",
            "Run fewer agents on one account at a time, or raise its rate limit. If the provider was \
             overloaded, use another model.",
        ),
        LossKind::Silence => (
            "Silence before an attempt was ended",
            "Look for a command that waits for input or never ends, and lower `--idle-timeout`.",
        ),
        LossKind::OutOfBudget => (
            "Attempts that ran out of time or context",
            "Hand over less at once: split the tasks, lower `--max-batch`, or start a new conversation for each.",
        ),
        LossKind::Environment => (
            "Attempts in a broken environment",
            "Mend the login, permission or missing tool that their errors name, before the next run.",
        ),
        LossKind::Interrupted => (
            "Attempts that were interrupted",
            "If you stopped them for going the wrong way, say in the prompt what done means and what to leave alone.",
        ),
        LossKind::NoProgress => (
            "Attempts that made no progress",
            "Start with the commonest error. Reword or split the tasks that keep failing, or use `unstall hint`.",
        ),
        LossKind::Starting => (
            "Getting started, before the first tool call",
            "Give each prompt more work, and load less at the start: shorter instruction files, fewer MCP servers.",
        ),
        LossKind::Reading => (
            "Reading and searching the code",
            "Name the files in the task, and keep a short map of the code in AGENTS.md or CLAUDE.md.",
        ),
        LossKind::Builds => (
            "Builds and tests",
            "Tell the agent how to run only the tests of what it changed, and keep the build's cache warm.",
        ),
        LossKind::Checks => (
            "The run's checks",
            "Give `--check` a faster suite, or one that stops at its first failure, and keep the build's cache warm.",
        ),
        LossKind::Commands => (
            "Other commands and tools",
            "Install dependencies and start servers before the agent does, so that it need not wait for them.",
        ),
    }
}
