//! What `next` says.

use std::time::Duration;

use unstall_events::{Diff, Event, Halt, Purpose, Record, Time, Usage};

use crate::Decision;

/// The next step, with what must be logged for it.
#[derive(Debug)]
pub struct Turn {
    /// What to do.
    pub step: Step,
    /// What to append first, under the lock that the state was read under.
    pub events: Vec<Event>,
    /// Where the queue stands. It is not looked at while there are claims to verify.
    pub count: Option<Count>,
    /// The ticks that the queue should show and may not.
    pub ticks: Vec<(Record, bool)>,
}

/// Where a queue stands.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Count {
    /// How many records are finished.
    pub finished: usize,
    /// How many are not, stuck and held ones included.
    pub pending: usize,
    /// Those that are stuck.
    pub stuck: Vec<Record>,
}

/// What to do next.
#[derive(Debug)]
pub enum Step {
    /// Append the events, and ask again.
    Again,
    /// Make an attempt.
    Work(Box<Work>),
    /// Run the checks.
    Verify(Verify),
    /// Ask again later.
    Wait {
        /// When the provider's wait ends. With none, others hold what is left.
        until: Option<Time>,
        /// Why, in one sentence.
        reason: String,
    },
    /// Stop, once no other job is at work.
    Halt {
        /// The event that says so.
        halt: Halt,
        /// The records whose failures were the environment's, which a `retry` must clear.
        uncharged: Vec<Record>,
        /// Why, in one sentence.
        reason: String,
    },
}

/// One attempt.
#[derive(Clone, Debug)]
pub struct Work {
    /// Its batch is the selected records.
    pub decision: Decision,
    /// What it is for.
    pub purpose: Purpose,
    /// Which of the run's workers makes it.
    pub fallback: u8,
    /// The conversation to go on with.
    pub resume: Option<Usage>,
    /// The parked change to start from.
    pub restore: Option<Diff>,
    /// How many more records its conversation may take, if these all finish.
    pub room: u32,
    /// What it may use.
    pub allowance: Allowance,
}

/// One attempt's share of what is left under the caps.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Allowance {
    /// In US dollars.
    pub cost_usd: Option<f64>,
    /// Input and output together.
    pub tokens: Option<u64>,
    /// Of provider waits.
    pub wait: Option<Duration>,
}

/// What to check.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verify {
    /// The tree before any work, with the batch that will come first.
    Start(Vec<Record>),
    /// This worker's open claims.
    Claims,
    /// The final tree, with the records that this run has finished.
    End(Vec<Record>),
}
