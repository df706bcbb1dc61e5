//! Learns what an attempt costs: an overhead, plus a cost for each record that depends on its group.
//!
//! An attempt's time is a sum of those, so a Kalman filter fits them. Every prior is relative to the first
//! attempt, so nothing here depends on whether attempts take seconds or hours.

use super::gaussian::{Gaussian, Sum};
use super::lessons::Lesson;
use super::lognormal::LogNormal;
use super::timing::{Key, Layout, Reading, Timing};

/// The overhead's term.
const OVERHEAD: usize = 0;
/// The share of the first attempt that is taken for overhead.
const FIRST_OVERHEAD: f64 = 0.13;
/// The scatter that is expected at first, and how many attempts that belief counts as.
const FIRST_SCATTER: (f64, f64) = (0.1, 2.0);
/// How many attempts the scatter is averaged over.
const SCATTER_MEMORY: f64 = 60.0;
/// How the overhead scatters, compared with a record of its size.
const OVERHEAD_SCATTER: f64 = 0.1;
/// The share of a record's scatter that stays with it from one attempt to the next.
const LASTING: f64 = 0.85;
/// A second group is expected to cost this share more than the first, since costs are skewed.
const NEW_GROUP_MARGIN: f64 = 1.5;
/// The variance of a new group's cost, and of a sudden change, as a share of the squared cost.
const NEW_GROUP_VARIANCE: f64 = 2.9;
const JUMP_VARIANCE: f64 = 2.0;
/// The share of a change in costs that all groups have in common.
const COMMON_CHANGE: f64 = 0.7;
/// The share of its doubt that a forecast fears. Less than all, since trying also teaches.
const CAUTION: f64 = 0.75;

/// How fast costs change. Each pace gets a filter, and the one that has predicted best is believed.
#[derive(Clone, Copy)]
struct Pace {
    /// The relative change from one attempt to the next.
    drift: f64,
    /// The chance of a sudden change before each attempt.
    jump: f64,
    log_prior: f64,
}

const PACES: [Pace; 3] = [
    Pace { drift: 0.004, jump: 0.003, log_prior: 0.0 },
    Pace { drift: 0.04, jump: 0.015, log_prior: -0.2 },
    Pace { drift: 0.02, jump: 0.1, log_prior: -1.5 },
];
/// How much of a pace's score is left after each attempt.
const SCORE_MEMORY: f64 = 0.98;

/// The time that an attempt on some records will take.
pub(super) struct Forecast {
    sum: Sum,
    /// The sum of its records' squared costs, which their scatter is in proportion to.
    squares: f64,
}

impl Forecast {
    pub fn mean(&self) -> f64 {
        self.sum.mean
    }

    /// Returns the variance that comes from not knowing the costs.
    pub fn doubt(&self) -> f64 {
        self.sum.variance.max(0.0)
    }
}

/// A belief about costs.
#[derive(Clone)]
pub(super) struct Costs {
    belief: Gaussian,
    /// The term of each group that has been met.
    groups: Vec<Option<usize>>,
    /// The term of how far each record with a cost of its own lies from its group.
    own: Vec<Option<usize>>,
    /// What a record is taken to cost before any group is known.
    first_guess: f64,
    /// The variance of a record's cost, as a share of its group's squared cost.
    scatter: f64,
    /// How many attempts `scatter` rests on.
    scatter_weight: f64,
}

