//! Reads a running agent's output, line by line.

use std::mem;
use std::path::PathBuf;
use std::time::Duration;

use compact_str::CompactString;
use jiff::tz::TimeZone;
use unstall_events::{Event, Outcome, Price, Time, Tokens, Usage};

use crate::activity::{Activity, Listener};
use crate::detail::Denial;
use crate::failure::Failure;
use crate::signal::{Signal, Signals};
use crate::turn::Turn;
use crate::{Agent, Phase, Waiting};

/// One attempt of a running agent. It reads no clock: each line comes with its time of arrival.
///
/// ```
/// use unstall_agents::{Agent, Exit, Stream};
/// use unstall_events::{Outcome, Time};
///
/// let mut stream = Stream::new(Agent::Codex, Time::now(), None);
/// stream.stdout(Time::now(), br#"{"type":"turn.failed","error":{"message":"Selected model is at capacity."}}"#);
/// assert_eq!(stream.finish(Time::now(), Exit::Code(1)).outcome, Outcome::ProviderError);
/// ```
#[derive(Debug)]
pub struct Stream {
    agent: Agent,
    turn: Turn,
    listener: Listener,
    prices: Vec<Price>,
    /// How many tasks the agent will wait for before it exits.
    background_tasks: usize,
    resumed: bool,
    conversation: Option<CompactString>,
    last_line: Time,
    /// What the agent said on stderr about a broken setup, in case it ends with no result.
    setup_error: Option<Failure>,
    zone: Option<TimeZone>,
}

/// How an agent's process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// By itself.
    Code(i32),
    /// The caller ended it, for this reason.
    Killed(Outcome),
}

/// All that the attempt's `stop` needs.
#[derive(Debug)]
pub struct Finish {
    /// The events not yet taken, which go before the `stop`.
    pub events: Vec<Event>,
    /// How it ended. A denial does not change this.
    pub outcome: Outcome,
    /// The agent's own error, with credentials masked.
    pub error: Option<String>,
    /// When the provider said to come back.
    pub resets_at: Option<Time>,
    /// What it cost, which `usage` may mark as an estimate.
    pub cost_usd: Option<f64>,
    /// Who did the work, and what it used.
    pub usage: Usage,
    /// The message that it ended with. There is none if a tool call followed its last words.
    pub last_message: Option<String>,
    /// The weightiest thing that it was not allowed to do.
    pub denial: Option<Denial>,
}

impl Stream {
    /// Starts an attempt that was handed off at `at`. `resumed` is the usage of the attempt that it resumes.
    pub fn new(agent: Agent, at: Time, resumed: Option<&Usage>) -> Self {
        Self {
            agent,
            turn: Turn::new(at, resumed.map(|usage| usage.totals).unwrap_or_default()),
            listener: Listener::default(),
            prices: Vec::new(),
            background_tasks: 0,
            resumed: resumed.is_some(),
            conversation: None,
            last_line: at,
            setup_error: None,
            zone: None,
        }
    }

    /// Sets the agent's time zone, where that is not this machine's.
    #[must_use]
    pub fn in_zone(self, zone: TimeZone) -> Self {
        Self { zone: Some(zone), ..self }
    }

