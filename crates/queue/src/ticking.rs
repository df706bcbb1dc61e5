//! Sets and clears ticks. A tick that is cleared gives back the mark that was there before.

use compact_str::CompactString;
use hashbrown::{HashMap, HashSet};
use unstall_events::Record;

use crate::graph::Fate;
use crate::kind::Kind;
use crate::listing::{Lead, Place, hash};
use crate::new_marks::{NewMark, owners};
use crate::reading::Reading;
use crate::source::{Span, Splice};

/// A mark as it was written, or `None` for one that was missing.
type Written = Option<CompactString>;

/// The marks that open tasks had before they were worked on, so that clearing a tick can give them back.
#[derive(Clone, Debug, Default)]
pub struct OldMarks {
    known: HashMap<Record, Vec<Written>>,
    /// Tasks whose steps a worker may have ticked before they were noted.
    pub doubted: HashSet<Record>,
    /// Tasks whose marks a worker has changed.
    pub worked_on: HashSet<Record>,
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
                *so_far = hash(*so_far, &reading.text()[mark.span]);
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

    /// Takes the tasks that have been noted for a worker's.
    pub fn note_worked_on(&mut self) {
        self.worked_on.extend(self.known.keys().cloned());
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
            if mark.added_step.is_some() {
                continue;
            }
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
