//! Finds where a worker's batch changed in size, whoever decided that.

use rustc_hash::FxHashMap;
use serde::Deserialize;
use unstall_events::{Details, Event, Json, Kind, NightEvent, Purpose, Record, Time};
use unstall_projector::{Projection, RecordId, Stale};
use unstall_resizer::{Policy, decide};

/// A batch of another size than its worker's last.
#[derive(Clone)]
pub(crate) struct Resize {
    pub worker: usize,
    pub at: Time,
    pub from: usize,
    pub to: usize,
    pub reason: Option<String>,
    /// Nothing shows that any work was left out of it, so it may just be the end of the queue.
    is_remainder: bool,
}

/// A `replan` that has had no `handoff` yet.
struct OpenPlan {
    at: Time,
    candidate_size: usize,
    size: usize,
    reason: String,
    is_recorded: bool,
}

#[derive(Default)]
struct WorkerSizes {
    /// Its last batch that counts, sorted.
    batch: Vec<RecordId>,
    plan: Option<OpenPlan>,
}

#[derive(Default)]
pub(crate) struct Resizes {
    found: Vec<Resize>,
    workers: FxHashMap<usize, WorkerSizes>,
    /// The remainders that a later batch may yet show to be cuts, each with its records.
    doubtful: Vec<(usize, Vec<RecordId>)>,
}

impl Resizes {
    /// Takes an event of `worker` that `projection` has just folded.
    pub fn add(
        &mut self,
        worker: usize,
        event: &Event,
        projection: &Projection,
        policy: &Policy,
    ) -> Result<(), Stale> {
        match (&event.kind, event.details.as_deref()) {
            (Kind::Replan { records, sizing }, _) => {
                let plan = OpenPlan::of(event.at, records, sizing.as_ref(), projection, policy)?;
                self.workers.entry(worker).or_default().plan = Some(plan).filter(|plan| plan.size > 0);
            }
            (_, Some(Details::Handoff(details))) if details.purpose == Purpose::Verify => {}
            (Kind::Handoff { .. }, details) => {
                let latest = projection.worker_named(&event.worker)?.and_then(|state| state.latest.as_ref());
                let batch = projection.batch_of(latest.expect("a handoff begins an attempt"))?;
                let is_last_try =
                    matches!(details, Some(Details::Handoff(it)) if it.purpose == Purpose::LastTry);
                let reason = is_last_try.then(|| "Tasks that keep failing get a last try.".into());
                self.hand_off(worker, event.at, batch, reason, projection)?;
            }
            (Kind::Night(event), _) if matches!(**event, NightEvent::Halt(_)) => {
                self.doubtful.clear();
                self.workers.clear();
            }
            _ => {}
        }
        Ok(())
    }

    fn hand_off(
        &mut self,
        worker: usize,
        at: Time,
        batch: &[RecordId],
        reason: Option<String>,
        projection: &Projection,
    ) -> Result<(), Stale> {
        let holds = |records: &[RecordId], id| records.binary_search(id).is_ok();
        self.doubtful.retain(|(index, records)| {
            self.found[*index].is_remainder = batch.iter().all(|id| holds(records, id));
            self.found[*index].is_remainder
        });
        let WorkerSizes { batch: last, plan } = self.workers.entry(worker).or_default();
        let plan = plan.take();
        // Other work that nobody planned says nothing of how large a batch should be.
        if plan.is_none() && !last.is_empty() && !batch.iter().any(|id| holds(last, id)) {
            return Ok(());
        }
        let last = std::mem::replace(last, batch.into());
        let candidate_size = plan.as_ref().map_or(batch.len(), |plan| plan.candidate_size);
        let (from, to) = (if last.is_empty() { candidate_size } else { last.len() }, batch.len());
        if from == to {
            return Ok(());
        }
        let mut is_remainder = to < from && to >= candidate_size;
        for id in last.iter().filter(|id| !holds(batch, id)) {
            is_remainder &= projection.record(*id)?.is_finished;
        }
        if is_remainder {
            self.doubtful.push((self.found.len(), batch.into()));
        }
        let grounds = plan.filter(|plan| plan.size == to && (plan.is_recorded || to < plan.candidate_size));
        let reason = reason.or(grounds.map(|plan| plan.grounds()));
        self.found.push(Resize { worker, at, from, to, reason, is_remainder });
        Ok(())
    }

    /// Returns every resize, with the cuts that are planned and not yet handed over.
    pub fn all(&self) -> impl Iterator<Item = Resize> {
        let planned = self.workers.iter().filter_map(|(&worker, WorkerSizes { batch, plan })| {
            let plan = plan.as_ref()?;
            let from = if batch.is_empty() { plan.candidate_size } else { batch.len() };
            let (at, to, reason) = (plan.at, plan.size, Some(plan.grounds()));
            let is_decided = plan.is_recorded || to < plan.candidate_size;
            (is_decided && to < from).then_some(Resize { worker, at, from, to, reason, is_remainder: false })
        });
        self.found.iter().filter(|resize| !resize.is_remainder).cloned().chain(planned)
    }
}

impl OpenPlan {
    /// Reads a `replan`. One that records no decision is decided as `unstall replay` does.
    fn of(
        at: Time,
        candidate: &[Record],
        sizing: Option<&Json>,
        projection: &Projection,
        policy: &Policy,
    ) -> Result<Self, Stale> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct RecordedSizes {
            limit: usize,
            normal_limit: usize,
            #[serde(default)]
            reason: String,
        }
        let recorded = sizing.and_then(|sizing| sizing.parse().ok());
        if let Some(RecordedSizes { limit, normal_limit, reason }) = recorded {
            return Ok(Self { at, candidate_size: normal_limit, size: limit, reason, is_recorded: true });
        }
        let decision = decide(projection, candidate, policy)?;
        let (candidate_size, size) = (decision.normal_limit, decision.limit);
        Ok(Self { at, candidate_size, size, reason: decision.reason, is_recorded: false })
    }

    fn grounds(&self) -> String {
        let source =
            if self.is_recorded { "" } else { " The log records no decision here: this one is replayed." };
        format!("{}{source}", self.reason)
    }
}
