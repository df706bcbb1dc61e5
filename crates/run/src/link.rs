//! A task's way to the log, which goes through the dispatcher.

use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use unstall_events::{Details, Event, Kind, Time, Wait, WaitCause, WaitDetails, Worker};
use unstall_process::{Clock, Elapsed};

use crate::error::{Result, RunError};

/// No event can hold a longer wait.
const LONGEST_WAIT: Duration = Duration::from_hours(30 * 24);

/// Events for the log, and where to say that they are durable.
pub struct Entries {
    pub events: Vec<Event>,
    pub durable: Option<Sender<()>>,
}

/// Sends one job's events. Only `commit` waits, so a slow disk or server never holds up the watch on a command.
#[derive(Clone)]
pub struct Link {
    pub worker: Worker,
    /// The job has an attempt open, which its phases and waits belong to.
    pub is_in_attempt: bool,
    pub send: Arc<dyn Fn(Entries) + Send + Sync>,
}

impl Link {
    /// Returns an event of this job at this moment.
    pub fn event(&self, kind: impl Into<Kind>) -> Event {
        Event::now(kind.into()).by(self.worker.clone())
    }

    pub fn note(&self, events: impl IntoIterator<Item = Event>) {
        let events: Vec<_> = events.into_iter().map(|event| event.by(self.worker.clone())).collect();
        if !events.is_empty() {
            (self.send)(Entries { events, durable: None });
        }
    }

    /// Notes what belongs to an attempt, if one is open.
    pub fn note_in_attempt(&self, events: impl IntoIterator<Item = Event>) {
        self.note(events.into_iter().filter(|_| self.is_in_attempt));
    }

    /// Returns once `events` and all before them are durable.
    pub fn commit(&self, events: Vec<Event>) -> Result<()> {
        let (durable, answer) = mpsc::channel();
        (self.send)(Entries { events, durable: Some(durable) });
        answer.recv().map_err(|_| RunError::Interrupted)
    }

    pub fn enter_phase(&self, at: Time, name: &str) {
        self.note_in_attempt([Event::at(at, Kind::Phase { name: name.into() })]);
    }

    /// Returns the time awake since `clock`'s last step, and logs any sleep so that it is not taken for work.
    pub fn awake(&self, clock: &mut Clock) -> Duration {
        match clock.step() {
            Elapsed::Awake(awake) => awake,
            Elapsed::Asleep { length, .. } => {
                self.note_pause(length, None);
                Duration::ZERO
            }
        }
    }

    /// Logs a time, just ended, that was neither work nor the provider's doing. With no `reason` it was sleep.
    pub fn note_pause(&self, length: Duration, reason: Option<String>) {
        // Dated at its start, the wait also keeps this worker's hold on its batch.
        let kind =
            Kind::ProviderWait { wait: Wait::For(length.min(LONGEST_WAIT)), reason: reason.map(Into::into) };
        let asleep = Details::Wait(WaitDetails { cause: WaitCause::Asleep });
        self.note_in_attempt([Event::at(Time::now() - length, kind).with(asleep)]);
    }
}
