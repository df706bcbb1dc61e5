//! Learns how a worker fails: how often for no reason, whom it blames, and what it keeps.

use super::lessons::{Ending, Lesson};
use super::share::Share;

#[derive(Clone, Copy)]
pub(super) struct Habits {
    /// The chance that an attempt with no bad record fails.
    pub luck: f64,
    /// The chance that such a failure blames a record all the same.
    pub false_blame: f64,
    /// The chance that an attempt with no bad record runs out of time or context.
    pub running_out: f64,
    /// The chance that a bad record is blamed.
    pub true_blame: f64,
    /// The chance that a bad record uses up the budget instead of failing.
    pub hangs: f64,
    /// It takes its records in order, and finishes none after the one that fails.
    pub stops_in_order: bool,
    /// It has finished records in an attempt that failed.
    pub keeps_in_failure: bool,
    /// It finishes the records that it has time for.
    pub keeps_in_timeout: bool,
}

impl Habits {
    pub fn of(lessons: &[Lesson]) -> Self {
        let is_settled = |lesson: &&Lesson| lesson.in_doubt().next().is_none();
        let settled = || lessons.iter().filter(is_settled);
        let ended = |ending| lessons.iter().filter(move |lesson| lesson.ending == ending);
        // Only a record that fails by itself, and has not succeeded since, shows how bad records behave.
        let alone = || lessons.iter().filter(|lesson| lesson.parts.len() == 1 && !is_settled(lesson));
        let partial = lessons.iter().filter(|lesson| lesson.ending != Ending::Success && lesson.done() > 0);
        let in_order = partial.map(|lesson| lesson.parts.is_sorted_by_key(|part| !part.is_done));
        let any_blame = Share::prior(0.6, 1.0).after(ended(Ending::Failure).map(Lesson::has_blame));
        let keeps_in_failure = ended(Ending::Failure).any(|lesson| lesson.done() > 0);
        let timeouts = ended(Ending::Timeout).filter(|lesson| lesson.parts.len() > 1);
        Self {
            luck: Share::prior(0.07, 20.0)
                .after(settled().filter(|lesson| lesson.ending != Ending::Timeout).map(Lesson::has_failed)),
            false_blame: Share::prior(0.6 * any_blame, 3.0)
                .after(ended(Ending::Failure).filter(is_settled).map(Lesson::has_blame)),
            running_out: Share::prior(0.15, 6.0).after(settled().map(Lesson::has_run_out)),
            true_blame: Share::prior(0.75, 2.0).after(alone().map(Lesson::has_blame)).min(0.9),
            hangs: Share::prior(0.05, 1.0).after(alone().map(Lesson::has_run_out)),
            stops_in_order: Share::prior(0.0, 0.5).after(in_order) > 0.6,
            keeps_in_failure,
            keeps_in_timeout: Share::prior(keeps_in_failure.into(), 0.4)
                .after(timeouts.map(|lesson| lesson.done() > 0))
                > 0.3,
        }
    }
}
