//! An open log, in a file or on a server: appending to it, and asking `next` of it under its lock.

#![warn(missing_docs)]

mod error;
mod location;
mod store;

pub use error::Error;
pub use location::{cache_folder, is_meant_for_a_server, nearest};
pub use store::Store;
