//! Planning: proposes a candidate, has it decided, and says what the caller should do next.

use std::num::NonZeroUsize;
use std::ops::Deref;

use hashbrown::HashSet;
use schemars::JsonSchema;
use serde::Serialize;
use unstall_events::{Event, Json, Kind, Record, Time, Worker, count};
use unstall_projector::{Projection, RecordId, Stale, WorkerState};

use crate::survey::{Survey, held_by_others};
use crate::{Decision, Policy, QueueEntry, Standing, auto, decide, standing};

/// How the size of a candidate is chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Batch {
    /// Learned from the log, up to `max` records.
    Auto { max: NonZeroUsize },
    /// The first so many records that are free.
    Fixed(NonZeroUsize),
}

impl Batch {
    /// The ceiling of [`Batch::Auto`], unless another is given.
    pub const DEFAULT_MAX: NonZeroUsize = NonZeroUsize::new(12).unwrap();
}

impl Default for Batch {
    fn default() -> Self {
        Self::Auto { max: Self::DEFAULT_MAX }
    }
}

/// Who plans, how, and when.
#[derive(Clone, Debug, Default)]
pub struct PlanOptions {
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
    /// Ask again later: others hold what is left, or this worker's announced wait lasts until `notBefore`.
    Wait,
    /// Stop: only stuck records are left, or records that depend on them.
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
    #[serde(flatten)]
    pub decision: Decision,
    /// How many records are unfinished, stuck and held ones included.
    pub pending: usize,
    pub next: Next,
    /// The end of this worker's announced wait, while that is running.
    pub not_before: Option<Time>,
}

impl Deref for Plan {
    type Target = Decision;

    fn deref(&self) -> &Decision {
        &self.decision
    }
}

/// A plan, and the `replan` that the caller must append if there is work.
pub struct Planned {
    pub plan: Plan,
    pub replan: Option<Event>,
}

/// A candidate, with the planner's grounds for it if it has any.
pub(crate) struct Proposal {
    pub records: Vec<Record>,
    /// A sentence without its full stop.
    pub reason: Option<String>,
}

/// What a planner chooses from.
pub(crate) struct Situation<'a> {
    pub projection: &'a Projection,
    pub worker: Option<&'a WorkerState>,
    /// At least one record is free.
    pub survey: &'a Survey<'a>,
    pub policy: &'a Policy,
}

