//! Finds the name of a test or record in what a runner prints around it.

use super::{place, without_box};
use crate::text::search::{split_first, split_last, splits};
use crate::text::{is_word_byte, run_length};

/// What has an ID of its own, and is no record.
#[rustfmt::skip]
pub const PARTS_OF_RUN: [&str; 16] = [
    "request", "req", "trace", "span", "correlation", "session", "run", "thread", "process", "worker", "host", "rule", "error", "event", "insert", "log",
];

/// Returns the name in `text`, without its number, place, quotes and time.
pub fn of(text: &str) -> &str {
    let has_place = |text: &str| place::find(text, None).is_some();
    let mut name = without_box(text);
    // Since Python 3.11, the method stands after its class too.
    if let Some((method, class)) = split_case(name).filter(|(method, _)| method.starts_with("test")) {
        return if class.ends_with(method) {
            class
        } else {
            &name[..method.len() + class.len() + " ()".len()]
        };
    }
    for opening in [" (", " [", " "] {
        name = split_last(name, opening).filter(|(_, end)| is_duration(end)).map_or(name, |(name, _)| name);
    }
    name = split_last(name, " # ").filter(|(_, end)| has_place(end)).map_or(name, |(name, _)| name);
    let mut titles = splits(name, " › ");
    name = titles.find(|(start, _)| has_place(start)).map_or(name, |(_, title)| title);
    // Vitest names a project before the file, between bars or, in colour, between blanks.
    let is_project = |(project, rest): &(&str, &str)| !project.contains(' ') && rest.contains(" > ");
    name =
        ["| ", "  "].iter().find_map(|end| split_first(name, end).filter(is_project)).map_or(name, |it| it.1);
    name = split_first(name, " ").filter(|(first, _)| is_counter(first)).map_or(name, |(_, name)| name);
    name =
        ["- ", "* ", "Scenario: "].iter().fold(name, |name, start| name.strip_prefix(start).unwrap_or(name));
    name =
        [" - should panic", " FIXED"].iter().fold(name, |name, end| name.strip_suffix(end).unwrap_or(name));
    name = [" [FAILED", " (retry #"]
        .iter()
        .fold(name, |name, mark| split_first(name, mark).map_or(name, |(name, _)| name));
    // PHPUnit puts the values of a data set after its name.
    if let Some((_, set)) = split_first(name, " with data set ") {
        let values = set.find(if set.starts_with('"') { "\" (" } else { " (" });
        let length = values.map_or(set.len(), |at| at + usize::from(set.starts_with('"')));
        name = &name[..name.len() - set.len() + length];
    }
    // ExUnit puts a test's module after it.
    name = split_last(name, " (").filter(|(_, end)| end.ends_with("Test)")).map_or(name, |(name, _)| name);
    let mut outcomes = [" → ", " -> ", " — "].iter().filter_map(|mark| split_first(name, mark));
    name = outcomes
        .find(|(start, _)| is_identifier(start) || !start.contains(' ') && name.contains(" — "))
        .map_or(name, |(name, _)| name);
    while let Some(rest) = name.strip_suffix("...") {
        name = rest;
    }
    name = name.trim_end_matches([' ', ':']).trim_start();
    // In `Converting a.svg` and `run "adds"`, the first words are the runner's own.
    if let Some((_, last)) = split_last(name, " ")
        && ((is_action(name) || name.strip_suffix(last) == Some("test ")) && is_identifier(last)
            || name.starts_with("run \""))
    {
        name = last;
    }
    let unquoted =
        |&quote: &char| name.strip_prefix(quote)?.strip_suffix(quote).filter(|inner| !inner.contains(quote));
    ['"', '\''].iter().find_map(unquoted).unwrap_or(name)
}

/// Returns the method and the class of the `test_a (shop.Cart)` that `text` starts with.
pub fn split_case(text: &str) -> Option<(&str, &str)> {
    let length = |text: &str| text.find(|c: char| !c.is_alphanumeric() && !"_.".contains(c));
    let (method, rest) = text.split_at(length(text)?);
    let rest = rest.strip_prefix(" (")?;
    let (class, rest) = rest.split_at(length(rest)?);
    (rest.starts_with(')') && class.trim_matches('.').contains('.') && !class.starts_with(char::is_numeric))
        .then_some((method, class))
}

