//! Reads the latest attempts with hindsight: how each ended, and which of its records are still in doubt.

use hashbrown::HashMap;
use unstall_events::Outcome::{BudgetExceeded, Done};
use unstall_projector::{Fate, GroupKey, Member, Projection, RecordId, Stale};

/// A run-out that a later success outlasts by this factor met no limit that can be predicted.
const OUTLASTED: f64 = 1.4;
/// If all of a run's attempts take fewer seconds, their times show little but how busy the machine was.
const TOO_SHORT: u64 = 60;
/// With no times, a limit is tested again after so many attempts for each that met it. It may have been chance.
const RETEST_AFTER: usize = 10;

/// A fair attempt, which did `done` of its records in `work` effective seconds.
pub(super) struct Lesson {
    /// One that it did is finished. Any other has advanced, if it has moved forward then or since.
    pub parts: Vec<Member>,
    pub done: usize,
    pub work: f64,
    pub is_success: bool,
    /// It met a limit, of time or of context.
    pub ran_out: bool,
    /// What it counts for in the limits and the strain, which is less the older it is.
    pub weight: f64,
}

pub(super) struct History {
    /// The oldest is first.
    pub lessons: Vec<Lesson>,
    /// A run judges each record's change by itself, and gives one that fails an attempt of its own.
    pub lands: bool,
    /// Without it, a lesson's `work` counts the records that were worked on.
    pub is_timed: bool,
    /// Whether finished records are kept when an attempt fails, and when it runs out.
    pub keeps: [bool; 2],
}

impl History {
    /// Reads the projection's trials. `groups` stands in where the log gives no group.
    pub fn of(state: &Projection, groups: &HashMap<RecordId, GroupKey>, lands: bool) -> Result<Self, Stale> {
        let trials = state.trials()?;
        let is_timed = !lands || trials.iter().any(|(it, _)| it.is_fair && it.work.as_secs() >= TOO_SHORT);
        let (mut lessons, mut later, mut longest) = (Vec::new(), HashMap::new(), 0.0_f64);
        let cuts = Vec::from_iter(trials.iter().filter(|it| it.0.outcome == Some(BudgetExceeded)));
        let mut votes = [if lands { 20 } else { 0 }; 2];
        for (trial, members) in trials.iter().rev() {
            let (ends_freely, is_cut) = (trial.outcome == Some(Done), trial.outcome == Some(BudgetExceeded));
            let claims_success = ends_freely || trial.outcome.is_none();
            let (mut parts, mut is_void) = (Vec::new(), !trial.is_fair || members.is_empty());
            for member in members {
                let fate = later.entry(member.record).or_insert(member.fate);
                if member.fate != Fate::Nothing && *fate != Fate::Retried {
                    *fate = member.fate;
                }
                is_void |= *fate == Fate::Retried;
                let is_done = member.is_done() || member.fate == Fate::Advanced && claims_success;
                let fate = if is_done { Fate::Finished } else { Fate::Advanced.min(*fate) };
                let group = groups.get(&member.record).copied().unwrap_or(member.group);
                parts.push(Member { fate, group, ..*member });
            }
            let done = parts.iter().filter(|part| part.is_done()).count();
            let reached = parts.iter().rposition(|it| it.is_done() || it.is_blamed).map(|last| last + 1);
            // A worker that stops of its own accord has not failed at the records that it never reached.
            parts.truncate(reached.filter(|_| ends_freely).unwrap_or(usize::MAX));
            let is_success = done == parts.len();
            if is_void || done == 0 && trial.wait > trial.work {
                continue;
            }
            let work = match reached.filter(|_| done > 0) {
                _ if is_timed => trial.work.as_secs_f64().max(0.001),
                // A limit is met midway: through the next record, or through a batch with nothing to show.
                Some(reached) => reached as f64 + if is_cut { 0.5 } else { 0.0 },
                None => parts.len() as f64 / 2.0,
            };
            // With no outcome logged, a timer shows in batches of two sizes that last the same.
            let mut twins = trials.iter().filter(|it| it.0.work.abs_diff(trial.work) < trial.work / 50);
            let mut is_timer = || work >= longest && twins.any(|(_, others)| others.len() != parts.len());
            let is_cut = is_cut || trial.outcome.is_none() && is_timer();
            // A count shows no limit if one of the records runs out even alone.
            let hangs = |it: &Member| cuts.iter().any(|cut| cut.1.len() == 1 && cut.1[0].record == it.record);
            let is_limit = is_timed || lessons.len() < RETEST_AFTER * cuts.len() && !parts.iter().any(hangs);
            let ran_out = is_cut && is_limit && !is_success && longest <= OUTLASTED * work;
            if is_success {
                longest = longest.max(work);
            } else if parts.len() > 1 {
                // It tells most about attempts that end in the same way.
                let keeps = done > 0 || ends_freely || parts.iter().all(|it| it.is_blamed);
                let vote = if keeps { 2 } else { -1 };
                votes[usize::from(ran_out)] += 8 * vote;
                votes[usize::from(!ran_out)] += vote;
            }
            let weight = 0.96_f64.powi(lessons.len() as i32);
            lessons.push(Lesson { parts, done, work, is_success, ran_out, weight });
        }
        lessons.reverse();
        Ok(Self { lessons, lands, is_timed, keeps: votes.map(|votes| votes > 0) })
    }
}
