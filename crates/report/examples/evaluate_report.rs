//! Checks the agent adapters against captured runs whose true waits are known, and against real transcripts.
//!
//!     cargo run -p unstall-report --example evaluate_report -- CAPTURED_FOLDER PUBLIC_FOLDER

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use unstall_agents::{Agent, Exit, Stream, TimeZone};
use unstall_events::{Details, Event, Kind, Outcome, StopDetails, Time};
use unstall_report::{Report, ReportOptions, Reporter};

/// A line of `cases.jsonl`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Case {
    cli: Agent,
    scenario: String,
    timed: String,
    transcript: Option<String>,
    exit_code: i32,
    wall_seconds: f64,
    /// Unknown where no server was listening.
    provider_wait_seconds: Option<f64>,
    outcome: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Truth {
    start_epoch: f64,
    time_zone: String,
    sigterm_at: Option<f64>,
}

#[derive(Deserialize)]
struct TimedLine {
    t: f64,
    stream: String,
    line: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    Stream,
    Transcript,
}

impl Case {
    fn is_hidden_in(&self, form: Form) -> bool {
        let gave_up = self.outcome == "provider_gave_up";
        match (self.cli, form) {
            _ if self.provider_wait_seconds == Some(0.0) => false,
            (Agent::Claude, _) | (Agent::Gemini, Form::Stream) => false,
            (Agent::Codex, Form::Stream) => self.scenario.ends_with("-hidden"),
            (Agent::Opencode, _) => matches!(&*self.scenario, "retry-429" | "usage-limit"),
            (Agent::Codex, Form::Transcript) => !gave_up,
            (Agent::Gemini, Form::Transcript) => true,
        }
    }

    fn expected_outcome(&self, form: Form) -> Result<Outcome> {
        // What a run looks like when nothing says why it stopped.
        let unexplained = if form == Form::Stream { Outcome::Idle } else { Outcome::Interrupted };
        Ok(match &*self.outcome {
            "success" => Outcome::Done,
            "empty_reply" => Outcome::Failed,
            "silent_hang" => unexplained,
            _ if (self.cli, form) == (Agent::Gemini, Form::Transcript) => unexplained,
            waiting if waiting.ends_with("_still_waiting") && self.is_hidden_in(form) => unexplained,
            "auth_failure" => Outcome::EnvironmentError,
            "context_overflow" => Outcome::BudgetExceeded,
            "provider_gave_up" => Outcome::ProviderError,
            other if other.starts_with("usage_limit") || other.starts_with("unreachable") => {
                Outcome::ProviderError
            }
            other => bail!("unknown outcome {other}"),
        })
    }
}

fn json_lines<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(serde_json::Deserializer::from_str(&text).into_iter().collect::<Result<_, _>>()?)
}

/// Replays a stream as `run` would read it, taking a SIGTERM for an idle timeout.
fn replay_stream(folder: &Path, case: &Case) -> Result<Report> {
    let truth = json_lines::<Truth>(&folder.join(case.timed.replace("timed.jsonl", "truth.json")))?;
    let truth = truth.first().context("empty truth file")?;
    let at = |seconds: f64| Time::from_micros(0) + Duration::from_secs_f64(truth.start_epoch + seconds);
    let mut stream = Stream::new(case.cli, at(0.0), None).in_zone(TimeZone::get(&truth.time_zone)?);
    for TimedLine { t, stream: channel, line } in json_lines(&folder.join(&case.timed))? {
        if channel == "stdout" {
            stream.stdout(at(t), line.as_bytes())
        } else {
            stream.stderr(at(t), line.as_bytes())
        }
    }
    let exit =
        if truth.sigterm_at.is_some() { Exit::Killed(Outcome::Idle) } else { Exit::Code(case.exit_code) };
    let finish = stream.finish(at(case.wall_seconds), exit);
    let mut reporter = Reporter::new(ReportOptions::default());
    reporter.add(&Event::at(at(0.0), Kind::handoff(["record".parse()?])));
    finish.events.iter().for_each(|event| reporter.add(event));
    let stop = Event::at(at(case.wall_seconds), Kind::stop(finish.outcome));
    reporter.add(&stop.with(Details::Stop(StopDetails { usage: finish.usage, ..Default::default() })));
    Ok(reporter.report())
}

fn read_transcript(path: PathBuf) -> Result<Report> {
    let mut reporter = Reporter::new(ReportOptions::default());
    // Long after any run, so that none counts as still going on.
    reporter.add_files(&[path], "9999-01-01T00:00:00Z".parse()?, |_, _| {})?;
    Ok(reporter.report())
}

