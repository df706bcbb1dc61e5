//! Says what a worker's silence or its question means for the records that it has not finished.

use unstall_agents::question;
use unstall_diagnose::Diagnosis;
use unstall_events::{AsideCause, Outcome, Proof, Record, SetAside};

use super::Verdicts;
use super::needs::Need;
use crate::failure::{self, Command, Fault};
use crate::naming::blocked;
use crate::worker::clipped;

impl Verdicts<'_> {
    /// Sets aside what the worker says that only a person can help with.
    pub(super) fn asks(&self, unfinished: &[Record]) -> Vec<SetAside> {
        let Some(attempt) = self.submission.attempt.as_ref().filter(|_| self.submission.is_fair()) else {
            return Vec::new();
        };
        let mut said: Vec<_> = attempt.report.asks().collect();
        let has_landed =
            self.sorted.landed.iter().any(|(owner, land)| *owner == self.owner && !land.records.is_empty());
        if said.is_empty() && !has_landed && attempt.has_edited() != Some(true) {
            said.extend(attempt.report.message.as_deref().and_then(question));
        }
        let (backlog, mut asks) = (self.context.backlog(), Vec::<SetAside>::new());
        for words in said {
            let record = blocked(words, unfinished, &self.submission.known.batch, &backlog.queue)
                .filter(|record| unfinished.contains(record));
            if let Some(record) =
                record.filter(|record| asks.iter().all(|aside| aside.records[0] != **record))
            {
                asks.push(SetAside {
                    records: vec![record.clone()],
                    cause: AsideCause::Asks,
                    reason: Some(clipped(words)),
                });
            }
        }
        asks
    }

    /// Returns the unclaimed record that the worker failed at or passed over, with what is known of why.
    pub(super) fn omission(&self, needs: &[Need]) -> Option<(Record, Fault)> {
        let (known, attempt) = (&self.submission.known, self.submission.attempt.as_ref()?);
        let (report, unclaimed) = (&attempt.report, Vec::from_iter(known.unclaimed().cloned()));
        // Where some wait for another, only that one is known to have been tried.
        let first = unclaimed.iter().find(|it| needs.iter().all(|need| need.record != **it))?;
        let is_tried = needs.is_empty() || needs.iter().any(|need| need.needed == *first);
        let has_share = self.sorted.landed.iter().any(|(_, land)| land.sharers.contains(first));
        if !is_tried || has_share || known.advanced.contains(first) || !self.submission.is_fair() {
            return None;
        }
        let is_overtaken = known
            .batch
            .iter()
            .skip_while(|record| *record != first)
            .any(|record| !unclaimed.contains(record));
        // A claim outside the batch that does not land is no excuse, or a worker could make it all night.
        let has_landed =
            self.sorted.landed.iter().any(|(owner, land)| *owner == self.owner && land.proof == Proof::Done);
        let has_claimed = has_landed || unclaimed.len() < known.batch.len();
        let is_blocked = report.asks().next().is_some();
        // A worker that stops after some tasks, or runs out of time or context, has not failed at the next.
        let has_failed = matches!(report.outcome, Outcome::Failed | Outcome::Idle);
        // Other work may have filled a resumed conversation.
        let had_no_room = report.outcome == Outcome::BudgetExceeded && attempt.work.resume.is_some();
        if is_blocked
            || had_no_room
            || report.denial.is_some() && !attempt.has_claimed
            || has_claimed && !has_failed && !is_overtaken && needs.is_empty()
        {
            return None;
        }
        let fault = report.fault.clone().unwrap_or_else(|| {
            if attempt.put_back.contains(first) {
                let said = report.message.as_deref().map(|it| format!(": \"{}\"", clipped(it)));
                let error = format!(
                    "the worker removed, renamed or shelved this task or one of its steps, and that has been put back{}",
                    said.unwrap_or_default()
                );
                return Fault::stated(Command::Worker, error, None);
            }
            let silence = if has_claimed {
                "the worker passed over this task"
            } else {
                "the worker ended without marking any task as done"
            };
            let error = report.message.as_deref().map_or(silence.into(), clipped);
            let mut fault = Fault::stated(Command::Worker, error, report.findings.as_ref());
            // A plain worker's last line may say why. It may also only name its task, so it is in no fingerprint.
            let Diagnosis { error, stdout, .. } = &mut fault.diagnosis;
            if let Some(line) = stdout.trim().lines().last().filter(|_| report.message.is_none()) {
                *error = Some(format!("{silence}: \"{}\"", clipped(line)));
            }
            fault
        });
        let named = failure::named(report.fault.as_slice(), &unclaimed);
        Some((if let [record] = &named[..] { record.clone() } else { first.clone() }, fault))
    }
}
