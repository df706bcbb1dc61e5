//! Keeps the machine from going to sleep by itself.

use std::io::PipeWriter;
use std::process::Command;

use crate::children::Leader;

/// Each of these holds off sleep for as long as the command that follows it runs.
const INHIBITOR: (&str, &[&str]) = if cfg!(target_os = "macos") {
    ("caffeinate", &["-i"])
} else {
    ("systemd-inhibit", &["--what=sleep", "--who=unstall", "--why=A run is at work"])
};

/// Keeps the machine awake until it is dropped or this process dies.
pub struct StayAwake {
    /// `cat` reads the other end, so it exits when this one closes, however we end.
    _inhibitor: Option<(PipeWriter, Leader)>,
}

impl StayAwake {
    /// Does nothing on a system that has no way to stay awake, or that refuses.
    pub fn begin() -> Self {
        let (program, options) = INHIBITOR;
        // With no terminal in its session, it cannot ask for a password.
        let started = Leader::start(Command::new(program).args(options).arg("cat"), false);
        Self { _inhibitor: started.ok().map(|(leader, pipes)| (pipes.stdin, leader)) }
    }
}
