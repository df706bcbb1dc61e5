//! The process adopts no orphans: the path that macOS takes, and Linux with a child from the start.

mod common;

use std::process::Command;
use std::{env, fs};

use common::{is_alive, run, shell, wait_until};
use unstall_process::Interrupt;

const FOLDER_VARIABLE: &str = "UNSTALL_TEST_FOLDER";

fn prepare() {}

#[test]
fn inherited_children_and_their_orphans_are_left_alone() {
    if let Some(folder) = env::var_os(FOLDER_VARIABLE) {
        Interrupt::install().unwrap();
        run(shell(folder.as_ref(), "touch go; until [ -e orphan ]; do sleep 0.01; done; daemon ours"), b"");
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let script = r#"(until [ -e go ]; do sleep 0.01; done; daemon orphan) &
        perl -MPOSIX -e 'setsid; sleep 300' <&- >&- 2>&- & echo $! >child
        exec "$0" inherited_children >/dev/null"#;

    let status = shell(folder, script).arg(env::current_exe().unwrap()).env(FOLDER_VARIABLE, folder).status();

    let alive = ["child", "orphan", "ours"].map(|name| is_alive(&folder.join(name)));
    let pids =
        ["child", "orphan"].map(|name| fs::read_to_string(folder.join(name)).unwrap().trim().to_owned());
    Command::new("sh").args(["-c", r#"kill "$@""#, "sh"]).args(pids).status().unwrap();
    wait_until(|| !is_alive(&folder.join("child")));
    assert!(status.unwrap().success());
    assert_eq!(alive, [true, true, false]);
}
