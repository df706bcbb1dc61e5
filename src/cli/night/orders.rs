//! `unstall hint`, `skip`, `accept`, `retry` and `stop`. Each is an event, so no run need be alive to hear it.

use std::io::Write;
use std::path::Path;

use serde_json::json;
use unstall_events::{Accept, AsideCause, Hint, MAX_RECORDS, SetAside, StopRun, printable};
use unstall_mask::Secrets;
use unstall_projector::RecordState;
use unstall_run::LoggedRun;

use super::target::{Queues, Target};
use super::words;
use crate::cli::failure::{explain, refuse, warn};
use crate::cli::{Context, output};
use crate::{Event, Kind, Record, Unstall, Worker};

/// Tell the agent something about a task, and reopen it if it was set aside
///
/// The text is in that task's prompts from the next attempt on.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  unstall hint 'export command' 'Write CSV, with a header row.'")]
pub struct HintArgs {
    /// An ID, or a part of a title that only one task has
    record: Record,
    /// What the agent should know
    #[arg(required = true)]
    text: Vec<String>,
}

/// Leave tasks pending and untried until `retry`
#[derive(clap::Args)]
#[command(after_help = "Example:\n  unstall skip deploy")]
pub struct SkipArgs {
    /// An ID, or a part of a title that only one task has
    #[arg(required = true, value_name = "RECORD")]
    records: Vec<Record>,
}

/// Finish tasks on your word, and tick them
#[derive(clap::Args)]
#[command(after_help = "Example:\n  unstall accept changelog")]
pub struct AcceptArgs {
    /// An ID, or a part of a title that only one task has
    #[arg(required = true, value_name = "RECORD")]
    records: Vec<Record>,
}

/// End the run once the attempts under way have been judged
///
/// The run exits with 5, and the same command goes on from there.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  unstall stop")]
pub struct StopArgs {
    /// Stop only the run of this name [default: every run on the log]
    #[arg(long, value_name = "NAME")]
    worker: Option<Worker>,
}

/// Logs an order for `targets`, makes their queues show it, and returns their records.
fn give(
    log: &Unstall,
    queues: &mut Queues<'_>,
    targets: &[&Target],
    order: impl Fn(Vec<Record>) -> Kind,
) -> anyhow::Result<Vec<Record>> {
    let held_by = |place| -> Vec<Record> {
        targets.iter().filter(|it| it.place == Some(place)).map(|it| it.record.clone()).collect()
    };
    let records: Vec<_> = targets.iter().map(|target| target.record.clone()).collect();
    let mut open: Vec<_> = queues
        .queues
        .iter_mut()
        .enumerate()
        .filter_map(|(at, it)| Some((it.as_mut()?, held_by(at))))
        .collect();
    open.retain(|(_, records)| !records.is_empty());
    let mut events = Vec::new();
    for (queue, records) in &open {
        events.extend(log.inspect(|projection| queue.describe(projection, records))?);
    }
    events.extend(records.chunks(MAX_RECORDS).map(|part| Event::now(order(part.into()))));
    let secrets = Secrets::of_environment(std::env::vars_os());
    events.iter_mut().for_each(|event| event.mask(&secrets));
    log.append(events)?;

    // A tick that appears in a worker's own copy of the queue would be taken for its claim.
    let is_checkout_busy = log.inspect(|projection| {
        let mut alone = queues.runs.iter().filter(|run| run.is_alive && !run.start.has_worktrees);
        alone.try_fold(false, |is_busy, run| {
            Ok(is_busy || projection.worker_named(&run.worker)?.is_some_and(|it| it.open_attempt().is_some()))
        })
    })?;
    for (queue, records) in open.into_iter().filter(|_| !is_checkout_busy) {
        if let Err(error) = queue.show_ticks(&log.store, &records) {
            warn(format_args!("{error}; the next run will put the tick right"));
        }
    }
    Ok(records)
}

pub fn hint(args: HintArgs, log: &Unstall, context: &Context) -> anyhow::Result<u8> {
    let text = args.text.join(" ");
    if matches!(text.trim(), "" | "…") {
        return Err(refuse("the hint says nothing", "put your own words after the task's name"));
    }
    let mut queues = Queues::new(log, context)?;
    let target = queues.find(&args.record)?;
    let hinted = give(log, &mut queues, &[&target], |records| Hint { records, text: text.clone() }.into())?;
    let is_under_way = log.inspect(|projection| {
        let mut jobs = Vec::new();
        for run in queues.runs.iter().filter(|run| run.is_alive) {
            jobs.extend(run.jobs(projection)?.into_iter().flatten());
        }
        Ok(jobs.iter().any(|job| job.in_hand().contains(&target.record)))
    })?;
    output::print(context.json, &json!({"hinted": hinted}), |out, _| {
        writeln!(out, "Any attempt that starts from now on gets your hint: {}", target.title)?;
        let retry = words::command("retry", &[&args.record], log, context);
        if target.is_finished {
            writeln!(out, "That task is finished. To have it done again: {retry}")?;
        } else if is_under_way {
            writeln!(out, "A worker has that task now, without your hint. If it finishes so, type: {retry}")?;
        }
        Ok(())
    })
}

