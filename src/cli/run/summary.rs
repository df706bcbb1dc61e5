//! What a run prints on stdout: how it ended, or what it would do.

use std::io::{self, Write};

use serde_json::json;
use unstall_events::{count, printable};
use unstall_run::{Cap, Ending, Options, Preview, Summary, spoken};

use crate::cli::failure::warn;
use crate::cli::output::{self, BAD, BOLD, GOOD, Output, WARN};
use crate::cli::show::{self, brief};

/// A longer list is cut short. `--json` has all of it.
const STUCK_SHOWN: usize = 100;

/// Prints `summary` and returns its exit code, which a closed stdout must not turn into success.
pub fn print(summary: &Summary, options: &Options, json: bool) -> u8 {
    if let Err(error) = output::print(json, summary, |out, summary| for_people(out, summary, options)) {
        warn(format_args!("cannot print the summary: {error}"));
    }
    summary.exit_code
}

fn for_people(out: &mut Output, summary: &Summary, options: &Options) -> io::Result<()> {
    let (style, headline) = match &summary.ending {
        Ending::Finished => (GOOD, "finished"),
        Ending::NeedsPerson => (BAD, "needs a person"),
        Ending::BrokenEnvironment { .. } => (BAD, "broken environment"),
        Ending::Cap { .. } => (WARN, "stopped at a cap"),
        Ending::Interrupted => (WARN, "interrupted"),
    };
    let total = count(summary.total + summary.vanished.len(), "record");
    writeln!(out, "{}: {} of {total} finished", out.paint(style, headline), summary.finished)?;
    let attempts = count(summary.attempts as usize, "attempt");
    let cost = summary.cost_usd.map(|usd| format!(", ${usd:.2}")).unwrap_or_default();
    show::field(out, "spent", format_args!("{attempts}, {}{cost}", spoken(summary.duration)))?;
    if !summary.waited.is_zero() {
        show::field(out, "waited", format_args!("{} for the provider", spoken(summary.waited)))?;
    }
    for stuck in summary.stuck.iter().take(STUCK_SHOWN) {
        let error = stuck.error.as_deref().unwrap_or("no error was logged");
        show::field(
            out,
            "stuck",
            format_args!("{}: {}", out.paint(BOLD, brief(&stuck.record)), brief(error)),
        )?;
        if let Some(file) = &stuck.output {
            show::field(out, "", printable(&file.to_string_lossy()))?;
        }
    }
    if summary.stuck.len() > STUCK_SHOWN {
        show::field(out, "stuck", format_args!("and {} more", summary.stuck.len() - STUCK_SHOWN))?;
    }
    if !summary.vanished.is_empty() {
        show::field(out, "vanished", show::names(&summary.vanished))?;
    }
    if let Ending::BrokenEnvironment { error, output } = &summary.ending {
        show::field(out, "error", brief(error))?;
        if let Some(file) = output {
            show::field(out, "output", printable(&file.to_string_lossy()))?;
        }
    }
    advice(summary, options).map_or(Ok(()), |advice| writeln!(out, "{advice}"))
}

fn advice(summary: &Summary, options: &Options) -> Option<String> {
    Some(match summary.ending {
        Ending::Finished => return None,
        Ending::NeedsPerson if summary.stuck.is_empty() => {
            "Those records left the queue unfinished. Put them back, or run again to accept that.".into()
        }
        Ending::NeedsPerson => "Mend the cause, then `unstall retry --stuck` starts these afresh.".into(),
        Ending::BrokenEnvironment { .. } => {
            let permissions = if options.agent.is_some() && options.command.is_empty() {
                " If the agent was not allowed to act, give it its permission options after `--`."
            } else {
                ""
            };
            format!("No record is charged for this. Mend it and run again.{permissions}")
        }
        Ending::Cap { cap } => {
            let flag = match cap {
                Cap::Cost => "--max-cost",
                Cap::Duration => "--max-duration",
                Cap::Attempts => "--max-attempts",
                Cap::Wait => "--max-wait",
            };
            format!("{flag} counts across restarts, so raise it to go on.")
        }
        Ending::Interrupted => "Run the same command to go on.".into(),
    })
}

pub fn print_preview(Preview { plan, command, prompt }: &Preview, json: bool) -> anyhow::Result<u8> {
    output::print(json, &json!({"plan": plan, "command": command, "prompt": prompt}), |out, _| {
        let Some(prompt) = prompt else {
            return writeln!(out, "{}: {}", plan.next.as_str(), plan.reason);
        };
        show::decision(out, plan)?;
        show::field(out, "command", printable(&command.join(" ")))?;
        writeln!(out)?;
        prompt.lines().try_for_each(|line| writeln!(out, "{}", printable(&line.replace('\t', "    "))))
    })
}
