//! Has one new conversation read a landing's green changes beside their tasks.

use std::collections::HashMap;
use std::slice;
use std::time::Duration;

use minijinja::context;
use unstall_agents::Statement;
use unstall_events::{Outcome, Record, Review, Time};
use unstall_queue::{Editor, Edits, Queue};
use unstall_resizer::Allowance;
use unstall_tree::{Mark, Snapshot};

use crate::backlog::Backlog;
use crate::error::{Result, RunError};
use crate::failure::Command;
use crate::link::Link;
use crate::naming::named_first;
use crate::options::WorkerCommand;
use crate::patches::patch_text;
use crate::pieces::Piece;
use crate::prompt::{batch_json, render};
use crate::site::Site;
use crate::trial::Trial;
use crate::worker::{Conversation, WorkerReport, clipped};

const REVIEW_PHASE: &str = "review";

/// Each record's verdict: done, or rejected with these words. A record may have none.
pub type Reviews = HashMap<Record, Result<(), String>>;

/// Reviews `pieces`, which the site holds, and drops whatever the reviewer edits.
pub fn review(trial: &mut Trial<'_>, reviewer: &WorkerCommand, pieces: &[&Piece]) -> Result<Reviews> {
    let context = trial.context;
    let records: Vec<_> = pieces.iter().flat_map(|piece| piece.records.iter().cloned()).collect();
    let (mut changes, queue) = (Vec::new(), context.backlog().queue.clone());
    for piece in pieces {
        let made = trial.trees.as_ref().zip(piece.change.as_ref());
        let patch =
            made.map(|(trees, it)| patch_text(&trees.site.repo, it, &context.options.secrets)).transpose()?;
        let ids: Vec<_> = piece.records.iter().map(ToString::to_string).collect();
        changes.push(context! { ids, text => queue.prompt_text(&piece.records), patch });
    }
    let site = trial.trees.as_ref().map(|trees| trees.site);
    let before =
        site.map(|site| Ok::<_, RunError>((site.snapshot()?, site.lock().tree.mark()?))).transpose()?;
    let conversation = Conversation {
        worker: reviewer,
        prompt: &render("review", &context! { changes }),
        directory: site.map_or(&context.options.directory, |site| &site.directory),
        batch_file: &context.folder.write_batch("review.json", &batch_json(&queue, None, &records))?,
        resume: None,
        allowance: Allowance::default(),
        prices: &[],
    };
    let report = hear(trial, conversation);
    site.zip(before).map_or(Ok(()), |(site, (snapshot, mark))| drop_edits(site, &snapshot, &mark))?;
    if site.is_none_or(|site| site.is_checkout) {
        drop_ticks(&mut context.backlog(), &queue)?;
    }
    let report = report?;
    let verdict = |statement: &Statement| match statement {
        Statement::Done(words) => {
            named_first(words, &records, &queue).map(|(record, _)| (record.clone(), Ok(())))
        }
        Statement::Reject(words) => {
            named_first(words, &records, &queue).map(|(record, why)| (record.clone(), Err(clipped(why))))
        }
        _ => None,
    };
    let verdicts: Reviews = report.statements.iter().filter_map(verdict).collect();
    let error = report.fault.filter(|_| verdicts.is_empty()).map(|fault| fault.error().to_owned());
    let has_failed_before = std::mem::replace(&mut trial.checks.reviewer_error, error.clone()).is_some();
    match error.filter(|_| has_failed_before || report.outcome == Outcome::EnvironmentError) {
        Some(error) => Err(RunError::Broken {
            error: format!("the reviewer cannot run: {error}"),
            output: Some(trial.output.path().into()),
        }),
        None => Ok(verdicts),
    }
}

/// Holds `conversation` until a reviewer has had a fair chance: through its provider's errors, and one crash.
fn hear(trial: &mut Trial<'_>, conversation: Conversation<'_>) -> Result<WorkerReport> {
    let (context, link, workers) = (trial.context, trial.link, &trial.context.options.workers);
    // A worker that reviews has the same fallbacks.
    let reviewers =
        if *conversation.worker == workers[0] { workers } else { slice::from_ref(conversation.worker) };
    link.enter_phase(Time::now(), REVIEW_PHASE);
    trial.output.heading(Command::Review.name());
    let quiet = Link { is_in_attempt: false, ..link.clone() };
    let (mut errors, mut waited, mut has_crashed) = (0, Duration::ZERO, false);
    'round: loop {
        let mut resets_at = None;
        for (place, worker) in reviewers.iter().enumerate() {
            let conversation = Conversation { worker, ..conversation };
            let report = conversation.hold(context, &quiet, trial.output, &mut |_| Some(false))?;
            link.note([link.event(Review { cost_usd: report.cost_usd, usage: report.usage.clone() })]);
            match report.outcome {
                Outcome::Interrupted => return Err(RunError::Interrupted),
                Outcome::ProviderError if place == 0 => resets_at = report.resets_at,
                Outcome::ProviderError | Outcome::EnvironmentError | Outcome::Failed if place > 0 => {}
                Outcome::Failed if report.statements.is_empty() && !has_crashed => {
                    has_crashed = true;
                    continue 'round;
                }
                _ => return Ok(report),
            }
        }
        errors += 1;
        let wait = context.options.limits.wait_after(errors, resets_at.map(|end| end.since(Time::now())));
        waited += wait;
        context.wait_for_provider(link, wait, waited)?;
    }
}

/// Takes `site` back to what it held before the review. What that overwrites goes under a ref.
fn drop_edits(site: &Site, snapshot: &Snapshot, mark: &Mark) -> Result<()> {
    let edited = site.snapshot()?;
    site.keep_snapshot(&edited)?;
    let tree = &mut site.lock().tree;
    tree.switch(&edited, snapshot)?;
    Ok(if site.is_checkout { tree.go_back(mark, false) } else { Ok(()) }?)
}

/// Gives the queue the tasks and ticks that it had `before`. What was added stays, since a person may have written it.
fn drop_ticks(backlog: &mut Backlog, before: &Queue) -> Result<()> {
    if !backlog.has_boxes() {
        return Ok(());
    }
    let mut undo = || {
        backlog.queue.put_back(before)?;
        backlog.queue.leave_out_again(before)?;
        let Edits { ticked, unticked, .. } = backlog.queue.reread(Editor::Worker)?;
        let ticks = ticked.into_iter().map(|it| (it, false)).chain(unticked.into_iter().map(|it| (it, true)));
        backlog.queue.set_ticks(&Vec::from_iter(ticks))
    };
    undo().map_err(|cause| backlog.error(cause))
}
