//! A queue as it changes: rereading it and ticking it.

mod mending;
mod steps;

pub use steps::Parent;

use std::io::{self, Read};
use std::mem;
use std::path::Path;
use std::sync::Arc;

use unstall_events::Record;
use unstall_resizer::QueueEntry;

use crate::edits::{Editor, Edits};
use crate::error::QueueError;
use crate::file::File;
use crate::kind::Kind;
use crate::new_marks::{self, NewMark};
use crate::reading::{LeftOut, Reading};
use crate::source::{Source, trim};
use crate::ticking::{self, OldMarks};
use crate::{kinds, prompt};

/// The records of a queue, in order and each once. Their dependencies can all be met.
///
/// A clone is cheap: it shares the text and the tasks.
#[derive(Clone, Debug)]
pub struct Queue {
    kind: Arc<dyn Kind>,
    reading: Reading,
    file: Option<File>,
    is_tracker: bool,
    /// Why the file was refused, or could not be read, the last time.
    refusal: Option<QueueError>,
    editor: Editor,
    /// What others changed that `reread` has not returned yet.
    unreported: Edits,
    old_marks: OldMarks,
}

/// One record, with what the queue says about it.
#[derive(Clone, Copy, Debug)]
pub struct Item<'a> {
    /// What the planner knows of it.
    pub entry: &'a QueueEntry,
    /// One line that names it for people.
    pub title: &'a str,
    /// The line, the checklist item with its details, or the JSON or YAML value, as written.
    pub text: &'a str,
    /// A JSON or YAML queue's own value, as JSON.
    pub json: Option<&'a str>,
}

/// A new version of a queue that has been found valid.
enum Version {
    Marks(Source, Vec<NewMark>),
    Whole(Box<Reading>),
}

impl Version {
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Marks(source, _) => source.bytes(),
            Self::Whole(reading) => reading.source.bytes(),
        }
    }
}

impl Queue {
    /// Reads the file at `path`. Its extension gives the format, or else its text does.
    ///
    /// `tasks.json#master` chooses a tag, unless a file has that very name.
    pub fn read(path: &Path) -> Result<Self, QueueError> {
        let tagged =
            path.file_name().and_then(|name| name.to_str()?.rsplit_once('#')).filter(|_| !path.exists());
        let mut file = File::new(&tagged.map_or(path.into(), |(name, _)| path.with_file_name(name)));
        let source = file.read()?;
        let kind = kinds::of_file(Some(&file.path), source.text());
        let queue = Self::new(source, kind, tagged.map(|(_, tag)| tag), false)?;
        Ok(Self { file: Some(file).filter(File::is_regular), ..queue })
    }

    /// Reads all of `input`. Its text gives the format.
    pub fn from_reader(input: impl Read) -> Result<Self, QueueError> {
        let source = Source::read(input, 0)?;
        let kind = kinds::of_file(None, source.text());
        Self::new(source, kind, None, false)
    }

    /// Reads what a tracker's command printed: JSON or plain lines. `[]` is an empty queue.
    pub fn from_tracker(output: &[u8]) -> Result<Self, QueueError> {
        let source = Source::read(output, output.len() as u64)?;
        if trim(source.text()).is_empty() {
            return Err(QueueError::NoOutput);
        }
        let kind = kinds::of_tracker(source.text());
        Self::new(source, kind, None, true)
    }

    fn new(
        source: Source,
        kind: Arc<dyn Kind>,
        tag: Option<&str>,
        is_tracker: bool,
    ) -> Result<Self, QueueError> {
        let editor = Editor::Person;
        let reading = Reading::new(source, &*kind, tag, Vec::new(), editor)?;
        if let Some(tag) = tag.filter(|_| reading.listing.tag.is_none()) {
            return Err(QueueError::UnknownTag { tag: tag.into(), known: Vec::new() });
        }
        let (unreported, old_marks) = <_>::default();
        Ok(Self { kind, reading, file: None, is_tracker, refusal: None, editor, unreported, old_marks })
    }

    /// Returns the file, without its tag. A queue from a pipe or a tracker has none.
    pub fn path(&self) -> Option<&Path> {
        self.file.as_ref().map(|file| &*file.path)
    }

