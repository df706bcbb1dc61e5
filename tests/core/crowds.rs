//! Histories with so many batches and open attempts on a few records that the state indexes them.

use std::time::Duration;

use unstall::{Event, Kind, Policy, Wait};
use unstall_projector::{CandidateState, Projection};
use unstall_resizer::decide;

use crate::reference::{Reference, Rules, assert_decision};
use crate::story::{Chaos, at, failure, numbered, worker};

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
            if step % 1000 == 999 {
                assert_all_at_once_is_one_by_one(&projection);
            }
            if step % 200 == 0 {
                let decision = decide(&projection, &batch, &Policy::default()).unwrap();
                assert_decision(&decision, &reference.decide(&batch, rules), format_args!("seed {seed}"));
            }
        }
    }
}

#[test]
fn hundreds_of_failed_batches_add_up_through_rare_resets_retries_and_late_waits() {
    for (seed, stride) in [(0, 1), (1, 1), (2, 16)] {
        let (mut rng, mut projection, mut reference) =
            (fastrand::Rng::with_seed(seed), Projection::in_memory(), Reference::default());
        // Records that lie far apart share the bits of a signature.
        let all = numbered(11 * stride);
        let mut records: Vec<_> = all.iter().step_by(stride).cloned().collect();
        let mut events = vec![Event::at(at(0), Kind::Replan { records: all, sizing: None })];
        for step in 1..2500 {
            rng.shuffle(&mut records);
            let (batch, one, now) = (&records[..rng.usize(2..=7)], records[..1].to_vec(), step * 100);
            let [handoff, stop] = failure(batch, now, now + 60);
            let rare = match rng.u16(..500) {
                0 => Kind::Retry { records: one },
                1 | 2 => Kind::Progress { records: one, done: false, evidence: None },
                3..50 => Kind::ProviderWait { wait: Wait::Since(at(now + 10)), reason: None },
                _ => Kind::Heartbeat,
            };
            events.extend([handoff, stop, Event::at(at(now + 50), rare)]);
            // Half of the questions come while the attempt is open.
            for event in events.drain(..events.len() - 2 * usize::from(rng.bool())) {
                projection.apply(&event).unwrap();
                reference.apply(&event);
            }
            if step % 50 == 0 {
                let candidate = &records[..rng.usize(5..=11)];
                let decision = decide(&projection, candidate, &Policy::default()).unwrap();
                assert_decision(&decision, &reference.decide(candidate, Rules::DEFAULT), seed);
            }
            if step % 400 == 0 {
                assert_all_at_once_is_one_by_one(&projection);
            }
        }
    }
}

#[test]
fn among_many_sets_a_rare_record_finds_those_that_hold_it() {
    let (mut rng, mut projection, records) =
        (fastrand::Rng::with_seed(0), Projection::in_memory(), numbered(1500));
    for step in 0..5000 {
        let batch: Vec<_> =
            [1500, 1500, 3].map(|among| records[rng.usize(..among)].clone())[..rng.usize(1..=3)].into();
        failure(&batch, step * 100, step * 100 + 60)
            .iter()
            .for_each(|event| projection.apply(event).unwrap());
    }
    assert_all_at_once_is_one_by_one(&projection);
}

fn assert_all_at_once_is_one_by_one(projection: &Projection) {
    let sums = |it: &CandidateState<'_>| {
        (it.fruitless_work(), it.provider_wait(), it.empty_handed(), it.is_covered())
    };
    let mut sets = 0;
    let compared = projection.visit_candidates(&projection.record_ids().collect::<Vec<_>>(), |set, state| {
        assert_eq!(sums(state), sums(&projection.candidate(set.iter().copied().map(Some))?), "{set:?}");
        sets += 1;
        Ok(())
    });
    assert!(compared.is_ok() && sets > 0);
}
