//! Numbers and durations, for people.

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

pub(crate) fn percent(part: f64, whole: f64) -> String {
    format!("{:.1}%", if whole > 0.0 { part / whole * 100.0 } else { 0.0 })
}

/// Writes seconds as `42 min 15 s` or `3 h 5 min`.
pub(crate) fn clock_time(seconds: f64) -> String {
    match seconds.round() as u64 {
        whole @ ..3600 => format!("{} min {} s", whole / 60, whole % 60),
        whole => format!("{} h {} min", grouped(whole / 3600), whole % 3600 / 60),
    }
}
