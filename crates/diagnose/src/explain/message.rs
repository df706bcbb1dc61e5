//! Gathers the words of an error, which may run over several lines.

use crate::formats;
use crate::formats::phrases::{self, Phrase};
use crate::line::{Line, Role};

/// How many lines are looked at, and how many of them are taken.
const REACH: usize = 12;
const MOST_LINES: usize = 5;
/// A message this long takes only the lines that it announces.
const ENOUGH_BYTES: usize = 240;
/// Programs wrap their text at such widths.
const WRAP_BYTES: std::ops::Range<usize> = 50..130;
const LABELS: [&str; 14] = [
    "# ",
    "=> ",
    "-> ",
    ">> ",
    "npm error ",
    "npm ERR! ",
    "##[error]",
    "[ERROR] ",
    "[error] ",
    "error: ",
    "Caused by: ",
    "caused by: ",
    "[cause]: ",
    ": ",
];

/// Returns the words of the error on line `index`.
pub fn message(lines: &[Line], index: usize) -> String {
    gather(lines, index).0
}

/// Returns the message of the outermost error of `chain`, with a second sentence about the same failure.
pub fn headline(lines: &[Line], chain: &[usize]) -> String {
    let (first, end) = gather(lines, chain[0]);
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
    if is_bare(&first) {
        let mut rest = (end..lines.len())
            .take(REACH)
            .filter(|&at| !matches!(lines[at].role(), Role::Noise | Role::Source | Role::Frame));
        if let Some(next) = rest.next().filter(|&at| {
            lines[at].role().is_free_text() && !lines[at].follows_blank && is_prose(&lines[at].text)
        }) {
            return joined(first, &message(lines, next));
        }
    }
    // A test's own words stand between its name and those of the assertion.
    if let [.., test, own] = &lines[..chain[0]]
        && test.role() == Role::FailedTest
        && test.follows_blank
        && own.role().is_free_text()
        && is_sentence_start(own)
        && !own.follows_blank
        && !error.follows_blank
        && error.role() == Role::Error
        && !first.contains(&words(own))
    {
        return joined(words(own), &first);
    }
    if chain.len() > 1 || first.len() > ENOUGH_BYTES || !matches!(error.role(), Role::Error | Role::Complaint)
    {
        return first;
    }
    if lines.get(end).is_some_and(|next| !next.follows_blank && is_sentence(next)) {
        return joined(first, &message(lines, end));
    }
    match lines[..chain[0]]
        .last()
        .filter(|before| !error.follows_blank && error.meaning.place.is_none() && is_sentence(before))
    {
        Some(before) => joined(words(before), &first),
        None => first,
    }
}

fn is_bare(message: &str) -> bool {
    const WORDS: [&str; 12] = [
        "error",
        "failed",
        "failure",
        "assertion",
        "execution",
        "test",
        "check",
        "exception",
        "fatal",
        "at",
        "in",
        "runtime",
    ];
    let words = message.split(' ').filter(|word| {
        !word.starts_with('(') && !word.contains('/') && formats::place::find(word, None).is_none()
    });
    let mut words =
        words.map(|word| word.trim_matches(|c: char| !c.is_alphabetic())).filter(|word| !word.is_empty());
    message.contains(char::is_alphabetic)
        && words.all(|word| WORDS.iter().any(|bare| word.eq_ignore_ascii_case(bare)))
}

/// Tells whether `next` goes on with a sentence that was broken at the end of `line` only to fit.
fn is_wrapped(line: &Line, next: &Line) -> bool {
    let (text, rest) = (formats::without_box(&line.text), formats::without_box(&next.text));
    let first_word = rest.split(' ').next().unwrap_or_default();
    WRAP_BYTES.contains(&(text.len() + first_word.len()))
        && line.meaning.message.as_deref().unwrap_or(text).ends_with(|c: char| c.is_alphabetic() || c == ',')
        && first_word.trim_end_matches(['.', ',']).bytes().all(|byte| byte.is_ascii_lowercase())
        && !next.follows_blank
        && (next.indent() > line.indent()
            || rest.ends_with('.')
            || rest.contains(' ') && !rest.contains(|c: char| c.is_ascii_digit() || c == '/'))
}

/// Tells whether the first word of `next` had no room on `line`, in a paragraph that is at least as wide as `next`.
fn is_filled(line: &Line, next: &Line) -> bool {
    let (text, rest) = (formats::without_box(&line.text), formats::without_box(&next.text));
    let width = line.indent() + text.len() + rest.split(' ').next().map_or(0, str::len);
    WRAP_BYTES.contains(&width)
        && width >= next.indent() + rest.len()
        && text.ends_with(|c: char| c.is_alphanumeric() || c == ',')
        && text.split(' ').count() > 6
        && rest.starts_with(char::is_alphanumeric)
        && !rest.contains([':', '/', '(', '='])
        && !next.follows_blank
}

/// Another error of the same kind, or the same one again, has few words of its own.
pub fn is_news(text: &str, said: &str) -> bool {
    let words = || text.split(|c: char| !c.is_alphabetic()).filter(|word| word.len() > 1);
    words().filter(|word| !said.contains(word)).count() * 2 > words().count()
}

