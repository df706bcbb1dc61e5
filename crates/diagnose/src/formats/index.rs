//! Finds the first pattern that a line matches. The index is made at compile time.

use super::TABLES;
use super::pattern::{ANY_BYTE, Captures, Pairs, Pattern};
use crate::line::Role;

/// Room for the patterns of all tables, in words of 64.
const WORDS: usize = 10;

struct Index {
    patterns: [(Pattern, Role); WORDS * 64],
    /// For each first byte of a line, and each last byte, a bit for each pattern that allows it.
    by_ends: [[[u64; WORDS]; 256]; 2],
}

// Apart from the patterns, the bits hold no address, and so need not be copied as the program starts.
static PATTERNS: [(Pattern, Role); WORDS * 64] = INDEX.patterns;
static BY_ENDS: [[[u64; WORDS]; 256]; 2] = INDEX.by_ends;

const INDEX: Index = {
    let mut index =
        Index { patterns: [(Pattern::new(""), Role::Plain); WORDS * 64], by_ends: [[[0; WORDS]; 256]; 2] };
    let (mut count, mut tables) = (0, TABLES.as_slice());
    while let [table, later @ ..] = tables {
        let mut rows = *table;
        while let [(role, sources), later @ ..] = rows {
            let mut sources = *sources;
            while let [source, later @ ..] = sources {
                index.add(count, Pattern::new(source), *role);
                (count, sources) = (count + 1, later);
            }
            rows = later;
        }
        tables = later;
    }
    index
};

impl Index {
    const fn add(&mut self, number: usize, pattern: Pattern, role: Role) {
        self.patterns[number] = (pattern, role);
        let mut end = 0;
        while end < 2 {
            let (mut byte, last) = (pattern.ends[end].0 as usize, pattern.ends[end].1 as usize);
            while byte <= last {
                self.by_ends[end][byte][number / 64] |= 1 << (number % 64);
                byte += 1;
            }
            end += 1;
        }
    }
}

pub fn match_format(body: &str) -> Option<(Role, Captures<'_>)> {
    let by_first = &BY_ENDS[0][usize::from(body.bytes().next()?)];
    let by_last = &BY_ENDS[1][usize::from(body.bytes().next_back()?)];
    let mut present = None;
    for word in 0..WORDS {
        let mut possible = by_first[word] & by_last[word];
        while possible != 0 {
            let (pattern, role) = &PATTERNS[word * 64 + possible.trailing_zeros() as usize];
            // The passes that are tried first spare most lines of a long run their pairs.
            let is_cheap = present.is_none() && *role == Role::Passed && pattern.ends[0] != ANY_BYTE;
            if (is_cheap || pattern.may_match(present.get_or_insert_with(|| Pairs::of(body))))
                && let Some(captures) = pattern.captures(body)
            {
                return Some((*role, captures));
            }
            possible &= possible - 1;
        }
    }
    None
}
