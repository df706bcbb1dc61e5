//! Learns from the calm lines of a batch what its records are called.
//!
//! Lines that differ in one word only, as `Read north` and `Read south` do, show where a program puts a record's
//! name, and how such a name is made.

use foldhash::{HashMap, HashSet};

use super::LEAST_SIBLINGS;
use super::sentence::{Word, words};
use crate::formats::name;
use crate::line::Line;

/// How many lines on each side of the error are compared.
const REACH: usize = 24;
/// More calm lines than this between a batch and an error make that another matter.
const MOST_GAP: usize = 2;
/// `Validated` and `validation` agree in at least this many letters.
const STEM_LENGTH: usize = 4;

/// The place of the name in one kind of calm line.
struct Slot<'a> {
    first: Word<'a>,
    names: HashSet<&'a str>,
    last_index: usize,
    /// How many calm lines part the nearest of them from the error.
    distance: usize,
}

/// What speaks for a word as a record's name, from the weakest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// It is joined as the names are.
    Akin,
    /// It stands where they do.
    Placed,
    /// It differs from them only in its number, or has their extension.
    Kin,
}

pub struct Roster<'a> {
    slots: HashMap<u64, Slot<'a>>,
}

impl<'a> Roster<'a> {
    pub fn around(lines: &'a [Line], error: usize) -> Self {
        let mut slots = HashMap::<u64, Slot>::default();
        let near = error.saturating_sub(REACH)..lines.len().min(error + REACH);
        for index in near.filter(|&index| lines[index].role().is_calm() && index != error) {
            for word in words(&lines[index]) {
                let new =
                    || Slot { first: word, names: HashSet::default(), last_index: index, distance: REACH };
                let slot = slots.entry(word.template).or_insert_with(new);
                slot.names.insert(word.text);
                slot.last_index = index;
                slot.distance = slot.distance.min(gap(lines, index, error));
            }
        }
        slots.retain(|_, slot| slot.names.len() >= LEAST_SIBLINGS && slot.distance <= MOST_GAP);
        Self { slots }
    }

    /// Tells whether the batch has a calm line after line `index`.
    pub fn goes_on_after(&self, index: usize) -> bool {
        self.slots.values().any(|slot| slot.last_index > index)
    }

    /// Tells whether `word` is the name in a line that reads as the calm ones do.
    pub fn has(&self, word: &Word) -> bool {
        self.slots.contains_key(&word.template)
    }

    /// Tells whether line `index` stands among the lines of the batch.
    pub fn is_beside(&self, lines: &[Line], index: usize) -> bool {
        let mut near = lines[index.saturating_sub(MOST_GAP + 1)..].iter().take(2 * MOST_GAP + 3);
        near.any(|line| line.role().is_calm() && words(line).iter().any(|word| self.has(word)))
    }

    /// Tells whether a calm line has the same words before its name as `word` has.
    pub fn has_opening_of(&self, word: &Word) -> bool {
        self.slots.values().any(|slot| slot.first.opening() == word.opening())
    }

    /// Tells whether `word` is one that the calm lines have before their names.
    pub fn is_fixed(&self, word: &Word) -> bool {
        let has =
            |slot: &Slot| slot.first.before.split(|c: char| !c.is_alphanumeric()).any(|own| own == word.text);
        self.slots.values().any(has)
    }

    /// Returns how like the names `word` is, and like how many. A worker has a few siblings, and a record many.
    pub fn likeness(&self, word: &Word) -> Option<(Likeness, usize)> {
        self.slots.values().filter_map(|slot| Some((slot.likeness(word)?, slot.names.len()))).max()
    }
}

impl Slot<'_> {
    fn likeness(&self, word: &Word) -> Option<Likeness> {
        let is_identifier = name::is_identifier(word.text);
        let most = |test: &dyn Fn(&str) -> bool| {
            self.names.iter().filter(|name| test(name)).count() * 2 > self.names.len()
        };
        let has_capital = |text: &str| text.contains(char::is_uppercase);
        let is_placed = match (self.first.lead, word.lead) {
            (Some(own), Some(other)) => stem(own) == stem(other),
            (own, other) => own == other && self.first.before.is_empty() == word.before.is_empty(),
        };
        if is_identifier && most(&|other| name::are_kin(word.text, other)) {
            Some(Likeness::Kin)
        } else if !is_identifier && most(&name::is_identifier)
            || has_capital(word.text) && !self.names.iter().any(|name| has_capital(name))
        {
            None
        } else if is_placed
            && (is_identifier
                || word.is_set_off()
                || word.sequel() == self.first.sequel() && (word.lead.is_some() || !word.sequel().is_empty()))
        {
            Some(Likeness::Placed)
        } else {
            (is_identifier && most(&|other| name::is_identifier(other) && name::is_akin(word.text, other)))
                .then_some(Likeness::Akin)
        }
    }
}

/// Counts the calm lines between two others.
fn gap(lines: &[Line], one: usize, other: usize) -> usize {
    lines[one.min(other) + 1..one.max(other)].iter().filter(|line| line.role().is_calm()).count()
}

fn stem(word: &str) -> [u8; STEM_LENGTH] {
    let word = ["ing", "ed", "e"].iter().find_map(|ending| word.strip_suffix(ending)).unwrap_or(word);
    std::array::from_fn(|at| word.as_bytes().get(at).map_or(0, u8::to_ascii_lowercase))
}
