//! Shares the cost and the errors of attempts among their tasks.

use unstall_events::Record;
use unstall_projector::{Projection, Stale};

use crate::attempt::{Dollars, ReportedAttempt, sum_known};
use crate::collector::Collector;
use crate::errors::AttemptError;

/// What the attempts of a report have done about one task.
#[derive(Clone, Default)]
pub(super) struct TaskAttempts<'a> {
    pub count: usize,
    pub cost: Option<Dollars>,
    /// The last, with its place in the report.
    pub last: Option<(usize, &'a ReportedAttempt)>,
    /// The last error that may be its own, with the size of the batch if it names no record.
    pub error: Option<(&'a AttemptError, usize)>,
}

/// Shares each attempt among its records, by their IDs.
pub(super) fn attempts_by_task<'a>(
    collector: &'a Collector,
    projection: &Projection,
    window: &[&'a ReportedAttempt],
) -> Result<Vec<TaskAttempts<'a>>, Stale> {
    let mut tasks = vec![TaskAttempts::default(); projection.record_count()];
    for (place, &attempt) in window.iter().enumerate().filter(|(_, attempt)| !attempt.is_imported()) {
        let (ids, _) = collector.batches.get_index(attempt.batch).expect("an attempt's batch is kept");
        let share = attempt.cost().map(|cost| Dollars { amount: cost.amount / ids.len() as f64, ..cost });
        let is_current = |record: &Record| attempt.begun_by >= collector.titles.current_since(record);
        let names_nobody = attempt.errors.iter().all(|error| error.records.is_empty());
        let of_batch = attempt.errors.first().filter(|_| names_nobody);
        // An outage or an interruption is no error of a task.
        let of_batch =
            of_batch.filter(|_| attempt.last_part.attempt.is_fair()).map(|error| (error, ids.len()));
        for id in ids {
            if is_current(&projection.record(*id)?.name) {
                let task = &mut tasks[usize::from(*id)];
                (task.count, task.cost) = (task.count + 1, sum_known(task.cost, share));
                task.last = Some((place, attempt));
                // What a task failed with by itself says more than what a later batch did.
                let is_closer = |new: &(_, usize)| task.error.is_none_or(|(_, size)| new.1 <= size);
                task.error = of_batch.filter(is_closer).or(task.error);
            }
        }
        for error in &attempt.errors {
            for record in error.records.iter().filter(|record| is_current(record)) {
                if let Some(id) = projection.find(record)? {
                    tasks[usize::from(id)].error = Some((error, 1));
                }
            }
        }
    }
    Ok(tasks)
}
