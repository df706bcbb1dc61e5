//! What a scheduler can say.

use std::borrow::Cow;
use std::fmt;
use std::ops::Not;
use std::str::FromStr;
use std::time::Duration;

use compact_str::CompactString;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Serialize, Serializer};
use uuid::Uuid;

use crate::spelling::lookup;
use crate::{
    Details, EventError, FORMAT_VERSION, Json, MAX_RECORDS, NightEvent, Record, Time, Usage, WaitCause,
    Worker, fresh,
};

const MAX_WAIT: Duration = Duration::from_hours(30 * 24);

/// One line of the log.
///
/// ```
/// # use unstall_events::{Event, Kind};
/// let event = Event::now(Kind::handoff(["parser".parse()?])).by("night-shift".parse()?);
/// assert_eq!(event.kind.records(), ["parser"]);
/// # Ok::<(), unstall_events::EventError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// What happened.
    pub kind: Kind,
    /// The fields of its type that most schedulers leave out.
    pub details: Option<Box<Details>>,
    /// When it happened.
    pub at: Time,
    /// Whose event it is.
    pub worker: Worker,
    /// An event whose ID was seen before is skipped.
    pub id: Option<Uuid>,
    /// The user's own JSON. Unstall never reads it.
    pub meta: Option<Json>,
}

/// An event as it is written.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Event", description = "One line of the log.", deny_unknown_fields)]
struct Written<'a> {
    #[serde(flatten)]
    kind: &'a Kind,
    #[serde(flatten)]
    details: Option<&'a Details>,
    /// When it happened. `append` fills this in.
    at: Time,
    /// Whose event it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    worker: Option<&'a Worker>,
    /// An event whose ID was seen before is skipped. `append` fills this in.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", extend("format" = "uuid"))]
    id: Option<Uuid>,
    /// Anything else, kept untouched.
    #[serde(skip_serializing_if = "Option::is_none")]
    meta: Option<&'a Json>,
    /// The format version. It is left out of a line that means the same in every format.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = FORMAT_VERSION))]
    v: Option<u64>,
}

impl Serialize for Event {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { kind, details, at, worker, id, meta } = self;
        let needs_version = details.is_some()
            || meta.is_some()
            || matches!(kind, Kind::Night(_) | Kind::ProviderWait { reason: Some(_), .. });
        let written = Written {
            kind,
            details: details.as_deref(),
            at: *at,
            worker: Some(worker).filter(|worker| !worker.is_default()),
            id: *id,
            meta: meta.as_ref(),
            v: needs_version.then_some(FORMAT_VERSION),
        };
        written.serialize(serializer)
    }
}

impl JsonSchema for Event {
    fn schema_name() -> Cow<'static, str> {
        Written::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Written::json_schema(generator)
    }
}

/// What happened.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Kind {
    /// This whole candidate was planned, in this order.
    Replan {
        /// The records.
        #[schemars(length(min = 1, max = MAX_RECORDS))]
        records: Vec<Record>,
        /// The decision.
        #[serde(skip_serializing_if = "Option::is_none")]
        sizing: Option<Json>,
    },
    /// The worker starts on these records.
    Handoff {
        /// The records.
        #[schemars(length(min = 1, max = MAX_RECORDS))]
        records: Vec<Record>,
        /// A worker that hands them over.
        #[serde(skip_serializing_if = "Option::is_none")]
        from: Option<Worker>,
        /// The module whose share this is.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[schemars(with = "Option<String>")]
        module: Option<CompactString>,
    },
    /// The provider holds the worker up.
    ProviderWait {
        /// How long.
        #[serde(flatten)]
        wait: Wait,
        /// The provider's words.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[schemars(with = "Option<String>")]
        reason: Option<CompactString>,
    },
    /// These records moved forward.
    Progress {
        /// The records.
        #[schemars(length(min = 1, max = MAX_RECORDS))]
        records: Vec<Record>,
        /// They are finished.
        #[serde(default, skip_serializing_if = "Not::not")]
        done: bool,
        /// Names the result. The same evidence again is no new progress.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[schemars(with = "Option<String>")]
        evidence: Option<CompactString>,
    },
    /// The worker enters this phase of its attempt.
    Phase {
        /// Its name.
        #[schemars(with = "String")]
        name: CompactString,
    },
    /// The worker is still running.
    Heartbeat,
    /// Their work is written, and waits for its build and receipt.
    Ready {
        /// The records.
        #[schemars(length(min = 1, max = MAX_RECORDS))]
        records: Vec<Record>,
    },
    /// The build's verdict. `ok` finishes the records.
    Receipt {
        /// The records.
        #[schemars(length(min = 1, max = MAX_RECORDS))]
        records: Vec<Record>,
        /// Whether they passed.
        ok: bool,
    },
    /// The attempt ends.
    Stop {
        /// How it ended.
        #[serde(skip_serializing_if = "Option::is_none")]
        outcome: Option<Outcome>,
        /// The records that its error names.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        blamed: Vec<Record>,
        /// Why it failed.
        #[serde(skip_serializing_if = "Option::is_none")]
        diagnosis: Option<Json>,
        /// What it cost, in US dollars.
        #[serde(skip_serializing_if = "Option::is_none")]
        cost_usd: Option<f64>,
    },
    /// Start these records afresh, finished or not.
    Retry {
        /// The records.
        #[schemars(length(min = 1, max = MAX_RECORDS))]
        records: Vec<Record>,
    },
    /// What a run, or a person who steers it, says.
    #[serde(untagged)]
    Night(Box<NightEvent>),
}

