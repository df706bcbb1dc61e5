//! Answers the morning's question: what became of each task.

use std::collections::BTreeMap;

use serde::Serialize;
use unstall_events::{AsideCause, Record, printable};
use unstall_mask::{Secrets, mask_credentials};
use unstall_projector::{Projection, RecordId, RecordState, Stale};
use unstall_resizer::{Standing, standing};

use super::patch::{PatchSource, ShownPatch};
use super::runs::{endings, folder_of, night_of};
use super::shares::{TaskAttempts, attempts_by_task};
use crate::attempt::{Dollars, ReportedAttempt, sum_known};
use crate::collector::Collector;
use crate::errors::{explain, shown};
use crate::words::{counted, dollars, grouped, listed};

/// How many tasks of one group get a row.
const MAX_ROWS: usize = 1000;
const MAX_PATCHES: usize = 200;
const MAX_PATCH_BYTES: usize = 2 << 20;

/// Where a task stands. Those that need a person come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
enum TaskState {
    Stuck,
    Asks,
    ToConfirm,
    Skipped,
    Unfinished,
    Finished,
}

impl TaskState {
    fn of(id: RecordId, projection: &Projection, collector: &Collector) -> Result<Self, Stale> {
        let record = projection.record(id)?;
        Ok(match &record.task().tries.aside {
            _ if record.is_finished => Self::Finished,
            Some((AsideCause::Asks, _)) => Self::Asks,
            Some((AsideCause::ToConfirm, _)) => Self::ToConfirm,
            Some((AsideCause::Skipped, _)) => Self::Skipped,
            None if matches!(standing(projection, id, &collector.policy)?, Standing::Stuck(_)) => Self::Stuck,
            None => Self::Unfinished,
        })
    }

    /// Returns its heading, and what is said of one such task and of several.
    fn words(self) -> [&'static str; 3] {
        match self {
            Self::Stuck => ["Stuck", "is stuck", "are stuck"],
            Self::Asks => ["Asks you", "asks you", "ask you"],
            Self::ToConfirm => ["To confirm", "is to confirm", "are to confirm"],
            Self::Skipped => ["Skipped", "is skipped", "are skipped"],
            Self::Unfinished => ["Not finished", "is not finished", "are not finished"],
            Self::Finished => ["Finished"; 3],
        }
    }
}

#[derive(Serialize)]
pub(super) struct TaskOverview {
    headline: String,
    /// How each of the latest runs ended.
    endings: Vec<String>,
    groups: Vec<TaskGroup>,
    /// The tasks of nights before the latest.
    earlier: Vec<TaskGroup>,
    earlier_count: usize,
}

#[derive(Serialize)]
struct TaskGroup {
    state: TaskState,
    heading: &'static str,
    count: String,
    rows: Vec<TaskRow>,
    rows_left_out: usize,
}

#[derive(Default, Serialize)]
struct TaskRow {
    title: String,
    cost: Option<String>,
    attempts: Option<String>,
    /// The place of its last attempt among those of the report.
    last_attempt: Option<usize>,
    /// The worker's words.
    words: Option<String>,
    error: Option<String>,
    /// The error is that of a batch of this many, and names none of them.
    error_shared_by: Option<usize>,
    /// The error's whole diagnosis.
    output: Option<String>,
    /// What to type next.
    command: Option<String>,
    change_name: &'static str,
    change: Option<ShownPatch>,
    /// What prints the whole change.
    change_command: Option<String>,
}

/// Writes rows, for as long as the page has room for their changes.
struct RowWriter<'a> {
    collector: &'a Collector,
    projection: &'a Projection,
    patches: &'a mut dyn PatchSource,
    secrets: Secrets,
    patches_left: usize,
    patch_bytes_left: usize,
}

impl TaskOverview {
    /// There is none for transcripts, which know of no tasks.
    pub fn of(
        collector: &Collector,
        projection: &Projection,
        window: &[&ReportedAttempt],
        patches: &mut dyn PatchSource,
    ) -> Result<Option<Self>, Stale> {
        let tried = attempts_by_task(collector, projection, window)?;
        let is_earlier = |attempt: &ReportedAttempt| {
            let night = night_of(projection, attempt.last_part.attempt.worker)?;
            Ok::<_, Stale>(night.is_some_and(|night| attempt.begun_by < night.begun_by))
        };
        let mut tasks: BTreeMap<(bool, TaskState), Vec<RecordId>> = BTreeMap::new();
        for (id, attempts) in projection.record_ids().zip(&tried) {
            if attempts.count > 0 || projection.record(id)?.task().tries.aside.is_some() {
                let state = TaskState::of(id, projection, collector)?;
                let is_earlier =
                    attempts.last.map(|(_, last)| is_earlier(last)).transpose()?.unwrap_or(false);
                tasks.entry((is_earlier, state)).or_default().push(id);
            }
        }
        let mut cost = None;
        for attempt in window.iter().filter(|attempt| !attempt.is_imported()) {
            cost = if is_earlier(attempt)? { cost } else { sum_known(cost, attempt.cost()) };
        }
        let endings = endings(projection)?;
        if tasks.is_empty() && endings.is_empty() {
            return Ok(None);
        }
        let counts =
            tasks.iter().filter(|((is_earlier, _), _)| !is_earlier).map(|(key, ids)| (key.1, ids.len()));
        let headline = headline(counts.collect(), cost);
        let mut overview =
            Self { headline, endings, groups: Vec::new(), earlier: Vec::new(), earlier_count: 0 };
        let (secrets, patches_left, patch_bytes_left) = (patches.secrets(), MAX_PATCHES, MAX_PATCH_BYTES);
        let mut writer =
            RowWriter { collector, projection, patches, secrets, patches_left, patch_bytes_left };
        for ((is_earlier, state), ids) in tasks {
            let rows_left_out = ids.len().saturating_sub(MAX_ROWS);
            let rows = ids[rows_left_out..].iter().map(|id| writer.row(*id, state, &tried[usize::from(*id)]));
            let (heading, count) = (state.words()[0], grouped(ids.len() as u64));
            let group =
                TaskGroup { state, heading, count, rows: rows.collect::<Result<_, _>>()?, rows_left_out };
            overview.earlier_count += if is_earlier { ids.len() } else { 0 };
            if is_earlier { &mut overview.earlier } else { &mut overview.groups }.push(group);
        }
        Ok(Some(overview))
    }
}

