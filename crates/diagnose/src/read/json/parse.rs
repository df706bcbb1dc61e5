//! Parses JSON, and the values that Python, Node, Ruby and Rust print, that may have lost their head, their middle or their tail.
//!
//! No input is refused: after damage, parsing picks up at the next key. The tree stays small, because
//! what cannot bear on a failure is dropped as it is read.

use std::borrow::Cow;

use super::fields;
use crate::formats::name::{class_length, field_length};
use crate::text::{is_word_byte, run_length};

/// Containers below this depth are merged into the one at it.
const MOST_DEPTH: usize = 48;
const MOST_NODES: usize = 100_000;
const MOST_QUIET_ITEMS: usize = 32;
const MOST_QUIET_FIELDS: usize = 64;
const LONGEST_KEY: usize = 200;
const LONGEST_CALL: usize = 1000;
/// What one of these holds is said of the object around it, and so is read as that object's own fields.
const CONTEXTS: [&str; 10] =
    ["extra", "context", "ctx", "attributes", "labels", "fields", "meta", "metadata", "mdc", "jsonPayload"];

pub struct Node<'a> {
    /// Empty for an item of a list.
    pub key: Cow<'a, str>,
    pub value: Value<'a>,
    /// Its size as printed.
    pub bytes: usize,
    /// It, or something in it, may report a failure.
    pub is_alarming: bool,
}

