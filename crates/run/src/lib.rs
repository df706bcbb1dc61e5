//! The run crate.
