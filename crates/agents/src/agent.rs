//! The agents whose output can be read.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::adapters::{claude, codex, gemini, opencode};
use crate::definition::Definition;

/// A coding agent's command-line client.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Agent {
    /// OpenAI's Codex.
    Codex,
    /// Anthropic's Claude Code.
    Claude,
    /// Google's Gemini CLI.
    Gemini,
    /// opencode, with any provider.
    Opencode,
}

/// A name that is no agent's.
#[derive(Debug, thiserror::Error)]
#[error("unknown agent {:?}: use {}", .0, choices())]
pub struct UnknownAgent(String);

impl Agent {
    /// Every agent.
    pub const ALL: [Self; 4] = [Self::Codex, Self::Claude, Self::Gemini, Self::Opencode];

    pub(crate) fn definition(self) -> &'static Definition {
        match self {
            Self::Codex => &codex::DEFINITION,
            Self::Claude => &claude::DEFINITION,
            Self::Gemini => &gemini::DEFINITION,
            Self::Opencode => &opencode::DEFINITION,
        }
    }

    /// Returns the name of its program.
    pub fn name(self) -> &'static str {
        self.definition().name
    }

    /// Says whether its output states what an attempt cost.
    pub fn reports_cost(self) -> bool {
        self.definition().reports_cost
    }
}

fn choices() -> String {
    let [others @ .., last] = Agent::ALL.map(Agent::name);
    format!("{} or {last}", others.join(", "))
}

impl FromStr for Agent {
    type Err = UnknownAgent;

    fn from_str(name: &str) -> Result<Self, UnknownAgent> {
        Self::ALL.into_iter().find(|agent| agent.name() == name).ok_or_else(|| UnknownAgent(name.into()))
    }
}

impl fmt::Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
