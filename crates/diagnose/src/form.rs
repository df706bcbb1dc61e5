//! The two forms of a diagnosis, and what text costs in each.

use crate::Diagnosis;
use crate::text::clip::{clip, shorten_paths};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Form {
    Text,
    Json,
}

impl Form {
    /// Returns the bytes that `text` takes. It holds no control characters but tabs and line ends.
    pub fn size(self, text: &str) -> usize {
        match self {
            Self::Text => text.len(),
            Self::Json => {
                text.len() + text.bytes().filter(|byte| matches!(byte, b'"' | b'\\' | b'\n' | b'\t')).count()
            }
        }
    }

    /// Returns the bytes that `diagnosis` takes. One that is stored as JSON is shown as text later.
    pub fn size_of(self, diagnosis: &Diagnosis) -> usize {
        let text = diagnosis.to_string().len();
        match self {
            Self::Text => text,
            Self::Json => {
                text.max(serde_json::to_string(diagnosis).expect("a diagnosis is plain data").len() + 1)
            }
        }
    }

    /// Shortens `text` to take at most `limit` bytes.
    pub fn clip(self, text: &str, limit: usize) -> String {
        let text = &if self.size(text) > limit { shorten_paths(text) } else { text.to_owned() };
        let focus = crate::formats::vocabulary::alarm(text).map(|alarm| alarm.at);
        let mut bytes = limit;
        loop {
            let clipped = clip(text, bytes, focus);
            match self.size(&clipped).saturating_sub(limit) {
                0 => return clipped.into_owned(),
                excess => bytes = clipped.len() - excess.div_ceil(2),
            }
        }
    }
}
