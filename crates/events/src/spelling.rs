//! Finds a name in any of its usual spellings, or the one that was likely meant.

use crate::EventError;

/// Lowercases `name` and drops its separators, so that `provider_wait` meets `providerWait`.
pub(crate) fn squash(name: &str) -> String {
    name.chars().filter(|c| !matches!(c, '_' | '-' | ' ')).map(|c| c.to_ascii_lowercase()).collect()
}

/// Finds `text` among `names`, in any of the usual spellings.
#[inline]
pub(crate) fn lookup<T: Copy>(what: &'static str, names: &[(&str, T)], text: &str) -> Result<T, EventError> {
    let exact = names.iter().find(|(name, _)| *name == text);
    let found = exact.or_else(|| {
        let squashed = squash(text);
        names.iter().find(|(name, _)| name.eq_ignore_ascii_case(&squashed))
    });
    found
        .map(|(_, value)| *value)
        .ok_or_else(|| unknown(what, text, names.iter().map(|(name, _)| *name).collect()))
}

/// Returns the error for a name that is none of `known`.
#[cold]
pub(crate) fn unknown(what: &'static str, found: &str, known: Vec<&str>) -> EventError {
    /// Below this likeness, a guess misleads more than it helps.
    const ALIKE: f64 = 0.7;
    let start = squash(&found[..found.floor_char_boundary(64)]);
    let likeness = |name: &str| strsim::jaro_winkler(&start, &squash(name));
    let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let hint = match nearest.filter(|name| likeness(name) >= ALIKE) {
        Some(name) => format!("did you mean `{name}`?"),
        None => format!("use one of: {}", known.join(", ")),
    };
    EventError::Unknown { what, found: found.into(), hint: hint.into() }
}
