//! Turns attempts into equations about costs: which records share a cost, and what each sum came to.

use hashbrown::HashMap;
use unstall_projector::{GroupKey, RecordId};

use super::lessons::{Ending, Item, Lesson};

/// Groups beyond this many share one cost. Those that are coming, and then the latest, go first.
const MAX_GROUPS: usize = 16;
/// A group with fewer records than this in sight has too few to learn from.
const LEAST_RECORDS: usize = 3;
/// How many coming records, of batches that timed out, get a cost of their own.
const MAX_OWN_COSTS: usize = 16;

/// A record's place in the model.
#[derive(Clone, Copy)]
pub(super) struct Key {
    pub group: usize,
    /// Which of the records with a cost of their own it is.
    pub own: Option<usize>,
}

/// Says which records share a cost.
pub(super) struct Layout {
    groups: Vec<GroupKey>,
    own: Vec<Option<RecordId>>,
}

impl Layout {
    pub fn new(lessons: &[Lesson], coming: &[Item]) -> Self {
        let past = lessons.iter().rev().flat_map(|lesson| &lesson.parts).map(|part| &part.item);
        let mut counts = HashMap::<GroupKey, usize>::new();
        let is_common = |group: &GroupKey| {
            let count = counts.entry(*group).or_default();
            *count += 1;
            *count == LEAST_RECORDS
        };
        let groups =
            coming.iter().chain(past).map(|item| item.group).filter(is_common).take(MAX_GROUPS).collect();
        let timeouts = lessons.iter().filter(|lesson| lesson.ending == Ending::Timeout);
        let timed_out: hashbrown::HashSet<_> =
            timeouts.flat_map(Lesson::in_doubt).map(|part| part.item.id).collect();
        let own = coming
            .iter()
            .map(|item| item.id)
            .filter(|id| timed_out.contains(id))
            .take(MAX_OWN_COSTS)
            .collect();
        Self { groups, own }
    }

    /// Returns how many groups there are, the one for all the rest included.
    pub fn groups(&self) -> usize {
        self.groups.len() + 1
    }

    pub fn own_costs(&self) -> usize {
        self.own.len()
    }

    pub fn key(&self, item: &Item) -> Key {
        Key {
            group: self.groups.iter().position(|group| *group == item.group).unwrap_or(self.groups.len()),
            own: self.own.iter().position(|id| *id == item.id),
        }
    }
}

/// What one attempt says of costs: how the overhead and these shares of records compare with `work`.
pub(super) struct Timing {
    pub shares: Vec<(Key, f64)>,
    pub work: f64,
    pub reading: Reading,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reading {
    Exact,
    /// Time ran out somewhere within the last record.
    Within,
    AtLeast,
    /// The attempt failed, and may have done so at any point.
    Rough,
}

impl Timing {
    /// `keeps_in_timeout` says that the worker finishes the records that it has time for.
    pub fn of(lesson: &Lesson, layout: &Layout, keeps_in_timeout: bool) -> Option<Self> {
        let shares = |is_done, share| {
            let parts = lesson.parts.iter().filter(move |part| part.is_done == is_done);
            parts.map(move |part| (layout.key(&part.item), share))
        };
        let (shares, reading) = match lesson.ending {
            Ending::Success => (shares(true, 1.0).collect(), Reading::Exact),
            Ending::Timeout if lesson.done() > 0 => {
                (shares(true, 1.0).chain(shares(false, 0.5).take(1)).collect(), Reading::Within)
            }
            Ending::Timeout if keeps_in_timeout => (shares(false, 1.0).take(1).collect(), Reading::AtLeast),
            Ending::Timeout => (shares(false, 1.0).collect(), Reading::AtLeast),
            // While batches are all of one size, little else tells the overhead from the records.
            Ending::Failure if lesson.parts.len() == 1 => (shares(false, 0.75).collect(), Reading::Rough),
            Ending::Failure | Ending::Overflow => return None,
        };
        Some(Self { shares, work: lesson.work, reading })
    }
}
