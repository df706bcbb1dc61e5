//! Says a report in words and tables, once for the terminal, Markdown and HTML.

use std::cmp::Reverse;

use unstall_events::{HiddenWaits, Record, Time};

use crate::phases::label;
use crate::words::{clock_time, counted, dollars, grouped, outcome, percent, tenths};
use crate::{AttemptPhases, HiddenWaitCount, ProjectTime, Report};

/// How many of a batch's records are named.
const RECORDS_NAMED: usize = 4;
/// How many projects get a row.
const PROJECTS_LISTED: usize = 12;

/// Nothing in it is escaped yet.
pub(crate) struct ReportDocument {
    pub headline: String,
    /// The times that end the headline.
    pub period: Option<(Time, Time)>,
    pub sections: Vec<ReportSection>,
}

#[derive(Default)]
pub(crate) struct ReportSection {
    pub title: String,
    /// The time that ends the title.
    pub since: Option<Time>,
    /// With no columns, the rows are pairs of a name and a value.
    pub columns: Vec<&'static str>,
    pub rows: Vec<Vec<Cell>>,
    /// A numbered list. Each item has a heading and a sentence.
    pub items: Vec<(String, &'static str)>,
    pub notes: Vec<String>,
}

pub(crate) enum Cell {
    /// A few words.
    Label(String),
    Text(String),
    /// An error, which may be too long for a terminal's table.
    Error(String),
    Number(String),
    /// A phase's name, and its length from 0 to 1.
    Bar(String, f64),
}

impl ReportDocument {
    pub fn of(report: &Report) -> Self {
        let mut sections = Vec::new();
        if let Some(comparison) = &report.comparison {
            sections.push(ReportSection {
                notes: vec![comparison.reason.clone()],
                ..titled("Against the baseline")
            });
        }
        let period = report.window.from.zip(report.window.to);
        if period.is_none() {
            return Self {
                headline: "No attempts yet: an attempt begins with a handoff.".into(),
                period,
                sections,
            };
        }
        let tables = [phases(report), totals(report), projects(report), batches(report), errors(report)];
        sections.extend(tables.into_iter().filter(|section| !section.rows.is_empty()));
        sections.extend(report.steps.iter().flatten().zip(1..).map(attempt_phases));
        sections.extend(Some(losses(report)).filter(|section| !section.items.is_empty()));
        let total = report.total_seconds;
        let headline = format!(
            "{}{}, {} s in all{}",
            if report.window.last.is_some() { "The last " } else { "" },
            counted(report.attempts, "attempt"),
            tenths(total),
            if total >= 120.0 { format!(" ({})", clock_time(total)) } else { String::new() },
        );
        Self { headline, period, sections }
    }
}

fn titled(title: impl Into<String>) -> ReportSection {
    ReportSection { title: title.into(), ..ReportSection::default() }
}

fn table(
    title: impl Into<String>,
    columns: &[&'static str],
    rows: impl IntoIterator<Item = Vec<Cell>>,
) -> ReportSection {
    ReportSection { columns: columns.into(), rows: rows.into_iter().collect(), ..titled(title) }
}

fn phases(report: &Report) -> ReportSection {
    let longest = report.phases.iter().map(|phase| phase.seconds).fold(f64::MIN_POSITIVE, f64::max);
    let rows = report.phases.iter().map(|phase| {
        vec![
            Cell::Label(phase.label.clone()),
            Cell::Number(tenths(phase.seconds)),
            Cell::Number(percent(phase.share, 1.0)),
            Cell::Bar(phase.name.clone(), phase.seconds / longest),
        ]
    });
    let is_unknown = report.provider_wait_seconds == 0.0 && !report.hidden_waits.is_empty();
    let unknown = is_unknown.then(|| {
        let blank = || Cell::Text(String::new());
        vec![Cell::Label(label("providerBackoff").into()), Cell::Number("unknown".into()), blank(), blank()]
    });
    ReportSection {
        notes: report.hidden_waits.iter().map(hidden_waits).collect(),
        ..table("Where the time went", &["Phase", "Seconds", "Share", ""], rows.chain(unknown))
    }
}

fn hidden_waits(hidden: &HiddenWaitCount) -> String {
    let source = hidden.agent.as_deref().unwrap_or("the worker");
    let attempts = counted(hidden.attempts, "attempt");
    match hidden.which {
        HiddenWaits::All => {
            format!(
                "Waits are hidden in {attempts}: {source} saves no retries, so they count as other phases."
            )
        }
        HiddenWaits::Some => {
            format!("Waits may be hidden in {attempts}: {source} makes some retries without saying so.")
        }
    }
}

fn totals(report: &Report) -> ReportSection {
    let mut outcomes: Vec<_> = report.outcomes.iter().collect();
    outcomes.sort_by_key(|(_, count)| Reverse(**count));
    let outcomes =
        outcomes.iter().map(|(name, count)| format!("{} {}", grouped(**count as u64), outcome(name)));
    let resumed = match report.resumed {
        0 => "none".into(),
        some => format!("{} went on with an earlier conversation", counted(some, "attempt")),
    };
    let mut facts = vec![("Outcomes", outcomes.collect::<Vec<_>>().join(", ")), ("Resumed", resumed)];
    // Less would be shown as none.
    let has_unjudged = report.unjudged_seconds >= 0.05;
    let part = |seconds| format!("{} s ({})", tenths(seconds), percent(seconds, report.total_seconds));
    for (name, seconds) in
        [("Productive", report.productive_seconds), ("No progress", report.fruitless_seconds)]
    {
        // Beside time that nobody has judged, a zero would claim too much.
        if seconds > 0.0 || !has_unjudged {
            facts.push((name, part(seconds)));
        }
    }
    if has_unjudged {
        let why = "still open, stopped by the provider, or from a transcript";
        facts.push(("Not judged", format!("{}: {why}", part(report.unjudged_seconds))));
    }
    if report.total_wait_seconds > 0.0 {
        let between = Some(report.wait_between_attempts_seconds).filter(|seconds| *seconds > 0.0);
        let between = between.map(|seconds| format!(", {} of it between attempts", clock_time(seconds)));
        let all = clock_time(report.total_wait_seconds);
        facts.push(("Waited", format!("{all} for the provider{}", between.unwrap_or_default())));
    }
    if let Some(each) = report.effective_seconds_per_finished_record {
        let tasks = counted(report.finished_records, "task");
        facts.push(("Finished", format!("{tasks}, at {} effective seconds each", tenths(each))));
    }
    let known_for = |attempts: usize| match attempts {
        all if all == report.attempts => String::new(),
        some => format!(", known for {}", counted(some, "attempt")),
    };
    if let Some(cost) = report.cost_usd {
        let reviews =
            report.review_cost_usd.map(|usd| format!(" ({} of it for reviews)", dollars(usd, false)));
        let (cost, scope) = (dollars(cost, report.cost_is_estimate), known_for(report.attempts_with_cost));
        facts.push(("Cost", format!("{cost}{}{scope}", reviews.unwrap_or_default())));
    }
    if let Some(tokens) = report.tokens {
        let [input, cached, output] = [tokens.input, tokens.cached, tokens.output].map(grouped);
        let scope = known_for(report.attempts_with_tokens);
        facts.push(("Tokens", format!("{input} in ({cached} cached), {output} out{scope}")));
    }
    table(
        "Attempts",
        &[],
        facts.into_iter().map(|(name, value)| vec![Cell::Label(name.into()), Cell::Text(value)]),
    )
}

/// One project is no split, so it gets no table.
fn projects(report: &Report) -> ReportSection {
    let all = if report.projects.len() > 1 { &report.projects[..] } else { &[] };
    let (listed, others) = all.split_at(all.len().min(PROJECTS_LISTED));
    // Most transcripts state no cost.
    let has_cost = listed.iter().any(|project| project.cost_usd.is_some());
    let row = |project: &ProjectTime| {
        let cost = project.cost_usd.map(|usd| dollars(usd, project.cost_is_estimate));
        let name = Cell::Text(project.project.as_deref().unwrap_or("(not named)").into());
        let figures =
            [grouped(project.attempts as u64), clock_time(project.seconds), percent(project.share, 1.0)];
        let figures = figures.into_iter().chain(has_cost.then(|| cost.unwrap_or_default())).map(Cell::Number);
        let phase = Cell::Label(project.longest_phase.as_deref().map_or("", label).into());
        [name].into_iter().chain(figures).chain([phase]).collect()
    };
    let mut columns = vec!["Project", "Attempts", "Time", "Share", "Cost", "Longest phase"];
    columns.retain(|name| has_cost || *name != "Cost");
    let mut section = table("By project", &columns, listed.iter().map(row));
    if !others.is_empty() {
        let time = clock_time(others.iter().map(|project| project.seconds).sum());
        section.notes.push(format!("{} took {time}.", counted(others.len(), "other project")));
    }
    section
}

fn group_row(attempts: usize, seconds: f64, what: Cell) -> Vec<Cell> {
    vec![Cell::Number(grouped(attempts as u64)), Cell::Number(tenths(seconds)), what]
}

fn batches(report: &Report) -> ReportSection {
    let rows = report.wasteful_batches.iter().map(|batch| {
        group_row(batch.attempts, batch.fruitless_seconds, Cell::Text(named(&batch.records, &batch.titles)))
    });
    table("Batches that wasted most", &["Attempts", "Seconds", "Tasks"], rows)
}

fn errors(report: &Report) -> ReportSection {
    let errors = report.commonest_errors.iter();
    let rows = errors.map(|error| group_row(error.attempts, error.seconds, Cell::Error(error.error.clone())));
    table("Commonest errors", &["Attempts", "Seconds", "Error"], rows)
}

fn attempt_phases((attempt, number): (&AttemptPhases, u64)) -> ReportSection {
    let rows = attempt.phases.iter().map(|stretch| {
        vec![
            Cell::Number(tenths(stretch.start.since(attempt.start).as_secs_f64())),
            Cell::Number(tenths(stretch.seconds)),
            Cell::Label(label(&stretch.name).into()),
        ]
    });
    let about = [format!("Worker {} on {}", attempt.worker, named(&attempt.records, &attempt.titles))];
    let title = format!("Attempt {number}: {} after {} s", outcome(attempt.outcome), tenths(attempt.seconds));
    ReportSection {
        since: Some(attempt.start),
        notes: about.into_iter().chain(attempt.error.iter().map(|error| format!("Error: {error}"))).collect(),
        ..table(title, &["At", "Seconds", "Phase"], rows)
    }
}

fn losses(report: &Report) -> ReportSection {
    let items = report.losses.iter().map(|loss| {
        let heading = format!(
            "{}: {} ({}) over {}{}",
            loss.label,
            clock_time(loss.seconds),
            percent(loss.share, 1.0),
            counted(loss.attempts, "attempt"),
            loss.project.as_ref().map(|project| format!(", mostly in {project}")).unwrap_or_default(),
        );
        (heading, loss.advice)
    });
    ReportSection { items: items.collect(), ..titled("The largest losses of time") }
}

fn named(records: &[Record], titles: &[String]) -> String {
    let name = |index: usize| titles.get(index).map_or(records[index].as_str(), String::as_str);
    let names: Vec<_> = (0..records.len().min(RECORDS_NAMED)).map(name).collect();
    // A title may hold commas of its own.
    let list = names.join(if titles.is_empty() { ", " } else { "; " });
    match records.len() - names.len() {
        0 => list,
        more => format!("{list} and {} more", grouped(more as u64)),
    }
}
