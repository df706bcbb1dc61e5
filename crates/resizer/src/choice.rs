//! Chooses the records of the next attempt.

use unstall_events::{Purpose, Record};
use unstall_projector::Stale;

use crate::chooser::{Choice, Chooser, alone, choice};
use crate::environment::{Environment, would_settle_doubt};
use crate::retries::{Due, batch_size};
use crate::situation::Situation;
use crate::survey::Survey;
use crate::{Batch, auto};

/// After so many provider errors in a row, records go alone, since one of them may be what upsets it.
const ERRORS_BEFORE_ALONE: u32 = 3;
/// An outage is far likelier, so a run's batch that holds up no other record stays whole for this many.
const ERRORS_BEFORE_LAST_BATCH_IS_CUT: u32 = 10;

impl Chooser<'_> {
    /// Returns what is left of the attempt that a provider error stopped, unless its records are to go alone.
    pub fn continuation(&self, survey: &Survey<'_>) -> Option<Choice> {
        let job = self.team.job().filter(|job| job.open.is_paused)?;
        let is_free = |record: &&Record| survey.free.iter().any(|free| free.entry.id == **record);
        let records: Vec<_> = job.assignment.records.iter().filter(is_free).cloned().collect();
        let purpose =
            Some(job.assignment.purpose).filter(|it| *it == Purpose::Confirm).unwrap_or(Purpose::Continue);
        let has_choice = survey.free.len() > 1 && self.is_refusing(survey);
        let room = job.assignment.room as usize;
        (!records.is_empty() && !has_choice)
            .then(|| Choice { room, ..choice(purpose, records, "It goes on where it stopped") })
    }

    /// Says whether the provider keeps failing with no word of when that will end, and nobody can take over.
    fn is_refusing(&self, survey: &Survey<'_>) -> bool {
        let batch = self.team.job().map_or(&[][..], |job| &job.assignment.records);
        let holds_up_others = survey.free.iter().any(|free| !batch.contains(&free.entry.id));
        let errors = if holds_up_others { ERRORS_BEFORE_ALONE } else { ERRORS_BEFORE_LAST_BATCH_IS_CUT };
        let providers = &self.team.night.providers;
        let workers = self.rules.workers();
        providers.len() >= workers && providers.iter().all(|it| it.errors >= errors && it.resets_at.is_none())
    }

    /// Chooses among the free records, of which there is at least one.
    pub fn among_free(
        &self,
        survey: &mut Survey<'_>,
        environment: &Environment,
        is_parallel: bool,
    ) -> Result<Option<Choice>, Stale> {
        if let Environment::InDoubt(failed) = environment {
            for free in &survey.free {
                if would_settle_doubt(self.projection, self.team.night, failed, free.id)? {
                    return Ok(Some(alone(free, "since others have failed alike")));
                }
            }
            return Ok(None);
        }
        if self.is_refusing(survey) {
            let errors = self.team.night.providers[0].errors - ERRORS_BEFORE_ALONE;
            let turn = errors as usize % survey.free.len().min(ERRORS_BEFORE_ALONE as usize);
            return Ok(Some(alone(&survey.free[turn], "in case one record upsets the provider")));
        }
        let mut most = self.rules.batch.most();
        if is_parallel {
            // What other jobs hold is half done, on average.
            most = most.min((survey.free.len() + survey.held / 2).div_ceil(self.team.width()));
        }
        let mut choice = self.among_due(survey, most)?;
        choice.iter_mut().try_for_each(|choice| self.bring_tests(choice, &survey.tests))?;
        Ok(choice)
    }

    /// Chooses up to `most` records of the kind that is due.
    fn among_due(&self, survey: &mut Survey<'_>, most: usize) -> Result<Option<Choice>, Stale> {
        match self.take_special(survey, most)? {
            Due::Now(choice) if !self.gives_parts() => Ok(Some(choice)),
            Due::Now(choice) => {
                let mut proposed = 0;
                if !survey.free.is_empty() {
                    proposed = self.batch(survey, most)?.proposal.records.len();
                }
                // Confirming and mending are light work, which counts as one record.
                let room = self.room(proposed, survey.free.len()).saturating_sub(1);
                Ok(Some(Choice { room, ..choice }))
            }
            Due::CleanStart => {
                let Choice { proposal, .. } = self.batch(survey, most.min(self.most_clean_starts()))?;
                self.clean_start(proposal.records, survey, most).map(Some)
            }
            Due::Ordinary if survey.free.is_empty() => Ok(None),
            Due::Ordinary => self.next_part(self.batch(survey, most)?, survey.free.len()).map(Some),
        }
    }

    /// Chooses up to `most` of the free records, as many as the worker can take.
    fn batch(&self, survey: &Survey<'_>, most: usize) -> Result<Choice, Stale> {
        let limits = survey.free.iter().take(most).map(|free| Ok(self.tries(free)?.and_then(|it| it.limit)));
        let most_for_head = batch_size(limits.collect::<Result<Vec<_>, Stale>>()?.into_iter(), most);
        let situation = Situation { projection: self.projection, worker: self.team.own, survey };
        let proposal = match self.rules.batch {
            Batch::Fixed(_) => situation.propose_first(most_for_head)?,
            Batch::Auto { .. } => auto::propose(&situation, most_for_head, self.rules)?,
        };
        let mut purpose = Purpose::Work;
        for record in &proposal.records {
            if self.task(self.projection.find(record)?)?.is_some_and(|task| task.tries.is_to_confirm()) {
                purpose = Purpose::Confirm;
            }
        }
        Ok(Choice::new(purpose, proposal))
    }

    /// Chooses the claims that wait for a failing check, so that a worker can mend it.
    pub fn mending(&self, survey: &Survey<'_>) -> Choice {
        let skipped = survey.claimed.len().saturating_sub(self.rules.batch.most());
        choice(
            Purpose::Mend,
            survey.claimed[skipped..].into(),
            "These are claimed, and the check still fails",
        )
    }
}
