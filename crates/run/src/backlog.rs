//! The queue as it changes under a run, in a file or in a tracker.
//!
//! Workers and people rewrite it at any time. The last good reading stands until there is another.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use unstall_events::{
    AsideCause, Describe, Description, Ending, Event, Kind, NightEvent, Park, Record, Time, count,
};
use unstall_projector::{Projection, RecordState, Stale, Version};
use unstall_queue::{Editor, Queue, QueueError};
use unstall_resizer::{QueueEntry, Rules, Survey};
use unstall_store::Store;

use crate::error::{Result, RunError};
use crate::news::{Observer, Update};
use crate::options::{Options, QueueSource};
use crate::shell::Shell;
use crate::tracker::Tracker;

/// A file that looks half-written gets this long to become whole.
const SETTLING: Duration = Duration::from_secs(2);
const MAX_TITLE_BYTES: usize = 500;
/// A halt names so many of the records that it leaves.
const MOST_LEFT: usize = 12;

pub struct Backlog {
    pub queue: Queue,
    /// What is finished under one name counts under no other.
    pub name: String,
    pub tracker: Option<Tracker>,
    /// Why it could not be read the last time.
    pub trouble: Option<RunError>,
    /// Records that a person took out of the file unfinished.
    pub vanished: Vec<Record>,
    /// Where the file was before a worker moved it.
    pub moved_from: Option<PathBuf>,
    /// It has moved since the last reread.
    pub has_moved: bool,
}

impl Backlog {
    /// `home` is the folder of the project, so that the queue keeps its name when that moves.
    pub fn open(store: &Store, source: QueueSource, shell: &Shell, home: &Path) -> Result<Self> {
        let (queue, name, tracker) = match source {
            QueueSource::Read(queue) => {
                let path = queue.path().map(|path| path.canonicalize().unwrap_or_else(|_| path.into()));
                let name = path
                    .as_deref()
                    .map_or("-".into(), |path| path.strip_prefix(home).unwrap_or(path).to_string_lossy());
                let name = queue.tag().map_or(name.to_string(), |tag| format!("{name}#{tag}"));
                (*queue, name, None)
            }
            QueueSource::Command(command) => {
                let (name, mut tracker) =
                    (format!("$ {}", shell.secrets.mask(&command)), Tracker::new(command));
                (tracker.ask(shell)?, name, Some(tracker))
            }
        };
        Ok(Self { tracker, ..Self::of(store, queue, name)? })
    }

    /// Returns a queue that has been read, with no tracker behind it.
    pub fn of(store: &Store, mut queue: Queue, name: String) -> Result<Self> {
        let wholes = store.inspect(|projection| stepped(projection, &queue, &name))?;
        queue.keep_whole(&wholes).map_err(|cause| RunError::Queue { name: name.clone(), cause })?;
        Ok(Self {
            queue,
            name,
            tracker: None,
            trouble: None,
            vanished: Vec::new(),
            moved_from: None,
            has_moved: false,
        })
    }

    /// Says whether a worker claims a record by ticking it in a file.
    pub fn has_boxes(&self) -> bool {
        self.tracker.is_none() && self.queue.has_ticks() && self.queue.path().is_some()
    }

    /// Says whether the queue itself says what is finished.
    pub fn has_ticks(&self) -> bool {
        self.tracker.is_some() || self.has_boxes()
    }

