//! Finds the first pattern that a line matches. The index is made at compile time.
//!
//! A pattern is tried only on a line that starts and ends as it does, and has its [`Signs`].

use super::TABLES;
use super::pattern::{ANY_BYTE, Captures, Pattern};
use super::signs::{KEYS, Keys, Signs};
use crate::line::Role;

/// A set of patterns has a bit for each.
const WORDS: usize = {
    let (mut count, mut tables) = (0_usize, TABLES.as_slice());
    while let [table, later @ ..] = tables {
        let mut rows = *table;
        while let [(_, sources), later @ ..] = rows {
            (count, rows) = (count + sources.len(), later);
        }
        tables = later;
    }
    count.div_ceil(64)
};

/// A bit for each pattern.
type Set = [u64; WORDS];

struct Index {
    patterns: [(Pattern, Role); WORDS * 64],
    sets: Sets,
}

struct Sets {
    /// For each first byte of a line, and each last byte, the patterns that allow it.
    by_ends: [[Set; 256]; 2],
    /// For each key, the patterns that need it. Every line has the first.
    by_key: [Set; KEYS],
    keys: Keys,
}

// Apart from the patterns, the sets hold no address, and so need not be copied as the program starts.
static PATTERNS: [(Pattern, Role); WORDS * 64] = INDEX.patterns;
static SETS: Sets = INDEX.sets;

const INDEX: Index = {
    let sets = Sets { by_ends: [[[0; WORDS]; 256]; 2], by_key: [[0; WORDS]; KEYS], keys: Keys::new() };
    let mut index = Index { patterns: [(Pattern::new(""), Role::Plain); WORDS * 64], sets };
    let (mut count, mut tables) = (0, TABLES.as_slice());
    while let [table, later @ ..] = tables {
        let mut rows = *table;
        while let [(role, sources), later @ ..] = rows {
            let mut sources = *sources;
            while let [source, later @ ..] = sources {
                index.patterns[count] = (Pattern::new(source), *role);
                index.sets.add(count, &index.patterns[count].0);
                (count, sources) = (count + 1, later);
            }
            rows = later;
        }
        tables = later;
    }
    index
};

impl Sets {
    const fn add(&mut self, number: usize, pattern: &Pattern) {
        let (word, bit, ends) = (number / 64, 1 << (number % 64), pattern.ends());
        let mut end = 0;
        while end < 2 {
            let mut byte = ends[end].0 as usize;
            while byte <= ends[end].1 as usize {
                self.by_ends[end][byte][word] |= bit;
                byte += 1;
            }
            end += 1;
        }
        // A line's first byte rules out enough of the others.
        let key = if matches!(ends[0], ANY_BYTE) { self.keys.add(pattern.rarest_triple()) } else { 0 };
        self.by_key[key][word] |= bit;
    }
}

pub fn match_format(body: &str) -> Option<(Role, Captures<'_>)> {
    let by_first = &SETS.by_ends[0][usize::from(body.bytes().next()?)];
    let by_last = &SETS.by_ends[1][usize::from(body.bytes().next_back()?)];
    let signs = Signs::of(body, &SETS.keys);
    let mut by_keys = SETS.by_key[0];
    for key in ones(signs.keys & !1) {
        by_keys = std::array::from_fn(|word| by_keys[word] | SETS.by_key[key][word]);
    }
    (0..WORDS).find_map(|word| {
        ones(by_first[word] & by_last[word] & by_keys[word]).find_map(|bit| {
            let (pattern, role) = &PATTERNS[word * 64 + bit];
            (pattern.marks & !signs.marks == 0).then(|| Some((*role, pattern.captures(body)?)))?
        })
    })
}

/// Returns the numbers of the `bits` that are set, from the lowest.
pub fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(lowest)
    })
}
