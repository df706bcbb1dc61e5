//! Tests on real repositories, with the `git` on PATH.

mod commits;
mod fixture;
mod marks;
mod objects;
mod put_back;
mod switching;
mod unrecorded;
mod weakened;
mod worktrees;
