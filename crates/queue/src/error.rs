//! Why a queue is refused, and what to do about it.

use std::io;

use unstall_events::{EventError, Record, printable};

use crate::MAX_QUEUE_BYTES;

/// Why a queue is refused. The caller knows the queue's name, and puts it first.
#[derive(Debug, thiserror::Error)]
pub enum QueueError {
    #[error("cannot read the queue: {0}")]
    Unreadable(io::Error),
    #[error("the queue is over {} MiB", MAX_QUEUE_BYTES >> 20)]
    TooLarge,
    #[error("the queue is empty")]
    Empty,
    #[error("the queue has no checklist items")]
    NoItems,
    #[error("line {line}: {fault}")]
    At { line: usize, fault: Fault },
}

/// What is wrong at one place in a queue.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("not UTF-8 text")]
    NotText,
    #[error(transparent)]
    BadName(EventError),
    #[error("{}", printable(.0))]
    BadJson(String),
    #[error("the item has no `id`")]
    NoId,
    #[error("this {0} is never closed, and hides the items after it")]
    Unclosed(&'static str),
    #[error("`{}` is also the ID of a different item, on line {first_line}", printable(id))]
    RepeatedId { id: Record, first_line: usize },
    #[error("`{}` depends on `{}`, which is not in the queue", printable(id), printable(missing))]
    UnknownDependency { id: Record, missing: Record },
    #[error("these records wait for each other: {}", chain(.0))]
    Cycle(Vec<Record>),
}

/// Shows a cycle, or the start of a long one.
fn chain(cycle: &[Record]) -> String {
    const SHOWN: usize = 8;
    let mut names: Vec<_> = cycle.iter().take(SHOWN).map(|id| printable(id)).collect();
    if cycle.len() > SHOWN {
        names.push("…".into());
    }
    names.extend(cycle.first().map(|id| printable(id)));
    names.join(" → ")
}

impl Fault {
    /// Places the fault at a byte of `text`.
    pub(crate) fn at(self, text: impl AsRef<[u8]>, offset: usize) -> QueueError {
        QueueError::At { line: line_at(text, offset), fault: self }
    }
}

/// Lines are counted only for a message, so that reading need not keep them.
pub(crate) fn line_at(text: impl AsRef<[u8]>, offset: usize) -> usize {
    1 + memchr::memchr_iter(b'\n', &text.as_ref()[..offset]).count()
}

impl QueueError {
    /// Returns a next step for the user.
    pub fn hint(&self) -> &str {
        match self {
            Self::Unreadable(_) => "check the path and its permissions",
            Self::TooLarge => "split the queue, and keep large payloads in files of their own",
            Self::Empty => "list at least one record; finished records may stay in the queue",
            Self::NoItems => "write each task as `- [ ] task`, or name the file `.txt` for one record a line",
            Self::At { fault, .. } => match fault {
                Fault::NotText => "save the file as UTF-8",
                Fault::BadName(cause) => cause.hint(),
                Fault::BadJson(_) | Fault::NoId => {
                    r#"an item looks like {"id": "b", "group": "parser", "dependsOn": ["a"]}"#
                }
                Fault::Unclosed(_) => "close it",
                Fault::RepeatedId { .. } => "give each item an ID of its own",
                Fault::UnknownDependency { .. } => "add that record, or take it out of `dependsOn`",
                Fault::Cycle(_) => "remove one of these dependencies",
            },
        }
    }
}
