//! Runs a worker once, and says how that went.

use std::path::Path;
use std::time::{Duration, Instant};

use unstall_agents::{Activity, Denial, Exit, Statement, Stream, statements};
use unstall_diagnose::{Findings, Scanner};
use unstall_events::{
    Commits, Details, Event, HeartbeatDetails, Kind, MAX_LINE_BYTES, Outcome, Price, Time, Usage,
};
use unstall_process::{Clock, End, Pipe, Watch, supervise};
use unstall_resizer::Allowance;

use crate::context::Context;
use crate::error::{Result, RunError};
use crate::failure::{Command, Fault};
use crate::link::Link;
use crate::options::WorkerCommand;
use crate::output::Output;
use crate::timers::{Cut, Timers, is_spent};

/// `EX_TEMPFAIL`: how any worker says that its provider holds it up.
const PROVIDER_EXIT_CODE: i32 = 75;
/// An agent's cost so far is logged at most this often.
const COST_PERIOD: Duration = Duration::from_secs(10);
/// The one phase of a worker whose output is not understood.
const PLAIN_PHASE: &str = "worker";
/// A plain worker's longer lines are data, and no statement.
const MAX_STATEMENT_BYTES: usize = 4096;
const MAX_STATEMENTS: usize = 1000;
/// What is kept of a worker's words in the log.
const MAX_MESSAGE_BYTES: usize = 2000;

/// One conversation, or one run of a plain worker.
pub struct Conversation<'a> {
    pub worker: &'a WorkerCommand,
    pub prompt: &'a str,
    pub directory: &'a Path,
    pub batch_file: &'a Path,
    pub resume: Option<&'a Usage>,
    pub allowance: Allowance,
    pub prices: &'a [Price],
}

/// How a worker's part of an attempt went.
pub struct WorkerReport {
    pub outcome: Outcome,
    /// Set unless the outcome is `done` or `interrupted`.
    pub fault: Option<Fault>,
    /// What a worker that claims success printed.
    pub findings: Option<Findings>,
    pub resets_at: Option<Time>,
    pub cost_usd: Option<f64>,
    pub usage: Usage,
    pub message: Option<String>,
    pub statements: Vec<Statement>,
    pub denial: Option<Denial>,
    /// A cap of the run ended it, which is not the work's fault.
    pub is_capped: bool,
    pub lost_conversation: bool,
    pub commits: Option<Commits>,
}

impl WorkerReport {
    /// Returns what the worker says that only a person can help with.
    pub fn asks(&self) -> impl Iterator<Item = &str> {
        self.statements
            .iter()
            .filter_map(|it| if let Statement::Blocked(words) = it { Some(words.as_str()) } else { None })
    }

    pub fn of(outcome: Outcome) -> Self {
        Self {
            outcome,
            fault: None,
            findings: None,
            resets_at: None,
            cost_usd: None,
            usage: Usage::default(),
            message: None,
            statements: Vec::new(),
            denial: None,
            is_capped: false,
            lost_conversation: false,
            commits: None,
        }
    }

    /// Makes it the report of an environment in which no record could succeed.
    pub fn blame_environment(&mut self, error: String) {
        (self.outcome, self.fault) =
            (Outcome::EnvironmentError, Some(Fault::stated(Command::Worker, error, None)));
    }
}

/// Returns the start of a worker's words.
pub fn clipped(words: &str) -> String {
    words.trim()[..words.trim().floor_char_boundary(MAX_MESSAGE_BYTES)].into()
}

struct WorkerWatch<'a> {
    context: &'a Context<'a>,
    conversation: &'a Conversation<'a>,
    link: &'a Link,
    output: &'a mut Output,
    /// Hears what has been stated since its last call. Says whether it took long, and `None` to end the worker.
    follow: &'a mut dyn FnMut(&[Statement]) -> Option<bool>,
    followed: usize,
    /// An agent's stream, and the file that keeps it.
    agent: Option<(Stream, Output)>,
    scanners: [Scanner; 2],
    /// The lines that have not ended yet.
    partial: [Vec<u8>; 2],
    statements: Vec<Statement>,
    clock: Clock,
    timers: Timers,
    last_output: Option<Time>,
    has_told_billing: bool,
    /// The cost that was last logged, and when.
    logged_cost: Option<(f64, Instant)>,
}

