//! Runs the user's shell commands.
//!
//! Only what the user typed is shell code. A record reaches it in the environment, and news on stdin.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use unstall_diagnose::{Budget, Findings, Scanner};
use unstall_mask::Secrets;
use unstall_process::{Clock, Elapsed, End, Interrupt, Pipe, Watch, supervise};
use unstall_queue::MAX_QUEUE_BYTES;

use crate::error::{Result, RunError};
use crate::link::Link;
use crate::news::spoken;
use crate::output::Output;

const SHELL: &str = "/bin/sh";

/// What every command of a run starts with.
pub struct Shell {
    /// Marks the run's processes.
    pub mark: String,
    pub directory: PathBuf,
    /// Those with no value are removed.
    pub variables: Vec<(&'static str, Option<String>)>,
    /// The folders, from `directory`, whose counterparts Python is to import from in a worktree.
    pub imported: Vec<PathBuf>,
    pub secrets: Secrets,
    pub interrupt: Interrupt,
}

/// One shell command, and where its output goes.
#[derive(Default)]
pub struct Call<'a> {
    pub script: &'a str,
    pub directory: Option<&'a Path>,
    pub variables: &'a [(&'a str, &'a OsStr)],
    pub input: &'a [u8],
    pub time_limit: Duration,
    pub output: Option<&'a mut Output>,
    pub link: Option<&'a Link>,
    /// Takes its stdout, which is then no part of a diagnosis.
    pub stdout: Option<&'a mut Vec<u8>>,
    /// It must run even though the run has been interrupted.
    pub is_last_word: bool,
}

/// How a shell command ended.
pub struct Ran {
    /// There is none if it ran out of time.
    pub code: Option<i32>,
    pub findings: Findings,
}

struct CallWatch<'a> {
    call: Call<'a>,
    interrupt: &'a Interrupt,
    clock: Clock,
    scanners: [Scanner; 2],
}

impl Watch for CallWatch<'_> {
    /// Whether it was a signal, and not the time limit.
    type Reason = bool;

    fn output(&mut self, pipe: Pipe, bytes: &[u8]) {
        match &mut self.call.stdout {
            Some(stdout) if pipe == Pipe::Stdout => {
                stdout.extend_from_slice(if stdout.len() > MAX_QUEUE_BYTES { &[] } else { bytes });
            }
            _ => self.scanners[pipe as usize].feed(bytes),
        }
        if let Some(output) = &mut self.call.output {
            output.push(pipe, bytes);
        }
    }

    fn poll(&mut self) -> Option<bool> {
        let awake = match self.call.link {
            Some(link) => link.awake(&mut self.clock),
            None => {
                if let Elapsed::Awake(awake) = self.clock.step() {
                    awake
                } else {
                    Duration::ZERO
                }
            }
        };
        self.call.time_limit = self.call.time_limit.saturating_sub(awake);
        let is_interrupted = !self.call.is_last_word && self.interrupt.is_raised();
        (is_interrupted || self.call.time_limit.is_zero()).then_some(is_interrupted)
    }
}

impl Shell {
    /// Returns a command with the run's variables in its environment.
    pub fn command(&self, program: &str, directory: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(directory).env("PWD", directory);
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        if directory != self.directory && !self.imported.is_empty() {
            let given = env::var_os("PYTHONPATH");
            let folders = self.imported.iter().map(|folder| directory.join(folder));
            let path = env::join_paths(folders.chain(given.iter().flat_map(env::split_paths)));
            command.envs(path.map(|path| ("PYTHONPATH", path)));
        }
        command
    }

    pub fn run(&self, call: Call<'_>) -> Result<Ran> {
        if self.interrupt.is_raised() && !call.is_last_word {
            return Err(RunError::Interrupted);
        }
        tracing::debug!(script = &*self.secrets.mask(call.script), "running");
        let mut command = self.command(SHELL, call.directory.unwrap_or(&self.directory));
        command.args(["-c", "--", call.script]).envs(call.variables.iter().copied());
        let (input, scanners) =
            (call.input, [Scanner::hiding(&self.secrets), Scanner::hiding(&self.secrets)]);
        let mut watch = CallWatch { call, interrupt: &self.interrupt, clock: Clock::start(), scanners };
        let end = supervise(command, &self.mark, input, &mut watch).map_err(RunError::Process)?;
        watch.call.output.iter_mut().for_each(|output| output.flush());
        let code = match end {
            End::Exited(code) => Some(code),
            End::Killed(true) => return Err(RunError::Interrupted),
            End::Killed(false) => None,
            End::NotStarted(error) => {
                return Err(RunError::Broken {
                    error: format!("cannot start {SHELL}: {error}"),
                    output: None,
                });
            }
        };
        let [stdout, stderr] = watch.scanners;
        Ok(Ran { code, findings: Findings::new(stdout, stderr, code) })
    }

    /// Runs a command that is no check, and returns what went wrong with it, if anything.
    pub fn trouble_with(&self, call: Call<'_>) -> Result<Option<String>> {
        let time_limit = call.time_limit;
        let Ran { code, findings } = self.run(call)?;
        let said = || findings.diagnosis(Budget::DEFAULT).error;
        Ok(match code {
            Some(0) => None,
            Some(code) => Some(said().unwrap_or_else(|| format!("it exited with {code}"))),
            None => Some(format!("it was ended after {}", spoken(time_limit))),
        })
    }
}

/// Says whether a program that `script` names outright is missing.
///
/// Exit code 127 alone does not show that: `./tests/"$UNSTALL_RECORD"` is missing until the work is done.
pub fn lacks_program(script: &str, directory: &Path) -> bool {
    const IS_RUNNABLE: &str = r#"case $1 in */*) test -x "$1" ;; *) command -v "$1" ;; esac"#;
    let program = script.split_whitespace().next().unwrap_or_default();
    let is_literal = program.chars().all(|c| c.is_alphanumeric() || "._-+/".contains(c));
    let look_up =
        || Command::new(SHELL).args(["-c", IS_RUNNABLE, SHELL, program]).current_dir(directory).output();
    is_literal && look_up().is_ok_and(|found| !found.status.success())
}
