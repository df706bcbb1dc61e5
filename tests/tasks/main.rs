//! `unstall tasks`.

#[path = "../common/mod.rs"]
mod common;

use common::Project;
use serde_json::json;

const PLAN: &str = "Be brief.\n\n- [ ] T1 b (after T2)\n- [ ] T2 a\n- [x] T3 \u{202e}c\n- [-] T4 d\n";

#[test]
fn the_configured_queue_is_shown_in_working_order_without_a_log() {
    let project = Project::new();
    project.write("plan.md", PLAN);
    assert_eq!(project.run(&["tasks"]).code, 2);
    project.write("unstall.toml", "[run]\nqueue = 'plan.md'\n");

    insta::assert_snapshot!(project.run(&["tasks"]).ok().stdout, @r"
    pending   T2 a
    pending   T1 b (after T2)
              after T2 a
    finished  T3 \u{202e}c
    left out  T4 d
              it is cancelled

    2 pending, 1 finished, 1 left out
    ");
    assert!(!project.log_path().exists());
}

#[test]
fn json_has_the_text_that_a_prompt_would_carry() {
    let records = Project::new().pipe(&["tasks", "-", "--json"], PLAN).json()["records"].take();
    let (title, text) = ("T1 b (after T2)", "Be brief.\n\n- [ ] T1 b (after T2)");
    assert_eq!(
        records[1],
        json!({"id": title, "title": title, "text": text, "state": "pending", "dependsOn": ["T2 a"]})
    );
    assert_eq!([&records[2]["state"], &records[3]["state"]], ["finished", "leftOut"]);
}
