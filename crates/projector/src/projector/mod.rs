//! Keeps a projection level with its log, through the cache.

mod check;
mod error;
mod reuse;
mod saving;
mod source;
mod state;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use unstall_events::{Block, Damage, Lines, Log, LogError, Position, ReadEnd, Uuid};

use crate::cache::Cache;
use crate::{Projection, Stale};
use source::Source;
use state::{State, Witness};

pub use check::CacheCheck;
pub use error::ProjectorError;
pub use source::Watcher;
pub use state::Draft;

/// How often to start over when a lock is lost, or the log is replaced, in the middle of a call.
const TRIES: usize = 5;

/// A log, and the one projection of it that this process keeps. It saves its cache when dropped.
pub struct Projector {
    source: Source,
    cache: Cache,
    state: Option<State>,
    /// This process has written to the log, or read events from it.
    has_seen_history: bool,
    /// The most that this process has read of the log, or found in its cache.
    witness: Option<Witness>,
    /// The last event that this process has appended, until it is read back.
    appended: Option<Uuid>,
}

impl Projector {
    /// Pairs a log with the path of its cache. Nothing is opened or made yet.
    pub fn new(log: Box<dyn Log>, cache: PathBuf) -> Self {
        Self {
            source: Source::new(log),
            cache: Cache::new(cache),
            state: None,
            has_seen_history: false,
            witness: None,
            appended: None,
        }
    }

    /// Sets who hears of damaged lines and of progress.
    pub fn watch(&mut self, watcher: Box<dyn Watcher>) {
        *self.source.watcher() = watcher;
    }

    /// Makes a wait for the log of over a second fail once `flag` is true.
    pub fn give_up_when(&mut self, flag: Arc<AtomicBool>) {
        self.source.give_up_when(flag);
    }

    /// Names the log in messages.
    pub fn name(&self) -> &str {
        self.source.log.name()
    }

    /// Returns where the cache is kept.
    pub fn cache_path(&self) -> &Path {
        self.cache.path()
    }

    /// Drops the lock and the state in memory, either of which a panic may have left half way.
    pub fn recover(&mut self) {
        self.source.log.unlock();
        self.state = None;
    }

    /// Appends `lines` durably, making the log if there has never been one.
    pub fn append(&mut self, lines: &Lines) -> Result<(), ProjectorError> {
        if lines.has_chosen_ids() {
            self.refuse_reused_ids(lines)?;
        }
        for part in lines.parts() {
            let part = part.map_err(|source| self.unreadable_input(source))?;
            self.creating(|log| log.append(&part))?;
            self.has_seen_history = true;
        }
        self.appended = lines.ids().last().copied();
        Ok(())
    }

    fn unreadable_input(&self, source: std::io::Error) -> LogError {
        LogError::Io { action: "read back the input for", log: self.name().into(), source }
    }

    /// Catches up with the log and asks `question`, more than once if the cache changes meanwhile.
    pub fn query<T>(
        &mut self,
        mut question: impl FnMut(&Projection) -> Result<T, Stale>,
    ) -> Result<T, ProjectorError> {
        let answer = self.with_current_state(|state| Ok(question(&state.projection)?))?;
        self.save_if_due();
        Ok(answer)
    }

