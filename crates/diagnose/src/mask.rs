//! Masks credentials.

use std::borrow::Cow;

/// Returns `text` with well-known credential shapes replaced by a marker.
pub fn mask_credentials(text: &str) -> Cow<'_, str> {
    let is_key = |word: &str| word.len() >= 20 && ["sk-", "ghp_", "AKIA"].iter().any(|p| word.starts_with(p));
    let keys = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_').filter(|w| is_key(w));
    keys.fold(Cow::Borrowed(text), |masked, key| Cow::Owned(masked.replace(key, "[masked]")))
}
