//! Histories with their right decisions. `UNSTALL_CASES` names another file of them.

use serde::Deserialize;
use serde_json::Value;
use unstall::{Event, Record, Time, Unstall, read_input};

use crate::common::{Project, repository};
use crate::reference::{Reference, Rules, assert_decision};

#[derive(Deserialize)]
struct Case {
    name: String,
    events: Value,
    asks: Vec<Ask>,
}

#[derive(Deserialize)]
struct Ask {
    records: Vec<Record>,
    decision: Value,
}

#[test]
fn every_case_gives_its_decision() {
    let path =
        std::env::var_os("UNSTALL_CASES").map_or(repository("tests/fixtures/decisions.jsonl"), Into::into);
    let cases = std::fs::read_to_string(path).unwrap();
    assert!(cases.lines().count() > 40);
    for line in cases.lines() {
        let case: Case = serde_json::from_str(line).unwrap();
        let project = Project::new();
        let log = Unstall::open(project.log_path()).unwrap();
        log.append_lines(&read_input(case.events.to_string().as_bytes(), Time::now()).unwrap()).unwrap();
        let mut reference = Reference::default();
        for event in case.events.as_array().unwrap() {
            reference.apply(&Event::parse(&event.to_string(), None).unwrap());
        }
        for ask in &case.asks {
            let decision = log.decide(&ask.records).unwrap();
            assert_decision(&decision, &ask.decision, &case.name);
            // This holds the reference, which the simulation trusts, to the same cases.
            assert_decision(&decision, &reference.decide(&ask.records, Rules::DEFAULT), &case.name);
        }
    }
}
