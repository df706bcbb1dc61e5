//! One attempt, from its `handoff` to its `stop`.

use std::time::Duration;

use unstall_agents::Notes;
use unstall_events::{Event, Json, Kind, Outcome, Record, Time, Wait, distinct, seconds};
use unstall_resizer::Decision;

use crate::driver::Run;
use crate::failure::{self, Failure, Fault, Step};
use crate::meta::{HandoffMeta, StopMeta, WaitMeta, event_with};
use crate::preset::can_resume;
use crate::prompt::{batch_json, prompt};
use crate::spool::Spool;
use crate::verify::{BrokenOff, Receipts};
use crate::worker::Shift;
use crate::{Ending, RunError, Update};

const LONGEST_BACKOFF: Duration = Duration::from_mins(15);
/// More digests than this would not fit in an event.
const MAX_TICKS_LISTED: usize = 500_000;

/// What an attempt is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Work,
    /// One more try at a stuck record.
    LastTry,
    /// The work is written, so only the build and the checks run.
    Verify,
}

impl Run<'_> {
    /// Makes an attempt at the decision's selected records. Returns why the run must end, if it must.
    pub(crate) fn attempt(
        &mut self,
        decision: &Decision,
        purpose: Purpose,
    ) -> Result<Option<Ending>, RunError> {
        let batch = &decision.selected;
        let resumed = self.conversation_to_resume(batch);
        self.desk.write_batch(&batch_json(&self.backlog.queue, decision))?;
        let start = self.hand_off(batch, purpose)?;
        self.tell(Update::Began(decision));
        self.spooled(|run, spool| {
            if purpose == Purpose::Verify {
                let receipts = run.verify(batch, spool)?;
                return run.stop(batch, start, Shift::of(Outcome::Done), receipts, spool);
            }
            let prompt = prompt(run.options, &run.backlog.queue, decision, resumed.is_some());
            let shift = run.run_worker(start, &prompt, resumed.as_ref(), spool)?;
            run.settle(batch, start, shift, spool)
        })
    }

    fn conversation_to_resume(&self, batch: &[Record]) -> Option<Notes> {
        let last = self.journal.history.last.as_ref()?;
        let goes_on = last.outcome == Some(Outcome::ProviderError)
            && last.notes.conversation.is_some()
            && last.notes.agent == self.options.agent
            && batch.iter().any(|record| last.records.contains(record));
        (goes_on && can_resume(self.options)).then(|| last.notes.clone())
    }

    fn hand_off(&mut self, batch: &[Record], purpose: Purpose) -> Result<Time, RunError> {
        let ticked = &self.backlog.ticked_before;
        let lists_ticks = !self.has_handed_off && self.takes_ticks() && ticked.len() <= MAX_TICKS_LISTED;
        let meta = HandoffMeta {
            desk: Some(self.desk.id.clone()),
            without_worker: purpose == Purpose::Verify,
            last_try: purpose == Purpose::LastTry,
            ticked_before: lists_ticks.then(|| ticked.iter().copied().collect()),
        };
        let handoff = event_with(Kind::handoff(batch), &meta);
        let start = handoff.at;
        self.has_handed_off = true;
        self.journal.note(handoff);
        self.journal.commit()?;
        Ok(start)
    }

    /// Verifies what the worker claims, and ends the attempt.
    fn settle(
        &mut self,
        batch: &[Record],
        start: Time,
        mut shift: Shift,
        spool: &mut Spool,
    ) -> Result<Option<Ending>, RunError> {
        if self.lacks_program(batch, &shift) {
            shift.outcome = Outcome::EnvironmentError;
        }
        // These stops charge the time since the last event to the provider or to silence, so checks come after.
        if !shift.outcome.is_fair() || shift.outcome == Outcome::Idle {
            let may_have_worked = shift.outcome == Outcome::Idle && !self.takes_ticks();
            let ending = self.stop(batch, start, shift, Receipts::default(), spool)?;
            if may_have_worked && self.options.check.is_some() {
                self.unchecked.extend_from_slice(batch);
            }
            return Ok(ending);
        }
        let claims = self.claims(batch, shift.outcome)?;
        let retitled = self.backlog.take_retitled(batch);
        let claims = self.with_other_ticks(claims)?;
        if claims.is_empty() && shift.outcome == Outcome::Done && self.takes_ticks() {
            let error = match &self.backlog.trouble {
                Some(trouble) => format!("the worker left the queue unreadable: {trouble}"),
                None => "the worker ended without marking any task as done".into(),
            };
            shift.fault = Some(Fault::stated(Step::Worker, error, shift.findings.as_ref()));
        }
        let receipts = self.verify(&claims, spool)?;
        // Under its new title, the tick of a record that did not pass would be taken on trust.
        for (_, title) in retitled.into_iter().filter(|(record, _)| !receipts.finished.contains(record)) {
            self.journal.note(Event::now(Kind::Receipt { records: vec![title], ok: false }));
        }
        self.stop(batch, start, shift, receipts, spool)
    }

    /// A shell exits with 126 or 127 for a program that it cannot run. That is the environment's fault,
    /// unless the program is a record's own, or the worker has been seen to run.
    fn lacks_program(&mut self, batch: &[Record], shift: &Shift) -> bool {
        let lacks = shift.fault.as_ref().is_some_and(|Fault { diagnosis, .. }| {
            let programs = batch.iter().filter_map(|record| record.split_whitespace().next());
            matches!(diagnosis.exit_code, Some(126 | 127)) && diagnosis.blamed(programs).is_empty()
        });
        self.has_worker_run |= !lacks;
        !self.has_worker_run
    }

    /// Returns the records that may be finished, now that the worker has ended as `outcome`.
    fn claims(&mut self, batch: &[Record], outcome: Outcome) -> Result<Vec<Record>, RunError> {
        let claims_all = (self.options.trust_exit && outcome == Outcome::Done)
            // A worker that failed may have got through some of its batch, and the check can tell.
            || (!self.takes_ticks() && self.options.check.is_some());
        if !self.takes_ticks() {
            return Ok(if claims_all { batch.into() } else { Vec::new() });
        }
        self.reread_queue()?;
        let is_claimed = |record: &&Record| {
            claims_all || self.backlog.is_ticked(record) || self.backlog.retitled(record).is_some()
        };
        Ok(batch.iter().filter(is_claimed).cloned().collect())
    }

    /// Adds the ticks that were made outside the batch.
    fn with_other_ticks(&mut self, mut claims: Vec<Record>) -> Result<Vec<Record>, RunError> {
        if self.takes_ticks() {
            claims.extend(self.unconfirmed_ticks()?);
        }
        Ok(distinct(&claims).into_owned())
    }

    fn stop(
        &mut self,
        batch: &[Record],
        start: Time,
        shift: Shift,
        receipts: Receipts,
        spool: &Spool,
    ) -> Result<Option<Ending>, RunError> {
        let Receipts { finished, faults, broken_off } = receipts;
        let mut unfinished = self.log().unfinished(batch)?;
        unfinished.retain(|record| !finished.contains(record));
        let failed_checks: Vec<_> = faults.iter().filter_map(|fault| fault.step.record().cloned()).collect();
        let faults: Vec<_> = shift.fault.into_iter().chain(faults).collect();
        let (outcome, faults) = match broken_off {
            Some(BrokenOff::Interrupted) => (Outcome::Interrupted, Vec::new()),
            Some(BrokenOff::Unavailable(fault)) => (Outcome::EnvironmentError, vec![*fault]),
            None if unfinished.is_empty() => (shift.outcome, Vec::new()),
            None if shift.outcome == Outcome::Done && !faults.is_empty() => (Outcome::Failed, faults),
            None => (shift.outcome, faults),
        };
        let mut blamed = failure::named(&faults, &unfinished);
        if blamed.is_empty() && shift.outcome == Outcome::Done {
            // The worker had all the time that it wanted, so these failed on their own account.
            blamed = failed_checks;
        }
        let failure = Failure::of(faults, spool.path());
        let error = failure.as_ref().and_then(|failure| failure.diagnosis.error.clone());
        // An outage must not push the record's own last failure out of the next prompt.
        let diagnosis = failure.as_ref().filter(|_| outcome.is_fair());

        if outcome == Outcome::Interrupted {
            // Such a stop does not stretch its attempt.
            self.journal.note(Event::now(Kind::Heartbeat));
        }
        let stop = Kind::Stop {
            outcome: Some(outcome),
            blamed: if outcome.is_fair() { blamed } else { Vec::new() },
            diagnosis: diagnosis.map(|failure| Json::of(failure).expect("a failure is valid JSON")),
            cost_usd: shift.cost_usd,
        };
        let finished = batch.len() - unfinished.len();
        let meta = StopMeta {
            notes: shift.notes,
            waited_seconds: (!shift.waited.is_zero()).then(|| seconds(shift.waited)),
            finished_queue: finished >= self.pending && self.is_queue_finished()?,
        };
        // The worker may have logged progress itself.
        if self.log().was_any_reset(batch, start)? {
            self.journal.history.drought.end();
        }
        self.journal.note(event_with(stop, &meta));
        if outcome == Outcome::ProviderError {
            self.announce_wait(shift.resets_at, error.as_deref());
        }
        self.journal.commit()?;
        self.tell(Update::Ended {
            outcome,
            finished,
            took: Time::now().since(start),
            error: error.as_deref(),
        });

        let output = failure.and_then(|failure| failure.output);
        Ok((outcome == Outcome::EnvironmentError)
            .then(|| Ending::BrokenEnvironment { error: error.unwrap_or_default(), output }))
    }

    /// A worker that adds a task for each that it finishes must not start its caps again.
    fn is_queue_finished(&mut self) -> Result<bool, RunError> {
        self.journal.commit()?;
        self.reread_queue()?;
        Ok(self.survey()?.pending == 0)
    }

    /// Logs the wait, which the planner then makes this run, or the next, sit out.
    fn announce_wait(&mut self, resets_at: Option<Time>, reason: Option<&str>) {
        let history = &self.journal.history;
        let stated = resets_at.map(|time| time.since(Time::now())).filter(|wait| !wait.is_zero());
        let first = self.options.backoff;
        let doubled = first.saturating_mul(2_u32.saturating_pow(history.provider_errors - 1));
        let wait = stated.unwrap_or(doubled.min(LONGEST_BACKOFF.max(first)));
        let declined = history.spent.passed_by(wait, &self.options.caps).is_some();
        let kind = Kind::ProviderWait { wait: Wait::For(wait), reason: reason.map(Into::into) };
        self.journal.note(event_with(kind, &WaitMeta { stated: stated.is_some(), declined }));
    }
}
