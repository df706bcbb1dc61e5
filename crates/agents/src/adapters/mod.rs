//! One file for each agent, with its definition and the adapter that reads its lines.
//!
//! An adapter keeps no state, so lines can be read on several cores. Formats change often, so it passes over
//! any line or field that it does not know.

pub(crate) mod claude;
pub(crate) mod codex;
mod field;
pub(crate) mod gemini;
pub(crate) mod opencode;
