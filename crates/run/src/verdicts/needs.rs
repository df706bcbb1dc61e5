//! Hears a worker say that a task needs an earlier one which is not done.
//!
//! Few lists name their dependencies. Without this, each task behind a bad one would use up its tries.

use unstall_diagnose::Budget;
use unstall_events::Record;

use super::Verdicts;
use crate::failure::{Command, Fault};
use crate::topics::Topics;
use crate::worker::clipped;

/// A line must have one of these, since it may name two tasks for any reason.
const NEEDING: [&str; 9] =
    ["need", "depend", "requir", "builds on", "build on", "relies", "prerequisite", "blocked by", "without"];
/// Only so many of the pending tasks before a batch's last are looked for.
const MOST_EARLIER: usize = 100;

/// A task that its worker has left for want of another.
pub struct Need {
    pub record: Record,
    pub needed: Record,
    /// The worker's words.
    pub fault: Fault,
}

impl Verdicts<'_> {
    /// Returns the unclaimed records that the worker names in one line with an earlier, pending one.
    pub(super) fn needs(&self) -> Vec<Need> {
        let (known, mut needs) = (&self.submission.known, Vec::<Need>::new());
        let has_left_some = self.may_charge() && known.unclaimed().next().is_some();
        let Some(report) = self.submission.attempt.as_ref().filter(|_| has_left_some).map(|it| &it.report)
        else {
            return needs;
        };
        let printed = || Some(report.findings.as_ref()?.diagnosis(Budget::DEFAULT).stdout);
        let said = report.message.clone().or_else(printed).unwrap_or_default();

        let backlog = self.context.backlog();
        let entries =
            backlog.queue.entries().iter().rev().skip_while(|entry| !known.batch.contains(&entry.id));
        let pending = entries.filter(|entry| self.sorted.leaves_pending(entry)).take(MOST_EARLIER);
        let latest_first = Vec::from_iter(pending.map(|entry| &entry.id));
        let topics =
            Topics::of(latest_first.iter().copied().chain(&known.batch).map(|it| (it, backlog.title(it))));
        for line in said.lines().filter(|line| NEEDING.iter().any(|word| line.to_lowercase().contains(word)))
        {
            let mut named = topics.named_in(line);
            named.extend(known.batch.first().filter(|_| known.batch.len() == 1));
            let mut named = latest_first.iter().rev().copied().filter(|record| named.contains(record));
            let Some(needed) = named.next() else { continue };
            for record in named.filter(|record| known.unclaimed().any(|it| it == *record)) {
                if needs.iter().all(|need| need.record != *record) {
                    let fault = Fault::stated(Command::Worker, clipped(line), None);
                    needs.push(Need { record: record.clone(), needed: needed.clone(), fault });
                }
            }
        }
        needs
    }
}
