//! The settings that decisions are made under, and the text that records them.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Serialize, Serializer};

/// Changes whenever the same log and settings could give another decision.
const RULES_VERSION: u32 = 1;
const MAX_STALL_SECONDS: f64 = 1e9;

/// The settings of the resizer. Its text also names the release and the rules' version.
///
/// ```
/// # use unstall_resizer::Policy;
/// let patient = Policy::default().with_stall_seconds(600.0)?;
/// assert_eq!(patient.to_string().parse(), Ok(patient));
/// # Ok::<(), unstall_resizer::PolicyError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Policy {
    stall_work: Duration,
    stall_attempts: u32,
    shrink_factor: f64,
}

/// A setting out of its range, or a `policy` text that this release cannot follow.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum PolicyError {
    #[error("stall_seconds must be between 0.001 and {MAX_STALL_SECONDS}")]
    StallSeconds,
    #[error("stall_attempts must be at least 1")]
    StallAttempts,
    #[error("shrink_factor must be at least 2")]
    ShrinkFactor,
    #[error("the policy is not one of rules version {RULES_VERSION}")]
    Unreadable,
}

impl Default for Policy {
    fn default() -> Self {
        Self { stall_work: Duration::from_mins(5), stall_attempts: 5, shrink_factor: 3.0 }
    }
}

impl Policy {
    /// Sets how much fruitless work stalls a candidate. The default is 300.
    pub fn with_stall_seconds(self, seconds: f64) -> Result<Self, PolicyError> {
        if !(0.001..=MAX_STALL_SECONDS).contains(&seconds) {
            return Err(PolicyError::StallSeconds);
        }
        Ok(Self { stall_work: Duration::from_micros((seconds * 1e6).round() as u64), ..self })
    }

    /// Sets how many empty-handed attempts stall a candidate. The default is 5.
    pub fn with_stall_attempts(self, stall_attempts: u32) -> Result<Self, PolicyError> {
        if stall_attempts == 0 {
            Err(PolicyError::StallAttempts)
        } else {
            Ok(Self { stall_attempts, ..self })
        }
    }

    /// Sets what a stalled batch's size is divided by. The default is 3.
    pub fn with_shrink_factor(self, shrink_factor: f64) -> Result<Self, PolicyError> {
        if (2.0..f64::INFINITY).contains(&shrink_factor) {
            Ok(Self { shrink_factor, ..self })
        } else {
            Err(PolicyError::ShrinkFactor)
        }
    }

    /// Returns how much fruitless work stalls a candidate.
    pub fn stall_work(&self) -> Duration {
        self.stall_work
    }

    /// Returns how many empty-handed attempts stall a candidate.
    pub fn stall_attempts(&self) -> u32 {
        self.stall_attempts
    }

    /// Returns the size that a stalled batch of `size` is cut to.
    pub(crate) fn cut(&self, size: usize) -> usize {
        ((size as f64 / self.shrink_factor).round() as usize).max(1)
    }
}

impl fmt::Display for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "unstall/{} rules={RULES_VERSION} stall_seconds={} stall_attempts={} shrink_factor={}",
            env!("CARGO_PKG_VERSION"),
            self.stall_work.as_micros() as f64 / 1e6,
            self.stall_attempts,
            self.shrink_factor,
        )
    }
}

impl FromStr for Policy {
    type Err = PolicyError;

    fn from_str(text: &str) -> Result<Self, PolicyError> {
        fn setting<T: FromStr>(word: Option<&str>, name: &str) -> Result<T, PolicyError> {
            word.and_then(|word| word.strip_prefix(name)?.parse().ok()).ok_or(PolicyError::Unreadable)
        }
        let mut words = text.split(' ').skip(1);
        if setting::<u32>(words.next(), "rules=")? != RULES_VERSION {
            return Err(PolicyError::Unreadable);
        }
        Self::default()
            .with_stall_seconds(setting(words.next(), "stall_seconds=")?)?
            .with_stall_attempts(setting(words.next(), "stall_attempts=")?)?
            .with_shrink_factor(setting(words.next(), "shrink_factor=")?)
    }
}

impl Serialize for Policy {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
