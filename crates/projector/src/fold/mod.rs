//! The fold: what each event does to a projection. Time comes from the event alone.

mod attempts;
mod conversations;
mod night;
mod outcomes;
mod verdicts;

use smallvec::SmallVec;
use unstall_events::{Details, Entry, Event, Json, Kind, Record, Worker};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use crate::table::Id;
use crate::{
    Fate, GroupKey, LastPlan, LatestAttempt, Observer, Projection, RecordId, RecordState, Stale, WorkerId,
    WorkerState,
};

type RecordIds = SmallVec<[RecordId; 16]>;

impl Projection {
    /// Folds in the next event. After an error the projection is half updated, and must be dropped.
    pub fn apply(&mut self, event: &Event) -> Result<(), Stale> {
        self.apply_observed(event, &mut ())
    }

    /// Folds in the next event, and tells `observer` what it does.
    pub fn apply_observed(&mut self, event: &Event, observer: &mut impl Observer) -> Result<(), Stale> {
        let is_new = event.id.map_or(Ok(true), |id| self.event_ids.insert(id.as_u128()))?;
        if is_new { self.fold(event, observer) } else { Ok(()) }
    }

    /// Folds in many events more quickly, and calls `after` for each one that was not a duplicate.
    pub fn apply_all<O: Observer, E: From<Stale>>(
        &mut self,
        entries: &[Entry],
        observer: &mut O,
        mut after: impl FnMut(&Self, &mut O, &Entry) -> Result<(), E>,
    ) -> Result<(), E> {
        let ids: Vec<_> = entries.iter().map(|entry| entry.event.id.map(|id| id.as_u128())).collect();
        let is_new = self.event_ids.insert_all(&ids)?;
        // A record is mostly first named by a `replan`, and looking up a new name misses the processor's cache.
        let plans =
            entries.iter().map(|entry| &entry.event.kind).filter(|it| matches!(it, Kind::Replan { .. }));
        self.records.prefetch(plans.flat_map(Kind::records).map(|record| record.as_bytes()))?;
        for (entry, _) in entries.iter().zip(is_new).filter(|(_, is_new)| *is_new) {
            self.fold(&entry.event, observer)?;
            after(self, observer, entry)?;
        }
        Ok(())
    }

    fn fold(&mut self, event: &Event, observer: &mut impl Observer) -> Result<(), Stale> {
        self.counts.events += 1;
        self.counts.latest_time = self.counts.latest_time.max(event.at);
        let known = self.workers.len();
        let worker =
            self.workers.intern(event.worker.as_bytes(), || WorkerState::new(event.worker.clone()))?;
        if self.workers.len() > known {
            self.workers.get_mut(worker)?.lead = self.run_of_job(&event.worker)?;
        }
        observer.event(worker, event);
        Folding { number: self.counts.events, state: self, event, worker, observer }.take()
    }

    /// Returns the worker whose run has a job of this name.
    fn run_of_job(&self, name: &Worker) -> Result<Option<WorkerId>, Stale> {
        let Some((run, _)) = name.rsplit_once('/').filter(|(_, job)| job.parse::<u16>().is_ok()) else {
            return Ok(None);
        };
        let Some(lead) = self.workers.find(run.as_bytes())? else { return Ok(None) };
        Ok(self.workers.get(lead)?.night.as_ref().and_then(|night| night.start.as_ref()).map(|_| lead))
    }
}

/// One event on its way into a projection.
struct Folding<'a, O> {
    state: &'a mut Projection,
    event: &'a Event,
    number: u64,
    worker: WorkerId,
    observer: &'a mut O,
}

