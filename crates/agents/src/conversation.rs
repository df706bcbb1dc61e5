//! Cuts a transcript's signals into turns, and leaves out the time that a person took.

use std::path::Path;
use std::time::Duration;

use compact_str::CompactString;
use unstall_events::{Event, Record, Time};

use crate::attempt::Attempt;
use crate::signal::{Signal, Stamped, Tool};
use crate::turn::Turn;
use crate::{Agent, Import, Totals};

/// After this much silence, with no wait announced, nobody was there.
const ABSENCE: Duration = Duration::from_hours(1);
/// A call that takes this much longer than its tool needs was waiting for approval.
const APPROVAL: Duration = Duration::from_secs(15);
/// Anything quicker was not a person's doing.
const REFLEX: Duration = Duration::from_secs(1);
/// A line that is dated this far before its turn is a copy from an earlier one.
const BACKDATING: Duration = Duration::from_mins(1);
/// A fork stamps the lines that it copies with the time of copying, which takes less than this.
const COPYING: Duration = Duration::from_secs(5);

pub(crate) struct Conversation<'a> {
    agent: Agent,
    import: &'a Import,
    /// Its ID, or until that is known its file's name.
    name: Record,
    /// The first folder that it names. An agent's shell may move on from there.
    project: Option<String>,
    /// When it was forked, for as long as its lines are copies from its parent.
    forked_at: Option<Time>,
    /// Whether this is a subagent's file. Lines of the other kind are not this conversation's.
    is_aside: Option<bool>,
    /// Input that will begin a turn if the model takes it up.
    input: Option<(Time, CompactString)>,
    attempt: Option<Attempt>,
    has_exited: bool,
    /// The last turn's conversation, and what that had used by then.
    previous: Option<(Record, Totals)>,
}

impl<'a> Conversation<'a> {
    pub fn new(agent: Agent, path: &Path, import: &'a Import) -> Self {
        let stem = path.file_stem().and_then(|stem| stem.to_str()?.parse().ok());
        Self {
            agent,
            import,
            name: stem.unwrap_or_else(|| agent.name().parse().expect("an agent's name is a record")),
            project: None,
            forked_at: None,
            is_aside: None,
            input: None,
            attempt: None,
            has_exited: false,
            previous: None,
        }
    }

    /// Adds to `events` all that these signals settle.
    pub fn read(&mut self, signals: impl Iterator<Item = Stamped>, events: &mut Vec<Event>) {
        for Stamped { at, aside, signal } in signals {
            let is_own = match signal {
                Signal::Spent(_) | Signal::Exited | Signal::Alive => !aside || self.is_aside == Some(true),
                _ => aside == *self.is_aside.get_or_insert(aside),
            };
            self.apply(at, if is_own { signal } else { Signal::Alive }, events);
        }
        if let Some(attempt) = &mut self.attempt {
            attempt.flush(events);
        }
    }

    fn apply(&mut self, at: Option<Time>, signal: Signal, events: &mut Vec<Event>) {
        if let Some(forked_at) = self.forked_at {
            let is_own_prompt = matches!(&signal, Signal::Prompt { id } if !was_made_before(id, &self.name));
            if !is_own_prompt && at.is_none_or(|at| at < forked_at + COPYING) {
                return;
            }
            self.forked_at = None;
        }
        if let Signal::Project(project) = signal {
            self.project = self.project.take().or(Some(project).filter(|name| !name.is_empty()));
            return;
        }
        if let Signal::Conversation { id, forked } = signal {
            self.name = id.parse().unwrap_or_else(|_| self.name.clone());
            self.forked_at = at.filter(|_| forked);
            return;
        }
        let turn = self.attempt.as_ref().map(|attempt| &attempt.turn);
        let Some(at) = at.or(turn.map(|turn| turn.now)) else { return };
        match signal {
            // A prompt can take several lines.
            Signal::Prompt { .. }
                if self.attempt.as_ref().is_some_and(|attempt| self.is_just_begun(attempt, at)) => {}
            Signal::Prompt { id } => self.begin(at, &id, events),
            Signal::Input { id } => self.input = turn.is_none_or(Turn::is_at_rest).then_some((at, id)),
            _ if self.attempt.as_ref().is_some_and(|attempt| at + BACKDATING < attempt.start) => {}
            signal => {
                let is_over =
                    |turn: &Turn| turn.has_result || turn.is_at_rest() && at.since(turn.now) > ABSENCE;
                if signal.is_work() && (self.input.is_some() || turn.is_none_or(is_over)) {
                    let (start, id) = self.input.take().unwrap_or((at, CompactString::default()));
                    self.begin(start, &id, events);
                }
                self.go_on(at, signal);
            }
        }
    }

