//! What a run prints on stdout: how it ended, or what it would do.

use std::io::{self, Write};

use serde_json::json;
use unstall_events::{count, printable};
use unstall_run::{Preview, Summary, spoken};

use crate::cli::failure::warn;
use crate::cli::output::{self, Output};
use crate::cli::show::{self, brief};

/// Prints `summary` and returns its exit code, which a closed stdout must not turn into success.
pub fn print(summary: &Summary, json: bool) -> u8 {
    if let Err(error) = output::print(json, summary, for_people) {
        warn(format_args!("cannot print the summary: {error}"));
    }
    summary.exit_code.unwrap_or(1)
}

fn for_people(out: &mut Output, summary: &Summary) -> io::Result<()> {
    writeln!(
        out,
        "{} of {} finished in {}.",
        summary.finished,
        count(summary.total, "task"),
        spoken(summary.duration)
    )?;
    summary.error.iter().try_for_each(|error| writeln!(out, "{}", printable(error)))?;
    let Summary { stuck, asks, to_confirm, skipped, .. } = summary;
    for (label, tasks) in
        [("Stuck", stuck), ("Asks you", asks), ("To confirm", to_confirm), ("Skipped", skipped)]
    {
        for task in tasks {
            show::field(
                out,
                label,
                format_args!("{}: {}", brief(&task.title), brief(task.error.as_deref().unwrap_or_default())),
            )?;
        }
    }
    Ok(())
}

pub fn print_preview(Preview { claims, plan, command, prompt }: &Preview, json: bool) -> anyhow::Result<u8> {
    output::print(
        json,
        &json!({"claims": claims, "plan": plan, "command": command, "prompt": prompt}),
        |out, _| {
            if !claims.is_empty() {
                writeln!(out, "First it judges the open claims to {}. If they land:", show::names(claims))?;
            }
            let Some(prompt) = prompt else {
                return writeln!(out, "{}: {}", plan.next.as_str(), plan.reason);
            };
            show::decision(out, plan)?;
            show::field(out, "command", printable(&command.join(" ")))?;
            writeln!(out)?;
            prompt.lines().try_for_each(|line| writeln!(out, "{}", printable(&line.replace('\t', "    "))))
        },
    )
}
