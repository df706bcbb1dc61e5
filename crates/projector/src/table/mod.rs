//! Collections that are cut into pages, so that a question loads only the pages that it touches.

mod interner;
mod list;
mod pages;
mod shards;

pub(crate) use interner::Interner;
pub(crate) use list::{Id, List, id};
pub use pages::Stale;
pub(crate) use pages::{PageKey, PageSource, Table};
pub(crate) use shards::DigestSet;
