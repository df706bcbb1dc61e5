//! Says a report in words and tables, once for the terminal, Markdown and HTML.

use std::cmp::Reverse;

use unstall_agents::HiddenWaits;
use unstall_events::Record;

use crate::steps::{OWN_PHASES, PROVIDER_BACKOFF, label};
use crate::units::{clock_time, counted, grouped, percent, tenths};
use crate::{AttemptSteps, Hidden, Report};

/// How many of a batch's records are named.
const RECORDS_NAMED: usize = 4;

/// Nothing in a document is escaped yet.
pub(crate) struct Document {
    pub headline: String,
    pub sections: Vec<Section>,
}

#[derive(Default)]
pub(crate) struct Section {
    pub title: String,
    /// With no columns, the rows are pairs of a name and a value.
    pub columns: &'static [&'static str],
    pub rows: Vec<Vec<Cell>>,
    pub notes: Vec<String>,
}

pub(crate) enum Cell {
    Text(String),
    Number(String),
    /// A phase's name, and its length from 0 to 1.
    Bar(String, f64),
}

impl Document {
    pub fn of(report: &Report) -> Self {
        let mut sections = Vec::new();
        if let Some(comparison) = &report.comparison {
            let notes = vec![comparison.reason.clone()];
            sections.push(Section { title: "Against the baseline".into(), notes, ..Section::default() });
        }
        let Some((from, to)) = report.window.from.zip(report.window.to) else {
            return Self { headline: "No attempts yet: an attempt begins with a handoff.".into(), sections };
        };
        let tables = [phases(report), totals(report), batches(report), errors(report)];
        sections.extend(tables.into_iter().filter(|section| !section.rows.is_empty()));
        sections.extend(report.steps.iter().flatten().zip(1..).map(steps));
        let total = report.total_seconds;
        let headline = format!(
            "{}{}, {} s in all{}, from {} to {} UTC",
            if report.window.last.is_some() { "The last " } else { "" },
            counted(report.attempts, "attempt"),
            tenths(total),
            if total >= 120.0 { format!(" ({})", clock_time(total)) } else { String::new() },
            from.to_the_second(),
            to.to_the_second(),
        );
        Self { headline, sections }
    }
}

fn phases(report: &Report) -> Section {
    let longest = report.phases.iter().map(|phase| phase.seconds).fold(f64::MIN_POSITIVE, f64::max);
    let rows = report.phases.iter().map(|phase| {
        vec![
            Cell::Text(phase.label.clone()),
            Cell::Number(tenths(phase.seconds)),
            Cell::Number(percent(phase.share, 1.0)),
            Cell::Bar(phase.name.clone(), phase.seconds / longest),
        ]
    });
    let mut rows: Vec<_> = rows.collect();
    if report.provider_wait_seconds == 0.0 && !report.hidden_waits.is_empty() {
        let name = OWN_PHASES[PROVIDER_BACKOFF].1;
        let blank = || Cell::Text(String::new());
        rows.push(vec![Cell::Text(name.into()), Cell::Number("unknown".into()), blank(), blank()]);
    }
    Section {
        title: "Where the time went".into(),
        columns: &["Phase", "Seconds", "Share", ""],
        rows,
        notes: report.hidden_waits.iter().map(hidden_waits).collect(),
    }
}

