//! `unstall verify`.

use std::ffi::OsString;
use std::io::{self, Write};

use unstall_events::{count, printable};

use super::Context;
use super::output::{self, BAD, GOOD, Output};
use crate::{CacheCheck, Verification};

/// Check the log and its cache. Exits with 1 if it finds a fault
///
/// It lists damaged lines, events that touch no attempt (often a misspelt worker), and any difference
/// between the cache and the log. It writes nothing.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  unstall verify --json | jq .damaged")]
pub struct Args {
    /// The log to check [default: the current one]
    log: Option<OsString>,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<u8> {
    let log = context.open_or(args.log.as_deref())?;
    // Damaged lines are listed below, so they need no warning too.
    let verification = log.watched_by(super::watcher::TerminalWatcher::without_warnings()).verify()?;
    output::print(context.json, &verification, for_people)?;
    Ok(u8::from(!verification.ok))
}

fn for_people(out: &mut Output, found: &Verification) -> io::Result<()> {
    for (listed, total, noun) in [
        (&found.damaged, found.damaged_count, "damaged line"),
        (&found.stray, found.stray_count, "stray event"),
    ] {
        if total > 0 {
            writeln!(out, "{}", out.paint(BAD, count(total, noun)))?;
        }
        for finding in listed {
            writeln!(out, "  line {}: {}", finding.line, printable(&finding.problem))?;
        }
        if total > listed.len() {
            writeln!(out, "  and {} more", total - listed.len())?;
        }
    }
    let cache = match found.cache {
        CacheCheck::Absent => "there is no cache yet",
        CacheCheck::Same => "the cache agrees with the log",
        CacheCheck::Unusable => {
            "the cache is damaged, outdated or from another log: `unstall rebuild` replaces it"
        }
        CacheCheck::Different => "the cache differs from the log: run `unstall rebuild`",
    };
    let verdict = if found.ok { out.paint(GOOD, "ok") } else { out.paint(BAD, "faulty") };
    write!(out, "{verdict}: {}", count(found.events as usize, "event"))?;
    if found.duplicates > 0 {
        write!(out, " and {} sent twice", found.duplicates)?;
    }
    writeln!(out, "; {cache}")
}
