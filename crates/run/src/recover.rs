//! Picks up after a run that was interrupted or killed: this worker's, or another's on this machine.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use unstall_events::{
    Adopt, Change, Describe, Details, Diff, Event, Judged, Kind, Outcome, Record, StopDetails, Switch, Time,
    Usage, Worker, count,
};
use unstall_process::end_leftovers;
use unstall_projector::{Job, OpenWork, Projection, Stale, WorkerState};
use unstall_tree::{Snapshot, touched};
use xxhash_rust::xxh3::xxh3_64;

use crate::backlog::Backlog;
use crate::context::Context;
use crate::error::{Result, RunError};
use crate::folder::Folder;
use crate::site::{Site, change, diff_of};
use crate::sites::Sites;

/// After a crash, an attempt ends at its last event, so this is the most work that goes uncounted.
pub const HEARTBEAT: Duration = Duration::from_mins(1);

/// Refuses a second run under one name.
pub fn already_running(worker: &Worker) -> RunError {
    let hint = "stop it first, or give this one a name of its own with `--worker`";
    RunError::refused(format!("another run is using this log as the worker `{worker}`"), hint)
}

/// Refuses to start `--commit` over these files of the user's, if there are any.
pub fn refuse_uncommitted(files: &[PathBuf]) -> Result<()> {
    let Some(first) = files.first() else { return Ok(()) };
    let message = format!(
        "`--commit` needs a clean tree, and there are uncommitted changes to {}, first {}",
        count(files.len(), "file"),
        first.display()
    );
    Err(RunError::refused(message, "commit or stash them first"))
}

/// Does the same for those of `files` that are not committed in `site`.
pub fn refuse_uncommitted_among(site: &Site, files: &HashSet<PathBuf>) -> Result<()> {
    let mut uncommitted = site.lock().tree.uncommitted()?;
    uncommitted.retain(|file| files.contains(file));
    refuse_uncommitted(&uncommitted)
}

/// A record's stand-in where the log has to list many.
pub fn digest(record: &Record) -> u32 {
    xxh3_64(record.as_bytes()) as u32
}

/// A run that has left something open, with its jobs. The first is its own worker.
struct Departed(Vec<WorkerState>);

/// Returns each run that holds records, or has an attempt or claims open.
fn open_runs(projection: &Projection) -> Result<Vec<Departed>, Stale> {
    let (mut runs, now) = (Vec::<Departed>::new(), Time::now());
    for worker in projection.workers_around(Time::MIN) {
        let worker = worker?;
        let Some(job) = &worker.job else { continue };
        let lead = worker.lead.map_or(Ok(worker), |lead| projection.worker(lead))?;
        // A run of the first format judged no tick after an attempt that was cut off.
        let is_unjudged = lead.night.as_ref().is_none_or(|night| night.start.is_none()) && is_cut_off(worker);
        if worker.open_attempt().is_some()
            || !job.open.is_empty()
            || worker.held_plan(now).is_some()
            || is_unjudged
        {
            if !runs.iter().any(|run| run.0[0].name == lead.name) {
                runs.push(Departed(vec![lead.clone()]));
            }
            let run = runs.iter_mut().find(|run| run.0[0].name == lead.name).expect("it is there");
            run.0.extend(worker.lead.map(|_| worker.clone()));
        }
    }
    Ok(runs)
}

/// Says whether an earlier run has left changes in the checkout that are still to be judged.
pub fn has_work_in_checkout(projection: &Projection) -> Result<bool, Stale> {
    let runs = open_runs(projection)?;
    let mut jobs = runs.iter().flat_map(|run| &run.0).filter_map(|worker| worker.job.as_ref());
    Ok(jobs.any(|job| job.open.checkout.is_some()))
}

fn is_cut_off(worker: &WorkerState) -> bool {
    let is_judged = |outcome| matches!(outcome, Outcome::Done | Outcome::Failed | Outcome::BudgetExceeded);
    worker.latest.as_ref().is_some_and(|latest| {
        latest.attempt.is_open() || latest.attempt.outcome.is_some_and(|it| !is_judged(it))
    })
}

