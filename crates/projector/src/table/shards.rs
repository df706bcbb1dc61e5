//! A hash table cut into pages. It grows by linear hashing: one page splits at a time.

use std::mem;

use bytemuck::Pod;
use hashbrown::HashTable;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::pages::{Page, Pages, Stale, Table};

pub(super) trait Key: Pod + Eq {
    /// How many keys a page holds on average. A page holds up to twice as many before it splits.
    const PER_PAGE: usize;

    /// Must be the same on every run, as it places the key in the cache.
    fn hash(&self) -> u64;
}

pub(super) struct Shard<K>(HashTable<K>);

impl<K: Key> Shard<K> {
    fn of(keys: impl ExactSizeIterator<Item = K>) -> Self {
        let mut table = HashTable::with_capacity(keys.len());
        for key in keys {
            table.insert_unique(key.hash(), key, K::hash);
        }
        Self(table)
    }
}

impl<K: Key> PartialEq for Shard<K> {
    fn eq(&self, other: &Self) -> bool {
        self.0.len() == other.0.len()
            && self.0.iter().all(|key| other.0.find(key.hash(), |found| found == key).is_some())
    }
}

impl<K: Key> Page for Shard<K> {
    fn encode(&self, bytes: &mut Vec<u8>) {
        self.0.iter().for_each(|key| bytes.extend_from_slice(bytemuck::bytes_of(key)));
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        Some(Self::of(bytes.chunks_exact(size_of::<K>()).map(bytemuck::pod_read_unaligned)))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub(super) struct Shards<K> {
    len: usize,
    pages: Pages<Shard<K>>,
}

impl<K: Key> Default for Shards<K> {
    fn default() -> Self {
        let mut pages = Pages::default();
        pages.push(Shard(HashTable::new()));
        Self { len: 0, pages }
    }
}

/// Picks one of `count` pages, by bits of `hash` that a page's own table does not use.
#[inline]
fn page_of(hash: u64, count: usize) -> usize {
    let round = count.next_power_of_two();
    let page = (hash >> 32) as usize & (round - 1);
    if page < count { page } else { page - round / 2 }
}

impl<K: Key> Shards<K> {
    /// Returns the keys that may have this hash.
    #[inline]
    pub fn near(&self, hash: u64) -> Result<impl Iterator<Item = &K>, Stale> {
        Ok(self.pages.get(page_of(hash, self.pages.len()))?.0.iter_hash(hash))
    }

    /// Adds a key that is not there yet.
    #[inline]
    pub fn add(&mut self, key: K) -> Result<(), Stale> {
        let hash = key.hash();
        self.pages.get_mut(page_of(hash, self.pages.len()))?.0.insert_unique(hash, key, K::hash);
        self.len += 1;
        if self.len > self.pages.len() * K::PER_PAGE { self.split() } else { Ok(()) }
    }

    #[cold]
    fn split(&mut self) -> Result<(), Stale> {
        let count = self.pages.len() + 1;
        let old = count - 1 - count.next_power_of_two() / 2;
        let shard = self.pages.get_mut(old)?;
        let room = || HashTable::with_capacity(K::PER_PAGE);
        let mut halves = [room(), room()];
        for key in mem::take(&mut shard.0) {
            let hash = key.hash();
            halves[usize::from(page_of(hash, count) != old)].insert_unique(hash, key, K::hash);
        }
        let [kept, moved] = halves;
        shard.0 = kept;
        self.pages.push(Shard(moved));
        Ok(())
    }

    pub fn table(&mut self) -> &mut dyn Table {
        &mut self.pages
    }

    pub fn same_as(&self, other: &Self) -> Result<bool, Stale> {
        self.pages.same_as(&other.pages)
    }
}

impl Key for u128 {
    const PER_PAGE: usize = 3400;

    #[inline]
    fn hash(&self) -> u64 {
        xxh3_64(&self.to_le_bytes())
    }
}

/// A set of 128-bit values.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct DigestSet(Shards<u128>);

impl DigestSet {
    /// Adds `digest`, and says whether it is new.
    #[inline]
    pub fn insert(&mut self, digest: u128) -> Result<bool, Stale> {
        if self.0.near(digest.hash())?.any(|seen| *seen == digest) {
            return Ok(false);
        }
        self.0.add(digest).map(|()| true)
    }

    pub fn table(&mut self) -> &mut dyn Table {
        self.0.table()
    }

    pub fn same_as(&self, other: &Self) -> Result<bool, Stale> {
        self.0.same_as(&other.0)
    }
}