impl WorkerWatch<'_> {
    fn take_lines(&mut self, pipe: Pipe, bytes: &[u8]) {
        let (mut start, now) = (0, Time::now());
        let longest = if self.agent.is_some() { MAX_LINE_BYTES } else { MAX_STATEMENT_BYTES };
        let mut line = std::mem::take(&mut self.partial[pipe as usize]);
        for end in memchr::memchr_iter(b'\n', bytes).chain([bytes.len()]) {
            if line.len() <= longest {
                line.extend_from_slice(&bytes[start..end]);
            }
            if end < bytes.len() {
                match (&mut self.agent, pipe) {
                    _ if line.is_empty() || line.len() > longest => {}
                    (Some((stream, _)), Pipe::Stdout) => stream.stdout(now, &line),
                    (Some((stream, _)), Pipe::Stderr) => stream.stderr(now, &line),
                    (None, _) if memchr::memchr(b':', &line).is_some() => {
                        self.hear(&String::from_utf8_lossy(&line))
                    }
                    (None, _) => {}
                }
                line.clear();
            }
            start = end + 1;
        }
        self.partial[pipe as usize] = line;
    }

    fn hear(&mut self, words: &str) {
        if self.statements.len() < MAX_STATEMENTS {
            self.statements.extend(statements(words, self.conversation.prompt));
        }
    }

    /// Passes on what an agent's stream has shown.
    fn relay(&mut self) {
        let Some((stream, _)) = &mut self.agent else { return };
        self.link.note_in_attempt(stream.take_events());
        if let Some(billing) = stream.billing().filter(|_| !self.has_told_billing) {
            self.has_told_billing = true;
            self.context.note_once(format!("the agent is paid for by {billing}"));
        }
        let is_due = |cost: &f64| {
            self.logged_cost.is_none_or(|(last, at)| *cost > last && at.elapsed() >= COST_PERIOD)
        };
        if let Some(cost) = stream.cost_usd().filter(is_due).filter(|_| !stream.has_result()) {
            self.logged_cost = Some((cost, Instant::now()));
            let details = Details::Heartbeat(HeartbeatDetails { pid: None, cost_usd: Some(cost) });
            self.link.note_in_attempt([Event::now(Kind::Heartbeat).with(details)]);
        }
        for activity in stream.take_activity() {
            let line = match activity {
                Activity::Said(words) => {
                    self.hear(&words);
                    words + "\n"
                }
                Activity::Did(action) => format!("> {action}\n"),
            };
            self.output.push(Pipe::Stdout, line.as_bytes());
        }
    }

    fn conclude(mut self, end: End<Cut>, program: &str) -> WorkerReport {
        let (exit, exit_code, cut) = match end {
            End::Exited(code) => (Exit::Code(code), Some(code), None),
            End::Killed(cut) => (Exit::Killed(cut.outcome()), None, Some(cut)),
            End::NotStarted(error) => {
                let mut report = WorkerReport::of(Outcome::EnvironmentError);
                report.blame_environment(format!("cannot start `{program}`: {error}"));
                return report;
            }
        };
        [Pipe::Stdout, Pipe::Stderr].into_iter().for_each(|pipe| self.take_lines(pipe, b"\n"));
        self.relay();
        let mut report = WorkerReport::of(match exit {
            Exit::Code(0) => Outcome::Done,
            Exit::Code(_) => Outcome::Failed,
            Exit::Killed(outcome) => outcome,
        });
        let mut error = cut.and_then(|cut| cut.error(self.context.options.timeouts));
        if let Some((stream, kept)) = self.agent.take() {
            self.context.finish(kept);
            let is_unanswered = !stream.model_answered();
            let finish = stream.finish(Time::now(), exit);
            self.link.note_in_attempt(finish.events);
            // The next attempt starts a new conversation, at no charge.
            report.lost_conversation = is_unanswered
                && finish.usage.resumed
                && matches!(finish.outcome, Outcome::Failed | Outcome::EnvironmentError);
            report.outcome = if report.lost_conversation { Outcome::Interrupted } else { finish.outcome };
            report.is_capped = is_spent(
                self.conversation.allowance,
                finish.cost_usd,
                finish.usage.tokens.map(|it| it.total()),
            );
            (report.resets_at, report.cost_usd, report.usage) =
                (finish.resets_at, finish.cost_usd, finish.usage);
            (report.message, report.denial) = (finish.last_message, finish.denial);
            if let Some(message) = report.message.clone() {
                let heard = statements(&message, self.conversation.prompt);
                let new: Vec<_> = heard.into_iter().filter(|it| !self.statements.contains(it)).collect();
                self.statements.extend(new);
            }
            error = finish.error.or(error);
        } else if let Some(at) = self.last_output.filter(|_| report.outcome == Outcome::Idle) {
            // A report counts the silence from here.
            self.link.enter_phase(at, PLAIN_PHASE);
        }
        self.output.flush();
        if report.outcome == Outcome::Failed && exit_code == Some(PROVIDER_EXIT_CODE) {
            report.outcome = Outcome::ProviderError;
        }
        let [stdout, stderr] = self.scanners;
        let findings = Findings::new(stdout, stderr, exit_code);
        match (report.outcome, error) {
            (Outcome::Done | Outcome::Interrupted, _) => report.findings = Some(findings),
            (_, Some(error)) => report.fault = Some(Fault::stated(Command::Worker, error, Some(&findings))),
            (_, None) => report.fault = Some(Fault::found(Command::Worker, &findings)),
        }
        WorkerReport { statements: self.statements, ..report }
    }
}

