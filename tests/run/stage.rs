//! A project with a queue and a scripted worker.

use std::fs::{self, File};
use std::ops::Deref;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::common::{Project, Ran};

/// Passes for the records that a worker has finished.
pub const CHECK: &str = r#"test -e "done/$UNSTALL_RECORD""#;
/// A worker that finishes its whole batch.
pub const DILIGENT: &str = "finish $batch";

/// Every worker starts so. `$call` counts from 1, and `$batch` holds the records `r1`, `r2`... of the prompt.
const PRELUDE: &str = r#"
prompt=$(cat)
batch=$(printf '%s\n' "$prompt" | sed -n 's/^\(- \[ \] \)\{0,1\}\(r[0-9][0-9]*\)$/\2/p' | xargs)
echo "$batch" >> batches
call=$(($(wc -l < batches)))
printf '%s\n' "$prompt" > "prompt$call"
echo "$*" > "arguments$call"
finish() { for r in "$@"; do touch "done/$r"; done; }
tick() { for r in "$@"; do sed "s/\[ \] $r\$/[x] $r/" TODO.md > TODO.new; mv TODO.new TODO.md; done; }
hang() { echo $$ >> pids; touch hanging; exec sleep 600; }
await() { until test -e "$1"; do sleep 0.05; done; }
"#;

pub struct Stage {
    project: Project,
    queue: &'static str,
}

impl Deref for Stage {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

impl Stage {
    pub fn with_queue(queue: &'static str, text: &str, worker: &str) -> Self {
        let stage = Self { project: Project::new(), queue };
        fs::create_dir(stage.path("done")).unwrap();
        stage.write(queue, text);
        stage.hire(worker);
        stage
    }

    /// A plain queue of `r1` to `r{size}`.
    pub fn plain(size: usize, worker: &str) -> Self {
        Self::with_queue("queue.txt", &(1..=size).map(|n| format!("r{n}\n")).collect::<String>(), worker)
    }

    /// The same as a checklist.
    pub fn checklist(size: usize, worker: &str) -> Self {
        Self::with_queue("TODO.md", &(1..=size).map(|n| format!("- [ ] r{n}\n")).collect::<String>(), worker)
    }

    pub fn hire(&self, worker: &str) {
        self.write("worker.sh", format!("{PRELUDE}\n{worker}\n"));
    }

    /// Prepares a run with `flags`, which are split at spaces, and with [`CHECK`] unless `check` replaces it.
    pub fn prepare(&self, flags: &str, check: Option<&str>) -> Command {
        let mut command = self.command(&["run", "--queue", self.queue]);
        command.args(flags.split_whitespace()).args(check.iter().flat_map(|check| ["--check", check]));
        command.args(["--", "sh", "worker.sh"]);
        command
    }

    /// Runs with [`CHECK`], and expects `code`.
    #[track_caller]
    pub fn drive(&self, flags: &str, code: i32) -> Ran {
        self.drive_checking(flags, Some(CHECK), code)
    }

    #[track_caller]
    pub fn drive_checking(&self, flags: &str, check: Option<&str>, code: i32) -> Ran {
        let ran = self.finish(&mut self.prepare(flags, check), b"");
        assert_eq!(ran.code, code, "{ran}");
        ran
    }

    /// Runs with [`CHECK`], expects `code`, and returns the summary.
    #[track_caller]
    pub fn summary(&self, flags: &str, code: i32) -> Value {
        serde_json::from_str(&self.drive(&format!("--json {flags}"), code).stdout).unwrap()
    }

    pub fn start(&self, flags: &str) -> Background {
        self.start_command(&mut self.prepare(flags, Some(CHECK)))
    }

    pub fn start_command(&self, command: &mut Command) -> Background {
        let stderr = File::options().create(true).append(true).open(self.path("stderr")).unwrap();
        Background(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(stderr).spawn().unwrap())
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// Returns the batches that workers were given.
    pub fn batches(&self) -> Vec<String> {
        self.read("batches").lines().map(Into::into).collect()
    }

    pub fn batch_sizes(&self) -> Vec<usize> {
        self.batches().iter().map(|batch| batch.split(' ').count()).collect()
    }

    pub fn events_of(&self, kind: &str) -> Vec<Value> {
        self.events().into_iter().filter(|event| event["type"] == kind).collect()
    }

    pub fn outcomes(&self) -> Vec<String> {
        self.events_of("stop").iter().map(|stop| stop["outcome"].as_str().unwrap().into()).collect()
    }

    #[track_caller]
    pub fn await_file(&self, name: &str) {
        eventually(name, || self.path(name).exists());
    }

    /// Returns those of the processes in the file `pids` that are still running.
    pub fn survivors(&self) -> Vec<String> {
        let is_running = |pid: &&str| {
            let state = Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
            state.trim_ascii().first().is_some_and(|state| *state != b'Z')
        };
        let pids = self.read("pids");
        assert!(!pids.is_empty(), "no process was noted");
        pids.lines().filter(is_running).map(Into::into).collect()
    }

    /// Asserts that the log has no fault, and that its decisions replay.
    #[track_caller]
    pub fn assert_sound(&self) {
        self.run(&["verify"]).ok();
        self.run(&["replay", "--check"]).ok();
    }
}

#[track_caller]
pub fn eventually(what: &str, mut has_happened: impl FnMut() -> bool) {
    let began = Instant::now();
    while !has_happened() {
        assert!(began.elapsed() < Duration::from_mins(2), "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

/// A run in the background. It does not outlive its test.
pub struct Background(Child);

impl Background {
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
    }

    #[track_caller]
    pub fn exit_code(mut self) -> Option<i32> {
        eventually("the run's end", || self.0.try_wait().unwrap().is_some());
        self.0.wait().unwrap().code()
    }

    pub fn kill(self) {
        self.signal(Signal::KILL);
        self.exit_code();
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if self.0.try_wait().unwrap().is_none() {
            self.signal(Signal::TERM);
            self.signal(Signal::CONT);
            self.0.wait().unwrap();
        }
    }
}

/// Shell functions that print Claude Code's stream.
pub const CLAUDE: &str = r#"
line() { printf '{"session_id":"s-%s",%s}\n' "${session:-1}" "$1"; }
init() { line '"type":"system","subtype":"init"'; }
say() { line '"type":"assistant","message":{"id":"m","content":[{"type":"text","text":"'"$1"'"}]}'; }
tool() { line '"type":"assistant","message":{"id":"m","content":[{"type":"tool_use","id":"t","name":"Bash","input":{"command":"make"}}]}'; }
output() { line '"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t","content":"'"$1"'"}]}'; }
retry() { line '"type":"system","subtype":"api_retry","attempt":1,"error_status":429,"error":"rate_limit","retry_delay_ms":'"$1"; }
limit() { line '"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":'"$1"'}'; }
succeed() { line '"type":"result","subtype":"success","is_error":false,"result":"ok","total_cost_usd":'"${1:-0}"; }
fail() { line '"type":"result","subtype":"success","is_error":true,"api_error_status":'"$1"',"result":"'"$2"'"'; exit 1; }
"#;
