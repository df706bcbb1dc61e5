//! Tells those who watch a run what each of its steps changes.

use std::collections::HashSet;

use unstall_events::{Kind, Time};
use unstall_resizer::{Count, Step, Turn};

use crate::backlog::Backlog;
use crate::context::Context;
use crate::error::Result;
use crate::news::{Update, spoken};
use crate::notify::{LONG_WAIT, News};
use crate::summary::Unfinished;

#[derive(Default)]
pub struct Progress {
    /// Where the queue stood at the last step.
    count: Option<Count>,
}

impl Progress {
    /// Says whether the last step found no record finished.
    pub fn has_finished_nothing(&self) -> bool {
        self.count.as_ref().is_some_and(|count| count.finished == 0)
    }

    /// Tells of a turn, and of records that have become stuck since the last.
    pub fn tell(&mut self, context: &Context<'_>, backlog: &Backlog, turn: &Turn) -> Result<()> {
        let worker = &context.options.worker;
        let is_first = self.count.is_none();
        if let Some(count) = &turn.count {
            let known =
                self.count.replace(count.clone()).map(|earlier| HashSet::<_>::from_iter(earlier.stuck));
            for record in
                count.stuck.iter().filter(|record| known.as_ref().is_some_and(|it| !it.contains(*record)))
            {
                let stuck = context.ask(|projection| Unfinished::of(projection, &backlog.queue, record))?;
                context.observer.update(Update::Stuck { title: &stuck.title, error: stuck.error.as_deref() });
                context.notify(&News::SetAside { worker, stuck: &stuck });
            }
            context.observer.update(Update::Count(count));
        }
        if let Step::Work(work) = &turn.step {
            context.observer.update(Update::Decided(&work.decision));
        }
        turn.events.iter().for_each(|event| context.observer.update(Update::Event(event)));
        let is_logged = turn.events.iter().any(|event| matches!(event.kind, Kind::ProviderWait { .. }));
        if let Step::Wait { until: Some(until), .. } = turn.step
            && (is_logged || is_first)
        {
            let left = until.since(Time::now());
            if !is_logged {
                context.note(format!("the provider's wait goes on for {}", spoken(left)));
            }
            if left >= LONG_WAIT {
                context.notify(&News::Waiting { worker, until });
            }
        }
        Ok(())
    }
}
