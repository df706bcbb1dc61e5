//! A project with a queue and scripted workers. `prelude.sh` has the words that their scripts use.

mod git;
mod night;

use std::cell::Cell;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, thread};

use serde_json::Value;
use tempfile::TempDir;

pub use self::night::{Night, Running, eventually};
use crate::common::{Project, Ran, UNSTALL, repository};

/// Passes for the records whose work is written.
pub const OWN_CHECK: &str = r#"test -e "src/$UNSTALL_RECORD""#;
/// The project's test suite, in `check.sh`.
pub const SUITE: &str = "sh check.sh";
/// A worker that does and ticks its whole batch.
pub const DILIGENT: &str = "finish $batch";

pub struct Stage {
    project: Project,
    /// Holds the scripts and what they note, so that the project's tree has only their work.
    home: TempDir,
    /// The folder of the project in which commands run.
    pub folder: &'static str,
    /// The options that name the queue.
    pub queue: String,
    pub check: Option<&'static str>,
    runs: Cell<u32>,
}

/// Returns a checklist of `r1` to `r{size}`.
pub fn boxes(size: usize) -> String {
    (1..=size).map(|n| format!("- [ ] r{n}\n")).collect()
}

impl Stage {
    /// A project outside git, under [`OWN_CHECK`].
    pub fn with_queue(queue: &str, text: &str, worker: &str) -> Self {
        let stage = Self {
            project: Project::new(),
            home: tempfile::tempdir().unwrap(),
            folder: "",
            queue: format!("--queue {queue}"),
            check: Some(OWN_CHECK),
            runs: Cell::new(0),
        };
        fs::create_dir(stage.home("bin")).unwrap();
        stage.note(".gitconfig", "[init]\ndefaultBranch = main\n[user]\nuseConfigOnly = true\n");
        stage.write(queue, text);
        stage.hire(worker);
        stage
    }

    /// A plain queue of `r1` to `r{size}`.
    pub fn plain(size: usize, worker: &str) -> Self {
        Self::with_queue("queue.txt", &boxes(size).replace("- [ ] ", ""), worker)
    }

    pub fn checklist(size: usize, worker: &str) -> Self {
        Self::with_queue("TODO.md", &boxes(size), worker)
    }

    /// A checklist in a git repository, under the [`SUITE`].
    pub fn repository(size: usize, worker: &str) -> Self {
        Self::checklist(size, worker).in_git()
    }

    /// Makes the project a repository with all committed, under the [`SUITE`].
    pub fn in_git(self) -> Self {
        self.write("check.sh", include_str!("check.sh"));
        self.note("in-git", "");
        self.sh("git init -q; git add -A; git commit -qm Start");
        self.checked_by(Some(SUITE))
    }

    pub fn checked_by(mut self, check: Option<&'static str>) -> Self {
        self.check = check;
        self
    }

    pub fn hire(&self, script: &str) {
        self.hire_as("worker", script);
    }

    /// Puts a scripted worker on the `PATH`. Its batches are noted as `NAME: r1 r2`.
    pub fn hire_as(&self, name: &str, script: &str) {
        self.install(name, &format!("{}\n{script}", include_str!("prelude.sh")));
    }

    /// Puts a shell script on the `PATH`.
    pub fn install(&self, name: &str, script: &str) {
        // A file that this process wrote might be busy: another test's child can inherit it for a moment.
        let write = r#"printf '#!/bin/sh\n%s\n' "$2" > "$1.new"; chmod +x "$1.new"; mv "$1.new" "$1""#;
        let mut command = self.program("sh");
        command.args(["-ec", write, "sh"]).arg(self.home("bin").join(name)).arg(script);
        assert!(command.status().unwrap().success());
    }

