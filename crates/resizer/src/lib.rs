//! The one resize decision, and the planner that proposes candidates.

mod queue;

pub use queue::QueueEntry;
