//! `unstall retry`.

use std::io::Write;

use serde::Serialize;
use unstall_events::{count, distinct};

use super::failure::warn;
use super::{Context, output, show};
use crate::Record;

/// Start records afresh, finished or not, and forget the attempts that held them
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  unstall retry parser\n  unstall retry --stuck")]
pub struct Args {
    /// The records to start afresh
    #[arg(required_unless_present = "stuck", conflicts_with = "stuck", value_name = "RECORD")]
    records: Vec<Record>,
    /// Retry every record that is stuck
    #[arg(long)]
    stuck: bool,
}

#[derive(Serialize)]
struct Done {
    retried: Vec<Record>,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<u8> {
    let log = context.open()?;
    let retried = if args.stuck {
        log.retry_stuck()?
    } else {
        let records = distinct(&args.records).into_owned();
        for record in &records {
            if log.inspect(|projection| projection.find(record))?.is_none() {
                warn(format_args!("the log has never named `{record}`"));
            }
        }
        log.retry(&records)?;
        records
    };
    output::print(context.json, &Done { retried }, |out, Done { retried }| match retried.len() {
        0 => writeln!(out, "No record is stuck."),
        number => writeln!(out, "Started {} afresh: {}", count(number, "record"), show::names(retried)),
    })
}
