//! What a run is asked to do.

use std::path::PathBuf;
use std::time::Duration;

use unstall_agents::Agent;
use unstall_events::Worker;
use unstall_queue::Queue;
use unstall_resizer::Batch;

use crate::RunError;

/// Linux refuses an environment variable of 128 KiB.
const MAX_CHECKED_ID_BYTES: usize = 100 << 10;

/// What a run is asked to do.
#[derive(Clone, Debug)]
pub struct Options {
    /// The file to reread between batches. A queue that came down a pipe has none.
    pub queue_file: Option<PathBuf>,
    pub worker: Worker,
    pub batch: Batch,
    /// The agent whose command is run and whose stream is read.
    pub agent: Option<Agent>,
    /// The worker's program and arguments. With an agent: its options, or what starts it.
    pub command: Vec<String>,
    /// Replaces the built-in prompt.
    pub template: Option<String>,
    /// A shell command that gives each record's receipt.
    pub check: Option<String>,
    /// A shell command that runs once a batch, before the checks.
    pub build: Option<String>,
    /// A shell command that gets news as JSON.
    pub notify: Option<String>,
    /// A worker that exits with 0 claims its whole batch.
    pub trust_exit: bool,
    /// Records whose check passes before any work are finished.
    pub skip_passing: bool,
    pub timeouts: Timeouts,
    pub caps: Caps,
    /// The first wait after a provider error that states no reset time.
    pub backoff: Duration,
    /// How much of an attempt's output is kept.
    pub max_output_bytes: usize,
    /// Where locks, batch files and output go. Runs that share a log on one machine share this too.
    pub folder: PathBuf,
    /// Names the log to the worker. It must hold no password.
    pub log_name: String,
    /// The log is on a server, so other runs may be on other machines.
    pub log_is_remote: bool,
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

/// When a run starts no further attempt. Each counts what earlier runs of this worker used too.
#[derive(Clone, Copy, Debug, Default)]
pub struct Caps {
    pub cost_usd: Option<f64>,
    pub duration: Option<Duration>,
    pub attempts: Option<u64>,
    pub wait: Option<Duration>,
}

impl Options {
    /// Says whether the worker can tick boxes in `queue`.
    pub(crate) fn takes_ticks(&self, queue: &Queue) -> bool {
        queue.has_ticks() && self.queue_file.is_some()
    }

    /// Refuses a run that could not tell when to stop.
    pub(crate) fn validate(&self, queue: &Queue) -> Result<(), RunError> {
        let refuse = |message: &str, hint| Err(RunError::Refused { message: message.into(), hint });
        if self.agent.is_none() && self.command.is_empty() {
            return refuse("there is no worker", "give `--agent NAME`, or a command after `--`");
        }
        if !self.takes_ticks(queue) && self.check.is_none() && !self.trust_exit {
            return refuse(
                "nothing would show that a record is finished: there are no boxes to tick, and no check",
                "give `--check COMMAND`, or `--trust-exit` to take the worker's exit code for it",
            );
        }
        if self.skip_passing && self.check.is_none() {
            return refuse("`--skip-passing` needs a check", "give `--check COMMAND`");
        }
        if self.caps.cost_usd.is_some() && !self.agent.is_some_and(Agent::reports_cost) {
            return refuse(
                "this worker reports no cost, so `--max-cost` could not stop it",
                "use `--max-attempts` or `--max-duration`; of the agents, claude and opencode report cost",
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
