//! A paged list that only grows, indexed by typed IDs.

use std::marker::PhantomData;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::pages::{Page, Pages, Stale, Table};

/// A place in one kind of list.
pub(crate) trait Id: Copy {
    /// How many of the list's items load together.
    const PER_PAGE: usize;

    fn at(index: usize) -> Self;
    fn index(self) -> usize;
}

macro_rules! id {
    ($(#[$doc:meta])* $visibility:vis $name:ident, $per_page:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, bytemuck::NoUninit)]
        #[repr(transparent)]
        $visibility struct $name(std::num::NonZeroU32);

        impl $crate::table::Id for $name {
            const PER_PAGE: usize = $per_page;

            #[inline]
            fn at(index: usize) -> Self {
                let number = u32::try_from(index + 1).ok().and_then(std::num::NonZeroU32::new);
                Self(number.expect("four billion items do not fit in memory"))
            }

            #[inline]
            fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }

        impl From<$name> for usize {
            /// IDs count from 0, in the order of first mention.
            fn from(id: $name) -> Self {
                $crate::table::Id::index(id)
            }
        }
    };
}
pub(crate) use id;

impl<T: Serialize + DeserializeOwned + PartialEq + Sync> Page for Vec<T> {
    fn encode(&self) -> Vec<u8> {
        let room = Vec::with_capacity(size_of_val(&self[..]));
        postcard::to_extend(self, room).expect("state has a binary form")
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        postcard::from_bytes(bytes).ok()
    }
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub(crate) struct List<I, T> {
    len: usize,
    pages: Pages<Vec<T>>,
    id: PhantomData<I>,
}

impl<I, T> Default for List<I, T> {
    fn default() -> Self {
        Self { len: 0, pages: Pages::default(), id: PhantomData }
    }
}

impl<I: Id, T: Serialize + DeserializeOwned + PartialEq + Sync> List<I, T> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn push(&mut self, item: T) -> Result<I, Stale> {
        if self.len.is_multiple_of(I::PER_PAGE) {
            self.pages.push(Vec::with_capacity(I::PER_PAGE));
        }
        self.pages.get_mut(self.len / I::PER_PAGE)?.push(item);
        self.len += 1;
        Ok(I::at(self.len - 1))
    }

    #[inline]
    pub fn get(&self, id: I) -> Result<&T, Stale> {
        Ok(&self.pages.get(id.index() / I::PER_PAGE)?[id.index() % I::PER_PAGE])
    }

    #[inline]
    pub fn get_mut(&mut self, id: I) -> Result<&mut T, Stale> {
        Ok(&mut self.pages.get_mut(id.index() / I::PER_PAGE)?[id.index() % I::PER_PAGE])
    }

    pub fn ids(&self) -> impl Iterator<Item = I> + use<I, T> {
        (0..self.len).map(I::at)
    }

    pub fn ids_in(&self, page: usize) -> impl Iterator<Item = I> + use<I, T> {
        (page * I::PER_PAGE..self.len).take(I::PER_PAGE).map(I::at)
    }

    /// Returns the items of a page that has changed since it was saved.
    pub fn changed_page(&self, page: usize) -> Option<&[T]> {
        self.pages.changed(page).map(Vec::as_slice)
    }

    pub fn table(&mut self) -> &mut dyn Table {
        &mut self.pages
    }

    pub fn same_as(&self, other: &Self) -> Result<bool, Stale> {
        self.pages.same_as(&other.pages)
    }
}
