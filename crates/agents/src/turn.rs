//! The phase logic: folds the signals of one turn into `phase` and `providerWait` events.

use std::time::Duration;

use compact_str::CompactString;
use jiff::tz::TimeZone;
use unstall_events::{Event, Kind, Outcome, Time, Totals, Wait};

use crate::Phase;
use crate::calls::Calls;
use crate::failure::Failure;
use crate::reset::{MAX_WAIT, stated_reset};
use crate::signal::{Signal, Tool};
use crate::spending::Spending;

/// No agent marks the end of a wait, and the answer that shows it took the model at least this long.
const FASTEST_ANSWER: Duration = Duration::from_secs(1);

/// A provider wait that is under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Waiting {
    /// When the provider last refused.
    pub since: Time,
    /// When the agent will try again, if it said so.
    pub until: Option<Time>,
}

/// How a turn ended.
#[derive(Debug)]
pub(crate) struct Ending {
    pub outcome: Outcome,
    pub error: Option<String>,
    pub resets_at: Option<Time>,
}

#[derive(Debug)]
pub(crate) struct Turn {
    /// The events so far, for the owner to take.
    pub events: Vec<Event>,
    pub spending: Spending,
    /// The time of the last signal. It never goes back.
    pub now: Time,
    pub phase: Phase,
    phase_since: Time,
    /// When the model or a tool last did something.
    pub last_work: Option<Time>,
    pub calls: Calls,
    step_since: Option<Time>,
    /// The last refusal, until the model answers.
    refusal: Option<(Waiting, Failure)>,
    /// The length of the waits before that refusal.
    waited: Duration,
    limit_resets_at: Option<Time>,
    error: Option<Failure>,
    has_last_word: bool,
    pub has_result: bool,
}

impl Turn {
    pub fn new(at: Time, totals: Totals) -> Self {
        let mut turn = Self {
            events: Vec::new(),
            spending: Spending::after(totals),
            now: at,
            phase: Phase::FirstActivityWait,
            phase_since: at,
            last_work: None,
            calls: Calls::default(),
            step_since: None,
            refusal: None,
            waited: Duration::ZERO,
            limit_resets_at: None,
            error: None,
            has_last_word: false,
            has_result: false,
        };
        turn.state_phase(at);
        turn
    }

    pub fn apply(&mut self, at: Time, signal: Signal) {
        let at = at.max(self.now);
        if self.is_stretched_by(&signal) {
            self.now = at;
        }
        match signal {
            Signal::Conversation { .. } | Signal::Prompt { .. } | Signal::Input { .. } => {}
            Signal::Alive | Signal::Exited | Signal::Background(_) | Signal::Project(_) => {}
            Signal::Spent(spend) => self.spending.add(spend),
            Signal::Limit(resets_at) => self.limit_resets_at = Some(resets_at),
            Signal::Thought => self.model_writes(at),
            Signal::Words => {
                self.model_writes(at);
                self.has_last_word = self.calls.awaited().next().is_none();
            }
            Signal::ToolStart { id, tool } => self.start_tool(at, id, tool),
            Signal::ToolEnd { id, still_running, .. } => self.end_tool(at, id, still_running),
            Signal::ToolRan { tool, started_ago, ended_ago } => {
                self.start_tool(at - started_ago, CompactString::default(), tool);
                self.end_tool(at - ended_ago, CompactString::default(), false);
            }
            Signal::StepStart => {
                // A response that starts again without having ended broke off, and was retried.
                if let Some(since) = self.step_since.replace(at) {
                    self.refuse(self.last_work.unwrap_or(since), None, Failure::of_text("stream error"));
                }
                self.model_writes(at);
            }
            Signal::StepEnd => self.step_since = None,
            Signal::Retry { delay, cause } => {
                self.step_since = None;
                self.refuse(at, delay, cause);
            }
            Signal::Error(failure) => self.fail(at, failure),
            Signal::Result(result) => self.conclude(at, result),
            Signal::Stopped { .. } if self.has_error() => self.has_result = true,
            Signal::Stopped { needs_words: true } if !self.has_last_word => {
                self.conclude(at, Err(Failure::of_text("the model's reply was empty")));
            }
            Signal::Stopped { .. } => self.conclude(at, Ok(())),
        }
    }

