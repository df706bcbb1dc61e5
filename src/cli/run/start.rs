//! Turns the command line into a run.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use anyhow::anyhow;
use encoding_rs_io::DecodeReaderBytes;
use unstall_postgres::Target;
use unstall_run::{Caps, Options, RunError, Timeouts};

use super::display::Display;
use super::settings::Span;
use super::{Args, summary};
use crate::Error;
use crate::cli::Context;
use crate::cli::failure::refuse;
use crate::cli::plan::read_queue;

const DEFAULT_OUTPUT_MIB: u8 = 16;
const MAX_TEMPLATE_BYTES: usize = 64 << 20;

pub fn run(args: Args, context: &Context) -> anyhow::Result<u8> {
    let settings = args.settings.or_file()?;
    let queue_path = settings.queue.ok_or_else(|| refuse("there is no queue", "give `--queue FILE`"))?;
    let queue = read_queue(&queue_path)?;
    let log = context.open()?;
    let or = |span: Option<Span>, minutes| span.map_or(Duration::from_mins(minutes), |span| span.0);
    let options = Options {
        queue_file: Some(queue_path)
            .filter(|path| path.is_file() && !path.starts_with("/dev/fd") && path != "-"),
        worker: args.worker,
        batch: args.batch.batch()?,
        agent: settings.agent,
        command: settings.command,
        template: settings.prompt.as_deref().map(read_template).transpose()?,
        check: settings.check.map(|script| script.0),
        build: settings.build.map(|script| script.0),
        notify: settings.notify.map(|script| script.0),
        trust_exit: settings.trust_exit,
        skip_passing: settings.skip_passing,
        timeouts: Timeouts {
            budget: or(settings.budget, 60),
            idle: or(settings.idle_timeout, 10),
            tool: or(settings.tool_timeout, 30),
        },
        caps: Caps {
            cost_usd: settings.max_cost.map(|dollars| dollars.0),
            duration: settings.max_duration.map(|span| span.0),
            attempts: settings.max_attempts,
            wait: settings.max_wait.map(|span| span.0),
        },
        backoff: or(settings.backoff, 1),
        max_output_bytes: usize::from(settings.max_output.map_or(DEFAULT_OUTPUT_MIB, Into::into)) << 20,
        folder: log.cache_path().with_extension("").with_extension("run"),
        log_name: log.name(),
        log_is_remote: Target::is_url(&context.location()?.to_string_lossy()),
    };
    if args.dry_run {
        let preview = unstall_run::preview(&log, &queue, &options, &Display::plain()).map_err(explain)?;
        return summary::print_preview(&preview, context.json);
    }
    let ended = unstall_run::run(&log, queue, &options, &Display::new());
    Ok(summary::print(&ended.map_err(explain)?, &options, context.json))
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
        RunError::Ledger(error) => {
            error.cause.downcast::<Error>().map_or_else(|e| anyhow!(e), |e| (*e).into())
        }
        RunError::Write { .. } | RunError::Process(_) => error.into(),
    }
}
