//! Writes one turn of a transcript as an attempt, with IDs that depend on the transcript alone.

use std::time::Duration;

use unstall_diagnose::{Budget, Findings, Scanner};
use unstall_events::{
    Details, Event, HandoffDetails, Json, Kind, Outcome, Record, StopDetails, Time, Wait, Worker,
};
use uuid::Uuid;

use crate::turn::Turn;
use crate::{Agent, Totals, Usage};

/// The namespace of every imported event's ID. Changing it would make a second import count twice.
const NAMESPACE: Uuid = uuid::uuid!("5d0c7f0e-3b1a-4c56-9f43-8a2e6d71b9c4");

pub(crate) struct Attempt {
    pub turn: Turn,
    pub start: Time,
    pub conversation: Record,
    records: Vec<Record>,
    /// Each conversation is a worker, since several can run at once.
    worker: Worker,
    id: Uuid,
    events_written: u64,
}

impl Attempt {
    /// Begins an attempt. `totals` are the conversation's, if it has had a turn before.
    pub fn begin(
        agent: Agent,
        conversation: &Record,
        project: Option<String>,
        records: &[Record],
        at: Time,
        prompt_id: &str,
        totals: Option<Totals>,
    ) -> Self {
        let worker = format!("{agent}:{conversation}");
        let mut attempt = Self {
            turn: Turn::new(at, totals.unwrap_or_default()),
            start: at,
            conversation: conversation.clone(),
            records: if records.is_empty() { vec![conversation.clone()] } else { records.into() },
            id: Uuid::new_v5(&NAMESPACE, format!("{worker} {prompt_id} {}", at.as_micros()).as_bytes()),
            worker: worker.parse().expect("a record with a prefix is a name"),
            events_written: 0,
        };
        let usage = Usage {
            agent: Some(agent.name().into()),
            resumed: totals.is_some(),
            imported: true,
            project,
            hidden_waits: agent.definition().hidden_in_transcript,
            ..Usage::default()
        };
        attempt.turn.events.insert(0, with_usage(at, Kind::handoff(attempt.records.clone()), usage));
        attempt
    }

    /// Leaves out the next `away`. An `interrupted` part is not fair, so the turn still counts once.
    pub fn pause(&mut self, away: Duration) {
        let from = self.turn.quiet_since();
        self.turn.events.extend([
            Event::at(from, Kind::Heartbeat),
            with_usage(from, Kind::stop(Outcome::Interrupted), Usage { paused: true, ..Usage::default() }),
            Event::at(from + away, Kind::handoff(self.records.clone())),
        ]);
        self.turn.state_phase(from + away);
    }

    /// Writes the turn so far, without a `stop`.
    pub fn leave_open(mut self, events: &mut Vec<Event>) {
        self.turn.events.push(Event::at(self.turn.now, Kind::Heartbeat));
        self.flush(events);
    }

    pub fn stop(mut self, events: &mut Vec<Event>) {
        let turn = &mut self.turn;
        let at = turn.now;
        turn.give_up_waiting(at);
        let ending = turn.end(at, if turn.is_at_rest() { Outcome::Done } else { Outcome::Interrupted }, None);
        if let Some(resets_at) = ending.resets_at.filter(|&time| time > at) {
            let (wait, reason) = (Wait::For(resets_at.since(at)), ending.error.as_deref().map(Into::into));
            turn.events.push(Event::at(at, Kind::ProviderWait { wait, reason }));
        }
        if ending.outcome == Outcome::Interrupted {
            // Such a `stop` does not stretch its attempt.
            turn.events.push(Event::at(at, Kind::Heartbeat));
        }
        let stop = Kind::Stop {
            outcome: Some(ending.outcome),
            blamed: Vec::new(),
            diagnosis: ending.error.map(|error| diagnosis(&error)),
            cost_usd: turn.spending.cost_usd(None),
        };
        turn.events.push(with_usage(at, stop, Usage { tokens: turn.spending.tokens(), ..Usage::default() }));
        self.flush(events);
    }

    /// Moves the turn's events so far to `events`.
    pub fn flush(&mut self, events: &mut Vec<Event>) {
        for event in self.turn.events.drain(..) {
            // With the kind and time in it, what ended an earlier import cannot take the ID of what came next.
            let kind = match event.kind {
                Kind::Heartbeat => 1,
                Kind::Stop { .. } => 2,
                _ => 0,
            };
            let place =
                [self.events_written, kind, event.at.as_micros().cast_unsigned()].map(u64::to_le_bytes);
            let id = Uuid::new_v5(&self.id, place.as_flattened());
            self.events_written += 1;
            events.push(Event { id: Some(id), worker: self.worker.clone(), ..event });
        }
    }
}

fn with_usage(at: Time, kind: Kind, usage: Usage) -> Event {
    let details = match kind {
        _ if usage == Usage::default() => return Event::at(at, kind),
        Kind::Stop { .. } => Details::Stop(StopDetails { usage, ..StopDetails::default() }),
        _ => Details::Handoff(HandoffDetails { usage, ..HandoffDetails::default() }),
    };
    Event::at(at, kind).with(details)
}

fn diagnosis(error: &str) -> Json {
    let mut scanner = Scanner::new();
    scanner.feed(error.as_bytes());
    let fingerprint = Findings::new(Scanner::new(), scanner, None).diagnosis(Budget::DEFAULT).fingerprint;
    Json::of(&serde_json::json!({ "error": error, "fingerprint": fingerprint })).expect("this is JSON")
}
