//! What each event of a night does to a projection.

use std::mem;

use unstall_events::{
    AsideCause, Change, Check, Describe, Diff, Ending, Halt, Hint, NightEvent, Occasion, Record, SetAside,
    Start, Worker,
};

use super::Folding;
use crate::night::keep_latest;
use crate::{
    Checks, Failures, Headline, Night, Observer, OpenChange, OpenWork, RecordId, Spent, Stale, Task, Version,
};

const NOTES_KEPT: usize = 20;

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
            NightEvent::SetAside(aside) => self.set_aside(aside)?,
            NightEvent::Note(note) => {
                let notes = &mut self.night()?.notes;
                notes.retain(|earlier| *earlier != note.text);
                keep_latest(notes, note.text.clone(), NOTES_KEPT);
            }
            NightEvent::Hint(hint) => self.hint(hint)?,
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

    pub(super) fn open_work(&mut self) -> Result<&mut OpenWork, Stale> {
        Ok(&mut self.state.workers.get_mut(self.worker)?.job.get_or_insert_default().open)
    }

    fn start(&mut self, start: &Start) -> Result<(), Stale> {
        let is_other_queue = self.night()?.start.as_ref().is_some_and(|last| last.queue != start.queue);
        let spent = self.spent(self.worker)?;
        let is_new = is_other_queue || start.is_new_night || spent.is_closed;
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
        (night.checks.same_failures, night.checks.mending, night.checks.have_passed) = (0, 0, false);
        night.providers.iter_mut().for_each(|provider| provider.is_broken = false);
        (night.ran_out_after, night.late_ticks) = (None, 0);
        night.conversations.iter_mut().for_each(|conversation| conversation.room = 0);
        // What they asked for may be what the checks lacked, which a person has had time to mend.
        for id in mem::take(&mut night.asked_while_red) {
            if matches!(self.task(id)?.tries.aside, Some((AsideCause::Asks, _))) {
                self.reopen(id)?;
            }
        }
        if is_new { self.forget_orders() } else { Ok(()) }
    }

    /// Drops the hints of finished records, since next week's list may have a task in the same words.
    fn forget_orders(&mut self) -> Result<(), Stale> {
        for id in self.state.ordered.clone() {
            let task = self.task(id)?;
            if task.finished_by.max(task.accepted_by) > task.hinted_by
                && self.state.records.get(id)?.is_finished
            {
                self.task(id)?.hints.clear();
                self.state.ordered.remove(&id);
            }
        }
        Ok(())
    }

    fn set_aside(&mut self, aside: &SetAside) -> Result<(), Stale> {
        self.each_task(&aside.records, |task| task.tries.aside = Some((aside.cause, aside.reason.clone())))?;
        let ids = self.ids(&aside.records)?;
        match aside.cause {
            AsideCause::Skipped => self.state.ordered.extend(ids),
            AsideCause::Asks if self.night()?.checks.failure.is_some() => {
                self.night()?.asked_while_red.extend(ids)
            }
            _ => {}
        }
        Ok(())
    }

    fn hint(&mut self, hint: &Hint) -> Result<(), Stale> {
        for id in self.ids(&hint.records)? {
            let (number, task) = (self.number, self.task(id)?);
            let tries = &mut task.tries;
            tries.answered = tries.aside.take().and_then(|(_, words)| words).or(tries.answered.take());
            task.hints.push(hint.text.clone());
            task.hinted_by = number;
            self.state.ordered.insert(id);
            self.reopen(id)?;
        }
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
        let adopted = |it: OpenChange| OpenChange { made_by: it.made_by.or(Some(from.clone())), ..it };
        ours.changes.extend(theirs.changes.into_iter().map(adopted));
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
                (record.doubts_tick, record.reset_by) = (false, self.number);
                record.task = Some(Task { finished_versions, ..Task::default() }.into());
            }
            let task = self.task(id)?;
            (task.version, task.with_steps) = (Some(version), described.with_steps);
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
            let withdrawn =
                earlier.records.extract_if(.., |claimed| change.withdrawn.contains(claimed)).last();
            earlier.withdrawn = withdrawn.filter(|_| earlier.records.is_empty()).or(earlier.withdrawn.take());
        }
        let diff =
            change.before.clone().zip(change.after.clone()).map(|(before, after)| Diff { before, after });
        if let Some((checkout, diff)) = open.checkout.as_mut().zip(diff.as_ref()) {
            checkout.from.clone_from(&diff.after);
            checkout.to.clone_from(&diff.after);
        }
        let (records, undoes) = (change.records.clone(), change.undoes.clone());
        open.changes.push(OpenChange {
            records,
            withdrawn: None,
            diff,
            undoes,
            doubt: change.doubt.clone(),
            is_reworked: change.is_reworked,
            made_by: None,
        });
        Ok(())
    }

    fn check(&mut self, check: &Check) -> Result<(), Stale> {
        let (number, Night { checks, asked_while_red, .. }) = (self.number, self.night()?);
        let fingerprint = |diagnosis| Headline::of(diagnosis).fingerprint();
        let failure = check.diagnosis.as_ref().filter(|_| check.ok == Some(false));
        let is_same =
            failure.zip(checks.failure.as_ref()).is_some_and(|(a, b)| fingerprint(a) == fingerprint(b));
        let added = u32::from(check.occasion == Occasion::Attempt);
        checks.same_failures = if is_same { checks.same_failures + added } else { 0 };
        if checks.failure.is_some() && failure.is_none() {
            checks.mended_by = number;
            asked_while_red.clear();
        }
        if check.occasion == Occasion::End {
            checks.ended_by = number;
        }
        (checks.checked_by, checks.passes, checks.failure) = (number, check.ok, failure.cloned());
        checks.in_checkout = check.diagnosis.clone().filter(|_| check.ok == Some(true));
        checks.is_flaky |= check.is_flaky;
        checks.have_passed |= check.ok == Some(true);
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
            // Its change would otherwise be checked again with no worker to hear the hint.
            tries.may_follow = false;
            (tries.needs, tries.last_tries) = (None, 0);
            (tries.aside, tries.charges, tries.regressions, tries.awaits_code) = (None, 0, 0, false);
            (tries.is_unconfirmed, tries.repeats_failure, tries.fingerprint) = (false, false, None);
        }
        Ok(())
    }
}
