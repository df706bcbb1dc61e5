//! `unstall run` on a server that goes away.

use std::fs;
use std::process::Stdio;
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
    let mut run = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    while !project.path("started").exists() {
        assert!(run.try_wait().unwrap().is_none(), "{:?}", run.wait_with_output());
        thread::sleep(Duration::from_millis(20));
    }

    server.control("crash");
    project.write("go", "");
    thread::sleep(Duration::from_secs(2));
    assert!(run.try_wait().unwrap().is_none(), "{:?}", run.wait_with_output());
    server.control("start");

    let output = run.wait_with_output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let exported = project.run(&["export", "--log", &url]).ok().stdout;
    let count = |text: &str| exported.matches(text).count();
    assert_eq!(
        [count("\"handoff\""), count("\"editing\""), count("\"ok\":true"), count("\"stop\"")],
        [2; 4],
        "{exported}"
    );
    let seen = fs::read_to_string(project.path("seen")).unwrap();
    assert!(
        !format!("{} {} {seen} {exported}", output.stdout.escape_ascii(), output.stderr.escape_ascii())
            .contains("s3cret")
    );
}
