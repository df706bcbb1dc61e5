//! What the start and the end of an attempt mean for its run: spending, providers and failures.

use std::time::Duration;

use unstall_events::{
    Details, HandoffDetails, Json, Outcome, Price, Purpose, Record, StopDetails, Time, Usage,
};

use super::Folding;
use crate::{
    Assignment, Failures, Headline, Night, Observer, Provider, RecordId, Spent, Stale, Task, WorkerId,
};

const OUTPUTS_KEPT: usize = 4;
/// Failures say all that they can about the environment long before there are this many.
const FAILURES_KEPT: usize = 256;

impl<O: Observer> Folding<'_, O> {
    /// Returns the worker under whose name `worker`'s run started.
    fn lead_of(&self, worker: WorkerId) -> Result<WorkerId, Stale> {
        Ok(self.state.workers.get(worker)?.lead.unwrap_or(worker))
    }

    pub(super) fn night(&mut self) -> Result<&mut Night, Stale> {
        let lead = self.lead_of(self.worker)?;
        Ok(self.state.workers.get_mut(lead)?.night.get_or_insert_default())
    }

    pub(super) fn spent(&mut self, worker: WorkerId) -> Result<&mut Spent, Stale> {
        let lead = self.lead_of(worker)?;
        Ok(&mut self.state.workers.get_mut(lead)?.spent)
    }

    pub(super) fn note_assignment(&mut self, records: &[Record]) -> Result<(), Stale> {
        let (at, worker) = (self.event.at, self.state.workers.get_mut(self.worker)?);
        let waited = std::mem::take(&mut worker.wait_after).saturating_sub(worker.waits_until.since(at));
        let spent = self.spent(self.worker)?;
        if spent.is_closed {
            *spent = Spent::default();
        }
        spent.waited += waited;
        spent.duration += waited;

        let job = &mut self.state.workers.get_mut(self.worker)?.job;
        let details = match self.event.details.as_deref() {
            Some(Details::Handoff(details)) if details.host.is_some() => details,
            _ => {
                job.iter_mut().for_each(|job| job.assignment = Assignment::default());
                return Ok(());
            }
        };
        let HandoffDetails { purpose, fallback, host, output, allowance_usd, room, ticked_before, .. } =
            details.clone();
        let job = job.get_or_insert_default();
        job.open.is_paused = false;
        job.assignment = Assignment {
            records: records.into(),
            purpose,
            fallback,
            host,
            output: output.clone(),
            allowance_usd,
            room,
            ..Assignment::default()
        };
        let night = self.night()?;
        night.ticked_before = ticked_before.or(night.ticked_before.take());
        night.checks.mending = if purpose == Purpose::Mend { night.checks.mending + 1 } else { 0 };
        for id in self.ids(records)? {
            let Task { outputs, tries, .. } = self.task(id)?;
            tries.last_tries = tries.last_tries.saturating_add((purpose == Purpose::LastTry).into());
            outputs.extend(output.clone());
            outputs.drain(..outputs.len().saturating_sub(OUTPUTS_KEPT));
        }
        Ok(())
    }

    /// Counts `worker`'s latest attempt, which is ending, against the caps.
    pub(super) fn count_attempt(&mut self, worker: WorkerId) -> Result<(), Stale> {
        let state = self.state.workers.get_mut(worker)?;
        let attempt = &state.latest.as_ref().expect("the attempt is open").attempt;
        let (start, end) = (attempt.start, attempt.end);
        let (purpose, asleep) =
            state.job.as_ref().map(|job| (job.assignment.purpose, job.assignment.asleep)).unwrap_or_default();
        let is_free = matches!(attempt.outcome, Some(Outcome::ProviderError | Outcome::EnvironmentError))
            || purpose == Purpose::Verify;
        let waited = attempt.work_and_wait_after(Time::MIN).1.saturating_sub(asleep);
        state.wait_after = state.waits_until.since(end);

        let spent = self.spent(worker)?;
        spent.attempts += u64::from(!is_free);
        spent.duration += end.since(start.max(spent.counted_to)).saturating_sub(asleep);
        spent.counted_to = spent.counted_to.max(end);
        spent.waited += waited;
        Ok(())
    }

    pub(super) fn count_usage(&mut self, cost_usd: Option<f64>, usage: Option<&Usage>) -> Result<(), Stale> {
        if let Some(cost) = cost_usd {
            *self.spent(self.worker)?.cost_usd.get_or_insert(0.0) += cost;
        }
        let Some(usage) = usage.filter(|usage| !usage.imported) else { return Ok(()) };
        let spent = self.spent(self.worker)?;
        spent.tokens = spent.tokens.saturating_add(usage.tokens.unwrap_or_default().total());
        spent.is_estimate |= usage.is_estimate;
        if usage.billing.is_some() {
            self.night()?.billing.clone_from(&usage.billing);
        }
        if let (Some(model), Some(tokens), Some(cost_usd), false) =
            (&usage.model, usage.tokens, cost_usd, usage.is_estimate)
        {
            let prices = &mut self.night()?.prices;
            match prices.iter_mut().find(|price| price.model == *model) {
                Some(price) => {
                    (price.cost_usd, price.tokens) = (price.cost_usd + cost_usd, price.tokens + tokens)
                }
                None => prices.push(Price { model: model.clone(), cost_usd, tokens }),
            }
        }
        Ok(())
    }

    /// Notes what a `stop` says beyond its attempt, which is still open.
    pub(super) fn note_outcome(
        &mut self,
        outcome: Option<Outcome>,
        diagnosis: Option<&Json>,
    ) -> Result<(), Stale> {
        let details = match self.event.details.as_deref() {
            Some(Details::Stop(details)) => Some(details),
            _ => None,
        };
        let is_trouble = matches!(outcome, Some(Outcome::ProviderError | Outcome::EnvironmentError));
        let has_night = self.state.workers.get(self.lead_of(self.worker)?)?.night.is_some();
        if !(has_night || is_trouble || diagnosis.is_some()) {
            return Ok(());
        }
        let worker = self.state.workers.get_mut(self.worker)?;
        let latest = worker.latest.as_ref().expect("the attempt is open");
        let (start, begun_by, batch) = (latest.attempt.start, latest.begun_by, latest.batch);
        let (purpose, fallback) = worker
            .job
            .as_ref()
            .map(|job| (job.assignment.purpose, job.assignment.fallback))
            .unwrap_or_default();
        if let Some(job) = &mut worker.job {
            let is_left_to_another = outcome == Some(Outcome::EnvironmentError) && fallback > 0;
            job.open.is_paused = outcome == Some(Outcome::ProviderError) || is_left_to_another;
            if let Some(mut commits) =
                details.and_then(|it| it.commits.clone()).filter(|_| !job.open.is_empty())
            {
                let earlier = job.open.commits.take().filter(|it| Some(&it.after) == commits.before.as_ref());
                commits.before = earlier.map_or(commits.before, |earlier| earlier.before);
                job.open.commits = Some(commits);
            }
        }
        let members = self.state.sets.get(batch)?.members.to_vec();
        let alone = members.first().copied().filter(|_| members.len() == 1);
        let (at, night) = (self.event.at, self.night()?);
        night.providers.resize(night.providers.len().max(usize::from(fallback) + 1), Provider::default());
        let provider = &mut night.providers[usize::from(fallback)];
        let is_fair = outcome.is_none_or(Outcome::is_fair);

        if outcome == Some(Outcome::ProviderError) {
            let resets_at = details.and_then(|details| details.resets_at);
            provider.errors += u32::from(provider.errors == 0 || start >= provider.failed_at);
            (provider.failed_at, provider.resets_at) = (at, resets_at);
            provider.error = details.and_then(|details| details.message.clone());
            night.refused = alone.filter(|_| resets_at.is_none());
        } else if outcome == Some(Outcome::EnvironmentError) && fallback > 0 {
            (provider.is_broken, provider.error) = (true, diagnosis.and_then(|it| Headline::of(it).error));
        } else if outcome == Some(Outcome::EnvironmentError) {
            night.broken = Some(diagnosis.cloned());
        } else if is_fair && purpose != Purpose::Verify {
            // An attempt that began before the error says nothing of the provider now.
            if start >= provider.failed_at || at < provider.failed_at {
                *provider = Provider::default();
            }
            night.broken = None;
            if let Some(refused) = night.refused.take().filter(|refused| !members.contains(refused)) {
                let tries = &mut self.task(refused)?.tries;
                tries.refusals = tries.refusals.saturating_add(1);
            }
        }
        if is_fair && purpose != Purpose::LastTry && self.state.counts.last_reset_by < begun_by {
            members.iter().try_for_each(|id| self.note_tried(*id).map(drop))?;
            if let Some(id) = alone
                && !self.state.records.get(id)?.task().tries.is_judged
            {
                self.note_failure(id, diagnosis)?;
            }
        }
        if let Some(details) = details {
            self.spent(self.worker)?.is_closed = details.finished_queue;
        }
        if self.state.workers.get(self.worker)?.job.is_some() {
            self.note_conversation(&members, outcome, fallback, details.unwrap_or(&StopDetails::default()))?;
            if matches!(purpose, Purpose::Work | Purpose::NextPart | Purpose::Continue) && is_fair {
                self.note_ticking(&members)?;
            }
        }
        Ok(())
    }

    /// Notes that a record had a fair attempt with no progress anywhere. Says whether it had been untried before.
    fn note_tried(&mut self, id: RecordId) -> Result<bool, Stale> {
        let (since, is_untried) = (self.state.counts.last_reset_by, self.state.records.get(id)?.is_untried());
        let failures = &mut self.night()?.failures;
        if failures.since != since {
            *failures = Failures { since, ..Failures::default() };
        }
        if let Some((_, was_untried)) = failures.tried.iter().find(|(tried, _)| *tried == id) {
            return Ok(*was_untried);
        }
        if failures.tried.len() < FAILURES_KEPT {
            failures.tried.push((id, is_untried));
        }
        Ok(is_untried)
    }

    /// Notes a failure that the environment may be behind.
    ///
    /// It is not behind that of a record which has already failed while others made progress.
    pub(super) fn note_failure(&mut self, id: RecordId, diagnosis: Option<&Json>) -> Result<(), Stale> {
        let Some(fingerprint) = diagnosis.and_then(|it| Headline::of(it).fingerprint()) else {
            return Ok(());
        };
        if self.note_tried(id)? {
            let alone = &mut self.night()?.failures.alone;
            if alone.len() < FAILURES_KEPT && !alone.contains(&(id, fingerprint)) {
                alone.push((id, fingerprint));
            }
        }
        Ok(())
    }

    /// Notes what a wait adds to the time between this worker's attempts, or to its machine's sleep.
    pub(super) fn count_wait(&mut self, from: Time, to: Time) -> Result<(), Stale> {
        let worker = self.state.workers.get_mut(self.worker)?;
        let Some(attempt) = worker.latest.as_ref().map(|latest| &latest.attempt) else { return Ok(()) };
        if self.event.is_sleep() {
            worker.job.get_or_insert_default().assignment.asleep += to.since(from);
        } else if !attempt.is_open() {
            worker.wait_after += to.since(from.max(attempt.end).max(worker.waits_until));
        }
        Ok(())
    }

    /// Counts a wait that was logged after its attempt had ended.
    pub(super) fn count_late_wait(&mut self, added: Duration) -> Result<(), Stale> {
        self.spent(self.worker).map(|spent| spent.waited += added)
    }
}