    /// Returns the tag that was chosen, or the file's only one.
    pub fn tag(&self) -> Option<&str> {
        self.reading.listing.tag.as_deref()
    }

    /// Returns the file as it was read.
    pub fn bytes(&self) -> &[u8] {
        self.reading.source.bytes()
    }

    /// Says whether the queue itself keeps track of what is finished.
    pub fn has_ticks(&self) -> bool {
        self.is_tracker || self.reading.listing.how_to_tick.is_some()
    }

    /// Returns what a worker does to claim a record, as in "tick its box".
    pub fn how_to_tick(&self) -> &'static str {
        self.reading.listing.how_to_tick.filter(|_| !self.is_tracker).unwrap_or("say that it is done")
    }

    /// Returns the pending and the ticked records, by priority and then in the file's order.
    pub fn entries(&self) -> &[QueueEntry] {
        self.reading.entries()
    }

    /// Returns the entries as one worker would reach them: each pending one after those that it waits for.
    pub fn schedule(&self) -> Vec<&QueueEntry> {
        self.reading.schedule()
    }

    /// Returns the record with this ID.
    pub fn get(&self, id: &str) -> Option<Item<'_>> {
        let entry = self.reading.entry(id)?;
        let Some(place) = self.reading.find(id) else {
            return Some(Item { entry, title: &entry.id, text: &entry.id, json: None });
        };
        let (text, node) = (self.reading.text(), &self.reading.listing.nodes[place]);
        Some(Item {
            entry,
            title: node.title(text),
            text: &text[node.text],
            json: self.kind.json(text, node),
        })
    }

    /// Returns the title of a record, or its ID if the queue does not have it.
    pub fn title<'a>(&'a self, id: &'a str) -> &'a str {
        self.get(id).map_or(id, |item| item.title)
    }

    /// Returns the tasks that are not to be worked on, and whatever else looks like an open box.
    pub fn left_out(&self) -> &[LeftOut] {
        self.reading.left_out()
    }

    /// Returns these records whole, below their introduction, headings and parents, which are capped.
    pub fn prompt_text(&self, records: &[Record]) -> String {
        prompt::text(&self.reading, &*self.kind, self.path(), records)
    }

    /// Reads the file again, and returns what others have changed since the last call.
    ///
    /// That includes what the other methods came across meanwhile. After an error the queue is as it was.
    pub fn reread(&mut self, editor: Editor) -> Result<Edits, QueueError> {
        if mem::replace(&mut self.editor, editor) != editor && editor == Editor::Person {
            self.old_marks.forget_open(&self.reading);
        }
        self.refresh()?;
        Ok(mem::take(&mut self.unreported))
    }

    fn refresh(&mut self) -> Result<(), QueueError> {
        if let Some(file) = self.file.as_mut().filter(|file| !file.is_surely_unchanged()) {
            let source = file.read_unless(&self.reading.source);
            let version = source.and_then(|source| source.map(|source| self.check(source)).transpose());
            self.refusal =
                version.map(|version| version.into_iter().for_each(|new| self.take_theirs(new))).err();
        }
        self.refusal.clone().map_or(Ok(()), Err)
    }

    fn check(&self, source: Source) -> Result<Version, QueueError> {
        Ok(match new_marks::changed_marks(&self.reading, &*self.kind, source.text()) {
            Some(changed) => Version::Marks(source, changed),
            None => Version::Whole(self.parse(source)?.into()),
        })
    }

    fn parse(&self, source: Source) -> Result<Reading, QueueError> {
        let new = Reading::new(source, &*self.kind, self.tag(), self.reading.identities(), self.editor)?;
        let has_lost_ticks = self.reading.listing.how_to_tick.is_some() && new.listing.how_to_tick.is_none();
        if has_lost_ticks { Err(QueueError::LostTicks) } else { Ok(new) }
    }

    fn take(&mut self, version: Version) -> Edits {
        match version {
            Version::Marks(source, changed) => {
                self.old_marks.note_marks(&self.reading, &changed);
                new_marks::take_marks(&mut self.reading, source, &changed)
            }
            Version::Whole(new) => {
                self.old_marks.note_differences(&self.reading, &new);
                let old = mem::replace(&mut self.reading, *new);
                self.reading.edits_since(&old)
            }
        }
    }

    fn take_theirs(&mut self, version: Version) {
        let edits = self.take(version);
        self.unreported.extend(edits);
        match self.editor {
            Editor::Person => self.old_marks.forget_open(&self.reading),
            Editor::Worker => self.old_marks.note_worked_on(),
        }
    }

    /// Makes a change of our own. It is not reported, and neither is an edit that it undoes.
    fn take_ours(&mut self, version: Version) {
        self.take(version);
        let is_ticked = |id: &Record| self.reading.entry(id).map(|entry| entry.ticked);
        self.unreported.ticked.retain(|id| is_ticked(id) == Some(true));
        self.unreported.unticked.retain(|id| is_ticked(id) == Some(false));
        self.unreported.removed.retain(|id| is_ticked(id).is_none());
        self.unreported.added.retain(|id| is_ticked(id).is_some());
        self.refusal = None;
    }

    /// Ticks or clears these records in the file as it is now, and changes no other byte but their parents' marks.
    ///
    /// Every parent with no pending child is ticked, even if `ticks` is empty. Clearing gives back the marks that
    /// a record had before a worker changed them. Unknown IDs are passed over. After an error the file is whole.
    pub fn set_ticks(&mut self, ticks: &[(Record, bool)]) -> Result<(), QueueError> {
        const TRIES: usize = 50;
        for _ in 0..TRIES {
            self.refresh()?;
            let splices = ticking::splices(&self.reading, &*self.kind, &self.old_marks, ticks);
            if splices.is_empty() {
                return Ok(());
            }
            let version = self.check(self.reading.source.spliced(splices)?)?;
            if self.file.as_mut().map_or(Ok(true), |file| file.write_if_unchanged(version.bytes()))? {
                self.take_ours(version);
                return Ok(());
            }
        }
        Err(QueueError::Unwritable(io::Error::other("another program keeps writing to it").into()))
    }

    fn write(&mut self, version: Version) -> Result<(), QueueError> {
        self.file.iter_mut().try_for_each(|file| file.write(version.bytes()))?;
        self.take_ours(version);
        Ok(())
    }

    /// Follows the queue to `path`, if the file there has its pending records. Says whether it does.
    pub fn moved_to(&mut self, path: &Path) -> Result<bool, QueueError> {
        if !path.is_file() {
            return Ok(false);
        }
        let mut file = File::new(path);
        let new = match file.read().and_then(|source| self.parse(source)) {
            Ok(new) => new,
            Err(error @ QueueError::Unreadable(_)) => return Err(error),
            Err(_) => return Ok(false),
        };
        // With nothing pending, any queue would do. Then it has to have the finished records.
        let is_finished = self.reading.pending().next().is_none();
        let mut proof = self.entries().iter().filter(|entry| is_finished || !entry.ticked).peekable();
        let is_it = proof.peek().is_some() && proof.all(|entry| new.knows(&entry.id));
        if is_it || new.source.bytes() == self.bytes() {
            (self.file, self.refusal) = (Some(file), None);
            self.take_theirs(Version::Whole(new.into()));
            return Ok(true);
        }
        Ok(false)
    }

    /// Writes the same bytes to `path`, and returns that file's queue, with the same format, tag and IDs.
    pub fn copy_to(&self, path: &Path) -> Result<Self, QueueError> {
        let mut file = self.file.as_ref().map_or_else(|| File::new(path), |file| file.like(path));
        file.write(self.bytes())?;
        Ok(Self { file: Some(file), ..self.draft() })
    }

    /// Returns a copy with these ticks, and with no file.
    pub fn with_ticks(&self, ticks: impl IntoIterator<Item = (Record, bool)>) -> Result<Self, QueueError> {
        let mut draft = self.draft();
        draft.set_ticks(&Vec::from_iter(ticks)).map(|()| draft)
    }

    /// Reads another version of the file, in the same format and with the same tag.
    pub fn with_bytes(&self, bytes: &[u8]) -> Result<Self, QueueError> {
        Self::new(Source::read(bytes, bytes.len() as u64)?, self.kind.clone(), self.tag(), self.is_tracker)
    }

    fn draft(&self) -> Self {
        let (unreported, old_marks) = <_>::default();
        Self { file: None, refusal: None, unreported, old_marks, ..self.clone() }
    }
}
