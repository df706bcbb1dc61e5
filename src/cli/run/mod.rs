//! `unstall run`.

mod display;
mod preview;
mod settings;
mod start;

use super::context::BatchArgs;
use crate::Worker;
use settings::RunSettings;
pub use start::{configured_queue, run};

/// Work through a task list with an agent or any other command, unattended
///
/// The worker gets a prompt on stdin, and UNSTALL_BATCH names a JSON file with its batch. A record is
/// finished only by a tick in the queue, a check that passes, or both. Stop the run at any time: the same
/// command goes on from there. Options may also stand under `[run]` in unstall.toml.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  unstall run
  unstall run TODO.md --check 'cargo test' --agent codex -- --sandbox workspace-write
  unstall run commands.txt --check './verify \"$UNSTALL_RECORD\"' -- ./my-worker

Exit codes: 0 all finished; 3 the rest needs you; 4 broken environment; 5 a cap or `stop`; 130 Ctrl-C.")]
pub struct Args {
    /// Show the first batch, its command and its prompt, and run nothing
    #[arg(long)]
    dry_run: bool,
    /// This run's name in the log. Runs with different names share a queue without overlap
    #[arg(long, default_value = "main", value_name = "NAME")]
    worker: Worker,
    #[command(flatten)]
    batch: BatchArgs,
    #[command(flatten)]
    settings: RunSettings,
}