impl Costs {
    /// Fits `lessons`. `keeps_in_timeout` says that the worker finishes the records that it has time for.
    pub fn fit(lessons: &[&Lesson], layout: &Layout, keeps_in_timeout: bool) -> Self {
        let timings: Vec<_> =
            lessons.iter().filter_map(|lesson| Timing::of(lesson, layout, keeps_in_timeout)).collect();
        let first = lessons.iter().find(|lesson| !lesson.has_failed()).or(lessons.first());
        let (work, size) = first.map_or((1.0, 1), |lesson| (lesson.work, lesson.parts.len()));
        let fits = PACES.map(|pace| {
            let mut costs = Self::prior(layout, work, size);
            let score =
                timings.iter().fold(0.0, |score, timing| SCORE_MEMORY * score + costs.learn(timing, pace));
            (pace.log_prior + score, costs)
        });
        fits.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).expect("there are paces").1
    }

    /// Returns a wide belief that takes only its scale from an attempt of `size` records.
    fn prior(layout: &Layout, work: f64, size: usize) -> Self {
        let mut belief = Gaussian::with_capacity(1 + layout.groups() + layout.own_costs());
        let overhead = FIRST_OVERHEAD * work;
        belief.push(overhead, overhead * overhead);
        Self {
            belief,
            groups: vec![None; layout.groups()],
            own: vec![None; layout.own_costs()],
            first_guess: (work - overhead) / size as f64,
            scatter: FIRST_SCATTER.0,
            scatter_weight: FIRST_SCATTER.1,
        }
    }

    pub fn overhead(&self) -> f64 {
        self.belief.means[OVERHEAD]
    }

    /// Returns the mean cost in a record's group, which must have been met.
    pub fn of_group(&self, key: Key) -> f64 {
        self.belief.means[self.term(key)]
    }

    fn term(&self, key: Key) -> usize {
        self.groups[key.group].expect("the group has been met")
    }

    fn square(&self, term: usize) -> f64 {
        self.belief.means[term].powi(2) + self.belief.variance(term)
    }

    /// Gives terms to records that have none.
    pub fn meet(&mut self, keys: impl Iterator<Item = Key>) {
        let mut new_group = None;
        for key in keys {
            if self.groups[key.group].is_none() {
                let (mean, variance) = *new_group.get_or_insert_with(|| self.new_group());
                self.groups[key.group] = Some(self.belief.push(mean, variance));
            }
            if let Some(own) = key.own.filter(|own| self.own[*own].is_none()) {
                let variance = LASTING * self.scatter * self.square(self.term(key));
                self.own[own] = Some(self.belief.push(0.0, variance));
            }
        }
    }

    /// Returns the mean and variance of a new group's cost: like the known ones, the more so the more they are.
    fn new_group(&self) -> (f64, f64) {
        let known: Vec<f64> = self.groups.iter().flatten().map(|term| self.belief.means[*term]).collect();
        if known.is_empty() {
            return (self.first_guess, NEW_GROUP_VARIANCE * self.first_guess.powi(2) / 2.0);
        }
        let count = known.len() as f64;
        let typical = known.iter().sum::<f64>() / count;
        let mean = typical * (1.0 + NEW_GROUP_MARGIN / count);
        let spread: f64 = known.iter().map(|cost| (cost - typical).powi(2)).sum();
        (mean, (spread + NEW_GROUP_VARIANCE * mean * mean) / (count + 1.0))
    }

    /// Returns the forecast for an attempt on no records.
    pub fn begin(&self) -> Forecast {
        Forecast { sum: self.belief.sum_of(OVERHEAD), squares: OVERHEAD_SCATTER * self.overhead().powi(2) }
    }

    /// Adds a share of a record that has been met.
    pub fn add(&self, forecast: &mut Forecast, key: Key, share: f64) {
        self.belief.add(&mut forecast.sum, self.term(key), share);
        let mut square = self.square(self.term(key));
        if let Some(own) = key.own.and_then(|own| self.own[own]) {
            self.belief.add(&mut forecast.sum, own, share);
            square *= 1.0 - LASTING;
        }
        forecast.squares += square;
    }

    /// Returns the distribution of an attempt's time, to plan with.
    pub fn time(&self, forecast: &Forecast) -> LogNormal {
        self.time_with(forecast, CAUTION * forecast.doubt())
    }

    fn time_with(&self, forecast: &Forecast, doubt: f64) -> LogNormal {
        LogNormal::new(forecast.mean().max(self.overhead()), doubt + self.scatter * forecast.squares)
    }

    fn forecast(&self, timing: &Timing) -> Forecast {
        let mut forecast = self.begin();
        for (key, share) in &timing.shares {
            self.add(&mut forecast, *key, *share);
        }
        forecast
    }

    /// Returns the part of a forecast that is not overhead.
    fn load(&self, forecast: &Forecast) -> f64 {
        (forecast.mean() - self.overhead()).max(1e-6 * self.first_guess)
    }

    /// Lets the records' costs change by a share of this variance.
    fn loosen(&mut self, variance: f64) {
        let mut direction = vec![0.0; self.belief.means.len()];
        for term in self.groups.iter().flatten().copied() {
            direction[term] = self.belief.means[term];
            self.belief.widen(term, (1.0 - COMMON_CHANGE) * variance * direction[term].powi(2));
        }
        self.belief.widen_along(&direction, COMMON_CHANGE * variance);
    }

    /// Takes in the next attempt, and returns the logarithm of how likely it was.
    fn learn(&mut self, timing: &Timing, pace: Pace) -> f64 {
        self.meet(timing.shares.iter().map(|(key, _)| *key));
        self.loosen(pace.drift.powi(2));
        self.belief.widen(OVERHEAD, (pace.drift * self.overhead() / 2.0).powi(2));
        let forecast = self.forecast(timing);
        if timing.reading == Reading::Rough {
            let noise = self.scatter * forecast.squares + (forecast.mean() / 2.0).powi(2);
            self.belief.observe(&forecast.sum, noise, (timing.work.min(2.0 * forecast.mean()), 0.0));
            self.keep_positive();
            return 0.0;
        }

        let likelihood = |extra_doubt: f64| {
            let time = self.time_with(&forecast, forecast.doubt() + extra_doubt);
            if timing.reading == Reading::AtLeast {
                time.chance_above(timing.work)
            } else {
                time.density(timing.work)
            }
        };
        let steady = (1.0 - pace.jump) * likelihood(0.0);
        // What neither explains is taken for a jump.
        let sudden = pace.jump * likelihood(JUMP_VARIANCE * self.load(&forecast).powi(2)) + 1e-12;
        let jump = sudden / (steady + sudden);
        let jumped = (jump > 0.1).then(|| {
            let mut jumped = self.clone();
            jumped.loosen(JUMP_VARIANCE);
            jumped.update(timing, &jumped.forecast(timing));
            jumped
        });
        self.update(timing, &forecast);
        if let Some(jumped) = jumped {
            self.belief.blend(&jumped.belief, jump);
            self.scatter += jump * (jumped.scatter - self.scatter);
        }
        (steady + sudden).ln()
    }

    fn update(&mut self, timing: &Timing, forecast: &Forecast) {
        let (doubt, load) = (forecast.doubt(), self.load(forecast));
        let mut noise = self.scatter * forecast.squares;
        let (seen, seen_variance) = if timing.reading == Reading::AtLeast {
            self.time_with(forecast, doubt).moments_above(timing.work)
        } else {
            // Scatter is in proportion to the true costs, of which this attempt may be the first sign.
            let trust = doubt / (doubt + noise);
            let truer = (load + trust * (timing.work - forecast.mean())).max(0.2 * load);
            noise *= (truer * truer + (1.0 - trust) * doubt) / (load * load + doubt);
            (timing.work, 0.0)
        };
        let expected = doubt + noise;
        self.belief.observe(&forecast.sum, noise, (seen, seen_variance.min(3.0 * expected)));
        if let (Reading::Within, Some((last, _))) = (timing.reading, timing.shares.last()) {
            // Time is likelier to run out within a dear record.
            let cost = self.belief.sum_of(self.term(*last));
            let tilt = cost.variance / cost.mean.max(2.0 * cost.variance.sqrt());
            self.belief.observe(&cost, 0.0, (cost.mean + tilt, cost.variance));
        }
        self.keep_positive();

        // A surprise tells of scatter only as far as the costs were known, and one outlier only so much.
        let weight = (noise / expected).powi(2);
        let surprise = (((seen - forecast.mean()).powi(2) + seen_variance) / expected).min(12.0);
        self.scatter_weight = (self.scatter_weight + weight).min(SCATTER_MEMORY);
        self.scatter =
            (self.scatter * (1.0 + weight * (surprise - 1.0) / self.scatter_weight)).clamp(0.002, 4.0);
    }

    fn keep_positive(&mut self) {
        let terms = self.groups.iter().flatten().copied().chain([OVERHEAD]);
        self.belief.keep_above(terms, 1e-6 * self.first_guess);
    }
}
