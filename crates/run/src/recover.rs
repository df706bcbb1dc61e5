//! Picks up after a run that was interrupted or killed: this worker's, or another's on this machine.

use std::collections::HashSet;
use std::thread;
use std::time::Duration;

use unstall_events::{Event, Kind, Outcome, Record, Time, Worker, count};

use crate::backlog::digest;
use crate::desk::Desk;
use crate::driver::Run;
use crate::history::{History, LastAttempt};
use crate::journal::HEARTBEAT;
use crate::process::Family;
use crate::{RunError, Update};

/// Refuses a second run under one name.
pub fn already_running(worker: &Worker) -> RunError {
    RunError::Refused {
        message: format!("another run is using this log as the worker `{worker}`"),
        hint: "stop it first, or give this one a name of its own with `--worker`",
    }
}

impl Run<'_> {
    /// Ends what the last run left running, closes its attempt, and lists the work that it left unchecked.
    pub(crate) fn recover(&mut self) -> Result<(), RunError> {
        if let Some(open) = self.journal.history.open_attempt() {
            // A lock cannot reach another machine, but a live run's heartbeats do.
            let is_elsewhere = open.handoff.desk.as_ref().is_some_and(|desk| *desk != self.desk.id);
            if self.options.log_is_remote
                && is_elsewhere
                && Time::now().since(open.last_heard) < 3 * HEARTBEAT
            {
                return Err(already_running(&self.options.worker));
            }
        }
        self.end_leftovers(&self.desk, &self.journal.history)?;
        if self.journal.history.open_attempt().is_some() {
            self.journal.note(Event::now(Kind::stop(Outcome::Interrupted)));
            self.journal.commit()?;
        }
        let last = self.journal.history.last.clone();
        // A run that was cut off had no time to look at what its worker ticked.
        let was_cut_off = last.as_ref().is_some_and(|last| !is_settled(last));
        let trusted = self.journal.history.ticked_before.take().filter(|_| was_cut_off);
        self.sort_ticks(trusted.map(HashSet::from_iter).as_ref())?;
        self.check_later(last);
        Ok(())
    }

    /// Takes on trust only the ticks that no run's worker can have made.
    fn sort_ticks(&mut self, trusted: Option<&HashSet<u32>>) -> Result<(), RunError> {
        if !self.takes_ticks() {
            return Ok(());
        }
        let with_tick = |ticked| {
            let entries = self.backlog.queue.entries().iter();
            entries.filter(move |entry| entry.ticked == ticked).map(|entry| &entry.id)
        };
        let is_trusted = |record: &Record| trusted.is_none_or(|trusted| trusted.contains(&digest(record)));
        let log = self.log();
        let old = log.filter(with_tick(true), |record, state| state.is_none() && is_trusted(record))?;
        let new = log.filter(with_tick(true), |record, state| {
            state.map_or(!is_trusted(record), |state| !state.is_finished)
        })?;
        let unticked =
            log.filter(with_tick(false), |_, state| state.is_some_and(|state| state.is_finished))?;
        if let Some(first) = unticked.first() {
            self.tell(Update::Warning(format!(
                "the log has {} as finished, first `{first}`; `unstall retry RECORD` reopens one",
                count(unticked.len(), "unticked record")
            )));
        }
        self.backlog.ticked_before = old.iter().map(digest).collect();
        self.backlog.new_ticks = new;
        Ok(())
    }

    /// Lists what may be done of an interrupted batch: its ticked records, or all if there are no boxes.
    fn check_later(&mut self, last: Option<LastAttempt>) {
        let was_interrupted =
            |last: &LastAttempt| last.outcome.is_none_or(|outcome| outcome == Outcome::Interrupted);
        let mut batch = last.filter(was_interrupted).map(|last| last.records).unwrap_or_default();
        let takes_ticks = self.takes_ticks();
        batch.retain(
            |record| if takes_ticks { self.backlog.is_ticked(record) } else { self.options.check.is_some() },
        );
        self.unchecked.extend(batch);
    }

    fn end_leftovers(&self, desk: &Desk, history: &History) -> Result<(), RunError> {
        let open = history.open_attempt().filter(|open| open.handoff.desk.as_ref() == Some(&desk.id));
        let since = open.map_or(desk.last_taken, |open| open.start.min(desk.last_taken));
        let ended = Family::left_over(open.and_then(|open| open.process), &desk.mark(), since)
            .end(thread::sleep)
            .map_err(RunError::Process)?;
        if ended > 0 {
            self.tell(Update::Note(format!("ended what an earlier run left running ({ended} in all)")));
        }
        desk.note_cleared()
    }

    /// Frees the records of other workers whose runs on this machine are over. Says whether there were any.
    ///
    /// Their holds would otherwise last an hour.
    pub(crate) fn relieve_departed(&mut self) -> Result<bool, RunError> {
        let (log, now) = (self.log(), Time::now());
        let holders = log.ask(|projection| {
            let workers = projection.workers_around(now).collect::<Result<Vec<_>, _>>()?;
            let holders = workers.into_iter().filter(|worker| worker.held_plan(now).is_some());
            Ok(holders.map(|worker| worker.name.clone()).collect::<Vec<_>>())
        })?;
        let (folder, mut has_relieved) = (&self.options.folder, false);
        for worker in holders {
            if worker == self.options.worker || !Desk::exists(folder, &worker) {
                continue;
            }
            let Some(desk) = Desk::take(folder, &worker, Duration::ZERO)? else { continue };
            let history = log.history_of(&worker)?;
            if history.last.as_ref().is_some_and(|last| last.handoff.desk.as_ref() != Some(&desk.id)) {
                continue;
            }
            self.end_leftovers(&desk, &history)?;
            log.append(&[Event::now(Kind::stop(Outcome::Interrupted)).by(worker)])?;
            self.check_later(history.last);
            has_relieved = true;
        }
        Ok(has_relieved)
    }
}

/// Says whether an attempt's claims were verified before its `stop`.
fn is_settled(attempt: &LastAttempt) -> bool {
    matches!(attempt.outcome, Some(Outcome::Done | Outcome::Failed | Outcome::BudgetExceeded))
}
