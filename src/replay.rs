//! Refolds a log and decides again at each `replan`.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::{Map, Value};
use unstall_events::{Entry, Json, Kind, Record, Time, Worker};
use unstall_projector::Projection;
use unstall_resizer::{Decision, Policy, PolicyError, decide};

use crate::{Error, Unstall};

/// A `replan`, with the state just after it.
pub struct Replayed<'a> {
    /// Its line in the log.
    pub line: u64,
    /// When it was planned.
    pub at: Time,
    /// Who planned it.
    pub worker: &'a Worker,
    /// The records that were proposed.
    pub candidate: &'a [Record],
    /// The decision that was recorded with it.
    pub sizing: Option<Sizing<'a>>,
    projection: &'a Projection,
}

impl Replayed<'_> {
    /// Returns the decision just after this `replan`, under any settings.
    pub fn decide(&self, policy: &Policy) -> Result<Decision, Error> {
        Ok(decide(self.projection, self.candidate, policy)?)
    }
}

/// A decision as a `replan` recorded it.
#[derive(Clone, Copy)]
pub struct Sizing<'a>(&'a Json);

impl Sizing<'_> {
    /// Returns the settings that it names, if it names any.
    pub fn policy(&self) -> Result<Option<Policy>, PolicyError> {
        #[derive(Deserialize)]
        struct Named<'a> {
            #[serde(borrow)]
            policy: Option<Cow<'a, str>>,
        }
        let named: Named<'_> = serde_json::from_str(self.0.as_str()).map_err(|_| PolicyError::Unreadable)?;
        named.policy.map(|text| text.parse()).transpose()
    }

    /// Lists the fields in which it differs from `decision`, each with its recorded and its new value.
    pub fn differences(&self, decision: &Decision) -> Vec<(String, Value, Value)> {
        /// Wording and release numbers may change.
        const NOT_COMPARED: [&str; 2] = ["reason", "policy"];
        let recorded: Map<String, Value> = self.0.parse().unwrap_or_default();
        let mut decided = serde_json::to_value(decision).expect("a decision is valid JSON");
        let pairs = recorded.into_iter().filter(|(field, _)| !NOT_COMPARED.contains(&field.as_str()));
        pairs
            .filter_map(|(field, old)| decided.get_mut(&field).map(Value::take).map(|new| (field, old, new)))
            .filter(|(_, old, new)| old != new && (!old.is_number() || old.as_f64() != new.as_f64()))
            .collect()
    }
}

impl Unstall {
    /// Folds the log from its start, and gives `visit` each `replan`. It writes nothing at all.
    ///
    /// `visit` must not use this log.
    pub fn replay(
        &self,
        mut visit: impl FnMut(Replayed<'_>) -> Result<(), Error> + Send,
    ) -> Result<(), Error> {
        let mut projection = Projection::in_memory();
        self.read(|block| {
            projection.apply_all(&block.entries, &mut (), |projection, (), Entry { event, line, .. }| {
                let Kind::Replan { records, sizing } = &event.kind else { return Ok(()) };
                let sizing = sizing.as_ref().map(Sizing);
                visit(Replayed {
                    line: *line,
                    at: event.at,
                    worker: &event.worker,
                    candidate: records,
                    sizing,
                    projection,
                })
            })
        })
    }
}
