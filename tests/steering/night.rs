//! A repository with a plan, a check and the stand-in agent.

use std::fs::{self, File};
use std::ops::Deref;
use std::os::unix::fs::symlink;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::common::{Project, Ran, UNSTALL, repository};

/// All that the tests' commands need. Nothing else is on their `PATH`, so no real agent can be.
const TOOLS: &str = "bash sh cat cksum cut date git grep mv cp rm sed sleep";
const SETTINGS: &str = r#"[run]
queue = "TODO.md"
agent = "claude"
check = "test ! -e broken || { echo 'tests/lexer.rs:88: error: expected Comment, found Slash'; exit 1; }"
"#;

pub struct Night(Project);

impl Deref for Night {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.0
    }
}

impl Night {
    /// Returns a repository with no plan and no settings.
    pub fn empty() -> Self {
        let night = Self(Project::new());
        fs::remove_file(night.path("unstall.toml")).unwrap();
        let bin = night.path(".unstall/bin");
        fs::create_dir(&bin).unwrap();
        for tool in TOOLS.split(' ') {
            symlink(which::which(tool).unwrap(), bin.join(tool)).unwrap();
        }
        symlink(UNSTALL, bin.join("unstall")).unwrap();
        symlink(repository("tests/steering/claude"), bin.join("claude")).unwrap();
        night.sh("git init -q && echo '*' > .unstall/.gitignore").ok();
        night
    }

    /// The stand-in does one task an attempt, and goes by its first word.
    pub fn of(tasks: &[&str]) -> Self {
        let night = Self::empty();
        night.write("TODO.md", tasks.iter().map(|task| format!("- [ ] {task}\n")).collect::<String>());
        night.write("unstall.toml", format!("batch = 1\n{SETTINGS}"));
        night
    }

    pub fn shell(&self, script: &str) -> Command {
        let mut shell = self.program("/bin/sh");
        shell.args(["-c", script]).env("PATH", self.path(".unstall/bin"));
        shell.env("XDG_CACHE_HOME", self.path(".unstall/cache"));
        shell
    }

    pub fn sh(&self, script: &str) -> Ran {
        self.finish(&mut self.shell(script), b"")
    }

    /// Returns the stdout of a script that must exit with `code`.
    #[track_caller]
    pub fn out(&self, script: &str, code: i32) -> String {
        let ran = self.sh(script);
        assert_eq!(ran.code, code, "{script}: {ran}");
        ran.stdout
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// Returns what `status` says of the run.
    pub fn state(&self) -> Value {
        self.sh("unstall status --json").json()["run"].take()
    }

    /// Starts a command, whose stdout goes to `.unstall/NAME`.
    pub fn start(&self, command: &str, name: &str) -> Background {
        let stdout = File::create(self.path(".unstall").join(name)).unwrap();
        let mut shell = self.shell(&format!("exec {command}"));
        Background(shell.stdin(Stdio::null()).stdout(stdout).stderr(Stdio::null()).spawn().unwrap())
    }

    /// Starts a run, and returns once it is in a task that opens with `Hold`.
    pub fn hold(&self, flags: &str) -> Background {
        let run = self.start(&format!("unstall run {flags}"), "summary");
        eventually(|| self.out("unstall status", 0), |screen| screen.contains("sleep until released"));
        run
    }

    pub fn release(&self) {
        self.write(".unstall/release", "");
    }
}

/// Waits until what `look` returns is as wanted, and returns it.
#[track_caller]
pub fn eventually(mut look: impl FnMut() -> String, is_wanted: impl Fn(&str) -> bool) -> String {
    let began = Instant::now();
    loop {
        let seen = look();
        if is_wanted(&seen) {
            return seen;
        }
        assert!(began.elapsed() < Duration::from_mins(2), "it stayed like this:\n{seen}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// A process that is ended with its test.
pub struct Background(pub Child);

impl Background {
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
    }

    pub fn exit_code(&mut self) -> Option<i32> {
        eventually(|| format!("{:?}", self.0.try_wait().unwrap()), |status| status != "None");
        self.0.wait().unwrap().code()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if self.0.try_wait().is_ok_and(|status| status.is_none()) {
            self.signal(Signal::TERM);
            let _ = self.0.wait();
        }
    }
}

/// Replaces what depends on the machine's speed.
pub fn timeless(screen: &str) -> String {
    let (head, rest) = screen.split_once(" finished in ").unwrap();
    format!("{head} finished in TIME{}", &rest[rest.find([',', '.']).unwrap()..])
}
