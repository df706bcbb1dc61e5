//! What a run asks of the log's state.

use std::collections::HashSet;

use unstall_events::{Json, Record, Time, Worker};
use unstall_projector::RecordState;
use unstall_queue::Queue;
use unstall_resizer::{self as resizer, Plan};

use crate::failure::Failure;
use crate::journal::Patient;
use crate::{LedgerError, Options, SetAside};

impl Patient<'_> {
    /// Returns those of `records` that `wanted` picks. It gets `None` for one that the log has never named.
    pub fn filter<'r>(
        &self,
        records: impl IntoIterator<Item = &'r Record> + Clone,
        wanted: impl Fn(&Record, Option<&RecordState>) -> bool,
    ) -> Result<Vec<Record>, LedgerError> {
        if records.clone().into_iter().next().is_none() {
            return Ok(Vec::new());
        }
        self.ask(|projection| {
            let mut picked = Vec::new();
            for record in records.clone() {
                if wanted(record, projection.record_named(record)?) {
                    picked.push(record.clone());
                }
            }
            Ok(picked)
        })
    }

    pub fn unfinished(&self, records: &[Record]) -> Result<Vec<Record>, LedgerError> {
        self.filter(records, |_, state| state.is_none_or(|state| !state.is_finished))
    }

    /// Returns those of `records` that are unfinished, and that no worker but `worker` holds.
    pub fn free_and_unfinished(
        &self,
        records: &[Record],
        worker: &Worker,
    ) -> Result<Vec<Record>, LedgerError> {
        let mut free = self.unfinished(records)?;
        if !free.is_empty() {
            let held = self.held_by_others(worker)?;
            free.retain(|record| !held.contains(record));
        }
        Ok(free)
    }

    pub fn held_by_others(&self, worker: &Worker) -> Result<HashSet<Record>, LedgerError> {
        self.ask(|projection| {
            let held = resizer::held_by_others(projection, worker, Time::now())?;
            held.into_iter().map(|id| Ok(projection.record(id)?.name.clone())).collect()
        })
    }

    pub fn holds_records(&self, worker: &Worker) -> Result<bool, LedgerError> {
        self.ask(|state| Ok(state.worker_named(worker)?.and_then(|own| own.held_plan(Time::now())).is_some()))
    }

    /// Returns the end of `worker`'s announced wait, while that is running.
    pub fn waits_until(&self, worker: &Worker) -> Result<Option<Time>, LedgerError> {
        let until = self.ask(|state| Ok(state.worker_named(worker)?.map(|own| own.waits_until)))?;
        Ok(until.filter(|until| *until > Time::now()))
    }

    pub fn was_any_reset(&self, records: &[Record], since: Time) -> Result<bool, LedgerError> {
        Ok(!self.filter(records, |_, state| state.is_some_and(|state| state.reset >= since))?.is_empty())
    }

    /// Returns the plan for the whole queue, without logging it.
    pub fn survey(&self, queue: &Queue, options: &Options) -> Result<Plan, LedgerError> {
        let (Options { worker, batch, .. }, policy) = (options, self.ledger.policy());
        self.ask(|state| Ok(resizer::plan(state, queue.entries(), worker, *batch, Time::now(), policy)?.plan))
    }

    pub fn stored_failure(&self, record: &Record) -> Result<Option<Json>, LedgerError> {
        self.ask(|projection| Ok(projection.last_failure(projection.find(record)?)?.cloned()))
    }

    pub fn last_failure(&self, record: &Record) -> Result<Option<Failure>, LedgerError> {
        Ok(self.stored_failure(record)?.as_ref().and_then(Failure::read))
    }

    pub fn set_aside(&self, record: &Record) -> Result<SetAside, LedgerError> {
        let failure = self.last_failure(record)?;
        let error = failure.as_ref().and_then(|failure| failure.error_of(record)).map(Into::into);
        Ok(SetAside { record: record.clone(), error, output: failure.and_then(|failure| failure.output) })
    }
}
