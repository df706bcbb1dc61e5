//! `hint`, `skip`, `accept`, `retry` and `stop`.

use serde_json::json;

use crate::night::Night;

#[test]
fn orders_work_before_any_run() {
    let night = Night::of(&["Export the report", "Deploy it", "Write the docs"]);
    night.out("unstall hint export Write CSV && unstall skip deploy && unstall accept docs", 0);
    assert_eq!(night.read("TODO.md"), "- [ ] Export the report\n- [ ] Deploy it\n- [x] Write the docs\n");
    night.out("unstall run", 3);
    assert_eq!(night.read("TODO.md"), "- [x] Export the report\n- [ ] Deploy it\n- [x] Write the docs\n");
    night.out("unstall retry deploy docs", 0);
    assert!(night.read("TODO.md").ends_with("- [ ] Write the docs\n"));
    assert!(night.out("unstall run", 0).starts_with("3 of 3"));
}

#[test]
fn an_order_is_tied_to_its_queue_and_its_title() {
    let night = Night::of(&["Deploy it"]);
    night.write("other.md", "- [ ] Deploy it\n");
    night.out("unstall skip deploy", 0);
    let first =
        |queue| night.sh(&format!("unstall run {queue} --dry-run --json")).json()["plan"]["selected"].take();
    assert_eq!((first("TODO.md"), first("other.md")), (json!([]), json!(["Deploy it"])));
    night.write("TODO.md", "- [ ] Deploy it\n  To staging only.\n");
    assert_eq!(first("TODO.md"), json!([]));
    night.write("TODO.md", "- [ ] Deploy it to staging\n");
    assert_eq!(first("TODO.md"), json!(["Deploy it to staging"]));
}

#[test]
fn a_live_run_hears_orders_and_stops_after_its_attempt() {
    let night = Night::of(&["Hold on", "Write the docs", "Sort the list"]);
    let mut run = night.hold("");
    night.out("unstall accept docs && unstall stop", 0);
    assert!(!night.read("TODO.md").contains("[x]"), "the checkout is the worker's");
    assert!(night.out("unstall status", 0).contains("Stopping"));
    night.release();
    assert_eq!(run.exit_code(), Some(5));
    assert_eq!(night.read("TODO.md"), "- [x] Hold on\n- [x] Write the docs\n- [ ] Sort the list\n");
    assert!(night.read(".unstall/summary").contains("stopped with `unstall stop`"));
    night.out("unstall run", 0);
}

#[test]
fn a_tick_shows_at_once_while_workers_have_trees_of_their_own() {
    let night = Night::of(&["Hold on", "Write the docs"]);
    let mut run = night.hold("--worktree --worker night");
    night.out("unstall accept docs", 0);
    assert_eq!(night.read("TODO.md"), "- [ ] Hold on\n- [x] Write the docs\n");
    night.release();
    assert_eq!(run.exit_code(), Some(0));
    assert_eq!(night.state()["attempts"], 1);
}

#[test]
fn a_name_must_mean_one_task() {
    let night = Night::of(&["T1 Add tests", "T12 Add tests for the lexer (after T1)", "[manual] Phone home"]);
    for (name, words) in [
        ("'add tests'", "is in the titles of 2 tasks"),
        ("lexre", "did you mean `T12 Add tests for the lexer (after T1)`?"),
        ("zebra", "no task is called `zebra`"),
        ("phone", "is left out"),
    ] {
        let ran = night.sh(&format!("unstall retry {name}"));
        assert!(ran.code == 2 && ran.stderr.contains(words), "{ran}");
    }
    assert_eq!(night.sh("unstall skip lexer zebra").code, 2);
    assert_eq!(night.sh("unstall hint lexer '…'").code, 2);
    assert!(night.events().is_empty());
    assert_eq!(night.sh("unstall skip --json t1").json(), json!({"skipped": ["T1 Add tests"]}));
}

#[test]
fn a_record_of_another_scheduler_is_retried_by_its_id() {
    let night = Night::of(&["Fix the lexer"]);
    night.out("unstall append progress --done lexer", 0);
    assert_eq!(night.sh("unstall retry lexer --json").json(), json!({"retried": ["lexer"]}));
    assert!(night.out("unstall status", 0).starts_with("0 of 1 record finished"));
}

#[test]
fn an_order_in_a_copy_of_the_project_leaves_the_original_alone() {
    let (night, copy) = (Night::of(&["Update the changelog"]), tempfile::tempdir().unwrap());
    night.out("unstall run", 3);
    let copy = copy.path().join("copy");
    night.out(&format!("cp -R . '{0}' && cd '{0}' && unstall accept changelog", copy.display()), 0);
    assert_eq!(std::fs::read_to_string(copy.join("TODO.md")).unwrap(), "- [x] Update the changelog\n");
    assert_eq!(night.read("TODO.md"), "- [ ] Update the changelog\n");
}
