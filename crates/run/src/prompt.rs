//! What a worker is told: the prompt on its stdin, and the batch file.

use std::fmt::Write;
use std::path::Path;

use minijinja::{Environment, Value, context};
use serde::Serialize;
use serde_json::value::RawValue;
use unstall_events::{Json, ParkCause, Record};
use unstall_projector::{OpenWork, Projection, Stale};
use unstall_queue::{Item, Queue};
use unstall_resizer::{Decision, Work};

use crate::backlog::Backlog;
use crate::failure::Failure;
use crate::options::Options;
use crate::protect::{Protected, RECORD_VARIABLE};
use crate::test_first::writes_tests;

const BUILT_IN: &str = "\
Do the tasks below, one after another, and no others. You are running unattended, so nobody can answer \
a question.

{{records}}

{{instructions}}

{{failure}}

{{notes}}";

/// A prompt names so many of the latest landings.
const LANDINGS_NAMED: usize = 20;

/// What a worker finds of its task's parked change.
#[derive(Default)]
pub struct Restored {
    pub is_in_tree: bool,
    /// What no longer applies, as a patch.
    pub conflicts: Option<String>,
}

/// What the log has to tell the worker of one attempt.
#[derive(Default)]
pub struct Briefing {
    check_failure: Option<Json>,
    failures: Vec<Json>,
    was_parked: bool,
    was_unclaimed: bool,
    /// The tasks that wait for later code, whose work is in the tree for this batch's sake.
    tests: Vec<Record>,
    hints: Vec<(Record, String)>,
    /// Why the records that have a hint had waited for it.
    answered: Vec<(Record, String)>,
    notes: Vec<String>,
    landed: Vec<Record>,
}

impl Briefing {
    /// Gathers it for `work`, which finds the `open` claims in its tree.
    pub fn of(
        projection: &Projection,
        options: &Options,
        work: &Work,
        open: &OpenWork,
    ) -> Result<Self, Stale> {
        let (mut briefing, mut is_judged) = (Self::default(), false);
        for record in open.claims() {
            let awaits_code = projection.record_named(record)?.is_some_and(|it| it.task().tries.awaits_code);
            briefing.tests.extend(awaits_code.then(|| record.clone()));
        }
        for record in &work.decision.selected {
            let Some(task) = projection.record_named(record)?.map(|state| state.task()) else { continue };
            briefing.hints.extend(task.hints.iter().map(|hint| (record.clone(), hint.clone())));
            briefing.answered.extend(task.tries.answered.clone().map(|words| (record.clone(), words)));
            is_judged |= task.tries.is_judged;
            if let Some(failure) = task.tries.failure.as_ref().filter(|_| task.tries.is_judged) {
                briefing.was_parked |= task.parked.is_some();
                briefing.was_unclaimed |= matches!(task.tries.verdict, Some((ParkCause::Unclaimed, _)));
                briefing.failures.extend((!briefing.failures.contains(failure)).then(|| failure.clone()));
            }
        }
        if !is_judged {
            briefing.failures.extend(work.decision.last_failure.clone());
        }
        if let Some(night) = projection.night_of(&options.worker)? {
            briefing.check_failure.clone_from(&night.checks.failure);
            briefing.notes = night.notes.iter().cloned().collect();
            for record in night.landings.iter().flat_map(|landing| &landing.records) {
                // A person may have thrown that work away.
                let stands = projection
                    .record_named(record)?
                    .is_some_and(|it| it.is_finished || it.task().tries.landed.is_some());
                briefing
                    .landed
                    .extend((stands && !work.decision.selected.contains(record)).then(|| record.clone()));
            }
            briefing.landed.drain(..briefing.landed.len().saturating_sub(LANDINGS_NAMED));
        }
        Ok(briefing)
    }

