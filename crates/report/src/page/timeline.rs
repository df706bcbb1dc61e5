//! The data that the page's script draws. Times are milliseconds since the epoch.

use indexmap::IndexSet;
use serde::Serialize;
use unstall_agents::Agent;
use unstall_events::{Record, Time};

use crate::entry::{Entry, Worth};
use crate::ledger::Ledger;
use crate::mark::{Mark, MarkKind};
use crate::steps::{self, PhaseId, Step, known_phases};
use crate::units::counted;

/// A browser shows this many attempts with ease. The tables still cover them all.
const MAX_ATTEMPTS: usize = 50_000;
/// How many of a batch's records are named.
const MAX_RECORDS: usize = 50;
/// The style sheet has this many colours for a scheduler's own phases.
const SPARE_COLOURS: usize = 8;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Timeline<'a> {
    attempts_left_out: usize,
    /// Each phase's label and colour.
    phases: Vec<(&'a str, String)>,
    workers: Vec<&'a str>,
    /// Each batch's size and first records.
    batches: Vec<(usize, &'a [Record])>,
    errors: Vec<&'a str>,
    attempts: Vec<Attempt>,
    /// Each mark's worker, time, kind and text.
    marks: Vec<(usize, i64, &'static str, String)>,
}

#[derive(Serialize)]
struct Attempt {
    worker: usize,
    /// Imported conversations share their agent's rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    agent: Option<Agent>,
    batch: usize,
    start: i64,
    outcome: &'static str,
    worth: Worth,
    error: Option<usize>,
    cost: Option<f64>,
    /// Each step's phase, start within the attempt, and length.
    steps: Vec<(PhaseId, i64, i64)>,
}

fn millis(time: Time) -> i64 {
    time.as_micros() / 1000
}

/// Returns the name of a phase's colour in the style sheet.
pub(super) fn colour(phase: PhaseId) -> String {
    match known_phases().nth(phase) {
        Some((name, _)) => name.into(),
        None => format!("spare{}", (phase - known_phases().count()) % SPARE_COLOURS),
    }
}

impl<'a> Timeline<'a> {
    pub fn of(ledger: &'a Ledger, window: &[&Entry]) -> Self {
        let attempts_left_out = window.len().saturating_sub(MAX_ATTEMPTS);
        let shown = &window[attempts_left_out..];
        // Only what the shown attempts use goes into the page.
        let [mut workers, mut batches, mut errors] = [(); 3].map(|()| IndexSet::new());
        let mut steps = Vec::new();
        let attempts = shown.iter().map(|entry| {
            steps::cut(entry, &mut steps);
            let start = millis(entry.start());
            let step =
                |step: &Step| (step.phase, millis(step.start) - start, millis(step.end) - millis(step.start));
            Attempt {
                worker: workers.insert_full(entry.worker()).0,
                agent: entry
                    .notes
                    .as_ref()
                    .filter(|notes| notes.imported)
                    .and_then(|notes| notes.agent.as_ref()?.parse().ok()),
                batch: batches.insert_full(entry.batch).0,
                start,
                outcome: entry.outcome_name(),
                worth: entry.worth(),
                error: entry.error.map(|error| errors.insert_full(error).0),
                cost: entry.cost_usd,
                steps: steps.iter().map(step).collect(),
            }
        });
        let attempts = attempts.collect();

        // A decision comes before its attempt, so marks are kept from where the earlier attempts end.
        let first = shown.first().map_or(Time::MIN, |entry| entry.start());
        let earlier = ledger.entries.iter().filter(|entry| entry.start() < first);
        let since = earlier.map(|entry| entry.end().min(first)).max();
        let marks = ledger.marks.iter().flatten().filter(|mark| Some(mark.at) >= since).filter_map(|mark| {
            let (kind, text) = describe(mark);
            Some((workers.get_index_of(&mark.worker)?, millis(mark.at), kind, text))
        });
        let batch = |&index: &usize| {
            let records = &ledger.batches[index];
            (records.len(), &records[..records.len().min(MAX_RECORDS)])
        };
        Self {
            attempts_left_out,
            phases: ledger
                .phases
                .iter()
                .zip(0..)
                .map(|(name, id)| (steps::label(name), colour(id)))
                .collect(),
            marks: marks.collect(),
            workers: workers.iter().map(|&worker| ledger.workers[worker].name.as_str()).collect(),
            batches: batches.iter().map(batch).collect(),
            errors: errors.iter().map(|&error| ledger.errors[error].as_str()).collect(),
            attempts,
        }
    }
}

fn describe(mark: &Mark) -> (&'static str, String) {
    match &mark.kind {
        MarkKind::Progress { reset, finished } => {
            ("progress", format!("Progress on {}, {finished} finished", counted(*reset, "record")))
        }
        MarkKind::Resize(sizing) => {
            let kind = if sizing.limit < sizing.normal_limit { "cut" } else { "regrown" };
            (
                kind,
                format!("{}: {} of {}\n{}", sizing.action, sizing.limit, sizing.normal_limit, sizing.reason),
            )
        }
        MarkKind::Wait(reason) => ("wait", reason.to_string()),
    }
}
