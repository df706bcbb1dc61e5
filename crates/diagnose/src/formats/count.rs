//! Reads how many things a summary says have failed.

/// How the words start that follow a count, as in `3 failed` or `2 problems`.
const COUNTED: [&str; 7] = ["fail", "error", "problem", "violation", "offense", "issue", "vulnerabilit"];
/// The words that stand before a count, as in `Failures: 1`.
const LABELS: [&str; 4] = ["failures", "failed", "errors", "fail"];

/// Returns the first count of failures in `line` that is not 0.
pub fn failure_count(line: &str) -> Option<&str> {
    let is_count = |word: &str| word.parse::<u16>().is_ok_and(|count| count > 0);
    let is_counted = |word: &str| {
        let starts =
            |stem: &&str| word.get(..stem.len()).is_some_and(|start| start.eq_ignore_ascii_case(stem));
        COUNTED.iter().any(starts) && !word.ends_with(':')
    };
    let is_label =
        |word: &str| LABELS.iter().any(|label| word.trim_end_matches(':').eq_ignore_ascii_case(label));
    let words: Vec<&str> =
        line.split([' ', '(', ')', '=', '\t']).filter(|word| !matches!(*word, "" | "s")).collect();
    (0..words.len()).find_map(|index| match words[index..] {
        [count, word, ..] if is_count(count) && is_counted(word) => Some(count),
        [count, "test" | "tests", word, ..] if is_count(count) && is_counted(word) => Some(count),
        [count, things, "failed" | "failed:" | "failed.", ..]
            if is_count(count) && things.len() > 3 && things != "bytes" =>
        {
            Some(count)
        }
        [label, count, ..] if is_label(label) && !words[..index].ends_with(&["0"]) => {
            Some(count.trim_end_matches([',', '.'])).filter(|count| is_count(count))
        }
        _ => None,
    })
}
