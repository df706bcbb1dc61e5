//! Asks `next` for each idle job, starts what it says, and logs what comes back.

use std::collections::HashSet;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};
use std::{mem, process};

use unstall_events::{Ending, Event, Kind, Outcome, Record, Worker};
use unstall_process::StayAwake;
use unstall_projector::{Draft, ProjectorError};
use unstall_resizer::{Rules, Step, Turn, Verify, Work};
use unstall_store::Store;

use crate::attempt::{Attempt, Attempted};
use crate::context::Context;
use crate::ending::End;
use crate::error::{Result, RunError};
use crate::handoff::hand_off;
use crate::lander::{self, Answer, Request, TreeCheck};
use crate::link::{Entries, Link};
use crate::news::Observer;
use crate::notify::{News, notify_refusal};
use crate::options::{Options, QueueSource};
use crate::outbox::{Outbox, SEND_DELAY};
use crate::pieces::{Known, Submission};
use crate::progress::Progress;
use crate::recover::{HEARTBEAT, has_work_in_checkout, relieve};
use crate::summary::Summary;
use crate::symptoms::Symptoms;
use crate::verdicts::stop;
use crate::{orders, taken_back};

/// How often an idle job asks again, when nothing has happened here.
const POLL: Duration = Duration::from_millis(250);

/// Drives a queue until it is finished or the run has to stop.
pub fn run(
    store: &Store,
    source: QueueSource,
    options: &Options,
    observer: &dyn Observer,
) -> Result<Summary> {
    let mut context = Context::open(store, source, options, observer)
        .inspect_err(|error| notify_refusal(store, options, error))?;
    let _awake = StayAwake::begin();
    let mut night = || {
        // A killed run's worker may still be writing in its worktree.
        let recovery = relieve(&context, true)?;
        context.renew_worktrees()?;
        let summary = thread::scope(|scope| Dispatcher::start(scope, &context).dispatch(recovery))?;
        if summary.ending == Some(Ending::Finished) {
            context.remove_worktrees()?;
        }
        Ok::<_, RunError>(summary)
    };
    let result = night();
    if let Err(error) = context.prune() {
        tracing::debug!(%error, "nothing was pruned");
    }
    context.notify(&match &result {
        Ok(summary) if summary.ending == Some(Ending::Finished) => News::Finished(summary),
        Ok(summary) => News::Halted(summary),
        Err(error) => News::Failed { worker: &options.worker, error: error.to_string() },
    });
    result
}

/// Starts a task. The dispatcher would wait for ever for one that panics, so that ends the run as a crash does.
fn spawn<'scope>(scope: &'scope Scope<'scope, '_>, task: impl FnOnce() + Send + 'scope) {
    scope.spawn(|| panic::catch_unwind(AssertUnwindSafe(task)).unwrap_or_else(|_| process::abort()));
}

/// What a task says to the dispatcher.
enum Message {
    Log(Entries),
    Attempted(usize, Result<Box<Attempted>>),
    Answered(Answer),
}

#[derive(Clone, Copy, PartialEq)]
enum Activity {
    Idle,
    InAttempt,
    /// The lander has its work, which is part of no attempt. No other job starts meanwhile.
    Verifying,
}

struct Dispatcher<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    context: &'env Context<'env>,
    jobs: Vec<(Worker, Activity)>,
    sender: Sender<Message>,
    messages: Receiver<Message>,
    lander: Sender<Request>,
    outbox: Outbox<'env>,
    symptoms: Symptoms,
    progress: Progress,
    end: End,
    /// The records that `--skip-passing` has found to fail.
    failing: HashSet<Record>,
    has_handed_off: bool,
}

impl<'scope, 'env> Dispatcher<'scope, 'env> {
    fn start(scope: &'scope Scope<'scope, 'env>, context: &'env Context<'env>) -> Self {
        let ((sender, messages), (lander, requests)) = (mpsc::channel(), mpsc::channel());
        let answers = sender.clone();
        spawn(scope, move || {
            lander::serve(context, &requests, |answer| drop(answers.send(Message::Answered(answer))))
        });
        let names = &context.rules.run.as_ref().expect("these are a run's rules").jobs;
        Self {
            scope,
            context,
            jobs: names.iter().map(|name| (name.clone(), Activity::Idle)).collect(),
            sender,
            messages,
            lander,
            outbox: Outbox::new(context),
            symptoms: Symptoms::default(),
            progress: Progress::default(),
            end: End::default(),
            failing: HashSet::new(),
            has_handed_off: false,
        }
    }

    fn link(&self, job: usize) -> Link {
        let (sender, (worker, activity)) = (self.sender.clone(), &self.jobs[job]);
        let send = Arc::new(move |entries| drop(sender.send(Message::Log(entries))));
        Link { worker: worker.clone(), is_in_attempt: *activity == Activity::InAttempt, send }
    }

    fn is_idle(&self) -> bool {
        self.jobs.iter().all(|(_, activity)| *activity == Activity::Idle)
    }

