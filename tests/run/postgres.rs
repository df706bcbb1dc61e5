//! A run whose log is on a server.

#[allow(unused)]
#[path = "../postgres/server.rs"]
mod server;

use server::Server;

use crate::old_logs::{FLAGS, assert_same_summary, fixture, morning_after};
use crate::stage::{Stage, eventually};

#[test]
fn a_run_outlasts_a_server_that_is_down_and_keeps_its_password_from_the_worker() {
    let Some(server) = Server::private() else { return };
    let log = server.new_log("").replace("tester@", "tester:hunter2@");
    let script = r#"{ env; cat "$UNSTALL_BATCH"; } > ~/environment; await go; work $batch"#;
    let stage = Stage::plain(2, script);
    let mut command = stage.prepare("--batch 1");
    let run = stage.spawn(command.env("UNSTALL_LOG", &log).env("PGPASSWORD", "hunter2"));
    stage.await_note("environment");

    // Another cache folder stands for another machine, which no lock file reaches.
    let mut twin = stage.prepare(&format!("--log {log}"));
    stage.spawn(twin.env("XDG_CACHE_HOME", stage.home("elsewhere"))).ends_with(2);

    server.control("crash");
    stage.note("go", "");
    eventually("a warning", || run.stderr().contains("trying until it answers"));
    server.control("start");

    run.ends_with(0);
    assert_eq!(stage.batches(), ["r1", "r2"]);
    assert!(["environment", "prompt1", "stderr1"].iter().all(|file| !stage.noted(file).contains("hunter2")));
    let environment = stage.noted("environment");
    let as_given = environment.lines().find_map(|line| line.strip_prefix("UNSTALL_LOG=")).unwrap();
    assert_eq!(stage.unstall(&format!("status --json --log {as_given}")).json()["finished"], 2);
}

#[test]
fn a_night_that_the_first_release_logged_on_a_server_opens_whole_and_goes_on() {
    let Some(server) = Server::private() else { return };
    server.sql("postgres", &fixture("postgres", "dump.sql"));
    let log = format!("--log {}#night", server.database("postgres"));
    let stage = morning_after("postgres");

    assert_same_summary(&stage.start(&format!("{FLAGS} {log} --max-cost 2.5")).wait(), "postgres");
    assert_eq!(stage.run(&format!("{FLAGS} {log}"), 0)["costUsd"], 2.75);

    assert_eq!(stage.batches(), ["r3"]);
    stage.unstall(&format!("verify {log}")).ok();
}
