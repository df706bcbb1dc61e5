//! Reads and writes marks without reading the rest of the text again.

use std::sync::Arc;

use compact_str::CompactString;
use hashbrown::{HashMap, HashSet};
use unstall_events::Record;

use crate::edits::Edits;
use crate::graph::Fate;
use crate::kind::Kind;
use crate::listing::{Lead, Listing, Place, Title};
use crate::reading::Reading;
use crate::source::{Source, Span, Splice};

/// A mark that is different in a new text.
pub struct NewMark {
    number: usize,
    /// Where it is in the new text.
    span: Span,
    is_ticked: bool,
}

/// Returns the marks that differ in `new`, if nothing else does.
pub fn changed_marks(reading: &Reading, kind: &dyn Kind, new: &str) -> Option<Vec<NewMark>> {
    let (old, marks) = (reading.text(), &reading.listing.marks);
    if marks.is_empty() || reading.listing.has_shared_marks {
        return None;
    }
    let mut changed = Vec::<NewMark>::new();
    let (mut in_old, mut at) = (0, 0);
    loop {
        let same = common_prefix(&old.as_bytes()[in_old..], &new.as_bytes()[at..]);
        if in_old + same == old.len() && at + same == new.len() {
            return Some(changed);
        }
        let number = marks.partition_point(|mark| mark.span.start() <= in_old + same).checked_sub(1);
        let number = number.filter(|&number| changed.last().is_none_or(|last| last.number < number))?;
        let (mark, next) =
            (&marks[number], marks.get(number + 1).map_or(old.len(), |next| next.span.start()));
        at += mark.span.start() - in_old;
        if let Lead::Missing(lead) = &mark.lead {
            at += new[at..].starts_with(&**lead).then_some(lead.len())?;
        }
        let (length, is_ticked) = kind.read_mark(&old[mark.span], &new[at..])?;
        changed.push(NewMark { number, span: Span::new(at, at + length), is_ticked });
        let after = &old[mark.span.end()..next];
        at += length + new[at + length..].starts_with(after).then_some(after.len())?;
        in_old = next;
    }
}

/// Returns how many bytes the two have in common at their start.
fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    [4096, 64, 1].into_iter().fold(0, |same, size| {
        let pairs = a[same..].chunks_exact(size).zip(b[same..].chunks_exact(size));
        same + size * pairs.take_while(|(a, b)| a == b).count()
    })
}

/// Returns the nodes that these marks belong to, each once.
fn owners(listing: &Listing, changed: &[NewMark]) -> Vec<Place> {
    let mut places: Vec<_> = changed.iter().map(|new| listing.marks[new.number].node as Place).collect();
    places.sort_unstable();
    places.dedup();
    places
}

/// Makes `reading` that of `source`, in which only these marks differ.
pub fn take_marks(reading: &mut Reading, source: Source, changed: &[NewMark]) -> Edits {
    // Clones share the listing, so it is left alone if it still holds.
    let is_outdated = |new: &NewMark| {
        let mark = &reading.listing.marks[new.number];
        mark.span != new.span || reading.listing.nodes[mark.node as Place].json.get().is_some()
    };
    if changed.iter().any(is_outdated) {
        update_listing(Arc::make_mut(&mut reading.listing), changed);
    }
    changed.iter().for_each(|new| reading.marked[new.number] = new.is_ticked);
    reading.source = source.into();
    reading.follow_marks(&owners(&reading.listing, changed))
}

fn update_listing(listing: &mut Listing, changed: &[NewMark]) {
    let ends: Vec<_> =
        changed.iter().map(|new| (listing.marks[new.number].span.end(), new.span.end())).collect();
    if ends.iter().any(|(old, new)| old != new) {
        let moved = |offset: usize| match ends[..ends.partition_point(|&(old, _)| old <= offset)].last() {
            Some((old, new)) => offset - old + new,
            None => offset,
        };
        let shift = |span: &mut Span| *span = Span::new(moved(span.start()), moved(span.end()));
        listing.marks.iter_mut().for_each(|mark| shift(&mut mark.span));
        for node in &mut listing.nodes {
            [&mut node.block, &mut node.text, &mut node.tail].into_iter().for_each(shift);
            if let Title::At(span) = &mut node.title {
                // A field may have been added just where the title ends.
                *span = Span::new(moved(span.start()), moved(span.start()) + span.end() - span.start());
            }
        }
    }
    for new in changed {
        let mark = &mut listing.marks[new.number];
        mark.span = new.span;
        if let Lead::Missing(lead) = &mark.lead {
            mark.lead = Lead::Written(lead.len() as u32);
        }
        listing.nodes[mark.node as Place].json.take();
    }
}

/// A mark as it was written, or `None` for one that was missing.
type Written = Option<CompactString>;

