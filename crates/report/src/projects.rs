//! Adds the attempts of each project up.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use unstall_events::{Tokens, seconds};

use crate::ProjectTime;
use crate::attempt::{Dollars, ReportedAttempt, sum_known};
use crate::collector::Collector;
use crate::phases::{PROVIDER_BACKOFF, PhaseId, UNATTRIBUTED};
use crate::spans::PhaseSpan;
use crate::words::{millionths, share};

#[derive(Default)]
struct ProjectSum {
    attempts: usize,
    phases: BTreeMap<PhaseId, Duration>,
    waited_after: Duration,
    cost: Option<Dollars>,
    tokens: Option<Tokens>,
}

#[derive(Default)]
pub(crate) struct ProjectSums(BTreeMap<Option<usize>, ProjectSum>);

impl ProjectSums {
    pub fn add(&mut self, attempt: &ReportedAttempt, spans: &[PhaseSpan]) {
        let sum = self.0.entry(attempt.project).or_default();
        sum.attempts += 1;
        spans.iter().for_each(|span| *sum.phases.entry(span.phase).or_default() += span.length());
        sum.waited_after += attempt.waited_after;
        sum.cost = sum_known(sum.cost, attempt.cost());
        sum.tokens = sum_known(sum.tokens, attempt.tokens());
    }

    /// Returns every project as a part of `whole`, longest first.
    pub fn list(&self, collector: &Collector, whole: Duration) -> Vec<ProjectTime> {
        if self.0.keys().all(Option::is_none) {
            return Vec::new();
        }
        let mut sums: Vec<(_, Duration, _)> =
            self.0.iter().map(|(project, sum)| (*project, sum.phases.values().sum(), sum)).collect();
        sums.sort_by_key(|(_, time, _)| Reverse(*time));
        let project_time = |(project, time, sum): (Option<usize>, Duration, &ProjectSum)| {
            let named = sum.phases.iter().filter(|(phase, _)| **phase != UNATTRIBUTED);
            let backoff = sum.phases.get(&PROVIDER_BACKOFF).copied().unwrap_or_default();
            ProjectTime {
                project: project.map(|index| collector.projects[index].clone()),
                attempts: sum.attempts,
                seconds: seconds(time),
                share: share(time, whole),
                total_wait_seconds: seconds(backoff + sum.waited_after),
                longest_phase: named
                    .max_by_key(|it| it.1)
                    .map(|(phase, _)| collector.phases[*phase].to_string()),
                cost_usd: sum.cost.map(|cost| millionths(cost.amount)),
                cost_is_estimate: sum.cost.is_some_and(|cost| cost.is_estimate),
                tokens: sum.tokens,
            }
        };
        sums.into_iter().map(project_time).collect()
    }
}
