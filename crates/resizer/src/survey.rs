//! Sorts a queue into what is finished, set aside, held, waiting on another record, or free to propose.

use std::hash::BuildHasher;
use std::mem;

use hashbrown::{DefaultHashBuilder, HashMap, HashSet};
use serde::Deserialize;
use unstall_events::{AsideCause, Record, Time};
use unstall_projector::{GroupKey, Projection, RecordId, RecordState, Stale, Version};

use crate::{QueueEntry, Rules, Standing, standing};

/// A record whose change has met this many conflicts is worked on while no other is.
const CONFLICTS_BEFORE_SERIAL: u8 = 2;

/// A record that may be proposed.
#[derive(Clone, Copy)]
pub(crate) struct Free<'q> {
    pub entry: &'q QueueEntry,
    /// `None` if no event has named it yet.
    pub id: Option<RecordId>,
    pub is_ready: bool,
}

/// Where each record of a queue stands.
#[derive(Default)]
pub struct Survey<'q> {
    /// Ready records first, then in the queue's order.
    pub(crate) free: Vec<Free<'q>>,
    /// The tests that wait for their code, once they have been taken out of `free`.
    pub(crate) tests: Vec<Free<'q>>,
    /// How many records are finished.
    pub finished: usize,
    /// How many are not.
    pub pending: usize,
    /// Those that are stuck.
    pub stuck: Vec<Record>,
    /// Those that wait for a person, with why.
    pub aside: Vec<(Record, AsideCause)>,
    /// Those that this run's workers have claimed, and that have no verdict.
    pub claimed: Vec<Record>,
    /// Those whose work has passed, and that another conversation has yet to confirm.
    pub unconfirmed: Vec<Record>,
    /// Those whose last work did not land, and that get another try.
    pub parked: Vec<Record>,
    /// Those that wait for an unfinished record.
    pub blocked: Vec<&'q QueueEntry>,
    /// Those of them whose worker has said so only once. It may be wrong, so they are tried when nothing else is left.
    pub(crate) delayed: Vec<Free<'q>>,
    /// The pending ones so far that have been tried in vain, or skipped.
    failed: HashSet<&'q Record>,
    /// How many others, not stuck, other workers hold.
    pub(crate) held: usize,
    /// One of those must be worked on while no other is.
    holds_serial: bool,
    /// The checks fail with no change to blame.
    is_red: bool,
    /// The stuck ones that no other worker holds, and that wait for no other record.
    pub(crate) stuck_and_free: Vec<Free<'q>>,
    /// Those that a check has finished since the run began on this queue.
    pub(crate) landed: Vec<&'q Record>,
    /// Those that the log has as finished, and that a person has unticked.
    pub(crate) unticked: Vec<Record>,
    /// Those whose text or queue is not the one that the log knows.
    pub(crate) reworded: Vec<&'q QueueEntry>,
    /// The ticks that the queue should show and may not.
    pub ticks: Vec<(Record, bool)>,
    /// The groups of the records that the planner has notes on but no group for.
    pub(crate) groups: HashMap<RecordId, GroupKey>,
}

/// Who has a record in hand.
#[derive(Clone, Copy, PartialEq)]
enum Hold {
    /// Another worker has been handed it, or another run has claimed it.
    Other,
    /// A job of this run has claimed it.
    Claim,
}

/// Returns the records that are in someone's hands at `now`.
fn holds(projection: &Projection, rules: &Rules, now: Time) -> Result<HashMap<RecordId, Hold>, Stale> {
    #[derive(Deserialize)]
    struct Sizing {
        selected: Vec<Record>,
    }
    let mut held = HashMap::new();
    let mut hold = |records: &mut dyn Iterator<Item = &Record>, how| {
        for record in records {
            held.extend(projection.find(record)?.map(|id| (id, how)));
        }
        Ok::<(), Stale>(())
    };
    let jobs = rules.run.as_ref().map_or(&[][..], |run| &run.jobs);
    for other in projection.workers_around(now) {
        let other = other?;
        if other.name == rules.worker || now > other.alive_until() {
            continue;
        }
        if let Some(plan) = other.held_plan(now) {
            let selected = match plan.sizing.as_ref().and_then(|sizing| sizing.parse::<Sizing>().ok()) {
                Some(sizing) => sizing.selected,
                None => projection.names(&plan.candidate)?,
            };
            hold(&mut selected.iter(), Hold::Other)?;
        }
        let has_halted = other.night.as_ref().is_some_and(|night| night.halt.is_some());
        if let Some(job) = other.job.as_ref().filter(|_| !has_halted && !jobs.contains(&other.name)) {
            hold(&mut job.open.claims(), Hold::Other)?;
        }
    }
    for name in jobs {
        let Some(job) = projection.job_of(name)? else {
            continue;
        };
        if job.open.is_paused && !job.open.is_empty() && *name != rules.worker {
            hold(&mut job.assignment.records.iter(), Hold::Other)?;
        }
        hold(&mut job.open.claims(), Hold::Claim)?;
    }
    Ok(held)
}

