//! `unstall run`, end to end, with shell scripts for workers.

mod agents;
mod caps;
mod checks;
mod combinations;
mod commits;
#[path = "../common/mod.rs"]
mod common;
mod guards;
mod hearing;
mod installs;
mod jobs;
mod landing;
mod old_logs;
mod parts;
mod postgres;
mod queues;
mod removals;
mod repositories;
mod retries;
mod scenarios;
mod scheduler;
mod shares;
mod sharing;
mod simulation;
mod stage;
mod takeover;
mod test_first;
mod ticks;
mod trackers;
mod usage;
