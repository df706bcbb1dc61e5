//! Runs the worker once, and says how that went.

use std::time::Duration;

use unstall_agents::{Exit, Notes, Phase, Stream};
use unstall_diagnose::Findings;
use unstall_events::{MAX_LINE_BYTES, Outcome, Time};

use crate::clock::spoken;
use crate::driver::Run;
use crate::failure::{Fault, Step};
use crate::preset::command_line;
use crate::process::{End, Pipe, Watch, supervise};
use crate::shell::Capture;
use crate::spool::Spool;
use crate::{Options, RunError, Timeouts, Update};

/// `EX_TEMPFAIL`: how any worker says that its provider holds it up.
const PROVIDER_EXIT_CODE: i32 = 75;
/// An agent that has printed its result has only to save its session.
const TIME_TO_EXIT: Duration = Duration::from_secs(15);
/// The one phase of a worker whose output is not understood.
const PLAIN_PHASE: &str = "worker";

/// How the worker's part of an attempt went.
pub struct Shift {
    pub outcome: Outcome,
    /// Set unless the outcome is `done` or `interrupted`.
    pub fault: Option<Fault>,
    /// What a worker that claims success printed.
    pub findings: Option<Findings>,
    pub resets_at: Option<Time>,
    pub cost_usd: Option<f64>,
    pub waited: Duration,
    pub notes: Notes,
}

impl Shift {
    pub fn of(outcome: Outcome) -> Self {
        let (waited, notes) = (Duration::ZERO, Notes::default());
        Self { outcome, fault: None, findings: None, resets_at: None, cost_usd: None, waited, notes }
    }
}

/// Why a live worker is ended.
#[derive(Clone, Copy)]
enum Cut {
    Budget,
    Idle,
    Tool,
    /// It sits in a provider wait that passes `--max-wait`.
    Wait,
    Interrupt,
}

impl Cut {
    fn outcome(self) -> Outcome {
        match self {
            Self::Budget => Outcome::BudgetExceeded,
            // An agent's stream turns this into `providerError` if it was waiting.
            Self::Idle | Self::Tool | Self::Wait => Outcome::Idle,
            Self::Interrupt => Outcome::Interrupted,
        }
    }

    fn error(self, Timeouts { budget, idle, tool }: Timeouts) -> Option<String> {
        Some(match self {
            Self::Budget => format!("the worker was ended after {} of work (--budget)", spoken(budget)),
            Self::Idle => format!("the worker was ended after {} of silence (--idle-timeout)", spoken(idle)),
            Self::Tool => {
                format!("the worker was ended after {} in one tool call (--tool-timeout)", spoken(tool))
            }
            Self::Wait | Self::Interrupt => return None,
        })
    }
}

/// An agent's stream, and the lines that have not ended yet.
struct Reader {
    stream: Stream,
    partial: [Vec<u8>; 2],
    shown: Option<(Phase, Option<Time>)>,
}

impl Reader {
    fn feed(&mut self, at: Time, pipe: Pipe, bytes: &[u8]) {
        let partial = &mut self.partial[pipe as usize];
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', bytes).chain([bytes.len()]) {
            if partial.len() <= MAX_LINE_BYTES {
                partial.extend_from_slice(&bytes[start..end]);
            }
            if end < bytes.len() {
                match pipe {
                    _ if partial.is_empty() || partial.len() > MAX_LINE_BYTES => {}
                    Pipe::Stdout => self.stream.stdout(at, partial),
                    Pipe::Stderr => self.stream.stderr(at, partial),
                }
                partial.clear();
            }
            start = end + 1;
        }
    }
}

/// Each timer counts only time in which the run was awake.
struct WorkerWatch<'r, 'a> {
    capture: Capture<'r, 'a>,
    options: &'a Options,
    reader: Option<Reader>,
    worked: Duration,
    waited: Duration,
    silent: Duration,
    last_output: Option<Time>,
    /// The agent's last sign of work, and the time since. Its heartbeats during a tool call are none.
    since_work: (Option<Time>, Duration),
}

impl WorkerWatch<'_, '_> {
    fn relay_events(&mut self, now: Time) {
        let Some(Reader { stream, shown, .. }) = &mut self.reader else { return };
        let journal = &mut *self.capture.journal;
        stream.take_events().into_iter().for_each(|event| journal.note(event));
        let state = (stream.phase(), stream.waiting(now).and_then(|waiting| waiting.until));
        if shown.replace(state) != Some(state) {
            let update = state.1.map_or(Update::Phase(state.0.label()), |until| Update::Waiting { until });
            journal.log.observer.update(update);
        }
    }

    fn overdue(&mut self, now: Time, awake: Duration) -> Option<Cut> {
        let Timeouts { budget, idle, tool } = self.options.timeouts;
        let stream = self.reader.as_ref().map(|reader| &reader.stream);
        let last_work = stream.and_then(Stream::last_work);
        let since_work =
            if last_work == self.since_work.0 { self.since_work.1 + awake } else { Duration::ZERO };
        self.since_work = (last_work, since_work);
        self.silent += awake;

        if let Some(waiting) = stream.and_then(|stream| stream.waiting(now)) {
            self.waited += awake;
            self.since_work.1 = Duration::ZERO;
            if waiting.until.is_some() {
                self.silent = Duration::ZERO;
            }
            let to_come = waiting.until.unwrap_or(now).since(now);
            let in_all = self.capture.journal.history.spent.waited.saturating_add(self.waited + to_come);
            let is_too_long = self.options.caps.wait.is_some_and(|cap| in_all > cap);
            return is_too_long.then_some(Cut::Wait).or((self.silent > idle).then_some(Cut::Idle));
        }
        self.worked += awake;
        match stream {
            _ if self.worked > budget => Some(Cut::Budget),
            Some(stream) if stream.has_result() => (since_work > idle.min(TIME_TO_EXIT)).then_some(Cut::Idle),
            Some(stream) if stream.tool_is_open() => (since_work > tool).then_some(Cut::Tool),
            _ => (self.silent > idle).then_some(Cut::Idle),
        }
    }

