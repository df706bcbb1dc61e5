//! `unstall run` on a server that goes away.

use std::fs::{self, File};
use std::process::Child;
use std::thread;
use std::time::Duration;

use crate::common::{Project, UNSTALL};
use crate::server::Server;

/// Keeps its prompt and variables, logs a phase itself, and then works until it is let go.
const WORKER: &str = r#"
    { cat - "$UNSTALL_BATCH"; env; } >>seen
    "$0" append phase --name editing >/dev/null && echo >>started
    until [ -e go ]; do sleep 0.05; done"#;

#[test]
fn run_rides_out_an_outage_and_shows_its_worker_no_password() {
    let Some(server) = Server::private() else { return };
    // With no patience in the log itself, any outage is a long one.
    let (project, url) =
        (Project::new(), server.new_log("retry_timeout=0").replace("tester@", "tester:s3cret@"));
    project.write("queue.txt", "a\nb\n");
    let mut command =
        project.command(&["run", "--queue", "queue.txt", "--batch", "1", "--check", "test -e go"]);
    command.args(["--", "sh", "-c", WORKER, UNSTALL]).env("UNSTALL_LOG", &url);
    let [stdout, stderr] = ["stdout", "stderr"].map(|name| File::create(project.path(name)).unwrap());
    let mut run = command.stdout(stdout).stderr(stderr).spawn().unwrap();
    let read = |name| fs::read_to_string(project.path(name)).unwrap();
    let await_while_running = |run: &mut Child, has_happened: &dyn Fn() -> bool| {
        while !has_happened() {
            assert!(run.try_wait().unwrap().is_none(), "{}", read("stderr"));
            thread::sleep(Duration::from_millis(20));
        }
    };
    await_while_running(&mut run, &|| project.path("started").exists());

    server.control("crash");
    project.write("go", "");
    await_while_running(&mut run, &|| read("stderr").contains("trying until it answers"));
    server.control("start");

    assert!(run.wait().unwrap().success(), "{}", read("stderr"));
    let exported = project.run(&["export", "--log", &url]).ok().stdout;
    let count = |text: &str| exported.matches(text).count();
    assert_eq!(
        [count("\"handoff\""), count("\"editing\""), count("\"land\""), count("\"stop\"")],
        [2; 4],
        "{exported}"
    );
    assert!(![read("stdout"), read("stderr"), read("seen"), exported].concat().contains("s3cret"));
}
