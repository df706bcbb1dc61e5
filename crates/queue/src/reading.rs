//! One version of a queue, read and checked.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::{Arc, OnceLock};

use serde::Serialize;
use unstall_events::Record;
use unstall_resizer::QueueEntry;

use crate::edits::{Editor, Edits};
use crate::error::QueueError;
use crate::graph::{Cause, Fate, Graph};
use crate::index::Index;
use crate::kind::Kind;
use crate::listing::{Listing, Node, Place};
use crate::lists::Lists;
use crate::names::{self, Identity, MAX_QUALIFIER_BYTES};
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

/// A clone shares all that is large, so that a run can keep one from before each attempt.
#[derive(Clone, Debug)]
pub struct Reading {
    pub source: Arc<Source>,
    pub listing: Arc<Listing>,
    pub relations: Arc<Relations>,
    /// Whether each mark is a tick.
    pub marked: Vec<bool>,
    /// Whether each node's own marks tick it.
    pub ticks: Vec<bool>,
    pub fates: Vec<Fate>,
    records: Arc<Records>,
    entries: Entries,
}

/// What no tick changes.
#[derive(Debug)]
pub struct Relations {
    pub graph: Graph,
    /// The numbers of each node's marks.
    pub marks: Lists,
    /// The records below which a worker has put steps.
    pub stepped: Vec<Place>,
    index: Index,
    /// Tasks that a worker took out, which get their IDs back if they return.
    gone: Vec<Identity>,
}

/// Which tasks are records. A tick changes that only if it leaves a task out or brings one back.
#[derive(Debug, Default)]
struct Records {
    /// In working order.
    places: Vec<u32>,
    /// Each node's position among those.
    positions: Vec<Option<u32>>,
    left_out: Vec<LeftOut>,
}

/// Made when first asked for. A clone starts without them: sharing them would cost the next tick a copy.
#[derive(Debug, Default)]
struct Entries(OnceLock<Vec<QueueEntry>>);

