//! Finds the failures of a worker that are its environment's: a missing program, a full disk, a denied tool.

use std::collections::HashMap;

use unstall_agents::{Agent, Denial, Statement};
use unstall_diagnose::Budget;
use unstall_events::{Event, Kind, NightEvent, Outcome, Purpose, Record};

use crate::attempt::Attempted;
use crate::options::Options;

/// What this run has seen its workers do.
#[derive(Default)]
pub struct Symptoms {
    /// A worker's program has been seen to exist.
    has_run: bool,
    fallbacks: HashMap<u8, Fallback>,
    /// Something has landed, so a worker has the tools for some tasks.
    has_landed: bool,
    /// The last attempt was denied a tool, and claimed nothing.
    was_denied: bool,
}

/// What this run has seen of one fallback.
#[derive(Default)]
struct Fallback {
    has_claimed: bool,
    /// The first task of its last attempt, if that claimed nothing.
    failed_at: Option<Record>,
}

impl Symptoms {
    pub fn note(&mut self, events: &[Event]) {
        for event in events {
            let Kind::Night(event) = &event.kind else { continue };
            self.has_landed |= matches!(&**event, NightEvent::Land(land) if !land.records.is_empty());
        }
    }

    /// Puts an attempt's failure down to the environment where it belongs there, and returns the outcome.
    pub fn diagnose(&mut self, options: &Options, attempted: &mut Attempted) -> Outcome {
        let has_edited = attempted.has_edited();
        let Attempted { work, report, has_claimed, .. } = attempted;
        let worker = &options.workers[usize::from(work.fallback)];
        // A shell exits with 126 or 127 for a program that it cannot run, which may be a record's own.
        let programs = work.decision.selected.iter().filter_map(|record| record.split_whitespace().next());
        let fault = report.fault.as_ref().filter(|_| report.outcome == Outcome::Failed);
        self.has_run |= !fault.is_some_and(|it| {
            matches!(it.diagnosis.exit_code, Some(126 | 127)) && it.diagnosis.blamed(programs).is_empty()
        });
        if !self.has_run || fault.is_some_and(|fault| fault.error().contains("No space left on device")) {
            report.outcome = Outcome::EnvironmentError;
        }

        let has_worked = *has_claimed
            && (has_edited != Some(false) || report.denial.as_ref().is_none_or(|it| !it.is_editing));
        // An agent may refuse to start without a permission, and then names only that one.
        let has_refused = report.outcome == Outcome::EnvironmentError && report.usage.conversation.is_none();
        let denial =
            report.denial.clone().filter(|_| (report.outcome.is_fair() || has_refused) && !has_worked);
        let was_denied = std::mem::replace(&mut self.was_denied, denial.is_some());
        if let Some((denial, agent)) = denial.zip(worker.agent) {
            let commands: Vec<_> = options.build.iter().chain(&options.check).map(String::as_str).collect();
            let error = advice(&denial, agent, &worker.command, &commands);
            let is_helpless = denial.is_editing && has_edited != Some(true);
            if is_helpless && (was_denied || !self.has_landed || work.fallback > 0)
                || was_denied && !self.has_landed
            {
                report.blame_environment(error);
            } else if self.has_landed && !is_helpless {
                // Other tasks can do without that tool, so it costs only this one.
                report.statements.push(Statement::Blocked(error));
            } else {
                // Its question is for that permission.
                (report.message, report.statements) = (None, Vec::new());
            }
        }
        self.judge_fallback(attempted);
        attempted.report.outcome
    }

    /// Gives up on a fallback that claims nothing twice in a row, as with a mistyped option or a lapsed login.
    ///
    /// Nobody has seen it work in the evening, and the first worker will be back. So until it has claimed a task,
    /// nothing that it says or fails at counts against one.
    fn judge_fallback(&mut self, Attempted { work, report, has_claimed, .. }: &mut Attempted) {
        if work.fallback == 0 || work.purpose == Purpose::LastTry || !report.outcome.is_fair() {
            return;
        }
        let asked = report.asks().next();
        let (fallback, first) =
            (self.fallbacks.entry(work.fallback).or_default(), &work.decision.selected[0]);
        fallback.has_claimed |= *has_claimed;
        if *has_claimed
            || report.outcome == Outcome::BudgetExceeded
            || fallback.has_claimed && asked.is_some()
        {
            fallback.failed_at = None;
        } else if fallback
            .failed_at
            .replace(first.clone())
            .is_some_and(|it| it != *first || !fallback.has_claimed)
        {
            let printed = report.findings.as_ref().and_then(|it| it.diagnosis(Budget::DEFAULT).error);
            let error = report.fault.as_ref().map(|it| it.error().into());
            let said = asked.map(String::from).or(error).or(report.message.clone()).or(printed);
            report.blame_environment(said.unwrap_or_else(|| "it finished nothing twice in a row".into()));
        } else if !fallback.has_claimed {
            (report.outcome, report.fault) = (Outcome::Interrupted, None);
        }
    }
}

/// Says what the agent was denied, and which options would allow it.
fn advice(denial: &Denial, agent: Agent, given: &[String], commands: &[&str]) -> String {
    let denied = denial.command.as_deref();
    let options = agent.permissions(&commands.iter().copied().chain(denied).collect::<Vec<_>>());
    let is_given = options.iter().all(|option| given.contains(option));
    let remedy = match (denial.remedy, shlex::try_join(options.iter().map(String::as_str))) {
        (Some(remedy), _) => remedy.into(),
        (None, Ok(options)) if !is_given => format!("add `-- {options}`"),
        (None, _) => "allow it in the agent's own settings".into(),
    };
    format!("{agent} was denied ({}): {remedy}", denial.what)
}
