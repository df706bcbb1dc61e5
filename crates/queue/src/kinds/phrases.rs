//! Dependencies that are written in words, such as `(depends on T012, T013)`.

use crate::source::cut;

const MAX_LABEL_BYTES: usize = 24;

/// Longer ones come first.
const PHRASES: [&str; 7] =
    ["depends on", "dependencies", "dependency", "depends", "blocked by", "requires", "after"];

/// Says whether `word` could name a task, as `T012`, `2.1`, `US-3` and `12` do.
pub fn is_label(word: &str) -> bool {
    word.len() <= MAX_LABEL_BYTES
        && word.bytes().any(|byte| byte.is_ascii_digit())
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-'))
}

/// Returns the word or label that `text` starts with, or enough of it to see that it is no label.
pub fn word_at(text: &str) -> &str {
    let mut words =
        cut(text, 2 * MAX_LABEL_BYTES).split(|c: char| !c.is_alphanumeric() && !matches!(c, '.' | '-'));
    words.next().unwrap_or_default().trim_end_matches(['.', '-'])
}

/// Returns the labels that `line` plainly waits for. A range, such as `T001-T004`, is one label.
///
/// The phrase has to open a clause: in "T014 depends on T012", it is another task that waits.
pub fn awaited(line: &str) -> Vec<&str> {
    let mut labels = Vec::new();
    // Every label has a digit, and most lines have none.
    if !line.bytes().any(|byte| byte.is_ascii_digit()) {
        return labels;
    }
    let mut opens_clause = true;
    for (at, c) in line.char_indices() {
        if c.is_alphanumeric() {
            let starts = |phrase: &&&str| {
                line[at..].get(..phrase.len()).is_some_and(|it| it.eq_ignore_ascii_case(phrase))
            };
            if std::mem::take(&mut opens_clause)
                && let Some(phrase) = PHRASES.iter().find(starts)
            {
                labels.extend(list(&line[at + phrase.len()..]));
            }
        } else {
            opens_clause |= matches!(c, '(' | '[' | ',' | ';' | '.' | '|' | '-' | '–' | '—');
        }
    }
    labels
}

fn list(mut rest: &str) -> Vec<&str> {
    let mut labels = Vec::new();
    let mut is_introduced = false;
    loop {
        let start = rest.trim_start_matches([' ', ',', ':', '*', '_', '`', '#', '&', '+', '[']);
        is_introduced |= rest[..rest.len() - start.len()].contains('#');
        let word = word_at(start);
        if ["task", "tasks", "iteration", "issue"].iter().any(|noun| noun.eq_ignore_ascii_case(word)) {
            is_introduced = true;
        } else if is_label(word) {
            labels.push(word);
        } else if word != "and" {
            // In "requires 2 servers", the number is no task.
            let is_number = |label: &&str| label.starts_with(|c: char| c.is_ascii_digit());
            if !word.is_empty() && !is_introduced && labels.last().is_some_and(is_number) {
                labels.pop();
            }
            return labels;
        }
        rest = &start[word.len()..];
    }
}
