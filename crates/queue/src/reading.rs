//! One version of a queue, read and checked.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use serde::Serialize;
use unstall_events::Record;
use unstall_resizer::QueueEntry;

use crate::edits::{Editor, Edits};
use crate::error::QueueError;
use crate::graph::{Cause, Fate, Graph};
use crate::kind::Kind;
use crate::listing::{Listing, Node, Place};
use crate::names::{self, Identity, Index, MAX_QUALIFIER_BYTES};
use crate::source::{Source, cut, trim};

/// Something in a queue that is not worked on, though it is not finished.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct LeftOut {
    /// The ID that it would have as a record, or else its text.
    pub id: String,
    /// Its title, or else its text.
    pub title: String,
    /// Why, as in "it is deferred".
    pub reason: String,
}

#[derive(Clone, Debug)]
pub struct Reading {
    pub source: Source,
    pub listing: Listing,
    pub graph: Graph,
    pub fates: Vec<Fate>,
    pub entries: Vec<QueueEntry>,
    pub left_out: Vec<LeftOut>,
    index: Index,
    /// Each node's position among the entries.
    positions: Vec<Option<u32>>,
    /// Tasks that a worker took out, which get their IDs back if they return.
    gone: Vec<Identity>,
}

impl Reading {
    /// Reads `source`. Tasks that `known` has keep their IDs.
    pub fn new(
        source: Source,
        kind: &dyn Kind,
        tag: Option<&str>,
        known: Vec<Identity>,
        editor: Editor,
    ) -> Result<Self, QueueError> {
        let text = source.text();
        if trim(text).is_empty() {
            return Err(QueueError::Empty);
        }
        let mut listing = kind.read(text, tag)?;
        let (index, gone) = names::assign(text, &mut listing, known, editor)?;
        let graph = Graph::new(text, &listing)?;
        let mut reading = Self {
            fates: graph.fates(&listing, &listing.ticks()),
            gone: if editor == Editor::Worker { gone } else { Vec::new() },
            source,
            listing,
            graph,
            index,
            entries: Vec::new(),
            left_out: Vec::new(),
            positions: Vec::new(),
        };
        reading.list_entries();
        reading.list_left_out();
        Ok(reading)
    }

    pub fn text(&self) -> &str {
        self.source.text()
    }

    /// Returns the place of the task with this ID, whether or not it is a record.
    pub fn find(&self, id: &str) -> Option<Place> {
        self.index.find(&self.listing.nodes, id)
    }

    pub fn entry_at(&self, place: Place) -> Option<&QueueEntry> {
        self.positions[place].map(|position| &self.entries[position as usize])
    }

    pub fn record(&self, id: &str) -> Option<(Place, &QueueEntry)> {
        self.find(id).and_then(|place| Some((place, self.entry_at(place)?)))
    }

    pub fn has(&self, id: &str) -> bool {
        self.record(id).is_some()
    }

    pub fn pending(&self) -> impl Iterator<Item = &Record> {
        self.entries.iter().filter(|entry| !entry.ticked).map(|entry| &entry.id)
    }

    /// Returns what the next version's tasks are recognised by.
    pub fn identities(&self) -> Vec<Identity> {
        let identity =
            |(place, _)| Identity::of(self.text(), &self.listing, place, self.entry_at(place).is_some());
        self.listing.tasks().filter_map(identity).chain(self.gone.iter().cloned()).collect()
    }

    fn list_entries(&mut self) {
        let (listing, nodes) = (&self.listing, &self.listing.nodes);
        let is_record =
            |place| !self.graph.is_parent(place) && !matches!(self.fates[place], Fate::LeftOut(..));
        let inherited = |place, field: fn(&Node) -> Option<f32>| {
            listing.lineage(place).find_map(|at| field(&nodes[at])).unwrap_or(f32::INFINITY)
        };
        let rank = |place| (inherited(place, |node| node.stage), inherited(place, |node| node.priority));
        let places = listing.tasks().map(|(place, _)| place).filter(|&place| is_record(place));
        let mut ranked: Vec<_> = places.map(|place| (rank(place), place)).collect();
        ranked.sort_by(|(a, _), (b, _)| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));

