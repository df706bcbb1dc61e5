//! The Rust interface beyond its doc examples.

use std::thread;

use unstall::diagnose::Diagnosis;
use unstall::{Error, Event, EventError, Kind, Outcome, Unstall, Worker};

use crate::common::Project;
use crate::story::{numbered, records};

fn field(project: &Project, name: &str) -> Vec<String> {
    project.events().iter().map(|event| event[name].as_str().unwrap_or_default().into()).collect()
}

#[test]
fn a_dropped_attempt_has_failed() {
    let project = Project::new();
    drop(Unstall::open(project.log_path()).unwrap().attempt(Worker::default(), &records("a")).unwrap());
    assert_eq!(field(&project, "outcome"), ["", "failed"]);
}

#[test]
fn a_stop_ends_a_wait_that_is_still_running() {
    let project = Project::new();
    let attempt =
        Unstall::open(project.log_path()).unwrap().attempt(Worker::default(), &records("a")).unwrap();
    attempt.begin_wait().unwrap();
    attempt.stop(Outcome::Interrupted).unwrap();
    assert_eq!(field(&project, "type"), ["handoff", "providerWait", "stop"]);
}

#[test]
fn a_failure_blames_the_records_that_its_error_names() {
    let project = Project::new();
    let attempt =
        Unstall::open(project.log_path()).unwrap().attempt(Worker::default(), &numbered(12)).unwrap();
    attempt.fail(&Diagnosis { error: Some("r12 does not compile".into()), ..Diagnosis::default() }).unwrap();
    assert_eq!(project.events()[1]["blamed"], serde_json::json!(["r12"]));
}

#[test]
fn one_bad_event_refuses_them_all() {
    let project = Project::new();
    let log = Unstall::open(project.log_path()).unwrap();
    let error = log.append([Event::now(Kind::Heartbeat), Event::now(Kind::handoff([]))]).unwrap_err();
    assert!(matches!(error, Error::Event(EventError::NoRecords)) && error.is_bad_input());
    assert!(project.events().is_empty());
}

#[test]
fn a_panic_in_a_question_leaves_the_log_usable() {
    let project = Project::new();
    let log = Unstall::open(project.log_path()).unwrap();
    log.append([Event::now(Kind::finished(records("a")))]).unwrap();
    let panicking = log.clone();
    assert!(thread::spawn(move || panicking.inspect::<()>(|_| panic!("a caller's bug"))).join().is_err());
    assert_eq!(log.status().unwrap().finished, 1);
}

#[test]
fn an_id_is_not_given_to_other_content() {
    let project = Project::new();
    let open = || Unstall::open(project.log_path()).unwrap();
    let (first, unsent) = (Event::now(Kind::Heartbeat), Event::now(Kind::Heartbeat));
    let other = |event: &Event| Event { kind: Kind::stop(Outcome::Done), ..event.clone() };
    open().append([first.clone()]).unwrap();
    for events in [vec![other(&first)], vec![unsent.clone(), other(&unsent)]] {
        let refusal = open().append(events).unwrap_err();
        assert!(matches!(refusal, Error::Event(EventError::ReusedId(_))), "{refusal}");
    }
    open().append([first]).unwrap();
    assert_eq!(open().status().unwrap().events, 1);
}
