//! Where a queue stands, and how its last run ended.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use unstall_events::{AsideCause, Cap, Ending, Halt, Record, Start, Time, Worker, serialize_seconds};
use unstall_projector::{Headline, Night, Projection, Stale, Version};
use unstall_queue::{LeftOut, Queue, QueueError};
use unstall_resizer::{QueueEntry, Rules, Survey};

use crate::failure::{Command, Failure};

/// Where a queue stands, and how its last run ended.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    /// There is none while the run is going, or if it was killed.
    pub ending: Option<Ending>,
    /// The cap that it reached.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cap: Option<Cap>,
    /// What is broken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The file with the output that shows it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// That of `unstall run`.
    pub exit_code: Option<u8>,
    /// The run's name.
    pub worker: Worker,
    /// How many records are finished.
    pub finished: usize,
    /// How many there are, but for those that are left out.
    pub total: usize,
    /// Those that have failed too often.
    pub stuck: Vec<Unfinished>,
    /// Those that need an answer.
    pub asks: Vec<Unfinished>,
    /// Those that are claimed and green, with nothing to show that they were done.
    pub to_confirm: Vec<Unfinished>,
    /// Those that a person has skipped.
    pub skipped: Vec<Unfinished>,
    /// Those that are claimed, and have yet to be checked or confirmed.
    pub claimed: Vec<Unfinished>,
    /// Those whose last work did not land, and that get another try.
    pub parked: Vec<Unfinished>,
    /// Those that wait for an unfinished one.
    pub blocked: Vec<Unfinished>,
    /// What the queue holds that is not to be worked on.
    pub left_out: Vec<LeftOut>,
    /// Records that a person took out of the queue unfinished.
    pub vanished: Vec<Record>,
    /// The last verdict on the whole tree. A pass does not count while the checkout has work that is unchecked.
    pub check_passes: Option<bool>,
    /// Why that failed, or why the checkout fails though a worktree passes.
    pub check_error: Option<String>,
    /// The check has failed and then passed on one tree.
    pub is_flaky: bool,
    /// The run had no check, build or reviewer.
    pub is_unchecked: bool,
    /// The error of each fallback that the run had to do without.
    pub broken_fallbacks: Vec<String>,
    /// How the agent is paid for, if its stream has told.
    pub billing: Option<String>,
    /// This and the rest are what counts against the caps.
    pub attempts: u64,
    /// In US dollars.
    pub cost_usd: Option<f64>,
    /// Some of the cost is an estimate.
    pub cost_is_estimate: bool,
    /// Input and output together.
    pub tokens: u64,
    /// Time in attempts and waits.
    #[serde(rename = "durationSeconds", serialize_with = "serialize_seconds")]
    pub duration: Duration,
    /// The provider's waits.
    #[serde(rename = "providerWaitSeconds", serialize_with = "serialize_seconds")]
    pub waited: Duration,
}

/// A record that is not finished.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Unfinished {
    /// Its ID.
    pub record: Record,
    /// Its title.
    pub title: String,
    /// Its last error, the worker's question, or why it is in doubt.
    pub error: Option<String>,
    /// Where that error arose.
    pub location: Option<String>,
    /// The file that holds the output of its last attempt.
    pub output: Option<PathBuf>,
    /// How many fair attempts it has had.
    pub tries: u8,
    /// It has a landed or a parked change.
    pub has_change: bool,
    /// The titles of the unfinished records that it is blocked by.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waits_for: Vec<String>,
}

/// Reads the queue of the run that began with `start`. One that came down a pipe cannot be read again.
pub fn queue_of(start: &Start) -> Option<Result<Queue, QueueError>> {
    let path = Path::new(start.file.as_ref()?);
    Some(if start.is_tracker {
        std::fs::read(path)
            .map_err(|error| QueueError::Unreadable(error.into()))
            .and_then(|output| Queue::from_tracker(&output))
    } else {
        Queue::read(path)
    })
}

/// Returns the exit code of a run that ended so.
pub fn exit_code(ending: Ending) -> u8 {
    match ending {
        Ending::Finished => 0,
        Ending::Failed => 1,
        Ending::NeedsPerson => 3,
        Ending::BrokenEnvironment => 4,
        Ending::Cap | Ending::Stopped => 5,
        Ending::Interrupted => 130,
    }
}

impl Unfinished {
    /// Returns what the log and `queue` say of `record`.
    pub fn of(projection: &Projection, queue: &Queue, record: &Record) -> Result<Self, Stale> {
        let title = queue.title(record).into();
        let mut unfinished = Self {
            record: record.clone(),
            title,
            error: None,
            location: None,
            output: None,
            tries: 0,
            has_change: false,
            waits_for: Vec::new(),
        };
        let Some(id) = projection.find(record)? else { return Ok(unfinished) };
        let (state, last) = (projection.record(id)?, projection.last_failure([id])?);
        let (task, tries) = (state.task(), &state.task().tries);
        let is_own = tries.is_judged || tries.regressions > 0;
        let stored = if is_own { tries.failure.as_ref() } else { last.or(tries.failure.as_ref()) };
        let (failure, headline) =
            (stored.and_then(Failure::read), stored.map(Headline::of).unwrap_or_default());
        let error = failure.as_ref().and_then(|failure| failure.error_of(record)).or(headline.error);
        // A rejected change passes its tests, so the words alone would puzzle.
        let is_rejected = failure.as_ref().is_some_and(|failure| failure.step == Command::Review);
        let error =
            error.map(|words| if is_rejected { format!("the reviewer says: {words}") } else { words });
        unfinished.location = failure
            .and_then(|it| it.diagnosis.location)
            .filter(|_| tries.aside.is_none())
            .map(|it| format!("{}:{}", it.file, it.line));
        unfinished.error = tries.aside.as_ref().map_or(error, |(_, words)| words.clone());
        unfinished.output = headline.output.or(task.outputs.last().cloned()).map(Into::into);
        unfinished.tries =
            if tries.is_judged { tries.charges } else { state.times_tried }.max(tries.regressions);
        Ok(Self { has_change: task.parked.is_some() || task.landed.is_some(), ..unfinished })
    }
}

