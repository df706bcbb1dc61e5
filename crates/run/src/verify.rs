//! Turns claims into receipts: the build once, then the check for each record.

use unstall_agents::Phase;
use unstall_events::{Event, Kind, MAX_RECORDS, Record, Time, distinct};

use crate::driver::Run;
use crate::failure::{Fault, Step};
use crate::shell::Verdict;
use crate::spool::Spool;
use crate::{Ending, RunError, Update};

const CHECK_PHASE: &str = "checks";

/// What came of some claims.
#[derive(Default)]
pub struct Receipts {
    pub finished: Vec<Record>,
    pub faults: Vec<Fault>,
    /// Why some claims are still open.
    pub broken_off: Option<BrokenOff>,
}

pub enum BrokenOff {
    Interrupted,
    Unavailable(Box<Fault>),
}

impl From<BrokenOff> for Ending {
    fn from(broken_off: BrokenOff) -> Self {
        match broken_off {
            BrokenOff::Interrupted => Self::Interrupted,
            BrokenOff::Unavailable(fault) => {
                Self::BrokenEnvironment { error: fault.error().into(), output: None }
            }
        }
    }
}

impl Run<'_> {
    /// Builds and checks `claims`, and notes a receipt for each.
    pub(crate) fn verify(&mut self, claims: &[Record], spool: &mut Spool) -> Result<Receipts, RunError> {
        let mut receipts = Receipts::default();
        if claims.is_empty() {
            return Ok(receipts);
        }
        if let Some(build) = &self.options.build {
            self.note_each(claims, |records| Kind::Ready { records });
            self.journal.enter_phase(Time::now(), Phase::Build.name());
            self.journal.commit()?;
            self.tell(Update::Phase("Building"));
            let verdict = self.run_step(Step::Build, build, spool)?;
            if self.options.check.is_none() || !matches!(verdict, Verdict::Passed) {
                self.give_receipt(claims, verdict, &mut receipts);
                return Ok(receipts);
            }
        }
        let Some(check) = &self.options.check else {
            self.note_each(claims, Kind::finished);
            return Ok(Receipts { finished: claims.into(), ..receipts });
        };
        self.journal.enter_phase(Time::now(), CHECK_PHASE);
        self.tell(Update::Phase("Checking"));
        for record in claims.chunks(1) {
            let verdict = self.run_step(Step::Check(record[0].clone()), check, spool)?;
            self.give_receipt(record, verdict, &mut receipts);
            if receipts.broken_off.is_some() {
                break;
            }
        }
        Ok(receipts)
    }

    fn give_receipt(&mut self, claims: &[Record], verdict: Verdict, receipts: &mut Receipts) {
        let ok = matches!(verdict, Verdict::Passed);
        match verdict {
            Verdict::Passed => receipts.finished.extend_from_slice(claims),
            Verdict::Failed(fault) => receipts.faults.push(fault),
            Verdict::Unavailable(fault) => receipts.broken_off = Some(BrokenOff::Unavailable(fault.into())),
            Verdict::Interrupted => receipts.broken_off = Some(BrokenOff::Interrupted),
        }
        if receipts.broken_off.is_none() {
            self.note_each(claims, |records| Kind::Receipt { records, ok });
        }
    }

    /// Notes as many events as it takes to hold `records`.
    pub(crate) fn note_each(&mut self, records: &[Record], kind: impl Fn(Vec<Record>) -> Kind) {
        for part in records.chunks(MAX_RECORDS) {
            self.journal.note(Event::now(kind(part.into())));
        }
    }

    /// Returns the new ticks that this run should check. It keeps those in another run's batch, and drops
    /// those that need no check any more.
    pub(crate) fn unconfirmed_ticks(&mut self) -> Result<Vec<Record>, RunError> {
        if self.backlog.new_ticks.is_empty() {
            return Ok(Vec::new());
        }
        let open = self.log().filter(&*distinct(&self.backlog.new_ticks), |record, state| {
            self.backlog.is_ticked(record)
                && state.is_none_or(|state| !state.is_finished && !state.is_refuted)
        })?;
        let held = self.log().held_by_others(&self.options.worker)?;
        let (theirs, ours) = open.into_iter().partition(|record| held.contains(record));
        self.backlog.new_ticks = theirs;
        Ok(ours)
    }

    /// Runs `work` with a file for its commands' output.
    pub(crate) fn spooled<T>(
        &mut self,
        work: impl FnOnce(&mut Self, &mut Spool) -> Result<T, RunError>,
    ) -> Result<T, RunError> {
        let path = self.desk.output_file(Time::now());
        let mut spool = Spool::create(path.clone(), self.options.max_output_bytes);
        let result = work(self, &mut spool);
        if let Err(error) = spool.finish() {
            self.tell(Update::Warning(format!("cannot write {}: {error}", path.display())));
        }
        result
    }

    /// Runs the check on `records` before any work, and returns those that pass.
    ///
    /// Unless `all` is set, it stops at the first that does not.
    pub(crate) fn passing_already(&mut self, records: &[Record], all: bool) -> Result<Vec<Record>, RunError> {
        let Some(check) = &self.options.check else { return Ok(Vec::new()) };
        self.tell(Update::Phase("Checking before any work"));
        self.spooled(|run, spool| {
            let mut passing = Vec::new();
            for record in records {
                match run.run_step(Step::Check(record.clone()), check, spool)? {
                    Verdict::Passed => passing.push(record.clone()),
                    Verdict::Failed(_) if all => {}
                    _ => break,
                }
            }
            Ok(passing)
        })
    }
}
