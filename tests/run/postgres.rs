//! A run whose log is on a server.

#[allow(unused)]
#[path = "../postgres/server.rs"]
mod server;

use server::Server;

use crate::stage::{CHECK, Stage, eventually};

#[test]
fn a_run_outlasts_a_server_that_is_down_and_keeps_its_password_from_the_worker() {
    let Some(server) = Server::private() else { return };
    let log = server.new_log("").replace("tester@", "tester:hunter2@");
    let script = r#"env > environment; cat "$UNSTALL_BATCH" >> environment; await go; finish $batch"#;
    let stage = Stage::plain(2, script);
    let mut command = stage.prepare("--batch 1", Some(CHECK));
    let run = stage.start_command(command.env("UNSTALL_LOG", &log).env("PGPASSWORD", "hunter2"));
    stage.await_file("environment");

    // Another cache folder stands for another machine, which no lock file reaches.
    let mut twin = stage.prepare(&format!("--log {log}"), Some(CHECK));
    assert_eq!(stage.finish(twin.env("XDG_CACHE_HOME", stage.path("elsewhere")), b"").code, 2);

    server.control("crash");
    stage.write("go", "");
    eventually("a warning", || stage.read("stderr").contains("trying until it answers"));
    server.control("start");

    assert_eq!(run.exit_code(), Some(0), "{}", stage.read("stderr"));
    assert_eq!(stage.batches(), ["r1", "r2"]);
    assert!(["environment", "prompt1", "stderr"].iter().all(|file| !stage.read(file).contains("hunter2")));
    let environment = stage.read("environment");
    let as_given = environment.lines().find_map(|line| line.strip_prefix("UNSTALL_LOG=")).unwrap();
    assert_eq!(stage.json(&["status", "--log", as_given])["finished"], 2);
}
