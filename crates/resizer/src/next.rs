//! The one answer to "what now?". `run`, `--dry-run`, `plan`, `resume` and Python all come here.

use std::time::Duration;

use hashbrown::{HashMap, HashSet};
use unstall_events::{
    Cap, Change, Describe, Description, Details, Ending, Event, Halt, Json, Kind, Purpose, Record,
    ReplanDetails, Time, Wait, WaitCause, WaitDetails, count,
};
use unstall_projector::{Projection, Provider, Stale};

use crate::chooser::{Choice, Chooser};
use crate::environment::{self, Environment};
use crate::outset::Outset;
use crate::situation::Proposal;
use crate::team::{Service, Team};
use crate::{Action, Count, Decision, QueueEntry, Rules, Step, Survey, Turn, Verify, Work, decide};

/// So many records fit in one event, whatever their names.
const RECORDS_PER_EVENT: usize = 1000;

/// Returns what `rules.worker` should do at `now` about `queue`.
pub fn next(projection: &Projection, queue: &[QueueEntry], rules: &Rules, now: Time) -> Result<Turn, Stale> {
    Asking { projection, rules, team: &Team::of(projection, rules)?, now, last: None, events: Vec::new() }
        .turn(queue)
}

/// Does the same for the worker's last candidate, which it proposes whole but for what is finished or held.
pub fn resume(projection: &Projection, rules: &Rules, now: Time) -> Result<Turn, Stale> {
    let team = &Team::of(projection, rules)?;
    let last = team.own.and_then(|own| own.plan.as_ref()).map_or(&[][..], |plan| &plan.candidate);
    let last = projection.names(last)?;
    let mut queue = Vec::with_capacity(last.len());
    for record in &last {
        let ticked = projection.record_named(record)?.is_some_and(|state| state.is_finished);
        queue.push(QueueEntry { ticked, ..record.clone().into() });
    }
    Asking { projection, rules, team, now, last: Some(&last), events: Vec::new() }.turn(&queue)
}

struct Asking<'a> {
    projection: &'a Projection,
    rules: &'a Rules,
    team: &'a Team<'a>,
    now: Time,
    /// The candidate to resume.
    last: Option<&'a [Record]>,
    events: Vec<Event>,
}

