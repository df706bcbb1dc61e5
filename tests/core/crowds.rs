//! Histories with so many batches and open attempts on a few records that the state indexes them.

use std::time::Duration;

use unstall::{Event, Kind, Policy};
use unstall_projector::Projection;
use unstall_resizer::decide;

use crate::reference::{Reference, Rules, assert_decision};
use crate::story::{Chaos, numbered, worker};

#[test]
fn decisions_on_a_crowded_history_match_the_reference() {
    let rules = Rules { stall_seconds: 300, stall_attempts: 5, shrink_factor: 3 };
    for seed in 0..8 {
        let (mut chaos, mut projection, mut reference) =
            (Chaos::new(seed), Projection::in_memory(), Reference::default());
        // Among many records, two can share a bit of a batch's signature.
        let all = numbered(if seed % 2 == 0 { 12 } else { 70 });
        chaos.records = [&all[..6], &all[all.len() - 6..]].concat();
        chaos.workers = (0..400).map(|number| worker(&format!("w{number}"))).collect();
        let first = Event::at(chaos.now, Kind::Replan { records: all, sizing: None });
        projection.apply(&first).unwrap();
        reference.apply(&first);
        for step in 0..6000 {
            // Times only rise, as the rules for wrong clocks are not at issue here.
            chaos.now = chaos.now + Duration::from_secs(1);
            let mut event = chaos.event();
            event.at = chaos.now;
            let mut batch = chaos.records.clone();
            chaos.rng.shuffle(&mut batch);
            batch.truncate(chaos.rng.usize(3..=12));
            if let Kind::Handoff { records, .. } = &mut event.kind
                && chaos.rng.bool()
            {
                records.clone_from(&batch);
            }
            projection.apply(&event).unwrap();
            reference.apply(&event);
            if step % 200 == 0 {
                let decision = decide(&projection, &batch, &Policy::default()).unwrap();
                assert_decision(&decision, &reference.decide(&batch, rules), format_args!("seed {seed}"));
            }
        }
    }
}