impl<O: Observer> Folding<'_, O> {
    fn take(mut self) -> Result<(), Stale> {
        // A `retry` usually comes from a person, and says nothing of the worker that it is logged under.
        let is_order = match &self.event.kind {
            Kind::Night(event) => event.is_order(),
            kind => matches!(kind, Kind::Retry { .. }),
        };
        if !is_order {
            self.state.workers.get_mut(self.worker)?.hear(self.event.at);
        }
        match &self.event.kind {
            Kind::Replan { records, sizing } => self.replan(records, sizing.as_ref())?,
            Kind::Handoff { records, from, .. } => self.hand_off(records, from.as_ref())?,
            Kind::ProviderWait { wait, .. } => self.wait(*wait)?,
            Kind::Progress { records, done, evidence } => {
                self.note_activity()?;
                for id in self.distinct_ids(records)? {
                    let is_new = evidence.as_ref().map_or(Ok(true), |text| self.note_evidence(id, text))?;
                    if is_new || *done {
                        self.reset(id, *done)?;
                    }
                }
            }
            Kind::Phase { name } => match self.note_activity()? {
                Some(latest) => latest.phase = Some(name.clone()),
                None => self.observer.stray(self.event),
            },
            Kind::Heartbeat => {
                if self.stretch()?.is_none() {
                    self.observer.stray(self.event);
                } else if let Some(Details::Heartbeat(details)) = self.event.details.as_deref() {
                    let job = self.state.workers.get_mut(self.worker)?.job.get_or_insert_default();
                    let assignment = &mut job.assignment;
                    assignment.process = details.pid.map(|pid| (pid, self.event.at)).or(assignment.process);
                    assignment.cost_usd = details.cost_usd.or(assignment.cost_usd);
                }
            }
            Kind::Ready { records } => {
                self.note_activity()?;
                self.update(records, Fate::Advanced, RecordState::make_ready)?;
            }
            Kind::Receipt { records, ok: true } => {
                self.note_activity()?;
                for id in self.distinct_ids(records)? {
                    self.reset(id, true)?;
                }
            }
            Kind::Receipt { records, ok: false } => {
                self.note_activity()?;
                self.update(records, Fate::Nothing, RecordState::refute)?;
            }
            Kind::Stop { outcome, blamed, diagnosis, cost_usd } => {
                if self.state.workers.get(self.worker)?.open_attempt().is_some() {
                    self.count_usage(*cost_usd, self.event.usage())?;
                    self.note_outcome(*outcome, diagnosis.as_ref())?;
                }
                self.stop(*outcome, blamed, diagnosis.as_ref())?
            }
            Kind::Retry { records } => {
                let number = self.number;
                self.update(records, Fate::Retried, |record| record.retry(number))?;
            }
            Kind::Night(event) => self.night_event(event)?,
        }
        self.note_alive()
    }

    /// Brings up to date what is kept of this worker elsewhere.
    fn note_alive(&mut self) -> Result<(), Stale> {
        let worker = self.state.workers.get(self.worker)?;
        if let Some(LatestAttempt { attempt, batch, seat: Some(seat), .. }) = &worker.latest {
            self.state.sets.get_mut(*batch)?.open.copy(attempt, *seat, &mut self.state.chunks)?;
        }
        let until = worker.alive_until();
        match self.state.workers_alive_until.get_mut(self.worker.index() / WorkerId::PER_PAGE) {
            Some(page_until) => *page_until = until.max(*page_until),
            None => self.state.workers_alive_until.push(until),
        }
        Ok(())
    }

    fn ids(&mut self, records: &[Record]) -> Result<RecordIds, Stale> {
        let (known, mut ids) = (&mut self.state.records, RecordIds::with_capacity(records.len()));
        for record in records {
            let id = match known.follower(ids.last().copied(), record.as_bytes())? {
                Some(id) => id,
                None => known.intern(record.as_bytes(), || RecordState::new(record.clone()))?,
            };
            ids.push(id);
        }
        Ok(ids)
    }

    fn distinct_ids(&mut self, records: &[Record]) -> Result<RecordIds, Stale> {
        self.ids(records).map(sorted_set)
    }

    fn update(
        &mut self,
        records: &[Record],
        fate: Fate,
        change: impl Fn(&mut RecordState),
    ) -> Result<(), Stale> {
        for id in self.ids(records)? {
            let record = self.state.records.get_mut(id)?;
            self.state.experience.note_fate(record, fate)?;
            change(record);
        }
        Ok(())
    }

    /// Stretches the worker's open attempt to this event, and returns it.
    fn stretch(&mut self) -> Result<Option<&mut LatestAttempt>, Stale> {
        let mut open = self.state.workers.get_mut(self.worker)?.open_mut();
        if let Some(latest) = &mut open {
            latest.attempt.stretch_to(self.event.at);
        }
        Ok(open)
    }

    fn note_activity(&mut self) -> Result<Option<&mut LatestAttempt>, Stale> {
        let at = self.event.at;
        let mut open = self.stretch()?;
        if let Some(latest) = &mut open {
            latest.last_activity = latest.last_activity.max(at);
        }
        Ok(open)
    }

    /// Says whether `evidence` is new for this record since its last `retry`.
    fn note_evidence(&mut self, id: RecordId, evidence: &str) -> Result<bool, Stale> {
        let scope = [id.index() as u64, self.state.records.get(id)?.retried_by];
        self.state
            .evidence
            .insert(xxh3_128_with_seed(evidence.as_bytes(), xxh3_64(bytemuck::bytes_of(&scope))))
    }

    fn reset(&mut self, id: RecordId, finishes: bool) -> Result<(), Stale> {
        let record = self.state.records.get_mut(id)?;
        self.observer.reset(self.worker, id, finishes && !record.is_finished, self.event);
        record.reset(self.event.at, self.number, finishes);
        self.state.experience.note_fate(record, if finishes { Fate::Finished } else { Fate::Advanced })?;
        let reset = record.reset;
        self.state.counts.last_reset_by = self.number;
        if finishes {
            self.state.counts.last_finish_by = self.number;
        }
        self.state.sweep(id, reset)
    }

    fn replan(&mut self, records: &[Record], sizing: Option<&Json>) -> Result<(), Stale> {
        let open = self.state.workers.get(self.worker)?.open_attempt();
        if open.is_some_and(|attempt| attempt.was_abandoned_by(self.event.at)) {
            self.end(self.worker, None, None)?;
        }
        self.stretch()?;
        let candidate = self.ids(records)?;
        if let Some(Details::Replan(details)) = self.event.details.as_deref() {
            for (id, group) in candidate.iter().zip(&details.groups) {
                self.state.records.get_mut(*id)?.group = GroupKey::of(group.as_deref());
            }
        }
        let set = self.state.intern_set(&sorted_set(candidate.clone()))?;
        for id in &candidate {
            self.state.records.get_mut(*id)?.last_planned_in = Some(set);
        }
        self.state.workers.get_mut(self.worker)?.plan = Some(LastPlan {
            candidate: candidate.into_vec(),
            sizing: sizing.cloned(),
            planned_by: self.number,
            is_released: false,
        });
        Ok(())
    }
}

fn sorted_set(mut ids: RecordIds) -> RecordIds {
    ids.sort_unstable();
    ids.dedup();
    ids
}
