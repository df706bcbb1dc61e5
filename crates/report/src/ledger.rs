//! Listens to the projector's fold, and keeps an entry for every attempt.

use std::borrow::Cow;

use compact_str::CompactString;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};
use unstall_agents::{ASLEEP, Notes};
use unstall_events::{Event, Json, Kind, Outcome, Record, Time, Worker};
use unstall_projector::{Attempt, Observer, RecordId, WorkerId};

use crate::steps::{PhaseId, known_phases};

/// An error is shown on one line, and kept once for each fingerprint.
const MAX_ERROR_BYTES: usize = 300;

/// An attempt, or the stretch of one between two pauses for a person.
pub(crate) struct Part {
    pub attempt: Attempt,
    /// Its `phase` events, in log order.
    pub phases: Vec<(Time, PhaseId)>,
    /// When it was last heard from, other than by a heartbeat or its `stop`.
    pub last_sign: Time,
    /// The waits that were really the machine's sleep, in log order.
    pub sleeps: Vec<(Time, Time)>,
}

/// What came of an attempt's work.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Worth {
    Productive,
    Fruitless,
    /// It is still open, or its transcript cannot say.
    Unjudged,
}

/// All that is known of one attempt.
pub(crate) struct Entry {
    pub earlier_parts: Vec<Part>,
    pub last_part: Part,
    /// An index into [`Ledger::batches`].
    pub batch: usize,
    /// An index into [`Ledger::errors`].
    pub error: Option<usize>,
    pub cost_usd: Option<f64>,
    pub notes: Option<Box<Notes>>,
    /// One of its records was reset during it or after it, before another attempt took that record.
    is_productive: bool,
    pub finished_records: usize,
}

impl Entry {
    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        self.earlier_parts.iter().chain([&self.last_part])
    }

    pub fn start(&self) -> Time {
        self.earlier_parts.first().unwrap_or(&self.last_part).attempt.start
    }

    pub fn end(&self) -> Time {
        self.last_part.attempt.end
    }

    pub fn worker(&self) -> usize {
        self.last_part.attempt.worker.into()
    }

    pub fn outcome(&self) -> Option<Outcome> {
        self.last_part.attempt.outcome
    }

    pub fn outcome_name(&self) -> &'static str {
        let unstated = if self.last_part.attempt.is_open() { "open" } else { "unstated" };
        self.outcome().map_or(unstated, Outcome::as_str)
    }

    pub fn worth(&self) -> Worth {
        let is_imported = self.notes.as_ref().is_some_and(|notes| notes.imported);
        let has_failed = self.outcome().is_some_and(|outcome| outcome.is_fair() && outcome != Outcome::Done);
        if self.is_productive {
            Worth::Productive
        } else if self.last_part.attempt.is_open() || is_imported && !has_failed {
            Worth::Unjudged
        } else {
            Worth::Fruitless
        }
    }

    fn note(&mut self, event: &Event) {
        let Some(new) = Notes::of(event) else { return };
        let notes = self.notes.get_or_insert_default();
        notes.agent = new.agent.or(notes.agent);
        notes.tokens = new.tokens.or(notes.tokens);
        notes.hidden_waits = new.hidden_waits.or(notes.hidden_waits);
        notes.resumed |= new.resumed;
        notes.imported |= new.imported;
        notes.paused = new.paused;
    }
}

/// A moment on a worker's timeline.
pub(crate) struct Mark {
    pub worker: usize,
    pub at: Time,
    pub kind: MarkKind,
}

pub(crate) enum MarkKind {
    /// How many records were reset, and how many of those were finished.
    Progress {
        reset: usize,
        finished: usize,
    },
    Resize(Sizing),
    /// A wait's reason. The mark is at the wait's start.
    Wait(CompactString),
}

/// What a timeline shows of a decision.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Sizing {
    pub action: CompactString,
    pub limit: u64,
    pub normal_limit: u64,
    pub reason: String,
}

pub(crate) struct WorkerLine {
    pub name: Worker,
    id: WorkerId,
    /// The index of its latest entry.
    latest: Option<usize>,
    /// Its last decision was not `normal`.
    is_resized: bool,
}

