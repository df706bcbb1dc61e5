//! Runs a command and scans its two streams as they come.

use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::time::Duration;
use std::{mem, thread};

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use unstall_diagnose::{Scanner, Secrets};

/// How long to wait for the pipes after the command has ended. A server that it started may hold them open.
const DRAIN: Duration = Duration::from_secs(2);

type SharedScanner = Arc<Mutex<Scanner>>;

/// Returns the command's stdout, its stderr, and its exit code as a shell would give it.
pub fn capture(
    program: &OsStr,
    arguments: &[OsString],
    secrets: &Secrets,
) -> io::Result<(Scanner, Scanner, u8)> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    let mut child =
        match Command::new(program).args(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn() {
            Ok(child) => child,
            Err(error) => {
                let mut stderr = Scanner::new();
                stderr.feed(format!("error: cannot run {}: {error}\n", program.display()).as_bytes());
                return Ok((
                    Scanner::new(),
                    stderr,
                    if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 },
                ));
            }
        };
    // Outliving the command lets a hung test that was interrupted still be diagnosed.
    let (pid, forwarding) = (Pid::from_child(&child), signals.handle());
    thread::spawn(move || {
        // A terminal has sent its Ctrl-C to the command already.
        let is_news = |signal: &i32| *signal != SIGINT || !io::stdin().is_terminal();
        for signal in signals.forever().filter(is_news).filter_map(Signal::from_named_raw) {
            // It fails only if the command has just ended.
            let _ = kill_process(pid, signal);
        }
    });

    let (open, all_closed) = mpsc::channel();
    let stdout = scan(child.stdout.take().expect("stdout is piped"), secrets, open.clone());
    let stderr = scan(child.stderr.take().expect("stderr is piped"), secrets, open);
    let status = child.wait()?;
    forwarding.close();
    if let Ok(error) = all_closed.recv_timeout(DRAIN) {
        return Err(error);
    }
    let code =
        status.code().or(status.signal().map(|signal| 128 + signal)).and_then(|code| code.try_into().ok());
    let [stdout, stderr] = [stdout, stderr].map(|scanner| mem::take(&mut *lock(&scanner)));
    Ok((stdout, stderr, code.unwrap_or(u8::MAX)))
}

/// Scans `pipe` on a thread that holds `open` until the pipe ends, and sends it any error.
fn scan(
    mut pipe: impl Read + Send + 'static,
    secrets: &Secrets,
    open: mpsc::Sender<io::Error>,
) -> SharedScanner {
    let scanner = Arc::new(Mutex::new(Scanner::hiding(secrets)));
    let fed = Arc::clone(&scanner);
    thread::spawn(move || {
        let mut chunk = vec![0; 64 << 10];
        loop {
            match pipe.read(&mut chunk) {
                Ok(0) => return Ok(()),
                Ok(length) => lock(&fed).feed(&chunk[..length]),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return open.send(error),
            }
        }
    });
    scanner
}

fn lock(scanner: &SharedScanner) -> MutexGuard<'_, Scanner> {
    scanner.lock().expect("scanning does not panic")
}
