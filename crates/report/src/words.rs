//! Numbers, times and outcomes, for people.

use std::borrow::Cow;
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use unstall_events::Time;

/// Writes `2535` as `2,535`.
pub(crate) fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// Writes `2535.04` as `2,535.0`.
pub(crate) fn tenths(number: f64) -> String {
    let tenths = (number * 10.0).round() as u64;
    format!("{}.{}", grouped(tenths / 10), tenths % 10)
}

/// Writes `1 attempt` or `2 attempts`.
pub(crate) fn counted(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number as u64), if number == 1 { "" } else { "s" })
}

/// Rounds away the noise of adding fractions up.
pub(crate) fn millionths(number: f64) -> f64 {
    (number * 1e6).round() / 1e6
}

/// Returns a part of a whole, from 0 to 1.
pub(crate) fn share(part: Duration, whole: Duration) -> f64 {
    if whole.is_zero() { 0.0 } else { millionths(part.div_duration_f64(whole)) }
}

pub(crate) fn percent(part: f64, whole: f64) -> String {
    format!("{:.1}%", if whole > 0.0 { part / whole * 100.0 } else { 0.0 })
}

/// Writes seconds as `7.5 s`, `42 min 15 s` or `3 h 5 min`.
pub(crate) fn clock_time(seconds: f64) -> String {
    match seconds.round() as u64 {
        ..120 => format!("{} s", tenths(seconds)),
        whole @ ..3600 => format!("{} min {} s", whole / 60, whole % 60),
        whole => format!("{} h {} min", grouped(whole / 3600), whole % 3600 / 60),
    }
}

/// Writes `$14.20`, `$0.0031` or `about $0.50`.
pub(crate) fn dollars(usd: f64, is_estimate: bool) -> String {
    let digits = if usd > 0.0 && usd < 0.01 { 4 } else { 2 };
    format!("{}${usd:.digits$}", if is_estimate { "about " } else { "" })
}

/// Returns `time` to the second as a clock in `zone` shows it, and the zone's short name.
pub(crate) fn local_time(time: Time, zone: &TimeZone) -> (String, String) {
    // A `Timestamp` ends a day before a `Time` does.
    let Ok(instant) = Timestamp::from_microsecond(time.as_micros()) else {
        return (time.to_the_second(), "UTC".into());
    };
    let local = instant.to_zoned_datetime(zone.clone());
    (local.strftime("%F %T").to_string(), local.strftime("%Z").to_string())
}

/// Returns the words for an outcome's name in a report's JSON.
pub(crate) fn outcome(name: &str) -> &str {
    match name {
        "budgetExceeded" => "out of budget",
        "idle" => "went silent",
        "providerError" => "stopped by the provider",
        "environmentError" => "stopped by the environment",
        "open" => "still open",
        "unstated" => "ended with no outcome",
        other => other,
    }
}

/// Returns at most the first `bytes` of `text`, and shows where it was cut.
pub(crate) fn shortened(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        text.into()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(bytes)]).into()
    }
}

/// Writes `a, b and c`.
pub(crate) fn listed(items: &[String]) -> String {
    match items {
        [others @ .., last] if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}
