//! What the ledger keeps of one attempt.

use std::time::Duration;

use serde::Serialize;
use unstall_events::{Event, Outcome, Time, Usage};
use unstall_projector::Attempt;

use crate::steps::PhaseId;

/// An attempt, or the stretch of one between two pauses for a person.
pub(crate) struct Part {
    pub attempt: Attempt,
    /// Its `phase` events, in log order.
    pub phases: Vec<(Time, PhaseId)>,
    /// When it was last heard from, other than by a heartbeat or its `stop`.
    pub last_sign: Time,
    /// The waits that were really the machine's sleep, in log order.
    pub sleeps: Vec<(Time, Time)>,
}

/// What came of an attempt's work.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Worth {
    Productive,
    Fruitless,
    /// It is still open, or its transcript cannot say.
    Unjudged,
}

/// All that is known of one attempt.
pub(crate) struct Entry {
    pub earlier_parts: Vec<Part>,
    pub last_part: Part,
    /// An index into the ledger's batches.
    pub batch: usize,
    /// An index into the ledger's errors.
    pub error: Option<usize>,
    pub cost_usd: Option<f64>,
    pub notes: Option<Box<Usage>>,
    /// One of its records was reset during it or after it, before another attempt took that record.
    pub is_productive: bool,
    pub finished_records: usize,
    /// How long the provider held its worker up between its end and that worker's next handoff.
    pub waited_after: Duration,
}

impl Entry {
    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        self.earlier_parts.iter().chain([&self.last_part])
    }

    pub fn start(&self) -> Time {
        self.earlier_parts.first().unwrap_or(&self.last_part).attempt.start
    }

    pub fn end(&self) -> Time {
        self.last_part.attempt.end
    }

    pub fn worker(&self) -> usize {
        self.last_part.attempt.worker.into()
    }

    pub fn outcome(&self) -> Option<Outcome> {
        self.last_part.attempt.outcome
    }

    pub fn outcome_name(&self) -> &'static str {
        let unstated = if self.last_part.attempt.is_open() { "open" } else { "unstated" };
        self.outcome().map_or(unstated, Outcome::as_str)
    }

    pub fn worth(&self) -> Worth {
        let is_imported = self.notes.as_ref().is_some_and(|notes| notes.imported);
        let has_failed = self.outcome().is_some_and(|outcome| outcome.is_fair() && outcome != Outcome::Done);
        if self.is_productive {
            Worth::Productive
        } else if self.last_part.attempt.is_open() || is_imported && !has_failed {
            Worth::Unjudged
        } else {
            Worth::Fruitless
        }
    }

    /// Adds what `event` says of the agent.
    pub fn note(&mut self, event: &Event) {
        let Some(new) = event.usage() else { return };
        let notes = self.notes.get_or_insert_default();
        notes.agent = new.agent.clone().or(notes.agent.take());
        notes.tokens = new.tokens.or(notes.tokens);
        notes.hidden_waits = new.hidden_waits.or(notes.hidden_waits);
        notes.resumed |= new.resumed;
        notes.imported |= new.imported;
        notes.paused = new.paused;
    }
}
