//! A worker's place among the jobs of its run, and what they have spent and met together.

use std::sync::LazyLock;
use std::time::Duration;

use unstall_events::Time;
use unstall_projector::{Job, Night, Projection, Provider, Spent, Stale, WorkerState};

use crate::{Allowance, Rules};

/// A fallback takes over from a provider whose wait is longer than this.
pub(crate) const SHORT_WAIT: Duration = Duration::from_mins(5);
/// Jobs come back from a wait this far apart.
const STAGGER: Duration = Duration::from_millis(1500);
/// Each step of this much contention halves the jobs in use.
const CONTENTION_STEP: u8 = 8;

/// The jobs of one run, or the one worker of another scheduler.
pub(crate) struct Team<'a> {
    rules: &'a Rules,
    /// The worker that asks.
    pub own: Option<&'a WorkerState>,
    /// Its place among the jobs.
    pub place: usize,
    pub jobs: Vec<Option<&'a WorkerState>>,
    pub night: &'a Night,
    pub spent: Spent,
}

/// Who can make the next attempt.
pub(crate) enum Service {
    /// This one of the run's workers.
    Now(u8),
    /// Nobody before `until`. The provider may have stated a later end.
    Later { until: Time, provider: Provider },
}

impl<'a> Team<'a> {
    pub fn of(projection: &'a Projection, rules: &'a Rules) -> Result<Self, Stale> {
        static UNTROUBLED: LazyLock<Night> = LazyLock::new(Night::default);
        let names = rules.run.as_ref().map_or(std::slice::from_ref(&rules.worker), |run| &run.jobs);
        let jobs: Vec<_> =
            names.iter().map(|name| projection.worker_named(name)).collect::<Result<_, _>>()?;
        let place = names.iter().position(|name| *name == rules.worker).expect("a job is one of its run's");
        let night = jobs[0].and_then(|lead| lead.night.as_deref()).unwrap_or_else(|| &UNTROUBLED);
        let spent = jobs[0].map(|lead| lead.spent.going_on()).unwrap_or_default();
        Ok(Self { rules, own: jobs[place], place, jobs, night, spent })
    }

    pub fn job(&self) -> Option<&'a Job> {
        self.own?.job.as_deref()
    }

    /// Returns the other jobs that are in an attempt.
    pub fn busy(&self) -> impl Iterator<Item = &'a WorkerState> {
        let others = self.jobs.iter().flatten().filter(|job| job.name != self.rules.worker);
        others.filter(|job| job.open_attempt().is_some()).copied()
    }

    /// Returns how many jobs are in use: one while the checks fail, and fewer while changes conflict.
    pub fn width(&self) -> usize {
        let halvings = self.night.contention / CONTENTION_STEP;
        if self.night.checks.failure.is_some() { 1 } else { (self.jobs.len() >> halvings).max(1) }
    }

    /// Returns what will have been spent once the busy jobs have each made an average attempt.
    pub fn committed(&self) -> Spent {
        let (mut spent, busy) = (self.spent, self.busy().count() as u64);
        let growth = (spent.attempts.max(1) + busy) as f64 / spent.attempts.max(1) as f64;
        spent.cost_usd = spent.cost_usd.map(|cost| cost * growth);
        spent.tokens = (spent.tokens as f64 * growth) as u64;
        spent.attempts += busy;
        spent
    }

    /// Returns this attempt's share of what is left, given how many records others could still take.
    pub fn allowance(&self, other_records: usize) -> Allowance {
        let limits = &self.rules.limits;
        let idle = self.width().saturating_sub(self.busy().count()).clamp(1, other_records + 1);
        let promised: f64 = self.busy().filter_map(|job| job.job.as_ref()?.assignment.allowance_usd).sum();
        let sharers = (idle + self.busy().count()) as u64;
        Allowance {
            cost_usd: (limits.max_cost_usd)
                .map(|cap| (cap - self.spent.cost_usd.unwrap_or(0.0) - promised).max(0.0) / idle as f64),
            tokens: limits.max_tokens.map(|cap| cap.saturating_sub(self.spent.tokens).div_ceil(sharers)),
            wait: limits.max_wait.map(|cap| cap.saturating_sub(self.spent.waited)),
        }
    }

    pub fn provider(&self, place: u8) -> Provider {
        self.night.providers.get(usize::from(place)).cloned().unwrap_or_default()
    }

    /// Returns the first of the run's workers that can take work at `now`. With `only`, no other counts.
    pub fn service(&self, only: Option<u8>, now: Time) -> Service {
        let provider = |place| self.provider(place);
        let announced = self.own.map_or(Time::MIN, |own| own.waits_until);
        if announced > now {
            return Service::Later { until: announced, provider: provider(only.unwrap_or(0)) };
        }
        let workers = self.rules.workers() as u8;
        let mut soonest = Service::Later { until: Time::MAX, provider: Provider::default() };
        for place in
            only.map_or(0..workers, |only| only..only + 1).filter(|place| !provider(*place).is_broken)
        {
            let provider = provider(place);
            // Another scheduler that has logged a wait of its own for this error knows best.
            let is_waited_out = self.rules.run.is_none() && announced > provider.failed_at;
            let until = self.back_at(&provider, now);
            if provider.errors == 0 || is_waited_out || until <= now {
                return Service::Now(place);
            }
            let is_short = provider.resets_at.is_some_and(|end| end.since(now) <= SHORT_WAIT);
            if matches!(soonest, Service::Later { until: sooner, .. } if until < sooner) {
                soonest = Service::Later { until, provider };
            }
            // A fallback that has taken over stays until the wait is over.
            if is_short && self.job().is_none_or(|job| job.assignment.fallback <= place) {
                break;
            }
        }
        soonest
    }

    /// Returns when this job may try `provider` again.
    fn back_at(&self, provider: &Provider, now: Time) -> Time {
        let stated = provider.resets_at.map(|end| end.since(provider.failed_at));
        let wait = self.rules.limits.wait_after(provider.errors, stated);
        // A clock that has been set back must not lengthen the wait.
        if provider.failed_at.since(now) > wait + SHORT_WAIT {
            return now;
        }
        provider.failed_at + wait + STAGGER * self.place as u32
    }
}
