//! Times, amounts and a worker's words, as a person reads them.

use std::path::Path;
use std::time::Duration;

use anstream::adapter::strip_str;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use unstall_events::{Purpose, Time, printable};

use crate::Unstall;
use crate::cli::{Context, show};

/// A worker's words are cut after so many bytes.
const MOST_QUOTED: usize = 600;

fn local(at: Time) -> ZonedDateTime {
    Timestamp::from_microsecond(at.as_micros())
        .unwrap_or(Timestamp::MAX)
        .to_zoned_datetime(TimeZone::system())
}

/// Shows a local time to the second.
pub fn stamp(at: Time) -> String {
    local(at).strftime("%H:%M:%S").to_string()
}

/// Shows a local time to the minute, with its day if that is not today.
pub fn clock(at: Time) -> String {
    let (at, today) = (local(at), local(Time::now()).date());
    at.strftime(if at.date() == today { "%H:%M" } else { "%H:%M on %a %-d %b" }).to_string()
}

/// Shows a length of time in its two largest units.
pub fn length(duration: Duration) -> String {
    let seconds = (duration + Duration::from_millis(500)).as_secs();
    match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, 0, seconds) => format!("{seconds} s"),
        (0, minutes, 0) => format!("{minutes} min"),
        (0, minutes, seconds) => format!("{minutes} min {seconds} s"),
        (hours, 0, _) => format!("{hours} h"),
        (hours, minutes, _) => format!("{hours} h {minutes} min"),
    }
}

/// Shows what was spent: in dollars if that is known, and else in tokens.
pub fn spending(cost_usd: Option<f64>, is_estimate: bool, tokens: u64) -> Option<String> {
    match (cost_usd.filter(|usd| *usd > 0.0), tokens) {
        (Some(usd), _) => Some(format!("{}${usd:.2}", if is_estimate { "about " } else { "" })),
        (None, 0) => None,
        (None, ..1_000_000) => Some(format!("{tokens} tokens")),
        (None, _) => Some(format!("{:.1} million tokens", tokens as f64 / 1e6)),
    }
}

/// Says what an attempt does to its tasks.
pub fn doing(purpose: Purpose) -> &'static str {
    match purpose {
        Purpose::Work | Purpose::NextPart => "working on",
        Purpose::Continue => "going on with",
        Purpose::Confirm => "confirming",
        Purpose::Rework => "mending a shared change for",
        Purpose::Mend => "mending the check for",
        Purpose::LastTry => "making a last try at",
        Purpose::Verify => "checking",
    }
}

/// Makes untrusted text one paragraph of bounded length.
pub fn paragraph(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(MOST_QUOTED)];
    let words: Vec<_> = start.split_whitespace().collect();
    printable(&words.join(" ")).into_owned() + if start.len() < text.len() { "…" } else { "" }
}

/// Returns one line of a command's output as a terminal would have left it, with no control codes.
pub fn output_line(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    let last = text.trim_end_matches(['\r', '\n']).rsplit('\r').next().unwrap_or_default();
    with_tabs(&strip_str(last).to_string())
}

/// Escapes every control code but the tab.
pub fn with_tabs(line: &str) -> String {
    line.split('\t').map(printable).collect::<Vec<_>>().join("\t")
}

/// Returns a path from the working directory, if it is under that.
pub fn relative(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).to_string_lossy().into()
}

/// Shows such a path so that it can be pasted.
pub fn path(path: &Path) -> String {
    show::command([&*relative(path)])
}

/// Shows an `unstall` command on the log in use, so that it can be pasted.
pub fn command(verb: &str, operands: &[&str], log: &Unstall, context: &Context) -> String {
    let (name, mut words) = (log.name(), vec!["unstall", verb]);
    if context.names_log() {
        words.extend(["--log", &name]);
    }
    words.extend(operands.iter().any(|word| word.starts_with('-')).then_some("--"));
    show::command(words.into_iter().chain(operands.iter().copied()))
}