impl Asking<'_> {
    fn turn(mut self, queue: &[QueueEntry]) -> Result<Turn, Stale> {
        if self.has_claims_to_verify() {
            return Ok(Turn {
                step: Step::Verify(Verify::Claims),
                events: self.events,
                count: None,
                ticks: Vec::new(),
            });
        }
        let mut survey = Survey::of(self.projection, queue, self.rules, self.now)?;
        let mut step = self.step(&mut survey)?;
        // A paused attempt that will not go on is judged as it stands.
        let goes_on = match &step {
            Step::Work(work) => {
                self.chooser().continuation(&survey).is_some() || work.purpose == Purpose::Mend
            }
            Step::Wait { until, .. } => until.is_some(),
            Step::Again => true,
            Step::Verify(_) | Step::Halt { .. } => false,
        };
        if !goes_on
            && self.rules.run.is_some()
            && self.team.job().is_some_and(|job| job.open.is_paused && !job.open.is_empty())
        {
            (step, self.events) = (Step::Verify(Verify::Claims), Vec::new());
        }
        let Survey { finished, pending, stuck, ticks, .. } = survey;
        Ok(Turn { step, events: self.events, count: Some(Count { finished, pending, stuck }), ticks })
    }

    fn chooser(&self) -> Chooser<'_> {
        Chooser { projection: self.projection, rules: self.rules, team: self.team }
    }

    fn log(&mut self, kind: impl Into<Kind>, details: Option<Details>) {
        let event = Event::at(self.now, kind.into()).by(self.rules.worker.clone());
        self.events.push(Event { details: details.map(Box::new), ..event });
    }

    fn has_claims_to_verify(&self) -> bool {
        let Some(job) = self.team.job().filter(|_| self.rules.run.is_some()) else { return false };
        let night = self.team.night;
        let is_waiting = night.checks.failure.is_some() && job.open.waiting_by > Some(night.started_by);
        let is_paused = job.open.is_paused && self.team.own.and_then(|own| own.latest.as_ref()).is_some();
        !job.open.is_empty() && !is_waiting && !is_paused
    }

    fn step(&mut self, survey: &mut Survey<'_>) -> Result<Step, Stale> {
        if self.reconcile(survey) {
            return Ok(Step::Again);
        }
        let (projection, night) = (self.projection, self.team.night);
        let environment = match self.last {
            None if survey.pending > 0 => environment::judge(projection, night, survey)?,
            // It is for `plan` to tell of a broken environment.
            Some(_) if night.broken.is_some() => Environment::Broken(environment::broken("", None)),
            _ => Environment::Sound,
        };
        if let Environment::Broken(halt) = environment {
            let is_guess = night.broken.is_none();
            let uncharged =
                if is_guess { environment::charged(projection, night, survey)? } else { Vec::new() };
            let reason = format!("The environment is broken: {}", halt.error.as_deref().unwrap_or_default());
            return Ok(Step::Halt { halt, uncharged, reason });
        }
        let has_work = !survey.free.is_empty() || survey.held > 0 || !survey.claimed.is_empty();
        let cap = self.rules.limits.reached(&self.team.committed(), Duration::ZERO);
        let is_stopped = night.is_told_to_stop && self.rules.run.is_some();
        let choice =
            if cap.is_some() || is_stopped { None } else { self.choose(survey, &environment, has_work)? };
        match (choice, cap) {
            (Some(choice), _) => self.serve(choice, survey),
            (None, _) if !has_work => self.end(survey),
            (None, _) if is_stopped => {
                Ok(halt(Ending::Stopped.into(), "A person asked the run to stop.".into()))
            }
            (None, Some(cap)) => Ok(capped(cap)),
            (None, None) => {
                let until = self.team.own.map(|own| own.waits_until).filter(|until| *until > self.now);
                let held = count(survey.held + survey.claimed.len(), "record");
                Ok(Step::Wait {
                    until,
                    reason: format!("Other workers hold {held}, and nothing else is free."),
                })
            }
        }
    }

    /// Logs where the queue has overtaken the log. Says whether it had.
    fn reconcile(&mut self, survey: &Survey<'_>) -> bool {
        for records in survey.unticked.chunks(RECORDS_PER_EVENT) {
            self.log(Kind::Retry { records: records.into() }, None);
        }
        for entries in survey.reworded.chunks(RECORDS_PER_EVENT) {
            let describe = |entry: &&QueueEntry| Description {
                with_steps: None,
                record: entry.id.clone(),
                title: None,
                digest: entry.digest as u32,
            };
            let queue = self.rules.run.as_ref().map(|run| run.queue.clone());
            self.log(
                Describe { queue, tasks: entries.iter().map(describe).collect(), by_worker: false },
                None,
            );
        }
        let ready = survey.free.iter().take_while(|free| free.is_ready).map(|free| free.entry.id.clone());
        let records: Vec<_> = ready.take(RECORDS_PER_EVENT).collect();
        if self.rules.run.is_some() && !records.is_empty() {
            self.log(Change { records, ..Change::default() }, None);
        }
        !self.events.is_empty()
    }

    fn choose(
        &self,
        survey: &mut Survey<'_>,
        environment: &Environment,
        has_work: bool,
    ) -> Result<Option<Choice>, Stale> {
        if let Some(last) = self.last {
            let open: HashSet<_> =
                survey.free.iter().chain(&survey.stuck_and_free).map(|it| &it.entry.id).collect();
            let records = last.iter().filter(|record| open.contains(record)).cloned().collect();
            let proposal = Proposal { records, reason: None };
            return Ok((!survey.free.is_empty()).then_some(Choice::new(Purpose::Work, proposal)));
        }
        let (chooser, team) = (self.chooser(), self.team);
        if team.place >= team.width() {
            return Ok(None);
        }
        if let Some(choice) = chooser.continuation(survey).filter(|_| self.rules.run.is_some()) {
            return Ok(Some(choice));
        }
        let is_sound = matches!(environment, Environment::Sound);
        let is_failing = self.rules.run.is_some() && team.night.checks.failure.is_some();
        if is_sound
            && !is_failing
            && let Some(choice) =
                chooser.last_try(survey, !has_work && team.busy().next().is_none(), self.now)?
        {
            return Ok(Some(choice));
        }
        if !has_work && team.busy().next().is_none() {
            survey.free.clone_from(&survey.delayed);
        }
        let is_parallel = is_sound
            && team.jobs.len() > 1
            && survey.keep_parallel(self.projection, team.busy().next().is_none())?;
        if !survey.free.is_empty() {
            return chooser.among_free(survey, environment, is_parallel);
        }
        Ok((is_failing && survey.held == 0 && !survey.claimed.is_empty()).then(|| chooser.mending(survey)))
    }

    /// Finds a worker for `choice`, or else waits for one.
    fn serve(&mut self, choice: Choice, survey: &Survey<'_>) -> Result<Step, Stale> {
        if choice.purpose == Purpose::Verify {
            choice.reopened.into_iter().for_each(|change| self.log(change, None));
            return Ok(Step::Again);
        }
        let fallback = match self.team.service(choice.worker, self.now) {
            Service::Now(fallback) => fallback,
            Service::Later { until, provider } => return Ok(self.wait(until, provider)),
        };
        let Choice { proposal, purpose, room, reopened, .. } = choice;
        let (night, allowance) =
            (self.team.night, self.team.allowance(survey.free.len().saturating_sub(proposal.records.len())));
        if allowance.cost_usd.is_some_and(|usd| usd < 0.01) && self.team.busy().next().is_some() {
            return Ok(capped(Cap::Cost));
        }
        let decision = self.decide(&proposal, purpose)?;
        if self.rules.run.as_ref().is_some_and(|run| run.has_checks)
            && night.checks.checked_by < night.started_by
        {
            return Ok(Step::Verify(Verify::Start(decision.selected)));
        }
        // Only a decision that `replay` can make again is recorded as one.
        let is_decided = !matches!(purpose, Purpose::LastTry | Purpose::Mend);
        let sizing = is_decided.then(|| Json::of(&decision).expect("a decision is valid JSON"));
        let groups = groups_of(survey, &proposal.records);
        reopened.into_iter().for_each(|change| self.log(change, None));
        self.log(Kind::Replan { records: proposal.records, sizing }, groups);
        let Outset { resume, restore, room } =
            self.chooser().outset(&decision.selected[0], purpose, fallback, room)?;
        Ok(Step::Work(Work { decision, purpose, fallback, resume, restore, room, allowance }.into()))
    }

    fn decide(&self, proposal: &Proposal, purpose: Purpose) -> Result<Decision, Stale> {
        let mut decision = decide(self.projection, &proposal.records, &self.rules.policy)?;
        if matches!(purpose, Purpose::LastTry | Purpose::Mend) {
            // The decision leaves out what is stuck, and these go all the same.
            let action = if purpose == Purpose::LastTry { Action::Isolate } else { Action::Normal };
            (decision.action, decision.batch_id, decision.limit) =
                (action, decision.candidate_id, proposal.records.len());
            (decision.selected, decision.deferred, decision.stuck) =
                (proposal.records.clone(), Vec::new(), Vec::new());
            decision.last_failure =
                self.projection.last_failure(self.projection.find(&proposal.records[0])?)?.cloned();
            decision.reason.clear();
        }
        match (&proposal.reason, decision.reason.split_at_checked(1)) {
            (Some(reason), Some((first, rest))) if decision.action != Action::Normal => {
                decision.reason = format!("{reason}; {}{rest}", first.to_lowercase());
            }
            (Some(reason), _) => decision.reason = format!("{reason}."),
            (None, _) => {}
        }
        Ok(decision)
    }

    fn wait(&mut self, until: Time, provider: Provider) -> Step {
        let own = self.team.own;
        let (announced, so_far) =
            own.map_or((Time::MIN, Duration::ZERO), |own| (own.waits_until, own.wait_after));
        let end = provider.resets_at.map_or(until, |stated| stated.max(until));
        if let Some(cap) =
            self.rules.limits.reached(&self.team.spent, so_far + end.since(announced.max(self.now)))
        {
            return capped(cap);
        }
        // The run waits only while none of its jobs works.
        if self.rules.run.is_some()
            && self.team.jobs.iter().flatten().all(|job| job.waits_until <= self.now)
            && self.team.busy().next().is_none()
        {
            let cause = if provider.resets_at.is_some() { WaitCause::Limit } else { WaitCause::Outage };
            let kind = Kind::ProviderWait {
                wait: Wait::For(until.since(self.now)),
                reason: provider.error.map(Into::into),
            };
            self.log(kind, (cause != WaitCause::default()).then_some(Details::Wait(WaitDetails { cause })));
        }
        Step::Wait {
            until: Some(until),
            reason: format!("This worker waits for its provider until {until}."),
        }
    }

    /// Halts when nothing is left to try, once the checks have passed on the final tree.
    fn end(&self, survey: &Survey<'_>) -> Result<Step, Stale> {
        let night = self.team.night;
        if self.rules.run.as_ref().is_some_and(|run| run.has_checks) && !survey.landed.is_empty() {
            let attempts =
                self.team.jobs.iter().flatten().filter_map(|job| Some(job.latest.as_ref()?.begun_by));
            if attempts
                .chain([night.started_by, self.projection.last_finish_by()])
                .any(|by| by > night.checks.ended_by)
            {
                return Ok(Step::Verify(Verify::End(survey.landed.iter().copied().cloned().collect())));
            }
            if let Some(failure) = &night.checks.failure {
                let broken = environment::broken("the check fails on the final tree", Some(failure));
                return Ok(halt(broken, "The check fails on the final tree.".into()));
            }
        }
        let left = [
            (survey.stuck.len(), count(survey.stuck.len(), "stuck record").to_string()),
            (survey.aside.len(), format!("{} set aside for a person", count(survey.aside.len(), "record"))),
            (
                survey.blocked.len(),
                format!("{} whose dependencies cannot finish", count(survey.blocked.len(), "record")),
            ),
        ];
        let left: Vec<_> = left.into_iter().filter(|(number, _)| *number > 0).map(|(_, text)| text).collect();
        Ok(match survey.pending {
            0 => halt(Ending::Finished.into(), "Nothing is pending.".into()),
            _ => halt(Ending::NeedsPerson.into(), format!("Nothing is left but {}.", left.join(", and "))),
        })
    }
}

fn halt(halt: Halt, reason: String) -> Step {
    Step::Halt { halt, uncharged: Vec::new(), reason }
}

fn capped(cap: Cap) -> Step {
    let what = format!("{cap:?}").to_lowercase();
    halt(cap.into(), format!("The cap on {what} leaves no room for another attempt."))
}

/// Returns the groups of a candidate's records, if any has one.
fn groups_of(survey: &Survey<'_>, candidate: &[Record]) -> Option<Details> {
    let places: HashMap<&Record, usize> = candidate.iter().zip(0..).collect();
    let mut groups = vec![None; candidate.len()];
    let found = survey.free.iter().filter_map(|free| Some((*places.get(&free.entry.id)?, &free.entry.group)));
    for (place, group) in found.take(places.len()) {
        groups[place].clone_from(group);
    }
    groups.iter().any(Option::is_some).then_some(Details::Replan(ReplanDetails { groups }))
}
