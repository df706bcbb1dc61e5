//! What a live run is doing now.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde::Serialize;
use unstall_events::{Purpose, job_names};
use unstall_projector::{Spent, WorkerState};

use super::words;
use crate::cli::show;
use crate::{Projection, Record, Stale, Time, Worker};

const LANDINGS_SHOWN: usize = 3;
/// The last line of an attempt's output is looked for in so much of its end.
const TAIL_BYTES: u64 = 8 << 10;

/// What a live run is doing now.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Activity {
    pub jobs: Vec<Job>,
    /// The latest, oldest first.
    pub landings: Vec<Landing>,
    /// A person has asked it to stop.
    pub is_stopping: bool,
    /// With the time of the attempts or the wait under way.
    #[serde(skip)]
    pub spent: Spent,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Job {
    pub worker: Worker,
    /// None between attempts.
    pub records: Vec<Record>,
    pub titles: Vec<String>,
    pub purpose: Option<Purpose>,
    /// What its attempt has cost so far.
    pub cost_usd: Option<f64>,
    pub since: Option<Time>,
    /// The last line of its output.
    pub action: Option<String>,
    /// The end of the provider's wait.
    pub waits_until: Option<Time>,
}

#[derive(Serialize)]
pub struct Landing {
    pub at: Time,
    pub titles: Vec<String>,
}

impl Activity {
    /// Adds the jobs of the run called `name`, whose output is under `folder`. The first run gives the rest.
    pub fn add(&mut self, projection: &Projection, name: &Worker, folder: &Path) -> Result<(), Stale> {
        let Some(lead) = projection.worker_named(name)? else { return Ok(()) };
        let Some((night, start)) = lead.night.as_ref().and_then(|it| Some((it, it.start.as_ref()?))) else {
            return Ok(());
        };
        let (is_first, now) = (self.jobs.is_empty(), Time::now());
        let titles = |records: &[Record]| -> Result<Vec<_>, _> {
            records.iter().map(|record| show::title(projection, record)).collect()
        };
        for worker in job_names(name, start.jobs) {
            let state = projection.worker_named(&worker)?;
            let since = state.and_then(WorkerState::open_attempt).map(|attempt| attempt.start);
            let assignment = since.and(state).and_then(|it| Some(&it.job.as_ref()?.assignment));
            let records = assignment.map(|it| it.records.clone()).unwrap_or_default();
            self.jobs.push(Job {
                worker,
                titles: titles(&records)?,
                records,
                purpose: assignment.map(|it| it.purpose),
                since,
                cost_usd: since.and(assignment).and_then(|it| it.cost_usd),
                action: assignment.and_then(|it| last_line(&output_file(folder, it.output.as_ref()?))),
                waits_until: Some(since.and(state).unwrap_or(lead).waits_until).filter(|until| *until > now),
            });
        }
        if is_first {
            let landed = night.landings.iter().rev().filter(|landing| !landing.records.is_empty());
            for landing in landed.take(LANDINGS_SHOWN) {
                self.landings.insert(0, Landing { at: landing.at, titles: titles(&landing.records)? });
            }
            let under_way = self.jobs.iter().filter_map(|job| job.since).min();
            (self.is_stopping, self.spent) = (night.is_told_to_stop, lead.spent);
            let waited = lead.wait_after.saturating_sub(lead.waits_until.since(now));
            self.spent.duration += under_way.map_or(waited, |since| now.since(since));
            for cost in self.jobs.iter().filter_map(|job| job.cost_usd) {
                *self.spent.cost_usd.get_or_insert(0.0) += cost;
                self.spent.is_estimate = true;
            }
        }
        Ok(())
    }
}

/// Returns where a file of output is now, since its project may have moved.
pub fn output_file(runs: &Path, logged: &str) -> PathBuf {
    let logged = Path::new(logged);
    let own = logged.ancestors().nth(2).and_then(|then| logged.strip_prefix(then).ok());
    own.map_or(logged.into(), |own| runs.join(own))
}

fn last_line(path: &Path) -> Option<String> {
    let (mut file, mut tail) = (File::open(path).ok()?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(TAIL_BYTES))).ok()?;
    file.take(TAIL_BYTES).read_to_end(&mut tail).ok()?;
    let line = tail.rsplit(|byte| *byte == b'\n').map(words::output_line).find(|it| !it.trim().is_empty())?;
    Some(words::paragraph(
        &line.strip_prefix("==> ").map_or(line.clone(), |command| format!("running {command}")),
    ))
}
