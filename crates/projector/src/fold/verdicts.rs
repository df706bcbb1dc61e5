//! What a change that lands or is parked does to its records.

use std::mem;

use unstall_events::{AsideCause, Land, Park, ParkCause, Proof, Record};

use super::Folding;
use crate::night::keep_latest;
use crate::{Fate, Headline, Landing, Observer, RecordId, SharedFailure, Stale, Tries};

const LANDINGS_KEPT: usize = 50;
/// A conflict weighs as much as this many landings.
const CONFLICT_WEIGHT: u8 = 3;
const MOST_CONTENTION: u8 = 48;

impl<O: Observer> Folding<'_, O> {
    /// Returns those of `records` that a verdict applies to. A person's word during the attempt stands.
    fn judged(&mut self, records: &[Record]) -> Result<Vec<RecordId>, Stale> {
        let begun_by =
            self.state.workers.get(self.worker)?.latest.as_ref().map_or(0, |latest| latest.begun_by);
        let mut judged = Vec::new();
        for id in self.ids(records)? {
            let record = self.state.records.get(id)?;
            judged.extend((!record.is_finished || record.task().accepted_by <= begun_by).then_some(id));
        }
        Ok(judged)
    }

    pub(super) fn finish(&mut self, id: RecordId) -> Result<(), Stale> {
        self.reset(id, true)?;
        let task = self.task(id)?;
        task.owes_tick = true;
        task.tries = Tries { regressions: task.tries.regressions, ..Tries::default() };
        Ok(())
    }

    pub(super) fn land(&mut self, land: &Land) -> Result<(), Stale> {
        self.note_activity()?;
        self.open_work()?.settle(&land.records);
        let diff = land.diff.clone().filter(|diff| diff.before != diff.after);
        let (number, size) = (self.number, land.records.len() as u32);
        let left_out = self.ids(&land.left_out)?;
        let job = self.state.workers.get(self.worker)?.job.as_ref();
        let first = job.and_then(|job| job.assignment.records.first().cloned());
        for id in self.judged(&land.records)? {
            if land.proof == Proof::Done {
                self.finish(id)?;
                self.task(id)?.finished_by = number;
            } else if diff.is_some() {
                self.reset(id, false)?;
            }
            let record = self.state.records.get_mut(id)?;
            record.is_finished = land.proof == Proof::Done;
            let is_first = first.as_ref() == Some(&record.name);
            let task = record.task.get_or_insert_default();
            if diff.is_some() {
                (task.landed, task.parked) = (diff.clone(), None);
            }
            let tries = &mut task.tries;
            (tries.verdict, tries.shared) = (None, None);
            if matches!(land.proof, Proof::Doubtful | Proof::Unconfirmed) {
                tries.landed = tries.landed.take().or(diff.clone());
            }
            (tries.owns_parked, tries.awaits_code, tries.may_follow) = (false, false, false);
            match land.proof {
                Proof::Done => {}
                Proof::Progress => (tries.charges, tries.failure) = (0, None),
                Proof::Doubtful => tries.aside = Some((AsideCause::ToConfirm, land.reason.clone())),
                Proof::Unconfirmed => {
                    tries.limit = tries.is_unconfirmed.then_some(size.div_ceil(2));
                    (tries.is_unconfirmed, tries.is_judged) = (true, true);
                    tries.has_share |= diff.is_some() && !left_out.contains(&id);
                    tries.times_first = tries.times_first.saturating_add(is_first.into());
                }
            }
        }
        for id in self.judged(&land.sharers)? {
            self.task(id)?.tries.has_share = true;
        }
        let (at, night) = (self.event.at, self.night()?);
        night.contention = night.contention.saturating_sub(1);
        if diff.is_some() || land.proof == Proof::Done {
            let landing = Landing { records: land.records.clone(), diff, at, landed_by: number };
            keep_latest(&mut night.landings, landing, LANDINGS_KEPT);
        }
        Ok(())
    }

    pub(super) fn park(&mut self, park: &Park) -> Result<(), Stale> {
        self.note_activity()?;
        let open = self.open_work()?;
        let is_reworked =
            open.changes.iter().any(|it| it.is_reworked && it.records.first() == park.records.first());
        open.settle(&park.records);
        let fingerprint = park.diagnosis.as_ref().and_then(|diagnosis| Headline::of(diagnosis).fingerprint());
        let begun_by =
            self.state.workers.get(self.worker)?.latest.as_ref().map_or(0, |latest| latest.begun_by);
        // Without ticks no change is one record's, so the attempts as a whole go on counting against them.
        let has_ticks = self.night()?.start.as_ref().is_none_or(|start| start.has_ticks);
        let (size, diff) = (park.records.len() as u32, park.diff.clone().filter(|it| it.before != it.after));
        let has_failed = matches!(park.cause, ParkCause::Broke | ParkCause::Failed | ParkCause::Rejected);
        let job = self.state.workers.get(self.worker)?.job.as_ref();
        let is_fallback = job.is_some_and(|job| job.assignment.fallback > 0);
        let (parked_by, suspects) = (self.number, self.ids(&park.suspects)?);
        for id in self.judged(&park.records)? {
            let record = self.state.records.get_mut(id)?;
            record.is_finished = false;
            record.refute();
            self.state.experience.note_fate(record, Fate::Nothing)?;
            if park.charged {
                self.state.experience.note_blame(begun_by, record)?;
            }
            let task = record.task.get_or_insert_default();
            task.owes_tick = false;
            let is_new = task.parked != diff;
            task.all_parked.extend(diff.clone());
            task.parked = diff.clone().or(task.parked.take());
            let tries = &mut task.tries;
            tries.is_judged |= has_ticks && park.diff.is_some();
            (tries.verdict, tries.parked_by) = (Some((park.cause, park.charged)), parked_by);
            tries.awaits_code = park.awaits_code;
            tries.needs.clone_from(&park.needs);
            tries.may_follow =
                size == 1 && (park.may_follow || park.cause == ParkCause::Follows && !park.charged);
            // A fallback that did nothing has said nothing of the record.
            if !(is_fallback
                && park.cause == ParkCause::Unclaimed
                && diff.is_none()
                && tries.failure.is_some())
            {
                tries.failure = park.diagnosis.clone().or(tries.failure.take());
            }
            tries.owns_parked =
                diff.is_some() && size == 1 && !is_reworked && park.cause != ParkCause::Forbidden;
            tries.conflicts = tries.conflicts.saturating_add((park.cause == ParkCause::Conflict).into());
            tries.regressions = tries.regressions.saturating_add((park.cause == ParkCause::Regressed).into());
            let is_suspect = suspects.contains(&id);
            // Whoever found more to do for it has shown that its share was not enough.
            tries.has_share &= !(is_suspect || size == 1 && (diff.is_some() || park.charged));
            let earlier = tries.shared.take().filter(|_| is_reworked);
            if size > 1 && park.diff.is_some() {
                // A worker that has changed nothing, or given a record up, would do so again.
                let may_mend =
                    earlier.map_or(!is_reworked && tries.charges < 2, |it| is_new && it.size == size);
                let reworks = earlier.map_or(0, |it| it.reworks.saturating_add(1));
                let shared = SharedFailure { size, reworks, is_suspect };
                tries.shared = Some(shared).filter(|_| has_failed && diff.is_some() && may_mend);
                tries.limit = Some(if is_suspect { 1 } else { size.div_ceil(2) });
                // It was asked to mend this and has not, so it is left one try, from a clean start.
                if is_suspect && earlier.is_some_and(|it| it.is_suspect) {
                    (tries.charges, tries.repeats_failure) = (tries.charges.max(2), true);
                    tries.verdict = Some((park.cause, true));
                }
            }
            if park.charged {
                tries.charges = tries.charges.saturating_add(1);
                // A worker that gives up with nothing to show says so in other words each time.
                let fingerprint =
                    fingerprint.filter(|_| park.cause != ParkCause::Unclaimed || diff.is_some()).or(Some(0));
                tries.repeats_failure = mem::replace(&mut tries.fingerprint, fingerprint) == fingerprint;
                if matches!(park.cause, ParkCause::Failed | ParkCause::Unclaimed | ParkCause::Rejected) {
                    self.note_failure(id, park.diagnosis.as_ref())?;
                }
            }
        }
        if park.cause == ParkCause::Conflict {
            let night = self.night()?;
            night.contention = (night.contention + CONFLICT_WEIGHT).min(MOST_CONTENTION);
        }
        Ok(())
    }
}
