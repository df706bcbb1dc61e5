//! Writes a report, its tasks and its timeline as one page that needs no network.

mod patch;
mod runs;
mod shares;
mod tasks;
mod timeline;

use minijinja::Environment;
use minijinja::value::Serde;
use serde_json::{Value, json};
use unstall_events::{Time, printable};
use unstall_projector::{Projection, Stale};

use crate::Report;
use crate::attempt::ReportedAttempt;
use crate::collector::Collector;
use crate::document::{Cell, ReportDocument, ReportSection};
pub(crate) use patch::NoPatches;
pub use patch::PatchSource;
use tasks::TaskOverview;
use timeline::Timeline;

const SCRIPT: &str = concat!(
    include_str!("words.js"),
    include_str!("axis.js"),
    include_str!("model.js"),
    include_str!("view.js"),
    include_str!("draw.js"),
    include_str!("describe.js"),
    include_str!("controls.js"),
);

pub(crate) fn render(
    report: &Report,
    collector: &Collector,
    projection: &Projection,
    window: &[&ReportedAttempt],
    patches: &mut dyn PatchSource,
) -> Result<String, Stale> {
    let document = ReportDocument::of(report);
    let timeline = serde_json::to_string(&Timeline::of(collector, projection, window)?);
    let time = |time: Time| {
        let (clock, zone) = report.local_time(time);
        json!({ "instant": time, "clock": clock, "zone": zone })
    };
    let section = |ReportSection { title, since, columns, rows, items, notes }: &ReportSection| {
        let row = |row: &Vec<Cell>| row.iter().map(|cell| cell_value(cell, collector)).collect::<Value>();
        json!({
            "title": title,
            "since": since.map(time),
            "columns": columns,
            "rows": rows.iter().map(row).collect::<Value>(),
            "items": items,
            "notes": notes,
        })
    };
    let values = json!({
        "style": include_str!("page.css"),
        "script": SCRIPT,
        "headline": document.headline,
        "period": document.period.map(|(from, to)| [time(from), time(to)]),
        "tasks": TaskOverview::of(collector, projection, window, patches)?,
        "sections": document.sections.iter().map(section).collect::<Value>(),
        // Without a `<`, no name can end the script element.
        "timeline": timeline.expect("a timeline is plain data").replace('<', "\\u003c"),
    });
    let mut environment = Environment::new();
    environment.add_filter("printable", |text: &str| printable(text).into_owned());
    // Its name makes the template escape every value that is not marked as safe.
    let page = environment.render_named_str("page.html", include_str!("page.html"), Serde(values));
    Ok(page.expect("the template is ours"))
}

fn cell_value(cell: &Cell, collector: &Collector) -> Value {
    let (class, text) = match cell {
        Cell::Label(text) => ("label", text),
        Cell::Text(text) => ("text", text),
        Cell::Error(text) => ("long", text),
        Cell::Number(text) => ("number", text),
        Cell::Bar(phase, length) => {
            let colour = timeline::colour(collector.phases.get_index_of(phase.as_str()).unwrap_or_default());
            return json!({ "class": "bar", "colour": colour, "percent": format!("{:.1}", length * 100.0) });
        }
    };
    json!({ "class": class, "text": text })
}
