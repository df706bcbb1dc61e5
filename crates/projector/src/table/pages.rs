//! Pages that load on first use.
//!
//! A table knows the checksum of each of its pages. So it never takes in a page that is damaged, or that
//! another process has saved over.

use std::cell::OnceCell;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use unstall_events::in_order;
use xxhash_rust::xxh3::xxh3_64;

/// A page of a cached projection could not be loaded. The projection has to be loaded or folded anew.
///
/// A projection that was folded in memory never gives this.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the cache no longer holds this projection")]
pub struct Stale;

/// Names a page among those of all tables.
#[derive(Clone, Copy)]
pub(crate) struct PageKey {
    pub table: u8,
    pub page: u32,
}

/// Where saved pages come from.
pub(crate) trait PageSource: Send + Sync {
    fn read(&self, key: PageKey) -> Result<Vec<u8>, Stale>;
}

pub(crate) trait Page: PartialEq + Sized + Sync {
    /// Whether any page may be needed next. If not, a fold mostly needs the latest.
    const IS_SCATTERED: bool = false;

    fn encode(&self) -> Vec<u8>;
    fn decode(bytes: &[u8]) -> Option<Self>;
}

pub(crate) type WritePage<'a> = dyn FnMut(u32, &[u8]) -> rusqlite::Result<()> + Send + 'a;

/// What the cache needs of a table, whatever its pages hold.
pub(crate) trait Table {
    /// Says that `source` holds every page as it is now.
    fn attach(&mut self, table: u8, source: Arc<dyn PageSource>);

    /// Gives `write` the number and bytes of each page that changed since `attach`.
    fn save(&mut self, write: &mut WritePage<'_>) -> rusqlite::Result<()>;

    /// Frees the saved pages that a fold is unlikely to need again.
    fn unload(&mut self);
}

struct Loaded<P> {
    page: P,
    changed: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub(crate) struct Pages<P> {
    checksums: Vec<u32>,
    #[serde(skip)]
    loaded: Vec<OnceCell<Box<Loaded<P>>>>,
    #[serde(skip)]
    source: Option<(u8, Arc<dyn PageSource>)>,
}

impl<P> Default for Pages<P> {
    fn default() -> Self {
        Self { checksums: Vec::new(), loaded: Vec::new(), source: None }
    }
}

fn checksum(bytes: &[u8]) -> u32 {
    xxh3_64(bytes) as u32
}

impl<P: Page> Pages<P> {
    #[inline]
    pub fn len(&self) -> usize {
        self.loaded.len()
    }

    pub fn push(&mut self, page: P) {
        self.checksums.push(0);
        self.loaded.push(Box::new(Loaded { page, changed: true }).into());
    }

    #[inline]
    pub fn get(&self, index: usize) -> Result<&P, Stale> {
        self.loaded[index].get().map_or_else(|| self.load(index), |loaded| Ok(&loaded.page))
    }

    #[inline]
    pub fn get_mut(&mut self, index: usize) -> Result<&mut P, Stale> {
        self.get(index)?;
        let loaded = self.loaded[index].get_mut().expect("`get` loaded the page");
        loaded.changed = true;
        Ok(&mut loaded.page)
    }

    pub fn changed(&self, index: usize) -> Option<&P> {
        self.loaded[index].get().filter(|loaded| loaded.changed).map(|loaded| &loaded.page)
    }

    #[cold]
    fn load(&self, index: usize) -> Result<&P, Stale> {
        let (table, source) = self.source.as_ref().expect("only an attached table has pages left to load");
        let bytes = source.read(PageKey { table: *table, page: index as u32 })?;
        if checksum(&bytes) != self.checksums[index] {
            return Err(Stale);
        }
        let page = P::decode(&bytes).ok_or(Stale)?;
        Ok(&self.loaded[index].get_or_init(|| Box::new(Loaded { page, changed: false })).page)
    }

    pub fn same_as(&self, other: &Self) -> Result<bool, Stale> {
        let mut same = self.len() == other.len();
        for index in 0..self.len() {
            same = same && self.get(index)? == other.get(index)?;
        }
        Ok(same)
    }
}

impl<P: Page> Table for Pages<P> {
    fn attach(&mut self, table: u8, source: Arc<dyn PageSource>) {
        self.source = Some((table, source));
        for loaded in self.loaded.iter_mut().filter_map(OnceCell::get_mut) {
            loaded.changed = false;
        }
        self.loaded.resize_with(self.checksums.len(), OnceCell::new);
    }

    fn unload(&mut self) {
        if !P::IS_SCATTERED {
            let saved = self.loaded.iter_mut().filter(|slot| slot.get().is_some_and(|it| !it.changed));
            saved.for_each(|slot| drop(slot.take()));
        }
    }

    fn save(&mut self, write: &mut WritePage<'_>) -> rusqlite::Result<()> {
        /// Enough to be worth another thread, and few enough to stay in its core's cache.
        const PAGES_AT_ONCE: usize = 8;
        let loaded = self.loaded.iter().zip(0..).filter_map(|(slot, index)| Some((index, slot.get()?)));
        let changed: Vec<(u32, &P)> =
            loaded.filter(|(_, it)| it.changed).map(|(index, it)| (index, &it.page)).collect();
        let mut groups = changed.chunks(PAGES_AT_ONCE);
        let encode = |(index, page): &(u32, &P)| {
            let bytes = page.encode();
            (*index, checksum(&bytes), bytes)
        };
        in_order(
            || Ok(groups.next()),
            |group| group.iter().map(encode).collect::<Vec<_>>(),
            |encoded| {
                encoded.iter().try_for_each(|(index, checksum, bytes)| {
                    self.checksums[*index as usize] = *checksum;
                    write(*index, bytes)
                })
            },
        )
    }
}