fn hidden_waits(hidden: &Hidden) -> String {
    let source = hidden.agent.map_or("the worker", |agent| agent.name());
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

fn totals(report: &Report) -> Section {
    let mut outcomes: Vec<_> = report.outcomes.iter().collect();
    outcomes.sort_by_key(|(_, count)| Reverse(**count));
    let outcomes = outcomes.iter().map(|(name, count)| format!("{} {name}", grouped(**count as u64)));
    let resumed = match report.resumed {
        0 => "none".into(),
        some => format!("{} went on with an earlier conversation", counted(some, "attempt")),
    };
    let mut facts = vec![("Outcomes", outcomes.collect::<Vec<_>>().join(", ")), ("Resumed", resumed)];
    let part = |seconds| format!("{} s ({})", tenths(seconds), percent(seconds, report.total_seconds));
    for (name, seconds) in
        [("Productive", report.productive_seconds), ("Fruitless", report.fruitless_seconds)]
    {
        // Beside time that nobody has judged, a zero would claim too much.
        if seconds > 0.0 || report.unjudged_seconds == 0.0 {
            facts.push((name, part(seconds)));
        }
    }
    if report.unjudged_seconds > 0.0 {
        let why = "still open, or from a transcript, which records no progress";
        facts.push(("Not judged", format!("{}: {why}", part(report.unjudged_seconds))));
    }
    if report.wait_between_attempts_seconds > 0.0 {
        let seconds = tenths(report.wait_between_attempts_seconds);
        facts.push(("Also waited", format!("{seconds} s for the provider between attempts")));
    }
    if let Some(each) = report.effective_seconds_per_finished_record {
        let records = counted(report.finished_records, "record");
        facts.push(("Finished", format!("{records}, at {} effective seconds each", tenths(each))));
    }
    let known_for = |attempts: usize| match attempts {
        all if all == report.attempts => String::new(),
        some => format!(", known for {}", counted(some, "attempt")),
    };
    if let Some(cost) = report.cost_usd {
        let digits = if cost < 1.0 { 4 } else { 2 };
        facts.push(("Cost", format!("${cost:.digits$}{}", known_for(report.attempts_with_cost))));
    }
    if let Some(tokens) = report.tokens {
        let [input, cached, output] = [tokens.input, tokens.cached, tokens.output].map(grouped);
        let scope = known_for(report.attempts_with_tokens);
        facts.push(("Tokens", format!("{input} in ({cached} cached), {output} out{scope}")));
    }
    let rows = facts.into_iter().map(|(name, value)| vec![Cell::Text(name.into()), Cell::Text(value)]);
    Section { title: "Attempts".into(), rows: rows.collect(), ..Section::default() }
}

fn tally(attempts: usize, seconds: f64, what: String) -> Vec<Cell> {
    vec![Cell::Number(grouped(attempts as u64)), Cell::Number(tenths(seconds)), Cell::Text(what)]
}

fn batches(report: &Report) -> Section {
    let batches = report.wasteful_batches.iter();
    Section {
        title: "Batches that wasted most".into(),
        columns: &["Attempts", "Seconds", "Records"],
        rows: batches
            .map(|batch| tally(batch.attempts, batch.fruitless_seconds, named(&batch.records)))
            .collect(),
        notes: Vec::new(),
    }
}

fn errors(report: &Report) -> Section {
    let errors = report.commonest_errors.iter();
    Section {
        title: "Commonest errors".into(),
        columns: &["Attempts", "Seconds", "Error"],
        rows: errors.map(|error| tally(error.attempts, error.seconds, error.error.clone())).collect(),
        notes: Vec::new(),
    }
}

fn steps((attempt, number): (&AttemptSteps, u64)) -> Section {
    let rows = attempt.phases.iter().map(|step| {
        vec![
            Cell::Number(tenths(step.start.since(attempt.start).as_secs_f64())),
            Cell::Number(tenths(step.seconds)),
            Cell::Text(label(&step.name).into()),
        ]
    });
    let about = [format!("Worker {} on {}", attempt.worker, named(&attempt.records))];
    Section {
        title: format!(
            "Attempt {number}: {} after {} s, from {} UTC",
            attempt.outcome,
            tenths(attempt.seconds),
            attempt.start.to_the_second(),
        ),
        columns: &["At", "Seconds", "Phase"],
        rows: rows.collect(),
        notes: about.into_iter().chain(attempt.error.iter().map(|error| format!("Error: {error}"))).collect(),
    }
}

fn named(records: &[Record]) -> String {
    let names: Vec<_> = records.iter().take(RECORDS_NAMED).map(Record::as_str).collect();
    match records.len() - names.len() {
        0 => names.join(", "),
        more => format!("{} and {} more", names.join(", "), grouped(more as u64)),
    }
}
