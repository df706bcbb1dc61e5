//! Adds up tokens and cost, which each agent counts in its own way.

use compact_str::CompactString;

use crate::{Tokens, Totals};

#[derive(Debug)]
pub(crate) enum Spend {
    /// One response. A repeat of its `id` is a correction.
    Response {
        id: CompactString,
        tokens: Tokens,
        cost_usd: Option<f64>,
    },
    /// The whole turn.
    Turn(Tokens),
    /// The whole conversation, earlier turns included.
    ConversationTokens(Tokens),
    ConversationCost(f64),
}

/// What one turn has used.
#[derive(Debug, Default)]
pub(crate) struct Spending {
    /// The conversation's totals when the turn began.
    before: Totals,
    totals: Totals,
    settled: Totals,
    last_response: (CompactString, Totals),
}

impl Spending {
    pub fn after(before: Totals) -> Self {
        Self { before, ..Self::default() }
    }

    pub fn add(&mut self, spend: Spend) {
        match spend {
            Spend::Response { id, tokens, cost_usd } => {
                if id.is_empty() || id != self.last_response.0 {
                    self.settled = self.responses();
                }
                self.last_response = (id, Totals { cost_usd, tokens: Some(tokens) });
            }
            Spend::Turn(tokens) => {
                self.settled.tokens = Some(tokens);
                self.last_response.1.tokens = None;
            }
            Spend::ConversationTokens(tokens) => self.totals.tokens = Some(tokens),
            Spend::ConversationCost(cost) => self.totals.cost_usd = Some(cost),
        }
    }

    fn responses(&self) -> Totals {
        let last = self.last_response.1;
        Totals {
            cost_usd: self.settled.cost_usd.into_iter().chain(last.cost_usd).reduce(|a, b| a + b),
            tokens: self.settled.tokens.into_iter().chain(last.tokens).reduce(|a, b| a + b),
        }
    }

    pub fn tokens(&self) -> Option<Tokens> {
        let Some(total) = self.totals.tokens else { return self.responses().tokens };
        Some(self.before.tokens.and_then(|before| total.since(before)).unwrap_or(total))
    }

    pub fn cost_usd(&self) -> Option<f64> {
        let cost = match (self.totals.cost_usd, self.before.cost_usd) {
            (Some(total), Some(before)) if total >= before => total - before,
            // A total that fell has started again.
            (Some(total), _) => total,
            (None, _) => self.responses().cost_usd?,
        };
        Some((cost * 1e9).round() / 1e9).filter(|cost| cost.is_finite())
    }

    /// Returns the conversation's totals, for its next turn.
    pub fn totals(&self) -> Totals {
        Totals {
            cost_usd: self.totals.cost_usd.or(self.before.cost_usd),
            tokens: self.totals.tokens.or(self.before.tokens),
        }
    }
}
