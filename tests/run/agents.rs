//! Presets, and provider trouble.

use serde_json::Value;

use crate::common::{UNSTALL, repository};
use crate::stage::Stage;

#[test]
fn presets_ask_for_the_stream_and_grant_nothing() {
    let stage = Stage::checklist(1, "");
    let command = |args: &str| {
        let preview = stage.unstall(&format!("run --json --dry-run --queue TODO.md --agent {args}"));
        let words = preview.json()["command"].take();
        serde_json::from_value::<Vec<String>>(words).unwrap().join(" ")
    };
    assert_eq!(command("codex -- -m x"), "codex exec --json --skip-git-repo-check -m x -");
    assert_eq!(command("codex -- npx codex"), "npx codex exec --json --skip-git-repo-check -");
    assert_eq!(command("codex -- ./wrapper exec --json -"), "./wrapper exec --json -");
    assert_eq!(command("claude"), "claude -p --output-format stream-json --verbose");
    assert_eq!(command("gemini"), "gemini --output-format stream-json");
    assert_eq!(command("opencode"), "opencode run --format json --print-logs --log-level ERROR");
}

#[test]
fn exit_code_75_backs_off_by_doubling_and_starts_again_after_an_answer() {
    let stage = Stage::plain(2, "case $call in 1|2|4) exit 75 ;; esac; work $batch");

    assert_eq!(stage.run("--batch 1 --backoff 1s", 0)["attempts"], 2);

    // A wait counts from the error, a moment before it is logged.
    let seconds = |wait: &Value| wait["seconds"].as_f64().unwrap().ceil();
    assert_eq!(stage.events_of("providerWait").iter().map(seconds).collect::<Vec<_>>(), [1.0, 2.0, 1.0]);
    stage.assert_sound();
}

#[test]
fn a_record_that_upsets_the_provider_does_not_hold_up_the_others() {
    let script =
        r#"case " $batch " in *" r1 "*) test -e src/r2 -a -e src/r4 || exit 75 ;; esac; work $batch"#;
    let stage = Stage::plain(4, script);

    stage.run("--batch 2 --backoff 10ms --max-wait 5s", 0);

    assert_eq!(stage.batches()[..5], ["r1 r2", "r1 r2", "r1 r2", "r1", "r2"]);
}

#[test]
fn such_a_record_does_not_hold_up_a_queue_that_fits_one_batch() {
    let script =
        r#"case " $batch " in *" r2 "*) test -e src/r1 -a -e src/r3 || exit 75 ;; esac; work $batch"#;
    let stage = Stage::plain(3, script);

    stage.run("--backoff 0.0002 --max-wait 60s", 0);

    assert_eq!(stage.batch_sizes()[..11], [3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 1]);
}

#[test]
fn a_conversation_that_cannot_be_resumed_is_started_anew() {
    let script = r#"case $call in
        1) init; say hello; fail 529 Overloaded ;;
        2) echo 'No conversation found' >&2; exit 1 ;;
        *) init; say hello; work $batch; succeed ;;
        esac"#;
    let stage = Stage::plain(1, script);

    stage.run("--agent claude --backoff 10ms", 0);

    assert_eq!(stage.outcomes(), ["providerError", "interrupted", "done"]);
    assert!(
        stage.noted("arguments2").contains("--resume") && !stage.noted("arguments3").contains("--resume")
    );
}

#[test]
fn a_provider_error_does_not_let_a_general_check_finish_an_untouched_batch() {
    let stage = Stage::plain(2, "test $call = 1 || exit 75; touch green").checked_by(Some("test -e green"));
    assert_eq!(stage.run("--batch 1 --max-wait 1s", 5)["finished"], 1);
}

#[test]
#[ignore = "installs four agents from npm, and needs Linux namespaces"]
fn real_agents_work_through_queues() {
    let mut script = std::process::Command::new("python3");
    assert!(
        script.arg("-B").arg(repository("tests/run/real_agents.py")).arg(UNSTALL).status().unwrap().success()
    );
}
