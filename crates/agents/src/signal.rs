//! What a line of an agent's output says, in terms that every agent shares.

use std::time::Duration;

use compact_str::CompactString;
use serde::Deserialize;
use unstall_events::Time;

use crate::detail::Detail;
use crate::failure::Failure;
use crate::spending::Spend;
use crate::{Phase, command};

#[derive(Debug)]
pub(crate) enum Signal {
    /// Names the conversation. The transcript of a fork begins with copies of its parent's turns.
    Conversation {
        id: CompactString,
        forked: bool,
    },
    /// Names the folder that the conversation is in. It may be empty.
    Project(String),
    /// A turn begins. Its `id` may be empty.
    Prompt {
        id: CompactString,
    },
    /// Input that begins a turn only if the model is at rest and then takes it up.
    Input {
        id: CompactString,
    },
    /// The model is at work.
    Thought,
    /// The model says something, which may be its last word.
    Words,
    ToolStart {
        id: CompactString,
        tool: Tool,
    },
    ToolEnd {
        id: CompactString,
        /// How long it ran, if the agent measured that.
        ran: Option<Duration>,
        /// Its command goes on, and the model may poll it.
        still_running: bool,
    },
    /// A tool call that is told of only afterwards, with how long ago it started and ended.
    ToolRan {
        tool: Tool,
        started_ago: Duration,
        ended_ago: Duration,
    },
    /// A response begins, and tools may run unseen until it ends.
    StepStart,
    StepEnd,
    /// The provider refused, and the agent will try again.
    Retry {
        delay: Option<Duration>,
        cause: Failure,
    },
    /// When the usage limit that was hit resets.
    Limit(Time),
    /// An error that ends the turn unless the model goes on.
    Error(Failure),
    /// The turn's final result.
    Result(Result<(), Failure>),
    /// The turn is over, and this line does not say how it went.
    Stopped {
        /// The agent stops in the same way when the model's reply is empty.
        needs_words: bool,
    },
    Spent(Spend),
    /// How many tasks now run in the background. The agent waits for them, and wakes the model as each ends.
    Background(usize),
    /// The agent is running, and says no more than that.
    Alive,
    /// The agent's process ends.
    Exited,
}

impl Signal {
    pub fn conversation(id: impl Into<CompactString>) -> Self {
        Self::Conversation { id: id.into(), forked: false }
    }

    pub fn tool_end(id: impl Into<CompactString>) -> Self {
        Self::ToolEnd { id: id.into(), ran: None, still_running: false }
    }

    /// Says whether only a running turn gives this signal.
    pub fn is_work(&self) -> bool {
        use Signal::{Error, Retry, StepStart, Thought, ToolRan, ToolStart, Words};
        matches!(
            self,
            Thought | Words | ToolStart { .. } | ToolRan { .. } | StepStart | Retry { .. } | Error(_)
        )
    }
}

/// What a tool call does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tool {
    /// The agent's own tool for reading or searching, which takes no time to speak of.
    Read,
    /// The same for editing.
    Edit,
    /// A command, which may take any time.
    Command(Phase),
    /// A command that a person may have to approve, and that runs for this long at most.
    Approved(Phase, Duration),
    /// Waits for the command that was last left running.
    Poll,
    /// Waits for a person's answer.
    Question,
}

impl Tool {
    pub const OTHER: Self = Self::Command(Phase::OtherCommand);

    /// Returns how long it can run, if there is a bound.
    pub fn longest_run(self) -> Option<Duration> {
        match self {
            Self::Read | Self::Edit => Some(Duration::ZERO),
            Self::Approved(_, longest) => Some(longest),
            Self::Command(_) | Self::Poll | Self::Question => None,
        }
    }

    pub fn shell(command: &str) -> Self {
        Self::Command(command::phase_of(command))
    }
}

/// Collects the signals of lines, each with its line's time if that has one.
#[derive(Debug, Default)]
pub(crate) struct Signals {
    /// The time of the signals to come.
    pub at: Option<Time>,
    /// Whether the signals to come are a subagent's.
    pub aside: bool,
    pub list: Vec<Stamped>,
    /// How many lines were not JSON.
    pub damaged_lines: usize,
    /// Set for a live stream. A transcript's reader does not pay for these.
    pub details: Option<Vec<Detail>>,
}

#[derive(Debug)]
pub(crate) struct Stamped {
    pub at: Option<Time>,
    pub aside: bool,
    pub signal: Signal,
}

impl Signals {
    pub fn live() -> Self {
        Self { details: Some(Vec::new()), ..Self::default() }
    }

    /// Adds details, which are worked out only for a live stream.
    pub fn tell<I: IntoIterator<Item = Detail>>(&mut self, details: impl FnOnce() -> I) {
        if let Some(list) = &mut self.details {
            list.extend(details());
        }
    }

    /// Reads a line as a `T`. JSON of another shape is a line type that is not known yet.
    pub fn parse<'a, T: Deserialize<'a>>(&mut self, line: &'a str) -> Option<T> {
        serde_json::from_str(line)
            .inspect_err(|error| self.damaged_lines += usize::from(!error.is_data()))
            .ok()
    }

    pub fn push(&mut self, signal: Signal) {
        self.list.push(Stamped { at: self.at, aside: self.aside, signal });
    }
}
