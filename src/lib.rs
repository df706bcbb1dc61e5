//! Unstall's public library.

#[doc(hidden)]
pub mod cli;
