//! What `next` does for any scheduler: backoff, caps, broken environments and last tries.

use std::time::Duration;

use serde_json::{Value, json};
use unstall::{Event, Limits, Next, Plan, PlanOptions, QueueEntry, Record, Unstall};

use crate::common::Project;
use crate::story::{at, numbered};

struct Scheduler {
    log: Unstall,
    queue: Vec<QueueEntry>,
    now: u64,
    handed: Vec<Vec<Record>>,
    project: Project,
}

impl Scheduler {
    fn new(size: usize, limits: Limits) -> Self {
        let project = Project::new();
        let log = Unstall::open(project.log_path()).unwrap().with_limits(limits);
        Self {
            log,
            queue: numbered(size).into_iter().map(Into::into).collect(),
            now: 0,
            handed: Vec::new(),
            project,
        }
    }

    fn plan(&self) -> Plan {
        self.log.plan(&self.queue, &PlanOptions { at: Some(at(self.now)), ..PlanOptions::default() }).unwrap()
    }

    fn say(&self, event: Value) {
        self.log.append([Event::parse(&event.to_string(), Some(at(self.now))).unwrap()]).unwrap();
    }

    /// Makes the next attempt, which takes a minute and logs what `worker` returns.
    fn attempt(&mut self, worker: impl FnOnce(&[Record]) -> Vec<Value>) -> Plan {
        let plan = self.plan();
        if plan.next == Next::Work {
            self.say(json!({"type": "handoff", "records": plan.selected}));
            self.now += 60;
            worker(&plan.selected).into_iter().for_each(|event| self.say(event));
            self.now += 1;
            self.handed.push(plan.selected.clone());
        }
        plan
    }

    fn drive(&mut self, worker: impl Fn(&[Record]) -> Vec<Value>) -> Plan {
        (0..500).map(|_| self.attempt(&worker)).find(|plan| plan.next != Next::Work).expect("the loop ends")
    }
}

fn stop(outcome: &str, error: &str) -> Vec<Value> {
    vec![json!({"type": "stop", "outcome": outcome, "diagnosis": {"error": error}})]
}

fn finish(batch: &[Record]) -> Vec<Value> {
    vec![
        json!({"type": "progress", "records": batch, "done": true}),
        json!({"type": "stop", "outcome": "done"}),
    ]
}

/// A worker whose batch fails alike if it holds one of `bad`.
fn failing_on(bad: &'static [&str]) -> impl Fn(&[Record]) -> Vec<Value> {
    |batch| {
        if batch.iter().any(|it| bad.contains(&it.as_str())) { stop("failed", "boom") } else { finish(batch) }
    }
}

#[test]
fn a_provider_error_gives_a_wait_that_doubles() {
    let mut scheduler = Scheduler::new(2, Limits::default());
    for wait in [60, 120, 240, 480, 900, 900] {
        assert_eq!(scheduler.attempt(|_| stop("providerError", "500")).next, Next::Work);
        let plan = scheduler.plan();
        assert_eq!((plan.next, plan.not_before), (Next::Wait, Some(at(scheduler.now - 1 + wait))));
        scheduler.now += wait;
    }
    assert_eq!(scheduler.drive(finish).next, Next::Finished);
}

#[test]
fn a_long_stated_wait_is_probed_every_half_hour() {
    let mut scheduler = Scheduler::new(2, Limits::default());
    scheduler
        .attempt(|_| vec![json!({"type": "stop", "outcome": "providerError", "resetsAt": at(5 * 86_400)})]);
    assert_eq!(scheduler.plan().not_before, Some(at(60 + 1800)));
    scheduler.now += 1800;
    assert_eq!(scheduler.plan().next, Next::Work);
}

#[test]
fn a_scheduler_that_logs_its_own_wait_gets_no_backoff() {
    let mut scheduler = Scheduler::new(2, Limits::default());
    scheduler.attempt(|_| {
        [stop("providerError", "429"), vec![json!({"type": "providerWait", "seconds": 5})]].concat()
    });
    assert_eq!(scheduler.plan().not_before, Some(at(65)));
    scheduler.now += 5;
    assert_eq!(scheduler.plan().next, Next::Work);
}

#[test]
fn a_broken_environment_is_told_once_and_charges_no_record() {
    let mut scheduler = Scheduler::new(40, Limits::default());
    let plan = scheduler.drive(|_| stop("failed", "cannot reach the database"));

    assert_eq!((plan.next, plan.stuck.len(), plan.pending), (Next::NeedsPerson, 0, 40));
    assert!(plan.reason.contains("cannot reach the database"), "{}", plan.reason);
    assert!(scheduler.handed.len() <= 20, "{} attempts", scheduler.handed.len());
    assert!(scheduler.log.status().unwrap().stuck.is_empty());
    assert!(!scheduler.handed.concat().contains(&scheduler.queue[39].id), "the far end was tried");
    assert_eq!(scheduler.drive(finish).next, Next::Finished);
}

