//! Says when a live worker is to be ended.

use std::time::Duration;

use unstall_agents::Stream;
use unstall_events::{Outcome, Time};
use unstall_resizer::Allowance;

use crate::news::spoken;
use crate::options::Timeouts;

/// An agent that has printed its result has only to save its session.
const TIME_TO_EXIT: Duration = Duration::from_secs(15);

/// Why a live worker is ended.
#[derive(Clone, Copy, PartialEq)]
pub enum Cut {
    Budget,
    Idle,
    Tool,
    /// It sits in a provider wait that passes `--max-wait`.
    Wait,
    /// It has used its share of the cost or the tokens.
    Allowance,
    Interrupt,
}

impl Cut {
    pub fn outcome(self) -> Outcome {
        match self {
            Self::Budget | Self::Allowance => Outcome::BudgetExceeded,
            // An agent's stream turns this into `providerError` if it was waiting.
            Self::Idle | Self::Tool | Self::Wait => Outcome::Idle,
            Self::Interrupt => Outcome::Interrupted,
        }
    }

    pub fn error(self, Timeouts { budget, idle, tool }: Timeouts) -> Option<String> {
        Some(match self {
            Self::Budget => format!("the worker was ended after {} of work (--budget)", spoken(budget)),
            Self::Idle => format!("the worker was ended after {} of silence (--idle-timeout)", spoken(idle)),
            Self::Tool => {
                format!("the worker was ended after {} in one tool call (--tool-timeout)", spoken(tool))
            }
            Self::Allowance => "the worker was ended at the run's cap".into(),
            Self::Wait | Self::Interrupt => return None,
        })
    }
}

/// Each timer counts only time in which the run was awake.
#[derive(Default)]
pub struct Timers {
    worked: Duration,
    waited: Duration,
    pub silent: Duration,
    /// The agent's last sign of work, and the time since. Its heartbeats during a tool call are none.
    since_work: (Option<Time>, Duration),
}

impl Timers {
    pub fn overdue(
        &mut self,
        awake: Duration,
        stream: Option<&Stream>,
        timeouts: Timeouts,
        allowance: Allowance,
    ) -> Option<Cut> {
        let (Timeouts { budget, idle, tool }, now) = (timeouts, Time::now());
        let last_work = stream.and_then(Stream::last_work);
        let since_work =
            if last_work == self.since_work.0 { self.since_work.1 + awake } else { Duration::ZERO };
        self.since_work = (last_work, since_work);
        self.silent += awake;

        if let Some(waiting) = stream.and_then(|stream| stream.waiting(now)) {
            self.waited += awake;
            self.since_work.1 = Duration::ZERO;
            if waiting.until.is_some() {
                self.silent = Duration::ZERO;
            }
            let is_too_long = allowance
                .wait
                .is_some_and(|left| self.waited + waiting.until.unwrap_or(now).since(now) > left);
            return is_too_long.then_some(Cut::Wait).or((self.silent > idle).then_some(Cut::Idle));
        }
        self.worked += awake;
        match stream {
            _ if self.worked > budget => Some(Cut::Budget),
            Some(stream) if stream.has_result() => (since_work > idle.min(TIME_TO_EXIT)).then_some(Cut::Idle),
            Some(stream) if is_spent(allowance, stream.cost_usd(), stream.tokens().map(|it| it.total())) => {
                Some(Cut::Allowance)
            }
            Some(stream) if stream.tool_is_open() => (since_work > tool).then_some(Cut::Tool),
            _ => (self.silent > idle).then_some(Cut::Idle),
        }
    }
}

pub fn is_spent(allowance: Allowance, cost_usd: Option<f64>, tokens: Option<u64>) -> bool {
    allowance.cost_usd.zip(cost_usd).is_some_and(|(allowed, cost)| cost >= allowed)
        || allowance.tokens.zip(tokens).is_some_and(|(allowed, tokens)| tokens >= allowed)
}
