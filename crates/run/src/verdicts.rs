//! Writes what a landing found as one job's events: who is charged, who asks, and how the attempt ends.

use std::path::Path;

use unstall_agents::{Statement, question};
use unstall_diagnose::Diagnosis;
use unstall_events::{
    AsideCause, Change, Details, Event, Judged, Kind, Outcome, Park, ParkCause, Proof, Record, SetAside,
    StopDetails, Switch,
};

use crate::context::Context;
use crate::error::Result;
use crate::failure::{self, Command, Failure, Fault};
use crate::landing::{Parked, Sorted};
use crate::link::Link;
use crate::pieces::Submission;
use crate::site::{change, diff_of};
use crate::test_first::{code_for, is_safety_net, writes_failing_tests, writes_tests};
use crate::trial::Trees;
use crate::worker::{WorkerReport, clipped};

/// Conflicts are no failure of a record, but they must not go on all night.
const FREE_CONFLICTS: u8 = 5;

/// Returns the events that end an attempt. `faults` are those of its checks.
pub fn stop(
    link: &Link,
    report: &WorkerReport,
    faults: Vec<Fault>,
    blamed: Vec<Record>,
    output: &Path,
) -> Vec<Event> {
    let outcome =
        if report.outcome == Outcome::Done && !faults.is_empty() { Outcome::Failed } else { report.outcome };
    let failure = Failure::of(report.fault.iter().cloned().chain(faults).collect(), output);
    let is_outage = outcome == Outcome::ProviderError;
    let error = failure.as_ref().and_then(|failure| failure.diagnosis.error.as_deref()).filter(|_| is_outage);
    let details = StopDetails {
        usage: report.usage.clone(),
        message: error.or(report.message.as_deref()).map(clipped),
        resets_at: report.resets_at,
        lost_conversation: report.lost_conversation,
        finished_queue: false,
        commits: report.commits.clone(),
    };
    // An outage must not push the record's own last failure out of the next prompt.
    let diagnosis = failure.filter(|_| !is_outage).map(|failure| failure.stored());
    let stop =
        link.event(Kind::Stop { outcome: Some(outcome), blamed, diagnosis, cost_usd: report.cost_usd });
    // An interrupted stop does not stretch its attempt.
    let heartbeat = (outcome == Outcome::Interrupted).then(|| link.event(Kind::Heartbeat));
    heartbeat.into_iter().chain([stop.with(Details::Stop(details))]).collect()
}

/// One job's part of a landing.
pub struct Verdicts<'a> {
    pub context: &'a Context<'a>,
    pub submission: &'a Submission,
    /// The place of the submission.
    pub owner: usize,
    pub sorted: &'a Sorted,
    pub trees: Option<&'a Trees<'a>>,
    pub output: &'a Path,
}