impl Watch for WorkerWatch<'_> {
    type Reason = Cut;

    fn started(&mut self, pid: u32) {
        let details = Details::Heartbeat(HeartbeatDetails { pid: Some(pid), cost_usd: None });
        self.link.note_in_attempt([Event::now(Kind::Heartbeat).with(details)]);
    }

    fn output(&mut self, pipe: Pipe, bytes: &[u8]) {
        (self.timers.silent, self.last_output) = (Duration::ZERO, Some(Time::now()));
        match &mut self.agent {
            // An agent's stream quotes errors that it has since mended, so it is no ground for a diagnosis.
            Some((_, kept)) if pipe == Pipe::Stdout => kept.push(pipe, bytes),
            _ => {
                self.output.push(pipe, bytes);
                self.scanners[pipe as usize].feed(bytes);
            }
        }
        self.take_lines(pipe, bytes);
    }

    fn poll(&mut self) -> Option<Cut> {
        let awake = self.link.awake(&mut self.clock);
        self.relay();
        let stated = &self.statements[std::mem::replace(&mut self.followed, self.statements.len())..];
        let Some(took_long) = (self.follow)(stated).filter(|_| !self.context.shell.interrupt.is_raised())
        else {
            return Some(Cut::Interrupt);
        };
        if took_long {
            self.clock = Clock::start();
        }
        let stream = self.agent.as_ref().map(|(stream, _)| stream);
        self.timers.overdue(awake, stream, self.context.options.timeouts, self.conversation.allowance)
    }
}

impl Conversation<'_> {
    /// Runs the worker to its end. `follow` is called every few milliseconds meanwhile.
    pub fn hold(
        &self,
        context: &Context<'_>,
        link: &Link,
        output: &mut Output,
        follow: &mut dyn FnMut(&[Statement]) -> Option<bool>,
    ) -> Result<WorkerReport> {
        let words = self
            .worker
            .line(self.resume.and_then(|usage| usage.conversation.as_deref()), self.allowance.cost_usd);
        let mut command = context.shell.command(&words[0], self.directory);
        command
            .args(&words[1..])
            .env("UNSTALL_BATCH", self.batch_file)
            .env("UNSTALL_WORKER", link.worker.as_str());
        let (start, secrets) = (Time::now(), &context.options.secrets);
        let mut prompt = self.prompt.into();
        let agent = self.worker.agent.map(|agent| {
            prompt = agent.quote_prompt(self.prompt);
            (
                Stream::new(agent, start, self.resume).priced(self.prices).in_folder(self.directory),
                context.output(output.path().with_extension("stream")),
            )
        });
        if agent.is_none() {
            link.enter_phase(start, PLAIN_PHASE);
        }
        let mut watch = WorkerWatch {
            context,
            conversation: self,
            link,
            output,
            follow,
            followed: 0,
            agent,
            scanners: [Scanner::hiding(secrets), Scanner::hiding(secrets)],
            partial: Default::default(),
            statements: Vec::new(),
            clock: Clock::start(),
            timers: Timers::default(),
            last_output: None,
            has_told_billing: false,
            logged_cost: None,
        };
        let end = supervise(command, &context.shell.mark, prompt.as_bytes(), &mut watch)
            .map_err(RunError::Process)?;
        Ok(watch.conclude(end, &words[0]))
    }
}
