//! Commands, given a URL.

use std::fs;
use std::path::{Path, PathBuf};

use crate::common::{Project, repository};
use crate::server::Server;

const STALL: &str = r#"
    {"type": "handoff", "at": "2026-01-01T00:00:00Z", "records": ["a", "b", "c"], "meta": "\u0000"}
    {"type": "stop", "at": "2026-01-01T00:10:00Z", "outcome": "failed"}"#;

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

#[test]
fn a_log_moves_in_both_directions_and_every_command_says_the_same() {
    let Some(server) = Server::shared() else { return };
    let (project, url) = (Project::new(), server.new_log(""));
    fs::copy(repository("examples/techdraw/events.jsonl"), project.path("first.jsonl")).unwrap();
    project.pipe(&["append", "--log", "first.jsonl"], STALL).ok();

    for (from, to) in [("first.jsonl", &*url), (&url, "last.jsonl")] {
        project.pipe(&["append", "--log", to], project.run(&["export", "--log", from]).ok().stdout).ok();
    }

    for command in
        ["export", "decide a b c", "status", "status a b c", "replay", "report", "resume --worker new"]
    {
        let on = |log| {
            project.run(&[command.split(' ').collect(), vec!["--json", "--log", log]].concat()).ok().stdout
        };
        assert_eq!(on(&url), on("last.jsonl"), "{command}");
        assert!(command == "export" || on(&url) == on("first.jsonl"), "{command}");
    }
    for command in ["replay", "report"] {
        assert_eq!(
            project.run(&[command, &url]).ok().stdout,
            project.run(&[command, "last.jsonl"]).ok().stdout
        );
    }
    project.run(&["rebuild", "--log", &url]).ok();
    project.run(&["verify", "--log", &url]).ok();
}

#[test]
fn a_cache_notices_that_its_log_was_dropped_and_then_remade() {
    let Some(server) = Server::shared() else { return };
    let (here, elsewhere, url) = (Project::new(), Project::new(), server.new_log(""));
    let decide = ["decide", "a", "b", "c", "--log", &url];
    here.pipe(&["append", "--log", &url], STALL).ok();
    assert_eq!(here.json(&decide)["action"], "shrink");

    server.sql(
        "postgres",
        &format!("DELETE FROM unstall_logs WHERE name = '{}'", url.split_once('#').unwrap().1),
    );
    let lost = here.run(&decide);
    assert!(lost.code == 1 && lost.stderr.contains("history was lost"), "{lost}");

    elsewhere.pipe(&["append", "--log", &url], STALL.replace("00:10", "00:01")).ok();
    assert!(here.run(&decide).stderr.contains("history was lost"));
    here.run(&["rebuild", "--force", "--log", &url]).ok();
    assert_eq!(here.json(&decide)["action"], "normal");
}

#[test]
fn no_output_file_or_file_name_holds_the_password() {
    let Some(server) = Server::shared() else { return };
    let (project, url) = (Project::new(), server.new_log("").replace("tester@", "tester:s3cret@"));
    project.write("queue.txt", "a\nb\n");
    let mistakes = [
        url.replace("/postgres?", "/nowhere?"),
        url.replace("postgres://", "postgresql+psycopg://"),
        url.replace("postgres://", "postgres:/"),
        url.replace("s3cret", "1/s3cret"),
        format!("host=127.0.0.1 port={} password=s3cret", server.port),
    ];
    let commands =
        ["plan --queue queue.txt", "append retry a", "status", "verify", "rebuild", "export", "--help"];

    for location in mistakes.iter().chain([&url]) {
        let positional = ["replay", "report", "verify"].map(|command| vec![command, location]);
        for args in commands.iter().map(|command| command.split(' ').collect()).chain(positional) {
            let ran = project.finish(project.command(&args).env("UNSTALL_LOG", location), b"");
            assert_eq!(ran.code == 0, *location == url || args == ["--help"], "{location} {args:?}: {ran}");
            assert!(!ran.to_string().contains("s3cret"), "{args:?}: {ran}");
        }
    }

    let in_query = server.new_log("password=A").replace("#log", "#s3cret");
    for location in mistakes.iter().chain([&url, &in_query]) {
        for command in ["import", "rebuild", "diagnose"] {
            let ran = project.run(&[command, location]);
            assert!(ran.code != 0 && !ran.to_string().contains("s3cret"), "{command}: {ran}");
        }
    }

    assert_eq!(files_under(&project.path(".cache/unstall")).len(), 1);
    for path in files_under(&project.path("")) {
        let content = String::from_utf8_lossy(&fs::read(&path).unwrap()).into_owned();
        assert!(!format!("{} {content}", path.display()).contains("s3cret"), "{}", path.display());
    }
}
