//! Reads the latest attempts with hindsight: how each ended, and which of its records are still in doubt.

use hashbrown::HashMap;
use unstall_events::Outcome;
use unstall_projector::{Fate, GroupKey, Projection, RecordId, Stale};

/// Keeps attempts that were logged with no duration from dividing by zero.
const LEAST_WORK: f64 = 0.001;
/// Attempts that a timer ended last the same, to within this share.
const TIMER_JITTER: f64 = 0.02;
/// A budget that is only checked between steps is met to within this share.
const BUDGET_SLACK: f64 = 0.12;

/// A record, as far as the planner tells records apart.
#[derive(Clone, Copy)]
pub(super) struct Item {
    /// `None` if no event has named it.
    pub id: Option<RecordId>,
    pub group: GroupKey,
    /// A `retry` has started it afresh.
    pub is_afresh: bool,
}

/// One record's part in an attempt.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub item: Item,
    /// This attempt did its work.
    pub is_done: bool,
    /// It has not moved forward, then or since.
    pub is_in_doubt: bool,
    pub is_blamed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    /// Every record was done.
    Success,
    /// It met the time budget.
    Timeout,
    /// It ran out of something other than time.
    Overflow,
    Failure,
}

/// A fair attempt.
pub(super) struct Lesson {
    pub parts: Vec<Part>,
    /// Effective seconds.
    pub work: f64,
    pub ending: Ending,
    /// Seconds that the provider held it up.
    wait: f64,
}

impl Lesson {
    pub fn done(&self) -> usize {
        self.parts.iter().filter(|part| part.is_done).count()
    }

    pub fn in_doubt(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(|part| part.is_in_doubt)
    }

    pub fn has_blame(&self) -> bool {
        self.parts.iter().any(|part| part.is_blamed)
    }

    /// Says whether it failed for a cause other than the time budget.
    pub fn has_failed(&self) -> bool {
        matches!(self.ending, Ending::Overflow | Ending::Failure)
    }

    pub fn has_run_out(&self) -> bool {
        matches!(self.ending, Ending::Timeout | Ending::Overflow)
    }

    fn lasted(&self, seconds: f64) -> bool {
        (self.work / seconds - 1.0).abs() <= TIMER_JITTER
    }

    /// A scheduler need not log outcomes, so a failure that blames nothing may have been a timeout too.
    fn may_be_timeout(&self) -> bool {
        self.ending == Ending::Overflow || self.ending == Ending::Failure && !self.has_blame()
    }
}

/// What the latest attempts have to teach.
pub(super) struct Lessons {
    /// Oldest first.
    pub all: Vec<Lesson>,
    /// The effective seconds after which attempts run out, if they have been seen to.
    pub budget: Option<f64>,
}

impl Lessons {
    /// Reads the projection's trials. `groups` stands in where the log gives a record no group.
    pub fn of(projection: &Projection, groups: &HashMap<RecordId, GroupKey>) -> Result<Self, Stale> {
        let mut all = read(projection, groups)?;
        let budget = [Ending::Overflow, Ending::Failure].into_iter().find_map(|ending| {
            let shows = |place: &usize| all[*place].ending == ending && shows_budget(&all, *place);
            (0..all.len()).rev().find(shows).map(|place| all[place].work)
        });
        let earlier = projection.earlier_budget()?.map(|work| work.as_secs_f64());
        let budget = budget.or(earlier.filter(|earlier| all.iter().all(|lesson| lesson.work < *earlier)));
        for lesson in &mut all {
            let is_timeout = |budget: f64| match lesson.ending {
                Ending::Overflow => lesson.work >= budget * (1.0 - BUDGET_SLACK),
                _ => lesson.may_be_timeout() && lesson.lasted(budget),
            };
            if budget.is_some_and(is_timeout) {
                lesson.ending = Ending::Timeout;
            }
        }
        // Under a budget of wall-clock time, it may have been the provider that used it up.
        all.retain(|lesson| !(lesson.ending == Ending::Overflow && lesson.wait > BUDGET_SLACK * lesson.work));
        Ok(Self { all, budget })
    }

