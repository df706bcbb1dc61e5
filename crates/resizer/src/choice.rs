//! Chooses the records of the next attempt, and how that starts.

use std::collections::BTreeMap;

use unstall_events::{Change, Diff, ParkCause, Purpose, Record, Time, Totals, Usage, count};
use unstall_projector::{Conversation, Projection, RecordId, SharedFailure, Stale, Task, Tries};

use crate::environment::{Environment, is_test};
use crate::situation::{Proposal, Situation};
use crate::standing::is_worn_out;
use crate::survey::{Free, Survey};
use crate::team::{Service, Team};
use crate::{Batch, Rules, auto};

/// After so many provider errors in a row, records go alone, since one of them may be what upsets it.
const ERRORS_BEFORE_ALONE: u32 = 3;
/// An outage is far likelier, so a run's batch that holds up no other record stays whole for this many.
const ERRORS_BEFORE_LAST_BATCH_IS_CUT: u32 = 10;
/// A record that the provider has refused this often, while it served others, goes last.
const REFUSALS_BEFORE_LAST: u8 = 2;
/// Mending a shared change costs far less than doing all its records again, so it gets this many tries.
const MOST_REWORKS: u32 = 3;

/// The records of an attempt.
pub(crate) struct Choice {
    pub proposal: Proposal,
    pub purpose: Purpose,
    /// The first of the run's workers that may make it.
    pub fallback: u8,
    /// Parked changes whose claims are open again first. With [`Purpose::Verify`], judging them is all there is to do.
    pub reopened: Vec<Change>,
}

/// What the records of an attempt are chosen from.
pub(crate) struct Chooser<'a> {
    pub projection: &'a Projection,
    pub rules: &'a Rules,
    pub team: &'a Team<'a>,
}

fn choice(purpose: Purpose, records: Vec<Record>, reason: impl Into<String>) -> Choice {
    Choice {
        proposal: Proposal { records, reason: Some(reason.into()) },
        purpose,
        fallback: 0,
        reopened: Vec::new(),
    }
}

fn alone(free: &Free<'_>, why: &str) -> Choice {
    choice(
        Purpose::Work,
        vec![free.entry.id.clone()],
        format!("1 record: {} goes alone, {why}", free.entry.id),
    )
}

