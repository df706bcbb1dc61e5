//! `unstall append`.

mod diagnosis;
mod flags;

use std::io::{self, IsTerminal, Write};

use serde::Serialize;
use unstall_events::{count, follow_input, spool_input};

use super::Context;
use super::failure::{self, refuse};
use super::output::Output;
use crate::{Error, InputError, Lines, Time, Unstall, Uuid};
use flags::EventFlags;

/// Append events to the log: those on stdin, or one given by its type and flags
///
/// Stdin holds JSON Lines, indented objects or arrays. If one event is bad, none is appended. `at` and
/// `id` are filled in. The command returns once the events are on disk.
#[derive(clap::Args)]
#[command(after_help = "Types and their fields (? marks an optional one):
  replan        records, sizing?
  handoff       records, from?, module?
  providerWait  seconds or since, reason?
  progress      records, done?, evidence?
  phase         name
  heartbeat
  ready         records
  receipt       records, ok
  stop          outcome?, blamed?, diagnosis?, costUsd?
  retry         records

Examples:
  unstall append handoff lexer parser
  unstall append providerWait --seconds 60
  unstall append progress --done lexer
  unstall append stop --outcome failed --diagnosis build.log
  echo '{\"type\":\"heartbeat\"}' | unstall append")]
pub struct Args {
    /// Take stdin line by line, and answer each line once it is on disk or refused
    #[arg(long, conflicts_with = "kind")]
    follow: bool,
    #[command(flatten)]
    event: EventFlags,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Answer<'a> {
    Appended { appended: usize, ids: &'a [Uuid] },
    Refused { error: String, hint: &'a str, line: u64 },
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<u8> {
    let log = context.open()?;
    if args.follow {
        return follow(&log, context.json);
    }
    let lines = match args.event.event(&log)? {
        Some(event) => {
            let mut lines = Lines::default();
            lines.push(event, Time::now()).map_err(Error::from)?;
            lines
        }
        None if io::stdin().is_terminal() => {
            return Err(refuse(
                "no event was given",
                "pipe events in, or name one: `unstall append handoff a b`",
            ));
        }
        None => spool_input(io::stdin(), Time::now()).map_err(Error::from)?,
    };
    log.append_lines(&lines)?;
    let mut out = Output::new();
    acknowledge(&mut out, &lines, context.json)?;
    out.finish(0)
}

fn acknowledge(out: &mut Output, lines: &Lines, json: bool) -> io::Result<()> {
    let ids = lines.ids();
    if json {
        out.json(&Answer::Appended { appended: ids.len(), ids })
    } else {
        writeln!(out, "Appended {}.", count(ids.len(), "event"))
    }
}

/// Answers every line that is not blank with exactly one line, so that a caller can wait for it.
fn follow(log: &Unstall, json: bool) -> anyhow::Result<u8> {
    let mut out = Output::new();
    let mut code = 0;
    for lines in follow_input(io::stdin().lock()) {
        let appended = match lines {
            Ok((line, lines)) => match log.append_lines(&lines) {
                Err(Error::Event(cause)) => Err(InputError::Event { line, cause }),
                done => done.map(|()| Ok(lines))?,
            },
            Err(error) => Err(error),
        };
        let answered = match appended {
            Ok(lines) => acknowledge(&mut out, &lines, json),
            Err(InputError::Event { line, cause }) => {
                code = failure::report(&Error::from(InputError::Event { line, cause: cause.clone() }).into());
                if json {
                    out.json(&Answer::Refused { error: cause.to_string(), hint: cause.hint(), line })
                } else {
                    writeln!(out, "Refused line {line}.")
                }
            }
            Err(error) => return Err(Error::from(error).into()),
        };
        // A caller that stops listening may still be sending, and those events must not be lost.
        if let Err(error) = answered.and_then(|()| out.flush())
            && error.kind() != io::ErrorKind::BrokenPipe
        {
            return Err(error.into());
        }
    }
    Ok(code)
}
