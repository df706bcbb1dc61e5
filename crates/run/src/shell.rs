//! The user's shell commands: the build, the checks and the notifier.
//!
//! Only what the user typed is shell code. A record reaches it in the environment, and news on stdin.

use std::process::Command;
use std::time::Duration;

use serde::Serialize;
use unstall_diagnose::{Findings, Scanner};
use unstall_events::{Kind, Time, Worker};

use crate::clock::spoken;
use crate::desk::MARK_VARIABLE;
use crate::driver::Run;
use crate::failure::{Fault, Step};
use crate::journal::Journal;
use crate::meta::{HeartbeatMeta, event_with};
use crate::process::{End, Pipe, Watch, supervise};
use crate::spool::Spool;
use crate::{RunError, SetAside, Summary, Update};

const SHELL: &str = "/bin/sh";
const NOTIFY_TIMEOUT: Duration = Duration::from_secs(30);

/// What `--notify` is told.
#[derive(Serialize)]
#[serde(tag = "event", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum News<'a> {
    Finished(&'a Summary),
    Halted(&'a Summary),
    /// The run stops for a fault of its own, such as a full disk.
    #[serde(rename = "halted")]
    Failed {
        worker: &'a Worker,
        error: String,
    },
    Waiting {
        worker: &'a Worker,
        until: Time,
    },
    SetAside {
        worker: &'a Worker,
        #[serde(flatten)]
        stuck: &'a SetAside,
    },
}

/// How a build or a check ended.
pub enum Verdict {
    Passed,
    Failed(Fault),
    /// It could not run at all, which says nothing of the work.
    Unavailable(Fault),
    Interrupted,
}

/// Where a command's output goes, and the log that hears of the command.
pub struct Capture<'r, 'a> {
    pub journal: &'r mut Journal<'a>,
    spool: Option<&'r mut Spool>,
    stdout: Scanner,
    stderr: Scanner,
}

impl<'r, 'a> Capture<'r, 'a> {
    pub fn new(journal: &'r mut Journal<'a>, spool: Option<&'r mut Spool>) -> Self {
        journal.start_ticking();
        Self { journal, spool, stdout: Scanner::new(), stderr: Scanner::new() }
    }

    pub fn note_process(&mut self, pid: u32) {
        if self.journal.history.open_attempt().is_some() {
            self.journal.note(event_with(Kind::Heartbeat, &HeartbeatMeta { pid }));
        }
    }

    pub fn keep(&mut self, bytes: &[u8]) {
        if let Some(spool) = &mut self.spool {
            spool.push(bytes);
        }
    }

    pub fn scan(&mut self, pipe: Pipe, bytes: &[u8]) {
        match pipe {
            Pipe::Stdout => self.stdout.feed(bytes),
            Pipe::Stderr => self.stderr.feed(bytes),
        }
    }

    pub fn findings(self, exit_code: Option<i32>) -> Findings {
        Findings::new(self.stdout, self.stderr, exit_code)
    }
}

enum Cut {
    Timeout,
    Interrupt,
}

/// Builds are often silent for long, so only their whole time is limited.
struct ShellWatch<'r, 'a> {
    capture: Capture<'r, 'a>,
    time_left: Duration,
    heeds_interrupt: bool,
}

impl Watch for ShellWatch<'_, '_> {
    type Reason = Cut;

    /// The mark in its environment is enough to find a shell again.
    fn started(&mut self, _: u32) {}

    fn output(&mut self, pipe: Pipe, bytes: &[u8]) {
        self.capture.keep(bytes);
        self.capture.scan(pipe, bytes);
    }

    fn poll(&mut self) -> Option<Cut> {
        self.time_left = self.time_left.saturating_sub(self.capture.journal.tick());
        let is_interrupted = self.heeds_interrupt && self.capture.journal.log.signals.is_interrupted();
        is_interrupted.then_some(Cut::Interrupt).or(self.time_left.is_zero().then_some(Cut::Timeout))
    }
}

impl Run<'_> {
    /// Returns a command with the run's variables in its environment.
    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .env(MARK_VARIABLE, &self.desk.id)
            .env("UNSTALL_BATCH", self.desk.batch_file())
            .env("UNSTALL_LOG", &self.options.log_name)
            .env("UNSTALL_WORKER", self.options.worker.as_str());
        if self.options.log_is_remote {
            command.env_remove("PGPASSWORD");
        }
        command
    }

    fn shell(&self, script: &str) -> Command {
        let mut command = self.command(SHELL);
        command.args(["-c", "--", script]);
        command
    }

    /// Runs the build or one check.
    pub(crate) fn run_step(
        &mut self,
        step: Step,
        script: &str,
        spool: &mut Spool,
    ) -> Result<Verdict, RunError> {
        if self.is_interrupted() {
            return Ok(Verdict::Interrupted);
        }
        let mut command = self.shell(script);
        command.envs(step.record().map(|record| ("UNSTALL_RECORD", record.as_str())));
        spool.heading(&step.to_string());
        let (signals, time_left) = (self.log().signals, self.options.timeouts.tool);
        let capture = Capture::new(&mut self.journal, Some(spool));
        let mut watch = ShellWatch { capture, time_left, heeds_interrupt: true };
        let end =
            supervise(&command, &self.desk.mark(), b"", signals, &mut watch).map_err(RunError::Process)?;
        Ok(match end {
            End::Exited(0) => Verdict::Passed,
            End::Exited(code) => {
                let fault = Fault::found(step, &watch.capture.findings(Some(code)));
                let is_missing = matches!(code, 126 | 127) && lacks_program(script);
                if is_missing { Verdict::Unavailable(fault) } else { Verdict::Failed(fault) }
            }
            End::Killed(Cut::Interrupt) => Verdict::Interrupted,
            End::Killed(Cut::Timeout) => {
                let error =
                    format!("{} was ended after {} (--tool-timeout)", step.command(), spoken(time_left));
                Verdict::Failed(Fault::stated(step, error, Some(&watch.capture.findings(None))))
            }
            End::NotStarted(error) => {
                Verdict::Unavailable(Fault::stated(step, format!("cannot start {SHELL}: {error}"), None))
            }
        })
    }

    /// Tells the notifier, if there is one. Its failure is only a warning.
    pub(crate) fn notify(&mut self, news: &News<'_>) {
        let Some(script) = &self.options.notify else { return };
        let input = serde_json::to_string(news).expect("news is valid JSON") + "\n";
        let (command, signals) = (self.shell(script), self.log().signals);
        let capture = Capture::new(&mut self.journal, None);
        let mut watch = ShellWatch { capture, time_left: NOTIFY_TIMEOUT, heeds_interrupt: false };
        let trouble = match supervise(&command, &self.desk.mark(), input.as_bytes(), signals, &mut watch) {
            Ok(End::Exited(0)) => return,
            Ok(End::Exited(code)) => {
                let said = watch.capture.findings(Some(code)).diagnosis(Default::default()).error;
                said.unwrap_or_else(|| format!("it exited with {code}"))
            }
            Ok(End::Killed(_)) => format!("it was ended after {}", spoken(NOTIFY_TIMEOUT)),
            Ok(End::NotStarted(error)) | Err(error) => error.to_string(),
        };
        self.tell(Update::Warning(format!("the notifier failed: {trouble}")));
    }
}

/// Says whether the program that `script` opens with is missing.
///
/// Exit code 127 alone does not show that: `./tests/"$UNSTALL_RECORD"` is missing until the work is done.
fn lacks_program(script: &str) -> bool {
    const IS_RUNNABLE: &str = r#"case $1 in */*) test -x "$1" ;; *) command -v "$1" ;; esac"#;
    let program = script.split_whitespace().next().unwrap_or_default();
    let is_literal = program.chars().all(|c| c.is_alphanumeric() || "._-+/".contains(c));
    let look_up = || Command::new(SHELL).args(["-c", IS_RUNNABLE, SHELL, program]).output();
    is_literal && look_up().is_ok_and(|found| !found.status.success())
}
