//! A queue that has been read and checked.

use std::fs::File;
use std::hash::BuildHasher;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashTable};
use unstall_events::Record;
use unstall_resizer::QueueEntry;

use crate::error::line_at;
use crate::source::{read_text, span_of, trim};
use crate::{Fault, QueueError, dependencies, json, markdown};

/// How a queue is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// One record a line.
    Lines,
    /// JSON Lines, or a JSON array.
    Json,
    /// A checklist.
    Markdown,
    /// A `prd.json`, with its `userStories`.
    Stories,
}

impl Format {
    /// Says whether the queue itself can claim that a record is finished.
    pub fn has_ticks(self) -> bool {
        matches!(self, Self::Markdown | Self::Stories)
    }

    fn of_path(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "md" | "markdown" => Some(Self::Markdown),
            "json" | "jsonl" | "ndjson" => Some(Self::Json),
            _ => None,
        }
    }

    fn of_text(text: &str) -> Self {
        if json::looks_like_json(text) {
            Self::Json
        } else if markdown::has_items(text) {
            Self::Markdown
        } else {
            Self::Lines
        }
    }
}

/// The records of a queue, in order and each once. It is never empty, and its dependencies can all be met.
#[derive(Debug)]
pub struct Queue {
    text: String,
    format: Format,
    listing: Listing,
}

/// One record, with what the queue says about it.
#[derive(Clone, Copy, Debug)]
pub struct Item<'a> {
    pub entry: &'a QueueEntry,
    /// The line, the checklist item with its details, or the JSON value, as written.
    pub text: &'a str,
}

impl Queue {
    /// Reads the file at `path`. Its extension gives the format, or else its text does.
    pub fn read(path: &Path) -> Result<Self, QueueError> {
        Self::parse(read_file(path)?, Format::of_path(path))
    }

    /// Reads all of `input`. Its text gives the format.
    pub fn from_reader(input: impl Read) -> Result<Self, QueueError> {
        Self::parse(read_text(input, 0)?, None)
    }

    /// Reads `path` again, and returns the records whose boxes have been ticked since, and the old queue
    /// if more than boxes changed. After an error the queue is as it was.
    pub fn reread(&mut self, path: &Path) -> Result<(Vec<Record>, Option<Self>), QueueError> {
        let text = read_file(path)?;
        if text == self.text {
            return Ok((Vec::new(), None));
        }
        if let Some(flipped) = self.flipped_boxes(&text) {
            self.text = text;
            let mut ticked = Vec::new();
            for position in flipped {
                let entry = &mut self.listing.entries[position];
                entry.ticked = !entry.ticked;
                ticked.extend(entry.ticked.then(|| entry.id.clone()));
            }
            return Ok((ticked, None));
        }
        let new = Self::parse(text, Format::of_path(path))?;
        let old = std::mem::replace(self, new);
        let was_ticked = |id: &Record| old.get(id).is_some_and(|item| item.entry.ticked);
        let ticked = self.entries().iter().filter(|entry| entry.ticked && !was_ticked(&entry.id));
        Ok((ticked.map(|entry| entry.id.clone()).collect(), Some(old)))
    }

    /// Returns the positions of the records whose boxes differ in `text`, if nothing else does.
    ///
    /// That is the usual change between two batches, and it needs no parsing.
    fn flipped_boxes(&self, text: &str) -> Option<Vec<usize>> {
        const STRIDE: usize = 1024;
        if self.format != Format::Markdown || text.len() != self.text.len() || self.listing.has_repeats {
            return None;
        }
        let chunks = self.text.as_bytes().chunks(STRIDE).zip(text.as_bytes().chunks(STRIDE)).enumerate();
        let mut flipped = Vec::new();
        for (chunk, (old, new)) in chunks.filter(|(_, (old, new))| old != new) {
            for (within, bytes) in old.iter().zip(new).enumerate().filter(|(_, (old, new))| old != new) {
                let offset = chunk * STRIDE + within;
                let position = self.listing.spans.partition_point(|span| span.start < offset);
                let is_box = self.listing.spans.get(position)?.start == offset + "x] ".len()
                    && self.text.as_bytes()[offset - 1] == b'[';
                if !is_box || !matches!(bytes, (b' ', b'x' | b'X') | (b'x' | b'X', b' ')) {
                    return None;
                }
                flipped.push(position);
            }
        }
        Some(flipped)
    }

