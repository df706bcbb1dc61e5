//! The patterns of the format tables. Unlike regular expressions, they are compiled with the program.
//!
//! A pattern matches a whole line. A space matches any run of blanks, and these holes match as little as
//! they can:
//!
//! | Hole | Matches | Kept as |
//! | --- | --- | --- |
//! | `{n}` | Digits | |
//! | `{word}` | Text without blanks | |
//! | `{*}` | Anything, or nothing | |
//! | `{id}` | Text without blanks, but for those in square brackets | The failure ID |
//! | `{path}` | That, if it names a Python file or a test in a file | The failure ID |
//! | `{case}` | A method and its class, as in `test_a (shop.Cart)` | The failure ID |
//! | `{title}` | Any text | The failure ID |
//! | `{nested}` | That, if it is a file and the names in it, as in `a.test.js > adds` | The failure ID |
//! | `{function}` | Text without blanks | The function |
//! | `{message}` | Any text | The error's own words |

use super::name;
use super::place::is_path;
use super::signs::mark;
use crate::text::{run_length, starts_with};

/// Bounds the backtracking on a line that nearly matches in many ways.
const MOST_TRIES: u32 = 64;

pub const ANY_BYTE: (u8, u8) = (0, u8::MAX);

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Literal(&'static str),
    Blanks,
    Digits,
    Word,
    Anything,
    Id,
    Path,
    Case,
    Title,
    Nested,
    Function,
    Message,
}

impl Part {
    fn is_name(self) -> bool {
        matches!(self, Self::Id | Self::Path | Self::Case | Self::Title | Self::Nested)
    }
}

/// What the holes of a pattern matched.
#[derive(Default)]
pub struct Captures<'a> {
    pub id: Option<&'a str>,
    pub function: Option<&'a str>,
    pub message: Option<&'a str>,
}

#[derive(Clone, Copy)]
pub struct Pattern {
    source: &'static str,
    /// The marks of the bytes that every matching line has.
    pub marks: u64,
}

impl Pattern {
    pub const fn new(source: &'static str) -> Self {
        let (mut marks, mut rest) = (0, source);
        while let Some((part, later)) = next_part(rest) {
            let mut bytes: &[u8] = match part {
                Part::Literal(literal) => literal.as_bytes(),
                Part::Blanks => b" ",
                Part::Digits => b"0",
                _ => b"",
            };
            while let [byte, others @ ..] = bytes {
                (marks, bytes) = (marks | mark(*byte), others);
            }
            rest = later;
        }
        Self { source, marks }
    }

    /// Returns the least and the greatest byte that a matching line starts with, and that it ends with.
    pub const fn ends(&self) -> [(u8, u8); 2] {
        let (mut ends, mut rest) = ([ANY_BYTE; 2], self.source);
        while let Some((part, later)) = next_part(rest) {
            let [first, last] = match part {
                Part::Literal(literal) => {
                    let (first, last) = (literal.as_bytes()[0], literal.as_bytes()[literal.len() - 1]);
                    [(first, first), (last, last)]
                }
                Part::Digits => [(b'0', b'9'); 2],
                _ => [ANY_BYTE; 2],
            };
            if rest.len() == self.source.len() {
                ends[0] = first;
            }
            (ends[1], rest) = (last, later);
        }
        ends
    }

    /// Returns the three bytes in a row of its literals that other lines are least likely to have.
    pub const fn rarest_triple(&self) -> Option<[u8; 3]> {
        let (mut rarest, mut most, mut rest) = (None, 0, self.source);
        while let Some((part, later)) = next_part(rest) {
            let mut bytes = if let Part::Literal(literal) = part { literal.as_bytes() } else { b"" };
            while let Some(&triple) = bytes.first_chunk::<3>() {
                let sum = rarity(triple[0]) + rarity(triple[1]) + rarity(triple[2]);
                if sum > most {
                    (rarest, most) = (Some(triple), sum);
                }
                bytes = bytes.split_at(1).1;
            }
            rest = later;
        }
        rarest
    }

    pub fn captures<'a>(&self, line: &'a str) -> Option<Captures<'a>> {
        let (mut captures, mut tries) = (Captures::default(), MOST_TRIES);
        matches(self.source, line, &mut captures, &mut tries).then_some(captures)
    }
}

const fn rarity(byte: u8) -> u8 {
    match byte {
        b'e' | b't' | b's' | b'i' | b'n' | b'o' | b'a' | b'r' | b'.' | b'-' => 1,
        b'a'..=b'z' => 2,
        _ => 3,
    }
}

