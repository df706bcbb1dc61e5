//! What an agent says of itself in an attempt: who it is, and what it used.

use std::ops::{Add, Not};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What is known of an agent's attempt. A `handoff` and its `stop` may each hold a part.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Usage {
    /// The agent's name, which this release need not know.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// The model that did most of the work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// How the agent is paid for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub billing: Option<String>,
    /// The ID that resumes the conversation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversation: Option<String>,
    /// The folder that a transcript's conversation began in, or what its agent keeps in place of that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    /// The attempt went on with an earlier conversation.
    #[serde(skip_serializing_if = "Not::not")]
    pub resumed: bool,
    /// The attempt comes from a transcript, which does not say whether its work was any good.
    #[serde(skip_serializing_if = "Not::not")]
    pub imported: bool,
    /// This `stop` is only a pause for a person: the worker's next attempt is the same turn.
    #[serde(skip_serializing_if = "Not::not")]
    pub paused: bool,
    /// What this attempt used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<Tokens>,
    /// The cost was worked out from tokens, and not reported.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_estimate: bool,
    /// What the whole conversation has used.
    #[serde(skip_serializing_if = "crate::is_default")]
    pub totals: Totals,
    /// Which waits its output cannot show.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hidden_waits: Option<HiddenWaits>,
}

/// Which of the retries that recover leave no trace in an agent's output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum HiddenWaits {
    /// The short ones.
    Some,
    /// Every one.
    All,
}

/// What the whole conversation has used, from agents that count that way after a resume.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Totals {
    /// In US dollars.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    /// In tokens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<Tokens>,
}

/// Token counts, with the same meaning for every agent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Tokens {
    /// All input, cached or not.
    pub input: u64,
    /// The part of `input` that was read from a cache.
    pub cached: u64,
    /// All output, reasoning included.
    pub output: u64,
}

/// What one model has reported so far, from which the cost of other tokens is estimated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Price {
    /// The model's name.
    pub model: String,
    /// What it charged for `tokens`.
    pub cost_usd: f64,
    /// What it used for `cost_usd`.
    pub tokens: Tokens,
}

impl Tokens {
    /// Returns the input and the output together.
    pub fn total(self) -> u64 {
        self.input.saturating_add(self.output)
    }

    /// Returns what was added since `earlier`, unless the count has started again.
    pub fn since(self, earlier: Self) -> Option<Self> {
        Some(Self {
            input: self.input.checked_sub(earlier.input)?,
            cached: self.cached.checked_sub(earlier.cached)?,
            output: self.output.checked_sub(earlier.output)?,
        })
    }
}

impl Add for Tokens {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input: self.input.saturating_add(other.input),
            cached: self.cached.saturating_add(other.cached),
            output: self.output.saturating_add(other.output),
        }
    }
}