/// How long a provider holds a worker up.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub enum Wait {
    /// For this long, from the event's time.
    #[serde(rename = "seconds", serialize_with = "as_seconds")]
    For(#[schemars(with = "f64", range(min = 0, max = MAX_WAIT.as_secs()))] Duration),
    /// From this time, until the event's.
    #[serde(rename = "since")]
    Since(Time),
}

fn as_seconds<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(duration.as_micros() as f64 / 1e6)
}

impl Wait {
    /// Returns a wait of `seconds`, which may be neither negative nor over 30 days.
    pub fn of_seconds(seconds: f64) -> Result<Self, EventError> {
        if seconds < 0.0 {
            return Err(EventError::NegativeWait);
        }
        if seconds.is_nan() || seconds > MAX_WAIT.as_secs_f64() {
            return Err(EventError::WaitTooLong);
        }
        Ok(Self::For(Duration::from_micros((seconds * 1e6).round() as u64)))
    }

    /// Returns the wait's start and end, given its event's time.
    pub fn span(self, at: Time) -> (Time, Time) {
        match self {
            Self::For(duration) => (at, at + duration),
            Self::Since(start) => (start, at),
        }
    }
}

/// How an attempt ended.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, serde::Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase")]
pub enum Outcome {
    /// The worker claims success. That finishes no record.
    Done,
    /// The work failed.
    Failed,
    /// It ran out of time or context.
    BudgetExceeded,
    /// It went silent.
    Idle,
    /// The provider failed.
    ProviderError,
    /// An expired login or a missing tool.
    EnvironmentError,
    /// The scheduler was stopped.
    Interrupted,
}

impl Outcome {
    /// Every outcome with its wire name, in the order of the variants.
    const NAMES: [(&str, Self); 7] = [
        ("done", Self::Done),
        ("failed", Self::Failed),
        ("budgetExceeded", Self::BudgetExceeded),
        ("idle", Self::Idle),
        ("providerError", Self::ProviderError),
        ("environmentError", Self::EnvironmentError),
        ("interrupted", Self::Interrupted),
    ];

    /// Returns the name on the wire.
    pub fn as_str(self) -> &'static str {
        Self::NAMES[self as usize].0
    }

    /// Says whether an attempt that ended so had a fair chance.
    pub fn is_fair(self) -> bool {
        !matches!(self, Self::ProviderError | Self::EnvironmentError | Self::Interrupted)
    }
}

impl FromStr for Outcome {
    type Err = EventError;

    fn from_str(text: &str) -> Result<Self, EventError> {
        lookup("outcome", &Self::NAMES, text)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl Kind {
    /// A `handoff` of `records`.
    pub fn handoff(records: impl Into<Vec<Record>>) -> Self {
        Self::Handoff { records: records.into(), from: None, module: None }
    }

    /// A `progress` that finishes `records`.
    pub fn finished(records: impl Into<Vec<Record>>) -> Self {
        Self::Progress { records: records.into(), done: true, evidence: None }
    }

    /// A `stop` with nothing but its outcome.
    pub fn stop(outcome: Outcome) -> Self {
        Self::Stop { outcome: Some(outcome), blamed: Vec::new(), diagnosis: None, cost_usd: None }
    }

    /// Returns the event's `type`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Replan { .. } => "replan",
            Self::Handoff { .. } => "handoff",
            Self::ProviderWait { .. } => "providerWait",
            Self::Progress { .. } => "progress",
            Self::Phase { .. } => "phase",
            Self::Heartbeat => "heartbeat",
            Self::Ready { .. } => "ready",
            Self::Receipt { .. } => "receipt",
            Self::Stop { .. } => "stop",
            Self::Retry { .. } => "retry",
            Self::Night(event) => event.name(),
        }
    }

