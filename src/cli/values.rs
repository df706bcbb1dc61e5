//! Values that read the same on the command line and in `unstall.toml`.

use std::str::FromStr;
use std::time::Duration;

use jiff::SpanRelativeTo;
use serde::Deserialize;

/// A bare number is seconds, but nobody means a cap on a night to be this short.
const LEAST_BARE_CAP: Duration = Duration::from_mins(10);

/// Declares a setting that the file gives in the same words as the command line.
macro_rules! setting {
    ($(#[$doc:meta])* $name:ident($inner:ty), $parse:expr) => {
        $(#[$doc])*
        #[derive(Clone, Deserialize)]
        #[serde(try_from = "toml::Value")]
        pub struct $name(pub $inner);

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                $parse(text).map(Self)
            }
        }

        impl TryFrom<toml::Value> for $name {
            type Error = String;

            fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
                match value {
                    toml::Value::String(text) => text.parse(),
                    toml::Value::Array(_) | toml::Value::Table(_) => {
                        Err("write one value, not a list; `&&` joins commands".into())
                    }
                    other => other.to_string().parse(),
                }
            }
        }
    };
}

setting!(
    /// A length of time.
    Span(Duration),
    span
);
setting!(
    /// A length of time that is usually hours.
    LongSpan(Duration),
    long_span
);
setting!(
    /// An amount of money.
    Dollars(f64),
    dollars
);
setting!(
    /// A shell command.
    Script(String),
    script
);

fn span(text: &str) -> Result<Duration, String> {
    let written = || {
        let span: jiff::Span = text.trim().to_lowercase().parse().ok()?;
        span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
    };
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let span =
        seconds.or_else(written).filter(|span| !span.is_zero() && *span <= Duration::from_hours(30 * 24));
    span.ok_or("write a time such as 90s, 10m or 1h30m, above zero and up to 30 days".into())
}

fn long_span(text: &str) -> Result<Duration, String> {
    match span(text)? {
        span if span < LEAST_BARE_CAP && text.parse::<f64>().is_ok() => {
            Err(format!("{text}h or {text}m? Give the unit: h, m or s"))
        }
        span => Ok(span),
    }
}

fn dollars(text: &str) -> Result<f64, String> {
    let amount = text.trim_start_matches('$').parse().ok();
    amount.filter(|usd| (0.0..f64::INFINITY).contains(usd)).ok_or("write an amount such as 12.50".into())
}

/// An empty command always succeeds, and is what an unset shell variable leaves.
fn script(text: &str) -> Result<String, String> {
    if text.trim().is_empty() { Err("the command is empty".into()) } else { Ok(text.into()) }
}