    fn parse(text: String, format: Option<Format>) -> Result<Self, QueueError> {
        if trim(&text).is_empty() {
            return Err(QueueError::Empty);
        }
        let mut format = format.unwrap_or_else(|| Format::of_text(&text));
        let mut listing = Listing::for_text(&text);
        match format {
            Format::Lines => list_lines(&text, &mut listing)?,
            Format::Markdown => markdown::list(&text, &mut listing)?,
            Format::Json | Format::Stories => format = json::list(&text, &mut listing)?,
        }
        if listing.entries.is_empty() {
            return Err(if format == Format::Markdown { QueueError::NoItems } else { QueueError::Empty });
        }
        dependencies::check(&listing.entries, |id| listing.position(id))
            .map_err(|(position, fault)| fault.at(&text, listing.spans[position].start))?;
        Ok(Self { text, format, listing })
    }

    /// Returns how the queue is written.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Returns the records, for the planner.
    pub fn entries(&self) -> &[QueueEntry] {
        &self.listing.entries
    }

    /// Returns the record with this ID.
    pub fn get(&self, id: &str) -> Option<Item<'_>> {
        let position = self.listing.position(id)?;
        let text = &self.text[self.listing.spans[position].clone()];
        Some(Item { entry: &self.listing.entries[position], text })
    }
}

fn read_file(path: &Path) -> Result<String, QueueError> {
    let file = File::open(path).map_err(QueueError::Unreadable)?;
    read_text(&file, file.metadata().map_err(QueueError::Unreadable)?.len())
}

fn list_lines(text: &str, listing: &mut Listing) -> Result<(), QueueError> {
    for line in text.lines().map(trim).filter(|line| !line.is_empty()) {
        let span = span_of(text, line);
        let id = Record::new(line).map_err(|cause| Fault::BadName(cause).at(text, span.start))?;
        listing.add(text, id.into(), span)?;
    }
    Ok(())
}

/// Records in order, with where each is written and an index by ID.
#[derive(Debug, Default)]
pub(crate) struct Listing {
    entries: Vec<QueueEntry>,
    spans: Vec<Range<usize>>,
    positions: HashTable<u32>,
    hasher: DefaultHashBuilder,
    has_repeats: bool,
}

impl Listing {
    fn for_text(text: &str) -> Self {
        // Growing the index would hash every ID again. Blank lines must not reserve memory, hence the bound.
        let lines = line_at(text, text.len()).min(text.len() / 8);
        Self {
            entries: Vec::with_capacity(lines),
            spans: Vec::with_capacity(lines),
            positions: HashTable::with_capacity(lines),
            ..Self::default()
        }
    }

    fn position(&self, id: &str) -> Option<usize> {
        let is_it = |&position: &u32| self.entries[position as usize].id == id;
        self.positions.find(self.hasher.hash_one(id), is_it).map(|&position| position as usize)
    }

    /// Adds a record that is written at `span` of `text`. The same item again counts once.
    pub(crate) fn add(
        &mut self,
        text: &str,
        entry: QueueEntry,
        span: Range<usize>,
    ) -> Result<(), QueueError> {
        let id_at = |position: &u32| self.entries[*position as usize].id.as_str();
        let slot = self.positions.entry(
            self.hasher.hash_one(entry.id.as_str()),
            |position| entry.id == id_at(position),
            |position| self.hasher.hash_one(id_at(position)),
        );
        match slot {
            Entry::Vacant(slot) => {
                slot.insert(u32::try_from(self.entries.len()).expect("a queue's size is limited"));
                self.entries.push(entry);
                self.spans.push(span);
            }
            Entry::Occupied(slot) => {
                let first = *slot.get() as usize;
                if text[self.spans[first].clone()] != text[span.clone()] {
                    let first_line = line_at(text, self.spans[first].start);
                    return Err(Fault::RepeatedId { id: entry.id, first_line }.at(text, span.start));
                }
                self.entries[first].ticked &= entry.ticked;
                self.has_repeats = true;
            }
        }
        Ok(())
    }
}
