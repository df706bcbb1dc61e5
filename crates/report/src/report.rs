//! The report as data. Its JSON form is also what `--against` reads back.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use unstall_events::{HiddenWaits, Record, Time, Tokens, Worker};

/// What to report on.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReportOptions {
    /// Only this many attempts, the last to begin.
    pub last: Option<NonZeroUsize>,
    /// List each attempt's phases too.
    pub steps: bool,
}

/// Where the time of some attempts went. Seconds are to the millisecond.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// Which attempts it covers.
    pub window: Window,
    /// How many those are.
    pub attempts: usize,
    /// The attempts' lengths, summed. Workers that run side by side each count.
    pub total_seconds: f64,
    /// The total, less the provider's waits.
    pub effective_seconds: f64,
    /// The waits within attempts that are on record: see `hidden_waits`.
    pub provider_wait_seconds: f64,
    /// Waits from the end of an attempt to its worker's next, such as a usage limit. They are not in the total.
    pub wait_between_attempts_seconds: f64,
    /// Those two together, which is what a run counts against `--max-wait`.
    #[serde(default)]
    pub total_wait_seconds: f64,
    /// The attempts whose source does not show every wait.
    pub hidden_waits: Vec<HiddenWaitCount>,
    /// Longest first, and `unattributed` last. They add up to the total.
    pub phases: Vec<PhaseTime>,
    /// Attempts by outcome. `open` ones have not ended, and `unstated` ones ended with no outcome.
    pub outcomes: BTreeMap<String, usize>,
    /// The attempts that went on with an earlier conversation.
    pub resumed: usize,
    /// The effective work of attempts that moved a record forward.
    pub productive_seconds: f64,
    /// The effective work of attempts that ended without doing so.
    pub fruitless_seconds: f64,
    /// The effective work of attempts that are open, that the provider cut short, or that come from a
    /// transcript and did not fail.
    pub unjudged_seconds: f64,
    /// How many records these attempts finished.
    pub finished_records: usize,
    /// The measure that reports are compared by.
    pub effective_seconds_per_finished_record: Option<f64>,
    /// What the attempts show of their timeouts.
    pub cutoffs: Cutoffs,
    /// What the attempts and their reviews cost, as far as that is known.
    pub cost_usd: Option<f64>,
    /// Some of the cost was worked out from tokens.
    #[serde(default)]
    pub cost_is_estimate: bool,
    /// The reviews' part of the cost.
    #[serde(default)]
    pub review_cost_usd: Option<f64>,
    /// How many attempts have a known cost.
    pub attempts_with_cost: usize,
    /// What the attempts and their reviews used, as far as that is known.
    pub tokens: Option<Tokens>,
    /// How many attempts have known tokens.
    pub attempts_with_tokens: usize,
    /// The batches with the most fruitless work.
    pub wasteful_batches: Vec<WastefulBatch>,
    /// The errors that most attempts met.
    pub commonest_errors: Vec<CommonError>,
    /// The time by project, longest first. It is empty if no attempt names one.
    #[serde(skip_deserializing)]
    pub projects: Vec<ProjectTime>,
    /// The three largest losses of time, largest first.
    #[serde(skip_deserializing)]
    pub losses: Vec<Loss>,
    /// Each attempt's phases, if they were asked for.
    #[serde(skip_serializing_if = "Option::is_none", skip_deserializing)]
    pub steps: Option<Vec<AttemptPhases>>,
    /// How it compares with a baseline, if it was given one.
    #[serde(skip_serializing_if = "Option::is_none", skip_deserializing)]
    pub comparison: Option<Comparison>,
    /// The zone in which its text gives times. With none, that is UTC.
    #[serde(skip)]
    pub zone: Option<TimeZone>,
}

/// Which attempts a report covers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Window {
    /// The number of attempts that was asked for, if one was.
    pub last: Option<NonZeroUsize>,
    /// When the first began.
    pub from: Option<Time>,
    /// When the last ended.
    pub to: Option<Time>,
}

/// Attempts with waits that count as work, because nothing shows them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HiddenWaitCount {
    /// The agent's name, which this release need not know.
    pub agent: Option<String>,
    /// Which of their waits are hidden.
    pub which: HiddenWaits,
    /// How many attempts there are.
    pub attempts: usize,
}

/// One phase's part of the whole.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PhaseTime {
    /// Its name in `phase` events.
    pub name: String,
    /// Its name for people.
    pub label: String,
    /// Its time in all attempts.
    pub seconds: f64,
    /// From 0 to 1.
    pub share: f64,
}

