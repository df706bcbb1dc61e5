//! What each record was called, and when.

use rustc_hash::FxHashMap;
use unstall_events::{Describe, Record};
use unstall_mask::mask_credentials;
use unstall_projector::Version;

/// One task that an ID has stood for.
struct TitledVersion {
    /// The number of the event from which it did.
    since: u64,
    version: Version,
    title: Option<String>,
}

/// The fold keeps only the latest title, but another queue may give an ID to another task.
#[derive(Default)]
pub(crate) struct TitleHistory(FxHashMap<Record, Vec<TitledVersion>>);

impl TitleHistory {
    /// Takes the event of this number.
    pub fn add(&mut self, number: u64, describe: &Describe) {
        for task in &describe.tasks {
            let version = Version::new(describe.queue.as_deref(), task.digest);
            let versions = self.0.entry(task.record.clone()).or_default();
            // The log has no ID masked, and a title is often its own.
            let masked =
                Some(mask_credentials(&task.record)).filter(|masked| *masked != task.record.as_str());
            let title = task.title.clone().or(masked.map(Into::into));
            let since = if versions.is_empty() { 0 } else { number };
            match versions.last_mut().filter(|last| describe.by_worker || last.version.matches(version)) {
                Some(last) => (last.version, last.title) = (version, title.or(last.title.take())),
                None => versions.push(TitledVersion { since, version, title }),
            }
        }
    }

    /// Returns the title that `record` had at the event of this number, or else its ID.
    pub fn at<'a>(&'a self, record: &'a Record, number: u64) -> &'a str {
        let versions = self.0.get(record).map_or(&[][..], Vec::as_slice);
        let then = versions[..versions.partition_point(|version| version.since <= number)].last();
        then.and_then(|version| version.title.as_deref()).unwrap_or(record.as_str())
    }

    /// Returns the number of the event since which `record` has stood for its present task.
    pub fn current_since(&self, record: &Record) -> u64 {
        self.0.get(record).and_then(|versions| versions.last()).map_or(0, |version| version.since)
    }
}
