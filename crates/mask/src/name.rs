//! Judges whether a name is that of a secret.

use crate::bytes::{is_any_of, run_length_back};

/// How surely a name's value is a secret.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub enum Sureness {
    /// Parsers speak of a token too, and caches of a key, so the value has to look generated.
    Unsure,
    /// A count or a path may stand under it as well.
    Likely,
    /// A password can be anything.
    Sure,
}

/// The words that make a name a secret's. Each is a clue for the search.
#[rustfmt::skip]
pub const WORDS: [&str; 15] = [
    "password", "passwd", "passphrase", "pass", "pwd", "secret", "token", "key", "authorization", "auth", "cookie",
    "signature", "sig", "credentials", "credential",
];
/// No name is longer.
pub const MOST_BYTES: usize = 80;
const SECRET_KEYS: [&str; 9] =
    ["api", "access", "secret", "private", "account", "signing", "encryption", "master", "license"];
#[rustfmt::skip]
const OPEN_KEYS: [&str; 14] = [
    "public", "pub", "cache", "primary", "foreign", "sort", "partition", "idempotency", "project", "issue", "object", "row",
    "unique", "gpg",
];
/// A name that ends in one of these says something about a secret, and does not hold it.
#[rustfmt::skip]
const ABOUT: [&str; 14] =
    ["file", "path", "dir", "url", "uri", "name", "id", "type", "endpoint", "helper", "command", "cmd", "arn", "env"];

/// Tells whether a field of this name holds a secret, whatever its value looks like.
pub fn is_secret_name(name: &str) -> bool {
    sureness(name.as_bytes()) >= Some(Sureness::Likely)
}

pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

pub fn is_in_capitals(name: &[u8]) -> bool {
    !name.iter().any(u8::is_ascii_lowercase)
}

/// Judges a name by its last word or, as in `SECRET_KEY_BASE`, by the one before that.
pub fn sureness(name: &[u8]) -> Option<Sureness> {
    by_last_word(name).or_else(|| {
        let (rest, last) = name.split_at(name.iter().rposition(|&byte| byte == b'_')?);
        let is_secret = by_last_word(rest)? >= Sureness::Likely && !is_any_of(&last[1..], &ABOUT);
        is_secret.then_some(Sureness::Unsure)
    })
}

fn by_last_word(name: &[u8]) -> Option<Sureness> {
    let name = without_number(name);
    let (word, before) = WORDS.iter().find_map(|word| Some((*word, strip_word(name, word)?)))?;
    let stem = without_tail(before);
    // `bypass` and `monkey` only end like such a word.
    let is_apart = stem.is_empty()
        || stem.len() < before.len()
        || name[before.len()].is_ascii_uppercase() && !is_in_capitals(stem);
    let follows = |words: &[&str]| words.iter().any(|word| strip_word(stem, word).is_some());
    match word {
        "password" | "passwd" | "passphrase" => Some(Sureness::Sure),
        "token" if stem.is_empty() && !name.starts_with(b"--") && !is_in_capitals(name) => {
            Some(Sureness::Unsure)
        }
        "secret" | "token" | "authorization" | "cookie" | "pwd" => Some(Sureness::Likely),
        "key" if follows(&SECRET_KEYS) => Some(Sureness::Likely),
        _ if !is_apart => None,
        "key" if stem.is_empty() || follows(&OPEN_KEYS) => None,
        "key" | "credentials" | "credential" if is_in_capitals(name) => Some(Sureness::Likely),
        // Alone and in capitals, it is a test's verdict.
        "pass" if name == b"PASS" => None,
        "pass" => Some(Sureness::Likely),
        _ => Some(Sureness::Unsure),
    }
}

fn strip_word<'a>(name: &'a [u8], word: &str) -> Option<&'a [u8]> {
    let (before, last) = name.split_at(name.len().checked_sub(word.len())?);
    last.eq_ignore_ascii_case(word.as_bytes()).then_some(before)
}

/// Drops the number in `PASSWORD_2`. With more than one, as in `libsecret-1-0`, a name is a package's.
fn without_number(name: &[u8]) -> &[u8] {
    let name = &name[..name.len() - run_length_back(name, |byte| byte.is_ascii_digit())];
    &name[..name.len() - run_length_back(name, |byte| !byte.is_ascii_alphanumeric())]
}

/// Drops what follows the last letter.
fn without_tail(name: &[u8]) -> &[u8] {
    &name[..name.len() - run_length_back(name, |byte| !byte.is_ascii_alphabetic())]
}
