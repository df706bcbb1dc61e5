//! `--batch auto`: proposes the candidate that should finish most records per effective second.
//!
//! Ready records go first, then each suspect where it can do no harm, then the head of the queue. How much of
//! the head is decided by a model that is fitted afresh to the latest attempts: see `docs/planner.md`.

mod choice;
mod costs;
mod gaussian;
mod habits;
mod lessons;
mod lognormal;
mod model;
mod reason;
mod share;
mod strain;
mod suspicion;
mod timing;

use hashbrown::{HashMap, HashSet};
use unstall_events::count;
use unstall_projector::{GroupKey, RecordState, Stale};

use self::choice::{BATCHES_AHEAD, sizes_by_merit};
use self::habits::Habits;
use self::lessons::{Item, Lesson, Lessons};
use self::model::Model;
use self::reason::Grounds;
use self::suspicion::Suspicion;
use crate::situation::{Proposal, Situation};
use crate::{QueueEntry, is_stalled};

/// A record that is this likely to be bad goes alone.
const SUSPECT: f64 = 0.4;
/// Each fruitless attempt beyond this many halves the batches that a record may be in.
const FREE_TRIES: u8 = 2;

/// After more attempts than this, a suspect goes alone even if it harms no other record.
const TRIES_IN_COMPANY: u8 = 3;

/// A record that may be proposed.
#[derive(Clone, Copy)]
struct Coming<'a> {
    entry: &'a QueueEntry,
    item: Item,
    times_tried: u8,
    is_blamed: bool,
}

/// Proposes between one and `max` of the free records.
pub(crate) fn propose(situation: &Situation<'_>, max: usize) -> Result<Proposal, Stale> {
    let free = &situation.survey.free;
    let ready = free.iter().take(max).take_while(|free| free.is_ready).count();
    if ready > 0 {
        let reason = format!("{}: written work goes to its build first", count(ready, "ready record"));
        return Ok(proposal(free[..ready].iter().map(|free| free.entry), reason));
    }

    let mut coming = coming(situation, max.saturating_mul(BATCHES_AHEAD))?;
    let lessons = Lessons::of(situation.projection, &situation.survey.groups)?;
    let habits = Habits::of(&lessons.all);
    let suspicion = Suspicion::fit(&lessons.all, &habits);
    let rider = match take_suspects(&mut coming, &lessons.all, &suspicion).first().copied() {
        Some((suspect, _)) if can_go_last(&suspect, &lessons.all) => Some(suspect),
        Some((suspect, why)) => {
            let reason = format!("1 record: {} goes alone, since {why}", suspect.entry.id);
            return Ok(proposal([suspect.entry], reason));
        }
        None => None,
    };
    // It is in the batch whatever the size, so it is priced first.
    coming.splice(..0, rider);

    let items: Vec<Item> = coming.iter().map(|coming| coming.item).collect();
    let mut model = Model::fit(&lessons, habits, &suspicion, &items, free.len());
    if rider.is_some() {
        model.excuse_first();
    }
    let most = most_together(&coming, max);
    let outlooks: Vec<_> = model.outlooks(0).take(most).collect();
    let sizes = if lessons.is_untroubled() { vec![most] } else { sizes_by_merit(&model, &outlooks, max) };
    let size = first_not_stalled(situation, &items, &sizes)?;
    let grounds = Grounds {
        model: &model,
        coming: &coming,
        outlooks: &outlooks,
        size,
        avoids_stall: size < sizes[0],
        is_capped: most < max.min(coming.len()),
        has_rider: rider.is_some(),
    };
    let reason = grounds.sentence();
    coming[..size].rotate_left(rider.is_some().into());
    Ok(proposal(coming[..size].iter().map(|coming| coming.entry), reason))
}

fn proposal<'q>(entries: impl IntoIterator<Item = &'q QueueEntry>, reason: String) -> Proposal {
    Proposal { records: entries.into_iter().map(|entry| entry.id.clone()).collect(), reason: Some(reason) }
}