    /// Says whether nothing has shown any limit.
    pub fn is_untroubled(&self) -> bool {
        self.budget.is_none() && self.all.iter().all(|lesson| lesson.ending == Ending::Success)
    }
}

/// Returns the fair attempts, with every `budgetExceeded` as an overflow.
fn read(projection: &Projection, groups: &HashMap<RecordId, GroupKey>) -> Result<Vec<Lesson>, Stale> {
    let trials = projection.trials()?;
    let members = trials.iter().flat_map(|(_, members)| members);
    let mut later_fates: HashMap<RecordId, Fate> = members
        .filter(|member| member.fate == Fate::Nothing)
        .map(|member| (member.record, Fate::Nothing))
        .collect();
    let mut lessons = Vec::with_capacity(trials.len());
    for (trial, members) in trials.iter().rev() {
        let claims_success = trial.outcome.is_none_or(|outcome| outcome == Outcome::Done);
        let mut is_forgotten = false;
        let mut parts = Vec::with_capacity(members.len());
        for member in members {
            let fate = later_fates.get_mut(&member.record).map_or(member.fate, |later| {
                if member.fate != Fate::Nothing && *later != Fate::Retried {
                    *later = member.fate;
                }
                *later
            });
            is_forgotten |= fate == Fate::Retried;
            let group = groups.get(&member.record).copied().unwrap_or(member.group);
            parts.push(Part {
                item: Item { id: Some(member.record), group, is_afresh: member.is_afresh },
                is_done: member.fate == Fate::Finished || member.fate == Fate::Advanced && claims_success,
                is_in_doubt: fate == Fate::Nothing,
                is_blamed: member.is_blamed,
            });
        }
        let ending = match trial.outcome {
            _ if is_forgotten || !trial.is_fair => continue,
            _ if parts.iter().all(|part| part.is_done) => Ending::Success,
            Some(Outcome::BudgetExceeded) => Ending::Overflow,
            _ if trial.wait > trial.work => continue,
            _ => Ending::Failure,
        };
        let work = trial.work.as_secs_f64().max(LEAST_WORK);
        lessons.push(Lesson { parts, work, ending, wait: trial.wait.as_secs_f64() });
    }
    lessons.reverse();
    Ok(lessons)
}

/// Says whether the attempt at `place` lasted as long as an attempt now can.
fn shows_budget(lessons: &[Lesson], place: usize) -> bool {
    let lesson = &lessons[place];
    let is_measure = |other: &&Lesson| matches!(other.ending, Ending::Success | Ending::Overflow);
    let outlasts = |other: &Lesson| other.work > lesson.work * (1.0 + BUDGET_SLACK);
    if !lesson.may_be_timeout()
        || lesson.wait > lesson.work
        || lessons[place..].iter().filter(is_measure).any(outlasts)
    {
        return false;
    }
    // A few longer attempts may be a scheduler's pauses.
    let is_ceiling = |span: &[Lesson]| {
        let longer =
            |other: &&Lesson| outlasts(other) || other.ending == Ending::Success && other.work >= lesson.work;
        10 * span.iter().filter(is_measure).filter(longer).count() <= span.len()
    };
    let is_twin = |other: &Lesson| {
        other.may_be_timeout() && other.lasted(lesson.work) && other.parts.len() != lesson.parts.len()
    };
    let twin = lessons[..place].iter().position(is_twin);
    if lesson.ending == Ending::Failure {
        return twin.is_some() && is_ceiling(lessons);
    }
    let was_lowered =
        |since: &[Lesson]| since.iter().any(|other| other.ending == Ending::Success) && is_ceiling(since);
    is_ceiling(lessons) || twin.is_some_and(|twin| was_lowered(&lessons[twin..]))
}
