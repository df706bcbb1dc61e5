//! `unstall import`.

use std::path::PathBuf;

use unstall_agents::{DamagedLines, Import, SourceError, sources};
use unstall_events::{count, distinct};

use super::Context;
use super::failure::{refuse, warn};
use super::output::Output;
use crate::{Record, Time};

/// Print the events found in agent transcripts, ready for `append`
///
/// It reads the transcripts of Codex, Claude Code and Gemini CLI. Each prompt's turn is an attempt. The events'
/// IDs come from the transcript, so appending them twice changes nothing. No prompt or file content goes into
/// them. The output is JSON Lines, with or without `--json`.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  unstall import ~/.codex/sessions | unstall append
  unstall import session.jsonl --record parser --record lexer")]
pub struct Args {
    /// A transcript, which may be gzipped; a folder of them; or - for stdin
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A record that every attempt worked on [default: one named after the conversation]
    #[arg(long = "record", value_name = "RECORD")]
    records: Vec<Record>,
}

pub fn run(args: Args, _context: &Context) -> anyhow::Result<u8> {
    let import = Import { records: distinct(&args.records).into(), now: Time::now() };
    let (mut out, mut passed_over) = (Output::new(), Vec::new());
    let damaged = import.read(sources(&args.files, &mut passed_over), |events| {
        events.iter().try_for_each(|event| out.json(event)).map_err(anyhow::Error::from)
    });
    let damaged = damaged.map_err(|error| error.downcast().map_or_else(|other| other, source_failure))?;
    warn_of_skipped(&damaged, &passed_over);
    out.finish(0)
}

/// Gives a file that is at fault its hint and exit code.
pub fn source_failure(error: SourceError) -> anyhow::Error {
    let hint = error.hint();
    let error = anyhow::Error::from(error);
    match hint {
        Some(hint) => refuse(format_args!("{error:#}"), hint),
        None => error,
    }
}

/// Warns of what was left out, in two lines however much that was.
pub fn warn_of_skipped(damaged: &[DamagedLines], passed_over: &[SourceError]) {
    if let Some(first) = damaged.first() {
        let lines = count(damaged.iter().map(|file| file.count).sum(), "damaged line");
        let others = if damaged.len() > 1 {
            format!(" and {}", count(damaged.len() - 1, "other file"))
        } else {
            String::new()
        };
        warn(format_args!("skipped {lines} in {}{others}", first.path.display()));
    }
    // A file that cannot be read matters more than one that is no transcript.
    if let Some(example) = passed_over.iter().min_by_key(|error| !matches!(error, SourceError::Io { .. })) {
        warn(format_args!("passed over {}, for example: {example}", count(passed_over.len(), "file")));
    }
}
