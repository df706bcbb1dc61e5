//! `unstall status`.

use std::io::{self, Write};

use unstall_events::{count, printable};

use super::output::{self, BAD, BOLD, DIM, Output, WARN};
use super::{Context, show};
use crate::{AttemptSummary, Explanation, Record, Status};

/// A longer section is cut short. `--json` has all of it.
const MAX_ROWS: usize = 20;

/// Show what the run is doing, or how it ended
///
/// On a log that no run has used, it shows what is running, stalled, stuck or ready, and why.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  unstall status\n  unstall status --watch\n  unstall status lexer parser"
)]
pub struct Args {
    /// Show the attempts behind the decision for these records instead
    #[arg(value_name = "RECORD")]
    records: Vec<Record>,
    /// Keep the screen up to date until the run ends
    #[arg(long, short, conflicts_with_all = ["records", "scheduler"])]
    watch: bool,
    /// Show the scheduler's view of the whole log, even if a run has used it
    #[arg(long, conflicts_with = "records")]
    scheduler: bool,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<u8> {
    let log = context.open()?;
    if !args.records.is_empty() {
        let records = super::night::status::by_title(args.records, &log)?;
        return output::print(context.json, &log.explain(&records)?, explanation);
    }
    if args.watch {
        return super::night::status::watch(&log, context);
    } else if !args.scheduler && super::night::status::print(&log, context)? {
        return Ok(0);
    }
    let (status, stalled) = log.status_with_worst(if context.json { usize::MAX } else { MAX_ROWS })?;
    output::print(context.json, &status, |out, status| overview(out, status, stalled, &log.name()))
}

fn section<T>(
    out: &mut Output,
    title: impl std::fmt::Display,
    rows: &[T],
    mut row: impl FnMut(&mut Output, &T) -> io::Result<()>,
) -> io::Result<()> {
    if !rows.is_empty() {
        writeln!(out, "\n{title}")?;
    }
    rows.iter().take(MAX_ROWS).try_for_each(|item| row(out, item))?;
    count_the_rest(out, rows.len())
}

fn count_the_rest(out: &mut Output, rows: usize) -> io::Result<()> {
    if rows > MAX_ROWS { writeln!(out, "  and {} more", rows - MAX_ROWS) } else { Ok(()) }
}

fn overview(out: &mut Output, status: &Status, stalled: usize, log: &str) -> io::Result<()> {
    let Some(last_event_at) = status.last_event_at else {
        return writeln!(out, "Nothing has been logged in {} yet.", printable(log));
    };
    let (events, records) = (count(status.events as usize, "event"), count(status.records, "record"));
    writeln!(
        out,
        "{} of {records} finished; {events}, the last at {}",
        status.finished,
        show::time(last_event_at)
    )?;

    section(out, out.paint(BOLD, "Running"), &status.running, |out, running| {
        let AttemptSummary { worker, records, start, end, work, wait, .. } = &running.attempt;
        writeln!(out, "  {}: {}", printable(worker), show::some_names(records, 6))?;
        let (start, work, wait) = (show::time(*start), show::duration(*work), show::duration(*wait));
        write!(out, "    since {start}, {work} of work and {wait} of waits")?;
        if let Some(phase) = &running.phase {
            write!(out, ", now in {}", printable(phase))?;
        }
        if running.abandoned {
            write!(out, "; {} since {}", out.paint(WARN, "silent"), show::time(*end))?;
        }
        writeln!(out)
    })?;
    section(out, out.paint(BOLD, "Waiting for a provider"), &status.waiting, |out, waiting| {
        writeln!(out, "  {} until {}", printable(&waiting.worker), show::time(waiting.until))
    })?;
    section(out, out.paint(WARN, "Stalled"), &status.stalled, |out, decision| {
        let records = [&decision.selected[..], &decision.deferred].concat();
        writeln!(out, "  {} {}", out.paint(DIM, decision.candidate_id), show::some_names(&records, 4))?;
        writeln!(out, "    {}", decision.reason)
    })?;
    count_the_rest(out, stalled)?;
    let title = format!("{} (`unstall retry --stuck` starts them afresh)", out.paint(BAD, "Stuck"));
    section(out, title, &status.stuck, |out, stuck| {
        writeln!(out, "  {}: {}", printable(&stuck.record), stuck.reason)?;
        stuck.last_failure.iter().try_for_each(|diagnosis| writeln!(out, "    {}", show::error_of(diagnosis)))
    })?;
    if !status.ready.is_empty() {
        writeln!(out, "\n{}\n  {}", out.paint(BOLD, "Ready for a build"), show::names(&status.ready))?;
    }
    if status.running.len() + status.stalled.len() + status.stuck.len() + status.ready.len() == 0 {
        writeln!(out, "Nothing is running, stalled, stuck or ready.")?;
    }
    Ok(())
}

fn explanation(out: &mut Output, explanation: &Explanation) -> io::Result<()> {
    show::decision(out, &explanation.decision)?;
    if !explanation.finished.is_empty() {
        show::field(out, "finished", show::names(&explanation.finished))?;
    }
    if let Some(reset) = explanation.reset_at {
        show::field(out, "progress", format_args!("last at {}", show::time(reset)))?;
    }
    let attempts = &explanation.attempts;
    if attempts.is_empty() {
        return writeln!(out, "\nNo attempt counts against these records.");
    }
    let earlier = attempts.len().saturating_sub(MAX_ROWS);
    let heading = format!(
        "{:<20}  {:>7}  {:>12}  {:>12}  {:<16}  worker",
        "began", "records", "work", "waits", "outcome"
    );
    writeln!(out, "\n{}", out.paint(DIM, heading))?;
    if earlier > 0 {
        writeln!(out, "({})", count(earlier, "earlier attempt"))?;
    }
    for attempt in &attempts[earlier..] {
        let outcome = attempt
            .outcome
            .map_or(if attempt.open { "running" } else { "ended" }, |outcome| outcome.as_str());
        writeln!(
            out,
            "{}  {:>7}  {:>12}  {:>12}  {outcome:<16}  {}{}",
            show::time(attempt.start),
            attempt.records.len(),
            show::duration(attempt.work),
            show::duration(attempt.wait),
            printable(&attempt.worker),
            if attempt.empty_handed { "  (empty-handed)" } else { "" },
        )?;
    }
    Ok(())
}
