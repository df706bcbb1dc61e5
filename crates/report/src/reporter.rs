//! Takes events in, and gives a report out.

use jiff::tz::TimeZone;
use unstall_events::{Block, Event};
use unstall_projector::Projection;
use unstall_resizer::Policy;

use crate::attempt::ReportedAttempt;
use crate::collector::Collector;
use crate::markers::Markers;
use crate::page::{self, NoPatches, PatchSource};
use crate::{Report, ReportOptions, summary};

/// Follows events, from any number of logs and transcripts.
pub struct Reporter {
    options: ReportOptions,
    zone: Option<TimeZone>,
    projection: Projection,
    collector: Collector,
}

const IN_MEMORY: &str = "a projection in memory cannot go stale";

impl Reporter {
    /// Starts with no events.
    pub fn new(options: ReportOptions) -> Self {
        Self { options, zone: None, projection: Projection::in_memory(), collector: Collector::new(None) }
    }

    /// Starts with no events, and also keeps what only [`page`](Self::page) shows.
    pub fn for_page(options: ReportOptions) -> Self {
        Self { collector: Collector::new(Some(Markers::default())), ..Self::new(options) }
    }

    /// Gives times in `zone` instead of UTC. A page goes by its browser's zone.
    #[must_use]
    pub fn in_zone(self, zone: TimeZone) -> Self {
        Self { zone: Some(zone), ..self }
    }

    /// Takes the settings under which a page finds records stuck, and replays decisions.
    #[must_use]
    pub fn with_policy(mut self, policy: Policy) -> Self {
        self.collector.policy = policy;
        self
    }

    /// Takes the next event. One whose ID was seen before is skipped.
    pub fn add(&mut self, event: &Event) {
        let before = self.projection.event_count();
        self.projection.apply_observed(event, &mut self.collector).expect(IN_MEMORY);
        if self.projection.event_count() > before {
            self.collector.folded(&self.projection, event).expect(IN_MEMORY);
        }
    }

    /// Takes the next events of a log.
    pub fn add_block(&mut self, block: &Block) {
        self.projection
            .apply_all(&block.entries, &mut self.collector, |projection, collector, entry| {
                collector.folded(projection, &entry.event)
            })
            .expect(IN_MEMORY);
    }

    /// Reports on the events so far.
    pub fn report(&mut self) -> Report {
        self.collector.update_open(&self.projection).expect(IN_MEMORY);
        Report {
            zone: self.zone.clone(),
            ..summary::summarize(&self.collector, &self.window(), self.options)
        }
    }

    /// Returns `report`, which this reporter has just made, as one self-contained HTML page.
    pub fn page(&self, report: &Report) -> String {
        self.page_with_changes(report, &mut NoPatches)
    }

    /// Does the same, and shows each task's change as far as `patches` has it.
    pub fn page_with_changes(&self, report: &Report, patches: &mut impl PatchSource) -> String {
        page::render(report, &self.collector, &self.projection, &self.window(), patches).expect(IN_MEMORY)
    }

    /// Returns the attempts to report on, in the order that they began.
    fn window(&self) -> Vec<&ReportedAttempt> {
        let mut attempts: Vec<_> = self.collector.attempts.iter().collect();
        attempts.sort_by_key(|attempt| attempt.start());
        attempts.drain(..self.options.last.map_or(0, |last| attempts.len().saturating_sub(last.get())));
        attempts
    }
}