/// Returns the next `count` free records. A last candidate that is still due leads, wherever it now stands.
fn coming<'a>(situation: &Situation<'a>, count: usize) -> Result<Vec<Coming<'a>>, Stale> {
    let due = situation.candidate_to_repeat()?.unwrap_or_default();
    let places: HashMap<_, usize> = due.iter().copied().map(Some).zip(0..).collect();
    let free = || situation.survey.free.iter();
    let mut leading: Vec<_> =
        free().filter(|free| places.contains_key(&free.id)).take(places.len()).collect();
    leading.sort_by_key(|free| places[&free.id]);
    let mut coming = Vec::new();
    for free in leading.into_iter().chain(free().filter(|free| !places.contains_key(&free.id))).take(count) {
        let state = free.id.map(|id| situation.projection.record(id)).transpose()?;
        let group = GroupKey::of(free.entry.group.as_deref());
        coming.push(Coming {
            entry: free.entry,
            item: Item { id: free.id, group, is_afresh: state.is_some_and(RecordState::is_afresh) },
            times_tried: state.map_or(0, |state| state.times_tried),
            is_blamed: state.is_some_and(|state| state.times_blamed > 0),
        });
    }
    Ok(coming)
}

/// Takes the records that must not sink a batch again out of `coming`, each with why it is suspected.
fn take_suspects<'a>(
    coming: &mut Vec<Coming<'a>>,
    lessons: &[Lesson],
    suspicion: &Suspicion,
) -> Vec<(Coming<'a>, &'static str)> {
    let alone = lessons.iter().filter(|lesson| lesson.parts.len() == 1);
    let failed_alone: HashSet<_> = alone.flat_map(Lesson::in_doubt).map(|part| part.item.id).collect();
    let mut suspects = Vec::new();
    coming.retain(|coming| {
        let why = if coming.is_blamed {
            "an error named it"
        } else if failed_alone.contains(&coming.item.id) {
            "it has failed by itself"
        } else if coming.times_tried > 0 && suspicion.of(&coming.item) > SUSPECT {
            "it is a likely cause of a failure"
        } else {
            return true;
        };
        suspects.push((*coming, why));
        false
    });
    suspects
}

/// Says whether a suspect can be tried at the end of a batch, which saves an attempt of its own.
///
/// It can while it is blamed, which brings it closer to stuck, and others have finished whenever it failed.
fn can_go_last(suspect: &Coming<'_>, lessons: &[Lesson]) -> bool {
    let holds_it = |lesson: &&Lesson| lesson.in_doubt().any(|part| part.item.id == suspect.item.id);
    let mut failures =
        lessons.iter().filter(holds_it).filter(|lesson| lesson.has_failed() || lesson.has_blame()).peekable();
    suspect.is_blamed
        && suspect.times_tried <= TRIES_IN_COMPANY
        && failures.peek().is_some()
        && failures.all(|lesson| lesson.done() > 0)
}

/// Returns how many of the coming records may go together.
///
/// Whatever the model believes, a record that keeps failing ends up alone, where it can become stuck.
fn most_together(coming: &[Coming<'_>], max: usize) -> usize {
    let mut most = max;
    let fits = |(coming, size): &(&Coming<'_>, usize)| {
        let halvings = coming.times_tried.saturating_sub(FREE_TRIES);
        most = most.min(max.checked_shr(halvings.into()).unwrap_or(0).max(1));
        *size <= most
    };
    coming.iter().zip(1..).take_while(fits).count()
}

/// Returns the first of `sizes` that the resizer would not cut, since the next best size beats a third.
fn first_not_stalled(situation: &Situation<'_>, items: &[Item], sizes: &[usize]) -> Result<usize, Stale> {
    for size in sizes.iter().copied() {
        let state = situation.projection.candidate(items[..size].iter().map(|item| item.id))?;
        if size == 1 || !is_stalled(&state, situation.policy)? {
            return Ok(size);
        }
    }
    Ok(sizes[0])
}
