//! Has one new conversation read a landing's green changes beside their tasks.

use std::collections::HashMap;
use std::time::Duration;

use minijinja::context;
use unstall_agents::Statement;
use unstall_events::{Kind, Outcome, Record, Review, Time, Wait};
use unstall_queue::Editor;
use unstall_resizer::Allowance;

use crate::context::Context;
use crate::error::{Result, RunError};
use crate::failure::Command;
use crate::link::Link;
use crate::naming::named_first;
use crate::options::WorkerCommand;
use crate::pieces::Piece;
use crate::prompt::{batch_json, render};
use crate::trial::Trial;
use crate::worker::{Conversation, clipped};

/// A reviewer that is unavailable for longer gives no verdict, unless `--max-wait` says otherwise.
const LONGEST_WAIT: Duration = Duration::from_hours(6);
const POLL: Duration = Duration::from_millis(250);
const REVIEW_PHASE: &str = "review";
/// A reviewer can read the rest in the working tree.
const MAX_PATCH_BYTES: usize = 100 << 10;

/// Each record's verdict: done, or rejected with these words. A record may have none.
pub type Verdicts = HashMap<Record, Result<(), String>>;

/// Reviews `pieces`, which the site holds, and drops whatever the reviewer edits.
pub fn review(trial: &mut Trial<'_>, reviewer: &WorkerCommand, pieces: &[&Piece]) -> Result<Verdicts> {
    let context = trial.context;
    let records: Vec<_> = pieces.iter().flat_map(|piece| piece.records.iter().cloned()).collect();
    let (mut changes, queue) = (Vec::new(), context.backlog().queue.clone());
    for piece in pieces {
        let made = trial.trees.as_ref().zip(piece.change.as_ref());
        let patch =
            made.map(|(trees, change)| trees.site.repo.patch(change)).transpose()?.unwrap_or_default();
        let patch = String::from_utf8_lossy(&patch[..patch.len().min(MAX_PATCH_BYTES)]);
        let ids: Vec<_> = piece.records.iter().map(ToString::to_string).collect();
        let (text, patch) =
            (queue.prompt_text(&piece.records), context.options.secrets.mask(&patch).into_owned());
        changes.push(context! { ids, text, patch });
    }
    let site = trial.trees.as_ref().map(|trees| trees.site);
    let before =
        site.map(|site| Ok::<_, RunError>((site.snapshot()?, site.lock().tree.mark()?))).transpose()?;
    // A worker that reviews has the same fallbacks.
    let workers = &context.options.workers;
    let reviewers = if *reviewer == workers[0] { workers } else { std::slice::from_ref(reviewer) };
    let mut conversation = Conversation {
        worker: reviewer,
        prompt: &render("review", &context! { changes }),
        directory: site.map_or(&context.options.directory, |site| &site.directory),
        batch_file: &context.folder.write("review.json", &batch_json(&queue, None, &records))?,
        resume: None,
        allowance: Allowance::default(),
        prices: &[],
    };
    trial.link.enter_phase(Time::now(), REVIEW_PHASE);
    trial.output.heading(Command::Review.name());
    let quiet = Link { is_in_attempt: false, ..trial.link.clone() };
    let (limits, mut waited) = (context.options.limits, Duration::ZERO);
    let (mut errors, mut next, mut resets_at) = (0, 0, None);
    let report = loop {
        conversation.worker = &reviewers[next];
        let report = conversation.hold(context, &quiet, trial.output, &mut |_| Some(false))?;
        trial
            .link
            .note([trial.link.event(Review { cost_usd: report.cost_usd, usage: report.usage.clone() })]);
        let cannot_run = report.outcome == Outcome::EnvironmentError || report.outcome == Outcome::Failed;
        if report.outcome != Outcome::ProviderError && !(next > 0 && cannot_run) {
            break report;
        }
        resets_at = if next == 0 { report.resets_at } else { resets_at };
        next = (next + 1) % reviewers.len();
        if next > 0 {
            continue;
        }
        errors += 1;
        let wait = limits.wait_after(errors, resets_at.map(|end| end.since(Time::now())));
        waited += wait;
        let is_capped = context.ask(|projection| {
            let lead = projection.worker_named(&context.options.worker)?;
            Ok(lead.is_some_and(|lead| limits.reached(&lead.spent.going_on(), waited).is_some()))
        })?;
        if is_capped
            || waited > limits.max_wait.unwrap_or(LONGEST_WAIT)
            || !wait_for_provider(context, trial.link, wait)?
        {
            break report;
        }
    };

    if let Some((trees, (snapshot, mark))) = trial.trees.as_ref().zip(before) {
        let edited = trees.site.snapshot()?;
        trees.site.keep_snapshot(&edited)?;
        let tree = &mut trees.site.lock().tree;
        tree.switch(&edited, &snapshot)?;
        if trees.site.is_checkout {
            tree.go_back(&mark, false)?;
        }
    }
    let mut backlog = context.backlog();
    if backlog.has_boxes() && site.is_none_or(|site| site.is_checkout) {
        // What has been added to the queue stays, since a person may have written it.
        let mut undo = || {
            backlog.queue.put_back(&queue)?;
            let edits = backlog.queue.reread(Editor::Worker)?;
            let ticks = edits
                .ticked
                .into_iter()
                .map(|it| (it, false))
                .chain(edits.unticked.into_iter().map(|it| (it, true)));
            backlog.queue.set_ticks(&ticks.collect::<Vec<_>>())
        };
        undo().map_err(|cause| backlog.error(cause))?;
    }
    match (report.outcome, report.fault) {
        (Outcome::Interrupted, _) => return Err(RunError::Interrupted),
        (Outcome::EnvironmentError, Some(fault)) => {
            return Err(RunError::Broken {
                error: format!("the reviewer cannot run: {}", fault.error()),
                output: Some(trial.output.path().into()),
            });
        }
        _ => {}
    }
    let verdict = |statement: &Statement| match statement {
        Statement::Done(words) => {
            named_first(words, &records, &queue).map(|(record, _)| (record.clone(), Ok(())))
        }
        Statement::Reject(words) => {
            named_first(words, &records, &queue).map(|(record, why)| (record.clone(), Err(clipped(why))))
        }
        _ => None,
    };
    Ok(report.statements.iter().filter_map(verdict).collect())
}

/// Waits, and says whether it did so to the end: a person may stop the run.
fn wait_for_provider(context: &Context<'_>, link: &Link, wait: Duration) -> Result<bool> {
    let (until, reason) = (Time::now() + wait, Some("the reviewer's provider failed".into()));
    link.note(link.is_in_attempt.then(|| link.event(Kind::ProviderWait { wait: Wait::For(wait), reason })));
    while Time::now() < until {
        if context.shell.interrupt.is_raised() {
            return Err(RunError::Interrupted);
        }
        let is_stopped = context.ask(|projection| {
            let night =
                projection.worker_named(&context.options.worker)?.and_then(|lead| lead.night.as_ref());
            Ok(night.is_some_and(|night| night.is_told_to_stop))
        })?;
        if is_stopped {
            return Ok(false);
        }
        std::thread::sleep(POLL);
    }
    Ok(true)
}
