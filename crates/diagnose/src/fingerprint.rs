//! Names a failure, so that a repeat of it can be told from a new one.

use xxhash_rust::xxh3::xxh3_64;

use crate::Location;
use crate::explain::Explanation;
use crate::stream::Stream;

const TEMPORARY_FOLDERS: [&str; 6] = ["/tmp/", "/var/folders/", "/_temp/", "\\Temp\\", "/Temp/", "/tmp."];
const TIME_UNITS: [&str; 14] = [
    "ns",
    "us",
    "µs",
    "ms",
    "s",
    "sec",
    "secs",
    "second",
    "seconds",
    "milliseconds",
    "m",
    "min",
    "minutes",
    "h",
];
/// The number after one of these changes from run to run.
const RUN_NUMBERS: [&str; 6] = ["pid", "process", "thread", "goroutine", "port", "tid"];
#[rustfmt::skip]
const DATE_WORDS: [&str; 19] = [
    "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun", "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec",
];
/// With no error to go by, this many last lines stand for the failure.
const LAST_LINES: usize = 3;

pub fn fingerprint(exit_code: Option<i32>, explanation: &Explanation, streams: &[Stream]) -> String {
    let mut parts: Vec<String> =
        explanation.error.iter().chain(&explanation.causes).map(|text| steady(text)).collect();
    if parts.is_empty() {
        parts.extend(
            streams
                .iter()
                .flat_map(|stream| stream.lines.iter().rev().take(LAST_LINES))
                .map(|line| steady(&line.text)),
        );
    }
    if let Some(Location { file, line, .. }) = &explanation.location {
        parts.push(format!("{}:{line}", steady(file.rsplit(['/', '\\']).next().unwrap_or(file))));
    }
    // Tests that run side by side finish in any order.
    let mut ids: Vec<_> = explanation.failure_ids.iter().map(|id| steady(id)).collect();
    ids.sort_unstable();
    format!("{:016x}", xxh3_64(format!("{exit_code:?}\n{}\n{}", parts.join("\n"), ids.join("\n")).as_bytes()))
}

pub fn steady_hash(text: &str) -> u64 {
    xxh3_64(steady(text).as_bytes())
}

/// Returns the words of `text` that would be the same in another run.
fn steady(text: &str) -> String {
    let words: Vec<&str> = text
        .split(|c: char| c.is_whitespace() || "'\"`,;()[]<>{}=@".contains(c))
        .map(|word| word.trim_end_matches(['.', ':']))
        .filter(|word| !word.is_empty())
        .collect();
    let is_steady = |&(index, word): &(usize, &&str)| {
        let previous = index.checked_sub(1).map_or("", |index| words[index]);
        let next = words.get(index + 1).copied().unwrap_or_default();
        let is_number = word.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
        let is_passing_number = TIME_UNITS.contains(&next)
            || matches!(next, "panicked" | "Segmentation" | "Aborted" | "Killed")
            || RUN_NUMBERS.iter().any(|name| previous.eq_ignore_ascii_case(name))
            || [previous, next].iter().any(|word| DATE_WORDS.contains(word))
            || word.len() == 4 && is_time(previous);
        !(is_number && is_passing_number
            || is_time(word)
            || is_address(word)
            || is_temporary(word)
            || DATE_WORDS.contains(word))
    };
    words.iter().enumerate().filter(is_steady).map(|(_, word)| *word).collect::<Vec<_>>().join(" ")
}

/// Knows dates, times of day, durations and Unix times.
fn is_time(word: &str) -> bool {
    if !word.starts_with(|c: char| c.is_ascii_digit()) {
        return false;
    }
    let mut marks =
        word.split(|c: char| c.is_ascii_digit() || c == '.').filter(|mark| !mark.is_empty()).peekable();
    let is_unix_time =
        word.starts_with('1') && matches!(word.split('.').next().map(str::len), Some(10 | 13 | 16 | 19));
    match marks.peek() {
        None => is_unix_time,
        Some(_) => {
            marks.all(|mark| TIME_UNITS.contains(&mark) || matches!(mark, ":" | "-" | "/" | "T" | "Z" | "+"))
        }
    }
}

/// Knows addresses in memory and on a network, and generated IDs.
fn is_address(word: &str) -> bool {
    let is_hex_id = |part: &str| {
        let has_both =
            part.contains(|c: char| c.is_ascii_digit()) && part.contains(|c: char| c.is_ascii_alphabetic());
        part.len() >= 7 && has_both && part.bytes().all(|byte| byte.is_ascii_hexdigit())
    };
    let is_pointer = |part: &str| part.starts_with("0x") && part.len() > 6;
    let is_ip = |part: &str| part.parse::<std::net::Ipv4Addr>().is_ok();
    word.contains("localhost:")
        || word.len() == 36 && word.matches('-').count() == 4
        || word
            .split([':', '/', '-', '_', '+'])
            .any(|part| is_hex_id(part) || is_pointer(part) || is_ip(part))
}

fn is_temporary(word: &str) -> bool {
    let is_generated =
        |name: &str| name.trim_start_matches('.').strip_prefix("tmp").is_some_and(|rest| rest.len() >= 6);
    TEMPORARY_FOLDERS.iter().any(|folder| word.contains(folder)) || word.split(['/', '\\']).any(is_generated)
}
