//! What a run's events say of one of its workers: its assignment, and its claims that have no verdict yet.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use unstall_events::{Commits, Diff, Purpose, Record, Switch, Time, Worker};

/// One worker of a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Job {
    /// What its latest `handoff` said.
    pub assignment: Assignment,
    /// Its work that has not been judged.
    pub open: OpenWork,
}

/// What is known of a job's latest attempt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    /// Its batch, in order.
    pub records: Vec<Record>,
    /// What it is for.
    pub purpose: Purpose,
    /// Which of the run's workers makes it.
    pub fallback: u8,
    /// Where it runs.
    pub host: Option<String>,
    /// The file that gets its output.
    pub output: Option<String>,
    /// Its share of what was left under the cost cap.
    pub allowance_usd: Option<f64>,
    /// How many more records its conversation may take, if these all finish.
    pub room: u32,
    /// What it had cost at its last heartbeat.
    pub cost_usd: Option<f64>,
    /// Its worker's process, and when that started.
    pub process: Option<(u32, Time)>,
    pub(crate) asleep: Duration,
}

/// Changes and claims with no verdict.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OpenWork {
    /// In the order in which they were made.
    pub changes: Vec<OpenChange>,
    /// What the checkout holds, if the changes are there and not in a worktree.
    pub checkout: Option<Switch>,
    /// The number of the `judged` event that left them waiting, unless more has come since.
    pub waiting_by: Option<u64>,
    /// What the workers that made them committed.
    pub commits: Option<Commits>,
    /// A provider error stopped the attempt, which is to go on.
    pub is_paused: bool,
}

/// Claims, and what was done for them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenChange {
    /// None for work that nothing claims.
    pub records: Vec<Record>,
    /// The record whose claim it had, until that was taken back.
    pub withdrawn: Option<Record>,
    /// None outside git.
    pub diff: Option<Diff>,
    /// Work that it undid.
    pub undoes: Option<String>,
    /// Why its claim is for a person to confirm.
    pub doubt: Option<String>,
    /// Several records share it, and it has been given back to be mended.
    pub is_reworked: bool,
    /// The job that made it, if another has adopted it.
    pub made_by: Option<Worker>,
}

impl OpenWork {
    /// Says whether there is nothing to judge.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.checkout.is_none()
    }

    /// Says whether there is something to judge that has not been left waiting for the check.
    pub fn is_unjudged(&self) -> bool {
        !self.is_empty() && self.waiting_by.is_none()
    }

    /// Returns the records that are claimed.
    pub fn claims(&self) -> impl Iterator<Item = &Record> {
        self.changes.iter().flat_map(|change| &change.records)
    }

    /// Drops the claims to `records`, which have had their verdict, and a change that was for them alone.
    pub(crate) fn settle(&mut self, records: &[Record]) {
        self.changes.retain_mut(|change| {
            let had_claims = !change.records.is_empty();
            change.records.retain(|claimed| !records.contains(claimed));
            !had_claims || !change.records.is_empty()
        });
    }
}
