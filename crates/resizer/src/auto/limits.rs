//! How long an attempt may take, and when attempts run out.

use super::lessons::Lesson;

/// A log-normal distribution of seconds.
#[derive(Clone, Copy)]
pub(super) struct LogNormal {
    mean: f64,
    /// The standard deviation of its logarithm.
    spread: f64,
}

impl LogNormal {
    pub fn new(mean: f64, variance: f64) -> Self {
        Self { mean, spread: (variance / (mean * mean)).ln_1p().sqrt().max(1e-3) }
    }

    fn score(self, value: f64) -> f64 {
        (value / self.mean).ln() / self.spread + self.spread / 2.0
    }

    /// Returns the part of its `order`th moment that lies above `bound`.
    fn moment_above(self, bound: f64, order: i32) -> f64 {
        let whole = self.mean.powi(order) * if order == 2 { self.spread.powi(2).exp() } else { 1.0 };
        whole * libm::erfc((self.score(bound) - f64::from(order) * self.spread) / 2_f64.sqrt()) / 2.0
    }

    /// Returns how likely it is to be `value`, or with `is_bound` to be more, and its mean and variance if so.
    pub fn given(self, value: f64, is_bound: bool) -> (f64, f64, f64) {
        match [0, 1, 2].map(|order| self.moment_above(value, order)) {
            _ if !is_bound => ((-self.score(value).powi(2) / 2.0).exp() / self.spread, value, 0.0),
            [chance, ..] if chance < 1e-12 => (chance, value, 0.0),
            [chance, mean, square] => (chance, mean / chance, square / chance - (mean / chance).powi(2)),
        }
    }

    /// Returns the chance that it meets one of `limits`, and its mean when it is cut off there.
    pub fn within(self, limits: &[Limit]) -> (f64, f64) {
        limits.iter().fold((0.0, self.mean), |(chance, mean), limit| {
            let [met, above] = [0, 1].map(|order| self.moment_above(limit.work, order));
            (chance + limit.chance * met, mean - limit.chance * (above - met * limit.work))
        })
    }
}

/// The chance that an attempt which could go on for ever would run out after this much work.
pub(super) struct Limit {
    pub work: f64,
    pub chance: f64,
}

/// Returns a Kaplan-Meier estimate of when attempts run out: one moment for a timer, several for a context.
pub(super) fn limits(lessons: &[&Lesson]) -> Vec<Limit> {
    let (mut spans, mut limits, mut alive) = (lessons.to_vec(), Vec::<Limit>::new(), 1.0);
    spans.sort_by(|a, b| a.work.total_cmp(&b.work));
    for (place, lesson) in spans.iter().enumerate().filter(|(_, it)| it.ran_out) {
        let chance = alive * lesson.weight / spans[place..].iter().map(|it| it.weight).sum::<f64>();
        alive -= chance;
        match limits.last_mut() {
            Some(last) if lesson.work < 1.05 * last.work => last.chance += chance,
            _ => limits.push(Limit { work: lesson.work, chance }),
        }
    }
    limits
}
