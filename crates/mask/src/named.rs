//! Finds the value that follows a secret's name, whatever punctuation lies between them.
//!
//! The punctuation only decides how much the value has to look like a secret: after `=` it need not at all,
//! while after a colon or a space there may as well be prose.

use std::ops::Range;

use crate::Secret;
use crate::bytes::{ahead, is_any_of, run_length, run_length_back, starts_with_any_case};
use crate::name::{self, Sureness, is_in_capitals, is_name_byte};
use crate::value::{self, is_harmless, is_unlike_a_word, looks_generated};

/// How far from its name a value may start.
pub const REACH: usize = 96;
const ABOUT_FLAGS: [&str; 6] = ["option", "argument", "parameter", "requires", "expects", "password"];
const SCHEMES: [&str; 4] = ["bearer ", "basic ", "token ", "digest "];

/// What joins a name to a value, from the loosest to the tightest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Link {
    None,
    Space,
    Comma,
    /// A colon, or a spaced `=`.
    Colon,
    /// `name=value`, `<name>value`, or a field called `value`.
    Tight,
}

struct Name<'a> {
    word: &'a [u8],
    /// The text up to the name.
    before: &'a [u8],
    sureness: Sureness,
}

/// Finds the value of the name at `span`.
pub fn find(text: &[u8], span: Range<usize>) -> Option<Secret> {
    let value = follow(text, span.clone(), span.end, Link::None)?;
    Some(Secret { clue_start: span.start, value })
}

/// Finds the value of the name at `span`, given that it follows a label which ends at `from`.
pub fn value_from(text: &[u8], span: Range<usize>, from: usize) -> Option<Range<usize>> {
    follow(text, span, from, Link::Tight)
}

fn follow(text: &[u8], span: Range<usize>, from: usize, mut link: Link) -> Option<Range<usize>> {
    let (word, before) = (&text[span.clone()], &text[..span.start]);
    let name = Name { word, before, sureness: name::sureness(word)? };
    let mut at = from;
    // A value on the next line must be quoted or labelled, as any line may end in such a name.
    let mut is_next_line = false;
    while at < text.len().min(from + REACH) {
        let rest = ahead(text, at, REACH);
        let (length, joins) = match rest {
            _ if markup_length(rest) > 0 => (markup_length(rest), Link::None),
            [b'\n', ..] if is_next_line || link == Link::Tight => return None,
            [b'\n', ..] => {
                is_next_line = true;
                (1, Link::Space)
            }
            [b' ' | b'\t' | b'\r', ..] | [b'|', b' ', ..] => (1, Link::Space),
            [b'\\', b'\\' | b'"' | b'\'', ..] => (1, Link::None),
            [b'"' | b'\'' | b'`' | b']', ..] if link == Link::None => (1, Link::None),
            [quote @ (b'"' | b'\'' | b'`'), ..] => {
                if let Some(length) = value_label(&rest[1..]).filter(|_| link < Link::Colon) {
                    (1 + length, Link::Tight)
                } else if is_next_line && link != Link::Comma && link != Link::Tight {
                    return None;
                } else {
                    return name.quoted(text, at + 1, *quote, link);
                }
            }
            [b':', b':', ..] => return None,
            [b'=', b'=' | b'>', ..] | [b':' | b'!' | b'?', b'=', ..] | [b'-', b'>', b' ', ..] => {
                (2, Link::Colon)
            }
            [b'=', b' ', ..] | [b':', ..] => (1, Link::Colon),
            [b'=', ..] => (1, if link == Link::None { Link::Tight } else { Link::Colon }),
            [b'%', b'3', b'D' | b'd', ..] if link == Link::None => (3, Link::Tight),
            [b'>', ..] if link == Link::None => {
                return name.element(text, at + 1);
            }
            [b',', ..] if link < Link::Comma => (1, Link::Comma),
            [b'(' | b'[' | b'{', b'"' | b'\'' | b'\\', ..] if link >= Link::Colon => (1, Link::None),
            [b'(', b'"' | b'\'' | b'\\', ..] if link == Link::None => (1, Link::Space),
            _ if link == Link::None => return None,
            _ => match value_label(rest).filter(|_| link < Link::Colon) {
                Some(length) => (length, Link::Tight),
                None if is_next_line && link != Link::Tight => return None,
                None => match wrapper(rest, link) {
                    Some(length) => (length, Link::None),
                    None => return name.bare(text, at, link),
                },
            },
        };
        // After `name=`, a space ends an empty value.
        if link == Link::Tight
            && joins == Link::Space
            && matches!(text[..at], [.., last, b'='] if last != b' ')
        {
            return None;
        }
        at += length;
        link = if joins > link { joins } else { link };
    }
    None
}

