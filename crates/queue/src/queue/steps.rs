//! The steps that a worker ticks, and those that it adds below its record, which a later reading takes for children.

use hashbrown::HashSet;
use unstall_events::Record;

use super::Queue;
use crate::error::QueueError;
use crate::listing::{Node, Place, hash};
use crate::names::Identity;
use crate::reading::Reading;
use crate::source::Source;

/// A task with items below it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parent {
    /// Its ID.
    pub id: Record,
    /// Stands for its text and theirs, without their marks.
    pub digest: u32,
    /// It or one of them is ticked.
    pub has_tick: bool,
}

impl Queue {
    /// Returns the IDs of the tasks that have children, and so are no records.
    pub fn parents(&self) -> impl Iterator<Item = &Record> {
        let tasks = self.reading.listing.tasks();
        tasks
            .filter(|(place, _)| self.reading.relations.graph.is_parent(*place))
            .filter_map(|(_, node)| node.id.as_ref())
    }

    /// Returns the task with this ID, with all that is below it.
    pub fn whole(&self, id: &str) -> Option<Parent> {
        self.parent(&self.reading.listing.nodes[self.reading.find(id)?])
    }

    /// Returns the records below which a worker has put steps.
    pub fn with_added_steps(&self) -> Vec<Parent> {
        let nodes = self.reading.relations.stepped.iter().map(|place| &self.reading.listing.nodes[*place]);
        nodes.filter_map(|node| self.parent(node)).collect()
    }

    fn parent(&self, node: &Node) -> Option<Parent> {
        let (text, marks) = (self.reading.text(), &self.reading.listing.marks);
        let first = marks.partition_point(|mark| mark.span.start() < node.block.start());
        let (mut digest, mut from, mut has_tick) = (0, node.block.start(), false);
        for (mark, is_ticked) in marks[first..].iter().zip(&self.reading.marked[first..]) {
            if mark.span.start() < from || mark.span.end() > node.block.end() {
                break;
            }
            (digest, from) = (hash(digest, &text[from..mark.span.start()]), mark.span.end());
            has_tick |= is_ticked;
        }
        Some(Parent {
            id: node.id.clone()?,
            digest: hash(digest, &text[from..node.block.end()]) as u32,
            has_tick,
        })
    }

    /// Makes records of these `parents` again, whose children a worker added before the queue was read.
    pub fn keep_whole(&mut self, parents: &[Record]) -> Result<(), QueueError> {
        let (reading, wholes) =
            (&self.reading, HashSet::<_>::from_iter(parents.iter().filter_map(|id| self.reading.find(id))));
        let identity = |(place, _)| {
            let own = Identity::of(reading.text(), &reading.listing, place, false)?;
            let is_step = reading.listing.lineage(place).skip(1).any(|above| wholes.contains(&above));
            (!is_step).then(|| if wholes.contains(&place) { own.with_added_steps() } else { own })
        };
        if !wholes.is_empty() {
            let (source, known) =
                (Source::clone(&reading.source), reading.listing.tasks().filter_map(identity).collect());
            self.reading = Reading::new(source, &*self.kind, self.tag(), known, self.editor)?;
        }
        Ok(())
    }

    /// Clears the steps that a worker has added below open records, which other readers would take for finished.
    pub fn clear_added_steps(&mut self) -> Result<(), QueueError> {
        let (text, listing) = (self.reading.text(), &self.reading.listing);
        let ticked = listing.marks.iter().zip(&self.reading.marked).filter(|(_, is_ticked)| **is_ticked);
        let stale =
            ticked.filter(|(mark, _)| mark.added_step.is_some() && !self.reading.ticks[mark.node as Place]);
        let splices = Vec::from_iter(
            stale.map(|(mark, _)| (mark.span, self.kind.write_mark(text, listing, mark, false))),
        );
        if splices.is_empty() {
            return Ok(());
        }
        self.write(self.check(self.reading.source.spliced(splices)?)?)
    }

    /// Says whether `record` is still open, and a worker has changed a mark of it since this queue was first read.
    pub fn is_begun(&self, record: &Record) -> bool {
        self.old_marks.worked_on.contains(record) && self.reading.entry(record).is_some_and(|it| !it.ticked)
    }

    /// Makes clearing one of these records clear all its steps, since it is not known which a worker has ticked.
    pub fn doubt_steps(&mut self, records: &[Record]) {
        self.old_marks.doubted.extend(records.iter().cloned());
    }
}
