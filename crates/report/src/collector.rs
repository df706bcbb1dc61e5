//! Listens to the projector's fold, and keeps what a report needs of every attempt.

use std::mem;
use std::time::Duration;

use compact_str::CompactString;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};
use unstall_events::{Details, Event, Kind, NightEvent, Park, ParkCause, Record, Review, Time, Worker};
use unstall_projector::{Attempt, Observer, Projection, RecordId, Stale, WorkerId};
use unstall_resizer::Policy;

use crate::attempt::{AttemptPart, Dollars, ReportedAttempt, sum_known};
use crate::errors::{AttemptError, ErrorTable};
use crate::markers::Markers;
use crate::phases::known_phases;
use crate::titles::TitleHistory;

pub(crate) struct ReportedWorker {
    pub name: Worker,
    id: WorkerId,
    /// The index of its latest attempt.
    latest: Option<usize>,
    /// The end of the waits that it has announced since its last handoff.
    waits_until: Time,
    /// What of those lies after its latest attempt.
    wait_after: Duration,
}

pub(crate) struct Collector {
    pub attempts: Vec<ReportedAttempt>,
    pub workers: Vec<ReportedWorker>,
    pub phases: IndexSet<CompactString, FxBuildHasher>,
    /// Each batch's records, in the order of their first handoff.
    pub batches: IndexMap<Box<[RecordId]>, Box<[Record]>, FxBuildHasher>,
    pub projects: IndexSet<String>,
    pub errors: ErrorTable,
    pub titles: TitleHistory,
    /// Kept only for a page.
    pub markers: Option<Markers>,
    pub policy: Policy,
    /// The number of the event that is being folded, and its worker.
    current: (u64, usize),
    /// For each record, the latest attempt that held it.
    holders: Vec<Option<usize>>,
    /// For each record that waits for its receipt, the attempt that wrote it.
    writers: FxHashMap<Record, usize>,
}

impl Collector {
    pub fn new(markers: Option<Markers>) -> Self {
        Self {
            attempts: Vec::new(),
            workers: Vec::new(),
            phases: known_phases().map(|(name, _)| name.into()).collect(),
            batches: IndexMap::default(),
            projects: IndexSet::new(),
            errors: ErrorTable::default(),
            titles: TitleHistory::default(),
            markers,
            policy: Policy::default(),
            current: (0, 0),
            holders: Vec::new(),
            writers: FxHashMap::default(),
        }
    }

    /// Brings the attempts that have not ended up to date.
    pub fn update_open(&mut self, projection: &Projection) -> Result<(), Stale> {
        for worker in &self.workers {
            if let Some((index, attempt)) = worker.latest.zip(projection.worker(worker.id)?.open_attempt()) {
                self.attempts[index].last_part.attempt = attempt.clone();
            }
        }
        Ok(())
    }

    /// Takes `event` again, now that `projection` holds it.
    pub fn folded(&mut self, projection: &Projection, event: &Event) -> Result<(), Stale> {
        let (number, worker) = self.current;
        match &event.kind {
            Kind::Night(event) => match &**event {
                NightEvent::Describe(describe) => self.titles.add(number, describe),
                NightEvent::Review(review) => self.add_review(worker, review),
                NightEvent::Park(park) => self.add_park(projection, park)?,
                _ => {}
            },
            Kind::Handoff { .. } => {
                let state = projection.worker(self.workers[worker].id)?;
                let night = projection.worker(state.lead.unwrap_or(self.workers[worker].id))?.night.as_ref();
                let folder = night.and_then(|night| Some(night.start.as_ref()?.folder.as_str()));
                if let Some(project) = event.usage().and_then(|usage| usage.project.as_deref()).or(folder) {
                    let known = self.projects.get_index_of(project);
                    let index = known.unwrap_or_else(|| self.projects.insert_full(project.into()).0);
                    self.latest(worker).expect("a handoff begins an attempt").project = Some(index);
                }
            }
            _ => {}
        }
        let Some(markers) = &mut self.markers else { return Ok(()) };
        markers.resizes.add(worker, event, projection, &self.policy)
    }

    fn latest(&mut self, worker: usize) -> Option<&mut ReportedAttempt> {
        self.workers[worker].latest.map(|index| &mut self.attempts[index])
    }

    fn holder(&mut self, record: RecordId) -> Option<&mut ReportedAttempt> {
        self.holders.get(usize::from(record))?.map(|index| &mut self.attempts[index])
    }

