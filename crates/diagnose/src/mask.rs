//! Masks credentials.
//!
//! Text is masked after its escapes are decoded and before it is shortened, so that no cut can part a
//! secret from the words that mark it as one.

use std::borrow::Cow;
use std::ops::Range;

use crate::text::{run_length, run_length_back};

pub(crate) const MASK: &str = "[masked]";

/// How the keys of well-known services start, and the least bytes that follow.
#[rustfmt::skip]
const KEY_PREFIXES: &[(&str, usize)] = &[
    ("sk-", 16), ("sk_live_", 10), ("sk_test_", 10), ("rk_live_", 10), ("whsec_", 16), ("gsk_", 20), ("xai-", 30),
    ("ghp_", 16), ("gho_", 16), ("ghu_", 16), ("ghs_", 16), ("ghr_", 16), ("github_pat_", 16), ("glpat-", 16),
    ("xoxb-", 10), ("xoxp-", 10), ("xoxa-", 10), ("xoxr-", 10), ("xoxs-", 10), ("xapp-", 10),
    ("AKIA", 16), ("ASIA", 16), ("AIza", 30), ("ya29.", 20), ("GOCSPX-", 20), ("SG.", 40), ("eyJ", 30),
    ("npm_", 30), ("pypi-", 40), ("hf_", 30), ("dckr_pat_", 20), ("dop_v1_", 30), ("shpat_", 30), ("hvs.", 20),
];
/// For the first byte of each prefix, a bit for its second byte. Most words are ruled out by these alone.
static KEY_STARTS: [u64; 256] = {
    let (mut starts, mut index) = ([0; 256], 0);
    while index < KEY_PREFIXES.len() {
        let prefix = KEY_PREFIXES[index].0.as_bytes();
        starts[prefix[0] as usize] |= 1 << (prefix[1] % 64);
        index += 1;
    }
    starts
};
/// How the names of settings that hold a secret end, without separators.
#[rustfmt::skip]
const SECRET_NAMES: [&str; 15] = [
    "password", "passwd", "passphrase", "pwd", "secret", "token", "apikey", "accesskey", "secretkey", "privatekey",
    "accountkey", "authorization", "cookie", "signature", "sig",
];
const SCHEMES: [&str; 4] = ["bearer ", "basic ", "token ", "digest "];
const WEBHOOKS: [&str; 2] = ["hooks.slack.com/services/", "discord.com/api/webhooks/"];

/// Judging a value by more bytes would take quadratic time on a line of near misses.
const MOST_PROBED: usize = 128;

/// A credential in a text.
pub(crate) struct Secret {
    /// Where the words that give it away start.
    pub clue_start: usize,
    pub value: Range<usize>,
}

/// Returns `text` with well-known credential shapes replaced by a marker.
pub fn mask_credentials(text: &str) -> Cow<'_, str> {
    let (mut masked, mut copied) = (String::new(), 0);
    for Secret { value, .. } in secrets(text.as_bytes()) {
        masked += &text[copied..value.start];
        masked += MASK;
        copied = value.end;
    }
    if masked.is_empty() { Cow::Borrowed(text) } else { Cow::Owned(masked + &text[copied..]) }
}

/// Finds the credentials in `text`, in order. Each value starts and ends beside an ASCII character.
pub(crate) fn secrets(text: &[u8]) -> impl Iterator<Item = Secret> {
    let mut at = 0;
    std::iter::from_fn(move || {
        while at < text.len() {
            let word = run_length(&text[at..], |byte| byte.is_ascii_alphanumeric());
            let secret = match text[at] {
                b':' | b'=' => url_password(text, at).or_else(|| named_value(text, at)),
                b'-' => private_key(text, at).or_else(|| flag_value(text, at)),
                _ if word > 0 => starting_in_word(text, at),
                _ => None,
            };
            if let Some(mut secret) = secret {
                if secret.value.len() == MOST_PROBED {
                    secret.value.end += run_length(&text[secret.value.end..], is_value_byte);
                }
                at = secret.value.end;
                return Some(secret);
            }
            at += word.max(1);
        }
        None
    })
}

/// Tells whether a field of this name holds a secret, whatever its value looks like.
pub(crate) fn is_secret_name(name: &str) -> bool {
    secret_name(name.as_bytes()).is_some_and(|sureness| sureness == Sureness::Sure)
}

#[derive(PartialEq)]
enum Sureness {
    Sure,
    /// Parsers speak of a "token" too, so the value has to look generated.
    Unsure,
}

fn secret_name(name: &[u8]) -> Option<Sureness> {
    let letters =
        || name.iter().rev().filter(|byte| byte.is_ascii_alphanumeric()).map(u8::to_ascii_lowercase);
    let last = letters().next()?;
    let ending = SECRET_NAMES.iter().find(|ending| {
        ending.as_bytes().last() == Some(&last) && letters().take(ending.len()).eq(ending.bytes().rev())
    })?;
    let is_bare = letters().count() == ending.len();
    let is_unsure = matches!(*ending, "sig" | "signature" | "pwd") || *ending == "token" && is_bare;
    Some(if is_unsure { Sureness::Unsure } else { Sureness::Sure })
}

