//! `logs`, `diff` and `status` off a terminal.

use crate::night::{Night, eventually};

#[test]
fn diff_gives_a_patch_of_the_landed_or_parked_change() {
    let night = Night::of(&["Lex strings", "Parse nested comments", "Export it"]);
    night.out("unstall run", 3);
    night.out("unstall diff nested | git apply", 0);
    assert_eq!(night.read("broken"), "Parse nested comments\n");
    night.out("unstall diff strings | git apply --reverse && ! grep -s Lex *.txt", 0);
    assert_eq!(night.sh("cd .git && unstall diff strings --json").json()["state"], "landed");
    assert!(night.sh("unstall diff export").stderr.contains("no change has landed or been parked"));
    assert!(night.sh("unstall accept nested").stderr.contains("is parked"));
}

#[test]
fn logs_show_the_agent_and_the_check() {
    let night = Night::of(&["Parse nested comments", "Lex strings"]);
    assert_eq!(night.out("unstall logs lex", 0), "There has been no attempt for `Lex strings`.\n");
    night.out("unstall run --max-attempts 1", 5);
    let logs = night.out("unstall logs nested", 0);
    for part in [
        "Rewriting the lexer.\n",
        "touch broken\n==> the check\ntests/lexer.rs:88",
        "==> the check, without `",
    ] {
        assert!(logs.contains(part), "{logs}");
    }
    assert_eq!(night.out("unstall logs -f", 0), logs);
}

#[test]
fn following_misses_no_attempt_and_ends_with_the_run() {
    let night = Night::of(&["Hold on", "Lex", "Sort", "Wrap"]);
    let mut run = night.hold("");
    let mut logs = night.start("unstall logs -f", "logs");
    let mut watch = night.start("unstall status --watch", "watch");
    for name in [".unstall/logs", ".unstall/watch"] {
        eventually(|| night.read(name), |text| text.contains("sleep until released"));
    }
    night.release();
    assert_eq!([run.exit_code(), logs.exit_code(), watch.exit_code()], [Some(0); 3]);
    let logs = night.read(".unstall/logs");
    assert_eq!((logs.matches("Released.").count(), logs.matches("Done.").count()), (1, 3), "{logs}");
    assert!(!logs.contains(['\x1b', '\x07', '\u{202e}']), "{logs:?}");
    assert!(night.read(".unstall/watch").ends_with(&night.read(".unstall/summary")));
}

#[test]
fn status_keeps_the_schedulers_view_within_reach() {
    let night = Night::of(&["Lex strings", "Parse nested comments"]);
    night.out("unstall run", 3);
    let status = night.sh("unstall status --json").json();
    assert_eq!((&status["finished"], &status["run"]["total"]), (&1.into(), &2.into()));
    assert_eq!(status["stuck"][0]["record"], "Parse nested comments");
    assert_eq!(night.sh("unstall status nested --json").json()["stuck"][0], "Parse nested comments");
    let scheduler = night.out("unstall status --scheduler", 0);
    assert!(scheduler.starts_with("1 of 2 records finished"), "{scheduler}");
    assert_eq!(night.out("rm TODO.md; unstall status", 0), scheduler);
}
