//! All that `next` is told besides the state, the queue and the time.

use std::num::NonZeroUsize;
use std::time::Duration;

use unstall_events::{Cap, Worker};
use unstall_projector::Spent;

use crate::Policy;

const LONGEST_BACKOFF: Duration = Duration::from_mins(15);
/// Limits end early and stated resets are wrong, so a longer wait is put to the test this often.
const PROBE_EVERY: Duration = Duration::from_mins(30);

/// How the size of a candidate is chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Batch {
    /// Learned from the log.
    Auto {
        /// The most records in a candidate.
        max: NonZeroUsize,
    },
    /// The first so many records that are free.
    Fixed(NonZeroUsize),
}

impl Batch {
    /// The ceiling of [`Batch::Auto`], unless another is given.
    pub const DEFAULT_MAX: NonZeroUsize = NonZeroUsize::new(12).unwrap();

    pub(crate) fn most(self) -> usize {
        let (Self::Auto { max: size } | Self::Fixed(size)) = self;
        size.get()
    }
}

impl Default for Batch {
    fn default() -> Self {
        Self::Auto { max: Self::DEFAULT_MAX }
    }
}

/// Who asks what to do next, and under which settings.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// Who asks.
    pub worker: Worker,
    /// When a batch is stalled, and how it is cut.
    pub policy: Policy,
    /// How a candidate is sized.
    pub batch: Batch,
    /// How long to wait, and when to stop.
    pub limits: Limits,
    /// What `run` does that another scheduler need not.
    pub run: Option<RunRules>,
}

/// How long to wait for a provider, and when to start no further attempt.
///
/// The caps count across restarts and jobs, until the queue is finished.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    /// The first wait after a provider error that states no end.
    pub backoff: Duration,
    /// In US dollars.
    pub max_cost_usd: Option<f64>,
    /// Input and output together.
    pub max_tokens: Option<u64>,
    /// Time in attempts and waits.
    pub max_duration: Option<Duration>,
    /// Attempts, but for those that a provider or the environment failed.
    pub max_attempts: Option<u64>,
    /// The provider's waits, added up.
    pub max_wait: Option<Duration>,
}

impl Default for Limits {
    fn default() -> Self {
        let (max_cost_usd, max_tokens, max_duration, max_attempts, max_wait) = Default::default();
        Self {
            backoff: Duration::from_mins(1),
            max_cost_usd,
            max_tokens,
            max_duration,
            max_attempts,
            max_wait,
        }
    }
}

impl Limits {
    /// Returns how long to leave a provider alone after so many errors in a row, and its `stated` wait.
    pub fn wait_after(&self, errors: u32, stated: Option<Duration>) -> Duration {
        let doubled = self.backoff.saturating_mul(2_u32.saturating_pow(errors.saturating_sub(1)));
        let stated = stated.filter(|wait| !wait.is_zero());
        stated.map_or(doubled.min(LONGEST_BACKOFF.max(self.backoff)), |wait| wait.min(PROBE_EVERY))
    }

    /// Returns the cap that leaves no room for another attempt, after `wait` more.
    pub fn reached(&self, spent: &Spent, wait: Duration) -> Option<Cap> {
        let reached = [
            (Cap::Wait, !wait.is_zero() && self.max_wait.is_some_and(|cap| spent.waited + wait > cap)),
            (Cap::Cost, self.max_cost_usd.is_some_and(|cap| spent.cost_usd.unwrap_or(0.0) >= cap)),
            (Cap::Tokens, self.max_tokens.is_some_and(|cap| spent.tokens >= cap)),
            (Cap::Attempts, self.max_attempts.is_some_and(|cap| spent.attempts >= cap)),
            (Cap::Duration, self.max_duration.is_some_and(|cap| spent.duration + wait >= cap)),
        ];
        reached.into_iter().find_map(|(cap, is_reached)| is_reached.then_some(cap))
    }

    pub(crate) fn has_caps(&self) -> bool {
        *self != Self { backoff: self.backoff, ..Self::default() }
    }
}

/// What a run is able to do.
#[derive(Clone, Debug, Default)]
pub struct RunRules {
    /// The names of its jobs, with its own first.
    pub jobs: Vec<Worker>,
    /// The name of its queue.
    pub queue: String,
    /// The queue says what is finished, whatever the log remembers.
    pub has_ticks: bool,
    /// It has a build or a check.
    pub has_checks: bool,
    /// The agent of each of its workers, if that can resume a conversation: the first, and then each fallback.
    pub resumable: Vec<Option<String>>,
}

impl Rules {
    /// Returns how many workers there are: the first, and each fallback.
    pub(crate) fn workers(&self) -> usize {
        self.run.as_ref().map_or(1, |run| run.resumable.len())
    }
}

impl RunRules {
    /// Says whether its first worker is an agent that can resume a conversation.
    pub(crate) fn can_resume(&self) -> bool {
        matches!(self.resumable[..], [Some(_), ..])
    }
}
