//! Turns a run's settings into its queue and its options.

use std::env;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use encoding_rs_io::DecodeReaderBytes;
use unstall_mask::Secrets;
use unstall_postgres::Target;
use unstall_queue::Queue;
use unstall_run::{Options, QueueSource, RunQueue, Timeouts, WorkerCommand};

use super::failure::{explain, refuse};
use super::plan::read_queue;
use super::run_settings::{OtherWorker, Review, RunSettings};
use super::values::Span;
use super::{Context, show};
use crate::{Batch, Settings, Unstall, Worker};

/// Common agent loops have their agent add to this file after each task, which would make every change need the last.
const NOTES: &str = "progress.txt";
const DEFAULT_OUTPUT_MIB: u8 = 16;
const MAX_TEMPLATE_BYTES: usize = 64 << 20;

/// Reads the queue that a bare `unstall run` would take, if `unstall.toml` names one.
pub fn configured_queue(log: &Unstall, context: &Context) -> anyhow::Result<Option<RunQueue>> {
    let settings = RunSettings::of_file()?;
    if settings.queue_command.is_none() && settings.queue.as_ref().is_none_or(|path| path == "-") {
        return Ok(None);
    }
    let (source, options) = prepare(settings, Worker::default(), Batch::default(), log, context)?;
    RunQueue::open(&log.store, source?, &options).map(Some).map_err(explain)
}

/// Returns the options even if the queue cannot be read, so that the notifier can be told of that.
pub fn prepare(
    settings: RunSettings,
    name: Worker,
    batch: Batch,
    log: &Unstall,
    context: &Context,
) -> anyhow::Result<(anyhow::Result<QueueSource>, Options)> {
    let directory = env::current_dir()?.canonicalize()?;
    let settings_file = Settings::file_for(&directory);
    let source = match (&settings.queue, settings.queue_command) {
        (Some(path), None) => {
            read_from(path, settings_file.as_deref()).map(|it| QueueSource::Read(it.into()))
        }
        (None, Some(command)) => Ok(QueueSource::Command(command.0)),
        _ => {
            return Err(refuse(
                "a run needs one queue",
                "name it, as in `unstall run TODO.md`, or let `unstall init` find it; a tracker's is `--queue-command COMMAND`",
            ));
        }
    };
    if settings.on_finish.is_some() && settings.queue.is_some() {
        return Err(refuse("`--on-finish` ticks a tracker's records", "give it with `--queue-command`"));
    }
    let or = |span: Option<Span>, minutes| span.map_or(Duration::from_mins(minutes), |span| span.0);
    let worker = WorkerCommand { agent: settings.agent, command: settings.command };
    let other = |OtherWorker { agent, command }| WorkerCommand { agent, command };
    let template = settings.prompt.as_deref().map(read_template).transpose()?;
    let mut keep = settings.keep;
    if directory.join(NOTES).is_file() || template.as_ref().is_some_and(|text| text.contains(NOTES)) {
        keep.push(format!("./{NOTES}"));
    }
    let options = Options {
        worker: name,
        reviewer: match settings.review {
            Some(Review::By(reviewer)) => Some(other(reviewer)),
            review => (settings.wants_review || matches!(review, Some(Review::Switch(true))))
                .then(|| worker.clone()),
        },
        workers: [worker].into_iter().chain(settings.fallback.into_iter().map(other)).collect(),
        policy: *log.policy(),
        batch,
        limits: settings.limits.limits(),
        timeouts: Timeouts {
            budget: or(settings.budget, 60),
            idle: or(settings.idle_timeout, 10),
            tool: or(settings.tool_timeout, 30),
        },
        template,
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
        settings_file,
        keep,
        max_output_bytes: usize::from(settings.max_output.map_or(DEFAULT_OUTPUT_MIB, Into::into)) << 20,
        directory,
        worktrees_folder: unstall_store::cache_folder().join("unstall/worktrees"),
        log_is_remote: Target::is_url(&context.location()?.to_string_lossy()),
        secrets: Secrets::of_environment(env::vars_os()),
    };
    Ok((source, options))
}

/// Reads the queue at `path`, or else says if that leads to one from the folder of the settings.
fn read_from(path: &Path, settings_file: Option<&Path>) -> anyhow::Result<Queue> {
    read_queue(path).map_err(|error| {
        match settings_file.and_then(Path::parent).filter(|it| !path.exists() && it.join(path).exists()) {
            Some(project) => refuse(
                format_args!("{} is not in this folder", path.display()),
                format_args!(
                    "go to the project's first: {}",
                    show::command(["cd", &project.to_string_lossy()])
                ),
            ),
            None => error,
        }
    })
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
