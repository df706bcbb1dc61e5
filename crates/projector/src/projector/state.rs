//! A projection at a place in its log, and events on their way to that log.

use std::collections::VecDeque;

use unstall_events::{Block, Event, Lines, Position, Time, Uuid};

use super::ProjectorError;
use crate::cache::Base;
use crate::{Projection, Stale};

/// A projection and the place in the log that it has reached.
#[derive(Default)]
pub(super) struct State {
    pub projection: Projection,
    pub position: Position,
    pub base: Option<Base>,
    pub saved_at: Position,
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
        self.position = block.position;
        Ok(())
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
        self.lines.push(event.clone(), Time::now())?;
        self.state.ahead.push_back(id);
        Ok(self.state.projection.apply(&event)?)
    }
}
