//! `unstall retry`.

use std::io::Write;

use serde::Serialize;
use unstall_events::count;

use super::night::orders::retry;
use super::{Context, output, show};
use crate::Record;

/// Start tasks afresh, finished or not, and forget the attempts at them
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  unstall retry 'nested comments'\n  unstall retry --stuck")]
pub struct Args {
    /// An ID, or a part of a title that only one task has
    #[arg(required_unless_present = "stuck", conflicts_with = "stuck", value_name = "RECORD")]
    records: Vec<Record>,
    /// Retry every task that is stuck
    #[arg(long)]
    stuck: bool,
}

#[derive(Serialize)]
struct Done {
    retried: Vec<Record>,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<u8> {
    let log = context.open()?;
    let retried = if args.stuck { log.retry_stuck()? } else { retry(&args.records, &log, context)? };
    let titles =
        log.inspect(|projection| retried.iter().map(|record| show::title(projection, record)).collect())?;
    let titles: Vec<String> = titles;
    output::print(context.json, &Done { retried }, |out, _| match titles.len() {
        0 => writeln!(out, "No task is stuck."),
        number => writeln!(out, "Started {} afresh: {}", count(number, "task"), show::titles(&titles)),
    })
}
