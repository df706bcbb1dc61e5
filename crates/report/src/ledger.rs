//! Listens to the projector's fold, and keeps an entry for every attempt.

use std::borrow::Cow;
use std::time::Duration;

use compact_str::CompactString;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Deserialize;
use unstall_events::{Event, Json, Kind, Record, Time, Worker};
use unstall_projector::{Attempt, Observer, RecordId, WorkerId};

use crate::entry::{Entry, Part};
use crate::mark::{Mark, MarkKind, Sizing};
use crate::steps::known_phases;

/// An error is shown on one line, and kept once for each fingerprint.
const MAX_ERROR_BYTES: usize = 300;

pub(crate) struct WorkerLine {
    pub name: Worker,
    id: WorkerId,
    /// The index of its latest entry.
    latest: Option<usize>,
    /// Its last decision was not `normal`.
    is_resized: bool,
    /// The waits that it has logged since its last handoff.
    waits: Vec<(Time, Time)>,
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

    /// Counts what `worker`'s waits cover of the time from its last attempt to its next, at `handoff`.
    fn settle_waits(&mut self, worker: WorkerId, handoff: Time) {
        let WorkerLine { latest, waits, .. } = &mut self.workers[usize::from(worker)];
        if let Some(entry) = latest.map(|index| &mut self.entries[index]) {
            waits.sort_unstable();
            let mut counted_to = entry.end();
            for &(from, to) in waits.iter() {
                entry.waited_after += to.min(handoff).since(from.max(counted_to));
                counted_to = counted_to.max(to);
            }
        }
        waits.clear();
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
                waits: Vec::new(),
            });
        }
        let latest = self.workers[usize::from(worker)].latest;
        self.mark(usize::from(worker), event);
        self.follow_ready_work(latest, &event.kind);
        if let Kind::ProviderWait { wait, .. } = &event.kind
            && !event.is_sleep()
        {
            self.workers[usize::from(worker)].waits.push(wait.span(event.at));
        }
        let Some(part) = latest.map(|index| &mut self.entries[index].last_part) else { return };
        match &event.kind {
            _ if !part.attempt.is_open() => return,
            Kind::Phase { name } => {
                let known = self.phases.get_index_of(name);
                part.phases
                    .push((event.at, known.unwrap_or_else(|| self.phases.insert_full(name.clone()).0)));
            }
            Kind::ProviderWait { wait, .. } if event.is_sleep() => {
                return part.sleeps.push(wait.span(event.at));
            }
            Kind::Progress { .. } | Kind::Ready { .. } | Kind::Receipt { .. } | Kind::ProviderWait { .. } => {
            }
            Kind::Replan { .. }
            | Kind::Handoff { .. }
            | Kind::Heartbeat
            | Kind::Stop { .. }
            | Kind::Night(_)
            | Kind::Retry { .. } => {
                return;
            }
        }
        part.last_sign = part.last_sign.max(event.at);
    }

    fn attempt_began(&mut self, attempt: &Attempt, records: &[RecordId], handoff: &Event) {
        self.settle_waits(attempt.worker, attempt.start);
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
            waited_after: Duration::ZERO,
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
