//! The errors that attempts ended with: each in its own words, and grouped by fingerprint.

use std::borrow::Cow;
use std::path::Path;

use indexmap::IndexSet;
use serde::Deserialize;
use unstall_diagnose::Diagnosis;
use unstall_events::{Json, Record};
use unstall_mask::mask_credentials;

use crate::words::shortened;

/// Far more than a diagnosis holds. A scheduler may log anything in its place.
const MAX_BYTES: usize = 16 << 10;

/// Stands for one error.
#[derive(Clone, Copy)]
pub(crate) struct ErrorId {
    pub text: usize,
    pub fingerprint: usize,
}

/// The error of an attempt's `stop`, or of one of its changes.
pub(crate) struct AttemptError {
    pub id: ErrorId,
    /// The records that it is about, if it names any.
    pub records: Box<[Record]>,
}

/// The record whose own check failed, as a run's diagnosis names it.
#[derive(Deserialize)]
struct FailedCheck {
    check: Record,
}

/// How a run's diagnosis tells of several records' checks: the first in full, and a line for each other.
#[derive(Deserialize)]
struct FailedChecks {
    step: FailedCheck,
    #[serde(default)]
    others: Vec<OtherFailure>,
}

#[derive(Deserialize)]
struct OtherFailure {
    step: Json,
    error: String,
}

#[derive(Default)]
pub(crate) struct ErrorTable {
    texts: IndexSet<String>,
    fingerprints: IndexSet<String>,
}

impl ErrorTable {
    pub fn add(&mut self, diagnosis: &Json) -> ErrorId {
        let (text, fingerprint) = read(diagnosis);
        let fingerprint = fingerprint.as_deref().filter(|key| !key.is_empty()).unwrap_or(&text);
        let known = self.fingerprints.get_index_of(fingerprint);
        let fingerprint = known.unwrap_or_else(|| self.fingerprints.insert_full(fingerprint.into()).0);
        ErrorId { text: self.texts.insert_full(text).0, fingerprint }
    }

    /// Takes a `stop`'s diagnosis, and returns each error in it with the records that it is about.
    pub fn add_stop(&mut self, diagnosis: &Json, blamed: &[Record]) -> Vec<AttemptError> {
        let id = self.add(diagnosis);
        let Ok(FailedChecks { step, others }) = diagnosis.parse() else {
            return vec![AttemptError { id, records: blamed.into() }];
        };
        let others = others.into_iter().filter_map(|other| {
            let FailedCheck { check } = other.step.parse().ok()?;
            let id = ErrorId { text: self.texts.insert_full(other.error).0, ..id };
            Some(AttemptError { id, records: [check].into() })
        });
        let mut errors: Vec<_> = others.collect();
        let alike = blamed.iter().filter(|record| {
            **record != step.check && errors.iter().all(|other| other.records[0] != **record)
        });
        errors.insert(
            0,
            AttemptError { id, records: [&step.check].into_iter().chain(alike).cloned().collect() },
        );
        errors
    }

    pub fn fingerprint_count(&self) -> usize {
        self.fingerprints.len()
    }

    pub fn text(&self, index: usize) -> String {
        shown(&self.texts[index])
    }

    /// Returns a fingerprint, or the text that stands in for one.
    pub fn fingerprint(&self, index: usize) -> String {
        shown(&self.fingerprints[index])
    }
}

/// Returns a diagnosis's error and fingerprint.
fn read(diagnosis: &Json) -> (String, Option<Cow<'_, str>>) {
    #[derive(Default, Deserialize)]
    struct ErrorFields<'a> {
        #[serde(borrow)]
        fingerprint: Option<Cow<'a, str>>,
        error: Option<String>,
    }
    let ErrorFields { fingerprint, error } = serde_json::from_str(diagnosis.as_str()).unwrap_or_default();
    let text = error.or_else(|| diagnosis.parse().ok()).or_else(|| Some(parsed(diagnosis)?.to_string()));
    (text.unwrap_or_else(|| diagnosis.as_str().into()), fingerprint)
}

fn parsed(diagnosis: &Json) -> Option<Diagnosis> {
    let has_words = |it: &Diagnosis| it.error.is_some() || !(it.stdout.is_empty() && it.stderr.is_empty());
    diagnosis.parse().ok().filter(|it| has_words(it) || it.exit_code.is_some())
}

/// Returns a diagnosis's error with its place in `folder`, and all of it if it quotes any output.
pub(crate) fn explain(diagnosis: &Json, folder: &str) -> (String, Option<String>) {
    let text = read(diagnosis).0;
    let Some(whole) = parsed(diagnosis).filter(|it| it.error.is_some()) else { return (shown(&text), None) };
    let place = whole.location.as_ref().filter(|place| !text.contains(&place.file));
    let place = place.map_or_else(String::new, |place| {
        let file = Path::new(&place.file);
        format!("{}:{}: ", file.strip_prefix(folder).unwrap_or(file).display(), place.line)
    });
    let has_more = !(whole.stdout.is_empty() && whole.stderr.is_empty() && whole.causes.is_empty());
    (shown(&(place + &text)), has_more.then(|| shown(&whole.to_string())))
}

/// Makes a tool's or a worker's words fit to be shared. A transcript's have not been masked yet.
pub(crate) fn shown(text: &str) -> String {
    shortened(mask_credentials(text).trim(), MAX_BYTES).into_owned()
}
