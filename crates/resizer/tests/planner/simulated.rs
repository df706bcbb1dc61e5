//! A short run of the simulator. `bench/planner.py` has the full one.

use crate::scenario::{HELD_OUT, HELD_OUT_LANDING, Scenario, TUNING, drawn};
use crate::score::Score;

fn score(scenario: Scenario) -> Score {
    Score::of(Scenario { records: scenario.records.min(200), ..scenario }, 0..1).unwrap()
}

#[test]
fn it_wastes_much_less_than_the_best_peers_and_strands_nothing() {
    let listed = TUNING.iter().chain(HELD_OUT).chain(HELD_OUT_LANDING).copied();
    let scenarios = listed.chain((0..10).map(|seed| drawn(seed, (5.0, 200.0))));
    let scores: Vec<Score> = scenarios.map(score).collect();
    let ours: f64 = scores.iter().map(|score| score.auto).sum();
    let best: f64 = scores.iter().map(|score| score.peers.into_iter().fold(f64::MAX, f64::min)).sum();
    assert!(ours < 0.75 * best, "{ours} against {best}");
    for score in &scores {
        let rest = score.auto - score.causes.iter().sum::<f64>();
        // Only the charge for a good record that was given up has no cause.
        assert!((-1e-9..0.2).contains(&rest), "{}: {rest}", score.scenario);
    }
    assert_eq!(scores.iter().map(|score| score.left_stuck).sum::<usize>(), 0);
}