    fn dispatch(mut self, recovery: Vec<Event>) -> Result<Summary> {
        let context = self.context;
        context.introduce(context.ask(has_work_in_checkout)?)?;
        self.outbox.extend(recovery);
        self.outbox.push(context.start()?);
        if let Some(retry) = taken_back::retry(context)? {
            self.outbox.push(retry);
        }

        let (mut asked, mut beaten) = (None::<Instant>, Instant::now());
        loop {
            if context.shell.interrupt.is_raised() {
                self.fail(RunError::Interrupted);
            }
            if self.end.reason.is_none() && asked.is_none_or(|asked| asked.elapsed() >= POLL) {
                context.folder.pulse();
                self.assign().unwrap_or_else(|error| self.fail(error));
                asked = Some(Instant::now());
            }
            if self.end.reason.is_some() && self.is_idle() {
                return self.end.close(context, self.outbox);
            }
            if beaten.elapsed() >= HEARTBEAT {
                let busy = self.jobs.iter().filter(|(_, activity)| *activity == Activity::InAttempt);
                self.outbox.extend(busy.map(|(name, _)| Event::now(Kind::Heartbeat).by(name.clone())));
                beaten = Instant::now();
            }
            let result = match self.messages.recv_timeout(SEND_DELAY) {
                Ok(message) => {
                    asked.take_if(|_| !matches!(message, Message::Log(_)));
                    self.receive(message)
                }
                Err(_) => self.outbox.flush(),
            };
            result.unwrap_or_else(|error| self.fail(error));
        }
    }

    /// Ends every task. The first error is the run's.
    fn fail(&mut self, error: RunError) {
        // The store gives up on a lock or a server only after a second, so the last events still get their chance.
        let is_signalled = self.context.shell.interrupt.flag().swap(true, Ordering::Relaxed);
        self.end.reason.get_or_insert(Err(if is_signalled { RunError::Interrupted } else { error }));
    }

    fn receive(&mut self, message: Message) -> Result<()> {
        match message {
            Message::Log(Entries { events, durable }) => {
                self.outbox.extend(events);
                if durable.is_some() || self.outbox.is_due() {
                    self.outbox.flush()?;
                }
                if let Some(durable) = durable {
                    _ = durable.send(());
                }
                Ok(())
            }
            Message::Attempted(job, attempted) => {
                let link = self.link(job);
                self.jobs[job].1 = Activity::Idle;
                let handed = attempted.and_then(|attempted| self.hand_to_lander(job, link, *attempted));
                handed.inspect_err(|_| self.end.has_lost_attempt = true)
            }
            Message::Answered(Answer { jobs, events, unclaimed, error }) => {
                jobs.into_iter().for_each(|job| self.jobs[job].1 = Activity::Idle);
                self.symptoms.note(&events);
                let cleared = self.context.backlog().clear_parked(&events, &unclaimed);
                self.outbox.extend(events);
                cleared?;
                if let Some(tracker) = &mut self.context.backlog().tracker {
                    tracker.is_stale = true;
                }
                error.map_or(Ok(()), Err)
            }
        }
    }

    fn hand_to_lander(&mut self, job: usize, mut link: Link, mut attempted: Attempted) -> Result<()> {
        let (context, outcome) = (self.context, self.symptoms.diagnose(self.context.options, &mut attempted));
        // These stops charge the time since the last event to the provider or to silence, so checks come after.
        if !outcome.is_fair() || outcome == Outcome::Idle {
            let output = attempted.output.as_ref().expect("the lander has not had it").path();
            self.outbox.extend(stop(&link, &attempted.report, Vec::new(), Vec::new(), output));
            link.is_in_attempt = false;
        }
        self.outbox.flush()?;
        if !outcome.is_fair() {
            context.finish(attempted.output.expect("the lander has not had it"));
            return Ok(());
        }
        self.submit(job, link, Some(attempted))
    }

    /// Asks the lander to judge an attempt's claims or, with no attempt, those that the job has open.
    fn submit(&mut self, job: usize, link: Link, attempt: Option<Attempted>) -> Result<()> {
        let context = self.context;
        let known = context.ask(|projection| Known::of(projection, &context.options.worker, &link.worker))?;
        if attempt.as_ref().is_none_or(|attempt| attempt.goes_on) {
            context.backlog().queue.doubt_steps(&known.batch);
        }
        let activity = if link.is_in_attempt { Activity::InAttempt } else { Activity::Verifying };
        self.request(job, activity, Request::Land(Submission { job, link, attempt, known }.into()));
        Ok(())
    }

    fn request(&mut self, job: usize, activity: Activity, request: Request) {
        self.jobs[job].1 = activity;
        self.lander.send(request).expect("the lander outlives the dispatcher");
    }

