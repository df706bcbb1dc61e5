//! The events crate.
