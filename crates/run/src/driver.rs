//! The loop: reread the queue, plan, make an attempt, and know when to stop.

use std::collections::HashSet;
use std::ops::ControlFlow::{self, Break, Continue};
use std::time::Duration;
use std::{mem, thread};

use unstall_events::{Event, Kind, Outcome, Record, Time, count, distinct};
use unstall_queue::Queue;
use unstall_resizer::{self as resizer, Next, Plan};

use crate::attempt::Purpose;
use crate::backlog::Backlog;
use crate::desk::Desk;
use crate::journal::{Journal, Patient};
use crate::preset::command_line;
use crate::process::{Signals, adopt_orphans};
use crate::prompt::prompt;
use crate::recover::already_running;
use crate::shell::News;
use crate::{Ending, Ledger, Observer, Options, RunError, Summary, Update};

/// How often a waiting run looks at the wall clock, or at what other workers hold.
const POLL: Duration = Duration::from_millis(500);
/// A run that was just killed, or a neighbour that tidies up after it, lets go of the lock within this.
const LOCK_PATIENCE: Duration = Duration::from_secs(1);
/// The notifier hears of a wait this long.
const LONG_WAIT: Duration = Duration::from_mins(5);

/// Drives `queue` until it is finished or the run has to stop.
pub fn run(
    ledger: &dyn Ledger,
    queue: Queue,
    options: &Options,
    observer: &dyn Observer,
) -> Result<Summary, RunError> {
    options.validate(&queue)?;
    let desk = Desk::take(&options.folder, &options.worker, LOCK_PATIENCE)?;
    let desk = desk.ok_or_else(|| already_running(&options.worker))?;
    let signals = adopt_orphans().and_then(|()| Signals::install()).map_err(RunError::Process)?;
    let log = Patient { ledger, signals: &signals, observer };
    let history = log.history_of(&options.worker)?;
    thread::scope(|scope| {
        let mut run = Run {
            options,
            journal: Journal::start(scope, log, options.worker.clone(), history),
            desk,
            pending: queue.entries().len(),
            backlog: Backlog::new(queue),
            unchecked: Vec::new(),
            stuck: None,
            had_last_try: HashSet::new(),
            has_handed_off: false,
            has_worker_run: false,
        };
        run.recover()?;
        let result = run.drive().and_then(|ending| run.close(ending));
        run.notify(&match &result {
            Ok(summary) if summary.ending == Ending::Finished => News::Finished(summary),
            Ok(summary) => News::Halted(summary),
            Err(error) => News::Failed { worker: &options.worker, error: error.to_string() },
        });
        result
    })
}

/// What a run would do first.
#[derive(Debug)]
pub struct Preview {
    pub plan: Plan,
    pub command: Vec<String>,
    /// `None` if there is no work.
    pub prompt: Option<String>,
}

/// Returns the first batch and its prompt. It runs nothing and appends nothing.
pub fn preview(
    ledger: &dyn Ledger,
    queue: &Queue,
    options: &Options,
    observer: &dyn Observer,
) -> Result<Preview, RunError> {
    options.validate(queue)?;
    let signals = Signals::install().map_err(RunError::Process)?;
    let plan = Patient { ledger, signals: &signals, observer }.survey(queue, options)?;
    let prompt = (plan.next == Next::Work).then(|| prompt(options, queue, &plan, false));
    Ok(Preview { plan, command: command_line(options, None, options.caps.cost_usd), prompt })
}

/// A run under way. Its methods are spread over the modules, by topic.
pub struct Run<'a> {
    pub options: &'a Options,
    pub journal: Journal<'a>,
    pub desk: Desk,
    pub backlog: Backlog,
    /// How many records were unfinished at the last plan.
    pub pending: usize,
    /// Records whose worker was cut off. They are checked before they are redone.
    pub unchecked: Vec<Record>,
    /// The records that were stuck at the last plan, once there has been one.
    stuck: Option<HashSet<Record>>,
    had_last_try: HashSet<Record>,
    pub has_handed_off: bool,
    /// The worker's program has been seen to exist.
    pub has_worker_run: bool,
}

/// Whether the loop goes on.
type Turn = Result<ControlFlow<Ending>, RunError>;

fn unless(ending: Option<Ending>) -> Turn {
    Ok(ending.map_or(Continue(()), Break))
}

