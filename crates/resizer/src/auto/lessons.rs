//! Reads the latest attempts with hindsight: how each ended, and which of its records are still in doubt.

use hashbrown::HashMap;
use unstall_events::Outcome;
use unstall_projector::{Fate, GroupKey, Projection, RecordId, Stale};

/// A run-out that a later success outlasts by this factor met no limit that time can predict.
const OUTLASTED: f64 = 1.4;

/// One record's part in an attempt.
pub(super) struct Part {
    pub id: RecordId,
    pub group: GroupKey,
    pub is_done: bool,
    /// It has not moved forward, then or since.
    pub is_in_doubt: bool,
    pub is_blamed: bool,
}

/// A fair attempt, which did `done` of its records in `work` effective seconds.
pub(super) struct Lesson {
    pub parts: Vec<Part>,
    pub done: usize,
    pub work: f64,
    /// It met a limit, of time or of context.
    pub ran_out: bool,
    /// Nothing shows that one record's failure cost the others their work.
    pub keeps: bool,
}

impl Lesson {
    /// Returns the projection's lessons, oldest first. `groups` stands in where the log gives no group.
    pub fn all(projection: &Projection, groups: &HashMap<RecordId, GroupKey>) -> Result<Vec<Self>, Stale> {
        let trials = projection.trials()?;
        let (mut lessons, mut later, mut longest) = (Vec::new(), HashMap::new(), 0.0_f64);
        for (trial, members) in trials.iter().rev() {
            let ends_freely = trial.outcome == Some(Outcome::Done);
            let claims_success = ends_freely || trial.outcome.is_none();
            let (mut parts, mut is_void) = (Vec::new(), !trial.is_fair || members.is_empty());
            for member in members {
                let fate = later.entry(member.record).or_insert(member.fate);
                if member.fate != Fate::Nothing && *fate != Fate::Retried {
                    *fate = member.fate;
                }
                is_void |= *fate == Fate::Retried;
                parts.push(Part {
                    id: member.record,
                    group: groups.get(&member.record).copied().unwrap_or(member.group),
                    is_done: member.fate == Fate::Finished || member.fate == Fate::Advanced && claims_success,
                    is_in_doubt: *fate == Fate::Nothing,
                    is_blamed: member.is_blamed,
                });
            }
            let done = parts.iter().filter(|part| part.is_done).count();
            // A worker that stops of its own accord has not failed at the records that it never reached.
            if let Some(last) = parts.iter().rposition(|it| ends_freely && (it.is_done || it.is_blamed)) {
                parts.truncate(last + 1);
            }
            let keeps = done > 0 || ends_freely || parts.iter().all(|part| part.is_blamed);
            let (work, is_success) = (trial.work.as_secs_f64().max(0.001), done == parts.len());
            // With no outcome logged, a timer shows in batches of two sizes that last the same.
            let mut twins = trials.iter().filter(|it| it.0.work.abs_diff(trial.work) < trial.work / 50);
            let ran_out = match trial.outcome {
                _ if is_success || longest > OUTLASTED * work => false,
                Some(outcome) => outcome == Outcome::BudgetExceeded,
                None => work >= longest && twins.any(|(_, others)| others.len() != parts.len()),
            };
            if !is_void && (is_success || trial.wait <= trial.work) {
                longest = longest.max(if is_success { work } else { 0.0 });
                lessons.push(Self { parts, done, work, ran_out, keeps });
            }
        }
        lessons.reverse();
        Ok(lessons)
    }

    pub fn is_success(&self) -> bool {
        self.done == self.parts.len()
    }

    pub fn in_doubt(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(|part| part.is_in_doubt)
    }
}

/// Says whether attempts that end badly still finish records. Those that ended as `ran_out` says count most.
pub(super) fn keeps_work(lessons: &[Lesson], ran_out: bool) -> bool {
    let telling = lessons.iter().filter(|lesson| !lesson.is_success() && lesson.parts.len() > 1);
    let vote = |it: &Lesson| (if it.keeps { 2 } else { -1 }) * (if it.ran_out == ran_out { 8 } else { 1 });
    telling.map(vote).sum::<i32>() > 0
}
