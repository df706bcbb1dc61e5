//! `next`, in the four words that another scheduler needs.

use std::ops::Deref;

use schemars::JsonSchema;
use serde::Serialize;
use unstall_events::{Ending, Event, Kind, Time, Worker};
use unstall_projector::{Projection, Stale, WorkerState};

use crate::{Batch, Decision, Rules, Step, Turn, decide};

/// Who plans, how, and when.
#[derive(Clone, Debug, Default)]
pub struct PlanOptions {
    /// Who plans.
    pub worker: Worker,
    /// `resume` has no use for this.
    pub batch: Batch,
    /// The time of planning. The default is now.
    pub at: Option<Time>,
}

/// What the caller should do next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Next {
    /// Hand over `selected`.
    Work,
    /// Ask again later: others hold what is left, or the provider's wait lasts until `notBefore`.
    Wait,
    /// Stop: all that is left is set aside or depends on what is, the environment is broken, or a cap was reached.
    NeedsPerson,
    /// Stop: nothing is pending.
    Finished,
}

impl Next {
    /// Returns the name on the wire.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Work => "work",
            Self::Wait => "wait",
            Self::NeedsPerson => "needsPerson",
            Self::Finished => "finished",
        }
    }
}

/// A decision, and what to do next. Its `stuck` lists every pending record that is stuck.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Plan {
    /// With no work, it selects nothing.
    #[serde(flatten)]
    pub decision: Decision,
    /// How many records are unfinished, stuck and held ones included.
    pub pending: usize,
    /// What to do.
    pub next: Next,
    /// The end of the provider's wait, while that is running.
    pub not_before: Option<Time>,
}

impl Deref for Plan {
    type Target = Decision;

    fn deref(&self) -> &Decision {
        &self.decision
    }
}

/// Returns the `stop` that has to come before `worker` plans at `now`, since planning means that it is free.
pub fn closing_stop(projection: &Projection, worker: &Worker, now: Time) -> Result<Option<Event>, Stale> {
    let free = projection.worker_named(worker)?.filter(|state| state.waits_until <= now);
    Ok(free.and_then(WorkerState::open_attempt).map(|attempt| {
        let at = if attempt.was_abandoned_by(now) { attempt.end } else { now };
        let stop = Kind::Stop { outcome: None, blamed: Vec::new(), diagnosis: None, cost_usd: None };
        Event::at(at, stop).by(worker.clone())
    }))
}

impl Turn {
    /// Returns the `retry` that clears the failures which a halt lays to the environment, if there are any.
    pub fn retry(&self) -> Option<Kind> {
        let Step::Halt { uncharged, .. } = &self.step else { return None };
        (!uncharged.is_empty()).then(|| Kind::Retry { records: uncharged.clone() })
    }

    /// Returns the events that end a scheduler's loop, if the step is to halt.
    pub fn closing_events(&self, worker: &Worker, now: Time) -> Vec<Event> {
        let Step::Halt { halt, .. } = &self.step else { return Vec::new() };
        self.retry()
            .into_iter()
            .chain([halt.clone().into()])
            .map(|kind| Event::at(now, kind).by(worker.clone()))
            .collect()
    }

    /// Says whether another scheduler's halt changes what it is told next, and so must be logged.
    ///
    /// A broken environment is told once, so that the next plan tries again. A finished queue starts the caps again.
    pub fn must_close(&self, projection: &Projection, rules: &Rules) -> Result<bool, Stale> {
        let Step::Halt { halt, .. } = &self.step else { return Ok(false) };
        let has_spent = projection.worker_named(&rules.worker)?.is_some_and(|worker| !worker.spent.is_closed);
        Ok(halt.ending == Ending::BrokenEnvironment
            || halt.ending == Ending::Finished && rules.limits.has_caps() && has_spent)
    }

    /// Returns the turn as a plan.
    pub fn plan(&self, projection: &Projection, rules: &Rules) -> Result<Plan, Stale> {
        let mut decision = decide(projection, &[], &rules.policy)?;
        let (next, not_before) = match &self.step {
            Step::Work(work) => {
                decision = work.decision.clone();
                (Next::Work, None)
            }
            Step::Again | Step::Verify(_) => {
                decision.reason = "The checks come first.".into();
                (Next::Wait, None)
            }
            Step::Wait { until, reason } => {
                decision.reason.clone_from(reason);
                (Next::Wait, *until)
            }
            Step::Halt { halt, reason, .. } => {
                decision.reason.clone_from(reason);
                (if halt.ending == Ending::Finished { Next::Finished } else { Next::NeedsPerson }, None)
            }
        };
        let count = self.count.clone().unwrap_or_default();
        decision.stuck = count.stuck;
        if let Step::Halt { uncharged, .. } = &self.step {
            decision.stuck.retain(|record| !uncharged.contains(record));
        }
        decision.stuck.retain(|record| !decision.selected.contains(record));
        Ok(Plan { decision, pending: count.pending, next, not_before })
    }
}