pub fn skip(args: SkipArgs, log: &Unstall, context: &Context) -> anyhow::Result<u8> {
    let order = |records| SetAside { records, cause: AsideCause::Skipped, reason: None }.into();
    settle(&args.records, log, context, ("skipped", "Skipped"), order)
}

pub fn accept(args: AcceptArgs, log: &Unstall, context: &Context) -> anyhow::Result<u8> {
    settle(&args.records, log, context, ("accepted", "Accepted"), |records| Accept { records }.into())
}

/// Gives an order that only an unfinished task can take. `done` is its key in JSON, and its word for people.
fn settle(
    names: &[Record],
    log: &Unstall,
    context: &Context,
    done: (&str, &str),
    order: impl Fn(Vec<Record>) -> Kind,
) -> anyhow::Result<u8> {
    let mut queues = Queues::new(log, context)?;
    let targets = queues.find_all(names)?;
    let unfinished: Vec<_> = targets.iter().filter(|target| !target.is_finished).collect();
    let holds = |target: &Target, test: fn(&RecordState) -> bool| {
        log.inspect(|projection| Ok(projection.record_named(&target.record)?.is_some_and(test)))
    };
    let mut parked = Vec::new();
    for target in &unfinished {
        // A change that failed before a later claim passed is no longer what the task lacks.
        let is_parked = holds(target, |it| it.task().parked.is_some() && it.task().tries.verdict.is_some())?;
        parked.extend(is_parked.then_some(*target));
    }
    let records = give(log, &mut queues, &unfinished, order)?;
    for target @ Target { record, title, .. } in parked {
        if holds(target, |it| it.is_finished)? {
            let diff = words::command("diff", &[record], log, context);
            // In a subfolder, git passes over the files outside it in silence.
            let root =
                if Path::new(".git").exists() { "" } else { r#"-C "$(git rev-parse --show-toplevel)" "# };
            warn(format_args!(
                "the change for `{title}` is parked; to have it in the tree: {diff} | git {root}apply"
            ));
        }
    }
    output::print(context.json, &json!({done.0: records}), |out, _| {
        let word = |target: &Target| if target.is_finished { "Finished already" } else { done.1 };
        targets.iter().try_for_each(|target| writeln!(out, "{}: {}", word(target), target.title))
    })
}

/// Starts the tasks that `names` mean afresh, and returns their records.
pub fn retry(names: &[Record], log: &Unstall, context: &Context) -> anyhow::Result<Vec<Record>> {
    let mut queues = Queues::new(log, context)?;
    let targets = queues.find_all(names)?;
    give(log, &mut queues, &Vec::from_iter(&targets), |records| Kind::Retry { records })
}

pub fn stop(args: StopArgs, log: &Unstall, context: &Context) -> anyhow::Result<u8> {
    let runs = LoggedRun::all(&log.store).map_err(explain)?;
    let is_meant = |run: &&LoggedRun| args.worker.as_ref().is_none_or(|name| *name == run.worker);
    if let Some(name) = args.worker.as_ref().filter(|_| !runs.iter().any(|run| is_meant(&run))) {
        let known: Vec<_> = runs.iter().map(|run| run.worker.as_str()).collect();
        return Err(refuse(format_args!("no run is called `{name}`"), format_args!("the log has {known:?}")));
    }
    let stopping: Vec<_> =
        runs.iter().filter(is_meant).filter(|run| run.is_alive).map(|it| &it.worker).collect();
    log.append(stopping.iter().map(|name| Event::now(StopRun {}.into()).by((*name).clone())))?;
    output::print(context.json, &json!({"stopping": stopping}), |out, _| {
        if stopping.is_empty() {
            writeln!(out, "No run is going.")?;
        }
        stopping.iter().try_for_each(|name| {
            let name = if runs.len() > 1 { format!(" `{}`", printable(name)) } else { String::new() };
            writeln!(out, "The run{name} will end once the attempts under way have been judged.")
        })
    })
}