/// Measures a quote as HTML spells it, or a colour code as it is printed or as JSON spells it.
fn markup_length(text: &[u8]) -> usize {
    if let Some(quote) =
        ["&quot;", "&apos;", "&#34;", "&#39;"].iter().find(|quote| text.starts_with(quote.as_bytes()))
    {
        return quote.len();
    }
    let Some(codes) = text.strip_prefix(b"\x1b[").or_else(|| text.strip_prefix(b"\\u001b[")) else {
        return 0;
    };
    text.len() - codes.len() + run_length(codes, |byte| matches!(byte, b'0'..=b'9' | b';')) + 1
}

/// Measures the `value:` of a pair such as `name: DB_PASSWORD, value: …`.
pub fn value_label(text: &[u8]) -> Option<usize> {
    let rest = text.get("value".len()..).filter(|_| starts_with_any_case(text, "value"))?;
    let padding = run_length(rest, |byte| matches!(byte, b'"' | b'\'' | b'\\' | b' '));
    matches!(rest.get(padding), Some(b':' | b'=')).then_some("value".len() + padding + 1)
}

/// Measures the code before a quoted value: `b`, `Some(`, `String::from(` or a type and its `=`.
fn wrapper(text: &[u8], link: Link) -> Option<usize> {
    let opens_quote =
        |at: usize| matches!(text[at..], [b'"' | b'\'', ..] | [b'\\', b'"' | b'\'' | b'\\', ..]);
    let word = run_length(text, |byte| byte.is_ascii_alphanumeric() || b"_:.".contains(&byte));
    if is_any_of(&text[..word], &["b", "r", "u", "f", "e", "n", "br", "rb"]) && opens_quote(word) {
        return Some(word);
    }
    if link >= Link::Colon
        && text[0].is_ascii_uppercase()
        && !text[..word].iter().any(u8::is_ascii_digit)
        && text.get(word) == Some(&b'(')
    {
        return (opens_quote(word + 1) || text[word + 1..].first()?.is_ascii_alphabetic())
            .then_some(word + 1);
    }
    let kind = &text[..run_length(text, |byte| byte.is_ascii_alphabetic() || b"_.[]<>|&?' ".contains(&byte))];
    let is_type = kind.ends_with(b" ") && kind.split(|&byte| byte == b' ').count() <= 4;
    (is_type && text[kind.len()..].starts_with(b"= ") && opens_quote(kind.len() + 2)).then_some(kind.len())
}

