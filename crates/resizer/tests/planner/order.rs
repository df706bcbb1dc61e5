//! Which records the planner proposes.

use unstall_events::{Kind, Outcome};

use crate::story::{Reply, Story, group, healthy, record, slow};

#[test]
fn records_finish_in_the_queues_order() {
    let queue = [group("a", 40), group("b", 40)].concat();
    let mut finished = Story::new(queue.clone()).work(100, slow);
    finished.retain(|batch| slow(batch).outcome == Outcome::Done);
    assert_eq!(finished.concat(), Vec::from_iter(queue.into_iter().map(|entry| entry.id)));
}

#[test]
fn a_record_waits_for_what_it_depends_on() {
    let mut queue = group("a", 3);
    queue[0].depends_on.push(record("a2"));
    assert_eq!(Story::new(queue).work(9, healthy), [vec![record("a1"), record("a2")], vec![record("a0")]]);
}

#[test]
fn ready_records_go_first_and_together() {
    let mut story = Story::new(group("a", 200));
    story.work(10, slow);
    let written: Vec<_> = story.queue[100..109].iter().map(|entry| entry.id.clone()).collect();
    story.log(Kind::Ready { records: written.clone() });
    assert_eq!(story.plan().selected, written);
}

#[test]
fn a_reshuffled_queue_hides_no_failure() {
    let mut story = Story::new(group("a", 100));
    let failed = story.work(1, |_| Reply::ends(300.0, Outcome::BudgetExceeded)).concat();
    story.queue.reverse();
    let plan = story.plan();
    assert!(plan.limit < 12 && failed.starts_with(&plan.selected), "{:?}", plan.selected);
}

#[test]
fn planning_twice_gives_the_same_plan() {
    let mut story = Story::new(group("a", 200));
    for _ in 0..10 {
        story.work(1, slow);
        assert_eq!(story.plan(), story.plan());
    }
}
