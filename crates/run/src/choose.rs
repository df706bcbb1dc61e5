//! Asks the planner for the next batch.
//!
//! Usually it plans over the whole queue. When the provider or the environment is in doubt, it offers the
//! planner only the records that can settle the doubt.

use std::num::NonZeroUsize;

use unstall_events::{Event, Kind, Record};
use unstall_resizer::{self as resizer, Action, Batch, Decision, Next, Plan, PlanOptions, QueueEntry};

use crate::driver::Run;
use crate::history::{Drought, PROVIDER_ERRORS_BEFORE_ALONE, PROVIDER_ERRORS_BEFORE_ANOTHER};
use crate::{Ending, RunError};

const ALONE: Batch = Batch::Fixed(NonZeroUsize::MIN);

impl Run<'_> {
    /// Plans and logs the next batch.
    pub(crate) fn plan(&self) -> Result<Plan, RunError> {
        let entries = self.backlog.queue.entries();
        let history = &self.journal.history;
        let refusals = |entry: &QueueEntry| history.refusals.get(&entry.id).copied().unwrap_or_default();

        if !history.drought.suspects.is_empty() {
            // Bad records tend to be neighbours, so the far end of the queue is the best test.
            let Drought { suspects, tested, .. } = &history.drought;
            let others =
                entries.iter().rev().filter(|it| !suspects.contains(&it.id) && !tested.contains(&it.id));
            if let Some(plan) = self.plan_among(others.cloned().collect(), ALONE)? {
                return Ok(plan);
            }
        }
        if history.refusals.values().any(|refusals| refusals.count >= PROVIDER_ERRORS_BEFORE_ANOTHER) {
            let others =
                entries.iter().filter(|entry| refusals(entry).count < PROVIDER_ERRORS_BEFORE_ANOTHER);
            if let Some(plan) = self.plan_among(others.cloned().collect(), self.options.batch)? {
                return Ok(plan);
            }
            // One record can upset a provider, and must not hold up the rest of its batch.
            if history
                .refusals
                .values()
                .any(|it| it.is_singled_out || it.count >= PROVIDER_ERRORS_BEFORE_ALONE)
            {
                let mut in_turn = entries.to_vec();
                in_turn.sort_by_cached_key(|entry| refusals(entry).count);
                let last = history.last.as_ref().map_or(&[][..], |last| &last.records);
                in_turn.retain(|entry| last != std::slice::from_ref(&entry.id));
                if let Some(plan) = self.plan_among(in_turn, ALONE)? {
                    return Ok(plan);
                }
            }
        }
        Ok(self.log().plan(entries, &self.plan_options(self.options.batch))?)
    }

    fn plan_options(&self, batch: Batch) -> PlanOptions {
        PlanOptions { worker: self.options.worker.clone(), batch, at: None }
    }

    /// Plans over a part of the queue, if that gives any work.
    fn plan_among(&self, part: Vec<QueueEntry>, batch: Batch) -> Result<Option<Plan>, RunError> {
        let mut plan = self.log().plan(&part, &self.plan_options(batch))?;
        if plan.next != Next::Work {
            return Ok(None);
        }
        let whole = self.survey()?;
        (plan.pending, plan.decision.stuck) = (whole.pending, whole.decision.stuck);
        Ok(Some(plan))
    }

    /// Returns the plan for the whole queue, without logging it.
    pub(crate) fn survey(&self) -> Result<Plan, RunError> {
        Ok(self.log().survey(&self.backlog.queue, self.options)?)
    }

    /// Ends the run, and clears the records' charges, if three have failed alone in one way and nothing
    /// speaks for the environment.
    ///
    /// While other records are pending, one of them is tried first. If those three are all that is left of
    /// a queue that was otherwise finished, they are taken to be bad.
    pub(crate) fn condemn_environment(&mut self) -> Result<Option<Ending>, RunError> {
        let drought = &self.journal.history.drought;
        if drought.suspects.is_empty() {
            return Ok(None);
        }
        let (log, total) = (self.log(), self.backlog.queue.entries().len());
        let is_whole_queue = total == drought.suspects.len() && self.survey()?.pending == total;
        if !drought.is_confirmed && !is_whole_queue {
            return Ok(None);
        }
        let failure = log.last_failure(&drought.suspects[0])?;
        let names: Vec<_> = drought.suspects.iter().map(|record| format!("`{record}`")).collect();
        let error = failure.as_ref().and_then(|failure| failure.diagnosis.error.as_deref());
        let error =
            format!("{} each failed alone in the same way: {}", names.join(", "), error.unwrap_or_default());

        let mut charged: Vec<_> = drought.charged.iter().cloned().collect();
        charged.sort_unstable();
        let charged = log.unfinished(&charged)?;
        self.note_each(&charged, |records| Kind::Retry { records });
        self.journal.commit()?;
        Ok(Some(Ending::BrokenEnvironment { error, output: failure.and_then(|failure| failure.output) }))
    }

    /// Takes hold of a stuck record for one more try, unless another worker has it.
    pub(crate) fn claim_last_try(&mut self, record: &Record) -> Result<Option<Decision>, RunError> {
        let (alone, policy) = (std::slice::from_ref(record), self.log().ledger.policy());
        let (log, worker) = (self.log(), &self.options.worker);
        let is_taken = || log.held_by_others(worker).map(|held| held.contains(record));
        if is_taken()? {
            return Ok(None);
        }
        // The planner never proposes a stuck record, so this takes no lock. Of two runs that log their hold
        // and then look again, at least one sees the other.
        self.journal.note(Event::now(Kind::Replan { records: alone.into(), sizing: None }));
        self.journal.commit()?;
        if is_taken()? {
            return Ok(None);
        }
        let mut decision = self.log().ask(|projection| resizer::decide(projection, alone, policy))?;
        decision.last_failure = self.log().stored_failure(record)?;
        decision.reason = "This record is stuck, and gets one more try alone.".into();
        (decision.action, decision.batch_id) = (Action::Isolate, decision.candidate_id);
        (decision.limit, decision.selected, decision.deferred) = (1, alone.into(), Vec::new());
        decision.stuck.clear();
        Ok(Some(decision))
    }
}
