//! Turns the command line into a run.

use std::env;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use encoding_rs_io::DecodeReaderBytes;
use unstall_mask::Secrets;
use unstall_postgres::Target;
use unstall_run::{Options, QueueSource, RunError, Timeouts, WorkerCommand};

use super::display::Display;
use super::settings::{OtherWorker, Review, Span};
use super::{Args, summary};
use crate::Limits;
use crate::cli::Context;
use crate::cli::failure::refuse;
use crate::cli::plan::read_queue;

const DEFAULT_OUTPUT_MIB: u8 = 16;
const MAX_TEMPLATE_BYTES: usize = 64 << 20;

pub fn run(args: Args, context: &Context) -> anyhow::Result<u8> {
    let settings = args.settings.or_file()?;
    let source = match (&settings.queue, settings.queue_command) {
        (Some(path), None) => QueueSource::Read(read_queue(path)?.into()),
        (None, Some(command)) => QueueSource::Command(command.0),
        _ => return Err(refuse("a run needs one queue", "give `--queue FILE` or `--queue-command COMMAND`")),
    };
    if settings.on_finish.is_some() && settings.queue.is_some() {
        return Err(refuse("`--on-finish` ticks a tracker's records", "give it with `--queue-command`"));
    }
    let (log, directory) = (context.open()?, env::current_dir()?.canonicalize()?);
    let or = |span: Option<Span>, minutes| span.map_or(Duration::from_mins(minutes), |span| span.0);
    let worker = WorkerCommand { agent: settings.agent, command: settings.command };
    let other = |OtherWorker { agent, command }| WorkerCommand { agent, command };
    let options = Options {
        worker: args.worker,
        reviewer: match settings.review {
            Some(Review::By(reviewer)) => Some(other(reviewer)),
            review => (settings.wants_review || matches!(review, Some(Review::Switch(true))))
                .then(|| worker.clone()),
        },
        workers: [worker].into_iter().chain(settings.fallback.into_iter().map(other)).collect(),
        policy: *log.policy(),
        batch: args.batch.batch()?,
        limits: Limits {
            backoff: or(settings.backoff, 1),
            max_cost_usd: settings.max_cost.map(|dollars| dollars.0),
            max_tokens: settings.max_tokens,
            max_duration: settings.max_duration.map(|span| span.0),
            max_attempts: settings.max_attempts,
            max_wait: settings.max_wait.map(|span| span.0),
        },
        timeouts: Timeouts {
            budget: or(settings.budget, 60),
            idle: or(settings.idle_timeout, 10),
            tool: or(settings.tool_timeout, 30),
        },
        template: settings.prompt.as_deref().map(read_template).transpose()?,
        check: settings.check.map(|script| script.0),
        build: settings.build.map(|script| script.0),
        setup: settings.setup.map(|script| script.0),
        on_finish: settings.on_finish.map(|script| script.0),
        notify: settings.notify.map(|script| script.0),
        trust_exit: settings.trust_exit,
        skip_passing: settings.skip_passing,
        fresh: settings.fresh,
        commit: settings.commit,
        jobs: settings.jobs.map_or(1, |jobs| jobs.get().into()),
        worktree: settings.worktree,
        protect: settings.protect,
        settings_file: directory
            .ancestors()
            .map(|folder| folder.join("unstall.toml"))
            .find(|file| file.is_file()),
        keep: settings.keep,
        max_output_bytes: usize::from(settings.max_output.map_or(DEFAULT_OUTPUT_MIB, Into::into)) << 20,
        directory,
        worktrees_folder: unstall_store::cache_folder().join("unstall/worktrees"),
        log_is_remote: Target::is_url(&context.location()?.to_string_lossy()),
        secrets: Secrets::of_environment(env::vars_os()),
    };
    if args.dry_run {
        let preview = unstall_run::preview(&log.store, source, &options).map_err(explain)?;
        return summary::print_preview(&preview, context.json);
    }
    let ended = unstall_run::run(&log.store, source, &options, &Display::default());
    Ok(summary::print(&ended.map_err(explain)?, context.json))
}

fn read_template(path: &Path) -> anyhow::Result<String> {
    let read = || {
        let text = DecodeReaderBytes::new(File::open(path)?).take(MAX_TEMPLATE_BYTES as u64 + 1);
        match io::read_to_string(text)? {
            text if text.len() > MAX_TEMPLATE_BYTES => Err(io::ErrorKind::FileTooLarge.into()),
            text => io::Result::Ok(text.replace("\r\n", "\n")),
        }
    };
    let hint = format_args!("`--prompt` names a text file of up to {} MiB", MAX_TEMPLATE_BYTES >> 20);
    read().map_err(|error| refuse(format_args!("cannot read the prompt {}: {error}", path.display()), hint))
}

/// Gives an error its hint and its exit code.
fn explain(error: RunError) -> anyhow::Error {
    match error {
        RunError::Refused { message, hint } => refuse(message, hint),
        RunError::Queue { ref cause, .. } => refuse(&error, cause.hint()),
        RunError::Log(error) => error.into(),
        error => error.into(),
    }
}
