//! Reads and ticks a queue of records: a Markdown plan, a task list in JSON or YAML, or plain lines.
//!
//! A record's ID comes from its own text, so ticking items or adding some at the end changes no ID.
//!
//! ```
//! use unstall_queue::Queue;
//!
//! let queue = Queue::from_reader("# Parser\n- [x] Lex\n- [ ] Parse\n  Keep comments.\n".as_bytes())?;
//! let parse = queue.get("Parse").expect("it is listed");
//!
//! assert_eq!(parse.entry.group.as_deref(), Some("Parser"));
//! assert_eq!(parse.text, "Parse\n  Keep comments.");
//! assert!(queue.entries()[0].ticked);
//! # Ok::<(), unstall_queue::QueueError>(())
//! ```
//!
//! Each kind of queue turns text into a *listing*: a tree of nodes, and the marks that tick them. All else is
//! the same for every kind: `names` gives the IDs, `graph` says what is pending, and `reading` holds the result.

#![warn(missing_docs)]

mod edits;
mod error;
mod file;
mod graph;
mod index;
mod kind;
mod kinds;
mod listing;
mod lists;
mod names;
mod new_marks;
mod prompt;
mod queue;
mod reading;
mod restore;
mod source;
mod status;
mod ticking;

pub use edits::{Editor, Edits};
pub use error::{Fault, MAX_DEPTH, MAX_QUEUE_BYTES, QueueError};
pub use queue::{Item, Parent, Queue};
pub use reading::LeftOut;
pub use restore::Cut;