impl Clone for Entries {
    fn clone(&self) -> Self {
        Self::default()
    }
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
        let owners = listing.marks.iter().map(|mark| mark.node as Place);
        let (marks, ticks) = (Lists::new(listing.nodes.len(), owners.zip(0..)), listing.ticks());
        let gone = if editor == Editor::Worker { gone } else { Vec::new() };
        let stepped =
            listing.tasks().filter(|(_, node)| node.has_added_steps).map(|(place, _)| place).collect();
        let mut reading = Self {
            marked: listing.marks.iter().map(|mark| mark.was_ticked).collect(),
            fates: graph.fates(&listing, &ticks),
            ticks,
            source: source.into(),
            listing: listing.into(),
            relations: Relations { graph, marks, stepped, index, gone }.into(),
            records: Arc::default(),
            entries: Entries::default(),
        };
        reading.list_records();
        Ok(reading)
    }

    pub fn text(&self) -> &str {
        self.source.text()
    }

    /// Returns the place of the task with this ID, whether or not it is a record.
    pub fn find(&self, id: &str) -> Option<Place> {
        self.relations.index.find(id, names::ids(&self.listing.nodes))
    }

    /// Returns the place of the record with this ID. A bare one has none.
    pub fn find_record(&self, id: &str) -> Option<Place> {
        self.find(id).filter(|&place| self.is_record(place))
    }

    fn is_record(&self, place: Place) -> bool {
        self.records.positions[place].is_some()
    }

    fn position(&self, id: &str) -> Option<usize> {
        self.records.positions[self.find(id)?].map(|position| position as usize)
    }

    pub fn entries(&self) -> &[QueueEntry] {
        if self.records.places.is_empty() {
            return self.listing.bare.entries();
        }
        self.entries
            .0
            .get_or_init(|| self.records.places.iter().map(|&at| self.new_entry(at as Place)).collect())
    }

    pub fn entry(&self, id: &str) -> Option<&QueueEntry> {
        self.position(id).map(|position| &self.entries()[position]).or_else(|| self.listing.bare.get(id))
    }

    pub fn left_out(&self) -> &[LeftOut] {
        &self.records.left_out
    }

    /// Says whether a record has this ID.
    pub fn has(&self, id: &str) -> bool {
        self.find_record(id).is_some() || self.listing.bare.get(id).is_some()
    }

    /// Says whether a record or any other task has this ID.
    pub fn knows(&self, id: &str) -> bool {
        self.find(id).is_some() || self.has(id)
    }

    pub fn pending(&self) -> impl Iterator<Item = &Record> {
        self.entries().iter().filter(|entry| !entry.ticked).map(|entry| &entry.id)
    }

    /// Returns the records that were pending in `old`, and are gone or left out.
    pub fn lost_since(&self, old: &Self) -> Vec<Record> {
        if Arc::ptr_eq(&self.records, &old.records) {
            return Vec::new();
        }
        old.pending().filter(|id| !self.has(id)).cloned().collect()
    }

    /// Returns what the next version's tasks are recognised by.
    pub fn identities(&self) -> Vec<Identity> {
        let identity = |(place, _)| Identity::of(self.text(), &self.listing, place, self.is_record(place));
        self.listing.tasks().filter_map(identity).chain(self.relations.gone.iter().cloned()).collect()
    }

    fn list_records(&mut self) {
        let (listing, nodes) = (&self.listing, &self.listing.nodes);
        let is_record =
            |place| !self.relations.graph.is_parent(place) && !matches!(self.fates[place], Fate::LeftOut(..));
        let inherited = |place, field: fn(&Node) -> Option<f32>| {
            listing.lineage(place).find_map(|at| field(&nodes[at])).unwrap_or(f32::INFINITY)
        };
        let rank = |place| (inherited(place, |node| node.stage), inherited(place, |node| node.priority));
        let places = listing.tasks().map(|(place, _)| place).filter(|&place| is_record(place));
        let mut ranked: Vec<_> = places.map(|place| (rank(place), place as u32)).collect();
        ranked.sort_by(|(a, _), (b, _)| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));

        let places: Vec<_> = ranked.iter().map(|&(_, place)| place).collect();
        let mut positions = vec![None; nodes.len()];
        places.iter().zip(0..).for_each(|(&place, position)| positions[place as Place] = Some(position));
        self.records = Records { places, positions, left_out: self.list_left_out() }.into();
        self.entries = Entries::default();
    }

    fn new_entry(&self, place: Place) -> QueueEntry {
        let (nodes, node) = (&self.listing.nodes, &self.listing.nodes[place]);
        let awaited = self.relations.graph.awaited(&self.listing, place).into_iter();
        QueueEntry {
            id: node.id.clone().expect("every task has been named"),
            group: node.group(self.text()).map(Into::into),
            depends_on: awaited
                .filter(|&need| self.is_record(need))
                .filter_map(|need| nodes[need].id.clone())
                .collect(),
            ticked: self.fates[place] == Fate::Finished,
            digest: node.digest(),
            is_serial: node.is_serial,
        }
    }

    fn list_left_out(&self) -> Vec<LeftOut> {
        let (text, nodes) = (self.source.text(), &self.listing.nodes);
        let name = |place: u32| cut(nodes[place as Place].name(text), MAX_QUALIFIER_BYTES);
        let excuse = |place: u32| nodes[place as Place].excuse.as_ref().map_or("", |excuse| &excuse.reason);
        let tasks = self.listing.tasks().filter_map(|(place, node)| match self.fates[place] {
            Fate::LeftOut(cause, _) => Some((place, node, cause)),
            _ => None,
        });
        let added = self.listing.marks.iter().zip(&self.marked).filter_map(|(mark, is_marked)| {
            let step =
                mark.added_step.filter(|_| !is_marked && self.ticks[mark.node as Place])?.get() as Place;
            Some((step, &nodes[step], Cause::TickedParent(mark.node)))
        });
        let tasks = tasks.chain(added).map(|(place, node, cause)| {
            let reason = match cause {
                Cause::Excuse(owner) if owner as Place == place => format!("it {}", excuse(owner)),
                Cause::Excuse(owner) => format!("it is part of `{}`, which {}", name(owner), excuse(owner)),
                Cause::TickedParent(parent) => format!("it is part of `{}`, which is ticked", name(parent)),
                Cause::Dependency(need) => format!("it depends on `{}`, which is left out", name(need)),
                Cause::Children => "all that is open in it is left out".into(),
            };
            LeftOut { id: node.name(text).into(), title: node.title(text).into(), reason }
        });
        let strays = self.listing.strays.iter();
        let strays = strays.map(|(line, why)| LeftOut {
            id: line.clone(),
            title: line.clone(),
            reason: (*why).into(),
        });
        tasks.chain(strays).collect()
    }

    /// Brings all else up to date with the marks of the `changed` nodes, and says what that changed.
    pub fn follow_marks(&mut self, changed: &[Place]) -> Edits {
        for &place in changed {
            let is_done = |mark: usize| self.marked[mark] || self.listing.marks[mark].added_step.is_some();
            self.ticks[place] = self.relations.marks.of(place).iter().all(|&mark| is_done(mark as usize));
        }
        let fates = self.relations.graph.fates_after(&self.listing, &self.ticks, &self.fates, changed);
        let old = std::mem::replace(&mut self.fates, fates);
        let mut edits = Edits::default();
        let mut is_rearranged = changed.iter().any(|&place| self.listing.nodes[place].has_added_steps);
        for (place, (&was, &is)) in old.iter().zip(&self.fates).enumerate().filter(|(_, (was, is))| was != is)
        {
            is_rearranged |= matches!(was, Fate::LeftOut(..)) || matches!(is, Fate::LeftOut(..));
            if let Some((position, entries)) = self.records.positions[place].zip(self.entries.0.get_mut()) {
                entries[position as usize].ticked = is == Fate::Finished;
            }
            let list = match (was, is) {
                (Fate::Pending, Fate::Finished) => &mut edits.ticked,
                (Fate::Finished, Fate::Pending) => &mut edits.unticked,
                (Fate::Pending, Fate::LeftOut(..)) => &mut edits.removed,
                (Fate::LeftOut(..), Fate::Pending | Fate::Finished) => &mut edits.added,
                _ => continue,
            };
            list.extend(
                self.listing.nodes[place].id.clone().filter(|_| !self.relations.graph.is_parent(place)),
            );
        }
        if is_rearranged {
            self.list_records();
        }
        edits
    }

    pub fn edits_since(&self, old: &Self) -> Edits {
        let mut edits = Edits { removed: self.lost_since(old), ..<_>::default() };
        for entry in self.entries() {
            let Some(was) = old.entry(&entry.id) else {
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
        let entries = self.entries();
        let mut waits = vec![0; entries.len()];
        let mut dependents = vec![Vec::new(); entries.len()];
        for (position, entry) in entries.iter().enumerate().filter(|(_, entry)| !entry.ticked) {
            let needs = entry.depends_on.iter().filter_map(|id| self.position(id));
            for need in needs.filter(|&need| !entries[need].ticked) {
                waits[position] += 1;
                dependents[need].push(position);
            }
        }
        let mut ready: BinaryHeap<_> = (0..waits.len()).filter(|&at| waits[at] == 0).map(Reverse).collect();
        let mut order = Vec::with_capacity(waits.len());
        while let Some(Reverse(position)) = ready.pop() {
            order.push(&entries[position]);
            for &dependent in &dependents[position] {
                waits[dependent] -= 1;
                ready.extend((waits[dependent] == 0).then_some(Reverse(dependent)));
            }
        }
        order
    }
}
