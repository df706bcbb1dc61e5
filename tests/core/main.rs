//! The log, the projector and the resizer, end to end.

#[path = "../common/mod.rs"]
mod common;

mod cases;
mod commands;
mod crowds;
mod examples;
mod faults;
mod generated;
mod input;
mod library;
mod next;
mod planning;
mod properties;
mod reference;
mod simulation;
mod story;