/// The marks that open tasks had before they were worked on, so that clearing a tick can give them back.
#[derive(Clone, Debug, Default)]
pub struct OldMarks {
    known: HashMap<Record, Vec<Written>>,
    /// Tasks whose steps a worker may have ticked before they were noted.
    pub doubted: HashSet<Record>,
}

fn written(reading: &Reading, number: u32) -> Written {
    let mark = &reading.listing.marks[number as usize];
    (!matches!(mark.lead, Lead::Missing(_))).then(|| reading.text()[mark.span].into())
}

impl OldMarks {
    /// Notes the nodes of `old` that these marks belong to.
    pub fn note_marks(&mut self, old: &Reading, changed: &[NewMark]) {
        self.note(old, owners(&old.listing, changed));
    }

    /// Notes the nodes of `old` whose marks are different in `new`.
    pub fn note_differences(&mut self, old: &Reading, new: &Reading) {
        let hashes = |reading: &Reading| {
            let mut hashes = vec![0; reading.listing.nodes.len()];
            for mark in &reading.listing.marks {
                let so_far = &mut hashes[mark.node as Place];
                *so_far = crate::listing::hash(*so_far, &reading.text()[mark.span]);
            }
            hashes
        };
        let (were, are) = (hashes(old), hashes(new));
        let now = |place: Place| new.find(old.listing.nodes[place].id.as_ref()?);
        let is_changing = |&place: &Place| now(place).is_none_or(|now| are[now] != were[place]);
        self.note(old, (0..were.len()).filter(is_changing));
    }

    fn note(&mut self, old: &Reading, changing: impl IntoIterator<Item = Place>) {
        for place in changing {
            let marks = old.relations.marks.of(place);
            let is_open = !marks.is_empty() && !old.ticks[place];
            if let Some(id) = old.listing.nodes[place].id.clone().filter(|_| is_open) {
                self.known
                    .entry(id)
                    .or_insert_with(|| marks.iter().map(|&mark| written(old, mark)).collect());
            }
        }
    }

    /// Takes the marks of open tasks as they stand now for the ones to go back to.
    pub fn forget_open(&mut self, reading: &Reading) {
        self.known
            .retain(|id, _| reading.find(id).is_some_and(|place| reading.fates[place] == Fate::Finished));
    }
}

/// Returns the changes that give these records these ticks, and make their parents agree.
pub fn splices(reading: &Reading, kind: &dyn Kind, old: &OldMarks, ticks: &[(Record, bool)]) -> Vec<Splice> {
    let (text, listing) = (reading.text(), &reading.listing);
    let mut wanted: HashMap<_, _> =
        ticks.iter().filter_map(|(id, tick)| Some((reading.find_record(id)?, *tick))).collect();
    let mut own = reading.ticks.clone();
    let cleared =
        wanted.iter().filter(|(_, tick)| !**tick).flat_map(|(&place, _)| listing.lineage(place).skip(1));
    let reopened: Vec<_> = cleared.filter(|&parent| own[parent]).collect();
    wanted.extend(reopened.into_iter().map(|parent| (parent, false)));
    wanted.iter().for_each(|(&place, &tick)| own[place] = tick);
    let changed: Vec<_> =
        wanted.keys().copied().filter(|&place| own[place] != reading.ticks[place]).collect();
    let fates = reading.relations.graph.fates_after(listing, &own, &reading.fates, &changed);
    let finished = (0..own.len()).filter(|&place| !own[place] && fates[place] == Fate::Finished);
    wanted.extend(finished.map(|parent| (parent, true)));

    let mut splices = Vec::new();
    for (place, tick) in wanted {
        let marks = reading.relations.marks.of(place);
        let id = listing.nodes[place].id.as_ref();
        let is_doubted = marks.len() > 1 && id.is_some_and(|id| old.doubted.contains(id));
        let before = id.and_then(|id| old.known.get(id));
        let before = before.filter(|before| !tick && !is_doubted && before.len() == marks.len());
        let is_as_wanted = reading.ticks[place] == tick && !is_doubted;
        for (nth, &number) in marks.iter().enumerate() {
            let mark = &listing.marks[number as usize];
            let new = || kind.write_mark(text, listing, mark, tick);
            splices.push(match (before.map(|before| &before[nth]), &mark.lead) {
                (Some(before), _) if *before == written(reading, number) => continue,
                (Some(None), Lead::Written(lead)) => {
                    (Span::new(mark.span.start() - *lead as usize, mark.span.end()), String::new())
                }
                (Some(Some(before)), Lead::Fixed | Lead::Written(_)) => (mark.span, before.to_string()),
                _ if is_as_wanted || reading.marked[number as usize] == tick => continue,
                (_, Lead::Missing(lead)) => (mark.span, format!("{lead}{}", new())),
                _ => (mark.span, new()),
            });
        }
    }
    splices
}
