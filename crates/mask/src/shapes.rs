//! Finds the credentials that their own shape gives away.

use crate::Secret;
use crate::bytes::{ahead, run_length, starts_with_any_case, starts_word};
use crate::name::Sureness;
use crate::value::{self, is_harmless, is_unlike_a_word, looks_generated};

/// How the keys of well-known services start, and the least bytes that follow.
#[rustfmt::skip]
pub const KEY_PREFIXES: [(&str, usize); 32] = [
    ("sk-", 16), ("sk_live_", 10), ("sk_test_", 10), ("rk_live_", 10), ("whsec_", 16), ("gsk_", 20), ("xai-", 30),
    ("ghp_", 16), ("gho_", 16), ("ghu_", 16), ("ghs_", 16), ("ghr_", 16), ("github_pat_", 16), ("glpat-", 16),
    ("xoxb-", 10), ("xoxp-", 10), ("xoxa-", 10), ("xoxr-", 10), ("xoxs-", 10), ("xapp-", 10),
    ("AKIA", 16), ("ASIA", 16), ("AIza", 30), ("ya29.", 20), ("GOCSPX-", 20), ("SG.", 40), ("eyJ", 30),
    ("npm_", 30), ("pypi-", 40), ("hf_", 30), ("dckr_pat_", 20), ("dop_v1_", 30),
];
/// What a token follows, and the least bytes that it has.
#[rustfmt::skip]
pub const LEADS: [(&str, usize); 7] = [
    ("identified by '", 6),
    ("bearer ", 6), ("bearer%20", 6), ("hooks.slack.com/services/", 6), ("discord.com/api/webhooks/", 6), ("shpat_", 30), ("hvs.", 20),
];
/// The flags that take `user:password`.
pub const USER_FLAGS: [(&str, usize); 2] = [("-u", 0), ("--user", 0)];

pub fn known_key(text: &[u8], at: usize) -> Option<Secret> {
    let rest = starts_word(text, at).then(|| &text[at..])?;
    let starts = |prefix: &[u8]| prefix[0] == rest[0] && rest.starts_with(prefix);
    let &(prefix, least) = KEY_PREFIXES.iter().find(|(prefix, _)| starts(prefix.as_bytes()))?;
    let is_dotted = prefix == "eyJ" || prefix.ends_with('.');
    let is_key =
        |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_') || is_dotted && byte == b'.';
    let body = &rest[prefix.len()..];
    let probe = &body[..run_length(ahead(body, 0, 128), is_key)];
    // `npm_config_registry` and `sk-learn-compatible` are names: short words, all in small letters.
    let is_name = probe
        .split(|byte| matches!(byte, b'-' | b'_'))
        .all(|word| word.len() < 14 && word.iter().all(u8::is_ascii_lowercase));
    (probe.len() >= least && !is_name)
        .then(|| Secret { clue_start: at, value: at..at + prefix.len() + run_length(body, is_key) })
}

pub fn after_lead(text: &[u8], at: usize) -> Option<Secret> {
    let &(lead, least) = LEADS.iter().find(|(lead, _)| starts_with_any_case(&text[at..], lead))?;
    let value = value::bare(text, at + lead.len());
    (value.len() >= least && is_unlike_a_word(&text[value.clone()]) && starts_word(text, at))
        .then(|| Secret { clue_start: at, value: value::whole(text, value) })
}

/// Finds the password in `-u user:password`, also in a list of arguments.
pub fn user_password(text: &[u8], at: usize) -> Option<Secret> {
    let (flag, _) = USER_FLAGS.iter().find(|(flag, _)| text[at..].starts_with(flag.as_bytes()))?;
    let gap = run_length(ahead(text, at + flag.len(), 12), |byte| b" =,\"'\\".contains(&byte));
    let pair = value::bare(text, at + flag.len() + gap);
    let value = pair.start + memchr::memchr(b':', &text[pair.clone()])? + 1..pair.end;
    let password = &text[value.clone()];
    (gap > 0
        && text[pair.start] != b'+'
        && starts_word(text, at)
        && is_unlike_a_word(password)
        && !password.starts_with(b"//"))
    .then(|| Secret { clue_start: at, value: value::whole(text, value) })
}

/// Finds the password in `scheme://user:password@host`, where the slashes may be escaped.
pub fn url_password(text: &[u8], colon: usize) -> Option<Secret> {
    let slashes = run_length(ahead(text, colon + 1, 16), |byte| matches!(byte, b'/' | b'\\'));
    if text[colon] != b':' || slashes < 2 {
        return None;
    }
    let start = colon + 1 + slashes;
    let rest = ahead(text, start, 2048);
    let rest = &rest[..memchr::memchr2(b' ', b'\n', rest).unwrap_or(rest.len())];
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
    (!is_harmless(&after[..length], Sureness::Sure))
        .then_some(Secret { clue_start: colon, value: start + user + 1..start + user + 1 + length })
}
