//! `unstall run --dry-run`.

use std::io::Write;

use serde_json::json;
use unstall_events::{count, printable};
use unstall_run::Preview;

use crate::cli::{output, show};

pub fn print(Preview { claims, plan, command, prompt }: &Preview, json: bool) -> anyhow::Result<u8> {
    output::print(
        json,
        &json!({"claims": claims, "plan": plan, "command": command, "prompt": prompt}),
        |out, _| {
            if !claims.is_empty() {
                writeln!(out, "First it judges the open claims to {}. If they land:", show::names(claims))?;
            }
            let Some(prompt) = prompt else {
                return writeln!(out, "It would start no attempt. {}", printable(&plan.reason));
            };
            writeln!(out, "It would start with {}.", count(plan.selected.len(), "task"))?;
            show::field(out, "tasks", show::names(&plan.selected))?;
            show::field(out, "command", show::command(command.iter().map(String::as_str)))?;
            writeln!(out)?;
            prompt.lines().try_for_each(|line| writeln!(out, "{}", printable(&line.replace('\t', "    "))))
        },
    )
}