    pub fn entries(&self) -> Cow<'_, [QueueEntry]> {
        self.tracker
            .as_ref()
            .map_or(self.queue.entries().into(), |tracker| tracker.entries(&self.queue).into())
    }

    /// Returns the file, as an absolute path.
    pub fn file(&self) -> Option<PathBuf> {
        let path = std::path::absolute(self.queue.path()?).ok()?;
        let folder = path.parent()?.canonicalize().ok();
        Some(folder.zip(path.file_name()).map_or(path.clone(), |(folder, name)| folder.join(name)))
    }

    pub fn title<'a>(&'a self, record: &'a Record) -> &'a str {
        self.queue.title(record)
    }

    pub fn error(&self, cause: QueueError) -> RunError {
        RunError::Queue { name: self.name.clone(), cause }
    }

    /// Returns what the queue says of `records`, for the log.
    pub fn describe<'a>(&self, records: impl IntoIterator<Item = &'a Record>, by_worker: bool) -> Describe {
        let with_steps = self.queue.with_added_steps();
        let describe = |item: unstall_queue::Item<'_>| Description {
            record: item.entry.id.clone(),
            title: (item.entry.id != item.title)
                .then(|| item.title[..item.title.floor_char_boundary(MAX_TITLE_BYTES)].into()),
            digest: item.entry.digest as u32,
            with_steps: with_steps.iter().find(|it| it.id == item.entry.id).map(|it| it.digest),
        };
        let tasks = records.into_iter().filter_map(|record| self.queue.get(record)).map(describe).collect();
        Describe { queue: Some(self.name.clone()), tasks, by_worker }
    }

    /// Says whether a person has changed `record`'s text since it was handed over.
    pub fn is_reworded(&self, projection: &Projection, record: &Record) -> Result<bool, Stale> {
        let known = projection.record_named(record)?.and_then(|state| state.task().version);
        let now = self.queue.get(record).map(|item| Version::new(Some(&self.name), item.entry.digest as u32));
        Ok(known.zip(now).is_some_and(|(known, now)| !known.matches(now)))
    }

    /// Takes what a person has changed, and warns of what is newly wrong.
    ///
    /// Says whether it has moved, or a tracker has answered.
    pub fn reread(&mut self, shell: &Shell, observer: &dyn Observer) -> bool {
        let result = match &mut self.tracker {
            Some(tracker) if tracker.is_due() => tracker.ask(shell).map(|queue| {
                self.vanished.retain(|record| queue.get(record).is_none());
                tracker.note_rewrites(&self.queue, &queue);
                self.queue = queue;
            }),
            Some(_) => return false,
            None => self.reread_file(observer).map_err(|cause| self.error(cause)),
        };
        if let (Err(trouble), None) = (&result, &self.trouble) {
            observer.update(Update::Warning(format!("{trouble}; going on with its last good state")));
        }
        self.trouble = result.err();
        self.tracker.is_some() || std::mem::take(&mut self.has_moved)
    }

    /// Returns the last few pending records, by which a later run can tell that its night is still this one.
    pub fn left(&self, projection: &Projection) -> Result<Vec<Record>, Stale> {
        let (mut left, mut skipped) = (Vec::new(), None);
        for entry in self.entries().iter().rev() {
            match projection.record_named(&entry.id)? {
                state if entry.ticked && !state.is_some_and(|it| it.doubts_tick) => {}
                Some(state) if self.is_settled(state) => skipped = Some(entry.id.clone()),
                _ if left.len() < MOST_LEFT => left.push(entry.id.clone()),
                _ => break,
            }
        }
        left.extend(skipped);
        Ok(left)
    }

    /// Says whether all that the last run left has since been finished, skipped or removed, or else waited for a
    /// person who has given it more to do.
    pub fn is_new_night(&self, projection: &Projection, rules: &Rules) -> Result<bool, Stale> {
        let halt = projection.night_of(&rules.worker)?.and_then(|night| night.halt.as_ref());
        let left = halt.map_or(&[][..], |halt| &halt.left);
        if halt.is_some_and(|it| it.ending == Ending::NeedsPerson)
            && Survey::of(projection, &self.entries(), rules, Time::now())?.has_free()
        {
            return Ok(true);
        }
        for record in left.iter().filter(|it| self.queue.get(it).is_some_and(|item| !item.entry.ticked)) {
            if !projection.record_named(record)?.is_some_and(|it| self.is_settled(it)) {
                return Ok(false);
            }
        }
        Ok(!left.is_empty())
    }

    /// Says whether a record with no tick needs no work all the same.
    fn is_settled(&self, state: &RecordState) -> bool {
        state.is_finished && (state.task().owes_tick || !self.has_ticks())
            || matches!(state.task().tries.aside, Some((AsideCause::Skipped, _)))
    }

    /// Returns the ticks that the queue should show and may not.
    pub fn owed_ticks(&self, projection: &Projection, rules: &Rules) -> Result<Vec<(Record, bool)>, Stale> {
        let mut entries = self.entries();
        let Some(tracker) = &self.tracker else {
            return Ok(Survey::of(projection, &entries, rules, Time::now())?.ticks);
        };
        // It may have changed or stopped listing a record while that was worked on, or since its tick failed.
        let failed = tracker.failed_ticks.keys().filter(|it| self.queue.get(it).is_none());
        let failed = failed.filter(|it| !tracker.handed_over.contains_key(*it)).map(|it| it.clone().into());
        for entry in tracker.handed_over.values().cloned().chain(failed) {
            if projection.record_named(&entry.id)?.is_some_and(|it| it.is_finished) {
                match entries.to_mut().iter_mut().find(|listed| listed.id == entry.id) {
                    Some(listed) => *listed = entry,
                    None => entries.to_mut().push(entry),
                }
            }
        }
        Ok(Survey::of(projection, &entries, rules, Time::now())?.ticks)
    }

    /// Notes what a tracker says of `records`, which are handed to a worker.
    pub fn note_handoff(&mut self, records: &[Record]) {
        if let Some(tracker) = &mut self.tracker {
            let listed = records.iter().filter_map(|record| self.queue.get(record));
            tracker.handed_over.extend(listed.map(|item| (item.entry.id.clone(), item.entry.clone())));
        }
    }

    fn reread_file(&mut self, observer: &dyn Observer) -> Result<(), QueueError> {
        let (began, known) = (Instant::now(), self.vanished.len());
        loop {
            let result = self.queue.reread(Editor::Person).map(|edits| {
                // A pending record that goes as another comes has been reworded.
                self.vanished.extend(edits.removed.into_iter().skip(edits.added.len()));
            });
            let is_listed = |record: &Record| {
                self.queue.get(record).is_some()
                    || self.queue.left_out().iter().any(|left| **record == *left.id)
            };
            self.vanished.retain(|record| !is_listed(record));
            let is_doubtful = result.is_err() && self.trouble.is_none() || self.vanished.len() > known;
            if !is_doubtful || began.elapsed() > SETTLING {
                if let Some(first) = self.vanished.get(known) {
                    let records = count(self.vanished.len() - known, "unfinished record");
                    observer.update(Update::Warning(format!(
                        "{records} vanished from {}, first `{first}`",
                        self.name
                    )));
                }
                return result;
            }
            std::thread::sleep(SETTLING / 20);
        }
    }

    /// Gives parked records back the marks that they had, while it is still known which steps the worker ticked.
    ///
    /// The work for the `unclaimed` records of their batches may be in the same change.
    pub fn clear_parked(&mut self, events: &[Event], unclaimed: &[Record]) -> Result<()> {
        let mut ticks = Vec::new();
        for event in events.iter().filter(|_| self.has_boxes()) {
            if let Kind::Night(event) = &event.kind
                && let NightEvent::Park(Park { records, diff: Some(_), .. }) = &**event
            {
                ticks.extend(records.iter().chain(unclaimed).map(|record| (record.clone(), false)));
            }
        }
        // The other steps are a person's, who may also have ticked a whole record meanwhile.
        ticks.retain(|(record, _)| !unclaimed.contains(record) || self.queue.is_begun(record));
        if ticks.is_empty() || self.trouble.is_some() {
            return Ok(());
        }
        self.queue.set_ticks(&ticks).map_err(|cause| self.error(cause))
    }

    /// Makes the queue show `ticks`, and returns those that it now does.
    pub fn set_ticks(
        &mut self,
        ticks: Vec<(Record, bool)>,
        options: &Options,
        shell: &Shell,
        observer: &dyn Observer,
    ) -> Result<Vec<(Record, bool)>> {
        let Some(tracker) = &mut self.tracker else {
            if self.trouble.is_some() || !self.has_boxes() {
                return Ok(Vec::new());
            }
            self.queue.set_ticks(&ticks).map_err(|cause| self.error(cause))?;
            return Ok(ticks);
        };
        let mut shown = Vec::new();
        for (record, ticked) in ticks {
            let listed = self.queue.get(&record).map(|item| item.entry.clone());
            let is_gone = listed.is_none();
            let listed = tracker.handed_over.get(&record).cloned().or(listed);
            let entry = QueueEntry { ticked, ..listed.unwrap_or_else(|| record.clone().into()) };
            if tracker.tick(entry, options.on_finish.as_deref(), shell, observer)? {
                // It was closed and has been reopened here, which only a person can tell the tracker.
                self.vanished.extend((is_gone && !ticked).then(|| record.clone()));
                shown.push((record, ticked));
            }
        }
        Ok(shown)
    }
}

/// Returns the parents of `queue` whose children are a worker's steps, which no person has edited since.
fn stepped(projection: &Projection, queue: &Queue, name: &str) -> Result<Vec<Record>, Stale> {
    // An attempt that is under way, or was killed, has not told of its steps. Only a tick among them can do harm.
    let mut in_hand = Vec::new();
    for worker in projection.workers_around(Time::MIN) {
        in_hand.extend(worker?.in_hand());
    }
    let (mut wholes, ours) = (Vec::new(), Version::new(Some(name), 0));
    for id in queue.parents() {
        let Some(task) = projection.record_named(id)?.map(RecordState::task) else { continue };
        let Some(parent) = queue.whole(id) else { continue };
        let is_whole =
            task.with_steps == Some(parent.digest) || parent.has_tick && in_hand.contains(&&parent.id);
        wholes.extend((is_whole && task.version.is_some_and(|it| it.matches(ours))).then_some(parent.id));
    }
    Ok(wholes)
}
