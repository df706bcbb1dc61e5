//! Chooses among the records that have been tried, and are not stuck.

use std::collections::BTreeMap;

use unstall_events::{Change, Diff, ParkCause, Purpose, Record, count};
use unstall_projector::{SharedFailure, Stale, Task, Tries};

use crate::RunRules;
use crate::chooser::{Choice, Chooser, alone, choice};
use crate::survey::{Free, Survey};

/// A record that the provider has refused this often, while it served others, goes last.
const REFUSALS_BEFORE_LAST: u8 = 2;
/// Mending a shared change costs far less than doing all its records again, so it gets this many tries.
const MOST_REWORKS: u32 = 3;

/// What comes next among the free records.
pub enum Due {
    /// Records that no ordinary batch may hold.
    Now(Choice),
    /// Those that are left free have failed alike twice, and start clean.
    CleanStart,
    /// Those that are left free, if any.
    Ordinary,
}

impl Chooser<'_> {
    /// Takes out of the free records those that no ordinary batch may hold, and chooses among them if one is due.
    pub fn take_special(&self, survey: &mut Survey<'_>, most: usize) -> Result<Due, Stale> {
        if self.rules.run.is_none() && self.team.night.providers.is_empty() {
            return Ok(Due::Ordinary);
        }
        if let Some(rework) = self.take_rework(survey)? {
            return Ok(Due::Now(rework));
        }
        let (mut unconfirmed, mut refused, mut afresh, mut retries) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let (mut is_work_out, mut awaits_clean_start) = (false, false);
        for free in std::mem::take(&mut survey.free) {
            match self.tries(&free)? {
                Some(tries) if tries.refusals > 0 => refused.push((free, tries)),
                Some(tries) if tries.awaits_code => survey.tests.push(free),
                // A claim with no share in any change is most likely undone, and saves a start by joining a batch.
                Some(tries) if tries.is_to_confirm() && (tries.has_share || tries.limit.is_some()) => {
                    unconfirmed.push((free, tries))
                }
                Some(tries) if goes_alone(tries) && tries.repeats_failure => {
                    is_work_out |= tries.owns_parked;
                    afresh.push(free)
                }
                Some(tries) if goes_alone(tries) && self.is_for_other_job(tries)? => {}
                // Between two runs, a person may have put what it lacks above it.
                Some(tries)
                    if goes_alone(tries)
                        && tries.parked_by < self.team.night.started_by
                        && !survey.free.is_empty() =>
                {
                    break;
                }
                Some(tries) if goes_alone(tries) => {
                    awaits_clean_start |= retries.is_empty() && is_work_out && may_lack_earlier(tries);
                    retries.push(free)
                }
                _ => survey.free.push(free),
            }
        }
        if awaits_clean_start {
            survey.free = afresh;
            return Ok(Due::CleanStart);
        }
        if let Some(retry) = self.retry(&retries)? {
            return Ok(Due::Now(retry));
        }
        if !unconfirmed.is_empty() {
            // A worker that does only its first record and ticks them all must get another first each time.
            unconfirmed.sort_by_key(|(_, tries)| tries.times_first);
            let records = head_of(&unconfirmed, most);
            let reason = format!("{} with no change of their own", count(records.len(), "claim"));
            return Ok(Due::Now(choice(Purpose::Confirm, records, reason)));
        }
        if let Some(test) =
            survey.tests.first().filter(|_| survey.free.is_empty() && afresh.is_empty() && survey.held == 0)
        {
            return Ok(Due::Now(alone(test, "since no later task has made its tests pass")));
        }
        // These have no change to get back, so they can share a start.
        // It is their third and last try, so it waits for the rest, unless one of those may need it.
        if survey.free.is_empty() && !afresh.is_empty() {
            survey.free = afresh;
            return Ok(Due::CleanStart);
        }
        let is_due = |(free, tries): &&(Free<'_>, &Tries)| {
            survey.free.is_empty()
                || tries.refusals < REFUSALS_BEFORE_LAST && self.team.night.refused != free.id
        };
        let due = refused.iter().filter(is_due).min_by_key(|(free, _)| self.team.night.refused == free.id);
        Ok(due.map_or(Due::Ordinary, |(free, _)| Due::Now(alone(free, "since the provider has refused it"))))
    }

    /// Returns `task`'s parked change as the open claim of `records`, if this job can take that on.
    fn reopen(&self, task: &Task, records: Vec<Record>) -> Option<Change> {
        // A person may have edited the tree since an earlier run, but a test is still wanted.
        let is_at_hand = task.tries.parked_by > self.team.night.started_by || task.tries.awaits_code;
        let is_free = self.team.job().is_none_or(|job| job.open.is_empty());
        let Diff { before, after } = task.parked.clone().filter(|_| is_at_hand && is_free)?;
        Some(Change { records, before: Some(before), after: Some(after), ..Change::default() })
    }

    /// Takes out of the free records those whose shared change is to be mended, and chooses some of them, unless
    /// another job has its conversation.
    fn take_rework(&self, survey: &mut Survey<'_>) -> Result<Option<Choice>, Stale> {
        let mut groups = BTreeMap::<u64, Vec<_>>::new();
        // A plain command does its batch, and would not look for a fault in the rest.
        let is_agent = self.rules.run.as_ref().is_some_and(RunRules::can_resume);
        for free in survey.free.iter().filter(|_| is_agent) {
            let Some(task) = self.task(free.id)? else { continue };
            let is_due = |it: &SharedFailure| u32::from(it.reworks) < MOST_REWORKS.min(it.size - 1);
            if let Some(shared) = task.tries.shared.filter(is_due) {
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

    /// Chooses among records that have a change to get back. One that may only have lacked another needs no worker.
    fn retry(&self, due: &[Free<'_>]) -> Result<Option<Choice>, Stale> {
        let mut reopened = Vec::new();
        for free in due {
            let follows = self.task(free.id)?.filter(|it| it.tries.may_follow);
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

    /// Opens again the claims of the tests that were written first, so that the worker of `choice` sees them and they
    /// are judged with its work.
    pub fn bring_tests(&self, choice: &mut Choice, tests: &[Free<'_>]) -> Result<(), Stale> {
        let mut needs_own_tree = choice.purpose == Purpose::Rework;
        for record in choice.proposal.records.iter().filter(|_| !tests.is_empty()) {
            // Work that was built on such tests before, and could not land without them, would be again.
            let task = self.task(self.projection.find(record)?)?;
            needs_own_tree |= task.is_some_and(|Task { tries, .. }| {
                tries.awaits_code || tries.conflicts > 0 || tries.verdict == Some((ParkCause::Follows, false))
            });
        }
        for test in tests.iter().filter(|_| !needs_own_tree) {
            let change = self.task(test.id)?.and_then(|task| self.reopen(task, vec![test.entry.id.clone()]));
            choice.reopened.extend(change);
        }
        Ok(())
    }
}

/// Returns as many of `records`, from the first, as can share a batch.
fn head_of(records: &[(Free<'_>, &Tries)], most: usize) -> Vec<Record> {
    let size = batch_size(records.iter().map(|(_, tries)| tries.limit), most);
    records.iter().take(size).map(|(free, _)| free.entry.id.clone()).collect()
}

/// Returns the size of the largest batch, up to `most`, that keeps to the `limits` of its records.
pub fn batch_size(limits: impl Iterator<Item = Option<u32>>, most: usize) -> usize {
    let limits = limits.take(most).enumerate().filter_map(|(place, limit)| Some(place.max(limit? as usize)));
    limits.fold(most, usize::min)
}

/// Says whether a record may have failed for want of an earlier one's work, as when a worker gives it up.
fn may_lack_earlier(tries: &Tries) -> bool {
    match tries.verdict {
        // It may yet apply without that, and trying costs no tokens.
        None | Some((ParkCause::Follows, _)) => false,
        Some((cause, is_charged)) => tries.may_follow || !is_charged || cause == ParkCause::Unclaimed,
    }
}

/// A change that comes back into the tree would count as that of whichever record is claimed first.
pub fn goes_alone(tries: &Tries) -> bool {
    let is_to_restore = |cause| {
        matches!(cause, ParkCause::Follows | ParkCause::Broke | ParkCause::Conflict) && tries.owns_parked
    };
    tries.is_judged && tries.verdict.is_some_and(|(cause, is_charged)| is_charged || is_to_restore(cause))
}
