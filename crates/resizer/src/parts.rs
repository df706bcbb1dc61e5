//! Hands an agent its records a few at a time, in one conversation, for as long as none of them fails.
//!
//! Resuming costs far less than a start. A botch is then mended before later work is built on it, an agent that has
//! begun to fail gets a new conversation, and records that wait for each other need not have one each.

use unstall_events::{Purpose, count};
use unstall_projector::{Conversation, Stale};

use crate::Batch;
use crate::chooser::{Choice, Chooser};

/// The records in a part.
const PART: usize = 4;
/// So many are not worth cutting.
const WHOLE: usize = 6;

impl<'a> Chooser<'a> {
    /// Says whether batches are handed over in parts.
    pub fn gives_parts(&self) -> bool {
        // A fixed size is the user's choice, and while the check fails no part can pass.
        self.rules.run.as_ref().is_some_and(|run| run.has_ticks && run.can_resume())
            && matches!(self.rules.batch, Batch::Auto { .. })
            && self.team.night.checks.failure.is_none()
    }

    /// Returns how many records a new conversation may take in all, if the planner has `proposed` so many of the
    /// `free` ones.
    pub fn room(&self, proposed: usize, free: usize) -> usize {
        let room = if proposed < free { proposed } else { self.rules.batch.most() };
        room.min(self.team.night.ran_out_after.map_or(usize::MAX, |records| records as usize))
    }

    /// Cuts what the planner has proposed, of so many `free` records, down to its next part.
    pub fn next_part(&self, mut choice: Choice, free: usize) -> Result<Choice, Stale> {
        let (proposed, proposal) = (choice.proposal.records.len(), &mut choice.proposal.records);
        if !self.gives_parts() {
            return Ok(choice);
        }
        let mut room_left = self.conversation_with_room()?.map(|it| it.room as usize);
        for record in proposal.iter().take(WHOLE) {
            // What has been worked on before has a conversation of its own, or needs a new one.
            let tries = self.task(self.projection.find(record)?)?.map(|task| &task.tries);
            room_left.take_if(|_| tries.is_some_and(|it| it.verdict.is_some() || it.is_unconfirmed));
        }
        let room = room_left.unwrap_or_else(|| self.room(proposed, free));
        let size = match proposed.min(room) {
            // A shared change takes another conversation to confirm, and one botch in it holds up all its records.
            _ if self.team.night.late_ticks > 0 => 1,
            all @ ..=WHOLE => all,
            _ => PART,
        };
        proposal.truncate(size);
        choice.room = room - size;
        let reason = &mut choice.proposal.reason;
        if room_left.is_some() {
            choice.purpose = Purpose::NextPart;
            *reason = Some(format!("{} more, since the last part has passed", count(size, "record")));
        } else if size < proposed {
            *reason = reason.take().map(|reason| format!("The first {size} of {reason}"));
        }
        Ok(choice)
    }

    /// Returns this job's latest conversation, if its last part has passed and it may take more.
    pub fn conversation_with_room(&self) -> Result<Option<&'a Conversation>, Stale> {
        for conversation in self.team.night.conversations.iter().rev() {
            if self.projection.worker(conversation.job)?.name == self.rules.worker {
                return Ok(Some(conversation).filter(|it| it.room > 0));
            }
        }
        Ok(None)
    }
}
