//! `unstall tasks`.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::PathBuf;
use std::slice;

use serde::{Serialize, Serializer};
use unstall_events::{Record, printable};
use unstall_queue::{Item, Queue};

use super::Context;
use super::context::file_settings;
use super::failure::refuse;
use super::output::{self, DIM, GOOD, Output, WARN};
use super::plan::read_queue;

/// Show how a queue is read: its tasks in working order, and what is left out and why
///
/// It needs no log, and changes nothing.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  unstall tasks TODO.md --json | jq -r '.records[0].text'")]
pub struct Args {
    /// A Markdown, JSON, YAML or plain file; `-` reads stdin [default: `queue` under [run] in unstall.toml]
    queue: Option<PathBuf>,
}

#[derive(Serialize)]
struct Tasks {
    #[serde(serialize_with = "records")]
    records: Queue,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Task<'a> {
    id: &'a str,
    title: &'a str,
    text: Cow<'a, str>,
    state: &'static str,
    depends_on: &'a [Record],
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<u8> {
    let path = match args.queue {
        Some(path) => path,
        None => configured_queue()?,
    };
    output::print(context.json, &Tasks { records: read_queue(&path)? }, for_people)
}

fn configured_queue() -> anyhow::Result<PathBuf> {
    let run = file_settings()?.run.unwrap_or_default();
    let path = run.get("queue").and_then(toml::Value::as_str).map(PathBuf::from);
    path.ok_or_else(|| refuse("no queue is named", "name one, or set `queue` under [run] in unstall.toml"))
}

fn scheduled(queue: &Queue) -> impl Iterator<Item = Item<'_>> {
    queue.schedule().into_iter().filter_map(|entry| queue.get(&entry.id))
}

/// Each text repeats its introduction, so they are made one at a time.
fn records<S: Serializer>(queue: &Queue, serializer: S) -> Result<S::Ok, S::Error> {
    let listed = scheduled(queue).map(|Item { entry, title, .. }| Task {
        id: &entry.id,
        title,
        text: queue.prompt_text(slice::from_ref(&entry.id)).into(),
        state: if entry.ticked { "finished" } else { "pending" },
        depends_on: &entry.depends_on,
        reason: None,
    });
    let left_out = queue.left_out().iter().map(|item| Task {
        id: &item.id,
        title: &item.title,
        text: "".into(),
        state: "leftOut",
        depends_on: &[],
        reason: Some(&item.reason),
    });
    serializer.collect_seq(listed.chain(left_out))
}

fn for_people(out: &mut Output, Tasks { records: queue }: &Tasks) -> io::Result<()> {
    let name = |id: &str, title: &str| {
        let name = if id.contains(title) { id.to_owned() } else { format!("{id}  {title}") };
        printable(&name).into_owned()
    };
    let remark = |out: &mut Output, text: &str| writeln!(out, "{:10}{}", "", out.paint(DIM, printable(text)));
    for Item { entry, title, .. } in scheduled(queue) {
        let state =
            if entry.ticked { out.paint(GOOD, "finished") } else { out.paint(<_>::default(), "pending") };
        writeln!(out, "{state:10}{}", name(&entry.id, title))?;
        if !entry.depends_on.is_empty() {
            remark(out, &format!("after {}", entry.depends_on.join(", ")))?;
        }
    }
    for item in queue.left_out() {
        writeln!(out, "{:10}{}", out.paint(WARN, "left out"), name(&item.id, &item.title))?;
        remark(out, &item.reason)?;
    }
    let finished = queue.entries().iter().filter(|entry| entry.ticked).count();
    let (pending, left_out) = (queue.entries().len() - finished, queue.left_out().len());
    writeln!(out, "\n{pending} pending, {finished} finished, {left_out} left out")
}