    fn is_just_begun(&self, attempt: &Attempt, at: Time) -> bool {
        attempt.conversation == self.name
            && (attempt.start..attempt.start + REFLEX).contains(&at)
            && !(attempt.turn.model_answered() || attempt.turn.is_at_rest())
    }

    fn begin(&mut self, at: Time, prompt_id: &str, events: &mut Vec<Event>) {
        self.close(events);
        let totals = self.previous.take().filter(|(name, _)| *name == self.name).map(|(_, totals)| totals);
        let (records, project) = (&self.import.records, self.project.clone());
        self.attempt = Some(Attempt::begin(self.agent, &self.name, project, records, at, prompt_id, totals));
        (self.input, self.has_exited) = (None, false);
    }

    fn go_on(&mut self, at: Time, signal: Signal) {
        let Some(attempt) = &mut self.attempt else { return };
        let is_exit = matches!(signal, Signal::Exited);
        self.has_exited = is_exit || self.has_exited && !signal.is_work();
        if attempt.turn.is_stretched_by(&signal)
            && let Some(away) = time_away(&attempt.turn, at, &signal)
        {
            if is_exit {
                return;
            }
            attempt.pause(away);
        }
        attempt.turn.apply(at, signal);
    }

    fn close(&mut self, events: &mut Vec<Event>) {
        if let Some(attempt) = self.attempt.take() {
            self.previous = Some((attempt.conversation.clone(), attempt.turn.spending.totals(None)));
            attempt.stop(events);
        }
    }

    /// Ends the last turn, unless it may still be running: a later import then goes on with it.
    pub fn finish(mut self, events: &mut Vec<Event>) {
        let may_go_on =
            |turn: &Turn| !turn.is_at_rest() && self.import.now.since(turn.quiet_since()) < ABSENCE;
        match self.attempt.take_if(|attempt| !self.has_exited && may_go_on(&attempt.turn)) {
            Some(attempt) => attempt.leave_open(events),
            None => self.close(events),
        }
    }
}

/// Returns how much of the silence before `signal` was spent waiting for a person.
fn time_away(turn: &Turn, at: Time, signal: &Signal) -> Option<Duration> {
    let silence = at.since(turn.quiet_since());
    let mut tools = turn.calls.awaited();
    // The most that the open calls can have taken by themselves, if that is known.
    let needed = match signal {
        Signal::ToolEnd { ran: Some(ran), .. } if tools.clone().count() == 1 => Some(*ran),
        _ => tools.clone().map(Tool::longest_run).reduce(|a, b| Some(a?.max(b?))).flatten(),
    };
    let (away, least) = match needed {
        _ if tools.any(|tool| tool == Tool::Question) => (silence, REFLEX),
        Some(needed) => (silence.saturating_sub(needed), APPROVAL),
        None => (silence, ABSENCE),
    };
    (away > least).then_some(away)
}

/// Compares two IDs by age. Only version 7 UUIDs have one, and they sort by it.
fn was_made_before(id: &str, other: &str) -> bool {
    [id, other].iter().all(|id| id.as_bytes().get(14) == Some(&b'7')) && id < other
}
