//! A hash table cut into pages. It grows by extendible hashing: a page that is full splits in two.

use std::hint;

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

/// The keys lie apart from their table, which is then small enough for the processor's cache.
pub(super) struct Shard<K> {
    keys: Vec<K>,
    places: HashTable<u16>,
}

impl<K: Key> Shard<K> {
    fn with_capacity(keys: usize) -> Self {
        Self { keys: Vec::with_capacity(keys), places: HashTable::with_capacity(keys) }
    }

    /// Adds a key that is not there yet.
    #[inline(always)]
    fn add(&mut self, key: K) {
        let Self { keys, places } = self;
        places.insert_unique(key.hash(), keys.len() as u16, |place| keys[usize::from(*place)].hash());
        keys.push(key);
    }

    #[inline]
    fn near(&self, hash: u64) -> impl Iterator<Item = &K> {
        self.places.iter_hash(hash).map(|place| &self.keys[usize::from(*place)])
    }
}

impl<K: Key> PartialEq for Shard<K> {
    fn eq(&self, other: &Self) -> bool {
        self.keys == other.keys
    }
}

impl<K: Key> Page for Shard<K> {
    const IS_SCATTERED: bool = true;

    fn encode(&self) -> Vec<u8> {
        bytemuck::cast_slice(&self.keys).to_vec()
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let keys = bytes.chunks_exact(size_of::<K>());
        let mut shard = Self::with_capacity(keys.len());
        keys.for_each(|key| shard.add(bytemuck::pod_read_unaligned(key)));
        Some(shard)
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
        pages.push(Shard::with_capacity(0));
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
        Ok(self.pages.get(self.page_of(hash))?.near(hash))
    }

    /// Pulls the places of `hashes` into the processor's cache. With no branch on them, the misses overlap.
    #[inline]
    pub fn prefetch(&self, hashes: impl IntoIterator<Item = u64>) -> Result<(), Stale> {
        for hash in hashes {
            let _ = hint::black_box(self.near(hash)?);
        }
        Ok(())
    }

    /// Adds a key that is not there yet.
    #[inline(always)]
    pub fn add(&mut self, key: K) -> Result<(), Stale> {
        let page = self.page_of(key.hash());
        let shard = self.pages.get_mut(page)?;
        shard.add(key);
        if shard.keys.len() == K::PER_PAGE { self.split(route(key.hash())) } else { Ok(()) }
    }

    /// Splits the page that `path` leads to.
    #[cold]
    fn split(&mut self, path: usize) -> Result<(), Stale> {
        let Self { directory, pages } = self;
        let place = path & (directory.len() - 1);
        // The lowest routing bit that the page's keys do not yet share.
        let mut bit = 1;
        while bit < directory.len() && directory[place ^ bit] != directory[place] {
            bit *= 2;
        }
        if bit == directory.len() {
            directory.extend_from_within(..);
        }
        let mut halves = [(); 2].map(|()| Shard::with_capacity(K::PER_PAGE));
        let shard = pages.get_mut(directory[place] as usize)?;
        for key in &shard.keys {
            halves[usize::from(route(key.hash()) & bit != 0)].add(*key);
        }
        let [kept, moved] = halves;
        *shard = kept;
        for page in directory[place % bit + bit..].iter_mut().step_by(2 * bit) {
            *page = pages.len() as u32;
        }
        pages.push(moved);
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
    #[inline(always)]
    pub fn contains(&self, digest: u128) -> Result<bool, Stale> {
        Ok(self.0.near(digest.hash())?.any(|seen| *seen == digest))
    }

    /// Adds `digest`, and says whether it is new.
    #[inline(always)]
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
            self.0.prefetch(chunk.iter().flatten().map(Key::hash))?;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_is_found_however_unevenly_the_pages_have_split() {
        // Most keys share their low routing bits, so the directory is deep before the other pages fill.
        let crowded = (0..1_000_000).filter(|key: &u128| route(key.hash()).is_multiple_of(16));
        let keys: Vec<_> = crowded.take(20_000).chain(1_000_000..1_040_000).collect();
        let mut set = DigestSet::default();
        assert!(keys.iter().all(|key| set.insert(*key).unwrap()));
        assert!(keys.iter().all(|key| !set.insert(*key).unwrap()));
        assert!(!set.contains(u128::MAX).unwrap());
    }
}
