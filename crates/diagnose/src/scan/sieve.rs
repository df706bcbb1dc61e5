//! Picks, from the middle of long output, the stretches around alarming words.
//!
//! A vector search finds the words, so that most bytes are never looked at one by one. Stretches compete
//! for room only with those as alarming as they are: a flood of warnings cannot push out an error.

use std::collections::VecDeque;
use std::ops::Range;

use aho_corasick::{AhoCorasick, MatchKind};
use foldhash::HashMap;
use memchr::{memchr, memchr2, memrchr, memrchr2};
use unstall_mask::Secrets;

use crate::formats;
use crate::line::Role;
use crate::text::rows::Rows;
use crate::text::{payload, run_length, run_length_back, shape};

#[rustfmt::skip]
const WORDS: [&str; 30] = [
    "rror", "RROR", "ERR!", "fail", "Fail", "FAIL", "xception", "panic", "atal", "FATAL", "Traceback", "not ok", "xited with",
    "denied", "not found", "No such", "annot ", "ould not", "nable to", "undefined ref", "egmentation", "Killed", "imed out",
    "\": false", "\":false", "': False", "✗ ", "✕ ", "\"id\"", "\"name\"",
];
const HEAD_BYTES: usize = 128 << 10;
const BYTES_BEFORE: usize = 1024;
const BYTES_AFTER: usize = 3072;
/// How far from a word its line is read, and from a cut a credential is looked for.
const REACH: usize = 256;
const SECRET_REACH: usize = 4096;
/// How much must stay in the buffer before the next byte to sift.
pub const MARGIN: usize = BYTES_BEFORE + 2 * SECRET_REACH;
/// The room for a shelf's earliest stretches, and again for its latest.
const SHELF_BYTES: usize = 256 << 10;
const MOST_SHAPES: usize = 100_000;

#[derive(Debug)]
pub struct Sieve {
    words: AhoCorasick,
    /// The shapes seen so far, with the shelf for more of their kind and how many more are wanted.
    shapes: HashMap<u64, (usize, u8)>,
    /// For errors, complaints, and the names in a long line of JSON.
    shelves: [Shelf; 3],
    head: Option<Stretch>,
    secrets: Secrets,
}

#[derive(Debug)]
struct Stretch {
    offset: u64,
    bytes: Vec<u8>,
}

#[derive(Debug, Default)]
struct Shelf {
    earliest: Vec<Stretch>,
    earliest_bytes: usize,
    latest: VecDeque<Stretch>,
    latest_bytes: usize,
    /// A word before this offset has enough of its surroundings on the shelf.
    covered_until: u64,
}

impl Sieve {
    pub fn new(secrets: Secrets) -> Self {
        let words = AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(WORDS);
        Self {
            words: words.expect("a few short words fit"),
            shapes: HashMap::default(),
            shelves: Default::default(),
            head: None,
            secrets,
        }
    }

    /// Sifts `buffer` up to `end`. It starts at `offset` in the stream.
    pub fn sift(&mut self, buffer: &[u8], offset: u64, end: usize) {
        let mut at = if self.head.is_some() { MARGIN } else { HEAD_BYTES - BYTES_AFTER };
        self.head.get_or_insert_with(|| {
            Stretch::cut(buffer, offset, 0..cut_before(buffer, HEAD_BYTES, &self.secrets))
        });
        while let Some(word) =
            self.words.find(&buffer[at..end + REACH]).filter(|word| at + word.start() < end)
        {
            let hit = at + word.start();
            let line_end = memchr2(b'\n', b'\r', &buffer[hit..hit + REACH]).map(|length| hit + length);
            let line_start = memrchr2(b'\n', b'\r', &buffer[hit - REACH..hit]).map(|at| hit - REACH + at + 1);
            let (sample, is_line) = match (line_start, line_end) {
                (Some(start), Some(end)) => (start..end, true),
                (Some(start), None) => (start..hit + 64, false),
                (None, _) => (hit - 24..line_end.unwrap_or(hit + 48).min(hit + 48), false),
            };
            at = if is_line { sample.end } else { at + word.end() };
            if let Some(shelf) = self.shelf_for(&buffer[sample], is_line) {
                self.shelves[shelf].keep(buffer, offset, hit, &self.secrets);
            }
            if at >= end {
                break;
            }
        }
    }

    fn shelf_for(&mut self, sample: &[u8], is_line: bool) -> Option<usize> {
        if self.shapes.len() == MOST_SHAPES {
            self.shapes.clear();
        }
        let (shelf, wanted) = self.shapes.entry(shape(sample)).or_insert_with(|| judge(sample, is_line));
        *wanted = wanted.checked_sub(1)?;
        Some(*shelf)
    }

