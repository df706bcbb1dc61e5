//! Asks `next` for each idle job, starts what it says, and logs what comes back.

use std::collections::HashSet;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};
use std::{mem, process};

use unstall_events::{Ending, Event, Halt, Kind, MAX_RECORDS, Outcome, Record, Tick, Time, Worker};
use unstall_process::StayAwake;
use unstall_projector::{Draft, ProjectorError};
use unstall_resizer::{Count, Rules, Step, Turn, Verify, Work};
use unstall_store::Store;

use crate::attempt::{Attempt, Attempted};
use crate::backlog::Backlog;
use crate::context::Context;
use crate::error::{Result, RunError};
use crate::handoff::hand_off;
use crate::lander::{self, Answer, Request, Tree};
use crate::link::{Entries, Link};
use crate::news::{Observer, Update, spoken};
use crate::notify::{LONG_WAIT, News};
use crate::options::{Options, QueueSource};
use crate::pieces::{Known, Submission};
use crate::recover::{HEARTBEAT, has_work_in_checkout, relieve};
use crate::summary::{Summary, Unfinished};
use crate::symptoms::Symptoms;
use crate::verdicts::stop;

/// Events wait this long for company, so that a quick attempt needs few syncs.
const SEND_DELAY: Duration = Duration::from_millis(20);
/// How often an idle job asks again, when nothing has happened here.
const POLL: Duration = Duration::from_millis(250);
/// A tracker gets so many more tries at its ticks, or at its list, before the run gives up on it.
const LAST_TRACKER_TRIES: usize = 3;

