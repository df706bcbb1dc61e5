//! The projector crate.