    /// Joins what was kept with the `tail` that starts at `offset`, and marks the gaps.
    pub fn finish(self, tail: &[u8], offset: u64) -> Vec<u8> {
        let tail =
            Stretch::cut(tail, offset, cut_after(tail, MARGIN - BYTES_BEFORE, &self.secrets)..tail.len());
        let shelved =
            self.shelves.into_iter().flat_map(|shelf| shelf.earliest.into_iter().chain(shelf.latest));
        let mut stretches: Vec<_> = self.head.into_iter().chain(shelved).chain([tail]).collect();
        stretches.sort_by_key(|stretch| stretch.offset);
        let (mut joined, mut end) = (Vec::new(), 0);
        for Stretch { offset, bytes } in stretches {
            if offset > end {
                let is_between_lines = joined.ends_with(b"\n");
                joined.extend(format!(" {} ", payload::marker("omitted", offset - end)).bytes());
                joined.extend(is_between_lines.then_some(b'\n'));
            }
            joined.extend(bytes.iter().skip(end.saturating_sub(offset) as usize));
            end = end.max(offset + bytes.len() as u64);
        }
        joined
    }
}

/// Returns the shelf for text like `sample`, and how many of its kind to keep.
fn judge(sample: &[u8], is_line: bool) -> (usize, u8) {
    let text = String::from_utf8_lossy(sample);
    let text = Rows::new(&text).next().unwrap_or_default().text;
    let says_false = || {
        ["ok", "success", "passed"].iter().any(|key| {
            text.match_indices(key).any(|(at, _)| {
                text[at + key.len()..]
                    .trim_start_matches(['\\', '"', '\'', ':', ' '])
                    .to_ascii_lowercase()
                    .starts_with("false")
            })
        })
    };
    match formats::meaning(&text).role {
        Role::FailedTest => (0, 64),
        role if role.is_error() || matches!(role, Role::TraceStart | Role::Cause | Role::StepFailed) => {
            (0, 4)
        }
        Role::Complaint | Role::Verdict => (1, if text.contains('"') { 64 } else { 2 }),
        Role::Plain if says_false() => (1, 64),
        Role::Plain if !is_line && (text.contains("\"id\"") || text.contains("\"name\"")) => (2, u8::MAX),
        _ => (2, 0),
    }
}

impl Shelf {
    fn keep(&mut self, buffer: &[u8], offset: u64, hit: usize, secrets: &Secrets) {
        if offset + (hit as u64) < self.covered_until {
            return;
        }
        self.covered_until = offset + (hit + BYTES_AFTER / 2) as u64;
        let range =
            cut_after(buffer, hit - BYTES_BEFORE, secrets)..cut_before(buffer, hit + BYTES_AFTER, secrets);
        if range.is_empty() {
            return;
        }
        let stretch = Stretch::cut(buffer, offset, range);
        if self.earliest_bytes < SHELF_BYTES {
            self.earliest_bytes += stretch.bytes.len();
            self.earliest.push(stretch);
            return;
        }
        self.latest_bytes += stretch.bytes.len();
        self.latest.push_back(stretch);
        while self.latest_bytes > SHELF_BYTES {
            self.latest_bytes -= self.latest.pop_front().map_or(0, |oldest| oldest.bytes.len());
        }
    }
}

impl Stretch {
    fn cut(buffer: &[u8], offset: u64, range: Range<usize>) -> Self {
        Self { offset: offset + range.start as u64, bytes: buffer[range].to_vec() }
    }
}

/// Moves a cut forward to the start of a line or else, out of any credential, of a word.
fn cut_after(buffer: &[u8], at: usize, secrets: &Secrets) -> usize {
    if let Some(length) = memchr(b'\n', &buffer[at..at + 2 * REACH]) {
        return at + length + 1;
    }
    let at = at + run_length(&buffer[at..at + 2 * REACH], is_word_byte);
    secret_around(buffer, at, secrets).map_or(at, |secret| secret.end)
}

/// Moves a cut back to the end of a line or else, out of any credential, of a word.
fn cut_before(buffer: &[u8], at: usize, secrets: &Secrets) -> usize {
    let from = at - 2 * REACH;
    if let Some(length) = memrchr(b'\n', &buffer[from..at]) {
        return from + length + 1;
    }
    let at = at - run_length_back(&buffer[from..at], is_word_byte);
    secret_around(buffer, at, secrets).map_or(at, |secret| secret.start)
}

fn secret_around(buffer: &[u8], at: usize, secrets: &Secrets) -> Option<Range<usize>> {
    let from = at.saturating_sub(SECRET_REACH);
    // A URL's password is known only by the `@` after it, so a cut may not touch its end either.
    secrets
        .find(&buffer[from..buffer.len().min(at + SECRET_REACH)])
        .into_iter()
        .map(|secret| from + secret.clue_start..from + secret.value.end)
        .find(|secret| (secret.start..=secret.end).contains(&at))
}

/// Escapes count as part of a word, so that a cut leaves JSON strings as they were.
fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"\\\"_-+/=.".contains(&byte)
}
