//! What happens while a log keeps its caller waiting.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::LogError;

/// A shorter wait is ordinary. It is not mentioned, and not given up either, so that a program that was
/// asked to stop can still log that it did.
const LONG_WAIT: Duration = Duration::from_secs(1);

/// Takes the log's name and the cause of the wait.
type Listener = dyn Fn(&str, &str) + Send + Sync;

/// Who hears of a long wait, and when it is given up. By default it is silent and endless.
#[derive(Clone, Default)]
pub struct Patience {
    /// Is called once in each long wait.
    pub listener: Option<Arc<Listener>>,
    /// A long wait fails with [`LogError::GaveUp`] once this is true.
    pub give_up: Arc<AtomicBool>,
}

impl Patience {
    /// How often a log should call [`Waiting::go_on`].
    pub const INTERVAL: Duration = Duration::from_millis(50);

    /// Begins a wait for `log`.
    pub fn begin<'a>(&'a self, log: &'a str, cause: &'a str) -> Waiting<'a> {
        Waiting { patience: self, log, cause, began: Instant::now(), was_mentioned: false }
    }
}

impl fmt::Debug for Patience {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Patience").field("give_up", &self.give_up).finish_non_exhaustive()
    }
}

/// One wait for a log.
pub struct Waiting<'a> {
    patience: &'a Patience,
    log: &'a str,
    cause: &'a str,
    began: Instant,
    was_mentioned: bool,
}

impl Waiting<'_> {
    /// Mentions the wait once it is long, and fails if it should be given up.
    pub fn go_on(&mut self) -> Result<(), LogError> {
        if self.began.elapsed() < LONG_WAIT {
            return Ok(());
        }
        if let Some(listener) = self.patience.listener.as_ref().filter(|_| !self.was_mentioned) {
            listener(self.log, self.cause);
            self.was_mentioned = true;
        }
        if self.patience.give_up.load(Ordering::Relaxed) {
            return Err(LogError::GaveUp { log: self.log.into() });
        }
        Ok(())
    }
}
