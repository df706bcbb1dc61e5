//! Reads a log into a state, and tells a watcher how it goes.

use unstall_events::{Block, Damage, EventError, Log, LogError, Position, Read, ReadEnd, read_blocks};

use super::{ProjectorError, State};
use crate::Stale;

/// Hears how reading a log goes.
pub trait Watcher: Send {
    /// A line was skipped.
    fn damaged(&mut self, _log: &str, _damage: &Damage) {}

    /// The log has been read up to `offset`, out of `end_offset`.
    fn advanced(&mut self, _offset: u64, _end_offset: u64) {}

    /// Reading has ended.
    fn finished(&mut self) {}
}

impl Watcher for () {}

/// A log and whoever watches it being read.
pub(super) struct Source {
    pub log: Box<dyn Log>,
    pub watcher: Box<dyn Watcher>,
}

impl Source {
    pub fn read<E: From<LogError> + Send>(
        &mut self,
        from: Position,
        mut sink: impl FnMut(&Block) -> Result<(), E> + Send,
    ) -> Result<ReadEnd, E> {
        let (name, watcher) = (self.log.name().to_owned(), &mut self.watcher);
        let end = read_blocks(&mut *self.log, from, |block| {
            block.damage.iter().for_each(|damage| watcher.damaged(&name, damage));
            watcher.advanced(block.position.offset, block.end_offset);
            sink(block)
        });
        watcher.finished();
        end
    }

    /// Reports the line after `position`, if it is still incomplete once any write under way has ended.
    pub fn torn_line(&mut self, mut position: Position) -> Result<Option<Damage>, LogError> {
        // A log that cannot be locked is read-only, and its last line is what it is.
        let _ = self.log.lock();
        let read = self.log.read(&mut position);
        self.log.unlock();
        let damage = Damage { line: position.lines + 1, cause: EventError::CutOff };
        let torn = matches!(read?, Read::End(ReadEnd::TornLine)).then_some(damage);
        Ok(torn.inspect(|damage| self.watcher.damaged(self.log.name(), damage)))
    }

    pub fn catch_up(&mut self, state: &mut State) -> Result<ReadEnd, ProjectorError> {
        let end = self.read(state.position, |block| {
            let mut entries = &block.entries[..];
            while !state.ahead.is_empty()
                && let Some(entry) = entries.split_off_first()
            {
                if state.ahead.pop_front() != entry.event.id {
                    return Err(ProjectorError::Stale(Stale));
                }
            }
            state.projection.apply_all(entries, &mut (), |_, (), _| Ok::<(), Stale>(()))?;
            state.position = block.position;
            Ok(())
        })?;
        if end == ReadEnd::OtherLog || !state.ahead.is_empty() { Err(Stale.into()) } else { Ok(end) }
    }
}