    /// Sets the folder that the agent works in, so that its paths are shown without it.
    #[must_use]
    pub fn in_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.listener.folder = folder.into();
        self
    }

    /// Sets what each model has charged so far, from which tokens with no reported cost are priced.
    #[must_use]
    pub fn priced(self, prices: &[Price]) -> Self {
        Self { prices: prices.into(), ..self }
    }

    /// Takes a line of the agent's stdout.
    pub fn stdout(&mut self, at: Time, line: &[u8]) {
        let mut signals = Signals::live();
        self.agent.definition().read_line(&String::from_utf8_lossy(line), &mut signals);
        self.apply(at, signals);
    }

    /// Takes a line of the agent's stderr.
    pub fn stderr(&mut self, at: Time, line: &[u8]) {
        // Agents colour their errors even in a pipe.
        let line = anstream::adapter::strip_str(&String::from_utf8_lossy(line)).to_string();
        let mut signals = Signals::live();
        (self.agent.definition().read_stderr)(line.trim_end(), &mut signals);
        if !self.model_answered() {
            let failure = Some(Failure::of_text(&line));
            let is_setup = |failure: &Failure| failure.outcome == Outcome::EnvironmentError;
            self.setup_error = failure.filter(is_setup).or(self.setup_error.take());
        }
        self.apply(at, signals);
    }

    fn apply(&mut self, at: Time, signals: Signals) {
        self.last_line = at;
        for stamped in signals.list {
            match stamped.signal {
                signal if stamped.aside => self.turn.apply_aside(at, signal),
                // A task that ends after a result wakes the model, which gives another.
                Signal::Prompt { .. } if self.turn.has_result => self.turn.go_on(at),
                Signal::Background(tasks) => {
                    if mem::replace(&mut self.background_tasks, tasks) > tasks {
                        self.turn.go_on(at);
                    }
                }
                Signal::Conversation { id, .. } if is_safe_argument(&id) => {
                    self.conversation.get_or_insert(id);
                }
                signal => self.turn.apply(at, signal),
            }
        }
        signals.details.into_iter().flatten().for_each(|detail| self.listener.hear(detail, signals.aside));
    }

    /// Returns the `phase` and `providerWait` events since the last call. They are the default worker's.
    pub fn take_events(&mut self) -> Vec<Event> {
        mem::take(&mut self.turn.events)
    }

    /// Returns what the agent has said and done since the last call.
    pub fn take_activity(&mut self) -> Vec<Activity> {
        mem::take(&mut self.listener.activity)
    }

    /// Returns what the agent is doing.
    pub fn phase(&self) -> Phase {
        self.turn.phase
    }

    /// Says whether a tool call or a background task is open, or may be: opencode tells of one only afterwards.
    pub fn tool_is_open(&self) -> bool {
        self.turn.tool_is_open() || self.background_tasks > 0
    }

    /// Returns the ID that resumes this conversation, once the agent has printed it.
    pub fn conversation(&self) -> Option<&str> {
        self.conversation.as_deref()
    }

    /// Says whether the agent has printed its final result, and so should exit. None is final while a task runs.
    pub fn has_result(&self) -> bool {
        self.turn.has_result && self.background_tasks == 0
    }

    /// Says whether the model has produced anything.
    pub fn model_answered(&self) -> bool {
        self.turn.model_answered()
    }

    /// Returns when the model, a subagent or a tool last did something. A tool's progress lines do not count.
    pub fn last_work(&self) -> Option<Time> {
        self.turn.last_work
    }

    /// Returns the provider wait that is under way at `now`.
    pub fn waiting(&self, now: Time) -> Option<Waiting> {
        self.turn.waiting(now)
    }

    /// Returns how long the provider has held the agent up, until `now`.
    pub fn waited(&self, now: Time) -> Duration {
        self.turn.waited(now)
    }

    /// Returns when silence starts to count: at the last line, or at the end of an announced wait.
    pub fn quiet_since(&self) -> Time {
        self.turn.quiet_since().max(self.last_line)
    }

    /// Returns what this attempt has cost so far: what the agent has reported, and an estimate of the rest.
    pub fn cost_usd(&self) -> Option<f64> {
        self.turn.spending.cost_usd(self.price())
    }

    /// Returns what this attempt has used so far. Codex and Gemini CLI tell only as they end.
    pub fn tokens(&self) -> Option<Tokens> {
        self.turn.spending.tokens()
    }

    /// Returns how the agent is paid for, as in `your subscription`, once the stream has told.
    pub fn billing(&self) -> Option<&str> {
        self.listener.billing.as_deref()
    }

    fn price(&self) -> Option<&Price> {
        self.prices.iter().find(|price| self.listener.model.as_ref() == Some(&price.model))
    }

    /// Ends the attempt. What the agent said counts for more than how its process ended.
    pub fn finish(mut self, at: Time, exit: Exit) -> Finish {
        let unstated = match exit {
            Exit::Code(0) => Outcome::Done,
            Exit::Code(_) => Outcome::Failed,
            Exit::Killed(outcome) => outcome,
        };
        if matches!(unstated, Outcome::Failed | Outcome::Idle) {
            self.turn.give_up_waiting(at);
        }
        if unstated == Outcome::Failed
            && !(self.model_answered() || self.turn.is_at_rest())
            && let Some(failure) = self.setup_error.take()
        {
            self.turn.apply(at, Signal::Error(failure));
        }
        let ending = self.turn.end(at, unstated, self.zone.as_ref());
        let (last_message, denial) = self.listener.finish();
        let (agent, spending) = (self.agent.definition(), &self.turn.spending);
        let usage = Usage {
            agent: Some(agent.name.into()),
            model: self.listener.model.clone(),
            billing: self.listener.billing.clone(),
            conversation: self.conversation().map(Into::into),
            resumed: self.resumed,
            tokens: spending.tokens(),
            is_estimate: spending.estimate_usd(self.price()).is_some(),
            totals: spending.totals(self.price()),
            hidden_waits: agent.hidden_in_stream,
            ..Usage::default()
        };
        Finish {
            events: self.take_events(),
            outcome: ending.outcome,
            error: ending.error,
            resets_at: ending.resets_at,
            cost_usd: self.cost_usd(),
            usage,
            last_message,
            denial: denial.map(|denial| Denial { remedy: denial.remedy.or(agent.remedy), ..denial }),
        }
    }
}

/// A conversation's ID goes back to the agent on its command line.
fn is_safe_argument(id: &str) -> bool {
    id.starts_with(|c: char| c.is_ascii_alphanumeric()) && id.bytes().all(|byte| byte.is_ascii_graphic())
}