pub(crate) struct Ledger {
    pub entries: Vec<Entry>,
    pub workers: Vec<WorkerLine>,
    pub phases: IndexSet<CompactString, FxBuildHasher>,
    /// Each batch's records, in the order of their first handoff.
    pub batches: IndexMap<Box<[RecordId]>, Box<[Record]>, FxBuildHasher>,
    /// The first text seen for each fingerprint.
    pub errors: IndexMap<String, String>,
    pub marks: Option<Vec<Mark>>,
    /// For each record, the latest entry that held it.
    holders: Vec<Option<usize>>,
    /// For each record that waits for its receipt, the entry that wrote it.
    writers: FxHashMap<Record, usize>,
}

impl Default for Ledger {
    fn default() -> Self {
        Self {
            entries: Vec::new(),
            workers: Vec::new(),
            phases: known_phases().map(|(name, _)| name.into()).collect(),
            batches: IndexMap::default(),
            errors: IndexMap::new(),
            marks: None,
            holders: Vec::new(),
            writers: FxHashMap::default(),
        }
    }
}

impl Ledger {
    pub fn with_marks() -> Self {
        Self { marks: Some(Vec::new()), ..Self::default() }
    }

    /// Brings the attempts that have not ended up to date.
    pub fn update_open<'a>(&mut self, open_attempt: impl Fn(WorkerId) -> Option<&'a Attempt>) {
        for worker in &self.workers {
            if let Some((index, attempt)) = worker.latest.zip(open_attempt(worker.id)) {
                self.entries[index].last_part.attempt = attempt.clone();
            }
        }
    }

    fn latest(&mut self, worker: WorkerId) -> Option<&mut Entry> {
        self.workers[usize::from(worker)].latest.map(|index| &mut self.entries[index])
    }

    fn mark(&mut self, worker: usize, event: &Event) -> Option<()> {
        let marks = self.marks.as_mut()?;
        let (at, kind) = match &event.kind {
            Kind::ProviderWait { wait, reason } => (wait.span(event.at).0, MarkKind::Wait(reason.clone()?)),
            Kind::Replan { sizing, .. } => {
                let sizing: Sizing = sizing.as_ref()?.parse().ok()?;
                let is_resized = sizing.action != "normal" && sizing.limit < sizing.normal_limit;
                let was_resized = std::mem::replace(&mut self.workers[worker].is_resized, is_resized);
                (is_resized || was_resized).then_some((event.at, MarkKind::Resize(sizing)))?
            }
            _ => return None,
        };
        marks.push(Mark { worker, at, kind });
        Some(())
    }

    /// Credits a passing build to the attempt that wrote the work, which may not be the one that built it.
    fn follow_ready_work(&mut self, entry: Option<usize>, kind: &Kind) {
        match (kind, entry) {
            (Kind::Ready { records }, Some(entry)) => {
                self.writers.extend(records.iter().map(|record| (record.clone(), entry)));
            }
            (Kind::Receipt { records, .. } | Kind::Progress { records, done: true, .. }, _) => {
                let passed = !matches!(kind, Kind::Receipt { ok: false, .. });
                for writer in records.iter().filter_map(|record| self.writers.remove(record)) {
                    self.entries[writer].is_productive |= passed;
                }
            }
            _ => {}
        }
    }

    fn error_in(&mut self, diagnosis: &Json) -> Option<usize> {
        #[derive(Deserialize)]
        struct Known<'a> {
            #[serde(borrow)]
            fingerprint: Option<Cow<'a, str>>,
            error: Option<String>,
        }
        // A scheduler may log any JSON as its diagnosis.
        let known = serde_json::from_str::<Known>(diagnosis.as_str()).ok();
        let (fingerprint, error) = known.map_or((None, None), |known| (known.fingerprint, known.error));
        let text =
            || error.clone().or_else(|| diagnosis.parse().ok()).unwrap_or_else(|| diagnosis.as_str().into());
        let key = fingerprint.filter(|key| !key.is_empty()).unwrap_or_else(|| one_line(&text()).into());
        self.errors
            .get_index_of(&*key)
            .or_else(|| Some(self.errors.insert_full(key.into(), one_line(&text())).0))
    }
}

fn one_line(text: &str) -> String {
    let kept = &text[..text.floor_char_boundary(MAX_ERROR_BYTES)];
    kept.split_whitespace().collect::<Vec<_>>().join(" ") + if kept.len() < text.len() { "…" } else { "" }
}

