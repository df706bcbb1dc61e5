//! Learns which records are bad, in that they can never succeed, and how common such records are.
//!
//! An attempt fails if it holds a bad record, and now and then without one. Bayes' rule shares each failure
//! among the records that have not succeeded since, and gives most of it to those that were blamed.

use hashbrown::HashMap;
use unstall_projector::{GroupKey, RecordId};

use super::habits::Habits;
use super::lessons::{Ending, Item, Lesson, Part};
use super::share::Share;

/// The share of bad records that is expected at first, and how many records that belief counts as.
const BAD_SHARE: (f64, f64) = (0.01, 40.0);
/// How many records the overall share counts as within a group, and among records that needed a `retry`.
const GROUP_WEIGHT: f64 = 60.0;
const AFRESH_WEIGHT: f64 = 2.0;
/// The evidence of running out alone, which size cannot excuse.
const RAN_OUT_ALONE: f64 = 20.0;
/// The evidence, compared with no blame at all, of another record being blamed.
const OTHER_BLAMED: f64 = 0.1;

/// Records that are as likely as each other to be bad: a group, or else all that needed a `retry`.
type Class = Option<GroupKey>;

fn class(item: &Item) -> Class {
    (!item.is_afresh).then_some(item.group)
}

/// A belief about which records are bad.
pub(super) struct Suspicion {
    /// The share of bad records among all.
    rate: f64,
    classes: HashMap<Class, Share>,
    /// The chance of each record that has a part in a failure.
    accused: HashMap<Option<RecordId>, (Class, f64)>,
}

impl Suspicion {
    pub fn fit(lessons: &[Lesson], habits: &Habits) -> Self {
        let mut overall = Share::prior(BAD_SHARE.0, BAD_SHARE.1);
        let mut belief = Self { rate: overall.get(), classes: HashMap::new(), accused: HashMap::new() };
        let mut good = HashMap::<Class, Share>::new();
        for part in lessons.iter().flat_map(|lesson| &lesson.parts).filter(|part| part.is_done) {
            good.entry(class(&part.item)).or_default().add(0.0, 1.0);
            overall.add(0.0, 1.0);
        }
        // The rates and the suspects each follow from the other.
        for _ in 0..2 {
            belief.accused.clear();
            let mut order = Vec::new();
            // Later attempts are narrower, so they go first and explain the earlier ones away.
            for lesson in lessons.iter().rev().filter(|lesson| lesson.ending != Ending::Success) {
                belief.share_out(lesson, habits, &mut order);
            }
            belief.classes.clone_from(&good);
            let mut overall = overall;
            for (class, chance) in order.iter().map(|id| belief.accused[id]) {
                belief.classes.entry(class).or_default().add(chance, 1.0);
                overall.add(chance, 1.0);
            }
            belief.rate = overall.get();
        }
        belief
    }

    /// Shares out one failure. `order` lists the accused, so that no sum depends on a hash table's order.
    fn share_out(&mut self, lesson: &Lesson, habits: &Habits, order: &mut Vec<Option<RecordId>>) {
        let odds_of = |chance: f64| chance / (1.0 - chance);
        let causes = possible_causes(lesson, habits);
        let blamed = lesson.parts.iter().filter(|part| part.is_blamed).count();
        let in_doubt = causes.iter().filter(|part| part.is_in_doubt);
        let cases: Vec<_> = in_doubt
            .map(|part| {
                (
                    &part.item,
                    odds_of(self.of(&part.item)),
                    evidence(lesson, part, blamed, causes.len(), habits),
                )
            })
            .collect();
        let all_good = 1.0 / cases.iter().map(|(_, odds, _)| 1.0 + odds).product::<f64>();
        let all_odds: f64 = cases.iter().map(|(_, odds, _)| odds).sum();
        let all_evidence: f64 = cases.iter().map(|(_, odds, evidence)| odds * evidence).sum();
        for (item, odds, evidence) in cases {
            // Whether or not this record is bad, another may be.
            let others_good = all_good * (1.0 + odds);
            let others = (all_evidence - odds * evidence).max(0.0) / (all_odds - odds).max(1e-9);
            let if_good = others_good + (1.0 - others_good) * others;
            let if_bad = others_good * evidence + (1.0 - others_good) * f64::midpoint(evidence, others);
            let chance = (odds * if_bad / (odds * if_bad + if_good)).min(0.999);
            if self.accused.insert(item.id, (class(item), chance)).is_none() {
                order.push(item.id);
            }
        }
    }

    /// Returns the chance that a record is bad.
    pub fn of(&self, item: &Item) -> f64 {
        if let Some((_, chance)) = self.accused.get(&item.id) {
            return *chance;
        }
        let prior = Share::prior(self.rate, if item.is_afresh { AFRESH_WEIGHT } else { GROUP_WEIGHT });
        prior.with(self.classes.get(&class(item)).copied().unwrap_or_default()).get()
    }

    /// Returns the chance that an attempt held a bad record.
    pub fn explains(&self, lesson: &Lesson) -> f64 {
        let accused = lesson.in_doubt().filter_map(|part| self.accused.get(&part.item.id));
        1.0 - accused.map(|(_, chance)| 1.0 - chance).product::<f64>()
    }
}

/// Returns the records that were not done, without those that the worker cannot have reached.
fn possible_causes<'l>(lesson: &'l Lesson, habits: &Habits) -> Vec<&'l Part> {
    let shows_where = habits.stops_in_order && (habits.keeps_in_failure || lesson.done() > 0);
    let left = lesson.parts.iter().filter(|part| !part.is_done).enumerate();
    left.filter(|(place, part)| !shows_where || *place == 0 || part.is_blamed).map(|(_, part)| part).collect()
}

/// Returns how much likelier an attempt's end is if `part` is bad, given how many records it points to.
fn evidence(lesson: &Lesson, part: &Part, blamed: usize, causes: usize, habits: &Habits) -> f64 {
    // Mere luck would have pointed to any of the batch.
    let singled_out = |among: usize| lesson.parts.len() as f64 / among as f64;
    let blame = match blamed {
        0 => (1.0 - habits.true_blame) / (1.0 - habits.false_blame) * singled_out(causes),
        _ if part.is_blamed => habits.true_blame / habits.false_blame * singled_out(blamed),
        _ => OTHER_BLAMED,
    };
    match lesson.ending {
        Ending::Failure => blame * (1.0 - habits.hangs) / habits.luck,
        _ if lesson.parts.len() == 1 => RAN_OUT_ALONE,
        _ if part.is_blamed => blame / habits.running_out,
        _ => 1.0 - habits.hangs + habits.hangs * blame / habits.running_out,
    }
}
