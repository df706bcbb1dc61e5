//! The backoff and the caps, which `run`, `plan` and `resume` share.

use serde::Deserialize;

use super::values::{Dollars, LongSpan, Span};
use crate::Limits;

const CAPS: &str = "Caps, which count across restarts until the queue is finished";

#[derive(clap::Args, Default, Deserialize)]
pub struct LimitArgs {
    /// The first wait after a provider error with no reset time; it doubles up to 15m [default: 60s]
    #[arg(long, value_name = "TIME", help_heading = "Timing")]
    backoff: Option<Span>,

    /// Stop at this cost in US dollars
    #[arg(long, value_name = "USD", help_heading = CAPS)]
    max_cost: Option<Dollars>,
    /// Stop after this many tokens, input and output together
    #[arg(long, value_name = "N", help_heading = CAPS)]
    max_tokens: Option<u64>,
    /// Stop after this much time in attempts and waits
    #[arg(long, value_name = "TIME", help_heading = CAPS)]
    max_duration: Option<LongSpan>,
    /// Stop after this many attempts
    #[arg(long, value_name = "N", help_heading = CAPS)]
    max_attempts: Option<u64>,
    /// Stop rather than wait for the provider longer than this in all
    #[arg(long, value_name = "TIME", help_heading = CAPS)]
    max_wait: Option<LongSpan>,
}

impl LimitArgs {
    pub fn limits(&self) -> Limits {
        Limits {
            backoff: self.backoff.as_ref().map_or(Limits::default().backoff, |span| span.0),
            max_cost_usd: self.max_cost.as_ref().map(|dollars| dollars.0),
            max_tokens: self.max_tokens,
            max_duration: self.max_duration.as_ref().map(|span| span.0),
            max_attempts: self.max_attempts,
            max_wait: self.max_wait.as_ref().map(|span| span.0),
        }
    }
}
