//! Writes what a landing found as one job's events: who is charged, who asks, and how the attempt ends.

mod needs;
mod parks;
mod unclaimed;

use std::path::Path;

use unstall_events::{Change, Details, Event, Judged, Kind, Outcome, ParkCause, Record, StopDetails};

use self::needs::Need;
use crate::context::Context;
use crate::error::Result;
use crate::failure::{self, Failure, Fault};
use crate::landing::Sorted;
use crate::link::Link;
use crate::pieces::Submission;
use crate::site::switch_of;
use crate::trial::Trees;
use crate::worker::{WorkerReport, clipped};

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
        let (Submission { link, attempt, known, .. }, is_red) = (self.submission, self.sorted.red.is_some());
        let parked =
            Vec::from_iter(self.sorted.parked.iter().filter(|parked| parked.piece.owner == self.owner));
        let failed =
            parked.iter().filter(|parked| parked.piece.is_claimed).flat_map(|parked| &parked.piece.records);
        let unfinished: Vec<_> = known.unclaimed().chain(failed).cloned().collect();
        let asks = self.asks(&unfinished);
        let asked: Vec<_> = asks.iter().flat_map(|aside| aside.records.clone()).collect();
        let mut needs = self.needs();
        needs.retain(|need| !asked.contains(&need.record) && !is_red);
        let omission = self.omission(&needs).filter(|(record, _)| !asked.contains(record) && !is_red);

        let mut parks = parked.iter().map(|it| self.park(it, &asked)).collect::<Result<Vec<_>>>()?;
        if self.judges_records() && !is_red {
            // A record that asks is parked too, so that its conversation goes on with the answer.
            for record in &asked {
                self.park_unclaimed(&mut parks, record);
            }
            if let Some((record, fault)) = &omission
                && let Some(park) = self.park_unclaimed(&mut parks, record)
            {
                (park.charged, park.diagnosis) = (self.may_charge(), fault.stored(self.output));
            }
            for Need { record, needed, fault } in needs {
                let Some(park) = self.park_unclaimed(&mut parks, &record) else { continue };
                // A worker could say so all night.
                park.charged = known.waited.contains(&record);
                (park.needs, park.diagnosis) = (Some(needed), fault.stored(self.output));
            }
        }
        // A landing ends the suspicion that a park before it raises.
        let mut events: Vec<_> = parks.into_iter().map(|park| link.event(park)).collect();
        let landed =
            self.sorted.landed[self.sorted.logged..].iter().filter(|(owner, _)| *owner == self.owner);
        events.extend(landed.map(|(_, land)| link.event(land.clone())));
        events.extend(asks.into_iter().map(|aside| link.event(aside)));
        events.push(link.event(Judged { waiting: false }));
        events.extend(self.waiting());

        if let Some(report) = attempt.as_ref().filter(|_| link.is_in_attempt).map(|attempt| &attempt.report) {
            let failures =
                parked.iter().filter(|it| it.cause != ParkCause::Conflict).filter_map(|it| it.fault.clone());
            let faults =
                Vec::from_iter(failures.chain(omission.filter(|_| report.fault.is_none()).map(|it| it.1)));
            let is_blaming = !self.judges_records() && !is_red;
            let blamed = if is_blaming { blamed(report, &faults, &unfinished) } else { Vec::new() };
            events.extend(stop(link, report, faults, blamed, self.output));
        }
        Ok(events)
    }

    /// Where changes are judged one by one, so are records. Elsewhere the attempt as a whole counts against them.
    fn judges_records(&self) -> bool {
        self.trees.is_some() && self.context.has_ticks
    }

    fn may_charge(&self) -> bool {
        self.judges_records() && self.submission.is_fair()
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
                doubt: piece.doubt.clone(),
                is_reworked: piece.is_reworked,
                ..Change::default()
            }));
        }
        if let Some(Trees { base, shown, .. }) =
            self.trees.filter(|trees| trees.site.is_checkout && !events.is_empty())
        {
            events.push(link.event(switch_of(base, shown, shown)));
        }
        events.extend((!events.is_empty()).then(|| link.event(Judged { waiting: true })));
        events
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
