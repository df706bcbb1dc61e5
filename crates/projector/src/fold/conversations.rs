//! What the end of an attempt says of its conversation, and of how its worker goes about a batch.

use unstall_events::{Outcome, Purpose, StopDetails, Usage};

use super::Folding;
use crate::night::keep_latest;
use crate::{Conversation, Night, Observer, RecordId, Stale};

const CONVERSATIONS_KEPT: usize = 64;

impl<O: Observer> Folding<'_, O> {
    /// Notes what an attempt on `members` has made of its conversation.
    pub(super) fn note_conversation(
        &mut self,
        members: &[RecordId],
        outcome: Option<Outcome>,
        fallback: u8,
        details: &StopDetails,
    ) -> Result<(), Stale> {
        let Usage { agent, conversation, totals, .. } = &details.usage;
        // One that has run out of context would only do so again.
        let is_spent = details.lost_conversation || outcome == Some(Outcome::BudgetExceeded);
        let verdicts = if outcome.is_none_or(Outcome::is_fair) { self.verdicts()? } else { Vec::new() };
        let has_passed = outcome == Some(Outcome::Done) && !verdicts.contains(&true);
        let job = self.state.workers.get(self.worker)?.job.as_ref();
        let unreached = members.len().saturating_sub(verdicts.len()) as u32;
        let room = job.filter(|_| has_passed).map_or(0, |job| job.assignment.room.saturating_add(unreached));
        let is_later_part = job.is_some_and(|job| job.assignment.purpose == Purpose::NextPart);
        let (job, Night { conversations, ran_out_after, .. }) = (self.worker, self.night()?);
        let place = conversations.iter().position(|earlier| Some(&earlier.id) == conversation.as_ref());
        let earlier = place.and_then(|place| conversations.remove(place));
        let (earlier, mut finished) = earlier.map_or((0, 0), |it| (it.failures, it.finished));
        finished = finished.saturating_add(verdicts.iter().filter(|has_failed| !**has_failed).count() as u32);
        if is_later_part && outcome == Some(Outcome::BudgetExceeded) {
            *ran_out_after = Some(finished.max(1));
        }
        let failures =
            verdicts.into_iter().fold(earlier, |bits, has_failed| bits << 1 | u8::from(has_failed));
        let (agent, cost_usd, tokens) = (agent.clone(), totals.cost_usd, totals.tokens);
        let latest = (conversation.clone())
            .map(|id| Conversation { id, agent, fallback, job, cost_usd, tokens, room, finished, failures })
            .filter(|latest| !is_spent && !latest.is_worn_out());
        let conversation = latest.as_ref().map(|latest| latest.id.clone());
        latest.into_iter().for_each(|latest| keep_latest(conversations, latest, CONVERSATIONS_KEPT));
        let mut has_verdicts = false;
        for id in members {
            let task = self.state.records.get(*id)?.task();
            has_verdicts |= task.tries.is_judged || task.landed.is_some();
        }
        for id in members {
            if !self.state.records.get(*id)?.is_finished {
                let tries = &mut self.task(*id)?.tries;
                tries.conversation.clone_from(&conversation);
                if outcome.is_none_or(Outcome::is_fair) {
                    tries.is_unreached = has_verdicts && !tries.is_judged;
                    tries.message.clone_from(&details.message);
                    tries.workers.extend((!tries.workers.contains(&fallback)).then_some(fallback));
                }
            }
        }
        Ok(())
    }

    /// Says of each record of this job's batch that has finished or been charged, in order, whether it was charged.
    fn verdicts(&self) -> Result<Vec<bool>, Stale> {
        let (job, mut verdicts) = (&self.state.workers.get(self.worker)?.job, Vec::new());
        for record in job.iter().flat_map(|job| &job.assignment.records) {
            let Some(state) = self.state.record_named(record)? else { continue };
            let is_charged = state.task().tries.verdict.is_some_and(|(_, is_charged)| is_charged);
            verdicts.extend((state.is_finished || is_charged).then_some(is_charged));
        }
        Ok(verdicts)
    }

    /// Notes whether several of `members` were claimed without a change of their own, or several with one.
    pub(super) fn note_ticking(&mut self, members: &[RecordId]) -> Result<(), Stale> {
        let (mut late, mut finished) = (0, 0);
        for id in members {
            let record = self.state.records.get(*id)?;
            let tries = &record.task().tries;
            late += usize::from(tries.is_unconfirmed || tries.shared.is_some());
            finished += usize::from(record.is_finished);
        }
        let late_ticks = &mut self.night()?.late_ticks;
        *late_ticks = late_ticks.saturating_add(if late > 1 { 1 } else { -i8::from(finished > 1) });
        Ok(())
    }
}
