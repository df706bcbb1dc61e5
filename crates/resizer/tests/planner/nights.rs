//! Batches under `run`, where each change is judged by itself and a botched record is mended alone.

use unstall_events::{Outcome, Record, Worker};
use unstall_resizer::RunRules;

use crate::story::{Reply, Story, group};

/// What an agent makes of a record.
#[derive(Clone, Copy, PartialEq)]
enum Work {
    Done,
    Botched,
    RunsOut,
}

/// Plays a night, and returns the sizes of its ordinary batches. `agent` is given a record and its place.
fn night_timed(
    records: usize,
    mut seconds: impl FnMut(usize) -> f64,
    agent: impl Fn(usize, usize) -> Work,
) -> Vec<usize> {
    let (mut story, mut sizes) = (Story::new(group("a", records)), Vec::new());
    let (jobs, resumable) = (vec![Worker::default()], vec![None]);
    story.run = Some(RunRules { jobs, resumable, has_ticks: true, ..RunRules::default() });
    while !story.queue.is_empty() {
        let batch = story.plan().decision.selected;
        let results = batch.iter().zip(1..).map(|(name, place)| (name, agent(number(name), place)));
        let results: Vec<_> = results.take_while(|it| it.1 != Work::RunsOut).collect();
        let with = |result| Vec::from_iter(results.iter().filter(|it| it.1 == result).map(|it| it.0.clone()));
        let (finished, mut blamed) = (with(Work::Done), with(Work::Botched));
        let outcome = match blamed.len() {
            _ if results.len() < batch.len() => Outcome::BudgetExceeded,
            0 => Outcome::Done,
            _ => Outcome::Failed,
        };
        // One that runs an attempt out from its head is charged for that.
        blamed.extend(results.is_empty().then(|| batch[0].clone()));
        story.queue.retain(|entry| !finished.contains(&entry.id) && !blamed.contains(&entry.id));
        let reply = Reply {
            seconds: seconds(batch.len().min(results.len() + 1)),
            outcome,
            finished,
            blamed: blamed.clone(),
        };
        story.attempt(&batch, reply);
        for retry in blamed.chunks(1) {
            if agent(number(&retry[0]), 1) == Work::RunsOut {
                let reply =
                    Reply { blamed: retry.into(), ..Reply::ends(seconds(1), Outcome::BudgetExceeded) };
                story.attempt(retry, reply);
            } else {
                story.attempt(retry, Reply::done(seconds(1), retry));
            }
        }
        sizes.push(batch.len());
    }
    sizes
}

fn number(name: &Record) -> usize {
    name.as_str()[1..].parse().unwrap()
}

/// Plays a night whose attempts take a second or a few, and checks that how many makes no difference.
fn night(records: usize, agent: impl Fn(usize, usize) -> Work) -> Vec<usize> {
    let sizes = night_timed(records, |_| 1.0, &agent);
    for seed in 0..3 {
        let mut rng = fastrand::Rng::with_seed(seed);
        assert_eq!(night_timed(records, |_| 0.1 + 20.0 * rng.f64().powi(3), &agent), sizes);
    }
    sizes
}

fn unless(fails: bool, result: Work) -> Work {
    if fails { result } else { Work::Done }
}

#[test]
fn a_short_queue_is_one_batch_and_a_long_one_goes_at_the_ceiling() {
    assert_eq!(night(8, |_, _| Work::Done), [8]);
    assert_eq!(night(40, |_, _| Work::Done), [12, 12, 12, 4]);
}

#[test]
fn botches_that_rise_with_place_shrink_the_second_batch() {
    let sizes = night(16, |_, place| unless(place > 3, Work::Botched));
    assert!(sizes[1..].iter().all(|size| *size <= 4), "{sizes:?}");
}

#[test]
fn botches_at_any_place_leave_batches_large() {
    for chance in [0.1, 0.3] {
        let is_botched =
            |seed: u64, number| fastrand::Rng::with_seed(seed * 1000 + number as u64).f64() < chance;
        let play =
            |seed| night_timed(80, |_| 1.0, |number, _| unless(is_botched(seed, number), Work::Botched));
        let sizes: Vec<_> = (0..10).flat_map(play).collect();
        assert!(sizes.len() <= 10 * 80 / 8, "{chance}: {sizes:?}");
    }
}

#[test]
fn one_attempt_shows_how_many_records_a_conversation_holds() {
    for room in 1..=4 {
        let sizes = night(24, |_, place| unless(place > room, Work::RunsOut));
        assert!(sizes[1..8.min(sizes.len())].iter().all(|size| *size <= room), "{room}: {sizes:?}");
        assert!(sizes.len() <= 24 / room + 2, "{room}: {sizes:?}");
    }
}

#[test]
fn a_record_that_runs_any_attempt_out_sets_no_limit_for_the_others() {
    let sizes = night(40, |number, _| unless(number == 1, Work::RunsOut));
    assert!(sizes.len() <= 7, "{sizes:?}");
}

#[test]
fn a_limit_that_was_met_once_is_tested_again() {
    let sizes = night(60, |number, place| unless(number == 1 && place > 1, Work::RunsOut));
    assert!(sizes.len() <= 18, "{sizes:?}");
}

#[test]
fn times_that_mean_something_are_used() {
    let holds_two = |_, place| unless(place > 2, Work::RunsOut);
    let sizes = night_timed(12, |records| 120.0 + 600.0 * records as f64, holds_two);
    assert!(sizes[1..].iter().all(|size| *size <= 2), "{sizes:?}");
}
