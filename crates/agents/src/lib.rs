//! The agents crate.