impl Name<'_> {
    fn is_flag(&self) -> bool {
        self.word.starts_with(b"-") && !self.word.starts_with(b"--no-")
    }

    /// Prose may have any word after `test_password`, but seldom after `DB_PASSWORD` or a bare `password`.
    fn stands_for_itself(&self) -> bool {
        is_in_capitals(self.word) || is_any_of(self.word, &name::WORDS)
    }

    fn ends_with(&self, word: &str) -> bool {
        self.word.len() >= word.len()
            && starts_with_any_case(&self.word[self.word.len() - word.len()..], word)
    }

    /// Returns the last byte before the name that is not `padding`. A line end stands before the text.
    fn byte_before(&self, padding: &[u8]) -> u8 {
        let near = &self.before[self.before.len().saturating_sub(REACH)..];
        near.iter().copied().rfind(|byte| !padding.contains(byte)).unwrap_or(b'\n')
    }

    fn quoted(&self, text: &[u8], opening: usize, quote: u8, link: Link) -> Option<Range<usize>> {
        // This quote closes a text that ends in the name, as in `input("password: ")`.
        if let [b',' | b')' | b']' | b'}' | b';' | b':', after @ ..] = &text[opening..]
            && after.first().is_none_or(|byte| b" \r\n\"'\\,)]}".contains(byte))
        {
            return None;
        }
        let is_long = text[opening..].starts_with(&[quote, quote]);
        let opening = opening + if is_long { 2 } else { 0 };
        let escapes = |at: usize| run_length_back(&text[..at], |byte| byte == b'\\');
        // Each level of escaping doubles the backslashes before a quote, and adds one.
        let level = escapes(opening - 1);
        let end = memchr::memchr2_iter(quote, b'\n', &text[opening..])
            .map(|length| opening + length)
            .find(|&at| text[at] == b'\n' || escapes(at) % (2 * level + 2) == level || escapes(at) < level)
            .unwrap_or(text.len());
        let end = end - escapes(end).min(level).min(end - opening);
        let start = opening + scheme_length(&text[opening..end]);
        let value = &text[start..end];
        let is_secret = match link {
            _ if start > opening => true,
            Link::Colon | Link::Tight => true,
            _ if self.is_flag() => !value.starts_with(b"--"),
            // In a list of names, one follows another. In a pair, the name comes first.
            Link::Comma => match self.byte_before(b"\"'\\ b") {
                b'(' | b'{' => {
                    is_unlike_a_word(value) || text[end..].iter().take(3).any(|&byte| byte == b')')
                }
                b'[' => {
                    is_in_capitals(self.word) || is_any_of(self.word, &name::WORDS) && is_unlike_a_word(value)
                }
                _ => false,
            },
            _ => self.sureness == Sureness::Sure && self.stands_for_itself() || is_unlike_a_word(value),
        };
        (is_secret && self.may_hold(value)).then_some(start..end)
    }

    fn element(&self, text: &[u8], start: usize) -> Option<Range<usize>> {
        let data = text[start..].strip_prefix(b"<![CDATA[");
        let (start, closing) = data.map_or((start, b'<'), |data| (text.len() - data.len(), b']'));
        let end = start + memchr::memchr2(closing, b'\n', ahead(text, start, 4096))?;
        let is_closed = text[end..].starts_with(b"</") || text[end..].starts_with(b"]]>");
        let is_tag = matches!(self.before.last(), Some(b'<' | b':'));
        (is_closed && (is_tag || is_unlike_a_word(&text[start..end])) && self.may_hold(&text[start..end]))
            .then_some(start..end)
    }

    fn bare(&self, text: &[u8], opening: usize, link: Link) -> Option<Range<usize>> {
        let start = opening + scheme_length(&text[opening..]);
        let span = value::bare(text, start);
        let value = &text[span.clone()];
        // A configuration file gives a line to each setting.
        let is_setting = || {
            self.sureness == Sureness::Sure
                && self.byte_before(b" \t-+") == b'\n'
                && matches!(text[span.end..], [] | [b'\r' | b'\n', ..])
                && (!value.iter().any(|byte| b"([{._".contains(byte))
                    || value.iter().any(u8::is_ascii_digit) && !value.ends_with(b")"))
        };
        let is_secret = match link {
            Link::Tight => true,
            Link::Colon => {
                start > opening || self.ends_with("cookie") || is_unlike_a_word(value) || is_setting()
            }
            Link::Space if self.is_flag() => {
                // Help says `--password PASSWORD`, and errors speak of the `--password option`.
                let is_chosen = value.len() >= 6 && !is_in_capitals(value) && !is_any_of(value, &ABOUT_FLAGS);
                !value.starts_with(b"-")
                    && (is_unlike_a_word(value) || self.sureness == Sureness::Sure && is_chosen)
            }
            Link::Space => {
                self.sureness == Sureness::Sure && self.stands_for_itself() && is_unlike_a_word(value)
            }
            _ => false,
        };
        if !is_secret || !self.may_hold(value) {
            return None;
        }
        Some(match self.ends_with("cookie") {
            true => {
                start..start + run_length(&text[start..], |byte| byte >= b' ' && !b"\"\\".contains(&byte))
            }
            false => value::whole(text, span),
        })
    }

    fn may_hold(&self, value: &[u8]) -> bool {
        holds_secret(self.sureness, value) && (!self.ends_with("cookie") || value.contains(&b'='))
    }
}

/// Tells whether a value that surely belongs to a name is a secret.
pub fn holds_secret(sureness: Sureness, value: &[u8]) -> bool {
    !is_harmless(value, sureness) && (sureness > Sureness::Unsure || looks_generated(value))
}

fn scheme_length(value: &[u8]) -> usize {
    SCHEMES.iter().find(|scheme| starts_with_any_case(value, scheme)).map_or(0, |scheme| scheme.len())
}

/// Returns the name that the byte at `at` is part of.
pub fn name_around(text: &[u8], at: usize) -> Range<usize> {
    let start = at - run_length_back(&text[at.saturating_sub(name::MOST_BYTES)..at], is_name_byte);
    // In `\npassword`, the first letter is the rest of an escape.
    let start = start + usize::from(start < at && text[..start].ends_with(b"\\"));
    start..at + run_length(ahead(text, at, name::MOST_BYTES), is_name_byte)
}
