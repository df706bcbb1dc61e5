//! Gives a stuck record a chance which it has not had: another worker, tree or night, or a new conversation.

use unstall_events::{Purpose, Record, Time, count};
use unstall_projector::{Stale, Tries};

use crate::chooser::{Choice, Chooser, choice};
use crate::retries::batch_size;
use crate::standing::is_worn_out;
use crate::survey::Survey;
use crate::team::{SHORT_WAIT, Service};

/// Agents botch more late in a conversation, so few last tries share one.
const MOST_CLEAN_STARTS: usize = 3;
/// A try may add a task to the queue, whose finish would earn it another try all night.
const MOST_LAST_TRIES: u8 = 3;

impl Chooser<'_> {
    /// Returns how many records can start clean in one conversation.
    pub fn most_clean_starts(&self) -> usize {
        if self.team.night.late_ticks > 0 { 1 } else { MOST_CLEAN_STARTS }
    }

    /// Gives `records` a clean start. Stuck ones that have had none share it, up to `most` in all.
    pub fn clean_start(
        &self,
        mut records: Vec<Record>,
        survey: &Survey<'_>,
        most: usize,
    ) -> Result<Choice, Stale> {
        let mut has_room = self.gives_parts() && records.len() == survey.free.len();
        for free in &survey.free {
            has_room &= self.tries(free)?.is_none_or(|tries| tries.limit.is_none());
        }
        for stuck in survey.stuck_and_free.iter().filter(|_| has_room) {
            let is_due = self.tries(stuck)?.is_some_and(|it| lacks_clean_start(it) && it.limit.is_none());
            if is_due && records.len() < most.min(self.most_clean_starts()) {
                records.push(stuck.entry.id.clone());
            }
        }
        let reason = format!("{}: failing again calls for a clean start", count(records.len(), "record"));
        Ok(choice(Purpose::LastTry, records, reason))
    }

    /// Chooses the stuck records that are due. Only another worker's try comes before the run `is_at_end`.
    pub fn last_try(&self, survey: &Survey<'_>, is_at_end: bool, now: Time) -> Result<Option<Choice>, Stale> {
        let workers = self.rules.workers();
        // Other work waits for no worker that is held up, and the night's end only for the first or for a moment.
        let is_at_hand = |worker: &u8| match self.team.service(Some(*worker), now) {
            Service::Now(_) => true,
            Service::Later { until, .. } => is_at_end && (*worker == 0 || until.since(now) <= SHORT_WAIT),
        };
        let (mut due, mut worker) = (Vec::new(), None);
        for free in &survey.stuck_and_free {
            let record = self.projection.record(free.id.expect("a stuck record has been named"))?;
            let tries = &record.task().tries;
            let is_untried = |worker: &u8| workers > 1 && !tries.workers.contains(worker);
            let untried = (0..workers as u8).filter(is_untried).find(is_at_hand);
            let can_share = tries.is_judged && self.gives_parts();
            let has_chance = self.team.night.started_by > record.tried_by
                || self.projection.last_finish_by() > record.tried_by && tries.last_tries < MOST_LAST_TRIES
                || can_share && lacks_clean_start(tries);
            if !is_worn_out(tries) && (untried.is_some() || is_at_end && has_chance) {
                worker = if due.is_empty() { untried } else { worker };
                due.push((
                    record.name.clone(),
                    if can_share && untried.is_none() { tries.limit } else { Some(1) },
                ));
            }
        }
        due.truncate(batch_size(due.iter().map(|(_, limit)| *limit), self.most_clean_starts()));
        let reason = match due.len() {
            0 => return Ok(None),
            1 => "This record is stuck, and gets one more try alone".into(),
            several => format!("{} are stuck, and get one more try", count(several, "record")),
        };
        let records = due.into_iter().map(|(record, _)| record).collect();
        Ok(Some(Choice { worker, ..choice(Purpose::LastTry, records, reason) }))
    }
}

fn lacks_clean_start(tries: &Tries) -> bool {
    tries.is_judged && tries.last_tries == 0 && !is_worn_out(tries)
}