/// Returns the message, and the index of the line after it.
fn gather(lines: &[Line], index: usize) -> (String, usize) {
    let first = &lines[index];
    let (mut message, mut taken, mut end) = (words(first), 0, index + 1);
    // An error that is a document says what is wrong in one of its fields.
    if message.ends_with(['[', '{'])
        && let Some(field) = lines[end..].iter().take(REACH).find(|line| is_message_field(line))
    {
        return (
            format!("{} {}", message.trim_end_matches(['[', '{', ' ']), words(field).trim_end_matches(',')),
            end,
        );
    }
    // With no such field, as in Rust's `{:#?}`, its texts do.
    if message.ends_with(['{', '(']) && first.role().states_failure() {
        let fields = lines[end..].iter().take(REACH).take_while(|line| line.indent() > first.indent());
        let texts: Vec<_> = fields
            .filter_map(|line| line.text.strip_suffix("\",")?.split_once('"'))
            .map(|(_, text)| text)
            .collect();
        if !texts.is_empty() {
            return (
                format!("{}: {}", message.trim_end_matches(['{', '(', ' ', ':']), texts.join(": ")),
                end,
            );
        }
    }
    let continues = |line: &Line| {
        line.role().is_free_text()
            && line.indent() > first.indent()
            && is_prose(&line.text)
            && !phrases::of(&line.text).has(Phrase::Advice)
    };
    for (at, next) in lines.iter().enumerate().skip(end).take(REACH) {
        // YAML, as in TAP, announces a text of several lines with `|-`.
        message.truncate(message.trim_end_matches("|-").trim_end().len());
        let is_announced = message.is_empty()
            || message.ends_with(':')
            || message.ends_with(" but was")
            // A heading may have another under it.
            || first.role() == Role::Heading && (taken == 0 || taken == 1 && is_short_title(&lines[end - 1]));
        let (above, is_boxed) = (&lines[at - 1], next.text.starts_with('│'));
        // With no indent to show it, only a second full row tells a paragraph from the next line of a log.
        let is_flush = next.text.starts_with(char::is_lowercase)
            && (taken > 0 || next.text.len().abs_diff(above.text.len()) < 10 && next.shape != above.shape);
        let is_broken = || {
            is_wrapped(above, next)
                || (next.indent() > first.indent() || is_boxed || is_flush)
                    && next.role().is_free_text()
                    && is_filled(above, next)
        };
        let belongs = match next.role() {
            Role::Noise | Role::Source => continue,
            // Perl says where a test failed before it says why.
            Role::Frame
                if first.text.starts_with('#') && first.role() == Role::FailedTest && at == index + 1 =>
            {
                end += 1;
                continue;
            }
            Role::Detail if next.text.trim_start().starts_with("> ") && !is_announced => continue,
            Role::Frame | Role::TraceStart | Role::Chain | Role::Cause | Role::Command | Role::FailedTest => {
                false
            }
            role if role.closes_failure() => false,
            _ if is_announced => true,
            _ if message.len() > ENOUGH_BYTES => false,
            Role::Detail if &*next.text == "E" && !message.contains("assert ") => continue,
            // pytest marks each line of a message, and what follows a plain `assert` only explains it.
            Role::Detail if next.text.starts_with("E ") && !message.contains("assert ") => {
                !phrases::of(&next.text).has(Phrase::Advice) && !phrases::of(&message).has(Phrase::Reason)
            }
            Role::Detail => {
                let text = next.text.trim_start_matches([' ', '\t', '#', '"']);
                text.starts_with(char::is_alphabetic)
                    && (text.contains(": ") || text.ends_with(':') || text.starts_with("Received "))
            }
            Role::Plain | Role::Suspect | Role::Complaint => {
                // An exception may name a field on a line of its own, above what is wrong with it.
                let is_field = first.role() == Role::Raised
                    && !next.text.contains(' ')
                    && lines.get(at + 1).is_some_and(continues);
                // As in `Expecting:`, a value, `to contain:` and another.
                let is_value = |line: &Line| line.indent() > next.indent();
                let is_labelled = taken > 0
                    && next.text.trim_start().starts_with(char::is_lowercase)
                    && is_value(&lines[at - 1])
                    && lines.get(at + 1).is_some_and(is_value)
                    && !next.follows_blank;
                let is_reason = first.role() == Role::FailedTest
                    && !next.follows_blank
                    && (taken == 0 && is_sentence_start(next)
                        || phrases::of(&next.text).has(Phrase::Comparison));
                at == end && (is_field || is_reason || is_labelled || is_broken() || continues(next))
            }
            // A test's name is followed by what went wrong.
            role => at == index + 1 && first.role() == Role::FailedTest && role.opens_failure(),
        };
        if !belongs || message.ends_with(&words(next)) || taken == MOST_LINES {
            break;
        }
        message = if is_announced
            || taken > 0 && next.role().is_free_text() && WRAP_BYTES.contains(&lines[at - 1].text.len())
            || is_broken()
        {
            format!("{message} {}", words(next)).trim_start().to_owned()
        } else {
            joined(message, &words(next))
        };
        (taken, end) = (taken + 1, at + 1);
    }
    (message, end)
}

pub fn joined(first: String, second: &str) -> String {
    let separator = if first.ends_with(['.', ':', ';', ',', '!']) { " " } else { "; " };
    first + separator + second
}

fn is_sentence_start(line: &Line) -> bool {
    let text = line.text.trim_start_matches([' ', '[']);
    text.starts_with(|c: char| c.is_ascii_alphabetic()) && is_prose(text)
}

fn is_short_title(line: &Line) -> bool {
    line.text.starts_with("> ") && line.role() == Role::Plain && line.text.matches(' ').count() == 1
}

fn is_message_field(line: &Line) -> bool {
    line.text
        .trim_start_matches([' ', '"'])
        .strip_prefix("message")
        .is_some_and(|rest| rest.starts_with([':', '"']))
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
    let text = line
        .meaning
        .message
        .as_deref()
        .unwrap_or_else(|| formats::without_box(formats::body(&line.text)))
        .trim();
    let text = LABELS.iter().fold(text, |text, label| text.strip_prefix(label).unwrap_or(text));
    // Columns are padded with far more spaces than a message holds.
    text.split("    ").map(str::trim).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("  ")
}
