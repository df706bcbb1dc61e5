//! `unstall rebuild`.

use std::io::Write;

use serde::Serialize;
use unstall_events::{LogError, count};

use super::{Context, output};
use crate::Error;

/// Recompute the cache from the log. Other commands do this by themselves when they need to
#[derive(clap::Args)]
#[command(after_help = "Example:\n  unstall rebuild --log night.jsonl")]
pub struct Args {
    /// Go on from the log as it is, though it was shortened, replaced or deleted
    #[arg(long)]
    force: bool,
}

#[derive(Serialize)]
struct Rebuilt {
    events: u64,
    records: usize,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<u8> {
    let log = context.open()?;
    if args.force {
        log.accept_loss()?;
    }
    match log.rebuild() {
        Err(Error::Log(LogError::Missing { .. })) if args.force => {}
        rebuilt => rebuilt?,
    }
    let rebuilt =
        log.inspect(|state| Ok(Rebuilt { events: state.event_count(), records: state.record_count() }))?;
    // The cache is saved, and freeing millions of records one by one would only delay the exit.
    std::mem::forget(log);
    output::print(context.json, &rebuilt, |out, Rebuilt { events, records }| {
        writeln!(
            out,
            "Rebuilt the cache from {} about {}.",
            count(*events as usize, "event"),
            count(*records, "record")
        )
    })
}
