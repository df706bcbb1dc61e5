//! Adds up tokens and cost, which each agent counts in its own way.

use std::collections::VecDeque;

use compact_str::CompactString;
use unstall_events::{Price, Tokens, Totals};

/// Subagents' responses come between the lines of one response, but never this many.
const RECENT_RESPONSES: usize = 16;
/// What a cached token and an output token cost beside a fresh input token, roughly, with most models.
const CACHED_WEIGHT: f64 = 0.1;
const OUTPUT_WEIGHT: f64 = 5.0;

#[derive(Debug)]
pub(crate) enum Spend {
    /// One response. A repeat of its `id` is a correction.
    Response {
        id: CompactString,
        tokens: Tokens,
        cost_usd: Option<f64>,
    },
    /// A guess at output tokens that a response's own count leaves out.
    UncountedOutput(u64),
    /// All since the last result, in place of what its responses said.
    Result {
        tokens: Tokens,
        cost_usd: Option<f64>,
    },
    /// The whole conversation, earlier turns included. A count that is not stated is 0.
    ConversationTokens(Tokens),
    ConversationCost(f64),
}

/// What one turn has used.
#[derive(Debug, Default)]
pub(crate) struct Spending {
    /// The conversation's totals when the turn began.
    before: Totals,
    totals: Totals,
    results: Totals,
    /// What has streamed since the last result: a sum, and the responses that may still be corrected.
    settled: Totals,
    recent: VecDeque<(CompactString, Totals)>,
}

impl Spending {
    pub fn after(before: Totals) -> Self {
        Self { before, ..Self::default() }
    }

    pub fn add(&mut self, spend: Spend) {
        match spend {
            Spend::Response { id, tokens, cost_usd } => {
                let used = Totals { cost_usd, tokens: Some(tokens) };
                match self.recent.iter_mut().rfind(|(recent, _)| *recent == id && !id.is_empty()) {
                    Some((_, earlier)) => *earlier = used,
                    None => self.recent.push_back((id, used)),
                }
                if self.recent.len() > RECENT_RESPONSES
                    && let Some((_, oldest)) = self.recent.pop_front()
                {
                    self.settled = sum(self.settled, oldest);
                }
            }
            Spend::UncountedOutput(output) => {
                let tokens = Some(Tokens { output, ..Tokens::default() });
                self.settled = sum(self.settled, Totals { cost_usd: None, tokens });
            }
            Spend::Result { tokens, cost_usd } => {
                self.results = sum(self.results, Totals { cost_usd, tokens: Some(tokens) });
                self.settled = Totals::default();
                self.recent.clear();
            }
            Spend::ConversationTokens(tokens) => self.totals.tokens = Some(self.filled_in(tokens)),
            Spend::ConversationCost(cost) => self.totals.cost_usd = Some(cost),
        }
    }

    /// Takes a count that is not stated to be unchanged. Else the totals would seem to have started again.
    fn filled_in(&self, totals: Tokens) -> Tokens {
        let before = self.before.tokens.unwrap_or_default();
        let or = |count, before| if count == 0 { before } else { count };
        let filled = Tokens {
            input: or(totals.input, before.input),
            cached: or(totals.cached, before.cached),
            output: or(totals.output, before.output),
        };
        if filled.since(before).is_some() { filled } else { totals }
    }

    fn streamed(&self) -> Totals {
        self.recent.iter().map(|(_, used)| *used).fold(self.settled, sum)
    }

    pub fn tokens(&self) -> Option<Tokens> {
        let Some(total) = self.totals.tokens else { return sum(self.results, self.streamed()).tokens };
        Some(self.before.tokens.and_then(|before| total.since(before)).unwrap_or(total))
    }

    /// Returns the reported cost, and with a `price` also that of the tokens since.
    pub fn cost_usd(&self, price: Option<&Price>) -> Option<f64> {
        let own = sum(self.results, self.streamed()).cost_usd;
        let reported = match (self.totals.cost_usd, self.before.cost_usd) {
            (None, _) => own,
            // The total also holds what a killed turn spent beyond its estimate, if that turn could save it.
            (Some(total), Some(before)) if total >= before => Some((total - before).max(own.unwrap_or(0.0))),
            // A total that fell has started again, or the estimate in `before` was too high.
            (Some(total), Some(_)) => own.or(Some(total)),
            (total, None) => total,
        };
        let cost = add(reported, self.estimate_usd(price))?;
        // Adding zero turns the -0 of an empty sum into 0.
        Some((cost * 1e9).round() / 1e9 + 0.0).filter(|cost| cost.is_finite())
    }

    /// Returns what the tokens with no reported cost come to, if there are any.
    pub fn estimate_usd(&self, price: Option<&Price>) -> Option<f64> {
        let (price, streamed) = (price?, self.streamed());
        let unpriced = streamed.tokens.filter(|_| streamed.cost_usd.is_none())?;
        Some(price.cost_usd * weight(unpriced) / weight(price.tokens)).filter(|cost| cost.is_normal())
    }

    /// Returns the conversation's totals, for its next turn, which then does not count an estimate again.
    pub fn totals(&self, price: Option<&Price>) -> Totals {
        Totals {
            cost_usd: add(self.totals.cost_usd.or(self.before.cost_usd), self.estimate_usd(price)),
            tokens: self.totals.tokens.or(self.before.tokens),
        }
    }
}

/// Returns how many fresh input tokens would cost as much.
fn weight(tokens: Tokens) -> f64 {
    let fresh = tokens.input.saturating_sub(tokens.cached);
    fresh as f64 + tokens.cached as f64 * CACHED_WEIGHT + tokens.output as f64 * OUTPUT_WEIGHT
}

fn sum(a: Totals, b: Totals) -> Totals {
    Totals { cost_usd: add(a.cost_usd, b.cost_usd), tokens: add(a.tokens, b.tokens) }
}

fn add<T: std::ops::Add<Output = T>>(a: Option<T>, b: Option<T>) -> Option<T> {
    a.into_iter().chain(b).reduce(T::add)
}
