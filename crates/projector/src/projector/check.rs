//! Compares a cache with a fresh fold of its log.

use unstall_events::{Position, ReadEnd};

use super::{Projector, ProjectorError, State, lost};
use crate::Projection;

/// How a cache compares with a fresh fold of its log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub enum CacheCheck {
    Absent,
    Same,
    /// It is damaged, from another version or from another log. The next reader would rebuild it.
    Unusable,
    /// It would be used, and gives another state than the log.
    Different,
}

impl Projector {
    /// Compares the cache with `fresh`, a fold of the log up to `position`. It writes nothing.
    pub fn check_cache(
        &mut self,
        fresh: Projection,
        position: Position,
    ) -> Result<CacheCheck, ProjectorError> {
        let Some(mut cached) = self.load() else {
            return Ok(if self.cache.exists() { CacheCheck::Unusable } else { CacheCheck::Absent });
        };
        let mut fresh = State { projection: fresh, position, ..State::default() };
        let mut compare = || {
            // Writers may go on meanwhile, so the two take turns until they stand at the same place.
            self.source.catch_up(&mut cached)?;
            while cached.position.offset != fresh.position.offset {
                let behind =
                    if cached.position.offset < fresh.position.offset { &mut cached } else { &mut fresh };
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
