//! Puts costs, bad records and limits together into what a batch can be expected to cost.

use super::costs::{Costs, Forecast};
use super::habits::Habits;
use super::lessons::{Ending, Item, Lesson, Lessons};
use super::lognormal::LogNormal;
use super::share::Share;
use super::strain::{Failure, Load, Size, Strain};
use super::suspicion::Suspicion;
use super::timing::{Key, Layout};

/// How far a long queue leans towards sizes of unknown risk, in standard deviations of that risk.
const OPTIMISM: f64 = 0.7;
/// With this many records left, finding a better size is worth half as much as in an endless queue.
const HALF_OPTIMISM_RECORDS: f64 = 50.0;
/// An attempt that this surely held a bad record says nothing of size or cost.
const EXPLAINED_TIMEOUT: f64 = 0.6;
const EXPLAINED_FAILURE: f64 = 0.9;

/// What an attempt on a batch can be expected to bring.
#[derive(Clone, Copy)]
pub(super) struct Outlook {
    /// Its records' costs, summed.
    pub load: f64,
    /// The effective seconds that it takes to finish its records, failures included.
    pub price: f64,
    /// The chance that it runs out of time.
    pub timeout: f64,
    /// The chance that it fails for its size.
    pub strain: f64,
    /// How many bad records it is expected to hold.
    pub bad_records: f64,
}

/// The worker and the coming records, as the latest attempts show them.
pub(super) struct Model {
    pub costs: Costs,
    pub budget: Option<f64>,
    /// For each coming record, its place in `costs` and its chance of being bad.
    coming: Vec<(Key, f64)>,
    /// The groups in which some record was timed, by their place in `costs`.
    timed_groups: Vec<bool>,
    habits: Habits,
    strain: Strain,
    optimism: f64,
    /// The share of its other records that an attempt finishes when one fails.
    kept_in_failure: f64,
    /// The share of its records' cost that an attempt spends before it fails.
    spent_in_failure: f64,
}

impl Model {
    /// Fits `lessons`, for batches of the `coming` records, which are the first of `free` in all.
    pub fn fit(
        lessons: &Lessons,
        habits: Habits,
        suspicion: &Suspicion,
        coming: &[Item],
        free: usize,
    ) -> Self {
        let (budget, lessons) = (lessons.budget, &lessons.all);
        let layout = Layout::new(lessons, coming);
        let is_hang = |lesson: &Lesson| {
            lesson.ending == Ending::Timeout && suspicion.explains(lesson) > EXPLAINED_TIMEOUT
        };
        let timed: Vec<_> = lessons.iter().filter(|lesson| !is_hang(lesson)).collect();
        let mut costs = Costs::fit(&timed, &layout, habits.keeps_in_timeout);
        let past = lessons.iter().flat_map(|lesson| &lesson.parts).map(|part| &part.item);
        costs.meet(coming.iter().chain(past).map(|item| layout.key(item)));

        let mut timed_groups = vec![false; layout.groups()];
        for part in lessons.iter().flat_map(|lesson| &lesson.parts).filter(|part| part.is_done) {
            timed_groups[layout.key(&part.item).group] = true;
        }

        let mut kept = Share::prior(if habits.keeps_in_timeout { 0.5 } else { 0.0 }, 3.0);
        let mut spent = Share::prior(0.8, 3.0 * costs.overhead());
        let mut loads = Vec::with_capacity(lessons.len());
        for (lesson, size) in sizes_in_hindsight(lessons, &costs, &layout) {
            if lesson.ending == Ending::Success {
                loads.push(Load { size, failure: None });
                continue;
            }
            kept.add(lesson.done() as f64, size[0] - 1.0);
            spent.add(lesson.work - costs.overhead(), size[1]);
            let explained = suspicion.explains(lesson);
            if explained < EXPLAINED_FAILURE {
                let otherwise = habits.luck * explained / (1.0 - explained);
                let is_overflow = lesson.ending == Ending::Overflow;
                loads.push(Load { size, failure: Some(Failure { is_overflow, otherwise }) });
            }
        }

        let coming: Vec<_> = coming.iter().map(|item| (layout.key(item), suspicion.of(item))).collect();
        let each = || coming.iter().map(|(key, _)| costs.of_group(*key));
        let (least, most) =
            ([1.0, each().fold(f64::MAX, f64::min) / 2.0], [coming.len() as f64, 2.0 * each().sum::<f64>()]);
        Self {
            strain: Strain::fit(&loads, least, most),
            optimism: OPTIMISM * free as f64 / (free as f64 + HALF_OPTIMISM_RECORDS),
            kept_in_failure: kept.get(),
            spent_in_failure: spent.get().clamp(0.0, 3.0),
            costs,
            budget,
            coming,
            timed_groups,
            habits,
        }
    }

    /// Takes it that the first coming record sinks no batch, whether or not it is bad.
    pub fn excuse_first(&mut self) {
        self.coming[0].1 = 0.0;
    }

