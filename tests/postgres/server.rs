//! The tests' own PostgreSQL server, from `server.sh`.

use std::env;
use std::io::{self, BufRead, BufReader, Lines, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{LazyLock, Mutex};
use std::thread;

const SERVER: &str = "PostgreSQL's server";

pub struct Server {
    pub port: u16,
    /// Holds the socket, and the server's files under `data`.
    pub folder: PathBuf,
    binaries: PathBuf,
    script: Mutex<(Child, Lines<BufReader<ChildStdout>>)>,
}

impl Server {
    /// Returns the server that tests share, or says that this test is skipped.
    pub fn shared() -> Option<&'static Self> {
        static SHARED: LazyLock<Option<Server>> = LazyLock::new(Server::launch);
        SHARED.as_ref().or_else(|| skip(SERVER))
    }

    /// Returns a server that this test may stop or set up differently, or says that the test is skipped.
    pub fn private() -> Option<Self> {
        Self::launch().or_else(|| skip(SERVER))
    }

    fn launch() -> Option<Self> {
        let mut child = Command::new("bash")
            .args(["-c", include_str!("server.sh")])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            // Out of Ctrl-C's reach, it still cleans up.
            .process_group(0)
            .spawn()
            .unwrap();
        let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
        let Some(greeting) = answers.next() else {
            assert_eq!(child.wait().unwrap().code(), Some(77), "the server did not start");
            return None;
        };
        let greeting = greeting.unwrap();
        let [port, folder, binaries] = greeting.splitn(3, ' ').collect::<Vec<_>>()[..] else {
            panic!("{greeting}")
        };
        let script = Mutex::new((child, answers));
        Some(Self { port: port.parse().unwrap(), folder: folder.into(), binaries: binaries.into(), script })
    }

    /// Carries out `stop`, `crash` or `start`.
    pub fn control(&self, command: &str) {
        let (child, answers) = &mut *self.script.lock().unwrap();
        writeln!(child.stdin.as_ref().unwrap(), "{command}").unwrap();
        assert_eq!(answers.next().unwrap().unwrap(), "ok");
    }

    /// Returns the URL of a log that no other test uses. `query` is empty, or like `lock_timeout=1`.
    pub fn new_log(&self, query: &str) -> String {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        format!("{}?{query}#log{}", self.database("postgres"), COUNT.fetch_add(1, Ordering::Relaxed))
    }

    pub fn database(&self, name: &str) -> String {
        format!("postgres://tester@127.0.0.1:{}/{name}", self.port)
    }

    /// Returns one of PostgreSQL's programs, with none of the user's settings.
    pub fn program(&self, name: &str) -> Command {
        let mut command = Command::new(self.binaries.join(name));
        command.env_clear().env("HOME", &self.folder);
        command
    }

    /// Runs SQL as the superuser, and returns what it selects.
    pub fn sql(&self, database: &str, sql: &str) -> String {
        let output =
            self.program("psql").args(["-XAtq", "-c", sql, &self.database(database)]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim_end().into()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Waiting closes the script's stdin.
        let _ = self.script.get_mut().map(|(child, _)| child.wait());
    }
}

/// Says that this test is skipped for lack of `program`.
pub fn skip<T>(program: &str) -> Option<T> {
    assert!(env::var_os("UNSTALL_TEST_NO_SKIP").is_none(), "{program} is not installed");
    // Unlike `eprintln!`, this is shown for a test that passes.
    let test = thread::current().name().unwrap_or("a test").to_owned();
    let _ = writeln!(io::stderr(), "skipped {test}: {program} is not installed");
    None
}

/// Makes two tests of each story, a function of a log's location: one on a file, and one on PostgreSQL.
macro_rules! on_both_kinds_of_log {
    ($($story:ident),+ $(,)?) => {
        mod file {$(
            #[test]
            fn $story() {
                let folder = tempfile::tempdir().unwrap();
                super::$story(folder.path().join("events.jsonl").to_str().unwrap());
            }
        )+}

        mod postgres {$(
            #[test]
            fn $story() {
                let Some(server) = $crate::server::Server::shared() else { return };
                super::$story(&server.new_log(""));
            }
        )+}
    };
}
pub(crate) use on_both_kinds_of_log;
