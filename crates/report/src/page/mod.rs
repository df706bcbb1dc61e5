//! Writes a report and its timeline as one page that needs no network.

mod timeline;

use html_escape::encode_text;

use crate::Report;
use crate::document::{Cell, Document, Section};
use crate::entry::Entry;
use crate::ledger::Ledger;
use timeline::Timeline;

const SCRIPT: &str = concat!(
    include_str!("model.js"),
    include_str!("draw.js"),
    include_str!("describe.js"),
    include_str!("controls.js"),
);

pub(crate) fn render(report: &Report, ledger: &Ledger, window: &[&Entry]) -> String {
    let document = Document::of(report);
    let timeline = serde_json::to_string(&Timeline::of(ledger, window)).expect("a timeline is plain data");
    format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        headline = encode_text(&document.headline),
        sections = document.sections.iter().map(|section| section_html(section, ledger)).collect::<String>(),
        // Without a `<`, no name can end the script element.
        timeline = timeline.replace('<', "\\u003c"),
        script = SCRIPT,
    )
}

fn section_html(section: &Section, ledger: &Ledger) -> String {
    let cell = |cell: &Cell| match cell {
        Cell::Text(text) => format!("<td>{}</td>", encode_text(text)),
        Cell::Number(text) => format!("<td class=number>{}</td>", encode_text(text)),
        Cell::Bar(phase, length) => {
            let colour = timeline::colour(ledger.phases.get_index_of(phase.as_str()).unwrap_or_default());
            let percent = length * 100.0;
            format!("<td class=bar><i style='width:{percent:.1}%;background:var(--{colour})'></i></td>")
        }
    };
    let heading = |(name, cell): (&&str, &Cell)| match cell {
        Cell::Number(_) => format!("<th class=number>{name}</th>"),
        _ => format!("<th>{name}</th>"),
    };
    let headings: String =
        section.columns.iter().zip(section.rows.first().into_iter().flatten()).map(heading).collect();
    let rows = section.rows.iter().map(|row| row.iter().map(cell).collect::<String>());
    let rows = Some(headings).filter(|headings| !headings.is_empty()).into_iter().chain(rows);
    format!(
        "<section><h2>{}</h2><table>{}</table>{}</section>\n",
        encode_text(&section.title),
        rows.map(|row| format!("<tr>{row}</tr>")).collect::<String>(),
        section.notes.iter().map(|note| format!("<p>{}</p>", encode_text(note))).collect::<String>(),
    )
}