/// A log does not know of tasks that were never tried, so this gives no total.
fn headline(mut counts: BTreeMap<TaskState, usize>, cost: Option<Dollars>) -> String {
    let finished = counted(counts.remove(&TaskState::Finished).unwrap_or(0), "task");
    let others = counts.into_iter().map(|(state, count)| {
        format!("{} {}", grouped(count as u64), state.words()[if count == 1 { 1 } else { 2 }])
    });
    let clauses: Vec<_> = [format!("{finished} finished")].into_iter().chain(others).collect();
    let cost = cost.map(|cost| format!(" The work cost {}.", dollars(cost.amount, cost.is_estimate)));
    format!("{}.{}", listed(&clauses), cost.unwrap_or_default())
}

impl RowWriter<'_> {
    fn row(&mut self, id: RecordId, state: TaskState, attempts: &TaskAttempts) -> Result<TaskRow, Stale> {
        let record = self.projection.record(id)?;
        let worker = attempts.last.map(|(_, last)| last.last_part.attempt.worker);
        let night = worker.map(|worker| night_of(self.projection, worker)).transpose()?.flatten();
        let mut row = TaskRow {
            title: printable(&mask_credentials(
                record.task().title.as_deref().unwrap_or(record.name.as_str()),
            ))
            .into(),
            cost: attempts.cost.map(|cost| dollars(cost.amount, cost.is_estimate)),
            attempts: (attempts.count > 0).then(|| counted(attempts.count, "attempt")),
            last_attempt: attempts.last.map(|(place, _)| place),
            command: match state {
                // Only a run puts a hint into its prompts.
                TaskState::Stuck if night.is_none() => command("retry", &record.name, ""),
                TaskState::Stuck | TaskState::Asks => command("hint", &record.name, " '…'"),
                TaskState::ToConfirm => command("accept", &record.name, ""),
                TaskState::Skipped => command("retry", &record.name, ""),
                TaskState::Unfinished | TaskState::Finished => None,
            },
            ..TaskRow::default()
        };
        if state != TaskState::Finished {
            self.explain(record, state, attempts, folder_of(night), &mut row);
        }
        self.add_change(record, folder_of(night), &mut row);
        Ok(row)
    }

    fn explain(
        &self,
        record: &RecordState,
        state: TaskState,
        attempts: &TaskAttempts,
        folder: &str,
        row: &mut TaskRow,
    ) {
        let tries = &record.task().tries;
        row.words = tries.aside.as_ref().and_then(|(_, reason)| reason.as_deref()).map(shown);
        if state == TaskState::ToConfirm {
            return;
        }
        // What a worker last said of a larger batch may be about any of it.
        let is_alone = |(_, last): (_, &ReportedAttempt)| self.collector.batches[last.batch].len() == 1;
        if let Some((error, output)) = tries.failure.as_ref().map(|failure| explain(failure, folder)) {
            (row.error, row.output) = (Some(error), output);
        } else if let Some((error, size)) = attempts.error.filter(|_| !tries.is_judged) {
            row.error = Some(self.collector.errors.text(error.id.text));
            row.error_shared_by = Some(size).filter(|size| *size > 1);
        } else if tries.aside.is_none() && attempts.last.is_some_and(is_alone) {
            row.words = tries.message.as_deref().map(shown);
        }
    }

    fn add_change(&mut self, record: &RecordState, folder: &str, row: &mut TaskRow) {
        let task = record.task();
        let (name, change) = match (task.parked.as_ref().filter(|_| !record.is_finished), &task.landed) {
            (Some(parked), _) => ("Parked change", parked),
            (None, Some(landed)) => ("Change", landed),
            (None, None) => return,
        };
        (row.change_name, row.change_command) = (name, command("diff", &record.name, ""));
        if self.patches_left > 0 && self.patch_bytes_left > 0 {
            self.patches_left -= 1;
            row.change =
                self.patches.patch(folder, change).map(|patch| ShownPatch::of(&patch, &self.secrets));
            let bytes = row.change.as_ref().map_or(0, |patch| patch.bytes);
            self.patch_bytes_left = self.patch_bytes_left.saturating_sub(bytes);
        }
    }
}

/// Returns a command on `record` that is safe to paste into a shell, if there is one.
fn command(name: &str, record: &Record, rest: &str) -> Option<String> {
    let id = record.as_str();
    let word = shlex::try_quote(id).ok().filter(|_| printable(&mask_credentials(id)) == id)?;
    Some(format!("unstall {name} {}{word}{rest}", if id.starts_with('-') { "-- " } else { "" }))
}