    /// Sets the `[run]` table of `unstall.toml`.
    pub fn configure(&self, table: &str) {
        self.write("unstall.toml", format!("[run]\n{table}\n"));
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.project.path(self.folder).join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Returns the path that scripts call `~/name`.
    pub fn home(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn note(&self, name: &str, content: &str) {
        fs::write(self.home(name), content).unwrap();
    }

    pub fn noted(&self, name: &str) -> String {
        fs::read_to_string(self.home(name)).unwrap_or_default()
    }

    #[track_caller]
    pub fn await_note(&self, name: &str) {
        eventually(name, || self.home(name).exists());
    }

    /// Prepares any program to run in the project, with the scripts on its `PATH`.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.project.program(program);
        command.current_dir(self.path("")).env("HOME", self.home.path()).env("GIT_CONFIG_NOSYSTEM", "1");
        command.env("PATH", format!("{}:/usr/bin:/bin", self.home("bin").display()));
        command.env("CHECKOUT", self.path("").canonicalize().unwrap()).env("UNSTALL", UNSTALL);
        command
    }

    /// Runs a script as the user, and returns what it prints. It must succeed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let mut command = self.program("sh");
        command.args(["-ec", script]).env("PATH", "/usr/bin:/bin").env("GIT_OPTIONAL_LOCKS", "0");
        for role in ["AUTHOR", "COMMITTER"] {
            command
                .env(format!("GIT_{role}_NAME"), "User")
                .env(format!("GIT_{role}_EMAIL"), "user@example.com");
        }
        self.project.finish(&mut command, b"").ok().stdout.trim_end().into()
    }

    /// Runs any command of `unstall`. Single quotes keep words together.
    pub fn unstall(&self, args: &str) -> Ran {
        self.project.finish(self.program(UNSTALL).args(words(args)), b"")
    }

    /// Returns the arguments of a run of the worker with `flags`.
    pub fn arguments(&self, flags: &str) -> Vec<String> {
        let mut arguments = words(&format!("run {} {flags}", self.queue));
        arguments.extend(self.check.iter().flat_map(|check| ["--check", check]).map(Into::into));
        arguments.extend(["--", "worker"].map(Into::into));
        arguments
    }

    /// Prepares a run that prints its summary as JSON.
    pub fn prepare(&self, flags: &str) -> Command {
        let mut command = self.program(UNSTALL);
        command.arg("--json").args(self.arguments(flags));
        command
    }

    /// Prepares a run under `faults.c`.
    pub fn prepare_faulty(&self, flags: &str) -> Command {
        let library = self.home("faults.so");
        let mut compile = Command::new("cc");
        compile.args(["-shared", "-fPIC", "-o"]).arg(&library).arg(repository("tests/run/stage/faults.c"));
        assert!(compile.status().unwrap().success());
        let mut command = self.prepare(flags);
        command.env("LD_PRELOAD", library);
        command
    }

