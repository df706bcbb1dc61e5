//! Has one new conversation read a landing's green changes beside their tasks.

use std::collections::HashMap;
use std::time::Duration;

use minijinja::context;
use unstall_agents::Statement;
use unstall_events::{Ending, Halt, Kind, Outcome, Record, Review, Time, Wait};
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
    let mut halt = None;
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
        halt = wait_for_provider(context, trial.link, wait, waited)?;
        if halt.is_some() {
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
    if let Some(halt) = halt {
        return Err(RunError::Ended(halt.into()));
    }
    if report.outcome == Outcome::Interrupted {
        return Err(RunError::Interrupted);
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
    let verdicts: Verdicts = report.statements.iter().filter_map(verdict).collect();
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

/// Waits, unless a person stops the run or the review's waits in `all` reach a cap. Then it returns that ending.
fn wait_for_provider(
    context: &Context<'_>,
    link: &Link,
    wait: Duration,
    all: Duration,
) -> Result<Option<Halt>> {
    let ending = || {
        context.ask(|projection| {
            let Some(lead) = projection.worker_named(&context.options.worker)? else { return Ok(None) };
            let is_stopped = lead.night.as_ref().is_some_and(|night| night.is_told_to_stop);
            let cap = context.options.limits.reached(&lead.spent.going_on(), all);
            let capped = cap.map(|cap| Halt { cap: Some(cap), ..Ending::Cap.into() });
            Ok(is_stopped.then(|| Ending::Stopped.into()).or(capped))
        })
    };
    let (until, reason) = (Time::now() + wait, Some("the reviewer's provider failed".into()));
    let mut halt = ending()?;
    let is_logged = link.is_in_attempt && halt.is_none();
    link.note(is_logged.then(|| link.event(Kind::ProviderWait { wait: Wait::For(wait), reason })));
    while halt.is_none() && Time::now() < until {
        if context.shell.interrupt.is_raised() {
            return Err(RunError::Interrupted);
        }
        std::thread::sleep(POLL);
        halt = ending()?;
    }
    Ok(halt)
}
