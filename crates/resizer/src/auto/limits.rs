//! How long an attempt may take, and when attempts run out.

use std::f64::consts::FRAC_1_SQRT_2;

use super::lessons::Lesson;

/// A log-normal distribution of seconds.
#[derive(Clone, Copy)]
pub(super) struct Time {
    mean: f64,
    /// The standard deviation of its logarithm.
    spread: f64,
}

impl Time {
    pub fn new(mean: f64, variance: f64) -> Self {
        Self { mean, spread: (variance / (mean * mean)).ln_1p().sqrt().max(1e-3) }
    }

    fn score(self, value: f64) -> f64 {
        (value / self.mean).ln() / self.spread + self.spread / 2.0
    }

    /// Returns how likely it is to be `value`, or with `is_bound` to be above that, but for a constant factor.
    pub fn likelihood(self, value: f64, is_bound: bool) -> f64 {
        if is_bound {
            self.moment_above(value, 0)
        } else {
            (-self.score(value).powi(2) / 2.0).exp() / self.spread
        }
    }

    /// Returns the part of its `order`th moment that lies above `bound`.
    fn moment_above(self, bound: f64, order: i32) -> f64 {
        let whole = self.mean.powi(order) * if order == 2 { self.spread.powi(2).exp() } else { 1.0 };
        whole * libm::erfc((self.score(bound) - f64::from(order) * self.spread) * FRAC_1_SQRT_2) / 2.0
    }

    /// Returns the mean and the variance of its values above `bound`.
    pub fn above(self, bound: f64) -> (f64, f64) {
        let [chance, mean, square] = [0, 1, 2].map(|order| self.moment_above(bound, order));
        if chance < 1e-12 { (bound, 0.0) } else { (mean / chance, square / chance - (mean / chance).powi(2)) }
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
pub(super) fn limits(lessons: &[Lesson]) -> Vec<Limit> {
    let mut spans: Vec<(&Lesson, f64)> = lessons.iter().rev().zip(super::weights_by_age()).collect();
    spans.sort_by(|a, b| a.0.work.total_cmp(&b.0.work));
    let (mut limits, mut alive) = (Vec::<Limit>::new(), 1.0);
    for (place, (lesson, weight)) in spans.iter().enumerate().filter(|(_, span)| span.0.ran_out) {
        let chance = alive * weight / spans[place..].iter().map(|span| span.1).sum::<f64>();
        alive -= chance;
        match limits.last_mut() {
            Some(last) if lesson.work < 1.05 * last.work => last.chance += chance,
            _ => limits.push(Limit { work: lesson.work, chance }),
        }
    }
    limits
}
