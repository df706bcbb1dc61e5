//! The one way by which a run's events reach the log, and its ticks the queue.

use std::time::Duration;

use unstall_events::{Event, Kind, MAX_RECORDS, Record, Tick, Time, Uuid};

use crate::backlog::Backlog;
use crate::context::Context;
use crate::error::Result;
use crate::news::Update;

/// Events wait this long for company, so that a quick attempt needs few syncs.
pub const SEND_DELAY: Duration = Duration::from_millis(20);

/// Events that are not in the log yet.
pub struct Outbox<'a> {
    context: &'a Context<'a>,
    unsent: Vec<Event>,
}

impl<'a> Outbox<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        Self { context, unsent: Vec::new() }
    }

    pub fn extend(&mut self, events: impl IntoIterator<Item = Event>) {
        self.unsent.extend(events);
    }

    /// Adds an event under the run's own name.
    pub fn push(&mut self, kind: impl Into<Kind>) {
        self.unsent.push(Event::now(kind.into()).by(self.context.options.worker.clone()));
    }

    /// Says whether an event has waited long enough.
    pub fn is_due(&self) -> bool {
        self.unsent.first().is_some_and(|first| Time::now().since(first.at) >= SEND_DELAY)
    }

    /// Returns once every event so far is durable.
    pub fn flush(&mut self) -> Result<()> {
        for event in &mut self.unsent {
            event.id.get_or_insert_with(Uuid::new_v4);
            event.mask(&self.context.options.secrets);
        }
        // After a failure they go out again with the next, so that no `stop` is logged without its claims.
        self.context.with_store(|store| store.append(self.unsent.iter().cloned()))?;
        self.unsent.drain(..).for_each(|event| self.context.observer.update(Update::Event(&event)));
        Ok(())
    }

    /// Makes the queue show `ticks`, and adds the events that say so.
    pub fn tick(&mut self, backlog: &mut Backlog, ticks: Vec<(Record, bool)>) -> Result<()> {
        if ticks.is_empty() {
            return Ok(());
        }
        let context = self.context;
        let shown = backlog.set_ticks(ticks, context.options, &context.shell, context.observer)?;
        for ticked in [true, false] {
            let records: Vec<_> =
                shown.iter().filter(|(_, is)| *is == ticked).map(|(record, _)| record.clone()).collect();
            records
                .chunks(MAX_RECORDS)
                .for_each(|records| self.push(Tick { records: records.into(), ticked }));
        }
        Ok(())
    }
}
