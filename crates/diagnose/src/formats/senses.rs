//! The words that speak of trouble, and how surely.

use crate::text::words::{key, pair_key};

#[derive(Clone, Copy, PartialEq)]
pub enum Sense {
    /// An error where it is a label, as in `error:` or `[FATAL]`, and a complaint in a sentence.
    Severity,
    /// A verdict beside a count, as in `3 failed`, and otherwise a complaint.
    Outcome,
    Complaint,
    Suspect,
    /// A label that makes the rest of its line a warning.
    Warning,
    /// A label that makes the rest of its line less alarming.
    Chatter,
}

/// Words in small letters, alone or two in a row.
#[rustfmt::skip]
const WORDS: &[(Sense, &[&str])] = &[
    (Sense::Severity, &[
        "error", "err", "fatal", "panic", "exception", "critical", "severe", "failure", "fail", "emerg", "fehler",
        "erreur", "errore", "erro",
    ]),
    (Sense::Outcome, &[
        "failed", "failures", "errors", "failing", "fails", "errored", "problems", "offenses", "violations", "rejected",
    ]),
    (Sense::Complaint, &[
        "cannot", "unable", "couldn't", "can't", "denied", "refused", "segfault", "segmentation", "crashed",
        "aborted", "aborting", "abort", "killed", "panicked", "uncaught", "unhandled", "assertion", "undefined",
        "unresolved", "unrecognized", "invalid", "illegal", "unexpected", "forbidden", "unauthorized",
        "deadlock", "mismatch", "unreachable", "unmet", "sigsegv", "sigabrt", "sigkill", "enoent", "eacces",
        "econnrefused", "enospc", "oomkilled", "malformed", "corrupt", "corrupted", "exceeded", "undeclared",
        "conflict", "unparsable", "unbound", "refusing", "declined", "unhealthy",
    ]),
    (Sense::Suspect, &[
        "expected", "missing", "unknown", "timeout", "unavailable", "unsupported", "incompatible", "wrong", "bad",
        "broken", "must", "differ", "differs", "incorrect", "violation", "assert", "terminated", "conflicts",
        "duplicate", "insufficient", "expired", "overflow", "problem", "unused", "exceeds", "crash", "doesn't",
        "didn't", "isn't", "never", "unexpectedly", "vulnerability", "vulnerabilities", "not",
    ]),
    (Sense::Warning, &["warning", "warn", "deprecated", "deprecation", "notice"]),
    (Sense::Chatter, &["info", "debug", "trace", "note", "hint"]),
    (Sense::Complaint, &[
        "not found", "not exist", "not defined", "not permitted", "not allowed", "not installed", "not match",
        "not accessible", "not supported", "not recognized", "not valid", "not authorized", "not divisible", "could not", "can not",
        "no such", "no space", "no matching", "no module", "no rule", "no test", "no tests", "timed out",
        "already exists", "already in", "of memory", "of range", "of bounds", "core dumped", "nothing provides",
        "but got", "but was", "but found",
    ]),
    (Sense::Suspect, &[
        "is no", "has no", "a directory", "is empty", "is full", "is locked", "is closed", "is required", "too many",
        "too long", "too large", "too few", "too small", "too short", "non zero", "of date", "below the",
        "below threshold",
    ]),
];

/// Most slots are empty, so that a harmless word takes one look.
const SLOT_BITS: u32 = 12;
const MOST_WORDS: usize = 256;

struct Table {
    /// The number of each slot's entry, from 1.
    slots: [u8; 1 << SLOT_BITS],
    entries: [(u64, Option<Sense>); MOST_WORDS],
}

static TABLE: Table = {
    let mut table = Table { slots: [0; 1 << SLOT_BITS], entries: [(0, None); MOST_WORDS] };
    let (mut count, mut rows) = (0, WORDS);
    while let [(sense, words), later @ ..] = rows {
        let mut words = *words;
        while let [text, later @ ..] = words {
            let key = key_of(text.as_bytes());
            count += 1;
            table.slots[table.slot(key)] = count;
            table.entries[count as usize] = (key, Some(*sense));
            words = later;
        }
        rows = later;
    }
    table
};

const fn key_of(text: &[u8]) -> u64 {
    let mut at = 0;
    while at < text.len() && text[at] != b' ' {
        at += 1;
    }
    match text.split_at(at) {
        (first, [_, second @ ..]) => pair_key(key(first), key(second)),
        (word, _) => key(word),
    }
}

impl Table {
    /// Returns the slot that has `key`, or else the free one that would.
    const fn slot(&self, key: u64) -> usize {
        let mut slot = (key >> (64 - SLOT_BITS)) as usize;
        while self.slots[slot] != 0 && self.entries[self.slots[slot] as usize].0 != key {
            slot = (slot + 1) % self.slots.len();
        }
        slot
    }
}

/// Returns the sense of the word or the two words with this `key`.
pub fn of(key: u64) -> Option<Sense> {
    TABLE.entries[usize::from(TABLE.slots[TABLE.slot(key)])].1
}