    /// Takes a subagent's signal. Its tokens and its work count, but its phases and errors are its own.
    pub fn apply_aside(&mut self, at: Time, signal: Signal) {
        match signal {
            Signal::Spent(spend) => self.spending.add(spend),
            Signal::Thought | Signal::Words | Signal::ToolStart { .. } | Signal::ToolEnd { .. } => {
                self.go_on(at)
            }
            _ => {}
        }
    }

    /// Notes work that makes an earlier result no longer the last.
    pub fn go_on(&mut self, at: Time) {
        self.now = at.max(self.now);
        (self.last_work, self.has_result) = (Some(self.now), false);
    }

    /// Says whether `signal` shows that the turn was still going on.
    pub fn is_stretched_by(&self, signal: &Signal) -> bool {
        match signal {
            Signal::Alive | Signal::Exited | Signal::ToolEnd { .. } => !self.is_at_rest(),
            Signal::Result(_) | Signal::Stopped { .. } | Signal::StepEnd => !self.has_result,
            _ => signal.is_work(),
        }
    }

    /// Logs the current phase as of `at`.
    pub fn state_phase(&mut self, at: Time) {
        self.phase_since = at.max(self.phase_since);
        self.events.push(Event::at(self.phase_since, Kind::Phase { name: self.phase.name().into() }));
    }

    fn follow_calls(&mut self, at: Time) {
        let phase = self.calls.phase();
        if phase != self.phase {
            self.phase = phase;
            self.state_phase(at);
        }
    }

    /// The model has answered, so whatever trouble there was is over.
    fn model_acts(&mut self, at: Time) {
        if self.refusal.as_ref().is_some_and(|(waiting, _)| waiting.until.is_none()) {
            self.end_wait(at - FASTEST_ANSWER);
        } else if let Some((Waiting { since, until: Some(until) }, _)) = self.refusal {
            self.waited += until.min(at).since(since);
        }
        self.last_work = Some(at);
        (self.refusal, self.error, self.limit_resets_at) = (None, None, None);
        (self.has_last_word, self.has_result) = (false, false);
    }

    fn model_writes(&mut self, at: Time) {
        self.model_acts(at);
        self.calls.model_goes_on();
        self.follow_calls(at);
    }

    fn start_tool(&mut self, at: Time, id: CompactString, tool: Tool) {
        if !self.calls.is_open(&id) {
            self.model_acts(at);
            self.calls.start(id, tool);
            self.follow_calls(at);
        }
    }

    fn end_tool(&mut self, at: Time, id: CompactString, still_running: bool) {
        if self.calls.end(id, still_running) {
            self.last_work = Some(at);
            self.follow_calls(at);
        }
    }

    fn refuse(&mut self, at: Time, delay: Option<Duration>, cause: Failure) {
        // The failed request between two refusals is part of the wait.
        self.end_wait(at);
        let delay = delay.map(|delay| delay.min(MAX_WAIT));
        if let Some(delay) = delay {
            self.events.push(wait_event(at, Wait::For(delay), &cause));
        }
        self.refusal = Some((Waiting { since: at, until: delay.map(|delay| at + delay) }, cause));
        (self.error, self.has_last_word, self.has_result) = (None, false, false);
    }

    /// Counts all the time from the last refusal to `at` as a wait, and returns that refusal's cause.
    fn end_wait(&mut self, at: Time) -> Option<Failure> {
        let (Waiting { since, until }, cause) = self.refusal.take()?;
        self.waited += at.since(since);
        if at > until.unwrap_or(since) {
            self.events.push(wait_event(at, Wait::Since(since.max(at - MAX_WAIT)), &cause));
        }
        Some(cause)
    }

