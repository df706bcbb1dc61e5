//! Refuses an event whose ID belongs to another event. The fold would skip it without a word.

use std::collections::HashMap;

use unstall_events::{Event, EventError, Lines, Position, Time, Uuid, read_blocks};
use xxhash_rust::xxh3::xxh3_64;

use super::{Projector, ProjectorError};

/// An ID of this version is derived from a name, as `import` does, and so says which event it is.
const NAME_BASED: usize = 5;

/// The content that each of some IDs was first seen with.
#[derive(Default)]
struct Contents(HashMap<Uuid, Option<u64>>);

impl Contents {
    /// Returns the event's ID if that was first seen with other content.
    fn conflict(&mut self, event: &Event) -> Option<Uuid> {
        let first = self.0.get_mut(&event.id?)?;
        // An event that is sent again without `at` gets another time.
        let timeless = serde_json::to_value(Event { at: Time::default(), ..event.clone() }).ok()?;
        let content = xxh3_64(timeless.to_string().as_bytes());
        event.id.filter(|_| *first.get_or_insert(content) != content)
    }
}

impl Projector {
    /// The state keeps IDs but no contents, so this reads the log, though only if an ID is sent again.
    pub(super) fn refuse_reused_ids(&mut self, lines: &Lines) -> Result<(), ProjectorError> {
        let mut ids: Vec<Uuid> =
            lines.ids().iter().copied().filter(|id| id.get_version_num() != NAME_BASED).collect();
        if ids.is_empty() {
            return Ok(());
        }
        ids.sort_unstable();
        let mut contents = Contents::default();
        self.with_current_state(|state| {
            for id in &ids {
                if state.has_event(*id)? {
                    contents.0.insert(*id, None);
                }
            }
            Ok(())
        })?;
        if !contents.0.is_empty() {
            read_blocks(&mut *self.source.log, Position::default(), |block| {
                block.entries.iter().for_each(|entry| _ = contents.conflict(&entry.event));
                Ok::<(), ProjectorError>(())
            })?;
        }
        for pair in ids.windows(2).filter(|pair| pair[0] == pair[1]) {
            contents.0.entry(pair[0]).or_default();
        }
        if contents.0.is_empty() {
            return Ok(());
        }
        for part in lines.parts() {
            let part = part.map_err(|source| self.unreadable_input(source))?;
            for line in String::from_utf8_lossy(&part).lines() {
                if let Some(id) = contents.conflict(&Event::parse(line, None)?) {
                    return Err(EventError::ReusedId(id).into());
                }
            }
        }
        Ok(())
    }
}
