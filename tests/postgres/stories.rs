//! The library's stories, on both kinds of log.

use std::fs;
use std::ops::Deref;

use serde_json::Value;
use unstall::diagnose::{Budget, Findings};
use unstall::{Action, Batch, Next, PlanOptions, QueueEntry, Record, Time, Unstall, Worker, read_input};

use crate::common::{Project, repository};
use crate::server::Server;
use crate::story::{Chaos, failure, numbered, records};

crate::server::on_both_kinds_of_log!(
    every_case_gives_its_decision,
    a_scheduler_finishes_what_it_can_and_sets_the_rest_aside,
    the_cache_may_be_deleted_or_damaged,
);

/// A log that leaves nothing in the user's cache folder.
struct Opened(Option<Unstall>);

fn open(location: &str) -> Opened {
    // The library reads the user's variables, and these two could lead it elsewhere.
    Opened(Some(Unstall::open(location.replace("?#", "?hostaddr=127.0.0.1&sslmode=disable#")).unwrap()))
}

impl Deref for Opened {
    type Target = Unstall;

    fn deref(&self) -> &Unstall {
        self.0.as_ref().unwrap()
    }
}

impl Drop for Opened {
    fn drop(&mut self) {
        let _ = self.0.take().map(|log| log.cache_path()).map(fs::remove_file);
    }
}

fn every_case_gives_its_decision(location: &str) {
    let cases = fs::read_to_string(repository("tests/fixtures/decisions.jsonl")).unwrap();
    for (number, line) in cases.lines().enumerate() {
        let case: Value = serde_json::from_str(line).unwrap();
        let log = open(&format!("{location}-{number}"));
        log.append_lines(&read_input(case["events"].to_string().as_bytes(), Time::now()).unwrap()).unwrap();
        for ask in case["asks"].as_array().unwrap() {
            let candidate: Vec<Record> = serde_json::from_value(ask["records"].clone()).unwrap();
            let decision = serde_json::to_value(log.decide(&candidate).unwrap()).unwrap();
            for field in ["action", "selected", "deferred"] {
                assert_eq!(decision[field], ask["decision"][field], "{}", case["name"]);
            }
        }
    }
}

fn a_scheduler_finishes_what_it_can_and_sets_the_rest_aside(location: &str) {
    let log = open(location);
    let queue: Vec<QueueEntry> = records("lexer broken parser").into_iter().map(Into::into).collect();
    let failure =
        Findings::from_bytes(b"", b"error: broken does not build", Some(1)).diagnosis(Budget::DEFAULT);

    let last = loop {
        let plan = log.plan(&queue, &PlanOptions::default()).unwrap();
        if plan.next != Next::Work {
            break plan;
        }
        let attempt = log.attempt(Worker::default(), &plan.selected).unwrap();
        if plan.selected.iter().any(|record| *record == "broken") {
            attempt.fail(&failure).unwrap();
        } else {
            attempt.finish(&plan.selected).unwrap();
        }
    };

    assert_eq!((last.next, last.pending, &last.stuck), (Next::NeedsPerson, 1, &records("broken")));
    assert_eq!(log.retry_stuck().unwrap(), records("broken"));
    assert_eq!(log.plan(&queue, &PlanOptions::default()).unwrap().selected, records("broken"));
    assert!(log.verify().unwrap().ok);
}

fn the_cache_may_be_deleted_or_damaged(location: &str) {
    let (log, batch) = (open(location), numbered(12));
    log.append(failure(&batch, 0, 300)).unwrap();
    assert_eq!(log.decide(&batch).unwrap().action, Action::Shrink);

    fs::write(log.cache_path(), "not a database").unwrap();
    assert_eq!(open(location).decide(&batch).unwrap().action, Action::Shrink);
    assert!(!log.cache_path().exists());
    assert_eq!(open(location).decide(&batch).unwrap().action, Action::Shrink);
}

#[test]
fn both_kinds_of_log_plan_alike_through_any_history() {
    let Some(server) = Server::shared() else { return };
    for seed in 0..10 {
        let (project, url, mut chaos) = (Project::new(), server.new_log(""), Chaos::new(seed));
        let (file, machines) = (Unstall::open(project.log_path()).unwrap(), [open(&url), open(&url)]);
        let queue: Vec<QueueEntry> = chaos.records.iter().cloned().map(Into::into).collect();
        for step in 0..40 {
            let [writer, planner] = [(); 2].map(|()| &machines[chaos.rng.usize(..2)]);
            let events: Vec<_> = (0..chaos.rng.usize(..8)).map(|_| chaos.event()).collect();
            file.append(events.clone()).unwrap();
            writer.append(events).unwrap();

            let batch = if step % 2 == 0 { Batch::default() } else { Batch::Fixed(4.try_into().unwrap()) };
            let options = PlanOptions { worker: chaos.worker(), batch, at: Some(chaos.tick()) };
            let plan =
                |log: &Unstall| if step % 5 == 0 { log.resume(&options) } else { log.plan(&queue, &options) };
            assert_eq!(plan(planner).unwrap(), plan(&file).unwrap(), "seed {seed}, step {step}");
        }
    }
}
