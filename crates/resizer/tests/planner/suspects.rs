//! Records that fail: blamed rightly, wrongly, or not at all.

use unstall_events::{Kind, Outcome, Record};
use unstall_resizer::Next;

use crate::story::{Reply, Story, group, healthy, record};

/// Fails every batch that holds `a17`.
fn poisoned(names_it: bool) -> impl Fn(&[Record]) -> Reply {
    move |batch| {
        if !batch.contains(&record("a17")) {
            return healthy(batch);
        }
        let blamed = Vec::from_iter(names_it.then(|| record("a17")));
        Reply { blamed, ..Reply::ends(healthy(batch).seconds, Outcome::Failed) }
    }
}

fn sizes_with_a17(batches: &[Vec<Record>]) -> Vec<usize> {
    batches.iter().filter(|batch| batch.contains(&record("a17"))).map(Vec::len).collect()
}

#[test]
fn a_blamed_record_sinks_one_batch_and_is_then_stuck() {
    let mut story = Story::new(group("a", 60));
    assert_eq!(sizes_with_a17(&story.work(100, poisoned(true))), [12, 1, 1, 1], "the fourth is its last try");
    let plan = story.plan();
    assert_eq!((plan.next, plan.pending, &plan.stuck[..]), (Next::NeedsPerson, 1, &[record("a17")][..]));
}

#[test]
fn a_record_that_is_never_named_is_found() {
    let mut story = Story::new(group("a", 60));
    let sizes = sizes_with_a17(&story.work(100, poisoned(false)));
    assert!(sizes.iter().filter(|size| **size > 1).count() <= 5, "{sizes:?}");
    let plan = story.plan();
    assert_eq!((plan.pending, &plan.stuck[..]), (1, &[record("a17")][..]));
}

#[test]
fn a_wrongly_blamed_record_costs_one_attempt() {
    let mut story = Story::new(group("a", 200));
    story.work(1, healthy);
    story.work(1, poisoned(true));
    assert_eq!(story.plan().reason, "1 record: a17 goes alone, since an error named it.");
    let sizes = story.sizes(4, healthy);
    assert!(sizes[0] == 1 && sizes[1..].iter().all(|size| *size >= 11), "{sizes:?}");
}

#[test]
fn one_failure_can_be_luck() {
    let mut story = Story::new(group("a", 400));
    story.work(10, healthy);
    story.work(1, |_| Reply::ends(90.0, Outcome::Failed));
    let sizes = story.sizes(4, healthy);
    assert!(sizes[0] >= 8 && sizes[3] == 12, "{sizes:?}");
}

#[test]
fn an_error_that_names_the_whole_batch_singles_out_no_record() {
    let mut story = Story::new(group("a", 400));
    story.work(10, healthy);
    story.work(1, |batch| Reply { blamed: batch.to_vec(), ..Reply::ends(90.0, Outcome::Failed) });
    assert!(story.plan().limit > 1);
}

#[test]
fn the_records_that_did_finish_give_the_cause_away() {
    let mut story = Story::new(group("a", 60));
    let batches = story.work(100, |batch| {
        let finished = batch.iter().filter(|name| **name != record("a17")).cloned().collect();
        Reply { finished, ..poisoned(false)(batch) }
    });
    assert!(batches.len() <= 5 + 7, "{:?}", sizes_with_a17(&batches));
}

#[test]
fn a_suspect_that_sinks_no_other_record_goes_last() {
    let stops_at_it = |batch: &[Record]| {
        let finished = batch.iter().take_while(|name| **name != record("a17")).cloned().collect();
        Reply { finished, ..poisoned(true)(batch) }
    };
    let mut story = Story::new(group("a", 200));
    story.work(2, stops_at_it);
    assert!(story.plan().reason.ends_with("a17 goes last, since it may fail again."));
    for batch in story.work(2, stops_at_it) {
        assert!(batch.len() > 1 && batch.ends_with(&[record("a17")]), "{batch:?}");
    }
    assert_eq!(story.plan().stuck, [record("a17")]);
}

#[test]
fn a_suspect_that_does_sink_a_batch_from_its_end_goes_alone() {
    let mut story = Story::new(group("a", 200));
    story.work(1, healthy);
    story.work(1, |batch| Reply { finished: batch[..5].to_vec(), ..poisoned(true)(batch) });
    let sizes = sizes_with_a17(&story.work(2, poisoned(true)));
    assert!(sizes[0] > 1 && sizes[1] == 1, "{sizes:?}");
}

#[test]
fn a_record_that_runs_an_attempt_out_from_its_head_goes_alone() {
    let hangs = |batch: &[Record]| match batch.iter().position(|name| *name == record("a17")) {
        Some(place) => {
            Reply { finished: batch[..place].to_vec(), ..Reply::ends(300.0, Outcome::BudgetExceeded) }
        }
        None => healthy(batch),
    };
    let mut story = Story::new(group("a", 60));
    let sizes = sizes_with_a17(&story.work(100, hangs));
    assert!(sizes.len() <= 5, "{sizes:?}");
    assert_eq!(story.plan().stuck, [record("a17")]);
}

#[test]
fn a_retry_clears_a_suspect() {
    let mut story = Story::new(group("a", 60));
    story.work(3, poisoned(true));
    story.log(Kind::Retry { records: vec![record("a17")] });
    assert_eq!(sizes_with_a17(&story.work(100, healthy)), [12]);
}

#[test]
fn a_queue_where_nothing_succeeds_ends() {
    for outcome in [Outcome::Done, Outcome::Failed, Outcome::BudgetExceeded] {
        let mut story = Story::new(group("a", 30));
        let attempts = story.work(1000, |_| Reply::ends(20.0, outcome)).len();
        assert_eq!(story.plan().stuck.len(), 30);
        assert!(attempts <= 30 * 6 + 10, "{attempts} attempts that end as {outcome}");
    }
}