    /// Returns the event's `records`, if its type has them.
    pub fn records(&self) -> &[Record] {
        if let Self::Night(event) = self { event.records() } else { self.listed().unwrap_or_default() }
    }

    fn listed(&self) -> Option<&[Record]> {
        match self {
            Self::Replan { records, .. }
            | Self::Handoff { records, .. }
            | Self::Progress { records, .. }
            | Self::Ready { records }
            | Self::Receipt { records, .. }
            | Self::Retry { records } => Some(records),
            Self::ProviderWait { .. }
            | Self::Phase { .. }
            | Self::Heartbeat
            | Self::Stop { .. }
            | Self::Night(_) => None,
        }
    }

    /// Returns the event's list of records: `blamed` for a `stop`.
    pub(crate) fn list_mut(&mut self) -> Option<&mut Vec<Record>> {
        match self {
            Self::Replan { records, .. }
            | Self::Handoff { records, .. }
            | Self::Progress { records, .. }
            | Self::Ready { records }
            | Self::Receipt { records, .. }
            | Self::Retry { records }
            | Self::Stop { blamed: records, .. } => Some(records),
            Self::ProviderWait { .. } | Self::Phase { .. } | Self::Heartbeat | Self::Night(_) => None,
        }
    }

    /// Checks what the types cannot, for an event at `at`.
    ///
    /// Readers and writers share this, so what is written can be read.
    pub(crate) fn check(&self, at: Time) -> Result<(), EventError> {
        at.checked()?;
        match self {
            Self::ProviderWait { wait, .. } => {
                let (start, end) = wait.span(at);
                if start.checked()? > end {
                    return Err(EventError::NegativeWait);
                }
                if end.since(start) > MAX_WAIT {
                    return Err(EventError::WaitTooLong);
                }
            }
            Self::Phase { name } if name.is_empty() => return Err(EventError::EmptyName("phase")),
            Self::Stop { blamed, .. } if blamed.len() > MAX_RECORDS => {
                return Err(EventError::TooManyRecords);
            }
            Self::Stop { cost_usd: Some(cost), .. } if !(0.0..f64::INFINITY).contains(cost) => {
                return Err(EventError::BadCost);
            }
            _ => {}
        }
        match self.listed() {
            Some([]) => Err(EventError::NoRecords),
            Some(records) if records.len() > MAX_RECORDS => Err(EventError::TooManyRecords),
            _ => Ok(()),
        }
    }
}

impl Event {
    /// Returns the default worker's event at `at`, with no ID yet.
    pub fn at(at: Time, kind: Kind) -> Self {
        Self { kind, details: None, at, worker: Worker::default(), id: None, meta: None }
    }

    /// Returns the default worker's event at this moment. It has its ID, so it is safe to send twice.
    pub fn now(kind: Kind) -> Self {
        Self { id: Some(fresh::new_id()), ..Self::at(Time::now(), kind) }
    }

    /// Makes this `worker`'s event.
    #[must_use]
    pub fn by(self, worker: Worker) -> Self {
        Self { worker, ..self }
    }

    /// Gives the event these further fields, which must be those of its type.
    #[must_use]
    pub fn with(self, details: Details) -> Self {
        Self { details: Some(Box::new(details)), ..self }
    }

    /// Returns what a `handoff` or a `stop` says of its agent.
    pub fn usage(&self) -> Option<&Usage> {
        let usage = match self.details.as_deref()? {
            Details::Handoff(details) => &details.usage,
            Details::Stop(details) => &details.usage,
            _ => return None,
        };
        Some(usage).filter(|usage| **usage != Usage::default())
    }

    /// Says whether this is a wait that only keeps a machine's sleep out of effective work.
    pub fn is_sleep(&self) -> bool {
        matches!(self.details.as_deref(), Some(Details::Wait(wait)) if wait.cause == WaitCause::Asleep)
    }
}