    fn fail(&mut self, at: Time, mut failure: Failure) {
        // A person who stops a retry that is under way says nothing about the provider.
        let retried = if failure.outcome == Outcome::Interrupted { None } else { self.end_wait(at) };
        // A closing line often says less than the error before it.
        if let Some(earlier) = self.error.take().or(retried)
            && failure.outcome == Outcome::Failed
        {
            (failure.outcome, failure.is_limit) = (earlier.outcome, earlier.is_limit);
            if failure.text.is_empty() {
                failure.text = earlier.text;
            }
        }
        self.limit_resets_at = self.limit_resets_at.filter(|&time| failure.is_limit && time > at);
        // A cap on spending stops only the work beyond a plan's limit, and that limit resets.
        if self.limit_resets_at.is_some() {
            failure.outcome = Outcome::ProviderError;
        }
        self.error = Some(failure);
    }

    fn conclude(&mut self, at: Time, result: Result<(), Failure>) {
        match result {
            Ok(()) => self.model_acts(at),
            Err(failure) => self.fail(at, failure),
        }
        self.has_result = true;
    }

    /// Says whether the turn could be over: nothing shows that the agent will go on.
    pub fn is_at_rest(&self) -> bool {
        self.has_result || self.has_last_word || self.has_error()
    }

    fn has_error(&self) -> bool {
        self.error.is_some()
    }

    pub fn model_answered(&self) -> bool {
        self.last_work.is_some()
    }

    /// Says whether a tool is running, or may be without the agent saying so.
    pub fn tool_is_open(&self) -> bool {
        self.calls.any_open() || self.step_since.is_some()
    }

    pub fn waiting(&self, now: Time) -> Option<Waiting> {
        let waiting = self.refusal.as_ref()?.0;
        waiting.until.is_none_or(|until| now < until).then_some(waiting)
    }

    pub fn waited(&self, now: Time) -> Duration {
        let current = self.refusal.as_ref().map(|(waiting, _)| waiting);
        self.waited
            + current.map_or(Duration::ZERO, |wait| wait.until.unwrap_or(now).min(now).since(wait.since))
    }

    /// Returns when the agent was last heard from, or will have sat out its announced wait.
    pub fn quiet_since(&self) -> Time {
        self.refusal.as_ref().and_then(|(waiting, _)| waiting.until).unwrap_or(self.now).max(self.now)
    }

    /// Takes an agent that stops in the middle of a wait to have failed for that wait's cause.
    pub fn give_up_waiting(&mut self, at: Time) {
        if let Some(waiting) = self.waiting(at)
            && let Some(mut cause) = self.end_wait(at)
        {
            if cause.outcome != Outcome::EnvironmentError {
                cause.outcome = Outcome::ProviderError;
            }
            self.limit_resets_at = self.limit_resets_at.filter(|_| cause.is_limit).or(waiting.until);
            self.error = Some(cause);
        }
    }

    /// Ends the turn at `at`. Its outcome is `unstated` unless the agent gave a result or an error.
    pub fn end(&mut self, at: Time, unstated: Outcome, zone: Option<&TimeZone>) -> Ending {
        if self.waiting(at).is_some() {
            self.end_wait(at);
        }
        let stated =
            self.error.as_ref().map(|error| error.outcome).or(self.has_result.then_some(Outcome::Done));
        let outcome = stated.unwrap_or(unstated);
        // These two charge the time since the last `phase` to the provider or to silence.
        if matches!(outcome, Outcome::ProviderError | Outcome::Idle)
            && let Some(last_work) = self.last_work.filter(|&time| time > self.phase_since)
        {
            self.state_phase(last_work);
        }
        let resets_at = self.error.as_ref().filter(|_| outcome == Outcome::ProviderError).and_then(|error| {
            let exact = self.limit_resets_at.filter(|&time| time > self.now);
            exact.or_else(|| stated_reset(&error.text, self.now, zone))
        });
        Ending {
            outcome,
            error: self.error.as_ref().and_then(Failure::masked),
            resets_at: resets_at.map(|time| time.min(at + MAX_WAIT)),
        }
    }
}

fn wait_event(at: Time, wait: Wait, cause: &Failure) -> Event {
    Event::at(at, Kind::ProviderWait { wait, reason: cause.masked().map(Into::into) })
}