    pub fn spawn(&self, command: &mut Command) -> Running {
        let number = self.runs.replace(self.runs.get() + 1) + 1;
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| self.home(&format!("{name}{number}")));
        command.stdin(Stdio::null()).stdout(File::create(&stdout).unwrap());
        let child = command.stderr(File::create(&stderr).unwrap()).spawn().unwrap();
        Running { child, stdout, stderr, gave_up: self.home("gave-up") }
    }

    /// Starts a run from a shell script, in which `"$@"` stands for it.
    pub fn start_within(&self, script: &str, flags: &str) -> Running {
        self.spawn(
            self.program("sh").args(["-c", script, "sh", UNSTALL, "--json"]).args(self.arguments(flags)),
        )
    }

    pub fn start(&self, flags: &str) -> Running {
        self.spawn(&mut self.prepare(flags))
    }

    /// Runs to the end, and expects `code`.
    #[track_caller]
    pub fn run(&self, flags: &str, code: i32) -> Night {
        self.start(flags).ends_with(code)
    }

    /// Starts a run, and kills it once its worker hangs.
    pub fn kill_when_hanging(&self, flags: &str) {
        let run = self.start(flags);
        self.await_note("hanging");
        run.kill();
    }

    /// Returns the batch of each conversation, as in `r1 r2`.
    pub fn batches(&self) -> Vec<String> {
        self.noted("batches").lines().map(Into::into).collect()
    }

    pub fn batch_sizes(&self) -> Vec<usize> {
        self.batches().iter().map(|batch| batch.split(' ').count()).collect()
    }

    /// Returns how many conversations were given `record`.
    pub fn tries(&self, record: &str) -> usize {
        self.noted("batches").split_whitespace().filter(|word| *word == record).count()
    }

    pub fn prompt(&self, call: usize) -> String {
        self.noted(&format!("prompt{call}"))
    }

    #[track_caller]
    pub fn assert_told(&self, call: usize, words: &str) {
        assert!(self.prompt(call).contains(words), "`{words}` is not in: {}", self.prompt(call));
    }

    /// Returns the conversation that a call resumed.
    pub fn resumed(&self, call: usize) -> Option<String> {
        self.option(call, "--resume")
    }

    /// Returns the value of an option that a call was given.
    pub fn option(&self, call: usize, name: &str) -> Option<String> {
        let arguments = self.noted(&format!("arguments{call}"));
        assert!(!arguments.is_empty(), "there was no call {call}");
        arguments.split_whitespace().skip_while(|word| *word != name).nth(1).map(Into::into)
    }

    /// Returns how often the [`SUITE`] has run.
    pub fn check_runs(&self) -> usize {
        self.noted("checks").lines().count()
    }

    /// Returns the titles that are ticked in `TODO.md`, as in `r1 r2`.
    pub fn ticked(&self) -> String {
        let queue = self.read("TODO.md");
        queue.lines().filter_map(|line| line.strip_prefix("- [x] ")).collect::<Vec<_>>().join(" ")
    }

    /// Returns the names of the files in `src/`, as in `r1 r2`.
    pub fn written(&self) -> String {
        let files = fs::read_dir(self.path("src")).into_iter().flatten();
        let mut names: Vec<_> = files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
        names.sort_by_key(|name| (name.len(), name.clone()));
        names.join(" ")
    }

    /// Asserts that just these records are ticked and have their work in the tree, and that the suite passes.
    #[track_caller]
    pub fn assert_landed(&self, records: &str) {
        assert_eq!(
            (self.ticked().as_str(), self.written().as_str()),
            (records, records),
            "ticked, and written"
        );
        self.assert_green();
    }

    #[track_caller]
    pub fn assert_green(&self) {
        // With another home, this is not counted and runs nothing that the test added.
        self.sh("mkdir -p ~/user; HOME=~/user sh check.sh");
    }

    pub fn log(&self) -> String {
        self.read(".unstall/events.jsonl")
    }

    pub fn events_of(&self, kind: &str) -> Vec<Value> {
        let log = self.log();
        let events = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        events.filter(|event| event["type"] == kind).collect()
    }

    pub fn outcomes(&self) -> Vec<String> {
        self.events_of("stop").iter().map(|stop| stop["outcome"].as_str().unwrap().into()).collect()
    }

    /// Asserts that no fruitless work counts against these records.
    #[track_caller]
    pub fn assert_not_charged(&self, records: &str) {
        let decision = self.unstall(&format!("decide --json --stall-attempts 1 {records}")).json();
        let is_clear = decision["action"] == "normal" && decision["effectiveNoProgressSeconds"] == 0.0;
        assert!(is_clear, "{decision}");
    }

    /// Returns those of the processes in `~/pids` that are still running.
    #[track_caller]
    pub fn survivors(&self) -> Vec<String> {
        let is_running = |pid: &&str| {
            let state = Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
            state.trim_ascii().first().is_some_and(|state| *state != b'Z')
        };
        let pids = self.noted("pids");
        assert!(!pids.is_empty(), "no process was noted");
        pids.lines().filter(is_running).map(Into::into).collect()
    }

    /// Asserts that the log has no fault, and that its decisions replay.
    #[track_caller]
    pub fn assert_sound(&self) {
        self.unstall("verify").ok();
        self.unstall("replay --check").ok();
    }
}

impl Drop for Stage {
    /// Shows what happened in a test that failed. `UNSTALL_KEEP` keeps a copy of its folders.
    fn drop(&mut self) {
        if !thread::panicking() {
            return;
        }
        for run in 1..=self.runs.get() {
            eprint!(
                "--- run {run}\n{}{}",
                self.noted(&format!("stderr{run}")),
                self.noted(&format!("stdout{run}"))
            );
        }
        eprintln!(
            "--- batches {:?}\n--- ticked {}\n--- written {}",
            self.batches(),
            self.ticked(),
            self.written()
        );
        if let Some(folder) = env::var_os("UNSTALL_KEEP") {
            let folder = PathBuf::from(folder).join(thread::current().name().unwrap_or("test"));
            let _ = fs::remove_dir_all(&folder).and(fs::create_dir_all(&folder));
            for (from, name) in [(self.project.path(""), "project"), (self.home(""), "home")] {
                let _ = Command::new("cp").arg("-a").arg(from).arg(folder.join(name)).status();
            }
        }
    }
}

fn words(text: &str) -> Vec<String> {
    let split = |(place, part): (usize, &str)| match place % 2 {
        0 => part.split_whitespace().map(Into::into).collect(),
        _ => vec![part.to_owned()],
    };
    text.split('\'').enumerate().flat_map(split).collect()
}
