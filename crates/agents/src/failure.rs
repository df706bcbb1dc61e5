//! Decides whose fault an agent's error is. Only the agent's own error lines come here.

use unstall_diagnose::mask_credentials;
use unstall_events::Outcome;

/// An error can quote a whole response body.
const MAX_TEXT_BYTES: usize = 600;

/// The batch was too large for the model, or for a cap that the caller set.
const OVER_BUDGET: &[&str] = &[
    "context window",
    "context length",
    "context limit",
    "contextoverflow",
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "request too large",
    "the input token count",
    "output token maximum",
    "outputlength",
    "max turns",
    "session turns",
    "max budget",
];

/// No wait will help: a person has to log in, pay or mend a setting.
const ENVIRONMENT: &[&str] = &[
    "unauthorized",
    "unauthenticated",
    "authenticat",
    "providerauth",
    "set an auth method",
    "invalid api key",
    "incorrect api key",
    "api key not valid",
    "api key expired",
    "api key is missing",
    "/login",
    "not logged in",
    "log in again",
    "sign in again",
    "refresh token",
    "token has expired",
    "token revoked",
    "credit balance",
    "no credits",
    "insufficient credit",
    "insufficient balance",
    "billing error",
    "payment required",
    "quota exceeded. check your plan",
    "upgrade to plus",
    "organization has been disabled",
    "missing environment variable",
    "model not found",
    "modelnotfound",
    "trusted directory",
];

/// A person has to pay or to raise a cap, unless the agent also says when a limit resets.
const UNPAID: &[&str] = &[
    "spend cap",
    "spending cap",
    "spend limit",
    "spending limit",
    "api usage limits",
    "out of credits",
    "out of usage",
    "out of extra usage",
    "credit limit",
    "credits are depleted",
    "limit: 0,",
    "limit: 0\n",
];

/// Limits that pass with time. Their messages also advertise logins, credits and upgrades.
const LIMIT: &[&str] = &["usage limit", "hit your", "limit reached", "daily quota", "rate limit"];

const PROVIDER: &[&str] = &[
    "quota",
    "too many requests",
    "limiting requests",
    "resource exhausted",
    "overloaded",
    "capacity",
    "high demand",
    "server error",
    "unavailable",
    "bad gateway",
    "connect",
    "network",
    "fetch failed",
    "socket",
    "timed out",
    "timeout",
    "stream error",
    "retry limit",
];

/// An agent's own error.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Failure {
    pub outcome: Outcome,
    /// It is about a limit on usage or spending, so the time at which a limit resets applies to it.
    pub is_limit: bool,
    /// Its message, bounded. [`Failure::masked`] makes it fit to keep.
    pub text: String,
}

impl Failure {
    /// Classifies an error by its message, the agent's `code` for it and its HTTP status.
    pub fn new(text: &str, code: &str, status: Option<u64>) -> Self {
        let text = if text.trim().is_empty() { code } else { text.trim() };
        let mut kept = &text[..text.floor_char_boundary(MAX_TEXT_BYTES)];
        if kept.len() < text.len() {
            // Half a credential would no longer look like one.
            kept = kept.rsplit_once(' ').map_or("", |(whole_words, _)| whole_words);
        }
        let words = format!("{kept} {code}").to_lowercase().replace('_', " ");
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
        let status = status.or_else(|| stated_status(&words));
        let outcome = match status {
            Some(401 | 402) => Outcome::EnvironmentError,
            // OpenAI sends this with a 429, and words that Gemini uses for a limit that passes.
            _ if says(&["insufficient quota"]) => Outcome::EnvironmentError,
            Some(413) => Outcome::BudgetExceeded,
            _ if says(UNPAID) && !says(&["resets ", "try again at"]) => Outcome::EnvironmentError,
            _ if says(UNPAID) || says(LIMIT) => Outcome::ProviderError,
            _ if says(OVER_BUDGET) => Outcome::BudgetExceeded,
            _ if says(ENVIRONMENT) => Outcome::EnvironmentError,
            Some(403 | 404) => Outcome::EnvironmentError,
            Some(408 | 409 | 429 | 500..=599) => Outcome::ProviderError,
            None if says(PROVIDER) => Outcome::ProviderError,
            _ => Outcome::Failed,
        };
        Self { outcome, is_limit: status == Some(429) || says(UNPAID) || says(LIMIT), text: kept.into() }
    }

    pub fn of_text(text: &str) -> Self {
        Self::new(text, "", None)
    }

    pub fn interrupted() -> Self {
        Self { outcome: Outcome::Interrupted, is_limit: false, text: String::new() }
    }

    /// Returns the message without credentials, if there is one.
    pub fn masked(&self) -> Option<String> {
        (!self.text.is_empty()).then(|| mask_credentials(&self.text).into_owned())
    }
}

/// Finds an HTTP status in a lowercase message.
fn stated_status(words: &str) -> Option<u64> {
    ["status ", "status: ", "api error: ", "\"code\":", "\"code\": "].iter().find_map(|lead| {
        let digits = words.split_once(lead)?.1.split(|c: char| !c.is_ascii_digit()).next()?;
        digits.parse().ok().filter(|status| (400..600).contains(status))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_are_told_apart() {
        use Outcome::{BudgetExceeded, EnvironmentError, Failed, ProviderError};
        for (text, outcome) in [
            ("You’ve hit your usage limit. Upgrade to Plus to continue", ProviderError),
            ("You've hit your session limit · /login to switch accounts", ProviderError),
            ("Server is temporarily limiting requests", ProviderError),
            ("You exceeded your current quota, please check your plan and billing details.", ProviderError),
            ("unexpected status 502 Whatever", ProviderError),
            ("API Error: The socket connection was closed unexpectedly.", ProviderError),
            ("API Error: 401 The socket connection was closed unexpectedly.", EnvironmentError),
            ("Credit balance is too low", EnvironmentError),
            ("Quota exceeded. Check your plan and billing details.", EnvironmentError),
            ("Your workspace is out of credits. Add credits to continue.", EnvironmentError),
            ("You have reached your specified API usage limits.", EnvironmentError),
            ("You're out of extra usage · resets 3pm (UTC)", ProviderError),
            (
                "Quota exceeded for metric: free_tier_input_token_count, limit: 0, model: pro",
                EnvironmentError,
            ),
            ("Quota exceeded for metric: free_tier_input_token_count, limit: 250000", ProviderError),
            ("Prompt is too long", BudgetExceeded),
            ("The input token count (1100429) exceeds the maximum", BudgetExceeded),
            ("API Error: 400 tool use concurrency timeout", Failed),
            ("something else, at line 401", Failed),
        ] {
            assert_eq!(Failure::of_text(text).outcome, outcome, "{text}");
        }
    }
}
