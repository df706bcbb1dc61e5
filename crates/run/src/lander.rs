//! The one thread that runs checks and changes the checkout.

use std::iter;
use std::sync::mpsc::Receiver;

use unstall_events::{Diff, Event, Occasion, Outcome, Record, Switch};

use crate::checks::{Checks, Scope};
use crate::context::Context;
use crate::error::{Result, RunError};
use crate::landing::{Landing, Sorted};
use crate::link::Link;
use crate::output::Output;
use crate::pieces::Submission;
use crate::site::change;
use crate::takeover::give_way;
use crate::trial::{Trees, Trial};
use crate::verdicts::{Verdicts, stop};

/// What the lander is asked to do.
pub enum Request {
    /// To judge a job's work.
    Land(Box<Submission>),
    /// To check the tree as it is, for a job that is in no attempt.
    Check { job: usize, link: Link, tree: TreeCheck },
}

/// Which tree is checked, with the records that it is checked for.
pub enum TreeCheck {
    /// The first. None of the queue is finished, if the flag is set.
    Start(Vec<Record>, bool),
    /// One before any work on these records.
    Untried(Vec<Record>),
    /// The last, with each record's landed change.
    End(Vec<(Record, Option<Diff>)>),
}

/// The events of some jobs, which are idle again, and why the run must end, if it must.
pub struct Answer {
    pub jobs: Vec<usize>,
    pub events: Vec<Event>,
    /// The records that a worker in the checkout has not claimed, and logged no progress for.
    pub unclaimed: Vec<Record>,
    pub error: Option<RunError>,
}

struct Lander<'a> {
    context: &'a Context<'a>,
    checks: Checks,
    /// Without snapshots, this stands for the tree.
    landings: u64,
}

/// Answers requests until there are no more. Work that has waited for a landing is checked together in the next.
pub fn serve(context: &Context<'_>, requests: &Receiver<Request>, answer: impl Fn(Answer)) {
    let mut lander = Lander { context, checks: Checks::new(context), landings: 0 };
    while let Ok(first) = requests.recv() {
        let mut submissions = Vec::new();
        for request in iter::once(first).chain(requests.try_iter()) {
            match request {
                Request::Land(submission) => submissions.push(*submission),
                Request::Check { job, link, tree } => {
                    let mut output = context.output(context.folder.output_file());
                    let (events, error) = lander
                        .check(job, &link, tree, &mut output)
                        .map_or_else(|error| (Vec::new(), Some(error)), |events| (events, None));
                    context.finish(output);
                    answer(Answer { jobs: vec![job], events, unclaimed: Vec::new(), error });
                }
            }
        }
        if !submissions.is_empty() {
            answer(lander.land(submissions));
        }
    }
}

