//! A share, estimated from a prior belief and what was seen since.

#[derive(Clone, Copy, Default)]
pub(super) struct Share {
    hits: f64,
    total: f64,
}

impl Share {
    /// Returns a belief in `share` that counts as much as `weight` cases.
    pub fn prior(share: f64, weight: f64) -> Self {
        Self { hits: share * weight, total: weight }
    }

    pub fn add(&mut self, hits: f64, total: f64) {
        self.hits += hits;
        self.total += total;
    }

    pub fn with(self, other: Self) -> Self {
        Self { hits: self.hits + other.hits, total: self.total + other.total }
    }

    /// Returns the estimate after these cases.
    pub fn after(mut self, cases: impl Iterator<Item = bool>) -> f64 {
        cases.for_each(|is_hit| self.add(is_hit.into(), 1.0));
        self.get()
    }

    pub fn get(self) -> f64 {
        self.hits / self.total
    }
}
