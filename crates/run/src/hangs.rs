//! Waits less for a check that has hung before.
//!
//! Finding the change that hangs takes several runs, and each try of its task takes two more.

use std::collections::HashSet;
use std::time::Duration;

use unstall_events::Record;

/// Such a check gets this part of the time limit, or this many times the longest that has ended by itself.
const FACTOR: u32 = 10;

#[derive(Default)]
pub struct Hangs {
    longest: Option<Duration>,
    /// The records whose changes were being judged when a check hung.
    suspects: HashSet<Record>,
}

impl Hangs {
    /// Notes how long a check `took` while the changes of `records` were judged. One that hung has no time.
    pub fn note(&mut self, records: &[&Record], took: Option<Duration>) {
        self.longest = self.longest.max(took);
        self.suspects.extend(records.iter().filter(|_| took.is_none()).copied().cloned());
    }

    pub fn time_limit(&self, limit: Duration, records: &[&Record]) -> Duration {
        let longest = self.longest.filter(|_| records.iter().any(|record| self.suspects.contains(*record)));
        longest.map_or(limit, |it| it.saturating_mul(FACTOR).clamp(limit / FACTOR, limit))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_suspect_gets_less_time_and_a_slow_suite_keeps_all() {
        let [suspect, other]: [Record; 2] = ["a", "b"].map(|id| id.parse().unwrap());
        for (longest, limit) in [(None, 1800), (Some(1), 180), (Some(60), 600), (Some(600), 1800)] {
            let mut hangs = Hangs::default();
            hangs.note(&[], longest.map(Duration::from_secs));
            hangs.note(&[&suspect], None);
            let limits =
                [&suspect, &other].map(|it| hangs.time_limit(Duration::from_mins(30), &[it]).as_secs());
            assert_eq!(limits, [limit, 1800]);
        }
    }
}
