//! What a person does between an interrupted run and the next.

use rustix::process::Signal;

use crate::stage::{DILIGENT, Stage, eventually};

/// Interrupts a run once r1 is claimed and r2 half done.
fn interrupted() -> Stage {
    interrupted_after("echo secret > extra; finish r1; work r2")
}

fn interrupted_after(script: &str) -> Stage {
    let stage = Stage::repository(3, &format!("{script}; hang"));
    stage.identify();
    let run = stage.start("--batch 3 --commit");
    stage.await_note("hanging");
    run.signal(Signal::INT);
    run.ends_with(130);
    stage.hire(DILIGENT);
    stage
}

#[test]
fn a_claim_is_not_committed_without_a_file_that_the_user_has_edited_since() {
    let stage = interrupted();
    stage.sh("echo mine >> src/r1");

    assert!(stage.run("--commit", 2).stderr.contains("src/r1"));
    stage.sh("git add src/r1; git commit -qm Mine src/r1");
    stage.run("--commit", 0);

    assert_eq!(stage.sh("git show HEAD:src/r1; git status --short"), "good r1 of call 1\nmine");
}

#[test]
fn what_is_half_done_stays_with_its_task_when_that_is_skipped() {
    let stage = interrupted();
    stage.unstall("skip r2").ok();

    stage.run("--commit", 3);

    stage.assert_landed("r1 r3");
    assert!(stage.unstall("diff r2").ok().stdout.contains("good r2"));
}

#[test]
fn a_file_that_the_user_has_taken_out_of_a_claim_stays_out() {
    let stage = interrupted();
    stage.sh("rm extra");

    stage.run("--commit", 0);

    stage.assert_landed("r1 r2 r3");
    assert!(!stage.path("extra").exists());
}

#[test]
fn the_work_of_a_task_that_is_accepted_stays() {
    let stage = interrupted();
    stage.unstall("accept r1 r2").ok();
    stage.hire("botching r3");

    stage.run("--commit", 3);

    stage.assert_landed("r1 r2");
    assert_eq!(stage.sh("git status --short"), "");
}

#[test]
fn a_claim_that_is_skipped_or_cancelled_does_not_land() {
    for is_skipped in [true, false] {
        let stage = interrupted();
        match is_skipped {
            true => drop(stage.unstall("skip r1").ok()),
            false => stage.write("TODO.md", "- [-] r1\n- [ ] r2\n- [ ] r3\n"),
        }

        stage.run("--commit", if is_skipped { 3 } else { 0 });

        stage.assert_landed("r2 r3");
        stage.assert_parked("good r1");
    }
}

#[test]
fn what_is_half_done_stays_once_the_user_has_built_on_it() {
    let stage = interrupted();
    stage.write("mine", "needs r2\n");
    stage.note("check", "test -e mine && ! test -e src/r2 && exit 1");
    stage.unstall("skip r2").ok();

    stage.run("", 3);

    assert_eq!((stage.ticked().as_str(), stage.written().as_str()), ("r1 r3", "r1 r2 r3"));
}

#[test]
fn claims_that_the_user_has_committed_together_are_finished() {
    let stage = interrupted_after("for task in r1 r2; do echo $task >> index; finish $task; done");
    stage.commit();

    stage.run("--commit", 0);

    assert_eq!((stage.tries("r1"), stage.tries("r2"), stage.sh("git status --short")), (1, 1, String::new()));
}

#[test]
fn claims_whose_shared_file_the_user_has_taken_back_are_done_again() {
    let stage =
        interrupted_after("work r3; tick r3; for task in r1 r2; do echo $task >> index; tick $task; done");
    stage.sh("rm index");
    stage.run("", 0);
    stage.assert_landed("r1 r2 r3");
}

#[test]
fn what_several_jobs_left_is_committed_whole_by_one() {
    let stage = Stage::repository(4, "set -- $batch; finish $1; work $2; hang");
    stage.identify();
    let run = stage.start("--jobs 2 --batch 2 --commit");
    eventually("both jobs", || stage.noted("pids").lines().count() == 2);
    run.signal(Signal::INT);
    run.ends_with(130);
    stage.hire(DILIGENT);

    stage.run("--commit", 0);

    assert_eq!(stage.sh("git status --short; git ls-files src | xargs"), "src/r1 src/r2 src/r3 src/r4");
}

#[test]
fn an_accepted_task_whose_change_cannot_stay_is_done_again() {
    let stage = interrupted_after("echo r1 > index; botch r1; tick r1; echo r2 > index; finish r2");
    stage.unstall("accept r2").ok();
    stage.run("", 0);
    stage.assert_landed("r1 r2 r3");
}

#[test]
fn an_edit_elsewhere_does_not_make_a_botch_look_like_a_red_start() {
    let stage = interrupted_after("botch r1; tick r1; work r2");
    stage.write("mine", "notes\n");
    assert!(!stage.run("", 0).stderr.contains("before any work"));
}

#[test]
fn an_accepted_claim_may_skip_a_test() {
    let skip = r"mkdir -p tests; printf '@pytest.mark.skip\ndef test_a(): pass\n' > tests/test_a.py";
    let stage = interrupted_after(&format!("{skip}; finish r1"));
    stage.unstall("accept r1").ok();
    stage.run("", 0);
    assert_eq!((stage.tries("r1"), stage.path("tests/test_a.py").exists()), (1, true));
}