fn starting_in_word(text: &[u8], at: usize) -> Option<Secret> {
    // The word may open with the rest of an escape, as in `\nghp_…`, `%20ghp_…` or `\u0020ghp_…`.
    let escape = match (at.checked_sub(1).map(|before| text[before]), text[at]) {
        (Some(b'\\'), b'u') => 5,
        (Some(b'\\'), b'x') => 3,
        (Some(b'\\'), _) => 1,
        (Some(b'%'), _) => 2,
        _ => 0,
    };
    let starting_at = |at| known_key(text, at).or_else(|| after_known_words(text, at));
    starting_at(at).or_else(|| (escape > 0 && at + escape < text.len()).then(|| starting_at(at + escape))?)
}

fn known_key(text: &[u8], at: usize) -> Option<Secret> {
    let rest = &text[at..];
    if KEY_STARTS[usize::from(rest[0])] >> (rest.get(1)? % 64) & 1 == 0 {
        return None;
    }
    let starts =
        |prefix: &[u8]| prefix[0] == rest[0] && Some(&prefix[1]) == rest.get(1) && rest.starts_with(prefix);
    let &(prefix, least) = KEY_PREFIXES.iter().find(|(prefix, _)| starts(prefix.as_bytes()))?;
    let is_dotted = prefix == "eyJ" || prefix.ends_with('.');
    let is_key =
        |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_') || is_dotted && byte == b'.';
    let body = &rest[prefix.len()..];
    let probe = &body[..run_length(&body[..body.len().min(MOST_PROBED)], is_key)];
    // `npm_config_registry` and `sk-learn-compatible` are names: short words, all in small letters.
    let is_name = probe
        .split(|byte| matches!(byte, b'-' | b'_'))
        .all(|word| word.len() < 14 && word.iter().all(u8::is_ascii_lowercase));
    (probe.len() >= least && !is_name)
        .then(|| Secret { clue_start: at, value: at..at + prefix.len() + run_length(body, is_key) })
}

fn after_known_words(text: &[u8], at: usize) -> Option<Secret> {
    let rest = &text[at..];
    let clue = match rest[0] {
        b'B' | b'b' => ["bearer ", "bearer%20"].into_iter().find(|clue| starts_with_any_case(rest, clue))?,
        b'h' | b'd' if matches!(rest.get(4), Some(b's' | b'o')) => {
            WEBHOOKS.into_iter().find(|clue| rest.starts_with(clue.as_bytes()))?
        }
        _ => return None,
    };
    let value = bare_value(text, at + clue.len());
    is_unlike_a_word(&text[value.clone()]).then_some(Secret { clue_start: at, value })
}

/// Finds the password in `scheme://user:password@host`, where the slashes may be escaped.
fn url_password(text: &[u8], colon: usize) -> Option<Secret> {
    const MOST_BYTES: usize = 2048;
    let slashes = run_length(&text[colon + 1..], |byte| matches!(byte, b'/' | b'\\'));
    if text[colon] != b':' || slashes < 2 {
        return None;
    }
    let start = colon + 1 + slashes;
    let rest = &text[start..text.len().min(start + MOST_BYTES)];
    memchr::memchr(b'@', rest)?;
    let url = &rest[..run_length(rest, |byte| byte > b' ' && !matches!(byte, b'"' | b'<' | b'>'))];
    let user = run_length(url, |byte| !matches!(byte, b':' | b'/'));
    if url.get(user) != Some(&b':') {
        let token = url[..user].iter().position(|&byte| byte == b'@')?;
        return looks_generated(&url[..token])
            .then_some(Secret { clue_start: colon, value: start..start + token });
    }
    let after = &url[user + 1..];
    let port = run_length(after, |byte| byte.is_ascii_digit());
    if port > 0 && matches!(after.get(port), Some(b'/' | b',' | b'\\')) {
        return None;
    }
    // A careless password holds `/` or `@` itself, while `/@` opens a package's scope.
    let mut signs = memchr::memrchr_iter(b'@', after);
    let length = signs.clone().find(|&at| !after[..at].ends_with(b"/")).or_else(|| signs.next())?;
    (length > 0).then_some(Secret { clue_start: colon, value: start + user + 1..start + user + 1 + length })
}

