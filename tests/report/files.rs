//! Files and folders as people really have them.

use std::fs;

use serde_json::json;

use crate::common::Project;
use crate::fixture;
use crate::history::History;

#[test]
fn a_folder_may_mix_logs_transcripts_and_other_files() {
    let project = Project::new();
    fs::create_dir_all(project.path("all/2026/03")).unwrap();
    for agent in ["claude", "codex", "gemini"] {
        project.write(&format!("all/2026/03/{agent}.jsonl"), fixture(agent));
    }
    project.write("all/2026/03/d-log.jsonl", History::default().finishes("a", 1000).lines);
    project.write("all/history.jsonl", "{\"display\":\"x\"}\n");
    project.write("all/notes.txt", "not looked at");

    let ran = project.run(&["report", "--json", "all"]);
    assert_eq!(
        ran.stderr,
        "warning: passed over 1 file, for example: nothing recognisable in all/history.jsonl\n"
    );
    let report = ran.json();
    assert_eq!((&report["attempts"], &report["totalSeconds"]), (&json!(5), &json!(1114.0)));
}

#[test]
fn a_file_or_folder_with_nothing_recognisable_is_an_error() {
    let project = Project::new();
    fs::create_dir(project.path("folder")).unwrap();
    project.write("empty", "");
    project.write("other", "{\"type\":\"user\"}\n[1]\nwords\n");
    project.write("untimed", "{\"type\":\"thread.started\",\"thread_id\":\"x\"}\n");
    for command in ["report", "import"] {
        for name in ["folder", "empty", "other", "untimed"] {
            let ran = project.run(&[command, name]);
            assert!(
                ran.code == 2 && ran.stderr.contains(&format!("nothing recognisable in {name}")),
                "{ran}"
            );
        }
        assert_eq!(project.run(&[command, "missing"]).code, 2);
    }
    assert_eq!(project.run(&["report"]).code, 2);
}

#[test]
fn encodings_line_ends_and_gzip_change_nothing() {
    let project = Project::new();
    for text in [fixture("claude"), History::default().finishes("é", 9).lines] {
        let report = |bytes: &[u8]| project.pipe(&["report", "-"], bytes).to_string();
        let windows = format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n\r\n"));
        project.write("plain", &text);
        for variant in [
            windows.clone().into_bytes(),
            windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            project.program("gzip").args(["-c", "plain"]).output().unwrap().stdout,
        ] {
            assert_eq!(report(&variant), report(text.as_bytes()));
        }
    }
}

#[test]
fn damaged_lines_are_skipped_with_a_warning() {
    let project = Project::new();
    project.write("log", History::default().finishes("a", 9).lines + "{\"type\":\"hand\n");
    project.write("transcript", fixture("gemini") + "{\"id\":\"f\",\"ty");
    let ran = project.run(&["report", "--json", "log", "transcript"]);
    assert!(
        ran.stderr.contains("line 4 of log") && ran.stderr.contains("1 damaged line in transcript"),
        "{ran}"
    );
    assert_eq!(ran.json()["totalSeconds"], 22.0);
}

#[test]
fn a_log_from_a_newer_release_is_refused() {
    let newer = History::default().after(0, json!({"type": "new", "v": 99})).lines;
    let ran = Project::new().pipe(&["report", "-"], newer);
    assert!(ran.code == 2 && ran.stderr.contains("line 1"), "{ran}");
}

#[test]
fn conversations_are_whole_across_the_blocks_of_a_long_file() {
    let copies = (0..600).map(|copy| fixture("codex").replace("x1", &format!("x{copy}")));
    let report = Project::new().pipe(&["report", "--json", "-"], copies.collect::<String>()).json();
    assert_eq!((&report["attempts"], &report["totalSeconds"]), (&json!(600), &json!(27_000.0)));
}

#[test]
fn a_page_never_takes_the_place_of_a_transcript() {
    let project = Project::new();
    project.write("a.jsonl", fixture("codex"));
    project.write("b.jsonl", fixture("codex"));
    assert_eq!(project.run(&["report", "--html", "a.jsonl", "b.jsonl"]).code, 2);
    assert_eq!(fs::read_to_string(project.path("a.jsonl")).unwrap(), fixture("codex"));
}
