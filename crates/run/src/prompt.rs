//! What the worker is told: the prompt on its stdin, and the batch file.

use std::fmt::Write;

use serde::Serialize;
use serde_json::value::RawValue;
use unstall_diagnose::mask_credentials;
use unstall_events::{Json, Record};
use unstall_queue::{Item, Queue};
use unstall_resizer::Decision;

use crate::Options;
use crate::failure::Failure;

const BUILT_IN: &str = "\
Do the tasks below, one after another, and no others. You are running unattended, so nobody can answer \
a question.

{{records}}

{{instructions}}

{{failure}}";

const RESUMED: &str =
    "The provider interrupted you. Go on from where you stopped. Here is your work again.\n\n";

/// Returns the prompt for the decision's selected records.
pub fn prompt(options: &Options, queue: &Queue, decision: &Decision, is_resumed: bool) -> String {
    let template = options.template.as_deref().unwrap_or(BUILT_IN);
    let failure = decision.last_failure.as_ref().map(|json| failure_text(json, &decision.selected));
    let mut parts = [
        ("records", queue.prompt_text(&decision.selected), false),
        ("instructions", instructions(options, queue), false),
        ("failure", failure.unwrap_or_default(), false),
    ];
    let mut prompt = String::from(if is_resumed { RESUMED } else { "" });
    // One pass over the template alone, so that braces in a record or an error stay text.
    for (place, piece) in template.split("{{").enumerate() {
        let placeholder = piece.split_once("}}").filter(|_| place > 0);
        match parts
            .iter_mut()
            .find(|part| placeholder.is_some_and(|(name, _)| name.trim() == part.0))
            .zip(placeholder)
        {
            Some(((_, text, is_placed), (_, rest))) => {
                *is_placed = true;
                prompt.extend([text, rest]);
            }
            None => prompt.extend([if place > 0 { "{{" } else { "" }, piece]),
        }
    }
    // A template that was written for another loop still has to tell the worker its batch.
    for (name, text, is_placed) in parts {
        if !is_placed && name != "instructions" && !text.is_empty() {
            prompt.truncate(prompt.trim_end().len());
            prompt.extend(["\n\n", &text]);
        }
    }
    prompt.truncate(prompt.trim_end().len());
    prompt + "\n"
}

fn items<'a>(queue: &'a Queue, records: &'a [Record]) -> impl Iterator<Item = Item<'a>> {
    records.iter().filter_map(|record| queue.get(record))
}

fn instructions(options: &Options, queue: &Queue) -> String {
    let mut sentences = Vec::new();
    if let Some(file) = options.queue_file.as_ref().filter(|_| options.takes_ticks(queue)) {
        let tick = queue.how_to_tick();
        let file = file.display();
        sentences
            .push(format!("As soon as a task is done, {tick} in {file}. Change nothing else in that file."));
    }
    if let Some(build) = &options.build {
        sentences.push(format!("Afterwards this build must succeed: `{}`", mask_credentials(build)));
    }
    if let Some(check) = &options.check {
        sentences.push(format!(
            "A task counts as done only if this command succeeds, with the task's ID in UNSTALL_RECORD: `{}`",
            mask_credentials(check)
        ));
    }
    sentences.push("If you cannot finish a task, say why and go on to the next.".into());
    sentences.join("\n")
}

fn failure_text(stored: &Json, records: &[Record]) -> String {
    // Another scheduler's diagnosis may be any JSON.
    let Some(failure) = Failure::read(stored) else {
        return format!("The last attempt at these tasks failed:\n\n{}", stored.as_str());
    };
    let mut text =
        format!("The last attempt at these tasks failed in {}:\n\n{}", failure.step, failure.diagnosis);
    text.truncate(text.trim_end().len());
    for other in &failure.others {
        if other.step.record().is_none_or(|record| records.contains(record)) {
            write!(text, "\n\nAlso, in {}: {}", other.step, other.error).expect("a string takes any text");
        }
    }
    text
}

/// Returns the JSON that `UNSTALL_BATCH` names.
pub fn batch_json(queue: &Queue, decision: &Decision) -> Vec<u8> {
    #[derive(Serialize)]
    struct Batch<'a> {
        decision: &'a Decision,
        records: Vec<Entry<'a>>,
    }
    #[derive(Serialize)]
    struct Entry<'a> {
        id: &'a Record,
        group: Option<&'a str>,
        text: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        item: Option<&'a RawValue>,
    }
    let records = items(queue, &decision.selected).map(|Item { entry, text, json, .. }| Entry {
        id: &entry.id,
        group: entry.group.as_deref(),
        text,
        item: json.map(|json| serde_json::from_str(json).expect("the queue has read it as JSON")),
    });
    serde_json::to_vec(&Batch { decision, records: records.collect() }).expect("a batch is valid JSON")
}