    /// Catches up, runs `step` and appends its draft, all under one lock. `step` may run more than once.
    pub fn transact<T>(
        &mut self,
        mut step: impl FnMut(&mut Draft<'_>) -> Result<T, ProjectorError>,
    ) -> Result<T, ProjectorError> {
        // Most of the catching up needs no lock.
        self.query(|_| Ok(()))?;
        let mut tries = 1..TRIES;
        loop {
            self.creating(|log| log.lock())?;
            let drafted = self.with_current_state(|state| {
                let mut draft = Draft { state, lines: Lines::default() };
                step(&mut draft).map(|answer| (answer, draft.lines))
            });
            let result = drafted.and_then(|(answer, lines)| {
                if !lines.ids().is_empty() {
                    self.source.log.append(lines.as_bytes()).inspect_err(|_| self.state = None)?;
                    self.has_seen_history = true;
                    self.appended = lines.ids().last().copied();
                }
                Ok(answer)
            });
            self.source.log.unlock();
            if !matches!(result, Err(ProjectorError::Log(LogError::LockLost { .. })))
                || tries.next().is_none()
            {
                return result;
            }
        }
    }

    /// Runs `step` as [`transact`](Self::transact) would, but takes no lock and appends nothing.
    pub fn rehearse<T>(
        &mut self,
        mut step: impl FnMut(&mut Draft<'_>) -> Result<T, ProjectorError>,
    ) -> Result<T, ProjectorError> {
        self.query(|_| Ok(()))?;
        let answer = self.with_current_state(|state| step(&mut Draft { state, lines: Lines::default() }));
        self.state.take_if(|state| !state.ahead.is_empty());
        answer
    }

    /// Gives `sink` the whole log, a block at a time, without touching the cache.
    ///
    /// Returns the last line if a crash has cut it off.
    pub fn read<E: From<LogError> + From<ProjectorError> + Send>(
        &mut self,
        mut sink: impl FnMut(&Block) -> Result<(), E> + Send,
    ) -> Result<Option<Damage>, E> {
        let mut position = Position::default();
        let end = self.source.read(position, |block| {
            position = block.position;
            sink(block)
        })?;
        match end {
            ReadEnd::CaughtUp => Ok(None),
            ReadEnd::TornLine => Ok(self.source.torn_line(position)?),
            ReadEnd::Missing => Err(lost(&self.source, &self.cache, self.has_seen_history).into()),
            ReadEnd::OtherLog => Err(ProjectorError::Stale(Stale).into()),
        }
    }

    /// Recomputes the cache from the log.
    pub fn rebuild(&mut self) -> Result<(), ProjectorError> {
        self.witness = self.witness.or_else(|| Some(self.load()?.witness()));
        self.state = Some(State::default());
        let checked = self.catch_up().and_then(|end| match end {
            ReadEnd::Missing => Err(lost(&self.source, &self.cache, self.has_seen_history)),
            _ => self.check_history(None),
        });
        checked.inspect_err(|_| self.state = None)?;
        Ok(self.save()?)
    }

    /// Forgets what the log once held, so that it counts as it is now: shortened, replaced or gone.
    pub fn accept_loss(&mut self) -> Result<(), ProjectorError> {
        (self.state, self.witness, self.appended, self.has_seen_history) = (None, None, None, false);
        self.cache.remove()?;
        Ok(self.source.log.accept_loss()?)
    }

    /// Fails if the state, which is level with the log, lacks what the log is known to have held.
    ///
    /// `known` is an event that the state is known to have, which saves loading a page to look it up.
    fn check_history(&mut self, known: Option<Uuid>) -> Result<(), ProjectorError> {
        let state = self.state.as_ref().ok_or(Stale)?;
        let mut witness = self.witness.unwrap_or_default();
        witness.last_id = witness.last_id.filter(|id| Some(*id) != known);
        if !state.keeps(witness)? || !self.appended.map_or(Ok(true), |id| state.has_event(id))? {
            // Saving it would wipe out the evidence.
            self.state = None;
            return Err(LogError::Shortened { log: self.name().into() }.into());
        }
        (self.witness, self.appended) = (Some(state.witness()), None);
        Ok(())
    }

    /// Runs `step` on a state that is level with the log: the one in memory, else the cache's, else a new one.
    fn with_current_state<T>(
        &mut self,
        mut step: impl FnMut(&mut State) -> Result<T, ProjectorError>,
    ) -> Result<T, ProjectorError> {
        let mut has_tried_cache = false;
        for _ in 0..TRIES {
            if self.state.is_none() {
                let cached = if has_tried_cache { None } else { self.load() };
                self.state = Some(cached.unwrap_or_default());
                has_tried_cache = true;
            }
            match self.try_step(&mut step) {
                Ok(answer) => return Ok(answer),
                Err(ProjectorError::Stale(_)) => self.state = None,
                Err(error) => {
                    self.state.take_if(|state| !state.ahead.is_empty() || state.base.is_none());
                    return Err(error);
                }
            }
        }
        Err(Stale.into())
    }

    fn try_step<T>(
        &mut self,
        step: impl FnOnce(&mut State) -> Result<T, ProjectorError>,
    ) -> Result<T, ProjectorError> {
        let (before, found) =
            self.state.as_ref().map(|state| (state.progress, state.witness())).ok_or(Stale)?;
        let is_first = self.witness.is_none();
        if self.witness.is_none_or(|witness| witness.events < found.events) {
            self.witness = Some(found);
        }
        let mut end = self.catch_up();
        let Some(state) = &mut self.state else { return Err(Stale.into()) };
        self.has_seen_history |= state.progress.position.offset > 0;
        if matches!(end, Ok(ReadEnd::Missing)) && (self.has_seen_history || self.cache.exists()) {
            // Another process may have made the log and its cache between the two looks.
            end = self.source.catch_up(state);
            if matches!(end, Ok(ReadEnd::Missing)) {
                end = Err(lost(&self.source, &self.cache, self.has_seen_history));
            }
        }
        if is_first && end.is_ok() && before.damaged_lines > 0 {
            self.source.watcher().damaged_earlier(
                self.name(),
                before.damaged_lines,
                before.first_damaged_line,
            );
        }
        let answer = (end.and_then(|_| self.check_history(before.last_id)))
            .and_then(|()| step(self.state.as_mut().ok_or(Stale)?));
        if let Some(base) = self.state.as_ref().and_then(|state| state.base.as_ref()) {
            base.release();
        }
        answer
    }

    /// Runs `write`, and once more after making the log if there has never been one.
    fn creating(
        &mut self,
        write: impl Fn(&mut dyn Log) -> Result<(), LogError>,
    ) -> Result<(), ProjectorError> {
        match write(&mut *self.source.log) {
            Err(LogError::Missing { .. }) => {
                // This fails if there was history.
                self.with_current_state(|_| Ok(()))?;
                self.source.log.create()?;
                Ok(write(&mut *self.source.log)?)
            }
            result => Ok(result?),
        }
    }
}

/// Returns the error for a log that should be there and is not.
fn lost(source: &Source, cache: &Cache, has_seen_history: bool) -> ProjectorError {
    let log = source.log.name().into();
    if cache.exists() {
        ProjectorError::HistoryLost { log, cache: cache.path().into() }
    } else if has_seen_history {
        ProjectorError::Deleted { log }
    } else {
        LogError::Missing { log }.into()
    }
}
