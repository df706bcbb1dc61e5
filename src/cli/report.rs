//! `unstall report`.

use std::collections::HashMap;
use std::env;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use encoding_rs_io::DecodeReaderBytes;
use unstall_events::Diff;
use unstall_mask::Secrets;
use unstall_report::{PatchSource, ReadError, Report, ReportOptions, Reporter, TimeZone};
use unstall_tree::{Change, Patches, Repo};

use super::Context;
use super::context::file_settings;
use super::failure::refuse;
use super::import::{source_failure, warn_of_skipped};
use super::output::print;
use super::watcher::TerminalWatcher;
use crate::{Error, LogError, Time, Watcher};
use unstall_store::is_meant_for_a_server;

/// Show where the time went, by phase, in logs or agent transcripts
///
/// It reads the transcripts of Codex, Claude Code and Gemini CLI as they are, and writes to no log.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  unstall report ~/.codex/sessions ~/.claude/projects
  unstall report --last 20 --steps
  unstall report --last 20 --json > baseline.json
  unstall report --last 20 --against baseline.json
  unstall report --html report.html")]
pub struct Args {
    /// A log or transcript, a folder of them, a postgres:// URL, or - for stdin [default: the current log]
    #[arg(value_name = "LOG or TRANSCRIPT")]
    sources: Vec<PathBuf>,
    /// Report on only the last N attempts
    #[arg(long, value_name = "N")]
    last: Option<NonZeroUsize>,
    /// List each attempt's phases
    #[arg(long)]
    steps: bool,
    /// Print Markdown
    #[arg(long)]
    markdown: bool,
    /// Compare with an earlier `report --json`, by effective seconds per finished record
    #[arg(long, value_name = "BASELINE.json")]
    against: Option<PathBuf>,
    /// Also write a self-contained page, with each task's fate and change and a timeline
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<u8> {
    if args.markdown && context.json {
        return Err(refuse("--markdown and --json cannot be used together", "choose one"));
    }
    let baseline = args.against.as_deref().map(read_baseline).transpose()?;
    let options = ReportOptions { last: args.last, steps: args.steps };
    let reporter = match &args.html {
        Some(path) => {
            check_replaceable(path)?;
            Reporter::for_page(options).with_policy(context.flags().or(&file_settings()?).policy()?)
        }
        None => Reporter::new(options),
    };
    let mut reporter = reporter.in_zone(TimeZone::system());
    read_sources(args.sources, context, &mut reporter)?;
    let mut report = reporter.report();
    if let Some(baseline) = &baseline {
        report.compare_with(baseline);
    }
    if let Some(path) = &args.html {
        fs::write(path, reporter.page_with_changes(&report, &mut Repositories::default()))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    print(context.json, &report, |out, report| {
        out.write_all(if args.markdown { report.to_markdown() } else { report.to_text() }.as_bytes())
    })
}

/// The repository of each folder that has been looked at.
#[derive(Default)]
struct Repositories(HashMap<String, Option<Patches>>);

impl PatchSource for Repositories {
    fn patch(&mut self, folder: &str, diff: &Diff) -> Option<Vec<u8>> {
        let change = Change { before: diff.before.parse().ok()?, after: diff.after.parse().ok()? };
        // The project may have moved since. Git names a tree by its content, so any copy gives the same patch.
        [folder, "."].into_iter().find_map(|folder| {
            let find = || Some(Repo::find(Path::new(folder)).ok()??.patches());
            self.0.entry(folder.into()).or_insert_with(find).as_mut()?.of(&change)
        })
    }

    fn secrets(&self) -> Secrets {
        Secrets::of_environment(env::vars_os())
    }
}

fn read_sources(sources: Vec<PathBuf>, context: &Context, reporter: &mut Reporter) -> anyhow::Result<()> {
    if sources.is_empty() {
        return match context.open()?.report_to(reporter) {
            Err(missing @ Error::Log(LogError::Missing { .. })) => {
                Err(refuse(missing, "name a log or transcripts, as in `unstall report ~/.codex/sessions`"))
            }
            result => Ok(result?),
        };
    }
    let (urls, paths): (Vec<_>, Vec<_>) =
        sources.into_iter().partition(|source| is_meant_for_a_server(&source.to_string_lossy()));
    for url in urls {
        context.open_at(url.as_os_str())?.report_to(reporter)?;
    }
    let mut watcher = TerminalWatcher::default();
    let skipped = reporter.add_files(&paths, Time::now(), |log, damage| watcher.damaged(log, damage));
    watcher.finished();
    let skipped = skipped.map_err(|error| match error {
        ReadError::Source(error) => source_failure(error),
        ReadError::Log(error) => Error::from(error).into(),
    })?;
    warn_of_skipped(&skipped.damaged_transcripts, &skipped.passed_over);
    Ok(())
}

fn read_baseline(path: &Path) -> anyhow::Result<Report> {
    let read = || -> anyhow::Result<Report> {
        Ok(serde_json::from_reader(io::BufReader::new(DecodeReaderBytes::new(File::open(path)?)))?)
    };
    read().map_err(|error| {
        let message = format!("cannot read {} as a report: {error}", path.display());
        refuse(message, "make a baseline with `unstall report --json > baseline.json`")
    })
}

/// In `report --html *.jsonl`, the page would take the place of the first transcript.
fn check_replaceable(path: &Path) -> anyhow::Result<()> {
    let mut start = Vec::new();
    if path.is_file() {
        File::open(path).and_then(|file| file.take(64).read_to_end(&mut start))?;
    }
    let has_page_name = path.extension().is_some_and(|extension| extension == "html" || extension == "htm");
    if has_page_name || start.trim_ascii().first().is_none_or(|&byte| byte == b'<') {
        return Ok(());
    }
    Err(refuse(
        format_args!("{} is not a web page", path.display()),
        "give --html a file to write, such as report.html",
    ))
}
