//! Says which conversation and which parked change an attempt starts from.

use unstall_events::{Diff, ParkCause, Purpose, Record, Usage};
use unstall_projector::Stale;

use crate::chooser::Chooser;
use crate::retries::goes_alone;

/// What an attempt starts from.
pub struct Outset {
    pub resume: Option<Usage>,
    pub restore: Option<Diff>,
    /// How many more records its conversation may take.
    pub room: u32,
}

impl Chooser<'_> {
    /// Returns the outset of an attempt on `first` and others, after which a sound conversation would have `room`.
    pub fn outset(
        &self,
        first: &Record,
        purpose: Purpose,
        fallback: u8,
        room: usize,
    ) -> Result<Outset, Stale> {
        let mut outset =
            Outset { resume: None, restore: None, room: u32::try_from(room).unwrap_or(u32::MAX) };
        if purpose == Purpose::NextPart {
            return Ok(Outset {
                resume: self.resumption(self.conversation_with_room()?, fallback)?,
                ..outset
            });
        }
        let Some(task) = self.task(self.projection.find(first)?)? else { return Ok(outset) };
        let (tries, open) = (&task.tries, self.team.job().map(|job| &job.open).filter(|open| open.is_paused));
        let starts_clean = tries.repeats_failure || purpose == Purpose::LastTry;
        let is_in_tree = open.is_some_and(|open| !open.changes.is_empty());
        // Its worker would pass over it again, and leave its change to count as the next record's.
        let needed = tries.needs.as_ref().map(|it| self.projection.record_named(it)).transpose()?.flatten();
        let still_waits = needed.is_some_and(|it| !it.is_finished);
        if tries.owns_parked && !starts_clean && !is_in_tree && !still_waits && purpose != Purpose::Mend {
            outset.restore.clone_from(&task.parked);
        }

        let has_failed = tries.verdict.is_some_and(|(cause, _)| cause != ParkCause::Follows);
        let is_retry = has_failed && tries.limit.is_none() || goes_alone(tries);
        let is_mending =
            purpose == Purpose::Rework || is_retry && !starts_clean && purpose != Purpose::Confirm;
        if is_mending || open.is_some() {
            outset.resume = self.resumption(self.conversation(tries), fallback)?;
        }
        if outset.resume.is_some() {
            // A conversation that has failed at something takes no new records.
            outset.room *= u32::from(purpose == Purpose::Continue);
        } else if let Some(sound) =
            self.conversation_with_room()?.filter(|_| is_mending && self.gives_parts())
        {
            // Its own conversation is spent, and those that it botched can share a start.
            outset.resume = self.resumption(Some(sound), fallback)?;
            outset.room = outset.room.min(sound.room - 1);
        }
        Ok(outset)
    }
}
