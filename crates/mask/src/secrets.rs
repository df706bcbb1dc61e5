//! The values that are known to be secret, and masking with them.

use std::borrow::Cow;
use std::ffi::OsString;
use std::fmt;
use std::sync::Arc;

use memchr::memmem::Finder;

use crate::bytes::is_any_of;
use crate::named::holds_secret;
use crate::search::search;
use crate::value::{is_path, is_unlike_a_word};
use crate::{MASK, Secret, name};

/// Values that test set-ups use as passwords. Masking them would blot out ordinary words.
#[rustfmt::skip]
const COMMON: [&str; 20] = [
    "password", "postgres", "postgresql", "changeme", "localhost", "development", "production", "disabled", "anonymous",
    "username", "rabbitmq", "database", "keychain", "placeholder", "unknown", "external", "internal", "test-key", "test_key",
    "testtest",
];
/// One mask can uncover the name of another secret, but not for long.
const MOST_PASSES: usize = 8;

/// Masks credentials, and values that are known to be secret. The default knows no such value.
#[derive(Clone, Default)]
pub struct Secrets {
    values: Option<Arc<[Finder<'static>]>>,
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Secrets({} values)", self.values().len())
    }
}

impl Secrets {
    /// Takes the values of the secret-named `variables`, and the credentials within the others, such as a URL's
    /// password. Paths, and short or common values such as `true`, are left out.
    pub fn of_environment(variables: impl IntoIterator<Item = (OsString, OsString)>) -> Self {
        let mut values = Vec::new();
        for (name, value) in variables {
            let value = value.to_string_lossy();
            let inner = search(value.as_bytes()).found.into_iter().map(|secret| &value[secret.value]);
            let sureness =
                name::sureness(name.as_encoded_bytes()).filter(|_| name != "PWD" && name != "OLDPWD");
            // Output is masked line by line, so each line of a value counts alone.
            let lines = value
                .lines()
                .map(str::trim)
                .filter(|line| sureness.is_some_and(|sureness| holds_secret(sureness, line.as_bytes())));
            values.extend(lines.chain(inner).filter(|value| is_telling(value)).flat_map(spellings));
        }
        values.sort_unstable();
        values.dedup();
        let finders = values.iter().map(|value| Finder::new(value).into_owned());
        Self { values: (!values.is_empty()).then(|| finders.collect()) }
    }

    /// Returns `text` with a marker for each secret. Masking it again changes nothing.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        for _ in 0..MOST_PASSES {
            match replaced(&text, &self.find(text.as_bytes())) {
                Cow::Owned(masked) => text = Cow::Owned(masked),
                Cow::Borrowed(_) => break,
            }
        }
        text
    }

    /// Masks only the known values. Unlike a name, they mean the same in text that is still to be decoded.
    pub fn mask_values<'a>(&self, text: &'a str) -> Cow<'a, str> {
        replaced(text, &self.with_values(text.as_bytes(), Vec::new()))
    }

    /// Returns the secrets in `text`, in order and apart.
    pub fn find(&self, text: &[u8]) -> Vec<Secret> {
        self.with_values(text, search(text).found)
    }

    /// Adds the known values to what was `found` in `text`, and joins those that overlap.
    pub(crate) fn with_values(&self, text: &[u8], mut found: Vec<Secret>) -> Vec<Secret> {
        for finder in self.values() {
            let secret = |start| Secret { clue_start: start, value: start..start + finder.needle().len() };
            found.extend(finder.find_iter(text).map(secret));
        }
        found.sort_by_key(|secret| secret.value.start);
        found.dedup_by(|next, secret| {
            let overlaps = next.value.start < secret.value.end;
            if overlaps {
                secret.value.end = secret.value.end.max(next.value.end);
            }
            overlaps
        });
        found
    }

    fn values(&self) -> &[Finder<'static>] {
        self.values.as_deref().unwrap_or_default()
    }
}

/// Tells whether `value` would seldom stand in a text for another reason.
fn is_telling(value: &str) -> bool {
    let bytes = value.as_bytes();
    (bytes.len() >= 8 || is_unlike_a_word(bytes))
        && !is_any_of(bytes, &COMMON)
        && !is_path(bytes)
        && !value.starts_with("-----")
        && !value.contains(MASK.trim_matches(['[', ']']))
}

/// Returns `value` as it stands in plain text, in JSON and in a URL.
fn spellings(value: &str) -> [String; 3] {
    let json = serde_json::to_string(value).expect("any text can be JSON");
    let in_url = |byte: u8| match byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    [value.to_owned(), json[1..json.len() - 1].to_owned(), value.bytes().map(in_url).collect()]
}

/// Adds `text` to `out`, with a marker for each secret that was `found` in it.
pub fn write_masked(text: &[u8], found: &[Secret], out: &mut Vec<u8>) {
    let mut copied = 0;
    for Secret { value, .. } in found {
        out.extend_from_slice(&text[copied..value.start]);
        out.extend_from_slice(MASK.as_bytes());
        copied = value.end;
    }
    out.extend_from_slice(&text[copied..]);
}

pub fn replaced<'a>(text: &'a str, found: &[Secret]) -> Cow<'a, str> {
    if found.is_empty() {
        return Cow::Borrowed(text);
    }
    let mut masked = Vec::with_capacity(text.len());
    write_masked(text.as_bytes(), found, &mut masked);
    Cow::Owned(String::from_utf8(masked).expect("a secret is whole characters"))
}
