//! What `plan` and `resume` propose, hold and log.

use std::time::Duration;

use unstall::{
    Action, Batch, Event, Kind, Next, Outcome, Plan, PlanOptions, QueueEntry, Record, Unstall, Wait,
};

use crate::common::Project;
use crate::story::{at, failure, records, worker};

struct Scheduler {
    log: Unstall,
    project: Project,
}

fn options(name: &str, seconds: u64) -> PlanOptions {
    PlanOptions { worker: worker(name), batch: Batch::Fixed(3.try_into().unwrap()), at: Some(at(seconds)) }
}

fn queue(names: &str) -> Vec<QueueEntry> {
    records(names).into_iter().map(Into::into).collect()
}

impl Scheduler {
    fn new() -> Self {
        let project = Project::new();
        Self { log: Unstall::open(project.log_path()).unwrap(), project }
    }

    fn plan(&self, name: &str, seconds: u64, names: &str) -> Plan {
        self.log.plan(&queue(names), &options(name, seconds)).unwrap()
    }

    fn say(&self, seconds: u64, kind: Kind) {
        self.log.append([Event::at(at(seconds), kind)]).unwrap();
    }

    fn make_stuck(&self, record: &[Record]) {
        self.log.append([failure(record, 0, 200), failure(record, 200, 400)].concat()).unwrap();
    }

    fn stops(&self) -> Vec<String> {
        let stops = self.project.events().into_iter().filter(|event| event["type"] == "stop");
        stops.map(|stop| stop["at"].as_str().unwrap().into()).collect()
    }
}

#[test]
fn a_reshuffled_queue_hides_no_stall() {
    let scheduler = Scheduler::new();
    scheduler.say(0, Kind::handoff(scheduler.plan("main", 0, "a b c d e f").selected.clone()));
    let plan = scheduler.plan("main", 300, "f e d c b a");
    assert_eq!(
        (plan.action, &plan.selected, &plan.deferred),
        (Action::Shrink, &records("a"), &records("b c"))
    );

    scheduler.say(310, Kind::finished(records("a")));
    let plan = scheduler.plan("main", 320, "f e d c b a");
    assert_eq!((plan.action, &plan.selected, plan.pending), (Action::Normal, &records("f e d"), 5));
}

#[test]
fn a_repeated_record_counts_once() {
    let scheduler = Scheduler::new();
    for _new_and_then_known in 0..2 {
        let plan = scheduler.plan("main", 0, "a a b a c b");
        assert_eq!((&plan.selected, plan.pending), (&records("a b c"), 3));
    }
}

#[test]
fn ready_records_are_proposed_first() {
    let scheduler = Scheduler::new();
    scheduler.say(0, Kind::Ready { records: records("e") });
    assert_eq!(scheduler.plan("main", 1, "a b c d e").selected, records("e a b"));
}

#[test]
fn a_hold_lasts_through_a_fair_stop_but_not_an_unfair_one() {
    let scheduler = Scheduler::new();
    scheduler.say(0, Kind::handoff(scheduler.plan("main", 0, "a b").selected.clone()));
    scheduler.say(5, Kind::stop(Outcome::Failed));
    let plan = scheduler.plan("other", 6, "a b");
    assert_eq!((plan.next, plan.pending, plan.limit), (Next::Wait, 2, 0));

    scheduler.say(7, Kind::handoff(records("a b")));
    scheduler.say(8, Kind::stop(Outcome::Interrupted));
    assert_eq!(scheduler.plan("other", 9, "a b").selected, records("a b"));
}

#[test]
fn a_hold_lapses_an_hour_after_the_last_event_or_announced_wait() {
    let scheduler = Scheduler::new();
    scheduler.say(0, Kind::handoff(scheduler.plan("main", 0, "a").selected.clone()));
    scheduler.say(10, Kind::ProviderWait { wait: Wait::For(Duration::from_hours(5)), reason: None });
    assert_eq!(scheduler.plan("other", 10 + 6 * 3600, "a").next, Next::Wait);
    assert_eq!(scheduler.plan("other", 11 + 6 * 3600, "a").next, Next::Work);

    // Coming back does not take the record from its new holder.
    scheduler.say(20 + 6 * 3600, Kind::Heartbeat);
    assert_eq!(scheduler.plan("other", 30 + 6 * 3600, "a").next, Next::Work);
}

#[test]
fn only_the_selected_records_are_held() {
    let scheduler = Scheduler::new();
    scheduler.log.append(failure(&records("a b c"), 0, 300)).unwrap();
    assert_eq!(scheduler.plan("main", 301, "a b c").selected, records("a"));
    assert_eq!(scheduler.plan("other", 302, "a b c").selected, records("b c"));
}