/// Ends what departed runs left running, and returns the events that close their attempts and make their claims ours.
///
/// That includes this run's own name if it `is_starting`.
pub fn relieve(context: &Context<'_>, is_starting: bool) -> Result<Vec<Event>> {
    let (runs_folder, own) = (context.store.run_folder(), &context.options.worker);
    let (mut runs, mut events) = (context.ask(open_runs)?, Vec::new());
    runs.sort_by_key(|run| run.0[0].name != *own);
    if is_starting && runs.first().is_none_or(|run| run.0[0].name != *own) {
        end_processes(context, &context.folder, &[])?;
    }
    // A log in a file has all its runs on this machine, though their folder may have been moved or deleted.
    let is_local = !context.options.log_is_remote;
    for Departed(jobs) in runs {
        let name = &jobs[0].name;
        let is_here = |folder: &Folder| {
            jobs.iter()
                .filter_map(|it| it.job.as_ref()?.assignment.host.as_ref())
                .all(|host| *host == folder.host)
        };
        let is_heard = jobs
            .iter()
            .any(|job| job.open_attempt().is_some() && Time::now().since(job.last_heard) < 3 * HEARTBEAT);
        // A live run whose folder has just been deleted is about to take its lock again.
        let needs_no_folder = is_local && (is_starting || !is_heard);
        let left_by = if name == own && is_starting {
            // A lock cannot reach another machine, but a live run's heartbeats do.
            if !is_local && !is_here(&context.folder) && is_heard {
                return Err(already_running(own));
            }
            end_processes(context, &context.folder, &jobs)?;
            context.folder.left_by
        } else if name != own && (needs_no_folder || Folder::exists(&runs_folder, name)) {
            let folder = Folder::take(&runs_folder, name, Duration::ZERO)?;
            let Some(folder) = folder.filter(|folder| is_local || is_here(folder)) else { continue };
            end_processes(context, &folder, &jobs)?;
            folder.left_by
        } else {
            continue;
        };
        context.backlog().reread(&context.shell, context.observer);
        for job in &jobs {
            events.extend(close(context, &jobs[0], job, left_by)?);
        }
    }
    Ok(events)
}

fn end_processes(context: &Context<'_>, folder: &Folder, jobs: &[WorkerState]) -> Result<()> {
    let open = jobs.iter().filter(|job| job.open_attempt().is_some()).filter_map(|job| job.job.as_ref());
    let here = open.map(|job| &job.assignment).filter(|it| it.host.as_ref() == Some(&folder.host));
    let leaders: Vec<_> = here
        .filter_map(|it| it.process)
        .map(|(pid, at)| (pid, SystemTime::UNIX_EPOCH + at.since(Time::default())))
        .collect();
    let ended = end_leftovers(&folder.host, &leaders).map_err(RunError::Process)?;
    if ended > 0 {
        context.note(format!("ended what an earlier run left running ({ended} in all)"));
    }
    Ok(())
}

/// Returns the events that end `job`'s attempt, claim what it may have done, and bring its claims to this run.
fn close(
    context: &Context<'_>,
    lead: &WorkerState,
    job: &WorkerState,
    left_by: SystemTime,
) -> Result<Vec<Event>> {
    let (own, mut backlog) = (&context.options.worker, context.backlog());
    let start = lead.night.as_ref().and_then(|night| night.start.as_ref());
    let by_job = |kind: Kind| Event::now(kind).by(job.name.clone());
    let is_at_work = job.open_attempt().is_some() || job.held_plan(Time::now()).is_some();
    let cost_usd = job.open_attempt().and(job.job.as_ref()).and_then(|it| it.assignment.cost_usd);
    let stop =
        Kind::Stop { outcome: Some(Outcome::Interrupted), blamed: Vec::new(), diagnosis: None, cost_usd };
    let usage = Usage { is_estimate: cost_usd.is_some(), ..Usage::default() };
    let stop = by_job(stop).with(Details::Stop(StopDetails { usage, ..StopDetails::default() }));
    let mut events = Vec::from_iter(is_at_work.then_some(stop));
    let Some(state) = &job.job else { return Ok(events) };
    if start.is_some_and(|start| start.queue != backlog.name) {
        // Another queue's ticks stay in doubt, and its changes are the user's now.
        events.extend((lead.name == *own).then(|| by_job(Judged::default().into())));
        return Ok(events);
    }
    let is_killed = job.open_attempt().is_some();
    if is_killed && backlog.has_boxes() {
        let describe = note_queue_edits(&mut backlog, state);
        // This goes first, since only the open attempt has shown whose steps those are.
        events.splice(..0, (!describe.tasks.is_empty()).then(|| by_job(describe.into())));
    }
    if is_killed || start.is_none() && is_cut_off(job) {
        let records = unlogged_claims(context, &backlog, lead, state)?;
        // A worker that outlived the run was still at work when it made its last tick.
        let ticked_at = backlog
            .file()
            .filter(|_| backlog.has_boxes() && !records.is_empty())
            .and_then(|file| touched(&file));
        let mut change = Change { records, ..Change::default() };
        let unseen = unseen_work(context, &state.open, left_by.max(ticked_at.unwrap_or(left_by)))?;
        if let Some((Diff { before, after }, _)) = unseen.clone() {
            (change.before, change.after) = (Some(before), Some(after));
        }
        events.extend((change != Change::default()).then(|| by_job(change.into())));
        events.extend(unseen.map(|(Diff { after, .. }, base)| {
            by_job(Switch { base, from: after.clone(), to: after }.into())
        }));
    }
    if job.name != *own {
        events.push(Event::now(Adopt { from: job.name.clone() }.into()).by(own.clone()));
    }
    Ok(events)
}