impl<'a> Chooser<'a> {
    fn task(&self, id: Option<RecordId>) -> Result<Option<&'a Task>, Stale> {
        id.map(|id| Ok(self.projection.record(id)?.task())).transpose()
    }

    fn tries(&self, free: &Free<'_>) -> Result<Option<&'a Tries>, Stale> {
        Ok(self.task(free.id)?.map(|task| &task.tries))
    }

    /// Returns what is left of the attempt that a provider error stopped, unless its records are to go alone.
    pub fn continuation(&self, survey: &Survey<'_>) -> Option<Choice> {
        let job = self.team.job().filter(|job| job.open.is_paused)?;
        let is_free = |record: &&Record| survey.free.iter().any(|free| free.entry.id == **record);
        let records: Vec<_> = job.assignment.records.iter().filter(is_free).cloned().collect();
        let purpose =
            Some(job.assignment.purpose).filter(|it| *it == Purpose::Confirm).unwrap_or(Purpose::Continue);
        let has_choice = survey.free.len() > 1 && self.is_refusing(survey);
        (!records.is_empty() && !has_choice).then(|| choice(purpose, records, "It goes on where it stopped"))
    }

    /// Says whether the provider keeps failing with no word of when that will end, and nobody can take over.
    fn is_refusing(&self, survey: &Survey<'_>) -> bool {
        let batch = self.team.job().map_or(&[][..], |job| &job.assignment.records);
        let holds_up_others = survey.free.iter().any(|free| !batch.contains(&free.entry.id));
        let errors = if holds_up_others { ERRORS_BEFORE_ALONE } else { ERRORS_BEFORE_LAST_BATCH_IS_CUT };
        let providers = &self.team.night.providers;
        let workers = self.rules.run.as_ref().map_or(1, |run| run.resumable.len());
        providers.len() >= workers && providers.iter().all(|it| it.errors >= errors && it.resets_at.is_none())
    }

    /// Chooses among the free records, of which there is at least one.
    pub fn among_free(
        &self,
        survey: &mut Survey<'_>,
        environment: &Environment,
        is_parallel: bool,
    ) -> Result<Option<Choice>, Stale> {
        if let Environment::InDoubt(failed) = environment {
            for free in &survey.free {
                if is_test(self.projection, self.team.night, failed, free.id)? {
                    return Ok(Some(alone(free, "since others have failed alike")));
                }
            }
            return Ok(None);
        }
        if self.is_refusing(survey) {
            let errors = self.team.night.providers[0].errors - ERRORS_BEFORE_ALONE;
            let turn = errors as usize % survey.free.len().min(ERRORS_BEFORE_ALONE as usize);
            return Ok(Some(alone(&survey.free[turn], "in case one record upsets the provider")));
        }
        let mut most = self.rules.batch.most();
        if is_parallel {
            // What other jobs hold is half done, on average.
            most = most.min((survey.free.len() + survey.held / 2).div_ceil(self.team.width()));
        }
        let special = self.take_special(survey, most)?;
        if special.is_some() || survey.free.is_empty() {
            return Ok(special);
        }
        let limits = survey.free.iter().take(most).map(|free| Ok(self.tries(free)?.and_then(|it| it.limit)));
        let most_for_head = batch_size(limits.collect::<Result<Vec<_>, Stale>>()?.into_iter(), most);
        let situation = Situation { projection: self.projection, worker: self.team.own, survey };
        let proposal = match self.rules.batch {
            Batch::Fixed(_) => situation.propose_first(most_for_head)?,
            Batch::Auto { .. } => auto::propose(&situation, most_for_head, self.rules)?,
        };
        let mut purpose = Purpose::Work;
        for record in &proposal.records {
            if self.task(self.projection.find(record)?)?.is_some_and(|task| is_to_confirm(&task.tries)) {
                purpose = Purpose::Confirm;
            }
        }
        Ok(Some(Choice { proposal, purpose, fallback: 0, reopened: Vec::new() }))
    }

    /// Takes out of the free records those that no ordinary batch may hold, and chooses among them if one is due.
    fn take_special(&self, survey: &mut Survey<'_>, most: usize) -> Result<Option<Choice>, Stale> {
        if self.rules.run.is_none() && self.team.night.providers.is_empty() {
            return Ok(None);
        }
        if let Some(rework) = self.take_rework(survey)? {
            return Ok(Some(rework));
        }
        let (mut unconfirmed, mut refused, mut afresh, mut retries) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for free in std::mem::take(&mut survey.free) {
            match self.tries(&free)? {
                Some(tries) if tries.refusals > 0 => refused.push((free, tries)),
                // A claim with no share in any change is most likely undone, and saves a start by joining a batch.
                Some(tries) if is_to_confirm(tries) && (tries.has_share || tries.limit.is_some()) => {
                    unconfirmed.push((free, tries))
                }
                Some(tries) if goes_alone(tries) && tries.repeats_failure => afresh.push((free, tries)),
                Some(tries) if goes_alone(tries) => {
                    retries.extend((!self.is_for_other_job(tries)?).then_some(free))
                }
                _ => survey.free.push(free),
            }
        }
        if let Some(retry) = self.retry(&retries)? {
            return Ok(Some(retry));
        }
        if !unconfirmed.is_empty() {
            // A worker that does only its first record and ticks them all must get another first each time.
            unconfirmed.sort_by_key(|(_, tries)| tries.times_first);
            let records = head_of(&unconfirmed, most);
            let reason = format!("{} with no change of their own", count(records.len(), "claim"));
            return Ok(Some(choice(Purpose::Confirm, records, reason)));
        }
        // These have no change to get back, so they can share a start.
        // It is their third and last try, so it waits for the rest.
        if survey.free.is_empty() && !afresh.is_empty() {
            let afresh = head_of(&afresh, most);
            let reason =
                format!("{}: the same failure twice calls for a clean start", count(afresh.len(), "record"));
            return Ok(Some(choice(Purpose::LastTry, afresh, reason)));
        }
        let is_due = |(free, tries): &&(Free<'_>, &Tries)| {
            survey.free.is_empty()
                || tries.refusals < REFUSALS_BEFORE_LAST && self.team.night.refused != free.id
        };
        let due = refused.iter().filter(is_due).min_by_key(|(free, _)| self.team.night.refused == free.id);
        Ok(due.map(|(free, _)| alone(free, "since the provider has refused it")))
    }

    /// Returns `task`'s parked change as the open claim of `records`, if this job can take that on.
    fn reopen(&self, task: &Task, records: Vec<Record>) -> Option<Change> {
        // An earlier run's change may be gone from the repository.
        let is_at_hand = task.tries.parked_by > self.team.night.started_by;
        let is_free = self.team.job().is_none_or(|job| job.open.is_empty());
        let Diff { before, after } = task.parked.clone().filter(|_| is_at_hand && is_free)?;
        Some(Change { records, before: Some(before), after: Some(after), ..Change::default() })
    }

    /// Takes out of the free records those whose shared change is to go back to its conversation, and chooses
    /// some of them if that is this job's.
    fn take_rework(&self, survey: &mut Survey<'_>) -> Result<Option<Choice>, Stale> {
        let mut groups = BTreeMap::<u64, Vec<_>>::new();
        for free in &survey.free {
            let Some(task) = self.task(free.id)? else { continue };
            let is_due = |it: &SharedFailure| u32::from(it.reworks) < MOST_REWORKS.min(it.size - 1);
            if let Some(shared) =
                task.tries.shared.filter(is_due).filter(|_| self.conversation(&task.tries).is_some())
            {
                groups.entry(task.tries.parked_by).or_default().push((free.entry.id.clone(), task, shared));
            }
        }
        for group in groups.into_values().filter(|group| group.len() == group[0].2.size as usize) {
            let (task, records) =
                (group[0].1, Vec::from_iter(group.iter().map(|(record, ..)| record.clone())));
            if self.is_for_other_job(&task.tries)? {
                survey.free.retain(|free| !records.contains(&free.entry.id));
            } else if let Some(mut change) = self.reopen(task, records.clone()) {
                let suspects =
                    group.iter().filter(|(.., it)| it.is_suspect).map(|(record, ..)| record.clone());
                let batch =
                    Some(suspects.collect::<Vec<_>>()).filter(|it| (1..records.len()).contains(&it.len()));
                let batch = batch.unwrap_or_else(|| records[..records.len().div_ceil(2)].into());
                let reason = format!(
                    "{} of {} whose shared change failed",
                    count(batch.len(), "record"),
                    records.len()
                );
                // The worker may give these up, so they count as claimed only once it claims them again.
                change.records.retain(|record| !batch.contains(record));
                change.is_reworked = true;
                return Ok(Some(Choice { reopened: vec![change], ..choice(Purpose::Rework, batch, reason) }));
            }
        }
        Ok(None)
    }

    /// Chooses among records that have a change to get back. One that only waited for another needs no worker.
    fn retry(&self, due: &[Free<'_>]) -> Result<Option<Choice>, Stale> {
        let mut reopened = Vec::new();
        for free in due {
            let follows =
                self.task(free.id)?.filter(|it| it.tries.verdict == Some((ParkCause::Follows, false)));
            let Some(change) = follows.and_then(|it| self.reopen(it, vec![free.entry.id.clone()])) else {
                break;
            };
            reopened.push(change);
        }
        Ok(match reopened.is_empty() {
            true => due.first().map(|free| alone(free, "to mend its last attempt")),
            false => Some(Choice { reopened, ..choice(Purpose::Verify, Vec::new(), "") }),
        })
    }

    /// Says whether the conversation that should mend a record belongs to another job that is in use.
    fn is_for_other_job(&self, tries: &Tries) -> Result<bool, Stale> {
        let Some(conversation) = self.conversation(tries) else {
            return Ok(false);
        };
        let owner = &self.projection.worker(conversation.job)?.name;
        let in_use = self.team.jobs.iter().take(self.team.width()).flatten();
        Ok(*owner != self.rules.worker && in_use.into_iter().any(|job| job.name == *owner))
    }

    fn conversation(&self, tries: &Tries) -> Option<&'a Conversation> {
        let (id, run) = (tries.conversation.as_ref()?, self.rules.run.as_ref()?);
        let found = self.team.night.conversations.iter().find(|conversation| conversation.id == *id)?;
        let agent = run.resumable.get(usize::from(found.fallback))?;
        (agent.is_some() && *agent == found.agent).then_some(found)
    }

    /// Chooses a stuck record that has a chance which it has not had: another worker, another tree or another night.
    pub fn last_try(&self, survey: &Survey<'_>, is_at_end: bool, now: Time) -> Result<Option<Choice>, Stale> {
        let workers = self.rules.run.as_ref().map_or(1, |run| run.resumable.len());
        let changed_by = self.projection.last_finish_by().max(self.team.night.started_by);
        for free in &survey.stuck_and_free {
            let record = self.projection.record(free.id.expect("a stuck record has been named"))?;
            let tries = &record.task().tries;
            // Other work does not wait for a fallback that is held up.
            let fallback =
                (tries.fallback + 1..workers as u8).find(|next| !self.team.provider(*next).is_broken);
            let fallback =
                fallback.filter(|next| is_at_end || matches!(self.team.service(*next, now), Service::Now(_)));
            if !is_worn_out(tries) && (fallback.is_some() || is_at_end && changed_by > record.tried_by) {
                let reason = "This record is stuck, and gets one more try alone";
                let last = choice(Purpose::LastTry, vec![record.name.clone()], reason);
                return Ok(Some(Choice { fallback: fallback.unwrap_or(0), ..last }));
            }
        }
        Ok(None)
    }

    /// Chooses the claims that wait for a failing check, so that a worker can mend it.
    pub fn mending(&self, survey: &Survey<'_>) -> Choice {
        let skipped = survey.claimed.len().saturating_sub(self.rules.batch.most());
        choice(
            Purpose::Mend,
            survey.claimed[skipped..].into(),
            "These are claimed, and the check still fails",
        )
    }

    /// Returns the conversation and the parked change that an attempt on `first` and others starts from.
    pub fn start_of(
        &self,
        first: &Record,
        purpose: Purpose,
        fallback: u8,
    ) -> Result<(Option<Usage>, Option<Diff>), Stale> {
        let Some(task) = self.task(self.projection.find(first)?)? else { return Ok((None, None)) };
        let (tries, is_paused) = (&task.tries, self.team.job().is_some_and(|job| job.open.is_paused));
        let starts_clean = tries.repeats_failure && !is_paused;
        let is_retry = tries.verdict.is_some_and(|(cause, _)| cause != ParkCause::Follows)
            && tries.limit.is_none()
            || goes_alone(tries);
        let goes_on = is_paused
            || purpose == Purpose::Rework
            || is_retry && !starts_clean && purpose != Purpose::Confirm;
        let mut resume = None;
        if let Some(found) = self.conversation(tries).filter(|found| goes_on && found.fallback == fallback)
            && self.projection.worker(found.job)?.name == self.rules.worker
        {
            let totals = Totals { cost_usd: found.cost_usd, tokens: found.tokens };
            resume = Some(Usage {
                agent: found.agent.clone(),
                conversation: Some(found.id.clone()),
                totals,
                ..Usage::default()
            });
        }
        let is_in_tree = is_paused && self.team.job().is_some_and(|job| !job.open.changes.is_empty());
        let restores = tries.owns_parked && !tries.repeats_failure && !is_in_tree && purpose != Purpose::Mend;
        Ok((resume, task.parked.clone().filter(|_| restores)))
    }
}

/// Returns as many of `records`, from the first, as can share a batch.
fn head_of(records: &[(Free<'_>, &Tries)], most: usize) -> Vec<Record> {
    let size = batch_size(records.iter().map(|(_, tries)| tries.limit), most);
    records.iter().take(size).map(|(free, _)| free.entry.id.clone()).collect()
}

/// Returns the size of the largest batch, up to `most`, that keeps to the `limits` of its records.
fn batch_size(limits: impl Iterator<Item = Option<u32>>, most: usize) -> usize {
    let limits = limits.take(most).enumerate().filter_map(|(place, limit)| Some(place.max(limit? as usize)));
    limits.fold(most, usize::min)
}

fn is_to_confirm(tries: &Tries) -> bool {
    tries.is_unconfirmed && tries.verdict.is_none()
}

/// A change that comes back into the tree would count as that of whichever record is claimed first.
fn goes_alone(tries: &Tries) -> bool {
    let is_to_restore = |cause| matches!(cause, ParkCause::Follows | ParkCause::Broke) && tries.owns_parked;
    tries.is_judged && tries.verdict.is_some_and(|(cause, is_charged)| is_charged || is_to_restore(cause))
}