/// Finds the value in `API_KEY=…`, `"password": "…"` or `Authorization: Basic …`.
fn named_value(text: &[u8], separator: usize) -> Option<Secret> {
    let is_padding = |byte| matches!(byte, b' ' | b'"' | b'\'' | b'\\');
    let name_end = separator - run_length_back(&text[..separator], is_padding);
    let clue_start = name_end - run_length_back(&text[..name_end], is_name_byte);
    let sureness = secret_name(&text[clue_start..name_end])?;
    let after = separator + 1 + usize::from(text.get(separator + 1) == Some(&b'>'));
    let padding = &text[after..after + run_length(&text[after..], is_padding)];
    let start = after + padding.len();
    if matches!(text.get(start), Some(b':' | b'=')) {
        return None;
    }
    let scheme = SCHEMES.iter().find(|scheme| starts_with_any_case(&text[start..], scheme));
    let start = start + scheme.map_or(0, |scheme| scheme.len());
    let quote = padding.last().filter(|&&byte| matches!(byte, b'"' | b'\''));
    let is_cookie = text[clue_start..name_end].to_ascii_lowercase().ends_with(b"cookie");
    let value = match quote {
        Some(&quote) => quoted_value(text, start, quote, padding.contains(&b'\\')),
        None if is_cookie && text[bare_value(text, start)].contains(&b'=') => {
            start..start + run_length(&text[start..], |byte| byte >= b' ' && byte != b'"')
        }
        None => bare_value(text, start),
    };
    let bytes = &text[value.clone()];
    // After a colon or a spaced `=` there may as well be prose or code.
    let is_assigned = quote.is_some() || scheme.is_some() || text[separator] == b'=' && padding.is_empty();
    let is_secret = match sureness {
        _ if is_placeholder(bytes) => false,
        Sureness::Sure if is_cookie => bytes.contains(&b'='),
        Sureness::Sure => is_assigned || is_unlike_a_word(bytes),
        Sureness::Unsure => looks_generated(bytes),
    };
    is_secret.then_some(Secret { clue_start, value })
}

/// Finds the value in `--password VALUE` or `-u user:password`.
fn flag_value(text: &[u8], at: usize) -> Option<Secret> {
    if !matches!(text[..at], [] | [.., b'\\', _] | [.., ..=b' ' | b'"' | b'\'']) {
        return None;
    }
    let flag = &text[at..at + run_length(&text[at..], is_name_byte)];
    let rest = text[at + flag.len()..].strip_prefix(b" ")?;
    let start = text.len() - rest.len() + usize::from(matches!(rest.first(), Some(b'"' | b'\'')));
    let mut value = bare_value(text, start);
    if matches!(flag, b"-u" | b"--user") {
        value = bare_value(text, start + memchr::memchr(b':', &text[value])? + 1);
    } else if !flag.starts_with(b"--") || secret_name(flag).is_none() {
        return None;
    }
    is_unlike_a_word(&text[value.clone()]).then_some(Secret { clue_start: at, value })
}

fn private_key(text: &[u8], at: usize) -> Option<Secret> {
    let label = text[at..].strip_prefix(b"-----BEGIN ")?;
    let label = &label[..run_length(label, |byte| byte.is_ascii_uppercase() || byte == b' ')];
    memchr::memmem::find(label, b"PRIVATE KEY")?;
    let dashes = at + "-----BEGIN ".len() + label.len();
    let start = dashes + run_length(&text[dashes..], |byte| byte == b'-');
    let is_body = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=\\ \t\r\n:,._-".contains(&byte);
    let length = (start..text.len())
        .take_while(|&end| is_body(text[end]) && !text[end..].starts_with(b"-----"))
        .count();
    (length > 0).then_some(Secret { clue_start: at, value: start..start + length })
}

fn quoted_value(text: &[u8], start: usize, quote: u8, is_escaped: bool) -> Range<usize> {
    let closes =
        |&at: &usize| text[at] == b'\n' || text[at] == quote && (is_escaped || text[at - 1] != b'\\');
    let end = (start..text.len()).find(closes).unwrap_or(text.len());
    start..end - run_length_back(&text[start..end], |byte| byte == b'\\')
}

/// Returns the start of the value at `start`: enough to judge it by. [`secrets`] finds the rest.
fn bare_value(text: &[u8], start: usize) -> Range<usize> {
    let end = text.len().min(start + MOST_PROBED);
    start..start + run_length(&text[start..end], is_value_byte)
}

fn is_value_byte(byte: u8) -> bool {
    byte > b' ' && !matches!(byte, b'"' | b'\'' | b'`' | b',' | b';' | b'&' | b'\\' | b'<' | b'>')
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

fn is_placeholder(value: &[u8]) -> bool {
    const WORDS: [&[u8]; 7] = [b"null", b"None", b"nil", b"true", b"false", MASK.as_bytes(), b"[secure]"];
    let value = &value[..value.len() - run_length_back(value, |byte| matches!(byte, b')' | b'}'))];
    value.iter().all(|&byte| byte == b'*') || value.starts_with(b"${") || WORDS.contains(&value)
}

fn is_unlike_a_word(value: &[u8]) -> bool {
    let is_code = value.iter().any(|byte| matches!(byte, b'(' | b'[' | b'{'));
    let has_letter = value.iter().any(u8::is_ascii_alphabetic);
    let has_digit = value.iter().any(u8::is_ascii_digit);
    !is_code && value.len() >= 6 && (has_letter && has_digit || value.len() >= 20)
}

fn looks_generated(value: &[u8]) -> bool {
    value.len() >= 12 && is_unlike_a_word(value) && !value.contains(&b' ') && !value.starts_with(b"/")
}

fn starts_with_any_case(text: &[u8], prefix: &str) -> bool {
    text.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix.as_bytes()))
}
