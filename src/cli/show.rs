//! Decisions and their parts, as people read them.

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::time::Duration;

use anstyle::Style;
use unstall_diagnose::Diagnosis;
use unstall_events::{printable, seconds};

use super::output::{BAD, DIM, GOOD, Output, WARN};
use crate::{Action, Decision, Json, Projection, Record, Stale, Time};

/// A longer list is cut short. `--json` has all of it.
const MAX_NAMES: usize = 24;
const MAX_TITLES: usize = 3;

pub fn style_of(action: Action) -> Style {
    match action {
        Action::Normal => GOOD,
        Action::Shrink | Action::Protect | Action::Isolate => WARN,
        Action::Hold => BAD,
    }
}

/// Shows up to `max` names, and how many more there are.
pub fn some_names(records: &[Record], max: usize) -> impl Display {
    fmt::from_fn(move |f| {
        for (place, record) in records.iter().take(max).enumerate() {
            write!(f, "{}{}", if place == 0 { "" } else { ", " }, printable(record))?;
        }
        if records.len() > max { write!(f, " and {} more", records.len() - max) } else { Ok(()) }
    })
}

pub fn names(records: &[Record]) -> impl Display {
    some_names(records, MAX_NAMES)
}

/// Returns the title that the log has for a record.
pub fn title(projection: &Projection, record: &Record) -> Result<String, Stale> {
    let title = projection.record_named(record)?.and_then(|state| state.task().title.as_deref());
    Ok(title.unwrap_or(record).into())
}

/// Shows a few titles on one line, and how many more there are.
pub fn titles(titles: &[String]) -> String {
    let shown: Vec<_> = titles.iter().take(MAX_TITLES).map(|title| brief(title)).collect();
    match titles.len() - shown.len() {
        0 => shown.join("; "),
        more => format!("{} and {more} more", shown.join("; ")),
    }
}

/// Shows a time in UTC, to the second.
pub fn time(at: Time) -> String {
    at.to_the_second() + "Z"
}

pub fn duration(duration: Duration) -> String {
    format!("{:.3} s", seconds(duration))
}

/// Returns the first line of the error in a stored diagnosis, which may be any JSON.
pub fn error_of(diagnosis: &Json) -> String {
    let error = diagnosis.parse::<Diagnosis>().ok().and_then(|diagnosis| diagnosis.error);
    let text = error.or_else(|| diagnosis.parse().ok()).unwrap_or_else(|| diagnosis.as_str().into());
    brief(&text)
}

/// Makes untrusted text one short line.
pub fn brief(text: &str) -> String {
    let line = text.lines().next().unwrap_or_default();
    let start = &line[..line.floor_char_boundary(200)];
    format!("{}{}", printable(start), if start.len() < line.len() { "…" } else { "" })
}

/// Shows a command so that it can be pasted into a shell.
pub fn command<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let line = shlex::Quoter::new().allow_nul(true).join(words).expect("only a NUL cannot be quoted");
    printable(&line).into()
}

/// Writes one labelled line under a headline.
pub fn field(out: &mut Output, label: &str, value: impl Display) -> io::Result<()> {
    let label = out.paint(DIM, label);
    writeln!(out, "  {label:<11}{value}")
}

pub fn decision(out: &mut Output, decision: &Decision) -> io::Result<()> {
    let action = out.paint(style_of(decision.action), decision.action);
    writeln!(out, "{action}: {} of {} selected", decision.limit, decision.normal_limit)?;
    writeln!(out, "  {}", printable(&decision.reason))?;
    let Decision { selected, deferred, ready, stuck, .. } = decision;
    for (label, records) in
        [("selected", selected), ("deferred", deferred), ("ready", ready), ("stuck", stuck)]
    {
        if !records.is_empty() {
            field(out, label, names(records))?;
        }
    }
    if let Some(diagnosis) = &decision.last_failure {
        field(out, "last error", error_of(diagnosis))?;
    }
    field(out, "candidate", decision.candidate_id)
}