    /// Returns how many records are coming.
    pub fn len(&self) -> usize {
        self.coming.len()
    }

    /// Returns what the coming record at `place` is expected to cost.
    pub fn cost_at(&self, place: usize) -> f64 {
        self.costs.of_group(self.coming[place].0)
    }

    /// Says whether no record has been done in the group of the coming record at `place`.
    pub fn is_new_at(&self, place: usize) -> bool {
        !self.timed_groups[self.coming[place].0.group]
    }

    /// Says whether any record has been done.
    pub fn is_timed(&self) -> bool {
        self.timed_groups.contains(&true)
    }

    /// Returns the outlook of each batch that begins with the coming record at `start`, smallest first.
    pub fn outlooks(&self, start: usize) -> impl Iterator<Item = Outlook> {
        let mut forecast = self.costs.begin();
        let (mut count, mut load, mut load_in_time, mut bad_records) = (0.0, 0.0, 0.0, 0.0);
        self.coming[start..].iter().map(move |(key, bad)| {
            self.costs.add(&mut forecast, *key, 1.0);
            let time = self.costs.time(&forecast);
            let timeout = self.budget.map_or(0.0, |budget| time.chance_above(budget));
            let seconds = self.budget.map_or(forecast.mean(), |budget| time.mean_up_to(budget));
            count += 1.0;
            load += self.costs.of_group(*key);
            load_in_time += self.costs.of_group(*key) * (1.0 - timeout);
            bad_records += bad;

            let strain = self.strain_of(&forecast, [count, load]);
            let in_time = if self.habits.keeps_in_timeout { load_in_time / load } else { 1.0 - timeout };
            let finished = in_time * (1.0 - strain * (1.0 - self.kept_of(count)));
            let spent = seconds + strain * (self.failing(seconds) - seconds);
            // A record that fails even alone is set aside, and not tried for ever.
            let tries = 1.0 / finished.max(if count == 1.0 { 0.5 } else { 1e-6 });
            let price = tries * spent + bad_records * self.sinking(count, seconds);
            Outlook { load, price, timeout, strain, bad_records }
        })
    }

    /// Returns the risk of a batch's size, whose cost may be less or more than it seems.
    fn strain_of(&self, forecast: &Forecast, [count, load]: Size) -> f64 {
        let factor = LogNormal::new(forecast.mean().max(load), forecast.doubt()).spread.exp();
        let [dearer, cheaper] =
            [load * factor, load / factor].map(|load| self.strain.risk([count, load], self.optimism));
        f64::midpoint(dearer, cheaper)
    }

    /// Returns the share of `count` records that an attempt finishes though it fails.
    fn kept_of(&self, count: f64) -> f64 {
        self.kept_in_failure * (count - 1.0) / count
    }

    /// Returns how long an attempt takes to fail, if it would take `seconds` to succeed.
    fn failing(&self, seconds: f64) -> f64 {
        self.costs.overhead() + self.spent_in_failure * (seconds - self.costs.overhead())
    }

    /// Returns what a bad record costs a batch: it sinks it once and, unless named, has to be searched for.
    fn sinking(&self, count: f64, seconds: f64) -> f64 {
        let Habits { hangs, true_blame, .. } = self.habits;
        let (overhead, failing) = (self.costs.overhead(), self.failing(seconds));
        let hang = hangs * (self.budget.unwrap_or(0.0) - failing).max(0.0);
        // The search halves until the record is named or alone. Finished records give it away at once.
        let halvings = count.log2().min(1.0 / true_blame) * (1.0 - 2.0 * self.kept_in_failure).max(0.0);
        let search = halvings * (overhead + hang) + halvings.min(1.0) * (failing - overhead);
        failing + hang - self.kept_of(count) * seconds + (1.0 - true_blame) * search
    }
}

/// Returns the attempts that did not time out, newest first, each with its size.
///
/// Costs may have changed since, so each is corrected by how long the successes from then on took.
fn sizes_in_hindsight<'l>(
    lessons: &'l [Lesson],
    costs: &Costs,
    layout: &Layout,
) -> impl Iterator<Item = (&'l Lesson, Size)> {
    let (mut taken, mut expected) = (0.0, 0.0);
    lessons.iter().rev().filter(|lesson| lesson.ending != Ending::Timeout).map(move |lesson| {
        let load: f64 = lesson.parts.iter().map(|part| costs.of_group(layout.key(&part.item))).sum();
        if lesson.ending == Ending::Success {
            taken = taken / 2.0 + (lesson.work - costs.overhead()).max(0.0);
            expected = expected / 2.0 + load;
        }
        // Records that cost little beside the overhead cannot be timed well, and are corrected little.
        let level = (taken + costs.overhead()) / (expected + costs.overhead());
        (lesson, [lesson.parts.len() as f64, level * load])
    })
}
