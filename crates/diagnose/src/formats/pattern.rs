//! The patterns of the format tables. Unlike regular expressions, they cost nothing to compile.
//!
//! A pattern matches a whole line. A space matches any run of blanks, and these holes match as little as
//! they can:
//!
//! | Hole | Matches | Kept as |
//! | --- | --- | --- |
//! | `{n}` | Digits | |
//! | `{word}` | Text without blanks | |
//! | `{*}` | Anything, or nothing | |
//! | `{id}` | Text without blanks | The failure ID |
//! | `{path}` | Text without blanks that names a file | The failure ID |
//! | `{title}` | Any text | The failure ID |
//! | `{function}` | Text without blanks | The function |
//! | `{message}` | Any text | The error's own words |

use std::ops::RangeInclusive;

use memchr::memmem::Finder;

use super::place::is_path;
use crate::text::{run_length, starts_with};

/// Bounds the backtracking on a line that nearly matches in many ways.
const MOST_TRIES: u32 = 64;

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Literal(&'static str),
    Blanks,
    Digits,
    Word,
    Anything,
    Id,
    Path,
    Title,
    Function,
    Message,
}

/// What the holes of a pattern matched.
#[derive(Default)]
pub struct Captures<'a> {
    pub id: Option<&'a str>,
    pub function: Option<&'a str>,
    pub message: Option<&'a str>,
}

/// The set of bytes in a text, folded to 128 bits. It rules most patterns out in one step.
#[derive(Clone, Copy)]
pub struct ByteSet(u128);

static BITS: [u128; 256] = {
    let (mut bits, mut byte) = ([0; 256], 0);
    while byte < bits.len() {
        bits[byte] = 1 << (byte % 128);
        byte += 1;
    }
    bits
};

impl ByteSet {
    pub fn of(text: &str) -> Self {
        Self(text.bytes().fold(0, |set, byte| set | BITS[usize::from(byte)]))
    }
}

pub struct Pattern {
    parts: Vec<Part>,
    needs: ByteSet,
    /// The longest literal of a pattern that starts with a hole, which saves trying it at every word.
    rarest: Option<Box<Finder<'static>>>,
}

impl Pattern {
    pub fn new(source: &'static str) -> Self {
        let (mut parts, mut needs, mut rest) = (Vec::with_capacity(8), 0, source);
        while !rest.is_empty() {
            let length = match rest.as_bytes()[0] {
                b' ' => 1,
                b'{' => rest.find('}').expect("a hole in a format table is closed") + 1,
                _ => rest.find([' ', '{']).unwrap_or(rest.len()),
            };
            parts.push(match &rest[..length] {
                " " => Part::Blanks,
                "{n}" => Part::Digits,
                "{word}" => Part::Word,
                "{*}" => Part::Anything,
                "{id}" => Part::Id,
                "{path}" => Part::Path,
                "{title}" => Part::Title,
                "{function}" => Part::Function,
                "{message}" => Part::Message,
                literal => {
                    assert!(!literal.starts_with('{'), "a format table names an unknown hole: {literal}");
                    needs |= ByteSet::of(literal).0;
                    Part::Literal(literal)
                }
            });
            rest = &rest[length..];
        }
        let literals = parts
            .iter()
            .filter_map(|part| if let Part::Literal(literal) = part { Some(*literal) } else { None });
        let longest = literals.max_by_key(|literal| literal.len()).filter(|_| source.starts_with('{'));
        Self { rarest: longest.map(|literal| Box::new(Finder::new(literal))), parts, needs: ByteSet(needs) }
    }

    /// Returns the bytes that a matching line can start with.
    pub fn first_bytes(&self) -> RangeInclusive<u8> {
        match self.parts.first() {
            Some(Part::Literal(literal)) => literal.as_bytes()[0]..=literal.as_bytes()[0],
            Some(Part::Digits) => b'0'..=b'9',
            _ => 0..=u8::MAX,
        }
    }

    /// Matches `line`, whose bytes are `present`.
    pub fn captures<'a>(&self, line: &'a str, present: ByteSet) -> Option<Captures<'a>> {
        if self.needs.0 & !present.0 != 0 {
            return None;
        }
        if matches!(self.parts.last(), Some(Part::Literal(ending)) if ending.bytes().last() != line.bytes().last() || !line.ends_with(ending))
        {
            return None;
        }
        if self.rarest.as_ref().is_some_and(|literal| literal.find(line.as_bytes()).is_none()) {
            return None;
        }
        let (mut captures, mut tries) = (Captures::default(), MOST_TRIES);
        matches(&self.parts, line, &mut captures, &mut tries).then_some(captures)
    }
}

fn matches<'a>(parts: &[Part], text: &'a str, captures: &mut Captures<'a>, tries: &mut u32) -> bool {
    let Some((&part, later)) = parts.split_first() else { return text.is_empty() };
    let bytes = text.as_bytes();
    let is_blank = |byte| matches!(byte, b' ' | b'\t');
    let longest = match part {
        Part::Literal(literal) if starts_with(text, literal) => literal.len(),
        Part::Literal(_) => 0,
        Part::Blanks => run_length(bytes, is_blank),
        Part::Digits => run_length(bytes, |byte| byte.is_ascii_digit()),
        Part::Word | Part::Id | Part::Path | Part::Function => run_length(bytes, |byte| !is_blank(byte)),
        Part::Anything | Part::Title | Part::Message => text.len(),
    };
    if matches!(part, Part::Literal(_) | Part::Blanks | Part::Digits) {
        return longest > 0 && matches(later, &text[longest..], captures, tries);
    }
    let shortest = usize::from(part != Part::Anything);
    let mut ends_at = |end: usize| {
        *tries > 0 && end >= shortest && {
            *tries -= 1;
            matches(later, &text[end..], captures, tries)
        }
    };
    let reach = &bytes[..bytes.len().min(longest + 1)];
    let end = match later.first() {
        Some(Part::Literal(literal)) => memchr::memchr_iter(literal.as_bytes()[0], reach)
            .find(|&end| starts_with(&text[end..], literal) && ends_at(end)),
        Some(Part::Blanks) => memchr::memchr2_iter(b' ', b'\t', reach).find(|&end| ends_at(end)),
        _ => Some(longest).filter(|&end| ends_at(end)),
    };
    let Some(end) = end else { return false };
    match part {
        Part::Path if !text[..end].split("::").next().is_some_and(is_path) => return false,
        Part::Id | Part::Path | Part::Title => captures.id = Some(&text[..end]),
        Part::Function => captures.function = Some(&text[..end]),
        Part::Message => captures.message = Some(&text[..end]),
        _ => {}
    }
    true
}
