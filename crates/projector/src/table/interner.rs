//! A paged list whose items can also be found by their key.

use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::list::{Id, List};
use super::pages::{Stale, Table};
use super::shards::{Key, Shards};

/// Points from a key's hash to its item.
#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
struct Pointer {
    tag: u32,
    index: u32,
}

#[inline]
fn tag_of(key: &[u8]) -> u32 {
    xxh3_64(key) as u32
}

#[inline]
fn spread(tag: u32) -> u64 {
    u64::from(tag).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl Key for Pointer {
    const PER_PAGE: usize = 896;

    #[inline]
    fn hash(&self) -> u64 {
        spread(self.tag)
    }
}

/// An item's key is its `AsRef<[u8]>`, which must never change.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub(crate) struct Interner<I, T> {
    items: List<I, T>,
    pointers: Shards<Pointer>,
}

impl<I, T> Default for Interner<I, T> {
    fn default() -> Self {
        Self { items: List::default(), pointers: Shards::default() }
    }
}

impl<I: Id, T: AsRef<[u8]> + Serialize + DeserializeOwned + PartialEq + Sync> Interner<I, T> {
    #[inline]
    pub fn find(&self, key: &[u8]) -> Result<Option<I>, Stale> {
        self.find_tagged(tag_of(key), key)
    }

    /// Makes it quicker to look up `keys` soon.
    pub fn prefetch<'a>(&self, keys: impl Iterator<Item = &'a [u8]>) -> Result<(), Stale> {
        // Hashing them first leaves a loop that is short enough for many misses to overlap.
        self.pointers.prefetch(keys.map(|key| spread(tag_of(key))).collect::<Vec<_>>())
    }

    #[inline(always)]
    fn find_tagged(&self, tag: u32, key: &[u8]) -> Result<Option<I>, Stale> {
        for pointer in self.pointers.near(spread(tag))? {
            let id = I::at(pointer.index as usize);
            if pointer.tag == tag && self.items.get(id)?.as_ref() == key {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    /// Returns the item after `previous`, if it has this key.
    ///
    /// Lists mostly name things in the order of their first mention, and this spares them the hash table.
    #[inline]
    pub fn follower(&self, previous: Option<I>, key: &[u8]) -> Result<Option<I>, Stale> {
        match previous.map(|id| id.index() + 1).filter(|index| *index < self.items.len()).map(I::at) {
            Some(id) if self.items.get(id)?.as_ref() == key => Ok(Some(id)),
            _ => Ok(None),
        }
    }

    /// Finds the item with this key, or adds the one that `make` gives.
    #[inline]
    pub fn intern(&mut self, key: &[u8], make: impl FnOnce() -> T) -> Result<I, Stale> {
        let tag = tag_of(key);
        if let Some(id) = self.find_tagged(tag, key)? {
            return Ok(id);
        }
        let id = self.items.push(make())?;
        self.pointers.add(Pointer { tag, index: id.index() as u32 }).map(|()| id)
    }

    /// Lets an item that was only pushed be found by its key.
    #[inline]
    pub fn index(&mut self, id: I) -> Result<(), Stale> {
        self.pointers.add(Pointer { tag: tag_of(self.items.get(id)?.as_ref()), index: id.index() as u32 })
    }

    pub fn tables(&mut self) -> [&mut dyn Table; 2] {
        [self.items.table(), self.pointers.table()]
    }

    pub fn same_as(&self, other: &Self) -> Result<bool, Stale> {
        Ok(self.items.same_as(&other.items)? && self.pointers.same_as(&other.pointers)?)
    }
}

impl<I, T> Deref for Interner<I, T> {
    type Target = List<I, T>;

    fn deref(&self) -> &List<I, T> {
        &self.items
    }
}

impl<I, T> DerefMut for Interner<I, T> {
    fn deref_mut(&mut self) -> &mut List<I, T> {
        &mut self.items
    }
}
