//! Reads when a limit resets from the words of an error.

use std::sync::LazyLock;
use std::time::Duration;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use regex_lite::{Captures, Regex};
use unstall_events::Time;

/// No wait in the log may be longer.
pub(crate) const MAX_WAIT: Duration = Duration::from_hours(30 * 24);
/// A stated time drops its seconds, so one that has just passed does not mean tomorrow.
const JUST_PASSED: Duration = Duration::from_mins(5);
const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static DELAY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)(?:try again|retry|retrying \S+|resets?) (?:in|after) ((?:[\d.]+ ?[a-z]+,? ?)+)")
});
static DELAY_PART: LazyLock<Regex> = LazyLock::new(|| pattern(r"([\d.]+) ?(ms|mil|[smhd])"));
static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ix) (?:try\ again|resets?)\ (?:at\ |on\ )?
        (?:(?<month>[a-z]{3})[a-z]*\ (?<day>\d\d?)(?:st|nd|rd|th)?,?\ (?:(?<year>\d{4}),?\ )?(?:at\ )?)?
        (?<hour>\d\d?)(?::(?<minute>\d\d))?\ ?(?<half>[ap]m)?
        (?:\ \((?<zone>[\w/+-]+)\))?",
    )
});

/// Returns the delay in words such as "try again in 1m 30s".
pub(crate) fn stated_delay(text: &str) -> Option<Duration> {
    let parts = DELAY.captures(text)?[1].to_lowercase();
    let seconds = DELAY_PART.captures_iter(&parts).filter_map(|part| {
        let unit = match &part[2] {
            "s" => 1.0,
            "m" => 60.0,
            "h" => 3600.0,
            "d" => 86_400.0,
            _ => 0.001,
        };
        Some(part[1].parse::<f64>().ok()? * unit)
    });
    Duration::try_from_secs_f64(seconds.reduce(|a, b| a + b)?).ok()
}

/// Returns the reset time stated in an error printed at `now`.
///
/// A time that names no zone is in `zone`, or else in this machine's.
pub(crate) fn stated_reset(text: &str, now: Time, zone: Option<&TimeZone>) -> Option<Time> {
    if let Some((_, epoch_seconds)) = text.split_once("limit reached|") {
        return epoch_seconds.parse().ok();
    }
    if let Some(delay) = stated_delay(text) {
        return Some(now + delay);
    }
    next_on_the_clock(&CLOCK.captures(&text.replace(['\u{a0}', '\u{202f}'], " "))?, now, zone)
}

fn next_on_the_clock(stated: &Captures, now: Time, zone: Option<&TimeZone>) -> Option<Time> {
    let number = |name| stated.name(name).and_then(|digits| digits.as_str().parse::<i8>().ok());
    let hour = match stated.name("half") {
        Some(half) => number("hour")? % 12 + if half.as_str().starts_with(['p', 'P']) { 12 } else { 0 },
        None => number("minute").and(number("hour"))?,
    };
    let time = jiff::civil::Time::new(hour, number("minute").unwrap_or(0), 0, 0).ok()?;
    let named_zone = stated.name("zone").and_then(|name| TimeZone::get(name.as_str()).ok());
    let zone = named_zone.or_else(|| zone.cloned()).unwrap_or_else(TimeZone::system);
    let earliest = Timestamp::from_microsecond((now - JUST_PASSED).as_micros()).ok()?;
    let today = zone.to_datetime(earliest).date();
    let days = match stated.name("month") {
        None => [Some(today), today.checked_add(1.day()).ok()],
        Some(name) => {
            let month = MONTHS.iter().position(|month| name.as_str().eq_ignore_ascii_case(month))? as i8 + 1;
            let year = stated.name("year").and_then(|year| year.as_str().parse().ok());
            let years = year.map_or([today.year(), today.year() + 1], |year| [year; 2]);
            years.map(|year| Date::new(year, month, number("day")?).ok())
        }
    };
    let mut times = days.into_iter().filter_map(|day| zone.to_timestamp(day?.to_datetime(time)).ok());
    times.find(|time| *time >= earliest).map(|time| Time::from_micros(time.as_microsecond()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resets_are_read_in_the_right_zone() {
        let now = "2026-12-31T20:00:30Z".parse().unwrap();
        let new_york = TimeZone::get("America/New_York").unwrap();
        for (text, expected) in [
            ("or try again at 4:21 PM.", Some("2026-12-31T21:21:00Z")),
            ("or try again at 3:00 PM.", Some("2026-12-31T20:00:00Z")),
            ("try again at Jan 9th, 2027 6:05 AM.", Some("2027-01-09T11:05:00Z")),
            ("5-hour limit · resets 12am (UTC)", Some("2027-01-01T00:00:00Z")),
            ("resets 12:30pm (Asia/Kolkata)", Some("2027-01-01T07:00:00Z")),
            ("weekly limit · resets Jan 2, 6:05am (Europe/Paris)", Some("2027-01-02T05:05:00Z")),
            ("Your limit will reset at 17:00", Some("2026-12-31T22:00:00Z")),
            ("try again in 2 days 3 hours 1 minute.", Some("2027-01-02T23:01:30Z")),
            ("Your quota will reset after 1h2m3s.", Some("2026-12-31T21:02:33Z")),
            ("Please try again in 500ms.", Some("2026-12-31T20:00:30.5Z")),
            ("Claude AI usage limit reached|1798809660", Some("2027-01-01T13:21:00Z")),
            ("connection reset 3 times, try again later", None),
        ] {
            let expected = expected.map(|time| time.parse().unwrap());
            assert_eq!(stated_reset(text, now, Some(&new_york)), expected, "{text}");
        }
    }
}
