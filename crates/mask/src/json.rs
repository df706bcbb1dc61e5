//! Masks a JSON document so that it stays valid, and changes no byte outside a secret's string.

use std::borrow::Cow;

use serde::de::IgnoredAny;

use crate::bytes::run_length;
use crate::name::{self, Sureness};
use crate::named::holds_secret;
use crate::search::search;
use crate::{MASK, Secrets};

impl Secrets {
    /// Masks inside the strings of `json`, and the values under secret-named keys. Valid JSON stays valid, and
    /// anything else is masked as text.
    pub fn mask_json<'a>(&self, json: &'a str) -> Cow<'a, str> {
        self.mask_document(json).unwrap_or_else(|| self.mask(json))
    }

    /// Returns nothing if `json` is not valid.
    pub(crate) fn mask_document<'a>(&self, json: &'a str) -> Option<Cow<'a, str>> {
        serde_json::from_str::<IgnoredAny>(json).ok()?;
        let bytes = json.as_bytes();
        // Read as text, the document shows the secrets that an earlier string names, as in `["--password", "…"]`.
        let mut named = search(bytes).found.into_iter().peekable();
        let (mut masked, mut copied, mut at) = (String::new(), 0, 0);
        // How surely the key above is a secret's. The items of a list all stand under it.
        let (mut under, mut outer) = (None, Vec::new());
        while at < bytes.len() {
            let start = at;
            at += 1;
            let replacement = match bytes[start] {
                b'"' => {
                    at = string_end(bytes, at);
                    let text = decoded(&json[start..at]);
                    let is_key = json[at..].trim_start().starts_with(':');
                    while named.next_if(|secret| secret.value.start <= start).is_some() {}
                    let is_named = named
                        .peek()
                        .is_some_and(|secret| secret.clue_start < start && secret.value.end == at - 1);
                    let is_secret =
                        is_named || under.is_some_and(|sureness| holds_secret(sureness, text.as_bytes()));
                    if is_key {
                        under = name::sureness(text.as_bytes()).filter(|_| !text.contains(' '));
                    }
                    match self.mask(&text) {
                        _ if is_secret && !is_key => MASK.to_owned(),
                        Cow::Owned(text) => text,
                        Cow::Borrowed(_) => continue,
                    }
                }
                b'-' | b'0'..=b'9' if under == Some(Sureness::Sure) => {
                    at += run_length(&bytes[at..], |byte| b"0123456789.eE+-".contains(&byte));
                    MASK.to_owned()
                }
                b'{' => {
                    outer.push(under.take());
                    continue;
                }
                b'}' => {
                    under = outer.pop().flatten();
                    continue;
                }
                _ => continue,
            };
            masked += &json[copied..start];
            masked += &serde_json::to_string(&replacement).expect("any text can be JSON");
            copied = at;
        }
        Some(if copied == 0 { Cow::Borrowed(json) } else { Cow::Owned(masked + &json[copied..]) })
    }
}

/// Returns the end of the string whose text starts at `at`.
fn string_end(json: &[u8], mut at: usize) -> usize {
    loop {
        at += memchr::memchr2(b'"', b'\\', &json[at..]).expect("a valid string is closed");
        if json[at] == b'"' {
            return at + 1;
        }
        at += 2;
    }
}

/// Half of a surrogate pair is no text, so a string that has one is read with its escapes.
fn decoded(literal: &str) -> Cow<'_, str> {
    let raw = &literal[1..literal.len() - 1];
    let text = raw.contains('\\').then(|| serde_json::from_str(literal).ok()).flatten();
    text.map_or(Cow::Borrowed(raw), Cow::Owned)
}