pub enum Value<'a> {
    /// A number, `true`, `None` and the like.
    Word(&'a str),
    Text(Cow<'a, str>),
    List(Vec<Node<'a>>),
    Object(Vec<Node<'a>>),
}

impl<'a> Node<'a> {
    pub fn children(&self) -> &[Node<'a>] {
        match &self.value {
            Value::List(children) | Value::Object(children) => children,
            Value::Word(_) | Value::Text(_) => &[],
        }
    }

    pub fn scalar(&self) -> Option<&str> {
        match &self.value {
            Value::Word(word) => Some(word),
            Value::Text(text) => Some(text),
            Value::List(_) | Value::Object(_) => None,
        }
    }

    /// Tells whether it has a field with one of these `keys`.
    pub fn has(&self, keys: &[&str]) -> bool {
        self.children().iter().any(|child| keys.contains(&&*child.key))
    }

    fn size(&self) -> usize {
        1 + self.children().iter().map(Node::size).sum::<usize>()
    }
}

pub struct Parser<'a> {
    text: &'a str,
    at: usize,
    nodes: usize,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0, nodes: 0 }
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// Reads one object or list, or the fields that are left of an object.
    pub fn document(&mut self) -> Node<'a> {
        self.at += usize::from(self.text.starts_with(['{', '[']));
        let value = self.container(0, false);
        finished(Cow::Borrowed(""), value, self.at)
    }

    /// Reads up to the closing bracket. It is an object if it has keys, whatever its brackets are.
    ///
    /// In one that `is_named` after its class, any word before a value is a key.
    fn container(&mut self, depth: usize, is_named: bool) -> Value<'a> {
        let mut children = Vec::new();
        let (mut key, mut has_keys, mut quiet, mut merged_depth) = (Cow::Borrowed(""), false, 0, 0_usize);
        let mut follows_name = false;
        while let Some(&byte) = self.text.as_bytes().get(self.at) {
            let start = self.at;
            let value = match byte {
                b'}' | b']' | b')' => {
                    self.at += 1;
                    let Some(outer) = merged_depth.checked_sub(1) else { break };
                    merged_depth = outer;
                    continue;
                }
                b'[' if fields::holds_output(&key)
                    && let Some(text) = self.lines() =>
                {
                    Value::Text(text.into())
                }
                b'{' | b'[' | b'(' => {
                    self.at += 1;
                    if depth == MOST_DEPTH {
                        merged_depth += 1;
                        continue;
                    }
                    match self.container(depth + 1, std::mem::take(&mut follows_name)) {
                        // Python puts brackets around a text that it has wrapped.
                        Value::List(mut items) if byte == b'(' && items.len() == 1 => items.remove(0).value,
                        value => value,
                    }
                }
                b'"' | b'\'' => {
                    if let Some(length) = key_length(self.rest()) {
                        (key, has_keys) = (unescape(&self.rest()[1..length - 1]), true);
                        self.at += length;
                        continue;
                    }
                    Value::Text(self.wrapped_string(byte))
                }
                b',' | b':' | b'=' | b'>' | ..=b' ' => {
                    self.at += 1;
                    continue;
                }
                _ => {
                    let key_length = if is_named { field_length } else { bare_key_length };
                    if let Some(length) = key_length(self.rest()).filter(|_| key.is_empty()) {
                        (key, has_keys) = (self.rest()[..length].into(), true);
                        self.at += length;
                        continue;
                    }
                    if let Some(length) = class_length(self.rest()) {
                        (self.at, follows_name) = (self.at + length, true);
                        continue;
                    }
                    match self.error() {
                        Some(error) => {
                            let is_cause = fields::field(&key) == fields::Field::Cause;
                            key = if is_cause { key } else { "error".into() };
                            Value::Text(error.into())
                        }
                        None => Value::Word(self.word()),
                    }
                }
            };
            let value = match value {
                Value::Object(fields) if CONTEXTS.contains(&&*key) && self.nodes < MOST_NODES => {
                    children.extend(fields);
                    key = Cow::Borrowed("");
                    continue;
                }
                value => value,
            };
            let node = finished(std::mem::take(&mut key), value, self.at - start);
            let most_quiet = if has_keys { MOST_QUIET_FIELDS } else { MOST_QUIET_ITEMS };
            quiet += usize::from(!node.is_alarming);
            let is_bulk = !node.is_alarming
                && depth > 0
                && node.bytes > 4096
                && !node.children().is_empty()
                && self.nodes > MOST_NODES / 2;
            if (node.is_alarming || quiet <= most_quiet && !is_bulk)
                && (self.nodes < MOST_NODES || !node.children().is_empty())
            {
                self.nodes += 1;
                children.push(node);
            } else {
                self.nodes -= node.size() - 1;
            }
        }
        children.shrink_to_fit();
        if has_keys { Value::Object(children) } else { Value::List(children) }
    }

    /// Reads a list of nothing but strings as one text, since its lines mean more together than each alone.
    fn lines(&mut self) -> Option<String> {
        let (start, mut text) = (self.at, String::new());
        self.at += 1;
        loop {
            self.at += run_length(self.rest().as_bytes(), |byte| byte <= b' ' || byte == b',');
            match self.rest().bytes().next().filter(|_| key_length(self.rest()).is_none()) {
                Some(quote @ (b'"' | b'\'')) => {
                    let line = self.wrapped_string(quote);
                    text.extend([line.strip_suffix('\n').unwrap_or(&line), "\n"]);
                }
                end @ (None | Some(b']')) if !text.is_empty() => {
                    self.at += usize::from(end.is_some());
                    return Some(text);
                }
                _ => {
                    self.at = start;
                    return None;
                }
            }
        }
    }

    /// Reads a bare value. A call such as `KeyError('size')` is one word.
    fn word(&mut self) -> &'a str {
        let rest = self.rest();
        let mut length = run_length(rest.as_bytes(), |byte| !b",:{}[]()\"'\n".contains(&byte));
        length += call_length(&rest[length..]);
        self.at += length;
        rest[..length].trim_end()
    }

    /// Reads Rust's `Err(…)` or Ruby's `#<KeyError: …>`, and returns what it holds on one line.
    fn error(&mut self) -> Option<String> {
        let (rest, is_rust) = (self.rest(), self.rest().starts_with("Err("));
        let inner = if is_rust {
            rest.get("Err(".len()..("Err".len() + call_length(&rest["Err".len()..])).saturating_sub(1))?
        } else {
            let line = rest[..rest.floor_char_boundary(LONGEST_CALL)].strip_prefix("#<")?.lines().next()?;
            let end = line.find(">,").or_else(|| line.find(">}")).or_else(|| line.rfind('>'))?;
            Some(&line[..end]).filter(|it| it.split(':').any(fields::is_class_name))?
        };
        self.at += inner.len() + if is_rust { "Err()".len() } else { "#<>".len() };
        let text =
            Vec::from_iter(inner.split_whitespace()).join(" ").replace(", }", " }").replace(", )", ")");
        Some(text.replace("( ", "(").trim_end_matches(',').trim_matches('"').into())
    }

    /// Reads a string, and the rest of it that a pretty-printer has put on the next lines.
    fn wrapped_string(&mut self, quote: u8) -> Cow<'a, str> {
        let mut text = self.string(quote);
        while let Some(next) =
            self.rest().trim_start_matches([' ', '+']).strip_prefix('\n').map(str::trim_start)
            && let Some(quote) = next.bytes().next().filter(|byte| matches!(byte, b'"' | b'\''))
            && key_length(next).is_none()
        {
            self.at = self.text.len() - next.len();
            *text.to_mut() += &self.string(quote);
        }
        text
    }

    fn string(&mut self, quote: u8) -> Cow<'a, str> {
        let (bytes, start) = (self.text.as_bytes(), self.at + 1);
        let mut end = start;
        self.at = loop {
            let Some(length) = bytes.get(end..).and_then(|rest| memchr::memchr3(quote, b'\\', b'\n', rest))
            else {
                end = bytes.len();
                break end;
            };
            end += length;
            if bytes[end] == b'\\' {
                end += 2;
                continue;
            }
            let next = bytes[end + 1..].iter().find(|&&byte| byte != b' ');
            if bytes[end] == b'\n'
                || next.is_none_or(|byte| b",:}])\n".contains(byte))
                || bytes[end + 1..].starts_with(b" +\n")
            {
                break end + 1;
            }
            // The string's own end was cut out, and this quote opens a key.
            if key_length(&self.text[end..]).is_some() {
                break end;
            }
            end += 1;
        };
        unescape(&self.text[start..end])
    }
}

