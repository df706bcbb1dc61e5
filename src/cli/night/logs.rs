//! `unstall logs`.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use anyhow::Context as _;
use serde_json::json;
use unstall_run::LoggedRun;

use super::activity::output_file;
use super::target::{Queues, Target};
use super::{explain, words};
use crate::cli::output::{BOLD, Output};
use crate::cli::{Context, show};
use crate::{Projection, Record, Stale, Unstall};

const POLL: Duration = Duration::from_millis(100);

/// Show what the agent said and did, and the check's output
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  unstall logs -f\n  unstall logs 'nested comments' | less")]
pub struct Args {
    /// Show this task's last four attempts: an ID, or a part of a title [default: each job's latest]
    record: Option<Record>,
    /// Go on printing until the run ends, or the task is finished
    #[arg(long, short)]
    follow: bool,
}

/// One attempt's output.
struct Source {
    path: PathBuf,
    heading: String,
    file: Option<File>,
    /// The start of a line that is still being written.
    partial: Vec<u8>,
}

pub fn run(args: Args, log: &Unstall, context: &Context) -> anyhow::Result<u8> {
    let target = args.record.map(|name| Queues::new(log, context)?.find(&name)).transpose()?;
    let (mut out, folder) = (Output::new(), log.store.run_folder());
    let (mut sources, mut last_printed) = (Vec::<Source>::new(), None);
    let mut seen = HashSet::new();
    loop {
        // This comes before the reading, so that a run's last words are not missed.
        let runs = LoggedRun::all(&log.store).map_err(explain)?;
        let (outputs, is_finished) = log.inspect(|projection| match &target {
            Some(target) => of_task(projection, target),
            None => Ok((of_jobs(projection, &runs)?, false)),
        })?;
        let is_last = !args.follow || is_finished || !runs.iter().any(|run| run.is_alive);
        let mut current = Vec::new();
        for (path, heading) in outputs {
            let path = output_file(&folder, &path);
            if seen.insert(path.clone()) {
                sources.push(Source { path: path.clone(), heading, file: None, partial: Vec::new() });
            }
            current.push(path);
        }
        for source in &mut sources {
            let is_over = is_last || !current.contains(&source.path);
            let lines =
                source.read(is_over).with_context(|| format!("cannot read {}", source.path.display()))?;
            if lines.is_empty() {
                continue;
            }
            if context.json {
                out.json(&json!({"file": source.path.to_string_lossy(), "lines": lines}))?;
                continue;
            }
            let earlier = last_printed.replace(source.path.clone());
            if earlier != last_printed {
                let gap = if earlier.is_some() { "\n" } else { "" };
                writeln!(out, "{gap}{}", out.paint(BOLD, format_args!("── {}", source.heading)))?;
            }
            lines.iter().try_for_each(|line| writeln!(out, "{line}"))?;
        }
        sources.retain(|source| current.contains(&source.path));
        if is_last {
            break;
        }
        out.flush()?;
        thread::sleep(POLL);
    }
    if last_printed.is_none() && !context.json {
        let why = if seen.is_empty() { "There has been no attempt" } else { "No output is kept" };
        writeln!(out, "{why}{}.", target.map(|it| format!(" for `{}`", it.title)).unwrap_or_default())?;
    }
    out.finish(0)
}

/// Returns the file and the heading of each kept attempt at a task, and whether its last is over for good.
fn of_task(projection: &Projection, target: &Target) -> Result<(Vec<(String, String)>, bool), Stale> {
    let Some(state) = projection.record_named(&target.record)? else { return Ok((Vec::new(), false)) };
    let outputs = state.task().outputs.iter().map(|path| (path.clone(), target.title.clone()));
    Ok((outputs.collect(), state.is_finished))
}

/// Does the same for the latest attempt of each job, of the runs that are alive or else of the last.
fn of_jobs(projection: &Projection, runs: &[LoggedRun]) -> Result<Vec<(String, String)>, Stale> {
    let mut outputs = Vec::new();
    for (_, run) in runs.iter().enumerate().filter(|(place, run)| *place == 0 || run.is_alive) {
        for job in run.jobs(projection)?.into_iter().flatten().filter_map(|worker| worker.job.as_ref()) {
            let titles = job.assignment.records.iter().map(|record| show::title(projection, record));
            let heading = show::titles(&titles.collect::<Result<Vec<_>, _>>()?);
            outputs.extend(job.assignment.output.clone().map(|path| (path, heading)));
        }
    }
    outputs.sort();
    Ok(outputs)
}

impl Source {
    /// Returns the lines that are new. The file may not be there yet, or may have been deleted for its age.
    fn read(&mut self, is_over: bool) -> io::Result<Vec<String>> {
        let file = match &mut self.file {
            Some(file) => file,
            None => match File::open(&self.path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
                file => {
                    let (file, heading) = (self.file.insert(file?), &mut self.heading);
                    let written = file.metadata()?.modified()?.duration_since(std::time::UNIX_EPOCH);
                    *heading +=
                        &format!(" ({})", words::clock(crate::Time::default() + written.unwrap_or_default()));
                    file
                }
            },
        };
        file.read_to_end(&mut self.partial)?;
        let whole = self.partial.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
        let rest = self.partial.split_off(if is_over { self.partial.len() } else { whole });
        let bytes = std::mem::replace(&mut self.partial, rest);
        Ok(bytes.split_inclusive(|byte| *byte == b'\n').map(words::output_line).collect())
    }
}
