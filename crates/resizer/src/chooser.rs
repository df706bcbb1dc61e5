//! What the records of an attempt are chosen from, and what is chosen.

use unstall_events::{Change, Purpose, Record, Totals, Usage};
use unstall_projector::{Conversation, Projection, RecordId, Stale, Task, Tries};

use crate::Rules;
use crate::situation::Proposal;
use crate::survey::Free;
use crate::team::Team;

/// The records of an attempt.
pub(crate) struct Choice {
    pub proposal: Proposal,
    pub purpose: Purpose,
    /// The one of the run's workers that must make it, if not any can.
    pub worker: Option<u8>,
    /// How many more records its conversation may take, if these all finish.
    pub room: usize,
    /// Parked changes whose claims are open again first. With [`Purpose::Verify`], judging them is all there is to do.
    pub reopened: Vec<Change>,
}

/// What the records of an attempt are chosen from.
pub(crate) struct Chooser<'a> {
    pub projection: &'a Projection,
    pub rules: &'a Rules,
    pub team: &'a Team<'a>,
}

impl Choice {
    pub fn new(purpose: Purpose, proposal: Proposal) -> Self {
        Self { proposal, purpose, worker: None, room: 0, reopened: Vec::new() }
    }
}

pub fn choice(purpose: Purpose, records: Vec<Record>, reason: impl Into<String>) -> Choice {
    Choice::new(purpose, Proposal { records, reason: Some(reason.into()) })
}

pub fn alone(free: &Free<'_>, why: &str) -> Choice {
    choice(
        Purpose::Work,
        vec![free.entry.id.clone()],
        format!("1 record: {} goes alone, {why}", free.entry.id),
    )
}

impl<'a> Chooser<'a> {
    pub fn task(&self, id: Option<RecordId>) -> Result<Option<&'a Task>, Stale> {
        id.map(|id| Ok(self.projection.record(id)?.task())).transpose()
    }

    pub fn tries(&self, free: &Free<'_>) -> Result<Option<&'a Tries>, Stale> {
        Ok(self.task(free.id)?.map(|task| &task.tries))
    }

    /// Says whether the conversation that should mend a record belongs to another job that is in use.
    pub fn is_for_other_job(&self, tries: &Tries) -> Result<bool, Stale> {
        let Some(conversation) = self.conversation(tries) else {
            return Ok(false);
        };
        let owner = &self.projection.worker(conversation.job)?.name;
        let in_use = self.team.jobs.iter().take(self.team.width()).flatten();
        Ok(*owner != self.rules.worker && in_use.into_iter().any(|job| job.name == *owner))
    }

    /// Returns what resumes `conversation`, if this job and that one of the run's workers have had it.
    pub fn resumption(
        &self,
        conversation: Option<&Conversation>,
        worker: u8,
    ) -> Result<Option<Usage>, Stale> {
        let Some(found) = conversation.filter(|it| it.fallback == worker) else { return Ok(None) };
        Ok((self.projection.worker(found.job)?.name == self.rules.worker).then(|| Usage {
            agent: found.agent.clone(),
            conversation: Some(found.id.clone()),
            totals: Totals { cost_usd: found.cost_usd, tokens: found.tokens },
            ..Usage::default()
        }))
    }

    pub fn conversation(&self, tries: &Tries) -> Option<&'a Conversation> {
        let (id, run) = (tries.conversation.as_ref()?, self.rules.run.as_ref()?);
        let found = self.team.night.conversations.iter().find(|conversation| conversation.id == *id)?;
        let agent = run.resumable.get(usize::from(found.fallback))?;
        (agent.is_some() && *agent == found.agent).then_some(found)
    }
}