    /// Gives each idle job its next step. That may be to end the run.
    fn assign(&mut self) -> Result<()> {
        let context = self.context;
        for job in 0..self.jobs.len() {
            if self.jobs[job].1 != Activity::Idle
                || self.jobs.iter().any(|(_, it)| *it == Activity::Verifying)
            {
                continue;
            }
            let (turn, attempt) = self.next_for(job)?;
            let (link, is_last) = (self.link(job), job == 0 && self.is_idle());
            let tree = match &turn.step {
                Step::Work(work) => match attempt {
                    Some(attempt) => {
                        self.begin(attempt);
                        continue;
                    }
                    None => TreeCheck::Untried(
                        work.decision
                            .selected
                            .iter()
                            .filter(|it| self.failing.insert((*it).clone()))
                            .cloned()
                            .collect(),
                    ),
                },
                Step::Verify(Verify::Claims) => {
                    self.submit(job, link, None)?;
                    continue;
                }
                Step::Verify(Verify::Start(batch)) => {
                    TreeCheck::Start(batch.clone(), self.progress.has_finished_nothing())
                }
                Step::Verify(Verify::End(records)) if is_last => {
                    TreeCheck::End(context.ask(|projection| {
                        let landed = |record: &Record| {
                            Ok((
                                record.clone(),
                                projection.record_named(record)?.and_then(|it| it.task().landed.clone()),
                            ))
                        };
                        records.iter().map(landed).collect()
                    })?)
                }
                Step::Wait { until: None, .. } if is_last => {
                    self.outbox.extend(relieve(context, false)?);
                    continue;
                }
                Step::Halt { halt, .. } if is_last && !self.has_open_work()? => {
                    if self.end.allows(context, halt.ending)? {
                        self.outbox.extend(turn.retry().map(|retry| link.event(retry)));
                        self.end.reason = Some(Ok(halt.clone()));
                    }
                    break;
                }
                _ => continue,
            };
            self.request(job, Activity::Verifying, Request::Check { job, link, tree });
        }
        Ok(())
    }

    /// Says whether a further job has claims that it has yet to be told to verify.
    fn has_open_work(&self) -> Result<bool> {
        self.context.ask(|projection| {
            let mut is_open = false;
            for (name, _) in &self.jobs[1..] {
                let job = projection.job_of(name)?;
                is_open |= job.is_some_and(|job| job.open.is_unjudged());
            }
            Ok(is_open)
        })
    }

    /// Asks `next` for `job`, on the queue as it is now, and makes the queue show the ticks that it should.
    fn next_for(&mut self, job: usize) -> Result<(Turn, Option<Attempt>)> {
        let context = self.context;
        self.outbox.flush()?;
        let mut backlog = context.backlog();
        let rules = Rules { worker: self.jobs[job].0.clone(), ..context.rules.clone() };
        let mut is_new = backlog.reread(&context.shell, context.observer);
        if backlog.tracker.is_some() {
            let owed = context.ask(|projection| backlog.owed_ticks(projection, &rules))?;
            self.outbox.tick(&mut backlog, owed)?;
            self.outbox.flush()?;
            // It may now list what waited for an issue that has been closed.
            is_new |= backlog.reread(&context.shell, context.observer);
        }
        if is_new {
            drop(backlog);
            let start = context.start()?;
            backlog = context.backlog();
            if backlog.tracker.is_none() {
                self.outbox.push(start);
            }
        }
        self.outbox.extend(context.ask(|projection| orders::renewed(projection, &backlog))?);
        self.outbox.flush()?;
        let entries = backlog.entries();
        let (mut turn, attempt) = context.with_store(|store| {
            store.next(&entries, &rules, |draft, mut turn| {
                let attempt = match &turn.step {
                    Step::Work(work) if !self.is_untried(draft, work)? => Some(hand_off(
                        context,
                        draft,
                        &backlog,
                        (job, self.link(job)),
                        !self.has_handed_off,
                        work,
                        &mut turn.events,
                    )?),
                    _ => None,
                };
                Ok((turn, attempt))
            })
        })?;
        drop(entries);
        if let Some(attempt) = &attempt {
            backlog.note_handoff(&attempt.work.decision.selected);
        }
        tracing::debug!(job, step = ?turn.step, "asked");
        self.outbox.tick(&mut backlog, mem::take(&mut turn.ticks))?;
        self.progress.tell(context, &backlog, &turn)?;
        Ok((turn, attempt))
    }

    /// Says whether `--skip-passing` has yet to look at some of a batch.
    fn is_untried(&self, draft: &Draft<'_>, work: &Work) -> Result<bool, ProjectorError> {
        let mut is_untried = false;
        for record in work
            .decision
            .selected
            .iter()
            .filter(|it| self.context.options.skip_passing && !self.failing.contains(*it))
        {
            is_untried |= draft.projection().record_named(record)?.is_none_or(|state| state.times_tried == 0);
        }
        Ok(is_untried)
    }

    fn begin(&mut self, attempt: Attempt) {
        let (context, sender, job) = (self.context, self.sender.clone(), attempt.job);
        (self.jobs[job].1, self.has_handed_off) = (Activity::InAttempt, true);
        spawn(self.scope, move || {
            drop(sender.send(Message::Attempted(job, attempt.make(context).map(Box::new))))
        });
    }
}