/// Counts the records that were finished tonight, and that their tracker no longer lists.
fn count_closed(projection: &Projection, entries: &[QueueEntry], night: &Night) -> Result<usize, Stale> {
    let Some(start) = night.start.as_ref().filter(|start| start.is_tracker) else { return Ok(0) };
    let listed: HashSet<_> = entries.iter().map(|entry| &entry.id).collect();
    let ours = Version::new(Some(&start.queue), 0);
    projection.record_ids().try_fold(0, |closed, id| {
        let (record, task) = (projection.record(id)?, projection.record(id)?.task());
        let is_tonight = task.finished_by.max(record.tried_by) > night.begun_by;
        let is_ours = is_tonight && task.version.is_some_and(|version| version.matches(ours));
        Ok(closed + usize::from(record.is_finished && is_ours && !listed.contains(&record.name)))
    })
}

impl Summary {
    /// Returns where `entries` stand, which are those of `queue` as the run under `rules` sees them.
    pub fn of(
        projection: &Projection,
        queue: &Queue,
        entries: &[QueueEntry],
        rules: &Rules,
    ) -> Result<Self, Stale> {
        let survey = Survey::of(projection, entries, rules, Time::now())?;
        let list = |records: &mut dyn Iterator<Item = &Record>| {
            records.map(|record| Unfinished::of(projection, queue, record)).collect::<Result<Vec<_>, _>>()
        };
        let aside = |wanted| {
            list(&mut survey.aside.iter().filter(|(_, cause)| *cause == wanted).map(|(record, _)| record))
        };
        let blocked = |entry: &&QueueEntry| {
            let needs = projection.record_named(&entry.id)?.and_then(|it| it.task().tries.needs.as_ref());
            let needed = entry.depends_on.iter().chain(needs.filter(|it| !entry.depends_on.contains(it)));
            let open = needed.filter_map(|id| queue.get(id)).filter(|it| !it.entry.ticked);
            let waits_for = open.map(|item| item.title.into()).collect();
            Ok(Unfinished { waits_for, ..Unfinished::of(projection, queue, &entry.id)? })
        };
        let lead = projection.worker_named(&rules.worker)?;
        let (night, spent) =
            (lead.and_then(|lead| lead.night.as_deref()), lead.map(|lead| lead.spent).unwrap_or_default());
        let halt: Option<&Halt> = night.and_then(|night| night.halt.as_ref());
        let checks = night.map(|night| night.checks.clone()).unwrap_or_default();
        let closed = night.map_or(Ok(0), |night| count_closed(projection, entries, night))?;
        let open = lead.and_then(|lead| Some(&lead.job.as_ref()?.open));
        let has_open_work = open.is_some_and(|open| open.checkout.is_some() && !open.changes.is_empty());
        let vanished = halt.iter().flat_map(|halt| &halt.vanished);
        let waiting = HashSet::<_>::from_iter(survey.blocked.iter().map(|entry| &entry.id));
        Ok(Self {
            ending: halt.map(|halt| halt.ending),
            cap: halt.and_then(|halt| halt.cap),
            error: halt.and_then(|halt| halt.error.clone()),
            output: halt.and_then(|halt| halt.output.clone()),
            exit_code: halt.map(|halt| exit_code(halt.ending)),
            worker: rules.worker.clone(),
            finished: closed + survey.finished,
            total: closed + survey.finished + survey.pending,
            stuck: list(&mut survey.stuck.iter())?,
            asks: aside(AsideCause::Asks)?,
            to_confirm: aside(AsideCause::ToConfirm)?,
            skipped: aside(AsideCause::Skipped)?,
            claimed: list(&mut survey.claimed.iter().chain(&survey.unconfirmed))?,
            parked: list(&mut survey.parked.iter().filter(|record| !waiting.contains(record)))?,
            blocked: survey.blocked.iter().map(blocked).collect::<Result<_, _>>()?,
            left_out: queue.left_out().into(),
            vanished: vanished.filter(|record| queue.get(record).is_none()).cloned().collect(),
            check_passes: checks.passes.filter(|passes| !(*passes && has_open_work)),
            check_error: checks
                .failure
                .as_ref()
                .or(checks.in_checkout.as_ref())
                .and_then(|failure| Headline::of(failure).error),
            is_flaky: checks.is_flaky,
            is_unchecked: night
                .and_then(|night| night.start.as_ref())
                .is_some_and(|start| start.is_unchecked),
            broken_fallbacks: (night.iter().flat_map(|night| &night.providers))
                .filter(|provider| provider.is_broken)
                .map(|provider| provider.error.clone().unwrap_or_default())
                .collect(),
            billing: night.and_then(|night| night.billing.clone()),
            attempts: spent.attempts,
            cost_usd: spent.cost_usd,
            cost_is_estimate: spent.is_estimate,
            tokens: spent.tokens,
            duration: spent.duration,
            waited: spent.waited,
        })
    }
}
