//! Finds the name of a test or record in what a runner prints around it.

use super::place;

/// Returns the name in `text`, without its number, place, quotes and time.
pub fn of(text: &str) -> &str {
    let has_place = |text: &str| place::find(text, None).is_some();
    let mut name = text.trim_end_matches([' ', '─']);
    for opening in [" (", " [", " "] {
        name = name.rsplit_once(opening).filter(|(_, end)| is_duration(end)).map_or(name, |(name, _)| name);
    }
    name = name.rsplit_once(" # ").filter(|(_, end)| has_place(end)).map_or(name, |(name, _)| name);
    let mut titles = name.match_indices(" › ").map(|(at, mark)| (&name[..at], &name[at + mark.len()..]));
    name = titles.find(|(start, _)| has_place(start)).map_or(name, |(_, title)| title);
    name = name.split_once(' ').filter(|(first, _)| is_counter(first)).map_or(name, |(_, name)| name);
    name = name
        .trim_start_matches("- ")
        .trim_start_matches("* ")
        .trim_start_matches("Scenario: ")
        .trim_end_matches(" - should panic");
    name = name.split(" [FAILED").next().unwrap_or(name);
    // PHPUnit puts the values of a data set after its name.
    name = name
        .split_once(" (")
        .filter(|(start, _)| start.contains(" with data set "))
        .map_or(name, |(name, _)| name);
    // ExUnit puts a test's module after it.
    name = name.rsplit_once(" (").filter(|(_, end)| end.ends_with("Test)")).map_or(name, |(name, _)| name);
    name = name.trim_end_matches("...").trim_end_matches([' ', ':']).trim_start();
    // In `Converting a.svg` and `run "adds"`, the first words are the runner's own.
    if let Some((_, last)) = name.rsplit_once(' ')
        && (is_action(name) && is_identifier(last) || name.starts_with("run \""))
    {
        name = last;
    }
    let unquoted =
        |&quote: &char| name.strip_prefix(quote)?.strip_suffix(quote).filter(|inner| !inner.contains(quote));
    ['"', '\''].iter().find_map(unquoted).unwrap_or(name)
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