impl Verdicts<'_> {
    /// Returns the events. Every parked change is under a ref by then.
    pub fn events(&self) -> Result<Vec<Event>> {
        let Submission { link, attempt, known, .. } = self.submission;
        let landed = self.sorted.landed.iter().enumerate().filter(|(_, (owner, _))| *owner == self.owner);
        let parked: Vec<_> =
            self.sorted.parked.iter().filter(|parked| parked.piece.owner == self.owner).collect();
        let failed =
            parked.iter().filter(|parked| parked.piece.is_claimed).flat_map(|parked| &parked.piece.records);
        let unfinished: Vec<_> = known.unclaimed().chain(failed).cloned().collect();
        let asks = self.asks(&unfinished);
        let is_asked = |record: &Record| asks.iter().any(|aside| aside.records.contains(record));
        let is_red = self.sorted.red.is_some();
        // Where changes are judged one by one, so are records. Elsewhere the attempt as a whole counts against them.
        let trees = self.trees.filter(|_| self.context.has_ticks);
        let may_charge = trees.is_some() && self.submission.is_fair();

        let mut faults: Vec<_> = parked
            .iter()
            .filter(|it| it.cause != ParkCause::Conflict)
            .filter_map(|it| it.fault.clone())
            .collect();
        let mut parks = Vec::new();
        for parked in &parked {
            let (records, cause) = (parked.piece.records.clone(), parked.cause);
            let is_own_fault = match (&records[..], cause) {
                (_, ParkCause::Unclaimed) => false,
                ([record], ParkCause::Conflict | ParkCause::Follows) => {
                    known.tries.get(record).is_some_and(|it| it.conflicts >= FREE_CONFLICTS)
                }
                (records, _) => records.len() == 1 && !parked.piece.is_reworked,
            };
            let made =
                parked.piece.change.clone().or_else(|| trees.map(|trees| change(&trees.base, &trees.base)));
            if let Some((trees, made)) = self.trees.zip(made.as_ref().filter(|made| !made.is_empty())) {
                let backlog = self.context.backlog();
                trees.site.keep(
                    "parked",
                    made,
                    &records.iter().map(|it| backlog.title(it)).collect::<Vec<_>>().join("; "),
                )?;
            }
            let charged = may_charge
                && is_own_fault
                && !records.iter().any(|it| is_asked(it) || self.is_brought_along(it));
            let diagnosis = parked.fault.as_ref().and_then(|fault| fault.stored(self.output));
            let suspects = self.suspects(parked);
            parks.push(Park {
                records,
                diff: made.as_ref().map(diff_of),
                cause,
                charged,
                awaits_code: self.awaits_code(parked)?,
                may_follow: parked.may_follow,
                suspects,
                diagnosis,
            });
        }
        let omission = self.omission().filter(|(record, _)| !is_asked(record));
        if let Some(trees) = trees.filter(|_| !is_red) {
            let nothing = Some(diff_of(&change(&trees.base, &trees.base)));
            // A record that asks is parked too, so that its conversation goes on with the answer.
            let asked = asks.iter().flat_map(|aside| &aside.records).map(|record| (record, None));
            for (record, fault) in asked.chain(omission.iter().map(|(record, fault)| (record, Some(fault)))) {
                if !parks.iter().any(|park| park.records.contains(record)) {
                    parks.push(Park {
                        diff: nothing.clone(),
                        ..Park::of(vec![record.clone()], ParkCause::Unclaimed)
                    });
                }
                let park = parks
                    .iter_mut()
                    .find(|park| park.records.contains(record) && park.cause == ParkCause::Unclaimed);
                if let Some((park, fault)) = park.zip(fault) {
                    (park.charged, park.diagnosis) = (may_charge, fault.stored(self.output));
                }
            }
        }
        let has_own_fault = attempt.as_ref().is_some_and(|attempt| attempt.report.fault.is_some());
        faults.extend(omission.filter(|_| !has_own_fault && !is_red).map(|(_, fault)| fault));

        // A landing ends the suspicion that a park before it raises.
        let mut events: Vec<_> = parks.into_iter().map(|park| link.event(park)).collect();
        events.extend(
            landed
                .filter(|(place, _)| *place >= self.sorted.logged)
                .map(|(_, (_, land))| link.event(land.clone())),
        );
        events.extend(asks.into_iter().map(|aside| link.event(aside)));
        events.push(link.event(Judged { waiting: false }));
        events.extend(self.waiting());
        if let Some(attempt) = attempt.as_ref().filter(|_| link.is_in_attempt) {
            let blamed = if trees.is_some() || is_red {
                Vec::new()
            } else {
                blamed(&attempt.report, &faults, &unfinished)
            };
            events.extend(stop(link, &attempt.report, faults, blamed, self.output));
        }
        Ok(events)
    }

    /// Says whether `record` is a test that waits for its code, and was in the tree only for other tasks' sake.
    fn is_brought_along(&self, record: &Record) -> bool {
        let known = &self.submission.known;
        !known.batch.contains(record) && known.tries.get(record).is_some_and(|tries| tries.awaits_code)
    }

    /// Says whether a task has written tests whose code is still to come, and no worker has been asked to mend them.
    fn awaits_code(&self, Parked { piece, cause, .. }: &Parked) -> Result<bool> {
        let ([record], Some(trees), Some(change)) = (&piece.records[..], self.trees, piece.edits()) else {
            return Ok(false);
        };
        let is_first = self.is_brought_along(record)
            || !piece.is_reworked
                && self.submission.known.tries.get(record).is_some_and(|it| it.charges == 0);
        let backlog = self.context.backlog();
        let title = backlog.title(record);
        if !(is_first && writes_tests(title) && matches!(cause, ParkCause::Broke | ParkCause::Follows)) {
            return Ok(false);
        }
        // Failing tests often stand in the source file, or come with a stub.
        Ok(writes_failing_tests(title)
            || code_for(&backlog, record).any(|code| self.sorted.leaves_pending(code))
                && !is_safety_net(&backlog, record)
                && trees.site.repo.has_only_tests(change)?)
    }

    /// Returns the few of a shared change's records that its failure is about.
    fn suspects(&self, Parked { piece, fault, suspects, .. }: &Parked) -> Vec<Record> {
        let Some(fault) = fault.as_ref().filter(|_| piece.records.len() > 1) else { return Vec::new() };
        if !suspects.is_empty() {
            return suspects.clone();
        }
        let topics = self.submission.topics(self.context);
        let named = topics.named_in(&fault.diagnosis.to_string());
        // Output that names most of them lists passing tests too.
        let is_telling = named.len() <= piece.records.len().div_ceil(2);
        piece.records.iter().filter(|record| is_telling && named.contains(record)).cloned().collect()
    }

    /// Returns the events that open again what waits for the check.
    fn waiting(&self) -> Vec<Event> {
        let (link, Some((_, pieces))) = (&self.submission.link, &self.sorted.red) else { return Vec::new() };
        let mut events = Vec::new();
        for piece in pieces.iter().filter(|piece| piece.owner == self.owner) {
            let (before, after) =
                piece.change.as_ref().map(|it| (it.before.to_string(), it.after.to_string())).unzip();
            let records = if piece.is_claimed { piece.records.clone() } else { Vec::new() };
            events.push(link.event(Change {
                records,
                before,
                after,
                put_back: piece.put_back.clone(),
                is_reworked: piece.is_reworked,
                ..Change::default()
            }));
        }
        if let Some(Trees { base, shown, .. }) =
            self.trees.filter(|trees| trees.site.is_checkout && !events.is_empty())
        {
            events.push(link.event(Switch {
                base: base.to_string(),
                from: shown.to_string(),
                to: shown.to_string(),
            }));
        }
        events.extend((!events.is_empty()).then(|| link.event(Judged { waiting: true })));
        events
    }

    /// Sets aside what the worker says that only a person can help with.
    fn asks(&self, unfinished: &[Record]) -> Vec<SetAside> {
        let Some(attempt) = self.submission.attempt.as_ref().filter(|_| self.submission.is_fair()) else {
            return Vec::new();
        };
        let mut said: Vec<_> = attempt
            .report
            .statements
            .iter()
            .filter_map(|it| if let Statement::Blocked(words) = it { Some(words.as_str()) } else { None })
            .collect();
        let has_landed =
            self.sorted.landed.iter().any(|(owner, land)| *owner == self.owner && !land.records.is_empty());
        if said.is_empty() && !has_landed && attempt.has_edited != Some(true) {
            said.extend(attempt.report.message.as_deref().and_then(question));
        }
        let (backlog, mut asks) = (self.context.backlog(), Vec::<SetAside>::new());
        for words in said {
            let diagnosis = Diagnosis { error: Some(words.to_lowercase()), ..Diagnosis::default() };
            let names = |record: &&Record| {
                !diagnosis.blamed([record.to_lowercase(), backlog.title(record).to_lowercase()]).is_empty()
            };
            let record =
                unfinished.iter().filter(names).max_by_key(|record| record.len()).or(unfinished.first());
            if let Some(record) =
                record.filter(|record| asks.iter().all(|aside| aside.records[0] != **record))
            {
                asks.push(SetAside {
                    records: vec![record.clone()],
                    cause: AsideCause::Asks,
                    reason: Some(clipped(words)),
                });
            }
        }
        asks
    }

    /// Returns the unclaimed record that the worker failed at or passed over, with what is known of why.
    fn omission(&self) -> Option<(Record, Fault)> {
        let (known, attempt) = (&self.submission.known, self.submission.attempt.as_ref()?);
        let (report, unclaimed) = (&attempt.report, known.unclaimed().cloned().collect::<Vec<_>>());
        let first =
            unclaimed.first().filter(|first| !known.advanced.contains(first) && self.submission.is_fair())?;
        let is_overtaken = known
            .batch
            .iter()
            .skip_while(|record| *record != first)
            .any(|record| !unclaimed.contains(record));
        // A claim outside the batch that does not land is no excuse, or a worker could make it all night.
        let has_landed =
            self.sorted.landed.iter().any(|(owner, land)| *owner == self.owner && land.proof == Proof::Done);
        let has_claimed = has_landed || unclaimed.len() < known.batch.len();
        let is_blocked = report.statements.iter().any(|statement| matches!(statement, Statement::Blocked(_)));
        // A worker that stops after some tasks, or runs out of time or context, has not failed at the next.
        let has_failed = matches!(report.outcome, Outcome::Failed | Outcome::Idle);
        // Other work may have filled a resumed conversation.
        let had_no_room = report.outcome == Outcome::BudgetExceeded && attempt.work.resume.is_some();
        if is_blocked
            || had_no_room
            || report.denial.is_some() && !attempt.has_claimed
            || has_claimed && !has_failed && !is_overtaken
        {
            return None;
        }
        let fault = report.fault.clone().unwrap_or_else(|| {
            let silence = if has_claimed {
                "the worker passed over this task"
            } else {
                "the worker ended without marking any task as done"
            };
            let error = report.message.as_deref().map_or(silence.into(), clipped);
            let mut fault = Fault::stated(Command::Worker, error, report.findings.as_ref());
            // A plain worker's last line may say why. It may also only name its task, so it is in no fingerprint.
            let Diagnosis { error, stdout, .. } = &mut fault.diagnosis;
            if let Some(line) = stdout.trim().lines().last().filter(|_| report.message.is_none()) {
                *error = Some(format!("{silence}: \"{}\"", clipped(line)));
            }
            fault
        });
        let named = failure::named(report.fault.as_slice(), &unclaimed);
        Some((if let [record] = &named[..] { record.clone() } else { first.clone() }, fault))
    }
}

/// Returns the records that an attempt's failures name, or else those that failed on their own account.
fn blamed(report: &WorkerReport, faults: &[Fault], unfinished: &[Record]) -> Vec<Record> {
    let named = failure::named(&report.fault.iter().chain(faults).cloned().collect::<Vec<_>>(), unfinished);
    // A worker that exits with 0 has had all the time that it wanted.
    if named.is_empty() && report.outcome == Outcome::Done {
        return faults.iter().filter_map(|fault| fault.step.record().cloned()).collect();
    }
    named
}