    fn conclude(mut self, end: End<Cut>, program: &str) -> Shift {
        let now = Time::now();
        let (exit, exit_code, cut_error) = match end {
            End::Exited(code) => (Exit::Code(code), Some(code), None),
            End::Killed(cut) => (Exit::Killed(cut.outcome()), None, cut.error(self.options.timeouts)),
            End::NotStarted(error) => {
                let fault = Fault::stated(Step::Worker, format!("cannot start `{program}`: {error}"), None);
                return Shift { fault: Some(fault), ..Shift::of(Outcome::EnvironmentError) };
            }
        };
        let mut shift = Shift::of(match exit {
            Exit::Code(0) => Outcome::Done,
            Exit::Code(_) => Outcome::Failed,
            Exit::Killed(outcome) => outcome,
        });
        let mut agent_error = None;
        if let Some(mut reader) = self.reader.take() {
            reader.feed(now, Pipe::Stdout, b"\n");
            reader.feed(now, Pipe::Stderr, b"\n");
            let is_lost_resume = !reader.stream.model_answered();
            let finish = reader.stream.finish(now, exit);
            finish.events.into_iter().for_each(|event| self.capture.journal.note(event));
            // An agent may have lost the conversation. The next attempt starts a new one, at no charge.
            let is_lost_resume = is_lost_resume
                && finish.notes.resumed
                && matches!(finish.outcome, Outcome::Failed | Outcome::EnvironmentError);
            shift = Shift {
                resets_at: finish.resets_at,
                cost_usd: finish.cost_usd,
                waited: self.waited,
                notes: finish.notes,
                ..Shift::of(if is_lost_resume { Outcome::Interrupted } else { finish.outcome })
            };
            agent_error = finish.error;
        } else if let Some(at) = self.last_output.filter(|_| shift.outcome == Outcome::Idle) {
            // A report counts the silence from here.
            self.capture.journal.enter_phase(at, PLAIN_PHASE);
        }
        if shift.outcome == Outcome::Failed && exit_code == Some(PROVIDER_EXIT_CODE) {
            shift.outcome = Outcome::ProviderError;
        }

        let findings = self.capture.findings(exit_code);
        match (shift.outcome, agent_error.or(cut_error)) {
            (Outcome::Done | Outcome::Interrupted, _) => shift.findings = Some(findings),
            (_, Some(error)) => shift.fault = Some(Fault::stated(Step::Worker, error, Some(&findings))),
            (_, None) => shift.fault = Some(Fault::found(Step::Worker, &findings)),
        }
        shift
    }
}

impl Watch for WorkerWatch<'_, '_> {
    type Reason = Cut;

    fn started(&mut self, pid: u32) {
        self.capture.note_process(pid);
    }

    fn output(&mut self, pipe: Pipe, bytes: &[u8]) {
        let now = Time::now();
        (self.silent, self.last_output) = (Duration::ZERO, Some(now));
        self.capture.keep(bytes);
        // An agent's stream quotes errors that it has since mended, so it is no ground for a diagnosis.
        if self.reader.is_none() || pipe == Pipe::Stderr {
            self.capture.scan(pipe, bytes);
        }
        if let Some(reader) = &mut self.reader {
            reader.feed(now, pipe, bytes);
        }
    }

    fn poll(&mut self) -> Option<Cut> {
        let (awake, now) = (self.capture.journal.tick(), Time::now());
        self.relay_events(now);
        let is_interrupted = self.capture.journal.log.signals.is_interrupted();
        is_interrupted.then_some(Cut::Interrupt).or_else(|| self.overdue(now, awake))
    }
}

impl Run<'_> {
    /// Runs the worker of the attempt that was handed off at `start`, going on from `resumed` if given.
    pub(crate) fn run_worker(
        &mut self,
        start: Time,
        prompt: &str,
        resumed: Option<&Notes>,
        spool: &mut Spool,
    ) -> Result<Shift, RunError> {
        let options = self.options;
        let cost_left =
            options.caps.cost_usd.map(|cap| cap - self.journal.history.spent.cost_usd.unwrap_or(0.0));
        let words = command_line(options, resumed.and_then(|notes| notes.conversation.as_deref()), cost_left);
        let mut command = self.command(&words[0]);
        command.args(&words[1..]);

        let reader = options.agent.map(|agent| Reader {
            stream: Stream::new(agent, start, resumed),
            partial: Default::default(),
            shown: None,
        });
        if reader.is_none() {
            self.journal.enter_phase(start, PLAIN_PHASE);
            self.tell(Update::Phase("Working"));
        }
        spool.heading(&Step::Worker.to_string());
        let signals = self.log().signals;
        let mut watch = WorkerWatch {
            capture: Capture::new(&mut self.journal, Some(spool)),
            options,
            reader,
            worked: Duration::ZERO,
            waited: Duration::ZERO,
            silent: Duration::ZERO,
            last_output: None,
            since_work: (None, Duration::ZERO),
        };
        let end = supervise(&command, &self.desk.mark(), prompt.as_bytes(), signals, &mut watch);
        Ok(watch.conclude(end.map_err(RunError::Process)?, &words[0]))
    }
}
