//! Takes events in, and gives a report out.

use std::num::NonZeroUsize;

use unstall_events::{Block, Event};
use unstall_projector::{Projection, Stale};

use crate::entry::Entry;
use crate::ledger::Ledger;
use crate::{Report, page, summary};

/// What to report on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Only this many attempts, the last to begin.
    pub last: Option<NonZeroUsize>,
    /// List each attempt's phases too.
    pub steps: bool,
}

/// Follows events, from any number of logs and transcripts.
pub struct Reporter {
    options: Options,
    projection: Projection,
    ledger: Ledger,
}

const IN_MEMORY: &str = "a projection in memory cannot go stale";

impl Reporter {
    /// Starts with no events.
    pub fn new(options: Options) -> Self {
        Self { options, projection: Projection::in_memory(), ledger: Ledger::default() }
    }

    /// Starts with no events, and also keeps what only [`page`](Self::page) shows.
    pub fn for_page(options: Options) -> Self {
        Self { ledger: Ledger::with_marks(), ..Self::new(options) }
    }

    /// Takes the next event. One whose ID was seen before is skipped.
    pub fn add(&mut self, event: &Event) {
        self.projection.apply_observed(event, &mut self.ledger).expect(IN_MEMORY);
    }

    /// Takes the next events of a log.
    pub fn add_block(&mut self, block: &Block) {
        self.projection
            .apply_all(&block.entries, &mut self.ledger, |_, _, _| Ok::<(), Stale>(()))
            .expect(IN_MEMORY);
    }

    /// Reports on the events so far.
    pub fn report(&mut self) -> Report {
        self.ledger.update_open(|worker| self.projection.worker(worker).expect(IN_MEMORY).open_attempt());
        summary::summarize(&self.ledger, &self.window(), self.options)
    }

    /// Returns `report`, which this reporter has just made, as one self-contained HTML page.
    pub fn page(&self, report: &Report) -> String {
        page::render(report, &self.ledger, &self.window())
    }

    /// Returns the attempts to report on, in the order that they began.
    fn window(&self) -> Vec<&Entry> {
        let mut entries: Vec<_> = self.ledger.entries.iter().collect();
        entries.sort_by_key(|entry| entry.start());
        entries.drain(..self.options.last.map_or(0, |last| entries.len().saturating_sub(last.get())));
        entries
    }
}
