//! A hash table cut into pages. It grows by extendible hashing: a page that is full splits in two.

use std::{hint, mem};

use bytemuck::Pod;
use hashbrown::HashTable;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::pages::{Page, Pages, Stale, Table};

pub(super) trait Key: Pod + Eq + Sync {
    /// How many keys fill a page: seven eighths of a power of two, which is when its table is full.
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
    const IS_SCATTERED: bool = true;

    fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.0.len() * size_of::<K>());
        self.0.iter().for_each(|key| bytes.extend_from_slice(bytemuck::bytes_of(key)));
        bytes
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        Some(Self::of(bytes.chunks_exact(size_of::<K>()).map(bytemuck::pod_read_unaligned)))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub(super) struct Shards<K> {
    /// The page for each value of a hash's low routing bits. Its length is a power of two.
    directory: Vec<u32>,
    pages: Pages<Shard<K>>,
}

impl<K: Key> Default for Shards<K> {
    fn default() -> Self {
        let mut pages = Pages::default();
        pages.push(Shard(HashTable::new()));
        Self { directory: vec![0], pages }
    }
}

/// Returns bits of `hash` that a page's own table does not use.
#[inline]
fn route(hash: u64) -> usize {
    (hash >> 32) as usize
}

impl<K: Key> Shards<K> {
    #[inline]
    fn page_of(&self, hash: u64) -> usize {
        self.directory[route(hash) & (self.directory.len() - 1)] as usize
    }

    /// Returns the keys that may have this hash.
    #[inline]
    pub fn near(&self, hash: u64) -> Result<impl Iterator<Item = &K>, Stale> {
        Ok(self.pages.get(self.page_of(hash))?.0.iter_hash(hash))
    }

    /// Pulls the places of `keys` into the processor's cache. With no branch on them, the misses overlap.
    #[inline]
    fn prefetch(&self, keys: impl Iterator<Item = K>) -> Result<(), Stale> {
        for key in keys {
            let _ = hint::black_box(self.near(key.hash())?);
        }
        Ok(())
    }

    /// Adds a key that is not there yet.
    #[inline]
    pub fn add(&mut self, key: K) -> Result<(), Stale> {
        let hash = key.hash();
        let page = self.page_of(hash);
        let table = &mut self.pages.get_mut(page)?.0;
        table.insert_unique(hash, key, K::hash);
        if table.len() == K::PER_PAGE { self.split(page) } else { Ok(()) }
    }

    #[cold]
    fn split(&mut self, old: usize) -> Result<(), Stale> {
        let places = self.directory.iter().filter(|page| **page as usize == old).count();
        // The lowest routing bit that the page's keys do not yet share.
        let bit = self.directory.len() / places;
        if places == 1 {
            self.directory.extend_from_within(..);
        }
        for (place, page) in self.directory.iter_mut().enumerate() {
            if *page as usize == old && place & bit != 0 {
                *page = self.pages.len() as u32;
            }
        }
        let shard = self.pages.get_mut(old)?;
        let mut halves = [(); 2].map(|()| HashTable::with_capacity(K::PER_PAGE));
        for key in mem::take(&mut shard.0) {
            let hash = key.hash();
            halves[usize::from(route(hash) & bit != 0)].insert_unique(hash, key, K::hash);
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
    const PER_PAGE: usize = 3584;

    #[inline]
    fn hash(&self) -> u64 {
        xxh3_64(&self.to_le_bytes())
    }
}

/// A set of 128-bit values.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct DigestSet(Shards<u128>);

impl DigestSet {
    #[inline]
    pub fn contains(&self, digest: u128) -> Result<bool, Stale> {
        Ok(self.0.near(digest.hash())?.any(|seen| *seen == digest))
    }

    /// Adds `digest`, and says whether it is new.
    #[inline]
    pub fn insert(&mut self, digest: u128) -> Result<bool, Stale> {
        if self.contains(digest)? {
            return Ok(false);
        }
        self.0.add(digest).map(|()| true)
    }

    /// Inserts each of `digests` in turn, and says of each whether it is new. `None` always is.
    pub fn insert_all(&mut self, digests: &[Option<u128>]) -> Result<Vec<bool>, Stale> {
        const AHEAD: usize = 64;
        let mut is_new = Vec::with_capacity(digests.len());
        for chunk in digests.chunks(AHEAD) {
            self.0.prefetch(chunk.iter().flatten().copied())?;
            for digest in chunk {
                is_new.push(digest.map_or(Ok(true), |digest| self.insert(digest))?);
            }
        }
        Ok(is_new)
    }

    pub fn table(&mut self) -> &mut dyn Table {
        self.0.table()
    }

    pub fn same_as(&self, other: &Self) -> Result<bool, Stale> {
        self.0.same_as(&other.0)
    }
}
