//! `unstall logs`.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Context as _;
use serde_json::json;
use unstall_run::LoggedRun;
use walkdir::{DirEntry, WalkDir};

use super::activity::output_file;
use super::target::{Queues, Target};
use super::words;
use crate::cli::failure::explain;
use crate::cli::output::{BOLD, Output};
use crate::cli::{Context, show};
use crate::{Projection, Record, Stale, Time, Unstall};

const POLL: Duration = Duration::from_millis(100);
/// Only the latest files can still grow. This is room for the most jobs that a run can have.
const MOST_FOLLOWED: usize = 512;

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
    /// How much of it has been printed.
    offset: u64,
}

pub fn run(args: Args, log: &Unstall, context: &Context) -> anyhow::Result<u8> {
    let target = args.record.map(|name| Queues::new(log, context)?.find(&name)).transpose()?;
    let (mut out, folder) = (Output::new(), log.store.run_folder());
    let (mut sources, mut last_printed) = (Vec::<Source>::new(), None);
    // An attempt may begin and end between two looks, so the folder is watched as well as the log.
    let watches_folder = args.follow && target.is_none();
    let list = || if watches_folder { files_in(&folder) } else { Vec::new() };
    let (older, mut seen): (HashSet<_>, _) = (list().into_iter().collect(), HashSet::new());
    loop {
        // This comes before the reading, so that a run's last words are not missed.
        let runs = LoggedRun::all(&log.store).map_err(explain)?;
        let files =
            list().into_iter().filter(|path| !older.contains(path)).map(|path| (path, "The run".into()));
        let (outputs, is_finished) = log.inspect(|projection| match &target {
            Some(target) => of_task(projection, target),
            None => Ok((of_jobs(projection, &runs)?, false)),
        })?;
        let is_last = !args.follow || is_finished || !runs.iter().any(|run| run.is_alive);
        let outputs = outputs.into_iter().map(|(path, heading)| (output_file(&folder, &path), heading));
        let new = outputs.chain(files).filter(|(path, _)| seen.insert(path.clone()));
        sources.extend(new.map(|(path, heading)| Source { path, heading, offset: 0 }));
        sources.sort_by(|a, b| a.path.file_name().cmp(&b.path.file_name()));
        for source in &mut sources {
            let lines =
                source.read(is_last).with_context(|| format!("cannot read {}", source.path.display()))?;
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
        sources.drain(..sources.len().saturating_sub(MOST_FOLLOWED));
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
    Ok(outputs)
}

/// Lists the output of every run. A file is named for the time at which it was begun.
fn files_in(runs: &Path) -> Vec<PathBuf> {
    let files = WalkDir::new(runs).min_depth(2).max_depth(2).into_iter().flatten().map(DirEntry::into_path);
    files.filter(|path| path.extension().is_some_and(|ending| ending == "log")).collect()
}

impl Source {
    /// Returns the lines that are new. The file may not be there yet, or may have been deleted for its age.
    fn read(&mut self, is_over: bool) -> io::Result<Vec<String>> {
        let about = match self.path.metadata() {
            Ok(about) if about.len() > self.offset => about,
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => return Ok(Vec::new()),
        };
        let (mut file, mut bytes) = (File::open(&self.path)?, Vec::new());
        file.seek(SeekFrom::Start(self.offset))?;
        file.read_to_end(&mut bytes)?;
        if !is_over {
            bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1));
        }
        if self.offset == 0 && !bytes.is_empty() {
            let written = Time::default() + about.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
            self.heading += &format!(" ({})", words::clock(written));
        }
        self.offset += bytes.len() as u64;
        Ok(bytes.split_inclusive(|byte| *byte == b'\n').map(words::output_line).collect())
    }
}
