//! Hands an agent a long batch in parts, in one conversation, for as long as all of them finish.
//!
//! Resuming costs far less than a start. A botch is then mended before later work is built on it, and an agent that has
//! begun to fail gets a new conversation.

use unstall_events::{Purpose, count};
use unstall_projector::{Conversation, Stale};

use crate::Batch;
use crate::chooser::{Choice, Chooser};

/// The records in a part.
const PART: usize = 4;
/// So many are not worth cutting.
const WHOLE: usize = 6;

impl<'a> Chooser<'a> {
    /// Says whether batches are handed over in parts. A fixed size is the user's choice.
    pub fn gives_parts(&self) -> bool {
        matches!(self.rules.batch, Batch::Auto { .. })
            && self.rules.run.as_ref().is_some_and(|run| run.has_ticks && run.can_resume())
    }

    /// Cuts what the planner has proposed down to its next part.
    pub fn next_part(&self, mut choice: Choice) -> Result<Choice, Stale> {
        if !self.gives_parts() {
            return Ok(choice);
        }
        let (proposal, mut room) = (&mut choice.proposal, self.conversation_with_room()?.map(|it| it.room));
        for record in proposal.records.iter().take(WHOLE) {
            // What has been worked on before has a conversation of its own, or needs a new one.
            let tries = self.task(self.projection.find(record)?)?.map(|task| &task.tries);
            room.take_if(|_| tries.is_some_and(|it| it.verdict.is_some() || it.is_unconfirmed));
        }
        let all = proposal.records.len().min(room.map_or(usize::MAX, |room| room as usize));
        let size = if all <= WHOLE { all } else { PART };
        proposal.records.truncate(size);
        choice.room = (all - size) as u32;
        if room.is_some() {
            choice.purpose = Purpose::NextPart;
            proposal.reason = Some(format!("{} more, since the last part has passed", count(size, "record")));
        } else if size < all {
            proposal.reason = proposal.reason.take().map(|reason| format!("The first {size} of {reason}"));
        }
        Ok(choice)
    }

    /// Returns this job's latest conversation, if it has finished all that it was given and may take more.
    pub fn conversation_with_room(&self) -> Result<Option<&'a Conversation>, Stale> {
        for conversation in self.team.night.conversations.iter().rev() {
            if self.projection.worker(conversation.job)?.name == self.rules.worker {
                return Ok(Some(conversation).filter(|it| it.room > 0));
            }
        }
        Ok(None)
    }
}