/// What the attempts show of the timeouts that they ran under.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cutoffs {
    /// The most effective work in an attempt that ended as `budgetExceeded`.
    pub budget_seconds: Option<f64>,
    /// The longest silence before an `idle` stop.
    pub idle_seconds: Option<f64>,
    /// The most effective work in any attempt.
    pub longest_attempt_seconds: f64,
}

/// The fruitless attempts on one set of records.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WastefulBatch {
    /// In the order of their first handoff.
    pub records: Vec<Record>,
    /// Their titles in that order, if any has one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub titles: Vec<String>,
    /// How many attempts there were.
    pub attempts: usize,
    /// Their effective work.
    pub fruitless_seconds: f64,
}

/// The attempts that met one error.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommonError {
    /// The diagnosis's fingerprint, or its text if it has none.
    pub fingerprint: String,
    /// The words of the first.
    pub error: String,
    /// How many attempts there were.
    pub attempts: usize,
    /// Their lengths, summed.
    pub seconds: f64,
}

/// The attempts in one project.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ProjectTime {
    /// Its folder, or what the agent keeps in place of that. With none, these are the attempts that name none.
    pub project: Option<String>,
    /// How many attempts there were.
    pub attempts: usize,
    /// Their lengths, summed.
    pub seconds: f64,
    /// From 0 to 1.
    pub share: f64,
    /// The provider's waits, in them and between them.
    pub total_wait_seconds: f64,
    /// The name of the phase that took longest.
    pub longest_phase: Option<String>,
    /// What they cost, as far as that is known.
    pub cost_usd: Option<f64>,
    /// Some of the cost was worked out from tokens.
    pub cost_is_estimate: bool,
    /// What they used, as far as that is known.
    pub tokens: Option<Tokens>,
}

/// Time that went on one thing which a user can change. No moment is in two losses.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Loss {
    /// What it went on.
    pub kind: LossKind,
    /// The same for people.
    pub label: &'static str,
    /// How much it was.
    pub seconds: f64,
    /// Of the attempts and the waits between them, from 0 to 1.
    pub share: f64,
    /// How many attempts had a part in it.
    pub attempts: usize,
    /// The project with over half of it, where there are several.
    pub project: Option<String>,
    /// What to do about it.
    pub advice: &'static str,
}

/// What time was lost on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum LossKind {
    /// Waits between attempts.
    Limits,
    /// Waits within attempts.
    Retries,
    /// The silence before an `idle` stop.
    Silence,
    /// Fruitless attempts that ran out of time or context.
    OutOfBudget,
    /// Fruitless attempts that ended as `environmentError`.
    Environment,
    /// Attempts that were interrupted before any progress.
    Interrupted,
    /// Other fruitless attempts.
    NoProgress,
    /// The start of other attempts, up to the first tool call.
    Starting,
    /// Their reads and searches, and the time after each.
    Reading,
    /// Their builds and tests.
    Builds,
    /// The checks that a run made of their work.
    Checks,
    /// Their other commands.
    Commands,
}

/// One attempt, phase by phase.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct AttemptPhases {
    /// Whose it was.
    pub worker: Worker,
    /// Its batch.
    pub records: Vec<Record>,
    /// Their titles in that order, if any has one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub titles: Vec<String>,
    /// When it began.
    pub start: Time,
    /// Its length.
    pub seconds: f64,
    /// One of the names in [`Report::outcomes`].
    pub outcome: &'static str,
    /// Its first error.
    pub error: Option<String>,
    /// In order.
    pub phases: Vec<PhaseStretch>,
}

/// One stretch of one phase.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PhaseStretch {
    /// The phase's name in `phase` events.
    pub name: String,
    /// When the stretch began.
    pub start: Time,
    /// Its length.
    pub seconds: f64,
}

/// How a report compares with a baseline.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    /// The result.
    pub verdict: SpeedVerdict,
    /// The baseline's seconds per finished record over the current ones, if the two can be compared.
    pub speedup: Option<f64>,
    /// The baseline's measure.
    pub baseline_seconds_per_finished_record: Option<f64>,
    /// This report's.
    pub current_seconds_per_finished_record: Option<f64>,
    /// The verdict and its grounds, in a sentence.
    pub reason: String,
}

/// Whether records were finished more quickly than in a baseline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum SpeedVerdict {
    /// They were.
    Faster,
    /// They took longer.
    Slower,
    /// The two are within noise of each other.
    Same,
    /// The two say nothing of each other.
    NotComparable,
}
