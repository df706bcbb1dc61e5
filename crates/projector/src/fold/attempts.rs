//! How an attempt begins, waits and ends, and what its batch keeps of it.

use std::num::NonZeroU64;

use thin_vec::ThinVec;
use unstall_events::{Details, Json, Outcome, Record, Time, Wait, Worker};

use super::{Folding, sorted_set};
use crate::set::{Failure, SetId};
use crate::{Attempt, LatestAttempt, Observer, Projection, RecordId, Stale, WorkerId};

/// A few attempts may be logged late, after progress that followed them.
const TRIES_BEFORE_RESET: u8 = 3;

impl<O: Observer> Folding<'_, O> {
    pub(super) fn hand_off(&mut self, records: &[Record], from: Option<&Worker>) -> Result<(), Stale> {
        let at = self.event.at;
        let giver = from.map(|name| self.state.workers.find(name.as_bytes())).transpose()?.flatten();
        for worker in giver.into_iter().chain([self.worker]) {
            if let Some(LatestAttempt { attempt, .. }) = self.state.workers.get_mut(worker)?.open_mut() {
                if !attempt.was_abandoned_by(at) {
                    attempt.stretch_to(at);
                }
                self.end(worker, None, None)?;
            }
        }
        self.note_assignment(records)?;
        let members = self.ids(records)?;
        let details = self.event.details.as_deref();
        let is_resumed = matches!(details, Some(Details::Handoff(details)) if details.usage.resumed);
        self.state.note_handoff(self.number, &members, is_resumed)?;
        let members = sorted_set(members);
        let batch = self.state.intern_set(&members)?;
        let attempt = Attempt::begin(self.worker, at, self.open_batch(batch, &members)?);
        let seat = self.state.sets.get_mut(batch)?.open.add(&attempt, &mut self.state.chunks)?;
        self.state.summarize(batch)?;
        self.observer.attempt_began(&attempt, &members, self.event);
        let worker = self.state.workers.get_mut(self.worker)?;
        worker.waits_until = Time::MIN;
        worker.latest = Some(LatestAttempt {
            attempt,
            phase: None,
            batch,
            seat,
            begun_by: self.number,
            last_activity: at,
        });
        Ok(())
    }

    /// Notes that `batch` is being tried. Returns the candidates that its records were planned in.
    fn open_batch(&mut self, batch: SetId, members: &[RecordId]) -> Result<ThinVec<SetId>, Stale> {
        let mut plans = ThinVec::new();
        let (mut reset, mut retried_by, mut least_filed) = (Time::MIN, 0, (u32::MAX, members[0]));
        for id in members {
            let record = self.state.records.get_mut(*id)?;
            // Attempts keep coming that are dated before this reset, so its date is wrong and would hide them.
            // Those that it has hidden are gone, so all of the record's are forgotten with it.
            if record.times_tried >= TRIES_BEFORE_RESET && record.reset >= self.event.at {
                (record.reset, record.retried_by) = (Time::MIN, self.number);
            }
            if let Some(plan) =
                record.last_planned_in.filter(|plan| *plan != batch && plans.last() != Some(plan))
            {
                plans.push(plan);
            }
            reset = reset.max(record.reset);
            retried_by = retried_by.max(record.retried_by);
            least_filed = least_filed.min((record.filed.count, *id));
        }
        plans.sort_unstable();
        plans.dedup();
        let set = self.state.sets.get_mut(batch)?;
        if retried_by > set.handed_by {
            set.open.clear();
            reset = Time::MAX;
        }
        set.ended.drop_until(reset, &mut self.state.chunks)?;
        set.handed_by = self.number;
        self.state.file(batch, least_filed.1)?;
        Ok(plans)
    }

    pub(super) fn wait(&mut self, wait: Wait) -> Result<(), Stale> {
        self.stretch()?;
        let (from, to) = wait.span(self.event.at);
        self.count_wait(from, to)?;
        let worker = self.state.workers.get_mut(self.worker)?;
        worker.waits_until = worker.waits_until.max(to);
        let Some(LatestAttempt { attempt, batch, begun_by, .. }) = &mut worker.latest else {
            self.observer.stray(self.event);
            return Ok(());
        };
        if attempt.is_open() {
            attempt.add_wait(from, to);
        } else if from < attempt.end && attempt.start < to {
            let before = attempt.work_and_wait_after(Time::MIN).1;
            attempt.add_wait(from, to);
            let added = attempt.work_and_wait_after(Time::MIN).1.saturating_sub(before);
            self.observer.attempt_amended(attempt);
            self.state.experience.note_end(*begun_by, attempt, false)?;
            let batch = *batch;
            self.state.sets.get_mut(batch)?.ended.amend(attempt, &mut self.state.chunks)?;
            self.state.summarize(batch)?;
            self.count_late_wait(added)?;
        }
        Ok(())
    }

    pub(super) fn stop(
        &mut self,
        outcome: Option<Outcome>,
        blamed: &[Record],
        diagnosis: Option<&Json>,
    ) -> Result<(), Stale> {
        let worker = self.state.workers.get_mut(self.worker)?;
        let is_unfair = outcome.is_some_and(|outcome| !outcome.is_fair());
        if is_unfair {
            worker.release();
        }
        let Some(LatestAttempt { attempt, last_activity, begun_by, .. }) = worker.open_mut() else {
            // An unfair stop frees what the worker holds, and a scheduler may log one at every start.
            if !is_unfair {
                self.observer.stray(self.event);
            }
            return Ok(());
        };
        attempt.outcome = outcome;
        if outcome != Some(Outcome::Interrupted) {
            attempt.stretch_to(self.event.at);
        }
        if outcome == Some(Outcome::ProviderError) {
            attempt.add_wait(*last_activity, attempt.end);
        }
        for name in blamed {
            if let Some(id) = self.state.records.find(name.as_bytes())? {
                self.state.experience.note_blame(*begun_by, self.state.records.get(id)?)?;
            }
        }
        let blamed_alone = blamed.first().filter(|first| blamed.iter().all(|other| other == *first));
        self.end(self.worker, blamed_alone, diagnosis)
    }

    /// Ends `worker`'s open attempt where it stands.
    pub(super) fn end(
        &mut self,
        worker: WorkerId,
        blamed_alone: Option<&Record>,
        diagnosis: Option<&Json>,
    ) -> Result<(), Stale> {
        self.count_attempt(worker)?;
        let Projection { workers, records, sets, chunks, counts, experience, .. } = &mut *self.state;
        let LatestAttempt { attempt, batch, seat, begun_by, .. } =
            workers.get_mut(worker)?.open_mut().expect("the caller found an open attempt");
        counts.ended_attempts += 1;
        attempt.rank = NonZeroU64::new(counts.ended_attempts);
        self.observer.attempt_ended(attempt, self.event);
        experience.note_end(*begun_by, attempt, worker != self.worker)?;

        let set = sets.get_mut(*batch)?;
        set.open.remove(worker, seat.take(), chunks)?;
        let mut reset = Time::MIN;
        for id in &set.members {
            let record = records.get(*id)?;
            if record.retried_by > *begun_by {
                return Ok(());
            }
            reset = reset.max(record.reset);
        }
        for id in &set.members {
            let record = records.get_mut(*id)?;
            if attempt.is_fair() {
                record.tried_by = self.number;
                record.count_fair_attempt(blamed_alone == Some(&record.name));
            }
            if diagnosis.is_some() {
                record.last_failed_in = Some(*batch);
            }
        }
        if let Some(diagnosis) = diagnosis {
            set.failure = Some(Box::new(Failure { logged_by: self.number, diagnosis: diagnosis.clone() }));
        }
        set.ended.drop_until(reset, chunks)?;
        if attempt.end > reset && attempt.outcome != Some(Outcome::EnvironmentError) {
            set.ended.push(attempt.clone(), chunks)?;
        }
        let batch = *batch;
        self.state.summarize(batch)
    }
}
