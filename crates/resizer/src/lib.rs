//! What to do next, the one resize decision, and the planner that proposes candidates.
//!
//! Everything here is a function of a projection and its arguments. Time is passed in.

#![warn(missing_docs)]

mod auto;
mod candidate_id;
mod choice;
mod chooser;
mod decide;
mod decision;
mod environment;
mod last_tries;
mod next;
mod outset;
mod parts;
mod plan;
mod policy;
mod queue;
mod reason;
mod retries;
mod rules;
mod situation;
mod standing;
mod step;
mod survey;
mod team;

pub use candidate_id::CandidateId;
pub use decide::decide;
pub use decision::{Action, Decision};
pub use next::{next, resume};
pub use plan::{Next, Plan, PlanOptions, closing_stop};
pub use policy::{Policy, PolicyError};
pub use queue::QueueEntry;
pub use rules::{Batch, Limits, Rules, RunRules};
pub use standing::{Standing, Stuck, is_stalled, standing};
pub use step::{Allowance, Count, Step, Turn, Verify, Work};
pub use survey::{Survey, held_by_others};