/// Returns the records that another worker has been handed, or that anyone has claimed.
pub fn held_by_others(projection: &Projection, rules: &Rules, now: Time) -> Result<Vec<Record>, Stale> {
    projection.names(&holds(projection, rules, now)?.into_keys().collect::<Vec<_>>())
}

/// What the log and the queue together say of a record.
enum Word {
    Finished,
    Pending,
    Unticked,
    Reworded,
}

/// Reconciles one record's state with its entry.
fn word_on(
    state: &RecordState,
    entry: &QueueEntry,
    version: Version,
    has_ticks: bool,
    is_held: bool,
) -> Word {
    let task = state.task();
    if !is_held && task.version.is_some_and(|known| !known.matches(version)) {
        let was_finished = !has_ticks && task.finished_versions.iter().any(|known| known.matches(version));
        return if entry.ticked || was_finished { Word::Finished } else { Word::Reworded };
    }
    let queue_decides = (has_ticks || state.was_ticked) && !task.owes_tick;
    match (state.is_finished, entry.ticked) {
        (true, false) if queue_decides && is_held => Word::Pending,
        (true, false) if queue_decides => Word::Unticked,
        (true, _) => Word::Finished,
        (false, true) if !state.doubts_tick && !is_held => Word::Finished,
        (false, _) => Word::Pending,
    }
}

impl<'q> Survey<'q> {
    /// Sorts `queue` as `rules.worker` finds it at `now`.
    pub fn of(
        projection: &Projection,
        queue: &'q [QueueEntry],
        rules: &Rules,
        now: Time,
    ) -> Result<Self, Stale> {
        let holds = holds(projection, rules, now)?;
        let run = rules.run.as_ref();
        let (has_ticks, any_version) =
            (run.is_some_and(|run| run.has_ticks), Version::new(run.map(|run| run.queue.as_str()), 0));
        let lead = run.and_then(|run| run.jobs.first());
        let night = lead.map_or(Ok(None), |lead| projection.night_of(lead))?;
        let begun_by = night.map_or(u64::MAX, |it| it.begun_by);
        let has_dependencies = queue.iter().any(|entry| !entry.depends_on.is_empty());

        let mut is_seen = vec![false; projection.record_count()];
        let (mut previous, mut is_met) = (None, HashMap::new());
        let is_red = night.is_some_and(|it| it.checks.failure.is_some());
        let mut survey = Self { is_red, free: Vec::with_capacity(queue.len()), ..Self::default() };
        let ungrouped = projection.ungrouped_trials()?;
        for entry in queue {
            let id = projection.find_after(previous, &entry.id)?;
            previous = id;
            let met = match id {
                Some(id) if mem::replace(&mut is_seen[usize::from(id)], true) => continue,
                Some(id) => {
                    let (state, hold) = (projection.record(id)?, holds.get(&id).copied());
                    if let Some(group) = entry.group.as_ref().filter(|_| ungrouped(state)) {
                        survey.groups.insert(id, GroupKey::of(Some(group)));
                    }
                    let version = any_version.with_text(entry.digest as u32);
                    match word_on(state, entry, version, has_ticks, hold.is_some()) {
                        Word::Finished => {
                            let task = state.task();
                            let is_ours = task.version.is_none_or(|known| known.matches(version));
                            survey
                                .landed
                                .extend((is_ours && task.finished_by > begun_by).then_some(&entry.id));
                            if is_ours && has_ticks && task.owes_tick {
                                survey.ticks.push((entry.id.clone(), true));
                            }
                            survey.add_finished()
                        }
                        Word::Pending => {
                            if has_ticks && state.doubts_tick && hold.is_none() {
                                survey.ticks.push((entry.id.clone(), false));
                            }
                            survey.add_pending(
                                entry,
                                id,
                                state,
                                standing(projection, id, &rules.policy)?,
                                hold,
                            )
                        }
                        Word::Unticked => {
                            survey.unticked.push(entry.id.clone());
                            survey.add_new(entry)
                        }
                        Word::Reworded => {
                            survey.reworded.push(entry);
                            survey.add_new(entry)
                        }
                    }
                }
                None if entry.ticked => survey.add_finished(),
                None => survey.add_new(entry),
            };
            if has_dependencies {
                is_met.insert(&entry.id, met);
            }
        }
        // A run's queue has each record once, and a caller's list may not.
        if run.is_none() {
            survey.drop_new_repeats();
        }
        if has_dependencies {
            survey.drop_blocked(projection, &is_met)?;
        }
        if survey.free.iter().any(|free| free.is_ready) {
            survey.free.sort_by_key(|free| !free.is_ready);
        }
        Ok(survey)
    }