/// Returns the first part of a pattern, and the rest of it.
const fn next_part(source: &'static str) -> Option<(Part, &'static str)> {
    let bytes = source.as_bytes();
    let (part, length) = match bytes {
        [] => return None,
        [b' ', ..] => (Part::Blanks, " ".len()),
        [b'{', b'n', b'}', ..] => (Part::Digits, "{n}".len()),
        [b'{', b'*', b'}', ..] => (Part::Anything, "{*}".len()),
        [b'{', b'n', ..] => (Part::Nested, "{nested}".len()),
        [b'{', b'w', ..] => (Part::Word, "{word}".len()),
        [b'{', b'i', ..] => (Part::Id, "{id}".len()),
        [b'{', b'p', ..] => (Part::Path, "{path}".len()),
        [b'{', b'c', ..] => (Part::Case, "{case}".len()),
        [b'{', b't', ..] => (Part::Title, "{title}".len()),
        [b'{', b'f', ..] => (Part::Function, "{function}".len()),
        [b'{', b'm', ..] => (Part::Message, "{message}".len()),
        [b'{', ..] => panic!("a format table names an unknown hole"),
        _ => {
            let mut length = 1;
            while length < bytes.len() && !matches!(bytes[length], b' ' | b'{') {
                length += 1;
            }
            (Part::Literal(source.split_at(length).0), length)
        }
    };
    Some((part, source.split_at(length).1))
}

fn matches<'a>(pattern: &'static str, text: &'a str, captures: &mut Captures<'a>, tries: &mut u32) -> bool {
    let Some((part, later)) = next_part(pattern) else { return text.is_empty() };
    let bytes = text.as_bytes();
    let is_blank = |byte| matches!(byte, b' ' | b'\t');
    let longest = match part {
        Part::Literal(literal) if starts_with(text, literal) => literal.len(),
        Part::Literal(_) => 0,
        Part::Blanks => run_length(bytes, is_blank),
        Part::Digits => run_length(bytes, |byte| byte.is_ascii_digit()),
        Part::Word | Part::Function => run_length(bytes, |byte| !is_blank(byte)),
        Part::Id | Part::Path => with_parameters(text, run_length(bytes, |byte| !is_blank(byte))),
        Part::Case => {
            name::split_case(text).map_or(0, |(method, class)| method.len() + class.len() + " ()".len())
        }
        // The name of a project may come first.
        Part::Nested => {
            let file = text.split_once(" > ").and_then(|(start, _)| start.rsplit(' ').next());
            if file.is_some_and(is_path) { text.len() } else { 0 }
        }
        Part::Anything | Part::Title | Part::Message => text.len(),
    };
    if matches!(part, Part::Literal(_) | Part::Blanks | Part::Digits) {
        return longest > 0 && matches(later, &text[longest..], captures, tries);
    }
    let shortest = usize::from(part != Part::Anything);
    let mut ends_at = |end: usize| {
        *tries > 0 && end >= shortest && {
            *tries -= 1;
            // A test's parameters may hold whatever would end its name.
            let is_cut = || part.is_name() && !later.is_empty() && has_open_bracket(&text[..end]);
            matches(later, &text[end..], captures, tries) && !is_cut()
        }
    };
    let reach = &bytes[..bytes.len().min(longest + 1)];
    let end = match next_part(later).map(|(next, _)| next).filter(|_| part != Part::Case) {
        Some(Part::Literal(literal)) => memchr::memchr_iter(literal.as_bytes()[0], reach)
            .find(|&end| starts_with(&text[end..], literal) && ends_at(end)),
        Some(Part::Blanks) => memchr::memchr2_iter(b' ', b'\t', reach).find(|&end| ends_at(end)),
        _ => Some(longest).filter(|&end| ends_at(end)),
    };
    let Some(end) = end else { return false };
    match part {
        Part::Path
            if !text[..end].ends_with(".py")
                && !text[..end].split_once("::").is_some_and(|(file, _)| is_path(file)) =>
        {
            return false;
        }
        _ if part.is_name() => captures.id = Some(&text[..end]),
        Part::Function => captures.function = Some(&text[..end]),
        Part::Message => captures.message = Some(&text[..end]),
        _ => {}
    }
    true
}

/// Returns the length of the name that `text` starts with, whose first word has `length` bytes.
fn with_parameters(text: &str, length: usize) -> usize {
    let is_open = !text.starts_with('[') && has_open_bracket(&text[..length]);
    is_open.then(|| text.rfind(']')).flatten().map_or(length, |end| length.max(end + 1))
}

fn has_open_bracket(name: &str) -> bool {
    name.rfind('[') > name.rfind(']')
}