fn finished<'a>(key: Cow<'a, str>, value: Value<'a>, bytes: usize) -> Node<'a> {
    let mut node = Node { key, value, bytes, is_alarming: false };
    node.is_alarming = node.children().iter().any(|child| child.is_alarming) || fields::is_alarming(&node);
    node
}

/// Returns the length of the brackets that `text` starts with, and of what they hold.
fn call_length(text: &str) -> usize {
    let call = if text.starts_with('(') { &text.as_bytes()[..text.len().min(LONGEST_CALL)] } else { &[] };
    let mut depth = 0;
    let closes = |&at: &usize| {
        depth += if call[at] == b'(' { 1 } else { -1 };
        depth == 0
    };
    // A message may open a bracket that it never closes.
    let end = memchr::memchr2_iter(b'(', b')', call).find(closes).or_else(|| memchr::memchr(b')', call));
    end.map_or(0, |at| at + 1)
}

/// Returns the length, with its quotes, of the key that `text` starts with.
pub fn key_length(text: &str) -> Option<usize> {
    let (&quote, rest) = text.as_bytes().split_first().filter(|(quote, _)| matches!(quote, b'"' | b'\''))?;
    let length =
        run_length(&rest[..rest.len().min(LONGEST_KEY)], |byte| byte != quote && !b"\n\\,{".contains(&byte));
    let after = rest[length..].strip_prefix(&[quote])?;
    let after = after.strip_prefix(b" ").unwrap_or(after);
    (length > 0 && (after.starts_with(b":") || after.starts_with(b"=>"))).then_some(length + 2)
}

/// Returns the length of the key without quotes that `text` starts with, as Node and Ruby print one before a plain value.
pub fn bare_key_length(text: &str) -> Option<usize> {
    let length = run_length(text.as_bytes(), is_word_byte);
    // Ruby may put a value on the line under its key.
    let rest = &text[length..];
    let value = rest.strip_prefix(": ").or_else(|| Some(rest.strip_prefix("=>")?.trim_ascii_start()));
    let value = value.filter(|_| text.starts_with(char::is_alphabetic))?;
    let is_plain = value.starts_with(|c: char| c.is_ascii_digit() || "'\"{[-:".contains(c))
        || ["true", "false", "null", "nil", "undefined", "#<"].iter().any(|word| value.starts_with(word));
    is_plain.then_some(length)
}

/// Decodes the escapes of JSON and Python. One that is unknown or cut off stays as it is.
pub fn unescape(text: &str) -> Cow<'_, str> {
    if !text.contains('\\') {
        return Cow::Borrowed(text);
    }
    let (mut decoded, mut rest) = (String::with_capacity(text.len()), text);
    while let Some((before, escape)) = rest.split_once('\\') {
        decoded += before;
        let (c, length) = escaped(escape).unwrap_or(('\\', 0));
        decoded.push(c);
        rest = &escape[length..];
    }
    Cow::Owned(decoded + rest)
}

fn escaped(escape: &str) -> Option<(char, usize)> {
    let hex = |from: usize, digits: usize| u32::from_str_radix(escape.get(from..from + digits)?, 16).ok();
    Some(match escape.chars().next()? {
        'n' => ('\n', 1),
        'r' => ('\r', 1),
        't' => ('\t', 1),
        c @ ('"' | '\'' | '\\' | '/') => (c, 1),
        'x' => (char::from_u32(hex(1, 2)?)?, 3),
        'u' => match char::from_u32(hex(1, 4)?) {
            Some(c) => (c, 5),
            None => (char::decode_utf16([hex(1, 4)? as u16, hex(7, 4)? as u16]).next()?.ok()?, 11),
        },
        _ => return None,
    })
}
