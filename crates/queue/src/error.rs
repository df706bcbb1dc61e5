//! Why a queue is refused, and what to do about it.

use std::io;
use std::sync::Arc;

use unstall_events::{EventError, Record, printable};

/// The largest queue.
pub const MAX_QUEUE_BYTES: usize = 512 << 20;

/// How deep items, or the values of JSON and YAML, may be nested.
pub const MAX_DEPTH: usize = 128;

/// Why a queue is refused. The caller knows the queue's name, and puts it first.
#[derive(Clone, Debug, thiserror::Error)]
pub enum QueueError {
    /// The file or stream cannot be read.
    #[error("cannot read the queue: {0}")]
    Unreadable(Arc<io::Error>),
    /// The file cannot be replaced, and is as it was.
    #[error("cannot write the queue: {0}")]
    Unwritable(Arc<io::Error>),
    /// It is over [`MAX_QUEUE_BYTES`].
    #[error("the queue is over {} MiB", MAX_QUEUE_BYTES >> 20)]
    TooLarge,
    /// It lists nothing.
    #[error("the queue is empty")]
    Empty,
    /// A tracker's command printed nothing, which is also what a broken one does.
    #[error("the command printed nothing")]
    NoOutput,
    /// It is Markdown without a box.
    #[error("the queue has no checklist items")]
    NoItems,
    /// It is JSON or YAML of another shape.
    #[error("the queue has no list of tasks")]
    NoList,
    /// It had ticks when it was first read.
    #[error("the queue no longer has a field that says what is finished")]
    LostTicks,
    /// The file has these lists of tasks, and none was chosen.
    #[error("the queue has several tags: {}", some_of(.0, ", "))]
    SeveralTags(Vec<String>),
    /// The chosen tag is not among the file's.
    #[error("the queue has no tag `{}`; it has {}", printable(tag), some_of(known, ", "))]
    UnknownTag {
        /// The one that was chosen.
        tag: String,
        /// The file's own.
        known: Vec<String>,
    },
    /// Something is wrong at one place.
    #[error("line {line}: {fault}")]
    At {
        /// Counted from 1.
        line: usize,
        /// What is wrong there.
        fault: Fault,
    },
}

/// What is wrong at one place in a queue.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Fault {
    /// The bytes are neither UTF-8 nor marked as UTF-16.
    #[error("not UTF-8 text")]
    NotText,
    /// An ID is empty or holds a control character.
    #[error(transparent)]
    BadName(Arc<EventError>),
    /// The JSON or YAML cannot be parsed.
    #[error("{}", printable(.0))]
    BadSyntax(String),
    /// A field has the wrong type.
    #[error("{}", printable(.0))]
    BadData(String),
    /// An item has nothing to name it by.
    #[error("the item has no `id` or `title`")]
    NoId,
    /// It is not known whether this status is pending, finished or left out.
    #[error("the status `{}` is not known", printable(.0))]
    UnknownStatus(String),
    /// Either the box or the other lines would be lost.
    #[error("this line has a box, but most of the list has none")]
    StrayBox,
    /// A code block or a comment runs to the end of the file.
    #[error("this {0} is never closed, and hides the items after it")]
    Unclosed(&'static str),
    /// A task's box or heading was saved as a terminal would show it.
    #[error("this line holds a terminal's colour codes")]
    ColourCodes,
    /// Two different items have one ID.
    #[error("`{}` is also the ID of a different item, on line {first_line}", printable(id))]
    RepeatedId {
        /// The ID that they share.
        id: Record,
        /// Where the other item is.
        first_line: usize,
    },
    /// A dependency names no item.
    #[error("`{}` depends on `{}`, which is not in the queue", printable(id), printable(missing))]
    UnknownDependency {
        /// The item that has the dependency.
        id: String,
        /// What it names.
        missing: String,
    },
    /// Each of these waits for the next, and the last for the first.
    #[error("these records wait for each other: {} → {}", some_of(.0, " → "), printable(&.0[0]))]
    Cycle(Vec<String>),
    /// The nesting is over [`MAX_DEPTH`].
    #[error("this is nested more than {MAX_DEPTH} deep")]
    TooDeep,
    /// A small file stands for a huge one.
    #[error("the {0} expand to far more than the file holds")]
    Expands(&'static str),
}

/// Shows a list, or the start of a long one.
fn some_of(names: &[String], separator: &str) -> String {
    const SHOWN: usize = 20;
    let mut shown: Vec<_> = names.iter().take(SHOWN).map(|name| printable(name)).collect();
    if names.len() > SHOWN {
        shown.push("…".into());
    }
    if shown.is_empty() { "none".into() } else { shown.join(separator) }
}

impl Fault {
    /// Places the fault at a byte of `text`.
    pub(crate) fn at(self, text: impl AsRef<[u8]>, offset: usize) -> QueueError {
        QueueError::At { line: line_at(text, offset), fault: self }
    }
}

impl From<EventError> for Fault {
    fn from(cause: EventError) -> Self {
        Self::BadName(cause.into())
    }
}

/// Lines are counted only for a message, so that reading need not keep them.
pub(crate) fn line_at(text: impl AsRef<[u8]>, offset: usize) -> usize {
    1 + memchr::memchr_iter(b'\n', &text.as_ref()[..offset]).count()
}

impl QueueError {
    pub(crate) fn unreadable(cause: io::Error) -> Self {
        Self::Unreadable(cause.into())
    }

    /// Returns a next step for the user.
    pub fn hint(&self) -> &str {
        match self {
            Self::Unreadable(_) => "check the path and its permissions",
            Self::Unwritable(_) => "check the folder's permissions, and that the disk has room",
            Self::TooLarge => "split the queue, and keep large payloads in files of their own",
            Self::Empty => "list at least one record; finished records may stay in the queue",
            Self::NoList => "put the tasks in an array, under a key such as `tasks` or by itself",
            Self::LostTicks => "put back that field, such as `passes` or `status`",
            Self::NoOutput => "have it print `[]` when nothing is left",
            Self::NoItems => "write each task as `- [ ] task`, or name the file `.txt` for one record a line",
            Self::SeveralTags(_) | Self::UnknownTag { .. } => "choose a tag, as in `tasks.json#master`",
            Self::At { fault, .. } => match fault {
                Fault::NotText => "save the file as UTF-8",
                Fault::BadName(cause) => cause.hint(),
                Fault::BadSyntax(_) => {
                    "look there for a code fence, a comment or trailing comma in JSON, or a tab in YAML"
                }
                Fault::BadData(_) | Fault::NoId => {
                    r#"an item looks like {"id": "b", "title": "Parse", "dependsOn": ["a"], "passes": false}"#
                }
                Fault::UnknownStatus(_) => "write `pending`, `done`, `deferred` or `cancelled`",
                Fault::StrayBox => {
                    "give every task a box, or none; for a checklist in prose, use a `.md` file"
                }
                Fault::ColourCodes => "save the file without them, or put pasted output in a code block",
                Fault::Unclosed(_) => "close it",
                Fault::RepeatedId { .. } => "give each item an ID of its own",
                Fault::UnknownDependency { .. } => "add that record, or take it out of the dependencies",
                Fault::Cycle(_) => "remove one of these dependencies",
                Fault::TooDeep => "flatten it, and see that no item is its own parent",
                Fault::Expands(_) => "use fewer of them, or split the queue",
            },
        }
    }
}