    /// Returns the prompt. `queue_file` is the file that the worker is to tick.
    pub fn prompt(
        &self,
        options: &Options,
        protected: &Protected,
        backlog: &Backlog,
        work: &Work,
        queue_file: Option<&Path>,
        restored: &Restored,
    ) -> String {
        let records = &work.decision.selected;
        let mask =
            |script: &Option<String>| script.as_ref().map(|script| options.secrets.mask(script).into_owned());
        let failures = self.failures.iter().map(|stored| failure_text(stored, records));
        let titled = |texts: &[(Record, String)]| {
            Vec::from_iter(
                texts.iter().map(|(record, text)| context! { title => backlog.title(record), text }),
            )
        };
        // A plain command over a plain list may take any record that its prompt names for its own.
        let reads_prose = options.workers[usize::from(work.fallback)].agent.is_some() || backlog.has_ticks();
        let landed = self.landed.iter().filter(|_| reads_prose);
        let facts = context! {
            purpose => format!("{:?}", work.purpose).to_lowercase(),
            queue_file => queue_file.map(Path::to_string_lossy),
            how_to_tick => backlog.queue.how_to_tick(),
            ids => records.iter().map(ToString::to_string).collect::<Vec<_>>(),
            is_tracker => backlog.tracker.is_some(),
            build => mask(&options.build),
            check => mask(&options.check),
            // An agent that set the variable for no reason would lose a permission that names the bare command.
            is_of_record => !backlog.has_ticks() || protected.reads_record || options.check.as_ref().is_some_and(|check| check.contains(RECORD_VARIABLE)),
            check_failure => self.check_failure.as_ref().map(|stored| failure_text(stored, records).1),
            failures => failures.map(|(command, text)| context! { command, text }).collect::<Vec<_>>(),
            is_restored => restored.is_in_tree,
            conflicts => restored.conflicts.clone(),
            was_parked => self.was_parked,
            was_unclaimed => self.was_unclaimed,
            is_about_tests => matches!(&records[..], [record] if writes_tests(backlog.title(record))),
            tests => self.tests.iter().map(|record| backlog.title(record).to_owned()).collect::<Vec<_>>(),
            answered => titled(&self.answered),
            hints => titled(&self.hints),
            notes => self.notes.clone(),
            landed => landed.map(|record| backlog.title(record).to_owned()).collect::<Vec<_>>(),
        };
        let parts = [
            ("records", backlog.queue.prompt_text(records).trim_end().to_owned(), true),
            // A template that was written for another loop has instructions of its own, but none for a tracker.
            ("instructions", render("instructions", &facts), backlog.tracker.is_some()),
            ("failure", render("failure", &facts), true),
            ("notes", render("notes", &facts), true),
        ];
        let body = fill(options.template.as_deref().unwrap_or(BUILT_IN), &parts);
        format!("{}\n\n{body}", render("opening", &facts)).trim_matches('\n').to_owned() + "\n"
    }
}

/// Returns one part of the built-in wording.
pub fn render(part: &str, facts: &Value) -> String {
    let text =
        Environment::new().render_str(include_str!("prompt.jinja"), context! { part, ..facts.clone() });
    text.expect("the built-in template is valid").trim().into()
}

/// Puts each part in its placeholder, or at the end if it has none and is needed.
///
/// A user's template is not for a template engine, which would take its other braces for code.
fn fill(template: &str, parts: &[(&str, String, bool)]) -> String {
    let (mut prompt, mut placed) = (String::new(), Vec::new());
    for (place, piece) in template.split("{{").enumerate() {
        let placeholder = piece.split_once("}}").filter(|_| place > 0);
        match placeholder
            .and_then(|(name, rest)| Some((parts.iter().find(|part| part.0 == name.trim())?, rest)))
        {
            Some(((name, text, _), rest)) => {
                placed.push(*name);
                let leaves_gap = text.is_empty() && prompt.ends_with("\n\n");
                prompt.extend([text.as_str(), if leaves_gap { rest.trim_start_matches('\n') } else { rest }]);
            }
            None => prompt.extend([if place > 0 { "{{" } else { "" }, piece]),
        }
    }
    for (_, text, _) in parts
        .iter()
        .filter(|(name, text, is_needed)| *is_needed && !text.is_empty() && !placed.contains(name))
    {
        prompt.truncate(prompt.trim_end().len());
        prompt.extend(["\n\n", text]);
    }
    prompt
}

/// Returns the command that failed, if that is known, and how.
fn failure_text(stored: &Json, records: &[Record]) -> (Option<String>, String) {
    // Another scheduler's diagnosis may be any JSON.
    let Some(failure) = Failure::read(stored) else { return (None, stored.as_str().into()) };
    let mut text = failure.diagnosis.to_string().trim_end().to_owned();
    for other in
        failure.others.iter().filter(|other| other.step.record().is_none_or(|it| records.contains(it)))
    {
        write!(text, "\n\nAlso, in {}: {}", other.step, other.error).expect("a string takes any text");
    }
    (Some(failure.step.to_string()), text)
}

/// Returns the JSON that `UNSTALL_BATCH` names.
pub fn batch_json(queue: &Queue, decision: Option<&Decision>, records: &[Record]) -> Vec<u8> {
    #[derive(Serialize)]
    struct Batch<'a> {
        decision: Option<&'a Decision>,
        records: Vec<Entry<'a>>,
    }
    #[derive(Serialize)]
    struct Entry<'a> {
        id: &'a Record,
        title: &'a str,
        group: Option<&'a str>,
        text: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        item: Option<&'a RawValue>,
    }
    let records = records.iter().filter_map(|record| queue.get(record)).map(
        |Item { entry, title, text, json, .. }| Entry {
            id: &entry.id,
            title,
            group: entry.group.as_deref(),
            text,
            item: json.and_then(|json| serde_json::from_str(json).ok()),
        },
    );
    serde_json::to_vec(&Batch { decision, records: records.collect() }).expect("a batch is valid JSON")
}