    /// A worker with no attempt of its own reviews what it has taken over from the last one.
    fn add_review(&mut self, worker: usize, Review { cost_usd, usage }: &Review) {
        let Some(index) = self.workers[worker].latest.or(self.attempts.len().checked_sub(1)) else { return };
        let (cost, tokens) = &mut **self.attempts[index].reviews.get_or_insert_default();
        *cost = sum_known(*cost, cost_usd.map(|amount| Dollars { amount, is_estimate: usage.is_estimate }));
        *tokens = sum_known(*tokens, usage.tokens);
    }

    /// Files a verdict under the attempt that made the change, which may have ended long before.
    fn add_park(&mut self, projection: &Projection, park: &Park) -> Result<(), Stale> {
        let mut error = park.diagnosis.as_ref().map(|diagnosis| self.errors.add(diagnosis));
        for record in &park.records {
            let Some(attempt) = projection.find(record)?.and_then(|id| self.holder(id)) else { continue };
            attempt
                .errors
                .extend(error.take().map(|id| AttemptError { id, records: park.records[..].into() }));
            if park.cause == ParkCause::Regressed {
                attempt.finished_records = attempt.finished_records.saturating_sub(1);
            }
        }
        Ok(())
    }

    /// Counts what a wait adds after `worker`'s latest attempt, once that has ended.
    fn add_wait_after(&mut self, worker: usize, from: Time, to: Time) {
        let Some(attempt) = self.latest(worker).filter(|it| !it.last_part.attempt.is_open()) else { return };
        let (begun_by, from) = (attempt.begun_by, from.max(attempt.end()));
        self.workers[worker].wait_after += to.since(from);
        if let Some(markers) = self.markers.as_mut().filter(|_| from < to) {
            markers.of_attempt(begun_by).waits_after.push((from, to));
        }
    }

    /// Closes the waits since `worker`'s last attempt, of which none goes on past its next `handoff`.
    fn settle_waits(&mut self, worker: usize, handoff: Time) {
        let ReportedWorker { latest, waits_until, wait_after, .. } = &mut self.workers[worker];
        let unspent = mem::replace(waits_until, Time::MIN).since(handoff);
        let Some(attempt) = latest.map(|index| &mut self.attempts[index]) else { return };
        attempt.waited_after += mem::take(wait_after).saturating_sub(unspent);
        if let Some(markers) = self.markers.as_mut().and_then(|it| it.attempts.get_mut(&attempt.begun_by)) {
            markers.waits_after.retain_mut(|(from, to)| {
                *to = handoff.min(*to);
                from < to
            });
        }
    }

    /// Credits a passing build to the attempt that wrote the work, which may not be the one that built it.
    fn follow_ready_work(&mut self, attempt: Option<usize>, kind: &Kind) {
        match (kind, attempt) {
            (Kind::Ready { records }, Some(attempt)) => {
                self.writers.extend(records.iter().map(|record| (record.clone(), attempt)));
            }
            (Kind::Receipt { records, .. } | Kind::Progress { records, done: true, .. }, _) => {
                let passed = !matches!(kind, Kind::Receipt { ok: false, .. });
                for writer in records.iter().filter_map(|record| self.writers.remove(record)) {
                    self.attempts[writer].is_productive |= passed;
                }
            }
            _ => {}
        }
    }
}

impl Observer for Collector {
    fn event(&mut self, id: WorkerId, event: &Event) {
        let worker = usize::from(id);
        self.current = (self.current.0 + 1, worker);
        if worker == self.workers.len() {
            let (name, waits_until, wait_after) = (event.worker.clone(), Time::MIN, Duration::ZERO);
            self.workers.push(ReportedWorker { name, id, latest: None, waits_until, wait_after });
        }
        let latest = self.workers[worker].latest;
        self.follow_ready_work(latest, &event.kind);
        if let Kind::ProviderWait { wait, .. } = &event.kind {
            let ((from, to), counted_to) = (wait.span(event.at), self.workers[worker].waits_until);
            if !event.is_sleep() {
                self.add_wait_after(worker, from.max(counted_to), to);
                self.markers.iter_mut().for_each(|markers| markers.add_wait(worker, event));
            }
            self.workers[worker].waits_until = counted_to.max(to);
        }
        let Some(part) = latest.map(|index| &mut self.attempts[index].last_part) else { return };
        match &event.kind {
            _ if !part.attempt.is_open() => return,
            Kind::Phase { name } => {
                let known = self.phases.get_index_of(name);
                part.phases
                    .push((event.at, known.unwrap_or_else(|| self.phases.insert_full(name.clone()).0)));
            }
            Kind::ProviderWait { wait, .. } if event.is_sleep() => {
                return part.sleeps.push(wait.span(event.at));
            }
            Kind::Progress { .. } | Kind::Ready { .. } | Kind::Receipt { .. } | Kind::ProviderWait { .. } => {
            }
            Kind::Replan { .. }
            | Kind::Handoff { .. }
            | Kind::Heartbeat
            | Kind::Stop { .. }
            | Kind::Night(_)
            | Kind::Retry { .. } => {
                return;
            }
        }
        part.last_sign = part.last_sign.max(event.at);
    }

