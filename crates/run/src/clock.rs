//! Tells time in which the run was awake from time in which it was not.

use std::time::{Duration, Instant};

use unstall_events::Time;

/// The clock is read ten times a second while a command runs, so a step this long was not spent running.
const LONGEST_STEP: Duration = Duration::from_secs(2);

/// What lies between two readings.
#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    Awake(Duration),
    /// The machine was suspended, or the process stopped.
    Asleep {
        from: Time,
        length: Duration,
    },
}

/// A monotonic clock stops in a laptop's sleep, but not in a paused container or after Ctrl-Z. The wall
/// clock runs through all three, but may be set back. This reads both.
pub struct Clock {
    monotonic: Instant,
    wall: Time,
}

impl Clock {
    pub fn start() -> Self {
        Self { monotonic: Instant::now(), wall: Time::now() }
    }

    pub fn step(&mut self) -> Step {
        self.step_to(Self::start())
    }

    fn step_to(&mut self, now: Self) -> Step {
        let (from, running) = (self.wall, now.monotonic - self.monotonic);
        let length = now.wall.since(from).max(running);
        *self = now;
        if length < LONGEST_STEP { Step::Awake(running) } else { Step::Asleep { from, length } }
    }
}

/// Shows a duration to the second, or to the millisecond if it is shorter.
pub fn spoken(duration: Duration) -> humantime::FormattedDuration {
    humantime::format_duration(match duration.as_secs() {
        0 => Duration::from_millis(duration.subsec_millis().into()),
        seconds => Duration::from_secs(seconds),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hours_that_only_the_wall_clock_saw_are_sleep() {
        let (tick, night) = (Duration::from_millis(100), Duration::from_hours(8));
        let mut clock = Clock::start();
        let Clock { monotonic, wall } = clock;

        let woke = clock.step_to(Clock { monotonic: monotonic + tick, wall: wall + night });
        let set_back = clock.step_to(Clock { monotonic: monotonic + 2 * tick, wall });

        assert_eq!(woke, Step::Asleep { from: wall, length: night });
        assert_eq!(set_back, Step::Awake(tick));
    }
}
