//! What a report keeps of one attempt.

use std::ops::Add;
use std::time::Duration;

use serde::Serialize;
use unstall_events::{Event, Outcome, Time, Tokens, Usage};
use unstall_projector::Attempt;

use crate::errors::AttemptError;
use crate::phases::PhaseId;

/// An attempt, or the stretch of one between two pauses for a person.
pub(crate) struct AttemptPart {
    pub attempt: Attempt,
    /// Its `phase` events, in log order.
    pub phases: Vec<(Time, PhaseId)>,
    /// When it was last heard from, other than by a heartbeat or its `stop`.
    pub last_sign: Time,
    /// The waits that were really the machine's sleep, in log order.
    pub sleeps: Vec<(Time, Time)>,
}

/// What came of an attempt's work.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Productivity {
    Productive,
    Fruitless,
    /// It is still open, the provider cut it short, or its transcript cannot say.
    Unjudged,
}

/// Money, and whether any of it was worked out from tokens.
#[derive(Clone, Copy)]
pub(crate) struct Dollars {
    pub amount: f64,
    pub is_estimate: bool,
}

impl Add for Dollars {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { amount: self.amount + other.amount, is_estimate: self.is_estimate || other.is_estimate }
    }
}

/// Adds two amounts, either of which may be unknown.
pub(crate) fn sum_known<T: Add<Output = T>>(a: Option<T>, b: Option<T>) -> Option<T> {
    a.into_iter().chain(b).reduce(Add::add)
}

/// All that is known of one attempt.
pub(crate) struct ReportedAttempt {
    /// The number of its `handoff` event.
    pub begun_by: u64,
    pub earlier_parts: Vec<AttemptPart>,
    pub last_part: AttemptPart,
    /// An index into the collector's batches.
    pub batch: usize,
    /// An index into the collector's projects.
    pub project: Option<usize>,
    pub errors: Vec<AttemptError>,
    pub own_cost: Option<Dollars>,
    pub usage: Option<Box<Usage>>,
    /// What the reviews of its changes cost.
    pub reviews: Option<Box<(Option<Dollars>, Option<Tokens>)>>,
    /// One of its records was reset during it or after it, before another attempt took that record.
    pub is_productive: bool,
    pub finished_records: usize,
    /// How long the provider held its worker up between its end and that worker's next handoff.
    pub waited_after: Duration,
}

impl ReportedAttempt {
    pub fn parts(&self) -> impl Iterator<Item = &AttemptPart> {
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

    pub fn is_imported(&self) -> bool {
        self.usage.as_ref().is_some_and(|usage| usage.imported)
    }

    pub fn review_cost(&self) -> Option<Dollars> {
        self.reviews.as_ref()?.0
    }

    /// Returns its cost with that of its reviews.
    pub fn cost(&self) -> Option<Dollars> {
        sum_known(self.own_cost, self.review_cost())
    }

    /// Returns its tokens with those of its reviews.
    pub fn tokens(&self) -> Option<Tokens> {
        sum_known(
            self.usage.as_ref().and_then(|usage| usage.tokens),
            self.reviews.as_ref().and_then(|it| it.1),
        )
    }

    pub fn productivity(&self) -> Productivity {
        let has_failed = self.outcome().is_some_and(|outcome| outcome.is_fair() && outcome != Outcome::Done);
        if self.is_productive {
            Productivity::Productive
        } else if self.last_part.attempt.is_open()
            || self.outcome() == Some(Outcome::ProviderError)
            || self.is_imported() && !has_failed
        {
            Productivity::Unjudged
        } else {
            Productivity::Fruitless
        }
    }

    /// Adds what `event` says of the agent.
    pub fn add_usage(&mut self, event: &Event) {
        let Some(new) = event.usage() else { return };
        let usage = self.usage.get_or_insert_default();
        usage.agent = new.agent.clone().or(usage.agent.take());
        usage.tokens = new.tokens.or(usage.tokens);
        usage.hidden_waits = new.hidden_waits.or(usage.hidden_waits);
        usage.resumed |= new.resumed;
        usage.imported |= new.imported;
        usage.paused = new.paused;
    }
}
