//! The one resize decision, and the planner that proposes candidates.
//!
//! Everything here is a function of a projection and its arguments. Time is passed in.

mod auto;
mod candidate_id;
mod decide;
mod decision;
mod plan;
mod policy;
mod queue;
mod reason;
mod standing;
mod survey;

pub use candidate_id::CandidateId;
pub use decide::decide;
pub use decision::{Action, Decision};
pub use plan::{Batch, Next, Plan, PlanOptions, Planned, closing_stop, plan, resume};
pub use policy::{Policy, PolicyError};
pub use queue::QueueEntry;
pub use standing::{Standing, Stuck, is_stalled, standing};
pub use survey::held_by_others;
