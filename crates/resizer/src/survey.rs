//! Sorts a queue into what is finished, stuck, held, waiting on another record, or free to propose.

use std::hash::BuildHasher;
use std::mem;

use hashbrown::{DefaultHashBuilder, HashMap, HashSet};
use serde::Deserialize;
use unstall_events::{Record, Time, Worker};
use unstall_projector::{GroupKey, Projection, RecordId, Stale};

use crate::{Policy, QueueEntry, Standing, standing};

/// A record that may be proposed.
#[derive(Clone, Copy)]
pub(crate) struct Free<'q> {
    pub entry: &'q QueueEntry,
    /// `None` if no event has named it yet.
    pub id: Option<RecordId>,
    pub is_ready: bool,
}

#[derive(Default)]
pub(crate) struct Survey<'q> {
    /// Ready records first, then in the queue's order.
    pub free: Vec<Free<'q>>,
    /// How many records are unfinished.
    pub pending: usize,
    pub stuck: Vec<Record>,
    /// How many unfinished records, not stuck, other workers hold.
    pub held: usize,
    /// The groups of the records that the planner has notes on but no group for.
    pub groups: HashMap<RecordId, GroupKey>,
}

/// Returns the records that workers other than `worker` hold at `now`.
pub fn held_by_others(
    projection: &Projection,
    worker: &Worker,
    now: Time,
) -> Result<HashSet<RecordId>, Stale> {
    #[derive(Deserialize)]
    struct Sizing {
        selected: Vec<Record>,
    }
    let mut held = HashSet::new();
    for other in projection.workers_around(now) {
        let other = other?;
        let Some(plan) = other.held_plan(now).filter(|_| other.name != *worker) else { continue };
        match plan.sizing.as_ref().and_then(|sizing| sizing.parse::<Sizing>().ok()) {
            Some(sizing) => {
                for record in &sizing.selected {
                    held.extend(projection.find(record)?);
                }
            }
            None => held.extend(&plan.candidate),
        }
    }
    Ok(held)
}

impl<'q> Survey<'q> {
    pub fn of(
        projection: &Projection,
        queue: &'q [QueueEntry],
        held: &HashSet<RecordId>,
        policy: &Policy,
    ) -> Result<Self, Stale> {
        let mut is_seen = vec![false; projection.record_count()];
        let (mut previous, mut ticked) = (None, Vec::new());
        let mut survey = Self { free: Vec::with_capacity(queue.len()), ..Self::default() };
        let ungrouped = projection.ungrouped_trials()?;
        for entry in queue {
            let id = projection.find_after(previous, &entry.id)?;
            previous = id;
            let is_repeat = id.is_some_and(|id| mem::replace(&mut is_seen[usize::from(id)], true));
            let state = id.map(|id| projection.record(id)).transpose()?;
            if let (Some(id), Some(group)) = (id, &entry.group)
                && state.is_some_and(&ungrouped)
            {
                survey.groups.insert(id, GroupKey::of(Some(group)));
            }
            if is_repeat || state.is_some_and(|state| state.is_finished) {
                continue;
            }
            if entry.ticked && !state.is_some_and(|state| state.is_refuted || state.is_afresh()) {
                ticked.push(&entry.id);
                continue;
            }
            survey.pending += 1;
            match id.map_or(Ok(Standing::Ordinary), |id| standing(projection, id, policy))? {
                Standing::Stuck(_) => survey.stuck.push(entry.id.clone()),
                _ if id.is_some_and(|id| held.contains(&id)) => survey.held += 1,
                standing => survey.free.push(Free { entry, id, is_ready: standing == Standing::Ready }),
            }
        }
        survey.drop_new_repeats();
        if survey.free.iter().any(|free| !free.entry.depends_on.is_empty()) {
            survey.drop_blocked(projection, &ticked.into_iter().collect())?;
        }
        if survey.free.iter().any(|free| free.is_ready) {
            survey.free.sort_by_key(|free| !free.is_ready);
        }
        Ok(survey)
    }

    /// Keeps only the first mention of each record that the log has not named.
    fn drop_new_repeats(&mut self) {
        // There are usually none, and sorting hashes shows that without a table too large for the cache.
        let (hasher, new) =
            (DefaultHashBuilder::default(), self.free.iter().filter(|free| free.id.is_none()));
        let mut hashes: Vec<u64> = new.map(|free| hasher.hash_one(&free.entry.id)).collect();
        hashes.sort_unstable();
        if hashes.windows(2).any(|pair| pair[0] == pair[1]) {
            let (mut seen, before) = (HashSet::new(), self.free.len());
            self.free.retain(|free| seen.insert(&free.entry.id));
            self.pending -= before - self.free.len();
        }
    }

    /// Keeps only the free records whose dependencies are all finished or `ticked`.
    fn drop_blocked(&mut self, projection: &Projection, ticked: &HashSet<&Record>) -> Result<(), Stale> {
        'records: for free in mem::take(&mut self.free) {
            for needed in free.entry.depends_on.iter().filter(|needed| !ticked.contains(needed)) {
                if !projection.record_named(needed)?.is_some_and(|state| state.is_finished) {
                    continue 'records;
                }
            }
            self.free.push(free);
        }
        Ok(())
    }
}
