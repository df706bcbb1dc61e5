//! What each event of a night does to a projection.

use std::mem;

use unstall_events::{
    AsideCause, Change, Check, Describe, Diff, Ending, Halt, Land, NightEvent, Occasion, Park, ParkCause,
    Proof, Record, Start, Worker,
};

use super::Folding;
use crate::night::keep_latest;
use crate::{
    Checks, Failures, Fate, Headline, Landing, Observer, OpenChange, OpenWork, RecordId, SharedFailure,
    Spent, Stale, Task, Tries, Version,
};

const NOTES_KEPT: usize = 20;
const LANDINGS_KEPT: usize = 50;
/// A conflict weighs as much as this many landings.
const CONFLICT_WEIGHT: u8 = 3;
const MOST_CONTENTION: u8 = 48;

impl<O: Observer> Folding<'_, O> {
    pub(super) fn night_event(&mut self, event: &NightEvent) -> Result<(), Stale> {
        if !event.is_order() {
            self.stretch()?;
        }
        match event {
            NightEvent::Start(start) => self.start(start)?,
            NightEvent::Adopt(adopt) => self.adopt(&adopt.from)?,
            NightEvent::Describe(describe) => self.describe(describe)?,
            NightEvent::Change(change) => self.change(change)?,
            NightEvent::Switch(switch) => self.open_work()?.checkout = Some(switch.clone()),
            NightEvent::Check(check) => self.check(check)?,
            NightEvent::Review(review) => self.count_usage(review.cost_usd, Some(&review.usage))?,
            NightEvent::Land(land) => self.land(land)?,
            NightEvent::Park(park) => self.park(park)?,
            NightEvent::Judged(judged) => {
                let (number, open) = (self.number, self.open_work()?);
                if !judged.waiting {
                    *open = OpenWork::default();
                }
                (open.waiting_by, open.is_paused) = (judged.waiting.then_some(number), false);
                self.state.workers.get_mut(self.worker)?.release();
            }
            NightEvent::Tick(tick) => {
                for id in self.ids(&tick.records)? {
                    let record = self.state.records.get_mut(id)?;
                    (record.doubts_tick, record.was_ticked) = (false, tick.ticked);
                    record.task.iter_mut().for_each(|task| task.owes_tick &= !tick.ticked);
                }
            }
            NightEvent::SetAside(aside) => {
                self.each_task(&aside.records, |task| {
                    task.tries.aside = Some((aside.cause, aside.reason.clone()))
                })?;
            }
            NightEvent::Note(note) => {
                let notes = &mut self.night()?.notes;
                notes.retain(|earlier| *earlier != note.text);
                keep_latest(notes, note.text.clone(), NOTES_KEPT);
            }
            NightEvent::Hint(hint) => {
                self.each_task(&hint.records, |task| task.hints.push(hint.text.clone()))?;
                self.ids(&hint.records)?.into_iter().try_for_each(|id| self.reopen(id))?;
            }
            NightEvent::Accept(accept) => {
                let number = self.number;
                self.each_task(&accept.records, |task| task.accepted_by = number)?;
                self.ids(&accept.records)?.into_iter().try_for_each(|id| self.finish(id))?
            }
            NightEvent::StopRun(_) => self.night()?.is_told_to_stop = true,
            NightEvent::Halt(halt) => self.halt(halt)?,
        }
        Ok(())
    }

    pub(super) fn task(&mut self, id: RecordId) -> Result<&mut Task, Stale> {
        Ok(self.state.records.get_mut(id)?.task.get_or_insert_default())
    }

    fn each_task(&mut self, records: &[Record], change: impl Fn(&mut Task)) -> Result<(), Stale> {
        self.ids(records)?.into_iter().try_for_each(|id| self.task(id).map(&change))
    }

    fn open_work(&mut self) -> Result<&mut OpenWork, Stale> {
        Ok(&mut self.state.workers.get_mut(self.worker)?.job.get_or_insert_default().open)
    }

    fn start(&mut self, start: &Start) -> Result<(), Stale> {
        let is_other_queue = self.night()?.start.as_ref().is_some_and(|last| last.queue != start.queue);
        let spent = self.spent(self.worker)?;
        let is_new = is_other_queue || spent.is_closed;
        if is_new {
            *spent = Spent::default();
        }
        let (number, night) = (self.number, self.night()?);
        if is_new || night.begun_by == 0 {
            (night.begun_by, night.checks) = (number, Checks::default());
            night.landings.clear();
            night.notes.clear();
        }
        (night.start, night.started_by, night.halt) = (Some(start.clone()), number, None);
        (night.is_told_to_stop, night.broken, night.contention) = (false, None, 0);
        (night.checks.same_failures, night.checks.mending) = (0, 0);
        night.providers.iter_mut().for_each(|provider| provider.is_broken = false);
        Ok(())
    }

    fn halt(&mut self, halt: &Halt) -> Result<(), Stale> {
        self.state.workers.get_mut(self.worker)?.release();
        self.spent(self.worker)?.is_closed = halt.ending == Ending::Finished;
        let night = self.night()?;
        (night.halt, night.broken) = (Some(halt.clone()), None);
        if halt.ending == Ending::BrokenEnvironment {
            night.failures = Failures::default();
        }
        Ok(())
    }

    fn adopt(&mut self, from: &Worker) -> Result<(), Stale> {
        let Some(giver) = self.state.workers.find(from.as_bytes())? else { return Ok(()) };
        let giver = self.state.workers.get_mut(giver)?;
        giver.release();
        let Some(theirs) = giver.job.as_mut().map(|job| mem::take(&mut job.open)) else { return Ok(()) };
        let ours = self.open_work()?;
        ours.changes.extend(theirs.changes);
        ours.checkout = ours.checkout.take().or(theirs.checkout);
        (ours.waiting_by, ours.is_paused) = (None, false);
        Ok(())
    }

    fn describe(&mut self, describe: &Describe) -> Result<(), Stale> {
        for described in &describe.tasks {
            let id = self.ids(std::slice::from_ref(&described.record))?[0];
            let version = Version::new(describe.queue.as_deref(), described.digest);
            let record = self.state.records.get_mut(id)?;
            let earlier = record.task().version.filter(|old| !describe.by_worker && !old.matches(version));
            if let Some(earlier) = earlier {
                let Task { mut finished_versions, .. } = *record.task.take().unwrap_or_default();
                finished_versions.extend(record.is_finished.then_some(earlier));
                record.retry(self.number);
                record.doubts_tick = false;
                record.task = Some(Task { finished_versions, ..Task::default() }.into());
            }
            let task = self.task(id)?;
            task.version = Some(version);
            task.title = described.title.clone().or(task.title.take());
        }
        Ok(())
    }

    fn change(&mut self, change: &Change) -> Result<(), Stale> {
        self.note_activity()?;
        for id in self.ids(&change.records)? {
            self.state.records.get_mut(id)?.doubts_tick = true;
        }
        let open = self.open_work()?;
        open.waiting_by = None;
        for earlier in &mut open.changes {
            earlier.records.retain(|claimed| !change.withdrawn.contains(claimed));
        }
        let diff =
            change.before.clone().zip(change.after.clone()).map(|(before, after)| Diff { before, after });
        if let Some((checkout, diff)) = open.checkout.as_mut().zip(diff.as_ref()) {
            checkout.from.clone_from(&diff.after);
            checkout.to.clone_from(&diff.after);
        }
        let (records, undoes) = (change.records.clone(), change.undoes.clone());
        open.changes.push(OpenChange { records, diff, undoes, is_reworked: change.is_reworked });
        Ok(())
    }

    fn check(&mut self, check: &Check) -> Result<(), Stale> {
        let (number, checks) = (self.number, &mut self.night()?.checks);
        let fingerprint = |diagnosis| Headline::of(diagnosis).fingerprint();
        let failure = check.diagnosis.as_ref().filter(|_| check.ok == Some(false));
        let is_same =
            failure.zip(checks.failure.as_ref()).is_some_and(|(a, b)| fingerprint(a) == fingerprint(b));
        let added = u32::from(check.occasion == Occasion::Attempt);
        checks.same_failures = if is_same { checks.same_failures + added } else { 0 };
        if checks.failure.is_some() && failure.is_none() {
            checks.mended_by = number;
        }
        if check.occasion == Occasion::End {
            checks.ended_by = number;
        }
        (checks.checked_by, checks.passes, checks.failure) = (number, check.ok, failure.cloned());
        checks.is_flaky |= check.is_flaky;
        Ok(())
    }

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

    fn finish(&mut self, id: RecordId) -> Result<(), Stale> {
        self.reset(id, true)?;
        let task = self.task(id)?;
        task.owes_tick = true;
        task.tries = Tries { regressions: task.tries.regressions, ..Tries::default() };
        Ok(())
    }

    fn land(&mut self, land: &Land) -> Result<(), Stale> {
        self.note_activity()?;
        self.open_work()?.settle(&land.records);
        let diff = land.diff.clone().filter(|diff| diff.before != diff.after);
        let (number, size) = (self.number, land.records.len() as u32);
        let left_out = self.ids(&land.left_out)?;
        for (place, id) in self.judged(&land.records)?.into_iter().enumerate() {
            if land.proof == Proof::Done {
                self.finish(id)?;
                self.task(id)?.finished_by = number;
            } else if diff.is_some() {
                self.reset(id, false)?;
            }
            let record = self.state.records.get_mut(id)?;
            record.is_finished = land.proof == Proof::Done;
            let task = record.task.get_or_insert_default();
            if diff.is_some() {
                (task.landed, task.parked) = (diff.clone(), None);
            }
            let tries = &mut task.tries;
            (tries.verdict, tries.owns_parked, tries.shared) = (None, false, None);
            match land.proof {
                Proof::Done => {}
                Proof::Progress => (tries.charges, tries.failure) = (0, None),
                Proof::Doubtful => tries.aside = Some((AsideCause::ToConfirm, land.reason.clone())),
                Proof::Unconfirmed => {
                    tries.limit = tries.is_unconfirmed.then_some(size.div_ceil(2));
                    (tries.is_unconfirmed, tries.is_judged) = (true, true);
                    tries.has_share |= diff.is_some() && !left_out.contains(&id);
                    tries.times_first = tries.times_first.saturating_add((place == 0).into());
                }
            }
        }
        let (at, night) = (self.event.at, self.night()?);
        night.contention = night.contention.saturating_sub(1);
        if diff.is_some() || land.proof == Proof::Done {
            let landing = Landing { records: land.records.clone(), diff, at, landed_by: number };
            keep_latest(&mut night.landings, landing, LANDINGS_KEPT);
        }
        Ok(())
    }

    fn park(&mut self, park: &Park) -> Result<(), Stale> {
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
            tries.failure = park.diagnosis.clone().or(tries.failure.take());
            tries.owns_parked =
                diff.is_some() && size == 1 && !is_reworked && park.cause != ParkCause::Forbidden;
            tries.conflicts = tries.conflicts.saturating_add((park.cause == ParkCause::Conflict).into());
            tries.regressions = tries.regressions.saturating_add((park.cause == ParkCause::Regressed).into());
            let (earlier, is_suspect) = (tries.shared.take().filter(|_| is_reworked), suspects.contains(&id));
            // Whoever found more to do for it has shown that its share was not enough.
            tries.has_share &= diff.is_none() || size > 1 && !is_suspect;
            if size > 1 && park.diff.is_some() {
                tries.limit = Some(if is_suspect { 1 } else { size.div_ceil(2) });
                // A worker that has changed nothing, or given a record up, would do so again.
                let may_mend =
                    earlier.map_or(!is_reworked && tries.charges < 2, |it| is_new && it.size == size);
                let reworks = earlier.map_or(0, |it| it.reworks.saturating_add(1));
                tries.shared = (has_failed && diff.is_some() && may_mend).then_some(SharedFailure {
                    size,
                    reworks,
                    is_suspect,
                });
                // It was asked to mend this and has not, so it is left one try, from a clean start.
                if is_suspect && earlier.is_some_and(|it| it.is_suspect) {
                    (tries.charges, tries.repeats_failure) = (tries.charges.max(2), true);
                    tries.verdict = Some((park.cause, true));
                }
            }
            if park.charged {
                tries.charges = tries.charges.saturating_add(1);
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

    /// Gives an unfinished record its tries again, and keeps its change, its failure and its conversation.
    fn reopen(&mut self, id: RecordId) -> Result<(), Stale> {
        let record = self.state.records.get_mut(id)?;
        if !record.is_finished {
            let (doubts_tick, task) = (record.doubts_tick, record.task.take());
            record.retry(self.number);
            (record.doubts_tick, record.task) = (doubts_tick, task);
            let tries = &mut self.task(id)?.tries;
            (tries.aside, tries.charges, tries.regressions) = (None, 0, 0);
            (tries.is_unconfirmed, tries.repeats_failure, tries.fingerprint) = (false, false, None);
        }
        Ok(())
    }
}
