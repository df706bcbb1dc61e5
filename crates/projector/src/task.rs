//! What a night's events say of one record, beyond what any scheduler's do.

use serde::{Deserialize, Serialize};
use unstall_events::{AsideCause, Diff, Json, ParkCause, Record};
use xxhash_rust::xxh3::xxh3_64;

/// A record as a run and a person know it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Task {
    /// Its title, where that is not its ID.
    pub title: Option<String>,
    /// The queue and the text that the rest is about.
    pub version: Option<Version>,
    /// The digest of its text with the steps that a worker has put below it.
    pub with_steps: Option<u32>,
    /// Other versions that were finished.
    pub finished_versions: Vec<Version>,
    /// A person's words for its prompts.
    pub hints: Vec<String>,
    /// The number of the event with the last of them, or 0.
    pub(crate) hinted_by: u64,
    /// The files with the output of its latest attempts, oldest first.
    pub outputs: Vec<String>,
    /// Its latest change that landed.
    pub landed: Option<Diff>,
    /// Its latest change that was parked since.
    pub parked: Option<Diff>,
    /// Every change of it that was parked.
    pub all_parked: Vec<Diff>,
    /// The number of the event that last finished it on the word of a check, or 0.
    pub finished_by: u64,
    /// The number of the event with which a person last finished it, or 0.
    pub accepted_by: u64,
    /// It is finished, and the queue has not been seen to say so.
    pub owes_tick: bool,
    /// What a `retry` forgets.
    pub tries: Tries,
}

/// One text in one queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    queue: Option<u32>,
    text: u32,
}

impl Version {
    /// Returns the version of a text's `digest` in the queue of this name. A digest of 0 is unknown.
    pub fn new(queue: Option<&str>, digest: u32) -> Self {
        Self { queue: queue.map(|name| xxh3_64(name.as_bytes()) as u32), text: digest }
    }

    /// Returns the version of another text in the same queue.
    #[must_use]
    pub fn with_text(self, digest: u32) -> Self {
        Self { text: digest, ..self }
    }

    /// Says whether two versions agree in all that both know.
    pub fn matches(self, other: Self) -> bool {
        self.queue.zip(other.queue).is_none_or(|(ours, theirs)| ours == theirs)
            && (self.text == other.text || self.text == 0 || other.text == 0)
    }
}

/// What has come of the attempts at a record.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tries {
    /// Why it waits for a person, with the worker's words.
    pub aside: Option<(AsideCause, Option<String>)>,
    /// Those words, once a hint has answered them.
    pub answered: Option<String>,
    /// Its change that has landed, and is yet to be confirmed.
    pub landed: Option<Diff>,
    /// Its changes are judged one by one, so `charges` alone says whether it is stuck.
    pub is_judged: bool,
    /// It has only been in batches whose worker did not get as far.
    pub(crate) is_unreached: bool,
    /// How often it was charged for work that did not land.
    pub charges: u8,
    /// Why its last work did not land, and whether it was charged for that.
    pub verdict: Option<(ParkCause, bool)>,
    /// The number of the event that said so.
    pub parked_by: u64,
    /// The diagnosis of that.
    pub failure: Option<Json>,
    /// Its last two charges were for the same failure.
    pub repeats_failure: bool,
    pub(crate) fingerprint: Option<u64>,
    /// Its parked change is its own, so its next attempt can start from it.
    pub owns_parked: bool,
    /// That change is a test that was written first, and may pass once later records have landed.
    pub awaits_code: bool,
    /// That change may only lack an earlier record's, so it is checked again before a worker gets it.
    pub may_follow: bool,
    /// The earlier record that its worker has said it needs.
    pub needs: Option<Record>,
    /// How often it has been handed over for a last try, from a clean start.
    pub last_tries: u8,
    /// The largest batch that it may be in, since it shared a change with others.
    pub limit: Option<u32>,
    /// Its last work was part of a change that failed.
    pub shared: Option<SharedFailure>,
    /// A new conversation must confirm it.
    pub is_unconfirmed: bool,
    /// It had a share in a landed change.
    pub has_share: bool,
    /// How often it was the first of a batch, and was left unconfirmed.
    pub times_first: u8,
    /// How often its change did not apply to what had landed meanwhile.
    pub conflicts: u8,
    /// How often it failed its check after it had landed.
    pub regressions: u8,
    /// How often the provider refused it alone, and then served another record.
    pub refusals: u8,
    /// Those of the run's workers that have had a fair try at it.
    pub workers: Vec<u8>,
    /// The conversation that last worked on it.
    pub conversation: Option<String>,
    /// The last message of that conversation.
    pub message: Option<String>,
}

impl Tries {
    /// Says whether its claim has passed, and all that is left is for a new conversation to confirm it.
    pub fn is_to_confirm(&self) -> bool {
        self.is_unconfirmed && self.verdict.is_none()
    }
}

/// One record's part in a failed change that it shares with others.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SharedFailure {
    /// How many records share it.
    pub size: u32,
    /// How often it has been given back to be mended.
    pub reworks: u8,
    /// The failure seems to be about this record.
    pub is_suspect: bool,
}

/// What the fold and the decision read of a diagnosis, which may be any JSON.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Headline {
    /// The error in one line.
    pub error: Option<String>,
    /// The file with the whole output.
    pub output: Option<String>,
    fingerprint: Option<String>,
}

impl Headline {
    /// Reads a stored diagnosis.
    pub fn of(diagnosis: &Json) -> Self {
        diagnosis.parse().unwrap_or_else(|_| Self { error: diagnosis.parse().ok(), ..Self::default() })
    }

    /// Returns what is equal for the same failure, if the diagnosis says.
    pub(crate) fn fingerprint(&self) -> Option<u64> {
        let text = self.fingerprint.as_ref().filter(|text| !text.is_empty()).or(self.error.as_ref());
        text.map(|text| xxh3_64(text.as_bytes()))
    }
}
