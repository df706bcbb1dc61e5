//! The data that the page's script draws. Times are milliseconds since the epoch.

use std::borrow::Cow;

use indexmap::IndexSet;
use serde::Serialize;
use unstall_events::{Record, Time, printable};
use unstall_projector::{Projection, Stale};

use crate::attempt::{Productivity, ReportedAttempt};
use crate::collector::Collector;
use crate::errors::shown;
use crate::markers::AttemptMarkers;
use crate::phases::{PhaseId, known_phases, label};
use crate::spans::{self, PhaseSpan};
use crate::words::{dollars, outcome};

/// A browser shows this many attempts with ease. The tables still cover them all.
const MAX_ATTEMPTS: usize = 50_000;
/// How many of a batch's records are named.
const MAX_RECORDS: usize = 50;
/// The style sheet has this many colours for a scheduler's own phases.
const SPARE_COLOURS: usize = 8;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Timeline<'a> {
    attempts_left_out: usize,
    /// Each phase's label and colour.
    phases: Vec<(&'a str, String)>,
    workers: Vec<Cow<'a, str>>,
    /// Each task's title.
    tasks: Vec<Cow<'a, str>>,
    /// Each batch's size and first tasks.
    batches: Vec<(usize, Vec<usize>)>,
    errors: Vec<String>,
    attempts: Vec<DrawnAttempt<'a>>,
    /// Each one's worker, start and end, whether it is a usage limit, and its reason.
    explained_waits: Vec<(usize, i64, i64, bool, Option<String>)>,
    /// Each one's worker, time, old size, new size and reason.
    resizes: Vec<(usize, i64, usize, usize, Option<String>)>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct DrawnAttempt<'a> {
    worker: usize,
    /// Imported conversations share their agent's rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    agent: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    project: Option<&'a str>,
    batch: usize,
    start: i64,
    outcome: &'static str,
    productivity: Productivity,
    /// Each error, with the first tasks that it is about.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    errors: Vec<(usize, Vec<usize>)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cost: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    /// Each span's phase, start within the attempt, and length.
    spans: Vec<(PhaseId, i64, i64)>,
    /// The start and end of each wait between it and its worker's next.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    waits_after: Vec<(i64, i64)>,
    /// When it last moved a task forward, the tasks that it finished, and the others that it moved.
    #[serde(skip_serializing_if = "Option::is_none")]
    progress: Option<(i64, Vec<usize>, Vec<usize>)>,
}

/// Numbers what the drawn attempts use, so that nothing else goes into the page.
struct PageTables<'a> {
    collector: &'a Collector,
    projection: &'a Projection,
    workers: IndexSet<usize>,
    /// Each task's ID and title.
    tasks: IndexSet<(&'a str, &'a str)>,
    batches: IndexSet<(usize, Vec<usize>)>,
    errors: IndexSet<usize>,
    spans: Vec<PhaseSpan>,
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
    pub fn of(
        collector: &'a Collector,
        projection: &'a Projection,
        window: &[&'a ReportedAttempt],
    ) -> Result<Self, Stale> {
        let attempts_left_out = window.len().saturating_sub(MAX_ATTEMPTS);
        let drawn = &window[attempts_left_out..];
        let (workers, tasks, batches, errors, spans) = Default::default();
        let mut tables = PageTables { collector, projection, workers, tasks, batches, errors, spans };
        let attempts = drawn.iter().map(|attempt| tables.attempt(attempt)).collect::<Result<_, _>>()?;

        let first = drawn.first().map_or(Time::MAX, |attempt| attempt.start());
        let row = |worker: usize, at: Time| tables.workers.get_index_of(&worker).filter(|_| at >= first);
        let waits =
            collector.markers.iter().flat_map(|markers| &markers.explained_waits).filter_map(|wait| {
                let ((from, to), reason) = (wait.span, wait.reason.as_deref().map(shown));
                Some((row(wait.worker, to)?, millis(from), millis(to), wait.is_limit, reason))
            });
        let resizes =
            collector.markers.iter().flat_map(|markers| markers.resizes.all()).filter_map(|resize| {
                Some((
                    row(resize.worker, resize.at)?,
                    millis(resize.at),
                    resize.from,
                    resize.to,
                    resize.reason,
                ))
            });
        Ok(Self {
            attempts_left_out,
            phases: collector.phases.iter().zip(0..).map(|(name, id)| (label(name), colour(id))).collect(),
            explained_waits: waits.collect(),
            resizes: resizes.collect(),
            workers: tables
                .workers
                .iter()
                .map(|&worker| printable(&collector.workers[worker].name))
                .collect(),
            tasks: tables.tasks.iter().map(|(_, title)| printable(title)).collect(),
            errors: tables.errors.iter().map(|&error| collector.errors.text(error)).collect(),
            batches: tables.batches.into_iter().collect(),
            attempts,
        })
    }
}