/// Notes the records that a killed worker took out of the queue, and describes those to which it added steps.
///
/// The run had no time to put those back, so it must not end as finished.
fn note_queue_edits(backlog: &mut Backlog, state: &Job) -> Describe {
    let batch = &state.assignment.records;
    let is_gone =
        |record: &&Record| backlog.queue.get(record).is_none() && state.open.claims().all(|it| it != *record);
    backlog.vanished.extend(Vec::from_iter(batch.iter().filter(is_gone).cloned()));
    let stepped = backlog.queue.with_added_steps();
    backlog.describe(stepped.iter().map(|it| &it.id).filter(|it| batch.contains(it)), true)
}

/// Returns the records that a worker may have claimed after its run's last event.
fn unlogged_claims(
    context: &Context<'_>,
    backlog: &Backlog,
    lead: &WorkerState,
    state: &Job,
) -> Result<Vec<Record>> {
    let trusted = lead.night.as_ref().and_then(|night| night.ticked_before.as_ref());
    let trusted: Option<HashSet<u32>> = trusted.map(|digests| digests.iter().copied().collect());
    let (batch, has_boxes) = (&state.assignment.records, backlog.has_boxes());
    let is_new = |record: &Record| {
        batch.contains(record) || trusted.as_ref().is_some_and(|it| !it.contains(&digest(record)))
    };
    let may_be_done = |entry: &&unstall_resizer::QueueEntry| match has_boxes {
        true => entry.ticked && is_new(&entry.id),
        false => !context.has_ticks && context.options.check.is_some() && batch.contains(&entry.id),
    };
    let mut records = context.ask(|projection| {
        let mut records = Vec::new();
        for entry in backlog.queue.entries().iter().filter(may_be_done) {
            let is_settled = projection.record_named(&entry.id)?.is_some_and(|it| {
                it.is_finished || has_boxes && it.doubts_tick && !batch.contains(&entry.id)
            });
            records.extend((!is_settled).then(|| entry.id.clone()));
        }
        Ok(records)
    })?;
    records.retain(|record| state.open.claims().all(|claimed| claimed != record));
    Ok(records)
}

/// Returns what a killed worker did to the checkout after its last snapshot, where that can be told from the user's
/// work, and the checkout without any of the attempt.
fn unseen_work(
    context: &Context<'_>,
    open: &OpenWork,
    left_by: SystemTime,
) -> Result<Option<(Diff, String)>> {
    let in_checkout = context.sites.as_ref().filter(|_| !context.options.uses_worktrees());
    let Some((Sites { checkout, users, .. }, logged)) = in_checkout.zip(open.checkout.as_ref()) else {
        return Ok(None);
    };
    let now = &users.after;
    // An attempt's first change includes the parked one that it was given back.
    let is_first = open.changes.iter().all(|change| change.is_reworked);
    let (base, last): (Snapshot, Snapshot) = (logged.base.parse()?, logged.to.parse()?);
    let (base, before) = if context.options.commit && (is_first || logged.from == logged.to) {
        // `--commit` starts on a clean tree, so all that was written before the run ended is this attempt's.
        let since = change(&last, now);
        let files = checkout.repo.files(&since)?;
        // Only its folder shows when a file was deleted.
        let is_earlier =
            |file: &PathBuf| checkout.root.join(file).ancestors().find_map(touched) <= Some(left_by);
        let (earlier, later): (HashSet<_>, HashSet<_>) = files.into_iter().partition(is_earlier);
        refuse_uncommitted_among(checkout, &later)?;
        let users = checkout.repo.without(&since, &earlier)?;
        let Some(base) = checkout.repo.apply(&users, &base)? else { return Ok(None) };
        (base.clone(), if is_first { base } else { users.after })
    } else if is_first && checkout.without_open_work(logged, now)?.is_none() {
        // The worker was told to mend these very lines.
        let without = checkout.repo.overlay(&change(&last, &base), now)?;
        (without.clone(), without)
    } else {
        return Ok(None);
    };
    // If any of it has been committed, a person has been here since, and it is theirs.
    if !checkout.is_uncommitted(&change(&base, now))? {
        return Ok(None);
    }
    checkout.keep("snapshots", &change(&base, &before), "The tree before a killed worker's last edits")?;
    checkout.keep_snapshot(now)?;
    Ok(Some((diff_of(&change(&before, now)), base.to_string())))
}
