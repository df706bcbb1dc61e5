//! What a run is asked to do.

use std::path::PathBuf;
use std::time::Duration;

use unstall_agents::Agent;
use unstall_events::{Worker, job_names};
use unstall_mask::Secrets;
use unstall_queue::Queue;
use unstall_resizer::{Batch, Limits, Policy, Rules, RunRules};

use crate::error::{Result, RunError};

/// Linux refuses an environment variable of 128 KiB.
const MAX_CHECKED_ID_BYTES: usize = 100 << 10;

/// What a run is asked to do.
#[derive(Clone, Debug)]
pub struct Options {
    /// Its name in the log.
    pub worker: Worker,
    /// Who does the work: the first, and then each fallback.
    pub workers: Vec<WorkerCommand>,
    /// Who reviews each batch's green changes.
    pub reviewer: Option<WorkerCommand>,
    /// When a batch is stalled.
    pub policy: Policy,
    /// How a batch is sized.
    pub batch: Batch,
    /// The backoff and the caps.
    pub limits: Limits,
    /// When a live command is ended.
    pub timeouts: Timeouts,
    /// Replaces the built-in prompt.
    pub template: Option<String>,
    /// A shell command that says whether the work is good.
    pub check: Option<String>,
    /// A shell command that runs on each tree before its checks.
    pub build: Option<String>,
    /// A shell command that runs once in each new worktree.
    pub setup: Option<String>,
    /// A shell command that ticks a record in a tracker.
    pub on_finish: Option<String>,
    /// A shell command that gets news as JSON.
    pub notify: Option<String>,
    /// A worker that exits with 0 claims its whole batch.
    pub trust_exit: bool,
    /// Records whose check passes before any work are finished.
    pub skip_passing: bool,
    /// No conversation is ever resumed.
    pub fresh: bool,
    /// Each landed change becomes a commit.
    pub commit: bool,
    /// How many attempts run at once.
    pub jobs: usize,
    /// Even one job works in a tree of its own.
    pub worktree: bool,
    /// Globs of files that no change may edit.
    pub protect: Vec<String>,
    /// The settings file, which no change may edit either.
    pub settings_file: Option<PathBuf>,
    /// Globs of files that are never part of a change.
    pub keep: Vec<String>,
    /// How much of an attempt's output is kept.
    pub max_output_bytes: usize,
    /// The working directory, as an absolute path with no links.
    pub directory: PathBuf,
    /// Where worktrees go, outside the checkout.
    pub worktrees_folder: PathBuf,
    /// The log is on a server, so other runs may be on other machines.
    pub log_is_remote: bool,
    /// What to keep out of the log, the prompts and the kept output.
    pub secrets: Secrets,
}

/// Where a run's queue comes from.
pub enum QueueSource {
    /// It has been read, from its file or from a pipe.
    Read(Box<Queue>),
    /// This shell command prints it.
    Command(String),
}

/// An agent or any other command.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WorkerCommand {
    /// The agent whose command is run and whose stream is read.
    pub agent: Option<Agent>,
    /// The program and its arguments. With an agent: its options, or what starts it.
    pub command: Vec<String>,
}

impl WorkerCommand {
    /// Returns the program and its arguments.
    pub(crate) fn line(&self, resume: Option<&str>, budget_usd: Option<f64>) -> Vec<String> {
        self.agent.map_or_else(
            || self.command.clone(),
            |agent| agent.command_line(&self.command, resume, budget_usd),
        )
    }
}

/// When a live command is ended.
#[derive(Clone, Copy, Debug)]
pub struct Timeouts {
    /// The worker's effective time in one attempt.
    pub budget: Duration,
    /// The worker's silence.
    pub idle: Duration,
    /// One tool call, build or check.
    pub tool: Duration,
}

impl Options {
    pub(crate) fn uses_worktrees(&self) -> bool {
        self.worktree || self.jobs > 1
    }

    /// Returns what the run's first job asks `next` under.
    pub(crate) fn rules(&self, queue: &str, has_ticks: bool) -> Rules {
        let resumable = |worker: &WorkerCommand| {
            let agent = worker.agent.filter(|agent| !self.fresh && agent.can_resume(&worker.command));
            agent.map(|agent| agent.name().into())
        };
        let run = RunRules {
            jobs: job_names(&self.worker, self.jobs),
            queue: queue.into(),
            has_ticks,
            has_checks: self.check.is_some() || self.build.is_some(),
            resumable: self.workers.iter().map(resumable).collect(),
        };
        Rules {
            worker: self.worker.clone(),
            policy: self.policy,
            batch: self.batch,
            limits: self.limits,
            run: Some(run),
        }
    }

    /// Refuses a run that could not tell when to stop.
    pub(crate) fn validate(&self, queue: &Queue, has_ticks: bool) -> Result<()> {
        let refuse = |message: &str, hint| Err(RunError::refused(message, hint));
        let mut workers = self.workers.iter().chain(&self.reviewer);
        if workers.any(|worker| worker.agent.is_none() && worker.command.is_empty()) {
            return refuse("there is no worker", "give `--agent NAME`, or a command after `--`");
        }
        if !has_ticks && self.check.is_none() && !self.trust_exit {
            return refuse(
                "nothing would show that a record is finished: there are no boxes to tick, and no check",
                "give `--check COMMAND`, or `--trust-exit` to take the worker's exit code for it",
            );
        }
        if self.skip_passing && self.check.is_none() {
            return refuse("`--skip-passing` needs a check", "give `--check COMMAND`");
        }
        if self.limits.max_cost_usd.is_some()
            && !self.workers.iter().any(|it| it.agent.is_some_and(Agent::reports_cost))
        {
            return refuse(
                "this worker reports no cost, so `--max-cost` could not stop it",
                "use `--max-tokens`, `--max-attempts` or `--max-duration`; claude and opencode report cost",
            );
        }
        if self.limits.max_tokens.is_some() && self.workers.iter().all(|worker| worker.agent.is_none()) {
            return refuse(
                "this worker reports no tokens, so `--max-tokens` could not stop it",
                "give `--agent NAME`",
            );
        }
        if self.check.is_some() && queue.entries().iter().any(|entry| entry.id.len() > MAX_CHECKED_ID_BYTES) {
            return refuse(
                "a record's ID is over 100 KiB, which is too long for UNSTALL_RECORD",
                "use JSON Lines, with a short `id` and the text in a field of its own",
            );
        }
        Ok(())
    }
}
