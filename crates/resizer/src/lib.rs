//! The resizer crate.