impl Situation<'_> {
    /// Proposes the last candidate again if it is still due, or else the first `size` free records.
    pub fn propose_first(&self, size: usize) -> Result<Proposal, Stale> {
        let first = || self.survey.free.iter().take(size).map(|free| free.entry.id.clone()).collect();
        let again = self.candidate_to_repeat()?.filter(|last| last.len() <= size);
        Ok(Proposal {
            records: again.map_or_else(|| Ok(first()), |last| self.projection.names(last))?,
            reason: None,
        })
    }

    /// Returns the worker's last candidate, if it has had no reset since and all of it is still free.
    ///
    /// Proposing it again keeps a reshuffled queue from hiding a stall.
    pub fn candidate_to_repeat(&self) -> Result<Option<&[RecordId]>, Stale> {
        let Some(last) = self.worker.and_then(|worker| worker.plan.as_ref()) else { return Ok(None) };
        if self.projection.was_reset_since(last)? {
            return Ok(None);
        }
        let members: HashSet<RecordId> = last.candidate.iter().copied().collect();
        let mut free = self.survey.free.iter().filter(|free| free.id.is_some_and(|id| members.contains(&id)));
        Ok(free.nth(members.len() - 1).map(|_| &last.candidate[..]))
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

/// Proposes `worker`'s next candidate from `queue`, and decides it.
pub fn plan(
    projection: &Projection,
    queue: &[QueueEntry],
    worker: &Worker,
    batch: Batch,
    now: Time,
    policy: &Policy,
) -> Result<Planned, Stale> {
    let survey = Survey::of(projection, queue, &held_by_others(projection, worker, now)?, policy)?;
    let planning = Planning::new(projection, worker, now, policy)?;
    let situation = Situation { projection, worker: planning.state, survey: &survey, policy };
    let proposal = match batch {
        _ if survey.free.is_empty() || planning.not_before().is_some() => None,
        Batch::Fixed(size) => Some(situation.propose_first(size.get())?),
        Batch::Auto { max } => Some(auto::propose(&situation, max.get())?),
    };
    let groups = proposal.as_ref().and_then(|proposal| auto::groups_to_log(&survey, &proposal.records));
    let mut planned = planning.conclude(proposal, survey.pending, survey.held, survey.stuck)?;
    planned.replan = planned.replan.map(|replan| Event { meta: groups, ..replan });
    Ok(planned)
}

/// Decides what is unfinished of `worker`'s last candidate and not held by another worker.
pub fn resume(
    projection: &Projection,
    worker: &Worker,
    now: Time,
    policy: &Policy,
) -> Result<Planned, Stale> {
    let planning = Planning::new(projection, worker, now, policy)?;
    let held_ids = held_by_others(projection, worker, now)?;
    let last = planning.state.and_then(|state| state.plan.as_ref()).map_or(&[][..], |plan| &plan.candidate);
    let (mut records, mut stuck, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    let (mut pending, mut held) = (0, 0);
    for id in last {
        let record = projection.record(*id)?;
        if record.is_finished || !seen.insert(id) {
            continue;
        }
        pending += 1;
        if matches!(standing(projection, *id, policy)?, Standing::Stuck(_)) {
            stuck.push(record.name.clone());
        } else {
            held += usize::from(held_ids.contains(id));
        }
        if !held_ids.contains(id) {
            records.push(record.name.clone());
        }
    }
    let has_work = pending > held + stuck.len() && planning.not_before().is_none();
    planning.conclude(has_work.then_some(Proposal { records, reason: None }), pending, held, stuck)
}

/// What `plan` and `resume` share.
struct Planning<'a> {
    projection: &'a Projection,
    worker: &'a Worker,
    state: Option<&'a WorkerState>,
    now: Time,
    policy: &'a Policy,
}

impl<'a> Planning<'a> {
    fn new(
        projection: &'a Projection,
        worker: &'a Worker,
        now: Time,
        policy: &'a Policy,
    ) -> Result<Self, Stale> {
        Ok(Self { projection, worker, state: projection.worker_named(worker)?, now, policy })
    }

    fn not_before(&self) -> Option<Time> {
        self.state.map(|state| state.waits_until).filter(|until| *until > self.now)
    }

    fn conclude(
        self,
        proposal: Option<Proposal>,
        pending: usize,
        held: usize,
        stuck: Vec<Record>,
    ) -> Result<Planned, Stale> {
        let candidate = proposal.as_ref().map_or(&[][..], |proposal| &proposal.records);
        let mut decision = decide(self.projection, candidate, self.policy)?;
        let (next, replan) = match proposal {
            Some(Proposal { records, reason }) => {
                if let Some(reason) = reason {
                    decision.reason = join_reasons(&reason, &decision);
                }
                let sizing = Some(Json::of(&decision).expect("a decision is valid JSON"));
                (
                    Next::Work,
                    Some(Event::at(self.now, Kind::Replan { records, sizing }).by(self.worker.clone())),
                )
            }
            None => {
                let next;
                (next, decision.reason) = self.why_no_work(pending, held, stuck.len());
                (next, None)
            }
        };
        decision.stuck = stuck;
        let not_before = self.not_before().filter(|_| next == Next::Wait);
        Ok(Planned { plan: Plan { decision, pending, next, not_before }, replan })
    }

    fn why_no_work(&self, pending: usize, held: usize, stuck: usize) -> (Next, String) {
        let stuck_records = count(stuck, "stuck record");
        if pending == 0 {
            (Next::Finished, "Nothing is pending.".into())
        } else if pending == stuck {
            (Next::NeedsPerson, format!("Nothing is left but {stuck_records}."))
        } else if let Some(until) = self.not_before() {
            (Next::Wait, format!("This worker waits for its provider until {until}."))
        } else if held > 0 {
            (Next::Wait, format!("Other workers hold {}, and nothing else is free.", count(held, "record")))
        } else {
            let blocked = count(pending - stuck, "record");
            (
                Next::NeedsPerson,
                format!(
                    "Nothing is left but {stuck_records}, and {blocked} whose dependencies cannot finish."
                ),
            )
        }
    }
}

fn join_reasons(planner: &str, decision: &Decision) -> String {
    if decision.action == crate::Action::Normal {
        return format!("{planner}.");
    }
    let (first, rest) = decision.reason.split_at(1);
    format!("{planner}; {}{rest}", first.to_lowercase())
}
