//! Hears a worker say that a task needs an earlier one which is not done.
//!
//! Few lists name their dependencies. Without this, each task behind a bad one would use up its tries.

use unstall_diagnose::Budget;
use unstall_events::Record;

use super::Verdicts;
use crate::failure::{Command, Fault};
use crate::topics::Topics;
use crate::worker::clipped;

/// What a sentence names after one of these is needed by what it names before.
const NEEDING: [&str; 7] = ["need", "depend", "requir", "builds on", "relies on", "blocked by", "without"];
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
    /// Returns the unclaimed records of which the worker says that they need an earlier, pending one.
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
        let lines = said.lines().filter(|line| !line.contains("BLOCKED:"));
        for sentence in lines.flat_map(|line| line.split(". ")).flat_map(|part| part.split("; ")) {
            let Some((subject, object)) = split_at_need(sentence) else { continue };
            let (mut waiting, named) = (topics.named_in(subject), topics.named_in(object));
            // A batch of one is often only "this task".
            waiting.extend(known.batch.first().filter(|it| known.batch.len() == 1 && !named.contains(it)));
            let mut earlier = latest_first.iter().rev().copied().skip_while(|record| !named.contains(record));
            let Some(needed) = earlier.next() else { continue };
            for record in
                earlier.filter(|it| waiting.contains(it) && known.unclaimed().any(|open| open == *it))
            {
                if needs.iter().all(|need| need.record != *record) {
                    let fault = Fault::stated(Command::Worker, clipped(sentence), None);
                    needs.push(Need { record: record.clone(), needed: needed.clone(), fault });
                }
            }
        }
        needs
    }
}

/// Cuts a sentence where it says that something needs something else.
fn split_at_need(sentence: &str) -> Option<(&str, &str)> {
    let lower = sentence.to_ascii_lowercase();
    let place = NEEDING.iter().filter_map(|word| lower.find(word)).min()?;
    let before = lower[..place].trim_end_matches([' ', '*', '_']);
    let is_denied = ["not", "n't", " no", " in", "longer"].iter().any(|word| before.ends_with(word));
    (!is_denied).then(|| sentence.split_at(place))
}
