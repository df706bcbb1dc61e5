//! Writes the `park` events of one job: whose fault each is, and what its record should wait for.

use unstall_events::{Park, ParkCause, Record};

use super::Verdicts;
use crate::error::Result;
use crate::landing::Parked;
use crate::site::{change, diff_of};
use crate::test_first::{code_for, is_safety_net, writes_failing_tests, writes_tests};

/// Conflicts are no failure of a record, but they must not go on all night.
const FREE_CONFLICTS: u8 = 5;

impl Verdicts<'_> {
    /// Puts a piece under a ref, and returns its event. A record that is `asked` about is not charged.
    pub(super) fn park(&self, parked: &Parked, asked: &[Record]) -> Result<Park> {
        let Parked { piece, cause, fault, may_follow, .. } = parked;
        let is_own_fault = match (&piece.records[..], cause) {
            (_, ParkCause::Unclaimed) => false,
            ([record], ParkCause::Conflict | ParkCause::Follows) => {
                self.submission.known.tries.get(record).is_some_and(|it| it.conflicts >= FREE_CONFLICTS)
            }
            (records, _) => records.len() == 1 && !piece.is_reworked,
        };
        let is_excused = piece.records.iter().any(|it| asked.contains(it) || self.is_brought_along(it));
        if let Some((trees, made)) = self.trees.zip(piece.edits()) {
            let backlog = self.context.backlog();
            let titles = Vec::from_iter(piece.records.iter().map(|it| backlog.title(it)));
            trees.site.keep("parked", made, &titles.join("; "))?;
        }
        let mut fault = fault.clone();
        let doubt = piece.doubt.as_ref().or(self.submission.overruling(piece));
        if let Some((fault, doubt)) = fault.as_mut().zip(doubt) {
            // Work that was put back may be just what fails.
            fault.diagnosis.error = Some(format!("{} ({doubt})", fault.error()));
        }
        let empty = self.empty_park(piece.records.clone(), *cause);
        Ok(Park {
            diff: piece.change.as_ref().map(diff_of).or(empty.diff),
            charged: self.may_charge() && is_own_fault && !is_excused,
            awaits_code: self.awaits_code(parked)?,
            may_follow: *may_follow,
            suspects: self.suspects(parked),
            diagnosis: fault.and_then(|fault| fault.stored(self.output)),
            ..empty
        })
    }

    /// Makes sure that `record` is among `parks`, and returns its event if that is for want of a claim.
    pub(super) fn park_unclaimed<'p>(
        &self,
        parks: &'p mut Vec<Park>,
        record: &Record,
    ) -> Option<&'p mut Park> {
        if !parks.iter().any(|park| park.records.contains(record)) {
            parks.push(self.empty_park(vec![record.clone()], ParkCause::Unclaimed));
        }
        parks.iter_mut().find(|park| park.records.contains(record) && park.cause == ParkCause::Unclaimed)
    }

    fn empty_park(&self, records: Vec<Record>, cause: ParkCause) -> Park {
        let trees = self.trees.filter(|_| self.judges_records());
        Park { diff: trees.map(|it| diff_of(&change(&it.base, &it.base))), ..Park::of(records, cause) }
    }

    /// Says whether `record` waits for later tasks' code, and was in the tree only for other tasks' sake.
    fn is_brought_along(&self, record: &Record) -> bool {
        let known = &self.submission.known;
        !known.batch.contains(record) && known.tries.get(record).is_some_and(|tries| tries.awaits_code)
    }

    /// Says whether a task has written tests or begun a rename whose code is still to come, and no worker has been
    /// asked to mend them.
    fn awaits_code(&self, Parked { piece, cause, .. }: &Parked) -> Result<bool> {
        let ([record], Some(trees), Some(change)) = (&piece.records[..], self.trees, piece.edits()) else {
            return Ok(false);
        };
        let is_first = self.is_brought_along(record)
            || !piece.is_reworked
                && self.submission.known.tries.get(record).is_some_and(|it| it.charges == 0);
        let backlog = self.context.backlog();
        let title = backlog.title(record);
        if !(is_first && matches!(cause, ParkCause::Broke | ParkCause::Follows)) {
            return Ok(false);
        } else if self.sorted.is_unfinished || !writes_tests(title) {
            return Ok(self.sorted.is_unfinished);
        }
        // Failing tests often stand in the source file, or come with a stub.
        Ok(writes_failing_tests(&backlog, record)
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
}