#[derive(Default)]
struct Score {
    passed: usize,
    tried: usize,
}

impl Score {
    fn add(&mut self, passed: bool) -> &'static str {
        self.tried += 1;
        self.passed += usize::from(passed);
        if passed { "" } else { " WRONG" }
    }
}

#[derive(Default)]
struct Scores {
    outcomes: Score,
    shown_waits: Score,
    no_waits: Score,
    hidden_waits: Score,
    public: Score,
}

fn judge(case: &Case, form: Form, report: &Report, scores: &mut Scores) -> Result<()> {
    let (expected, wait) = (case.expected_outcome(form)?, report.provider_wait_seconds);
    let outcomes = report.outcomes.keys().cloned().collect::<Vec<_>>().join(", ");
    let outcome_mark = scores.outcomes.add(outcomes == expected.as_str());
    let (truth, wait_mark) = match case.provider_wait_seconds {
        None => ("unknown".into(), ""),
        Some(truth) if case.is_hidden_in(form) => (
            format!("{truth:.1}, hidden"),
            scores.hidden_waits.add(wait == 0.0 && !report.hidden_waits.is_empty()),
        ),
        // A run that the provider ended has waited for as long as its last request and its exit took.
        Some(0.0) if expected != Outcome::ProviderError => ("0.0".into(), scores.no_waits.add(wait == 0.0)),
        Some(truth) => {
            (format!("{truth:.1}"), scores.shown_waits.add((wait - truth).abs() <= truth * 0.1 + 1.0))
        }
    };
    println!(
        "| {} | {} | {form:?} | {outcomes}{outcome_mark} | {wait:.1}{wait_mark} | {truth} |",
        case.cli, case.scenario
    );
    Ok(())
}

fn judge_public(path: &Path, score: &mut Score) -> Result<()> {
    let report = read_transcript(path.into())?;
    let attributed: f64 =
        report.phases.iter().filter(|phase| phase.name != "unattributed").map(|phase| phase.seconds).sum();
    let longest = report.cutoffs.longest_attempt_seconds;
    // Each file is an interactive session, so a turn of hours would hold a person's time.
    let is_sensible =
        report.total_seconds > 0.0 && (attributed - report.total_seconds).abs() < 1e-6 && longest < 7200.0;
    println!(
        "| {}{} | {} | {:.1} | {:.1} | {longest:.1} | {} |",
        path.file_name().unwrap_or_default().display(),
        score.add(is_sensible),
        report.attempts,
        report.total_seconds,
        report.provider_wait_seconds,
        report.phases.first().map_or("", |phase| &phase.label),
    );
    Ok(())
}

fn main() -> Result<()> {
    let folders: Vec<PathBuf> = std::env::args_os().skip(1).map(Into::into).collect();
    let [captured, public] = &folders[..] else {
        bail!("usage: evaluate_report CAPTURED_FOLDER PUBLIC_FOLDER")
    };
    let mut scores = Scores::default();

    println!("| Agent | Scenario | Form | Outcome | Wait | Truth |\n| --- | --- | --- | --- | --: | --: |");
    for case in json_lines::<Case>(&captured.join("cases.jsonl"))? {
        judge(&case, Form::Stream, &replay_stream(captured, &case)?, &mut scores)?;
        // opencode keeps a database instead of transcripts.
        if let Some(transcript) = case.transcript.as_ref().filter(|name| name.ends_with(".jsonl")) {
            judge(&case, Form::Transcript, &read_transcript(captured.join(transcript))?, &mut scores)?;
        }
    }

    println!(
        "\n| File | Attempts | Seconds | Wait | Longest attempt | Longest phase |\n| --- | --: | --: | --: | --: | --- |"
    );
    let mut files = fs::read_dir(public)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|path| path.to_string_lossy().contains(".jsonl"));
    files.sort();
    files.iter().try_for_each(|path| judge_public(path, &mut scores.public))?;

    let checks = [
        ("Outcome is the one that the format shows", scores.outcomes),
        ("Shown wait is within 10% plus 1 s", scores.shown_waits),
        ("No wait where there was none, decoys included", scores.no_waits),
        ("Hidden wait is reported as hidden", scores.hidden_waits),
        ("Real transcript: all time attributed, no turn over 2 h", scores.public),
    ];
    println!("\n| Check | Passed |\n| --- | --: |");
    checks.iter().for_each(|(check, score)| println!("| {check} | {} of {} |", score.passed, score.tried));
    ensure!(checks.iter().all(|(_, score)| score.tried > 0 && score.passed == score.tried), "a check failed");
    Ok(())
}
