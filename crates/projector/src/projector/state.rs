//! A projection at a place in its log, and events on their way to that log.

use std::collections::VecDeque;

use unstall_events::{Block, Event, Lines, Time, Uuid};

use super::ProjectorError;
use crate::cache::{Base, Progress};
use crate::{Projection, Stale};

/// What a log once held, in brief.
#[derive(Clone, Copy, Default)]
pub(super) struct Witness {
    pub events: u64,
    pub last_id: Option<Uuid>,
}

/// A projection and the place in the log that it has reached.
#[derive(Default)]
pub(super) struct State {
    pub projection: Projection,
    pub progress: Progress,
    pub base: Option<Base>,
    pub saved_at: Progress,
    /// Events that were folded in before they were read back. The log must go on with exactly these.
    pub ahead: VecDeque<Uuid>,
}

impl State {
    /// Folds in the log's next lines.
    pub fn take(&mut self, block: &Block) -> Result<(), Stale> {
        let mut entries = &block.entries[..];
        while !self.ahead.is_empty()
            && let Some(entry) = entries.split_off_first()
        {
            if self.ahead.pop_front() != entry.event.id {
                return Err(Stale);
            }
        }
        self.projection.apply_all(entries, &mut (), |_, (), _| Ok::<(), Stale>(()))?;
        let progress = &mut self.progress;
        progress.position = block.position;
        progress.last_id = block.entries.iter().rev().find_map(|entry| entry.event.id).or(progress.last_id);
        if let Some(damage) = block.damage.first().filter(|_| progress.damaged_lines == 0) {
            progress.first_damaged_line = damage.line;
        }
        progress.damaged_lines += block.damage.len() as u64;
        Ok(())
    }

    pub fn witness(&self) -> Witness {
        Witness { events: self.projection.event_count(), last_id: self.progress.last_id }
    }

    pub fn has_event(&self, id: Uuid) -> Result<bool, Stale> {
        Ok(self.progress.last_id == Some(id) || self.projection.event_ids.contains(id.as_u128())?)
    }

    /// Says whether the log still holds what `witness` saw. Lines may have been edited, or damaged.
    pub fn keeps(&self, witness: Witness) -> Result<bool, Stale> {
        Ok(self.projection.event_count() + self.progress.damaged_lines >= witness.events
            && witness.last_id.map_or(Ok(true), |id| self.has_event(id))?)
    }
}

/// Events to append under the log's lock, and the projection as it will be after them.
pub struct Draft<'a> {
    pub(super) state: &'a mut State,
    pub(super) lines: Lines,
}

impl Draft<'_> {
    /// Returns the projection of the whole log and of the events pushed so far.
    pub fn projection(&self) -> &Projection {
        &self.state.projection
    }

    /// Adds an event.
    pub fn push(&mut self, mut event: Event) -> Result<(), ProjectorError> {
        let id = *event.id.get_or_insert_with(Uuid::new_v4);
        event.mask(&Default::default());
        self.lines.push(event.clone(), Time::now())?;
        self.state.ahead.push_back(id);
        Ok(self.state.projection.apply(&event)?)
    }
}