impl Observer for Ledger {
    fn event(&mut self, worker: WorkerId, event: &Event) {
        if usize::from(worker) == self.workers.len() {
            self.workers.push(WorkerLine {
                name: event.worker.clone(),
                id: worker,
                latest: None,
                is_resized: false,
            });
        }
        let latest = self.workers[usize::from(worker)].latest;
        self.mark(usize::from(worker), event);
        self.follow_ready_work(latest, &event.kind);
        let Some(part) = latest.map(|index| &mut self.entries[index].last_part) else { return };
        match &event.kind {
            _ if !part.attempt.is_open() => return,
            Kind::Phase { name } => {
                let known = self.phases.get_index_of(name);
                part.phases
                    .push((event.at, known.unwrap_or_else(|| self.phases.insert_full(name.clone()).0)));
            }
            Kind::ProviderWait { wait, reason: Some(reason) } if reason == ASLEEP => {
                return part.sleeps.push(wait.span(event.at));
            }
            Kind::Progress { .. } | Kind::Ready { .. } | Kind::Receipt { .. } | Kind::ProviderWait { .. } => {
            }
            Kind::Replan { .. }
            | Kind::Handoff { .. }
            | Kind::Heartbeat
            | Kind::Stop { .. }
            | Kind::Retry { .. } => {
                return;
            }
        }
        part.last_sign = part.last_sign.max(event.at);
    }

    fn attempt_began(&mut self, attempt: &Attempt, records: &[RecordId], handoff: &Event) {
        let part = Part {
            attempt: attempt.clone(),
            phases: Vec::new(),
            last_sign: attempt.start,
            sleeps: Vec::new(),
        };
        if let Some(entry) = self.latest(attempt.worker)
            && let Some(notes) = entry.notes.as_mut().filter(|notes| notes.paused)
        {
            notes.paused = false;
            return entry.earlier_parts.push(std::mem::replace(&mut entry.last_part, part));
        }
        let batch = self.batches.get_index_of(records).unwrap_or_else(|| {
            self.batches
                .insert_full(records.into(), unstall_events::distinct(handoff.kind.records()).into())
                .0
        });
        let mut entry = Entry {
            earlier_parts: Vec::new(),
            last_part: part,
            batch,
            error: None,
            cost_usd: None,
            notes: None,
            is_productive: false,
            finished_records: 0,
        };
        entry.note(handoff);
        let index = Some(self.entries.len());
        self.entries.push(entry);
        self.workers[usize::from(attempt.worker)].latest = index;
        let needed = records.last().map_or(0, |&record| usize::from(record) + 1);
        self.holders.resize(self.holders.len().max(needed), None);
        records.iter().for_each(|&record| self.holders[usize::from(record)] = index);
    }

    fn attempt_ended(&mut self, attempt: &Attempt, by: &Event) {
        self.attempt_amended(attempt);
        if let Kind::Stop { diagnosis, cost_usd, .. } = &by.kind {
            let error = diagnosis.as_ref().and_then(|diagnosis| self.error_in(diagnosis));
            let entry = self.latest(attempt.worker).expect("an attempt begins before it ends");
            (entry.error, entry.cost_usd) = (error, *cost_usd);
            entry.note(by);
        }
    }

    fn attempt_amended(&mut self, attempt: &Attempt) {
        self.latest(attempt.worker).expect("an attempt begins before it changes").last_part.attempt =
            attempt.clone();
    }

    fn reset(&mut self, _: WorkerId, record: RecordId, finished: bool, by: &Event) {
        // A record that no attempt has held, such as one that was done already, took none of this time.
        let Some(&Some(holder)) = self.holders.get(usize::from(record)) else { return };
        let entry = &mut self.entries[holder];
        entry.is_productive = true;
        entry.finished_records += usize::from(finished);
        let Some(marks) = &mut self.marks else { return };
        match marks.last_mut() {
            Some(Mark { worker, at, kind: MarkKind::Progress { reset, finished: done } })
                if (*worker, *at) == (entry.worker(), by.at) =>
            {
                (*reset, *done) = (*reset + 1, *done + usize::from(finished));
            }
            _ => marks.push(Mark {
                worker: entry.worker(),
                at: by.at,
                kind: MarkKind::Progress { reset: 1, finished: finished.into() },
            }),
        }
    }
}
