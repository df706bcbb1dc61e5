//! Several runs on one log.

use crate::stage::{DILIGENT, Stage};

#[test]
fn runs_with_different_names_never_overlap() {
    let stage = Stage::plain(60, "touch ~/$UNSTALL_WORKER; await a; await b; await c; work $batch");

    let runs = ["a", "b", "c"].map(|name| stage.start(&format!("--batch 3 --worker {name}")));

    assert_eq!(runs.map(|run| run.wait().code), [Some(0); 3]);
    assert_eq!(stage.batch_sizes().iter().sum::<usize>(), 60);
    stage.assert_sound();
}

#[test]
fn a_second_run_under_one_name_is_refused_and_disturbs_nothing() {
    let stage = Stage::plain(1, "touch ~/started; await go; work $batch");
    let first = stage.start("");
    stage.await_note("started");

    assert!(stage.run("", 2).stderr.contains("another run is using this log as the worker `main`"));

    stage.note("go", "");
    first.ends_with(0);
    assert_eq!(stage.outcomes(), ["done"]);
}

#[test]
fn a_run_takes_over_from_a_neighbour_that_was_killed() {
    let stage = Stage::plain(3, "work r1; hang");
    stage.kill_when_hanging("--batch 2 --worker a");

    stage.hire(DILIGENT);
    stage.run("--batch 2 --worker b", 0);

    assert_eq!(stage.batches(), ["r1 r2", "r2 r3"]);
    assert_eq!(stage.survivors(), [""; 0]);
}

#[test]
fn a_run_takes_over_from_a_neighbour_that_met_its_cap() {
    let stage = Stage::plain(1, "test $UNSTALL_WORKER = b && work $batch");
    stage.run("--worker a --max-attempts 1", 5);
    stage.run("--worker b", 0);
    stage.assert_sound();
}
