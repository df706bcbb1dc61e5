//! The process adopts orphans, as a run on Linux does.

#![cfg(target_os = "linux")]

mod common;

use std::sync::Once;

use common::{is_alive, run, shell, wait_until};
use unstall_process::{End, Interrupt};

fn prepare() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| drop(Interrupt::install().unwrap()));
}

#[test]
fn a_daemon_with_no_tie_is_ended_once_no_command_is_at_work() {
    let folder = tempfile::tempdir().unwrap();
    run(shell(folder.path(), "daemon a env -i"), b"");
    wait_until(|| !is_alive(&folder.path().join("a")));
}

#[test]
fn an_orphan_is_reaped_while_its_command_runs() {
    let folder = tempfile::tempdir().unwrap();
    let script = "daemon a; kill $(cat a); while kill -0 $(cat a); do sleep 0.01; done";
    assert!(matches!(run(shell(folder.path(), script), b"").0, End::Exited(0)));
}
