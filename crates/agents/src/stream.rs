//! Reads a running agent's output, line by line.

use std::mem;
use std::time::Duration;

use compact_str::CompactString;
use jiff::tz::TimeZone;
use unstall_events::{Event, Outcome, Time};

use crate::failure::Failure;
use crate::signal::{Signal, Signals};
use crate::turn::Turn;
use crate::{Agent, Phase, Usage, Waiting, adapters};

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
    pub outcome: Outcome,
    /// The agent's own error, with credentials masked.
    pub error: Option<String>,
    /// When the provider said to come back.
    pub resets_at: Option<Time>,
    pub cost_usd: Option<f64>,
    /// For the `meta` of the `stop`.
    pub notes: Usage,
}

impl Stream {
    /// Starts an attempt that was handed off at `at`. `resumed` holds the notes of the attempt it resumes.
    pub fn new(agent: Agent, at: Time, resumed: Option<&Usage>) -> Self {
        Self {
            agent,
            turn: Turn::new(at, resumed.map(|notes| notes.totals).unwrap_or_default()),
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

    /// Takes a line of the agent's stdout.
    pub fn stdout(&mut self, at: Time, line: &[u8]) {
        let mut signals = Signals::default();
        adapters::read_line(self.agent, &String::from_utf8_lossy(line), &mut signals);
        self.apply(at, signals);
    }

    /// Takes a line of the agent's stderr.
    pub fn stderr(&mut self, at: Time, line: &[u8]) {
        let (line, mut signals) = (String::from_utf8_lossy(line), Signals::default());
        adapters::read_stderr(self.agent, line.trim_end(), &mut signals);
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
                _ if stamped.aside => {}
                Signal::Conversation { id, .. } if is_safe_argument(&id) => {
                    self.conversation.get_or_insert(id);
                }
                signal => self.turn.apply(at, signal),
            }
        }
    }

    /// Returns the `phase` and `providerWait` events since the last call. They are the default worker's.
    pub fn take_events(&mut self) -> Vec<Event> {
        mem::take(&mut self.turn.events)
    }

    /// Returns what the agent is doing.
    pub fn phase(&self) -> Phase {
        self.turn.phase
    }

    /// Says whether a tool call is open, or may be: opencode tells of one only afterwards.
    pub fn tool_is_open(&self) -> bool {
        self.turn.tool_is_open()
    }

    /// Returns the ID that resumes this conversation, once the agent has printed it.
    pub fn conversation(&self) -> Option<&str> {
        self.conversation.as_deref()
    }

    /// Says whether the agent has printed its final result, and so should exit.
    pub fn has_result(&self) -> bool {
        self.turn.has_result
    }

    /// Says whether the model has produced anything.
    pub fn model_answered(&self) -> bool {
        self.turn.model_answered()
    }

    /// Returns when the model or a tool last did something. A tool's progress lines do not count.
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

    /// Returns what this attempt has cost, as far as the agent has said.
    pub fn cost_usd(&self) -> Option<f64> {
        self.turn.spending.cost_usd()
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
        Finish {
            events: self.take_events(),
            outcome: ending.outcome,
            error: ending.error,
            resets_at: ending.resets_at,
            cost_usd: self.cost_usd(),
            notes: Usage {
                agent: Some(self.agent.name().into()),
                conversation: self.conversation.map(Into::into),
                resumed: self.resumed,
                tokens: self.turn.spending.tokens(),
                totals: self.turn.spending.totals(),
                hidden_waits: adapters::hidden_in_stream(self.agent),
                ..Usage::default()
            },
        }
    }
}

/// A conversation's ID goes back to the agent on its command line.
fn is_safe_argument(id: &str) -> bool {
    id.starts_with(|c: char| c.is_ascii_alphanumeric()) && id.bytes().all(|byte| byte.is_ascii_graphic())
}
