//! `unstall export`.

use std::ffi::OsString;
use std::io::Write;

use super::Context;
use super::output::Output;

/// Print a log's events as JSON Lines, ready for `append`
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  unstall export | unstall append --log 'postgres://db.example.com/work#night'"
)]
pub struct Args {
    /// The log to print [default: the current one]
    log: Option<OsString>,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<u8> {
    let log = context.open_or(args.log.as_deref())?;
    let mut out = Output::new();
    log.read(|block| {
        for entry in &block.entries {
            out.write_all(&entry.event.line_for_append(block.text(entry)))?;
            out.write_all(b"\n")?;
        }
        Ok(())
    })?;
    out.finish(0)
}
