//! What holds for any history. Each property runs on the same seeds every time.

use std::collections::HashSet;

use unstall::{CacheCheck, Event, Kind, Policy, Projection, Record, Unstall, Wait};
use unstall_resizer::decide;

use crate::common::Project;
use crate::reference::{Reference, Rules, assert_decision};
use crate::story::{Chaos, at, failure, numbered, worker};

fn fold<'a>(events: impl IntoIterator<Item = &'a Event>) -> Projection {
    let mut projection = Projection::in_memory();
    events.into_iter().for_each(|event| projection.apply(event).unwrap());
    projection
}

fn histories(count: u64, length: usize) -> impl Iterator<Item = (u64, Chaos, Vec<Event>)> {
    (1000..1000 + count).map(move |seed| {
        let mut chaos = Chaos::new(seed);
        let events = (0..length).map(|_| chaos.event()).collect();
        (seed, chaos, events)
    })
}

#[test]
fn the_cached_state_equals_a_fresh_fold_after_any_split() {
    for (seed, mut chaos, events) in histories(20, 400) {
        let project = Project::new();
        let mut rest = &events[..];
        while !rest.is_empty() {
            let part = rest.split_off(..chaos.rng.usize(1..=rest.len().min(80))).unwrap();
            let log = Unstall::open(project.log_path()).unwrap();
            log.append(part.to_vec()).unwrap();
            log.decide(&chaos.batch()).unwrap();
        }
        let verified = Unstall::open(project.log_path()).unwrap().verify().unwrap();
        assert_eq!((verified.cache, verified.events), (CacheCheck::Same, 400), "seed {seed}");
    }
}

#[test]
fn a_state_of_many_pages_survives_the_cache() {
    let project = Project::new();
    let open = || Unstall::open(project.log_path()).unwrap();
    for (round, records) in numbered(9000).chunks(1000).enumerate() {
        let events = records.chunks(2).enumerate().flat_map(|(index, batch)| {
            failure(batch, 0, 300).map(|event| event.by(worker(&format!("w{}", round * 20 + index % 20))))
        });
        let log = open();
        log.append(events).unwrap();
        assert_eq!(log.decide(&numbered(2)).unwrap().limit, 1);
    }
    assert_eq!(open().verify().unwrap().cache, CacheCheck::Same);
    assert_eq!(open().status().unwrap().stalled.len(), 4500);

    // Each is asked twice: with the change in memory, and with it in the cache.
    let all = numbered(9000);
    for (kind, finished, stalled) in [
        (Kind::finished(&all[..8000]), 8000, 500),
        (Kind::Retry { records: all[300..301].into() }, 7999, 500),
    ] {
        open().append([Event::now(kind)]).unwrap();
        for status in [(); 2].map(|()| open().status().unwrap()) {
            assert_eq!((status.finished, status.stalled.len()), (finished, stalled));
        }
    }
}

#[test]
fn events_that_are_sent_again_change_nothing() {
    for (seed, mut chaos, events) in histories(100, 200) {
        let echoed = (0..events.len()).flat_map(|index| [&events[index], &events[chaos.rng.usize(..=index)]]);
        assert!(fold(echoed).same_as(&fold(&events)).unwrap(), "seed {seed}");
    }
}

#[test]
fn selected_and_deferred_make_up_the_candidate() {
    for (seed, mut chaos, events) in histories(200, 100) {
        let projection = fold(&events);
        for _ in 0..10 {
            let candidate = chaos.batch();
            let decision = decide(&projection, &candidate, &Policy::default()).unwrap();
            let chosen: HashSet<&Record> = decision.selected.iter().collect();
            let (selected, deferred): (Vec<_>, Vec<_>) =
                candidate.iter().cloned().partition(|r| chosen.contains(r));
            assert_eq!((&decision.selected, &decision.deferred), (&selected, &deferred), "seed {seed}");
            assert_eq!(decision.limit, selected.len());
            assert!(decision.stuck.iter().all(|record| deferred.contains(record)), "seed {seed}");
        }
    }
}

