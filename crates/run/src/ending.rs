//! Decides whether a run may end, and leaves the log and the queue true when it does.

use unstall_events::{Ending, Halt, MAX_RECORDS, Record, Worker};
use unstall_projector::{Projection, Stale};

use crate::context::Context;
use crate::error::{Result, RunError};
use crate::outbox::Outbox;
use crate::recover::relieve;
use crate::summary::Summary;

/// A tracker gets so many more tries at its ticks, or at its list, before the run gives up on it.
const LAST_TRACKER_TRIES: usize = 3;

/// What bears on a run's end.
#[derive(Default)]
pub struct End {
    /// Why the run must end, once its tasks have.
    pub reason: Option<Result<Halt>>,
    /// An attempt ended in an error, and may have made claims that were never logged.
    pub has_lost_attempt: bool,
    tracker_tries: usize,
}

impl End {
    /// Says whether the run may end so now. It may not say "finished" of a queue that it cannot read or tick.
    pub fn allows(&mut self, context: &Context<'_>, ending: Ending) -> Result<bool> {
        let mut backlog = context.backlog();
        let failed_tick = backlog
            .tracker
            .as_ref()
            .and_then(|it| it.failed_ticks.values().next())
            .map(|(_, error)| error.clone());
        if !matches!(ending, Ending::Finished | Ending::NeedsPerson)
            || backlog.trouble.is_none() && failed_tick.is_none()
        {
            return Ok(backlog.tracker.as_ref().is_none_or(|tracker| !tracker.is_stale));
        }
        if let Some(tracker) = backlog.tracker.as_mut().filter(|_| self.tracker_tries < LAST_TRACKER_TRIES) {
            (tracker.is_stale, self.tracker_tries) = (true, self.tracker_tries + 1);
            tracker.failed_ticks.clear();
            return Ok(false);
        }
        Err(match (backlog.trouble.take(), failed_tick) {
            (Some(trouble), _) if backlog.tracker.is_none() => trouble,
            (trouble, failed_tick) => RunError::Broken {
                error: failed_tick.or(trouble.map(|it| it.to_string())).unwrap_or_default(),
                output: None,
            },
        })
    }

    /// Logs the end, leaves no tick that was not judged, and returns the summary.
    pub fn close(self, context: &Context<'_>, mut outbox: Outbox<'_>) -> Result<Summary> {
        // If this fails too, the attempt stays open and the next run picks up after it.
        if self.has_lost_attempt && outbox.flush().is_ok() {
            outbox.extend(relieve(context, true).unwrap_or_default());
        }
        let (mut halt, error) = match self.reason.expect("a run ends for a reason") {
            Ok(halt) => (halt, None),
            Err(RunError::Ended(halt)) => (*halt, None),
            Err(RunError::Interrupted) => (Ending::Interrupted.into(), None),
            Err(RunError::Broken { error, output }) => {
                let output = output.map(|path| path.to_string_lossy().into());
                (Halt { error: Some(error), output, ..Ending::BrokenEnvironment.into() }, None)
            }
            Err(error) => (Halt { error: Some(error.to_string()), ..Ending::Failed.into() }, Some(error)),
        };
        halt.vanished = context.backlog().vanished.iter().take(MAX_RECORDS).cloned().collect();
        if halt.ending == Ending::Finished && !halt.vanished.is_empty() {
            halt.ending = Ending::NeedsPerson;
        }
        let backlog = context.backlog();
        // A log that cannot be read fails below.
        halt.left = context.ask(|projection| backlog.left(projection)).unwrap_or_default();
        drop(backlog);
        outbox.push(halt);
        let summary = outbox.flush().and_then(|()| settle(context, &mut outbox));
        error.map_or(summary, Err)
    }
}

fn settle(context: &Context<'_>, outbox: &mut Outbox<'_>) -> Result<Summary> {
    let mut backlog = context.backlog();
    let summary = context.ask(|it| Summary::of(it, &backlog.queue, &backlog.entries(), &context.rules))?;
    if backlog.has_boxes() && backlog.trouble.is_none() {
        let ticks = context.ask(|projection| backlog.owed_ticks(projection, &context.rules))?;
        outbox.tick(&mut backlog, ticks)?;
        let mut unjudged: Vec<_> =
            summary.claimed.iter().map(|claimed| (claimed.record.clone(), false)).collect();
        let queue = &mut backlog.queue;
        let mut begun = context.ask(|projection| begun_later(projection, &context.options.worker))?;
        begun.retain(|record| queue.is_begun(record));
        queue.doubt_steps(&begun);
        unjudged.extend(begun.into_iter().map(|record| (record, false)));
        queue
            .set_ticks(&unjudged)
            .and_then(|()| queue.clear_added_steps())
            .map_err(|cause| backlog.error(cause))?;
        outbox.flush()?;
    }
    Ok(summary)
}

/// Returns the records but the first of an attempt that was cut off. The next run may park their work, and would not
/// know whose ticks their steps have.
fn begun_later(projection: &Projection, worker: &Worker) -> Result<Vec<Record>, Stale> {
    let job = projection.job_of(worker)?;
    let cut_off = job.filter(|job| job.open.is_unjudged());
    Ok(cut_off.iter().flat_map(|job| job.assignment.records.iter().skip(1).cloned()).collect())
}
