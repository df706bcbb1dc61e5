//! Keeps the words of a line that would be the same in another run.

use crate::formats::name;
use crate::text::byte_set;

const TEMPORARY_FOLDERS: [&str; 6] = ["/tmp/", "/var/folders/", "/_temp/", "\\Temp\\", "/Temp/", "/tmp."];
#[rustfmt::skip]
const TIME_UNITS: [&str; 14] =
    ["ns", "us", "µs", "ms", "s", "sec", "secs", "second", "seconds", "milliseconds", "m", "min", "minutes", "h"];
/// The number after one of these changes from run to run.
#[rustfmt::skip]
const RUN_NUMBERS: [&str; 26] = [
    "pid", "process", "thread", "goroutine", "port", "tid", "seed", "shuffle", "worker", "gw", "pool", "node", "attempt", "ok", "time",
    "timestamp", "elapsed", "duration", "took", "latency", "uptime", "ms", "millis", "ns", "ts", "reference",
];
/// So does the number before one of these.
const AFTER_RUN_NUMBERS: [&str; 6] = ["panicked", "has", "Segmentation", "Aborted", "Killed", "Bus"];
#[rustfmt::skip]
const DATE_WORDS: [&str; 19] = [
    "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun", "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec",
];
static ENDS_WORD: [bool; 256] = byte_set(b" \t'\"`,;()[]<>{}=@");
const LEVELS: [&str; 6] = ["INFO", "WARN", "WARNING", "ERROR", "CRITICAL", "FATAL"];

/// Returns `text` without its times, addresses, seeds, temporary folders and place in a list.
pub fn steady(text: &str) -> String {
    // A list numbers its items, and Valgrind puts its process ID before each line.
    let text = text.trim_start().trim_start_matches("==");
    let after_number = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let text = [") ", ". ", "=="].iter().find_map(|mark| after_number.strip_prefix(mark)).unwrap_or(text);
    // A runner cuts a long line short, at any place in a value.
    let text = text.strip_suffix("...").and_then(|cut| cut.rsplit_once(' ')).map_or(text, |(kept, _)| kept);
    // The colon of compact JSON is not that of a port.
    let spaced = text.contains('"').then(|| text.replace("\":", " "));
    let text = spaced.as_deref().unwrap_or(text);
    let words: Vec<&str> = text
        .split(|c: char| c.is_ascii() && ENDS_WORD[c as usize])
        .map(|word| word.trim_end_matches(['.', ':']).trim_matches('_'))
        .filter(|word| !word.is_empty())
        .collect();
    // A logger puts the numbers of its process and thread before the level.
    let level = words.iter().take(8).position(|word| LEVELS.contains(word)).unwrap_or(0);
    let mut steady = String::with_capacity(text.len());
    for (index, &word) in words.iter().enumerate() {
        let previous = index.checked_sub(1).map_or("", |index| words[index]);
        let next = words.get(index + 1).copied().unwrap_or_default();
        let word = if word.contains(['/', '\\']) { without_folders(word) } else { word };
        let is_passing = match word.contains(|c: char| c.is_ascii_digit()) {
            true => {
                is_passing_number(previous, word, next)
                    || is_time(word)
                    || is_address(word)
                    || names_run(word)
                    || name::is_id_of_run(previous) && !previous.starts_with("rule")
                    || index < level && word.len() > 2 && word.parse::<u64>().is_ok()
            }
            false => DATE_WORDS.contains(&word) || TIME_UNITS.contains(&word) || follows_seed(previous, word),
        };
        if !is_passing && !word.is_empty() {
            steady += word;
            steady.push(' ');
        }
    }
    steady
}

fn is_passing_number(previous: &str, word: &str, next: &str) -> bool {
    let is_number = word.bytes().all(|byte| byte.is_ascii_digit() || b".-".contains(&byte));
    let is_port =
        word.strip_prefix(':').is_some_and(|port| port.trim_start_matches(':').parse::<u16>().is_ok());
    // Go prints a time with the reading of its steady clock.
    let is_clock = previous == "m" && word.starts_with('+');
    is_port
        || is_clock
        || follows_seed(previous, word)
        || word.ends_with('%')
        || is_number
            && (TIME_UNITS.contains(&next)
                || AFTER_RUN_NUMBERS.contains(&next) && word.len() > 1 && (next != "has" || word.len() > 3)
                || ends_in_run_number(previous)
                || word.len() > 3 && is_host(previous)
                || [previous, next].iter().any(|word| DATE_WORDS.contains(word))
                || word.len() == 4 && is_time(previous))
}

fn follows_seed(previous: &str, word: &str) -> bool {
    (previous.ends_with("eed") || previous.ends_with("EED"))
        && last_word(previous).eq_ignore_ascii_case("seed")
        && word.bytes().all(|byte| byte.is_ascii_hexdigit() || b"x-:".contains(&byte))
}

fn last_word(name: &str) -> &str {
    let last = name.rsplit(['-', '_', '.', ':', '#']).next().unwrap_or(name);
    let is_hump = |pair: &[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
    last.as_bytes().windows(2).rposition(is_hump).map_or(last, |at| &last[at + 1..])
}

fn ends_in_run_number(name: &str) -> bool {
    let last = last_word(name);
    RUN_NUMBERS.iter().any(|word| last.eq_ignore_ascii_case(word))
}

fn is_host(word: &str) -> bool {
    word == "localhost" || word.parse::<std::net::IpAddr>().is_ok()
}

/// Knows `gw3`, `Thread-2`, `ThreadPoolExecutor-0_2`, `node:4120` and `seed:7`.
fn names_run(word: &str) -> bool {
    let stem = word.trim_end_matches(|c: char| c.is_ascii_digit());
    stem.len() < word.len()
        && !stem.starts_with("test")
        && (ends_in_run_number(stem.trim_end_matches(['-', ':']))
            || stem.contains("Pool") && stem.contains('-'))
}

/// Of a temporary path only the file's name counts, unless that was generated too.
fn without_folders(word: &str) -> &str {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word);
    let is_generated =
        |name: &str| name.trim_start_matches('.').strip_prefix("tmp").is_some_and(|rest| rest.len() >= 6);
    if TEMPORARY_FOLDERS.iter().any(|folder| word.contains(folder))
        || word.split(['/', '\\']).any(is_generated)
    {
        let is_chosen = name.contains(':')
            || name.contains('.') && !name.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase());
        return if is_chosen && !is_generated(name) { name } else { "" };
    }
    word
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
