//! One attempt's task: runs the worker, and follows its claims.

use std::path::PathBuf;

use unstall_agents::Statement;
use unstall_events::{self as events, Commits, Note, Outcome, Price, Purpose, Record};
use unstall_projector::OpenWork;
use unstall_resizer::Work;
use unstall_tree::Change;

use crate::claims::Claims;
use crate::context::Context;
use crate::error::Result;
use crate::failure::Command;
use crate::folder::batch_file;
use crate::link::Link;
use crate::output::Output;
use crate::prompt::{Briefing, batch_json};
use crate::queue_file::QueueFile;
use crate::snapshots::{Snapshots, Traces};
use crate::worker::{Conversation, WorkerReport, clipped};

/// All that an attempt is given.
pub struct Attempt {
    pub job: usize,
    pub link: Link,
    pub work: Work,
    pub briefing: Briefing,
    /// What earlier attempts of this job left unjudged.
    pub open: OpenWork,
    /// Tonight's changes, which the worker must not undo.
    pub landed: Vec<Change>,
    pub prices: Vec<Price>,
    pub output: PathBuf,
}

/// What came of an attempt's worker.
pub struct Attempted {
    pub work: Work,
    pub report: WorkerReport,
    /// The lander takes this, to add the output of the checks.
    pub output: Option<Output>,
    /// There are none outside git.
    pub traces: Option<Traces>,
    /// It was given back only a part of its parked change, and added nothing to that.
    pub has_left_gaps: bool,
    pub has_claimed: bool,
    /// The records that it removed from the queue, or cut a step from.
    pub put_back: Vec<Record>,
    /// It went on with the work of an attempt that was not judged.
    pub goes_on: bool,
}

impl Attempted {
    /// Says whether the worker edited a file. Outside git that is unknown.
    pub fn has_edited(&self) -> Option<bool> {
        self.traces.as_ref().map(|traces| traces.has_edits)
    }
}

impl Attempt {
    pub fn make(self, context: &Context<'_>) -> Result<Attempted> {
        let (options, link, batch) = (context.options, &self.link, &self.work.decision.selected);
        let mut output = context.output(self.output.clone());
        context.wait_for_user(link)?;
        let site = context.site(self.job, link, &mut output)?;
        let mut snapshots = site
            .map(|site| Snapshots::begin(context, site, link, &self.work, &self.open, &self.landed))
            .transpose()?;
        let directory = site.map_or(&options.directory, |site| &site.directory);
        let claimed = Vec::from_iter(self.open.claims().cloned());
        let file = QueueFile::open(context, site, self.job, &claimed)?;
        let mut claims = Claims::begin(context, link, batch, file, claimed);
        let open_claims = claims.claimed.len();

        let is_rework = self.work.purpose == Purpose::Rework;
        let restored = snapshots.as_ref().map(|it| it.restored(is_rework)).unwrap_or_default();
        let (prompt, json) = {
            let backlog = context.backlog();
            let prompt = self.briefing.prompt(
                options,
                &context.protected,
                &backlog,
                &self.work,
                claims.file(directory).as_deref(),
                &restored,
            );
            (prompt, batch_json(&backlog.queue, Some(&self.work.decision), batch))
        };
        let conversation = Conversation {
            worker: &options.workers[usize::from(self.work.fallback)],
            prompt: &prompt,
            directory,
            batch_file: &context.folder.write_batch(&batch_file(self.job), &json)?,
            resume: self.work.resume.as_ref(),
            allowance: self.work.allowance,
            prices: &self.prices,
        };
        let mut trouble = None;
        output.heading(Command::Worker.name());
        let mut report = conversation.hold(context, link, &mut output, &mut |stated| {
            let followed = claims.poll(stated, snapshots.as_ref()).and_then(|new| {
                if new.is_empty() {
                    snapshots.iter_mut().for_each(Snapshots::watch);
                    return Ok(false);
                }
                cut(link, snapshots.as_mut(), &mut claims, new, false).map(|()| true)
            });
            followed.map_err(|error| trouble = Some(error)).ok()
        })?;
        trouble.map_or(Ok(()), Err)?;

        let mut last = claims.finish(&report.statements, snapshots.as_ref())?;
        last.extend(claims.add(self.unspoken_claims(context, &report)?));
        cut(link, snapshots.as_mut(), &mut claims, last, true)?;
        let notes = report.statements.iter().filter_map(|statement| match statement {
            Statement::Note(text) => Some(link.event(Note { text: clipped(text) })),
            _ => None,
        });
        link.note(claims.description().into_iter().chain(notes));
        let (has_claimed, put_back) = (claims.claimed.len() > open_claims, claims.put_back);
        let traces = snapshots.map(Snapshots::finish).transpose()?;
        if let Some((site, traces)) = site.filter(|site| site.is_checkout).zip(traces.as_ref()) {
            let commits = site.lock().tree.commits_since(&traces.mark)?;
            report.commits = commits.map(|(before, after)| Commits { before, after });
        }
        let is_idle = traces.as_ref().is_some_and(|it| !it.has_edits);
        let goes_on = !is_rework && !self.open.changes.is_empty();
        Ok(Attempted {
            work: self.work,
            report,
            output: Some(output),
            traces,
            has_left_gaps: restored.is_in_tree && restored.conflicts.is_some() && is_idle,
            has_claimed,
            put_back,
            goes_on,
        })
    }

    /// Returns the records that count as claimed without a tick.
    fn unspoken_claims(&self, context: &Context<'_>, report: &WorkerReport) -> Result<Vec<Record>> {
        let (options, batch) = (context.options, &self.work.decision.selected);
        let is_blocked = report.asks().next().is_some();
        // A worker that failed may have got through some of its batch, and the check can tell.
        let has_run = !matches!(report.outcome, Outcome::ProviderError | Outcome::EnvironmentError)
            && !report.lost_conversation;
        if options.trust_exit && report.outcome == Outcome::Done && !is_blocked && report.denial.is_none()
            || !context.has_ticks && options.check.is_some() && has_run
        {
            return Ok(batch.clone());
        }
        context.ask(|projection| {
            let mut logged = Vec::new();
            for record in batch.iter().filter(|_| context.has_ticks) {
                logged.extend(
                    projection
                        .record_named(record)?
                        .filter(|it| it.is_finished && !it.task().owes_tick && !it.was_ticked)
                        .map(|_| record.clone()),
                );
            }
            Ok(logged)
        })
    }
}

/// Logs the claim to `records`, with the change that was made for them.
fn cut(
    link: &Link,
    snapshots: Option<&mut Snapshots<'_>>,
    claims: &mut Claims<'_>,
    records: Vec<Record>,
    is_last: bool,
) -> Result<()> {
    let withdrawn = std::mem::take(&mut claims.withdrawn);
    let change = events::Change { records, withdrawn, ..Default::default() };
    let Some(snapshots) = snapshots else {
        link.note((change != Default::default()).then(|| link.event(change)));
        return Ok(());
    };
    snapshots.cut(change, is_last)
}
