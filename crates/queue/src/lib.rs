//! Reads a queue of records: plain lines, JSON Lines, a Markdown checklist or a `prd.json`.
//!
//! A record's ID comes from its own text, so reordering or ticking items changes no ID.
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

mod dependencies;
mod error;
mod json;
mod markdown;
mod queue;
mod source;

pub use error::{Fault, QueueError};
pub use queue::{Format, Item, Queue};

/// The largest queue.
pub const MAX_QUEUE_BYTES: usize = 512 << 20;
