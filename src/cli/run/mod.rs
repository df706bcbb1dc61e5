//! `unstall run`.

mod display;
mod preview;

use clap::ArgMatches;
use unstall_run::Summary;

use super::Context;
use super::context::BatchArgs;
use super::failure::{explain, warn};
use super::night::screen;
use super::output::{self, Output};
use super::run_options::prepare;
use super::run_settings::RunSettings;
use crate::Worker;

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

pub fn run(args: Args, flags: &ArgMatches, context: &Context) -> anyhow::Result<u8> {
    let (settings, log) = (args.settings.over_file(flags)?, context.open()?);
    let (source, options) = prepare(settings, args.worker, args.batch.batch()?, &log, context)?;
    if args.dry_run {
        return preview::print(
            &unstall_run::preview(&log.store, source?, &options).map_err(explain)?,
            context.json,
        );
    }
    let source = source.inspect_err(|error| unstall_run::notify_refusal(&log.store, &options, error))?;
    let summary =
        display::show(&log, &options, |display| unstall_run::run(&log.store, source, &options, display));
    let summary = summary.map_err(explain)?;
    // A closed stdout must not turn the exit code into success.
    let print = |out: &mut Output, summary: &Summary| screen::print_ending(out, summary, &log, context);
    if let Err(error) = output::print(context.json, &summary, print) {
        warn(format_args!("cannot print the summary: {error}"));
    }
    Ok(summary.exit_code.unwrap_or(1))
}
