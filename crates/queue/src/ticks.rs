//! Reads and writes marks without reading the rest of the text again.

use compact_str::CompactString;
use hashbrown::{HashMap, HashSet};
use unstall_events::Record;

use crate::edits::Edits;
use crate::graph::Fate;
use crate::kind::Kind;
use crate::listing::{Lead, Mark, Place, Title};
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
    let mut at = marks.first().filter(|_| !reading.listing.has_shared_marks)?.span.start();
    if !new.starts_with(&old[..at]) {
        return None;
    }
    let mut changed = Vec::new();
    for (number, mark) in marks.iter().enumerate() {
        let next = marks.get(number + 1).map_or(old.len(), |next| next.span.start());
        if new[at..].starts_with(&old[mark.span.to(next)]) {
            at += next - mark.span.start();
            continue;
        }
        if let Lead::Missing(lead) = &mark.lead {
            at += new[at..].starts_with(&**lead).then_some(lead.len())?;
        }
        let (length, is_ticked) = kind.read_mark(&old[mark.span], &new[at..])?;
        changed.push(NewMark { number, span: Span::new(at, at + length), is_ticked });
        let after = &old[mark.span.end()..next];
        at += length + new[at + length..].starts_with(after).then_some(after.len())?;
    }
    (at == new.len()).then_some(changed)
}

/// Makes `reading` that of `source`, in which only these marks differ.
pub fn take_marks(reading: &mut Reading, source: Source, changed: &[NewMark]) -> Edits {
    let listing = &mut reading.listing;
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
        (mark.span, mark.is_ticked) = (new.span, new.is_ticked);
        if let Lead::Missing(lead) = &mark.lead {
            mark.lead = Lead::Written(lead.len() as u32);
        }
        listing.nodes[mark.node as Place].json.take();
    }
    reading.source = source;
    reading.follow_marks()
}

/// A mark as it was written, or `None` for one that was missing.
type Written = Option<CompactString>;

/// The marks that open tasks had before they were worked on, so that clearing a tick can give them back.
#[derive(Clone, Debug, Default)]
pub struct OldMarks(HashMap<Record, Vec<Written>>);

fn written(reading: &Reading, mark: &Mark) -> Written {
    (!matches!(mark.lead, Lead::Missing(_))).then(|| reading.text()[mark.span].into())
}

/// Returns the marks of the nodes that are `wanted`.
fn marks_by_node(reading: &Reading, wanted: impl Fn(Place) -> bool) -> HashMap<Place, Vec<&Mark>> {
    let mut marks = HashMap::<_, Vec<_>>::new();
    for mark in reading.listing.marks.iter().filter(|mark| wanted(mark.node as Place)) {
        marks.entry(mark.node as Place).or_default().push(mark);
    }
    marks
}

impl OldMarks {
    /// Notes the nodes of `old` that these marks belong to.
    pub fn note_marks(&mut self, old: &Reading, changed: &[NewMark]) {
        let nodes: HashSet<_> =
            changed.iter().map(|new| old.listing.marks[new.number].node as Place).collect();
        self.note(old, |place| nodes.contains(&place));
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
        self.note(old, |place| now(place).is_none_or(|now| are[now] != were[place]));
    }

    fn note(&mut self, old: &Reading, is_changing: impl Fn(Place) -> bool) {
        for (place, marks) in marks_by_node(old, is_changing) {
            let is_open = marks.iter().any(|mark| !mark.is_ticked);
            if let Some(id) = old.listing.nodes[place].id.clone().filter(|_| is_open) {
                self.0.entry(id).or_insert_with(|| marks.iter().map(|mark| written(old, mark)).collect());
            }
        }
    }

    /// Takes the marks of open tasks as they stand now for the ones to go back to.
    pub fn forget_open(&mut self, reading: &Reading) {
        self.0.retain(|id, _| reading.find(id).is_some_and(|place| reading.fates[place] == Fate::Finished));
    }
}

/// Returns the changes that give these records these ticks, and make their parents agree.
pub fn splices(reading: &Reading, kind: &dyn Kind, old: &OldMarks, ticks: &[(Record, bool)]) -> Vec<Splice> {
    let (text, listing) = (reading.text(), &reading.listing);
    let mut wanted: HashMap<_, _> =
        ticks.iter().filter_map(|(id, tick)| Some((reading.record(id)?.0, *tick))).collect();
    let mut own = listing.ticks();
    let cleared =
        wanted.iter().filter(|(_, tick)| !**tick).flat_map(|(&place, _)| listing.lineage(place).skip(1));
    let reopened: Vec<_> = cleared.filter(|&parent| own[parent]).collect();
    wanted.extend(reopened.into_iter().map(|parent| (parent, false)));
    wanted.iter().for_each(|(&place, &tick)| own[place] = tick);
    let fates = reading.graph.fates(listing, &own);
    let finished = (0..own.len()).filter(|&place| !own[place] && fates[place] == Fate::Finished);
    wanted.extend(finished.map(|parent| (parent, true)));

    let mut splices = Vec::new();
    for (place, marks) in marks_by_node(reading, |place| wanted.contains_key(&place)) {
        let tick = wanted[&place];
        let before = listing.nodes[place].id.as_ref().and_then(|id| old.0.get(id));
        let before = before.filter(|before| !tick && before.len() == marks.len());
        let is_as_wanted = marks.iter().all(|mark| mark.is_ticked) == tick;
        for (number, mark) in marks.into_iter().enumerate() {
            let new = || kind.write_mark(text, listing, mark, tick);
            splices.push(match (before.map(|before| &before[number]), &mark.lead) {
                (Some(before), _) if *before == written(reading, mark) => continue,
                (Some(None), Lead::Written(lead)) => {
                    (Span::new(mark.span.start() - *lead as usize, mark.span.end()), String::new())
                }
                (Some(Some(before)), Lead::Fixed | Lead::Written(_)) => (mark.span, before.to_string()),
                _ if is_as_wanted || mark.is_ticked == tick => continue,
                (_, Lead::Missing(lead)) => (mark.span, format!("{lead}{}", new())),
                _ => (mark.span, new()),
            });
        }
    }
    splices
}