impl<'a> Lander<'a> {
    /// Opens a trial in `job`'s tree, whose base is the checkout without the open work that is `logged` there.
    fn trial<'t>(
        &'t mut self,
        job: usize,
        link: &'t Link,
        output: &'t mut Output,
        logged: Option<&Switch>,
    ) -> Result<Trial<'t>>
    where
        'a: 't,
    {
        let context = self.context;
        context.wait_for_user(link)?;
        let mut trees = None;
        if let Some((site, sites)) = context.site(job, link, output)?.zip(context.sites.as_ref()) {
            let now = sites.checkout.snapshot()?;
            let base = match logged {
                Some(logged) => sites.checkout.base(logged, &now)?.0,
                None => now.clone(),
            };
            if !site.is_checkout && base != now {
                sites.checkout.switch(link, &base, &change(&now, &base))?;
            }
            trees = Some(Trees { site, base, shown: if site.is_checkout { now } else { site.snapshot()? } });
        }
        let unnamed = self.landings.to_string();
        Ok(Trial {
            context,
            checks: &mut self.checks,
            link,
            output,
            job,
            trees,
            unnamed,
            changes: Vec::new(),
            lacking: String::new(),
            outdates_builds: false,
        })
    }

    fn land(&mut self, mut submissions: Vec<Submission>) -> Answer {
        let context = self.context;
        self.landings += 1;
        if submissions.iter().any(|it| it.attempt.is_some()) {
            // A worker may have changed what no snapshot holds, such as the libraries that are installed.
            self.checks.forget();
        }
        let mut outputs: Vec<_> =
            submissions.iter_mut().filter_map(|it| it.attempt.as_mut()?.output.take()).collect();
        if outputs.is_empty() {
            outputs.push(context.output(context.folder.output_file()));
        }
        let known = &submissions[0].known;
        let is_open = |it: &&Record| !context.options.uses_worktrees() && !known.advanced.contains(it);
        let unclaimed = known.unclaimed().filter(is_open).cloned().collect();
        let mut answer = Answer {
            jobs: submissions.iter().map(|it| it.job).collect(),
            events: Vec::new(),
            unclaimed,
            error: None,
        };
        match self.judge(&submissions, &mut outputs[0]) {
            Ok(events) => answer.events = events,
            Err(error) => {
                // The claims stay open for the next run, and no record is charged.
                for Submission { link, attempt, .. } in
                    submissions.iter_mut().filter(|it| it.link.is_in_attempt)
                {
                    let report = &mut attempt.as_mut().expect("it is in an attempt").report;
                    (report.outcome, report.fault) = (Outcome::Interrupted, None);
                    if let RunError::Broken { error, .. } = &error {
                        report.blame_environment(error.clone());
                    }
                    answer.events.extend(stop(link, report, Vec::new(), Vec::new(), outputs[0].path()));
                }
                answer.error = Some(error);
            }
        }
        outputs.into_iter().for_each(|output| context.finish(output));
        answer
    }

    fn judge(&mut self, submissions: &[Submission], output: &mut Output) -> Result<Vec<Event>> {
        let (context, first, path) = (self.context, &submissions[0], output.path().to_owned());
        let mut trial = self.trial(first.job, &first.link, output, first.known.open.checkout.as_ref())?;
        let mut pieces = Vec::new();
        for (owner, submission) in submissions.iter().enumerate() {
            pieces.extend(submission.pieces(
                context,
                owner,
                trial.trees.as_ref().map(|trees| &trees.site.repo),
            )?);
        }
        give_way(&mut trial, submissions, &mut pieces)?;
        let changes = pieces
            .iter()
            .flat_map(|piece| piece.records.iter().cloned().zip(iter::repeat(piece.change.clone())));
        trial.changes = changes.filter_map(|(record, change)| Some((record, change?))).collect();
        let submitted = trial.trees.as_ref().map(|trees| trees.shown.clone());

        let landing =
            Landing { trial: &mut trial, submissions, pieces, reviews: None, sorted: Sorted::default() };
        let sorted = match landing.judge() {
            Ok(sorted) => sorted,
            Err(error) => {
                // The log says what the checkout holds, so the next run can go on even if this fails too.
                let _ = submitted.filter(|_| !context.options.commit).map(|tree| trial.show(&tree));
                return Err(error);
            }
        };
        sorted.parked.iter().filter_map(|it| it.piece.edits()).try_for_each(|it| trial.uninstall(it))?;
        let mut events = Vec::new();
        for (owner, submission) in submissions.iter().enumerate() {
            events.extend(
                Verdicts {
                    context,
                    submission,
                    owner,
                    sorted: &sorted,
                    trees: trial.trees.as_ref(),
                    output: &path,
                }
                .events()?,
            );
        }
        let fault = sorted.red.as_ref().map(|(fault, _)| fault);
        let is_news = fault.is_some()
            || first.known.was_red
            || trial.checks.is_flaky
            || !sorted.landed.is_empty() && trial.checks.scope == Scope::Shared;
        if is_news && (context.options.check.is_some() || context.options.build.is_some()) {
            let occasion = if submissions.iter().any(|it| it.attempt.is_some()) {
                Occasion::Attempt
            } else {
                Occasion::Start
            };
            events.insert(0, trial.verdict(occasion, Some(fault)));
            if fault.is_some() && sorted.has_passed {
                // The worker had mended it, with a change that was then rejected.
                events.insert(0, trial.verdict(occasion, Some(None)));
            }
        }
        trial.close()?;
        Ok(events)
    }

    fn check(&mut self, job: usize, link: &Link, tree: TreeCheck, output: &mut Output) -> Result<Vec<Event>> {
        let mut trial = self.trial(job, link, output, None)?;
        if let Some(base) = trial.trees.as_ref().map(|trees| trees.base.clone()) {
            trial.show(&base)?;
        }
        let events = match tree {
            TreeCheck::Start(batch, is_untouched) => {
                let events = trial.before_work(&batch, is_untouched)?;
                trial.leave_out_by_products(&batch[0])?;
                events
            }
            TreeCheck::Untried(records) => trial.skip_passing(records)?,
            TreeCheck::End(landed) => trial.at_end(&landed)?,
        };
        trial.close()?;
        Ok(events)
    }
}
