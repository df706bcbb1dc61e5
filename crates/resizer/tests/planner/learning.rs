//! What the planner learns of size, and what it must not learn from.

use std::num::NonZeroUsize;

use unstall_events::{Kind, Outcome, Record, Wait};
use unstall_resizer::Batch;

use crate::story::{Reply, Story, Style, group, healthy, slow, timed};

fn by_group(batch: &[Record]) -> Reply {
    timed(batch, |record| if record.as_str().starts_with("TechDraw") { 48.0 } else { 5.0 })
}

#[test]
fn a_healthy_queue_goes_at_the_ceiling() {
    assert_eq!(Story::new(group("a", 40)).sizes(9, healthy), [12, 12, 12, 4]);
    let mut story = Story::new(group("a", 45));
    story.batch = Batch::Auto { max: NonZeroUsize::new(20).unwrap() };
    assert_eq!(story.sizes(9, healthy), [20, 20, 5]);
}

#[test]
fn it_finds_the_size_that_fits_however_attempts_are_logged() {
    for style in [Style::ProgressThenStop, Style::StopThenReceipt, Style::NoStop] {
        let mut story = Story::new(group("a", 500));
        story.style = style;
        story.work(if style == Style::NoStop { 40 } else { 30 }, slow);
        assert_eq!(story.sizes(10, slow), [5; 10], "{style:?}");
    }
}

#[test]
fn the_reason_gives_the_cost_and_the_budget() {
    let mut story = Story::new(group("TechDraw", 500));
    story.work(30, slow);
    let reason = story.plan().decision.reason;
    let cost = reason
        .strip_prefix("5 records: TechDraw costs about ")
        .and_then(|rest| rest.strip_suffix(" s each, and attempts run out at 300 s."));
    assert!(cost.is_some_and(|cost| (45..=51).contains(&cost.parse().unwrap())), "{reason}");
}

#[test]
fn it_remembers_groups_whose_records_have_left_the_queue() {
    let mut story = Story::new([group("TechDraw", 80), group("Part", 60)].concat());
    story.work(100, by_group);
    story.queue = group("Part", 200).split_off(60);
    assert_eq!(story.plan().limit, 12);
    story.queue = group("TechDraw", 200).split_off(80);
    assert!((4..=5).contains(&story.plan().limit));
}

#[test]
fn it_takes_groups_from_the_queue_for_attempts_that_it_did_not_plan() {
    let (dear, cheap) = (group("TechDraw", 100), group("Part", 100));
    let mut story = Story::new([dear.clone(), cheap.clone()].concat());
    for batch in [&dear[..12], &dear[..4], &dear[4..9], &dear[9..12], &cheap[..12], &cheap[12..24]] {
        let batch: Vec<_> = batch.iter().map(|entry| entry.id.clone()).collect();
        story.attempt(&batch, by_group(&batch));
    }
    let plan = story.plan();
    assert!((4..=5).contains(&plan.limit), "{}", plan.reason);
}

#[test]
fn it_follows_costs_that_change() {
    let mut story = Story::new(group("a", 2000));
    story.work(20, slow);
    assert_eq!(story.sizes(6, healthy)[5], 12);
    let sizes = story.sizes(12, slow);
    assert!(sizes[4..].iter().all(|size| (3..=6).contains(size)), "{sizes:?}");
}

#[test]
fn it_finds_a_context_limit_even_after_a_long_healthy_run() {
    let overflows = |batch: &[Record]| match batch.len() {
        ..=7 => healthy(batch),
        _ => Reply::ends(35.0, Outcome::BudgetExceeded),
    };
    let mut story = Story::new(group("a", 3000));
    story.work(100, healthy);
    story.work(20, overflows);
    let sizes = story.sizes(40, overflows);
    let finished: usize = sizes.iter().filter(|size| **size <= 7).sum();
    assert!(finished >= 40 * 4, "{sizes:?}");
}

#[test]
fn it_keeps_to_a_budget_that_it_has_not_met_for_a_long_time() {
    let mut story = Story::new(
        [group("TechDraw", 20), group("Part", 1200), group("TechDraw", 60).split_off(20)].concat(),
    );
    let batches = story.work(1000, by_group);
    let timeouts = batches[10..].iter().filter(|batch| by_group(batch).outcome != Outcome::Done);
    assert!(timeouts.count() <= 1);
}

#[test]
fn errors_that_are_not_the_batchs_fault_teach_nothing() {
    for outcome in [Outcome::ProviderError, Outcome::EnvironmentError, Outcome::Interrupted] {
        let mut story = Story::new(group("a", 100));
        for _ in 0..4 {
            let batch: Vec<_> = story.queue[..12].iter().map(|entry| entry.id.clone()).collect();
            story.attempt(&batch, Reply::ends(400.0, outcome));
        }
        let last = [story.queue[99].id.clone()];
        story.attempt(&last, healthy(&last));
        assert_eq!(story.sizes(3, healthy), [12; 3], "{outcome}");
    }
}

#[test]
fn a_wait_that_is_logged_late_excuses_a_failure() {
    let mut story = Story::new(group("a", 100));
    for _ in 0..2 {
        let start = story.now;
        story.work(1, |_| Reply::ends(300.0, Outcome::BudgetExceeded));
        story.log(Kind::ProviderWait { wait: Wait::Since(start), reason: None });
        assert_eq!(story.plan().limit, 12);
    }
}

#[test]
fn workers_on_one_log_learn_from_each_other() {
    let mut story = Story::new(group("a", 500));
    story.work(30, slow);
    let held = story.plan().decision.selected;
    story.worker = "second".parse().unwrap();
    let plan = story.plan();
    assert_eq!(plan.limit, 5);
    assert!(plan.selected.iter().all(|record| !held.contains(record)));
}

#[test]
fn attempts_of_any_duration_end_the_queue_under_any_ceiling() {
    let outcomes = [Outcome::Done, Outcome::Failed, Outcome::BudgetExceeded, Outcome::Idle];
    for seed in 0..40 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut story =
            Story::new((0..25).flat_map(|name| group(&format!("g{name}-"), rng.usize(1..5))).collect());
        story.batch =
            Batch::Auto { max: NonZeroUsize::new([1, 2, 12, 50, usize::MAX][seed as usize % 5]).unwrap() };
        let batches = story.work(3000, |batch| Reply {
            finished: batch[..rng.usize(..=batch.len()) * rng.usize(..2)].to_vec(),
            blamed: batch[..rng.usize(..=batch.len()) * rng.usize(..2)].to_vec(),
            ..Reply::ends([0.0, 0.001, 1.0, 60.0, 3000.0][rng.usize(..5)], outcomes[rng.usize(..4)])
        });
        assert!(batches.len() < 3000, "seed {seed}");
    }
}
