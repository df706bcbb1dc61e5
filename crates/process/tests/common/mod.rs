//! Tests that must hold whether or not the process adopts orphans. Each test binary defines `prepare`.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use unstall_process::{End, MARK_VARIABLE, Pipe, Watch, end_leftovers, files_being_written, supervise};

use crate::prepare;

/// Defines `daemon NAME [PREFIX...]`, which leaves a process in a new session, with its ID in the file NAME.
pub const DAEMON: &str = r#"daemon() {
    name=$1; shift
    ("$@" perl -MPOSIX -e 'setsid; open F, ">new$$"; print F $$; close F; rename "new$$", $ARGV[0]; sleep 300' \
        "$name" <&- >&- 2>&- &)
    until [ -e "$name" ]; do sleep 0.01; done
}
"#;

/// Keeps the output, and ends the command once that says `stop`.
#[derive(Default)]
struct Output(Vec<u8>);

impl Watch for Output {
    type Reason = ();

    fn output(&mut self, _: Pipe, bytes: &[u8]) {
        self.0.extend(bytes);
    }

    fn poll(&mut self) -> Option<()> {
        self.0.starts_with(b"stop").then_some(())
    }
}

pub fn shell(folder: &Path, script: &str) -> Command {
    prepare();
    let mut command = Command::new("sh");
    command.args(["-c", &format!("{DAEMON}{script}")]).current_dir(folder);
    command
}

pub fn run(command: Command, input: &[u8]) -> (End<()>, String) {
    prepare();
    let mut output = Output::default();
    let end = supervise(command, "test", input, &mut output).unwrap();
    (end, String::from_utf8(output.0).unwrap())
}

pub fn wait_until(condition: impl Fn() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < Duration::from_secs(120), "the condition never held");
        thread::sleep(Duration::from_millis(10));
    }
}

pub fn is_alive(pid_file: &Path) -> bool {
    let pid = fs::read_to_string(pid_file).unwrap();
    let state = Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap().stdout;
    !matches!(state.trim_ascii(), [] | [b'Z', ..])
}

#[test]
fn a_command_gets_its_directory_variables_and_path() {
    let folder = tempfile::tempdir().unwrap();
    let tool = folder.path().join("tool");
    run(
        shell(folder.path(), r#"printf '#!/bin/sh\necho "$A ${HOME-none} $UNSTALL_RUN"; exit 3' >tool"#),
        b"",
    );
    fs::set_permissions(&tool, fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = Command::new("tool");
    command.current_dir(folder.path()).env("PATH", ".").env("A", "a").env_remove("HOME");

    let (end, output) = run(command, b"");

    assert!(matches!(end, End::Exited(3)), "{end:?}");
    assert!(output.starts_with("a none test."), "{output}");
}

#[test]
fn a_missing_program_or_directory_is_not_started() {
    for command in [Command::new("no-such-program"), shell(Path::new("/no/such/folder"), "")] {
        assert!(matches!(run(command, b"").0, End::NotStarted(error) if error.kind() == ErrorKind::NotFound));
    }
}

#[test]
fn large_input_and_output_pass_whole() {
    let input = "line\n".repeat(1 << 20);
    assert!(run(Command::new("cat"), input.as_bytes()).1 == input);
    assert!(matches!(run(Command::new("true"), input.as_bytes()).0, End::Exited(0)));
}

#[test]
fn daemons_end_with_their_command() {
    for ending in ["exit", "echo stop; sleep 300"] {
        let folder = tempfile::tempdir().unwrap();
        run(shell(folder.path(), &format!("daemon a; env -i sleep 300 & echo $! >b; {ending}")), b"");
        assert!(!is_alive(&folder.path().join("a")) && !is_alive(&folder.path().join("b")));
    }
}

#[test]
fn a_command_that_ignores_sigterm_is_killed() {
    let folder = tempfile::tempdir().unwrap();
    let (end, _) = run(shell(folder.path(), "trap '' TERM; echo $$ >a; echo stop; sleep 300"), b"");
    assert!(matches!(end, End::Killed(())) && !is_alive(&folder.path().join("a")));
}

#[test]
fn other_commands_and_plain_children_are_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let mut exited = shell(folder, "exit 7").spawn().unwrap();
    let mut living = shell(folder, "cat").stdin(Stdio::piped()).spawn().unwrap();
    thread::scope(|scope| {
        let script = "daemon a; daemon b env -i; until [ -e go ]; do sleep 0.01; done; kill $(cat b)";
        let other = scope.spawn(|| run(shell(folder, script), b"").0);
        wait_until(|| folder.join("b").exists());

        run(shell(folder, "daemon c"), b"");

        let alive = ["a", "b", "c"].map(|name| is_alive(&folder.join(name)));
        fs::write(folder.join("go"), "").unwrap();
        assert_eq!(alive, [true, true, false]);
        assert!(matches!(other.join().unwrap(), End::Exited(0)));
    });
    assert_eq!((exited.wait().unwrap().code(), living.wait().unwrap().code()), (Some(7), Some(0)));
}

#[test]
fn leftovers_are_found_by_mark_or_leader() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, mark) = (folder.path(), format!("dead{}", std::process::id()));
    // As git's, they are not taken for the orphans of the other tests.
    for (name, suffix) in [("a", ".1.1"), ("b", ""), ("leader", "x"), ("stranger", "x")] {
        let mut command = shell(folder, &format!("daemon {name}"));
        command.env(MARK_VARIABLE, format!("{mark}{suffix}")).env("GIT_EXEC_PATH", "").status().unwrap();
    }
    let pid = |name| fs::read_to_string(folder.join(name)).unwrap().parse().unwrap();
    let began = folder.join("leader").metadata().unwrap().modified().unwrap();

    let ended = end_leftovers(&mark, &[(pid("leader"), began), (pid("stranger"), SystemTime::UNIX_EPOCH)]);

    assert_eq!(ended.unwrap(), 3);
    assert!(is_alive(&folder.join("stranger")));
    assert_eq!(end_leftovers(&format!("{mark}x"), &[]).unwrap(), 1);
}

#[test]
fn only_files_open_for_writing_are_listed() {
    prepare();
    let folder = tempfile::tempdir().unwrap();
    let [written, read] = ["written", "read"].map(|name| folder.path().join(name));
    fs::write(&read, "").unwrap();
    let _open = (File::create(&written).unwrap(), File::open(read).unwrap());
    // A child of another test holds our files for a moment, as it starts.
    wait_until(|| files_being_written(folder.path()) == [written.as_path()]);
}
