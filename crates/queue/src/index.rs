//! Finds the items of a list by name, without a copy of the names.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};

/// Positions in a list. Each call is told how to get the name at a position.
#[derive(Clone, Debug, Default)]
pub struct Index {
    positions: HashTable<u32>,
    hasher: DefaultHashBuilder,
}

impl Index {
    pub fn with_capacity(count: usize) -> Self {
        Self { positions: HashTable::with_capacity(count), ..Self::default() }
    }

    pub fn find<'a>(&self, name: &str, name_at: impl Fn(usize) -> &'a str) -> Option<usize> {
        let found = self.positions.find(self.hasher.hash_one(name), |&at| name_at(at as usize) == name);
        found.map(|&at| at as usize)
    }

    /// Adds the item at `position`, unless its name is taken. Then it returns the item that has it.
    pub fn add<'a>(&mut self, position: usize, name_at: impl Fn(usize) -> &'a str) -> Option<usize> {
        let (name, hash) = (name_at(position), |&at: &u32| self.hasher.hash_one(name_at(at as usize)));
        let slot = self.positions.entry(self.hasher.hash_one(name), |&at| name_at(at as usize) == name, hash);
        Some(*slot.or_insert(position as u32).get() as usize).filter(|&owner| owner != position)
    }
}