impl<'a> Run<'a> {
    pub fn log(&self) -> Patient<'a> {
        self.journal.log
    }

    pub fn tell(&self, update: Update<'_>) {
        self.log().observer.update(update);
    }

    pub fn is_interrupted(&self) -> bool {
        self.log().signals.is_interrupted()
    }

    pub fn takes_ticks(&self) -> bool {
        self.options.takes_ticks(&self.backlog.queue)
    }

    fn drive(&mut self) -> Result<Ending, RunError> {
        while !self.is_interrupted() {
            if let Break(ending) = self.turn()? {
                return Ok(ending);
            }
        }
        Ok(Ending::Interrupted)
    }

    fn turn(&mut self) -> Turn {
        self.reread_queue()?;
        if let Some(ending) = self.confirm_claims()? {
            return Ok(Break(ending));
        }
        if let Some(ending) = self.condemn_environment()? {
            return Ok(Break(ending));
        }
        let cap = self.journal.history.spent.reached(&self.options.caps);
        let plan = if cap.is_some() { self.survey()? } else { self.plan()? };
        self.report(&plan)?;
        match (plan.next, cap) {
            (Next::Finished | Next::NeedsPerson, _) if !self.backlog.new_ticks.is_empty() => {
                self.await_others()
            }
            (Next::Finished, _) => self.finish(),
            (Next::NeedsPerson, Some(_)) => Ok(Break(Ending::NeedsPerson)),
            (Next::NeedsPerson, None) => self.give_last_try(&plan),
            (_, Some(cap)) => Ok(Break(Ending::Cap { cap })),
            (Next::Wait, None) => match plan.not_before {
                Some(until) => self.await_provider(until),
                None => self.await_others(),
            },
            (Next::Work, None) => self.work(&plan),
        }
    }

    fn work(&mut self, plan: &Plan) -> Turn {
        if !plan.ready.is_empty() {
            return unless(self.verify_written(&plan.ready)?);
        }
        if self.options.skip_passing {
            let untried =
                self.log().filter(&plan.selected, |_, state| state.is_none_or(|state| !state.is_refuted))?;
            let passing = self.passing_already(&untried, true)?;
            if !passing.is_empty() {
                self.note_each(&passing, |records| Kind::Receipt { records, ok: true });
                self.journal.commit()?;
                self.tell(Update::Note(format!(
                    "skipped {} whose check passes",
                    count(passing.len(), "record")
                )));
                return Ok(Continue(()));
            }
        } else if !self.has_handed_off
            && !self.takes_ticks()
            && plan.pending == self.backlog.queue.entries().len()
        {
            self.insist_on_a_failing_check(&plan.selected)?;
        }
        if self.is_interrupted() {
            return Ok(Break(Ending::Interrupted));
        }
        unless(self.attempt(plan, Purpose::Work)?)
    }

    fn insist_on_a_failing_check(&mut self, batch: &[Record]) -> Result<(), RunError> {
        if self.passing_already(batch, false)?.len() < batch.len() {
            return Ok(());
        }
        Err(RunError::Refused {
            message: "the check passes on the first batch before any work: \
                      it proves nothing, or the work is done already"
                .into(),
            hint: "make it fail while UNSTALL_RECORD is unfinished, or give `--skip-passing` to count such records",
        })
    }

    /// Verifies the work that no attempt has: new ticks, and the batch of a worker that was cut off.
    fn confirm_claims(&mut self) -> Result<Option<Ending>, RunError> {
        let mut unchecked = mem::take(&mut self.unchecked);
        unchecked.retain(|record| self.backlog.queue.get(record).is_some());
        let mut claims = self.unconfirmed_ticks()?;
        claims.extend(self.log().free_and_unfinished(&unchecked, &self.options.worker)?);
        let claims = distinct(&claims);
        if claims.is_empty() {
            return Ok(None);
        }
        let receipts = self.spooled(|run, spool| run.verify(&claims, spool))?;
        self.journal.commit()?;
        let (checked, passed) = (count(claims.len(), "record"), receipts.finished.len());
        let error = receipts.faults.first().map(|fault| format!("; {}: {}", fault.step, fault.error()));
        let error = error.unwrap_or_default();
        self.tell(Update::Note(format!(
            "checked {checked} that may have been done: {passed} finished{error}"
        )));
        Ok(receipts.broken_off.map(Into::into))
    }

    /// Builds and checks records that are ready, with no worker.
    fn verify_written(&mut self, ready: &[Record]) -> Result<Option<Ending>, RunError> {
        let policy = self.log().ledger.policy();
        let mut decision = self.log().ask(|projection| resizer::decide(projection, ready, policy))?;
        decision.reason = "This work is written, and goes straight to its build.".into();
        self.attempt(&decision, Purpose::Verify)
    }

    fn give_last_try(&mut self, plan: &Plan) -> Turn {
        let Some(record) = plan.stuck.iter().find(|record| !self.had_last_try.contains(*record)) else {
            return Ok(Break(Ending::NeedsPerson));
        };
        if let Some(until) = self.log().waits_until(&self.options.worker)? {
            return self.await_provider(until);
        }
        self.relieve_departed()?;
        let Some(decision) = self.claim_last_try(record)? else {
            self.had_last_try.insert(record.clone());
            return Ok(Continue(()));
        };
        let ending = self.attempt(&decision, Purpose::LastTry)?;
        if self.journal.history.last.as_ref().and_then(|last| last.outcome).is_some_and(Outcome::is_fair) {
            self.had_last_try.insert(record.clone());
        }
        unless(ending)
    }

    fn await_provider(&mut self, until: Time) -> Turn {
        let (history, left) = (&self.journal.history, until.since(Time::now()));
        let uncounted = if history.declined_wait { left } else { Duration::ZERO };
        if let Some(cap) = history.spent.passed_by(uncounted, &self.options.caps) {
            return Ok(Break(Ending::Cap { cap }));
        }
        self.tell(Update::Waiting { until });
        if left >= LONG_WAIT {
            self.notify(&News::Waiting { worker: &self.options.worker, until });
        }
        // A reset time is on the wall clock, which runs on while the machine sleeps.
        while Time::now() < until && !self.is_interrupted() {
            self.log().signals.pause(until.since(Time::now()).min(POLL)).map_err(RunError::Process)?;
        }
        Ok(Continue(()))
    }

    fn await_others(&mut self) -> Turn {
        if !self.relieve_departed()? {
            self.tell(Update::Phase("Waiting for other workers"));
            self.log().signals.pause(POLL).map_err(RunError::Process)?;
        }
        Ok(Continue(()))
    }

    fn finish(&mut self) -> Turn {
        if let Some((path, cause)) = self.options.queue_file.clone().zip(self.backlog.trouble.take()) {
            return Err(RunError::Queue { path, cause });
        }
        let vanished = self.log().unfinished(&self.backlog.vanished)?;
        Ok(Break(if vanished.is_empty() { Ending::Finished } else { Ending::NeedsPerson }))
    }

    /// Tells of the queue's count, and of records that have become stuck since the last plan.
    fn report(&mut self, plan: &Plan) -> Result<(), RunError> {
        let total = self.backlog.queue.entries().len();
        self.pending = plan.pending;
        self.tell(Update::Count { finished: total - plan.pending, total });
        let Some(known) = self.stuck.replace(plan.stuck.iter().cloned().collect()) else { return Ok(()) };
        for record in plan.stuck.iter().filter(|record| !known.contains(*record)) {
            let stuck = self.log().set_aside(record)?;
            self.tell(Update::SetAside(&stuck));
            self.notify(&News::SetAside { worker: &self.options.worker, stuck: &stuck });
        }
        Ok(())
    }

    fn close(&mut self, ending: Ending) -> Result<Summary, RunError> {
        let (log, worker) = (self.log(), &self.options.worker);
        let is_early = !matches!(ending, Ending::Finished | Ending::NeedsPerson);
        // Runs on this machine can see that this one is over, and others cannot.
        if self.options.log_is_remote && is_early && log.holds_records(worker)? {
            self.journal.note(Event::now(Kind::stop(Outcome::Interrupted)));
        }
        self.journal.commit()?;
        let (plan, spent) = (self.survey()?, self.journal.history.spent);
        let total = self.backlog.queue.entries().len();
        Ok(Summary {
            exit_code: ending.exit_code(),
            ending,
            worker: worker.clone(),
            finished: total - plan.pending,
            total,
            stuck: plan.stuck.iter().map(|record| log.set_aside(record)).collect::<Result<_, _>>()?,
            vanished: log.unfinished(&self.backlog.vanished)?,
            attempts: spent.attempts,
            cost_usd: spent.cost_usd,
            duration: spent.duration,
            waited: spent.waited,
        })
    }
}