    /// This and the next two say whether what depends on the record may start.
    fn add_finished(&mut self) -> bool {
        self.finished += 1;
        true
    }

    fn add_new(&mut self, entry: &'q QueueEntry) -> bool {
        self.pending += 1;
        self.free.push(Free { entry, id: None, is_ready: false });
        false
    }

    fn add_pending(
        &mut self,
        entry: &'q QueueEntry,
        id: RecordId,
        state: &RecordState,
        standing: Standing,
        hold: Option<Hold>,
    ) -> bool {
        self.pending += 1;
        let free = Free { entry, id: Some(id), is_ready: standing == Standing::Ready };
        let tries = &state.task().tries;
        let aside = tries.aside.as_ref().map(|(cause, _)| *cause);
        let lacks_other = tries.needs.as_ref().is_some_and(|needed| self.failed.contains(needed));
        if tries.verdict.is_some() && !tries.awaits_code || aside == Some(AsideCause::Skipped) {
            self.failed.insert(&entry.id);
        }
        match (hold, aside, standing) {
            (Some(Hold::Claim), ..) => self.claimed.push(entry.id.clone()),
            (_, Some(cause), _) => self.aside.push((entry.id.clone(), cause)),
            (None, ..) if lacks_other => {
                self.blocked.push(entry);
                // A decision would leave out one that is stuck.
                let has_try =
                    !matches!(standing, Standing::Stuck(_)) && matches!(tries.verdict, Some((_, false)));
                self.delayed.extend(has_try.then_some(free));
            }
            (_, _, Standing::Stuck(_)) => {
                self.stuck.push(entry.id.clone());
                self.stuck_and_free.extend(hold.is_none().then_some(free));
            }
            (Some(Hold::Other), ..) => self.held += 1,
            _ => {
                self.unconfirmed.extend(tries.is_to_confirm().then(|| entry.id.clone()));
                self.parked.extend(tries.verdict.map(|_| entry.id.clone()));
                self.free.push(free);
            }
        }
        self.holds_serial |= hold.is_some() && is_serial(entry, Some(state));
        // What mends a failing check or test may depend on a claim that waits for it.
        aside == Some(AsideCause::ToConfirm)
            || aside.is_none() && tries.awaits_code
            || self.is_red && hold == Some(Hold::Claim)
    }

    /// Says whether some record can be worked on that is not stuck.
    pub fn has_free(&self) -> bool {
        !self.free.is_empty()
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

    /// Keeps only the records whose dependencies are all met. One outside the queue is met if the log says so.
    fn drop_blocked(
        &mut self,
        projection: &Projection,
        is_met: &HashMap<&Record, bool>,
    ) -> Result<(), Stale> {
        let can_start = |free: &Free<'_>| {
            for needed in &free.entry.depends_on {
                let logged = || Ok(projection.record_named(needed)?.is_some_and(|state| state.is_finished));
                if !is_met.get(needed).map_or_else(logged, |met| Ok::<_, Stale>(*met))? {
                    return Ok(false);
                }
            }
            Ok::<_, Stale>(true)
        };
        for free in mem::take(&mut self.free) {
            if can_start(&free)? { self.free.push(free) } else { self.blocked.push(free.entry) }
        }
        for stuck in mem::take(&mut self.stuck_and_free) {
            self.stuck_and_free.extend(can_start(&stuck)?.then_some(stuck));
        }
        Ok(())
    }

    /// Keeps the free records that may be worked on beside those in other jobs' hands.
    ///
    /// Says whether they may be shared among jobs, too.
    pub(crate) fn keep_parallel(&mut self, projection: &Projection, is_alone: bool) -> Result<bool, Stale> {
        let (mut kind, mut alike) = (None, 0);
        for free in &self.free {
            let serial = is_serial(free.entry, free.id.map(|id| projection.record(id)).transpose()?);
            if *kind.get_or_insert(serial) != serial {
                break;
            }
            alike += 1;
        }
        let must_wait = !is_alone && (self.holds_serial || kind == Some(true));
        self.free.truncate(if must_wait { 0 } else { alike });
        Ok(kind != Some(true))
    }
}

fn is_serial(entry: &QueueEntry, state: Option<&RecordState>) -> bool {
    entry.is_serial || state.is_some_and(|state| state.task().tries.conflicts >= CONFLICTS_BEFORE_SERIAL)
}