/// Returns the length of the class's name in `Outcome(id=1)` or `Report { id: 1 }`, if `text` starts so.
pub fn class_length(text: &str) -> Option<usize> {
    text.starts_with(|c: char| c.is_ascii_uppercase()).then_some(())?;
    let length = run_length(text.as_bytes(), is_word_byte);
    let fields = text[length..].strip_prefix('(').or_else(|| text[length..].strip_prefix(" {"))?;
    field_length(fields.trim_ascii_start()).map(|_| length)
}

/// Returns the length of the name in `id=1` or `id: 1`.
pub fn field_length(text: &str) -> Option<usize> {
    let length = run_length(text.as_bytes(), is_word_byte);
    let is_field = matches!(text.as_bytes()[length..], [b':', b' ', ..] | [b'=', ..]);
    (is_field && text.starts_with(|c: char| c.is_ascii_lowercase())).then_some(length)
}

/// Returns whose ID a field holds: `order` for `order_id`.
pub fn id_stem(key: &str) -> Option<&str> {
    ["_id", "Id", "ID", "_no", "No", "_number", "Number"].iter().find_map(|ending| key.strip_suffix(ending))
}

/// Tells whether a field holds the ID of a request, a thread or the like.
pub fn is_id_of_run(key: &str) -> bool {
    id_stem(key).is_some_and(|stem| PARTS_OF_RUN.iter().any(|word| stem.eq_ignore_ascii_case(word)))
}

/// Tells whether `word` is made as names are, and as no word of prose is.
pub fn is_identifier(word: &str) -> bool {
    let has_hump =
        word.as_bytes().windows(2).any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    !word.contains(' ')
        && word.contains(char::is_alphabetic)
        && (has_hump
            || word.trim_end_matches('.').contains(|c: char| c.is_ascii_digit() || "._/-#".contains(c)))
}

/// Tells whether two words could name records of one batch: they are joined by the same mark, or by none.
pub fn is_akin(word: &str, other: &str) -> bool {
    const JOINTS: [char; 4] = ['_', '-', '.', '/'];
    let is_plain = |word: &str| !word.contains(JOINTS);
    !word.contains(['"', '{', '<', ':'])
        && (JOINTS.iter().any(|&joint| word.contains(joint) && other.contains(joint))
            || is_plain(word) && is_plain(other))
}

/// Tells whether two names differ only in their numbers, or have one extension.
pub fn are_kin(name: &str, other: &str) -> bool {
    let is_letter = |byte: &u8| !byte.is_ascii_digit();
    let extension = |name| place::is_path(name).then(|| name.rsplit('.').next());
    name.bytes().filter(is_letter).eq(other.bytes().filter(is_letter))
        || extension(name).is_some_and(|own| Some(own) == extension(other))
}

/// As in `bk_204` or `Pocket002`. An error's code is in capitals, and a version or a format has few digits.
pub fn is_serial(value: &str) -> bool {
    let stem = value.trim_end_matches(|c: char| c.is_ascii_digit());
    let word = stem.strip_suffix(['-', '_']);
    value.len() > stem.len() + usize::from(word.is_none()) * 2
        && word.unwrap_or(stem).bytes().all(|byte| byte.is_ascii_alphabetic())
        && stem.len() > 1
        && !matches!(word, Some("Task" | "Thread"))
        && (word.is_some() || stem.contains(char::is_lowercase))
}

/// Tells whether `text` says what a program is doing, as `Connecting to the cache` does.
pub fn is_action(text: &str) -> bool {
    text.split_once(' ').is_some_and(|(verb, _)| verb.len() > 5 && verb.ends_with("ing"))
}

pub fn is_duration(text: &str) -> bool {
    let text = text.trim_matches(['(', ')', '[', ']']);
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    unit.len() < text.len() && matches!(unit.trim(), "µs" | "ms" | "s" | "sec" | "seconds")
}

/// As in `[3/5]`.
fn is_counter(word: &str) -> bool {
    let counts = word.trim_matches(['[', ']', '(', ')']).split_once('/');
    counts.is_some_and(|(done, all)| done.parse::<u32>().is_ok() && all.parse::<u32>().is_ok())
}
