//! `unstall replay`.

use std::ffi::OsString;
use std::io::{self, Write};

use serde::Serialize;
use serde_json::Value;
use unstall_events::{count, printable};

use super::context::file_settings;
use super::output::{BAD, DIM, GOOD, Output, WARN};
use super::{Context, show};
use crate::{Action, CandidateId, Decision, Error, Policy, Replayed, Time, Worker};

/// Refold a log, and show the decision just after each replan. Writes nothing
///
/// Under other settings, it marks the decisions that would have changed. With `--json` it prints one
/// decision a line.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  unstall replay examples/techdraw/events.jsonl
  unstall replay --stall-seconds 600
  unstall replay --check")]
pub struct Args {
    /// The log to replay [default: the current one]
    log: Option<OsString>,
    /// Show only the replans up to this time
    #[arg(long, value_name = "TIME")]
    until: Option<Time>,
    /// Show only the candidate with this ID, or whose ID starts so
    #[arg(long, value_name = "ID", value_parser = id_prefix)]
    candidate: Option<String>,
    /// Use each recorded policy, and exit with 1 if a decision differs from the recorded one
    #[arg(long)]
    check: bool,
}

fn id_prefix(text: &str) -> Result<String, &'static str> {
    let is_prefix = (1..=24).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_prefix.then(|| text.to_ascii_lowercase()).ok_or("a candidate's ID is up to 24 hex digits")
}

#[derive(Serialize)]
struct Row<'a> {
    line: u64,
    at: Time,
    worker: &'a Worker,
    #[serde(flatten)]
    decision: Decision,
    /// What the recorded settings decide, where that selects otherwise.
    #[serde(skip_serializing_if = "Option::is_none")]
    was: Option<Was>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    differences: Vec<Difference>,
}

#[derive(Serialize)]
struct Was {
    action: Action,
    limit: usize,
    policy: Policy,
}

#[derive(Serialize)]
struct Difference {
    field: String,
    recorded: Value,
    replayed: Value,
}

#[derive(Default)]
struct Totals {
    shown: usize,
    cut: usize,
    /// Decisions that were compared with those of other settings, and how many of them changed.
    compared: usize,
    changed: usize,
    /// Decisions that were compared with their record, and how many of them differ.
    checked: usize,
    differing: usize,
}

struct Replay {
    given: Policy,
    /// Stands in for the policy of a `replan` that recorded none.
    usual: Policy,
    totals: Totals,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<u8> {
    let log = context.open_or(args.log.as_deref())?;
    let usual = file_settings()?.policy().map_err(Error::from)?;
    let mut replay = Replay { given: *log.policy(), usual, totals: Totals::default() };
    let mut out = Output::new();
    log.replay(|replan| {
        let is_other = |prefix: &String| !CandidateId::of(replan.candidate).as_str().starts_with(prefix);
        if args.until.is_some_and(|until| replan.at > until) || args.candidate.as_ref().is_some_and(is_other)
        {
            return Ok(());
        }
        let row = if args.check { replay.check(&replan)? } else { replay.compare(&replan)? };
        replay.totals.shown += 1;
        replay.totals.cut +=
            usize::from(row.decision.limit + row.decision.stuck.len() < row.decision.normal_limit);
        Ok(if context.json { out.json(&row) } else { row.print(&mut out, replay.totals.shown == 1) }?)
    })?;
    if !context.json {
        replay.totals.print(&mut out, args.check)?;
    }
    out.finish(u8::from(replay.totals.differing > 0))
}

impl Replay {
    /// Decides under the given settings, beside those that were in force.
    fn compare<'a>(&mut self, replan: &Replayed<'a>) -> Result<Row<'a>, Error> {
        let mut row = Row::new(replan, &self.given)?;
        let policy = replan.sizing.and_then(|sizing| sizing.policy().ok()?).unwrap_or(self.usual);
        if policy != self.given {
            let Decision { action, limit, selected, .. } = replan.decide(&policy)?;
            let has_changed = action != row.decision.action || selected != row.decision.selected;
            row.was = has_changed.then_some(Was { action, limit, policy });
            self.totals.compared += 1;
            self.totals.changed += usize::from(has_changed);
        }
        Ok(row)
    }

    /// Decides under the recorded settings, beside the recorded decision.
    fn check<'a>(&mut self, replan: &Replayed<'a>) -> Result<Row<'a>, Error> {
        let Some(sizing) = replan.sizing else { return Row::new(replan, &self.given) };
        let policy = sizing.policy().ok().flatten().unwrap_or(self.given);
        let mut row = Row::new(replan, &policy)?;
        let differences = sizing.differences(&row.decision).into_iter();
        row.differences =
            differences.map(|(field, recorded, replayed)| Difference { field, recorded, replayed }).collect();
        self.totals.checked += 1;
        self.totals.differing += usize::from(!row.differences.is_empty());
        Ok(row)
    }
}

impl<'a> Row<'a> {
    fn new(replan: &Replayed<'a>, policy: &Policy) -> Result<Self, Error> {
        let Replayed { line, at, worker, .. } = *replan;
        Ok(Self { line, at, worker, decision: replan.decide(policy)?, was: None, differences: Vec::new() })
    }

    fn print(&self, out: &mut Output, is_first: bool) -> io::Result<()> {
        if is_first {
            let heading = format!(
                "{:<20}  {:<24}  {:<7}  {:>8}  {:>12}  {:>12}  worker",
                "planned", "candidate", "action", "size", "fruitless", "waits"
            );
            writeln!(out, "{}", out.paint(DIM, heading))?;
        }
        let Decision { action, limit, normal_limit, .. } = self.decision;
        writeln!(
            out,
            "{}  {}  {:<7}  {:>8}  {:>12}  {:>12}  {}",
            show::time(self.at),
            self.decision.candidate_id,
            out.paint(show::style_of(action), action),
            if limit == normal_limit { limit.to_string() } else { format!("{normal_limit} -> {limit}") },
            show::duration(self.decision.effective_no_progress),
            show::duration(self.decision.provider_wait),
            printable(self.worker),
        )?;
        if action != Action::Normal {
            writeln!(out, "  {}", self.decision.reason)?;
        }
        if let Some(was) = &self.was {
            writeln!(
                out,
                "  {} it was {} with {} selected",
                out.paint(WARN, "changed:"),
                was.action,
                was.limit
            )?;
        }
        for Difference { field, recorded, replayed } in &self.differences {
            let text =
                format!("line {} recorded {field} {recorded}, and the replay gives {replayed}", self.line);
            writeln!(out, "  {} {}", out.paint(BAD, "differs:"), printable(&text))?;
        }
        Ok(())
    }
}

impl Totals {
    fn print(&self, out: &mut Output, is_check: bool) -> io::Result<()> {
        if self.shown == 0 {
            return writeln!(out, "There is no replan to show.");
        }
        write!(out, "\n{}, {} cut.", count(self.shown, "decision"), self.cut)?;
        if self.compared > 0 {
            write!(out, " Under these settings, {} would have changed.", self.changed)?;
        }
        match (self.checked, self.differing) {
            _ if !is_check => {}
            (0, _) => write!(out, " None was recorded with a `sizing`, so nothing was checked.")?,
            (checked, 0) => {
                write!(out, " {} all {checked} that were recorded agree.", out.paint(GOOD, "Checked:"))?
            }
            (checked, differing) => {
                write!(
                    out,
                    " {} {differing} of {checked} differ from what was recorded.",
                    out.paint(BAD, "Failed:")
                )?;
            }
        }
        writeln!(out)
    }
}