        let mut positions = vec![None; nodes.len()];
        let entries = ranked.into_iter().enumerate().map(|(position, (_, place))| {
            positions[place] = Some(position as u32);
            let node = &nodes[place];
            let awaited = self.graph.awaited(listing, place).into_iter().filter(|&need| is_record(need));
            QueueEntry {
                id: node.id.clone().expect("every task has been named"),
                group: node.group.clone(),
                depends_on: awaited.filter_map(|need| nodes[need].id.clone()).collect(),
                ticked: self.fates[place] == Fate::Finished,
                digest: node.digest(),
                is_serial: node.is_serial,
            }
        });
        self.entries = entries.collect();
        self.positions = positions;
    }

    fn list_left_out(&mut self) {
        let (text, nodes) = (self.source.text(), &self.listing.nodes);
        let name = |place: u32| cut(nodes[place as Place].name(text), MAX_QUALIFIER_BYTES);
        let excuse = |place: u32| nodes[place as Place].excuse.as_ref().map_or("", |excuse| &excuse.reason);
        let tasks = self.listing.tasks().filter_map(|(place, node)| {
            let Fate::LeftOut(cause, _) = self.fates[place] else { return None };
            let reason = match cause {
                Cause::Excuse(owner) if owner as Place == place => format!("it {}", excuse(owner)),
                Cause::Excuse(owner) => format!("it is part of `{}`, which {}", name(owner), excuse(owner)),
                Cause::TickedParent(parent) => format!("it is part of `{}`, which is ticked", name(parent)),
                Cause::Dependency(need) => format!("it depends on `{}`, which is left out", name(need)),
                Cause::Children => "all that is open in it is left out".into(),
            };
            Some(LeftOut { id: node.name(text).into(), title: node.title(text).into(), reason })
        });
        let strays = self.listing.strays.iter();
        let strays = strays.map(|(line, why)| LeftOut {
            id: line.clone(),
            title: line.clone(),
            reason: (*why).into(),
        });
        self.left_out = tasks.chain(strays).collect();
    }

    /// Brings all else up to date with the listing's marks, and says what that changed.
    pub fn follow_marks(&mut self) -> Edits {
        let fates = self.graph.fates(&self.listing, &self.listing.ticks());
        let old = std::mem::replace(&mut self.fates, fates);
        let mut edits = Edits::default();
        let mut is_rearranged = false;
        for (place, (&was, &is)) in old.iter().zip(&self.fates).enumerate().filter(|(_, (was, is))| was != is)
        {
            is_rearranged |= matches!(was, Fate::LeftOut(..)) || matches!(is, Fate::LeftOut(..));
            if let Some(position) = self.positions[place] {
                self.entries[position as usize].ticked = is == Fate::Finished;
            }
            let list = match (was, is) {
                (Fate::Pending, Fate::Finished) => &mut edits.ticked,
                (Fate::Finished, Fate::Pending) => &mut edits.unticked,
                (Fate::Pending, Fate::LeftOut(..)) => &mut edits.removed,
                (Fate::LeftOut(..), Fate::Pending | Fate::Finished) => &mut edits.added,
                _ => continue,
            };
            list.extend(self.listing.nodes[place].id.clone().filter(|_| !self.graph.is_parent(place)));
        }
        if is_rearranged {
            self.list_entries();
            self.list_left_out();
        }
        edits
    }

    pub fn edits_since(&self, old: &Self) -> Edits {
        let mut edits =
            Edits { removed: old.pending().filter(|id| !self.has(id)).cloned().collect(), ..<_>::default() };
        for entry in &self.entries {
            let Some((_, was)) = old.record(&entry.id) else {
                edits.added.push(entry.id.clone());
                continue;
            };
            if was.ticked != entry.ticked {
                if entry.ticked { &mut edits.ticked } else { &mut edits.unticked }.push(entry.id.clone());
            }
            if was.digest != entry.digest {
                edits.reworded.push(entry.id.clone());
            }
        }
        edits
    }

    /// Returns the entries with each pending one after those that it waits for.
    pub fn schedule(&self) -> Vec<&QueueEntry> {
        let mut waits = vec![0; self.entries.len()];
        let mut dependents = vec![Vec::new(); self.entries.len()];
        for (position, entry) in self.entries.iter().enumerate().filter(|(_, entry)| !entry.ticked) {
            let needs = entry.depends_on.iter().filter_map(|id| self.positions[self.find(id)?]);
            for need in needs.filter(|&need| !self.entries[need as usize].ticked) {
                waits[position] += 1;
                dependents[need as usize].push(position);
            }
        }
        let mut ready: BinaryHeap<_> = (0..waits.len()).filter(|&at| waits[at] == 0).map(Reverse).collect();
        let mut order = Vec::with_capacity(waits.len());
        while let Some(Reverse(position)) = ready.pop() {
            order.push(&self.entries[position]);
            for &dependent in &dependents[position] {
                waits[dependent] -= 1;
                ready.extend((waits[dependent] == 0).then_some(Reverse(dependent)));
            }
        }
        order
    }
}