#[test]
fn an_environment_error_needs_a_person_at_once() {
    let mut scheduler = Scheduler::new(3, Limits::default());
    let plan = scheduler.drive(|_| stop("environmentError", "please log in"));
    assert_eq!((plan.next, scheduler.handed.len()), (Next::NeedsPerson, 1));
    assert!(plan.reason.contains("please log in"));
    assert_eq!(scheduler.drive(finish).next, Next::Finished);
}

#[test]
fn bad_neighbours_are_not_taken_for_the_environment() {
    let mut scheduler = Scheduler::new(12, Limits::default());
    let plan = scheduler.drive(failing_on(&["r1", "r2", "r3", "r4"]));
    assert_eq!((plan.next, &plan.stuck, plan.pending), (Next::NeedsPerson, &numbered(4), 4));
}

#[test]
fn a_cap_counts_an_event_that_is_sent_twice_once() {
    let mut scheduler = Scheduler::new(30, Limits { max_cost_usd: Some(2.5), ..Limits::default() });
    let plan = scheduler.drive(|batch| {
        let stop = json!({"type": "stop", "outcome": "done", "costUsd": 1, "id": unstall::Uuid::new_v4()});
        vec![json!({"type": "progress", "records": batch[..1], "done": true}), stop.clone(), stop]
    });
    assert_eq!((plan.next, scheduler.handed.len()), (Next::NeedsPerson, 3));
    assert!(plan.reason.contains("cost"));
}

#[test]
fn a_wait_that_would_pass_its_cap_is_not_begun() {
    let mut scheduler =
        Scheduler::new(2, Limits { max_wait: Some(Duration::from_hours(1)), ..Limits::default() });
    scheduler.attempt(|_| vec![json!({"type": "stop", "outcome": "providerError", "resetsAt": at(7200)})]);
    assert_eq!(scheduler.plan().next, Next::NeedsPerson);
}

#[test]
fn progress_dated_ahead_hides_no_stall() {
    let mut scheduler = Scheduler::new(1, Limits::default());
    scheduler.say(json!({"type": "progress", "records": ["r1"], "at": at(1_000_000)}));
    let plan = scheduler.drive(|_| stop("failed", "boom"));
    assert_eq!((&plan.stuck, scheduler.handed.len()), (&numbered(1), 8));
}

#[test]
fn a_reader_passes_over_a_field_that_append_refuses() {
    let scheduler = Scheduler::new(1, Limits::default());
    let line = r#"{"colour":1,"name":"x","type":"progress","records":["r1"],"done":true,"at":1}"#;
    assert_eq!(scheduler.project.pipe(&["append"], line).code, 2);
    assert_eq!(scheduler.project.pipe(&["append"], r#"{"type":"stop","usage":{"agnet":"x"}}"#).code, 2);
    scheduler.project.write(".unstall/events.jsonl", format!("{line}\n"));
    assert_eq!(scheduler.plan().next, Next::Finished);
}

#[test]
fn meta_is_the_users_alone() {
    let mut scheduler = Scheduler::new(3, Limits { max_tokens: Some(10), ..Limits::default() });
    scheduler.attempt(|_| vec![json!({"type": "stop", "meta": {"tokens": {"input": 99}}})]);
    assert_eq!(scheduler.plan().next, Next::Work);
    scheduler.attempt(|_| {
        vec![json!({"type": "stop", "usage": {"agent": "unheard-of", "tokens": {"input": 99}}})]
    });
    assert_eq!(scheduler.plan().next, Next::NeedsPerson);
}

#[test]
fn a_secret_is_masked_on_its_way_into_the_log() {
    let mut scheduler = Scheduler::new(1, Limits::default());
    scheduler.attempt(|_| {
        vec![
            json!({"type": "providerWait", "seconds": 1, "reason": "DB_PASS=hunter2222"}),
            json!({"type": "stop", "message": "I set Pwd=hunter2222", "diagnosis": {"argv": "['psql', '--password', 'hunter2222']"}}),
        ]
    });
    let log = std::fs::read_to_string(scheduler.project.log_path()).unwrap();
    assert_eq!((log.matches("hunter2222").count(), log.matches("[masked]").count()), (0, 3));
}
