//! Tells time in which this process was awake from time in which it was not.
//!
//! A monotonic clock stops in a laptop's sleep, but not in a paused container or after Ctrl-Z. The wall
//! clock runs through all three, but may be set back. So a thread reads both at short intervals, and takes a
//! long gap on either for sleep. A caller that is merely busy is therefore still awake.

use std::sync::{LazyLock, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

const INTERVAL: Duration = Duration::from_millis(200);
const SHORTEST_SLEEP: Duration = Duration::from_secs(2);

static LATEST: LazyLock<Mutex<Reading>> = LazyLock::new(|| {
    thread::spawn(|| {
        loop {
            thread::sleep(INTERVAL);
            Reading::take();
        }
    });
    Mutex::new(Reading::first())
});

/// What lies between two steps of a [`Clock`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Elapsed {
    /// This process was running.
    Awake(Duration),
    /// The machine was suspended, or the process stopped.
    Asleep {
        /// When that began.
        from: SystemTime,
        /// How long it lasted.
        length: Duration,
    },
}

/// Measures time in steps. A wall clock that is set back changes nothing.
pub struct Clock {
    /// The totals that have been reported.
    awake: Duration,
    asleep: Duration,
}

impl Clock {
    /// Starts to measure.
    pub fn start() -> Self {
        let Reading { awake, asleep, .. } = Reading::take();
        Self { awake, asleep }
    }

    /// Returns the time since the last step. If there was sleep in it, the rest is left for the next step.
    pub fn step(&mut self) -> Elapsed {
        self.step_to(Reading::take())
    }

    fn step_to(&mut self, now: Reading) -> Elapsed {
        let length = now.asleep - std::mem::replace(&mut self.asleep, now.asleep);
        if length.is_zero() {
            Elapsed::Awake(now.awake - std::mem::replace(&mut self.awake, now.awake))
        } else {
            Elapsed::Asleep { from: now.woke - length, length }
        }
    }
}

/// Both clocks, and the totals since the first reading.
#[derive(Clone, Copy)]
struct Reading {
    monotonic: Instant,
    wall: SystemTime,
    awake: Duration,
    asleep: Duration,
    /// The end of the last sleep.
    woke: SystemTime,
}

impl Reading {
    fn first() -> Self {
        let wall = SystemTime::now();
        Self { monotonic: Instant::now(), wall, awake: Duration::ZERO, asleep: Duration::ZERO, woke: wall }
    }

    fn take() -> Self {
        let mut latest = LATEST.lock().unwrap_or_else(PoisonError::into_inner);
        *latest = latest.then(Instant::now(), SystemTime::now());
        *latest
    }

    fn then(self, monotonic: Instant, wall: SystemTime) -> Self {
        let running = monotonic - self.monotonic;
        let gap = wall.duration_since(self.wall).unwrap_or_default().max(running);
        if gap < SHORTEST_SLEEP {
            Self { monotonic, wall, awake: self.awake + running, ..self }
        } else {
            Self { monotonic, wall, asleep: self.asleep + gap, woke: wall, ..self }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_gap_between_readings_is_sleep() {
        let (second, night) = (Duration::from_secs(1), Duration::from_hours(8));
        let mut clock = Clock { awake: Duration::ZERO, asleep: Duration::ZERO };
        let tick = |last: Reading, wall| last.then(last.monotonic + second, wall);

        let busy = (0..5).fold(Reading::first(), |last, _| tick(last, last.wall + second));
        let woken = tick(busy, busy.wall + night);
        let set_back = tick(woken, busy.wall);

        assert_eq!(clock.step_to(woken), Elapsed::Asleep { from: busy.wall, length: night });
        assert_eq!(clock.step_to(woken), Elapsed::Awake(5 * second));
        assert_eq!(clock.step_to(set_back), Elapsed::Awake(second));
    }
}
