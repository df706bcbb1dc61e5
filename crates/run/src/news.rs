//! What a run tells those who watch it.

use std::time::Duration;

use jiff::SignedDuration;
use unstall_events::Event;
use unstall_resizer::{Count, Decision};

/// Hears what a run is doing.
pub trait Observer: Sync {
    /// Takes the next piece of news.
    fn update(&self, update: Update<'_>);
}

/// A piece of news. Its text may come from a queue or a worker, so it needs escaping for a terminal.
#[derive(Debug)]
pub enum Update<'a> {
    /// This was logged.
    Event(&'a Event),
    /// Where the queue stands.
    Count(&'a Count),
    /// The decision behind the `handoff` that follows.
    Decided(&'a Decision),
    /// A record is stuck.
    Stuck {
        /// Its title.
        title: &'a str,
        /// Its last error.
        error: Option<&'a str>,
    },
    /// Something worth a line.
    Note(String),
    /// Something that a person should look into.
    Warning(String),
}

/// Shows a duration to the second, or to the millisecond if it is shorter.
pub fn spoken(duration: Duration) -> String {
    let shown = match i64::try_from(duration.as_secs()).unwrap_or(i64::MAX) {
        0 => SignedDuration::from_millis(duration.subsec_millis().into()),
        seconds => SignedDuration::from_secs(seconds),
    };
    format!("{shown:#}")
}
