//! One event from the command line. The flags become JSON, so the one parser of events judges them.

use std::path::PathBuf;

use serde::Serialize;

use super::diagnosis;
use crate::cli::failure::refuse;
use crate::{Error, Event, Json, Kind, Outcome, Time, Unstall};

#[derive(clap::Args, Serialize)]
#[serde(rename_all = "camelCase")]
#[command(next_help_heading = "Fields of one event")]
pub struct EventFlags {
    /// The event's type
    #[arg(value_name = "TYPE", help_heading = "Arguments")]
    #[serde(rename = "type")]
    kind: Option<String>,
    /// The event's records
    #[arg(value_name = "RECORD", help_heading = "Arguments")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    records: Vec<String>,
    #[command(flatten)]
    #[serde(flatten)]
    fields: Fields,
}

#[derive(clap::Args, Serialize)]
#[serde(rename_all = "camelCase")]
#[group(requires = "kind", multiple = true)]
struct Fields {
    /// Whose event it is [default: main]
    #[arg(long, value_name = "NAME")]
    worker: Option<String>,
    /// When it happened: RFC 3339 or epoch seconds [default: now]
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
    /// Makes sending the event twice safe [default: a new one]
    #[arg(long, value_name = "UUID")]
    id: Option<String>,
    /// Anything else to keep with it
    #[arg(long, value_name = "JSON", value_parser = Json::from_text)]
    meta: Option<Json>,
    /// replan: the decision
    #[arg(long, value_name = "JSON", value_parser = Json::from_text)]
    #[serde(skip_serializing_if = "Option::is_none")]
    sizing: Option<Json>,
    /// handoff: a worker that hands the records over
    #[arg(long, value_name = "WORKER")]
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<String>,
    /// handoff: the module whose share this is
    #[arg(long, value_name = "NAME")]
    #[serde(skip_serializing_if = "Option::is_none")]
    module: Option<String>,
    /// providerWait: the wait lasts this long from now
    #[arg(long, allow_negative_numbers = true)]
    #[serde(skip_serializing_if = "Option::is_none")]
    seconds: Option<f64>,
    /// providerWait: the wait lasted from this time until now
    #[arg(long, value_name = "TIME")]
    #[serde(skip_serializing_if = "Option::is_none")]
    since: Option<String>,
    /// providerWait: why
    #[arg(long, value_name = "TEXT")]
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    /// progress: the records are finished
    #[arg(long, value_name = "true|false", num_args = 0..=1, default_missing_value = "true")]
    #[serde(skip)]
    done: Option<String>,
    /// progress: names the result; the same evidence again is no new progress
    #[arg(long, value_name = "TEXT")]
    #[serde(skip_serializing_if = "Option::is_none")]
    evidence: Option<String>,
    /// phase: its name
    #[arg(long)]
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    /// receipt: the build's verdict
    #[arg(long, value_name = "true|false", num_args = 0..=1, default_missing_value = "true")]
    #[serde(skip)]
    ok: Option<String>,
    /// stop: done, failed, budgetExceeded, idle, providerError, environmentError or interrupted
    #[arg(long)]
    #[serde(skip_serializing_if = "Option::is_none")]
    outcome: Option<String>,
    /// stop: a record that the error names; may be repeated
    #[arg(long, value_name = "RECORD")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    blamed: Vec<String>,
    /// stop: what `diagnose --json` printed, or failed output to diagnose; fills in `blamed`
    #[arg(long, value_name = "FILE")]
    #[serde(skip)]
    diagnosis: Option<PathBuf>,
    /// stop: what the attempt cost, in US dollars
    #[arg(long, value_name = "USD", allow_negative_numbers = true)]
    #[serde(skip_serializing_if = "Option::is_none")]
    cost_usd: Option<f64>,
}

#[derive(Serialize)]
struct Wire<'a> {
    #[serde(flatten)]
    flags: &'a EventFlags,
    #[serde(skip_serializing_if = "Option::is_none")]
    done: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ok: Option<bool>,
}

/// Reads `--ok`, `--ok false` and `--ok RECORD` alike: a word that is no verdict is a record.
fn switch(word: Option<String>, records: &mut Vec<String>) -> Option<bool> {
    word.map(|word| {
        word.to_ascii_lowercase().parse().unwrap_or_else(|_| {
            records.insert(0, word);
            true
        })
    })
}

impl EventFlags {
    /// Returns the event, or `None` if no type was given.
    pub fn event(mut self, log: &Unstall) -> anyhow::Result<Option<Event>> {
        let Some(kind) = &self.kind else { return Ok(None) };
        if kind == "phase" && self.fields.name.is_none() && self.records.len() == 1 {
            self.fields.name = self.records.pop();
        }
        if [self.fields.seconds, self.fields.cost_usd].iter().flatten().any(|number| !number.is_finite()) {
            return Err(refuse("a number is not finite", "give a plain number such as 60 or 0.25"));
        }
        let done = switch(self.fields.done.take(), &mut self.records);
        let ok = switch(self.fields.ok.take(), &mut self.records);
        let text = serde_json::to_string(&Wire { flags: &self, done, ok })?;
        let mut event = Event::parse(&text, Some(Time::now())).map_err(Error::from)?;

        if let Some(path) = &self.fields.diagnosis {
            let Kind::Stop { outcome, blamed, diagnosis, .. } = &mut event.kind else {
                return Err(refuse(
                    "only a `stop` has a diagnosis",
                    "use `unstall append stop --diagnosis FILE`",
                ));
            };
            let (stored, found) = diagnosis::read(path)?;
            if blamed.is_empty() {
                *blamed = found.blamed(log.batch_of(&event.worker)?);
            }
            *diagnosis = Some(stored);
            outcome.get_or_insert(Outcome::Failed);
        }
        Ok(Some(event))
    }
}
