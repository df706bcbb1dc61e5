//! Writes a report for a terminal or as Markdown. Users' text stays text in both.

use std::borrow::Cow;

use jiff::tz::TimeZone;
use unicode_width::UnicodeWidthStr;
use unstall_events::{Time, printable};

use crate::Report;
use crate::document::{Cell, ReportDocument, ReportSection};
use crate::words::{local_time, shortened};

/// The length of the longest bar, in characters.
const BAR_WIDTH: f64 = 30.0;
/// A longer cell does not widen its column for the other rows.
const MAX_COLUMN_WIDTH: usize = 48;
/// An error or a note is shown on one line. The page and the JSON have all of it.
const MAX_LINE_BYTES: usize = 400;

impl Report {
    /// Returns the report for a terminal.
    pub fn to_text(&self) -> String {
        let document = ReportDocument::of(self);
        let mut lines = vec![self.headline(&document)];
        for section in &document.sections {
            lines.extend([String::new(), self.title(section)]);
            let rows = aligned(section, printable).into_iter().map(|row| row.join("  "));
            let items = section.items.iter().zip(1..).flat_map(|((heading, sentence), number)| {
                [format!("{number}. {}", printable(heading)), format!("   {sentence}")]
            });
            let notes = section.notes.iter().map(|note| printable(&one_line(note)).into_owned());
            lines.extend(rows.chain(items).chain(notes).map(|line| format!("  {}", line.trim_end())));
        }
        lines.join("\n") + "\n"
    }

    /// Returns the report as GitHub's Markdown.
    pub fn to_markdown(&self) -> String {
        let document = ReportDocument::of(self);
        let mut blocks = vec!["# Unstall report".into(), self.headline(&document)];
        for section in &document.sections {
            blocks.push(format!("## {}", self.title(section)));
            blocks.extend(markdown_table(section));
            blocks.extend(section.items.iter().zip(1..).map(|((heading, sentence), number)| {
                format!("{number}. **{}.** {sentence}", markdown_text(heading))
            }));
            blocks.extend(section.notes.iter().map(|note| markdown_text(&one_line(note)).into_owned()));
        }
        blocks.join("\n\n") + "\n"
    }

    pub(crate) fn local_time(&self, time: Time) -> (String, String) {
        local_time(time, self.zone.as_ref().unwrap_or(&TimeZone::UTC))
    }

    fn headline(&self, ReportDocument { headline, period, .. }: &ReportDocument) -> String {
        let Some((from, to)) = *period else { return headline.clone() };
        let ((from, first_zone), (to, zone)) = (self.local_time(from), self.local_time(to));
        // The clocks may have changed in the night.
        let first_zone = if first_zone == zone { String::new() } else { format!(" {first_zone}") };
        format!("{headline}, from {from}{first_zone} to {to} {zone}")
    }

    fn title(&self, ReportSection { title, since, .. }: &ReportSection) -> String {
        let since = since.map(|time| self.local_time(time));
        since.map_or_else(|| title.clone(), |(time, zone)| format!("{title}, from {time} {zone}"))
    }
}

fn one_line(text: &str) -> String {
    shortened(text, MAX_LINE_BYTES).split_whitespace().collect::<Vec<_>>().join(" ")
}

fn markdown_table(section: &ReportSection) -> Option<String> {
    let first_row = section.rows.first()?;
    let rows = aligned(section, markdown_text);
    let lines: Vec<_> = if section.columns.is_empty() {
        rows.iter().map(|row| format!("- **{}:** {}", row[0].trim_end(), row[1].trim_end())).collect()
    } else {
        let rule = rows[0].iter().zip(first_row).map(|(heading, cell)| {
            "-".repeat(heading.width().max(2) - 1) + if matches!(cell, Cell::Number(_)) { ":" } else { "-" }
        });
        let rule: Vec<_> = rule.collect();
        [&rows[0], &rule]
            .into_iter()
            .chain(&rows[1..])
            .map(|row| format!("| {} |", row.join(" | ")))
            .collect()
    };
    Some(lines.join("\n"))
}

fn markdown_text(text: &str) -> Cow<'_, str> {
    let mut escaped = String::new();
    for c in printable(text).chars() {
        if "\\`*_[]<>|&~#$@".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped.into()
}

/// Returns a section's headings and rows, with each cell escaped and padded to its column.
fn aligned(section: &ReportSection, escape: fn(&str) -> Cow<'_, str>) -> Vec<Vec<String>> {
    let Some(first_row) = section.rows.first() else { return Vec::new() };
    let text = |cell: &Cell| match cell {
        Cell::Label(text) | Cell::Text(text) | Cell::Number(text) => escape(text).into_owned(),
        Cell::Error(text) => escape(&one_line(text)).into_owned(),
        Cell::Bar(_, length) => bar(*length),
    };
    let headings = Some(section.columns.iter().map(ToString::to_string).collect::<Vec<_>>());
    let rows = section.rows.iter().map(|row| row.iter().map(text).collect());
    let mut rows: Vec<_> = headings.filter(|headings| !headings.is_empty()).into_iter().chain(rows).collect();
    for (column, kind) in first_row.iter().enumerate() {
        let width = rows.iter().map(|row| row[column].width()).max().unwrap_or(0).min(MAX_COLUMN_WIDTH);
        for cell in rows.iter_mut().map(|row| &mut row[column]) {
            let place = if matches!(kind, Cell::Number(_)) { 0 } else { cell.len() };
            cell.insert_str(place, &" ".repeat(width.saturating_sub(cell.width())));
        }
    }
    rows
}

fn bar(length: f64) -> String {
    const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let eighths = ((length * BAR_WIDTH * 8.0).round() as usize).max(1);
    "█".repeat(eighths / 8) + EIGHTHS[eighths % 8]
}
