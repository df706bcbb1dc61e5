//! Simulates `--batch auto` beside other planners, and prints their waste as JSON.
//!
//! `bench/planner.py` turns that into the table and the plot in `docs/planner.md`.

mod peers;
mod scenario;
mod scheduler;
mod score;
mod world;

use std::error::Error;

use scenario::{HELD_OUT, HELD_OUT_LANDING, Scenario, TUNING, drawn};
use score::Score;

/// The planner was tuned on seeds below this.
const FIRST_SEED: u64 = 4_000_000;
/// Each scenario is run until about so many records have gone through it, so short queues get more seeds.
const RECORDS_EACH: usize = 10_000;
const DRAWN_SCENARIOS: u64 = 100;
const SEEDS_PER_DRAWN: u64 = 8;

fn main() -> Result<(), Box<dyn Error>> {
    let scores = |scenarios: &[Scenario]| -> Result<Vec<Score>, _> {
        let seeds = |scenario: &Scenario| FIRST_SEED..FIRST_SEED + (RECORDS_EACH / scenario.records) as u64;
        scenarios.iter().map(|scenario| Score::of(*scenario, seeds(scenario))).collect()
    };
    let drawn = |records| -> Result<Vec<Score>, _> {
        let seeds = |seed| seed * SEEDS_PER_DRAWN..(seed + 1) * SEEDS_PER_DRAWN;
        (FIRST_SEED..FIRST_SEED + DRAWN_SCENARIOS)
            .map(|seed| Score::of(drawn(seed, records), seeds(seed)))
            .collect()
    };
    let sets = serde_json::json!({
        "heldOut": scores(HELD_OUT)?,
        "landing": scores(HELD_OUT_LANDING)?,
        "drawn": drawn((50.0, 300.0))?,
        "short": drawn((5.0, 21.0))?,
        "tuning": scores(TUNING)?,
    });
    println!("{sets}");
    Ok(())
}