    fn attempt_began(&mut self, attempt: &Attempt, records: &[RecordId], handoff: &Event) {
        let worker = usize::from(attempt.worker);
        self.settle_waits(worker, attempt.start);
        let part = AttemptPart {
            attempt: attempt.clone(),
            phases: Vec::new(),
            last_sign: attempt.start,
            sleeps: Vec::new(),
        };
        if let Some(paused) = self.latest(worker)
            && let Some(usage) = paused.usage.as_mut().filter(|usage| usage.paused)
        {
            usage.paused = false;
            return paused.earlier_parts.push(mem::replace(&mut paused.last_part, part));
        }
        let batch = self.batches.get_index_of(records).unwrap_or_else(|| {
            self.batches
                .insert_full(records.into(), unstall_events::distinct(handoff.kind.records()).into())
                .0
        });
        let mut reported = ReportedAttempt {
            begun_by: self.current.0,
            earlier_parts: Vec::new(),
            last_part: part,
            batch,
            project: None,
            errors: Vec::new(),
            own_cost: None,
            usage: None,
            reviews: None,
            is_productive: false,
            finished_records: 0,
            waited_after: Duration::ZERO,
        };
        reported.add_usage(handoff);
        let index = Some(self.attempts.len());
        self.attempts.push(reported);
        self.workers[worker].latest = index;
        let needed = records.last().map_or(0, |&record| usize::from(record) + 1);
        self.holders.resize(self.holders.len().max(needed), None);
        records.iter().for_each(|&record| self.holders[usize::from(record)] = index);
    }

    fn attempt_ended(&mut self, attempt: &Attempt, by: &Event) {
        let worker = usize::from(attempt.worker);
        self.attempt_amended(attempt);
        self.add_wait_after(worker, attempt.end, self.workers[worker].waits_until);
        let Kind::Stop { diagnosis, cost_usd, blamed, .. } = &by.kind else { return };
        let errors = diagnosis.as_ref().map(|diagnosis| self.errors.add_stop(diagnosis, blamed));
        let reported = self.latest(worker).expect("an attempt begins before it ends");
        let is_estimate = by.usage().is_some_and(|usage| usage.is_estimate);
        reported.own_cost =
            sum_known(reported.own_cost, cost_usd.map(|amount| Dollars { amount, is_estimate }));
        // A `stop` may repeat the verdicts on its changes.
        let mut errors = errors.unwrap_or_default();
        errors.retain(|new| reported.errors.iter().all(|known| known.id.fingerprint != new.id.fingerprint));
        reported.errors.append(&mut errors);
        reported.add_usage(by);
        let begun_by = reported.begun_by;
        if let (Some(markers), Some(Details::Stop(details))) = (&mut self.markers, by.details.as_deref())
            && details.message.is_some()
        {
            markers.of_attempt(begun_by).message.clone_from(&details.message);
        }
    }

    fn attempt_amended(&mut self, attempt: &Attempt) {
        let reported = self.latest(attempt.worker.into()).expect("an attempt begins before it changes");
        reported.last_part.attempt = attempt.clone();
    }

    fn reset(&mut self, _: WorkerId, record: RecordId, finished: bool, by: &Event) {
        // A record that no attempt has held, such as one that was done already, took none of this time.
        let Some(attempt) = self.holder(record) else { return };
        attempt.is_productive = true;
        attempt.finished_records += usize::from(finished);
        let begun_by = attempt.begun_by;
        if let Some(markers) = self.markers.as_mut().map(|markers| markers.of_attempt(begun_by)) {
            *markers.moved.entry(record).or_default() |= finished;
            markers.moved_at = markers.moved_at.max(by.at);
        }
    }
}
