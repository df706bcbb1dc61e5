//! Reads a log into a state, and tells a watcher how it goes.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use unstall_events::{
    Block, Damage, EventError, Log, LogError, Patience, Position, Read, ReadEnd, read_blocks,
};

use super::{ProjectorError, State};
use crate::Stale;

/// Hears how reading a log goes.
pub trait Watcher: Send {
    /// A line was skipped.
    fn damaged(&mut self, _log: &str, _damage: &Damage) {}

    /// An earlier process skipped `count` lines, of which the first was `first_line`.
    fn damaged_earlier(&mut self, _log: &str, _count: u64, _first_line: u64) {}

    /// The log has kept a call waiting for a second, for this `cause`.
    fn waiting(&mut self, _log: &str, _cause: &str) {}

    /// The log has been read up to `offset`, out of `end_offset`.
    fn advanced(&mut self, _offset: u64, _end_offset: u64) {}

    /// Reading has ended.
    fn finished(&mut self) {}
}

impl Watcher for () {}

/// A log and whoever watches it being read.
pub(super) struct Source {
    pub log: Box<dyn Log>,
    /// The log has it too, to tell of waits.
    watcher: Arc<Mutex<Box<dyn Watcher>>>,
}

fn lock(watcher: &Mutex<Box<dyn Watcher>>) -> MutexGuard<'_, Box<dyn Watcher>> {
    watcher.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Source {
    pub fn new(log: Box<dyn Log>) -> Self {
        let mut source = Self { log, watcher: Arc::new(Mutex::new(Box::new(()))) };
        source.give_up_when(Arc::default());
        source
    }

    pub fn watcher(&self) -> MutexGuard<'_, Box<dyn Watcher>> {
        lock(&self.watcher)
    }

    pub fn give_up_when(&mut self, give_up: Arc<AtomicBool>) {
        let watcher = self.watcher.clone();
        let listener = move |log: &str, cause: &str| lock(&watcher).waiting(log, cause);
        self.log.set_patience(Patience { listener: Some(Arc::new(listener)), give_up });
    }

    pub fn read<E: From<LogError> + Send>(
        &mut self,
        from: Position,
        mut sink: impl FnMut(&Block) -> Result<(), E> + Send,
    ) -> Result<ReadEnd, E> {
        let (name, watcher) = (self.log.name().to_owned(), &self.watcher);
        let end = read_blocks(&mut *self.log, from, |block| {
            block.damage.iter().for_each(|damage| lock(watcher).damaged(&name, damage));
            lock(watcher).advanced(block.position.offset, block.end_offset);
            sink(block)
        });
        lock(watcher).finished();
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
        Ok(torn.inspect(|damage| self.watcher().damaged(self.log.name(), damage)))
    }

    /// Folds the rest of the log into `state`.
    pub fn catch_up(&mut self, state: &mut State) -> Result<ReadEnd, ProjectorError> {
        Ok(self.advance(state, u64::MAX)?.expect("no log has that many lines"))
    }

    /// Does the same, but returns `None` as soon as it has read `max_lines`.
    pub fn advance(&mut self, state: &mut State, max_lines: u64) -> Result<Option<ReadEnd>, ProjectorError> {
        let first_line = state.progress.position.lines;
        let end = self.read(state.progress.position, |block| {
            state.take(block).map_err(|stale| Halt::Failed(stale.into()))?;
            if state.progress.position.lines - first_line < max_lines { Ok(()) } else { Err(Halt::Paused) }
        });
        match end {
            Err(Halt::Paused) => Ok(None),
            Err(Halt::Failed(error)) => Err(error),
            Ok(end) if end == ReadEnd::OtherLog || !state.ahead.is_empty() => Err(Stale.into()),
            Ok(end) => Ok(Some(end)),
        }
    }
}

enum Halt {
    Paused,
    Failed(ProjectorError),
}

impl From<LogError> for Halt {
    fn from(error: LogError) -> Self {
        Self::Failed(error.into())
    }
}
