//! Follows what a worker claims during one attempt.

use std::path::{Path, PathBuf};

use unstall_agents::Statement;
use unstall_events::{Event, Kind, Record, Time, distinct};
use unstall_queue::Parent;
use unstall_resizer::{Rules, held_by_others};

use crate::context::Context;
use crate::error::Result;
use crate::link::Link;
use crate::naming::named_first;
use crate::queue_file::QueueFile;
use crate::snapshots::Snapshots;

/// The claims of one attempt.
pub struct Claims<'a> {
    context: &'a Context<'a>,
    link: &'a Link,
    batch: &'a [Record],
    /// Without one, the worker claims by its words.
    file: Option<QueueFile<'a>>,
    /// Those that stand, earlier attempts' open ones included.
    pub claimed: Vec<Record>,
    /// Those that were taken back since the last change.
    pub withdrawn: Vec<Record>,
    /// Those that went last, and whether that was with a stash, which may bring them back.
    hidden: (Vec<Record>, bool),
    /// The records that the worker removed or cut a step from.
    pub put_back: Vec<Record>,
    /// Ticks from before the attempt that have gone.
    cleared: Vec<Record>,
    /// Ticks that count as no claim, such as those on records that are set aside.
    refused: Vec<Record>,
    reworded: Vec<Record>,
    /// The records that had a worker's steps before the attempt.
    stepped: Vec<Parent>,
}

impl<'a> Claims<'a> {
    pub fn begin(
        context: &'a Context<'a>,
        link: &'a Link,
        batch: &'a [Record],
        file: Option<QueueFile<'a>>,
        claimed: Vec<Record>,
    ) -> Self {
        let (withdrawn, hidden, put_back, cleared, refused, reworded) = Default::default();
        let stepped = context.backlog().queue.with_added_steps();
        Self {
            context,
            link,
            batch,
            file,
            claimed,
            withdrawn,
            hidden,
            put_back,
            cleared,
            refused,
            reworded,
            stepped,
        }
    }

    /// Returns the file that the worker is to tick, as it should name it from `directory`.
    pub fn file(&self, directory: &Path) -> Option<PathBuf> {
        self.file.as_ref()?.path(directory)
    }

