//! The runs of a log, and how each ended.

use unstall_events::{Cap, Ending, Time};
use unstall_projector::{Night, Projection, Stale, WorkerId};

use crate::errors::{explain, shown};

/// How many runs' endings are told.
const MAX_RUNS: usize = 4;

/// Returns the night of the run that `worker` belongs to, unless it is another scheduler's.
pub(super) fn night_of(projection: &Projection, worker: WorkerId) -> Result<Option<&Night>, Stale> {
    let lead = projection.worker(projection.worker(worker)?.lead.unwrap_or(worker))?;
    Ok(lead.night.as_deref().filter(|night| night.start.is_some()))
}

pub(super) fn folder_of(night: Option<&Night>) -> &str {
    night.and_then(|night| night.start.as_ref()).map_or(".", |start| &start.folder)
}

/// Returns a sentence or two for each of the latest runs.
pub(super) fn endings(projection: &Projection) -> Result<Vec<String>, Stale> {
    let mut runs = Vec::new();
    for worker in projection.workers_around(Time::MIN) {
        let worker = worker?;
        runs.extend(
            worker.night.as_deref().filter(|night| night.start.is_some()).map(|it| (&worker.name, it)),
        );
    }
    runs.sort_by_key(|(_, night)| night.started_by);
    let latest = &runs[runs.len().saturating_sub(MAX_RUNS)..];
    let name = |worker| if runs.len() > 1 { format!("The run {worker}") } else { "The run".into() };
    Ok(latest.iter().map(|(worker, night)| format!("{} {}", name(worker), ending(night))).collect())
}

fn ending(night: &Night) -> String {
    let how = match night.halt.as_ref().map(|halt| (halt.ending, halt.cap)) {
        None => "has not ended: it is still going, or was killed",
        Some((Ending::Finished, _)) => "finished its queue",
        Some((Ending::NeedsPerson, _)) => "ended because all that is left waits for you",
        Some((Ending::BrokenEnvironment, _)) => "ended early, in a broken environment",
        Some((Ending::Cap, Some(Cap::Cost))) => "ended early, at its cap on cost",
        Some((Ending::Cap, Some(Cap::Tokens))) => "ended early, at its cap on tokens",
        Some((Ending::Cap, Some(Cap::Duration))) => "ended early, at its cap on time",
        Some((Ending::Cap, Some(Cap::Attempts))) => "ended early, at its cap on attempts",
        Some((Ending::Cap, Some(Cap::Wait))) => "ended early, at its cap on waits",
        Some((Ending::Cap, None)) => "ended early, at a cap",
        Some((Ending::Stopped, _)) => "was asked to stop",
        Some((Ending::Interrupted, _)) => "was interrupted",
        Some((Ending::Failed, _)) => "failed",
    };
    let error = night.halt.as_ref().and_then(|halt| halt.error.as_deref());
    let error = error.map(|error| format!(": {}", shown(error).trim_end_matches('.'))).unwrap_or_default();
    let check = match (night.checks.passes, &night.checks.failure) {
        (Some(true), _) if night.checks.is_flaky => " The check passes, but is flaky.".into(),
        (Some(true), _) => " The check passes.".into(),
        (Some(false), Some(failure)) => {
            format!(" The check fails: {}", explain(failure, folder_of(Some(night))).0)
        }
        (Some(false), None) => " The check fails.".into(),
        (None, _) => String::new(),
    };
    format!("{how}{error}.{check}")
}
