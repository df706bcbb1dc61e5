//! `unstall rebuild`.

use std::io::Write;

use serde::Serialize;
use unstall_events::count;

use super::{Context, output};

/// Recompute the cache from the log. Other commands do this by themselves when they need to
#[derive(clap::Args)]
#[command(after_help = "Example:\n  unstall rebuild --log night.jsonl")]
pub struct Args {}

#[derive(Serialize)]
struct Rebuilt {
    events: u64,
    records: usize,
}

pub fn run(_: Args, context: &Context) -> anyhow::Result<u8> {
    let log = context.open()?;
    log.rebuild()?;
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
