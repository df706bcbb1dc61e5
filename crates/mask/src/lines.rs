//! Masks one line after another, where a line may hold the secret that an earlier one announced.

use std::borrow::Cow;
use std::mem;

use crate::search::search;
use crate::secrets::replaced;
use crate::{Secret, Secrets, command, named, pair, private_key};

/// How many lines without a full row a private key may have in a row, as its headers are.
const KEY_PATIENCE: u8 = 4;

/// Masks the lines of one text, in their order.
#[derive(Debug, Clone, Default)]
pub struct LineMasker {
    secrets: Secrets,
    /// How many more lines may belong to a private key.
    key_lines: u8,
    /// The end of the last line, if that has a name whose value may be on the next.
    open_name: Vec<u8>,
    /// The start of the line that was foreseen, after a line end.
    next: Vec<u8>,
    /// The end of the lines before, if they leave a command or a list unfinished.
    unfinished: Vec<u8>,
}

impl Secrets {
    /// Returns a masker for text that is already cut into lines.
    pub fn line_masker(&self) -> LineMasker {
        LineMasker { secrets: self.clone(), ..LineMasker::default() }
    }
}

impl LineMasker {
    /// Returns the next line, which has no line end, with a marker for each secret.
    pub fn mask<'a>(&mut self, line: &'a str) -> Cow<'a, str> {
        replaced(line, &self.find(line.as_bytes()))
    }

    /// Tells whether the line after `line` may name its secret, and so should be [foreseen](Self::foresee).
    pub fn needs_next(line: &[u8]) -> bool {
        pair::opens_with_value(line)
    }

    /// Shows the line that follows the one to be masked next.
    pub fn foresee(&mut self, next: &[u8]) {
        self.next = [b"\n", &next[..next.len().min(pair::REACH)]].concat();
    }

    /// Tells whether the next line may be a row of a private key.
    pub fn is_in_private_key(&self) -> bool {
        self.key_lines > 0
    }

    pub(crate) fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    pub(crate) fn find(&mut self, line: &[u8]) -> Vec<Secret> {
        let mut search = search(line);
        if !self.next.is_empty() {
            search.found.extend(secrets_between(b"", line, &mem::take(&mut self.next)));
        }
        if self.key_lines > 0 {
            let (end, is_open) = private_key::rows(line, 0, 0, &mut search.found);
            self.key_lines = match is_open {
                true if end >= private_key::ROW_BYTES => KEY_PATIENCE,
                true => self.key_lines - 1,
                false => 0,
            };
        }
        if search.is_in_key {
            self.key_lines = KEY_PATIENCE;
        }
        if !self.open_name.is_empty() {
            let (name, offset) = (named::name_around(&self.open_name, 0), self.open_name.len() + 1);
            self.open_name.push(b'\n');
            self.open_name.extend_from_slice(line);
            let secret = named::find(&self.open_name, name).filter(|secret| secret.value.start >= offset);
            search.found.extend(secret.map(|Secret { value, .. }| Secret {
                clue_start: 0,
                value: value.start - offset..value.end - offset,
            }));
            self.open_name.clear();
        }
        if let Some(start) = search.open_name.filter(|start| line.len() - start < named::REACH) {
            self.open_name.extend_from_slice(&line[start..]);
        }
        self.go_on(line, &mut search.found);
        self.secrets.with_values(line, search.found)
    }

    /// Adds what is `found` in `line` as the rest of a command or a list.
    fn go_on(&mut self, line: &[u8], found: &mut Vec<Secret>) {
        let is_flag = || matches!(line.trim_ascii_start(), [b'-', ..] | [b'"' | b'\'', b'-', ..]);
        if !self.unfinished.is_empty()
            && (self.unfinished.ends_with(b"\\\n ") || is_flag() || Self::needs_next(line))
        {
            found.extend(secrets_between(&self.unfinished, line, b""));
        }
        if matches!(line.last(), Some(b'\\' | b',')) {
            self.unfinished.extend_from_slice(&line[line.len().saturating_sub(command::REACH)..]);
            self.unfinished.extend_from_slice(b"\n ");
            self.unfinished.drain(..self.unfinished.len().saturating_sub(command::REACH));
        } else {
            self.unfinished.clear();
        }
    }
}

/// Returns the secrets in `line`, as it reads between `before` and `after`.
fn secrets_between(before: &[u8], line: &[u8], after: &[u8]) -> impl Iterator<Item = Secret> + use<> {
    let (start, end) = (before.len(), before.len() + line.len());
    let values = search(&[before, line, after].concat()).found.into_iter().map(|secret| secret.value);
    let within = values.filter(move |value| start <= value.start && value.end <= end);
    within.map(move |value| Secret { clue_start: 0, value: value.start - start..value.end - start })
}
