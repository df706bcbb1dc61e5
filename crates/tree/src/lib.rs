//! Snapshots a working tree and moves it between snapshots, by driving the user's own `git`.
//!
//! A [`Repo`] works on objects and refs. A [`Tree`] is one working tree, with an index of our own, so
//! a snapshot touches neither the user's index, branch nor stash. Every call blocks. It needs git 2.38.
//!
//! The files of a submodule or a nested repository are ordinary files of a snapshot, so they are
//! merged, switched and kept like any others. A submodule that is not checked out stays a link.

#![warn(missing_docs)]

mod branch;
mod by_hand;
mod change;
mod commit;
mod error;
mod fate;
mod files;
mod filters;
mod folders;
mod git;
mod go_back;
mod head;
mod index;
mod lines;
mod mark;
mod moves;
mod originals;
mod patches;
mod put_back;
mod refs;
mod repo;
mod select;
mod snapshot;
mod stale;
mod stash;
mod submodules;
mod switch;
mod traces;
mod tree;
mod weakened;
mod worktree;

pub use change::{Change, ChangeKind, PathChange, Snapshot};
pub use error::{Result, TreeError};
pub use fate::Fate;
pub use files::{modified, touched};
pub use git::{listed_paths, path_list};
pub use mark::Mark;
pub use patches::Patches;
pub use put_back::PutBack;
pub use refs::LANDED;
pub use repo::Repo;
pub use tree::Tree;