/// Drives a queue until it is finished or the run has to stop.
pub fn run(
    store: &Store,
    source: QueueSource,
    options: &Options,
    observer: &dyn Observer,
) -> Result<Summary> {
    let mut context = Context::open(store, source, options, observer)?;
    let _awake = StayAwake::begin();
    let result = thread::scope(|scope| Dispatcher::start(scope, &context).dispatch());
    let result = result.and_then(|summary| {
        if let Some(sites) = context.sites.as_mut().filter(|_| summary.ending == Some(Ending::Finished)) {
            sites.remove_worktrees()?;
        }
        Ok(summary)
    });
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
    /// Events that are not in the log yet.
    unsent: Vec<Event>,
    symptoms: Symptoms,
    /// Why the run must end, once its tasks have.
    error: Option<RunError>,
    /// Where the queue stood at the last step.
    count: Option<Count>,
    /// The records that `--skip-passing` has found to fail.
    failing: HashSet<Record>,
    has_handed_off: bool,
    /// An attempt ended in an error, and may have made claims that were never logged.
    has_lost_attempt: bool,
    tracker_tries: usize,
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
            unsent: Vec::new(),
            symptoms: Symptoms::default(),
            error: None,
            count: None,
            failing: HashSet::new(),
            has_handed_off: false,
            has_lost_attempt: false,
            tracker_tries: 0,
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

    fn dispatch(mut self) -> Result<Summary> {
        let context = self.context;
        let recovery = relieve(context, true)?;
        context.introduce(context.ask(has_work_in_checkout)?)?;
        self.unsent.extend(recovery.into_iter().chain([self.link(0).event(context.start()?)]));

        let (mut asked, mut beaten) = (None::<Instant>, Instant::now());
        let closing = loop {
            if context.shell.interrupt.is_raised() {
                self.fail(RunError::Interrupted);
            }
            if self.error.is_none() && asked.is_none_or(|asked| asked.elapsed() >= POLL) {
                match self.assign() {
                    Ok(Some(closing)) => break closing,
                    Ok(None) => asked = Some(Instant::now()),
                    Err(error) => self.fail(error),
                }
            }
            if self.error.is_some() && self.is_idle() {
                break Vec::new();
            }
            if beaten.elapsed() >= HEARTBEAT {
                let busy = self.jobs.iter().filter(|(_, activity)| *activity == Activity::InAttempt);
                self.unsent.extend(busy.map(|(name, _)| Event::now(Kind::Heartbeat).by(name.clone())));
                beaten = Instant::now();
            }
            let result = match self.messages.recv_timeout(SEND_DELAY) {
                Ok(message) => {
                    asked.take_if(|_| !matches!(message, Message::Log(_)));
                    self.receive(message)
                }
                Err(_) => self.flush(),
            };
            result.unwrap_or_else(|error| self.fail(error));
        };
        self.close(closing)
    }

    /// Ends every task. The first error is the run's.
    fn fail(&mut self, error: RunError) {
        // The store gives up on a lock or a server only after a second, so the last events still get their chance.
        let is_signalled = self.context.shell.interrupt.flag().swap(true, Ordering::Relaxed);
        self.error.get_or_insert(if is_signalled { RunError::Interrupted } else { error });
    }

    /// Returns once every event so far is durable.
    fn flush(&mut self) -> Result<()> {
        for event in &mut self.unsent {
            event.id.get_or_insert_with(unstall_events::Uuid::new_v4);
            event.mask(&self.context.options.secrets);
        }
        // After a failure they go out again with the next, so that no `stop` is logged without its claims.
        self.context.with_store(|store| store.append(self.unsent.iter().cloned()))?;
        self.unsent.drain(..).for_each(|event| self.context.observer.update(Update::Event(&event)));
        Ok(())
    }

    fn receive(&mut self, message: Message) -> Result<()> {
        match message {
            Message::Log(Entries { events, durable }) => {
                self.unsent.extend(events);
                let is_due =
                    self.unsent.first().is_some_and(|first| Time::now().since(first.at) >= SEND_DELAY);
                if durable.is_some() || is_due {
                    self.flush()?;
                }
                durable.into_iter().for_each(|durable| _ = durable.send(()));
                Ok(())
            }
            Message::Attempted(job, attempted) => {
                let link = self.link(job);
                self.jobs[job].1 = Activity::Idle;
                let handed = attempted.and_then(|attempted| self.hand_to_lander(job, link, *attempted));
                handed.inspect_err(|_| self.has_lost_attempt = true)
            }
            Message::Answered(Answer { jobs, events, error }) => {
                jobs.into_iter().for_each(|job| self.jobs[job].1 = Activity::Idle);
                self.symptoms.note(&events);
                let cleared = self.context.backlog().clear_parked(&events);
                self.unsent.extend(events);
                cleared?;
                self.context.backlog().tracker.iter_mut().for_each(|tracker| tracker.is_stale = true);
                error.map_or(Ok(()), Err)
            }
        }
    }

    fn hand_to_lander(&mut self, job: usize, mut link: Link, mut attempted: Attempted) -> Result<()> {
        let (context, outcome) = (self.context, self.symptoms.diagnose(self.context.options, &mut attempted));
        // These stops charge the time since the last event to the provider or to silence, so checks come after.
        if !outcome.is_fair() || outcome == Outcome::Idle {
            let output = attempted.output.as_ref().expect("the lander has not had it").path();
            self.unsent.extend(stop(&link, &attempted.report, Vec::new(), Vec::new(), output));
            link.is_in_attempt = false;
        }
        self.flush()?;
        if !outcome.is_fair() {
            attempted.output.into_iter().for_each(|output| context.finish(output));
            return Ok(());
        }
        self.submit(job, link, Some(attempted))
    }

    /// Asks the lander to judge an attempt's claims or, with no attempt, those that the job has open.
    fn submit(&mut self, job: usize, link: Link, attempt: Option<Attempted>) -> Result<()> {
        let context = self.context;
        let known = context.ask(|projection| Known::of(projection, &context.options.worker, &link.worker))?;
        let activity = if link.is_in_attempt { Activity::InAttempt } else { Activity::Verifying };
        self.request(job, activity, Request::Land(Submission { job, link, attempt, known }.into()));
        Ok(())
    }

    fn request(&mut self, job: usize, activity: Activity, request: Request) {
        self.jobs[job].1 = activity;
        self.lander.send(request).expect("the lander outlives the dispatcher");
    }

    /// Gives each idle job its next step. Returns the events that end the run, if that is the step.
    fn assign(&mut self) -> Result<Option<Vec<Event>>> {
        let context = self.context;
        for job in 0..self.jobs.len() {
            if self.jobs[job].1 != Activity::Idle
                || self.jobs.iter().any(|(_, it)| *it == Activity::Verifying)
            {
                continue;
            }
            let (turn, attempt) = self.ask(job)?;
            let (link, is_last) = (self.link(job), job == 0 && self.is_idle());
            let tree = match &turn.step {
                Step::Work(work) => match attempt {
                    Some(attempt) => {
                        self.begin(attempt);
                        continue;
                    }
                    None => Tree::Untried(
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
                    Tree::Start(batch.clone(), self.count.as_ref().is_some_and(|it| it.finished == 0))
                }
                Step::Verify(Verify::End(records)) if is_last => Tree::End(context.ask(|projection| {
                    let landed = |record: &Record| {
                        Ok((
                            record.clone(),
                            projection.record_named(record)?.and_then(|it| it.task().landed.clone()),
                        ))
                    };
                    records.iter().map(landed).collect()
                })?),
                Step::Wait { until: None, .. } if is_last => {
                    self.unsent.extend(relieve(context, false)?);
                    continue;
                }
                Step::Halt { halt, .. } if is_last && !self.has_open_work()? => {
                    return self
                        .may_end(halt.ending)
                        .map(|may| may.then(|| turn.closing_events(&link.worker, Time::now())));
                }
                _ => continue,
            };
            self.request(job, Activity::Verifying, Request::Check { job, link, tree });
        }
        Ok(None)
    }

    /// Says whether a further job has claims that it has yet to be told to verify.
    fn has_open_work(&self) -> Result<bool> {
        self.context.ask(|projection| {
            let mut is_open = false;
            for (name, _) in &self.jobs[1..] {
                let job = projection.worker_named(name)?.and_then(|worker| worker.job.as_ref());
                is_open |= job.is_some_and(|job| !job.open.is_empty() && job.open.waiting_by.is_none());
            }
            Ok(is_open)
        })
    }

    /// Asks `next` for `job`, on the queue as it is now, and makes the queue show the ticks that it should.
    fn ask(&mut self, job: usize) -> Result<(Turn, Option<Attempt>)> {
        let context = self.context;
        self.flush()?;
        let mut backlog = context.backlog();
        let rules = Rules { worker: self.jobs[job].0.clone(), ..context.rules.clone() };
        if backlog.tracker.is_some() {
            // A tracker stops listing what is closed and may list what waited for it, so its ticks come first.
            let owed = context.ask(|projection| backlog.owed_ticks(projection, &rules))?;
            self.tick(&mut backlog, owed)?;
            self.flush()?;
        }
        if backlog.reread(&context.shell, context.observer) {
            drop(backlog);
            let start = context.start()?;
            backlog = context.backlog();
            self.unsent.extend(backlog.tracker.is_none().then(|| self.link(0).event(start)));
        }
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
        tracing::debug!(job, step = ?turn.step, "asked");
        self.tick(&mut backlog, mem::take(&mut turn.ticks))?;
        self.tell(&backlog, &turn)?;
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

    fn tick(&mut self, backlog: &mut Backlog, ticks: Vec<(Record, bool)>) -> Result<()> {
        if ticks.is_empty() {
            return Ok(());
        }
        let context = self.context;
        let shown = backlog.set_ticks(ticks, context.options, &context.shell, context.observer)?;
        for ticked in [true, false] {
            let records: Vec<_> =
                shown.iter().filter(|(_, is)| *is == ticked).map(|(record, _)| record.clone()).collect();
            let link = self.link(0);
            self.unsent.extend(
                records
                    .chunks(MAX_RECORDS)
                    .map(|records| link.event(Tick { records: records.into(), ticked })),
            );
        }
        Ok(())
    }

    /// Tells of a turn, and of records that have become stuck since the last.
    fn tell(&mut self, backlog: &Backlog, turn: &Turn) -> Result<()> {
        let (context, worker) = (self.context, &self.context.options.worker);
        let is_first = self.count.is_none();
        if let Some(count) = &turn.count {
            let known =
                self.count.replace(count.clone()).map(|earlier| HashSet::<_>::from_iter(earlier.stuck));
            for record in
                count.stuck.iter().filter(|record| known.as_ref().is_some_and(|it| !it.contains(*record)))
            {
                let stuck = context.ask(|projection| Unfinished::of(projection, &backlog.queue, record))?;
                context.observer.update(Update::Stuck { title: &stuck.title, error: stuck.error.as_deref() });
                context.notify(&News::SetAside { worker, stuck: &stuck });
            }
            context.observer.update(Update::Count(count));
        }
        if let Step::Work(work) = &turn.step {
            context.observer.update(Update::Decided(&work.decision));
        }
        turn.events.iter().for_each(|event| context.observer.update(Update::Event(event)));
        let is_logged = turn.events.iter().any(|event| matches!(event.kind, Kind::ProviderWait { .. }));
        if let Step::Wait { until: Some(until), .. } = turn.step
            && (is_logged || is_first)
        {
            let left = until.since(Time::now());
            if !is_logged {
                context.note(format!("the provider's wait goes on for {}", spoken(left)));
            }
            if left >= LONG_WAIT {
                context.notify(&News::Waiting { worker, until });
            }
        }
        Ok(())
    }

    fn begin(&mut self, attempt: Attempt) {
        let (context, sender, job) = (self.context, self.sender.clone(), attempt.job);
        (self.jobs[job].1, self.has_handed_off) = (Activity::InAttempt, true);
        spawn(self.scope, move || {
            drop(sender.send(Message::Attempted(job, attempt.make(context).map(Box::new))))
        });
    }

    /// Says whether the run may end so now. It may not say "finished" of a queue that it cannot read or tick.
    fn may_end(&mut self, ending: Ending) -> Result<bool> {
        let mut backlog = self.context.backlog();
        let failed_tick = backlog
            .tracker
            .as_ref()
            .and_then(|it| it.failed_ticks.values().next())
            .map(|(_, error)| error.clone());
        if !matches!(ending, Ending::Finished | Ending::NeedsPerson)
            || backlog.trouble.is_none() && failed_tick.is_none()
        {
            return Ok(backlog.tracker.as_ref().is_none_or(|tracker| !tracker.is_stale));
        }
        if let Some(tracker) = backlog.tracker.as_mut().filter(|_| self.tracker_tries < LAST_TRACKER_TRIES) {
            (tracker.is_stale, self.tracker_tries) = (true, self.tracker_tries + 1);
            tracker.failed_ticks.clear();
            return Ok(false);
        }
        Err(match (backlog.trouble.take(), failed_tick) {
            (Some(trouble), _) if backlog.tracker.is_none() => trouble,
            (trouble, failed_tick) => RunError::Broken {
                error: failed_tick.or(trouble.map(|it| it.to_string())).unwrap_or_default(),
                output: None,
            },
        })
    }

    /// Logs the end, leaves no tick that was not judged, and returns the summary.
    fn close(mut self, mut closing: Vec<Event>) -> Result<Summary> {
        let (context, link) = (self.context, self.link(0));
        // If this fails too, the attempt stays open and the next run picks up after it.
        if self.has_lost_attempt && self.flush().is_ok() {
            self.unsent.extend(relieve(context, true).unwrap_or_default());
        }
        let (halt, error) = match self.error.take() {
            None if context.backlog().vanished.is_empty() => (None, None),
            None => {
                let is_finished = |event: &mut Event| event.kind == Halt::from(Ending::Finished).into();
                (closing.pop_if(is_finished).map(|_| Ending::NeedsPerson.into()), None)
            }
            Some(RunError::Interrupted) => (Some(Ending::Interrupted.into()), None),
            Some(RunError::Broken { error, output }) => {
                let output = output.map(|path| path.to_string_lossy().into());
                (Some(Halt { error: Some(error), output, ..Ending::BrokenEnvironment.into() }), None)
            }
            Some(error) => {
                (Some(Halt { error: Some(error.to_string()), ..Ending::Failed.into() }), Some(error))
            }
        };
        self.unsent.extend(closing.into_iter().chain(halt.map(|halt: Halt| link.event(halt))));
        let summary = self.flush().and_then(|()| {
            let mut backlog = context.backlog();
            let summary =
                context.ask(|it| Summary::of(it, &backlog.queue, &backlog.entries(), &context.rules))?;
            if backlog.has_boxes() && backlog.trouble.is_none() {
                let ticks = context.ask(|projection| backlog.owed_ticks(projection, &context.rules))?;
                self.tick(&mut backlog, ticks)?;
                let unjudged: Vec<_> =
                    summary.claimed.iter().map(|claimed| (claimed.record.clone(), false)).collect();
                backlog.queue.set_ticks(&unjudged).map_err(|cause| backlog.error(cause))?;
                self.flush()?;
            }
            Ok(Summary { vanished: backlog.vanished.clone(), ..summary })
        });
        error.map_or(summary, Err)
    }
}
