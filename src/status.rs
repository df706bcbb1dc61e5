//! What is going on in a log, and what lies behind a decision.

use std::cmp::Reverse;
use std::time::Duration;

use serde::Serialize;
use unstall_events::{Json, Outcome, Record, Time, Worker, count, distinct, seconds, serialize_seconds};
use unstall_projector::{Attempt, Projection, RecordId, Stale};
use unstall_resizer::{Decision, Policy, Standing, Stuck, decide, is_stalled, standing};

use crate::{Error, Unstall};

/// What is running, waiting, stalled, stuck or ready.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Status {
    /// How many events the log holds.
    pub events: u64,
    /// The latest time of any.
    pub last_event_at: Option<Time>,
    /// How many records the log has named.
    pub records: usize,
    /// How many of those are finished.
    pub finished: usize,
    /// The attempts that have not ended.
    pub running: Vec<Running>,
    /// The workers that wait for a provider.
    pub waiting: Vec<Waiting>,
    /// The decision for each stalled candidate with no finished or stuck record, most wasteful first.
    pub stalled: Vec<Decision>,
    /// The records that are set aside.
    pub stuck: Vec<StuckRecord>,
    /// The records that wait for a receipt.
    pub ready: Vec<Record>,
}

/// An attempt that has not ended.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Running {
    /// The attempt so far.
    #[serde(flatten)]
    pub attempt: AttemptSummary,
    /// The name of its last `phase`.
    pub phase: Option<String>,
    /// Its worker has been silent for over an hour, so its scheduler is probably down.
    pub abandoned: bool,
}

/// A worker whose announced wait is still running.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Waiting {
    /// Its name.
    pub worker: Worker,
    /// When the wait ends.
    pub until: Time,
}

/// An unfinished record that is set aside.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct StuckRecord {
    /// Its ID.
    pub record: Record,
    /// Why it is stuck.
    pub reason: String,
    /// The diagnosis of its last failed attempt.
    pub last_failure: Option<Json>,
}

/// One attempt. Behind a decision, its seconds are those after the candidate's reset.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AttemptSummary {
    /// Who made it.
    pub worker: Worker,
    /// Its batch.
    pub records: Vec<Record>,
    /// When it began.
    pub start: Time,
    /// When it ended, or was last heard of.
    pub end: Time,
    /// It has not ended.
    pub open: bool,
    /// How it ended, if its `stop` says.
    pub outcome: Option<Outcome>,
    /// Its time without its waits.
    #[serde(rename = "effectiveSeconds", serialize_with = "serialize_seconds")]
    pub work: Duration,
    /// The time in which the provider held it up.
    #[serde(rename = "providerWaitSeconds", serialize_with = "serialize_seconds")]
    pub wait: Duration,
    /// It had a fair chance, and made no progress.
    pub empty_handed: bool,
}

/// A decision, with the attempts behind it.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Explanation {
    /// What `decide` returns.
    #[serde(flatten)]
    pub decision: Decision,
    /// The candidate's latest reset.
    pub reset_at: Option<Time>,
    /// Its records that are finished.
    pub finished: Vec<Record>,
    /// Its attempts that are open or end after its reset, by their start.
    pub attempts: Vec<AttemptSummary>,
}

impl Unstall {
    /// Returns what is running, waiting, stalled, stuck or ready now.
    pub fn status(&self) -> Result<Status, Error> {
        Ok(self.status_with_worst(usize::MAX)?.0)
    }

    /// Does the same, but decides only the `most` worst stalled candidates. Also returns how many there are.
    pub(crate) fn status_with_worst(&self, most: usize) -> Result<(Status, usize), Error> {
        self.inspect(|projection| {
            let mut status = Status {
                events: projection.event_count(),
                last_event_at: projection.latest_time(),
                records: projection.record_count(),
                ..Status::default()
            };
            status.add_workers(projection, Time::now())?;
            let in_play = status.add_records(projection, self.policy())?;
            let stalled = stalled_within(projection, &in_play, self.policy())?;
            for set in stalled.iter().take(most) {
                status.stalled.push(decide(projection, &projection.names(set)?, self.policy())?);
            }
            Ok((status, stalled.len()))
        })
    }

