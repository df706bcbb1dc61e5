//! Writes a report for a terminal or as Markdown. Users' text stays text in both.

use std::borrow::Cow;

use unicode_width::UnicodeWidthStr;
use unstall_events::printable;

use crate::Report;
use crate::document::{Cell, Document, Section};

/// The length of the longest bar, in characters.
const BAR_WIDTH: f64 = 30.0;
/// A longer cell does not widen its column for the other rows.
const MAX_COLUMN_WIDTH: usize = 40;

impl Report {
    /// Returns the report for a terminal.
    pub fn to_text(&self) -> String {
        let document = Document::of(self);
        let mut lines = vec![document.headline];
        for section in &document.sections {
            lines.extend([String::new(), section.title.clone()]);
            let rows = aligned(section, printable).into_iter().map(|row| row.join("  "));
            let notes = section.notes.iter().map(|note| printable(note).into_owned());
            lines.extend(rows.chain(notes).map(|line| format!("  {}", line.trim_end())));
        }
        lines.join("\n") + "\n"
    }

    /// Returns the report as GitHub's Markdown.
    pub fn to_markdown(&self) -> String {
        let document = Document::of(self);
        let mut blocks = vec!["# Unstall report".into(), document.headline];
        for section in &document.sections {
            blocks.push(format!("## {}", section.title));
            blocks.extend(markdown_table(section));
            blocks.extend(section.notes.iter().map(|note| markdown_text(note).into_owned()));
        }
        blocks.join("\n\n") + "\n"
    }
}

fn markdown_table(section: &Section) -> Option<String> {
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
fn aligned(section: &Section, escape: fn(&str) -> Cow<'_, str>) -> Vec<Vec<String>> {
    let Some(first_row) = section.rows.first() else { return Vec::new() };
    let text = |cell: &Cell| match cell {
        Cell::Text(text) | Cell::Number(text) => escape(text).into_owned(),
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
