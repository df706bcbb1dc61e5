//! How many bytes a diagnosis may take.

/// The most bytes that a diagnosis may take, as text or as JSON, with a final newline.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Budget(usize);

/// A budget too small for the fields that every diagnosis has.
#[derive(Debug, thiserror::Error)]
#[error("a budget of {0} bytes is below the least, {min}", min = Budget::MIN.0)]
pub struct BudgetTooSmall(usize);

impl Budget {
    /// The least budget.
    pub const MIN: Self = Self(256);
    /// Enough for an error and its context, and small beside a prompt.
    pub const DEFAULT: Self = Self(4096);

    /// Returns a budget of `bytes`, unless that is below [`Budget::MIN`].
    pub fn new(bytes: usize) -> Result<Self, BudgetTooSmall> {
        if bytes < Self::MIN.0 { Err(BudgetTooSmall(bytes)) } else { Ok(Self(bytes)) }
    }

    /// Returns the budget in bytes.
    pub const fn bytes(self) -> usize {
        self.0
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self::DEFAULT
    }
}