    /// Returns the decision for `candidate`, with the attempts behind it.
    pub fn explain(&self, candidate: &[Record]) -> Result<Explanation, Error> {
        let candidate = distinct(candidate);
        self.inspect(|projection| {
            let ids =
                candidate.iter().map(|record| projection.find(record)).collect::<Result<Vec<_>, _>>()?;
            let mut finished = Vec::new();
            for id in ids.iter().flatten() {
                let record = projection.record(*id)?;
                finished.extend(record.is_finished.then(|| record.name.clone()));
            }
            let state = projection.candidate(ids)?;
            let summary = |(attempt, records)| summarize(projection, attempt, records, state.reset());
            Ok(Explanation {
                decision: decide(projection, &candidate, self.policy())?,
                reset_at: Some(state.reset()).filter(|reset| *reset != Time::MIN),
                finished,
                attempts: state.attempts()?.into_iter().map(summary).collect::<Result<_, _>>()?,
            })
        })
    }
}

fn summarize(
    projection: &Projection,
    attempt: &Attempt,
    records: &[RecordId],
    reset: Time,
) -> Result<AttemptSummary, Stale> {
    let (work, wait) = attempt.work_and_wait_after(reset);
    Ok(AttemptSummary {
        worker: projection.worker(attempt.worker)?.name.clone(),
        records: projection.names(records)?,
        start: attempt.start,
        end: attempt.end,
        open: attempt.is_open(),
        outcome: attempt.outcome,
        work,
        wait,
        empty_handed: attempt.is_empty_handed(reset),
    })
}

impl Status {
    fn add_workers(&mut self, projection: &Projection, now: Time) -> Result<(), Stale> {
        for worker in projection.workers_around(Time::MIN) {
            let worker = worker?;
            if let Some(latest) = worker.latest.as_ref().filter(|latest| latest.attempt.is_open()) {
                self.running.push(Running {
                    attempt: summarize(projection, &latest.attempt, projection.batch_of(latest)?, Time::MIN)?,
                    phase: latest.phase.as_deref().map(Into::into),
                    abandoned: latest.attempt.was_abandoned_by(now),
                });
            }
            if worker.waits_until > now {
                self.waiting.push(Waiting { worker: worker.name.clone(), until: worker.waits_until });
            }
        }
        Ok(())
    }

    /// Returns the records that could still be handed over.
    fn add_records(&mut self, projection: &Projection, policy: &Policy) -> Result<Vec<RecordId>, Stale> {
        let (unfinished, mut in_play) = (projection.unfinished()?, Vec::new());
        self.finished = projection.record_count() - unfinished.len();
        for id in unfinished {
            let (record, standing) = (projection.record(id)?, standing(projection, id, policy)?);
            in_play.extend((!matches!(standing, Standing::Stuck(_))).then_some(id));
            let reason = match standing {
                Standing::Ordinary => continue,
                Standing::Ready => {
                    self.ready.push(record.name.clone());
                    continue;
                }
                Standing::Stuck(Stuck::Blamed) => {
                    let tries = &record.task().tries;
                    let times = record.times_blamed.max(tries.charges.max(tries.regressions).into());
                    format!("{} blamed it alone", count(times.into(), "attempt"))
                }
                Standing::Stuck(Stuck::FailsAlone) => {
                    let alone = projection.candidate([Some(id)])?;
                    let attempts = count(alone.empty_handed() as usize, "attempt");
                    format!("{attempts} on it alone came to nothing in {} s", seconds(alone.fruitless_work()))
                }
            };
            let last_failure = projection.last_failure([id])?.cloned();
            self.stuck.push(StuckRecord { record: record.name.clone(), reason, last_failure });
        }
        Ok(in_play)
    }
}

/// Returns the stalled candidates that lie in `records`, most wasteful first.
fn stalled_within<'a>(
    projection: &'a Projection,
    records: &[RecordId],
    policy: &Policy,
) -> Result<Vec<&'a [RecordId]>, Stale> {
    let mut stalled = Vec::new();
    projection.visit_candidates(records, |set, state| {
        stalled.extend(is_stalled(state, policy)?.then(|| (state.fruitless_work(), set)));
        Ok(())
    })?;
    stalled.sort_by_key(|(work, _)| Reverse(*work));
    Ok(stalled.into_iter().map(|(_, set)| set).collect())
}