    /// Returns the claims that are new since the last call.
    pub fn poll(&mut self, stated: &[Statement], snapshots: Option<&Snapshots<'_>>) -> Result<Vec<Record>> {
        let Some(file) = &mut self.file else { return Ok(self.add(self.said(stated))) };
        let edits = file.edits();
        if !edits.unticked.is_empty() {
            self.hidden = (edits.unticked.clone(), file.is_stashed()?);
        }
        self.reworded.extend(edits.reworded);
        for record in edits.unticked {
            let was_claimed = remove(&mut self.claimed, &record);
            if was_claimed { &mut self.withdrawn } else { &mut self.cleared }.push(record);
        }
        let (hidden, was_stashed) = &mut self.hidden;
        if edits.ticked.iter().any(|record| hidden.contains(record)) {
            let is_back = |it: &Snapshots<'_>| -> Result<bool> {
                Ok((*was_stashed || file.was_checked_out(&it.mark)?)
                    && it.has_work(|| Ok(!*was_stashed || file.is_stashed()?))?)
            };
            if !snapshots.map_or(Ok(false), is_back)? {
                hidden.clear();
            }
        }
        let mut ticked = Vec::new();
        for record in edits.ticked {
            if hidden.contains(&record) && remove(&mut self.withdrawn, &record) {
                // No snapshot has seen the stash, so it still has the change that it had.
                self.claimed.push(record);
            } else if !remove(&mut self.cleared, &record) {
                ticked.push(record);
            }
        }
        let ours = self.own(ticked)?;
        Ok(self.add(ours))
    }

    /// Returns the records that a tracker's worker says are done.
    fn said(&self, stated: &[Statement]) -> Vec<Record> {
        let done = |statement: &Statement| match statement {
            Statement::Done(words) if self.context.has_ticks => {
                named_first(words, self.batch, &self.context.backlog().queue)
                    .map(|(record, _)| record.clone())
            }
            _ => None,
        };
        stated.iter().filter_map(done).collect()
    }

    /// Takes more claims, and returns those that are new.
    pub fn add(&mut self, records: Vec<Record>) -> Vec<Record> {
        let mut new = distinct(&records).into_owned();
        new.retain(|record| !self.claimed.contains(record));
        self.claimed.extend(new.iter().cloned());
        new
    }

    /// Returns those of `ticked` that are this worker's to claim.
    fn own(&mut self, ticked: Vec<Record>) -> Result<Vec<Record>> {
        if ticked.iter().all(|record| self.batch.contains(record)) {
            return Ok(ticked);
        }
        // Another run may be ticking the same file, or a person accepting a record.
        let rules = Rules { worker: self.link.worker.clone(), ..self.context.rules.clone() };
        let (ours, refused) = self.context.ask(|projection| {
            let held = held_by_others(projection, &rules, Time::now())?;
            let (mut ours, mut refused) = (Vec::new(), Vec::new());
            for record in &ticked {
                let state = projection.record_named(record)?;
                if self.batch.contains(record)
                    || !state.is_some_and(|it| it.is_finished) && !held.contains(record)
                {
                    // What waits for a person is not the worker's to finish.
                    let is_aside = state.is_some_and(|state| state.task().tries.aside.is_some());
                    if is_aside { &mut refused } else { &mut ours }.push(record.clone());
                }
            }
            Ok((ours, refused))
        })?;
        if !refused.is_empty() {
            // If the run is killed before it clears them, these ticks still prove nothing.
            self.link.note([self.link.event(Kind::Receipt { records: refused.clone(), ok: false })]);
            self.refused.extend(refused);
        }
        Ok(ours)
    }

    /// Undoes what the worker should not have done to its queue, and returns its last claims.
    pub fn finish(&mut self, stated: &[Statement], snapshots: Option<&Snapshots<'_>>) -> Result<Vec<Record>> {
        self.file.iter().try_for_each(QueueFile::follow_move)?;
        let mut new = self.poll(stated, snapshots)?;
        self.file.iter_mut().try_for_each(|file| file.put_back_edits(snapshots.map(|it| &it.mark)))?;
        new.extend(self.poll(&[], snapshots)?);
        let mut cut_short = Vec::new();
        if let Some(file) = &mut self.file {
            self.put_back = file.put_back_tasks(&self.cleared)?;
            cut_short = file.put_back_words(self.batch)?;
            self.put_back.extend(cut_short.iter().cloned());
        }
        new.extend(self.poll(&[], snapshots)?);
        for record in cut_short {
            if remove(&mut self.claimed, &record) && !remove(&mut new, &record) {
                self.withdrawn.push(record.clone());
            }
            self.refused.push(record);
        }
        let Some(file) = self.file.take() else { return Ok(new) };
        let ticks = self.context.ask(|projection| {
            let mut ticks: Vec<_> = self.refused.iter().map(|record| (record.clone(), false)).collect();
            for record in &self.cleared {
                // Any other tick was cleared by another run or by `retry`.
                let stood = projection.record_named(record)?.is_none_or(|it| {
                    it.is_finished || it.tried_by == 0 && !it.is_afresh() && it.task().version.is_none()
                });
                ticks.extend(stood.then(|| (record.clone(), true)));
            }
            Ok(ticks)
        })?;
        file.close(ticks).map(|()| new)
    }

    /// Returns the event that keeps a worker's rewording or steps from being taken for a person's.
    pub fn description(&self) -> Option<Event> {
        let outside = self.claimed.iter().filter(|record| !self.batch.contains(record));
        let backlog = self.context.backlog();
        let stepped = backlog.queue.with_added_steps();
        let stepped = stepped.iter().filter(|it| !self.stepped.contains(it)).map(|it| &it.id);
        let describe = backlog.describe(self.reworded.iter().chain(outside).chain(stepped), true);
        (!describe.tasks.is_empty()).then(|| self.link.event(describe))
    }
}

/// Takes `record` out of `records`, and says whether it was there.
fn remove(records: &mut Vec<Record>, record: &Record) -> bool {
    records.extract_if(.., |it| it == record).count() > 0
}
