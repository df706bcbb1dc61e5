//! Puts back what a worker has taken out of a queue, and takes over what it has added to a copy.

use std::mem;

use hashbrown::HashSet;
use unstall_events::Record;
use unstall_resizer::QueueEntry;

use super::{Queue, Version};
use crate::edits::Editor;
use crate::error::QueueError;
use crate::reading::Reading;
use crate::restore::{self, Cut};
use crate::source::Source;

impl Queue {
    /// Says whether the file, as last read, left nothing for `put_back` to do.
    pub fn has_all_of(&self, before: &Self) -> bool {
        self.refusal.is_none() && self.reading.lost_since(&before.reading).is_empty()
    }

    /// Writes back the records that were pending in `before` and are gone or left out, and returns them.
    ///
    /// The worker's ticks and additions are kept. A file that cannot be read gives way to its last good version,
    /// and then all that is pending counts as put back.
    pub fn put_back(&mut self, before: &Self) -> Result<Vec<Record>, QueueError> {
        let editor = mem::replace(&mut self.editor, Editor::Worker);
        let is_broken = self.refresh().is_err();
        let lost = self.reading.lost_since(&before.reading);
        let mended = if lost.is_empty() {
            Ok(is_broken.then(|| self.reading.clone()))
        } else {
            self.mend(before, &lost).map(Some)
        };
        self.editor = editor;
        let Some(mended) = mended? else { return Ok(lost) };
        self.write(Version::Whole(mended.into()))?;
        let is_pending = |id: &&Record| self.reading.entry(id).is_some_and(|entry| !entry.ticked);
        Ok(if is_broken { before.reading.pending().filter(is_pending).cloned().collect() } else { lost })
    }

    /// Takes the ticks off the tasks that were left out in `before`, and returns how many there were.
    pub fn leave_out_again(&mut self, before: &Self) -> Result<usize, QueueError> {
        if before.left_out().is_empty() {
            return Ok(0);
        }
        let tasks = restore::left_out_splices(&self.reading, &before.reading);
        if !tasks.is_empty() {
            self.write(self.check(self.reading.source.spliced(tasks.concat())?)?)?;
        }
        Ok(tasks.len())
    }

    /// Gives those of `records` that have been cut short the text that they had `before`, and says what each had lost.
    ///
    /// One that has lost only words keeps its tick. If it has gained others, it is left alone unless this `is_strict`.
    pub fn put_back_words(
        &mut self,
        before: &Self,
        records: &[Record],
        is_strict: bool,
    ) -> Result<Vec<(Record, Cut)>, QueueError> {
        let cut = |id: &Record| {
            Some((id.clone(), restore::cut_splices(&self.reading, &before.reading, id, is_strict)?))
        };
        let (cuts, splices): (Vec<_>, Vec<_>) =
            records.iter().filter_map(cut).map(|(id, (cut, splices))| ((id, cut), splices)).unzip();
        if cuts.is_empty() {
            return Ok(cuts);
        }
        let keeps_tick = |id: &Record| !cuts.contains(&(id.clone(), Cut::Step));
        let ticked = self.entries().iter().filter(|entry| entry.ticked);
        let ticks: Vec<_> = ticked.map(|entry| (entry.id.clone(), keeps_tick(&entry.id))).collect();
        let digest = |reading: &Reading, id| reading.entry(id).map(|entry| entry.digest);
        let is_whole = |new: &Reading| {
            self.entries().iter().all(|entry| new.has(&entry.id))
                && cuts.iter().all(|(id, _)| digest(new, id) == digest(&before.reading, id))
        };
        let spliced = self.reading.source.spliced(splices.concat()).and_then(|source| self.parse(source));
        // Where the worker has laid the file out anew, the old text does not fit into it.
        if let Some(mended) = spliced.into_iter().chain([before.reading.clone()]).find(is_whole) {
            self.write(Version::Whole(mended.into()))?;
        }
        self.set_ticks(&ticks).map(|()| cuts)
    }

    /// Takes over what a worker has written into its `copy` of the queue `before`. Says whether all of it could come.
    ///
    /// That is the `merged` text, unless it mangles a task. Then only the new tasks come, if their IDs are free.
    pub fn carry_over(&mut self, before: &Self, copy: &Self, merged: &[u8]) -> Result<bool, QueueError> {
        let tasks = copy.reading.listing.tasks().filter_map(|(_, node)| node.id.clone());
        let mut added = Vec::from_iter(tasks.filter(|id| !before.reading.knows(id)));
        let is_sound = |new: &Reading, added: &[Record]| {
            let added = HashSet::<_>::from_iter(added);
            let keeps = |ours: &QueueEntry| {
                let is_edited = text_of(&before.reading, &ours.id)
                    .zip(text_of(&copy.reading, &ours.id))
                    .is_some_and(|(was, is)| was != is);
                new.entry(&ours.id).is_some_and(|it| it.ticked == ours.ticked)
                    && (is_edited || text_of(new, &ours.id) == text_of(&self.reading, &ours.id))
            };
            self.entries().iter().all(keeps)
                && new.entries().iter().all(|it| self.reading.has(&it.id) || added.contains(&it.id))
                && added.iter().all(|id| text_of(new, id) == text_of(&copy.reading, id))
        };
        let read = |source: Result<Source, QueueError>| {
            Reading::new(source.ok()?, &*self.kind, self.tag(), self.reading.identities(), Editor::Worker)
                .ok()
        };
        let whole = read(Source::read(merged, merged.len() as u64)).filter(|new| is_sound(new, &added));
        let is_whole = whole.is_some();
        let new = whole.or_else(|| {
            added.retain(|id| !self.reading.knows(id));
            let splices = restore::splices(&self.reading, &copy.reading, &*self.kind, &added);
            read(self.reading.source.spliced(splices))
                .filter(|new| !added.is_empty() && is_sound(new, &added))
        });
        new.map_or(Ok(()), |new| self.write(Version::Whole(new.into()))).map(|()| is_whole)
    }

    /// Returns a version that has both what this one has and the `lost` records of `before`.
    fn mend(&self, before: &Self, lost: &[Record]) -> Result<Reading, QueueError> {
        let (now, then) = (&self.reading, &before.reading);
        let merged = |into: &Reading, from: &Reading, records: &[Record]| {
            let source = into.source.spliced(restore::splices(into, from, &*self.kind, records)).ok()?;
            let new = self.parse(source).ok()?;
            let is_whole = then.pending().chain(now.pending()).all(|id| new.has(id));
            let is_known = |entry: &QueueEntry| now.knows(&entry.id) || then.knows(&entry.id);
            (is_whole && new.entries().iter().all(is_known)).then_some(new)
        };
        if let Some(mended) = merged(now, then, lost) {
            return Ok(mended);
        }
        // The worker has laid the file out anew. So the old one is taken, with what can be carried over.
        let added: Vec<_> =
            now.entries().iter().map(|entry| entry.id.clone()).filter(|id| !then.knows(id)).collect();
        let reading = merged(then, now, &added).unwrap_or_else(|| then.clone());
        let mut draft = Self { reading, file: None, refusal: None, ..before.clone() };
        let ticks: Vec<_> = now.entries().iter().map(|entry| (entry.id.clone(), entry.ticked)).collect();
        draft.set_ticks(&ticks)?;
        Ok(draft.reading)
    }
}

/// Returns the words that a task is written in, however they are laid out.
fn text_of<'a>(reading: &'a Reading, id: &str) -> Option<Vec<&'a str>> {
    Some(reading.text()[reading.listing.nodes[reading.find(id)?].text].split_whitespace().collect())
}
