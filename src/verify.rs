//! Checks a log, and its cache against it.

use std::mem;

use serde::Serialize;
use unstall_events::{Entry, Event, Position};
use unstall_projector::{CacheCheck, Observer, Projection};

use crate::{Error, Unstall};

/// How many findings of each kind are listed. All are counted.
const MAX_LISTED: usize = 1000;

/// What is wrong with one line.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    /// Its number, from 1.
    pub line: u64,
    /// What is wrong with it.
    pub problem: String,
}

/// The result of checking a log.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Verification {
    /// Nothing was found.
    pub ok: bool,
    /// How many events the log holds.
    pub events: u64,
    /// Events that were sent again under an ID seen before. They are harmless.
    pub duplicates: u64,
    /// How many lines cannot be read.
    pub damaged_count: usize,
    /// The first thousand lines that are not events.
    pub damaged: Vec<Finding>,
    /// How many events are stray.
    pub stray_count: usize,
    /// The first thousand events that speak of an attempt when their worker has none.
    pub stray: Vec<Finding>,
    /// What became of the comparison with the cache.
    pub cache: CacheCheck,
}

#[derive(Default)]
struct Findings {
    count: usize,
    listed: Vec<Finding>,
}

impl Findings {
    fn add(&mut self, line: u64, problem: impl FnOnce() -> String) {
        self.count += 1;
        if self.listed.len() < MAX_LISTED {
            self.listed.push(Finding { line, problem: problem() });
        }
    }
}

/// Notes whether the event that was just folded was a stray.
struct WasStray(bool);

impl Observer for WasStray {
    fn stray(&mut self, _: &Event) {
        self.0 = true;
    }
}

impl Unstall {
    /// Looks for damaged lines, events that touch no attempt, and a cache that differs from the log.
    ///
    /// It writes nothing at all.
    pub fn verify(&self) -> Result<Verification, Error> {
        let (mut damaged, mut stray) = (Findings::default(), Findings::default());
        let (mut projection, mut position, mut read) = (Projection::in_memory(), Position::default(), 0);
        let mut projector = self.projector();
        let torn = projector.read(|block| {
            for damage in &block.damage {
                damaged.add(damage.line, || damage.cause.to_string());
            }
            projection.apply_all(
                &block.entries,
                &mut WasStray(false),
                |_, was_stray, Entry { event, line, .. }| {
                    if mem::take(&mut was_stray.0) {
                        let Event { kind, worker, .. } = event;
                        stray.add(*line, || {
                            format!("a `{}` of worker `{worker}` touches no attempt", kind.name())
                        });
                    }
                    Ok::<(), Error>(())
                },
            )?;
            read += block.entries.len() as u64;
            position = block.position;
            Ok::<(), Error>(())
        })?;
        if let Some(damage) = torn {
            damaged.add(damage.line, || damage.cause.to_string());
        }
        let events = projection.event_count();
        let cache = projector.check_cache(projection, position, damaged.count as u64)?;
        Ok(Verification {
            ok: damaged.count + stray.count == 0 && matches!(cache, CacheCheck::Same | CacheCheck::Absent),
            events,
            duplicates: read - events,
            damaged_count: damaged.count,
            damaged: damaged.listed,
            stray_count: stray.count,
            stray: stray.listed,
            cache,
        })
    }
}