#[test]
fn planning_stops_the_open_attempt_now_or_where_the_scheduler_went_down() {
    let scheduler = Scheduler::new();
    scheduler.say(0, Kind::handoff(records("a")));
    scheduler.plan("main", 100, "a");
    scheduler.say(200, Kind::handoff(records("a")));
    scheduler.say(250, Kind::Heartbeat);
    let plan = scheduler.plan("main", 50_000, "a");
    assert_eq!(scheduler.stops(), [at(100).to_string(), at(250).to_string()]);
    assert_eq!(plan.effective_no_progress.as_secs(), 150);
}

#[test]
fn an_announced_wait_leaves_the_attempt_open_and_logs_nothing() {
    let scheduler = Scheduler::new();
    scheduler.say(0, Kind::handoff(records("a")));
    scheduler.say(10, Kind::ProviderWait { wait: Wait::For(Duration::from_secs(600)), reason: None });
    let plan = scheduler.plan("main", 20, "a");
    assert_eq!((plan.next, plan.not_before, plan.limit), (Next::Wait, Some(at(610)), 0));
    assert_eq!(scheduler.project.events().len(), 2);
    assert_eq!(scheduler.plan("main", 610, "a").next, Next::Work);
}

#[test]
fn stuck_records_stay_pending_until_a_retry() {
    let scheduler = Scheduler::new();
    scheduler.make_stuck(&records("a"));
    let plan = scheduler.plan("main", 500, "a b");
    assert_eq!((&plan.selected, &plan.stuck, plan.pending), (&records("b"), &records("a"), 2));

    scheduler.say(510, Kind::finished(records("b")));
    assert_eq!(scheduler.plan("main", 515, "a b").selected, records("a"), "it gets a last try");
    scheduler.log.append(failure(&records("a"), 515, 519)).unwrap();
    assert_eq!(scheduler.plan("main", 520, "a b").next, Next::NeedsPerson);
    assert_eq!(scheduler.log.retry_stuck().unwrap(), records("a"));
    assert_eq!(scheduler.plan("main", 530, "a b").selected, records("a"));

    scheduler.say(540, Kind::finished(records("a")));
    assert_eq!(scheduler.plan("main", 550, "a b").next, Next::Finished);
}

#[test]
fn a_record_waits_for_those_it_depends_on() {
    let scheduler = Scheduler::new();
    let mut queue = queue("b a");
    queue[0].depends_on = records("a");
    assert_eq!(scheduler.log.plan(&queue, &options("main", 0)).unwrap().selected, records("a"));
    assert_eq!(scheduler.log.plan(&queue, &options("other", 0)).unwrap().next, Next::Wait);
    scheduler.make_stuck(&records("a"));
    assert_eq!(scheduler.log.plan(&queue, &options("other", 500)).unwrap().next, Next::NeedsPerson);
    scheduler.say(600, Kind::finished(records("a")));
    assert_eq!(scheduler.log.plan(&queue, &options("other", 601)).unwrap().selected, records("b"));
}

#[test]
fn a_tick_counts_unless_it_was_refuted_or_retried() {
    let scheduler = Scheduler::new();
    let queue = [QueueEntry { ticked: true, .."a".parse().unwrap() }];
    assert_eq!(scheduler.log.plan(&queue, &options("main", 0)).unwrap().next, Next::Finished);
    scheduler.say(1, Kind::Receipt { records: records("a"), ok: false });
    assert_eq!(scheduler.log.plan(&queue, &options("main", 2)).unwrap().next, Next::Work);
    scheduler.say(3, Kind::Retry { records: records("a") });
    assert_eq!(scheduler.log.plan(&queue, &options("main", 4)).unwrap().next, Next::Work);
}

#[test]
fn resume_takes_what_is_unfinished_and_not_held() {
    let scheduler = Scheduler::new();
    assert_eq!(scheduler.log.resume(&options("main", 0)).unwrap().next, Next::Finished);
    assert!(!scheduler.project.log_path().exists());

    scheduler.say(0, Kind::handoff(scheduler.plan("main", 0, "a b c d").selected.clone()));
    scheduler.say(5, Kind::finished(records("a")));
    scheduler.say(9, Kind::stop(Outcome::Interrupted));
    scheduler.plan("other", 10, "b");
    let plan = scheduler.log.resume(&options("main", 11)).unwrap();
    assert_eq!((plan.next, &plan.selected, plan.pending), (Next::Work, &records("c"), 2));
}
