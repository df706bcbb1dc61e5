//! `unstall diff`.

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use anstyle::{AnsiColor, Style};
use anyhow::Context as _;
use serde_json::json;
use unstall_tree::{Change, Repo};

use super::target::Queues;
use super::words;
use crate::cli::Context;
use crate::cli::output::{self, BOLD, DIM, Output};
use crate::{Record, Unstall};

/// Print a task's landed or parked change, as a patch that `git apply` takes
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  unstall diff 'nested comments'\n  unstall diff T014 | git apply")]
pub struct Args {
    /// An ID, or a part of a title that only one task has
    record: Record,
}

pub fn run(args: Args, log: &Unstall, context: &Context) -> anyhow::Result<u8> {
    let mut queues = Queues::new(log, context)?;
    let target = queues.find(&args.record)?;
    let change = log.inspect(|projection| {
        let task = projection.record_named(&target.record)?.map(|state| state.task());
        // A landing clears the parked change, so one that is parked is the later.
        Ok(task.and_then(|it| {
            it.parked
                .clone()
                .map(|diff| ("parked", diff))
                .or(Some(unstall_tree::LANDED).zip(it.landed.clone()))
        }))
    })?;
    let (state, diff) =
        change.with_context(|| format!("no change has landed or been parked for `{}`", target.title))?;
    let run = target.place.and_then(|place| queues.runs.get(place)).or(queues.runs.first());
    let folder =
        run.map(|run| Path::new(&run.start.folder)).filter(|it| it.is_dir()).unwrap_or(Path::new("."));
    let repo =
        Repo::find(folder)?.with_context(|| format!("{} is in no git repository", folder.display()))?;
    let patch = repo
        .patch(&Change { before: diff.before.parse()?, after: diff.after.parse()? })
        .with_context(|| format!("this repository no longer has the change for `{}`", target.title))?;

    let json = json!({"record": target.record, "state": state, "patch": String::from_utf8_lossy(&patch)});
    output::print(context.json, &json, |out, _| {
        if !io::stdout().is_terminal() {
            return out.write_all(&patch);
        }
        writeln!(out, "{}", out.paint(DIM, format_args!("The {state} change for: {}", target.title)))?;
        for_terminal(out, &String::from_utf8_lossy(&patch))
    })
}

fn for_terminal(out: &mut Output, patch: &str) -> io::Result<()> {
    for line in patch.lines() {
        let style = match line.as_bytes() {
            [b'd', ..] => BOLD,
            [b'+', ..] => AnsiColor::Green.on_default(),
            [b'-', ..] => AnsiColor::Red.on_default(),
            [b'@', ..] => AnsiColor::Cyan.on_default(),
            _ => Style::new(),
        };
        writeln!(out, "{}", out.paint(style, words::with_tabs(line)))?;
    }
    Ok(())
}