impl<'a> PageTables<'a> {
    fn task(&mut self, record: &'a Record, attempt: &ReportedAttempt) -> usize {
        self.tasks.insert_full((record.as_str(), self.collector.titles.at(record, attempt.begun_by))).0
    }

    fn first_tasks(&mut self, records: &'a [Record], attempt: &ReportedAttempt) -> Vec<usize> {
        records.iter().take(MAX_RECORDS).map(|record| self.task(record, attempt)).collect()
    }

    fn attempt(&mut self, attempt: &'a ReportedAttempt) -> Result<DrawnAttempt<'a>, Stale> {
        let (collector, start) = (self.collector, millis(attempt.start()));
        let markers = collector.markers.as_ref().and_then(|markers| markers.attempts.get(&attempt.begun_by));
        let records = &collector.batches[attempt.batch];
        let batch = (records.len(), self.first_tasks(records, attempt));
        let errors = attempt.errors.iter().map(|error| {
            (self.errors.insert_full(error.id.text).0, self.first_tasks(&error.records, attempt))
        });
        let errors = errors.collect();
        let waits_after = markers.iter().flat_map(|markers| &markers.waits_after);
        // Nobody waited for a limit that ended a conversation for good.
        let waits_after = waits_after.filter(|_| !(attempt.is_imported() && attempt.waited_after.is_zero()));
        spans::cut(attempt, &mut self.spans);
        let span = |it: &PhaseSpan| (it.phase, millis(it.start) - start, millis(it.end) - millis(it.start));
        Ok(DrawnAttempt {
            worker: self.workers.insert_full(attempt.worker()).0,
            agent: attempt
                .usage
                .as_ref()
                .filter(|usage| usage.imported)
                .and_then(|usage| usage.agent.as_deref()),
            project: attempt
                .project
                .filter(|_| attempt.is_imported())
                .map(|index| &*collector.projects[index]),
            batch: self.batches.insert_full(batch).0,
            start,
            outcome: outcome(attempt.outcome_name()),
            productivity: attempt.productivity(),
            errors,
            cost: attempt.cost().map(|cost| dollars(cost.amount, cost.is_estimate)),
            message: markers.and_then(|markers| markers.message.as_deref()).map(shown),
            spans: self.spans.iter().map(span).collect(),
            waits_after: waits_after.map(|(from, to)| (millis(*from), millis(*to))).collect(),
            progress: markers
                .filter(|it| !it.moved.is_empty())
                .map(|it| self.progress(attempt, it))
                .transpose()?,
        })
    }

    fn progress(
        &mut self,
        attempt: &ReportedAttempt,
        markers: &AttemptMarkers,
    ) -> Result<(i64, Vec<usize>, Vec<usize>), Stale> {
        let (mut finished, mut moved) = (Vec::new(), Vec::new());
        for (id, is_finished) in &markers.moved {
            let task = self.task(&self.projection.record(*id)?.name, attempt);
            if *is_finished { &mut finished } else { &mut moved }.push(task);
        }
        // A verdict may come long after the work, from a check or from a person.
        Ok((millis(markers.moved_at.min(attempt.end()).max(attempt.start())), finished, moved))
    }
}
