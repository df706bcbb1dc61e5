//! Gathers the words of an error, which may run over several lines.

mod gather;
mod wrap;

use crate::formats::phrases::{self, Phrase};
use crate::formats::{self, place, vocabulary};
use crate::line::{Line, Role};
use gather::{Message, gather};

/// How many lines under an error are looked at.
const REACH: usize = 12;
/// A message this long takes only the lines that it announces.
const ENOUGH_BYTES: usize = 240;
#[rustfmt::skip]
const LABELS: [&str; 18] = [
    "Error Message:", "---> ", "---- ", "# ", "=> ", "-> ", ">> ", "npm error ", "npm ERR! ", "##[error]", "[ERROR] ", "[error] ",
    "error: ", "Caused by: ", "caused by: ", "[cause]: ", "cause: ", ": ",
];

/// Returns the words of the error on line `index`.
pub fn message(lines: &[Line], index: usize) -> String {
    gather(lines, index).text
}

/// Returns the message of the outermost error of `chain`, with a second sentence about the same failure.
pub fn headline(lines: &[Line], chain: &[usize]) -> String {
    let Message { text: first, end, .. } = gather(lines, chain[0]);
    let is_sentence = |line: &Line| {
        let phrases = phrases::of(&line.text);
        matches!(line.role(), Role::Error | Role::Complaint)
            && line.meaning.place.is_none()
            && !phrases.has(Phrase::PassedOn)
            && !phrases.has(Phrase::Advice)
            && !phrases.has(Phrase::Overcome)
            && is_news(&words(line), &first)
    };
    let error = &lines[chain[0]];
    // What only says that an assertion failed, and where, leaves the reason to the next words.
    let says_something = |&at: &usize| !matches!(lines[at].role(), Role::Noise | Role::Source | Role::Frame);
    let is_reason = |line: &Line| line.role().is_free_text() && !line.follows_blank && is_prose(&line.text);
    let next = (end..lines.len()).take(REACH).find(says_something);
    if let Some(next) = next.filter(|&at| is_reason(&lines[at]) && is_bare(&first)) {
        return joined(first, &message(lines, next));
    }
    if chain.len() > 1 || first.len() > ENOUGH_BYTES || !matches!(error.role(), Role::Error | Role::Complaint)
    {
        return first;
    }
    if lines.get(end).is_some_and(|next| !next.follows_blank && is_sentence(next)) {
        return joined(first, &message(lines, end));
    }
    let stands_apart = error.follows_blank || error.meaning.place.is_some();
    match lines[..chain[0]].last().filter(|before| !stands_apart && is_sentence(before)) {
        Some(before) => joined(words(before), &first),
        None => first,
    }
}

fn is_bare(message: &str) -> bool {
    let is_word =
        |word: &&str| !word.starts_with('(') && !word.contains('/') && place::find(word, None).is_none();
    message.contains(char::is_alphabetic) && message.split(' ').filter(is_word).all(vocabulary::is_bare)
}

/// Another error of the same kind, or the same one again, has few words of its own.
pub fn is_news(text: &str, said: &str) -> bool {
    let words = || text.split(|c: char| !c.is_alphabetic()).filter(|word| word.len() > 1);
    words().filter(|word| !said.contains(word)).count() * 2 > words().count()
}

pub fn joined(first: String, second: &str) -> String {
    let separator = if first.ends_with(['.', ':', ';', ',', '!']) { " " } else { "; " };
    first + separator + second
}

fn is_sentence_start(line: &Line) -> bool {
    let text = line.text.trim_start_matches([' ', '[']);
    text.starts_with(|c: char| c.is_ascii_alphabetic()) && is_prose(text)
}

/// Tells a sentence from quoted code and from the lines of a diff.
fn is_prose(text: &str) -> bool {
    let text = text.trim();
    text.contains(' ')
        && !text.ends_with([';', '{', ','])
        && !text.starts_with(['+', '{', '}', '[', '('])
        && !text.contains(" = ")
        && text.split_once(": ").is_none_or(|(number, _)| number.parse::<u32>().is_err())
}

fn words(line: &Line) -> String {
    // Cargo draws rules around a test's name.
    if let Some(id) = line.meaning.id.as_deref().filter(|_| line.text.starts_with("---- ")) {
        return id.to_owned();
    }
    // So does pytest.
    if line.role() == Role::FailedTest && line.text.starts_with('_') {
        return line.text.trim_matches('_').trim().to_owned();
    }
    let own = line.meaning.message.as_deref();
    let text = own.unwrap_or_else(|| formats::without_box(formats::body(&line.text))).trim();
    let text = LABELS.iter().fold(text, |text, label| text.strip_prefix(label).unwrap_or(text));
    if line.role() == Role::Change {
        return text.split_whitespace().collect::<Vec<_>>().join(" ");
    }
    // Columns are padded with far more spaces than a message holds.
    text.split("    ").map(str::trim).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("  ")
}
