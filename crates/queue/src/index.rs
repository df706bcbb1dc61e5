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

    /// Indexes `items`, and takes out each one whose name an earlier one has.
    pub fn of_distinct<T>(items: &mut Vec<T>, name: impl Fn(&T) -> &str) -> Self {
        let mut index = Self::with_capacity(items.len());
        // A large table misses the cache at each item. With the hashing done apart, those waits overlap.
        let hashes: Vec<_> = items.iter().map(|item| index.hasher.hash_one(name(item))).collect();
        let mut kept = 0;
        for (position, hash) in hashes.into_iter().enumerate() {
            if kept < position {
                items.swap(kept, position);
            }
            kept += usize::from(index.add_hashed(hash, kept, |at| name(&items[at])).is_none());
        }
        items.truncate(kept);
        index
    }

    pub fn find<'a>(&self, name: &str, name_at: impl Fn(usize) -> &'a str) -> Option<usize> {
        let found = self.positions.find(self.hasher.hash_one(name), |&at| name_at(at as usize) == name);
        found.map(|&at| at as usize)
    }

    /// Adds the item at `position`, unless its name is taken. Then it returns the item that has it.
    pub fn add<'a>(&mut self, position: usize, name_at: impl Fn(usize) -> &'a str) -> Option<usize> {
        self.add_hashed(self.hasher.hash_one(name_at(position)), position, name_at)
    }

    fn add_hashed<'a>(
        &mut self,
        hash: u64,
        position: usize,
        name_at: impl Fn(usize) -> &'a str,
    ) -> Option<usize> {
        let is_same = |&at: &u32| name_at(at as usize) == name_at(position);
        let slot = self.positions.entry(hash, is_same, |&at| self.hasher.hash_one(name_at(at as usize)));
        Some(*slot.or_insert(position as u32).get() as usize).filter(|&owner| owner != position)
    }
}
