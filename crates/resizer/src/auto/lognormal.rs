//! The distribution of a duration: positive, with a long tail.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

#[derive(Clone, Copy)]
pub(super) struct LogNormal {
    mean: f64,
    /// The standard deviation of its logarithm.
    pub spread: f64,
}

impl LogNormal {
    pub fn new(mean: f64, variance: f64) -> Self {
        Self { mean, spread: (variance / (mean * mean)).ln_1p().sqrt().max(1e-3) }
    }

    fn score(self, value: f64) -> f64 {
        (value / self.mean).ln() / self.spread + self.spread / 2.0
    }

    /// Returns the density of its logarithm at `value`.
    pub fn density(self, value: f64) -> f64 {
        (-self.score(value).powi(2) / 2.0).exp() / (self.spread * TAU.sqrt())
    }

    pub fn chance_above(self, bound: f64) -> f64 {
        normal_tail(self.score(bound))
    }

    /// Returns its mean, with every value above `bound` cut to that.
    pub fn mean_up_to(self, bound: f64) -> f64 {
        let score = self.score(bound);
        self.mean * normal_tail(self.spread - score) + bound * normal_tail(score)
    }

    /// Returns the mean and the variance of its values above `bound`.
    pub fn moments_above(self, bound: f64) -> (f64, f64) {
        let score = self.score(bound);
        let chance = normal_tail(score);
        if chance < 1e-12 {
            return (bound, 0.0);
        }
        let mean = self.mean * normal_tail(score - self.spread) / chance;
        let square =
            self.mean.powi(2) * self.spread.powi(2).exp() * normal_tail(score - 2.0 * self.spread) / chance;
        (mean, (square - mean * mean).max(0.0))
    }
}

fn normal_tail(score: f64) -> f64 {
    libm::erfc(score * FRAC_1_SQRT_2) / 2.0
}
