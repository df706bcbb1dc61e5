//! A joint Gaussian belief about some quantities, updated as in a Kalman filter.

/// The quantities are called terms, and known by their place.
#[derive(Clone)]
pub(super) struct Gaussian {
    pub means: Vec<f64>,
    /// Row by row, with room for `capacity` terms.
    covariance: Vec<f64>,
    capacity: usize,
}

/// A weighted sum of terms.
#[derive(Default)]
pub(super) struct Sum {
    pub mean: f64,
    pub variance: f64,
    /// Its covariance with each term.
    links: Vec<f64>,
}

impl Gaussian {
    pub fn with_capacity(capacity: usize) -> Self {
        Self { means: Vec::with_capacity(capacity), covariance: vec![0.0; capacity * capacity], capacity }
    }

    /// Adds a term that is independent of the others, and returns its place.
    pub fn push(&mut self, mean: f64, variance: f64) -> usize {
        let term = self.means.len();
        self.means.push(mean);
        self.widen(term, variance);
        term
    }

    pub fn variance(&self, term: usize) -> f64 {
        self.covariance[term * self.capacity + term]
    }

    pub fn widen(&mut self, term: usize, variance: f64) {
        self.covariance[term * self.capacity + term] += variance;
    }

    /// Lets the terms move together along `direction`, by an amount of this variance.
    pub fn widen_along(&mut self, direction: &[f64], variance: f64) {
        for (row, along) in self.covariance.chunks_exact_mut(self.capacity).zip(direction) {
            for (cell, across) in row.iter_mut().zip(direction) {
                *cell += variance * along * across;
            }
        }
    }

    /// Keeps `terms` positive, which a Gaussian does not: each stays above `least` and part of its deviation.
    pub fn keep_above(&mut self, terms: impl Iterator<Item = usize> + Clone, least: f64) {
        let deviation = |belief: &Self, term| belief.variance(term).max(0.0).sqrt();
        for term in terms.clone() {
            let floor = deviation(self, term) / 2.0;
            if self.means[term] < floor && floor > least {
                // As an observation, this moves the terms that are tied to it too.
                let sum = self.sum_of(term);
                self.observe(&sum, 0.0, (floor, 0.8 * sum.variance));
            }
        }
        for term in terms {
            self.means[term] = self.means[term].max(deviation(self, term) / 4.0).max(least);
        }
    }

    /// Becomes the Gaussian that is closest to a mixture of itself and this `share` of `other`.
    pub fn blend(&mut self, other: &Self, share: f64) {
        let gaps: Vec<f64> =
            other.means.iter().zip(&self.means).map(|(theirs, ours)| theirs - ours).collect();
        for (ours, theirs) in
            self.means.iter_mut().zip(&other.means).chain(self.covariance.iter_mut().zip(&other.covariance))
        {
            *ours += share * (theirs - *ours);
        }
        self.widen_along(&gaps, share * (1.0 - share));
    }

    /// Returns the sum of one term.
    pub fn sum_of(&self, term: usize) -> Sum {
        let mut sum = Sum { links: vec![0.0; self.means.len()], ..Sum::default() };
        self.add(&mut sum, term, 1.0);
        sum
    }

    pub fn add(&self, sum: &mut Sum, term: usize, weight: f64) {
        sum.mean += weight * self.means[term];
        sum.variance += weight * (2.0 * sum.links[term] + weight * self.variance(term));
        for (link, cell) in sum.links.iter_mut().zip(&self.covariance[term * self.capacity..]) {
            *link += weight * cell;
        }
    }

    /// Takes in that `sum`, plus noise of variance `noise`, turned out to have this mean and variance.
    pub fn observe(&mut self, sum: &Sum, noise: f64, (mean, variance): (f64, f64)) {
        let expected = sum.variance + noise;
        for (term, link) in self.means.iter_mut().zip(&sum.links) {
            *term += link * (mean - sum.mean) / expected;
        }
        self.widen_along(&sum.links, (variance - expected) / (expected * expected));
    }
}
