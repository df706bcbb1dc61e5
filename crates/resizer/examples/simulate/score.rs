//! Runs every planner on a scenario, and compares their waste.

use std::ops::Range;

use serde::Serialize;
use unstall_projector::Stale;
use unstall_resizer::Batch;

use crate::peers;
use crate::scenario::Scenario;
use crate::scheduler::Scheduler;
use crate::world::{CAUSES, World};

/// Each planner's waste: its worker time beyond the clairvoyant's, as a share of that.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Score {
    pub scenario: &'static str,
    pub auto: f64,
    /// The parts of that: how much more it lost to each cause than the clairvoyant did.
    pub causes: [f64; CAUSES],
    /// One at a time, halving, AIMD, and a fixed batch of 12.
    pub peers: [f64; 4],
    /// Records that could finish, but that `auto` left stuck after one retry.
    pub left_stuck: usize,
}

/// Returns the time spent, with what it would take to finish each good record that was given up.
fn charged(world: &World) -> f64 {
    let alone = |place: usize| world.scenario.overhead + world.tasks[place].cost;
    world.seconds + world.left_out().map(alone).sum::<f64>()
}

impl Score {
    pub fn of(scenario: Scenario, seeds: Range<u64>) -> Result<Self, Stale> {
        let (mut least, mut auto, mut theirs, mut left_stuck) = (0.0, 0.0, [0.0; 4], 0);
        let mut lost = [0.0; CAUSES];
        for seed in seeds {
            let time_of = |peer: fn(&mut World)| {
                let mut world = World::new(scenario, seed);
                peer(&mut world);
                charged(&world)
            };
            let mut best = World::new(scenario, seed);
            peers::clairvoyant(&mut best);
            least += charged(&best);
            theirs[0] += time_of(peers::one_at_a_time);
            theirs[1] += time_of(peers::halving);
            theirs[2] += time_of(peers::aimd);

            let mut fixed = Scheduler::new(World::new(scenario, seed), Batch::Fixed(Batch::DEFAULT_MAX));
            fixed.run()?;
            theirs[3] += charged(&fixed.world);

            let mut ours = Scheduler::new(World::new(scenario, seed), Batch::default());
            let stuck = ours.run()?;
            auto += charged(&ours.world);
            lost = std::array::from_fn(|cause| lost[cause] + ours.world.lost[cause] - best.lost[cause]);
            if ours.world.left_out().next().is_some() {
                ours.retry(stuck)?;
                ours.run()?;
                left_stuck += ours.world.left_out().count();
            }
        }
        let waste = |seconds: f64| seconds / least - 1.0;
        let causes = lost.map(|seconds| seconds / least);
        Ok(Self { scenario: scenario.name, auto: waste(auto), causes, peers: theirs.map(waste), left_stuck })
    }
}
