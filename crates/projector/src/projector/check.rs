//! Compares a cache with a fresh fold of its log.

use unstall_events::{LogError, Position, ReadEnd};

use super::{Projector, ProjectorError, State, lost};
use crate::Projection;
use crate::cache::Progress;

/// How a cache compares with a fresh fold of its log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub enum CacheCheck {
    /// There is no cache.
    Absent,
    /// It gives the same state as the log.
    Same,
    /// It is damaged, from another version or from another log. The next reader would rebuild it.
    Unusable,
    /// It would be used, and gives another state than the log.
    Different,
}

impl Projector {
    /// Compares the cache with `fresh`, a fold of the log up to `position` that skipped `damaged_lines`.
    ///
    /// It writes nothing, and fails if the cache shows that history was lost.
    pub fn check_cache(
        &mut self,
        fresh: Projection,
        position: Position,
        damaged_lines: u64,
    ) -> Result<CacheCheck, ProjectorError> {
        let Some(mut cached) = self.load() else {
            return Ok(if self.cache.exists() { CacheCheck::Unusable } else { CacheCheck::Absent });
        };
        let progress = Progress { position, damaged_lines, ..Progress::default() };
        let mut fresh = State { projection: fresh, progress, ..State::default() };
        if self.source.catch_up(&mut fresh).is_ok() && !fresh.keeps(cached.witness())? {
            return Err(LogError::Shortened { log: self.name().into() }.into());
        }
        let mut compare = || {
            // Writers may go on meanwhile, so the two take turns until they stand at the same place.
            self.source.catch_up(&mut cached)?;
            while cached.progress.position.offset != fresh.progress.position.offset {
                let behind = if cached.progress.position.offset < fresh.progress.position.offset {
                    &mut cached
                } else {
                    &mut fresh
                };
                if self.source.catch_up(behind)? == ReadEnd::Missing {
                    return Err(lost(&self.source, &self.cache, true));
                }
            }
            Ok(cached.projection.same_as(&fresh.projection)?)
        };
        match compare() {
            Ok(true) => Ok(CacheCheck::Same),
            Ok(false) => Ok(CacheCheck::Different),
            Err(ProjectorError::Stale(_)) => Ok(CacheCheck::Unusable),
            Err(error) => Err(error),
        }
    }
}
