//! One attempt's waits, as disjoint spans.

use std::time::Duration;

use rpds::RedBlackTreeMapSync;
use serde::{Deserialize, Serialize};
use unstall_events::Time;

/// Copies share their spans, since an attempt that has ended is copied again at each late wait.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Waits {
    /// Each start, with its end.
    spans: RedBlackTreeMapSync<Time, Time>,
    total: Duration,
}

impl Waits {
    pub fn spans(&self) -> impl DoubleEndedIterator<Item = (Time, Time)> {
        self.spans.iter().map(|(from, to)| (*from, *to))
    }

    pub fn add(&mut self, mut from: Time, mut to: Time) {
        while let Some((start, end)) = self.last_begun_by(to).filter(|(_, end)| *end >= from) {
            self.spans.remove_mut(&start);
            self.total -= end.since(start);
            (from, to) = (from.min(start), to.max(end));
        }
        self.spans.insert_mut(from, to);
        self.total += to.since(from);
    }

    fn last_begun_by(&self, time: Time) -> Option<(Time, Time)> {
        self.spans.range(..=time).next_back().map(|(from, to)| (*from, *to))
    }

    /// Returns how much of them lies between two times. It looks only at the spans that reach outside.
    pub fn between(&self, start: Time, end: Time) -> Duration {
        if start >= end {
            return Duration::ZERO;
        }
        let before =
            self.spans().take_while(|(from, _)| *from < start).map(|(from, to)| to.min(start).since(from));
        let after =
            self.spans().rev().take_while(|(_, to)| *to > end).map(|(from, to)| to.since(from.max(end)));
        self.total - before.chain(after).sum()
    }
}
