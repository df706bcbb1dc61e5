//! Finds credentials in one pass.
//!
//! Every kind starts with a clue. A table of their first four bytes is made at compile time, so clean text
//! costs one look-up a byte and nothing has to be set up.

use crate::shapes::{self, KEY_PREFIXES, LEADS, USER_FLAGS};
use crate::{Secret, command, name, named, pair, private_key};

const NAME: u8 = 1;
const KEY: u8 = 2;
const LEAD: u8 = 4;
const USER: u8 = 8;
const URL: u8 = 16;
const PRIVATE_KEY: u8 = 32;
/// The byte before a flag.
const FLAG: u8 = 64;
/// With fewer slots, clean text hits so many that the search takes a quarter longer.
const SLOT_BITS: u32 = 16;
/// How many positions are tried before one branch is taken.
const BLOCK: usize = 8;

/// For each slot, the kinds of clue that may start there.
static CLUES: [u8; 1 << SLOT_BITS] = {
    let (mut table, mut index) = ([0; 1 << SLOT_BITS], 0);
    while index < name::WORDS.len() {
        add(&mut table, name::WORDS[index], NAME);
        index += 1;
    }
    add_all(&mut table, &KEY_PREFIXES, KEY);
    add_all(&mut table, &LEADS, LEAD);
    add_all(&mut table, &[USER_FLAGS[1], ("-u ", 0), ("-u'", 0), ("-u\"", 0), ("-u\\", 0)], USER);
    add_all(&mut table, &[("://", 0), (":\\/\\", 0), (":\\\\/", 0), (":\\\\\\", 0)], URL);
    index = 0;
    while index < command::FLAGS.len() * 3 {
        let (before, flag) = (b" '\""[index % 3], command::FLAGS[index / 3].0.as_bytes());
        let clue = [before, flag[0], flag[1], if flag.len() > 2 { flag[2] } else { 0 }];
        add_bytes(&mut table, clue.split_at(if flag.len() > 2 { 4 } else { 3 }).0, FLAG);
        index += 1;
    }
    // Rules of dashes are common, so the clue is where they end.
    add(&mut table, "-BEG", PRIVATE_KEY);
    table
};

const fn add_all(table: &mut [u8], clues: &[(&str, usize)], kind: u8) {
    let mut index = 0;
    while index < clues.len() {
        add(table, clues[index].0, kind);
        index += 1;
    }
}

const fn add(table: &mut [u8], clue: &str, kind: u8) {
    add_bytes(table, clue.as_bytes(), kind);
}

/// A clue of three bytes is entered with each byte that may follow it.
const fn add_bytes(table: &mut [u8], clue: &[u8], kind: u8) {
    let mut next = 0;
    while next < 32 {
        table[slot([clue[0], clue[1], clue[2], if clue.len() > 3 { clue[3] } else { next }])] |= kind;
        next += 1;
    }
}

/// Ignores case, and all but five bits of the last byte.
const fn slot(bytes: [u8; 4]) -> usize {
    ((u32::from_le_bytes(bytes) & 0x1f5f_5f5f).wrapping_mul(0x9e37_79b1) >> (32 - SLOT_BITS)) as usize
}

/// The credentials of a text, and what the text after it has to know.
#[derive(Default)]
pub struct Search {
    /// In the order of their values.
    pub found: Vec<Secret>,
    /// The text ends inside a private key.
    pub is_in_key: bool,
    /// Where the last name starts that had no value.
    pub open_name: Option<usize>,
}

pub fn search(text: &[u8]) -> Search {
    let (mut search, mut from) = (Search::default(), 0);
    while let Some((at, kinds)) = next_clue(text, from) {
        from = search.follow(text, at, kinds).max(at + 1);
    }
    search.found.sort_by_key(|secret| secret.value.start);
    search
}

fn next_clue(text: &[u8], from: usize) -> Option<(usize, u8)> {
    let kinds = |bytes: &[u8]| CLUES[slot(*bytes.first_chunk().expect("a window has four bytes"))];
    let is_clean =
        |block: &[u8; BLOCK + 3]| (0..BLOCK).fold(0, |all, offset| all | kinds(&block[offset..])) == 0;
    let mut at = from;
    while text.get(at..)?.first_chunk().is_some_and(is_clean) {
        at += BLOCK;
    }
    // The rest of a text is shorter than a block, so its last block overlaps the one before.
    if text.len() - at < BLOCK + 3 && text.last_chunk().is_some_and(is_clean) {
        return None;
    }
    text[at..].windows(4).map(kinds).zip(at..).find(|&(kinds, _)| kinds != 0).map(|(kinds, at)| (at, kinds))
}

impl Search {
    /// Follows the clue at `at`, and returns where to go on.
    fn follow(&mut self, text: &[u8], at: usize, kinds: u8) -> usize {
        type Finder = fn(&[u8], usize) -> Option<Secret>;
        const FINDERS: [(u8, Finder); 5] = [
            (FLAG, |text, at| b" '\"".contains(&text[at]).then(|| command::password(text, at + 1))?),
            (KEY, shapes::known_key),
            (LEAD, shapes::after_lead),
            (USER, shapes::user_password),
            (URL, shapes::url_password),
        ];
        if kinds & PRIVATE_KEY != 0
            && let Some(opening) = at.checked_sub(4)
            && let Some(start) = private_key::body_start(text, opening)
        {
            let end;
            (end, self.is_in_key) = private_key::rows(text, opening, start, &mut self.found);
            return end;
        }
        let mut secret =
            FINDERS.iter().filter(|(kind, _)| kinds & kind != 0).find_map(|(_, find)| find(text, at));
        if secret.is_none() && kinds & NAME != 0 {
            let name = named::name_around(text, at);
            if name::sureness(&text[name.clone()]).is_some() {
                self.open_name = Some(name.start);
                secret = named::find(text, name.clone());
                if secret.is_none()
                    && self.found.last().is_none_or(|last| last.value.end <= name.start)
                    && let Some(paired) = pair::find(text, name.clone())
                {
                    // Other secrets may lie between the two fields.
                    self.found.push(paired);
                    return name.end;
                }
            }
        }
        let Some(secret) = secret else { return at };
        self.open_name = None;
        let end = secret.value.end;
        self.found.push(secret);
        end
    }
}
