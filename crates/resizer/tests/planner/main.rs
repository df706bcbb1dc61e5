//! What `--batch auto` does: first as stories, then on the simulator.

mod learning;
mod nights;
mod order;
mod simulated;
mod story;
mod suspects;

#[path = "../../examples/simulate/peers.rs"]
mod peers;
#[path = "../../examples/simulate/scenario.rs"]
mod scenario;
#[path = "../../examples/simulate/scheduler.rs"]
mod scheduler;
#[path = "../../examples/simulate/score.rs"]
mod score;
#[path = "../../examples/simulate/world.rs"]
mod world;
