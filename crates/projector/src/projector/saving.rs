//! When a projector loads and saves its cache.

use std::collections::VecDeque;

use unstall_events::ReadEnd;

use super::{Projector, ProjectorError, State};
use crate::{CacheError, Stale};

/// A process that lives long saves after this many lines, so that others have little to catch up on.
const SAVE_EVERY_LINES: u64 = 1000;
/// A long fold saves after this many lines, so that it can free its finished pages.
const UNLOAD_EVERY_LINES: u64 = 4_000_000;

impl Projector {
    pub(super) fn load(&self) -> Option<State> {
        let (projection, progress, base) = self.cache.load()?;
        Some(State { projection, progress, base: Some(base), saved_at: progress, ahead: VecDeque::new() })
    }

    /// Folds in the rest of the log, and saves on the way if that is long.
    pub(super) fn catch_up(&mut self) -> Result<ReadEnd, ProjectorError> {
        loop {
            if let Some(end) = self.source.advance(self.state.as_mut().ok_or(Stale)?, UNLOAD_EVERY_LINES)? {
                return Ok(end);
            }
            match (self.save(), &mut self.state) {
                (Ok(()), Some(state)) => state.projection.tables().for_each(|(_, table)| table.unload()),
                (Ok(()), None) => self.state = self.load(),
                (Err(_), _) => {}
            }
        }
    }

    pub(super) fn save_if_due(&mut self) {
        let is_due = |state: &State| {
            state.progress.position.lines >= state.saved_at.position.lines + SAVE_EVERY_LINES
                || state.saved_at.position.offset == 0 && state.progress.position.offset > 0
        };
        if self.state.as_ref().is_some_and(is_due) {
            // The cache is disposable, so failing to write it fails nothing.
            let _ = self.save();
        }
    }

    pub(super) fn save(&mut self) -> Result<(), CacheError> {
        let Some(state) = self.state.as_mut().filter(|state| state.ahead.is_empty()) else { return Ok(()) };
        state.saved_at = state.progress;
        state.base = match &state.base {
            // A cache stands for history, and an empty log has none to lose.
            None if state.progress.position.offset == 0 => return self.cache.remove(),
            None => Some(self.cache.replace(&mut state.projection, state.progress)?),
            Some(base) => self.cache.update(&mut state.projection, state.progress, base)?,
        };
        // If another process saved first, the next call starts from what it saved.
        self.state.take_if(|state| state.base.is_none());
        Ok(())
    }
}

impl Drop for Projector {
    fn drop(&mut self) {
        let Some(state) = self.state.as_mut().filter(|_| !std::thread::panicking()) else { return };
        let is_level = state.ahead.is_empty() || self.source.catch_up(state).is_ok();
        if is_level && state.progress != state.saved_at {
            let _ = self.save();
        }
    }
}