#[test]
fn dropping_old_attempts_changes_no_decision() {
    for (seed, mut chaos, events) in histories(40, 1500) {
        let (mut projection, mut keeps_everything) = (Projection::in_memory(), Reference::default());
        for (index, event) in events.iter().enumerate() {
            projection.apply(event).unwrap();
            keeps_everything.apply(event);
            if index % 100 == 99 {
                let candidate = chaos.batch();
                let decision = decide(&projection, &candidate, &Policy::default()).unwrap();
                assert_decision(&decision, &keeps_everything.decide(&candidate, Rules::DEFAULT), seed);
            }
        }
    }
}

#[test]
fn a_reset_or_a_late_wait_deep_in_a_long_history_counts_exactly() {
    let records = numbered(3);
    let mut events = Vec::from(failure(&records[..2], 0, 10).map(|event| event.by(worker("early"))));
    events.extend((1..5000).flat_map(|index| failure(&records[..2], index * 10, index * 10 + 8)));
    let late_wait = Kind::ProviderWait { wait: Wait::Since(at(4)), reason: None };
    events.push(Event::at(at(10), late_wait).by(worker("early")));
    events.push(Event::at(at(20_005), Kind::finished(&records[2..])));
    let projection = fold(&events);

    let seconds = |candidate| {
        let decision = decide(&projection, candidate, &Policy::default()).unwrap();
        (decision.effective_no_progress.as_secs(), decision.provider_wait.as_secs())
    };
    assert_eq!(seconds(&records[..2]), (4 + 4999 * 8, 6));
    assert_eq!(seconds(&records), (3 + 2999 * 8, 0));
}

#[test]
fn a_batch_that_keeps_progressing_keeps_a_small_cache() {
    let project = Project::new();
    let batch = numbered(2);
    let mut lines = String::new();
    for round in 0..20_000 {
        let [handoff, stop] = failure(&batch, round * 10, round * 10 + 8);
        let progress = Kind::Progress { records: batch[1..].into(), done: false, evidence: None };
        for event in [handoff, Event::at(at(round * 10 + 4), progress), stop] {
            lines += &(serde_json::to_string(&event).unwrap() + "\n");
        }
    }
    std::fs::write(project.log_path(), lines).unwrap();
    Unstall::open(project.log_path()).unwrap().rebuild().unwrap();
    assert!(project.cache_path().metadata().unwrap().len() < 100_000);
}

#[test]
fn a_long_history_covers_every_plan_that_it_was_part_of() {
    let records = numbered(602);
    let events = (1..=600).flat_map(|index| {
        let replan = Kind::Replan { records: vec![records[0].clone(), records[index].clone()], sizing: None };
        let start = index as u64 * 10;
        [Event::at(at(start), replan)].into_iter().chain(failure(&records[..1], start, start))
    });
    let mut projection = fold(&events.collect::<Vec<_>>());
    projection.apply(&Event::at(at(9000), Kind::Ready { records: records[601..].into() })).unwrap();
    let is_covered = |others: &[usize]| {
        let ids = [0].iter().chain(others).map(|index| projection.find(&records[*index]).unwrap());
        projection.candidate(ids).unwrap().is_covered().unwrap()
    };
    assert!(is_covered(&[1, 300, 600]) && !is_covered(&[1, 601]));
}

#[test]
fn a_fold_that_unloads_on_the_way_gives_the_same_state() {
    let project = Project::new();
    let (_, _, events) = histories(1, 600).next().unwrap();
    let lines: Vec<String> =
        events.iter().map(|event| serde_json::to_string(event).unwrap() + "\n").collect();
    // Blank lines are the cheapest way past the point at which a fold unloads.
    let log = [lines[..400].concat(), "\n".repeat(4_500_000), lines[300..].concat()].concat();
    std::fs::write(project.log_path(), log).unwrap();
    let log = Unstall::open(project.log_path()).unwrap();
    log.rebuild().unwrap();
    assert!(log.inspect(|projection| projection.same_as(&fold(&events))).unwrap());
}
