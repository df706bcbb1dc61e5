//! The diagnose crate.
