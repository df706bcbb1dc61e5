//! What is known of an agent's attempt beyond the fields of its events.

use std::ops::{Add, Not};

use serde::{Deserialize, Serialize};
use unstall_events::Event;

use crate::Agent;

/// The `reason` of a `providerWait` that only keeps a machine's sleep out of effective work.
pub const ASLEEP: &str = "the machine was asleep";

/// Facts about an attempt, kept in the `meta` of its `handoff` or `stop`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Notes {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<Agent>,
    /// The ID that resumes the conversation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversation: Option<String>,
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
    #[serde(skip_serializing_if = "Totals::is_empty")]
    pub totals: Totals,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hidden_waits: Option<HiddenWaits>,
}

impl Notes {
    /// Reads the notes in an event's `meta`, if it holds any.
    pub fn of(event: &Event) -> Option<Self> {
        event.meta.as_ref()?.parse().ok()
    }
}

/// Which of the retries that recover leave no trace in an agent's output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum HiddenWaits {
    Some,
    All,
}

/// What the whole conversation has used, from agents that count that way after a resume.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Totals {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<Tokens>,
}

impl Totals {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// Token counts, with the same meaning for every agent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tokens {
    /// All input, cached or not.
    pub input: u64,
    /// The part of `input` that was read from a cache.
    pub cached: u64,
    /// All output, reasoning included.
    pub output: u64,
}

impl Tokens {
    /// Returns what was added since `earlier`, unless the count has started again.
    pub(crate) fn since(self, earlier: Self) -> Option<Self> {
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
